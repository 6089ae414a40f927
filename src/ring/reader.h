/* SPDX-License-Identifier: MIT */
/* A reader of a ring buffer. */
#pragma once

#include "ring/ring.h"

struct physbuf_reader {
	struct physbuf_ring *ring;	 /* the reader holds a reference */
	_Atomic unsigned int references; /* the caller's, and one for each feed */
	size_t block_size;
	struct physbuf *mirror; /* NULL if no block wraps around */
	int slot;		/* -1 for a lossy reader */
	_Atomic uint64_t lost;

	pthread_mutex_t lock; /* protects the fields below, and is not held while waiting */
	struct pb_progress progress;
	uint64_t acquired;   /* the end of the last span that was acquired */
	uint64_t released;   /* the end of the last span that was released */
	uint64_t margin;     /* how far past the oldest intact byte to resume after an overrun */
	uint64_t torn_until; /* the value of @acquired when a torn span was last found */
	struct pb_notifier *notifier;
};

/* pb_reader_get() - Take a reference to @reader, which physbuf_reader_close() drops. */
static inline struct physbuf_reader *pb_reader_get(struct physbuf_reader *reader)
{
	reader->references++;
	return reader;
}
