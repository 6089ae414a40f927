/* SPDX-License-Identifier: MIT */
/*
 * Opens a recording in any of its forms, validates all of it, and lists its pieces in order.
 *
 * A recorder may still be writing it. That describes data before it writes it, so the data is
 * measured before the metadata and the frames are read.
 */
#include <stdio_ext.h>
#include <sys/stat.h>

#include "stream/formats/formats.h"
#include "stream/sigmf/sigmf.h"

#define ATTEMPTS 5 /* to open files that a recorder changes meanwhile */
#define FEW_PIECES 8

/* These end the names of archives. Such a file is never played as bytes. */
static const char *const archive_suffixes[] = { ".sigmf",     ".sigmf.gz",  ".sigmf.xz",
						".sigmf.zip", ".sigmf.zst", ".sigmf.bz2" };

struct recording {
	struct pb_input *input;
	struct pb_archive *archive;	    /* which has all the files; or NULL */
	struct pb_archive_reader *unpacker; /* of the data, unless that is read in place */
	char *dataset;			    /* the data file's name, if it is not the usual one */
	char base[PATH_MAX], meta_name[PATH_MAX], data_name[PATH_MAX], frames_name[PATH_MAX];
	char archive_name[PATH_MAX];
	FILE *data_stream;
	struct pb_metadata meta;
	struct pb_byte_range data;   /* once it is validated, the size counts only samples */
	struct pb_frame_file frames; /* its stream is NULL if there is none */
	char frames_buffer[256 * KIB];
	bool is_growing;
	bool may_retry; /* the failure may come from a recorder's work */

	struct pb_update_player player;
	struct pb_read_ahead ahead; /* unused while its end is 0 */

	/* Where next_segment() is. */
	size_t segment;
	uint64_t header_total;
};

static int set_path(char path[PATH_MAX], int length, const char *base, const char *suffix)
{
	if (snprintf(path, PATH_MAX, "%.*s%s", length, base, suffix) >= PATH_MAX)
		return pb_fail(-ENAMETOOLONG, "the path is too long; use a shorter one");
	return 0;
}

static bool is_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && !S_ISDIR(status.st_mode);
}

/* It does not wait for a FIFO. */
static int open_plain(const char *name, FILE **stream, struct pb_byte_range *range)
{
	int fd = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC), ret;
	struct stat status;

	pb_fclose(stream);
	*stream = fd < 0 || fstat(fd, &status) ? NULL : fdopen(fd, "r");
	if (!*stream) {
		ret = pb_fail(-errno,
			      "cannot open %s: %m; keep all of a recording's files together", name);
		if (fd >= 0)
			close(fd);
		return ret;
	}
	if (!S_ISREG(status.st_mode))
		return pb_fail(-ESPIPE, "%s is not a regular file; copy it to one", name);
	*range = (struct pb_byte_range){ 0, (uint64_t)status.st_size };
	return 0;
}

/* The caller closes @file->stream, even on failure. */
static int open_file(const struct recording *recording, char name[PATH_MAX], const char *suffix,
		     struct pb_stored_file *file)
{
	int ret = set_path(name, -1, recording->base, suffix);

	if (PB_HAVE_ARCHIVE && recording->archive)
		return ret ?: pb_archive_open_file(recording->archive, pb_basename(name), file);
	return ret ?: open_plain(name, &file->stream, &file->range);
}

/* Reads all of it, or only the name of the data file. */
static int read_metadata(struct recording *recording, bool all)
{
	char *name = recording->meta_name;
	struct pb_stored_file file = { 0 };
	int ret = open_file(recording, name, PB_META_SUFFIX, &file);

	if (ret) {
		pb_fclose(&file.stream);
		return ret;
	}
	ret = all ? pb_metadata_read(&recording->meta, &file, recording->input->overrides) :
		    pb_metadata_dataset(&recording->dataset, &file);
	pb_fclose(&file.stream);

	/* A read is not atomic, so it can see a part of a segment that is being added. */
	recording->may_retry = ret == -EBADMSG && recording->meta.unfinished;
	return ret ? pb_fail(ret, "%s: %s", name, physbuf_error()) : 0;
}

static int measure_data(struct recording *recording)
{
	const char *dataset = recording->dataset, *base = recording->base;
	char *name = recording->data_name;
	int ret = dataset ? set_path(name, (int)(pb_basename(base) - base), base, dataset) :
			    set_path(name, -1, base, PB_DATA_SUFFIX);

	if (PB_HAVE_ARCHIVE && recording->archive)
		return ret   ?:
			       pb_archive_open_data(recording->archive, dataset,
						    &recording->unpacker, &recording->data);
	return ret ?: open_plain(name, &recording->data_stream, &recording->data);
}

/* A recording that has lost its frame file still has its segments. */
static int open_frames(struct recording *recording)
{
	struct pb_frame_file *frames = &recording->frames;
	struct pb_stored_file file = { 0 };
	int ret = open_file(recording, recording->frames_name, PB_FRAMES_SUFFIX, &file);

	*frames = (struct pb_frame_file){ file.stream, recording->frames_name, file.range,
					  .sample_size = recording->meta.sample_size };
	if (!ret) {
		setvbuf(file.stream, recording->frames_buffer, _IOFBF,
			sizeof(recording->frames_buffer));
		__fsetlocking(file.stream, FSETLOCKING_BYCALLER);
	}
	return ret == -ENOENT ? 0 : ret;
}

/* Sees that all the files are of one recording, and whether its data has grown. */
static int check_data(struct recording *recording, bool was_absent)
{
	struct stat measured, now;

	if (recording->archive)
		return 0;
	if (was_absent || fstat(fileno(recording->data_stream), &measured) ||
	    stat(recording->data_name, &now) || now.st_ino != measured.st_ino) {
		recording->may_retry = true;
		return pb_fail(-EAGAIN, "%s was replaced while it was opened; try again",
			       recording->data_name);
	}
	if (recording->meta.finished)
		recording->data.size = (uint64_t)now.st_size;
	recording->is_growing = (uint64_t)now.st_size != recording->data.size;
	return 0;
}

/* Only the metadata can say whether the data file has to exist. */
static int open_files(struct recording *recording)
{
	const struct pb_metadata *meta = &recording->meta;
	const char *path = recording->archive ? recording->archive_name : recording->data_name;
	bool is_absent = measure_data(recording);
	int ret = read_metadata(recording, true);

	if (!ret && meta->has_frame_file && !(meta->empty && meta->unfinished))
		ret = open_frames(recording);
	if (ret || meta->empty) {
		recording->data.size = 0;
		return ret;
	}
	ret = is_absent ? measure_data(recording) : 0;
	ret = ret ?: physbuf_file_open(&recording->input->file, path, O_RDONLY);
	return ret ?: check_data(recording, is_absent);
}

/* Drops the segments that are past the end of the data, and counts only samples in the size. */
static int fit_segments(struct recording *recording)
{
	struct pb_metadata *meta = &recording->meta;
	uint64_t *size = &recording->data.size;

	if (meta->trailing_size > *size)
		return pb_fail(-EBADMSG,
			       "%s is truncated: it ends within the %" PRIu64 " bytes of "
			       "core:trailing_bytes; correct the metadata, or restore the file",
			       recording->data_name, meta->trailing_size);
	*size -= meta->trailing_size;

	for (size_t i = 1; i < meta->count; i++) {
		const struct pb_segment *segment = &meta->segments[i];

		if (segment->offset > *size ||
		    (segment->offset == *size && recording->is_growing)) {
			meta->count = i;
		} else if (segment->header_size > *size - segment->offset) {
			meta->described = MAX(meta->described, segment->offset + meta->sample_size);
			meta->count = i;
			*size = segment->offset;
		} else {
			*size -= segment->header_size;
		}
	}
	return 0;
}

/* The recording counts in its own samples, and an override can make the ring's larger. */
static int check_whole(const struct recording *recording, uint64_t size, const char *what)
{
	size_t sample_size = recording->meta.header->sample_size;

	if (size % sample_size == 0)
		return 0;
	return pb_fail(-EBADMSG,
		       "%s has %s of %" PRIu64 " bytes, which is no whole number of samples of %zu "
		       "bytes; give --header a datatype and channels that fit",
		       recording->data_name, what, size, sample_size);
}

/* The frame file's reader has checked it against the recording's own samples. */
static int check_frame(const struct recording *recording, const struct pb_stream_piece *frame)
{
	if (recording->meta.header->sample_size == recording->meta.sample_size)
		return 0;
	return check_whole(recording, frame->size, "a frame")	       ?:
		       check_whole(recording, frame->missing, "a gap") ?:
		       check_whole(recording, frame->hole, "a gap");
}

/* Reads every record once, so that a damaged file is rejected before anything is played. */
static int scan_frames(struct recording *recording)
{
	struct pb_input *input = recording->input;
	uint64_t intervals = 0, largest = recording->meta.header->sample_size;
	int64_t first_ns = 0, last_ns = 0;
	struct pb_stream_piece frame;
	int ret = pb_frame_file_rewind(&recording->frames);

	recording->frames.data_size = recording->data.size;
	while (!ret && (ret = pb_frame_file_next(&recording->frames, &frame)) > 0) {
		ret = check_frame(recording, &frame);
		largest = MAX(largest, frame.size);
		if (frame.time_ns <= 0)
			continue;
		intervals += first_ns != 0;
		first_ns = first_ns ?: frame.time_ns;
		last_ns = frame.time_ns;
	}
	if (ret)
		return ret;
	if (intervals && last_ns > first_ns)
		input->period_ns =
			(uint64_t)(last_ns - first_ns) + (uint64_t)(last_ns - first_ns) / intervals;
	input->largest_frame = largest;
	recording->data.size = recording->frames.offset;
	return 0;
}

/* An estimate can be as large as the ring needs it to be. */
static int scan_segments(struct recording *recording)
{
	struct pb_metadata *meta = &recording->meta;
	int ret = check_whole(recording, recording->data.size, "data");

	for (size_t i = 0; !ret && i < meta->count; i++) {
		struct pb_segment *segment = &meta->segments[i];

		if (segment->is_estimate)
			segment->gap = pb_round_up64(segment->gap, meta->header->sample_size);
		ret = check_whole(recording, segment->offset, "a segment after data");
		ret = ret ?: check_whole(recording, segment->gap, "a gap");
	}
	return ret;
}

/* A recorder may have described an update, and not yet the gap before it. */
static int scan_updates(struct recording *recording)
{
	struct pb_updates *updates = &recording->meta.updates;
	uint64_t end =
		recording->data.size + !(recording->is_growing || recording->meta.unfinished);
	int ret = 0;

	while (updates->count && updates->list[updates->count - 1].offset >= end)
		updates->count--;
	for (size_t i = 0; !ret && i < updates->count; i++)
		ret = check_whole(recording, updates->list[i].offset, "an update after data");
	return ret;
}

static int scan_pieces(struct recording *recording)
{
	const struct pb_metadata *meta = &recording->meta;
	struct pb_input *input = recording->input;

	if (recording->frames.stream) {
		int ret = scan_frames(recording);

		if (ret != -ENODATA)
			return ret;
		input->warn("%s; the samples play with the gaps and times of the metadata",
			    physbuf_error());
		input->cut_short = true;
		pb_fclose(&recording->frames.stream);
	} else if (meta->has_frame_file && !meta->empty) {
		input->warn("%s is missing, so the frames' sizes and tags are lost; the samples "
			    "play with the gaps and times of the metadata",
			    recording->frames_name);
	}
	return scan_segments(recording);
}

/* A recorder that runs or was killed has described more than it wrote, maybe half a sample. */
static void check_length(struct recording *recording, uint64_t size)
{
	const struct pb_metadata *meta = &recording->meta;
	struct pb_input *input = recording->input;

	if (recording->is_growing || (meta->unfinished && size % PB_WRITE_ATOM == 0))
		return;
	if (!meta->unfinished && input->size < meta->described)
		input->warn("%s is truncated: the metadata describes %" PRIu64
			    " bytes, and only the first %" PRIu64 " can be played",
			    recording->data_name, meta->described, input->size);
	else if (size % meta->header->sample_size)
		input->warn("%s is truncated, or its datatype or channels are wrong: %" PRIu64
			    " bytes are no whole number of samples of %" PRIu64
			    ", so only the first %" PRIu64 " are played",
			    recording->data_name, size, meta->sample_size, input->size);
	else
		return;
	input->cut_short = true;
}

/* People compress a data file in place, or save it with numpy.save(). A recorder's may hold
 * anything. */
static int check_bare(const struct recording *recording)
{
	const struct pb_metadata *meta = &recording->meta;
	uint64_t skipped = 0;
	char head[PB_SIGNATURE_SIZE + 1] = "";
	const struct pb_format *format;
	size_t size;
	int ret;

	if (meta->unfinished || (meta->finished && recording->data.size == meta->described))
		return 0;
	for (size_t i = 0; i < meta->count && !meta->segments[i].offset; i++)
		skipped += meta->segments[i].header_size;
	size = (size_t)MIN(recording->data.size, PB_SIGNATURE_SIZE);
	ret = size ? recording->input->source->read(recording->input, head, &size,
						    recording->data.start + skipped) :
		     0;
	format = ret ? NULL : pb_format_find(head, size);
	if (!format)
		return ret;
	return pb_fail(-EBADMSG, "%s is %s, and not bare samples; %s", recording->data_name,
		       format->name,
		       format->describe ? "give its header's size as core:header_bytes, or play it "
					  "under a name that has no metadata" :
					  "unpack it");
}

static int validate(struct recording *recording)
{
	struct pb_input *input = recording->input;
	struct pb_metadata *meta = &recording->meta;
	char *lines = meta->warnings.data;
	uint64_t end = recording->data.start + recording->data.size;
	int ret = fit_segments(recording) ?: check_bare(recording);
	uint64_t size = recording->data.size;

	/* If the data fits an override, that may be there to correct the metadata. */
	if (size % meta->header->sample_size)
		recording->data.size = pb_round_down(size, meta->sample_size);
	ret = ret ?: scan_pieces(recording) ?: scan_updates(recording);
	if (ret)
		return ret;
	input->size = recording->data.size;
	input->has_frames = meta->needs_frames;
	if (recording->frames.count + meta->count > FEW_PIECES)
		recording->ahead.end = end;
	for (const char *line; (line = strsep(&lines, "\n")) && *line;)
		input->warn("%s: %s", recording->meta_name, line);
	check_length(recording, size);
	if (PB_HAVE_ARCHIVE && recording->archive && pb_archive_is_truncated(recording->archive)) {
		input->warn(
			"the archive %s is damaged or truncated; playing what it has, unverified",
			recording->archive_name);
		input->cut_short = true;
	}
	input->header = meta->header;
	meta->header = NULL;
	return 0;
}

static bool has_metadata(struct recording *recording, int length, const char *path)
{
	return !set_path(recording->base, length, path, "") &&
	       !set_path(recording->meta_name, length, path, PB_META_SUFFIX) &&
	       is_file(recording->meta_name);
}

static bool has_archive_name(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(archive_suffixes); i++)
		if (pb_ends_with(path, archive_suffixes[i]))
			return true;
	return false;
}

static bool is_packed(const char *path)
{
	char head[PB_SIGNATURE_SIZE + 1] = "";
	const struct pb_format *format;
	struct stat status;
	FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;

	format = file ? pb_format_find(head, fread(head, 1, PB_SIGNATURE_SIZE, file)) : NULL;
	pb_fclose(&file);
	return format && !format->describe;
}

/* What holds no recording is left to the next source, which names its format. */
static int open_archive(struct recording *recording)
{
	const char *path = recording->archive_name;
	bool may_decline = !has_archive_name(path);
	struct stat status;

	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return pb_fail(-ESPIPE, "%s is not a regular file; copy it to one", path);
	if (PB_HAVE_ARCHIVE)
		return pb_archive_open(&recording->archive, path, may_decline) ?:
			       set_path(recording->base, -1, path, "/*")       ?:
			       read_metadata(recording, false);
	return may_decline ? PB_DECLINED :
			     pb_fail(-EOPNOTSUPP,
				     "%s is an archive, and physbuf was built without libarchive; "
				     "unpack it, or install libarchive-dev and build again",
				     path);
}

/* @path may be the base name of an archive. */
static bool find_archive(struct recording *recording, const char *path)
{
	char *name = recording->archive_name;

	if (is_file(path))
		return (has_archive_name(path) || is_packed(path)) && !set_path(name, -1, path, "");
	for (size_t i = 0; i < ARRAY_SIZE(archive_suffixes); i++)
		if (!set_path(name, -1, path, archive_suffixes[i]) && is_file(name))
			return true;
	return false;
}

/* @path is no recording, unless it is "shot.wav" and "shot.sigmf-meta" gives it as core:dataset. */
static int find_as_dataset(struct recording *recording, const char *path)
{
	const char *dot = strrchr(pb_basename(path), '.');
	int ret;

	if (pb_ends_with(path, ".sigmf-collection"))
		return pb_fail(-EOPNOTSUPP, "%s is a collection; name one of its recordings", path);
	if (!dot || !has_metadata(recording, (int)(dot - path), path))
		return PB_DECLINED;
	ret = read_metadata(recording, false);
	return ret ?: strcmp(recording->dataset ?: "", pb_basename(path)) ? PB_DECLINED : 0;
}

/* Finds the names of the recording that @path names, or returns PB_DECLINED. */
static int find_recording(struct recording *recording, const char *path)
{
	int length = pb_base_length(path);

	if (!(has_archive_name(path) && is_file(path)) && has_metadata(recording, length, path))
		return read_metadata(recording, false);
	if (find_archive(recording, path))
		return open_archive(recording);
	return path[length] ? read_metadata(recording, false) : find_as_dataset(recording, path);
}

static void sigmf_close(struct pb_input *input)
{
	struct recording *recording = input->state;

	if (!recording)
		return;
	if (PB_HAVE_ARCHIVE) {
		pb_archive_reader_close(recording->unpacker);
		pb_archive_close(recording->archive);
	}
	pb_fclose(&recording->data_stream);
	pb_fclose(&recording->frames.stream);
	pb_metadata_free(&recording->meta);
	pb_strbuf_free(&recording->player.text);
	physbuf_close(recording->ahead.buf);
	free(recording->dataset);
	free(recording);
	physbuf_file_close(input->file);
	input->state = input->file = NULL;
}

static int sigmf_open(struct pb_input *input)
{
	for (int attempt = 1;; attempt++) {
		struct recording *recording = input->state = calloc(1, sizeof(*recording));
		int ret;

		if (!recording)
			return pb_fail(-ENOMEM, "out of memory");
		recording->input = input;
		ret = find_recording(recording, input->path) ?: open_files(recording);
		if (ret != PB_DECLINED && !(recording->may_retry && attempt < ATTEMPTS))
			return ret ?: validate(recording);
		sigmf_close(input);
		if (ret == PB_DECLINED)
			return ret;
	}
}

/* Segments that start at the same sample make one piece. */
static int next_segment(struct recording *recording, struct pb_stream_piece *piece)
{
	const struct pb_metadata *meta = &recording->meta;

	*piece = (struct pb_stream_piece){ 0 };
	while (!piece->size && recording->segment < meta->count) {
		const struct pb_segment *segment = &meta->segments[recording->segment++];
		uint64_t end =
			recording->segment < meta->count ? segment[1].offset : recording->data.size;

		recording->header_total += segment->header_size;
		piece->offset = segment->offset + recording->header_total;
		piece->size = end - segment->offset;
		piece->time_ns = segment->time_ns;
		piece->missing += segment->gap;
		piece->is_estimate |= segment->is_estimate;
	}
	return piece->size || piece->missing;
}

static int next_whole(struct pb_input *input, struct pb_stream_piece *piece)
{
	struct recording *recording = input->state;
	int ret = recording->frames.stream ? pb_frame_file_next(&recording->frames, piece) :
					     next_segment(recording, piece);

	if (ret > 0)
		piece->offset += recording->data.start;
	return ret;
}

static int sigmf_rewind(struct pb_input *input)
{
	struct recording *recording = input->state;

	recording->segment = 0;
	recording->header_total = 0;
	recording->player.updates = &recording->meta.updates;
	recording->player.input = input;
	recording->player.next_whole = next_whole;
	pb_update_player_rewind(&recording->player);
	return recording->frames.stream ? pb_frame_file_rewind(&recording->frames) : 0;
}

static int sigmf_next(struct pb_input *input, struct pb_stream_piece *piece)
{
	struct recording *recording = input->state;

	return recording->meta.updates.count ? pb_update_player_next(&recording->player, piece) :
					       next_whole(input, piece);
}

static int sigmf_read(struct pb_input *input, void *data, size_t *size, uint64_t offset)
{
	struct recording *recording = input->state;

	if (PB_HAVE_ARCHIVE && recording->unpacker)
		return pb_archive_read(recording->unpacker, data, *size, offset);
	if (recording->ahead.end)
		return pb_read_ahead(&recording->ahead, input, data, *size, offset);
	return pb_input_read_file(input, data, size, offset);
}

const struct pb_stream_source pb_sigmf_source = {
	.open = sigmf_open,
	.rewind = sigmf_rewind,
	.next = sigmf_next,
	.read = sigmf_read,
	.close = sigmf_close,
};
