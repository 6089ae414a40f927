/* SPDX-License-Identifier: MIT */
#pragma once

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "outside.h"
#include "source/cache/cache.h"
#include "support/check.h"

/* Runs a line of shell in the guest, which must succeed. */
#define run(...)                                                                               \
	do {                                                                                   \
		char line_[1024];                                                              \
                                                                                               \
		cr_assert_lt(snprintf(line_, sizeof(line_), __VA_ARGS__), (int)sizeof(line_)); \
		cr_assert_eq(system(line_), 0, "%s", line_); /* NOLINT(cert-env33-c) */        \
	} while (0)

/* A mapping as a program without the library makes it. The descriptor is closed if @fd is NULL. */
static inline char *map_by_hand(const char *path, int flags, uint64_t offset, size_t size, int *fd)
{
	int opened = open(path, O_RDWR | O_CLOEXEC | flags);
	char *data;

	cr_assert_geq(opened, 0, "%s: %s", path, strerror(errno));
	data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, opened, (off_t)offset);
	cr_assert_neq(data, MAP_FAILED, "%s: %s", path, strerror(errno));
	if (fd)
		*fd = opened;
	else
		close(opened);
	return data;
}

static inline void end(pid_t child)
{
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static inline struct pb_cache_info cache_of(pid_t pid, const void *address)
{
	struct pb_cache_query query = { .root = PB_LIVE, .pid = pid, .address = address };
	struct pb_cache_info info;

	assert_ok(pb_cache_find(&info, &query));
	return info;
}

static inline struct physbuf_extent extent_at(struct physbuf *buf, size_t offset)
{
	struct physbuf_extent extent;

	assert_ok(physbuf_physical_extent(buf, offset, &extent));
	return extent;
}

/* A process outside finds what the CPU wrote at the buffer's extents, and the other way round. */
static inline size_t assert_seen_outside(struct physbuf *buf, uint64_t seed)
{
	static struct physbuf_extent extents[1024];
	size_t size = physbuf_size(buf), count = 0;

	for (size_t at = 0; at < size; at += extents[count++].size) {
		cr_assert_lt(count, ARRAY_SIZE(extents));
		extents[count] = extent_at(buf, at);
	}
	pattern_fill(physbuf_data(buf), size, seed);
	cr_assert_eq(outside_check_extents(extents, count, seed), 0);
	cr_assert_eq(outside_fill_extents(extents, count, seed + 1), 0);
	cr_assert_eq(pattern_check(physbuf_data(buf), size, seed + 1), size);
	return count;
}
