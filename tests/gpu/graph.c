/* SPDX-License-Identifier: MIT */
/* Copies that are captured in a CUDA graph, and replayed. */
#include <sys/mman.h>

#include "kernels.h"
#include "memory.h"
#include "support/pattern.h"

#define SIZE MIB
#define PIECES 8

static struct memory in, gpu, out;
static cudaStream_t stream;
static cudaGraphExec_t replayable;

static void open_memory(void)
{
	memory_open(&in, BUFFER, SIZE);
	memory_open(&gpu, GPU_BUFFER, 2 * SIZE);
	memory_open(&out, HOST_ALLOC, SIZE);
}

TestSuite(graph, .timeout = 30);

/* The global mode is the strictest, and the one that PyTorch uses. */
static void begin_capture(void)
{
	assert_cuda(cudaStreamCreate(&stream));
	assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

/* Returns the number of nodes. */
static size_t end_capture(void)
{
	cudaGraph_t graph;
	size_t nodes;

	assert_cuda(cudaStreamEndCapture(stream, &graph));
	assert_cuda(cudaGraphGetNodes(graph, NULL, &nodes));
	assert_cuda(cudaGraphInstantiate(&replayable, graph, 0));
	assert_cuda(cudaGraphDestroy(graph));
	return nodes;
}

/* Each replay copies what @source holds by then to @out. */
static void check_replays(char *source)
{
	for (uint64_t seed = 1; seed <= 3; seed++) {
		pattern_fill(source, SIZE, seed);
		assert_cuda(cudaGraphLaunch(replayable, stream));
		assert_cuda(cudaStreamSynchronize(stream));
		cr_assert_eq(pattern_check(out.data, SIZE, seed), SIZE);
	}
}

static void capture_round_trip(char *source)
{
	assert_ok(physbuf_copy_async(gpu.data, source, SIZE, stream));
	assert_ok(physbuf_copy_async(gpu.data + SIZE, gpu.data, SIZE, stream));
	assert_ok(physbuf_copy_async(out.data, gpu.data + SIZE, SIZE, stream));
}

Test(graph, direct_copies_run_only_when_it_is_replayed, .init = open_memory)
{
	pattern_fill(out.data, SIZE, 9);
	begin_capture();
	capture_round_trip(in.data);
	cr_assert_eq(end_capture(), 3);
	assert_cuda(cudaDeviceSynchronize());
	cr_assert_eq(pattern_check(out.data, SIZE, 9), SIZE);
	check_replays(in.data);
}

Test(graph, a_buffer_is_registered_during_the_capture_if_need_be)
{
	struct physbuf *early;

	assert_ok(physbuf_openf(&early, "%zu", SIZE));
	open_memory();
	cr_assert_eq(physbuf_cuda_state(early), PHYSBUF_CUDA_UNTRIED);
	begin_capture();
	capture_round_trip(physbuf_data(early));
	cr_assert_eq(end_capture(), 3);
	check_replays(physbuf_data(early));
}

Test(graph, pitched_copies_with_odd_pitches, .init = open_memory)
{
	const size_t width = SIZE / 64, pitch = width + 13;
	struct memory other;

	memory_open(&other, CUDA_MALLOC, 2 * SIZE);
	begin_capture();
	assert_ok(physbuf_copy_2d_async(gpu.data + 1, pitch, in.data, width, width, 64, stream));
	assert_ok(physbuf_copy_2d_async(other.data, pitch + 2, gpu.data + 1, pitch, width, 64,
					stream));
	assert_ok(physbuf_copy_2d_async(out.data, width, other.data, pitch + 2, width, 64, stream));
	cr_assert_geq(end_capture(), 3);
	check_replays(in.data);
}

Test(graph, a_batch_still_replays_after_other_batches, .init = open_memory)
{
	const size_t piece = SIZE / PIECES;
	struct physbuf_copy_op ops[PIECES];

	for (size_t i = 0; i < PIECES; i++)
		ops[i] = (struct physbuf_copy_op){ gpu.data + i * piece, in.data + i * piece,
						   piece };
	begin_capture();
	assert_ok(physbuf_copy_batch_async(ops, PIECES, stream));
	assert_ok(physbuf_copy_async(out.data, gpu.data, SIZE, stream));
	cr_assert_eq(end_capture(), PIECES + 1);

	for (size_t i = 0; i < PIECES; i++)
		ops[i].dst = gpu.data + SIZE + i * piece;
	for (int i = 0; i < 100; i++)
		assert_ok(physbuf_copy_batch_async(ops, PIECES, stream));
	check_replays(in.data);
}

Test(graph, other_routes_queue_nothing_and_leave_the_capture_intact, .init = open_memory)
{
	char *halves = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *plain = new_pattern(SIZE, 1);
	const struct physbuf_copy_op ops[] = { { gpu.data, in.data, 64 },
					       { gpu.data + 64, plain, 64 } };
	struct memory staged;

	memory_open(&staged, STAGED_BUFFER, SIZE);
	assert_cuda(cudaHostRegister(halves, SIZE / 2, 0));
	begin_capture();
	assert_fails(physbuf_copy_async(gpu.data, plain, 64, stream), -EOPNOTSUPP, "driver route");
	assert_fails(physbuf_copy_async(staged.data, gpu.data, SIZE, stream), -EOPNOTSUPP,
		     "staged");
	assert_fails(physbuf_copy_async(in.data, plain, 64, stream), -EOPNOTSUPP, "capturing");
	assert_fails(physbuf_copy_async(gpu.data, halves, SIZE, stream), -EOPNOTSUPP, "capturing");
	assert_fails(physbuf_copy_batch_async(ops, 2, stream), -EOPNOTSUPP, "copy 1 of the batch");
	capture_round_trip(in.data);
	cr_assert_eq(end_capture(), 3);
	check_replays(in.data);
	free(plain);
}

Test(graph, a_copy_across_two_registrations_is_two_nodes, .init = open_memory)
{
	char *halves = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_cuda(cudaHostRegister(halves, SIZE / 2, 0));
	assert_cuda(cudaHostRegister(halves + SIZE / 2, SIZE / 2, 0));
	begin_capture();
	capture_round_trip(halves);
	cr_assert_eq(end_capture(), 4);
	check_replays(halves);
}

/* The application registered the source, so no unregistration waits in the library's place. */
Test(graph, close_waits_for_a_replay, .init = open_memory)
{
	struct memory pinned;
	struct physbuf *wrapped;

	memory_open(&pinned, HOST_ALLOC, SIZE);
	assert_ok(physbuf_wrap(&wrapped, pinned.data, SIZE, NULL));
	pattern_fill(pinned.data, SIZE, 1);
	begin_capture();
	assert_cuda(launch_late_add(gpu.data, 1, 0, 100000, stream));
	capture_round_trip(pinned.data);
	cr_assert_eq(end_capture(), 4);

	assert_cuda(cudaGraphLaunch(replayable, stream));
	physbuf_close(wrapped);
	cr_assert_eq(pattern_check(out.data, SIZE, 1), SIZE);
}
