/* SPDX-License-Identifier: MIT */
/* Opens a recording in any of its forms, validates all of it, and lists its pieces in order. */
#include <fcntl.h>
#include <sys/stat.h>

#include "stream/sigmf/sigmf.h"

struct recording {
	struct pb_input *input;
	const char *archive; /* which has all the files; or NULL */
	char base[PATH_MAX], meta_name[PATH_MAX], data_name[PATH_MAX], frames_name[PATH_MAX];
	FILE *meta_stream, *data_stream;
	struct pb_metadata meta;
	struct pb_byte_range data;   /* once it is validated, the size counts only samples */
	struct pb_frame_file frames; /* its stream is NULL if there is none */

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

/* Opens the file @name, whose name in an archive ends in @suffix, and does not wait for a FIFO. */
static int open_file(const struct recording *recording, const char *name, const char *suffix,
		     FILE **stream, struct pb_byte_range *range)
{
	const char *path = recording->archive ?: name;
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	*stream = fd < 0 || fstat(fd, &status) ? NULL : fdopen(fd, "r");
	if (!*stream) {
		pb_set_message("cannot open %s: %m; keep all of a recording's files together",
			       name);
		if (fd >= 0)
			close(fd);
		return pb_negative(-errno);
	}
	if (!S_ISREG(status.st_mode))
		return pb_fail(-ESPIPE, "%s is not a regular file; copy it to one", path);
	*range = (struct pb_byte_range){ 0, (uint64_t)status.st_size };
	return recording->archive ? pb_archive_find(path, suffix, range) : 0;
}

static int read_metadata(struct recording *recording)
{
	char *name = recording->meta_name;
	struct pb_byte_range range = { 0 };
	int ret = set_path(name, -1, recording->base, PB_META_SUFFIX);

	ret = ret ?: open_file(recording, name, PB_META_SUFFIX, &recording->meta_stream, &range);
	return ret   ?:
		       pb_metadata_read(&recording->meta, recording->meta_stream, range, name,
					recording->input->overrides);
}

static int open_data(struct recording *recording)
{
	const char *dataset = recording->meta.dataset, *base = recording->base;
	char *name = recording->data_name;
	int ret = dataset ? set_path(name, (int)(pb_basename(base) - base), base, dataset) :
			    set_path(name, -1, base, PB_DATA_SUFFIX);

	ret = ret   ?:
		      open_file(recording, name, dataset ?: PB_DATA_SUFFIX, &recording->data_stream,
				&recording->data);
	return ret   ?:
		       physbuf_file_open(&recording->input->file, recording->archive ?: name,
					 O_RDONLY);
}

static int too_short(const struct recording *recording, uint64_t size, const char *field)
{
	return pb_fail(-EBADMSG,
		       "%s is truncated: it ends within the %" PRIu64 " bytes that %s gives; "
		       "correct the metadata, or restore the file",
		       recording->data_name, size, field);
}

/* Drops the segments that are past the end of the data, and counts only samples in the size. */
static int fit_segments(struct recording *recording)
{
	struct pb_metadata *meta = &recording->meta;
	struct pb_input *input = recording->input;
	uint64_t *size = &recording->data.size;
	bool retunes = false;

	if (meta->trailing_size > *size)
		return too_short(recording, meta->trailing_size, "core:trailing_bytes");
	*size -= meta->trailing_size;

	for (size_t i = 1; i < meta->count; i++) {
		const struct pb_segment *segment = &meta->segments[i];

		if (segment->offset >= *size) {
			meta->count = i;
			break;
		}
		if (segment->header_size > *size - segment->offset)
			return too_short(recording, segment->header_size, "core:header_bytes");
		if (segment->header_size && meta->has_frames)
			return pb_fail(
				-EBADMSG,
				"%s has both physbuf:frames and core:header_bytes; remove one",
				recording->meta_name);
		*size -= segment->header_size;
		retunes |= segment->retunes;
		input->has_frames |= segment->gap || (segment->offset && segment->time_ns);
	}
	if (retunes)
		input->warn("the frequency changes during %s, but the ring's header gives only the "
			    "first",
			    input->path);
	return 0;
}

static int check_whole_samples(struct recording *recording)
{
	uint64_t sample_size = recording->meta.header->sample_size, *size = &recording->data.size;

	/* A filesystem without O_DIRECT can end a killed process's write at any page boundary. */
	if (recording->meta.unfinished && *size % pb_page_size() == 0)
		*size = pb_round_down(*size, sample_size);
	if (*size % sample_size == 0)
		return 0;
	return pb_fail(-EBADMSG,
		       "%s has %" PRIu64 " bytes of data, which is no whole number of samples of "
		       "%" PRIu64 " bytes; it is truncated, or its datatype or channels are wrong",
		       recording->data_name, *size, sample_size);
}

/* Reads every record once, so that a damaged file is rejected before anything is played. */
static int scan_frames(struct recording *recording)
{
	struct pb_input *input = recording->input;
	int64_t first_ns = 0, last_ns = 0;
	uint64_t intervals = 0;
	struct pb_stream_piece frame;
	int ret = pb_frame_file_rewind(&recording->frames);

	input->largest_frame = recording->frames.sample_size;
	while (ret >= 0 && (ret = pb_frame_file_next(&recording->frames, &frame)) > 0) {
		input->largest_frame = MAX(input->largest_frame, frame.size);
		if (frame.time_ns <= 0)
			continue;
		intervals += first_ns != 0;
		first_ns = first_ns ?: frame.time_ns;
		last_ns = frame.time_ns;
	}
	if (intervals && last_ns > first_ns)
		input->period_ns =
			(uint64_t)(last_ns - first_ns) + (uint64_t)(last_ns - first_ns) / intervals;
	recording->data.size = recording->frames.offset;
	return ret;
}

static int open_frames(struct recording *recording)
{
	struct pb_frame_file *frames = &recording->frames;
	char *name = recording->frames_name;
	int ret = set_path(name, -1, recording->base, PB_FRAMES_SUFFIX);

	ret = ret ?: open_file(recording, name, PB_FRAMES_SUFFIX, &frames->stream, &frames->range);
	frames->name = name;
	frames->sample_size = recording->meta.header->sample_size;
	frames->data_size = recording->data.size;
	recording->input->has_frames = true;
	return ret ?: scan_frames(recording);
}

/* Opens the rest of a recording whose metadata has been read. */
static int open_described(struct recording *recording)
{
	struct pb_input *input = recording->input;
	struct pb_metadata *meta = &recording->meta;
	int ret = 0;

	if (!meta->empty)
		ret = open_data(recording)	      ?:
			      fit_segments(recording) ?:
							check_whole_samples(recording);
	if (!ret && !meta->empty && meta->has_frames)
		ret = open_frames(recording);
	input->size = recording->data.size;
	input->header = meta->header;
	meta->header = NULL;
	if (!ret && input->size < meta->recorded)
		input->warn("%s is truncated: %" PRIu64 " bytes were recorded, and only the first "
			    "%" PRIu64 " can be played",
			    recording->data_name, meta->recorded, input->size);
	return ret;
}

static bool has_metadata(struct recording *recording, int length, const char *path)
{
	return !set_path(recording->base, length, path, "") &&
	       !set_path(recording->meta_name, length, path, PB_META_SUFFIX) &&
	       is_file(recording->meta_name);
}

/* @path is no recording, unless it is "shot.wav" and "shot.sigmf-meta" gives it as core:dataset. */
static int find_as_dataset(struct recording *recording, const char *path)
{
	const char *dot = strrchr(pb_basename(path), '.');
	int ret;

	if (!dot || !has_metadata(recording, (int)(dot - path), path))
		return PB_DECLINED;
	ret = read_metadata(recording);
	return ret ?: strcmp(recording->meta.dataset ?: "", pb_basename(path)) ? PB_DECLINED : 0;
}

/* These would otherwise be played as samples. */
static bool is_other_container(const char *path)
{
	static const char *const suffixes[] = { ".sigmf.gz",  ".sigmf.xz",  ".sigmf.bz2",
						".sigmf.zst", ".sigmf.zip", ".sigmf-collection" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (pb_ends_with(path, suffixes[i]))
			return true;
	return false;
}

/* Reads the metadata of the recording that @path names, or returns PB_DECLINED. */
static int find_metadata(struct recording *recording, const char *path)
{
	int length = pb_base_length(path), ret = 0;

	if (is_other_container(path))
		return pb_fail(-EOPNOTSUPP,
			       "%s is compressed, or is a collection; unpack it if need be, and "
			       "name one recording",
			       path);
	if (pb_ends_with(path, ".sigmf") && is_file(path)) {
		recording->archive = path;
		ret = set_path(recording->base, -1, path, "/*");
	} else if (!has_metadata(recording, length, path) && !path[length]) {
		return find_as_dataset(recording, path);
	}
	return ret ?: read_metadata(recording);
}

static void sigmf_close(struct pb_input *input)
{
	struct recording *recording = input->state;

	if (!recording)
		return;
	pb_fclose(&recording->meta_stream);
	pb_fclose(&recording->data_stream);
	pb_fclose(&recording->frames.stream);
	pb_metadata_free(&recording->meta);
	free(recording);
	input->state = NULL;
}

static int sigmf_open(struct pb_input *input)
{
	struct recording *recording = input->state = calloc(1, sizeof(*recording));
	int ret;

	if (!recording)
		return pb_fail(-ENOMEM, "out of memory");
	recording->input = input;
	ret = find_metadata(recording, input->path);
	if (ret == PB_DECLINED)
		sigmf_close(input);
	return ret ?: open_described(recording);
}

static int sigmf_rewind(struct pb_input *input)
{
	struct recording *recording = input->state;

	recording->segment = 0;
	recording->header_total = 0;
	return recording->frames.stream ? pb_frame_file_rewind(&recording->frames) : 0;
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
	}
	return piece->size || piece->missing;
}

static int sigmf_next(struct pb_input *input, struct pb_stream_piece *piece)
{
	struct recording *recording = input->state;
	int ret = recording->frames.stream ? pb_frame_file_next(&recording->frames, piece) :
					     next_segment(recording, piece);

	if (ret > 0)
		piece->offset += recording->data.start;
	return ret;
}

const struct pb_stream_source pb_sigmf_source = {
	.open = sigmf_open,
	.rewind = sigmf_rewind,
	.next = sigmf_next,
	.read = pb_input_read_file,
	.close = sigmf_close,
};
