/* SPDX-License-Identifier: MIT */
/* What an application does beside the library: graph capture, cuMemMap(), and closing buffers. */
#include <fcntl.h>
#include <pthread.h>

#include "buffer/buffer.h"
#include "machine.h"
#include "support/close_order.h"

#define SIZE (2 * MIB)
#define CHUNK ((size_t)DRIVER_CHUNK)

static struct physbuf *device, *buf;
static char plain[SIZE];

TestSuite(application, .init = load_driver, .timeout = 300);

Test(application, another_threads_capture_survives_every_call)
{
	char *on_gpu, *data;
	int fd;

	driver->capturing = true;
	on_gpu = open_data(&device, "gpu:2M");
	data = open_data(&buf, "anon:2M,cuda=on");
	assert_ok(physbuf_prepare(buf, 0));
	check_copies(0, on_gpu, data, SIZE);
	check_copies(0, on_gpu, plain, SIZE);
	check_copies(0, on_gpu, plain, 4 * KIB);
	assert_ok(physbuf_fill(on_gpu, 1, SIZE));
	assert_ok(physbuf_export_dmabuf(device, &fd));
	check_close_order("cuda=on", is_on_gpu, 0);
	check_close_order("cuda=off", is_on_gpu, 0);

	assert_ok(copy_async(on_gpu, data, SIZE));
	physbuf_close(buf);
	cr_assert_eq(driver->holds.queued, 0);
	physbuf_close(device);
	cr_assert_not(driver->capture_invalidated);
	cr_assert_not(driver->is_relaxed(), "the thread's own mode was not restored");
}

/* Chunks 0 to 2 and 4 are mapped, of 8 that are reserved. */
Test(application, copies_stay_within_what_cumemmap_has_mapped)
{
	char *on_gpu = driver->reserve_as_application(8 * CHUNK, 0x17);
	char *data = open_data(&buf, "anon:1M");
	struct physbuf_copy_op ops[PIECES];

	check_copies(0, on_gpu + 16, data, 3 * CHUNK - 16);
	check_copies(0, on_gpu + 4 * CHUNK, plain, CHUNK);
	assert_fails(physbuf_copy(on_gpu + 16, data, 3 * CHUNK), -ERANGE, "after 196592");
	assert_fails(physbuf_copy(plain, on_gpu, 5 * CHUNK), -ERANGE, "after 196608");
	assert_fails(physbuf_fill(on_gpu + 4 * CHUNK, 0, CHUNK + 1), -ERANGE, "after 65536");
	assert_fails(physbuf_wrap(&device, on_gpu, 4 * CHUNK, NULL), -EFAULT, "after 196608");

	/* A batch remembers the range around its first piece, and the last piece is in the gap. */
	for (size_t i = 0; i < PIECES; i++)
		ops[i] = (struct physbuf_copy_op){ on_gpu + 4 * CHUNK + i * KIB, data, KIB };
	ops[PIECES - 1].dst = on_gpu + 3 * CHUNK;
	assert_fails(physbuf_copy_batch_async(ops, PIECES, NULL), -EFAULT, "no memory is mapped");
	cr_assert_eq(driver->holds.queued, 0);

	assert_ok(physbuf_wrap(&device, on_gpu, 3 * CHUNK, NULL));
	physbuf_close(device);
	physbuf_close(buf);
}

Test(application, a_batch_between_host_memory_follows_the_streams_earlier_work)
{
	char *on_gpu = open_data(&device, "gpu:4K"), *data = open_data(&buf, "anon:4K,cuda=on");

	pattern_fill(driver->peek(on_gpu), 4 * KIB, 1);
	assert_ok(copy_async(data, on_gpu, 4 * KIB));
	assert_ok(copy_pieces(plain, data, 4 * KIB));
	cr_assert_eq(pattern_check(plain, 4 * KIB, 1), 4 * KIB);
	physbuf_close(device);
	physbuf_close(buf);
}

#if PB_HAVE_GATHER

#define BUFFERS 100 /* more than a batch can list without allocating */

static struct physbuf *sources[BUFFERS];
static pthread_t closer;

static void *close_source(void *source)
{
	physbuf_close(source);
	return NULL;
}

/* The close must wait, however long ago the batch looked the buffer up. */
static bool close_during_launch(const char *call)
{
	if (strcmp(call, "cuLaunchKernel") != 0)
		return false;
	for (size_t i = 0; i < BUFFERS; i++)
		cr_assert_gt(sources[i]->users, 0, "buffer %zu is not held", i);
	cr_assert_eq(pthread_create(&closer, NULL, close_source, sources[0]), 0);
	driver->should_fail = NULL;
	return false;
}

Test(application, a_batch_holds_every_buffer_until_its_work_is_queued)
{
	char *on_gpu = open_data(&device, "gpu:1M");
	struct physbuf_copy_op ops[2 * BUFFERS];

	for (size_t i = 0; i < BUFFERS; i++) {
		char *data = open_data(&sources[i], "anon:4K");

		memset(data, (int)i + 1, 2);
		ops[i] = (struct physbuf_copy_op){ on_gpu + i, data, 1 };
		ops[BUFFERS + i] = (struct physbuf_copy_op){ on_gpu + BUFFERS + i, data + 1, 1 };
	}
	driver->should_fail = close_during_launch;
	assert_ok(physbuf_copy_batch_async(ops, ARRAY_SIZE(ops), NULL));
	cr_assert_null(driver->should_fail);
	pthread_join(closer, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		cr_assert_eq(driver->peek(on_gpu)[i], (char)(i % BUFFERS + 1));
	for (size_t i = 1; i < BUFFERS; i++)
		physbuf_close(sources[i]);
	physbuf_close(device);
}

#endif
