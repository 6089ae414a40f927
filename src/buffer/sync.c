/* SPDX-License-Identifier: MIT */
/* Handing a range between the CPU and a device whose DMA does not see the CPU's cache. */
#include "base/error.h"
#include "buffer/buffer.h"

#if defined(__aarch64__)

/* A barrier for the whole system: the compiler's fences order only the CPUs among themselves. */
static void fence(void)
{
	__asm__ volatile("dsb sy" ::: "memory");
}

/*
 * User space cannot discard a line without writing it back. So a range is cleaned before the device
 * writes it too, or a dirty line would later land on top of the device's data.
 */
static int maintain_cache(uintptr_t start, uintptr_t end, enum physbuf_direction direction,
			  enum pb_owner owner)
{
	uint64_t type, line;

	if (direction == PHYSBUF_TO_DEVICE && owner == PB_FOR_CPU)
		return 0;

	__asm__("mrs %0, ctr_el0" : "=r"(type));
	line = (uint64_t)4 << (type >> 16 & 0xf);
	for (uintptr_t at = pb_round_down(start, line); at < end; at += line) {
		if (direction == PHYSBUF_TO_DEVICE)
			__asm__ volatile("dc cvac, %0" : : "r"(at) : "memory");
		else
			__asm__ volatile("dc civac, %0" : : "r"(at) : "memory");
	}
	return 0;
}

#else

/* On x86, MFENCE: the locked instruction that compilers prefer does not order streaming loads. */
static void fence(void)
{
#if defined(__x86_64__)
	__asm__ volatile("mfence" ::: "memory");
#else
	atomic_thread_fence(memory_order_seq_cst);
#endif
}

static int maintain_cache(uintptr_t start, uintptr_t end, enum physbuf_direction direction,
			  enum pb_owner owner)
{
	(void)direction;
	(void)owner;
	return pb_fail(-EOPNOTSUPP,
		       "DMA is not coherent here, and user space cannot flush %zu bytes from this "
		       "CPU's cache; use an uncached mapping, u-dma-buf or a dma-buf",
		       (size_t)(end - start));
}

#endif

static int hand_over(struct physbuf *buf, size_t offset, size_t size,
		     enum physbuf_direction direction, enum pb_owner owner)
{
	int ret = pb_buffer_check_range(buf, offset, size);
	struct pb_memory *mem;
	uintptr_t start;

	if (ret)
		return ret;
	if ((unsigned int)direction > PHYSBUF_FROM_DEVICE)
		return pb_fail(-EINVAL,
			       "%d is not a direction; use PHYSBUF_TO_DEVICE, PHYSBUF_FROM_DEVICE "
			       "or PHYSBUF_BIDIRECTIONAL",
			       (int)direction);

	mem = &buf->mem;
	fence();
	if (!mem->needs_sync || !size)
		return 0;

	start = (uintptr_t)mem->data + offset;
	if (mem->source->sync)
		ret = mem->source->sync(mem, offset, size, direction, owner);
	else
		ret = maintain_cache(start, start + size, direction, owner);
	fence();
	return ret;
}

int physbuf_sync_for_cpu(struct physbuf *buf, size_t offset, size_t size,
			 enum physbuf_direction direction)
{
	return hand_over(buf, offset, size, direction, PB_FOR_CPU);
}

int physbuf_sync_for_device(struct physbuf *buf, size_t offset, size_t size,
			    enum physbuf_direction direction)
{
	return hand_over(buf, offset, size, direction, PB_FOR_DEVICE);
}
