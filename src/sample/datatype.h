/* SPDX-License-Identifier: MIT */
/* A data type as a few numbers. See physbuf-samples(7). It is plain C that nvcc takes too. */
#pragma once

#include <physbuf.h>

/*
 * The bytes are read as one stream of bits, which is a series of equal words. Value i of a word
 * starts at its bit @start + i * @step. A byte order that disagrees with the order of the values,
 * as in hi16_le, is a @swap.
 */
struct pb_datatype {
	enum physbuf_value_kind kind;
	unsigned int bits;
	unsigned int word_size, word_values;
	unsigned int start, step;
	unsigned int high_step; /* if not 0, the top 8 bits of value i are byte i * @high_step */
	unsigned int swap;	/* byte n of the stream is at the offset n ^ @swap */
	bool msb_first;		/* the stream starts at the top of each byte, and of each value */

	/* As in struct physbuf_header */
	bool is_complex, big_endian, is_packed;
};
