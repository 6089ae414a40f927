/* SPDX-License-Identifier: MIT */
/* The library's own mappings, each between two guard pages so that an overrun is caught. */
#pragma once

#include "source/source.h"

/*
 * pb_map_space() - Set aside @size inaccessible bytes at a multiple of @align, between guards.
 *
 * Sets @mem's map, map_size and guard. The caller maps over @map with MAP_FIXED.
 */
int pb_map_space(struct pb_memory *mem, size_t size, size_t align);

/*
 * pb_map() - pb_map_space(), then mmap() with these @flags over it, writable unless @mem->readonly.
 *
 * @size is a whole number of pages. On failure nothing stays mapped, and the message is generic:
 * the caller knows better what the errno means.
 */
int pb_map(struct pb_memory *mem, size_t size, size_t align, int flags, int fd, off_t offset);

/* pb_unmap() - Undo either of them. */
void pb_unmap(struct pb_memory *mem);

/*
 * pb_map_hold_place() - In a forked child, fill the hole that MADV_DONTFORK left.
 *
 * Otherwise the child's own memory could land there, and closing the handle would unmap it.
 */
void pb_map_hold_place(const struct pb_memory *mem);
