/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <stdio.h>
#include <sys/mman.h>

#include "source/pages/pages.h"

static void unmap_mirror(struct pb_memory *mem, bool inherited)
{
	(void)inherited;
	pb_unmap(mem);
}

/* The name is a released value: JSON reports give it as the source of a span that wraps around. */
static const struct pb_source mirror_source = { .name = "seam of a ring", .close = unmap_mirror };

bool pb_mirror_possible(const struct physbuf_ring *ring)
{
	const struct pb_memory *mem = &ring->buf->mem;

	return mem->fd >= 0 && mem->data == mem->map && mem->size == mem->map_size;
}

static int cannot_mirror(const struct pb_memory *mem, size_t size)
{
	const char *cause = "it does not fill whole pages", *remedy = "a buffer of whole pages";

	if (mem->fd < 0) {
		cause = "no file backs it";
		remedy = "host memory from huge:, reserved: or with name=";
	}
	return pb_fail(-EOPNOTSUPP,
		       "a span of %zu bytes would wrap around a ring of %zu bytes, which cannot be "
		       "mapped twice because %s; use a size that divides the ring's, or %s",
		       size, mem->size, cause, remedy);
}

/* Map the whole ring both times, since a driver may treat any other offset as a region index. */
static int map_twice(char *at, const struct pb_memory *mem)
{
	int prot = mem->readonly ? PROT_READ : PROT_READ | PROT_WRITE;

	for (size_t i = 0; i < 2; i++)
		if (mmap(at + i * mem->size, mem->size, prot, MAP_SHARED | MAP_FIXED, mem->fd,
			 mem->fd_offset) == MAP_FAILED)
			return -errno;
	return madvise(at, 2 * mem->size, MADV_DONTFORK) ? -errno : 0;
}

/* Unmap @excess bytes at each end, and move the guard pages inwards. */
static int trim(struct pb_memory *mirror, size_t excess)
{
	char *front = mirror->map, *back = front + mirror->map_size - excess;
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;

	if (!excess)
		return 0;
	if (mmap(front, excess, PROT_NONE, flags, -1, 0) == MAP_FAILED ||
	    mmap(back, excess, PROT_NONE, flags, -1, 0) == MAP_FAILED)
		return -errno;

	munmap(front - mirror->guard, excess);
	munmap(back + mirror->guard, excess);
	mirror->map = front + excess;
	mirror->map_size -= 2 * excess;
	return 0;
}

/*
 * Fill in the page tables, so that a span that wraps around takes no page faults. A PFN mapping has
 * them already, and a file on a disk would have to be read. After a failure, they fill on demand.
 */
static void populate(struct pb_memory *mirror, int fd)
{
	PB_KEEP_ERROR();
	unsigned int write = mirror->allocated && !mirror->readonly ? PB_POPULATE_WRITE : 0;
	struct pb_backing backing;
	struct stat status;

	if (!mirror->io && !pb_backing_of_fd(&backing, &status, PB_LIVE, fd) &&
	    (backing.in_memory || backing.kind != PB_BACKING_PAGEABLE))
		(void)pb_populate(mirror, 0, PB_POPULATE_READ | write);
}

static int create_mirror(struct physbuf **out, struct physbuf *buf, size_t half_size)
{
	PB_DEFER_CANCEL();
	const struct pb_memory *mem = &buf->mem;
	struct pb_spec spec = { .cuda = buf->cuda.option == PB_CUDA_OFF ? PB_CUDA_OFF :
									  PB_CUDA_AUTO,
				.gpu = -1,
				.node = -1 };
	struct pb_memory mirror = { .source = &mirror_source,
				    .size = 2 * half_size,
				    .fd = -1,
				    .page_size = mem->page_size,
				    .node = mem->node,
				    .gpu = -1,
				    .cache = mem->cache,
				    .readonly = mem->readonly,
				    .allocated = mem->allocated,
				    .ram = mem->ram,
				    .io = mem->io };
	int ret = pb_map_reserve(&mirror, 2 * mem->size, mem->page_size);

	if (ret)
		return ret;
	pb_fork_block();
	ret = map_twice(mirror.map, mem);
	pb_fork_unblock();
	if (!ret)
		ret = trim(&mirror, mem->size - half_size);
	if (ret) {
		pb_unmap(&mirror);
		errno = -ret;
		return pb_fail(ret,
			       "cannot map a ring of %s twice: %m; use spans whose size divides "
			       "the ring's",
			       PB_SIZE(mem->size));
	}

	populate(&mirror, mem->fd);
	mirror.data = mirror.map;
	snprintf(mirror.cache_evidence, sizeof(mirror.cache_evidence), "%s", mem->cache_evidence);
	ret = pb_buffer_adopt(out, &mirror, &spec);
	if (!ret)
		pb_buffer_set_alias(*out, buf, mem->size - mirror.size / 2);
	return ret;
}

int pb_mirror_get(struct physbuf **mirror, struct physbuf_ring *ring, size_t size)
{
	const struct pb_memory *mem = &ring->buf->mem;
	int order = 64 - __builtin_clzll(MAX(size, mem->page_size) - 1);
	int ret = pb_mirror_possible(ring) ? 0 : cannot_mirror(mem, size);

	if (!ret && !ring->mirrors[order])
		ret = create_mirror(&ring->mirrors[order], ring->buf,
				    MIN((size_t)1 << order, mem->size));
	*mirror = ring->mirrors[order];
	return ret;
}

/* Returns the mirror mapping that @buf keeps, after giving it @mirror if it had none. */
static struct physbuf *keep_in_buffer(struct physbuf *buf, struct physbuf *mirror)
{
	pthread_mutex_lock(&buf->lock);
	if (!buf->mirror && mirror)
		buf->mirror = physbuf_ref(mirror);
	mirror = buf->mirror;
	pthread_mutex_unlock(&buf->lock);
	return mirror;
}

struct physbuf *pb_mirror_for_claims(struct physbuf_ring *ring)
{
	enum physbuf_cuda cuda = ring->buf->cuda.state;
	struct physbuf *mirror = keep_in_buffer(ring->buf, NULL);
	void *unused;

	if (mirror || !pb_mirror_possible(ring) || pb_mirror_get(&mirror, ring, pb_ring_size(ring)))
		return mirror;

	/*
	 * Register it now, or the first copy from a GPU into a claim that wraps around would. The
	 * buffer keeps it, because unregistering waits for the GPU and closing a ring should not.
	 */
	if (ring->map.config.writer == PHYSBUF_WRITER_CPU &&
	    (cuda == PHYSBUF_CUDA_REGISTERED || cuda == PHYSBUF_CUDA_REGISTERED_IO) &&
	    !physbuf_gpu_pointer(mirror, ring->buf->cuda.gpu, &unused))
		keep_in_buffer(ring->buf, mirror);
	return mirror;
}
