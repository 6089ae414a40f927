/* SPDX-License-Identifier: MIT */
/* The names of the dma-buf heaps. */
#pragma once

#include <limits.h>

#include "base/util.h"

#define PB_DMA_HEAPS "/dev/dma_heap"

enum pb_dma_heap_kind {
	PB_DMA_HEAP_OTHER, /* a vendor's, about which nothing is known */
	PB_DMA_HEAP_SYSTEM,
	PB_DMA_HEAP_CMA,
};

struct pb_dma_heap {
	char name[NAME_MAX + 1];
	enum pb_dma_heap_kind kind;
};

/* pb_dma_heap_kind_of() - Classify the heap called @name, which need not exist. */
enum pb_dma_heap_kind pb_dma_heap_kind_of(const char *root, const char *name);

/* pb_dma_heap_list() - List the heaps, in order of name. The caller frees *@heaps. */
int pb_dma_heap_list(struct pb_dma_heap **heaps, size_t *count, const char *root);

/* pb_dma_heap_find() - Return the heap called @name, or NULL. "cma" also finds the CMA heap. */
const struct pb_dma_heap *pb_dma_heap_find(const struct pb_dma_heap *heaps, size_t count,
					   const char *root, const char *name);
