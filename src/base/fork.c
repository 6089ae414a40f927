/* SPDX-License-Identifier: MIT */
#include "base/fork.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

static pthread_mutex_t locks[] = { [0 ... PB_ORDER_COUNT - 1] = PTHREAD_MUTEX_INITIALIZER };
static const struct pb_fork_state *_Atomic states[PB_ORDER_COUNT];
static atomic_bool installed;
static unsigned int depth;

static void before_fork(void)
{
	for (size_t i = 0; i < PB_ORDER_COUNT; i++) {
		const struct pb_fork_state *state = states[i];

		if (state && state->prepare)
			state->prepare();
	}
	for (size_t i = 0; i < PB_ORDER_COUNT; i++)
		pthread_mutex_lock(&locks[i]);
}

static void unlock_all(void)
{
	for (size_t i = PB_ORDER_COUNT; i--;)
		pthread_mutex_unlock(&locks[i]);
}

static void in_child(void)
{
	depth++;
	for (size_t i = 0; i < PB_ORDER_COUNT; i++) {
		const struct pb_fork_state *state = states[i];

		if (state && state->child)
			state->child();
	}
	unlock_all();
}

static void install(void)
{
	installed = !pthread_atfork(before_fork, unlock_all, in_child);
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

void pb_fork_lock(const struct pb_fork_state *state)
{
	install_once();
	pthread_mutex_lock(&locks[state->order]);
	atomic_store_explicit(&states[state->order], state, memory_order_release);
}

void pb_fork_unlock(const struct pb_fork_state *state)
{
	pthread_mutex_unlock(&locks[state->order]);
}

unsigned int pb_fork_depth(void)
{
	install_once();
	return depth;
}
