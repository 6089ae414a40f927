/* SPDX-License-Identifier: MIT */
/*
 * The control block of a ring buffer: the state that its writer and its readers share.
 * physbuf-ring(7) documents the layout.
 *
 * Any process of the same user can write to the control block, so nothing in it is trusted. The
 * fixed part is copied out and validated once, and the positions are validated each time they are
 * read. Every access is sequentially consistent.
 */
#pragma once

#include <physbuf.h>
#include <stdatomic.h>

#define PB_CONTROL_MAGIC "PBRING\r\n"
#define PB_CONTROL_VERSION 1
#define PB_HOLDERS_MAX 64
#define PB_POSITION_MAX ((uint64_t)1 << 63) /* 29 years at 10 GB/s; sums cannot overflow */

enum pb_ring_state {
	PB_RING_RUNNING,
	PB_RING_FINISHED,
	PB_RING_ABANDONED, /* the writer died, or closed without finishing */
	PB_RING_REPLACED,  /* a new ring has the name, and presumably the memory */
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
};

/* The writer and each reader store to separate cache lines, to avoid false sharing. */
struct pb_control {
	struct pb_ring_config config;

	_Alignas(64) _Atomic uint64_t published;
	_Atomic uint64_t claimed;
	_Atomic uint32_t state;
	_Atomic uint32_t data_futex;

	_Alignas(64) _Atomic uint64_t holders; /* a bit for each slot of a holding reader */
	_Atomic uint32_t space_futex;

	struct {
		_Alignas(64) _Atomic uint64_t released;
	} slots[PB_HOLDERS_MAX];
};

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

/* pb_control_read() - Update *@progress, which starts as zeros. An error leaves it unchanged. */
int pb_control_read(struct pb_progress *progress, const struct pb_control *control);

/* pb_control_oldest_held() - Return the lowest position that a reader holds, up to @published. */
uint64_t pb_control_oldest_held(const struct pb_control *control, uint64_t published);

/* pb_control_end() - Set the final @state of a running ring, and wake all of its waiters. */
void pb_control_end(struct pb_control *control, enum pb_ring_state state);
