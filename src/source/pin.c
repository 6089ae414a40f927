/* SPDX-License-Identifier: MIT */
#include "source/pin.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#if PB_HAVE_URING
#include <liburing.h>
#endif

#include "base/error.h"
#include "base/fork.h"
#include "base/size.h"
#include "system/pagemap.h"

#define PIECE GIB /* the most that io_uring takes as one buffer */

/*
 * The kernel compares each huge page with every small page that the ring has pinned so far, which
 * is quadratic. So each piece gets a ring of its own, as far as descriptors can be spared.
 */
#define RINGS_MAX 64

#define BATCH 2048 /* pagemap entries to a read */
#define TRIES 16

/* Contiguous memory from @offset in the mapping to where the next run starts. */
struct run {
	size_t offset;
	uint64_t address;
};

struct pb_pin {
	struct run *runs;
	size_t run_count, run_room;
#if PB_HAVE_URING
	size_t ring_count;
	struct io_uring rings[];
#endif
};

/* Held while pinning, and across fork(), so that no child gets a ring that it cannot find. */
static const struct pb_fork_state fork_state = { .order = PB_ORDER_PINS };

#if PB_HAVE_URING

static size_t rings_size(const struct pb_memory *mem)
{
	return MIN(pb_div_up(mem->map_size, PIECE), RINGS_MAX) * sizeof(struct io_uring);
}

static int refuse_pin(const struct pb_memory *mem, int error)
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
			       "it pins only writable memory that no disk file or driver owns; use "
			       "a huge, anon or reserved buffer",
			       PB_SIZE(mem->map_size));
	return pb_fail(error, "cannot pin %s: %m", PB_SIZE(mem->map_size));
}

static int start_ring(struct io_uring *ring)
{
	int ret = io_uring_queue_init(1, ring, 0);

	if (!ret) {
		ret = io_uring_ring_dontfork(ring);
		if (!ret)
			return 0;
		io_uring_queue_exit(ring);
	}
	errno = -ret;
	return pb_fail(ret,
		       "cannot start io_uring, which pins pages to their addresses: %m; check "
		       "sysctl kernel.io_uring_disabled, the seccomp profile and ulimit -n, or use "
		       "reserved memory");
}

static int pin_pages(struct pb_pin *pin, const struct pb_memory *mem)
{
	size_t count = pb_div_up(mem->map_size, PIECE), share = pb_div_up(count, RINGS_MAX);
	struct iovec *pieces = calloc(count, sizeof(*pieces));
	int ret = 0;

	if (!pieces)
		return pb_fail(-ENOMEM, "out of memory while pinning pages");
	for (size_t i = 0; i < count; i++) {
		pieces[i].iov_base = (char *)mem->map + i * PIECE;
		pieces[i].iov_len = MIN(PIECE, mem->map_size - i * PIECE);
	}

	for (size_t i = 0; i < count && !ret; i += share) {
		struct io_uring *ring = &pin->rings[pin->ring_count];

		ret = start_ring(ring);
		if (ret)
			break;
		pin->ring_count++;
		ret = io_uring_register_buffers(ring, pieces + i,
						(unsigned int)MIN(share, count - i));
		if (ret)
			ret = refuse_pin(mem, ret);
	}
	free(pieces);
	return ret;
}

static void unpin_pages(struct pb_pin *pin, bool inherited)
{
	for (size_t i = 0; i < pin->ring_count; i++) {
		struct io_uring *ring = &pin->rings[i];

		if (inherited) {
			close(ring->ring_fd);
			continue;
		}
		/* Closing alone would release the pages some time later, or never if it is shared.
		 */
		while (io_uring_unregister_buffers(ring) == -EINTR)
			;
		io_uring_queue_exit(ring);
	}
	pin->ring_count = 0;
}

#else

static size_t rings_size(const struct pb_memory *mem)
{
	(void)mem;
	return 0;
}

static int pin_pages(struct pb_pin *pin, const struct pb_memory *mem)
{
	(void)pin;
	return pb_fail(-EOPNOTSUPP,
		       "cannot pin %s: this libphysbuf was built without liburing; rebuild it with "
		       "-During=enabled, or use reserved memory",
		       PB_SIZE(mem->map_size));
}

static void unpin_pages(struct pb_pin *pin, bool inherited)
{
	(void)pin;
	(void)inherited;
}

#endif

/* io_uring pins only what it could write. Our own pages can be lent that right for a moment. */
static int pin_readonly_pages(struct pb_pin *pin, const struct pb_memory *mem)
{
	int ret;

	if (mprotect(mem->map, mem->map_size, PROT_READ | PROT_WRITE))
		return pb_fail(-errno, "cannot make a readonly buffer writable to pin it: %m");
	ret = pin_pages(pin, mem);
	if (mprotect(mem->map, mem->map_size, PROT_READ))
		return pb_fail(-errno, "cannot make the buffer readonly again: %m; close it");
	return ret;
}

static int add_page(struct pb_pin *pin, size_t offset, uint64_t address)
{
	if (pin->run_count) {
		const struct run *last = &pin->runs[pin->run_count - 1];

		if (last->address + (offset - last->offset) == address)
			return 0;
	}
	if (pin->run_count == pin->run_room) {
		size_t room = MAX(2 * pin->run_room, 16);
		struct run *runs = reallocarray(pin->runs, room, sizeof(*runs));

		if (!runs)
			return pb_fail(-ENOMEM, "out of memory for a list of %zu extents", room);
		pin->runs = runs;
		pin->run_room = room;
	}
	pin->runs[pin->run_count++] = (struct run){ offset, address };
	return 0;
}

/* Even a pinned page leaves the page table while the kernel tries, and fails, to move it. */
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

static int read_runs(struct pb_pin *pin, const struct pb_memory *mem, int pagemap)
{
	size_t page = pb_page_size();
	int ret = 0;

	for (size_t offset = 0; offset < mem->map_size && !ret; offset += BATCH * page) {
		size_t count = MIN(BATCH, (mem->map_size - offset) / page);
		uint64_t addresses[BATCH];

		ret = read_present(pagemap, (char *)mem->map + offset, count, addresses);
		for (size_t i = 0; i < count && !ret; i++)
			ret = add_page(pin, offset + i * page, addresses[i]);
	}
	return ret;
}

static void free_pin(struct pb_pin *pin, bool inherited)
{
	unpin_pages(pin, inherited);
	free(pin->runs);
	free(pin);
}

static int make_pin(struct pb_memory *mem)
{
	int ret = 0, pagemap = pb_pagemap_open();
	struct pb_pin *pin;

	if (pagemap < 0)
		return pagemap;
	pin = calloc(1, sizeof(*pin) + rings_size(mem));
	if (!pin) {
		ret = pb_fail(-ENOMEM, "out of memory while pinning pages");
		goto out_close;
	}

	/* Pinning may move a page out of a movable zone, so it comes before the reading. */
	if (!mem->fixed)
		ret = mem->readonly && mem->allocated ? pin_readonly_pages(pin, mem) :
							pin_pages(pin, mem);
	if (!ret)
		ret = read_runs(pin, mem, pagemap);
	if (ret)
		free_pin(pin, false);
	else
		mem->pin = pin;
out_close:
	close(pagemap);
	return ret;
}

static int pin_once(struct pb_memory *mem)
{
	int ret;

	pb_fork_lock(&fork_state);
	ret = mem->pin ? 0 : make_pin(mem);
	pb_fork_unlock(&fork_state);
	return ret;
}

int pb_pinned_extent(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent)
{
	int ret = mem->pin ? 0 : pin_once(mem);
	const struct pb_pin *pin = mem->pin;
	size_t low = 0, high;

	if (ret)
		return ret;

	offset += (size_t)((char *)mem->data - (char *)mem->map);
	for (high = pin->run_count; high - low > 1;) {
		size_t middle = low + (high - low) / 2;

		if (pin->runs[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}
	extent->address = pin->runs[low].address + (offset - pin->runs[low].offset);
	extent->size = (high < pin->run_count ? pin->runs[high].offset : mem->map_size) - offset;
	return 0;
}

void pb_unpin(struct pb_memory *mem, bool inherited)
{
	struct pb_pin *pin = atomic_exchange(&mem->pin, NULL);

	if (pin)
		free_pin(pin, inherited);
}

void pb_pin_disown(struct pb_memory *mem)
{
	struct pb_pin *pin = mem->pin;

	if (pin)
		unpin_pages(pin, true);
}
