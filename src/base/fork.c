/* SPDX-License-Identifier: MIT */
#include "base/base.h"

#include <pthread.h>
#include <stdatomic.h>

#define FDS_MAX (1 << 20) /* the kernel's default for fs.nr_open */

/* Preferring the writer keeps busy threads from starving a fork. */
#define FORK_LOCK_INITIALIZER PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP

static pthread_mutex_t locks[] = { [0 ... PB_ORDER_COUNT - 1] = PTHREAD_MUTEX_INITIALIZER };
static const struct pb_fork_state *_Atomic states[PB_ORDER_COUNT];
static atomic_bool installed;
static unsigned int depth;

static pthread_rwlock_t fork_lock =
	FORK_LOCK_INITIALIZER; /* a fork writes, and those who block it read */
static _Thread_local unsigned int blocks;

static _Atomic uint64_t clofork[FDS_MAX / 64];
static _Atomic size_t clofork_words; /* the rest have never had a bit set */

static void before_fork(void)
{
	for (size_t i = 0; i < PB_ORDER_COUNT; i++) {
		const struct pb_fork_state *state = states[i];

		if (state && state->prepare)
			state->prepare();
	}
	for (size_t i = 0; i < PB_ORDER_COUNT; i++)
		pthread_mutex_lock(&locks[i]);
	pthread_rwlock_wrlock(&fork_lock);
}

static void unlock_all(void)
{
	for (size_t i = PB_ORDER_COUNT; i--;)
		pthread_mutex_unlock(&locks[i]);
}

static void in_parent(void)
{
	pthread_rwlock_unlock(&fork_lock);
	unlock_all();
}

static void close_descriptors(void)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	for (size_t i = 0; i < clofork_words; i++)
		for (uint64_t left = atomic_exchange(&clofork[i], 0); left; left &= left - 1)
			close((int)i * 64 + __builtin_ctzll(left));
	pthread_setcancelstate(cancel_state, NULL);
}

static void in_child(void)
{
	depth++;
	/* Unlocking would fail, because the thread has a new id. */
	fork_lock = (pthread_rwlock_t)FORK_LOCK_INITIALIZER;
	close_descriptors();
	for (size_t i = 0; i < PB_ORDER_COUNT; i++) {
		const struct pb_fork_state *state = states[i];

		if (state && state->child)
			state->child();
	}
	unlock_all();
}

static void install(void)
{
	installed = !pthread_atfork(before_fork, in_parent, in_child);
}

static bool install_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (unlikely(!installed))
		pthread_once(&once, install);
	return installed;
}

int pb_fork_init(void)
{
	return install_once() ? 0 : pb_fail(-ENOMEM, "out of memory for the fork handlers");
}

void pb_fork_register(const struct pb_fork_state *state)
{
	if (likely(states[state->order]))
		return;
	install_once();
	states[state->order] = state;
}

void pb_fork_lock(const struct pb_fork_state *state)
{
	pb_fork_register(state);
	pthread_mutex_lock(&locks[state->order]);
}

void pb_fork_unlock(const struct pb_fork_state *state)
{
	pthread_mutex_unlock(&locks[state->order]);
}

void pb_fork_block(void)
{
	install_once();
	if (!blocks++)
		pthread_rwlock_rdlock(&fork_lock);
}

bool pb_fork_try_block(void)
{
	install_once();
	if (!blocks && pthread_rwlock_tryrdlock(&fork_lock))
		return false;
	blocks++;
	return true;
}

void pb_fork_unblock(void)
{
	if (!--blocks)
		pthread_rwlock_unlock(&fork_lock);
}

bool pb_fork_try_block_leaf(void)
{
	return !pthread_rwlock_tryrdlock(&fork_lock);
}

void pb_fork_unblock_leaf(void)
{
	pthread_rwlock_unlock(&fork_lock);
}

unsigned int pb_fork_depth(void)
{
	install_once();
	return depth;
}

int pb_bad_handle(const void *handle, const char *kind, const char *remedy)
{
	if (!handle)
		return pb_fail(-EINVAL, "the %s is NULL; pass one that was opened", kind);
	return pb_fail(-EPERM,
		       "this %s was opened before a fork, and a child can only close it; %s", kind,
		       remedy);
}

static uint64_t bit_of(int fd)
{
	return (uint64_t)1 << fd % 64;
}

int pb_set_clofork(int fd)
{
	size_t word = (size_t)fd / 64, words = clofork_words;

	if (fd < 0 || fd >= FDS_MAX)
		return fd < 0 ? 0 : -EMFILE;
	clofork[word] |= bit_of(fd);
	while (words <= word && !atomic_compare_exchange_weak(&clofork_words, &words, word + 1))
		;
	return 0;
}

static bool is_clofork(int fd)
{
	return fd >= 0 && fd < FDS_MAX && clofork[fd / 64] & bit_of(fd);
}

void pb_clear_clofork(int fd)
{
	if (is_clofork(fd))
		clofork[fd / 64] &= ~bit_of(fd);
}

int pb_close(int fd)
{
	int ret;

	if (!is_clofork(fd))
		return close(fd);
	pb_fork_block();
	pb_clear_clofork(fd);
	ret = close(fd);
	pb_fork_unblock();
	return ret;
}
