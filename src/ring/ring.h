/* SPDX-License-Identifier: MIT */
/* One process's hold on a ring, and its readers. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "buffer/buffer.h"
#include "ring/control.h"

#define PB_MIRRORS 64

struct pb_notifier;

struct physbuf_ring {
	struct physbuf *buf;
	struct pb_control *control;
	struct pb_ring_config config; /* checked, unlike the ledger's */
	unsigned int fork_depth;
	_Atomic unsigned int references; /* the caller's, and one for each reader */
	bool writes;

	/* See share.h. Without a name, @fd is -1. */
	char name[PB_NAME_MAX + 1];
	int fd;
	LIST_ENTRY(physbuf_ring) shared;
	_Atomic uint64_t next_liveness_check;
	pthread_mutex_t slot_lock;
	uint64_t own_slots;

	pthread_mutex_t lock; /* guards all below, though the atomics can be read without it */
	uint64_t (*live_position)(void *context);
	void *live_context;
	struct physbuf *mirrors[PB_MIRRORS]; /* by the logarithm of their reach; see seam.h */

	/* The writer goes by these, and never reads its own progress back from the ledger. */
	_Atomic uint64_t published;
	uint64_t claimed;
	size_t last_claim;
	_Atomic bool finished;
	struct pb_notifier *notifier;
};

struct physbuf_reader {
	struct physbuf_ring *ring;
	size_t block_size;
	struct physbuf *mirror; /* NULL if no block crosses the wrap */
	int slot;		/* -1 for a lossy reader */
	_Atomic uint64_t lost;

	pthread_mutex_t lock; /* guards all below, and is not held while waiting */
	struct pb_progress progress;
	uint64_t acquired; /* the ends of the last span that was handed out, and given back */
	uint64_t released;
	uint64_t margin;     /* how far past the oldest intact byte to resume after an overrun */
	uint64_t torn_until; /* spans before this were already out when a tear was last found */
	struct pb_notifier *notifier;
};

/* pb_ring_check() - Refuse a handle that is NULL, or that a forked child inherited. */
int pb_ring_check(const struct physbuf_ring *ring);

bool pb_ring_inherited(const struct physbuf_ring *ring);

/* pb_ring_put() - Drop a reference. The last one frees @ring. */
void pb_ring_put(struct physbuf_ring *ring);

/* pb_ring_sync() - Hand @size bytes from @position to @owner, if a card writes the ring. */
int pb_ring_sync(const struct physbuf_ring *ring, uint64_t position, size_t size,
		 enum pb_owner owner);

/* pb_ring_span() - Describe @size bytes from @position. @mirror is needed if they cross the wrap.
 */
struct physbuf_span pb_ring_span(const struct physbuf_ring *ring, const struct physbuf *mirror,
				 uint64_t position, size_t size);

/* pb_ring_live() - Read a watched card's position, and refuse one that cannot be true. */
int pb_ring_live(const struct physbuf_ring *ring, uint64_t published, uint64_t *position);

/* What can be waited for */

enum pb_want {
	PB_WANT_DATA,  /* published up to a position */
	PB_WANT_SPACE, /* free to be written up to a position */
};

/* pb_ring_ready() - Whether there is @want up to @position, or the ring has ended. */
bool pb_ring_ready(const struct physbuf_ring *ring, enum pb_want want, uint64_t position);

_Atomic uint32_t *pb_ring_futex(const struct physbuf_ring *ring, enum pb_want want);

/*
 * pb_ring_wait() - Wait for pb_ring_ready(), looking out for the dead. False if @deadline is first.
 *
 * Setting *@cancel, which may be NULL, and waking the futex makes it return false too.
 */
bool pb_ring_wait(struct physbuf_ring *ring, enum pb_want want, uint64_t position,
		  uint64_t deadline, const _Atomic bool *cancel);
