/* SPDX-License-Identifier: MIT */
/*
 * Writes a recording so that its files are valid at every moment. Capture segments and frame
 * records reach their files before the data that they describe does.
 */
#include <glob.h>
#include <sys/stat.h>

#include "stream/sigmf/sigmf.h"

#define FLUSH_AFTER_NS 200000000 /* bounds what a kill loses of a slow stream */

/* The old metadata is removed first, so that it never describes the new data. */
enum {
	META,
	FRAMES,
	DATA,
	FILES
};

static const char *const suffixes[FILES] = { PB_META_SUFFIX, PB_FRAMES_SUFFIX, PB_DATA_SUFFIX };

struct recorder {
	struct pb_output *output;
	struct pb_data_writer data;
	unsigned int parts;

	/* Of the part that is open. */
	char paths[FILES][PATH_MAX];
	struct pb_meta_writer meta;
	FILE *frames;
	uint64_t size;	       /* of the data that is committed */
	uint64_t unflushed_ns; /* since when some data has been in memory only, or 0 */
};

static int already_exists(const char *path)
{
	return pb_fail(-EEXIST, "%s exists; choose another name, or replace it with --force", path);
}

static int check_absent(const struct pb_output *output, const char *suffix)
{
	struct pb_strbuf pattern = { 0 };
	glob_t found = { 0 };
	int ret;

	for (const char *c = output->path, *end = c + pb_base_length(c); c < end; c++)
		pb_strbuf_addf(&pattern, "%s%c", strchr("\\*?[", *c) ? "\\" : "", *c);
	pb_strbuf_addf(&pattern, "%s%s", output->in_parts ? "-[0-9][0-9][0-9][0-9][0-9][0-9]" : "",
		       suffix);
	ret = pb_strbuf_check(&pattern);
	if (!ret && !glob(pattern.data, 0, NULL, &found))
		ret = already_exists(found.gl_pathv[0]);
	globfree(&found);
	pb_strbuf_free(&pattern);
	return ret;
}

static int sigmf_check(const struct pb_output *output)
{
	const char *path = output->path;
	char directory[PATH_MAX];
	int ret = 0;

	snprintf(directory, sizeof(directory), "%.*s.", (int)(pb_basename(path) - path), path);
	if (eaccess(directory, W_OK))
		return pb_fail(-errno,
			       "cannot create %.*s" PB_DATA_SUFFIX ": %m; check its directory",
			       pb_base_length(path), path);
	for (size_t i = 0; !ret && !output->replace && i < FILES; i++)
		ret = check_absent(output, suffixes[i]);
	return ret;
}

/* Names the next part's files, and sees that they do not exist. */
static int make_way(struct recorder *recorder)
{
	const struct pb_output *output = recorder->output;
	char number[16] = "";
	struct stat status;

	if (output->in_parts)
		snprintf(number, sizeof(number), "-%06u", recorder->parts++);
	for (size_t i = 0; i < FILES; i++) {
		char *path = recorder->paths[i];

		if (snprintf(path, PATH_MAX, "%.*s%s%s", pb_base_length(output->path), output->path,
			     number, suffixes[i]) >= PATH_MAX)
			return pb_fail(-ENAMETOOLONG, "the name is too long; choose a shorter one");
		if (output->replace && unlink(path) && errno != ENOENT)
			return pb_fail(-errno, "cannot replace %s: %m; choose another name", path);
		if (!lstat(path, &status))
			return already_exists(path);
	}
	return 0;
}

static int frame_file_error(const struct recorder *recorder)
{
	return pb_fail(-errno, "cannot write %s: %m; check the directory and its free space",
		       recorder->paths[FRAMES]);
}

/* Writes the records and segments that describe all the data so far. */
static int describe_data(struct recorder *recorder)
{
	if (recorder->frames && (fflush(recorder->frames) || ferror(recorder->frames)))
		return frame_file_error(recorder);
	if (recorder->meta.saved && !recorder->meta.pending.length)
		return pb_strbuf_check(&recorder->meta.pending);
	return pb_meta_save(&recorder->meta, PB_SIZE_UNKNOWN);
}

static void close_files(struct recorder *recorder)
{
	pb_fclose(&recorder->frames);
	pb_fclose(&recorder->meta.saved);
	pb_strbuf_free(&recorder->meta.pending);
	pb_data_writer_close(&recorder->data);
}

static int open_part(struct recorder *recorder)
{
	const struct pb_output *output = recorder->output;
	int ret;

	recorder->size = 0;
	recorder->meta = (struct pb_meta_writer){ .path = recorder->paths[META],
						  .header = output->header,
						  .has_frames = output->has_frames };
	/* The metadata comes first, as it alone is a valid recording. */
	ret = make_way(recorder) ?: pb_meta_save(&recorder->meta, PB_SIZE_UNKNOWN);
	ret = ret ?: pb_data_writer_open(&recorder->data, recorder->paths[DATA]);
	if (!ret && output->has_frames) {
		recorder->frames = pb_frame_file_create(recorder->paths[FRAMES]);
		ret = recorder->frames ? 0 : frame_file_error(recorder);
	}
	ret = ret ?: describe_data(recorder);
	if (!ret)
		return 0;

	if (recorder->frames)
		unlink(recorder->paths[FRAMES]);
	if (recorder->data.file)
		unlink(recorder->paths[DATA]);
	if (recorder->meta.saved)
		unlink(recorder->paths[META]);
	close_files(recorder);
	return ret;
}

static int submit(struct recorder *recorder, bool all)
{
	recorder->unflushed_ns = all ? 0 : pb_now_ns();
	return describe_data(recorder) ?: pb_data_writer_submit(&recorder->data, all);
}

static int finish(struct recorder *recorder)
{
	int ret = submit(recorder, true) ?: pb_data_writer_sync(&recorder->data);

	if (!ret && recorder->frames && fdatasync(fileno(recorder->frames)))
		return frame_file_error(recorder);
	return ret ?: pb_meta_save(&recorder->meta, recorder->size);
}

static uint64_t file_size(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : (uint64_t)status.st_size;
}

/* How many of the data file's first @size bytes are whole frames. */
static uint64_t whole_frames(const struct recorder *recorder, uint64_t size)
{
	struct pb_frame_file file = { .stream = fopen(recorder->paths[FRAMES], "re"),
				      .name = recorder->paths[FRAMES],
				      .range.size = file_size(fileno(recorder->frames)),
				      .sample_size = recorder->output->header->sample_size,
				      .data_size = size };
	struct pb_stream_piece frame;
	int ret = file.stream ? pb_frame_file_rewind(&file) : -EIO;

	while (ret >= 0 && (ret = pb_frame_file_next(&file, &frame)) > 0)
		;
	pb_fclose(&file.stream);
	return ret ? size : file.offset;
}

/* Saves what can still be saved. Each step may fail as the one that brought us here did. */
static void salvage(struct recorder *recorder)
{
	PB_KEEP_ERROR();
	uint64_t size;

	submit(recorder, true);
	pb_data_writer_sync(&recorder->data);
	size = MIN(file_size(recorder->data.fd), recorder->size);
	size = pb_round_down(size, recorder->output->header->sample_size);
	if (recorder->frames)
		size = whole_frames(recorder, size);
	pb_data_writer_truncate(&recorder->data, size);
	recorder->output->size -= recorder->size - size;
}

/* After any failure the data is cut back to whole samples and frames. Returns the first error. */
static int close_part(struct recorder *recorder, int error)
{
	if (!recorder->data.file)
		return error;
	error = error ?: finish(recorder);
	if (error)
		salvage(recorder);
	close_files(recorder);
	return error;
}

static int sigmf_open(struct pb_output *output)
{
	struct recorder *recorder = output->state = calloc(1, sizeof(*recorder));

	if (!recorder)
		return pb_fail(-ENOMEM, "out of memory");
	recorder->output = output;
	recorder->data.unit = pb_io_unit(output->header->sample_size);
	return open_part(recorder);
}

static int sigmf_split(struct pb_output *output)
{
	return close_part(output->state, 0) ?: open_part(output->state);
}

static int sigmf_reserve(struct pb_output *output, size_t size, void **space)
{
	struct recorder *recorder = output->state;
	size_t filled = recorder->data.filled;
	int ret = 0;

	if (filled >= recorder->data.unit && filled + size > PB_BATCH_SIZE)
		ret = submit(recorder, false);
	return ret ?: pb_data_writer_reserve(&recorder->data, size, space);
}

static int sigmf_commit(struct pb_output *output, const struct pb_stream_piece *piece,
			uint64_t index)
{
	struct recorder *recorder = output->state;
	struct pb_stream_piece frame = *piece;

	frame.offset = recorder->size;
	if (frame.missing || frame.hole || !recorder->meta.segments)
		pb_meta_add_segment(&recorder->meta, &frame, index);
	if (recorder->frames)
		pb_frame_file_put(recorder->frames, &frame);
	output->size += frame.size;
	recorder->size += frame.size;
	recorder->data.filled += (size_t)frame.size;
	recorder->unflushed_ns = recorder->unflushed_ns ?: pb_now_ns();
	return 0;
}

static int sigmf_retract(struct pb_output *output, uint64_t size)
{
	return pb_fail(
		-EOVERFLOW,
		"the writer exceeded its lead, so the last %ju bytes of %s may be wrong; give "
		"it a longer lead",
		(uintmax_t)size, output->path);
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
	error = close_part(recorder, error);
	physbuf_close(recorder->data.filling);
	physbuf_close(recorder->data.writing);
	free(recorder);
	return error;
}

const struct pb_stream_sink pb_sigmf_sink = {
	.name = "sigmf",
	.check = sigmf_check,
	.open = sigmf_open,
	.split = sigmf_split,
	.reserve = sigmf_reserve,
	.commit = sigmf_commit,
	.retract = sigmf_retract,
	.tick = sigmf_tick,
	.close = sigmf_close,
};
