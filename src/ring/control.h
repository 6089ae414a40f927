/* SPDX-License-Identifier: MIT */
/*
 * The control block of a ring buffer: the state that its writer and its readers share.
 * physbuf-ring(7) documents the layout.
 *
 * Any process of the ring's user or group can write to the control block, so nothing in it is
 * trusted. The fixed part is copied out and validated once, and the positions are validated each
 * time they are read. An access is sequentially consistent unless it says otherwise.
 *
 * Release 1.0 leaves the members that are marked "1.1" at 0, and ignores them.
 */
#pragma once

#include <physbuf.h>
#include <stdatomic.h>

#include "base/util.h"

#define PB_CONTROL_MAGIC "PBRING\r\n"
#define PB_CONTROL_VERSION 1
#define PB_CONTROL_VERSION_FRAMES 2 /* the same layout, which release 1.0 must not read */
#define PB_HOLDERS_MAX 64
#define PB_REPORTS_MAX (2 * PB_HOLDERS_MAX)
#define PB_POSITION_MAX ((uint64_t)1 << 63) /* 29 years at 10 GB/s; sums cannot overflow */

enum pb_ring_state {
	PB_RING_RUNNING = PHYSBUF_RING_RUNNING,
	PB_RING_FINISHED = PHYSBUF_RING_FINISHED,
	PB_RING_ABANDONED = PHYSBUF_RING_ABANDONED,
	PB_RING_REPLACED = PHYSBUF_RING_REPLACED,
};

/* Identifies the memory that holds a ring's data. All fields are 0 if that is unknown. */
struct pb_identity {
	uint64_t device; /* the number of a device, or of a file's filesystem */
	uint64_t inode;	 /* 0 for a device */
	uint64_t offset;
};

/* The fixed part of the control block, which never changes after the ring is created. */
struct pb_ring_config {
	char magic[8];
	uint32_t version;
	uint32_t writer; /* enum physbuf_writer */
	uint64_t size;
	uint64_t lead;
	struct pb_identity memory;
	uint64_t instance; /* 1.1: random, and not 0 */
};

/* 1.1: What a reader tells physbuf_ring_status(). It is valid while its lock is held. */
struct pb_reader_report {
	_Atomic uint64_t pid;
	_Atomic uint64_t position; /* of a lossy reader; a holding reader has its slot */
	_Atomic uint64_t lost;
};

/* The writer and each reader store to separate cache lines, to avoid false sharing. */
struct pb_control {
	struct pb_ring_config config;

	_Alignas(64) _Atomic uint64_t published;
	_Atomic uint64_t claimed;
	_Atomic uint32_t state;
	_Atomic uint32_t data_futex;  /* woken by every publish, for the readers of release 1.0 */
	_Atomic uint32_t block_futex; /* 1.1: woken when @published reaches @wake_at */
	_Atomic uint32_t writer_cpu;  /* 1.1: 1 + the CPU that last woke @block_futex */
	_Atomic uint64_t wake_at;     /* 1.1: the lowest position that a waiter needs */

	/* 1.1: A claim is announced here before it looks at the slots, for readers that move back.
	 */
	_Atomic uint64_t claiming;	  /* its end */
	_Atomic uint64_t records_claimed; /* the number of frames, once every claim is published */

	_Alignas(64) _Atomic uint64_t holders; /* a bit for each slot of a holding reader */
	_Atomic uint32_t space_futex;
	_Atomic uint32_t reader_cpu;	/* 1.1: 1 + the CPU on which a release last woke it */
	_Atomic uint64_t frame_holders; /* 1.1: the bits of @holders that also hold frame records */

	/* 1.1: Samples of a watched card's position, which the writer's process takes on request.
	 */
	_Atomic uint64_t samples_asked;
	_Atomic uint64_t samples_taken; /* the value of @samples_asked before the last one */
	_Atomic uint64_t sample;
	_Atomic uint32_t ask_futex;
	_Atomic uint32_t answer_futex;

	struct {
		_Alignas(64) _Atomic uint64_t released;
		struct pb_reader_report reports[2];
	} slots[PB_HOLDERS_MAX];
};

/* pb_control_report() - The first PB_HOLDERS_MAX belong to the slots, the rest to lossy readers. */
static inline struct pb_reader_report *pb_control_report(struct pb_control *control, int index)
{
	return &control->slots[index % PB_HOLDERS_MAX].reports[index / PB_HOLDERS_MAX];
}

/* A validated copy of the fields that the writer updates. */
struct pb_progress {
	enum pb_ring_state state;
	uint64_t published;
	uint64_t claimed;
};

/* pb_ring_config_check() - Return -EINVAL unless the writer type, size and lead are valid. */
int pb_ring_config_check(const struct pb_ring_config *config);

/* pb_control_check() - Validate the @size bytes at @data, and copy the fixed part to @config. */
int pb_control_check(struct pb_ring_config *config, const void *data, size_t size);

/* pb_progress_error() - Fail with -EBADMSG, because @next cannot follow @last. */
int pb_progress_error(const struct pb_progress *last, struct pb_progress next);

/* pb_control_read() - Update *@progress, which starts as zeros. An error leaves it unchanged. */
static inline int pb_control_read(struct pb_progress *progress, const struct pb_control *control)
{
	/* Read the state first: once it shows that the stream ended, the positions are final. */
	uint32_t state = control->state;
	uint64_t published = control->published;
	uint64_t claimed = control->claimed;
	struct pb_progress next = { state, published, claimed };

	if (unlikely(state > PB_RING_REPLACED || state < progress->state ||
		     published < progress->published || claimed < progress->claimed ||
		     MAX(published, claimed) > PB_POSITION_MAX))
		return pb_progress_error(progress, next);
	*progress = next;
	return 0;
}

/* pb_control_oldest_of() - Return the lowest position that @slots hold, up to @published. */
static inline uint64_t pb_control_oldest_of(const struct pb_control *control, uint64_t slots,
					    uint64_t published)
{
	uint64_t oldest = published;

	for (; slots; slots &= slots - 1) {
		uint64_t released = control->slots[__builtin_ctzll(slots)].released;

		oldest = MIN(oldest, released);
	}
	return oldest;
}

static inline uint64_t pb_control_oldest_held(const struct pb_control *control, uint64_t published)
{
	return pb_control_oldest_of(control, control->holders, published);
}

/* pb_control_end() - Set the final @state of a running ring, and wake all of its waiters. */
void pb_control_end(struct pb_control *control, enum pb_ring_state state);
