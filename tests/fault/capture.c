/* SPDX-License-Identifier: MIT */
/* Graph capture, on machines that only the stand-in can show. It aborts if the library waits. */
#include "machine.h"
#include "support/fake_io.h"

#define SIZE (64 * KIB)

static struct physbuf *device, *host;
static char *on_gpu, plain[SIZE];

static void set_up(void)
{
	load_driver();
	on_gpu = open_data(&device, "gpu:64K");
}

static void tear_down(void)
{
	driver->streams_capture = false;
	physbuf_close(host);
	physbuf_close(device);
}

TestSuite(capture, .init = set_up, .fini = tear_down, .timeout = 300);

Test(capture, a_batch_is_queued_copy_by_copy_and_close_waits_for_it)
{
	char *data = open_data(&host, "anon:64K");

	pattern_fill(data, SIZE, 1);
	driver->streams_capture = true;
	assert_ok(copy_pieces(on_gpu, data, SIZE));
	cr_assert_eq(driver->holds.queued, PIECES);
	cr_assert_eq(driver->launches, 0);

	driver->streams_capture = false;
	physbuf_close(host);
	host = NULL;
	cr_assert_eq(pattern_check(driver->peek(on_gpu), SIZE, 1), SIZE);
}

Test(capture, one_copy_that_needs_the_cpu_rejects_a_batch_of_any_size)
{
	char *data = open_data(&host, "anon:64K");
	struct physbuf_copy_op ops[PIECES];

	for (size_t i = 0; i < PIECES; i++)
		ops[i] = (struct physbuf_copy_op){ on_gpu + 64 * i, data, 64 };
	driver->streams_capture = true;
	ops[1].src = plain;
	assert_fails(physbuf_copy_batch_async(ops, 2, NULL), -EOPNOTSUPP, "copy 1 of the batch");
	ops[1].dst = data + KIB;
	assert_fails(physbuf_copy_batch_async(ops, PIECES, NULL), -EOPNOTSUPP, "memcpy route");
	cr_assert_eq(driver->holds.queued, 0);
}

Test(capture, a_buffer_is_registered_without_ending_it)
{
	char *data = open_data(&host, "anon:64K");

	driver->reset(0);
	physbuf_close(device);
	on_gpu = open_data(&device, "gpu:64K");
	driver->streams_capture = driver->capturing = true;
	assert_ok(copy_async(on_gpu, data, SIZE));
	cr_assert(driver->plain_tries == 2 && !driver->capture_invalidated);
}

Test(capture, a_buffer_that_needs_cache_flushes_is_rejected)
{
	driver->rejects_plain = true;
	assert_ok(open_as_io(&host, "anon:64K,cuda=io", PHYSBUF_CACHE_WRITE_BACK));
	driver->streams_capture = true;
	assert_fails(copy_async(on_gpu, physbuf_data(host), SIZE), -EOPNOTSUPP, "cuda=io");
	assert_fails(copy_async(physbuf_data(host), on_gpu, SIZE), -EOPNOTSUPP, "cuda=io");
	cr_assert_eq(driver->holds.queued, 0);
}

Test(capture, the_applications_own_context_gets_no_event)
{
	char *data = open_data(&host, "anon:64K");

	driver->push_own_context(0);
	driver->streams_capture = true;
	assert_ok(copy_async(on_gpu, data, SIZE));
	cr_assert_eq(driver->holds.queued, 1);
}
