/* SPDX-License-Identifier: MIT */
/* Asynchronous staged copies. One that blocked behind a stalled stream would end in the timeout. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "stall.h"
#include "support/pattern.h"

#define SIZE (70 * MIB + 12345) /* several laps of the staging buffers */

static struct memory host, back, gpu;
static struct stall stall;

static void open_all(void)
{
	memory_open(&host, STAGED_BUFFER, SIZE);
	memory_open(&back, STAGED_BUFFER, SIZE);
	memory_open(&gpu, CUDA_MALLOC, SIZE);
	assert_ok(physbuf_prepare(host.buf, 0));
	stall_open(&stall);
	pattern_fill(host.data, SIZE, 1);
}

TestSuite(background, .init = open_all, .timeout = 30);

static void queue_round_trip(size_t offset, size_t size, cudaStream_t stream)
{
	assert_ok(physbuf_copy_async(gpu.data + offset, host.data + offset, size, stream));
	assert_ok(physbuf_copy_async(back.data + offset, gpu.data + offset, size, stream));
}

static void queue_behind_a_kernel(void)
{
	assert_cuda(launch_late_add(NULL, 0, 0, 100000, stall.stream));
	queue_round_trip(0, SIZE, stall.stream);
	cr_assert_eq(cudaStreamQuery(stall.stream), cudaErrorNotReady);
}

static void assert_came_back(size_t size, uint64_t seed)
{
	cr_assert_eq(pattern_check(back.data, size, seed), size);
}

Test(background, reads_its_source_only_after_the_streams_earlier_work)
{
	for (size_t size = 1; size <= SIZE; size = size * 5 + 3) {
		stall_begin(&stall);
		queue_round_trip(0, size, stall.stream);
		usleep(2000);
		pattern_fill(host.data, size, size);
		stall_end(&stall);
		assert_cuda(cudaStreamSynchronize(stall.stream));
		assert_came_back(size, size);
	}
}

Test(background, each_copy_sees_the_one_before_it_through_host_memory)
{
	memset(host.data, 0, SIZE);
	for (int i = 0; i < 20; i++) {
		assert_ok(physbuf_copy_async(gpu.data, host.data, SIZE, stall.stream));
		assert_cuda(launch_late_add(gpu.data, SIZE, 1, 100, stall.stream));
		assert_ok(physbuf_copy_async(host.data, gpu.data, SIZE, stall.stream));
	}
	assert_cuda(cudaStreamSynchronize(stall.stream));
	memset(back.data, 20, SIZE);
	cr_assert(!memcmp(host.data, back.data, SIZE));
}

Test(background, copies_rows)
{
	const size_t width = 3001, pitch = 4099, height = SIZE / pitch;

	stall_begin(&stall);
	assert_ok(physbuf_copy_2d_async(gpu.data, width, host.data, pitch, width, height,
					stall.stream));
	assert_ok(physbuf_copy_2d_async(back.data, pitch, gpu.data, width, width, height,
					stall.stream));
	stall_end(&stall);
	assert_cuda(cudaStreamSynchronize(stall.stream));
	for (size_t y = 0; y < height; y++)
		if (memcmp(back.data + y * pitch, host.data + y * pitch, width) != 0 ||
		    back.data[y * pitch + width])
			cr_assert_fail("row %zu", y);
}

Test(background, a_stalled_stream_holds_up_no_other_copy_and_uses_little_cpu)
{
	const size_t part = SIZE / 3;
	struct rusage before, after;
	cudaStream_t other;

	assert_cuda(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
	stall_begin(&stall);
	queue_round_trip(2 * part, SIZE - 2 * part, stall.stream);
	queue_round_trip(0, part, other);
	assert_cuda(cudaStreamSynchronize(other));
	assert_ok(physbuf_copy(gpu.data + part, host.data + part, part));
	assert_ok(physbuf_copy(back.data + part, gpu.data + part, part));
	assert_came_back(2 * part, 1);

	getrusage(RUSAGE_SELF, &before);
	usleep(500000);
	getrusage(RUSAGE_SELF, &after);
	cr_assert_lt((after.ru_utime.tv_sec + after.ru_stime.tv_sec - before.ru_utime.tv_sec -
		      before.ru_stime.tv_sec) *
				     1000000 +
			     after.ru_utime.tv_usec + after.ru_stime.tv_usec -
			     before.ru_utime.tv_usec - before.ru_stime.tv_usec,
		     250000, "a thread spins");
	stall_end(&stall);
	assert_cuda(cudaStreamSynchronize(stall.stream));
	assert_came_back(SIZE, 1);
}

Test(background, more_streams_and_copies_than_there_is_room_for_arrive_too)
{
	cudaStream_t streams[12];
	const size_t count = 3000, part = SIZE / 2 / ARRAY_SIZE(streams), small = part / count;

	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		assert_cuda(cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking));
		assert_cuda(launch_late_add(NULL, 0, 0, 20000, streams[i]));
		queue_round_trip(i * part, part, streams[i]);
	}
	assert_cuda(launch_late_add(NULL, 0, 0, 100000, stall.stream));
	for (size_t i = 0; i < count; i++)
		queue_round_trip(ARRAY_SIZE(streams) * part + i * small, small, stall.stream);
	assert_cuda(cudaDeviceSynchronize());
	assert_came_back(ARRAY_SIZE(streams) * part + count * small, 1);
}

Test(background, ends_during_a_cuda_free)
{
	void *other;

	assert_cuda(cudaMalloc(&other, 64 * MIB));
	queue_behind_a_kernel();
	assert_cuda(cudaFree(other));
	assert_cuda(cudaStreamQuery(stall.stream));
	assert_came_back(SIZE, 1);
}

Test(background, ends_during_a_device_synchronize)
{
	queue_behind_a_kernel();
	assert_cuda(cudaDeviceSynchronize());
	assert_came_back(SIZE, 1);
}

Test(background, ends_before_its_buffer_is_closed_which_waits_for_no_other_stream)
{
	struct stall resident;

	stall_open(&resident);
	stall_begin(&resident);
	queue_behind_a_kernel();
	physbuf_close(host.buf);
	assert_cuda(cudaStreamSynchronize(stall.stream));
	stall_end(&resident);
	assert_came_back(SIZE, 1);
}

Test(background, ends_across_forks)
{
	queue_behind_a_kernel();
	while (cudaStreamQuery(stall.stream) == cudaErrorNotReady) {
		pid_t child = fork();
		int status;

		if (!child) {
			physbuf_close(host.buf);
			_exit(0);
		}
		cr_assert(waitpid(child, &status, 0) == child && !status);
	}
	assert_came_back(SIZE, 1);
}

static void *copy_while_cancelled(void *results)
{
	pthread_cancel(pthread_self());
	((int *)results)[0] = physbuf_copy_async(gpu.data, host.data, SIZE, stall.stream);
	((int *)results)[1] = physbuf_copy_async(back.data, gpu.data, SIZE, stall.stream);
	pthread_testcancel();
	return NULL;
}

Test(background, outlives_a_cancelled_caller)
{
	int results[2] = { -1, -1 };
	pthread_t thread;
	void *end;

	stall_begin(&stall);
	cr_assert_eq(pthread_create(&thread, NULL, copy_while_cancelled, results), 0);
	cr_assert(!pthread_join(thread, &end) && end == PTHREAD_CANCELED);
	cr_assert(!results[0] && !results[1]);
	stall_end(&stall);
	assert_cuda(cudaStreamSynchronize(stall.stream));
	assert_came_back(SIZE, 1);
}

Test(background, its_buffers_close_after_a_fault)
{
	assert_cuda(launch_late_fault(100000, stall.stream));
	queue_round_trip(0, SIZE, stall.stream);
	physbuf_close(host.buf);
	cr_assert_eq(pattern_check(back.data, SIZE, 1), 0);
	physbuf_close(back.buf);
	cr_assert_neq(cudaStreamSynchronize(stall.stream), cudaSuccess);
}

Test(background, works_again_after_a_reset)
{
	queue_behind_a_kernel();
	assert_cuda(cudaDeviceReset());
	physbuf_close(host.buf);
	physbuf_close(back.buf);
	open_all();
	queue_behind_a_kernel();
	assert_cuda(cudaStreamSynchronize(stall.stream));
	assert_came_back(SIZE, 1);
}

Test(background, is_left_out_for_other_memory_and_with_one_thread)
{
	char *plain = new_pattern(SIZE, 2);

	assert_cuda(launch_late_add(NULL, 0, 0, 20000, stall.stream));
	assert_ok(physbuf_copy_async(gpu.data, plain, SIZE, stall.stream));
	free(plain);
	physbuf_set_thread_limit(1);
	assert_ok(physbuf_copy_async(back.data, gpu.data, SIZE, stall.stream));
	assert_came_back(SIZE, 2);
}
