/* SPDX-License-Identifier: MIT */
/* Choosing a copy routine, and fitting its whole cache lines to any range. */
#include "copy/cpu/routine.h"

#include "copy/copy.h"
#include "sample/unpack/unpack.h"
#include "source/cache/cache.h"

/* Between two streamed endpoints, and for a fill. It stays in the first-level cache. */
#define BOUNCE (4 * KIB)

const struct pb_copy_routine *const pb_routines[] = {
#if defined(__x86_64__)
	&pb_routine_avx512, &pb_routine_avx2,
	&pb_routine_sse41,
#elif defined(__aarch64__)
	&pb_routine_neon,
#endif
	&pb_routine_words,  NULL,
};

const struct pb_copy_routine *pb_best_routine(void)
{
	static const struct pb_copy_routine *_Atomic best;
	const struct pb_copy_routine *const *routine = pb_routines;

	if (!best) {
		while (routine[1] && !(*routine)->usable())
			routine++;
		best = *routine;
	}
	return best;
}

const char *pb_routine_name(void)
{
	return pb_best_routine()->name;
}

/* How many of @size bytes at @address come before the next multiple of @unit. */
static size_t before_boundary(const char *address, size_t size, size_t unit)
{
	return MIN(size, -(uintptr_t)address % unit);
}

static void load(const struct pb_copy_routine *routine, char *dst, const char *src, size_t size)
{
	size_t head = before_boundary(src, size, PB_LINE);
	size_t tail = head + pb_round_down(size - head, PB_LINE);

	pb_load_words(dst, src, head);
	routine->load(dst + head, src + head, tail - head);
	pb_load_words(dst + tail, src + tail, size - tail);
}

static void store(const struct pb_copy_routine *routine, char *dst, const char *src, size_t size)
{
	size_t head = before_boundary(dst, size, PB_LINE);
	size_t tail = head + pb_round_down(size - head, PB_LINE);

	pb_store_words(dst, src, head);
	routine->store(dst + head, src + head, tail - head);
	pb_store_words(dst + tail, src + tail, size - tail);
}

/* The next step of a range that is cut at multiples of BOUNCE. */
static size_t step_at(const char *address, size_t left)
{
	return MIN(left, BOUNCE - (uintptr_t)address % BOUNCE);
}

static void bounce(const struct pb_copy_routine *routine, char *dst, const char *src, size_t size)
{
	_Alignas(PB_LINE) char between[BOUNCE];

	for (size_t done = 0, step; done < size; done += step) {
		step = step_at(src + done, size - done);
		load(routine, between, src + done, step);
		store(routine, dst + done, between, step);
	}
}

void pb_cpu_copy(const struct pb_copy_routine *routine, const struct pb_rows *rows,
		 unsigned int streaming)
{
	if (streaming & PB_STREAM_SRC)
		pb_fence();

	for (size_t y = 0; y < rows->height; y++) {
		char *dst = rows->dst + y * rows->dst_pitch;
		const char *src = rows->src + y * rows->src_pitch;

		if (!streaming)
			memcpy(dst, src, rows->width);
		else if (streaming == PB_STREAM_SRC)
			load(routine, dst, src, rows->width);
		else if (streaming == PB_STREAM_DST)
			store(routine, dst, src, rows->width);
		else
			bounce(routine, dst, src, rows->width);
	}

	if (streaming)
		pb_fence();
}

void pb_cpu_fill(const struct pb_copy_routine *routine, char *dst, int byte, size_t size)
{
	_Alignas(PB_LINE) char bytes[BOUNCE];

	memset(bytes, byte, MIN(size, BOUNCE));
	for (size_t done = 0, step; done < size; done += step) {
		step = step_at(dst + done, size - done);
		store(routine, dst + done, bytes, step);
	}
	pb_fence();
}

/*
 * A conversion streams through the cache a tile at a time. A tile may end inside a line of either
 * endpoint, so each buffer has an extra line for the bytes that are carried over.
 */
#define TILE PB_COMMON_PERIOD

/*
 * The next tiles are fetched while this one is stored. Loads and streaming stores share a core's
 * fill buffers, so they take turns, a part of a tile at a time.
 */
#define PREFETCH_DISTANCE (4 * KIB)
#define TILE_PARTS 3

/* The start of the line that has byte @offset of the @size bytes at @address, within that range. */
static size_t line_start(const char *address, size_t size, size_t offset)
{
	return offset >= size ? size :
				offset - MIN(offset, (uintptr_t)(address + offset) % PB_LINE);
}

static void prefetch(const char *src, size_t size, size_t offset, size_t count)
{
	for (size_t at = offset; at < MIN(offset + count, size); at += PB_LINE)
		__builtin_prefetch(src + at);
}

static void convert_tiles(const struct pb_copy_routine *routine, const struct pb_unpacker *unpacker,
			  char *dst, const char *src, size_t size, unsigned int streaming)
{
	size_t out_size = TILE * pb_output_size(unpacker->how.output);
	size_t in_size = pb_unpack_source_size(unpacker, out_size), in_part = in_size / TILE_PARTS;
	size_t dst_size = pb_unpacked_size(unpacker, size), loaded = 0, stored = 0;
	_Alignas(PB_LINE) char in[TILE * sizeof(double) + PB_LINE];
	_Alignas(PB_LINE) char carried[PB_LINE + TILE * sizeof(float)];
	char *out = carried + PB_LINE;
	size_t periods = TILE / (size_t)unpacker->period.values;

	for (size_t from = 0, to = 0; from < size; from += in_size, to += out_size) {
		size_t step = MIN(in_size, size - from), end;
		const char *source = src + from;

		if (streaming & PB_STREAM_SRC) {
			end = line_start(src, size, from + step + PB_LINE - 1);
			memmove(in, in + in_size, loaded - from);
			load(routine, in + (loaded - from), src + loaded, end - loaded);
			loaded = end;
			source = in;
		}
		if (!(streaming & PB_STREAM_DST)) {
			pb_unpack(unpacker, dst + to, source, step);
			continue;
		}
		/* Only the last tiles need care not to read past the source. */
		if (size - from >= in_size + PB_VECTOR_MAX)
			unpacker->routine->run(unpacker, out, source, periods);
		else
			pb_unpack(unpacker, out, source, step);
		for (size_t part = 0; part < TILE_PARTS; part++, stored = end) {
			if (!(streaming & PB_STREAM_SRC))
				prefetch(src, size, from + PREFETCH_DISTANCE + part * in_part,
					 in_part);
			end = line_start(dst, dst_size, to + (part + 1) * (out_size / TILE_PARTS));
			store(routine, dst + stored, carried + (PB_LINE + stored - to),
			      end - stored);
		}
		memcpy(carried, out + out_size - PB_LINE, PB_LINE);
	}
}

void pb_cpu_convert(const struct pb_copy_routine *routine, const struct pb_unpacker *unpacker,
		    char *dst, const char *src, size_t size, unsigned int streaming)
{
	if (!streaming) {
		pb_unpack(unpacker, dst, src, size);
		return;
	}
	pb_fence();
	convert_tiles(routine, unpacker, dst, src, size, streaming);
	pb_fence();
}
