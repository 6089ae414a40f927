/* SPDX-License-Identifier: MIT */
/*
 * A heap of allocations of any size, in one buffer or in as many as it needs. Its metadata is in
 * pageable memory, so the buffers may be uncached or a GPU's, and a stray DMA cannot corrupt it.
 */

#include "alloc/alloc.h"
#include "buffer/buffer.h"
#include "thread/thread.h"

struct region {
	struct region *next;
	struct physbuf *buf;
	uint32_t id;
};

/* The locks are taken in the order of their declaration. CUDA is never called under the last. */
struct physbuf_heap {
	unsigned int fork_depth;
	bool grows;
	struct pb_spec spec; /* of the buffers that it adds */

	pthread_mutex_t region_lock; /* is held while a buffer is opened */
	struct region *regions;

	struct pb_deferred deferred;

	pthread_mutex_t lock;
	size_t region_count, pending_bytes;
	struct pb_tlsf tlsf;
};

/* Takes over the reference to @buf, even if it fails. With @address, allocates from it at once. */
static int add_region(struct physbuf_heap *heap, struct physbuf *buf, uintptr_t *address,
		      size_t size, size_t alignment)
{
	struct region *region = malloc(sizeof(*region));
	int ret;

	if (!region) {
		physbuf_close(buf);
		return pb_fail(-ENOMEM, "out of memory to track a heap's buffer");
	}
	*region = (struct region){ .next = heap->regions, .buf = buf };

	pthread_mutex_lock(&heap->lock);
	ret = pb_tlsf_add(&heap->tlsf, (uintptr_t)buf->mem.data, buf->mem.size, &region->id);
	if (!ret) {
		heap->regions = region;
		heap->region_count++;
		ret = address ? pb_tlsf_alloc(&heap->tlsf, address, size, alignment) : 0;
	}
	pthread_mutex_unlock(&heap->lock);

	if (heap->regions != region) {
		physbuf_close(buf);
		free(region);
	}
	return ret;
}

static void free_pending(void *owner, uint32_t block)
{
	struct physbuf_heap *heap = owner;

	pthread_mutex_lock(&heap->lock);
	heap->pending_bytes -= pb_tlsf_block_size(&heap->tlsf, block);
	pb_tlsf_free(&heap->tlsf, block);
	pthread_mutex_unlock(&heap->lock);
}

/* Takes over the reference to @buf. @spec is NULL for a heap that does not grow. */
static int new_heap(struct physbuf_heap **out, struct physbuf *buf, const struct pb_spec *spec)
{
	static const struct pb_deferred_ops ops = { .free = free_pending, .reaped_per_add = 2 };
	struct physbuf_heap *heap = calloc(1, sizeof(*heap));
	int ret;

	if (!heap) {
		physbuf_close(buf);
		return pb_fail(-ENOMEM, "out of memory for a heap's handle");
	}
	heap->fork_depth = pb_fork_depth();
	heap->region_lock = heap->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	pb_deferred_init(&heap->deferred, &ops, heap);
	if (spec) {
		heap->grows = true;
		heap->spec = *spec;
		/* Later buffers go to the same GPU, whichever is current by then. */
		if (buf->mem.gpu >= 0)
			heap->spec.gpu = buf->mem.gpu;
	}

	ret = add_region(heap, buf, NULL, 0, 0);
	if (ret)
		physbuf_heap_close(heap);
	else
		*out = heap;
	return ret;
}

int physbuf_heap_create(struct physbuf_heap **heap, struct physbuf *buf)
{
	int ret = pb_check_output(heap) ?: pb_buffer_check(buf);

	return ret ?: new_heap(heap, physbuf_ref(buf), NULL);
}

int physbuf_heap_open(struct physbuf_heap **heap, const char *spec)
{
	PB_DEFER_CANCEL();
	struct pb_spec parsed;
	struct physbuf *buf;
	int ret = pb_check_output(heap) ?: pb_spec_parse(&parsed, spec);

	ret = ret ?: pb_buffer_open(&buf, &parsed);
	return ret ?: new_heap(heap, buf, pb_spec_allocates(&parsed) ? &parsed : NULL);
}

static int try_alloc(struct physbuf_heap *heap, uintptr_t *address, size_t size, size_t alignment)
{
	int ret;

	pthread_mutex_lock(&heap->lock);
	ret = pb_tlsf_alloc(&heap->tlsf, address, size, alignment);
	pthread_mutex_unlock(&heap->lock);
	return ret;
}

/*
 * A request above the spec's size gets a buffer of its own. If that much is free already, but in
 * pieces, then requests are rising, and each would leave behind a buffer that is too small for the
 * next. So the free bytes are matched, up to twice the request, and the sizes rise geometrically.
 */
static int open_buffer(struct physbuf_heap *heap, struct physbuf **buf, size_t needed)
{
	struct pb_spec spec = heap->spec;
	size_t available;

	if (needed <= spec.size)
		return pb_buffer_open(buf, &spec);

	pthread_mutex_lock(&heap->lock);
	available = heap->tlsf.size - heap->tlsf.used;
	pthread_mutex_unlock(&heap->lock);
	spec.size = needed + MIN(needed, available - MIN(available, needed));
	if (spec.size > needed && !pb_buffer_open(buf, &spec))
		return 0;
	spec.size = needed;
	return pb_buffer_open(buf, &spec);
}

static int grow_and_alloc(struct physbuf_heap *heap, uintptr_t *address, size_t size,
			  size_t alignment)
{
	PB_DEFER_CANCEL();
	/* Every buffer starts at a page boundary. */
	size_t padding = alignment > pb_page_size() ? alignment : 0;
	struct physbuf *buf;
	int ret;

	/* Another thread may have added a buffer while this one waited for the lock. */
	pthread_mutex_lock(&heap->region_lock);
	ret = try_alloc(heap, address, size, alignment);
	if (ret == -ENOSPC) {
		ret = open_buffer(heap, &buf, pb_round_up(size, PB_TLSF_GRANULE) + padding);
		ret = ret ?: add_region(heap, buf, address, size, alignment);
	}
	pthread_mutex_unlock(&heap->region_lock);
	return ret;
}

/* @error is -ENOSPC, or else the stored message says why the heap could not grow. */
static int fail_full(struct physbuf_heap *heap, size_t size, size_t alignment, int error)
{
	bool fixed = !heap->grows;

	pthread_mutex_lock(&heap->lock);
	error = pb_fail(fixed ? -ENOMEM : error,
			"the heap has no free block of %zu bytes aligned to %zu: the largest has "
			"%zu, and %s of %s is in use, of which %s waits for CUDA streams; %s%s",
			size, alignment, pb_tlsf_largest_free(&heap->tlsf),
			PB_SIZE(heap->tlsf.used), PB_SIZE(heap->tlsf.size),
			PB_SIZE(heap->pending_bytes),
			fixed ? "free some, or use a larger buffer" : "it cannot grow: ",
			fixed ? "" : physbuf_error());
	pthread_mutex_unlock(&heap->lock);
	return error;
}

static int alloc_when_full(struct physbuf_heap *heap, uintptr_t *address, size_t size,
			   size_t alignment)
{
	int ret;

	pb_deferred_reap(&heap->deferred, SIZE_MAX, NULL);
	if (heap->grows) {
		ret = grow_and_alloc(heap, address, size, alignment);
		return ret ? fail_full(heap, size, alignment, ret) : 0;
	}
	ret = try_alloc(heap, address, size, alignment);
	return ret == -ENOSPC ? fail_full(heap, size, alignment, ret) : ret;
}

int physbuf_heap_alloc(struct physbuf_heap *heap, void **data, size_t size, size_t alignment)
{
	uintptr_t address;
	int ret = pb_check_handle(heap, "heap", PB_ALLOCATOR_IN_CHILD) ?: pb_check_output(data);

	if (ret)
		return ret;
	if (!size || alignment & (alignment - 1))
		return pb_fail(
			-EINVAL,
			"cannot allocate %zu bytes aligned to %zu; give a size of at least 1, "
			"and an alignment that is a power of two, or 0",
			size, alignment);
	if (size > PB_SIZE_MAX || alignment > PB_SIZE_MAX)
		return pb_fail(
			-ENOMEM,
			"no memory holds %zu bytes aligned to %zu; check for a negative size", size,
			alignment);

	alignment = MAX(alignment, PB_TLSF_GRANULE);
	ret = try_alloc(heap, &address, size, alignment);
	if (ret == -ENOSPC)
		ret = alloc_when_full(heap, &address, size, alignment);
	if (!ret)
		*data = (void *)address;
	return ret;
}

static int not_allocated(const void *data)
{
	return pb_fail(-EINVAL,
		       "%p is not allocated from this heap; free each pointer that "
		       "physbuf_heap_alloc() gave once, on the heap that it came from",
		       data);
}

int physbuf_heap_free(struct physbuf_heap *heap, void *data)
{
	uint32_t block;
	int ret = pb_check_handle(heap, "heap", PB_ALLOCATOR_IN_CHILD);

	if (ret || !data)
		return ret;
	pthread_mutex_lock(&heap->lock);
	block = pb_tlsf_detach(&heap->tlsf, (uintptr_t)data);
	if (block)
		pb_tlsf_free(&heap->tlsf, block);
	pthread_mutex_unlock(&heap->lock);
	return block ? 0 : not_allocated(data);
}

int physbuf_heap_free_async(struct physbuf_heap *heap, void *data, struct CUstream_st *stream)
{
	PB_DEFER_CANCEL();
	struct physbuf *buf;
	uint32_t block;
	int ret = pb_check_handle(heap, "heap", PB_ALLOCATOR_IN_CHILD);

	if (ret || !data)
		return ret;
	pthread_mutex_lock(&heap->lock);
	block = pb_tlsf_detach(&heap->tlsf, (uintptr_t)data);
	heap->pending_bytes += pb_tlsf_block_size(&heap->tlsf, block);
	pthread_mutex_unlock(&heap->lock);
	if (!block)
		return not_allocated(data);

	ret = physbuf_find(&buf, NULL, data);
	ret = ret ?: pb_deferred_add(&heap->deferred, block, buf, stream, pb_cuda_active_gpu());
	if (ret) {
		pthread_mutex_lock(&heap->lock);
		heap->pending_bytes -= pb_tlsf_block_size(&heap->tlsf, block);
		pb_tlsf_attach(&heap->tlsf, block);
		pthread_mutex_unlock(&heap->lock);
	}
	return ret;
}

int physbuf_heap_get_stats(struct physbuf_heap *heap, struct physbuf_heap_stats *stats)
{
	int ret = pb_check_handle(heap, "heap", PB_ALLOCATOR_IN_CHILD) ?: pb_check_output(stats);

	if (ret)
		return ret;
	pb_deferred_reap(&heap->deferred, SIZE_MAX, NULL);
	pthread_mutex_lock(&heap->lock);
	*stats = (struct physbuf_heap_stats){ .size = heap->tlsf.size,
					      .used = heap->tlsf.used,
					      .pending = heap->pending_bytes,
					      .largest_free = pb_tlsf_largest_free(&heap->tlsf),
					      .allocations = heap->tlsf.allocations,
					      .buffers = heap->region_count };
	pthread_mutex_unlock(&heap->lock);
	return 0;
}

static void close_regions(struct region *regions)
{
	for (struct region *next; regions; regions = next) {
		next = regions->next;
		physbuf_close(regions->buf);
		free(regions);
	}
}

int physbuf_heap_trim(struct physbuf_heap *heap)
{
	struct region *unused = NULL;
	int ret = pb_check_handle(heap, "heap", PB_ALLOCATOR_IN_CHILD);

	if (ret || !heap->grows)
		return ret;
	pb_deferred_reap(&heap->deferred, SIZE_MAX, NULL);
	pthread_mutex_lock(&heap->region_lock);
	pthread_mutex_lock(&heap->lock);
	for (struct region **link = &heap->regions, *region; (region = *link);) {
		if (pb_tlsf_remove(&heap->tlsf, region->id)) {
			heap->region_count--;
			*link = region->next;
			region->next = unused;
			unused = region;
		} else {
			link = &region->next;
		}
	}
	pthread_mutex_unlock(&heap->lock);
	pthread_mutex_unlock(&heap->region_lock);

	/* Closing may wait for the GPU, so it holds no lock. */
	close_regions(unused);
	return 0;
}

void physbuf_heap_close(struct physbuf_heap *heap)
{
	if (!heap)
		return;
	PB_DEFER_CANCEL();
	PB_KEEP_ERROR();

	/* A child leaks the metadata, which another thread may have been changing at the fork. */
	if (!pb_inherited(heap)) {
		pb_deferred_destroy(&heap->deferred, NULL);
		pb_tlsf_destroy(&heap->tlsf);
	}
	close_regions(heap->regions);
	free(heap);
}
