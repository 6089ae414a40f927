/* SPDX-License-Identifier: MIT */
#include "source/source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#if PB_HAVE_URING
#include "system/uring.h"
#endif

#define CHUNK GIB /* the largest buffer that io_uring registers */

/*
 * The kernel compares each huge page with every small page that the ring has already pinned, which
 * takes quadratic time. So each chunk gets its own ring, up to this many descriptors.
 */
#define RINGS_MAX 64

#define BATCH 2048 /* pagemap entries per read */
#define TRIES 16

struct pb_pin {
	struct pb_extent_table extents; /* offsets count from the start of the mapping */
	size_t ring_count;
	struct io_uring *rings;
};

/* Held while pinning. A fork takes it too, so that the child can pin buffers of its own. */
static const struct pb_fork_state fork_state = { .order = PB_ORDER_PINS };

#if PB_HAVE_URING

static int pin_error(const struct pb_memory *mem, int error)
{
	struct rlimit limit;

	errno = -error;
	if (error == -ENOMEM && !getrlimit(RLIMIT_MEMLOCK, &limit) &&
	    limit.rlim_cur != RLIM_INFINITY)
		return pb_fail(error,
			       "cannot pin %s: %m, and RLIMIT_MEMLOCK is %s for all of this user's "
			       "pins; raise it with ulimit -l, or run with CAP_IPC_LOCK",
			       PB_SIZE(mem->map_size), PB_SIZE(limit.rlim_cur));
	if (error == -EFAULT || error == -EOPNOTSUPP)
		return pb_fail(-EOPNOTSUPP,
			       "the kernel will not pin these %s, so their addresses could change: "
			       "it pins %s",
			       PB_SIZE(mem->map_size),
			       mem->readonly ? "only writable mappings; map them for writing" :
					       "no pages of a disk file or a driver; use a huge, "
					       "anon or reserved buffer");
	return pb_fail(error, "cannot pin %s: %m", PB_SIZE(mem->map_size));
}

static int start_ring(struct io_uring *ring)
{
	int ret = pb_uring_open(ring, 1);

	if (!ret)
		return 0;
	errno = -ret;
	return pb_fail(ret,
		       "cannot start io_uring, which pins pages to their addresses: %m; check "
		       "sysctl kernel.io_uring_disabled, the seccomp profile and ulimit -n, or use "
		       "reserved memory");
}

static int pin_pages(struct pb_pin *pin, const struct pb_memory *mem)
{
	size_t count = pb_div_up(mem->map_size, CHUNK), per_ring = pb_div_up(count, RINGS_MAX);
	struct iovec *chunks = calloc(count, sizeof(*chunks));
	int ret = 0;

	pin->rings = calloc(MIN(count, RINGS_MAX), sizeof(*pin->rings));
	if (!chunks || !pin->rings) {
		free(chunks);
		return pb_fail(-ENOMEM, "out of memory while pinning pages");
	}
	for (size_t i = 0; i < count; i++) {
		chunks[i].iov_base = (char *)mem->map + i * CHUNK;
		chunks[i].iov_len = MIN(CHUNK, mem->map_size - i * CHUNK);
	}

	for (size_t i = 0; i < count && !ret; i += per_ring) {
		struct io_uring *ring = &pin->rings[pin->ring_count];

		ret = start_ring(ring);
		if (ret)
			break;
		pin->ring_count++;
		ret = io_uring_register_buffers(ring, chunks + i,
						(unsigned int)MIN(per_ring, count - i));
		if (ret)
			ret = pin_error(mem, ret);
	}
	free(chunks);
	return ret;
}

static void unpin_pages(struct pb_pin *pin)
{
	for (size_t i = 0; i < pin->ring_count; i++) {
		/* close() alone would unpin late, or never if the descriptor is shared. */
		while (io_uring_unregister_buffers(&pin->rings[i]) == -EINTR)
			;
		pb_uring_close(&pin->rings[i]);
	}
}

#else

static int pin_pages(struct pb_pin *pin, const struct pb_memory *mem)
{
	(void)pin;
	return pb_fail(-EOPNOTSUPP,
		       "cannot pin %s: this libphysbuf was built without liburing; rebuild it with "
		       "-During=enabled, or use reserved memory",
		       PB_SIZE(mem->map_size));
}

static void unpin_pages(struct pb_pin *pin)
{
	(void)pin;
}

#endif

/* A pin holds the pages and not their mapping, so make it through a second, writable one. */
static int pin_through_alias(struct pb_pin *pin, const struct pb_memory *mem)
{
	struct pb_memory alias = { 0 };
	int fd = PB_CLOFORK(open(PB_FD_PATH(mem->fd), O_RDWR | O_CLOEXEC));
	int ret = fd < 0 ? pb_fail(-errno, "%m") :
			   pb_map(&alias, mem->map_size, mem->page_size, MAP_SHARED, fd,
				  mem->fd_offset);

	if (!ret)
		ret = pin_pages(pin, &alias);
	else if (!pb_is_shortage(ret))
		ret = pb_fail(-EPERM,
			      "the kernel pins only memory that the caller could write, and user "
			      "%u cannot write this file (%s); run as its owner, or call "
			      "physbuf_vfio_map(), which needs only read access",
			      geteuid(), physbuf_error());
	pb_unmap(&alias);
	if (fd >= 0)
		pb_close(fd);
	return ret;
}

/* io_uring pins only through a writable mapping. It writes nothing. */
static int pin_readonly_pages(struct pb_pin *pin, const struct pb_memory *mem)
{
	struct pb_backing backing = { 0 };
	struct stat status;
	int ret;

	if (!mem->allocated) {
		/* Opening a device's node again could change its state. */
		ret = mem->fd < 0 ? 0 : pb_backing_of_fd(&backing, &status, PB_LIVE, mem->fd);
		return ret ?: backing.in_memory ? pin_through_alias(pin, mem) : pin_pages(pin, mem);
	}

	if (mprotect(mem->map, mem->map_size, PROT_READ | PROT_WRITE))
		return pb_fail(-errno, "cannot make a readonly buffer writable to pin it: %m");
	ret = pin_pages(pin, mem);
	if (mprotect(mem->map, mem->map_size, PROT_READ))
		return pb_fail(-errno, "cannot make the buffer readonly again: %m; close it");
	return ret;
}

/* Retry, since even a pinned page is unmapped while the kernel tries in vain to migrate it. */
static int read_present(int pagemap, char *start, size_t count, uint64_t *addresses)
{
	for (int tries = 0; tries < TRIES; tries++) {
		int ret = pb_pagemap_read(pagemap, start, count, addresses);
		size_t present = 0;

		if (ret)
			return ret;
		while (present < count && addresses[present])
			present++;
		if (present == count)
			return 0;
		if (madvise(start, count * pb_page_size(), MADV_POPULATE_READ))
			break;
	}
	return pb_fail(
		-EOPNOTSUPP,
		"the kernel shows no physical address for pages near %p; use a huge, anon or "
		"reserved buffer",
		(void *)start);
}

static int read_extents(struct pb_pin *pin, const struct pb_memory *mem, int pagemap)
{
	size_t page = pb_page_size();
	int ret = 0;

	for (size_t offset = 0; offset < mem->map_size && !ret; offset += BATCH * page) {
		size_t count = MIN(BATCH, (mem->map_size - offset) / page);
		uint64_t addresses[BATCH];

		ret = read_present(pagemap, (char *)mem->map + offset, count, addresses);
		for (size_t i = 0; i < count && !ret; i++)
			ret = pb_extent_table_add(&pin->extents, addresses[i], page);
	}
	return ret;
}

static void free_pin(struct pb_pin *pin, bool inherited)
{
	if (!inherited)
		unpin_pages(pin);
	pb_extent_table_free(&pin->extents);
	free(pin->rings);
	free(pin);
}

static int make_pin(struct pb_memory *mem, int pagemap)
{
	struct pb_pin *pin = calloc(1, sizeof(*pin));
	int ret = 0;

	if (!pin)
		return pb_fail(-ENOMEM, "out of memory while pinning pages");

	/* Pinning can migrate a page out of a movable zone, so read the addresses afterwards. */
	if (!mem->fixed)
		ret = mem->readonly ? pin_readonly_pages(pin, mem) : pin_pages(pin, mem);
	ret = ret ?: read_extents(pin, mem, pagemap);
	if (ret)
		free_pin(pin, false);
	else
		mem->pin = pin;
	return ret;
}

static int pin_once(struct pb_memory *mem)
{
	int ret, pagemap = pb_pagemap_open();

	if (pagemap < 0)
		return pagemap;
	pb_fork_lock(&fork_state);
	ret = mem->pin ? 0 : make_pin(mem, pagemap);
	pb_fork_unlock(&fork_state);
	pb_close(pagemap);
	return ret;
}

int pb_pinned_extent(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent)
{
	int ret = mem->pin ? 0 : pin_once(mem);

	offset += (size_t)((char *)mem->data - (char *)mem->map);
	return ret ?: pb_extent_table_find(&mem->pin->extents, offset, extent);
}

void pb_unpin(struct pb_memory *mem, bool inherited)
{
	struct pb_pin *pin = atomic_exchange(&mem->pin, NULL);

	if (pin)
		free_pin(pin, inherited);
}
