/* SPDX-License-Identifier: MIT */
/*
 * Writes a recording so that its files are valid at every moment. Capture segments and frame
 * records reach their files before the data that they describe does.
 */
#pragma once

#include <limits.h>

#include "stream/sigmf/data_writer.h"
#include "stream/sigmf/frame_file.h"
#include "stream/sigmf/meta_writer.h"

enum {
	PB_META_FILE,
	PB_FRAME_FILE,
	PB_DATA_FILE,
	PB_RECORDING_FILES
};

struct pb_recorder {
	const struct pb_header *header;
	bool has_frames;
	struct pb_data_writer data;

	/* Of the recording that is open. */
	char paths[PB_RECORDING_FILES][PATH_MAX];
	struct pb_meta_writer meta;
	FILE *frames;
	uint64_t unflushed_ns; /* since when some data has been in memory only, or 0 */
	uint64_t final_size;   /* set by pb_recorder_close() */
};

/* pb_recorder_init() - Set up @recorder, which can then write any number of recordings in turn. */
void pb_recorder_init(struct pb_recorder *recorder, const struct pb_header *header,
		      bool has_frames);
void pb_recorder_free(struct pb_recorder *recorder);

/*
 * pb_recording_check_place() - Check now what could fail hours later, after a wait or a rotation.
 *
 * Return: 0; -EEXIST if @base, or a part of it, has any file and @replace is not set.
 */
int pb_recording_check_place(const char *base, bool rotated, bool replace);

/* pb_recorder_open() - Create the files of the empty recording @base. */
int pb_recorder_open(struct pb_recorder *recorder, const char *base, bool replace);

/*
 * pb_recorder_close() - End the recording that is open, if any. @error is a failure so far, or 0.
 *
 * After any failure the data is cut back to whole samples and frames. Returns the first error.
 */
int pb_recorder_close(struct pb_recorder *recorder, int error);

/* pb_recorder_reserve() - Get space to copy @size bytes to, for pb_recorder_commit(). */
int pb_recorder_reserve(struct pb_recorder *recorder, size_t size, void **space);

/*
 * pb_recorder_commit() - Append the first @frame->size bytes of the space that was reserved.
 *
 * They start at byte @index of all that the device produced. @frame->offset is ignored.
 */
void pb_recorder_commit(struct pb_recorder *recorder, uint64_t index, struct pb_stored_frame frame);

/* pb_recorder_flush_old() - Start to write the data, if any has waited for a while in memory. */
int pb_recorder_flush_old(struct pb_recorder *recorder);

/* pb_recorder_can_write() - Whether pb_recorder_write() can take these bytes next. */
bool pb_recorder_can_write(const struct pb_recorder *recorder, const void *data, size_t size);

/* pb_recorder_write() - Append bytes that follow no gap and are no frame, without copying them. */
int pb_recorder_write(struct pb_recorder *recorder, const void *data, size_t size);

/* pb_recorder_undo() - Go back to @size, which the data had before the last pb_recorder_write(). */
static inline int pb_recorder_undo(struct pb_recorder *recorder, uint64_t size)
{
	return pb_data_writer_truncate(&recorder->data, size);
}

static inline uint64_t pb_recorder_size(const struct pb_recorder *recorder)
{
	return pb_data_writer_size(&recorder->data);
}
