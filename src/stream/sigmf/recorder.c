/* SPDX-License-Identifier: MIT */
/*
 * Writes a recording so that its files are valid at every moment. Capture segments and frame
 * records reach their files before the data that they describe does, and leave them after it.
 */
#include <glob.h>
#include <sys/stat.h>

#include "stream/sigmf/sigmf.h"

#define FLUSH_AFTER_NS 200000000 /* bounds what a kill loses of a slow stream */
#define PART_DIGITS_MAX 18

enum {
	META,
	DATA,
	FRAMES,
	FILES
};

static const char *const suffixes[FILES] = { PB_META_SUFFIX, PB_DATA_SUFFIX, PB_FRAMES_SUFFIX };

/* One whole recording. */
struct part {
	char paths[FILES][PATH_MAX];
	struct pb_meta_writer meta;
	struct physbuf_header *header; /* the metadata's, unless that is the stream's first */
	FILE *frames;
	uint64_t size; /* of the data that is committed */
};

struct finished_part {
	struct pb_meta_state meta;
	struct physbuf_header *header;
	uint64_t size;
};

struct recorder {
	struct pb_output *output;
	struct part part;
	struct pb_data_writer data;
	uint64_t unflushed_ns;		/* since when some data has been in memory only, or 0 */
	uint64_t index;			/* the global index, in bytes, at which the data ends */
	struct pb_stream_piece carried; /* the gaps between retracted bytes, for the next piece */
	struct pb_stream_piece frame;	/* what there is of a frame, if it is partial */

	uint64_t run; /* the number of the first part */
	struct finished_part *finished;
	size_t count;
	int first_lock; /* keeps other recorders from the first part once it is finished; or -1 */

	char records[256 * KIB]; /* the buffer of the part's frame file */
};

static int already_exists(const char *path)
{
	return pb_fail(-EEXIST, "%s exists; choose another name, or replace it with --force", path);
}

/*
 * Fails if a recorder has the file. Otherwise *@fd, unless it is -1, holds the lock. Only a
 * recorder can have replaced the file since it was opened.
 */
static int lock_old_file(const char *path, int *fd)
{
	const int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
	struct stat named, opened;

	*fd = -1;
	if (lstat(path, &named) || !S_ISREG(named.st_mode))
		return 0;
	*fd = open(path, O_RDWR | flags);
	*fd = *fd < 0 ? open(path, O_RDONLY | flags) : *fd;
	if (*fd < 0 || (pb_lock_recording(*fd) && !fstat(*fd, &opened) && !lstat(path, &named) &&
			opened.st_ino == named.st_ino))
		return 0;
	close(*fd);
	*fd = -1;
	return pb_fail(-EBUSY,
		       "another physbuf record is writing %s; stop it, or choose another name",
		       path);
}

static int check_unused(const char *path)
{
	int fd, ret = lock_old_file(path, &fd);

	if (fd >= 0)
		close(fd);
	return ret;
}

/* Parts are never replaced, so they only have to be unused. *@next rises past their numbers. */
static int check_file(const struct pb_output *output, const char *path, uint64_t *next)
{
	const char *digits;
	size_t length;

	if (!output->in_parts)
		return output->replace ? check_unused(path) : already_exists(path);
	digits = pb_basename(path) + pb_base_length(pb_basename(output->path)) + strlen("-");
	length = strspn(digits, "0123456789");
	if (digits + length != path + pb_base_length(path) || length > PART_DIGITS_MAX)
		return 0;
	*next = MAX(*next, strtoull(digits, NULL, 10) + 1);
	return check_unused(path);
}

static int check_files(const struct pb_output *output, uint64_t *next)
{
	struct pb_strbuf pattern = { 0 };
	int ret = 0;

	for (size_t i = 0; !ret && i < FILES; i++) {
		glob_t found = { 0 };

		for (const char *c = output->path, *end = c + pb_base_length(c); c < end; c++)
			pb_strbuf_addf(&pattern, "%s%c", strchr("\\*?[", *c) ? "\\" : "", *c);
		pb_strbuf_addf(&pattern, "%s%s",
			       output->in_parts ? "-[0-9][0-9][0-9][0-9][0-9][0-9]*" : "",
			       suffixes[i]);
		ret = pb_strbuf_check(&pattern);
		if (!ret && !glob(pattern.data, 0, NULL, &found))
			for (char **path = found.gl_pathv; !ret && *path; path++)
				ret = check_file(output, *path, next);
		globfree(&found);
		pb_strbuf_free(&pattern);
	}
	return ret;
}

static int sigmf_check(const struct pb_output *output)
{
	const char *path = output->path;
	char directory[PATH_MAX];

	snprintf(directory, sizeof(directory), "%.*s.", (int)(pb_basename(path) - path), path);
	if (eaccess(directory, W_OK))
		return pb_fail(-errno,
			       "cannot create %.*s" PB_DATA_SUFFIX ": %m; check its directory",
			       pb_base_length(path), path);
	return check_files(output, &(uint64_t){ 0 });
}

static int init_part(struct part *part, const struct recorder *recorder, size_t number)
{
	const struct pb_output *output = recorder->output;
	char infix[32] = "";

	*part = (struct part){ .meta = { .path = part->paths[META],
					 .header = output->header,
					 .has_frames = output->has_frames,
					 .is_part = output->in_parts,
					 .run = recorder->run } };
	if (output->in_parts)
		snprintf(infix, sizeof(infix), "-%06" PRIu64, recorder->run + number);
	for (size_t i = 0; i < FILES; i++)
		if (snprintf(part->paths[i], PATH_MAX, "%.*s%s%s", pb_base_length(output->path),
			     output->path, infix, suffixes[i]) >= PATH_MAX)
			return pb_fail(-ENAMETOOLONG, "the name is too long; choose a shorter one");
	return 0;
}

static void close_files(struct part *part)
{
	pb_fclose(&part->frames);
	pb_fclose(&part->meta.saved);
	pb_strbuf_free(&part->meta.pending);
	pb_strbuf_free(&part->meta.carried);
}

static int remove_samples(const struct part *part)
{
	for (size_t i = DATA; i < FILES; i++)
		if (unlink(part->paths[i]) && errno != ENOENT)
			return pb_fail(-errno, "cannot replace %s: %m; choose another name",
				       part->paths[i]);
	return 0;
}

/* Only the holder of the metadata's lock, the old file's or the new one's, removes anything. */
static int replace_metadata(struct part *part)
{
	struct stat status;
	int old = -1, ret = check_unused(part->paths[DATA]);

	part->meta.replaces = !lstat(part->paths[META], &status);
	if (part->meta.replaces)
		ret = ret ?: lock_old_file(part->paths[META], &old) ?: remove_samples(part);
	ret = ret ?: pb_meta_save(&part->meta, 0);
	if (old >= 0)
		close(old);
	return ret ?: remove_samples(part);
}

static int create_metadata(struct part *part)
{
	struct stat status;

	for (size_t i = 0; i < FILES; i++)
		if (!lstat(part->paths[i], &status))
			return already_exists(part->paths[i]);
	return pb_meta_save(&part->meta, 0);
}

/* Writes the records and segments that describe all the data so far. */
static int describe_data(struct part *part)
{
	if (part->frames && (fflush(part->frames) || ferror(part->frames)))
		return pb_write_error(part->paths[FRAMES]);
	/* Otherwise all the records would wait in the page cache for the end of the part. */
	if (part->frames && part->size >= PB_BATCH_SIZE)
		sync_file_range(fileno(part->frames), 0, 0, SYNC_FILE_RANGE_WRITE);
	return pb_meta_save(&part->meta, part->size);
}

/* The metadata comes first, as it alone is a valid recording. */
static int open_part(struct recorder *recorder)
{
	struct pb_output *output = recorder->output;
	struct part *part = &recorder->part;
	struct pb_time_base time = part->meta.time;
	int ret = init_part(part, recorder, recorder->count);

	part->meta.time = time;
	output->next_part = recorder->run + recorder->count + 1;
	ret = ret					   ?:
		      output->replace && !output->in_parts ? replace_metadata(part) :
							     create_metadata(part);
	ret = ret ?: pb_data_writer_open(&recorder->data, part->paths[DATA]);
	if (!ret && output->has_frames) {
		part->frames = pb_frame_file_create(part->paths[FRAMES], recorder->records,
						    sizeof(recorder->records));
		ret = part->frames ? describe_data(part) : pb_write_error(part->paths[FRAMES]);
	}
	if (!ret)
		return 0;

	if (part->frames)
		unlink(part->paths[FRAMES]);
	if (recorder->data.file)
		unlink(part->paths[DATA]);
	if (part->meta.saved)
		unlink(part->paths[META]);
	close_files(part);
	pb_data_writer_close(&recorder->data);
	return ret;
}

static int submit(struct recorder *recorder, bool all)
{
	recorder->unflushed_ns = all ? 0 : pb_now_ns();
	return describe_data(&recorder->part) ?: pb_data_writer_submit(&recorder->data, all);
}

static int flush(struct recorder *recorder)
{
	return submit(recorder, true) ?: pb_data_writer_sync(&recorder->data);
}

/* The data is on the disk. Other tools cannot map a data file that is empty. */
static int finish(struct part *part)
{
	if (part->frames && fdatasync(fileno(part->frames)))
		return pb_write_error(part->paths[FRAMES]);
	if (!part->size)
		unlink(part->paths[DATA]);
	return pb_meta_finish(&part->meta, part->size);
}

/* Cuts the data file @fd to whole frames within @cut->size, and counts only those. */
static int cut_data(struct recorder *recorder, struct part *part, int fd, struct pb_cut *cut)
{
	if (part->frames && !pb_frame_file_find_cut(part->frames, cut))
		return pb_write_error(part->paths[FRAMES]);
	if (ftruncate(fd, (off_t)cut->size))
		return pb_write_error(part->paths[DATA]);
	recorder->output->size -= part->size - cut->size;
	part->size = cut->size;
	return fdatasync(fd) ? pb_write_error(part->paths[DATA]) : 0;
}

/* Saves what can still be saved. Each step may fail as the one that brought us here did. */
static void salvage(struct recorder *recorder)
{
	PB_KEEP_ERROR();
	struct pb_cut cut = { 0 };
	struct stat status;

	submit(recorder, true);
	pb_data_writer_sync(&recorder->data);
	if (fstat(recorder->data.fd, &status))
		return;
	cut.size = pb_round_down(MIN((uint64_t)status.st_size, recorder->part.size),
				 recorder->output->header->sample_size);
	cut_data(recorder, &recorder->part, recorder->data.fd, &cut);
}

/* After any failure the data is cut back to whole samples and frames. Returns the first error. */
static int close_part(struct recorder *recorder, int error)
{
	if (!recorder->data.file)
		return error;
	error = error ?: flush(recorder) ?: finish(&recorder->part);
	if (error)
		salvage(recorder);
	if (!recorder->count)
		recorder->first_lock = fcntl(fileno(recorder->part.meta.saved), F_DUPFD_CLOEXEC, 0);
	close_files(&recorder->part);
	pb_data_writer_close(&recorder->data);
	return error;
}

static int sigmf_open(struct pb_output *output)
{
	struct recorder *recorder = output->state = calloc(1, sizeof(*recorder));

	if (!recorder)
		return pb_fail(-ENOMEM, "out of memory");
	recorder->output = output;
	recorder->first_lock = -1;
	recorder->data.unit = pb_io_unit(output->header->sample_size);
	recorder->part.meta.time = pb_start_time(output->header);
	recorder->run = output->next_part;
	return (output->in_parts ? check_files(output, &recorder->run) : 0) ?: open_part(recorder);
}

static int sigmf_split(struct pb_output *output)
{
	struct recorder *recorder = output->state;
	struct finished_part part;
	int ret = close_part(recorder, 0);

	if (ret)
		return ret;
	part = (struct finished_part){ recorder->part.meta.state, recorder->part.header,
				       recorder->part.size };
	ret = pb_append(recorder->finished, recorder->count, &part, "parts");
	return ret ?: open_part(recorder);
}

static int sigmf_reserve(struct pb_output *output, size_t size, void **space)
{
	struct recorder *recorder = output->state;
	size_t filled = recorder->data.filled;
	int ret = 0;

	/* A frame's record must be written before any of its data is. */
	if (filled >= recorder->data.unit && filled + size > PB_BATCH_SIZE &&
	    !recorder->frame.is_partial)
		ret = submit(recorder, false);
	return ret ?: pb_data_writer_reserve(&recorder->data, size, space);
}

/* A part starts with the header that is in force then. */
static int add_segment(struct recorder *recorder, const struct pb_stream_piece *piece,
		       uint64_t index)
{
	const struct pb_output *output = recorder->output;
	struct part *part = &recorder->part;

	if (!pb_meta_has_segments(&part->meta) &&
	    strcmp(output->current->text, part->meta.header->text) != 0) {
		struct physbuf_header *copy;
		int ret = physbuf_header_parse(&copy, output->current->text);

		if (ret)
			return ret;
		physbuf_header_free(part->header);
		part->meta.header = part->header = copy;
	}
	pb_meta_add_segment(&part->meta, piece, index, output->current);
	return 0;
}

static int add_to_frame(struct recorder *recorder, const struct pb_stream_piece *piece)
{
	struct pb_stream_piece *frame = &recorder->frame;

	if (unlikely(frame->is_partial)) {
		frame->size += piece->size;
		frame->is_partial = piece->is_partial;
		piece = frame;
	} else if (unlikely(piece->is_partial)) {
		*frame = *piece;
	}
	if (piece->is_partial || pb_frame_file_put(recorder->part.frames, piece))
		return 0;
	return pb_write_error(recorder->part.paths[FRAMES]);
}

static int sigmf_commit(struct pb_output *output, const struct pb_stream_piece *piece,
			uint64_t index)
{
	struct recorder *recorder = output->state;
	struct part *part = &recorder->part;
	struct pb_stream_piece frame = {
		.offset = part->size,
		.size = piece->size,
		.time_ns = piece->time_ns,
		.missing = piece->missing + recorder->carried.missing,
		.hole = piece->hole + recorder->carried.hole,
		.tag = piece->tag,
		.is_estimate = piece->is_estimate || recorder->carried.is_estimate,
		.update = piece->update,
		.is_partial = piece->is_partial,
	};
	int ret;

	recorder->carried = (struct pb_stream_piece){ 0 };
	ret = part->frames ? add_to_frame(recorder, &frame) : 0;
	if (!ret && pb_meta_needs_segment(&part->meta, &frame, index))
		ret = add_segment(recorder, &frame, index);
	if (ret)
		return ret;

	output->size += frame.size;
	part->size += frame.size;
	recorder->index = index + frame.size;
	recorder->data.filled += (size_t)frame.size;
	recorder->unflushed_ns = recorder->unflushed_ns ?: pb_now_ns();
	return 0;
}

/* Removes data from the end of @part, whose data file is @fd, until the output has only @keep. */
static int cut_part(struct recorder *recorder, struct part *part, int fd, uint64_t keep)
{
	uint64_t before = part->size;
	struct pb_cut cut = { .size = before - MIN(before, recorder->output->size - keep) };
	int ret = cut_data(recorder, part, fd, &cut) ?: pb_meta_cut(&part->meta, &cut);

	if (ret)
		return ret;
	if (part->frames && (ftruncate(fileno(part->frames), cut.frames_length) ||
			     fseeko(part->frames, cut.frames_length, SEEK_SET)))
		return pb_write_error(part->paths[FRAMES]);
	recorder->carried.missing += cut.missing;
	recorder->carried.hole += recorder->index - cut.index - (before - cut.size) - cut.missing;
	recorder->carried.is_estimate |= cut.is_estimate;
	recorder->index = cut.index;
	return 0;
}

static int cut_finished_part(struct recorder *recorder, size_t number, uint64_t keep)
{
	struct finished_part *finished = &recorder->finished[number];
	struct part part;
	int fd, ret = init_part(&part, recorder, number);

	part.meta.header = finished->header ?: part.meta.header;
	part.size = finished->size;
	part.meta.state = finished->meta;
	part.meta.saved = fopen(part.paths[META], "re");
	part.frames = part.meta.has_frames ? fopen(part.paths[FRAMES], "r+e") : NULL;
	fd = open(part.paths[DATA], O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || !part.meta.saved || (part.meta.has_frames && !part.frames))
		ret = pb_fail(-errno, "cannot open the files of %s again: %m", part.paths[META]);
	ret = ret ?: cut_part(recorder, &part, fd, keep) ?: finish(&part);
	*finished = (struct finished_part){ part.meta.state, finished->header, part.size };
	close_files(&part);
	if (fd >= 0)
		close(fd);
	return ret;
}

static int sigmf_retract(struct pb_output *output, uint64_t size)
{
	struct recorder *recorder = output->state;
	struct part *part = &recorder->part;
	uint64_t keep = output->size - size;
	int ret = 0;

	if (size && part->size) {
		ret = flush(recorder) ?: cut_part(recorder, part, recorder->data.fd, keep);
		ret = ret ?: pb_data_writer_resume(&recorder->data, part->size);
		ret = ret ?: describe_data(part);
	}
	for (size_t i = recorder->count; !ret && output->size > keep && i--;)
		ret = recorder->finished[i].size ? cut_finished_part(recorder, i, keep) : 0;
	if (ret && output->size > keep)
		pb_append_message(". The writer may have overwritten the last %" PRIu64
				  " bytes that were recorded; discard them",
				  output->size - keep);
	return ret;
}

static int sigmf_tick(struct pb_output *output)
{
	struct recorder *recorder = output->state;

	if (!recorder->unflushed_ns || pb_now_ns() - recorder->unflushed_ns < FLUSH_AFTER_NS)
		return 0;
	return submit(recorder, true);
}

static int sigmf_close(struct pb_output *output, int error)
{
	struct recorder *recorder = output->state;

	if (!recorder)
		return error;
	recorder->part.meta.writer_died = output->writer_died;
	error = close_part(recorder, error);
	if (recorder->first_lock >= 0)
		close(recorder->first_lock);
	physbuf_close(recorder->data.filling);
	physbuf_close(recorder->data.writing);
	physbuf_header_free(recorder->part.header);
	while (recorder->count--)
		physbuf_header_free(recorder->finished[recorder->count].header);
	free(recorder->finished);
	free(recorder);
	return error;
}

const struct pb_stream_sink pb_sigmf_sink = {
	.name = "sigmf",
	.needs_header = true,
	.check = sigmf_check,
	.open = sigmf_open,
	.split = sigmf_split,
	.reserve = sigmf_reserve,
	.commit = sigmf_commit,
	.retract = sigmf_retract,
	.tick = sigmf_tick,
	.close = sigmf_close,
};
