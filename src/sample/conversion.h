/* SPDX-License-Identifier: MIT */
/*
 * The definition of a conversion: a few numbers, and what they make of one value. Every routine
 * must give the same bits as these functions, which are plain C that nvcc takes too.
 */
#pragma once

#include <string.h>

#include "sample/datatype.h"

#ifdef __CUDACC__
#define PB_INLINE static __host__ __device__ inline
#else
#define PB_INLINE static inline
#endif

#define PB_LEVELS_MAX 16

/* Every period divides this many values: vectors have 2^n, and words 2^n, 3 * 2^n or 5 * 2^n. */
#define PB_COMMON_PERIOD 480

/* CPUs keep a NaN's sign and payload. A GPU gives this one, so all routines do. */
#define PB_NAN 0x7fffffffU

/* How a code becomes a result of 32 bits, which is an integer or a float. */
enum pb_decoding {
	PB_INTEGER,
	PB_LEVELS,
	PB_FLOAT_FROM_INT32,
	PB_FLOAT_FROM_UINT32,
	PB_FLOAT_FROM_HALF,
	PB_FLOAT_FROM_FLOAT,
	PB_FLOAT_FROM_DOUBLE,
};

/* What is stored of a result. */
enum pb_output {
	PB_OUTPUT_8,
	PB_OUTPUT_16,
	PB_OUTPUT_32,
	PB_OUTPUT_HALF,
};

struct pb_conversion {
	struct pb_datatype from;
	enum pb_decoding decoding;
	enum pb_output output;
	float zero, scale;
	uint32_t levels[PB_LEVELS_MAX]; /* the result for each code */
};

PB_INLINE size_t pb_output_size(enum pb_output output)
{
	return output == PB_OUTPUT_8 ? 1 : output == PB_OUTPUT_32 ? 4 : 2;
}

PB_INLINE uint32_t pb_float_bits(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

PB_INLINE float pb_bits_float(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

PB_INLINE float pb_bits_double(uint64_t bits)
{
	double value;

	memcpy(&value, &bits, sizeof(value));
	return (float)value;
}

PB_INLINE float pb_half_float(uint32_t half)
{
	uint32_t magnitude = half & 0x7fff;

	if (magnitude < 0x400)
		magnitude = pb_float_bits((float)magnitude / (1 << 24));
	else
		magnitude = (magnitude << 13) + (magnitude < 0x7c00 ? 0x38000000 : 0x70000000);
	return pb_bits_float((half & 0x8000) << 16 | magnitude);
}

/* Rounds to the nearest, and a tie to the even one. */
PB_INLINE uint16_t pb_float_half(uint32_t bits)
{
	uint32_t magnitude = bits & 0x7fffffff, half;

	if (magnitude >= 0x47800000) /* 2^16 */
		half = bits == PB_NAN ? 0x7fff : 0x7c00;
	else if (magnitude >= 0x38800000) /* 2^-14 */
		half = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
	else /* floats from 0.5 on are as far apart as subnormal halves */
		half = pb_float_bits(pb_bits_float(magnitude) + 0.5F) - pb_float_bits(0.5F);
	return (uint16_t)((bits >> 16 & 0x8000) | half);
}

/*
 * pb_load_code() - The bits of value @index of the word at offset @word of @src, a group's start.
 */
PB_INLINE uint64_t pb_load_code(const struct pb_datatype *type, const uint8_t *src, size_t word,
				unsigned int index)
{
	unsigned int bits = type->bits - (type->high_step ? 8 : 0);
	unsigned int start = type->start + index * type->step, end = start + bits;
	uint64_t code = 0;

	for (unsigned int i = start / 8; 8 * i < end; i++) {
		uint64_t byte = src[(word + i) ^ type->swap];

		code = type->msb_first ? code << 8 | byte : code | byte << 8 * (i - start / 8);
	}
	code = code >> (type->msb_first ? -end : start) % 8 & UINT64_MAX >> (64 - bits);
	if (type->high_step)
		code |= (uint64_t)src[word + (size_t)index * type->high_step] << bits;
	return code;
}

/* A signed value comes in two's complement. */
PB_INLINE uint32_t pb_code_integer(const struct pb_datatype *type, uint32_t code)
{
	uint32_t half = type->kind == PHYSBUF_VALUE_UNSIGNED ? 0 : 1U << (type->bits - 1);

	return (type->kind == PHYSBUF_VALUE_SIGNED ? code ^ half : code) - half;
}

/* Each operation rounds to a float. There is no product before a sum, so none can be fused. */
PB_INLINE uint32_t pb_scale(const struct pb_conversion *how, float value)
{
	uint32_t bits = pb_float_bits((value - how->zero) * how->scale);

	return (bits & 0x7fffffff) > 0x7f800000 ? PB_NAN : bits;
}

/* pb_decode() - The result for @code. */
PB_INLINE uint32_t pb_decode(const struct pb_conversion *how, uint64_t code)
{
	switch (how->decoding) {
	case PB_INTEGER:
		return pb_code_integer(&how->from, (uint32_t)code);
	case PB_LEVELS:
		return how->levels[code];
	case PB_FLOAT_FROM_INT32:
		return pb_scale(how, (float)(int32_t)pb_code_integer(&how->from, (uint32_t)code));
	case PB_FLOAT_FROM_UINT32:
		return pb_scale(how, (float)(uint32_t)code);
	case PB_FLOAT_FROM_HALF:
		return pb_scale(how, pb_half_float((uint32_t)code));
	case PB_FLOAT_FROM_FLOAT:
		return pb_scale(how, pb_bits_float((uint32_t)code));
	default:
		return pb_scale(how, pb_bits_double(code));
	}
}

/* pb_store_result() - Store @result at @dst, which need not be aligned. */
PB_INLINE void pb_store_result(enum pb_output output, char *dst, uint32_t result)
{
	uint16_t narrow = output == PB_OUTPUT_HALF ? pb_float_half(result) : (uint16_t)result;

	if (output == PB_OUTPUT_8)
		*dst = (char)result;
	else if (output == PB_OUTPUT_32)
		memcpy(dst, &result, sizeof(result));
	else
		memcpy(dst, &narrow, sizeof(narrow));
}

/* pb_unpack_values() - Convert the whole groups in @size bytes, one value at a time. */
PB_INLINE void pb_unpack_values(const struct pb_conversion *how, char *dst, const char *src,
				size_t size)
{
	for (size_t word = 0; word < size; word += how->from.word_size) {
		for (unsigned int i = 0; i < how->from.word_values; i++) {
			uint64_t code = pb_load_code(&how->from, (const uint8_t *)src, word, i);

			pb_store_result(how->output, dst, pb_decode(how, code));
			dst += pb_output_size(how->output);
		}
	}
}
