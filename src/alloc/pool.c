/* SPDX-License-Identifier: MIT */
/*
 * A pool of fixed-size blocks in one buffer. The free list is a lock-free stack. It is stored
 * outside the buffer, which may be uncached or GPU memory.
 *
 * Blocks that are returned on a CUDA stream are polled only once the stack is empty.
 */

#include "alloc/alloc.h"
#include "buffer/buffer.h"
#include "thread/thread.h"

#define NONE UINT32_MAX
#define GENERATION ((uint64_t)1 << 32)

struct block {
	_Atomic uint32_t next; /* in the free stack */
	_Atomic bool in_use;
};

struct physbuf_pool {
	struct physbuf *buf; /* the pool holds a reference */
	char *data;
	size_t block_size;
	uint32_t count;
	unsigned int fork_depth;

	_Atomic uint64_t top; /* a block index, and above it a generation count against ABA */
	struct pb_deferred deferred;
	struct block blocks[];
};

static void push(void *owner, uint32_t index)
{
	struct physbuf_pool *pool = owner;
	uint64_t top = pool->top;

	do
		atomic_store_explicit(&pool->blocks[index].next, (uint32_t)top,
				      memory_order_relaxed);
	while (!atomic_compare_exchange_weak(&pool->top, &top,
					     (top & -GENERATION) + GENERATION + index));
	pb_wake(&pool->deferred.futex);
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

int physbuf_pool_create(struct physbuf_pool **pool, struct physbuf *buf, size_t block_size)
{
	static const struct pb_deferred_ops ops = { push, .frees_after_fault = true };
	struct physbuf_pool *handle;
	size_t count;
	int ret = pb_buffer_check(buf) ?: pb_check_output(pool);

	if (ret)
		return ret;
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
	*handle = (struct physbuf_pool){ .buf = physbuf_ref(buf),
					 .data = buf->mem.data,
					 .block_size = block_size,
					 .count = (uint32_t)count,
					 .fork_depth = pb_fork_depth(),
					 .top = 0 };
	pb_deferred_init(&handle->deferred, &ops, handle);
	for (uint32_t i = 0; i < count; i++)
		atomic_init(&handle->blocks[i].next, i + 1 < count ? i + 1 : NONE);
	*pool = handle;
	return 0;
}

struct request {
	struct physbuf_pool *pool;
	void **block;
};

static int reap_and_pop(void *argument)
{
	const struct request *request = argument;
	int ret = pb_deferred_reap(&request->pool->deferred, SIZE_MAX, NULL);

	return ret || pop(request->pool, request->block) ? ret : -EAGAIN;
}

int physbuf_pool_get(struct physbuf_pool *pool, void **block, int timeout_ms)
{
	int ret = pb_check_handle(pool, "pool", PB_ALLOCATOR_IN_CHILD) ?: pb_check_output(block);

	if (ret || pop(pool, block))
		return ret;
	ret = pb_deferred_wait(&pool->deferred, reap_and_pop, &(struct request){ pool, block },
			       pb_deadline(timeout_ms));
	if (ret != -EAGAIN)
		return ret;
	return pb_fail(-ETIMEDOUT,
		       "none of the pool's %u blocks became free in %d ms; put one back, or use a "
		       "larger buffer",
		       pool->count, timeout_ms);
}

static int mark_unused(struct physbuf_pool *pool, const void *data, uint32_t *index)
{
	int ret = pb_check_handle(pool, "pool", PB_ALLOCATOR_IN_CHILD);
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

int physbuf_pool_put_async(struct physbuf_pool *pool, void *block, struct CUstream_st *stream)
{
	uint32_t index;
	int ret = mark_unused(pool, block, &index);

	if (ret)
		return ret;
	ret = pb_deferred_add(&pool->deferred, index, pool->buf, stream, pb_cuda_active_gpu());
	if (ret)
		pool->blocks[index].in_use = true;
	return ret;
}

void physbuf_pool_close(struct physbuf_pool *pool)
{
	if (!pool)
		return;
	PB_KEEP_ERROR();
	if (!pb_inherited(pool))
		pb_deferred_destroy(&pool->deferred, NULL);
	physbuf_close(pool->buf);
	free(pool);
}
