/* SPDX-License-Identifier: MIT */
/*
 * A monitor is a thread that makes the system calls which a resident kernel cannot. It wakes a
 * writer that sleeps until the kernel releases a span, and it notices the writer's death. It also
 * keeps the reader's entry in the ring's status up to date.
 */
#pragma once

#include "ring/ring.h"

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
