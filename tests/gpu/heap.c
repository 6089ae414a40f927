/* SPDX-License-Identifier: MIT */
/* Heaps of pinned and GPU memory, with frees in stream order. */
#include <stdatomic.h>

#include "kernels.h"
#include "memory.h"
#include "support/eventually.h"
#include "support/pattern.h"

static struct physbuf_heap *heap;
static cudaStream_t streams[2];
static _Atomic bool stream_may_run;

static void start_cuda(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		assert_cuda(cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking));
}

static void close_heap(void)
{
	stream_may_run = true;
	physbuf_heap_close(heap);
}

TestSuite(heap, .init = start_cuda, .fini = close_heap, .timeout = 60);

static void block_stream(void *unused)
{
	(void)unused;
	eventually(stream_may_run);
}

Test(heap, memory_is_not_handed_out_while_its_stream_is_stalled)
{
	void *stalled, *other, *again;
	struct physbuf *buf;

	assert_ok(physbuf_open(&buf, "2M,cuda=on"));
	assert_ok(physbuf_heap_create(&heap, buf));
	physbuf_close(buf);
	assert_ok(physbuf_heap_alloc(heap, &stalled, MIB, 0));
	assert_ok(physbuf_heap_alloc(heap, &other, MIB, 0));
	assert_cuda(cudaLaunchHostFunc(streams[0], block_stream, NULL));
	assert_ok(physbuf_heap_free_async(heap, stalled, streams[0]));
	assert_fails(physbuf_heap_free(heap, stalled), -EINVAL, "once");
	assert_ok(physbuf_heap_free_async(heap, other, streams[1]));
	assert_cuda(cudaStreamSynchronize(streams[1]));

	assert_ok(physbuf_heap_alloc(heap, &again, MIB, 0));
	cr_assert_eq(again, other);
	assert_fails(physbuf_heap_alloc(heap, &again, 1, 0), -ENOMEM,
		     "1 MiB waits for CUDA streams");
	stream_may_run = true;
	assert_cuda(cudaStreamSynchronize(streams[0]));
	assert_ok(physbuf_heap_alloc(heap, &again, MIB, 0));
	cr_assert_eq(again, stalled);
}

/* Each allocation is read by a copy that runs late, long after it was freed on that stream. */
static void churn(const char *spec)
{
	enum {
		ROUNDS = 400,
		LARGEST = 200000
	};
	static char pattern[LARGEST];
	struct physbuf_heap_stats stats;
	struct physbuf *results;
	size_t sizes[ROUNDS];
	uint64_t seed = 1;
	char *out;

	assert_ok(physbuf_heap_open(&heap, spec));
	assert_ok(physbuf_openf(&results, "%d,cuda=on", ROUNDS * LARGEST));
	out = physbuf_data(results);
	for (size_t i = 0; i < ROUNDS; i++) {
		cudaStream_t stream = streams[i % 2];
		struct physbuf *buf;
		size_t offset;
		void *data, *on_gpu;

		sizes[i] = 8 + 8 * random_below(&seed, LARGEST / 8);
		assert_ok(physbuf_heap_alloc(heap, &data, sizes[i], 0));
		pattern_fill(pattern, sizes[i], i);
		assert_ok(physbuf_copy(data, pattern, sizes[i]));
		assert_ok(physbuf_find(&buf, &offset, data));
		assert_ok(physbuf_gpu_pointer(buf, 0, &on_gpu));
		assert_cuda(launch_late_add((char *)on_gpu + offset, sizes[i], 0, 500, stream));
		assert_cuda(cudaMemcpyAsync(out + i * LARGEST, data, sizes[i], cudaMemcpyDefault,
					    stream));
		assert_ok(physbuf_heap_free_async(heap, data, stream));
	}
	assert_cuda(cudaDeviceSynchronize());
	for (size_t i = 0; i < ROUNDS; i++)
		cr_assert_eq(pattern_check(out + i * LARGEST, sizes[i], i), sizes[i], "round %zu",
			     i);
	assert_ok(physbuf_heap_trim(heap));
	assert_ok(physbuf_heap_get_stats(heap, &stats));
	cr_assert(!stats.used && !stats.pending && !stats.buffers);
	physbuf_close(results);
}

Test(heap, pinned_memory_is_reused_only_after_its_stream)
{
	churn("2M,cuda=on");
}

Test(heap, gpu_memory_is_reused_only_after_its_stream)
{
	churn("gpu:2M");
}
