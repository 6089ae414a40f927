/* SPDX-License-Identifier: MIT */
/*
 * A monitor is a thread that makes the system calls which a resident kernel cannot. It wakes a
 * writer that sleeps until the kernel releases a span, and it notices the writer's death.
 */
#pragma once

#include "ring/ring.h"

struct pb_monitor;

/*
 * pb_monitor_start() - Follow a kernel that stores the end of each span it releases in *@released.
 *
 * *@monitor stays NULL if there is nothing for a thread to do.
 */
int pb_monitor_start(struct pb_monitor **monitor, struct physbuf_ring *ring, size_t block_size,
		     bool holds, const _Atomic uint64_t *released);

/* pb_monitor_stop() - End the thread, and free @monitor, which may be NULL. */
void pb_monitor_stop(struct pb_monitor *monitor);
