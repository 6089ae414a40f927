/* SPDX-License-Identifier: MIT */
/* The library's own mappings. Each lies between two guard pages, so that an overrun faults. */
#pragma once

#include "source/source.h"

/*
 * pb_map_reserve() - Reserve @size bytes of PROT_NONE address space at a multiple of @align.
 *
 * Sets @mem->map, @mem->map_size and @mem->guard. The caller maps over it with MAP_FIXED.
 */
int pb_map_reserve(struct pb_memory *mem, size_t size, size_t align);

/*
 * pb_map() - Reserve address space and mmap() it with @flags, writable unless @mem->readonly.
 *
 * @size is a whole number of pages. On failure nothing stays mapped. The message is generic, so the
 * caller should replace it if it knows what the errno means.
 */
int pb_map(struct pb_memory *mem, size_t size, size_t align, int flags, int fd, off_t offset);

/* pb_map_set_owned() - A handle now owns @mem. Until then, a child loses what pb_map() made. */
void pb_map_set_owned(const struct pb_memory *mem);

/* pb_map_dontfork() - Keep a mapping of ours from children, such as one that is being closed. */
void pb_map_dontfork(const struct pb_memory *mem);

/* pb_unmap() - Undo pb_map_reserve() or pb_map(). */
void pb_unmap(struct pb_memory *mem);

/*
 * pb_map_fill_fork_hole() - In a forked child, fill the hole that MADV_DONTFORK left.
 *
 * Otherwise the child's own memory could land there, and closing the handle would unmap it.
 */
void pb_map_fill_fork_hole(const struct pb_memory *mem);
