/* SPDX-License-Identifier: MIT */
/*
 * The host's side of a reader that a resident kernel has taken over: the descriptor that it shares
 * with physbuf_ring.cuh, and the mappings that the descriptor points to.
 */
#include <assert.h>
#include <sys/mman.h>

#include "feed/feed.h"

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

struct resident {
	struct pb_kernel_reader kernel;
	struct physbuf_reader *reader;
	struct physbuf *memory; /* holds the descriptor */
	struct descriptor *descriptor;
	struct physbuf *control; /* a second mapping of the ring's control block */
	uint64_t lost;		 /* how much of the kernel's count is in the reader's */
	struct pb_monitor monitor;
};

static int check_ring(const struct physbuf_ring *ring)
{
	const struct pb_ring_config *config = &ring->map.config;
	const struct physbuf *buf = ring->buf;
	const char *cause;

	if (config->writer == PHYSBUF_WRITER_WATCHED_CARD)
		cause = "only the CPU can read a watched card's position";
	else if (ring->map.description->rate)
		cause = "only the CPU can bound a tracked card's position";
	else if (config->frames)
		cause = "it has frames";
	else if (config->lead && !ring->writer)
		cause = "its card can outlive the writer's process, whose death a kernel would learn "
			"of too late (open the reader on the writer's own handle)";
	else if (config->writer == PHYSBUF_WRITER_CARD && !config->lead &&
		 ring->map.description->overflows)
		cause = "its card has published without a claim, which left holes";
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

static int describe_data(struct descriptor *descriptor, const struct physbuf_reader *reader,
			 int gpu)
{
	struct physbuf *mirror = reader->mirror;
	int ret = device_address(&descriptor->data, reader->ring->buf, 0, gpu);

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
				 .size = pb_round_up(sizeof(*ring->map.control), pb_page_size()),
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
	mem.data = mremap(ring->map.control, 0, mem.size, MREMAP_MAYMOVE | MREMAP_FIXED, mem.map);
	if (mem.data == MAP_FAILED) {
		ret = pb_fail(-errno, "cannot map a ring's control block for the GPU: %m; check "
				      "vm.max_map_count and ulimit -l");
		pb_unmap(&mem);
		return ret;
	}
	return pb_buffer_adopt(out, &mem, &(struct pb_spec){ .gpu = -1, .node = -1 });
}

static int describe(struct resident *resident, int gpu)
{
	const struct physbuf_reader *reader = resident->reader;
	const struct physbuf_ring *ring = reader->ring;
	struct descriptor *descriptor = resident->descriptor;
	uint64_t control;
	int ret;

	/* The kernel counts anew what was skipped after the last span. */
	resident->lost = reader->lost;
	*descriptor = (struct descriptor){
		.signature = SIGNATURE,
		.size = ring->map.config.size,
		.lead = ring->map.config.lead,
		.block_size = reader->block_size,
		.released = reader->acquired,
		.lost = reader->lost - (reader->counted - reader->acquired),
	};
	ret = describe_data(descriptor, reader, gpu);
	ret = ret ?: map_control(&resident->control, ring);
	ret = ret ?: device_address(&control, resident->control, 0, gpu);
	if (ret)
		return ret;

	descriptor->progress = control + offsetof(struct pb_control, published);
	if (reader->holds)
		descriptor->slot = control + ((uintptr_t)&reader->slot->position -
					      (uintptr_t)ring->map.control);
	return 0;
}

static void update(struct pb_kernel_reader *kernel)
{
	PB_KEEP_ERROR();
	struct resident *resident = container_of(kernel, struct resident, kernel);
	uint64_t overflows, released, lost;

	pb_mutex_lock(&resident->reader->lock);
	overflows = resident->reader->ring->map.description->overflows;
	released = resident->descriptor->released; /* first, as the kernel stores it last */
	lost = resident->descriptor->lost;
	lost -= MIN(lost, resident->lost);
	resident->lost += lost;
	pb_reader_follow(resident->reader, overflows, released, lost);
	pb_mutex_unlock(&resident->reader->lock);
}

/* Tell the kernel to exit, and wait for the GPU. A forked child does not inherit the descriptor. */
static void destroy(struct pb_kernel_reader *kernel)
{
	PB_KEEP_ERROR();
	struct resident *resident = container_of(kernel, struct resident, kernel);

	if (resident->descriptor && !pb_inherited(resident->reader->ring)) {
		resident->descriptor->closed = 1;
		pb_service_stop(&resident->monitor.service);
	}
	physbuf_close(resident->memory);
	physbuf_close(resident->control);
	free(resident);
}

static int set_up(struct resident *resident, int gpu, void **for_kernel)
{
	struct physbuf_reader *reader = resident->reader;
	int ret = physbuf_openf(&resident->memory, "anon:%zu", sizeof(struct descriptor));

	if (ret)
		return ret;
	resident->descriptor = resident->memory->mem.data;
	resident->kernel.interrupts = &resident->descriptor->interrupts;
	ret = describe(resident, gpu) ?: physbuf_gpu_pointer(resident->memory, gpu, for_kernel);
	if (ret)
		return ret;

	/* A writer that leaves a hole meanwhile either sees this, or is seen by the check. */
	reader->ring->map.control->has_kernel = true;
	return check_ring(reader->ring) ?:
		       pb_monitor_start(&resident->monitor, reader, &resident->kernel,
					&resident->descriptor->released);
}

static int hand_over(struct physbuf_reader *reader, int gpu, void **descriptor)
{
	struct resident *resident;
	void *for_kernel;
	int ret = pb_reader_check_idle(reader);

	if (!ret && reader->start != PB_START_AT_POSITION)
		return pb_fail(-EOPNOTSUPP, "a kernel cannot take over a reader after a seek by "
					    "time; seek by position, or use physbuf_feed_open()");
	ret = ret ?: check_ring(reader->ring);
	if (ret)
		return ret;
	resident = malloc(sizeof(*resident));
	if (!resident)
		return pb_fail(-ENOMEM, "out of memory for a resident kernel's reader");
	*resident = (struct resident){ .kernel = { .update = update, .close = destroy },
				       .reader = reader };
	ret = set_up(resident, gpu, &for_kernel);
	if (ret) {
		destroy(&resident->kernel);
		return ret;
	}

	/* As after a queued copy, closing the descriptor's memory now waits for that GPU. */
	resident->memory->gpus |= (uint64_t)1 << gpu;
	reader->kernel = &resident->kernel;
	if (atomic_exchange(&reader->interrupted, false))
		resident->descriptor->interrupts++;
	*descriptor = for_kernel;
	return 0;
}

int physbuf_reader_gpu_descriptor(struct physbuf_reader *reader, int gpu, void **descriptor)
{
	PB_DEFER_CANCEL();
	int ret = pb_reader_check(reader) ?: pb_check_output(descriptor);

	if (ret)
		return ret;
	pb_mutex_lock(&reader->lock);
	ret = hand_over(reader, gpu, descriptor);
	pb_mutex_unlock(&reader->lock);
	return ret;
}
