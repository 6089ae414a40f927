/* SPDX-License-Identifier: MIT */
#include "copy/cpu/routine.h"

#if defined(__x86_64__)

#include <immintrin.h>

#define TARGET __attribute__((target("avx2")))

/*
 * Intel's hardware prefetcher stops at each page boundary. Prefetching a page ahead takes a Xeon
 * core from 8 to 9.6 GB/s, but costs an EPYC core a tenth.
 */
#define PREFETCH_DISTANCE 4096

static TARGET void load(char *dst, const char *src, size_t size)
{
	for (size_t at = 0; at < size; at += PB_LINE) {
		__m256i low = _mm256_stream_load_si256((const __m256i *)(src + at));
		__m256i high = _mm256_stream_load_si256((const __m256i *)(src + at + 32));

		_mm256_storeu_si256((__m256i_u *)(dst + at), low);
		_mm256_storeu_si256((__m256i_u *)(dst + at + 32), high);
	}
}

static TARGET void store(char *dst, const char *src, size_t size)
{
	size_t prefetch_end = __builtin_cpu_is("intel") ? size : 0;

	for (size_t at = 0; at < size; at += PB_LINE) {
		__m256i low = _mm256_loadu_si256((const __m256i_u *)(src + at));
		__m256i high = _mm256_loadu_si256((const __m256i_u *)(src + at + 32));

		if (at + PREFETCH_DISTANCE < prefetch_end)
			_mm_prefetch(src + at + PREFETCH_DISTANCE, _MM_HINT_T1);
		_mm256_stream_si256((__m256i *)(dst + at), low);
		_mm256_stream_si256((__m256i *)(dst + at + 32), high);
	}
}

static bool usable(void)
{
	return __builtin_cpu_supports("avx2");
}

const struct pb_copy_routine pb_routine_avx2 = { "avx2", usable, load, store };

#endif
