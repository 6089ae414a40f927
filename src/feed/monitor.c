/* SPDX-License-Identifier: MIT */
/*
 * Neither a kernel's release nor a writer that goes to sleep can wake a thread, so the monitor has
 * to poll. It does so often while the writer waits for the kernel, and not at all while the kernel
 * waits for a stream that has paused. A writer of any release needs to know nothing of this.
 */
#include "feed/resident.h"

#include <semaphore.h>
#include <stdlib.h>

#define SHORTEST_NS (PB_MILLISECOND / 64)
#define LONGEST_NS PB_MILLISECOND
#define IDLE_NS (50 * PB_MILLISECOND)

struct pb_monitor {
	struct pb_monitored kernel;
	uint64_t next_orphan_check;
	_Atomic bool stopping;
	_Atomic uint32_t futex;
	sem_t stopped;
};

static void update_report(const struct pb_monitored *kernel)
{
	uint64_t released;

	if (!kernel->report)
		return;
	released = *kernel->released; /* first, as the kernel stores it last */
	kernel->report->lost = *kernel->lost;
	kernel->report->position = released;
}

/* Returns false if the monitor is to end. */
static bool pause_for(struct pb_monitor *monitor, uint64_t ns)
{
	uint32_t prepared = pb_wait_prepare(&monitor->futex);

	if (!monitor->stopping)
		pb_wait(&monitor->futex, prepared, ns);
	if (pb_now_ns() >= monitor->next_orphan_check) {
		monitor->next_orphan_check = pb_deadline(PB_IDLE_MS);
		if (pb_threads_orphaned())
			monitor->stopping = true;
	}
	pb_ring_check_writer_alive(monitor->kernel.ring);
	update_report(&monitor->kernel);
	return !monitor->stopping;
}

/* Returns whether the writer was asleep. */
static bool wake_writer(const struct physbuf_ring *ring)
{
	uint32_t before = ring->control->space_futex;

	pb_ring_wake(ring, PB_RING_SPACE);
	return ring->control->space_futex != before;
}

static void follow_kernel(struct pb_monitor *monitor)
{
	/* The kernel may have released a span before this thread started. */
	uint64_t seen = UINT64_MAX, active = 0, interval = SHORTEST_NS;

	while (monitor->kernel.ring->control->state == PB_RING_RUNNING) {
		uint64_t released;

		if (!pause_for(monitor, interval))
			return;
		released = *monitor->kernel.released;
		interval = MIN(2 * interval, LONGEST_NS);
		if (released != seen) {
			seen = released;
			active = pb_now_ns();
			if (wake_writer(monitor->kernel.ring))
				interval = SHORTEST_NS;
		} else if (pb_now_ns() - active > IDLE_NS) {
			/* Only now, because the next publish has to pay for the wake-up. */
			if (pb_ring_wait(monitor->kernel.ring, PB_RING_DATA,
					 seen + monitor->kernel.block_size,
					 monitor->next_orphan_check, &monitor->stopping))
				active = pb_now_ns();
		}
	}
}

static void *monitor_thread(void *argument)
{
	struct pb_monitor *monitor = argument;

	/* The writer may wait for the kernel, or its card may outlive it. */
	if (monitor->kernel.holds || monitor->kernel.ring->config.lead)
		follow_kernel(monitor);
	while (pause_for(monitor, IDLE_NS))
		continue;
	sem_post(&monitor->stopped);
	return NULL;
}

int pb_monitor_start(struct pb_monitor **out, const struct pb_monitored *kernel)
{
	struct pb_monitor *monitor = malloc(sizeof(*monitor));
	int ret;

	if (!monitor)
		return pb_fail(-ENOMEM, "out of memory for a resident kernel's monitor");
	*monitor = (struct pb_monitor){ *kernel, .next_orphan_check = pb_deadline(PB_IDLE_MS) };
	sem_init(&monitor->stopped, 0, 0);

	ret = pb_spawn_urgent(monitor_thread, monitor, "physbuf-monitor");
	if (ret)
		free(monitor);
	else
		*out = monitor;
	return ret;
}

void pb_monitor_stop(struct pb_monitor *monitor)
{
	if (monitor && !pb_ring_inherited(monitor->kernel.ring)) {
		monitor->stopping = true;
		pb_wake(&monitor->futex);
		pb_ring_wake(monitor->kernel.ring, PB_RING_DATA);
		while (sem_wait(&monitor->stopped))
			continue;
	}
	free(monitor);
}
