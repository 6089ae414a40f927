/* SPDX-License-Identifier: MIT */
/* When a waiter is woken, and when it spins. */
#include "ring/ring.h"

#include <sched.h>

#include "support/eventually.h"
#include "support/ring.h"

TestSuite(ring_wait, .fini = close_ring, .timeout = 300);

static void *acquire_one(void *unused)
{
	require(!physbuf_reader_acquire(reader, &span, -1));
	return unused;
}

Test(ring_wait, a_reader_is_woken_only_when_its_block_is_complete)
{
	pthread_t thread;
	uint32_t asleep;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	write_blocks(1, BLOCK / 8);
	cr_assert_eq(pthread_create(&thread, NULL, acquire_one, NULL), 0);
	eventually(ring->map.control->wake_at == BLOCK);
	asleep = ring->map.control->data_futex;
	write_blocks(6, BLOCK / 8);
	cr_assert_eq(ring->map.control->data_futex, asleep);
	write_blocks(1, BLOCK / 8);
	cr_assert_neq(ring->map.control->data_futex, asleep);
	cr_assert_eq(pthread_join(thread, NULL), 0);
}

/* A spin for position 0 succeeds at once, so it shows whether the waiter would have spun. */
static bool spins(struct pb_spin *spin)
{
	return pb_ring_spin(ring, PB_RING_DATA, 0, spin);
}

static void stay_on_this_cpu(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	cr_assert_eq(sched_setaffinity(0, sizeof(set), &set), 0);
}

Test(ring_wait, a_reader_spins_only_if_the_writer_is_on_another_cpu)
{
	struct pb_spin spin = { 0 };

	stay_on_this_cpu();
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	cr_assert_not(spins(&spin), "the writer's CPU is unknown");
	write_blocks(1, BLOCK);
	cr_assert_eq(ring->map.control->writer_cpu, (uint32_t)sched_getcpu() + 1);
	cr_assert_not(spins(&spin));
	ring->map.control->writer_cpu++;
	cr_assert(spins(&spin));
}

Test(ring_wait, spinning_stops_in_a_slow_stream_and_resumes_in_a_busy_one)
{
	struct pb_spin spin = { 0 };
	int in_vain = 0, slept = 0;

	stay_on_this_cpu();
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	ring->map.control->writer_cpu = (uint32_t)sched_getcpu() + 2;
	for (int i = 0; i < 5000; i++) {
		in_vain += !spin.skips;
		cr_assert_not(pb_ring_spin(ring, PB_RING_DATA, BLOCK, &spin));
	}
	cr_assert_lt(in_vain, 50);
	for (int i = 0; i < 5000; i++)
		slept += !spins(&spin);
	cr_assert(slept < 256 && !spin.penalty);
}

Test(ring_wait, the_message_of_an_empty_poll_is_replaced_like_any_other)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT);
	assert_fails(physbuf_ring_claim(ring, &span, 0, 0), -EINVAL, "0 bytes");
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT);
	close_ring();
	assert_contains(physbuf_error(), "position 65536 was not published in 0 ms");
}
