// SPDX-License-Identifier: MIT
#include "stream/sigmf/recorder.h"

#include <glob.h>
#include <sys/stat.h>

#include "stream/sigmf/format.h"

#define FLUSH_AFTER_NS 200000000 /* bounds what a kill loses of a slow stream */
#define IN_PLACE_MIN (4 * MIB)	 /* below this, a copy into a larger request is faster */

static const char *const suffixes[] = { [PB_META_FILE] = PB_META_SUFFIX,
					[PB_FRAME_FILE] = PB_FRAMES_SUFFIX,
					[PB_DATA_FILE] = PB_DATA_SUFFIX };

void pb_recorder_init(struct pb_recorder *recorder, const struct pb_header *header, bool has_frames)
{
	*recorder = (struct pb_recorder){ .header = header, .has_frames = has_frames };
	pb_data_writer_init(&recorder->data, header->sample_size);
}

void pb_recorder_free(struct pb_recorder *recorder)
{
	pb_data_writer_free(&recorder->data);
}

static int check_no_match(const char *pattern)
{
	glob_t found;
	int ret = 0;

	if (!glob(pattern, 0, NULL, &found))
		ret = pb_fail(-EEXIST, "%s exists; choose another name, or replace it with --force",
			      found.gl_pathv[0]);
	globfree(&found);
	return ret;
}

static int check_absent(const char *base, bool rotated)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(suffixes); i++) {
		struct pb_strbuf pattern = { 0 };

		for (const char *c = base; *c; c++)
			pb_strbuf_addf(&pattern, "%s%c", strchr("\\*?[", *c) ? "\\" : "", *c);
		pb_strbuf_addf(&pattern, "%s%s", rotated ? "-[0-9][0-9][0-9][0-9][0-9][0-9]" : "",
			       suffixes[i]);
		ret = pb_strbuf_check(&pattern) ?: check_no_match(pattern.data);
		pb_strbuf_free(&pattern);
	}
	return ret;
}

int pb_recording_check_place(const char *base, bool rotated, bool replace)
{
	char directory[PATH_MAX];

	snprintf(directory, sizeof(directory), "%.*s.", (int)(pb_basename(base) - base), base);
	if (eaccess(directory, W_OK))
		return pb_fail(-errno,
			       "cannot create %s" PB_DATA_SUFFIX ": %m; check its directory", base);
	return replace ? 0 : check_absent(base, rotated);
}

/* The old metadata goes first, so that it never describes the new data. */
static int make_way(struct pb_recorder *recorder, const char *base, bool replace)
{
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *path = recorder->paths[i];

		if (snprintf(path, PATH_MAX, "%s%s", base, suffixes[i]) >= PATH_MAX)
			return pb_fail(-ENAMETOOLONG, "the name is too long; choose a shorter one");
		if (replace && unlink(path) && errno != ENOENT)
			return pb_fail(-errno, "cannot replace %s: %m; choose another name", path);
	}
	return check_absent(base, false);
}

static int frame_file_error(const struct pb_recorder *recorder)
{
	return pb_fail(-errno, "cannot write %s: %m; check the directory and its free space",
		       recorder->paths[PB_FRAME_FILE]);
}

/* Writes the records and segments that describe all the data so far. */
static int describe_data(struct pb_recorder *recorder)
{
	if (recorder->frames && (fflush(recorder->frames) || ferror(recorder->frames)))
		return frame_file_error(recorder);
	if (recorder->meta.saved && !recorder->meta.pending.length)
		return pb_strbuf_check(&recorder->meta.pending);
	return pb_meta_save(&recorder->meta, PB_SIZE_UNKNOWN);
}

static int create_frame_file(struct pb_recorder *recorder)
{
	recorder->frames = fopen(recorder->paths[PB_FRAME_FILE], "w+xe");
	if (!recorder->frames)
		return frame_file_error(recorder);
	pb_frame_file_put_header(recorder->frames);
	return 0;
}

static void close_files(struct pb_recorder *recorder)
{
	if (recorder->frames)
		fclose(recorder->frames);
	recorder->frames = NULL;
	pb_meta_writer_free(&recorder->meta);
	pb_data_writer_close(&recorder->data);
}

int pb_recorder_open(struct pb_recorder *recorder, const char *base, bool replace)
{
	int ret;

	recorder->meta = (struct pb_meta_writer){ .path = recorder->paths[PB_META_FILE],
						  .header = recorder->header,
						  .has_frames = recorder->has_frames };
	ret = make_way(recorder, base, replace);
	/* The metadata comes first, as it alone is a valid recording. */
	ret = ret ?: pb_meta_save(&recorder->meta, PB_SIZE_UNKNOWN);
	ret = ret ?: pb_data_writer_open(&recorder->data, recorder->paths[PB_DATA_FILE]);
	if (!ret && recorder->has_frames)
		ret = create_frame_file(recorder);
	ret = ret ?: describe_data(recorder);
	if (!ret)
		return 0;

	if (recorder->frames)
		unlink(recorder->paths[PB_FRAME_FILE]);
	if (recorder->data.file)
		unlink(recorder->paths[PB_DATA_FILE]);
	if (recorder->meta.saved)
		unlink(recorder->paths[PB_META_FILE]);
	close_files(recorder);
	return ret;
}

static int submit(struct pb_recorder *recorder, bool all)
{
	recorder->unflushed_ns = all ? 0 : pb_now_ns();
	return describe_data(recorder) ?: pb_data_writer_submit(&recorder->data, all);
}

static int finish(struct pb_recorder *recorder)
{
	int ret = submit(recorder, true) ?: pb_data_writer_sync(&recorder->data);

	if (!ret && recorder->frames && fdatasync(fileno(recorder->frames)))
		return frame_file_error(recorder);
	return ret ?: pb_meta_save(&recorder->meta, pb_recorder_size(recorder));
}

static uint64_t file_size(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : (uint64_t)status.st_size;
}

/* How many of the data file's first @size bytes are whole frames. */
static uint64_t whole_frames(const struct pb_recorder *recorder, uint64_t size)
{
	struct pb_frame_file file = { .stream = fopen(recorder->paths[PB_FRAME_FILE], "re"),
				      .name = recorder->paths[PB_FRAME_FILE],
				      .size = file_size(fileno(recorder->frames)),
				      .sample_size = recorder->header->sample_size,
				      .data_size = size };
	struct pb_stored_frame record;
	int ret = file.stream ? pb_frame_file_rewind(&file) : -EIO;

	while (ret >= 0 && (ret = pb_frame_file_next(&file, &record)) > 0)
		;
	if (file.stream)
		fclose(file.stream);
	return ret ? size : file.offset;
}

/* Saves what can still be saved. Each step may fail as the one that brought us here did. */
static void salvage(struct pb_recorder *recorder)
{
	PB_KEEP_ERROR();
	uint64_t size;

	submit(recorder, true);
	pb_data_writer_sync(&recorder->data);
	size = pb_round_down(file_size(recorder->data.fd), recorder->header->sample_size);
	if (recorder->frames)
		size = whole_frames(recorder, size);
	pb_data_writer_truncate(&recorder->data, size);
}

int pb_recorder_close(struct pb_recorder *recorder, int error)
{
	recorder->final_size = 0;
	if (!recorder->data.file)
		return error;
	error = error ?: finish(recorder);
	if (error)
		salvage(recorder);
	recorder->final_size = pb_recorder_size(recorder);
	close_files(recorder);
	return error;
}

int pb_recorder_reserve(struct pb_recorder *recorder, size_t size, void **space)
{
	size_t filled = recorder->data.filled;
	int ret = 0;

	if (filled >= recorder->data.unit && filled + size > PB_BATCH_SIZE)
		ret = submit(recorder, false);
	return ret ?: pb_data_writer_reserve(&recorder->data, size, space);
}

void pb_recorder_commit(struct pb_recorder *recorder, uint64_t index, struct pb_stored_frame frame)
{
	uint64_t gap = frame.missing + frame.hole;

	frame.offset = pb_recorder_size(recorder);
	if (gap || !recorder->meta.segments)
		pb_meta_add_segment(&recorder->meta, frame.offset, index, gap, frame.time_ns);
	if (recorder->frames)
		pb_frame_file_put(recorder->frames, &frame);
	recorder->data.filled += (size_t)frame.size;
	recorder->unflushed_ns = recorder->unflushed_ns ?: pb_now_ns();
}

int pb_recorder_flush_old(struct pb_recorder *recorder)
{
	if (!recorder->unflushed_ns || pb_now_ns() - recorder->unflushed_ns < FLUSH_AFTER_NS)
		return 0;
	return submit(recorder, true);
}

bool pb_recorder_can_write(const struct pb_recorder *recorder, const void *data, size_t size)
{
	size_t unit = recorder->data.unit;

	return recorder->meta.segments && size >= IN_PLACE_MIN && size % unit == 0 &&
	       recorder->data.filled % unit == 0 && (uintptr_t)data % pb_page_size() == 0;
}

int pb_recorder_write(struct pb_recorder *recorder, const void *data, size_t size)
{
	return submit(recorder, true) ?: pb_data_writer_write(&recorder->data, data, size);
}
