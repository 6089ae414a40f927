/* SPDX-License-Identifier: MIT */
#include "base/base.h"

int pb_rows_check_endpoint(const char *name, const char *start, size_t pitch,
			   const struct pb_rows *rows)
{
	size_t end;

	if (!start)
		return pb_fail(-EINVAL, "the %s is NULL; check that its allocation succeeded",
			       name);
	if (rows->height > 1 && pitch < rows->width)
		return pb_fail(-EINVAL,
			       "the %s's pitch of %zu is less than the width of %zu; give "
			       "both in bytes",
			       name, pitch, rows->width);
	if (__builtin_mul_overflow(rows->height - 1, pitch, &end) ||
	    __builtin_add_overflow(end, rows->width, &end) || end > PTRDIFF_MAX ||
	    __builtin_add_overflow(end, (uintptr_t)start, &end))
		return pb_fail(-ERANGE,
			       "the %s at %p would pass the end of the address space; "
			       "check for a negative size",
			       name, start);
	return 0;
}

/*
 * Whether (@value + k * @step) % @modulus < @limit for some k < @count. Only a value that has just
 * wrapped can be the first to pass, and those values form the same kind of sequence modulo @step.
 * As in Euclid's algorithm, the modulus at least halves in each round.
 */
static bool falls_below(size_t limit, size_t value, size_t step, size_t count, size_t modulus)
{
	while (count) {
		size_t wrap;

		value %= modulus;
		step %= modulus;
		if (value < limit)
			return true;
		if (!step)
			return false;
		if (step > modulus / 2) { /* mirror the sequence, so that it takes small steps */
			step = modulus - step;
			value = modulus - value + limit - 1;
		}
		count = (value + (count - 1) * step) / modulus;
		value = step - 1 - (modulus - 1 - value) % step;
		wrap = step - modulus % step;
		modulus = step;
		step = wrap;
	}
	return false;
}

/* Two regions of one frame may interleave and yet share no byte. */
static bool overlap(const struct pb_rows *rows)
{
	uintptr_t dst = (uintptr_t)rows->dst, src = (uintptr_t)rows->src;
	uintptr_t src_end = src + pb_rows_span(rows, rows->src_pitch);
	size_t width = rows->width, pitch = rows->dst_pitch, first, end;

	if (dst >= src_end || src >= dst + pb_rows_span(rows, pitch))
		return false;
	if (rows->height == 1)
		return true;

	/* A row within the source's span overlaps if a source row starts less than @width away. */
	first = dst + width > src ? 0 : (src - dst - width) / pitch + 1;
	end = MIN(pb_div_up(src_end - dst, pitch), rows->height);
	return falls_below(2 * width - 1, dst + first * pitch + width - 1 - src, pitch, end - first,
			   rows->src_pitch);
}

int pb_rows_check(struct pb_rows *rows)
{
	int ret = pb_rows_check_endpoint("destination", rows->dst, rows->dst_pitch, rows);

	if (!ret)
		ret = pb_rows_check_endpoint("source", rows->src, rows->src_pitch, rows);
	if (ret)
		return ret;

	if (rows->dst_pitch == rows->width && rows->src_pitch == rows->width)
		*rows = pb_one_row(rows->dst, rows->src, rows->width * rows->height);
	if (overlap(rows))
		return pb_fail(-EINVAL,
			       "the destination at %p and the source at %p overlap within "
			       "%zu bytes; copy through a second buffer",
			       rows->dst, rows->src, rows->width * rows->height);
	return 0;
}

size_t pb_rows_chunks(const struct pb_rows *rows, size_t chunk)
{
	if (rows->width > chunk)
		return rows->height * pb_div_up(rows->width, chunk);
	return pb_div_up(rows->height, chunk / rows->width);
}

struct pb_rows pb_rows_chunk(const struct pb_rows *rows, size_t chunk, size_t index)
{
	struct pb_rows part = *rows;
	size_t x = 0, y;

	if (rows->width > chunk) {
		size_t per_row = pb_div_up(rows->width, chunk);

		x = index % per_row * chunk;
		y = index / per_row;
		part.width = MIN(chunk, rows->width - x);
		part.height = 1;
	} else {
		y = index * (chunk / rows->width);
		part.height = MIN(chunk / rows->width, rows->height - y);
	}
	part.dst += y * rows->dst_pitch + x;
	part.src += y * rows->src_pitch + x;
	return part;
}
