/* SPDX-License-Identifier: MIT */
#include "source/file/extent_table.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

int pb_places_add(struct pb_places *places, uint64_t address, uint64_t size)
{
	struct pb_file_range *ranges = places->ranges;
	size_t count = places->count;

	if (count &&
	    ranges[count - 1].physical.address + ranges[count - 1].physical.size == address) {
		ranges[count - 1].physical.size += size;
	} else {
		ranges = reallocarray(ranges, count + 1, sizeof(*ranges));
		if (!ranges)
			return pb_fail(-ENOMEM, "out of memory for a list of extents");
		ranges[count] = (struct pb_file_range){ places->size, { address, size } };
		places->ranges = ranges;
		places->count++;
	}
	places->size += size;
	return 0;
}

int pb_places_refuse(struct pb_places *places, int error)
{
	if (pb_is_shortage(error))
		return error;
	if (error && !places->error) {
		places->error = error;
		(void)snprintf(places->refusal, sizeof(places->refusal), "%s", physbuf_error());
	}
	return 0;
}

int pb_places_extent(const struct pb_places *places, size_t offset, struct physbuf_extent *extent)
{
	if (places->error)
		return pb_fail(places->error, "%s", places->refusal);

	for (size_t i = 0; i < places->count; i++) {
		const struct pb_file_range *range = &places->ranges[i];
		uint64_t into = offset - range->offset;

		if (into < range->physical.size) {
			extent->address = range->physical.address + into;
			extent->size = range->physical.size - into;
			return 0;
		}
	}
	return pb_fail(-ERANGE, "offset %zu is outside the buffer's %zu bytes", offset,
		       places->size);
}

void pb_places_free(struct pb_places *places)
{
	free(places->ranges);
}
