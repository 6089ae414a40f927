/* SPDX-License-Identifier: MIT */
/*
 * A ring's bookkeeping, laid out as physbuf-ring(7) describes.
 *
 * Any process of the same user can write to it, so nothing in it is trusted: the terms are copied
 * out once, and the progress is checked at each reading. Every access is sequentially consistent.
 */
#pragma once

#include <physbuf.h>
#include <stdatomic.h>

#define PB_CONTROL_MAGIC "PBRING\r\n"
#define PB_CONTROL_VERSION 1
#define PB_HOLDERS_MAX 64
#define PB_POSITION_MAX ((uint64_t)1 << 63) /* 29 years at 10 GB/s, and sums cannot overflow */

enum pb_ring_state {
	PB_RING_RUNNING,
	PB_RING_FINISHED,
	PB_RING_ABANDONED, /* the writer died, or closed without finishing */
	PB_RING_REPLACED,  /* a new ring has the name, and presumably the memory */
};

/* Which memory a ring is in. All 0 if that is unknown. */
struct pb_identity {
	uint64_t device; /* a device's own number, or that of a file's filesystem */
	uint64_t inode;	 /* 0 for a device */
	uint64_t offset;
};

/* What never changes. */
struct pb_ring_config {
	char magic[8];
	uint32_t version;
	uint32_t writer; /* enum physbuf_writer */
	uint64_t size;
	uint64_t lead;
	struct pb_identity memory;
};

/* What different parties write is on different cache lines. */
struct pb_control {
	struct pb_ring_config config;

	_Alignas(64) _Atomic uint64_t published;
	_Atomic uint64_t claimed;
	_Atomic uint32_t state;
	_Atomic uint32_t data_futex;

	_Alignas(64) _Atomic uint64_t holders; /* a bit for each slot that claims wait for */
	_Atomic uint32_t space_futex;

	struct {
		_Alignas(64) _Atomic uint64_t released;
	} slots[PB_HOLDERS_MAX];
};

struct pb_progress {
	enum pb_ring_state state;
	uint64_t published;
	uint64_t claimed;
};

/* pb_ring_config_check() - -EINVAL unless a ring can have this writer, size and lead. */
int pb_ring_config_check(const struct pb_ring_config *config);

/* pb_control_check() - Copy out the terms, if the @size bytes at @data are a sound ledger. */
int pb_control_check(struct pb_ring_config *config, const void *data, size_t size);

/* pb_control_read() - Bring *@progress, which is 0 at first, up to date. Unchanged on failure. */
int pb_control_read(struct pb_progress *progress, const struct pb_control *control);

/* pb_control_oldest_held() - The first position that a reader holds, or @published if that is less.
 */
uint64_t pb_control_oldest_held(const struct pb_control *control, uint64_t published);

/* pb_control_end() - Give a running ring its last @state, and wake whoever waits on it. */
void pb_control_end(struct pb_control *control, enum pb_ring_state state);

/* pb_control_free_slot() - Stop claims from waiting for @slot. */
void pb_control_free_slot(struct pb_control *control, int slot);
