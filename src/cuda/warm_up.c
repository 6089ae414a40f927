/* SPDX-License-Identifier: MIT */
/* Starting CUDA in the background. */

#include "cuda/cuda.h"
#include "thread/thread.h"

#define POLL_US 1000

static _Atomic unsigned int running;
static _Atomic unsigned int fork_depth; /* of the process in which they run */

/* exit() would take the driver apart under a thread that is still inside it. */
static void wait_for_warm_ups(void)
{
	PB_DEFER_CANCEL();

	while (running && fork_depth == pb_fork_depth())
		usleep(POLL_US);
}

static void watch_exit(void)
{
	(void)atexit(wait_for_warm_ups);
}

static void at_thread_exit(void *unused)
{
	(void)unused;
	wait_for_warm_ups();
}

/*
 * The newest exit handler runs first, and the driver adds its own while it starts. Only the
 * destructors of the exiting thread come before them all. This is what C++ calls for thread_local.
 */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *address_in_object);

static void watch_thread_exit(void)
{
#ifdef __GLIBC__ /* NVIDIA's driver runs on no other C library */
	static _Thread_local bool watched;

	if (!watched)
		__cxa_thread_atexit_impl(at_thread_exit, NULL, (void *)&running);
	watched = true;
#else
	(void)at_thread_exit;
#endif
}

/* A failure is not lost: the first call that needs this GPU meets it again, and reports it. */
static void *warm_up(void *gpu)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct pb_cuda_scope scope;

	/* For an exit() on some other thread than the one that asked. */
	if (pb_cuda_start() > 0) {
		pthread_once(&once, watch_exit);
		if (!pb_cuda_enter(&scope, (int)(intptr_t)gpu))
			pb_cuda_leave(&scope);
	}
	running--;
	return NULL;
}

int physbuf_warm_up(int gpu)
{
	PB_DEFER_CANCEL();
	unsigned int depth = pb_fork_depth();
	int ret = pb_cuda_check_built();

	if (ret)
		return ret;
	if (gpu < 0 || gpu >= PB_GPUS_MAX)
		return pb_fail(-ENODEV, "there is no GPU %d; number them from 0", gpu);

	watch_thread_exit();
	if (atomic_exchange(&fork_depth, depth) != depth)
		running = 0;
	running++;
	ret = pb_spawn(warm_up, (void *)(intptr_t)gpu, "physbuf-warm-up");
	if (ret)
		running--;
	return ret;
}
