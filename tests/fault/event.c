/* SPDX-License-Identifier: MIT */
/* Events, and locating memory, under failing calls and on the stand-in driver. */
#include "sweep.h"

static struct physbuf *host, *gpu;

static void queue_a_copy(void)
{
	load_driver();
	assert_ok(physbuf_open(&gpu, "gpu:4K"));
	assert_ok(physbuf_open(&host, "anon:4K,cuda=on"));
	memset(physbuf_data(host), 7, 4 * KIB);
	assert_ok(physbuf_copy_async(physbuf_data(gpu), physbuf_data(host), 4 * KIB, NULL));
}

static void close_buffers(void)
{
	physbuf_close(host);
	physbuf_close(gpu);
}

Test(event, outlives_a_device_reset, .init = queue_a_copy, .fini = close_buffers)
{
	struct physbuf_event *event;

	assert_ok(physbuf_event_record(&event, 0, NULL));
	assert_fails(physbuf_event_query(event), -EAGAIN, "not completed");
	driver->reset(0);
	assert_ok(physbuf_event_query(event));
	assert_ok(physbuf_event_wait_async(event, 0, NULL));
	assert_ok(physbuf_event_wait(event));
	physbuf_event_close(event);
}

Test(event, is_a_wait_in_the_applications_own_context, .init = queue_a_copy, .fini = close_buffers)
{
	struct physbuf_event *event;

	driver->push_own_context(0);
	assert_ok(physbuf_event_record(&event, 0, NULL));
	cr_assert_null(event);
	assert_ok(physbuf_gpu_wait(0));
	cr_assert_eq(*driver->peek(physbuf_data(gpu)), 7);
}

static void record_and_wait(void)
{
	struct physbuf_location where;
	struct physbuf_event *event;

	if (!WORKS(physbuf_open(&gpu, "gpu:4K")))
		return;
	if (WORKS(physbuf_locate(physbuf_data(gpu), 4 * KIB, &where)))
		require(where.buf == gpu && !where.gpu && !physbuf_gpu(gpu) && !where.pinned);
	if (WORKS(physbuf_event_record(&event, 0, NULL))) {
		WORKS(physbuf_event_wait_async(event, 0, NULL));
		if (WORKS(physbuf_event_wait(event)))
			WORKS(physbuf_event_query(event));
		UNHARMED(physbuf_event_close(event));
	}
	WORKS(physbuf_gpu_wait(0));
	close_buffer(gpu);
}

Test(event, is_recorded_and_waited_for)
{
	load_driver();
	sweep(record_and_wait);
}
