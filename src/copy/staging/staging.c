/* SPDX-License-Identifier: MIT */
#include "copy/staging/staging.h"

#include "thread/thread.h"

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
	size_t size = pool->layout.size * pool->layout.count + pool->layout.spare;
	char *data = NULL;
	int ret;

	pool->from_driver = NULL; /* a reset has freed it */
	ret = size ? get_pinned(pool, size, &data) : 0;
	if (ret)
		return pb_fail(ret, "cannot get %s of pinned memory to copy through: %s",
			       PB_SIZE(size), physbuf_error());

	/* Any handles from before were destroyed with their context. */
	memset(pool->streams, 0, sizeof(pool->streams));
	for (size_t i = 0; i < pool->layout.count; i++) {
		struct pb_staging_buffer *buffer = &pool->buffers[i];

		buffer->data = data ? data + i * pool->layout.size : NULL;
		buffer->device_address = pool->device_address + i * pool->layout.size;
		buffer->event = NULL;
		buffer->in_flight = false;
	}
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
	for (size_t i = 0; i < pool->layout.count && pool->layout.events && !ret; i++)
		if (!pool->buffers[i].event)
			ret = pb_cuda_event_create(&pool->buffers[i].event);
	if (!ret)
		pool->ready_epoch = epoch;
	return ret;
}

int pb_staging_setup(struct pb_staging_pool *pool, const struct pb_staging_layout *layout, int gpu)
{
	PB_CUDA_SCOPE(scope);
	int ret = pb_cuda_enter(&scope, gpu);

	if (ret || likely(pool->ready_epoch == scope.epoch))
		return ret;
	pthread_mutex_lock(&setup_lock);
	if (!pool->layout.count) {
		pool->layout = *layout;
		pool->gpu = gpu;
		pool->fork_depth = pb_fork_depth();
	}
	ret = setup_locked(pool, scope.epoch);
	pthread_mutex_unlock(&setup_lock);
	return ret;
}

void pb_staging_free(struct pb_staging_pool *pool, const struct pb_cuda_scope *scope)
{
	if (scope && pool->epoch == scope->epoch) {
		for (size_t i = 0; i < pool->layout.streams && pool->streams[i]; i++) {
			pb_staging_quiesce(pool->streams[i]);
			pb_cuda_stream_destroy(pool->streams[i]);
		}
		for (size_t i = 0; i < pool->layout.count && pool->buffers[i].event; i++)
			pb_cuda_event_destroy(pool->buffers[i].event);
		if (pool->from_driver)
			pb_cuda_free_host(pool->from_driver);
		else if (pool->memory.data)
			pb_cuda_unregister(pool->memory.data);
	}

	/* A child has no such mapping, and other memory may be at its address by now. */
	if (pool->memory.data && !pb_inherited(pool))
		pb_memory_close(&pool->memory, false);
}

/* Any free buffer will do: waiting for a certain one could mean waiting for a stalled stream. */
static int try_get(struct pb_staging_buffer **out, struct pb_staging_pool *pool, bool *in_flight)
{
	*out = NULL;
	for (size_t i = 0; i < pool->layout.count; i += pool->layout.depth) {
		struct pb_staging_buffer *buffer = &pool->buffers[i];
		int done;

		if (atomic_exchange(&buffer->taken, true))
			continue;
		done = buffer->in_flight ? pb_cuda_event_done(buffer->event) : 1;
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
			pb_wait(&pool->futex, prepared,
				in_flight ? PB_EVENT_POLL_NS : PB_MILLISECOND);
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
