/* SPDX-License-Identifier: MIT */
/* A reader of a ring buffer. */
#pragma once

#include "ring/ring.h"

struct physbuf_reader {
	struct physbuf_ring *ring;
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
