/* SPDX-License-Identifier: MIT */
/*
 * The loop of every vector routine, in the compiler's vector types. A file defines LANES and
 * TARGET, includes this, and then defines the operations that C has no operator for.
 */
#pragma once

#include <float.h>

#include "sample/unpack/unpack.h"

#define INLINE static inline TARGET __attribute__((always_inline))

typedef uint32_t u32v __attribute__((vector_size(4 * LANES)));
typedef int32_t i32v __attribute__((vector_size(4 * LANES)));
typedef float f32v __attribute__((vector_size(4 * LANES)));

/* The windows at @first and @second, if a vector has two, or else the routine's @one_window. */
INLINE u32v load_windows(const char *first, const char *second, bool one_window);
INLINE u32v shuffle(u32v windows, u32v index); /* gives 0 for PB_NO_BYTE */
INLINE u32v look_up(const uint32_t table[PB_LEVELS_MAX], u32v index);
INLINE f32v from_int32(i32v values);
INLINE f32v from_half(u32v values);
INLINE f32v from_double(u32v first, u32v second);

/* Store the low 8 or 16 bits of each lane, or each float as a half. */
INLINE void store_8(char *dst, u32v values);
INLINE void store_16(char *dst, u32v values);
INLINE void store_half(char *dst, f32v values);

/* What loop() branches on. It is compiled once for each mode that run() gives it, as constants. */
struct mode {
	enum pb_decoding decoding;
	enum pb_output output;
	bool needs_low;

	/* Operations that can be left out */
	bool one_window;
	bool is_signed;	  /* and there is no zero= */
	bool whole_bytes; /* signed ones, which stay at the top of their lanes for the scale to undo
			   */
};

/* One step of each of @periods. */
struct pass {
	const struct pb_unpacker *unpacker;
	const struct pb_unpack_step *step;
	char *dst;
	const char *src;
	size_t periods;
};

struct gather {
	u32v index, shift;
	size_t first, second;
};

/* Copies of the tables, which no store to the destination can change. They stay in registers. */
struct constants {
	struct gather high, low;
	u32v low_mask, flip, drop, keep;
	float zero, scale;
};

INLINE u32v load(const void *src)
{
	u32v vector;

	memcpy(&vector, src, sizeof(vector));
	return vector;
}

INLINE struct gather get_gather(const struct pb_gather *table)
{
	return (struct gather){ load(table->index), load(table->shift), table->offset[0],
				table->offset[1] };
}

/* A double's two steps share a pass, and the second takes the place of the low parts. */
INLINE struct constants get_constants(const struct pass *pass, struct mode mode)
{
	const struct pb_conversion *how = &pass->unpacker->how;
	const struct pb_unpack_step *step = pass->step;
	enum physbuf_value_kind kind =
		mode.decoding == PB_LEVELS ? PHYSBUF_VALUE_UNSIGNED : how->from.kind;
	bool has_sign = kind == PHYSBUF_VALUE_SIGNED || kind == PHYSBUF_VALUE_OFFSET;
	unsigned int drop = 32 - MIN(how->from.bits, 32);
	const u32v none = { 0 };

	return (struct constants){
		.high = get_gather(&step->high),
		.low = get_gather(mode.decoding == PB_FLOAT_FROM_DOUBLE ? &step[1].high :
									  &step->low),
		.low_mask = load(step->low_mask),
		.flip = none + (kind == PHYSBUF_VALUE_OFFSET ? 1U << 31 : 0),
		.drop = none + drop,
		.keep = none + (UINT32_MAX >> (has_sign ? 0 : drop)),
		.zero = how->zero,
		.scale = mode.whole_bytes ? how->scale / (float)(1U << drop) : how->scale,
	};
}

INLINE u32v gather(const struct gather *table, const char *src, struct mode mode)
{
	return shuffle(load_windows(src + table->first, src + table->second, mode.one_window),
		       table->index);
}

/* Integers get their values, and floats keep their bits. */
INLINE u32v load_values(const struct constants *constants, const char *src, struct mode mode)
{
	u32v codes = gather(&constants->high, src, mode);

	if (mode.decoding == PB_FLOAT_FROM_HALF)
		return codes >> 16;
	if (mode.whole_bytes || mode.decoding == PB_FLOAT_FROM_UINT32 ||
	    mode.decoding == PB_FLOAT_FROM_FLOAT || mode.decoding == PB_FLOAT_FROM_DOUBLE)
		return codes;
	codes <<= constants->high.shift;
	if (mode.needs_low)
		codes |= gather(&constants->low, src, mode) >> constants->low.shift &
			 constants->low_mask;
	if (mode.is_signed)
		return (u32v)((i32v)codes >> (i32v)constants->drop);
	return (u32v)((i32v)(codes ^ constants->flip) >> (i32v)constants->drop) & constants->keep;
}

INLINE u32v scale(const struct constants *constants, f32v values, struct mode mode)
{
	u32v bits = (u32v)((mode.is_signed ? values : values - constants->zero) * constants->scale);
	u32v is_nan = (u32v)((i32v)(bits & 0x7fffffff) > 0x7f800000);

	if (mode.decoding == PB_FLOAT_FROM_INT32 || mode.decoding == PB_FLOAT_FROM_UINT32)
		return bits;
	return (bits & ~is_nan) | is_nan >> 1;
}

INLINE u32v decode(const struct pb_unpacker *unpacker, const struct constants *constants,
		   const char *src, struct mode mode)
{
	u32v values = load_values(constants, src, mode);

	switch (mode.decoding) {
	case PB_INTEGER:
		return values;
	case PB_LEVELS:
		return look_up(unpacker->how.levels, values);
	case PB_FLOAT_FROM_INT32:
		return scale(constants, from_int32((i32v)values), mode);
	case PB_FLOAT_FROM_UINT32: /* only the sum is rounded */
		return scale(constants,
			     from_int32((i32v)(values >> 16)) * 65536 +
				     from_int32((i32v)(values & 0xffff)),
			     mode);
	case PB_FLOAT_FROM_HALF:
		return scale(constants, from_half(values), mode);
	case PB_FLOAT_FROM_FLOAT:
		return scale(constants, (f32v)values, mode);
	default:
		return scale(constants, from_double(values, gather(&constants->low, src, mode)),
			     mode);
	}
}

INLINE void store(char *dst, u32v results, struct mode mode)
{
	if (mode.output == PB_OUTPUT_32)
		memcpy(dst, &results, sizeof(results));
	else if (mode.output == PB_OUTPUT_HALF)
		store_half(dst, (f32v)results);
	else if (mode.output == PB_OUTPUT_16)
		store_16(dst, results);
	else
		store_8(dst, results);
}

INLINE void loop(const struct pass *pass, struct mode mode)
{
	const struct pb_unpacker *unpacker = pass->unpacker;
	const struct constants constants = get_constants(pass, mode);
	size_t src_period = unpacker->period.size;
	size_t dst_period = unpacker->period.values * pb_output_size(mode.output);
	const char *src = pass->src;
	char *dst = pass->dst;

#pragma GCC unroll 2
	for (size_t left = pass->periods; left; left--, src += src_period, dst += dst_period)
		store(dst, decode(unpacker, &constants, src, mode), mode);
}

/* Each of these turns one fact about the conversion into a constant. */

INLINE void choose_gather(const struct pass *pass, enum pb_decoding decoding, enum pb_output output)
{
	const struct pb_unpacker *unpacker = pass->unpacker;
	const struct pb_conversion *how = &unpacker->how;
	bool is_common = decoding == PB_FLOAT_FROM_INT32 && output == PB_OUTPUT_32;

	if (unpacker->needs_low && (decoding == PB_INTEGER || decoding == PB_FLOAT_FROM_INT32))
		loop(pass, (struct mode){ decoding, output, .needs_low = true });
	else if (!is_common || !unpacker->one_window)
		loop(pass, (struct mode){ decoding, output, .needs_low = false });
	else if (how->from.kind != PHYSBUF_VALUE_SIGNED || how->zero != 0)
		loop(pass, (struct mode){ decoding, output, .one_window = true });
	else if (how->from.bits % 8 || __builtin_fabsf(how->scale) < FLT_MIN * (1 << 24))
		loop(pass,
		     (struct mode){ decoding, output, .one_window = true, .is_signed = true });
	else
		loop(pass, (struct mode){ decoding, output, .one_window = true, .is_signed = true,
					  .whole_bytes = true });
}

INLINE void choose_output(const struct pass *pass, enum pb_decoding decoding)
{
	enum pb_output output = pass->unpacker->how.output;
	bool may_be_integer = decoding == PB_INTEGER || decoding == PB_LEVELS;

	if (may_be_integer && output == PB_OUTPUT_8)
		choose_gather(pass, decoding, PB_OUTPUT_8);
	else if (may_be_integer && output == PB_OUTPUT_16)
		choose_gather(pass, decoding, PB_OUTPUT_16);
	else if (decoding != PB_INTEGER && output == PB_OUTPUT_HALF)
		choose_gather(pass, decoding, PB_OUTPUT_HALF);
	else
		choose_gather(pass, decoding, PB_OUTPUT_32);
}

INLINE void choose_decoding(const struct pass *pass)
{
	switch (pass->unpacker->how.decoding) {
#define CASE(decoding)                         \
	case decoding:                         \
		choose_output(pass, decoding); \
		break
		CASE(PB_INTEGER);
		CASE(PB_LEVELS);
		CASE(PB_FLOAT_FROM_INT32);
		CASE(PB_FLOAT_FROM_UINT32);
		CASE(PB_FLOAT_FROM_HALF);
		CASE(PB_FLOAT_FROM_FLOAT);
		CASE(PB_FLOAT_FROM_DOUBLE);
	}
}

/* Several steps take turns on a block that stays in the first-level cache. */
static TARGET void run(const struct pb_unpacker *unpacker, char *dst, const char *src,
		       size_t periods)
{
	size_t vector = LANES * pb_output_size(unpacker->how.output);
	size_t passes = unpacker->period.values / LANES, block = passes > 1 ? 32 : periods;

	for (size_t done = 0; done < periods; done += block)
		for (size_t i = 0; i < passes; i++)
			choose_decoding(&(struct pass){
				unpacker, &unpacker->steps[i], dst + (done * passes + i) * vector,
				src + done * unpacker->period.size, MIN(block, periods - done) });
}
