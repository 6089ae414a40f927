/* SPDX-License-Identifier: MIT */
/*
 * A simulated camera, and checks that a reader of it accounts for every byte. Its frames have many
 * sizes, the device drops some, and one follows a hole.
 */
#pragma once

#include <errno.h>
#include <string.h>

#include "base/base.h"
#include "support/pattern.h"
#include "support/stream.h"

#define CAMERA_MAX_FRAME 6000
#define CAMERA_FRAMES 300
#define CAMERA_HOLE_BEFORE 100 /* the frame that follows the hole */
#define CAMERA_HOLE 1000
#define CAMERA_HEADER "datatype = ru16_le\nchannels = 4\n"

struct camera {
	struct physbuf_frame frames[CAMERA_FRAMES];
	size_t count;
	uint64_t end, missing;
};

/* What a reader has seen of it. */
struct camera_tally {
	uint64_t good, skipped, end, missing;
	size_t spans;
};

/* Claim the maximum, and publish the next frame. Returns the claim's error. */
static inline int camera_shoot(struct camera *camera, struct physbuf_ring *writer, int timeout_ms)
{
	struct physbuf_frame *frame = &camera->frames[camera->count];
	size_t number = camera->count, hole = number == CAMERA_HOLE_BEFORE ? CAMERA_HOLE : 0;
	struct physbuf_span claim;
	int ret = physbuf_ring_claim(writer, &claim, CAMERA_MAX_FRAME, timeout_ms);

	if (ret)
		return ret;
	require(claim.position == camera->end);
	*frame = (struct physbuf_frame){ .position = claim.position + hole,
					 .size = 8 + pattern_word(1, number) % 600 * 8,
					 .time_ns = 1000000 * (int64_t)(number + 1),
					 .missing = number % 7 == 3 ? 4000 : 0,
					 .tag = number };
	memset(claim.data, 0xff, hole);
	stream_fill((char *)claim.data + hole, frame->size, frame->position);
	require(!physbuf_ring_publish_frame(writer, frame));

	frame->missing_total = camera->missing += frame->missing;
	camera->end = frame->position + frame->size;
	camera->count++;
	return 0;
}

/* Check a span that was delivered intact. @data is where the CPU can read it. */
static inline void camera_check_span(const struct camera *camera, struct camera_tally *tally,
				     const struct physbuf_span *got, const void *data)
{
	uint64_t end = got->position + got->size, missing = 0;

	for (size_t i = 0; i < camera->count && camera->frames[i].position < end; i++)
		missing = camera->frames[i].missing_total;
	require(stream_matches(data, got->size, got->position));
	require(got->skipped == got->position - tally->end + missing - tally->missing);
	tally->good += got->size;
	tally->skipped += got->skipped;
	tally->end = end;
	tally->missing = missing;
	tally->spans++;
}

/* Check that @got is exactly one frame, whose record @from still has. */
static inline void camera_check_frame(const struct camera *camera, struct physbuf_reader *from,
				      const struct physbuf_span *got)
{
	struct physbuf_frame frame;

	require(!physbuf_reader_frame(from, got->position + got->size - 1, &frame));
	require(frame.position == got->position && frame.size == got->size);
	require(frame.tag < camera->count &&
		!memcmp(&frame, &camera->frames[frame.tag], sizeof(frame)));
}

/* The bytes that a reader that keeps up loses: for blocks, all of those that overlap the hole. */
static inline uint64_t camera_loss(const struct camera *camera, size_t block_size)
{
	uint64_t hole_end = camera->frames[CAMERA_HOLE_BEFORE].position, unit = block_size ?: 1;

	return camera->missing + pb_round_up(hole_end, unit) -
	       pb_round_down(hole_end - CAMERA_HOLE, unit);
}
