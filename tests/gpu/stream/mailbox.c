/* SPDX-License-Identifier: MIT */
/* Mailboxes with a resident kernel at one end. A store to BAR memory is a real PCIe write. */
#include "mailbox/mailbox.h"

#include "gpu/memory.h"
#include "resident.h"
#include "support/pattern.h"

#define MILLION 1000000
#define TIMEOUT_MS 10000
#define PIECES 512
#define PIECE (4 * KIB)
#define BULK (16 * MIB)

struct channel {
	struct memory memory;
	struct physbuf_mailbox *box;
	void *for_kernel;
};

static struct channel in, out;
static cudaStream_t stream;
static atomic_bool done;

static void open_channel(struct channel *channel, enum kind kind, unsigned int slots)
{
	memory_open(&channel->memory, kind, 64 + 16 * (size_t)slots);
	assert_ok(physbuf_mailbox_create(&channel->box, channel->memory.buf, slots));
	channel->for_kernel = channel->memory.bar.device;
	if (!channel->for_kernel)
		assert_ok(physbuf_gpu_pointer(channel->memory.buf, 0, &channel->for_kernel));
}

static void start_cuda(void)
{
	assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

/* This would hang if closing a mailbox left its kernel running. */
static void close_all(void)
{
	physbuf_mailbox_close(in.box);
	assert_cuda(cudaStreamSynchronize(stream));
	physbuf_mailbox_close(out.box);
	memory_close(&in.memory);
	memory_close(&out.memory);
}

TestSuite(mailbox, .init = start_cuda, .fini = close_all, .timeout = 30);

static void start_echo(void)
{
	assert_cuda(launch_echo(in.for_kernel, out.for_kernel, out.box->next, stream));
}

static void send_range(uint32_t first, uint32_t last)
{
	for (uint32_t n = first; n <= last; n++)
		if (physbuf_mailbox_send(in.box, NUMBERED(n)))
			cr_assert_fail("%s", physbuf_error());
}

/* This asserts only on failure, because a passing assertion is too slow for a million messages. */
static uint64_t receive(void)
{
	uint64_t message = 0;

	if (physbuf_mailbox_receive(out.box, &message, TIMEOUT_MS))
		cr_assert_fail("%s", physbuf_error());
	return message;
}

static void expect_range(uint32_t first, uint32_t last)
{
	for (uint32_t n = first; n <= last; n++)
		if (receive() != NUMBERED(n))
			cr_assert_fail("message %u is wrong", n);
}

static void expect_end(uint64_t missed)
{
	uint64_t message;

	assert_ok(physbuf_mailbox_stop(in.box));
	cr_assert_eq(receive(), missed);
	assert_fails(physbuf_mailbox_receive(out.box, &message, TIMEOUT_MS), -ENODATA, "stopped");
	cr_assert_eq(physbuf_mailbox_missed(out.box), 0);
}

struct copier {
	struct memory direct, staged, gpu;
	atomic_int rounds;
};

/*
 * Copy to the GPU by the staged route, back by the direct route, and in part by the gather kernel.
 */
static bool copy_round(struct copier *copier, uint64_t seed)
{
	char *direct = copier->direct.data, *gpu = copier->gpu.data;
	struct physbuf_copy_op ops[PIECES];

	pattern_fill(copier->staged.data, BULK, seed);
	if (physbuf_copy(gpu, copier->staged.data, BULK) || physbuf_copy(direct, gpu, BULK) ||
	    pattern_check(direct, BULK, seed) != BULK)
		return false;

	memset(direct, 0, 2 * PIECES * PIECE);
	for (size_t i = 0; i < PIECES; i++)
		ops[i] = (struct physbuf_copy_op){ direct + 2 * i * PIECE, gpu + i * PIECE, PIECE };
	if (physbuf_copy_batch_async(ops, PIECES, NULL) || cudaStreamSynchronize(NULL))
		return false;
	for (size_t i = 0; i < PIECES; i++)
		if (memcmp(ops[i].dst, copier->staged.data + i * PIECE, PIECE) != 0)
			return false;
	return true;
}

static void *keep_copying(void *context)
{
	struct copier *copier = context;

	while (!done) {
		if (!copy_round(copier, (uint64_t)copier->rounds))
			return strdup(physbuf_error());
		copier->rounds++;
	}
	return NULL;
}

static void a_million_beside_copies(enum kind kind)
{
	struct copier copier = { .rounds = 0 };
	pthread_t thread;
	void *failure;

	open_channel(&in, kind, 16);
	open_channel(&out, BUFFER, 16);
	memory_open(&copier.direct, BUFFER, BULK);
	memory_open(&copier.staged, STAGED_BUFFER, BULK);
	memory_open(&copier.gpu, GPU_BUFFER, BULK);
	assert_ok(physbuf_prepare(copier.direct.buf, 0));
	assert_ok(physbuf_prepare(copier.staged.buf, 0));

	start_echo();
	cr_assert_eq(pthread_create(&thread, NULL, keep_copying, &copier), 0);
	for (uint32_t n = 1; n <= MILLION; n += 16) {
		send_range(n, n + 15);
		expect_range(n, n + 15);
	}
	done = true;
	pthread_join(thread, &failure); /* while the kernel is still running */
	cr_assert_null(failure, "a copy failed or was wrong: %s", (char *)failure);
	cr_assert_gt(copier.rounds, 1);
	expect_end(0);

	memory_close(&copier.gpu);
	memory_close(&copier.staged);
	memory_close(&copier.direct);
}

Test(mailbox, a_million_through_host_memory_beside_copies)
{
	a_million_beside_copies(BUFFER);
}

Test(mailbox, a_million_as_pcie_writes_beside_copies)
{
	a_million_beside_copies(WRAPPED_BAR);
}

Test(mailbox, mapped_memory_works_in_both_directions)
{
	open_channel(&in, MAPPED_BUFFER, 16);
	open_channel(&out, MAPPED_BUFFER, 16);
	cr_assert_null(in.box->stream, "the CPU sends by copies");
	start_echo();
	for (uint32_t n = 1; n <= 16000; n += 16) {
		send_range(n, n + 15);
		expect_range(n, n + 15);
	}
	expect_end(0);
}

Test(mailbox, gpu_memory_works_while_a_kernel_occupies_the_default_stream)
{
	open_channel(&in, GPU_BUFFER, 4);
	open_channel(&out, GPU_BUFFER, 4);
	assert_cuda(launch_echo(in.for_kernel, out.for_kernel, 1, NULL));
	for (uint32_t n = 1; n <= 1000; n++) {
		send_range(n, n);
		expect_range(n, n);
	}
	expect_end(0);
}

Test(mailbox, six_messages_in_four_slots_leave_the_last_four_even_after_a_stop)
{
	open_channel(&in, BUFFER, 4);
	open_channel(&out, BUFFER, 8);
	send_range(1, 6);
	assert_ok(physbuf_mailbox_stop(in.box));
	start_echo();
	expect_range(3, 6);
	expect_end(2);
}

/* Check that messages are intact and in order up to number @last. Returns how many arrived. */
static uint64_t count_until(uint32_t last)
{
	uint64_t count = 0;

	for (uint32_t seen = 0; seen != last; count++) {
		uint64_t message = receive();

		if (message != NUMBERED((uint32_t)message) || (uint32_t)message <= seen)
			cr_assert_fail("%#jx follows message %u", (uintmax_t)message, seen);
		seen = (uint32_t)message;
	}
	return count;
}

static void flood_the_kernel(enum kind kind)
{
	uint64_t count;

	open_channel(&in, kind, 2);
	open_channel(&out, BUFFER, 1U << 20);
	start_echo();
	send_range(1, MILLION);
	count = count_until(MILLION);
	cr_assert(count > 2 && count < MILLION, "no race took place: %ju", (uintmax_t)count);
	expect_end(MILLION - count);
}

Test(mailbox, a_flooded_kernel_counts_what_it_missed)
{
	flood_the_kernel(BUFFER);
}

Test(mailbox, a_kernel_flooded_over_pcie_counts_what_it_missed)
{
	flood_the_kernel(WRAPPED_BAR);
}

Test(mailbox, a_flooded_cpu_counts_what_it_missed)
{
	uint64_t count;

	open_channel(&out, BUFFER, 2);
	assert_cuda(launch_flood(out.for_kernel, MILLION, stream));
	count = count_until(MILLION);
	cr_assert_eq(count + physbuf_mailbox_missed(out.box), MILLION);
}

Test(mailbox, a_kernel_stops_even_if_the_card_keeps_sending)
{
	uint64_t deadline = pb_now_ns() + 10 * (uint64_t)1000000000;

	open_channel(&in, BUFFER, 64);
	open_channel(&out, BUFFER, 64);
	start_echo();
	send_range(1, 1000);
	((volatile uint64_t *)in.memory.data)[2] = 1;
	while (cudaStreamQuery(stream) == cudaErrorNotReady && pb_now_ns() < deadline)
		send_range(1, 10000);
	assert_cuda(cudaStreamQuery(stream));
}

Test(mailbox, a_kernel_waits_for_both_halves_of_a_message)
{
	volatile uint64_t *slot;
	uint64_t message;

	open_channel(&in, BUFFER, 4);
	open_channel(&out, BUFFER, 4);
	slot = (uint64_t *)in.memory.data + 8;
	start_echo();
	slot[0] = 0x0000000189abcdef;
	assert_fails(physbuf_mailbox_receive(out.box, &message, 100), -ETIMEDOUT, "100 ms");
	slot[1] = 0x0000000101234567;
	cr_assert_eq(receive(), 0x0123456789abcdef);
}

Test(mailbox, sequence_numbers_wrap_in_a_kernel)
{
	open_channel(&in, BUFFER, 4);
	open_channel(&out, BUFFER, 4);

	/* Put both mailboxes in the state that follows 2^32 - 4 messages. */
	in.box->sent = out.box->sent = UINT32_MAX - 7;
	for (int i = 0; i < 4; i++) {
		assert_ok(physbuf_mailbox_send(in.box, 0));
		assert_ok(physbuf_mailbox_send(out.box, 0));
	}
	out.box->next = UINT32_MAX - 2;

	start_echo();
	for (uint32_t n = 1; n <= 12; n++) {
		send_range(n, n);
		expect_range(n, n);
	}
	expect_end(0);
}

Test(mailbox, a_kernel_rejects_memory_that_is_not_a_mailbox)
{
	uint64_t message;

	open_channel(&in, BUFFER, 4);
	open_channel(&out, BUFFER, 4);
	in.memory.data[4] = 2; /* the version */
	start_echo();
	assert_fails(physbuf_mailbox_receive(out.box, &message, TIMEOUT_MS), -ENODATA,
		     "after message 0");
}
