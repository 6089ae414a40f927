/* SPDX-License-Identifier: MIT */
/*
 * Fixed-size blocks of one buffer. The free ones are a lock-free stack, kept outside the buffer,
 * which may be uncached or a GPU's.
 *
 * A block that waits for a stream has an event, which takers poll once the stack is empty. A host
 * function would stall the stream, and is never called after a fault.
 */
#include <physbuf.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/fork.h"
#include "buffer/buffer.h"
#include "cuda/cuda.h"
#include "thread/futex.h"

#define NONE UINT32_MAX
#define TURN ((uint64_t)1 << 32)

/* A stream that passes a block wakes nobody, so a waiter looks this often while one is pending. */
#define POLL_NS 20000
#define IDLE_NS (1000 * PB_MILLISECOND)

struct block {
	_Atomic uint32_t next; /* on the stack, or among the pending */
	_Atomic bool out;
	int gpu;
	uint64_t epoch; /* of the context that @event belongs to */
	struct CUevent_st *event;
};

struct physbuf_pool {
	char *data;
	size_t block_size;
	uint32_t count;
	unsigned int fork_depth;

	_Atomic uint64_t top; /* an index, and a count of turns so that a stale swap fails */
	_Atomic uint32_t futex;

	pthread_mutex_t lock; /* guards the list of blocks that wait for a stream */
	_Atomic uint32_t pending;

	struct block blocks[];
};

static void push(struct physbuf_pool *pool, uint32_t index)
{
	uint64_t top = pool->top;

	do
		atomic_store_explicit(&pool->blocks[index].next, (uint32_t)top,
				      memory_order_relaxed);
	while (!atomic_compare_exchange_weak(&pool->top, &top, (top & -TURN) + TURN + index));
	pb_wake(&pool->futex);
}

static bool pop(struct physbuf_pool *pool, void **data)
{
	uint64_t top = pool->top;

	while ((uint32_t)top != NONE) {
		uint32_t index = (uint32_t)top;

		if (atomic_compare_exchange_weak(&pool->top, &top,
						 (top & -TURN) + TURN + pool->blocks[index].next)) {
			atomic_store_explicit(&pool->blocks[index].out, true, memory_order_release);
			*data = pool->data + index * pool->block_size;
			return true;
		}
	}
	return false;
}

static int check_pool(const struct physbuf_pool *pool)
{
	if (!pool)
		return pb_fail(-EINVAL, "the pool is NULL; pass one that was created");
	if (pool->fork_depth != pb_fork_depth())
		return pb_fail(-EPERM, "this pool was made before a fork, and a child can only "
				       "close it; make another in the child");
	return 0;
}

int physbuf_pool_create(struct physbuf_pool **pool, struct physbuf *buf, size_t block_size)
{
	struct physbuf_pool *handle;
	size_t count;
	int ret = pb_buffer_check(buf);

	if (ret)
		return ret;
	if (!pool)
		return pb_fail(-EINVAL, "there is nowhere to put the pool; pass its address");
	count = block_size ? buf->mem.size / block_size : 0;
	if (!count || count >= NONE)
		return pb_fail(-EINVAL,
			       "a buffer of %zu bytes makes %zu blocks of %zu; choose a size that "
			       "gives 1 to %u",
			       buf->mem.size, count, block_size, NONE - 1);

	handle = calloc(1, sizeof(*handle) + count * sizeof(struct block));
	if (!handle)
		return pb_fail(-ENOMEM, "out of memory to track %zu blocks; use larger ones",
			       count);
	*handle = (struct physbuf_pool){ .data = buf->mem.data,
					 .block_size = block_size,
					 .count = (uint32_t)count,
					 .fork_depth = pb_fork_depth(),
					 .top = NONE,
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .pending = NONE };
	while (count--)
		push(handle, (uint32_t)count);
	*pool = handle;
	return 0;
}

/* A device reset ends a context's work, and frees its events. */
static bool has_event(const struct block *block)
{
	return block->event && block->epoch == pb_cuda_epoch(block->gpu);
}

/* Call @act on the block's event, in its context. Returns 1 if there is none any more. */
static int with_event(struct block *block, int (*act)(struct CUevent_st *event))
{
	struct pb_cuda_scope scope;
	int ret;

	if (!has_event(block))
		return 1;
	ret = pb_cuda_enter(&scope, block->gpu);
	if (ret)
		return ret;
	ret = act(block->event);
	pb_cuda_leave(&scope);
	return ret;
}

static int retire_event(struct CUevent_st *event)
{
	int ret = pb_cuda_event_wait(event);

	pb_cuda_event_destroy(event);
	return ret;
}

/* Free the blocks whose streams have passed them, or have stopped for good at a fault. */
static int reclaim(struct physbuf_pool *pool)
{
	_Atomic uint32_t *link = &pool->pending;
	uint32_t index;
	int ret = 0;

	if (pool->pending == NONE)
		return 0;
	pthread_mutex_lock(&pool->lock);
	while ((index = *link) != NONE) {
		struct block *block = &pool->blocks[index];
		int done = with_event(block, pb_cuda_event_done);

		if (done) {
			*link = block->next;
			push(pool, index);
		} else {
			link = &block->next;
		}
		if (done < 0)
			ret = done;
	}
	pthread_mutex_unlock(&pool->lock);
	return ret;
}

static int wait_for_block(struct physbuf_pool *pool, void **block, int timeout_ms)
{
	uint64_t deadline = pb_deadline(timeout_ms);

	for (;;) {
		uint64_t now = pb_now_ns();
		int ret = reclaim(pool);
		uint32_t prepared;

		if (ret || pop(pool, block))
			return ret;
		if (now >= deadline)
			return pb_fail(-ETIMEDOUT,
				       "none of the pool's %u blocks came back in %d ms; put one "
				       "back, or use a larger buffer",
				       pool->count, timeout_ms);

		prepared = pb_wait_prepare(&pool->futex);
		if ((uint32_t)pool->top == NONE)
			pb_wait(&pool->futex, prepared,
				MIN(deadline - now, pool->pending == NONE ? IDLE_NS : POLL_NS));
	}
}

int physbuf_pool_get(struct physbuf_pool *pool, void **block, int timeout_ms)
{
	int ret = check_pool(pool);

	if (ret)
		return ret;
	if (!block)
		return pb_fail(-EINVAL, "there is nowhere to put the block; pass its address");
	return pop(pool, block) ? 0 : wait_for_block(pool, block, timeout_ms);
}

static int take_back(struct physbuf_pool *pool, const void *data, uint32_t *index)
{
	int ret = check_pool(pool);
	uintptr_t offset;

	if (ret)
		return ret;
	offset = (uintptr_t)data - (uintptr_t)pool->data;
	if (offset % pool->block_size || offset / pool->block_size >= pool->count)
		return pb_fail(-EINVAL,
			       "%p starts none of the %u blocks of %zu bytes at %p; pass what "
			       "physbuf_pool_get() gave",
			       data, pool->count, pool->block_size, (void *)pool->data);

	*index = (uint32_t)(offset / pool->block_size);
	if (!atomic_exchange(&pool->blocks[*index].out, false))
		return pb_fail(-EINVAL, "block %u, at %p, is not out; put each back only once",
			       *index, data);
	return 0;
}

int physbuf_pool_put(struct physbuf_pool *pool, void *block)
{
	uint32_t index;
	int ret = take_back(pool, block, &index);

	if (!ret)
		push(pool, index);
	return ret;
}

static int record(struct block *block, const struct pb_cuda_scope *scope,
		  struct CUstream_st *stream)
{
	if (block->gpu != scope->gpu || block->epoch != scope->epoch || !block->event) {
		struct CUevent_st *event;
		int ret = pb_cuda_event_create(&event);

		if (ret)
			return ret;
		with_event(block, retire_event);
		block->event = event;
		block->gpu = scope->gpu;
		block->epoch = scope->epoch;
	}
	return pb_cuda_event_record(block->event, stream);
}

/* Returns 1 if the block's event now marks @stream's place, or 0 if the stream is past it. */
static int follow(struct block *block, struct CUstream_st *stream)
{
	struct pb_cuda_scope scope;
	int gpu = pb_cuda_active_gpu(), ret;

	if (gpu < 0)
		return 0;
	gpu = pb_cuda_gpu_for(stream, gpu);
	ret = gpu < 0 ? gpu : pb_cuda_enter_callers(&scope, gpu);
	if (ret)
		return ret;

	/* The application may destroy a context of its own unnoticed, so leave no event there. */
	ret = pb_cuda_stream_check(stream);
	if (!ret)
		ret = scope.foreign ? pb_cuda_stream_wait(stream) : record(block, &scope, stream);
	pb_cuda_leave(&scope);
	return ret ? ret : !scope.foreign;
}

int physbuf_pool_put_async(struct physbuf_pool *pool, void *block, struct CUstream_st *stream)
{
	uint32_t index;
	int ret = take_back(pool, block, &index);

	if (ret)
		return ret;
	ret = follow(&pool->blocks[index], stream);
	if (ret < 0) {
		pool->blocks[index].out = true;
		return ret;
	}
	if (!ret) {
		push(pool, index);
		return 0;
	}

	pthread_mutex_lock(&pool->lock);
	pool->blocks[index].next = pool->pending;
	pool->pending = index;
	pthread_mutex_unlock(&pool->lock);
	pb_wake(&pool->futex); /* sleepers must start to poll */
	return 0;
}

void physbuf_pool_close(struct physbuf_pool *pool)
{
	struct pb_saved_error saved;

	if (!pool)
		return;
	pb_error_save(&saved);
	if (pool->fork_depth == pb_fork_depth())
		for (uint32_t i = 0; i < pool->count; i++)
			with_event(&pool->blocks[i], retire_event);
	free(pool);
	pb_error_restore(&saved);
}
