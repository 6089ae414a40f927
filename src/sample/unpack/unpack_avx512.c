/* SPDX-License-Identifier: MIT */
/* With VBMI, as since Ice Lake and Zen 4, one shuffle reaches a whole vector's bytes. */
#include "sample/unpack/unpack.h"

#if defined(__x86_64__)

#include <immintrin.h>

#define LANES 16
#define TARGET __attribute__((target("avx512f,avx512bw,avx512vbmi")))

#include "sample/unpack/vector_loop.h"

/* A load of 64 bytes crosses a cache line nearly every time. */
INLINE u32v load_windows(const char *first, const char *second, bool one_window)
{
	(void)second;
	if (one_window)
		return (u32v)_mm512_castsi256_si512(_mm256_loadu_si256((const __m256i_u *)first));
	return load(first);
}

INLINE u32v shuffle(u32v windows, u32v index)
{
	__mmask64 wanted = ~_mm512_movepi8_mask((__m512i)index);

	return (u32v)_mm512_maskz_permutexvar_epi8(wanted, (__m512i)index, (__m512i)windows);
}

INLINE u32v look_up(const uint32_t table[PB_LEVELS_MAX], u32v index)
{
	return (u32v)_mm512_permutexvar_epi32((__m512i)index, (__m512i)load(table));
}

INLINE f32v from_int32(i32v values)
{
	return _mm512_cvtepi32_ps((__m512i)values);
}

INLINE f32v from_half(u32v values)
{
	return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)values));
}

INLINE f32v from_double(u32v first, u32v second)
{
	__m512d low = _mm512_castpd256_pd512((__m256d)_mm512_cvtpd_ps((__m512d)first));

	return (f32v)_mm512_insertf64x4(low, (__m256d)_mm512_cvtpd_ps((__m512d)second), 1);
}

INLINE void store_8(char *dst, u32v values)
{
	_mm_storeu_si128((__m128i_u *)dst, _mm512_cvtepi32_epi8((__m512i)values));
}

INLINE void store_16(char *dst, u32v values)
{
	_mm256_storeu_si256((__m256i_u *)dst, _mm512_cvtepi32_epi16((__m512i)values));
}

/* Without a mask, gcc's macro for -O0 fails -Wsign-conversion. */
INLINE void store_half(char *dst, f32v values)
{
	_mm256_storeu_si256((__m256i_u *)dst,
			    _mm512_maskz_cvtps_ph(0xffff, values, _MM_FROUND_TO_NEAREST_INT));
}

static bool usable(void)
{
	return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi");
}

const struct pb_unpack_routine pb_unpack_avx512 = { "avx512", usable, LANES, 64, 32, run };

#endif
