/* SPDX-License-Identifier: MIT */
#pragma once

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/base.h"
#include "outside.h"
#include "support/check.h"

/* The reservation of the first boot in reserved.sh. */
#define BASE 0x120000000UL
#define SIZE (256 * MIB)
#define WHOLE "reserved:256M@0x120000000"

static inline struct physbuf *must_open(const char *spec)
{
	struct physbuf *buf;

	cr_assert_eq(physbuf_open(&buf, spec), 0, "%s: %s", spec, physbuf_error());
	return buf;
}

/* Returns the result of opening @spec, and closes it again. */
static inline int try_open(const char *spec)
{
	struct physbuf *buf;
	int ret = physbuf_open(&buf, spec);

	if (!ret)
		physbuf_close(buf);
	return ret;
}

static inline uint64_t address_of(struct physbuf *buf)
{
	struct physbuf_extent extent;

	assert_ok(physbuf_physical_extent(buf, 0, &extent));
	cr_assert_eq(extent.size, physbuf_size(buf));
	return extent.address;
}

static inline int open_devmem(int flags)
{
	int fd = open("/dev/mem", flags | O_CLOEXEC);

	cr_assert_geq(fd, 0);
	return fd;
}

static inline void *map_by_hand(int flags, uint64_t address, size_t size)
{
	void *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			 open_devmem(O_RDWR | flags), (off_t)address);

	cr_assert_neq(map, MAP_FAILED);
	return map;
}

/* The first line of a file that has @words, or NULL. Valid until the next call. */
static inline const char *line_with(const char *path, const char *words)
{
	static char line[256];
	FILE *file = fopen(path, "re");
	bool found = false;

	cr_assert_not_null(file, "%s", path);
	while (!found && fgets(line, sizeof(line), file))
		found = strstr(line, words);
	(void)fclose(file);
	return found ? line : NULL;
}

static inline uint64_t iomem_start(const char *name)
{
	const char *line = line_with("/proc/iomem", name);

	cr_assert_not_null(line, "/proc/iomem has no %s", name);
	return strtoull(line, NULL, 16);
}

/* Check that @buf and a process outside the guest see each other's writes at @address. */
static inline void exchange(struct physbuf *buf, uint64_t address)
{
	size_t size = physbuf_size(buf);
	char *copy = malloc(size);

	cr_assert_eq(address_of(buf), address);
	cr_assert_eq(outside_fill(address, size, 1), 0);
	assert_ok(physbuf_copy(copy, physbuf_data(buf), size));
	cr_assert_eq(pattern_check(copy, size, 1), size);

	pattern_fill(copy, size, 2);
	assert_ok(physbuf_copy(physbuf_data(buf), copy, size));
	cr_assert_eq(outside_check(address, size, 2), 0);
	free(copy);
}
