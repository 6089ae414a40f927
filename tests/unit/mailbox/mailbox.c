/* SPDX-License-Identifier: MIT */
/* Mailboxes with the CPU at both ends, or with the test as a card that follows the manual. */
#include "mailbox/mailbox.h"

#include <sys/wait.h>

#include "buffer/buffer.h"
#include "support/check.h"
#include "support/pattern.h"
#include "support/process.h"
#include "support/stream.h"

static struct physbuf *buf;
static struct physbuf_mailbox *box;
static uint64_t *words, message;

static void create(void)
{
	assert_ok(physbuf_open(&buf, "anon:4K"));
	buf->mem.needs_sync = false; /* it may be set on arm64, but no device is involved */
	words = memset(physbuf_data(buf), 0x11, 4 * KIB);
	assert_ok(physbuf_mailbox_create(&box, buf, 4));
}

static void close_all(void)
{
	physbuf_mailbox_close(box);
	physbuf_close(buf);
}

TestSuite(mailbox, .init = create, .fini = close_all);

static void send_range(uint64_t first, uint64_t last)
{
	while (first <= last)
		assert_ok(physbuf_mailbox_send(box, pattern_word(1, first++)));
}

static void expect_range(uint64_t first, uint64_t last)
{
	for (; first <= last; first++) {
		assert_ok(physbuf_mailbox_receive(box, &message, 0));
		cr_assert_eq(message, pattern_word(1, first), "message %zu", (size_t)first);
	}
}

static void expect_nothing(void)
{
	assert_fails(physbuf_mailbox_receive(box, &message, 0), -ETIMEDOUT, "no message");
}

Test(mailbox, the_layout_is_the_documented_one)
{
	const unsigned char header[64] = { 'P', 'B', 'M', 'B', 1, [8] = 4, [16] = 1 };
	const unsigned char slots[64] = { 1, 2, 3, 4, 1, 0, 0, 0, 5, 6, 7, 8, 1, 0, 0, 0,
					  0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0 };

	assert_ok(physbuf_mailbox_send(box, 0x0807060504030201));
	assert_ok(physbuf_mailbox_send(box, 0));
	assert_ok(physbuf_mailbox_stop(box));
	cr_assert_arr_eq(words, header, 64);
	cr_assert_arr_eq(words + 8, slots, 64);
	cr_assert_eq(words[16], 0x1111111111111111);
}

Test(mailbox, half_a_message_is_not_received)
{
	words[8] = 0x0000000189abcdef;
	expect_nothing();
	words[11] = 0x0000000200000007;
	words[9] = 0x0000000101234567;
	assert_ok(physbuf_mailbox_receive(box, &message, 0));
	cr_assert_eq(message, 0x0123456789abcdef);
	expect_nothing();
}

Test(mailbox, six_messages_in_four_slots_leave_the_last_four)
{
	send_range(1, 6);
	expect_range(3, 6);
	expect_nothing();
	cr_assert_eq(physbuf_mailbox_missed(box), 2);
}

Test(mailbox, only_overwritten_messages_are_lost_when_sequence_numbers_wrap)
{
	uint64_t state = 1, sent = 4, next = 5, missed = 0;

	box->sent = UINT32_MAX - 1003;
	send_range(1, 4);
	box->next = box->sent + 1;
	for (int round = 0; round < 400; round++) {
		uint64_t burst = random_below(&state, 12), taken = 1 + random_below(&state, 4);

		send_range(sent + 1, sent + burst);
		sent += burst;
		if (next + 4 <= sent) {
			missed += sent - 3 - next;
			next = sent - 3;
		}
		taken = MIN(taken, sent + 1 - next);
		expect_range(next, next + taken - 1);
		next += taken;
		cr_assert_eq(physbuf_mailbox_missed(box), missed);
	}
	cr_assert_lt(box->next, 10000);
}

Test(mailbox, a_stop_comes_after_the_messages_and_is_final)
{
	send_range(1, 7);
	assert_ok(physbuf_mailbox_stop(box));
	assert_ok(physbuf_mailbox_stop(box));
	assert_fails(physbuf_mailbox_send(box, 0), -EPIPE, "stopped");
	expect_range(4, 7);
	assert_fails(physbuf_mailbox_receive(box, &message, -1), -ENODATA, "after message 7");
}

Test(mailbox, a_stop_ends_receiving_even_if_the_card_keeps_sending)
{
	words[2] = 1;
	for (uint64_t n = 1; n <= 4; n++) {
		send_range(n, n);
		expect_range(n, n);
	}
	send_range(5, 5);
	assert_fails(physbuf_mailbox_receive(box, &message, -1), -ENODATA, "stopped");
}

Test(mailbox, receive_waits_for_the_whole_timeout)
{
	uint64_t start = pb_now_ns();

	assert_fails(physbuf_mailbox_receive(box, &message, 20), -ETIMEDOUT, "20 ms");
	cr_assert_geq(pb_now_ns() - start, 20000000);
}

Test(mailbox, close_stops_it_but_not_in_a_child)
{
	int status;

	if (!fork()) {
		bool rejected = physbuf_mailbox_send(box, 1) == -EPERM;

		close_all(); /* the memory is not even mapped here */
		_exit(!rejected);
	}
	cr_assert(wait(&status) > 0 && !status);
	cr_assert_eq(words[2], 0);
	physbuf_mailbox_close(box);
	box = NULL;
	cr_assert_eq(words[2], 1);
	physbuf_close(buf);
	buf = NULL;
	cr_assert_not(is_mapped(words));
}

static int close_last_reference(void)
{
	require(is_mapped(words));
	physbuf_mailbox_close(box);
	box = NULL;
	return is_mapped(words);
}

Test(mailbox, the_memory_outlives_physbuf_close_until_the_mailbox_is_closed)
{
	physbuf_close(buf);
	buf = NULL;
	cr_assert_eq(in_child(close_last_reference), 0);
	send_range(1, 3);
	expect_range(1, 3);
	cr_assert_eq(close_last_reference(), 0);
}

static void check_wrapped_is_rejected(size_t offset, const char *options, int error,
				      const char *why)
{
	_Alignas(16) static char memory[256] = "untouched";
	struct physbuf_mailbox *other = NULL;
	struct physbuf *wrapped;

	assert_ok(physbuf_wrap(&wrapped, memory + offset, 128, options));
	assert_fails(physbuf_mailbox_create(&other, wrapped, 4), error, why);
	cr_assert_str_eq(memory, "untouched");
	physbuf_close(wrapped);
}

Test(mailbox, memory_that_needs_sync_is_accepted_once_cuda_has_registered_it)
{
	physbuf_mailbox_close(box);
	buf->mem.needs_sync = true;
	buf->cuda.state = PHYSBUF_CUDA_REGISTERED;
	assert_ok(physbuf_mailbox_create(&box, buf, 4));
	buf->cuda.state = PHYSBUF_CUDA_UNTRIED;
}

Test(mailbox, bad_input_is_rejected)
{
	struct physbuf_mailbox *other = NULL;

	assert_fails(physbuf_mailbox_create(&other, buf, 0), -EINVAL, "power of two");
	assert_fails(physbuf_mailbox_create(&other, buf, 3), -EINVAL, "3 slots");
	assert_fails(physbuf_mailbox_create(&other, buf, 1U << 31), -EINVAL, "up to");
	assert_fails(physbuf_mailbox_create(&other, buf, 256), -ERANGE, "needs 4160 bytes");
	assert_fails(physbuf_mailbox_create(&other, NULL, 4), -EINVAL, "NULL");
	assert_fails(physbuf_mailbox_create(NULL, buf, 4), -EINVAL, "address");
	check_wrapped_is_rejected(8, NULL, -EINVAL, "16 bytes");
	check_wrapped_is_rejected(0, "readonly", -EACCES, "readonly");
	buf->mem.needs_sync = true;
	assert_fails(physbuf_mailbox_create(&other, buf, 4), -EOPNOTSUPP, "coherent");
	cr_assert_null(other);

	assert_fails(physbuf_mailbox_send(NULL, 0), -EINVAL, "NULL");
	assert_fails(physbuf_mailbox_receive(NULL, &message, 0), -EINVAL, "NULL");
	assert_fails(physbuf_mailbox_receive(box, NULL, 0), -EINVAL, "address");
	assert_fails(physbuf_mailbox_stop(NULL), -EINVAL, "NULL");
	cr_assert_eq(physbuf_mailbox_missed(NULL), 0);
	physbuf_mailbox_close(NULL);
}
