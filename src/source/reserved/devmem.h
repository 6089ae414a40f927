/* SPDX-License-Identifier: MIT */
/* /dev/mem, which gets one safety check and one lock however it arrives. */
#pragma once

#include "source/source.h"
#include "system/backing.h"

/*
 * pb_devmem_open_path() - The whole of a source's open(), for a @spec whose path is /dev/mem.
 *
 * The spec's offset is the physical address. Call it after stat(), without opening the path: it
 * chooses the flags, and knows why an open fails.
 */
int pb_devmem_open_path(struct pb_memory *mem, const struct pb_spec *spec);

/* pb_devmem_open_fd() - The same for @fd, which stays the caller's and whose O_SYNC counts. */
int pb_devmem_open_fd(struct pb_memory *mem, const struct pb_spec *spec, int fd);

/*
 * pb_range_check() - Refuse unless every page of a range is RAM that nothing else uses.
 *
 * Return: 0; -EBUSY if something uses it; -ENXIO if it is no RAM; -EPERM if the maps cannot tell,
 * which is all that @force overrides.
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

/* pb_devmem_refused() - Fail with the cause and remedy of @error, from an open() of @path. */
int pb_devmem_refused(const char *root, const char *path, int error);

/* pb_devmem_is_built() - Whether the kernel has the device, as far as is known. */
bool pb_devmem_is_built(const char *root);
