/* SPDX-License-Identifier: MIT */
/* A ring shared between processes, some of which die, and its control block as untrusted input. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "ring/ring.h"
#include "support/pattern.h"
#include "support/ring.h"

static char name[32], path[128];
static int memory, ready_pipe[2];

static void set_up(void)
{
	snprintf(name, sizeof(name), "test-%d", getpid());
	snprintf(path, sizeof(path), "/dev/shm/physbuf.%u.ring.%s", geteuid(), name);
	memory = open_shareable(&buf, RING);
	cr_assert_eq(pipe(ready_pipe), 0);
}

static void tear_down(void)
{
	close_ring();
	unlink(path);
	physbuf_ring_remove(name, true);
}

TestSuite(ring_shared, .init = set_up, .fini = tear_down, .timeout = 300);

static void tell_parent(void)
{
	require(write(ready_pipe[1], "", 1) == 1);
}

/* Run @role in a child with its own buffer handle, and wait until it reports that it is ready. */
static pid_t spawn(void (*role)(uint64_t argument), uint64_t argument)
{
	pid_t child = fork();
	char byte;

	cr_assert_geq(child, 0);
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close_ring();
		require(!physbuf_open_fd(&buf, memory, NULL));
		role(argument);
		_exit(0);
	}
	cr_assert(readable(ready_pipe[0], 60000) && read(ready_pipe[0], &byte, 1) == 1);
	return child;
}

/* The child must still be running, because it reports a failure by exiting. */
static void kill_child(pid_t child)
{
	int status;

	kill(child, SIGKILL);
	cr_assert_eq(waitpid(child, &status, 0), child);
	cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL, "status %#x", status);
}

static void attach(size_t block, enum physbuf_reader_mode mode)
{
	require(!physbuf_ring_open(&ring, buf, name));
	require(!physbuf_reader_open(&reader, ring, block, mode));
}

static void detach(void)
{
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	reader = NULL;
	ring = NULL;
}

/* A holding reader that never reads. It forks a child that lives until the test ends. */
static void stuck_reader(uint64_t test)
{
	attach(BLOCK, PHYSBUF_READER_HOLDS);
	if (!fork()) {
		tell_parent();
		while (!kill((pid_t)test, 0) && !access(path, F_OK))
			usleep(10000);
		_exit(0);
	}
	pause();
}

Test(ring_shared, a_dead_reader_unblocks_the_writer_even_if_its_child_lives)
{
	pid_t child;
	int space;

	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	child = spawn(stuck_reader, (uint64_t)getpid());
	write_blocks(4, BLOCK);
	assert_ok(physbuf_ring_fd(ring, &space));
	assert_fails(physbuf_ring_claim(ring, &span, BLOCK, 200), -ETIMEDOUT, "slowest reader");
	kill_child(child);
	cr_assert(readable(space, 30000));
	write_blocks(1, BLOCK);
}

/* Create the ring, tell the parent, and then write one block for each SIGUSR1. */
static void prompted_writer(uint64_t lead)
{
	sigset_t prompt;

	sigemptyset(&prompt);
	sigaddset(&prompt, SIGUSR1);
	sigprocmask(SIG_BLOCK, &prompt, NULL);
	require(!physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CARD, lead));
	tell_parent();
	while (sigwaitinfo(&prompt, NULL) == SIGUSR1) {
		require(!physbuf_ring_claim(ring, &span, BLOCK, 0));
		stream_fill(span.data, span.size, span.position);
		require(!physbuf_ring_publish(ring, span.position + span.size));
	}
}

Test(ring_shared, a_descriptor_reports_the_data_and_the_death_of_a_remote_writer)
{
	pid_t child = spawn(prompted_writer, 0);
	int fd;

	attach(BLOCK, PHYSBUF_READER_HOLDS);
	assert_fails(physbuf_ring_publish(ring, 8), -EBADF, "only reads");
	assert_ok(physbuf_reader_fd(reader, &fd));
	cr_assert_not(readable(fd, 100));
	kill(child, SIGUSR1);
	cr_assert(readable(fd, 30000));
	acquire_block(0, 0);
	cr_assert_not(readable(fd, 0));

	kill_child(child);
	cr_assert(readable(fd, 30000));
	assert_ok(physbuf_reader_release(reader, &span));
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -EOWNERDEAD, "died");
}

Test(ring_shared, the_first_release_after_a_cards_process_dies_is_stale)
{
	pid_t child = spawn(prompted_writer, BLOCK);

	attach(BLOCK, PHYSBUF_READER_LOSSY);
	kill(child, SIGUSR1);
	assert_ok(physbuf_reader_acquire(reader, &span, 30000));
	kill_child(child);
	assert_fails(physbuf_reader_release(reader, &span), -ESTALE, "writer is gone");
}

Test(ring_shared, a_new_writer_makes_the_old_readers_spans_stale)
{
	struct physbuf_ring *second;

	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	assert_fails(physbuf_ring_create(&second, buf, name, 0, 0), -EBUSY, "has a writer");
	write_blocks(3, BLOCK);
	assert_ok(physbuf_ring_finish(ring));
	physbuf_ring_close(ring);
	read_block(0, 0);
	acquire_block(1, 0);

	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	assert_fails(physbuf_reader_release(reader, &span), -ESTALE, "open the ring again");
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -EOWNERDEAD, "replaced");
	cr_assert_eq(physbuf_reader_lost(reader), 2 * BLOCK);
	physbuf_reader_close(reader);
	reader = NULL;
	cr_assert_eq(access(path, F_OK), 0, "closing the old ring removed the new ring's file");
}

Test(ring_shared, the_file_is_private_and_the_last_user_removes_it)
{
	struct physbuf_ring *other;
	struct stat status;

	umask(0);
	assert_fails(physbuf_ring_open(&other, buf, name), -ENOENT, "no ring named");
	cr_assert_eq(physbuf_ring_create(&other, buf, "../x", 0, 0), -EINVAL);
	assert_ok(physbuf_ring_create(&other, buf, name, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_ring_open(&ring, buf, name));
	physbuf_ring_close(other);
	cr_assert(!stat(path, &status) && (status.st_mode & ALLPERMS) == 0600);
	detach();
	cr_assert_neq(access(path, F_OK), 0);

	cr_assert_eq(symlink("missing", path), 0);
	assert_fails(physbuf_ring_open(&other, buf, name), -EACCES, "link");
	assert_fails(physbuf_ring_create(&other, buf, name, 0, 0), -EACCES, "link");
}

Test(ring_shared, a_buffer_other_than_the_writers_is_rejected)
{
	struct physbuf_ring *other;
	struct physbuf *wrong;

	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	close(open_shareable(&wrong, RING));
	assert_fails(physbuf_ring_open(&other, wrong, name), -EINVAL, "other memory");
	physbuf_close(wrong);
	assert_ok(physbuf_open_fd(&wrong, memory, "size=64K"));
	assert_fails(physbuf_ring_open(&other, wrong, name), -EINVAL, "262144 bytes");
	physbuf_close(wrong);
}

Test(ring_shared, a_forked_child_can_only_close)
{
	int status, fd;

	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, 3 * BLOCK, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_reader_fd(reader, &fd));
	if (!fork()) {
		require(physbuf_ring_claim(ring, &span, 8, 0) == -EPERM);
		require(physbuf_reader_acquire(reader, &span, 0) == -EPERM);
		close_ring();
		_exit(0);
	}
	cr_assert(wait(&status) > 0 && !status);
	write_blocks(4, BLOCK);
	cr_assert_eq(physbuf_ring_claim(ring, &span, 8, 100), -ETIMEDOUT);
	read_block(0, 0);
}

Test(ring_shared, corruption_is_detected_at_open_and_in_use)
{
	struct physbuf_ring *other;

	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_LOSSY));
	write_blocks(2, BLOCK);

	ring->map.description->config.version = 2;
	assert_fails(physbuf_ring_open(&other, buf, name), -EPROTONOSUPPORT, "restart the writer");
	assert_fails(physbuf_ring_create(&other, buf, name, 0, 0), -EBUSY, "has a writer");
	ring->map.description->config.version = PB_RING_VERSION;
	ring->map.description->config.size = 0;
	assert_fails(physbuf_ring_open(&other, buf, name), -EBADMSG, "size");
	read_block(0, 0);

	ring->map.control->published = BLOCK;
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -EBADMSG, "damaged");
	ring->map.control->published = UINT64_MAX;
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -EBADMSG, "damaged");

	/* Slots that no reader has locked are freed like those of dead readers. */
	ring->map.control->holders = UINT64_MAX;
	assert_ok(physbuf_ring_claim(ring, &span, 3 * BLOCK, 30000));
}

Test(ring_shared, an_empty_file_is_rejected_and_then_replaced)
{
	close(open(path, O_CREAT | O_WRONLY, 0600));
	assert_fails(physbuf_ring_open(&ring, buf, name), -EBADMSG, "magic");
	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
}

Test(ring_shared, no_corruption_yields_a_span_outside_the_buffer)
{
	uint64_t seed = 1;
	int spans = 0;

	for (int round = 0; round < 1000; round++) {
		assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, 8));
		assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
		for (int step = 0; step < 16; step++) {
			((uint8_t *)ring->map.control)[random_below(&seed, 20)] =
				(uint8_t)random_below(&seed, 256);
			if (physbuf_reader_acquire(reader, &span, 0))
				continue;
			cr_assert(span.size <= BLOCK && span.offset + span.size <= RING);
			cr_assert_eq(span.data, (char *)physbuf_data(buf) + span.offset);
			cr_assert_neq(physbuf_reader_release(reader, &span), -EINVAL);
			spans++;
		}
		detach();
	}
	cr_assert_gt(spans, 500);
}

static size_t random_block(uint64_t *seed)
{
	return 8 + 8 * random_below(seed, BLOCK / 8);
}

/* Read at most @limit spans. Exit if corrupt data passes as intact, or the loss count is wrong. */
static int check_stream(bool holds, uint64_t limit)
{
	uint64_t start = reader->acquired, good = 0;
	int ret = 0;

	while (limit-- && !(ret = physbuf_reader_acquire(reader, &span, 60000))) {
		bool right = span_matches(&span);

		ret = physbuf_reader_release(reader, &span);
		require(ret ? ret == -ESTALE : right);
		require(!holds || !span.skipped);
		require(!holds || !ret || reader->progress.state == PHYSBUF_RING_REPLACED);
		good += ret ? 0 : span.size;
		require(good + physbuf_reader_lost(reader) == span.position + span.size - start);
		ret = 0;
	}
	return ret;
}

static void endless_reader(uint64_t seed)
{
	tell_parent();
	for (;;) {
		bool holds = random_below(&seed, 2);
		int ret;

		attach(random_block(&seed), holds ? PHYSBUF_READER_HOLDS : PHYSBUF_READER_LOSSY);
		ret = check_stream(holds, random_below(&seed, 100));
		require(!ret || ret == -EOWNERDEAD);
		detach();
		usleep(ret ? 1000 : 0);
	}
}

static void endless_writer(uint64_t seed)
{
	require(!physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	tell_parent();
	for (;;) {
		require(!physbuf_ring_claim(ring, &span, random_block(&seed), 60000));
		stream_fill(span.data, span.size, span.position);
		require(!physbuf_ring_publish(ring, span.position + span.size));
	}
}

Test(ring_shared, readers_and_writers_are_killed_at_random)
{
	uint64_t seed = 7;
	pid_t writer = spawn(endless_writer, 1), readers[3];

	attach(BLOCK, PHYSBUF_READER_HOLDS);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		readers[i] = spawn(endless_reader, i << 32);

	for (uint64_t round = 3; round < 43; round++) {
		uint64_t victim = random_below(&seed, ARRAY_SIZE(readers) + 1);

		/* Whichever process died last, the stream continues for more than one ring size. */
		assert_ok(check_stream(true, 8 + random_below(&seed, 50)));
		usleep((useconds_t)random_below(&seed, 100));
		if (victim < ARRAY_SIZE(readers)) {
			kill_child(readers[victim]);
			readers[victim] = spawn(endless_reader, round << 32);
			continue;
		}
		kill_child(writer);
		cr_assert_eq(check_stream(true, UINT64_MAX), -EOWNERDEAD);
		writer = spawn(endless_writer, round << 32);
		detach();
		attach(BLOCK, PHYSBUF_READER_HOLDS);
	}
	kill_child(writer);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		kill_child(readers[i]);

	/* Closing the ring removes the name's lock file, if a process died while holding it. */
	detach();
}
