/* SPDX-License-Identifier: MIT */
#include "copy/staging/bounce.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/spec.h"
#include "copy/cpu/routine.h"
#include "copy/rows.h"
#include "copy/staging/staging.h"

#define POCKETS 16 /* one huge page */

struct pockets {
	_Atomic uint64_t epoch; /* in which they were last made ready */
	struct pb_pinned pinned;
	atomic_bool taken[POCKETS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for set-up alone */
static struct pockets per_gpu[PB_GPUS_MAX];

int pb_pockets_setup(const struct pb_cuda_scope *scope)
{
	struct pockets *pockets = &per_gpu[scope->gpu];
	struct pb_cuda_scope primary;
	int ret;

	if (likely(pockets->epoch == scope->epoch))
		return 0;

	ret = pb_cuda_enter(&primary, scope->gpu);
	if (ret)
		return ret;
	pthread_mutex_lock(&lock);
	ret = pb_pinned_setup(&pockets->pinned, POCKETS * PB_POCKET_SIZE, &primary);
	if (!ret)
		pockets->epoch = primary.epoch;
	pthread_mutex_unlock(&lock);
	pb_cuda_leave(&primary);
	return ret;
}

static int fetch(const struct pb_rows *rows, unsigned int streaming, char *pocket,
		 struct CUstream_st *stream)
{
	struct pb_legs legs = pb_legs_through(rows, pocket);
	int ret = pb_cuda_copy(&legs.in, stream);

	if (!ret)
		ret = pb_cuda_stream_wait(stream);
	if (ret)
		pb_pinned_settle(stream);
	else
		pb_cpu_copy(pb_best_routine(), &legs.out, streaming);
	return ret;
}

int pb_pocket_fetch(const struct pb_rows *rows, unsigned int streaming,
		    const struct pb_cuda_scope *scope, struct CUstream_st *stream)
{
	struct pockets *pockets = &per_gpu[scope->gpu];
	int ret = pb_pockets_setup(scope);

	if (ret)
		return ret;
	for (size_t i = 0; i < POCKETS; i++) {
		if (atomic_exchange(&pockets->taken[i], true))
			continue;
		ret = fetch(rows, streaming, pockets->pinned.data + i * PB_POCKET_SIZE, stream);
		atomic_store_explicit(&pockets->taken[i], false, memory_order_release);
		return ret;
	}
	return 1;
}
