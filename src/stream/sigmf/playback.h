/* SPDX-License-Identifier: MIT */
/* Opens a recording in any of its forms, validates all of it, and lists its frames in order. */
#pragma once

#include <limits.h>

#include "stream/sigmf/frame_file.h"
#include "stream/sigmf/meta_reader.h"

struct pb_playback {
	struct pb_metadata meta;
	struct physbuf_file *data;
	char data_name[PATH_MAX], frames_name[PATH_MAX];
	uint64_t data_start; /* of the dataset within @data */
	uint64_t size;	     /* of the samples to play, or PB_SIZE_UNKNOWN for a pipe */
	bool needs_frames;   /* a ring without frames could not carry its gaps or times */
	bool retunes;

	struct pb_frame_file frames; /* its stream is NULL if there is none */
	uint64_t largest_frame;
	uint64_t period_ns; /* the length of one pass by the frames' times, or 0 */

	/* Where pb_playback_next() is, if there is no frame file. */
	size_t segment;
	uint64_t offset, header_total;
};

/* pb_playback_open() - Open @path. Close @playback, which starts as { 0 }, even after a failure. */
int pb_playback_open(struct pb_playback *playback, const char *path,
		     const struct pb_header *overrides);
void pb_playback_close(struct pb_playback *playback);

int pb_playback_rewind(struct pb_playback *playback);

/*
 * pb_playback_next() - Get the next frame. Its offset is in @playback->data.
 *
 * Without a frame file, the capture segments are cut into frames of up to @max_size bytes.
 *
 * Return: 1, or 0 at the end, or an error.
 */
int pb_playback_next(struct pb_playback *playback, size_t max_size, struct pb_stored_frame *frame);
