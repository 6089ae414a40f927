/* SPDX-License-Identifier: MIT */
#include "source/source.h"

#include <stdio.h>

int pb_extent_table_add(struct pb_extent_table *table, uint64_t address, uint64_t size)
{
	if (table->count) {
		struct physbuf_extent *last = &table->ranges[table->count - 1].physical;

		if (last->address + last->size == address) {
			last->size += size;
			table->size += (size_t)size;
			return 0;
		}
	}
	if (table->count == table->capacity) {
		size_t capacity = MAX(2 * table->capacity, 16);
		struct pb_file_range *grown = reallocarray(table->ranges, capacity, sizeof(*grown));

		if (!grown)
			return pb_fail(-ENOMEM, "out of memory for a list of %zu extents",
				       capacity);
		table->ranges = grown;
		table->capacity = capacity;
	}
	table->ranges[table->count++] = (struct pb_file_range){ table->size, { address, size } };
	table->size += (size_t)size;
	return 0;
}

int pb_extent_table_set_error(struct pb_extent_table *table, int error)
{
	if (pb_is_shortage(error))
		return error;
	if (error && !table->error) {
		table->error = error;
		(void)snprintf(table->message, sizeof(table->message), "%s", physbuf_error());
	}
	return 0;
}

static int compare_offset(const void *key, const void *element)
{
	const struct pb_file_range *range = element;
	size_t offset = *(const size_t *)key;

	return offset < range->offset ? -1 : offset - range->offset >= range->physical.size;
}

int pb_extent_table_find(const struct pb_extent_table *table, size_t offset,
			 struct physbuf_extent *extent)
{
	const struct pb_file_range *range;

	if (table->error)
		return pb_fail(table->error, "%s", table->message);
	if (offset >= table->size)
		return pb_fail(-ERANGE, "offset %zu is outside the buffer's %zu bytes", offset,
			       table->size);

	range = bsearch(&offset, table->ranges, table->count, sizeof(*range), compare_offset);
	extent->address = range->physical.address + (offset - range->offset);
	extent->size = range->physical.size - (offset - range->offset);
	return 0;
}

void pb_extent_table_free(struct pb_extent_table *table)
{
	free(table->ranges);
}
