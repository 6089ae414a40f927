/* SPDX-License-Identifier: MIT */
/*
 * A pool of fixed-size blocks in one buffer. The free list is a lock-free stack. It is stored
 * outside the buffer, which may be uncached or GPU memory.
 *
 * A block that is returned on a CUDA stream is pending until its event completes. Callers of
 * physbuf_pool_get() poll those events once the stack is empty. cudaLaunchHostFunc() is not used,
 * because a host function stalls the stream and is never called after a GPU fault.
 */
#include <physbuf.h>
#include <stdlib.h>

#include "alloc/alloc.h"
#include "buffer/buffer.h"
#include "copy/copy.h"
#include "thread/thread.h"

#define NONE UINT32_MAX
#define GENERATION ((uint64_t)1 << 32)

/* A completed event wakes no one, so a waiter polls at this interval while a block is pending. */
#define POLL_NS 20000
#define IDLE_NS (1000 * PB_MILLISECOND)

struct block {
	_Atomic uint32_t next; /* in the free stack or the pending list */
	_Atomic bool in_use;
	struct pb_stream_event event;
};

struct physbuf_pool {
	struct physbuf *buf; /* the pool holds a reference */
	char *data;
	size_t block_size;
	uint32_t count;
	unsigned int fork_depth;

	_Atomic uint64_t top; /* a block index, and above it a generation count against ABA */
	_Atomic uint32_t futex;

	pthread_mutex_t lock; /* protects the pending list */
	_Atomic uint32_t pending;

	struct block blocks[];
};

static void push(struct physbuf_pool *pool, uint32_t index)
{
	uint64_t top = pool->top;

	do
		atomic_store_explicit(&pool->blocks[index].next, (uint32_t)top,
				      memory_order_relaxed);
	while (!atomic_compare_exchange_weak(&pool->top, &top,
					     (top & -GENERATION) + GENERATION + index));
	pb_wake(&pool->futex);
}

static bool pop(struct physbuf_pool *pool, void **data)
{
	uint64_t top = pool->top;

	while ((uint32_t)top != NONE) {
		uint32_t index = (uint32_t)top;

		if (atomic_compare_exchange_weak(&pool->top, &top,
						 (top & -GENERATION) + GENERATION +
							 pool->blocks[index].next)) {
			atomic_store_explicit(&pool->blocks[index].in_use, true,
					      memory_order_release);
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
		return pb_fail(-EPERM, "this pool was created before a fork, and a child can only "
				       "close it; create another in the child");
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
		return pb_fail(-EINVAL, "the output pointer is NULL; pass the pool's address");
	count = block_size ? buf->mem.size / block_size : 0;
	if (!count || count >= NONE)
		return pb_fail(-EINVAL,
			       "a buffer of %zu bytes holds %zu blocks of %zu bytes; choose a "
			       "block size that gives 1 to %u blocks",
			       buf->mem.size, count, block_size, NONE - 1);

	handle = calloc(1, sizeof(*handle) + count * sizeof(struct block));
	if (!handle)
		return pb_fail(-ENOMEM, "out of memory to track %zu blocks; use larger ones",
			       count);
	*handle = (struct physbuf_pool){ .buf = pb_buffer_get(buf),
					 .data = buf->mem.data,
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

/* Free each pending block whose event has completed, or never will because the GPU faulted. */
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
		int done = pb_stream_event_done(&block->event, NULL);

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
				       "none of the pool's %u blocks became free in %d ms; put one "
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
		return pb_fail(-EINVAL, "the output pointer is NULL; pass the block's address");
	return pop(pool, block) ? 0 : wait_for_block(pool, block, timeout_ms);
}

static int mark_unused(struct physbuf_pool *pool, const void *data, uint32_t *index)
{
	int ret = check_pool(pool);
	uintptr_t offset;

	if (ret)
		return ret;
	offset = (uintptr_t)data - (uintptr_t)pool->data;
	if (offset % pool->block_size || offset / pool->block_size >= pool->count)
		return pb_fail(-EINVAL,
			       "%p is not the start of any of the %u blocks of %zu bytes at %p; "
			       "pass a pointer from physbuf_pool_get()",
			       data, pool->count, pool->block_size, (void *)pool->data);

	*index = (uint32_t)(offset / pool->block_size);
	if (!atomic_exchange(&pool->blocks[*index].in_use, false))
		return pb_fail(-EINVAL, "block %u, at %p, is not in use; put it back only once",
			       *index, data);
	return 0;
}

int physbuf_pool_put(struct physbuf_pool *pool, void *block)
{
	uint32_t index;
	int ret = mark_unused(pool, block, &index);

	if (!ret)
		push(pool, index);
	return ret;
}

/* Returns 1 if the block must wait for its event, 0 if it is free now, or a negative errno. */
static int track_stream(struct block *block, struct CUstream_st *stream)
{
	struct pb_cuda_scope scope;
	int gpu = pb_cuda_active_gpu(), ret;

	if (gpu < 0)
		return 0;
	ret = pb_enter_stream(&scope, stream, gpu);
	if (ret)
		return ret;

	/* The application can destroy its own context at any time, so keep no event in it. */
	ret = scope.foreign ? pb_cuda_stream_wait(stream) :
			      pb_stream_event_record(&block->event, &scope, stream);
	pb_cuda_leave(&scope);
	return ret ? ret : !scope.foreign;
}

int physbuf_pool_put_async(struct physbuf_pool *pool, void *block, struct CUstream_st *stream)
{
	uint32_t index;
	int ret = mark_unused(pool, block, &index);

	if (ret)
		return ret;
	ret = track_stream(&pool->blocks[index], stream);
	if (ret < 0) {
		pool->blocks[index].in_use = true;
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
	pb_wake(&pool->futex); /* waiters must now start polling */
	return 0;
}

void physbuf_pool_close(struct physbuf_pool *pool)
{
	if (!pool)
		return;
	PB_KEEP_ERROR();
	if (pool->fork_depth == pb_fork_depth())
		for (uint32_t i = 0; i < pool->count; i++)
			pb_stream_event_destroy(&pool->blocks[i].event, NULL);
	physbuf_close(pool->buf);
	free(pool);
}
