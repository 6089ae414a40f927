/* SPDX-License-Identifier: MIT */
/* What the stand-in's files share. One lock guards all of it. */
#pragma once

#include <cuda.h>

#include "base/base.h"
#include "controls.h"

#define GPUS 2
#define UUID_BYTE(gpu) (0x40 + (gpu)) /* every byte of its UUID */

struct CUctx_st {
	int gpu;
	bool active;
	unsigned long long id;
	CUstream default_stream;
	CUstream follower; /* waits for all the others, for an event of the whole context */
};

extern struct driver driver_controls;

enum need {
	NEEDS_NOTHING,
	NEEDS_START,
	NEEDS_CONTEXT,
};

CUresult begin_call(const char *name, enum need need);
void end_call(const CUresult *result);

/* A call that frees something does so even when it is made to fail, and then returns `begun`. */
#define BEGIN_RELEASE(need) \
	__attribute__((cleanup(end_call))) const CUresult begun = begin_call(__func__, (need))

#define BEGIN(need)          \
	BEGIN_RELEASE(need); \
	if (begun)           \
	return begun

/* For the controls, which are no calls and never fail. */
#define LOCK() __attribute__((cleanup(end_call), unused)) const CUresult locked = lock_state()
CUresult lock_state(void);

_Noreturn void misuse(const char *what);
CUcontext current_context(void);

/* The gather kernel, or the one that @unpacks, once it is loaded into @context. */
static inline CUfunction function_in(CUcontext context, bool unpacks)
{
	return (CUfunction)(uintptr_t)(2 * context->id + unpacks);
}

enum reach {
	REACH_PAGEABLE,
	REACH_DIRECT,
	REACH_INVALID, /* it crosses the edge of an allocation or a registration */
};

enum reach reach_of(CUdeviceptr address, size_t size);

/* Where the copy engine, and a kernel on @gpu, find the bytes of a range. */
char *engine_bytes(CUdeviceptr address, size_t size);
char *kernel_bytes(CUdeviceptr address, size_t size, int gpu);

char *peek(const void *pointer);
void flush(const void *start, size_t size);
void drop_memory(int gpu);
void map_in_chunks(const void *start, unsigned int mapped);

/* Run what is queued in @context, or everywhere if that is NULL. */
void run_all(CUcontext context);
void drop_queues(CUcontext context);
