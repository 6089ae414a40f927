/* SPDX-License-Identifier: MIT */
/* A ring that "physbuf receive" writes feeds a GPU like any other. The link is loopback. */
#include "gpu/memory.h"
#include "recording/command.h"
#include "support/pattern.h"

#define BLOCK MIB
#define BLOCKS 96  /* many laps of both rings */
#define DROP_AT 40 /* the block that follows a drop */
#define DROP 4096

static char far_name[40];
static struct physbuf *buf;
static struct physbuf_ring *near, *far;
static struct physbuf_reader *reader;
static struct physbuf_feed *feed;
static pid_t sender, receiver;

static void end_all(void)
{
	/* After a failure, neither would end by itself. */
	if (sender)
		kill(sender, SIGTERM);
	if (receiver)
		kill(receiver, SIGTERM);
	physbuf_feed_close(feed);
	physbuf_reader_close(reader);
	physbuf_ring_close(far);
	physbuf_ring_close(near);
	physbuf_close(buf);
	tear_down();
}

TestSuite(network, .init = set_up, .fini = end_all, .timeout = 60);

static void open_link(const char *far_memory)
{
	char address[64], options[64];

	snprintf(address, sizeof(address), "tcp://127.%d.%d.1:4795", getpid() / 256 % 256,
		 getpid() % 256);
	snprintf(far_name, sizeof(far_name), "%s-far", ring_name);
	snprintf(options, sizeof(options), "name=%s", ring_name);
	assert_ok(physbuf_openf(&buf, "anon:8M,name=%s", ring_name));
	assert_ok(physbuf_ring_create_ex(&near, buf, options, "datatype=ci16_le\nsource=Vela"));
	sender = START("send", "--key", "key", ring_name, address);
	assert_ok(physbuf_ring_wait_readers(near, 1, WAIT_MS));
	receiver = START("receive", "--key", "key", "--memory", far_memory, address, far_name);
	assert_ok(physbuf_ring_attach_wait(&far, far_name, 0, WAIT_MS));
	assert_ok(physbuf_reader_open(&reader, far, BLOCK, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_feed_open(&feed, reader, 0, 4));
}

static void write_block(unsigned int number)
{
	struct physbuf_span span;

	if (number == DROP_AT)
		assert_ok(physbuf_ring_drop(near, DROP, false));
	assert_ok(physbuf_ring_claim(near, &span, BLOCK, WAIT_MS));
	pattern_fill_at(span.data, BLOCK, 1, span.position);
	assert_ok(physbuf_ring_publish(near, span.position + BLOCK));
}

static void check_block(unsigned int number)
{
	static char copy[BLOCK];
	struct cudaPointerAttributes attributes;
	struct physbuf_span span;

	assert_ok(physbuf_feed_acquire(feed, &span, WAIT_MS));
	cr_assert_eq(span.position, number * BLOCK);
	cr_assert_eq(span.size, BLOCK);
	assert_cuda(cudaPointerGetAttributes(&attributes, span.data));
	cr_assert_eq(attributes.type, cudaMemoryTypeDevice);
	assert_cuda(cudaMemcpy(copy, span.data, BLOCK, cudaMemcpyDeviceToHost));
	cr_assert_eq(pattern_check_at(copy, BLOCK, 1, span.position), BLOCK, "block %u", number);
	assert_ok(physbuf_feed_release(feed, &span, NULL));
}

Test(network, the_far_ring_feeds_a_gpu)
{
	const unsigned int in_flight = 8;
	struct physbuf_span span;

	open_link("anon:16M");
	cr_expect_str_eq(physbuf_ring_header(far, "source"), "Vela");
	for (unsigned int i = 0; i < BLOCKS + in_flight; i++) {
		if (i < BLOCKS)
			write_block(i);
		if (i >= in_flight)
			check_block(i - in_flight);
	}
	assert_ok(physbuf_ring_finish(near));
	cr_assert_eq(physbuf_feed_acquire(feed, &span, WAIT_MS), -ENODATA);
	cr_expect_eq(physbuf_reader_lost(reader), DROP);
	assert_ends(sender, 1);
	assert_ends(receiver, 1);
	sender = receiver = 0;
}
