/* SPDX-License-Identifier: MIT */
/* For tests that set the stand-in up as some machine, and fail nothing. */
#pragma once

#include "cuda/cuda.h"
#include "support/pattern.h"
#include "sweep.h"

#define PIECES 16

static inline char *open_data(struct physbuf **buf, const char *spec)
{
	assert_ok(physbuf_open(buf, spec));
	return physbuf_data(*buf);
}

static inline void drain(int gpu)
{
	struct pb_cuda_scope scope;

	assert_ok(pb_cuda_enter(&scope, gpu));
	assert_ok(pb_cuda_drain());
	pb_cuda_leave(&scope);
}

static inline int copy_pieces(void *dst, const void *src, size_t size)
{
	struct physbuf_copy_op ops[PIECES];

	for (size_t i = 0, at = 0; i < PIECES; i++, at += size / PIECES)
		ops[i] = (struct physbuf_copy_op){ (char *)dst + at, (const char *)src + at,
						   size / PIECES };
	return physbuf_copy_batch_async(ops, PIECES, NULL);
}

static inline int copy_async(void *dst, const void *src, size_t size)
{
	return physbuf_copy_async(dst, src, size, NULL);
}

/* The left halves of four rows, and then the right halves. */
static inline int copy_rows(void *dst, const void *src, size_t size)
{
	size_t pitch = size / 4, half = pitch / 2;
	int ret = physbuf_copy_2d(dst, pitch, src, pitch, half, 4);

	return ret   ?:
		       physbuf_copy_2d((char *)dst + half, pitch, (const char *)src + half, pitch,
				       half, 4);
}

typedef int copier(void *dst, const void *src, size_t size);

static inline bool is_queued(copier *copy)
{
	return copy == copy_async || copy == copy_pieces;
}

/* Each call that copies is exact in both directions. @size is a multiple of PIECES. */
static inline void check_copies(int gpu, char *on_gpu, char *host, size_t size)
{
	static copier *const copiers[] = { physbuf_copy, copy_async, copy_rows, copy_pieces };
	static uint64_t seed;

	for (size_t i = 0; i < ARRAY_SIZE(copiers); i++) {
		pattern_fill(host, size, ++seed);
		assert_ok(copiers[i](on_gpu, host, size));
		if (is_queued(copiers[i]))
			drain(gpu);
		cr_assert_eq(pattern_check(driver->peek(on_gpu), size, seed), size, "call %zu", i);

		/* This leaves dirty lines, which must not land on what the GPU writes. */
		memset(host, (int)i, size);
		pattern_fill(driver->peek(on_gpu), size, ++seed);
		assert_ok(copiers[i](host, on_gpu, size));
		if (is_queued(copiers[i]))
			drain(gpu);
		cr_assert_eq(pattern_check(host, size, seed), size, "call %zu, back", i);
	}
}

static inline void assert_explained(const void *dst, const void *src, size_t size,
				    const char *words)
{
	struct physbuf_report *report;

	assert_ok(physbuf_explain(&report, dst, src, size));
	assert_contains(physbuf_report_json(report), words);
	physbuf_report_free(report);
}
