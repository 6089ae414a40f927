/* SPDX-License-Identifier: MIT */
/* A build without CUDA: no pointer is a GPU's, and whatever needs a GPU fails. */
#include "cuda/cuda.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter, *-macro-parentheses) */

int pb_cuda_locate(const void *pointer, struct pb_cuda_pointer *where)
{
	*where = (struct pb_cuda_pointer){ .type = PB_MEMORY_PAGEABLE,
					   .gpu = -1,
					   .end = UINTPTR_MAX };
	return 0;
}

int pb_cuda_check_built(void)
{
	return pb_fail(-EOPNOTSUPP, "this libphysbuf was built without CUDA; install the CUDA "
				    "toolkit, and build it again with -Dcuda=enabled");
}

#define RETURNS(value, declaration) \
	declaration                 \
	{                           \
		return value;       \
	}
#define FAILS(declaration) RETURNS(pb_cuda_check_built(), int declaration)

/* These undo something, and nothing can have been done. */
#define DOES_NOTHING(declaration) \
	void declaration          \
	{                         \
	}

/* clang-format off */
RETURNS(false, bool pb_cuda_present(void))
RETURNS(pb_cuda_locate(pointer, where), int pb_cuda_locate_range(const void *pointer, size_t size, struct pb_cuda_pointer *where))
RETURNS(PB_MEMORY_PAGEABLE, enum pb_memory_type pb_cuda_memory_type(const void *pointer))
RETURNS(-1, int pb_cuda_active_gpu(void))
RETURNS(0, uint64_t pb_cuda_epoch(int gpu))
RETURNS(true, bool pb_cuda_is_lost(int gpu, uint64_t epoch))
RETURNS(false, bool pb_cuda_can_reach_peer(int gpu, int peer))
RETURNS(false, bool pb_cuda_records_all_streams(void))

FAILS(pb_cuda_start(void))
FAILS(pb_cuda_enter(struct pb_cuda_scope *scope, int gpu))
FAILS(pb_cuda_enter_callers(struct pb_cuda_scope *scope, int gpu))
FAILS(pb_enter_stream(struct pb_cuda_scope *scope, struct CUstream_st *stream, int gpu))
FAILS(pb_enter_any_stream(struct pb_cuda_scope *scope, struct CUstream_st *stream, int gpu))
FAILS(pb_cuda_drain(void))
FAILS(pb_cuda_describe(int gpu, struct pb_cuda_device *device))
FAILS(pb_cuda_uuid(int gpu, char uuid[PB_UUID_SIZE]))
FAILS(pb_cuda_register(void *data, size_t size, unsigned int flags, uintptr_t *device_address))
FAILS(pb_cuda_device_address(const void *host, uintptr_t *device_address))
FAILS(pb_cuda_alloc_host(void **data, size_t size, uintptr_t *device_address))
FAILS(pb_cuda_alloc(void **data, size_t size))
FAILS(pb_cuda_export_dmabuf(void *data, size_t size, int *fd))
FAILS(pb_cuda_import(void **data, struct CUextMemory_st **handle, int fd, size_t size))
FAILS(pb_cuda_stream_create(struct CUstream_st **stream))
FAILS(pb_cuda_stream_wait(struct CUstream_st *stream))
FAILS(pb_cuda_stream_done(struct CUstream_st *stream))
FAILS(pb_cuda_stream_follow(struct CUstream_st *stream, struct CUevent_st *event))
FAILS(pb_cuda_stream_id(struct CUstream_st *stream, uint64_t *id))
FAILS(pb_cuda_event_create(struct CUevent_st **event))
FAILS(pb_cuda_event_record(struct CUevent_st *event, struct CUstream_st *stream))
FAILS(pb_cuda_event_wait(struct CUevent_st *event))
FAILS(pb_cuda_event_done(struct CUevent_st *event))
FAILS(pb_cuda_copy(const struct pb_rows *rows, struct CUstream_st *stream))
FAILS(pb_cuda_copy_blocking(void *dst, const void *src, size_t size))
FAILS(pb_cuda_word_ops(const struct pb_word_op *ops, size_t count, struct CUstream_st *stream))
FAILS(pb_cuda_fill(void *dst, int byte, size_t size, struct CUstream_st *stream))
FAILS(pb_scratch_get(struct pb_scratch **scratch, size_t size, struct CUstream_st *stream))
FAILS(pb_cuda_load_kernel(struct pb_kernel *kernel, void **function))
FAILS(pb_cuda_launch(const struct pb_kernel *kernel, void *function, struct pb_grid grid, void *argument, struct CUstream_st *stream))

DOES_NOTHING(pb_cuda_check_alive(int gpu, uint64_t since))
DOES_NOTHING(pb_cuda_prepare_drain(const struct pb_cuda_scope *scope))
DOES_NOTHING(pb_cuda_leave(const struct pb_cuda_scope *scope))
DOES_NOTHING(pb_cuda_unregister(void *data))
DOES_NOTHING(pb_cuda_free_host(void *data))
DOES_NOTHING(pb_cuda_free(void *data))
DOES_NOTHING(pb_cuda_unimport(void *data, struct CUextMemory_st *handle))
DOES_NOTHING(pb_cuda_stream_destroy(struct CUstream_st *stream))
DOES_NOTHING(pb_cuda_event_destroy(struct CUevent_st *event))
DOES_NOTHING(pb_scratch_put(struct pb_scratch *scratch, struct CUstream_st *stream))
/* clang-format on */

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter, *-macro-parentheses) */
