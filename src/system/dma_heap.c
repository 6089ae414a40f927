/* SPDX-License-Identifier: MIT */
#include "system/system.h"

static bool node_has(const char *root, const char *name, const char *property)
{
	return pb_exists(root, PB_DT_BASE PB_DT_RESERVED "%s/%s", name, property);
}

/* Before Linux 6.17, the default area's heap has its node's name, or "reserved" without one. */
static bool is_default_cma(const char *root, const char *name)
{
	static const char *const names[] = { "default_cma_region", "reserved", "linux,cma",
					     "default-pool" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return node_has(root, name, "linux,cma-default");
}

enum pb_dma_heap_kind pb_dma_heap_kind_of(const char *root, const char *name)
{
	if (!strcmp(name, "system"))
		return PB_DMA_HEAP_SYSTEM;
	if (is_default_cma(root, name) || node_has(root, name, "reusable"))
		return PB_DMA_HEAP_CMA;
	return PB_DMA_HEAP_OTHER;
}

static int add_heap(struct pb_dma_heap **heaps, size_t *count, const char *root, const char *name)
{
	struct pb_dma_heap *heap = reallocarray(*heaps, *count + 1, sizeof(*heap));

	if (!heap)
		return pb_fail(-ENOMEM, "out of memory while reading " PB_DMA_HEAPS);
	*heaps = heap;
	heap += (*count)++;
	snprintf(heap->name, sizeof(heap->name), "%s", name);
	heap->kind = pb_dma_heap_kind_of(root, name);
	return 0;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct pb_dma_heap *)a)->name, ((const struct pb_dma_heap *)b)->name);
}

int pb_dma_heap_list(struct pb_dma_heap **heaps, size_t *count, const char *root)
{
	PB_DIR dir = pb_dir_open(root, PB_DMA_HEAPS);

	*heaps = NULL;
	*count = 0;
	while (pb_dir_next(&dir))
		dir.error = add_heap(heaps, count, root, dir.name);
	if (*count)
		qsort(*heaps, *count, sizeof(**heaps), by_name);
	return pb_optional(dir.error);
}

const struct pb_dma_heap *pb_dma_heap_find(const struct pb_dma_heap *heaps, size_t count,
					   const char *root, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(heaps[i].name, name))
			return &heaps[i];
	for (size_t i = 0; i < count && !strcmp(name, "cma"); i++)
		if (is_default_cma(root, heaps[i].name))
			return &heaps[i];
	return NULL;
}
