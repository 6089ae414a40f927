/* SPDX-License-Identifier: MIT */
/* A table from offsets in a buffer to physical addresses, or the reason why it has none. */
#pragma once

#include "system/devices.h"

/* Starts out zeroed. The ranges are in order of offset, and leave no gaps. */
struct pb_extent_table {
	struct pb_file_range *ranges;
	size_t count, capacity;
	size_t size; /* the bytes that the ranges cover */

	int error; /* if not 0, every lookup fails with this error and @message */
	char message[1024];
};

/* pb_extent_table_add() - Append @size bytes at @address, and merge them with a neighbour. */
int pb_extent_table_add(struct pb_extent_table *table, uint64_t address, uint64_t size);

/*
 * pb_extent_table_set_error() - Store a first @error, and the thread's message, for later lookups.
 *
 * Return: 0, since memory is usable without addresses. An @error that says that the process ran
 * out of memory or descriptors is no fact about the buffer, so it is returned and not stored.
 */
int pb_extent_table_set_error(struct pb_extent_table *table, int error);

int pb_extent_table_find(const struct pb_extent_table *table, size_t offset,
			 struct physbuf_extent *extent);
void pb_extent_table_free(struct pb_extent_table *table);
