/* SPDX-License-Identifier: MIT */
#include <physbuf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "gpu/kernels.h"
#include "gpu/memory.h"
#include "support/close_order.h"
#include "support/ring.h"

#define TIMEOUT_MS 10000

static struct physbuf_feed *feed;
static cudaStream_t stream;

static void start_cuda(void)
{
	assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

static void close_all(void)
{
	physbuf_feed_close(feed);
	feed = NULL;
	close_ring();
}

TestSuite(feed, .init = start_cuda, .fini = close_all, .timeout = 30);

static void open_feed(enum physbuf_reader_mode mode, unsigned int depth)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, mode);
	assert_ok(physbuf_feed_open(&feed, reader, 0, depth));
}

/* This reads on a stream that is not ordered after the feed's copy, to catch an incomplete copy. */
static bool is_on_gpu(const struct physbuf_span *block)
{
	void *copy = malloc(block->size);
	bool right = !cudaMemcpyAsync(copy, block->data, block->size, cudaMemcpyDeviceToHost,
				      cudaStreamPerThread) &&
		     !cudaStreamSynchronize(cudaStreamPerThread) &&
		     stream_matches(copy, block->size, block->position);

	free(copy);
	return right;
}

static void acquire_at(uint64_t position, uint64_t skipped)
{
	assert_ok(physbuf_feed_acquire(feed, &span, TIMEOUT_MS));
	cr_assert_eq(span.position, position, "got position %zu", (size_t)span.position);
	cr_assert_eq(span.skipped, skipped);
	cr_assert_eq((uintptr_t)span.data % 256, 0);
	cr_assert(is_on_gpu(&span));
}

static void consume_at(uint64_t position, uint64_t skipped)
{
	acquire_at(position, skipped);
	assert_ok(physbuf_feed_release(feed, &span, stream));
}

static void write_anywhere(size_t size)
{
	struct physbuf_span claim;
	void *bytes = malloc(size);

	assert_ok(physbuf_ring_claim(ring, &claim, size, 0));
	stream_fill(bytes, size, claim.position);
	assert_ok(physbuf_copy(claim.data, bytes, size));
	assert_ok(physbuf_ring_publish(ring, claim.position + size));
	free(bytes);
}

static void feed_three_ring_sizes(struct physbuf *memory, size_t block)
{
	assert_ok(physbuf_ring_create(&ring, memory, NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, block, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_feed_open(&feed, reader, 0, 3));
	for (uint64_t n = 0; n < 12; n += 3) {
		for (int i = 0; i < 3; i++)
			write_anywhere(block);
		for (uint64_t i = n; i < n + 3; i++)
			consume_at(i * block, 0);
	}

	write_anywhere(24);
	assert_ok(physbuf_ring_finish(ring));
	consume_at(12 * block, 0);
	cr_assert_eq(span.size, 24);
	assert_fails(physbuf_feed_acquire(feed, &span, TIMEOUT_MS), -ENODATA, "finished");
	cr_assert_eq(physbuf_reader_lost(reader), 0);
	close_all();
}

Test(feed, every_byte_arrives_from_each_kind_of_memory)
{
	const enum kind kinds[] = { BUFFER, STAGED_BUFFER, WRAPPED_BAR, GPU_BUFFER };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct memory memory;

		memory_open(&memory, kinds[i], 16 * MIB);
		feed_three_ring_sizes(memory.buf, 4 * MIB);
		memory_close(&memory);
	}
}

Test(feed, odd_sized_blocks_arrive_when_they_wrap_around)
{
	close(open_shareable(&buf, RING));
	feed_three_ring_sizes(buf, BLOCK + 8);
}

/* Each block is read late, on a stream of its own, which is destroyed before the read has run. */
static void read_late_and_release(void (*release)(void))
{
	struct memory results;

	memory_open(&results, BUFFER, 8 * BLOCK);
	open_feed(PHYSBUF_READER_HOLDS, 2);
	for (int n = 0; n < 8; n++) {
		write_blocks(1, BLOCK);
		assert_ok(physbuf_feed_acquire(feed, &span, TIMEOUT_MS));
		assert_cuda(launch_late_add(span.data, span.size, 0, 10000, stream));
		assert_ok(physbuf_copy_async(results.data + span.position, span.data, span.size,
					     stream));
		release();
		assert_cuda(cudaStreamDestroy(stream));
		start_cuda();
	}
	assert_cuda(cudaDeviceSynchronize());
	cr_assert(stream_matches(results.data, 8 * BLOCK, 0));
	memory_close(&results);
}

static void release_on_stream(void)
{
	assert_ok(physbuf_feed_release(feed, &span, stream));
}

Test(feed, a_block_is_not_reused_before_its_stream_has_finished)
{
	read_late_and_release(release_on_stream);
}

static void release_context(void)
{
	assert_ok(physbuf_feed_release_context(feed, &span));
}

Test(feed, a_block_is_not_reused_before_every_stream_has_finished)
{
	read_late_and_release(release_context);
}

static void release_during_capture(void)
{
	cudaGraph_t graph;

	assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	assert_fails(physbuf_feed_release(feed, &span, stream), -EOPNOTSUPP, "capturing");
	release_context();
	assert_cuda(cudaStreamEndCapture(stream, &graph));
	assert_cuda(cudaGraphDestroy(graph));
}

Test(feed, a_block_that_is_released_during_a_capture_returns)
{
	read_late_and_release(release_during_capture);
}

/* Leaves a third block in the ring, for which the feed needs one of these two back. */
static void release_both_after_all_streams(void)
{
	struct physbuf_span first;

	write_blocks(3, BLOCK);
	acquire_at(0, 0);
	first = span;
	acquire_at(BLOCK, 0);
	release_context();
	assert_ok(physbuf_feed_release_context(feed, &first));
}

Test(feed, an_acquire_that_a_capture_fails_loses_nothing)
{
	cudaGraph_t graph;

	open_feed(PHYSBUF_READER_HOLDS, 2);
	release_both_after_all_streams();
	assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	assert_fails(physbuf_feed_acquire(feed, &span, TIMEOUT_MS), -EOPNOTSUPP, "the one stream");
	cr_assert_eq(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
	consume_at(2 * BLOCK, 0);
}

Test(feed, a_stall_behind_a_resident_kernel_names_its_cause)
{
	struct memory memory;
	volatile int *flags;
	int ret;

	memory_open(&memory, HOST_ALLOC, 2 * sizeof(int));
	flags = memset(memory.data, 0, 2 * sizeof(int));
	open_feed(PHYSBUF_READER_HOLDS, 2);
	release_both_after_all_streams();
	assert_cuda(launch_resident(flags, stream));
	ret = physbuf_feed_acquire(feed, &span, 50);
	flags[0] = 1;
	assert_fails(ret, -ETIMEDOUT, "every stream");
	consume_at(2 * BLOCK, 0);
	memory_close(&memory);
}

Test(feed, an_overrun_is_counted)
{
	open_feed(PHYSBUF_READER_LOSSY, 2);
	write_blocks(6, BLOCK);
	consume_at(2 * BLOCK, 2 * BLOCK);
	consume_at(3 * BLOCK, 0);
	cr_assert_eq(physbuf_reader_lost(reader), 2 * BLOCK);
}

/* The card wraps around just after the feed has acquired the first block for copying. */
static uint64_t overrun_on_second_call(void *calls)
{
	return ++*(int *)calls == 1 ? BLOCK : RING + 8;
}

Test(feed, a_block_that_is_overwritten_during_its_copy_is_withheld)
{
	int calls = 0;

	assert_ok(physbuf_openf(&buf, "%zu", RING));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_WATCHED_CARD, 0));
	assert_ok(physbuf_ring_watch(ring, overrun_on_second_call, &calls));
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_LOSSY));
	assert_ok(physbuf_feed_open(&feed, reader, 0, 2));
	card_write(buf, 0, 2 * BLOCK);

	assert_ok(physbuf_ring_publish(ring, BLOCK));
	assert_fails(physbuf_feed_acquire(feed, &span, 0), -ETIMEDOUT, "overwritten");
	cr_assert_eq(physbuf_reader_lost(reader), BLOCK);
	assert_ok(physbuf_ring_publish(ring, 2 * BLOCK));
	consume_at(BLOCK, BLOCK);
}

#define RACE_BLOCKS 20000

static atomic_size_t delivered, skipped, wrong;

static void *consume(void *unused)
{
	struct physbuf_span block;
	int ret;

	while (!(ret = physbuf_feed_acquire(feed, &block, TIMEOUT_MS))) {
		wrong += !is_on_gpu(&block);
		skipped += block.skipped;
		if ((delivered += block.size) % (64 * BLOCK) == 0)
			usleep(1000);
		require(!physbuf_feed_release(feed, &block, cudaStreamPerThread));
	}
	require(ret == -ENODATA);
	return unused;
}

Test(feed, two_threads_that_a_card_overruns_get_no_torn_block)
{
	pthread_t threads[2];

	open_ring(PHYSBUF_WRITER_CARD, BLOCK, PHYSBUF_READER_LOSSY);
	assert_ok(physbuf_feed_open(&feed, reader, 0, 3));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		cr_assert_eq(pthread_create(&threads[i], NULL, consume, NULL), 0);
	for (uint64_t at = 0; at < RACE_BLOCKS * BLOCK; at += BLOCK) {
		card_write(buf, at, at + BLOCK);
		require(!physbuf_ring_publish(ring, at + BLOCK));
	}
	assert_ok(physbuf_ring_finish(ring));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);

	cr_assert_eq(wrong, 0);
	cr_assert(delivered && skipped, "no race took place");
	cr_assert_eq(skipped, physbuf_reader_lost(reader));
	cr_assert_eq(delivered + skipped, RACE_BLOCKS * BLOCK);
}

Test(feed, a_timeout_says_what_it_waited_for)
{
	open_feed(PHYSBUF_READER_HOLDS, 2);
	assert_fails(physbuf_feed_acquire(feed, &span, 10), -ETIMEDOUT, "not published");
	write_blocks(3, BLOCK);
	assert_ok(physbuf_feed_acquire(feed, &span, 0));
	acquire_at(BLOCK, 0);
	assert_fails(physbuf_feed_acquire(feed, &span, 10), -ETIMEDOUT, "all 2 of the feed's");
	assert_ok(physbuf_feed_release(feed, &span, NULL));
	acquire_at(2 * BLOCK, 0);
}

Test(feed, a_second_release_is_rejected_even_when_the_block_is_in_use_again)
{
	struct physbuf_span old;

	open_feed(PHYSBUF_READER_HOLDS, 2);
	write_blocks(3, BLOCK);
	acquire_at(0, 0);
	consume_at(BLOCK, 0);
	old = span;
	acquire_at(2 * BLOCK, 0);
	cr_assert_eq(span.data, old.data);
	assert_fails(physbuf_feed_release(feed, &old, stream), -EINVAL, "once");
	old.data = physbuf_data(buf);
	assert_fails(physbuf_feed_release(feed, &old, stream), -EINVAL, "no span out");
	assert_ok(physbuf_feed_release(feed, &span, stream));
}

Test(feed, published_blocks_arrive_before_the_writers_death_is_reported)
{
	open_feed(PHYSBUF_READER_HOLDS, 4);
	write_blocks(2, BLOCK);
	physbuf_ring_close(ring);
	ring = NULL;
	consume_at(0, 0);
	consume_at(BLOCK, 0);
	assert_fails(physbuf_feed_acquire(feed, &span, TIMEOUT_MS), -EOWNERDEAD, "writer");
}

Test(feed, close_counts_prefetched_blocks_as_lost)
{
	const size_t block = 32 * MIB;

	assert_ok(physbuf_openf(&buf, "%zu", 4 * block));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, block, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_feed_open(&feed, reader, 0, 3));
	write_blocks(4, block);
	acquire_at(0, 0);
	physbuf_feed_close(feed);
	feed = NULL;

	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	cr_assert_gt(span.position, block, "nothing was fetched ahead");
	cr_assert_eq(physbuf_reader_lost(reader), span.position - block);
	assert_ok(physbuf_reader_release(reader, &span));
}

Test(feed, a_fault_is_reported_and_its_block_counted)
{
	open_feed(PHYSBUF_READER_HOLDS, 2);
	assert_cuda(launch_late_fault(0, stream));
	cr_assert_neq(cudaStreamSynchronize(stream), cudaSuccess);
	write_blocks(1, BLOCK);
	assert_fails(physbuf_feed_acquire(feed, &span, TIMEOUT_MS), -EIO, "faulted");
	physbuf_feed_close(feed);
	feed = NULL;

	/* Either the feed counted the block, or it never took it. */
	if (!physbuf_reader_lost(reader))
		read_block(0, 0);
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT, "not published");
}

Test(feed, a_device_reset_gives_enodev)
{
	open_feed(PHYSBUF_READER_HOLDS, 2);
	write_blocks(4, BLOCK);
	consume_at(0, 0);
	assert_cuda(cudaDeviceReset());
	assert_fails(physbuf_feed_acquire(feed, &span, 0), -ENODEV, "reset");
}

Test(feed, it_and_its_reader_ring_and_buffer_close_in_any_order)
{
	check_every_close_order("cuda=on", is_on_gpu);
	check_every_close_order("cuda=off", is_on_gpu);
}

Test(feed, a_child_can_only_close_it)
{
	int status;

	open_feed(PHYSBUF_READER_HOLDS, 2);
	write_blocks(3, BLOCK);
	consume_at(0, 0);
	if (!fork()) {
		require(physbuf_feed_acquire(feed, &span, 0) == -EPERM);
		close_all();
		_exit(0);
	}
	cr_assert(wait(&status) > 0 && !status);
	consume_at(BLOCK, 0);
	consume_at(2 * BLOCK, 0);
}
