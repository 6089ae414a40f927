/* SPDX-License-Identifier: MIT */
/* Every kind of memory that a copy can meet, filled and read back without the library's help. */
#pragma once

#include <cuda_runtime_api.h>

#include "base/base.h"
#include "support/bar.h"
#include "support/check.h"

#define assert_cuda(call)                                                                     \
	do {                                                                                  \
		cudaError_t error_ = (call);                                                  \
                                                                                              \
		cr_assert_eq(error_, cudaSuccess, "%s: %s", #call, cudaGetErrorName(error_)); \
	} while (0)

/* A function of the driver, which the tests do not link. */
#define DRIVER(name) ((__typeof__(name) *)dlsym(dlopen("libcuda.so.1", RTLD_LAZY), SYMBOL(name)))
#define SYMBOL(name) #name

enum kind {
	MALLOC,
	HOST_ALLOC,
	BUFFER,
	STAGED_BUFFER,
	WRAPPED,
	BAR,
	WRAPPED_BAR,
	CUDA_MALLOC,
	GPU_BUFFER,
	KINDS, /* the tests that try every pair stop here */
	MAPPED_BUFFER = KINDS,
};

struct memory {
	enum kind kind;
	char *data;
	char *for_cuda; /* the same bytes, where cudaMemcpy() is quick */
	struct physbuf *buf;
	struct bar bar;
};

extern const char *const kind_names[];

void memory_open(struct memory *memory, enum kind kind, size_t size);
void memory_close(struct memory *memory);

void memory_write(const struct memory *memory, size_t offset, const void *bytes, size_t size);
bool memory_equals(const struct memory *memory, size_t offset, const void *bytes, size_t size);

/* The caller frees it. */
char *new_pattern(size_t size, uint64_t seed);

size_t resident_bytes(void);
