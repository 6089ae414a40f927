/* SPDX-License-Identifier: MIT */
/* Choosing a mover, and fitting its whole lines to any range. */
#include "copy/mover.h"

#include <string.h>

#include "base/util.h"
#include "copy/preview.h"
#include "source/cache/flush.h"

/* Between two streamed sides, and for a fill. It stays in the first-level cache. */
#define BOUNCE (4 * KIB)

const struct pb_mover *const pb_movers[] = {
#if defined(__x86_64__)
	&pb_mover_avx512, &pb_mover_avx2, &pb_mover_sse41,
#elif defined(__aarch64__)
	&pb_mover_neon,
#endif
	&pb_mover_words,  NULL,
};

const struct pb_mover *pb_best_mover(void)
{
	static const struct pb_mover *_Atomic best;
	const struct pb_mover *const *mover = pb_movers;

	if (!best) {
		while (mover[1] && !(*mover)->usable())
			mover++;
		best = *mover;
	}
	return best;
}

const char *pb_mover_name(void)
{
	return pb_best_mover()->name;
}

/* How many of @size bytes at @address come before the next multiple of @unit. */
static size_t before_boundary(const char *address, size_t size, size_t unit)
{
	return MIN(size, -(uintptr_t)address % unit);
}

static void load(const struct pb_mover *mover, char *dst, const char *src, size_t size)
{
	size_t head = before_boundary(src, size, PB_LINE);
	size_t tail = head + pb_round_down(size - head, PB_LINE);

	pb_load_words(dst, src, head);
	mover->load(dst + head, src + head, tail - head);
	pb_load_words(dst + tail, src + tail, size - tail);
}

static void store(const struct pb_mover *mover, char *dst, const char *src, size_t size)
{
	size_t head = before_boundary(dst, size, PB_LINE);
	size_t tail = head + pb_round_down(size - head, PB_LINE);

	pb_store_words(dst, src, head);
	mover->store(dst + head, src + head, tail - head);
	pb_store_words(dst + tail, src + tail, size - tail);
}

/* The next step of a range that is cut at multiples of BOUNCE. */
static size_t step_at(const char *address, size_t left)
{
	return MIN(left, BOUNCE - (uintptr_t)address % BOUNCE);
}

static void bounce(const struct pb_mover *mover, char *dst, const char *src, size_t size)
{
	_Alignas(PB_LINE) char between[BOUNCE];

	for (size_t done = 0, step; done < size; done += step) {
		step = step_at(src + done, size - done);
		load(mover, between, src + done, step);
		store(mover, dst + done, between, step);
	}
}

void pb_move(const struct pb_mover *mover, const struct pb_rows *rows, unsigned int streaming)
{
	if (streaming & PB_STREAM_SRC)
		pb_fence();

	for (size_t y = 0; y < rows->height; y++) {
		char *dst = rows->dst + y * rows->dst_pitch;
		const char *src = rows->src + y * rows->src_pitch;

		if (!streaming)
			memcpy(dst, src, rows->width);
		else if (streaming == PB_STREAM_SRC)
			load(mover, dst, src, rows->width);
		else if (streaming == PB_STREAM_DST)
			store(mover, dst, src, rows->width);
		else
			bounce(mover, dst, src, rows->width);
	}

	if (streaming)
		pb_fence();
}

void pb_move_fill(const struct pb_mover *mover, char *dst, int byte, size_t size)
{
	_Alignas(PB_LINE) char bytes[BOUNCE];

	memset(bytes, byte, MIN(size, BOUNCE));
	for (size_t done = 0, step; done < size; done += step) {
		step = step_at(dst + done, size - done);
		store(mover, dst + done, bytes, step);
	}
	pb_fence();
}
