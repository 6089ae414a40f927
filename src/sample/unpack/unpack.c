/* SPDX-License-Identifier: MIT */
/* Choosing a routine, making its tables, and fitting its whole periods to any range. */
#include "sample/unpack/unpack.h"

/* The size of the largest period, and of its results. It reads less than a vector past its end. */
#define PERIOD_MAX (5 * PB_VECTOR_MAX)

const struct pb_unpack_routine *const pb_unpack_routines[] = {
#if defined(__x86_64__)
	&pb_unpack_avx512,
	&pb_unpack_avx2,
#elif defined(__AARCH64EL__)
	&pb_unpack_neon,
#endif
	&pb_unpack_portable,
	NULL,
};

/* A bit of the source. */
struct place {
	unsigned int byte, bit;
};

/*
 * Where the bit is that has @depth others above it in the code of @lane. A double takes two lanes.
 */
static struct place find_bit(const struct pb_datatype *type, unsigned int lane, unsigned int depth)
{
	unsigned int value = type->bits > 32 ? lane / 2 : lane;
	unsigned int word = value / type->word_values * type->word_size;
	unsigned int index = value % type->word_values, at;

	if (type->bits > 32 && lane % 2 == 0)
		depth += 32;
	if (type->high_step && depth < 8)
		return (struct place){ word + index * type->high_step, 7 - depth };
	at = type->start + index * type->step + (type->msb_first ? depth : type->bits - 1 - depth);
	return (struct place){ (word + at / 8) ^ type->swap,
			       type->msb_first ? 7 - at % 8 : at % 8 };
}

/* The bits of a lane's code that come from one shuffle. */
struct part {
	unsigned int bytes[5], count; /* the most significant first */
	unsigned int bits, above;     /* how many it has, and how many of its first byte it lacks */
};

/*
 * Two parts meet where a packing splits the code, or else between aligned words of 32 bits. The
 * high parts of N codes then lie within N such words, and so do the low ones: they fit a window.
 */
static void find_parts(const struct pb_unpacker *unpacker, unsigned int lane, struct part *high,
		       struct part *low)
{
	const struct pb_datatype *type = &unpacker->how.from;

	for (unsigned int depth = 0; depth < MIN(type->bits, 32); depth++) {
		struct place place = find_bit(type, lane, depth);
		bool is_low = type->high_step ? depth >= 8 :
						depth && place.byte / 4 != high->bytes[0] / 4;
		struct part *part = is_low && unpacker->needs_low ? low : high;

		if (!part->bits++)
			part->above = 7 - place.bit;
		if (!part->count || part->bytes[part->count - 1] != place.byte)
			part->bytes[part->count++] = place.byte;
	}
}

/* Make the window of a shuffle that serves @count lanes from @lane on. False if they do not fit. */
static bool fill_window(struct pb_unpacker *unpacker, struct pb_gather *gather,
			const struct part *parts, unsigned int lane, unsigned int count)
{
	const struct pb_unpack_routine *routine = unpacker->routine;
	unsigned int size = unpacker->one_window ? routine->one_window : routine->window;
	unsigned int end = lane + count, first = UINT_MAX;

	for (const struct part *part = parts + lane; part < parts + end; part++)
		for (unsigned int i = 0; i < part->count; i++)
			first = MIN(first, part->bytes[i]);
	first = first == UINT_MAX ? 0 : first;
	gather->offset[lane != 0] = gather->offset[1] = first;
	unpacker->reach = MAX(unpacker->reach, first + routine->window);

	for (; lane < end; lane++) {
		memset(&gather->index[4 * (size_t)lane], PB_NO_BYTE, 4);
		for (unsigned int i = 0; i < parts[lane].count; i++) {
			if (i == 4 || parts[lane].bytes[i] - first >= size)
				return false;
			gather->index[4 * lane + 3 - i] = (uint8_t)(parts[lane].bytes[i] - first);
		}
	}
	return true;
}

static bool fill_step(struct pb_unpacker *unpacker, unsigned int number)
{
	unsigned int lanes = unpacker->routine->lanes;
	unsigned int per_window = unpacker->one_window ? lanes : unpacker->routine->window / 4;
	struct pb_unpack_step *step = &unpacker->steps[number];
	struct part high[PB_LANES_MAX] = { 0 }, low[PB_LANES_MAX] = { 0 };

	for (unsigned int i = 0; i < lanes; i++) {
		find_parts(unpacker, number * lanes + i, &high[i], &low[i]);
		step->high.shift[i] = high[i].above;
		step->low_mask[i] = (uint32_t)((uint64_t)UINT32_MAX >> high[i].bits);
		step->low.shift[i] = low[i].bits ? high[i].bits - low[i].above : 0;
	}
	for (unsigned int i = 0; i < lanes; i += per_window)
		if (!fill_window(unpacker, &step->high, high, i, per_window) ||
		    !fill_window(unpacker, &step->low, low, i, per_window))
			return false;
	return true;
}

static bool fill_steps(struct pb_unpacker *unpacker, bool one_window, bool needs_low)
{
	const struct pb_datatype *type = &unpacker->how.from;
	uint64_t count =
		unpacker->period.values * (type->bits > 32 ? 2 : 1) / unpacker->routine->lanes;

	unpacker->one_window = one_window;
	unpacker->needs_low = needs_low || type->high_step;
	for (unsigned int i = 0; i < count; i++)
		if (!fill_step(unpacker, i))
			return false;
	return true;
}

const struct pb_unpack_routine *pb_best_unpack_routine(void)
{
	static const struct pb_unpack_routine *_Atomic best;

	for (size_t i = 0; !best && pb_unpack_routines[i]; i++)
		if (pb_unpack_routines[i]->usable())
			best = pb_unpack_routines[i];
	return best;
}

void pb_unpacker_init(struct pb_unpacker *unpacker, const struct pb_conversion *how,
		      const struct pb_unpack_routine *routine)
{
	struct pb_group period = pb_group(&how->from, routine->lanes);

	*unpacker = (struct pb_unpacker){ *how, routine, period, .reach = (size_t)period.size };

	/* From the fastest loop to the one that takes any type. */
	if (routine->window && !fill_steps(unpacker, true, false) &&
	    !fill_steps(unpacker, false, false))
		fill_steps(unpacker, false, true);
}

/* The last periods would read past the source, so they go through buffers that have space. */
static void unpack_rest(const struct pb_unpacker *unpacker, char *dst, const char *src, size_t size)
{
	size_t periods = pb_div_up(size, unpacker->period.size);
	char in[2 * (PERIOD_MAX + PB_VECTOR_MAX)];
	char out[2 * PERIOD_MAX + 8 * PB_VECTOR_MAX * sizeof(float)];

	memcpy(in, src, size);
	memset(in + size, 0, unpacker->reach);
	unpacker->routine->run(unpacker, out, in, periods);
	memcpy(dst, out, pb_unpacked_size(unpacker, size));
}

void pb_unpack(const struct pb_unpacker *unpacker, char *dst, const char *src, size_t size)
{
	size_t period = (size_t)unpacker->period.size;
	size_t periods = size < unpacker->reach ? 0 : (size - unpacker->reach) / period + 1;

	unpacker->routine->run(unpacker, dst, src, periods);
	dst += periods * unpacker->period.values * pb_output_size(unpacker->how.output);
	if (size > periods * period)
		unpack_rest(unpacker, dst, src + periods * period, size - periods * period);
}
