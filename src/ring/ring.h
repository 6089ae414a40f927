/* SPDX-License-Identifier: MIT */
/* A process's handle on a ring buffer. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/error.h"
#include "base/fork.h"
#include "buffer/buffer.h"
#include "ring/barrier.h"
#include "ring/description.h"
#include "thread/mutex.h"

#define PB_MIRRORS 64

struct pb_notifier;

/* How well spinning has paid off for one waiter. It is only a hint, so threads may race on it. */
struct pb_spin {
	_Atomic unsigned int penalty; /* doubles when a spin fails, and falls when one succeeds */
	_Atomic unsigned int skips;   /* the number of waits until the next spin */
};

/* The writer's own state for frames. */
struct pb_frame_writer {
	uint64_t *claim_starts; /* of the claims that no frame has reached, in a circular array */
	size_t first_claim, claims;
	bool just_claimed;	 /* no frame was published since the last claim */
	_Atomic uint64_t count;	 /* of the records that were appended */
	_Atomic uint64_t needed; /* @count plus @claims */
	_Atomic uint64_t slot;	 /* of the next record in its log */
	uint64_t previous_end;
	uint64_t gap_count;
	struct pb_gap_record gap; /* the last one */
};

struct physbuf_ring {
	struct physbuf *buf; /* the ring holds a reference; NULL in a handle that only inspects */
	struct pb_control *control;
	struct pb_ring_config config; /* validated, and from the description if there is one */
	unsigned int fork_depth;
	_Atomic unsigned int references; /* the caller's, and one for each reader */
	bool is_writer;

	/* These belong to control_file.c. For an unnamed ring, @fd is -1. */
	char name[PB_NAME_MAX + 1];
	uid_t owner;
	int fd;

	/* These belong to liveness.c. */
	_Atomic uint64_t next_liveness_check;
	pthread_mutex_t slot_lock;
	uint64_t own_locks[3]; /* a bit for each slot, and then for each report */

	struct pb_mutex lock; /* protects the fields below; atomics can be read without it */
	uint64_t (*live_position)(void *context);
	void *live_context;
	_Atomic uint32_t sampler; /* the state of the thread in watch.c */
	sem_t sampler_ended;
	struct physbuf *mirrors[PB_MIRRORS]; /* indexed by log2 of the largest span; see mirror.h */

	/* The writer's own state. It never reads its positions back from the control block. */
	_Atomic uint64_t published;
	uint64_t claimed;     /* where the next claim starts */
	uint64_t write_limit; /* the highest that @claimed has been */
	size_t last_claim_size;
	struct physbuf *claim_mirror; /* for claims of any size, or NULL */
	struct pb_spin spin;
	_Atomic bool finished;
	struct pb_notifier *notifier;
	struct pb_frame_writer frames;

	struct pb_description description;
};

static inline bool pb_ring_has_frames(const struct physbuf_ring *ring)
{
	return ring->config.version == PB_CONTROL_VERSION_FRAMES;
}

/* pb_ring_inherited() - Whether this process is a forked child of the one that opened @ring. */
static inline bool pb_ring_inherited(const struct physbuf_ring *ring)
{
	return ring->fork_depth != pb_fork_depth();
}

int pb_ring_unusable(const struct physbuf_ring *ring);

/* pb_ring_check() - Return -EINVAL if @ring is NULL, or -EPERM if a forked child inherited it. */
static inline int pb_ring_check(const struct physbuf_ring *ring)
{
	return likely(ring && !pb_ring_inherited(ring)) ? 0 : pb_negative(pb_ring_unusable(ring));
}

/* pb_ring_put() - Drop a reference. The last one frees @ring. */
void pb_ring_put(struct physbuf_ring *ring);

int pb_ring_sync_cache(const struct physbuf_ring *ring, uint64_t position, size_t size,
		       enum pb_owner owner);

/* pb_ring_sync() - Pass ownership of @size bytes at @position to @owner, with a read barrier. */
static inline int pb_ring_sync(const struct physbuf_ring *ring, uint64_t position, size_t size,
			       enum pb_owner owner)
{
	/* CPUs are coherent with each other, and an invalidation could discard their writes. */
	if (unlikely(ring->buf->mem.needs_sync) && ring->config.writer != PHYSBUF_WRITER_CPU)
		return pb_ring_sync_cache(ring, position, size, owner);
	pb_read_barrier(&ring->buf->mem);
	return 0;
}

/* The size has passed pb_ring_config_check(), so it fits. */
static inline size_t pb_ring_size(const struct physbuf_ring *ring)
{
	return (size_t)ring->config.size;
}

/* pb_ring_offset() - The offset of @position in the ring's buffer. */
static inline size_t pb_ring_offset(const struct physbuf_ring *ring, uint64_t position)
{
	return (size_t)(position % ring->config.size);
}

/* pb_ring_span() - Describe @size bytes at @position. @mirror is needed if they wrap around. */
static inline struct physbuf_span pb_ring_span(const struct physbuf_ring *ring,
					       const struct physbuf *mirror, uint64_t position,
					       size_t size)
{
	size_t offset = pb_ring_offset(ring, position), before_end = pb_ring_size(ring) - offset;
	char *data = (char *)ring->buf->mem.data + offset;

	/* In the middle of a mirror mapping, the ring's first byte follows its last. */
	if (unlikely(size > before_end))
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
		data = (char *)mirror->mem.data + mirror->mem.size / 2 - before_end;
	return (struct physbuf_span){ data, size, offset, position, 0 };
}
