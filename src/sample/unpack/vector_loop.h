/* SPDX-License-Identifier: MIT */
/*
 * The loop of every vector routine, in the compiler's vector types. A file defines LANES and
 * TARGET, includes this, and then defines the operations that C has no operator for.
 */
#pragma once

#include "sample/unpack/unpack.h"

#define INLINE static inline TARGET __attribute__((always_inline))

typedef uint32_t u32v __attribute__((vector_size(4 * LANES)));
typedef int32_t i32v __attribute__((vector_size(4 * LANES)));
typedef float f32v __attribute__((vector_size(4 * LANES)));

/* The bytes at @index, in the windows that start at @first and, if there are two, at @second. */
INLINE u32v shuffle(const char *first, const char *second, u32v index);
INLINE u32v look_up(const uint32_t table[PB_LEVELS_MAX], u32v index);
INLINE f32v from_int32(i32v values);
INLINE f32v from_half(u32v values);
INLINE f32v from_double(u32v first, u32v second);

/* Store the low 8 or 16 bits of each lane, or each float as a half. */
INLINE void store_8(char *dst, u32v values);
INLINE void store_16(char *dst, u32v values);
INLINE void store_half(char *dst, f32v values);

/* What the loop branches on. Where these are constants, the compiler removes the branches. */
struct mode {
	enum pb_decoding decoding;
	enum pb_output output;
	unsigned int step_count;
	bool needs_low;
};

/* Copies that no store to the destination can change, so that they stay in registers. */
struct constants {
	u32v flip, drop, keep;
	float zero, scale;
};

INLINE u32v load(const void *src)
{
	u32v vector;

	memcpy(&vector, src, sizeof(vector));
	return vector;
}

INLINE u32v gather(const struct pb_gather *table, const char *src)
{
	return shuffle(src + table->offset[0], src + table->offset[1], load(table->index));
}

INLINE u32v load_codes(const struct pb_unpack_step *step, const char *src, bool needs_low)
{
	u32v high = gather(&step->high, src) << load(step->high.shift), low;

	if (!needs_low)
		return high;
	low = gather(&step->low, src) >> load(step->low.shift);
	return low ^ ((low ^ high) & load(step->high_mask));
}

INLINE u32v scale(const struct constants *constants, f32v values)
{
	return (u32v)((values - constants->zero) * constants->scale);
}

INLINE u32v scale_any(const struct constants *constants, f32v values)
{
	u32v bits = scale(constants, values);
	u32v is_nan = (u32v)((i32v)(bits & 0x7fffffff) > 0x7f800000);

	return (bits & ~is_nan) | (PB_NAN & is_nan);
}

INLINE u32v decode(const struct pb_unpacker *unpacker, const struct constants *constants,
		   enum pb_decoding decoding, u32v codes)
{
	u32v values =
		(u32v)((i32v)(codes ^ constants->flip) >> (i32v)constants->drop) & constants->keep;

	if (decoding == PB_FLOAT_FROM_INT32)
		return scale(constants, from_int32((i32v)values));
	if (decoding == PB_INTEGER)
		return values;
	if (decoding == PB_LEVELS)
		return look_up(unpacker->how.levels, values);
	if (decoding == PB_FLOAT_FROM_UINT32) /* only the sum is rounded */
		return scale(constants, from_int32((i32v)(values >> 16)) * 65536 +
						from_int32((i32v)(values & 0xffff)));
	return scale_any(constants,
			 decoding == PB_FLOAT_FROM_HALF ? from_half(values) : (f32v)values);
}

INLINE char *store(enum pb_output output, char *dst, u32v results)
{
	if (output == PB_OUTPUT_32)
		memcpy(dst, &results, sizeof(results));
	else if (output == PB_OUTPUT_HALF)
		store_half(dst, (f32v)results);
	else if (output == PB_OUTPUT_16)
		store_16(dst, results);
	else
		store_8(dst, results);
	return dst + LANES * pb_output_size(output);
}

INLINE struct constants get_constants(const struct pb_conversion *how)
{
	unsigned int drop = 32 - MIN(how->from.bits, 32);
	enum physbuf_value_kind kind =
		how->decoding == PB_LEVELS ? PHYSBUF_VALUE_UNSIGNED : how->from.kind;
	bool is_signed = kind == PHYSBUF_VALUE_SIGNED || kind == PHYSBUF_VALUE_OFFSET;
	const u32v none = { 0 };

	return (struct constants){ none + (kind == PHYSBUF_VALUE_OFFSET ? 1U << 31 : 0),
				   none + drop, none + (UINT32_MAX >> (is_signed ? 0 : drop)),
				   how->zero, how->scale };
}

INLINE void loop(const struct pb_unpacker *unpacker, char *dst, const char *src, size_t periods,
		 struct mode mode)
{
	const struct constants constants = get_constants(&unpacker->how);
	const struct pb_unpack_step only = unpacker->steps[0];
	const struct pb_unpack_step *steps = mode.step_count == 1 ? &only : unpacker->steps;
	size_t period = unpacker->period.size;

	for (; periods; periods--, src += period) {
		for (unsigned int i = 0; i < mode.step_count; i++) {
			u32v codes = load_codes(&steps[i], src, mode.needs_low), results;

			if (mode.decoding == PB_FLOAT_FROM_DOUBLE)
				results = scale_any(
					&constants,
					from_double(codes, load_codes(&steps[++i], src, false)));
			else
				results = decode(unpacker, &constants, mode.decoding, codes);
			dst = store(mode.output, dst, results);
		}
	}
}

static TARGET void run(const struct pb_unpacker *unpacker, char *dst, const char *src,
		       size_t periods)
{
	const struct pb_conversion *how = &unpacker->how;
	bool is_simple = unpacker->step_count == 1 && !unpacker->needs_low;

	if (is_simple && how->decoding == PB_FLOAT_FROM_INT32 && how->output == PB_OUTPUT_32)
		loop(unpacker, dst, src, periods,
		     (struct mode){ PB_FLOAT_FROM_INT32, PB_OUTPUT_32, 1, false });
	else
		loop(unpacker, dst, src, periods,
		     (struct mode){ how->decoding, how->output, unpacker->step_count,
				    unpacker->needs_low });
}
