/* SPDX-License-Identifier: MIT */
/* Writes a recording into a ring. It claims many frames, reads them at once, and publishes each. */
#pragma once

#include <physbuf.h>

#include "stream/sigmf/playback.h"

#define PB_PLAYER_FRAMES 1024 /* the most that are claimed at once */

/* The caller sets the first group of members, and the others start as 0. */
struct pb_player {
	struct pb_playback *playback;
	struct physbuf_ring *ring;
	bool loop;
	double rate;	   /* bytes a second, or 0 */
	bool gaps_wait;	   /* gaps take time at that rate too */
	bool by_timestamp; /* instead of a rate */

	size_t chunk; /* the most to read at once, unless one frame is larger */
	uint64_t start_ns;
	uint64_t played;   /* bytes of data that were published */
	uint64_t position; /* of the next claim */
	uint64_t skipped;  /* holes and missing bytes */
	int64_t first_time_ns;
	uint64_t time_shift_ns; /* keeps the times rising from one pass to the next */

	/* The frames that are claimed. They are adjacent in the file and in memory. */
	struct {
		struct physbuf_frame frames[PB_PLAYER_FRAMES];
		size_t count, size;
		uint64_t offset;
		char *data;
	} batch;
};

/* pb_player_chunk() - The most bytes that @player reads at once into a ring of @ring_size. */
size_t pb_player_chunk(const struct pb_player *player, size_t ring_size);

/* pb_player_run() - Play until the end or a signal. The caller finishes the ring. */
int pb_player_run(struct pb_player *player);
