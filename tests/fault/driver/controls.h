/* SPDX-License-Identifier: MIT */
/*
 * A stand-in for libcuda.so.1, as a test sees it: for failures and machines that a real GPU cannot
 * be made to show. It is as awkward as the real one is allowed to be. The CPU cannot touch its GPU
 * memory, and queued work runs only when something waits for it. Misuse aborts.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define DRIVER_CHUNK (64 << 10)

/* What the process holds in the driver. */
struct driver_holdings {
	long registrations, allocations, streams, events, imports;
	long vulkan; /* instances, devices and allocations */
	long queued; /* operations that have not run */
};

struct driver {
	/* Settings */
	bool (*should_fail)(const char *call);
	int gpus;	     /* 1 or 2 */
	bool events_fail;    /* each query of one does, as after a kernel's fault */
	bool own_addresses;  /* kernels see each registration somewhere else, on each GPU */
	bool rejects_kernel; /* as for a GPU that is newer than the toolkit */
	bool rejects_plain;  /* to register anything but the library's staging as pageable memory */
	bool rejects_io;     /* as without CAP_SYS_ADMIN */
	bool snoops_io;	     /* as if the CPU did not cache what is registered as I/O memory */
	int failure;	     /* the result of a call that should_fail() fails; 0 means "unknown" */
	unsigned int ptx_version; /* if set, the GPU runs only PTX up to this version, as a Jetson
				     does */
	bool capturing;		  /* another thread is capturing a graph in global mode */
	bool needs_present;	  /* I/O memory is not faulted in, as in the real driver */
	bool host_page_tables;
	bool cannot_register;
	bool cannot_wait_on_words;
	bool streams_capture; /* this thread's streams are, so only copies may be queued */
	bool resident_kernel; /* one runs, so no event of a whole context completes */

	/* Readings */
	bool capture_invalidated;
	bool started;
	unsigned int calls, launches, plain_tries, io_tries;
	struct driver_holdings holds;

	/* The bytes behind a GPU's address, as they are now. */
	char *(*peek)(const void *pointer);

	/*
	 * The GPU does not snoop an I/O registration. Its pages play the CPU's cache, and the
	 * driver keeps the RAM behind them, so only this makes the two agree.
	 */
	void (*flush)(const void *start, size_t size);

	/* Start GPU 0 and allocate on it, without the library and without failing. */
	void *(*start_as_application)(size_t size);

	/* The same, as cuMemMap() does. Bit n of @mapped is the nth DRIVER_CHUNK of the range. */
	void *(*reserve_as_application)(size_t size, unsigned int mapped);

	bool (*is_relaxed)(void); /* this thread's capture mode */
	void (*reset)(int gpu);
	void (*push_own_context)(int gpu); /* as an application on the driver's API does */
	int (*context_depth)(void);
};

/* The library's staging pools, told from a test's buffers by their size. */
#define DRIVER_IS_STAGING(size) ((size) == 2 << 20 || (size) >= (8 << 20))
