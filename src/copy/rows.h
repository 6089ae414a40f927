/* SPDX-License-Identifier: MIT */
/* The geometry of a copy: its extent, and cutting it into chunks. */
#pragma once

#include "base/util.h"
#include "cuda/cuda.h"

static inline struct pb_rows pb_one_row(void *dst, const void *src, size_t size)
{
	return (struct pb_rows){ .dst = dst, .src = src, .width = size, .height = 1 };
}

/* From the first byte of a side to its last. */
static inline size_t pb_rows_span(const struct pb_rows *rows, size_t pitch)
{
	return (rows->height - 1) * pitch + rows->width;
}

/* The way through staging memory, in which the rows lie without gaps. */
struct pb_legs {
	struct pb_rows in, out;
};

static inline struct pb_legs pb_legs_through(const struct pb_rows *rows, char *staging)
{
	struct pb_legs legs = { *rows, *rows };

	legs.out.src = legs.in.dst = staging;
	legs.out.src_pitch = legs.in.dst_pitch = rows->width;
	return legs;
}

/* pb_rows_check() - Refuse NULL, overflow and overlap. Rows without gaps become one row. */
int pb_rows_check(struct pb_rows *rows);
int pb_rows_check_endpoint(const char *name, const char *start, size_t pitch,
			   const struct pb_rows *rows);

/* A chunk is some whole rows, or a part of one, and has at most @chunk bytes. */
size_t pb_rows_chunks(const struct pb_rows *rows, size_t chunk);
struct pb_rows pb_rows_chunk(const struct pb_rows *rows, size_t chunk, size_t index);
