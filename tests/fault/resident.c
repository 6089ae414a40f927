/* SPDX-License-Identifier: MIT */
/* A resident kernel's reader, with the CPU running physbuf_ring.cuh in the kernel's place. */
#include <signal.h>

#include "machine.h"
#include "ring/ring.h"
#include "support/eventually.h"
#include "support/process.h"

#define __device__ /* NOLINT(bugprone-reserved-identifier) */

static void physbuf_load_(const uint64_t *pair, uint64_t *low, uint64_t *high)
{
	*low = __atomic_load_n(&pair[0], __ATOMIC_SEQ_CST);
	*high = __atomic_load_n(&pair[1], __ATOMIC_SEQ_CST);
}

#define physbuf_load_acquire_ physbuf_load_
#define physbuf_load_cached_ physbuf_load_
#define physbuf_store_(word, value) __atomic_store_n((word), (value), __ATOMIC_SEQ_CST)
#define physbuf_fence_() __atomic_thread_fence(__ATOMIC_SEQ_CST)

/* So fast a clock that every poll also reads the state. */
static uint64_t physbuf_cycles_(void)
{
	static uint64_t cycles;

	return cycles += GIB;
}

#include <physbuf_ring.cuh>

/* These come last, as the parameters of the headers above would shadow their variables. */
#include "scratch.h"
#include "support/ring.h"

static struct physbuf_gpu_reader kernel;
static void *descriptor;

static void set_up(void)
{
	scratch_create();
	load_driver();
}

static void tear_down(void)
{
	close_ring();
	scratch_remove();
}

TestSuite(resident, .init = set_up, .fini = tear_down, .timeout = 300);

static void hand_over(void)
{
	assert_ok(physbuf_reader_gpu_descriptor(reader, 0, &descriptor));
	cr_assert_eq(physbuf_gpu_reader_open(&kernel, descriptor), 0);
}

static void kernel_reads(uint64_t block)
{
	cr_assert_eq(physbuf_gpu_reader_poll(&kernel, &span), 0);
	cr_assert_eq(span.position, block * BLOCK);
	cr_assert(span_matches(&span));
	cr_assert_eq(physbuf_gpu_reader_release(&kernel, &span), 0);
}

/* Version 1, for a lossy reader at block 1 of a card's ring. The addresses are left out. */
static const uint64_t version_1[20] = {
	0x0000000152474250, 0x40000, 0x100, 0x10000, [16] = 0x10000,
};

Test(resident, the_library_writes_version_1_and_the_header_reads_it)
{
	_Alignas(16) uint64_t words[ARRAY_SIZE(version_1)];

	assert_ok(physbuf_openf(&buf, "anon:%zu", RING));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, 256));
	write_blocks(1, BLOCK);
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_LOSSY));
	hand_over();
	memcpy(words, descriptor, sizeof(words));
	cr_assert_eq(words[4], (uintptr_t)physbuf_data(buf));
	cr_assert_eq(*(uint64_t *)words[6], BLOCK, "that is not the published position");
	words[4] = words[6] = 0;
	cr_assert_arr_eq(words, version_1, sizeof(words));

	words[4] = (uintptr_t)physbuf_data(buf);
	words[6] = (uintptr_t)&ring->map.control->published;
	cr_assert_eq(physbuf_gpu_reader_open(&kernel, words), 0);
	write_blocks(1, BLOCK);
	kernel_reads(1);
	cr_assert_eq(words[16], 2 * BLOCK);

	words[0] += (uint64_t)1 << 32;
	cr_assert_eq(physbuf_gpu_reader_open(&kernel, words), -EPROTONOSUPPORT);
	cr_assert_eq(physbuf_gpu_reader_open(&kernel, physbuf_data(buf)), -EINVAL);
	cr_assert_eq(physbuf_gpu_reader_open(&kernel, NULL), -EINVAL);
}

#define HELD_MAX 3

/* A reader on the CPU, which is given the same calls as the kernel's. */
struct twin {
	struct physbuf_reader *reader;
	struct physbuf_span held[HELD_MAX];
	size_t acquired, released;
	uint64_t good, stale;
};

static int both_acquire(struct twin *twin)
{
	struct physbuf_span *expected = &twin->held[twin->acquired % HELD_MAX];
	int ret = physbuf_reader_acquire(twin->reader, expected, 0);

	require(physbuf_gpu_reader_poll(&kernel, &span) == (ret == -ETIMEDOUT ? -EAGAIN : ret));
	require(ret || !memcmp(&span, expected, sizeof(span)));
	twin->acquired += !ret;
	return ret;
}

static void both_release(struct twin *twin)
{
	const struct physbuf_span *oldest = &twin->held[twin->released++ % HELD_MAX];
	bool matches = span_matches(oldest);
	int ret = physbuf_gpu_reader_release(&kernel, oldest);

	require(ret == physbuf_reader_release(twin->reader, oldest) && (ret || matches));
	*(ret ? &twin->stale : &twin->good) += oldest->size;
}

/* Returns the bytes that were stale. */
static uint64_t compare_with_the_cpu(uint64_t seed)
{
	const size_t size = 16 * KIB, block = 8 * (1 + random_below(&seed, 600));
	const size_t lead = random_below(&seed, 2) * 2 * KIB;
	struct twin twin = { 0 };
	uint64_t published = 0;

	close(open_shareable(&buf, size));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, lead));
	assert_ok(physbuf_reader_open(&reader, ring, block, PHYSBUF_READER_LOSSY));
	assert_ok(physbuf_reader_open(&twin.reader, ring, block, PHYSBUF_READER_LOSSY));
	hand_over();

	for (int step = 0; step < 300; step++) {
		uint64_t choice = random_below(&seed, 3), held = twin.acquired - twin.released;
		struct physbuf_span claim;

		if (choice == 0) {
			require(!physbuf_ring_claim(ring, &claim, 8 + 8 * random_below(&seed, 900),
						    0));
			card_write(buf, published, published + claim.size + lead);
			require(!physbuf_ring_publish(ring, published += claim.size));
		} else if (choice == 1 && held < HELD_MAX) {
			both_acquire(&twin);
		} else if (held) {
			both_release(&twin);
		}
	}

	if (random_below(&seed, 2))
		assert_ok(physbuf_ring_finish(ring));
	physbuf_ring_close(ring);
	ring = NULL;
	do
		if (twin.acquired - twin.released == HELD_MAX)
			both_release(&twin);
	while (!both_acquire(&twin));
	while (twin.released < twin.acquired)
		both_release(&twin);

	cr_assert_eq(physbuf_reader_lost(reader), physbuf_reader_lost(twin.reader));
	cr_assert_eq(twin.good + kernel.lost, published);
	physbuf_reader_close(twin.reader);
	close_ring();
	return twin.stale;
}

Test(resident, it_gives_the_same_spans_errors_and_loss_as_a_reader_on_the_cpu)
{
	uint64_t stale = 0;

	for (uint64_t seed = 0; seed < 100; seed++)
		stale += compare_with_the_cpu(seed << 32);
	cr_assert_gt(stale, 0);
}

/* Sleep as a writer does, but with no timeout to cover for a missing wake-up. */
static void check_writer_is_woken(uint64_t block)
{
	_Atomic uint32_t *futex = &ring->map.control->space_futex;
	uint32_t prepared;

	write_blocks(RING / BLOCK, BLOCK);
	assert_fails(physbuf_ring_claim(ring, &span, 1, 0), -ETIMEDOUT, "held");
	for (size_t i = 0; i < RING / BLOCK; i++) {
		prepared = pb_wait_prepare(futex);
		kernel_reads(block + i);
		while (*futex == prepared)
			pb_wait(futex, prepared, 1000 * PB_MILLISECOND);
	}
}

Test(resident, a_release_wakes_the_writer_even_after_a_pause_in_the_stream)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	hand_over();
	check_writer_is_woken(0);
	usleep(150000);
	check_writer_is_woken(RING / BLOCK);
}

Test(resident, a_kernel_learns_of_the_writers_death)
{
	int fd = open_shareable(&buf, RING), status;
	pid_t writer = fork();

	if (!writer) {
		require(!physbuf_open_fd(&buf, fd, "cuda=off"));
		require(!physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CARD, 0));
		raise(SIGSTOP);
		require(!physbuf_ring_claim(ring, &span, BLOCK, 0));
		require(!physbuf_ring_publish(ring, BLOCK));
		pause();
	}
	cr_assert_eq(waitpid(writer, &status, WUNTRACED), writer);
	assert_ok(physbuf_ring_open(&ring, buf, name));
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_LOSSY));
	hand_over();
	kill(writer, SIGCONT);
	cr_assert_eq(physbuf_gpu_reader_acquire(&kernel, &span), 0);
	kill(writer, SIGKILL);
	cr_assert_eq(waitpid(writer, &status, 0), writer);

	cr_assert_eq(physbuf_gpu_reader_acquire(&kernel, &(struct physbuf_span){ 0 }), -EOWNERDEAD);
	cr_assert_eq(physbuf_gpu_reader_release(&kernel, &span), 0);
	cr_assert_eq(physbuf_reader_lost(reader), 0);
	close(fd);
}

Test(resident, a_card_that_could_outlive_its_writer_unnoticed_is_rejected)
{
	struct physbuf_ring *writer;

	close(open_shareable(&buf, RING));
	assert_ok(physbuf_ring_create(&writer, buf, name, PHYSBUF_WRITER_CARD, BLOCK));
	assert_ok(physbuf_ring_open(&ring, buf, name));
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	assert_fails(physbuf_reader_gpu_descriptor(reader, 0, &descriptor), -EOPNOTSUPP, "outlive");
	physbuf_ring_close(writer);
}

Test(resident, the_host_counts_drops_and_an_exceeded_lead)
{
	open_ring(PHYSBUF_WRITER_CARD, BLOCK, PHYSBUF_READER_LOSSY);
	hand_over();
	write_blocks(1, BLOCK);
	assert_ok(physbuf_ring_drop(ring, 8, false));
	kernel_reads(0);
	cr_assert_eq(physbuf_reader_lost(reader), 8);
	cr_assert_eq(physbuf_ring_publish(ring, 6 * BLOCK), -EOVERFLOW);
	cr_assert_eq(physbuf_reader_lost(reader), 8 + BLOCK);
}

Test(resident, a_kernel_never_gets_what_a_card_did_not_claim)
{
	open_ring(PHYSBUF_WRITER_CARD, 0, PHYSBUF_READER_LOSSY);
	hand_over();
	cr_assert_eq(physbuf_ring_publish(ring, BLOCK), -EOVERFLOW);
	cr_assert_eq(physbuf_gpu_reader_poll(&kernel, &span), -EAGAIN);
	cr_assert_eq(physbuf_reader_lost(reader), 0);
	write_blocks(1, BLOCK);
	kernel_reads(1);
	cr_assert_eq(physbuf_reader_lost(reader), BLOCK);

	physbuf_reader_close(reader);
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_LOSSY));
	assert_fails(physbuf_reader_gpu_descriptor(reader, 0, &descriptor), -EOPNOTSUPP, "holes");
}

Test(resident, a_second_launch_resumes_after_the_last_release)
{
	struct physbuf_span first;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_LOSSY);
	write_blocks(6, BLOCK);
	read_block(2, 2);
	hand_over();
	kernel_reads(3);
	cr_assert_eq(physbuf_gpu_reader_poll(&kernel, &first), 0);
	cr_assert_eq(physbuf_gpu_reader_poll(&kernel, &span), 0);
	cr_assert_eq(physbuf_gpu_reader_release(&kernel, &span), -EINVAL);

	cr_assert_eq(physbuf_gpu_reader_open(&kernel, descriptor), 0);
	kernel_reads(4);
	cr_assert_eq(physbuf_gpu_reader_release(&kernel, &first), -EINVAL);
	cr_assert_eq(physbuf_reader_lost(reader), 2 * BLOCK);

	ring->map.control->published = BLOCK;
	cr_assert_eq(physbuf_gpu_reader_poll(&kernel, &span), -EBADMSG);
}

Test(resident, the_descriptor_has_the_addresses_of_the_chosen_gpu)
{
	const uint64_t *words;
	void *data;

	driver->gpus = 2;
	driver->own_addresses = true;
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_reader_gpu_descriptor(reader, 1, &descriptor));
	assert_ok(physbuf_gpu_pointer(buf, 1, &data));
	/* The stand-in's device addresses differ from the CPU's in the top 12 bits. */
	words = (const uint64_t *)((uintptr_t)descriptor << 12 >> 12);
	cr_assert_neq((void *)words, descriptor);
	cr_assert_eq(words[4], (uintptr_t)data);
	cr_assert(words[6] >> 52 && words[7] >> 52);
}

Test(resident, an_interrupt_fails_one_acquire_and_loses_nothing)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	write_blocks(2, BLOCK);
	physbuf_reader_interrupt(reader);
	hand_over();
	cr_assert_eq(physbuf_gpu_reader_acquire(&kernel, &span), -EINTR);
	kernel_reads(0);
	physbuf_reader_interrupt(reader);
	cr_assert_eq(physbuf_gpu_reader_acquire(&kernel, &span), -EINTR);
	cr_assert_eq(physbuf_gpu_reader_open(&kernel, descriptor), 0);
	kernel_reads(1);
}

Test(resident, the_rings_status_follows_the_kernel)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_LOSSY);
	hand_over();
	write_blocks(6, BLOCK);
	assert_ok(physbuf_ring_finish(ring));
	kernel_reads(2);
	eventually(reader->slot->position == 3 * BLOCK);
	cr_assert_eq(reader->slot->lost, 2 * BLOCK);
}

Test(resident, a_tracked_ring_is_rejected_whichever_comes_first)
{
	open_ring(PHYSBUF_WRITER_CARD, 0, PHYSBUF_READER_LOSSY);
	assert_ok(physbuf_ring_track(ring, buf, 0, "rate=1K"));
	assert_fails(physbuf_reader_gpu_descriptor(reader, 0, &descriptor), -EOPNOTSUPP, "tracked");
	close_ring();
	open_ring(PHYSBUF_WRITER_CARD, 0, PHYSBUF_READER_LOSSY);
	hand_over();
	assert_fails(physbuf_ring_track(ring, buf, 0, "rate=1K"), -EOPNOTSUPP, "resident kernel");
}

Test(resident, a_ring_with_frames_is_rejected)
{
	assert_ok(physbuf_openf(&buf, "anon:%zu", RING));
	assert_ok(physbuf_ring_create_ex(&ring, buf, "frames=8", NULL));
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	assert_fails(physbuf_reader_gpu_descriptor(reader, 0, &descriptor), -EOPNOTSUPP, "frames");
}

static uint64_t one_block(void *unused)
{
	(void)unused;
	return BLOCK;
}

static void assert_unsupported(const char *spec, enum physbuf_writer writer, bool needs_sync,
			       const char *words)
{
	assert_ok(physbuf_open(&buf, spec));
	buf->mem.needs_sync = needs_sync;
	assert_ok(physbuf_ring_create(&ring, buf, NULL, writer, 0));
	if (writer == PHYSBUF_WRITER_WATCHED_CARD)
		assert_ok(physbuf_ring_watch(ring, one_block, NULL));
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	assert_fails(physbuf_reader_gpu_descriptor(reader, 0, &descriptor), -EOPNOTSUPP, words);
	assert_contains(physbuf_error(), "physbuf_feed_open()");
	write_blocks(1, BLOCK);
	read_block(0, 0);
	close_ring();
}

Test(resident, a_ring_that_a_kernel_cannot_read_is_left_to_the_cpu)
{
	assert_unsupported("anon:256K,cuda=off", PHYSBUF_WRITER_CPU, false, "cuda=off");
	assert_unsupported("anon:256K", PHYSBUF_WRITER_WATCHED_CARD, false, "watched");
	assert_unsupported("anon:256K", PHYSBUF_WRITER_CPU, true, "synchronization");
}

static int close_inherited(void)
{
	require(physbuf_reader_gpu_descriptor(reader, 0, &descriptor) == -EPERM);
	require(physbuf_reader_lost(reader) == 0);
	close_ring();
	return 0;
}

Test(resident, a_reader_has_one_user)
{
	struct physbuf_feed *feed;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	assert_fails(physbuf_reader_gpu_descriptor(NULL, 0, &descriptor), -EINVAL, "NULL");
	assert_fails(physbuf_reader_gpu_descriptor(reader, 0, NULL), -EINVAL, "address");
	assert_ok(physbuf_feed_open(&feed, reader, 0, 2));
	assert_fails(physbuf_reader_gpu_descriptor(reader, 0, &descriptor), -EBUSY, "feed");
	assert_fails(physbuf_feed_open(&feed, reader, 0, 2), -EBUSY, "feed");
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -EBUSY, "feed");
	physbuf_feed_close(feed);
	write_blocks(2, BLOCK);
	acquire_block(0, 0);
	assert_fails(physbuf_reader_gpu_descriptor(reader, 0, &descriptor), -EBUSY, "span");
	assert_ok(physbuf_reader_release(reader, &span));

	hand_over();
	assert_fails(physbuf_reader_gpu_descriptor(reader, 0, &descriptor), -EBUSY, "kernel");
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -EBUSY, "kernel");
	assert_fails(physbuf_feed_open(&feed, reader, 0, 2), -EBUSY, "kernel");
	assert_fails(physbuf_reader_seek(reader, 0), -EBUSY, "kernel");
	cr_assert_eq(in_child(close_inherited), 0);
	kernel_reads(1);
}

static void hand_over_and_read(void)
{
	UNHARMED({
		require(!physbuf_openf(&buf, "anon:%zu", RING));
		require(!physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
		require(!physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
		require(!physbuf_ring_claim(ring, &span, BLOCK, 0));
		require(!physbuf_ring_publish(ring, BLOCK));
	});
	if (WORKS(physbuf_reader_gpu_descriptor(reader, 0, &descriptor)))
		require(!physbuf_gpu_reader_open(&kernel, descriptor) &&
			!physbuf_gpu_reader_poll(&kernel, &span));
	else
		UNHARMED(require(!physbuf_reader_acquire(reader, &span, 0)));
	UNHARMED(close_ring());
}

Test(resident, each_call_fails_in_turn)
{
	sweep(hand_over_and_read);
}
