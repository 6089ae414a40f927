/* SPDX-License-Identifier: MIT */
/*
 * Neither a kernel's release nor a writer that goes to sleep can wake a thread, so the monitor has
 * to poll. It does so often while the writer waits for the kernel, and not at all while the kernel
 * waits for a stream that has paused.
 */
#include "feed/feed.h"

#define SHORTEST_NS (PB_MILLISECOND / 64)
#define LONGEST_NS PB_MILLISECOND
#define IDLE_NS (PB_LIVENESS_MS * PB_MILLISECOND)

static void follow_kernel(struct pb_monitor *monitor, uint64_t deadline)
{
	struct physbuf_ring *ring = monitor->reader->ring;
	uint64_t released = *monitor->released;

	monitor->interval = MIN(2 * monitor->interval, LONGEST_NS);
	if (released != monitor->seen) {
		monitor->seen = released;
		monitor->active = pb_now_ns();
		if (pb_has_waiter(&ring->map.control->space_futex))
			monitor->interval = SHORTEST_NS;
		pb_ring_wake(ring, PB_RING_SPACE);
	} else if (pb_now_ns() - monitor->active > IDLE_NS &&
		   /* Only now, because the next publish has to pay for the wake-up. */
		   pb_ring_wait(ring, PB_RING_DATA, released + monitor->reader->block_size,
				deadline, &monitor->service.stopping)) {
		monitor->active = pb_now_ns();
	}
}

static void poll_kernel(struct pb_service *service, uint64_t deadline)
{
	struct pb_monitor *monitor = container_of(service, struct pb_monitor, service);
	struct pb_ring_map *map = &monitor->reader->ring->map;
	uint32_t prepared = pb_wait_prepare(&monitor->futex);
	/* The writer may wait for the kernel, or exceed its lead. */
	bool follows = (monitor->reader->holds || map->config.lead) &&
		       map->control->state == PHYSBUF_RING_RUNNING;

	if (!service->stopping)
		pb_wait(&monitor->futex, prepared, follows ? monitor->interval : IDLE_NS);
	pb_ring_check_writer_alive(map);
	monitor->kernel->update(monitor->kernel);
	if (follows)
		follow_kernel(monitor, deadline);
}

static void wake_monitor(struct pb_service *service)
{
	struct pb_monitor *monitor = container_of(service, struct pb_monitor, service);

	pb_wake(&monitor->futex);
	pb_ring_wake(monitor->reader->ring, PB_RING_DATA);
}

int pb_monitor_start(struct pb_monitor *monitor, const struct physbuf_reader *reader,
		     struct pb_kernel_reader *kernel, const _Atomic uint64_t *released)
{
	/* The kernel may release a span before the thread starts. */
	*monitor = (struct pb_monitor){ .service = { poll_kernel, .wake = wake_monitor },
					.reader = reader,
					.kernel = kernel,
					.released = released,
					.seen = UINT64_MAX,
					.interval = SHORTEST_NS };
	return pb_service_start(&monitor->service, "physbuf-monitor");
}
