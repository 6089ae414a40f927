// SPDX-License-Identifier: MIT
/*
 * card_capture() in a guest, for the README's function and examples/acquire.c. $CARD is QEMU's edu
 * card. It takes 0.1 s for each 2 KiB, so a process outside the guest writes the large extents.
 *
 * On x86 a missing sync changes no data. So the sync calls and the copy are wrapped, to check that
 * the card owns the buffer during its DMA, and that the CPU owns it during the copy.
 */
#include <err.h>
#include <physbuf.h>
#include <stdio.h>
#include <stdlib.h>

#include "edu.h"
#include "outside.h"

#define EDU_LIMIT 16384
#define MAX_EXTENTS 64

__typeof__(physbuf_sync_for_device) __real_physbuf_sync_for_device, __wrap_physbuf_sync_for_device;
__typeof__(physbuf_sync_for_cpu) __real_physbuf_sync_for_cpu, __wrap_physbuf_sync_for_cpu;
__typeof__(physbuf_copy) __real_physbuf_copy, __wrap_physbuf_copy;
void card_capture(uint64_t address, uint64_t size);

static struct physbuf *buffer;
static bool card_owns_it;

/* The pattern in each extent has the extent's index as its seed. */
static size_t sizes[MAX_EXTENTS], extents;

static void write_with_edu(uint64_t address, uint64_t size, uint64_t seed)
{
	const char *card = getenv("CARD");
	struct physbuf_extent from;
	struct physbuf *samples;
	struct edu *edu;

	if (physbuf_open(&samples, "4K") || physbuf_bus_extent(samples, card, 0, &from))
		errx(1, "%s", physbuf_error());
	edu = edu_start(card);
	for (uint64_t at = 0; at < size; at += EDU_BLOCK) {
		pattern_fill_at(physbuf_data(samples), EDU_BLOCK, seed, at);
		edu_transfer(edu, from.address, false);
		edu_transfer(edu, address + at, true);
	}
	physbuf_close(samples);
}

void card_capture(uint64_t address, uint64_t size)
{
	if (!card_owns_it)
		errx(1, "the buffer was not synced for the device before the DMA");
	if (extents == MAX_EXTENTS)
		errx(1, "the buffer has too many extents for this test");
	if (size <= EDU_LIMIT)
		write_with_edu(address, size, extents);
	else if (outside_fill(address, size, extents))
		errx(1, "the card cannot write there");
	sizes[extents++] = size;
}

static bool is_whole_capture(struct physbuf *buf, size_t offset, size_t size,
			     enum physbuf_direction direction)
{
	return !offset && size == physbuf_size(buf) && direction == PHYSBUF_FROM_DEVICE;
}

int __wrap_physbuf_sync_for_device(struct physbuf *buf, size_t offset, size_t size,
				   enum physbuf_direction direction)
{
	buffer = buf;
	card_owns_it = is_whole_capture(buf, offset, size, direction);
	return __real_physbuf_sync_for_device(buf, offset, size, direction);
}

int __wrap_physbuf_sync_for_cpu(struct physbuf *buf, size_t offset, size_t size,
				enum physbuf_direction direction)
{
	if (buf == buffer && is_whole_capture(buf, offset, size, direction))
		card_owns_it = false;
	return __real_physbuf_sync_for_cpu(buf, offset, size, direction);
}

static void check_copy(const char *copy, size_t size)
{
	size_t at = 0;

	for (size_t i = 0; i < extents; at += sizes[i++])
		if (pattern_check(copy + at, sizes[i], i) != sizes[i])
			errx(1, "the copy differs from what the card wrote to extent %zu", i);
	if (at != size)
		errx(1, "the card wrote %zu bytes, but %zu were copied", at, size);
	printf("the card wrote %zu extents, and all were copied\n", extents);
}

int __wrap_physbuf_copy(void *dst, const void *src, size_t size)
{
	int ret;

	if (card_owns_it)
		errx(1, "the buffer was not synced for the CPU before the copy");
	ret = __real_physbuf_copy(dst, src, size);
	if (!ret && buffer && src == physbuf_data(buffer) && size == physbuf_size(buffer))
		check_copy(dst, size);
	return ret;
}
