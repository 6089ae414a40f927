/* SPDX-License-Identifier: MIT */
/* Writes from a GPU into a ring, which is registered or staged. */
#include <pthread.h>

#include "gpu/stall.h"
#include "support/cancel.h"
#include "support/pattern.h"
#include "support/stream.h"

#define RING (16 * MIB)
#define STREAM (5 * RING)
#define WAIT_MS 10000

static struct physbuf *buf;
static struct physbuf_ring *ring;
static struct physbuf_reader *reader;
static struct stall stall, other;
static struct memory gpu; /* holds the whole stream */

static void open_all(bool staged, const char *options, size_t block_size)
{
	char *pattern = new_pattern(STREAM, 1);

	memory_open(&gpu, CUDA_MALLOC, STREAM);
	memory_write(&gpu, 0, pattern, STREAM);
	free(pattern);
	stall_open(&stall);
	stall_open(&other);
	assert_ok(physbuf_openf(&buf, "%zu,name=write-%d,cuda=%s", RING, getpid(),
				staged ? "off" : "on"));
	assert_ok(physbuf_prepare(buf, 0));
	assert_ok(physbuf_ring_create_ex(&ring, buf, options, NULL));
	assert_ok(physbuf_reader_open(&reader, ring, block_size, PHYSBUF_READER_HOLDS));
}

static void close_all(void)
{
	char name[32];

	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	physbuf_close(buf);
	reader = NULL;
	ring = NULL;
	buf = NULL;
	snprintf(name, sizeof(name), "write-%d", getpid());
	physbuf_unlink(name);
}

TestSuite(write, .fini = close_all, .timeout = 30);

#define ON_BOTH_ROUTES(name)           \
	static void name(bool staged); \
	Test(write, name##_registered) \
	{                              \
		name(false);           \
	}                              \
	Test(write, name##_staged)     \
	{                              \
		name(true);            \
	}                              \
	static void name(bool staged)

static int write_at(uint64_t position, size_t size, cudaStream_t stream, int timeout_ms)
{
	return physbuf_ring_write_async(ring, gpu.data + position, size, NULL, stream, timeout_ms);
}

static void read_to(uint64_t end)
{
	struct physbuf_span span;

	do {
		assert_ok(physbuf_reader_acquire(reader, &span, WAIT_MS));
		cr_assert_eq(span.skipped, 0);
		cr_assert_eq(pattern_check_at(span.data, span.size, 1, span.position), span.size);
		assert_ok(physbuf_reader_release(reader, &span));
	} while (span.position + span.size < end);
}

static void assert_nothing_to_read(void)
{
	struct physbuf_span span;

	cr_assert_eq(physbuf_reader_acquire(reader, &span, 30), -ETIMEDOUT);
}

ON_BOTH_ROUTES(a_slow_stream_delays_the_publish_but_not_the_call)
{
	struct physbuf_span span;

	open_all(staged, NULL, MIB);
	assert_cuda(launch_late_add(gpu.data, RING, -1, 0, stall.stream));
	stall_begin(&stall);
	assert_cuda(launch_late_add(gpu.data, RING, 1, 0, stall.stream));
	assert_ok(write_at(0, 100, stall.stream, 0));
	assert_ok(write_at(100, 9 * MIB - 100, stall.stream, 0));
	/* The stream's later work may reuse the source. */
	assert_cuda(launch_late_add(gpu.data, 9 * MIB, 1, 0, stall.stream));

	assert_nothing_to_read();
	assert_fails(physbuf_ring_claim(ring, &span, 1, 0), -EBUSY, "physbuf_ring_flush");
	assert_fails(physbuf_ring_publish(ring, 100), -EBUSY, "2 asynchronous writes");
	assert_fails(physbuf_ring_drop(ring, 1, false), -EBUSY, "physbuf_ring_flush");
	assert_fails(physbuf_ring_drain(ring, 10), -ETIMEDOUT, "pending");
	stall_end(&stall);
	read_to(9 * MIB);
	assert_ok(physbuf_ring_flush(ring, WAIT_MS));
	assert_ok(physbuf_ring_claim(ring, &span, 1, 0));
	cr_assert_eq(span.position, 9 * MIB);
}

ON_BOTH_ROUTES(two_streams_publish_in_the_order_of_the_calls)
{
	open_all(staged, NULL, MIB);
	stall_begin(&stall);
	assert_ok(write_at(0, MIB, stall.stream, 0));
	assert_ok(write_at(MIB, 3 * MIB, other.stream, 0));
	assert_cuda(cudaStreamSynchronize(other.stream));
	assert_nothing_to_read();
	stall_end(&stall);
	read_to(4 * MIB);
}

static void write_for_ever(void)
{
	write_at(RING, MIB, stall.stream, -1);
}

ON_BOTH_ROUTES(a_stalled_reader_holds_the_writer_back)
{
	open_all(staged, NULL, MIB);
	assert_ok(write_at(0, RING, stall.stream, 0));
	assert_fails(write_at(RING, MIB, stall.stream, 50), -ETIMEDOUT, "no free space");
	assert_cancellable(write_for_ever);
	read_to(MIB);
	assert_ok(write_at(RING, MIB, stall.stream, 0));
	assert_ok(physbuf_ring_finish(ring));
	read_to(RING + MIB);
}

/* Sizes of every magnitude, on two streams, which wrap at odd places. */
static void *write_stream(void *frames)
{
	uint64_t state = 7;

	for (uint64_t position = 0, size; position < STREAM; position += size) {
		cudaStream_t stream = random_below(&state, 2) ? stall.stream : other.stream;
		const struct physbuf_frame frame = { .time_ns = (int64_t)position,
						     .tag = ~position };

		size = 1 + random_below(&state, 1ULL << random_below(&state, 23));
		size = MIN(size, STREAM - position);
		if (!random_below(&state, 16))
			launch_late_add(NULL, 0, 0, 300, stream);
		require(!physbuf_ring_write_async(ring, gpu.data + position, size,
						  frames ? &frame : NULL, stream, WAIT_MS));
	}
	require(!physbuf_ring_finish(ring));
	return NULL;
}

ON_BOTH_ROUTES(a_stream_of_several_laps_arrives_whole)
{
	pthread_t writer;

	open_all(staged, NULL, 64 * KIB);
	cr_assert_eq(pthread_create(&writer, NULL, write_stream, NULL), 0);
	read_to(STREAM);
	pthread_join(writer, NULL);
}

ON_BOTH_ROUTES(frames_keep_their_times_and_tags)
{
	struct physbuf_frame frame;
	struct physbuf_span span;
	pthread_t writer;

	open_all(staged, "frames=64", 0);
	cr_assert_eq(pthread_create(&writer, NULL, write_stream, &frame), 0);
	for (uint64_t position = 0; position < STREAM; position += span.size) {
		assert_ok(physbuf_reader_acquire(reader, &span, WAIT_MS));
		assert_ok(physbuf_reader_frame(reader, span.position, &frame));
		cr_assert(span.position == position && frame.time_ns == (int64_t)position &&
			  frame.tag == ~position);
		cr_assert_eq(pattern_check_at(span.data, span.size, 1, position), span.size);
		assert_ok(physbuf_reader_release(reader, &span));
	}
	pthread_join(writer, NULL);
}

ON_BOTH_ROUTES(more_small_writes_than_can_be_pending_wait_their_turn)
{
	open_all(staged, NULL, 64);
	assert_cuda(launch_late_add(NULL, 0, 0, 100000, stall.stream));
	for (size_t i = 0; i < 3000; i++)
		assert_ok(write_at(64 * i, 64, stall.stream, WAIT_MS));
	read_to(64 * 3000);
}

ON_BOTH_ROUTES(close_publishes_what_is_pending)
{
	open_all(staged, NULL, MIB);
	assert_cuda(launch_late_add(NULL, 0, 0, 50000, stall.stream));
	assert_ok(write_at(0, 4 * MIB, stall.stream, 0));
	physbuf_ring_close(ring);
	ring = NULL;
	read_to(4 * MIB);
}

ON_BOTH_ROUTES(writes_and_a_close_leave_another_streams_capture_valid)
{
	cudaGraph_t graph;

	open_all(staged, NULL, MIB);
	assert_cuda(launch_late_add(NULL, 0, 0, 20000, stall.stream));
	assert_cuda(cudaStreamBeginCapture(other.stream, cudaStreamCaptureModeGlobal));
	assert_cuda(launch_late_add(NULL, 0, 0, 0, other.stream));
	assert_ok(write_at(0, 4 * MIB, stall.stream, 0));
	read_to(4 * MIB);
	assert_ok(write_at(4 * MIB, MIB, stall.stream, 0));
	close_all();
	assert_cuda(cudaStreamEndCapture(other.stream, &graph));
}

ON_BOTH_ROUTES(a_rejected_write_leaves_no_trace)
{
	cudaGraph_t graph;

	open_all(staged, NULL, MIB);
	assert_ok(write_at(0, MIB, stall.stream, 0));
	assert_fails(write_at(STREAM - 1, 4 * MIB, stall.stream, 0), -ERANGE, "GPU allocation");
	assert_cuda(cudaStreamBeginCapture(other.stream, cudaStreamCaptureModeGlobal));
	assert_fails(write_at(MIB, MIB, other.stream, 0), -EOPNOTSUPP, "capturing");
	assert_cuda(cudaStreamEndCapture(other.stream, &graph));
	assert_ok(write_at(MIB, MIB, stall.stream, 0));
	read_to(2 * MIB);
	cr_assert_eq(physbuf_reader_lost(reader), 0);
}

ON_BOTH_ROUTES(a_fault_is_reported_and_counted_and_nothing_is_published)
{
	struct physbuf_span span;

	open_all(staged, NULL, MIB);
	assert_ok(write_at(0, MIB, stall.stream, 0));
	assert_ok(physbuf_ring_flush(ring, WAIT_MS));
	assert_cuda(launch_late_fault(50000, stall.stream));
	assert_ok(write_at(MIB, 5 * MIB, stall.stream, 0));
	assert_ok(write_at(6 * MIB, MIB, other.stream, 0));
	assert_fails(physbuf_ring_finish(ring), -EIO, "faulted");
	assert_ok(physbuf_ring_finish(ring));
	read_to(MIB);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, WAIT_MS), -ENODATA);
	cr_assert_eq(physbuf_reader_lost(reader), 6 * MIB);
}
