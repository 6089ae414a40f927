/* SPDX-License-Identifier: MIT */
/* Where the bytes of a device's mapping are in physical memory, or why that cannot be said. */
#pragma once

#include "source/source.h"
#include "system/backing.h"
#include "system/devices.h"

/* Starts out zeroed. Offsets count from the buffer's first byte. */
struct pb_places {
	struct pb_file_range *ranges;
	size_t count;
	size_t size; /* bytes accounted for */

	int error; /* if not 0, the answer to every question */
	char refusal[1024];
};

/* pb_places_add() - Say where the next @size bytes are. */
int pb_places_add(struct pb_places *places, uint64_t address, uint64_t size);

/*
 * pb_places_refuse() - Keep @error and the thread's message for whoever asks for an extent.
 *
 * Memory is of use without addresses, so this returns 0, unless the process has run out of
 * something: that should not be remembered as a fact about the memory.
 */
int pb_places_refuse(struct pb_places *places, int error);

int pb_places_extent(const struct pb_places *places, size_t offset, struct physbuf_extent *extent);
void pb_places_free(struct pb_places *places);

/* Each adds the @size bytes that its kind of device has at @offset, or fails with the reason. */
int pb_dax_locate(struct pb_places *places, const char *root, const struct pb_backing *backing,
		  uint64_t offset, uint64_t size);
int pb_udmabuf_locate(struct pb_places *places, const char *root, const struct pb_backing *backing,
		      uint64_t offset, uint64_t size);
