/* SPDX-License-Identifier: MIT */
/*
 * CUDA, for directories that include none of its headers.
 *
 * The library calls the driver, libcuda.so.1, which it finds at run time. It links no CUDA runtime,
 * so it cannot disturb the application's, nor its last error. Functions that take no scope or GPU
 * act on the current context: call them between pb_cuda_enter() and pb_cuda_leave().
 */
#pragma once

#include <stdatomic.h>

#include "base/base.h"

struct CUevent_st;
struct CUextMemory_st;

/* Queries. None of these loads the driver or makes a context. */

struct pb_cuda_pointer {
	enum pb_memory_type type;
	int gpu;
	uintptr_t start, end;	  /* the allocation or registration around it */
	uintptr_t device_address; /* of the pointer itself, for kernels; 0 if there is none */
};

/* pb_cuda_present() - Whether the driver is in the process, so that a pointer may be a GPU's. */
bool pb_cuda_present(void);

/* pb_cuda_locate() - Ask the driver, if it is running, what @pointer is. */
int pb_cuda_locate(const void *pointer, struct pb_cuda_pointer *where);

/*
 * pb_cuda_locate_range() - The same, for @size bytes that are about to be accessed.
 *
 * GPU memory from cuMemMap() fills only parts of its reserved range. Here @where's range is all
 * mapped, and ends before @size only if the memory does.
 */
int pb_cuda_locate_range(const void *pointer, size_t size, struct pb_cuda_pointer *where);

/* pb_cuda_memory_type() - Its type alone, in two thirds of the time. PB_MEMORY_GPU if in doubt. */
enum pb_memory_type pb_cuda_memory_type(const void *pointer);

/* pb_cuda_active_gpu() - The thread's current GPU, else the first with a context, else -1. */
int pb_cuda_active_gpu(void);

/* pb_cuda_epoch() - An id of @gpu's primary context, which a reset changes. 0 if it has none. */
uint64_t pb_cuda_epoch(int gpu);

/*
 * pb_cuda_check_alive() - Find out whether @gpu's last known context has faulted or was reset.
 *
 * That makes a stream, so it does nothing in the first millisecond of a wait that began @since.
 */
void pb_cuda_check_alive(int gpu, uint64_t since);

/* pb_cuda_is_lost() - Whether that was found, for threads that must not call the driver. */
bool pb_cuda_is_lost(int gpu, uint64_t epoch);

/* Starting, and contexts */

/* pb_cuda_check_built() - -EOPNOTSUPP if the library was built without CUDA. */
int pb_cuda_check_built(void);

/* pb_cuda_start() - Load and start the driver. Returns the number of GPUs, at least 1, or fails. */
int pb_cuda_start(void);

struct pb_cuda_scope {
	int gpu;
	uint64_t epoch;
	bool entered, pushed;
	bool foreign;	  /* the context is one that the application made for itself */
	int cancel_state; /* the thread cannot be cancelled inside a scope */
};

/* pb_cuda_enter() - Make @gpu's primary context current, starting CUDA if need be. */
int pb_cuda_enter(struct pb_cuda_scope *scope, int gpu);

/* pb_cuda_enter_callers() - The same, but keep any context on @gpu that is already current. */
int pb_cuda_enter_callers(struct pb_cuda_scope *scope, int gpu);

/* pb_enter_stream() - The same for the GPU that @stream runs on. A default stream means @gpu. */
int pb_enter_stream(struct pb_cuda_scope *scope, struct CUstream_st *stream, int gpu);

/* pb_enter_any_stream() - The same, but a stream that is capturing a graph is no error: it is 1. */
int pb_enter_any_stream(struct pb_cuda_scope *scope, struct CUstream_st *stream, int gpu);

/* pb_cuda_leave() - Put back the context that was current, if @scope was entered. */
void pb_cuda_leave(const struct pb_cuda_scope *scope);

/* PB_CUDA_SCOPE() - Declare a scope that, if it is entered, is left at the end of its block. */
#define PB_CUDA_SCOPE(name) \
	__attribute__((cleanup(pb_cuda_leave))) struct pb_cuda_scope name = { .entered = false }

/* pb_cuda_drain() - Wait for all the work in the context. */
int pb_cuda_drain(void);

/* pb_cuda_prepare_drain() - Make that quick from now on, by keeping 2 MiB of the GPU's memory. */
void pb_cuda_prepare_drain(const struct pb_cuda_scope *scope);

/* Facts about a GPU. These start the driver, but make no context. */

struct pb_cuda_device {
	char name[128];
	char pci[20];	    /* as sysfs spells it */
	int driver_version; /* the newest CUDA that it supports: 13000 is 13.0 */
	int copy_engines;
	uint64_t memory;
	bool integrated;
	bool can_register;
	bool host_page_tables; /* it follows the CPU's page tables, so registering pins nothing */
	bool gpudirect_rdma;
	bool dmabuf;
};

int pb_cuda_describe(int gpu, struct pb_cuda_device *device);
bool pb_cuda_can_reach_peer(int gpu, int peer);

#define PB_UUID_SIZE 16

int pb_cuda_uuid(int gpu, char uuid[PB_UUID_SIZE]);

/* Memory */

enum pb_cuda_register_flag {
	PB_REGISTER_IO = 1 << 0,
	PB_REGISTER_READONLY = 1 << 1,
};

/* pb_cuda_register() - For every GPU. -EEXIST if some of the range is registered already. */
int pb_cuda_register(void *data, size_t size, unsigned int flags, uintptr_t *device_address);
void pb_cuda_unregister(void *data);
int pb_cuda_device_address(const void *host, uintptr_t *device_address);

/* pb_cuda_alloc_host() - Pinned memory, as from cudaHostAlloc(). A device reset frees it. */
int pb_cuda_alloc_host(void **data, size_t size, uintptr_t *device_address);
void pb_cuda_free_host(void *data);

int pb_cuda_alloc(void **data, size_t size);
void pb_cuda_free(void *data);
int pb_cuda_export_dmabuf(void *data, size_t size, int *fd);

/* pb_cuda_import() - Map the memory that Vulkan exported as @fd. It takes @fd over in any case. */
int pb_cuda_import(void **data, struct CUextMemory_st **handle, int fd, size_t size);
void pb_cuda_unimport(void *data, struct CUextMemory_st *handle);

/* Streams and events. A NULL stream is the legacy default stream. */

static inline bool pb_is_legacy_stream(const struct CUstream_st *stream)
{
	return (uintptr_t)stream <= 1; /* NULL or cudaStreamLegacy */
}

/* Each GPU has its own stream of such a name. */
static inline bool pb_is_default_stream(const struct CUstream_st *stream)
{
	return (uintptr_t)stream <= 2; /* those, or cudaStreamPerThread */
}

/* In place of a stream to record an event on, or to get the id of: all of the context's streams. */
#define PB_ALL_STREAMS ((struct CUstream_st *)UINTPTR_MAX)

/* pb_cuda_records_all_streams() - If false, as before CUDA 12.5, such a record waits for them. */
bool pb_cuda_records_all_streams(void);

/* pb_cuda_stream_create() - A stream that does not wait for the default stream. */
int pb_cuda_stream_create(struct CUstream_st **stream);
void pb_cuda_stream_destroy(struct CUstream_st *stream);
int pb_cuda_stream_wait(struct CUstream_st *stream);
int pb_cuda_stream_done(struct CUstream_st *stream); /* answers like pb_cuda_event_done() */
int pb_cuda_stream_follow(struct CUstream_st *stream, struct CUevent_st *event);

/* pb_cuda_stream_id() - A number that no other stream of the process ever has. Never 0. */
int pb_cuda_stream_id(struct CUstream_st *stream, uint64_t *id);

int pb_cuda_event_create(struct CUevent_st **event);
void pb_cuda_event_destroy(struct CUevent_st *event);
int pb_cuda_event_record(struct CUevent_st *event, struct CUstream_st *stream);
int pb_cuda_event_wait(struct CUevent_st *event);

/* An event that completes wakes nobody, so a waiter polls it this often. */
#define PB_EVENT_POLL_NS 20000

/* pb_cuda_event_done() - 1 if the stream has passed @event, 0 if not yet, or a negative errno. */
int pb_cuda_event_done(struct CUevent_st *event);

/*
 * An event that follows its stream to any GPU, and survives a device reset. It starts as { 0 }.
 * @scope is the current context. To query and destroy it may be NULL, at the cost of driver calls.
 */
struct pb_stream_event {
	struct CUevent_st *event;
	int gpu;
	uint64_t epoch; /* of the context that @event belongs to */
};

/* pb_stream_event_prepare() - Create the event for @scope now, so that recording does not. */
int pb_stream_event_prepare(struct pb_stream_event *event, const struct pb_cuda_scope *scope);

/* pb_stream_event_record() - Mark the work that is queued on @stream. @scope is not foreign. */
int pb_stream_event_record(struct pb_stream_event *event, const struct pb_cuda_scope *scope,
			   struct CUstream_st *stream);

/* pb_stream_event_call() - Call @action on the event, in its context. 1 if a reset has ended it. */
int pb_stream_event_call(const struct pb_stream_event *event, const struct pb_cuda_scope *scope,
			 int (*action)(struct CUevent_st *event));

/* pb_stream_event_destroy() - Wait for that work, and free the event. */
void pb_stream_event_destroy(struct pb_stream_event *event, const struct pb_cuda_scope *scope);

/* Queued work */

/* pb_cuda_copy() - -EINVAL if an endpoint spans two registrations. */
int pb_cuda_copy(const struct pb_rows *rows, struct CUstream_st *stream);

/* pb_cuda_copy_blocking() - cudaMemcpy(), which first waits for the default stream. */
int pb_cuda_copy_blocking(void *dst, const void *src, size_t size);

/*
 * A stream stores @value in a word of pinned memory, or waits until the word has counted up to it.
 */
struct pb_word_op {
	uintptr_t device_address;
	uint32_t value;
	bool wait;
};

/* pb_cuda_word_ops() - Queue one or two. -EOPNOTSUPP if the driver cannot. */
int pb_cuda_word_ops(const struct pb_word_op *ops, size_t count, struct CUstream_st *stream);

int pb_cuda_fill(void *dst, int byte, size_t size, struct CUstream_st *stream);

/* GPU memory for the library's own work on a stream. All but @data is private. */
struct pb_scratch {
	void *data;
	size_t size;
	uint64_t context, stream; /* the ids of its owner, and of its last user */
	struct CUevent_st *event; /* completes when that stream is done with it */
	atomic_bool taken;
	struct pb_scratch *next;
};

/* pb_scratch_get() - Take at least @size bytes, for work that will be queued on @stream. */
int pb_scratch_get(struct pb_scratch **scratch, size_t size, struct CUstream_st *stream);

/* pb_scratch_put() - Give them back, to be used again after the work that is now on @stream. */
void pb_scratch_put(struct pb_scratch *scratch, struct CUstream_st *stream);

/* The library's own kernels. The build turns NAME.cu into NAME.h, if it has nvcc. */

#if PB_HAVE_GATHER
#define PB_KERNEL_IMAGE kernel_image /* the array in that header */
#else
#define PB_KERNEL_IMAGE NULL
#endif

struct pb_kernel {
	const char *name, *symbol;
	const void *image;
	unsigned int threads; /* in a block */
	void *handle;	      /* the driver's, for every context */
};

struct pb_grid {
	unsigned int x, y;
};

/* pb_cuda_load_kernel() - Load @kernel, unless the context has it. -EOPNOTSUPP if it never can. */
int pb_cuda_load_kernel(struct pb_kernel *kernel, void **function);

/* pb_cuda_launch() - Queue the loaded @function, with the one argument that is at @argument. */
int pb_cuda_launch(const struct pb_kernel *kernel, void *function, struct pb_grid grid,
		   void *argument, struct CUstream_st *stream);

/* The kernel that moves many pieces at once */

struct pb_piece {
	uint64_t dst, src, size; /* device addresses */
};

/* pb_cuda_load_gather() - Load it into the context. -EOPNOTSUPP if it can never run there. */
int pb_cuda_load_gather(void **kernel);

/* pb_cuda_gather() - Move the @count pieces that are listed at the device address @list. */
int pb_cuda_gather(void *kernel, uintptr_t list, unsigned int count, struct CUstream_st *stream);

/*
 * When to repeat optional set-up, such as a registration, that failed for a reason that may pass.
 * An attempt can take 0.1 s for each GB, so only the 1st, 2nd, 4th, 8th... use after it tries
 * again.
 */

/* Starts as { 0 }. */
struct pb_retry {
	atomic_bool pending;
	_Atomic uint64_t uses;
};

/* pb_retry_record() - Note an attempt's result. Errors that cannot change are not tried again. */
static inline void pb_retry_record(struct pb_retry *retry, int error)
{
	retry->pending = error && error != -EINVAL && error != -EOPNOTSUPP && error != -EPERM;
	if (!retry->pending)
		retry->uses = 0;
}

/* pb_retry_is_due() - Count a use, and say whether it should try again. */
static inline bool pb_retry_is_due(struct pb_retry *retry)
{
	return unlikely(retry->pending) && pb_is_power_of_two(++retry->uses);
}

/* pb_retry_stop() - For physbuf_prepare(), after which no copy may do any set-up. */
static inline void pb_retry_stop(struct pb_retry *retry)
{
	pb_retry_record(retry, 0);
}
