/* SPDX-License-Identifier: MIT */
/* Feeds with frames, holes, seeks and interrupts. They run wherever those of feed_cases.h do. */
#pragma once

#include "support/camera.h"
#include "support/feed_cases.h"
#include "support/process.h"

static void open_frame_feed(const char *route, const char *options, size_t block,
			    unsigned int depth)
{
	open_memory(route, RING);
	assert_ok(physbuf_ring_create_ex(&ring, buf, options, CAMERA_HEADER));
	assert_ok(physbuf_reader_open(&reader, ring, block, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_feed_open(&feed, reader, 0, depth));
}

static int drain_camera(const struct camera *camera, struct camera_tally *tally, bool by_frames)
{
	static char copy[RING];
	int ret;

	while (!(ret = physbuf_feed_acquire_many(feed, &span, 16, 0))) {
		assert_ok(physbuf_copy(copy, span.data, span.size));
		if (by_frames)
			camera_check_frame(camera, reader, &span);
		/* Only the first block of a span may follow a loss. */
		for (size_t i = 0; !by_frames && i < camera->count; i++)
			cr_assert(!camera->frames[i].missing ||
				  camera->frames[i].position < span.position + 1024 ||
				  camera->frames[i].position >= span.position + span.size);
		camera_check_span(camera, tally, &span, copy);
		assert_ok(physbuf_feed_release(feed, &span, NULL));
	}
	return ret;
}

static void feed_camera(const char *route, size_t block)
{
	struct camera_tally tally = { 0 };
	static struct camera camera;
	int ret;

	camera = (struct camera){ 0 };
	open_frame_feed(route, "frames=32,max_frame=6000", block, 64);
	while (camera.count < CAMERA_FRAMES)
		if (camera_shoot(&camera, ring, 0))
			cr_assert_eq(drain_camera(&camera, &tally, !block), -ETIMEDOUT);
	assert_ok(physbuf_ring_finish(ring));
	while ((ret = drain_camera(&camera, &tally, !block)) == -ETIMEDOUT)
		continue;
	cr_assert_eq(ret, -ENODATA);
	cr_assert_eq(physbuf_reader_lost(reader), camera_loss(&camera, block));
	cr_assert_eq(tally.good + tally.skipped, camera.end + camera.missing);
	cr_assert(block ? tally.spans < camera.end / block / 2 : tally.spans == CAMERA_FRAMES);
	close_feed();
}

Test(merging, feeds_of_frames_and_of_blocks_account_for_every_byte_of_a_camera)
{
	for_each_route(route) {
		feed_camera(*route, 0);
		feed_camera(*route, 1024);
	}
}

Test(merging, padding_between_frames_is_no_loss)
{
	const size_t slot = 61440, image = 57600;

	for_each_route(route) {
		open_frame_feed(*route, "writer=card,lead=60K,frames=8,max_frame=60K", 0, 4);
		for (uint64_t at = 0; at < 12 * slot; at += slot) {
			card_write(buf, at, at + image);
			assert_ok(physbuf_ring_publish_frame(
				ring, &(struct physbuf_frame){ at, .size = image }));
			assert_ok(physbuf_ring_pad(ring, slot - image));
			take_many(1, at, image, 0);
		}
		cr_assert_eq(physbuf_reader_lost(reader), 0);
		close_feed();
	}
}

Test(merging, a_frame_on_the_gpu_keeps_its_record)
{
	struct physbuf_frame frame;
	struct physbuf_span first;

	open_frame_feed(routes[0], "frames=2,max_frame=1K", 0, 2);
	write_frame(0, 24, 8);
	assert_ok(physbuf_feed_acquire(feed, &first, WAIT_MS));
	for (int i = 0; i < 10; i++) {
		write_frame(0, 16, 0);
		assert_ok(physbuf_feed_acquire(feed, &span, WAIT_MS));
		assert_ok(physbuf_feed_release(feed, &span, NULL));
	}
	assert_ok(physbuf_reader_frame(reader, first.position, &frame));
	cr_assert(frame.size == 24 && frame.missing == 8 && has_arrived(&first));
	cr_assert_eq(physbuf_reader_frame(reader, 24, &frame), -ESTALE);
}

Test(merging, a_feed_needs_max_frame_and_keeps_its_reader_from_seeking)
{
	open_described("frames=2", NULL, 0, PHYSBUF_READER_HOLDS);
	assert_fails(physbuf_feed_open(&feed, reader, 0, 2), -EINVAL, "max_frame=");
	close_ring();

	open_holding_feed(routes[0], 8 * SMALL, SMALL, 2);
	assert_fails(physbuf_reader_seek(reader, 0), -EBUSY, "feed");
	physbuf_feed_close(feed);
	feed = NULL;
	assert_ok(physbuf_reader_seek(reader, 0));
}

static void *interrupt_wait(void *waiter)
{
	await_sleep(*(pid_t *)waiter);
	physbuf_reader_interrupt(reader);
	return NULL;
}

static void expect_interrupted_wait(void)
{
	pid_t waiter = gettid();
	pthread_t thread;

	cr_assert_eq(pthread_create(&thread, NULL, interrupt_wait, &waiter), 0);
	assert_fails(physbuf_feed_acquire(feed, &span, -1), -EINTR, "interrupt");
	pthread_join(thread, NULL);
}

Test(merging, an_interrupt_ends_one_acquire_of_a_feed_and_loses_nothing)
{
	for_each_route(route) {
		struct physbuf_span held[2];

		open_holding_feed(*route, 8 * SMALL, SMALL, 2);
		expect_interrupted_wait();
		write_blocks(3, SMALL);
		assert_ok(physbuf_feed_acquire(feed, &held[0], WAIT_MS));
		physbuf_reader_interrupt(reader);
		cr_assert_eq(physbuf_feed_acquire(feed, &span, WAIT_MS), -EINTR);
		assert_ok(physbuf_feed_acquire(feed, &held[1], WAIT_MS));
		expect_interrupted_wait();
		assert_ok(physbuf_feed_release(feed, &held[0], NULL));
		assert_ok(physbuf_feed_acquire(feed, &span, WAIT_MS));
		cr_assert(span.position == 2 * SMALL && !physbuf_reader_lost(reader));
		close_feed();
	}
}

Test(merging, a_feed_works_from_an_attached_ring)
{
	struct physbuf_ring *attached;
	char name[32];

	snprintf(name, sizeof(name), "feed-%d", getpid());
	assert_ok(physbuf_openf(&buf, "anon:%zu,name=%s", RING, name));
	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_ring_attach(&attached, name));
	assert_ok(physbuf_unlink(name));
	assert_ok(physbuf_reader_open(&reader, attached, 3 * BLOCK, PHYSBUF_READER_HOLDS));
	physbuf_ring_close(attached);
	assert_ok(physbuf_feed_open(&feed, reader, 0, 2));
	for (uint64_t i = 0; i < 3; i++) {
		write_blocks(1, 3 * BLOCK);
		assert_ok(physbuf_feed_acquire(feed, &span, WAIT_MS));
		cr_assert(span.position == i * 3 * BLOCK && has_arrived(&span));
		assert_ok(physbuf_feed_release(feed, &span, NULL));
	}
}
