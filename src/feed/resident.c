/* SPDX-License-Identifier: MIT */
#include "feed/resident.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/mman.h>

#define SIGNATURE 0x0000000152474250 /* "PBGR", then version 1 */

/* physbuf-resident(7) documents the layout. Addresses are the GPU's. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each party has a cache line */
struct descriptor {
	uint64_t signature;
	uint64_t size, lead, block_size;
	uint64_t data, wrap;
	uint64_t progress, slot;

	/* The host's requests. */
	_Alignas(64) _Atomic uint64_t interrupts;
	_Atomic uint64_t closed;

	/* The kernel's state, which outlives each launch. */
	_Alignas(64) _Atomic uint64_t released;
	_Atomic uint64_t lost;
	_Atomic uint64_t interrupts_reported;
};

static_assert(offsetof(struct descriptor, interrupts) == 64, "the format is fixed");
static_assert(offsetof(struct descriptor, released) == 128, "the format is fixed");

struct pb_resident {
	struct physbuf_ring *ring;
	struct physbuf *memory; /* holds the descriptor */
	struct descriptor *descriptor;
	struct physbuf *control; /* a second mapping of the ring's control block */
	struct pb_monitor *monitor;
};

static int check_ring(const struct physbuf_ring *ring)
{
	const struct physbuf *buf = ring->buf;
	const char *cause;

	if (ring->config.writer == PHYSBUF_WRITER_WATCHED_CARD)
		cause = "only the CPU can read a watched card's position";
	else if (pb_ring_has_frames(ring))
		cause = "it has frames";
	else if (buf->mem.needs_sync)
		cause = "its memory needs cache synchronization for each block";
	else if (buf->mem.io && buf->cuda.option == PB_CUDA_IO && pb_may_be_cached(&buf->mem))
		cause = "with cuda=io the GPU is not coherent with the CPU's cache";
	else
		return 0;
	return pb_fail(-EOPNOTSUPP,
		       "a kernel cannot read this ring, because %s; use physbuf_feed_open()",
		       cause);
}

static int device_address(uint64_t *address, struct physbuf *buf, size_t offset, int gpu)
{
	void *pointer;
	int ret = physbuf_gpu_pointer(buf, gpu, &pointer);

	if (!ret)
		*address = (uintptr_t)pointer + offset;
	return ret;
}

static int describe_data(struct descriptor *descriptor, const struct pb_resident_start *start,
			 int gpu)
{
	struct physbuf *mirror = start->mirror;
	int ret = device_address(&descriptor->data, start->ring->buf, 0, gpu);

	if (!ret && mirror)
		ret = device_address(&descriptor->wrap, mirror, mirror->mem.size / 2, gpu);
	if (ret == -EOPNOTSUPP && PB_HAVE_CUDA)
		return pb_fail(ret, "%s; physbuf_feed_open() works with any memory",
			       physbuf_error());
	return ret;
}

static void unmap_control(struct pb_memory *mem, bool inherited)
{
	(void)inherited;
	pb_unmap(mem);
}

static const struct pb_source control_source = { .name = "control block", .close = unmap_control };

/* CUDA registers an address only once, so each reader needs a mapping of its own. */
static int map_control(struct physbuf **out, const struct physbuf_ring *ring)
{
	struct pb_memory mem = { .source = &control_source,
				 .size = pb_round_up(sizeof(*ring->control), pb_page_size()),
				 .fd = -1,
				 .page_size = pb_page_size(),
				 .node = -1,
				 .gpu = -1,
				 .cache = PHYSBUF_CACHE_WRITE_BACK,
				 .ram = true };
	int ret = pb_map_reserve(&mem, mem.size, mem.page_size);

	if (ret)
		return ret;

	/* An old size of 0 duplicates a shared mapping, with its MADV_DONTFORK. */
	mem.data = mremap(ring->control, 0, mem.size, MREMAP_MAYMOVE | MREMAP_FIXED, mem.map);
	if (mem.data == MAP_FAILED) {
		ret = pb_fail(-errno, "cannot map a ring's control block for the GPU: %m; check "
				      "vm.max_map_count and ulimit -l");
		pb_unmap(&mem);
		return ret;
	}
	return pb_buffer_adopt(out, &mem, &(struct pb_spec){ .gpu = -1, .node = -1 });
}

static int describe(struct pb_resident *resident, const struct pb_resident_start *start, int gpu)
{
	struct descriptor *descriptor = resident->descriptor;
	uint64_t control;
	int ret;

	*descriptor = (struct descriptor){ .signature = SIGNATURE,
					   .size = start->ring->config.size,
					   .lead = start->ring->config.lead,
					   .block_size = start->block_size,
					   .released = start->position,
					   .lost = start->lost };
	ret = describe_data(descriptor, start, gpu);
	ret = ret ?: map_control(&resident->control, start->ring);
	ret = ret ?: device_address(&control, resident->control, 0, gpu);
	if (ret)
		return ret;

	descriptor->progress = control + offsetof(struct pb_control, published);
	if (start->slot >= 0)
		descriptor->slot =
			control + offsetof(struct pb_control, slots[start->slot].released);
	return 0;
}

static int start_monitor(struct pb_resident *resident, const struct pb_resident_start *start)
{
	const struct pb_monitored kernel = { .ring = start->ring,
					     .block_size = start->block_size,
					     .holds = start->slot >= 0,
					     .released = &resident->descriptor->released,
					     .lost = &resident->descriptor->lost,
					     .report = start->report };

	return pb_monitor_start(&resident->monitor, &kernel);
}

static void destroy(struct pb_resident *resident)
{
	PB_DEFER_CANCEL();
	PB_KEEP_ERROR();

	pb_monitor_stop(resident->monitor);
	physbuf_close(resident->memory);
	physbuf_close(resident->control);
	free(resident);
}

int pb_resident_open(struct pb_resident **out, void **descriptor,
		     const struct pb_resident_start *start, int gpu)
{
	PB_DEFER_CANCEL();
	struct pb_resident *resident;
	void *for_kernel;
	int ret = check_ring(start->ring);

	if (ret)
		return ret;
	resident = calloc(1, sizeof(*resident));
	if (!resident)
		return pb_fail(-ENOMEM, "out of memory for a resident kernel's reader");
	resident->ring = start->ring;

	ret = physbuf_openf(&resident->memory, "anon:%zu", sizeof(struct descriptor));
	if (!ret) {
		resident->descriptor = resident->memory->mem.data;
		ret = describe(resident, start, gpu);
	}
	ret = ret ?: physbuf_gpu_pointer(resident->memory, gpu, &for_kernel);
	ret = ret ?: start_monitor(resident, start);
	if (ret) {
		destroy(resident);
		return ret;
	}

	/* As after a queued copy, closing the descriptor's memory now waits for that GPU. */
	resident->memory->gpus |= (uint64_t)1 << gpu;
	*descriptor = for_kernel;
	*out = resident;
	return 0;
}

/* A forked child does not inherit the descriptor. */
uint64_t pb_resident_lost(const struct pb_resident *resident)
{
	return pb_ring_inherited(resident->ring) ? 0 : resident->descriptor->lost;
}

void pb_resident_interrupt(struct pb_resident *resident)
{
	resident->descriptor->interrupts++;
}

void pb_resident_close(struct pb_resident *resident)
{
	if (!resident)
		return;
	if (!pb_ring_inherited(resident->ring))
		resident->descriptor->closed = 1;
	destroy(resident);
}
