/* SPDX-License-Identifier: MIT */
#include "copy/cpu/routine.h"

#if defined(__x86_64__)

#include <smmintrin.h>

#define TARGET __attribute__((target("sse4.1")))

/* A line is fetched only once if all of it is read before its fill buffer is evicted. */
static TARGET void load(char *dst, const char *src, size_t size)
{
	__m128i *from = (__m128i *)src;
	__m128i_u *to = (__m128i_u *)dst;

	for (; size; size -= PB_LINE, from += 4, to += 4) {
		__m128i a = _mm_stream_load_si128(from), b = _mm_stream_load_si128(from + 1);
		__m128i c = _mm_stream_load_si128(from + 2), d = _mm_stream_load_si128(from + 3);

		_mm_storeu_si128(to, a);
		_mm_storeu_si128(to + 1, b);
		_mm_storeu_si128(to + 2, c);
		_mm_storeu_si128(to + 3, d);
	}
}

static TARGET void store(char *dst, const char *src, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(__m128i))
		_mm_stream_si128((__m128i *)(dst + at),
				 _mm_loadu_si128((const __m128i_u *)(src + at)));
}

static bool usable(void)
{
	return __builtin_cpu_supports("sse4.1");
}

const struct pb_copy_routine pb_routine_sse41 = { "sse4.1", usable, load, store };

#endif
