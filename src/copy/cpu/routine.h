/* SPDX-License-Identifier: MIT */
/* The CPU's part of a copy, on one thread. */
#pragma once

#include "base/base.h"

#define PB_LINE 64

/* The loops of one instruction set. @size and the streamed address are multiples of PB_LINE. */
struct pb_copy_routine {
	const char *name;
	bool (*usable)(void);
	void (*load)(char *dst, const char *src, size_t size);	/* streaming loads from @src */
	void (*store)(char *dst, const char *src, size_t size); /* streaming stores to @dst */
};

extern const struct pb_copy_routine pb_routine_avx512, pb_routine_avx2, pb_routine_sse41,
	pb_routine_neon;
extern const struct pb_copy_routine pb_routine_words;

/* Those built for this architecture, the best first, then NULL. The last is always usable. */
extern const struct pb_copy_routine *const pb_routines[];

const struct pb_copy_routine *pb_best_routine(void);

/*
 * Every access to a streamed endpoint is naturally aligned and inside the range, and touches each
 * byte once. A streamed destination is never read. With neither bit, the copy is memcpy().
 */
enum pb_streaming {
	PB_STREAM_SRC = 1 << 0,
	PB_STREAM_DST = 1 << 1,
};

/* pb_cpu_copy() - Copy @rows, with @streaming accesses and the fences they need. */
void pb_cpu_copy(const struct pb_copy_routine *routine, const struct pb_rows *rows,
		 unsigned int streaming);

/* pb_cpu_fill() - memset() with streaming stores. */
void pb_cpu_fill(const struct pb_copy_routine *routine, char *dst, int byte, size_t size);

struct pb_unpacker;

/* pb_cpu_convert() - pb_unpack(), with the accesses and the fences of pb_cpu_copy(). */
void pb_cpu_convert(const struct pb_copy_routine *routine, const struct pb_unpacker *unpacker,
		    char *dst, const char *src, size_t size, unsigned int streaming);

/* The same loops for any size and alignment, in words of up to 8 bytes. */
void pb_load_words(char *dst, const char *src, size_t size);
void pb_store_words(char *dst, const char *src, size_t size);
