/* SPDX-License-Identifier: MIT */
/* The routines for a conversion, and the tables that drive those of the CPU. */
#pragma once

#include "sample/conversion.h"
#include "sample/sample.h"

#define PB_VECTOR_MAX 64 /* bytes */
#define PB_LANES_MAX (PB_VECTOR_MAX / 4)
#define PB_NO_BYTE 0x80
#define PB_STEPS_MAX 8 /* 32 values in a group, and 4 in a vector */

struct pb_unpacker;

/* The loop of one instruction set. */
struct pb_unpack_routine {
	const char *name;
	bool (*usable)(void);
	unsigned int lanes;  /* values at a time */
	unsigned int window; /* the bytes that one shuffle chooses from; 0 if there are no tables */
	unsigned int one_window; /* the bytes of a quicker load, which all the lanes share */
	void (*run)(const struct pb_unpacker *unpacker, char *dst, const char *src, size_t periods);
};

extern const struct pb_unpack_routine pb_unpack_avx512, pb_unpack_avx2, pb_unpack_neon,
	pb_unpack_portable;

/* Those built for this architecture, the best first, then NULL. The last is always usable. */
extern const struct pb_unpack_routine *const pb_unpack_routines[];

const struct pb_unpack_routine *pb_best_unpack_routine(void);

/* A shuffle that brings up to 4 bytes of each value to the top of its lane, and a shift. */
struct pb_gather {
	uint8_t index[PB_VECTOR_MAX]; /* in the lane's window, or PB_NO_BYTE */
	uint32_t shift[PB_LANES_MAX];
	uint32_t offset[2]; /* of each window in the period */
};

/*
 * One vector of codes. Each ends up at the top of its lane, above bits that mean nothing. It comes
 * from @high, shifted left, and if it is split, also from @low, shifted right and masked.
 */
struct pb_unpack_step {
	struct pb_gather high, low;
	uint32_t low_mask[PB_LANES_MAX];
};

struct pb_unpacker {
	struct pb_conversion how;
	const struct pb_unpack_routine *routine;
	struct pb_group period; /* after which the steps repeat */
	size_t reach;	 /* the bytes that are read from a period's start: at least all of it */
	bool one_window; /* the routine's @one_window serves all the lanes */
	bool needs_low;
	struct pb_unpack_step steps[PB_STEPS_MAX];
};

/* pb_unpacker_init() - Make the tables with which @routine does @how. */
void pb_unpacker_init(struct pb_unpacker *unpacker, const struct pb_conversion *how,
		      const struct pb_unpack_routine *routine);

/*
 * pb_unpack() - Convert the whole groups in @size bytes, and access no byte outside either range.
 */
void pb_unpack(const struct pb_unpacker *unpacker, char *dst, const char *src, size_t size);

/* pb_unpacked_size() - The size of the results of @size bytes, which are whole words. */
static inline size_t pb_unpacked_size(const struct pb_unpacker *unpacker, size_t size)
{
	const struct pb_conversion *how = &unpacker->how;

	return size / how->from.word_size * how->from.word_values * pb_output_size(how->output);
}

/* pb_unpack_source_size() - The inverse of that. */
static inline size_t pb_unpack_source_size(const struct pb_unpacker *unpacker, size_t size)
{
	const struct pb_conversion *how = &unpacker->how;

	return size / (how->from.word_values * pb_output_size(how->output)) * how->from.word_size;
}

/* pb_gpu_unpack_load() - Load the GPU's routine into the current context, unless it is there. */
int pb_gpu_unpack_load(void **kernel);

/* pb_gpu_unpack() - Queue it for @rows at device addresses, whose source has no gaps. */
int pb_gpu_unpack(void *kernel, const struct pb_conversion *how, const struct pb_rows *rows,
		  struct CUstream_st *stream);

/* It never changes, so threads and forked children can share it. */
struct physbuf_converter {
	struct pb_unpacker unpacker;
	size_t group_size, converted_size; /* of one group */
	char from[sizeof("cf32hi32_uhd")];
};
