/* SPDX-License-Identifier: MIT */
/* The geometry of a copy: its extent, and cutting it into chunks. */
#pragma once

#include "base/util.h"

/* @height rows of @width bytes. A plain copy is one row, and its pitches mean nothing. */
struct pb_rows {
	char *dst;
	const char *src;
	size_t dst_pitch, src_pitch;
	size_t width, height;
};

static inline struct pb_rows pb_one_row(void *dst, const void *src, size_t size)
{
	return (struct pb_rows){ .dst = dst, .src = src, .width = size, .height = 1 };
}

/* From the first byte of an endpoint to its last. */
static inline size_t pb_rows_span(const struct pb_rows *rows, size_t pitch)
{
	return (rows->height - 1) * pitch + rows->width;
}

/* A copy into a staging buffer and out of it again. The rows lie there without gaps. */
struct pb_staged_rows {
	struct pb_rows in, out;
};

static inline struct pb_staged_rows pb_rows_through(const struct pb_rows *rows, char *staging)
{
	struct pb_staged_rows staged = { *rows, *rows };

	staged.out.src = staged.in.dst = staging;
	staged.out.src_pitch = staged.in.dst_pitch = rows->width;
	return staged;
}

/* pb_rows_check() - Reject NULL, overflow and overlap. Rows without gaps become one row. */
int pb_rows_check(struct pb_rows *rows);
int pb_rows_check_endpoint(const char *name, const char *start, size_t pitch,
			   const struct pb_rows *rows);

/* A chunk is some whole rows, or a part of one, and has at most @chunk bytes. */
size_t pb_rows_chunks(const struct pb_rows *rows, size_t chunk);
struct pb_rows pb_rows_chunk(const struct pb_rows *rows, size_t chunk, size_t index);
