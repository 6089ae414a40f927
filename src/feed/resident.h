/* SPDX-License-Identifier: MIT */
/*
 * The host's side of a reader that a resident kernel has taken over: the descriptor that it shares
 * with physbuf_ring.cuh, and the mappings that the descriptor points to.
 */
#pragma once

#include "ring/ring.h"

struct pb_resident;

/* The state of the reader that the kernel takes over. */
struct pb_resident_start {
	struct physbuf_ring *ring;
	struct physbuf *mirror; /* NULL if no block wraps around */
	size_t block_size;
	int slot;			 /* -1 for a lossy reader */
	struct pb_reader_report *report; /* may be NULL */
	uint64_t position;
	uint64_t lost;
};

/* pb_resident_open() - Prepare for a kernel on @gpu. *@descriptor gets a device pointer. */
int pb_resident_open(struct pb_resident **out, void **descriptor,
		     const struct pb_resident_start *start, int gpu);

/* pb_resident_lost() - The reader's whole loss, as the kernel has reported it. */
uint64_t pb_resident_lost(const struct pb_resident *resident);

/* pb_resident_interrupt() - Make one of the kernel's acquires fail. It is async-signal-safe. */
void pb_resident_interrupt(struct pb_resident *resident);

/* pb_resident_close() - Tell the kernel to exit, and wait for the GPU. @resident may be NULL. */
void pb_resident_close(struct pb_resident *resident);

/*
 * A monitor is a thread that makes the system calls which a resident kernel cannot. It wakes a
 * writer that sleeps until the kernel releases a span, and it notices the writer's death. It also
 * keeps the reader's entry in the ring's status up to date.
 */

struct pb_monitor;

/* The kernel's reader. All that this points to must outlive the monitor. */
struct pb_monitored {
	struct physbuf_ring *ring;
	size_t block_size;
	bool holds;
	const _Atomic uint64_t *released, *lost; /* the kernel stores them at each release */
	struct pb_reader_report *report;	 /* gets a copy of both; may be NULL */
};

int pb_monitor_start(struct pb_monitor **out, const struct pb_monitored *kernel);

/* pb_monitor_stop() - End the thread, and free @monitor, which may be NULL. */
void pb_monitor_stop(struct pb_monitor *monitor);
