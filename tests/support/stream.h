/* SPDX-License-Identifier: MIT */
/*
 * A test stream in which each word holds its own position, so that overwritten data is detected. A
 * lossy reader races with the writer by design, so the accesses are atomic. They are relaxed, so
 * that they cannot hide a barrier that the ring lacks.
 */
#pragma once

#include <physbuf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

/* An assertion for programs without Criterion, and for the child processes of a test. */
#define require(condition)                                                                \
	do {                                                                              \
		if (!(condition)) {                                                       \
			fprintf(stderr, "%s:%d: %s is false; last error: %s\n", __FILE__, \
				__LINE__, #condition, physbuf_error());                   \
			_Exit(1);                                                         \
		}                                                                         \
	} while (0)

/* Whether anything is mapped at @page, which is page-aligned. */
static inline bool is_mapped(void *page)
{
	unsigned char resident;

	return !mincore(page, 1, &resident);
}

static inline void stream_fill(void *data, size_t size, uint64_t position)
{
	for (size_t i = 0; i < size / 8; i++)
		__atomic_store_n((uint64_t *)data + i, position + 8 * i + 1, __ATOMIC_RELAXED);
}

static inline bool stream_matches(const void *data, size_t size, uint64_t position)
{
	for (size_t i = 0; i < size / 8; i++)
		if (__atomic_load_n((const uint64_t *)data + i, __ATOMIC_RELAXED) !=
		    position + 8 * i + 1)
			return false;
	return true;
}

static inline bool span_matches(const struct physbuf_span *span)
{
	return stream_matches(span->data, span->size, span->position);
}

/* Write positions @start to @end as a card does: directly into the memory, wrapping around. */
static inline void card_write(const struct physbuf *buf, uint64_t start, uint64_t end)
{
	char *data = physbuf_data(buf);
	size_t size = physbuf_size(buf);

	for (; start < end; start += 8)
		stream_fill(data + start % size, 8, start);
}
