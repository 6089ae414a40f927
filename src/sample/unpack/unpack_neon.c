/* SPDX-License-Identifier: MIT */
#include "sample/unpack/unpack.h"

#if defined(__AARCH64EL__)

#include <arm_neon.h>

#define LANES 4
#define TARGET

#include "sample/unpack/vector_loop.h"

INLINE u32v load_windows(const char *first, const char *second, bool one_window)
{
	(void)second, (void)one_window;
	return load(first);
}

INLINE u32v shuffle(u32v windows, u32v index)
{
	return (u32v)vqtbl1q_u8((uint8x16_t)windows, (uint8x16_t)index);
}

INLINE u32v look_up(const uint32_t table[PB_LEVELS_MAX], u32v index)
{
	const uint8x16x4_t bytes = { { (uint8x16_t)load(table), (uint8x16_t)load(table + 4),
				       (uint8x16_t)load(table + 8),
				       (uint8x16_t)load(table + 12) } };

	return (u32v)vqtbl4q_u8(bytes, (uint8x16_t)(index * 0x04040404 + 0x03020100));
}

INLINE f32v from_int32(i32v values)
{
	return (f32v)vcvtq_f32_s32((int32x4_t)values);
}

INLINE f32v from_half(u32v values)
{
	return (f32v)vcvt_f32_f16(vreinterpret_f16_u16(vmovn_u32((uint32x4_t)values)));
}

INLINE f32v from_double(u32v first, u32v second)
{
	return (f32v)vcvt_high_f32_f64(vcvt_f32_f64((float64x2_t)first), (float64x2_t)second);
}

INLINE void store_8(char *dst, u32v values)
{
	uint16x4_t words = vmovn_u32((uint32x4_t)values);
	uint8x8_t bytes = vmovn_u16(vcombine_u16(words, words));

	memcpy(dst, &bytes, LANES);
}

INLINE void store_16(char *dst, u32v values)
{
	uint16x4_t words = vmovn_u32((uint32x4_t)values);

	memcpy(dst, &words, sizeof(words));
}

INLINE void store_half(char *dst, f32v values)
{
	float16x4_t halves = vcvt_f16_f32((float32x4_t)values);

	memcpy(dst, &halves, sizeof(halves));
}

/* Every arm64 CPU that runs Linux has it. */
static bool usable(void)
{
	return true;
}

const struct pb_unpack_routine pb_unpack_neon = { "neon", usable, LANES, 16, 16, run };

#endif
