/* SPDX-License-Identifier: MIT */
#include "copy/staging/double_buffer.h"

#include <pthread.h>

#include "base/spec.h"
#include "copy/staging/staging.h"
#include "thread/workers.h"

/* Every worker and nine callers at once, in 96 MiB. A machine with few CPUs gets fewer. */
#define LANES_MAX 24
#define LANES_MIN 4

/* For each direction, so that two callers' chunks can pass. One copy is as fast on 1, 2 or 12. */
#define STREAMS 2

struct lanes {
	uint64_t epoch; /* of the context that the handles below belong to */
	bool ready;
	unsigned int count;
	struct pb_pinned pinned;
	struct CUstream_st *streams[STREAMS][2];
	struct pb_lane all[LANES_MAX];
	struct pb_lane *free;
};

/* Held for set-up and to unlink a lane, never during a copy. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t returned = PTHREAD_COND_INITIALIZER;
static struct lanes per_gpu[PB_GPUS_MAX];

/* What a failed try made is kept, and the next try goes on from there. */
static int make_lane(struct lanes *lanes, unsigned int index)
{
	struct pb_lane *lane = &lanes->all[index];
	int ret = 0;

	for (size_t i = 0; i < 2 && !ret; i++) {
		struct CUstream_st **stream = &lanes->streams[index % STREAMS][i];

		if (!*stream)
			ret = pb_cuda_stream_create(stream);
		if (!ret && !lane->done[i])
			ret = pb_cuda_event_create(&lane->done[i]);
		lane->streams[i] = *stream;
		lane->slots[i] = lanes->pinned.data + (2 * (size_t)index + i) * PB_SLOT_SIZE;
	}
	lane->next = index + 1 < lanes->count ? lane + 1 : NULL;
	return ret;
}

static int make_lanes(struct lanes *lanes, const struct pb_cuda_scope *scope)
{
	int ret;

	if (!lanes->count) {
		unsigned int threads = pb_thread_limit();

		lanes->count = MIN(MAX(2 * threads, LANES_MIN), LANES_MAX);
	}
	ret = pb_pinned_setup(&lanes->pinned, 2 * PB_SLOT_SIZE * lanes->count, scope);
	for (unsigned int i = 0; i < lanes->count && !ret; i++)
		ret = make_lane(lanes, i);

	lanes->ready = !ret;
	lanes->free = lanes->all;
	return ret;
}

int pb_lanes_setup(int gpu)
{
	struct lanes *lanes = &per_gpu[gpu];
	struct pb_cuda_scope scope;
	int ret = pb_cuda_enter(&scope, gpu);

	if (ret)
		return ret;
	pthread_mutex_lock(&lock);
	if (lanes->epoch != scope.epoch)
		*lanes = (struct lanes){ .epoch = scope.epoch,
					 .count = lanes->count,
					 .pinned = lanes->pinned };
	if (!lanes->ready)
		ret = make_lanes(lanes, &scope);
	pthread_mutex_unlock(&lock);
	pb_cuda_leave(&scope);
	return ret;
}

struct pb_lane *pb_lane_take(int gpu, bool wait)
{
	struct lanes *lanes = &per_gpu[gpu];
	struct pb_lane *lane;

	pthread_mutex_lock(&lock);
	while (wait && !lanes->free)
		pthread_cond_wait(&returned, &lock);
	lane = lanes->free;
	if (lane)
		lanes->free = lane->next;
	pthread_mutex_unlock(&lock);
	return lane;
}

void pb_lane_return(int gpu, struct pb_lane *lane)
{
	pthread_mutex_lock(&lock);
	lane->next = per_gpu[gpu].free;
	per_gpu[gpu].free = lane;
	pthread_mutex_unlock(&lock);
	pthread_cond_broadcast(&returned);
}
