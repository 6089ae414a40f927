/* SPDX-License-Identifier: MIT */
#include "copy/cpu/routine.h"

#if defined(__x86_64__)

#include <immintrin.h>

#define TARGET __attribute__((target("avx512f")))

static TARGET void load(char *dst, const char *src, size_t size)
{
	for (size_t at = 0; at < size; at += PB_LINE)
		_mm512_storeu_si512(dst + at, _mm512_stream_load_si512((void *)(src + at)));
}

/* To write-combining memory, one thread does 15.3 GB/s in 32-byte stores and 11.1 in 64. */
static void store(char *dst, const char *src, size_t size)
{
	pb_routine_avx2.store(dst, src, size);
}

static bool usable(void)
{
	return __builtin_cpu_supports("avx512f");
}

const struct pb_copy_routine pb_routine_avx512 = { "avx512", usable, load, store };

#endif
