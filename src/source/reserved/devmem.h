/* SPDX-License-Identifier: MIT */
/* /dev/mem, which gets the same safety check and the same lock however it is opened. */
#pragma once

#include "source/source.h"
#include "system/backing.h"

/*
 * pb_devmem_open() - Do all of a source's open() for /dev/mem, at the physical address in @spec.
 *
 * Do not open @path first: this function chooses the flags, and explains a failure. If @path is
 * NULL, it maps @spec->fd, which the caller keeps and whose O_SYNC flag applies.
 */
int pb_devmem_open(struct pb_memory *mem, const struct pb_spec *spec, const char *path);

/*
 * pb_range_check() - Fail unless every page of a range is RAM that nothing else uses.
 *
 * Return: 0; -EBUSY if something uses it; -ENXIO if it is not RAM; -EPERM if the memory map cannot
 * tell. @force overrides only that last case, and the result is then 1.
 */
int pb_range_check(const char *root, uint64_t address, uint64_t size, bool force);

/* Why /dev/mem cannot be opened. Both strings are static. */
struct pb_devmem_diagnosis {
	int error; /* the negative errno to report */
	const char *cause;
	const char *remedy;
};

/* pb_devmem_diagnose() - Explain @error, from an open() of /dev/mem. */
struct pb_devmem_diagnosis pb_devmem_diagnose(const char *root, int error);

/* pb_devmem_open_error() - Fail with the cause and the fix for @error from open() of @path. */
int pb_devmem_open_error(const char *root, const char *path, int error);

/* pb_devmem_is_built() - Whether the kernel has the device, as far as is known. */
bool pb_devmem_is_built(const char *root);
