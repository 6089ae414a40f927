/* SPDX-License-Identifier: MIT */
#include "copy/staging/staging.h"

#include <pthread.h>
#include <string.h>

#include "thread/thread.h"

/* An event that completes wakes nobody, so a waiter polls this often. */
#define POLL_NS 20000

static pthread_mutex_t setup_lock = PTHREAD_MUTEX_INITIALIZER;

static int allocate(struct pb_staging_pool *pool, size_t size)
{
	const struct pb_spec spec = { .kind = PB_KIND_ANON, .size = size, .gpu = -1, .node = -1 };
	struct pb_memory mem;
	int ret = pb_memory_open(&mem, &spec);

	if (!ret)
		pool->memory = mem;
	return ret;
}

/* The library's own memory is preferred, because it is on huge pages and the caller's node. */
static int get_pinned(struct pb_staging_pool *pool, size_t size, char **data)
{
	int ret = pool->memory.data ? 0 : allocate(pool, size);

	if (ret)
		return ret;
	*data = pool->memory.data;
	ret = pb_cuda_register(*data, size, 0, &pool->device_address);
	if (ret != -EOPNOTSUPP)
		return ret;

	pb_memory_close(&pool->memory, false);
	pool->memory.data = NULL;
	ret = pb_cuda_alloc_host(&pool->from_driver, size, &pool->device_address);
	*data = pool->from_driver;
	return ret;
}

static int pin(struct pb_staging_pool *pool, uint64_t epoch)
{
	size_t size = pool->layout.size * pool->layout.count;
	char *data;
	int ret;

	pool->from_driver = NULL; /* a reset has freed it */
	ret = get_pinned(pool, size, &data);
	if (ret)
		return pb_fail(ret, "cannot get %s of pinned memory to copy through: %s",
			       PB_SIZE(size), physbuf_error());

	/* Any handles from before were destroyed with their context. */
	memset(pool->streams, 0, sizeof(pool->streams));
	for (size_t i = 0; i < pool->layout.count; i++)
		pool->buffers[i] = (struct pb_staging_buffer){
			.data = data + i * pool->layout.size,
			.device_address = pool->device_address + i * pool->layout.size,
		};
	pool->epoch = epoch;
	return 0;
}

/* What a failed attempt made is kept, and the next attempt continues from there. */
static int setup_locked(struct pb_staging_pool *pool, uint64_t epoch)
{
	int ret = pool->epoch == epoch ? 0 : pin(pool, epoch);

	for (size_t i = 0; i < pool->layout.streams && !ret; i++)
		if (!pool->streams[i])
			ret = pb_cuda_stream_create(&pool->streams[i]);
	for (size_t i = 0; i < pool->layout.count; i++)
		for (size_t j = 0; j < pool->layout.events && !ret; j++)
			if (!pool->buffers[i].events[j])
				ret = pb_cuda_event_create(&pool->buffers[i].events[j]);
	if (!ret)
		pool->ready_epoch = epoch;
	return ret;
}

int pb_staging_setup(struct pb_staging_pool *pool, const struct pb_staging_layout *layout,
		     const struct pb_cuda_scope *scope)
{
	struct pb_cuda_scope primary;
	int ret;

	if (likely(pb_staging_is_ready(pool, scope)))
		return 0;
	ret = pb_cuda_enter(&primary, scope->gpu);
	if (ret)
		return ret;
	pthread_mutex_lock(&setup_lock);
	if (!pool->layout.count)
		pool->layout = *layout;
	ret = setup_locked(pool, primary.epoch);
	pthread_mutex_unlock(&setup_lock);
	pb_cuda_leave(&primary);
	return ret;
}

void pb_staging_free(struct pb_staging_pool *pool, const struct pb_cuda_scope *scope,
		     bool inherited)
{
	if (scope && pool->epoch == scope->epoch) {
		if (pool->from_driver)
			pb_cuda_free_host(pool->from_driver);
		else
			pb_cuda_unregister(pool->memory.data);
	}

	/* A child has no such mapping, and other memory may be at its address by now. */
	if (pool->memory.data && !inherited)
		pb_memory_close(&pool->memory, false);
}

/* Any free buffer will do: waiting for a certain one could mean waiting for a stalled stream. */
static int try_get(struct pb_staging_buffer **out, struct pb_staging_pool *pool, bool *in_flight)
{
	*out = NULL;
	for (size_t i = 0; i < pool->layout.count; i++) {
		struct pb_staging_buffer *buffer = &pool->buffers[i];
		int done;

		if (atomic_exchange(&buffer->taken, true))
			continue;
		done = buffer->in_flight ? pb_cuda_event_done(buffer->events[0]) : 1;
		if (done > 0) {
			buffer->in_flight = false;
			*out = buffer;
			return 0;
		}
		buffer->taken = false;
		if (done)
			return done;
		*in_flight = true;
	}
	return 0;
}

int pb_staging_get(struct pb_staging_buffer **buffer, struct pb_staging_pool *pool, bool wait)
{
	bool in_flight = false;
	int ret = try_get(buffer, pool, &in_flight);

	while (wait && !ret && !*buffer) {
		uint32_t prepared = pb_wait_prepare(&pool->futex);

		ret = try_get(buffer, pool, &in_flight);
		if (!ret && !*buffer)
			pb_wait(&pool->futex, prepared, in_flight ? POLL_NS : PB_MILLISECOND);
	}
	return ret;
}

void pb_staging_put(struct pb_staging_pool *pool, struct pb_staging_buffer *buffer)
{
	buffer->taken = false;
	pb_wake(&pool->futex);
}

void pb_staging_quiesce(struct CUstream_st *stream)
{
	PB_KEEP_ERROR();
	pb_cuda_stream_wait(stream);
}
