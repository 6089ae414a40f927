/* SPDX-License-Identifier: MIT */
/* A resident kernel as a ring's reader. It checks every byte of each block. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "gpu/memory.h"
#include "resident.h"
#include "support/ring.h"

#define TIMEOUT_MS 10000

static volatile struct tally *tally;
static cudaStream_t stream;
static void *descriptor;

TestSuite(reader, .fini = close_ring, .timeout = 15);

static void hand_over(void)
{
	assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	assert_cuda(cudaHostAlloc((void **)&tally, sizeof(*tally), cudaHostAllocMapped));
	assert_ok(physbuf_reader_gpu_descriptor(reader, 0, &descriptor));
}

static void launch(struct habits habits)
{
	*tally = (struct tally){ 0 };
	assert_cuda(launch_reader(descriptor, habits, (struct tally *)tally, stream));
}

static void expect_exit(int status, uint64_t good, uint64_t lost)
{
	assert_cuda(cudaStreamSynchronize(stream));
	cr_assert_eq(tally->status, status, "the kernel ended with %d", tally->status);
	cr_assert_eq(tally->wrong, 0, "%ju wrong blocks were released as intact",
		     (uintmax_t)tally->wrong);
	cr_assert_eq(tally->good, good);
	cr_assert_eq(physbuf_reader_lost(reader), lost);
}

/* It uses require(), because a passing assertion is too slow to keep the ring full. */
static void write_anywhere(size_t count, size_t size)
{
	void *bytes = malloc(size);
	struct physbuf_span claim;

	while (count--) {
		require(!physbuf_ring_claim(ring, &claim, size, TIMEOUT_MS));
		stream_fill(bytes, size, claim.position);
		require(!physbuf_copy(claim.data, bytes, size));
		require(!physbuf_ring_publish(ring, claim.position + size));
	}
	free(bytes);
}

/* The ring fits in the GPU's caches and is reused many times, so a stale line would show. */
static void read_a_stream(size_t block)
{
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, block, PHYSBUF_READER_HOLDS));
	hand_over();
	launch((struct habits){ 0 });
	write_anywhere(10000, block);
	write_anywhere(1, 24);
	assert_ok(physbuf_ring_finish(ring));
	expect_exit(-ENODATA, 10000 * block + 24, 0);
	close_ring();
}

Test(reader, a_holding_kernel_gets_every_byte_from_each_kind_of_memory)
{
	const char *const specs[] = { "anon:16K", "gpu:16K", "gpu:16K,mapped" };

	for (size_t i = 0; i < ARRAY_SIZE(specs); i++) {
		assert_ok(physbuf_open(&buf, specs[i]));
		read_a_stream(4 * KIB);
	}
}

Test(reader, blocks_that_wrap_around_come_through_the_mirror_mapping)
{
	close(open_shareable(&buf, 16 * KIB));
	read_a_stream(3000);
}

Test(reader, a_block_that_is_overwritten_while_it_is_held_is_stale)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_LOSSY);
	hand_over();
	write_blocks(1, BLOCK);
	launch((struct habits){ .waits_for_host = true });
	while (!tally->waiting)
		continue;
	write_blocks(5, BLOCK);
	assert_ok(physbuf_ring_finish(ring));
	tally->waiting = false;

	expect_exit(-ENODATA, 4 * BLOCK, 2 * BLOCK);
	cr_assert_eq(tally->torn, 1);
	cr_assert_eq(tally->skipped, BLOCK);
}

static void overrun_the_kernel(enum physbuf_writer writer, size_t lead)
{
	const size_t block = 4 * KIB, size = 8 * block, total = 200000 * block;

	assert_ok(physbuf_openf(&buf, "anon:%zu", size));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, writer, lead));
	assert_ok(physbuf_reader_open(&reader, ring, block, PHYSBUF_READER_LOSSY));
	hand_over();
	launch((struct habits){ .dawdles = true });
	while (!tally->started)
		continue;
	for (uint64_t at = 0; at < total; at += block) {
		require(lead || !physbuf_ring_claim(ring, &span, block, 0));
		stream_fill((char *)physbuf_data(buf) + at % size, block, at);
		require(!physbuf_ring_publish(ring, at + block));
		for (uint64_t end = pb_now_ns() + at / block / 1000 % 8 * 1000; pb_now_ns() < end;)
			continue;
	}
	assert_ok(physbuf_ring_finish(ring));
	assert_cuda(cudaStreamSynchronize(stream));

	expect_exit(-ENODATA, total - tally->stale - tally->skipped, tally->stale + tally->skipped);
	cr_assert(tally->torn && tally->skipped && tally->good > size, "no race took place");
	cr_log_info("%ju blocks intact, %ju stale, of which %ju were torn, and %ju skipped",
		    (uintmax_t)(tally->good / block), (uintmax_t)(tally->stale / block),
		    (uintmax_t)tally->torn, (uintmax_t)(tally->skipped / block));
}

Test(reader, a_kernel_that_a_card_overruns_accepts_no_torn_block)
{
	overrun_the_kernel(PHYSBUF_WRITER_CARD, 4 * KIB);
}

Test(reader, a_kernel_that_the_cpu_overruns_accepts_no_torn_block)
{
	overrun_the_kernel(PHYSBUF_WRITER_CPU, 0);
}

Test(reader, it_holds_back_another_process_and_ends_when_that_dies)
{
	int fd = open_shareable(&buf, 16 * KIB), status;
	char name[32];
	pid_t writer;

	snprintf(name, sizeof(name), "gpu-reader-%d", getpid());
	writer = fork();
	if (!writer) {
		require(!physbuf_open_fd(&buf, fd, NULL));
		require(!physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
		raise(SIGSTOP);
		write_anywhere(5000, 4 * KIB);
		raise(SIGKILL);
	}
	cr_assert_eq(waitpid(writer, &status, WUNTRACED), writer);
	assert_ok(physbuf_ring_open(&ring, buf, name));
	assert_ok(physbuf_reader_open(&reader, ring, 4 * KIB, PHYSBUF_READER_HOLDS));
	hand_over();
	launch((struct habits){ .dawdles = true });
	kill(writer, SIGCONT);
	expect_exit(-EOWNERDEAD, 5000 * 4 * KIB, 0);
	cr_assert(wait(&status) == writer && WTERMSIG(status) == SIGKILL);
}

Test(reader, a_second_launch_resumes_and_close_ends_it)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	hand_over();
	write_blocks(3, BLOCK);
	launch((struct habits){ .blocks = 1 });
	expect_exit(0, BLOCK, 0);

	launch((struct habits){ 0 });
	for (size_t i = 0; i < RING / BLOCK; i++) /* until the kernel has released all three */
		assert_ok(physbuf_ring_claim(ring, &span, BLOCK, TIMEOUT_MS));
	physbuf_reader_close(reader);
	reader = NULL;
	assert_cuda(cudaStreamQuery(stream));
	expect_exit(-ECANCELED, 2 * BLOCK, 0);
}
