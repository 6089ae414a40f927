/* SPDX-License-Identifier: MIT */
/* Rings between this library and a process that runs the real library of release 1.0. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "peer.h"
#include "ring/ring.h"
#include "support/ring.h"

static char name[32];
static struct physbuf_ring_info info;
static pid_t peer;
static int to_peer;

static void set_up(void)
{
	snprintf(name, sizeof(name), "compat-%d", getpid());
	assert_ok(
		physbuf_openf(&buf, "anon:%zu,name=%s,group=%u", PEER_RING_SIZE, name, getegid()));
}

static void tear_down(void)
{
	close_ring();
	pb_ring_remove(name, true);
	physbuf_unlink(name);
}

TestSuite(compat, .init = set_up, .fini = tear_down, .timeout = 300);

/* Returns once the peer is ready, or has exited. */
static void start_peer(const char *library, const char *role)
{
	const char *arguments[] = { (PEER_DIR "/peer"), library, role, name, NULL };
	const char *environment[] = { strcmp(library, "old") ? NULL : "LD_LIBRARY_PATH=" PEER_DIR,
				      NULL };
	posix_spawn_file_actions_t actions;
	int in[2], out[2];
	char byte;

	cr_assert(!pipe2(in, O_CLOEXEC) && !pipe2(out, O_CLOEXEC));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
	cr_assert_eq(posix_spawn(&peer, *arguments, &actions, NULL, (char **)arguments,
				 (char **)environment),
		     0);
	posix_spawn_file_actions_destroy(&actions);
	close(in[0]);
	close(out[1]);
	cr_assert_geq(read(out[0], &byte, 1), 0);
	close(out[0]);
	to_peer = in[1];
}

static void expect_exit(int expected)
{
	int status;

	cr_assert_eq(waitpid(peer, &status, 0), peer);
	cr_assert(WIFEXITED(status) && WEXITSTATUS(status) == expected, "status %#x", status);
}

static void create(const char *more_options)
{
	char options[128];

	snprintf(options, sizeof(options), "name=%s,group=%u%s", name, getegid(), more_options);
	assert_ok(physbuf_ring_create_ex(&ring, buf, options, "note=new"));
}

static void read_from_peer(void)
{
	assert_ok(physbuf_reader_open(&reader, ring, PEER_BLOCK, PHYSBUF_READER_HOLDS));
	close(to_peer);
	for (size_t at = 0; at < PEER_TOTAL; at += PEER_BLOCK) {
		assert_ok(physbuf_reader_acquire(reader, &span, 60000));
		cr_assert(span.position == at && span_matches(&span));
		assert_ok(physbuf_reader_release(reader, &span));
	}
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 60000), -ENODATA);
	expect_exit(0);
}

Test(compat, an_old_writer_feeds_a_new_reader)
{
	start_peer("old", "write");
	assert_ok(pb_ring_status_by_name(name, &info));
	cr_assert(info.state == PHYSBUF_RING_RUNNING && !info.writer_pid);
	assert_fails(physbuf_ring_attach(&ring, name), -EOPNOTSUPP, "libphysbuf 1.0");
	cr_assert_eq(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0), -EBUSY);
	assert_ok(physbuf_ring_open(&ring, buf, name));

	/* The liveness check would hide a wait on the futex that this writer never wakes. */
	cr_assert_not(pb_ring_wait(ring, PB_RING_DATA, 1, pb_deadline(100), NULL));
	cr_assert(pb_has_waiter(&ring->control->data_futex) && !ring->control->block_futex);
	read_from_peer();
}

Test(compat, a_new_writer_feeds_an_old_reader)
{
	uint32_t asleep;

	create("");
	start_peer("old", "read");
	assert_ok(physbuf_ring_wait_readers(ring, 1, 60000));
	assert_ok(physbuf_ring_status(ring, &info));
	cr_assert(info.reader_count == 1 && !info.readers[0].pid);

	while (!((asleep = ring->control->data_futex) & 1))
		usleep(1000);
	for (size_t at = 0; at < PEER_TOTAL; at += span.size) {
		assert_ok(physbuf_ring_claim(ring, &span, PEER_BLOCK / 3, 60000));
		stream_fill(span.data, span.size, span.position);
		assert_ok(physbuf_ring_publish(ring, at + span.size));
		cr_assert_neq(ring->control->data_futex, asleep, "the reader was not woken");
	}
	assert_ok(physbuf_ring_finish(ring));
	expect_exit(0);
}

Test(compat, the_old_library_rejects_frames_and_can_replace_such_a_ring)
{
	create(",frames=4");
	start_peer("old", "read");
	expect_exit(EPROTONOSUPPORT);
	start_peer("old", "write");
	expect_exit(EBUSY);

	assert_ok(physbuf_reader_open(&reader, ring, 0, PHYSBUF_READER_HOLDS));
	write_frame(0, 8, 0);
	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	physbuf_ring_close(ring);
	start_peer("old", "write");
	cr_assert_eq(physbuf_reader_release(reader, &span), -ESTALE);
	physbuf_reader_close(reader);

	/* The old library has left the description behind. */
	assert_ok(physbuf_ring_open(&ring, buf, name));
	cr_assert_null(physbuf_ring_header(ring, "note"));
	read_from_peer();
}

static int is_peers_ring(const struct physbuf_ring_info *listed, void *context)
{
	(void)context;
	return !strcmp(listed->name, name) && listed->writer_pid == peer;
}

Test(compat, an_old_program_with_the_new_library_is_listed_and_can_be_attached)
{
	start_peer("new", "write");
	cr_assert_eq(physbuf_ring_list(is_peers_ring, NULL), 1);
	assert_ok(physbuf_ring_attach(&ring, name));
	read_from_peer();
}
