// SPDX-License-Identifier: MIT
#include "explain/explain.h"

#include <fcntl.h>
#include <stdio.h>

#include "buffer/buffer.h"
#include "source/pages/pages.h"
#include "source/reserved/reserved.h"
#include "thread/thread.h"

/* A range may span several mappings. The slowest of them describes it. */
struct walk {
	struct pb_endpoint_facts *endpoint;
	struct pb_cache_query query;
	uintptr_t next;
	size_t left;
	bool written;
};

static void init_endpoint(struct pb_endpoint_facts *endpoint)
{
	*endpoint = (struct pb_endpoint_facts){
		.node = -1,
		.gpu.index = -1,
		.cache = { .type = PHYSBUF_CACHE_WRITE_BACK,
			   .basis = PB_BASIS_FILE,
			   .evidence = "it is System RAM",
			   .ram = true,
			   .o_sync_fd = -1,
			   .mtrr = -1 },
	};
}

static void init_facts(struct pb_facts *facts, pid_t pid)
{
	*facts = (struct pb_facts){ .pid = pid, .root = !geteuid(), .cpus.node = -1 };
	init_endpoint(&facts->dst);
	init_endpoint(&facts->src);
#ifdef __x86_64__
	facts->pat_unmounted = facts->root && pb_exists(PB_LIVE, "/sys/kernel/debug") &&
			       !pb_exists(PB_LIVE, "/sys/kernel/debug/x86");
#endif
}

static int slowness(enum physbuf_cache type)
{
	if (pb_is_slow_cache(type))
		return type == PHYSBUF_CACHE_UNCACHED ? 3 : 2;
	return type == PHYSBUF_CACHE_UNKNOWN;
}

static bool is_reserved(struct physbuf_extent range)
{
	return range.size && !pb_range_check(PB_LIVE, range.address, range.size, false);
}

static void record_mapping(struct pb_endpoint_facts *endpoint, const struct pb_cache_query *query,
			   const struct pb_cache_info *cache)
{
	endpoint->cache = *cache;
	endpoint->page_size = query->backing->page_size;
	endpoint->shared = query->vma->shared;
	endpoint->small_pages = query->backing->in_memory && endpoint->page_size == pb_page_size();
	endpoint->has_pages = query->backing->in_memory || cache->backing == PB_BACKING_DAX;
	memcpy(endpoint->path, query->vma->path, sizeof(endpoint->path));
	if (cache->backing != PB_BACKING_DEVMEM)
		return;
	endpoint->reserved = is_reserved(cache->physical);
	endpoint->mtrr_reserved = cache->mtrr >= 0 && is_reserved(cache->mtrr_range);
	endpoint->node = pb_node_of_range(PB_LIVE, cache->physical.address, cache->physical.size);
}

static int examine_vma(const struct pb_vma *vma, void *context)
{
	struct walk *walk = context;
	struct pb_endpoint_facts *endpoint = walk->endpoint;
	struct pb_cache_query query = walk->query;
	struct pb_backing backing;
	struct pb_cache_info cache;
	int ret;

	if (vma->start > walk->next || !(vma->writable || (vma->readable && !walk->written)))
		return 1;

	query.address = (const void *)walk->next;
	query.vma = vma;
	query.backing = &backing;
	ret = pb_backing_of_vma(&backing, PB_LIVE, 0, vma);
	ret = ret ?: pb_cache_find(&cache, &query);
	if (ret)
		return ret;
	if (walk->next == endpoint->address ||
	    slowness(cache.type) > slowness(endpoint->cache.type))
		record_mapping(endpoint, &query, &cache);

	walk->left -= MIN(walk->left, vma->end - walk->next);
	walk->next = vma->end;
	return !walk->left;
}

static int examine_range(struct pb_endpoint_facts *endpoint, const struct physbuf *buf, size_t size,
			 bool written)
{
	struct walk walk = { endpoint, { .root = PB_LIVE }, endpoint->address, size, written };
	int ret;

	walk.query.may_read = buf && buf->mem.ram;
	if (buf && buf->mem.fd >= 0) {
		walk.query.open_flags = fcntl(buf->mem.fd, F_GETFL);
		walk.query.has_open_flags = walk.query.open_flags >= 0;
	}

	ret = pb_maps_walk(PB_LIVE, 0, PB_MAPS, walk.next, examine_vma, &walk);
	if (ret || !walk.left)
		return ret;
	return pb_fail(-EFAULT,
		       "of the %s's %zu bytes at %#" PRIxPTR ", only the first %zu are mapped and "
		       "%s; check the pointer and the size",
		       written ? "destination" : "source", size, endpoint->address,
		       size - walk.left, written ? "writable" : "readable");
}

/* Under seccomp, pb_node_of() would fault the page in. */
static int node_of_page(uintptr_t address)
{
	return pb_has_seccomp() ? -1 : pb_node_of((char *)address, 1, 1);
}

/* Only smaps tells whether memory that the caller allocated has transparent huge pages. */
static void examine_pages(struct pb_endpoint_facts *endpoint)
{
	struct pb_vma vma;

	if (endpoint->node < 0 && !endpoint->cache.io)
		endpoint->node = node_of_page(endpoint->address);
	if (!endpoint->small_pages)
		return;
	endpoint->small_pages = endpoint->size >= PB_MANY_PAGES &&
				!pb_maps_find(&vma, PB_LIVE, 0, PB_SMAPS, endpoint->address) &&
				vma.in_huge_pages < vma.resident / 2;
	endpoint->page_size = endpoint->small_pages ? pb_page_size() : 0;
}

static void record_buffer(struct pb_endpoint_facts *endpoint, const struct physbuf *buf,
			  bool written)
{
	endpoint->source = buf->mem.source->name;
	endpoint->size = buf->mem.size;
	endpoint->node = buf->mem.node;
	endpoint->allocated = buf->mem.allocated;
	endpoint->gpu_bar = buf->mem.gpu_bar;
	endpoint->was_untried = buf->cuda.state == PHYSBUF_CUDA_UNTRIED;
	endpoint->cuda_option = buf->cuda.option;
	endpoint->bandwidth = written ? buf->write_rate : buf->read_rate;
}

static void record_cache_type(struct pb_cache_info *cache, const struct pb_memory *mem)
{
	cache->type = mem->cache;
	memcpy(cache->evidence, mem->cache_evidence, sizeof(cache->evidence));
}

static int examine_host(struct pb_endpoint_facts *endpoint, const struct physbuf *buf, size_t size,
			bool written)
{
	int ret;

	if (buf && buf->mem.gpu_bar) {
		record_cache_type(&endpoint->cache, &buf->mem);
		return 0;
	}
	if (buf && buf->mem.allocated) {
		endpoint->page_size = buf->mem.page_size;
		endpoint->small_pages = endpoint->page_size == pb_page_size();
		endpoint->shared = buf->mem.fd >= 0;
		if (endpoint->node < 0)
			endpoint->node = node_of_page(endpoint->address);
		return 0;
	}

	ret = examine_range(endpoint, buf, size, written);
	if (ret)
		return ret;
	examine_pages(endpoint);
	if (buf && endpoint->cache.type == PHYSBUF_CACHE_UNKNOWN)
		record_cache_type(&endpoint->cache, &buf->mem);
	return 0;
}

static int examine_gpu(struct pb_endpoint_facts *endpoint, int gpu)
{
	int ret = pb_cuda_describe(gpu, &endpoint->gpu.cuda);

	if (ret)
		return ret;
	endpoint->gpu.index = gpu;
	pb_gpu_facts_read(&endpoint->gpu, PB_LIVE);
	endpoint->node = endpoint->gpu.node;
	return 0;
}

/* On success the caller releases @held. */
static int examine_endpoint(struct pb_endpoint_facts *endpoint, struct pb_endpoint *held,
			    const void *pointer, size_t size, bool written)
{
	int ret;

	*held = (struct pb_endpoint){ 0 };
	endpoint->address = (uintptr_t)pointer;
	endpoint->size = size;
	if (!pointer)
		return 0;

	size = MAX(size, 1);
	ret = pb_endpoint_get(held, pointer, size, written);
	if (ret)
		return ret;
	if (held->buf)
		record_buffer(endpoint, held->buf, written);
	ret = held->type == PB_MEMORY_GPU ? examine_gpu(endpoint, held->gpu) :
					    examine_host(endpoint, held->buf, size, written);
	if (ret)
		pb_endpoint_put(held);
	return ret;
}

static void record_planned(struct pb_endpoint_facts *endpoint, const struct pb_endpoint *planned)
{
	struct physbuf *buf = planned->buf;

	endpoint->type = planned->type;
	endpoint->streamed = planned->uncached;
	if (!buf)
		return;
	pthread_mutex_lock(&buf->cuda.lock);
	endpoint->cuda = buf->cuda.state;
	snprintf(endpoint->cuda_error, sizeof(endpoint->cuda_error), "%s", buf->cuda.error);
	pthread_mutex_unlock(&buf->cuda.lock);
}

static void record_preview(struct pb_facts *facts, const struct pb_preview *preview)
{
	const struct pb_endpoint *dst = &preview->dst, *src = &preview->src;
	int gpu = pb_endpoints_gpu(dst, src);

	record_planned(&facts->dst, dst);
	record_planned(&facts->src, src);
	facts->plan = preview->plan;
	facts->wanted_threads = preview->wanted_threads;
	facts->routine = pb_routine_name();

	if (gpu >= 0)
		facts->gather_error = PB_HAVE_GATHER ? pb_gather_error(gpu) :
						       "the library was built without nvcc";
	facts->no_word_waits = gpu >= 0 && (dst->type == PB_MEMORY_GPU ? src : dst)->buf &&
			       pb_background_is_unusable(gpu);
	if (dst->type == PB_MEMORY_GPU && src->type == PB_MEMORY_GPU)
		facts->peer_access =
			dst->gpu == src->gpu || pb_cuda_can_reach_peer(dst->gpu, src->gpu);

	pb_cpu_facts_read(&facts->cpus, PB_LIVE);
	pb_huge_facts_read(facts, PB_LIVE);
}

int pb_facts_of_copy(struct pb_facts *facts, const void *dst, const void *src, size_t size)
{
	struct pb_endpoint held_dst, held_src;
	struct pb_preview preview;
	int ret;

	if (size > PB_SIZE_MAX)
		return pb_fail(-ERANGE, "a size of %zu exceeds any memory; check its sign", size);
	init_facts(facts, getpid());
	facts->size = size;

	/* Check the endpoints first: the planner may read the source, and assumes it is mapped. */
	ret = examine_endpoint(&facts->dst, &held_dst, dst, size, true);
	if (ret)
		return ret;
	ret = examine_endpoint(&facts->src, &held_src, src, size, false);
	if (ret)
		goto release_dst;

	/* A read could pop a FIFO or clear a register. Nothing that is mapped cached has those. */
	ret = pb_copy_preview(&preview, dst, src, size,
			      !facts->src.cache.ram &&
				      facts->src.cache.type != PHYSBUF_CACHE_WRITE_BACK);
	if (!ret)
		record_preview(facts, &preview);

	pb_endpoint_put(&held_src);
release_dst:
	pb_endpoint_put(&held_dst);
	return ret;
}

int pb_facts_of_mapping(struct pb_facts *facts, pid_t pid, const struct pb_vma *vma,
			const struct pb_backing *backing)
{
	struct pb_cache_query query = {
		.root = PB_LIVE, .pid = pid, .vma = vma, .backing = backing
	};
	struct pb_cache_info cache;
	int ret = pb_cache_find(&cache, &query);

	if (ret)
		return ret;
	init_facts(facts, pid);
	facts->foreign = true;
	facts->src.address = vma->start;
	facts->src.size = facts->size = vma->end - vma->start;
	record_mapping(&facts->src, &query, &cache);
	return 0;
}
