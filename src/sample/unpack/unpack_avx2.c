/* SPDX-License-Identifier: MIT */
#include "sample/unpack/unpack.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <immintrin.h>

#define LANES 8
#define TARGET __attribute__((target("avx2,f16c")))

#include "sample/unpack/vector_loop.h"

INLINE u32v load_windows(const char *first, const char *second, bool one_window)
{
	__m128i low = _mm_loadu_si128((const __m128i_u *)first);

	if (one_window)
		return (u32v)_mm256_broadcastsi128_si256(low);
	return (u32v)_mm256_inserti128_si256(_mm256_castsi128_si256(low),
					     _mm_loadu_si128((const __m128i_u *)second), 1);
}

INLINE u32v shuffle(u32v windows, u32v index)
{
	return (u32v)_mm256_shuffle_epi8((__m256i)windows, (__m256i)index);
}

INLINE u32v look_up(const uint32_t table[PB_LEVELS_MAX], u32v index)
{
	return (u32v)_mm256_blendv_ps(
		_mm256_permutevar8x32_ps((__m256)load(table), (__m256i)index),
		_mm256_permutevar8x32_ps((__m256)load(table + LANES), (__m256i)index),
		(__m256)(index << 28));
}

INLINE f32v from_int32(i32v values)
{
	return _mm256_cvtepi32_ps((__m256i)values);
}

/* Each lane is below 2^16. */
INLINE __m128i narrow(u32v values)
{
	return _mm_packus_epi32(_mm256_castsi256_si128((__m256i)values),
				_mm256_extracti128_si256((__m256i)values, 1));
}

INLINE f32v from_half(u32v values)
{
	return _mm256_cvtph_ps(narrow(values));
}

INLINE f32v from_double(u32v first, u32v second)
{
	return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm256_cvtpd_ps((__m256d)first)),
				    _mm256_cvtpd_ps((__m256d)second), 1);
}

INLINE void store_8(char *dst, u32v values)
{
	__m128i words = narrow(values & 0xff);

	_mm_storel_epi64((__m128i_u *)dst, _mm_packus_epi16(words, words));
}

INLINE void store_16(char *dst, u32v values)
{
	_mm_storeu_si128((__m128i_u *)dst, narrow(values & 0xffff));
}

INLINE void store_half(char *dst, f32v values)
{
	_mm_storeu_si128((__m128i_u *)dst, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

/* Older compilers have no name for F16C in __builtin_cpu_supports(). */
static bool usable(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
	       ecx & bit_F16C;
}

const struct pb_unpack_routine pb_unpack_avx2 = { "avx2", usable, LANES, 16, 16, run };

#endif
