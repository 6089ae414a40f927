/* SPDX-License-Identifier: MIT */
/*
 * Really uncached memory on a machine without /dev/mem: GPU memory that is mapped for the CPU,
 * write-combining, through the GPU's BAR. A store to @host is a PCIe write into @device.
 */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bar {
	void *host;
	void *device; /* the same memory, for CUDA */
	size_t size;
	struct physbuf *owner; /* private to bar.c */
};

/* Returns 0, or -1 after saying why on stderr. It fails if the mapping reads at cached speed. */
int bar_open(struct bar *bar, size_t size);
void bar_close(struct bar *bar);

#ifdef __cplusplus
}
#endif
