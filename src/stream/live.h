/* SPDX-License-Identifier: MIT */
/*
 * Live sources, which cannot wait. The pump (pump_live.c) empties one all the time, and counts what
 * finds no space in the ring as dropped. A source is one file and one row in table.c.
 */
#pragma once

#include "stream/pump.h"

/* An open live source. */
struct pb_live {
	/* The caller sets these. */
	const char *name;			/* as the user gave it */
	const struct physbuf_header *overrides; /* these keys replace the source's own */
	void (*warn)(const char *format, ...) PB_PRINTF(1, 2);
	uint64_t block;	  /* --block, or 0 */
	bool read_frames; /* --frames. The pump rejects both unless the source @takes_block */

	/* open() sets these. */
	const struct pb_live_source *source;
	void *state;
	struct physbuf_header *header; /* NULL stands for @overrides. The pump frees it */
	bool has_frames;	       /* each piece is one frame */
	size_t unit;		       /* whole samples, such as a payload: never cut by a drop */
	size_t batch; /* the space for one receive(), in whole units; the largest frame */
	size_t lead;  /* for a source with track() */

	bool stopping; /* the pump sets this after a signal */
};

struct pb_live_source {
	bool takes_block;

	/* Validate all of @live->name. For another kind of source, set nothing and decline. */
	int (*open)(struct pb_live *live);

	/* Let the data flow, now that the ring has its readers. May be NULL. */
	int (*start)(struct pb_live *live);

	/*
	 * Put up to @size bytes at @space, and describe them in *@piece, which is zeroed: its size,
	 * the bytes missing before it, is_estimate, and a frame's time and tag. A gap of unknown
	 * size is an estimate that is not 0. The size may be 0.
	 *
	 * The CPU can write @space. The source may use all of it, but the next call gets other
	 * space. @size is @live->batch, except after a piece that ended inside a unit. Then the
	 * next piece continues it, and has no gap. Without frames, the batch may have been lowered
	 * to fewer whole units to suit a small ring.
	 *
	 * Return: 0; -ETIMEDOUT after PB_POLL_MS with nothing; -ENODATA at the end; -EFAULT if a
	 * driver cannot use this memory and nothing was consumed, to get a bounce buffer. Once
	 * @live->stopping, it gives what it has held back, with no wait, and then -ENODATA.
	 */
	int (*receive)(struct pb_live *live, void *space, size_t size,
		       struct pb_stream_piece *piece);

	/* Instead of receive(), for a card that writes the ring's memory: have it published. */
	int (*track)(struct pb_live *live, struct physbuf_ring *ring);

	/* Free @live->state. It also follows an open() that failed. May be NULL. */
	void (*close)(struct pb_live *live);
};

extern const struct pb_live_source pb_counter_source, pb_udp_source, pb_v4l2_source,
	pb_chardev_source;

/* pb_live_open() - Open @live with the first source that takes it. Close it even on failure. */
int pb_live_open(struct pb_live *live);
void pb_live_close(struct pb_live *live);

/* The caller sets the first group of members, and reads the second. */
struct pb_pump_live {
	struct pb_live live;
	struct pb_stream_ring to;
	void (*progress)(const char *format, ...) PB_PRINTF(1, 2);

	uint64_t start_ns;
	double seconds; /* until the stream ended, and so without the time to free the ring */
	uint64_t size;	/* of the data that was published */
	uint64_t lost;
};

/* pb_pump_live() - Be the writer of a new ring for a live source, until its end or a signal. */
int pb_pump_live(struct pb_pump_live *job);
