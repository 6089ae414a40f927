/* SPDX-License-Identifier: MIT */
/* What a pointer points to, as far as the route of a copy depends on it. */
#pragma once

enum pb_memory_type {
	PB_MEMORY_PAGEABLE, /* host memory that is not registered with CUDA */
	PB_MEMORY_PINNED,   /* page-locked host memory, which a GPU reaches by DMA */
	PB_MEMORY_GPU,
};
