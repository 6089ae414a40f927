// SPDX-License-Identifier: MIT
#include "stream/sigmf/playback.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "io/io.h"
#include "stream/sigmf/format.h"

/* Where each part of a recording is. In an archive, all three have the archive's path. */
struct source {
	const char *archive; /* NULL if it is not one */
	char base[PATH_MAX];
	char meta_name[PATH_MAX];
	const struct pb_header *overrides;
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

/* Opens the metadata or the frame file. */
static int open_part(const struct source *source, const char *suffix, char name[PATH_MAX],
		     FILE **stream, struct pb_byte_range *range)
{
	struct stat status;
	int ret = set_path(name, -1, source->base, suffix);

	if (!ret && source->archive)
		ret = pb_archive_find(source->archive, suffix, range);
	if (ret)
		return ret;
	*stream = fopen(source->archive ?: name, "re");
	if (!*stream || fstat(fileno(*stream), &status))
		return pb_fail(-errno,
			       "cannot open %s: %m; keep all of a recording's files together",
			       name);
	if (!source->archive)
		*range = (struct pb_byte_range){ 0, (uint64_t)status.st_size };
	return 0;
}

static int read_metadata(struct pb_playback *playback, struct source *source)
{
	struct pb_byte_range range = { 0 };
	FILE *stream = NULL;
	int ret = open_part(source, PB_META_SUFFIX, source->meta_name, &stream, &range);

	ret = ret   ?:
		      pb_metadata_read(&playback->meta, fileno(stream), range, source->meta_name,
				       source->overrides);
	if (stream)
		fclose(stream);
	return ret;
}

/* Sets @playback->size to that of the whole file. */
static int open_data_file(struct pb_playback *playback, const char *path)
{
	int ret = strcmp(path, "-") ? physbuf_file_open(&playback->data, path, O_RDONLY) :
				      physbuf_file_open_fd(&playback->data, STDIN_FILENO);
	off_t end;

	if (ret)
		return ret;
	end = playback->data->seekable ? lseek(playback->data->fd, 0, SEEK_END) : -1;
	playback->size = end < 0 ? PB_SIZE_UNKNOWN : (uint64_t)end;
	return 0;
}

static int open_dataset(struct pb_playback *playback, const struct source *source)
{
	const char *dataset = playback->meta.dataset, *base = source->base;
	struct pb_byte_range range = { 0 };
	int ret = dataset ? set_path(playback->data_name, (int)(pb_basename(base) - base), base,
				     dataset) :
			    set_path(playback->data_name, -1, base, PB_DATA_SUFFIX);

	ret = ret ?: open_data_file(playback, source->archive ?: playback->data_name);
	if (!ret && playback->size == PB_SIZE_UNKNOWN)
		return pb_fail(-ESPIPE, "%s is not a regular file; copy it to one",
			       playback->data_name);
	if (ret || !source->archive)
		return ret;

	ret = pb_archive_find(source->archive, dataset ?: PB_DATA_SUFFIX, &range);
	if (ret)
		return ret;
	playback->data_start = range.start;
	playback->size = range.size;
	return 0;
}

static int too_short(const struct pb_playback *playback, uint64_t size, const char *field)
{
	return pb_fail(-EBADMSG,
		       "%s is truncated: it ends within the %" PRIu64
		       " bytes that %s gives; correct "
		       "the metadata, or restore the file",
		       playback->data_name, size, field);
}

/* Drops the segments that are past the end of the data, and counts only samples in the size. */
static int fit_segments(struct pb_playback *playback)
{
	struct pb_metadata *meta = &playback->meta;

	if (meta->trailing_size > playback->size)
		return too_short(playback, meta->trailing_size, "core:trailing_bytes");
	playback->size -= meta->trailing_size;

	for (size_t i = 1; i < meta->count; i++) {
		const struct pb_segment *segment = &meta->segments[i];

		if (segment->offset >= playback->size) {
			meta->count = i;
			break;
		}
		if (segment->header_size > playback->size - segment->offset)
			return too_short(playback, segment->header_size, "core:header_bytes");
		playback->size -= segment->header_size;
		playback->retunes |= segment->retunes;
		playback->needs_frames |= segment->gap || (segment->offset && segment->time_ns);
	}
	return 0;
}

static int check_whole_samples(struct pb_playback *playback)
{
	uint64_t sample_size = playback->meta.header.sample_size;

	/* A filesystem without O_DIRECT can end a killed process's write at any page boundary. */
	if (playback->meta.unfinished && playback->size % pb_page_size() == 0)
		playback->size = pb_round_down(playback->size, sample_size);
	if (playback->size == PB_SIZE_UNKNOWN || playback->size % sample_size == 0)
		return 0;
	return pb_fail(-EBADMSG,
		       "%s has %" PRIu64 " bytes of data, which is no whole number of samples of "
		       "%" PRIu64 " bytes; it is truncated, or its datatype or channels are wrong",
		       playback->data_name, playback->size, sample_size);
}

/* Reads every record once, so that a damaged file is rejected before anything is played. */
static int scan_frames(struct pb_playback *playback)
{
	struct pb_stored_frame frame;
	int64_t first_ns = 0, last_ns = 0;
	uint64_t intervals = 0;
	int ret = pb_frame_file_rewind(&playback->frames);

	while (ret >= 0 && (ret = pb_frame_file_next(&playback->frames, &frame)) > 0) {
		playback->largest_frame = MAX(playback->largest_frame, frame.size);
		if (frame.time_ns <= 0)
			continue;
		intervals += first_ns != 0;
		first_ns = first_ns ?: frame.time_ns;
		last_ns = frame.time_ns;
	}
	if (intervals && last_ns > first_ns)
		playback->period_ns =
			(uint64_t)(last_ns - first_ns) + (uint64_t)(last_ns - first_ns) / intervals;
	playback->size = playback->frames.offset;
	return ret;
}

static int open_frames(struct pb_playback *playback, const struct source *source)
{
	struct pb_frame_file *frames = &playback->frames;
	struct pb_byte_range range = { 0 };
	int ret;

	for (size_t i = 0; i < playback->meta.count; i++)
		if (playback->meta.segments[i].header_size)
			return pb_fail(
				-EBADMSG,
				"%s has both physbuf:frames and core:header_bytes; remove one",
				source->meta_name);
	ret = open_part(source, PB_FRAMES_SUFFIX, playback->frames_name, &frames->stream, &range);
	if (ret)
		return ret;
	frames->name = playback->frames_name;
	frames->start = range.start;
	frames->size = range.size;
	frames->sample_size = playback->meta.header.sample_size;
	frames->data_size = playback->size;
	playback->needs_frames = true;
	return scan_frames(playback);
}

/* Opens the rest of a recording whose metadata has been read. */
static int open_described(struct pb_playback *playback, const struct source *source)
{
	int ret;

	if (playback->meta.empty)
		return physbuf_file_open(&playback->data, "/dev/null", O_RDONLY);
	ret = open_dataset(playback, source) ?: fit_segments(playback);
	ret = ret ?: check_whole_samples(playback);
	return ret || !playback->meta.has_frames ? ret : open_frames(playback, source);
}

static int open_raw(struct pb_playback *playback, const char *path, const struct source *source)
{
	struct pb_metadata *meta = &playback->meta;
	int ret;

	pb_metadata_free(meta);
	meta->count = 1;
	meta->segments = calloc(1, sizeof(*meta->segments));
	if (!meta->segments)
		return pb_fail(-ENOMEM, "out of memory");
	ret = pb_header_parse(&meta->header, source->overrides->text);
	ret = ret ?: set_path(playback->data_name, -1, path, "");
	return ret ?: open_data_file(playback, path) ?: check_whole_samples(playback);
}

static bool has_metadata(struct source *source, int length, const char *path)
{
	return !set_path(source->base, length, path, "") &&
	       !set_path(source->meta_name, length, path, PB_META_SUFFIX) &&
	       is_file(source->meta_name);
}

/* @path is raw, unless it is "shot.wav" and "shot.sigmf-meta" gives it as core:dataset. */
static int open_other(struct pb_playback *playback, const char *path, struct source *source)
{
	const char *dot = strrchr(pb_basename(path), '.');

	if (dot && has_metadata(source, (int)(dot - path), path)) {
		int ret = read_metadata(playback, source);

		if (ret || !strcmp(playback->meta.dataset ?: "", pb_basename(path)))
			return ret ?: open_described(playback, source);
	}
	return open_raw(playback, path, source);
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

int pb_playback_open(struct pb_playback *playback, const char *path,
		     const struct pb_header *overrides)
{
	struct source source = { .overrides = overrides };
	int length = pb_base_length(path), ret = 0;

	if (is_other_container(path))
		return pb_fail(
			-EOPNOTSUPP,
			"%s is compressed, or is a collection; unpack it if need be, and name "
			"one recording",
			path);
	if (pb_ends_with(path, ".sigmf") && is_file(path)) {
		source.archive = path;
		ret = set_path(source.base, -1, path, "/*");
	} else if (!has_metadata(&source, length, path) && !path[length]) {
		return open_other(playback, path, &source);
	}
	return ret ?: read_metadata(playback, &source) ?: open_described(playback, &source);
}

void pb_playback_close(struct pb_playback *playback)
{
	if (playback->frames.stream)
		fclose(playback->frames.stream);
	physbuf_file_close(playback->data);
	pb_metadata_free(&playback->meta);
}

int pb_playback_rewind(struct pb_playback *playback)
{
	playback->segment = 0;
	playback->offset = playback->header_total = 0;
	return playback->frames.stream ? pb_frame_file_rewind(&playback->frames) : 0;
}

static int next_of_segment(struct pb_playback *playback, size_t max_size,
			   struct pb_stored_frame *frame)
{
	const struct pb_metadata *meta = &playback->meta;
	const struct pb_segment *next = &meta->segments[playback->segment + 1];
	const struct pb_segment *end = meta->segments + meta->count;

	*frame = (struct pb_stored_frame){ 0 };
	for (; next < end && next->offset == playback->offset; next++) {
		playback->segment++;
		playback->header_total += next->header_size;
		frame->missing += next->gap;
		frame->time_ns = next->time_ns;
	}
	frame->offset = playback->offset + playback->header_total;
	frame->size =
		MIN((next < end ? next->offset : playback->size) - playback->offset, max_size);
	playback->offset += frame->size;
	return frame->size != 0;
}

int pb_playback_next(struct pb_playback *playback, size_t max_size, struct pb_stored_frame *frame)
{
	int ret = playback->frames.stream ? pb_frame_file_next(&playback->frames, frame) :
					    next_of_segment(playback, max_size, frame);

	if (ret > 0)
		frame->offset += playback->data_start;
	return ret;
}
