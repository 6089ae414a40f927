/* SPDX-License-Identifier: MIT */
/* The list of memory that was freed on a CUDA stream, and waits for that stream's work. */

#include "alloc/alloc.h"
#include "buffer/buffer.h"
#include "thread/thread.h"

#define IDLE_NS (1000 * PB_MILLISECOND)

/* An item with this index frees nothing, but holds back all that follow it. */
#define BARRIER UINT32_MAX

struct pb_deferred_item {
	TAILQ_ENTRY(pb_deferred_item) link;
	struct pb_stream_event event;
	uint64_t stream_id; /* 0 if the stream is known to be done */
	uint32_t index;
};

void pb_deferred_init(struct pb_deferred *list, const struct pb_deferred_ops *ops, void *owner)
{
	*list = (struct pb_deferred){ .ops = ops,
				      .owner = owner,
				      .lock = PTHREAD_MUTEX_INITIALIZER };
	TAILQ_INIT(&list->pending);
	TAILQ_INIT(&list->spare);
}

static int add_spare(struct pb_deferred *list)
{
	struct pb_deferred_item *item = calloc(1, sizeof(*item));

	if (!item)
		return pb_fail(-ENOMEM, "out of memory to track what is freed on a stream");
	TAILQ_INSERT_HEAD(&list->spare, item, link);
	return 0;
}

int pb_deferred_reserve(struct pb_deferred *list, size_t count, const struct pb_cuda_scope *scope)
{
	int ret = 0;

	while (count-- && !ret) {
		ret = add_spare(list);
		ret = ret ?: pb_stream_event_prepare(&TAILQ_FIRST(&list->spare)->event, scope);
	}
	return ret;
}

static void remove_pending(struct pb_deferred *list, struct pb_deferred_item *item)
{
	TAILQ_REMOVE(&list->pending, item, link);
	TAILQ_INSERT_HEAD(&list->spare, item, link);
	list->count--;
}

/* Offer the owner to let the event of @item stand for the one before it on its stream as well. */
static void merge(struct pb_deferred *list, struct pb_deferred_item *item)
{
	struct pb_deferred_item *older = item;

	do
		older = TAILQ_PREV(older, pb_deferred_items, link);
	while (older && older->stream_id != item->stream_id);
	if (older && older->index != BARRIER &&
	    list->ops->merge(list->owner, item->index, older->index))
		remove_pending(list, older);
}

static int append(struct pb_deferred *list, uint32_t index, const struct pb_cuda_scope *scope,
		  struct CUstream_st *stream, uint64_t stream_id)
{
	int ret = TAILQ_EMPTY(&list->spare) ? add_spare(list) : 0;
	struct pb_deferred_item *item = TAILQ_FIRST(&list->spare);

	if (!ret && stream_id)
		ret = pb_stream_event_record(&item->event, scope, stream);
	if (ret)
		return ret;
	item->stream_id = stream_id;
	item->index = index;
	TAILQ_REMOVE(&list->spare, item, link);
	TAILQ_INSERT_TAIL(&list->pending, item, link);
	list->count++;
	if (list->ops->merge && index != BARRIER)
		merge(list, item);
	return 0;
}

static int add_on_gpu(struct pb_deferred *list, uint32_t index, struct CUstream_st *stream, int gpu)
{
	PB_CUDA_SCOPE(scope);
	uint64_t stream_id = 0;
	int ret = stream == PB_ALL_STREAMS ? pb_cuda_enter(&scope, gpu) :
					     pb_enter_stream(&scope, stream, gpu);

	if (ret)
		return ret;

	/* The application can destroy its own context at any time, so keep no event in it. */
	ret = scope.foreign ? pb_cuda_stream_wait(stream) : pb_cuda_stream_id(stream, &stream_id);
	if (ret)
		return ret;
	if (list->ops->reaped_per_add)
		pb_deferred_reap(list, list->ops->reaped_per_add, scope.foreign ? NULL : &scope);
	pthread_mutex_lock(&list->lock);
	ret = append(list, index, &scope, stream, stream_id);
	pthread_mutex_unlock(&list->lock);
	pb_wake(&list->futex); /* waiters must now start polling */
	return ret;
}

int pb_deferred_add(struct pb_deferred *list, uint32_t index, const struct physbuf *buf,
		    struct CUstream_st *stream, int gpu)
{
	uint64_t used = buf->gpus | (buf->mem.gpu < 0 ? 0 : (uint64_t)1 << buf->mem.gpu);
	bool per_gpu = pb_is_default_stream(stream) || stream == PB_ALL_STREAMS;
	int ret = 0;

	if (gpu < 0) {
		list->ops->free(list->owner, index);
		return 0;
	}

	/* A copy on a default stream runs on its memory's GPU, whichever is current. */
	for (; per_gpu && used && !ret; used &= used - 1) {
		int other = __builtin_ctzll(used);

		if (other != gpu && pb_cuda_epoch(other))
			ret = add_on_gpu(list, BARRIER, stream, other);
	}
	return ret ?: add_on_gpu(list, index, stream, gpu);
}

int pb_deferred_reap(struct pb_deferred *list, size_t limit, const struct pb_cuda_scope *scope)
{
	uint64_t unfinished[2] = { 0 }; /* streams whose later items need no query */
	int ret = 0;

	if (!list->count)
		return 0;
	PB_DEFER_CANCEL();
	pthread_mutex_lock(&list->lock);
	for (struct pb_deferred_item *item = TAILQ_FIRST(&list->pending), *next; item && limit--;
	     item = next) {
		uint64_t id = item->stream_id;
		int done = !id;

		next = TAILQ_NEXT(item, link);
		if (id && id != unfinished[0] && id != unfinished[1])
			done = pb_stream_event_call(&item->event, scope, pb_cuda_event_done);
		if (done < 0)
			ret = done;
		if (done > 0 || (done && list->ops->frees_after_fault)) {
			if (item->index != BARRIER)
				list->ops->free(list->owner, item->index);
			remove_pending(list, item);
		} else if (item->index == BARRIER) {
			break;
		} else if (id != unfinished[0]) {
			unfinished[unfinished[0] != 0] = id;
		}
	}
	pthread_mutex_unlock(&list->lock);
	return ret;
}

int pb_deferred_wait(struct pb_deferred *list, int (*take)(void *argument), void *argument,
		     uint64_t deadline)
{
	int ret;

	while ((ret = take(argument)) == -EAGAIN) {
		uint64_t now = pb_now_ns();
		uint32_t prepared;

		if (now >= deadline)
			break;
		prepared = pb_wait_prepare(&list->futex);
		ret = take(argument);
		if (ret != -EAGAIN)
			break;
		pb_wait(&list->futex, prepared,
			MIN(deadline - now, list->count ? PB_EVENT_POLL_NS : IDLE_NS));
	}
	return ret;
}

void pb_deferred_destroy(struct pb_deferred *list, const struct pb_cuda_scope *scope)
{
	TAILQ_CONCAT(&list->spare, &list->pending, link);
	for (struct pb_deferred_item *item = TAILQ_FIRST(&list->spare), *next; item; item = next) {
		next = TAILQ_NEXT(item, link);
		pb_stream_event_destroy(&item->event, scope);
		free(item);
	}
}
