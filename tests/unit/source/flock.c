// SPDX-License-Identifier: MIT
/* A peer that holds the lock on a name, and is stopped or slow. */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "source/source.h"
#include "support/process.h"
#include "support/ring.h"

#define LOCK(kind, name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, (kind), (name) })

static char new_name[32], old_name[32], slow_name[32];

TestSuite(flock, .fini = close_ring, .timeout = 300);

/* Start a process that takes locks as a creator does, and then calls @then. */
static pid_t start_peer(const struct pb_shm_name *const *locks, void (*then)(void))
{
	int ready[2];
	pid_t peer;
	char byte;

	cr_assert_eq(pipe(ready), 0);
	peer = fork();
	if (!peer) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, "peer\033");
		for (; *locks; locks++)
			require(pb_shm_lock(*locks) >= 0);
		close(ready[1]);
		then();
		_exit(0);
	}
	close(ready[1]);
	cr_assert_eq(read(ready[0], &byte, 1), 0);
	close(ready[0]);
	return peer;
}

static void stop(void)
{
	raise(SIGSTOP);
}

/* It works for longer than anyone waits for a peer that does nothing. */
static void work_slowly(void)
{
	for (int second = 0; second < 10; second++) {
		clock_t until = clock() + CLOCKS_PER_SEC / 50;

		while (clock() < until)
			;
		sleep(1);
	}
}

static void *create_ring(void *unused)
{
	require(physbuf_ring_create(&ring, buf, new_name, PHYSBUF_WRITER_CPU, 0) == -ETIMEDOUT);
	require(strstr(physbuf_error(), "has been stopped"));
	return unused;
}

static void *create_after_slow_peer(void *unused)
{
	struct physbuf *created;

	require(!physbuf_openf(&created, "anon:4K,name=%s", slow_name));
	require(!physbuf_unlink(slow_name));
	physbuf_close(created);
	return unused;
}

/* These wait side by side, since each takes seconds. */
Test(flock, a_stopped_peer_is_named_and_a_slow_one_is_waited_for)
{
	const struct pb_shm_name *stopped_locks[] = { LOCK("buffer-lock", new_name),
						      LOCK("buffer-lock", old_name),
						      LOCK("ring-lock", new_name), NULL };
	const struct pb_shm_name *slow_locks[] = { LOCK("buffer-lock", slow_name), NULL };
	struct physbuf *other;
	pthread_t threads[2];
	pid_t stopped, slow;
	char words[64];

	snprintf(new_name, sizeof(new_name), "flock-new-%d", getpid());
	snprintf(old_name, sizeof(old_name), "flock-old-%d", getpid());
	snprintf(slow_name, sizeof(slow_name), "flock-slow-%d", getpid());
	assert_ok(physbuf_openf(&buf, "anon:4K,name=%s", old_name));
	stopped = start_peer(stopped_locks, stop);
	slow = start_peer(slow_locks, work_slowly);

	/* A buffer that exists needs no lock. */
	assert_ok(physbuf_openf(&other, "anon,name=%s", old_name));
	assert_ok(physbuf_unlink(old_name));
	physbuf_close(other);

	pthread_create(&threads[0], NULL, create_ring, NULL);
	pthread_create(&threads[1], NULL, create_after_slow_peer, NULL);
	snprintf(words, sizeof(words), "process %d (peer?) holds", stopped);
	assert_fails(physbuf_openf(&other, "anon:4K,name=%s", new_name), -ETIMEDOUT, words);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);

	kill(stopped, SIGKILL);
	waitpid(stopped, NULL, 0);
	waitpid(slow, NULL, 0);
	for (size_t i = 0; stopped_locks[i]; i++)
		assert_ok(pb_shm_unlink_as(stopped_locks[i], geteuid()));
}
