/* SPDX-License-Identifier: MIT */
#include "copy/staging/staging.h"

#include <stdio.h>

#include "copy/cpu/routine.h"
#include "thread/thread.h"

/* 32 batches of 21,845 pieces can be queued before one has to wait, in 16 MiB. */
static const struct pb_staging_layout layout = { 512 * KIB, .count = 32, .depth = 1,
						 .events = true };

/* The kernel's widest access, which it can use only if both endpoints are misaligned alike. */
#define WORD 16

/* Says where a fetched piece goes. It is stored just before the word in which the piece starts. */
struct fetch_header {
	void *dst;
	uint64_t streaming;
};

static struct gather {
	uint64_t epoch; /* of the context that @kernel was loaded into */
	void *kernel;
	char error[256]; /* why there is no kernel */
	struct pb_retry retry;
	struct pb_staging_pool pool;
} gathers[PB_GPUS_MAX];

static pthread_mutex_t kernel_lock = PTHREAD_MUTEX_INITIALIZER;

static void load_kernel(struct gather *gather, uint64_t epoch)
{
	int ret;

	gather->epoch = epoch;
	gather->kernel = NULL;
	ret = pb_cuda_load_gather(&gather->kernel);
	pb_retry_record(&gather->retry, ret);
	if (ret)
		snprintf(gather->error, sizeof(gather->error), "%s", physbuf_error());
}

int pb_gather_setup(const struct pb_cuda_scope *scope, bool preparing)
{
	struct gather *gather = &gathers[scope->gpu];
	bool loaded;
	int ret;

	pthread_mutex_lock(&kernel_lock);
	if (gather->epoch != scope->epoch ||
	    (preparing ? !gather->kernel : pb_retry_is_due(&gather->retry)))
		load_kernel(gather, scope->epoch);
	if (preparing)
		pb_retry_stop(&gather->retry);
	loaded = gather->kernel;
	pthread_mutex_unlock(&kernel_lock);

	ret = loaded ? pb_staging_setup(&gather->pool, &layout, scope->gpu) : 0;
	return ret ? ret : loaded;
}

const char *pb_gather_error(int gpu)
{
	bool failed;

	pthread_mutex_lock(&kernel_lock);
	failed = !gathers[gpu].kernel && gathers[gpu].error[0];
	pthread_mutex_unlock(&kernel_lock);
	return failed ? gathers[gpu].error : NULL;
}

int pb_sg_start(struct pb_sg_list *list, int gpu)
{
	*list = (struct pb_sg_list){ .gpu = gpu, .back = layout.size };
	return pb_staging_get(&list->buffer, &gathers[gpu].pool, true);
}

void pb_sg_end(struct pb_sg_list *list)
{
	if (list->buffer)
		pb_staging_put(&gathers[list->gpu].pool, list->buffer);
	list->buffer = NULL;
}

static struct pb_piece *pieces(const struct pb_sg_list *list)
{
	return (struct pb_piece *)list->buffer->data;
}

static bool has_space(const struct pb_sg_list *list, size_t bytes)
{
	return (list->count + 1) * sizeof(struct pb_piece) + bytes <= list->back;
}

bool pb_sg_add(struct pb_sg_list *list, uintptr_t dst, uintptr_t src, size_t size)
{
	if (!has_space(list, 0))
		return false;
	pieces(list)[list->count++] = (struct pb_piece){ dst, src, size };
	return true;
}

/* Allocate a header and @size bytes that are aligned like @on_gpu. Returns their offset, or 0. */
static size_t reserve(struct pb_sg_list *list, uintptr_t on_gpu, size_t size)
{
	size_t bytes = sizeof(struct fetch_header) + pb_round_up(on_gpu % WORD + size, WORD);

	if (!has_space(list, bytes))
		return 0;
	list->back -= bytes;
	return list->back + sizeof(struct fetch_header) + on_gpu % WORD;
}

static struct fetch_header *header_of(const struct pb_sg_list *list, size_t offset)
{
	return (struct fetch_header *)(list->buffer->data + pb_round_down(offset, WORD)) - 1;
}

bool pb_sg_pack(struct pb_sg_list *list, uintptr_t dst, const void *src, size_t size,
		unsigned int streaming)
{
	size_t offset = reserve(list, dst, size);
	struct pb_rows rows = pb_one_row(list->buffer->data + offset, src, size);

	if (!offset)
		return false;
	pb_cpu_copy(pb_best_routine(), &rows, streaming);
	return pb_sg_add(list, dst, list->buffer->device_address + offset, size);
}

bool pb_sg_fetch(struct pb_sg_list *list, void *dst, uintptr_t src, size_t size,
		 unsigned int streaming)
{
	size_t offset = reserve(list, src, size);

	if (!offset)
		return false;
	*header_of(list, offset) = (struct fetch_header){ dst, streaming };
	list->fetches = true;
	return pb_sg_add(list, list->buffer->device_address + offset, src, size);
}

static void unpack(const struct pb_sg_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct pb_piece *piece = &pieces(list)[i];
		size_t offset = pb_clamp_size(piece->dst - list->buffer->device_address);

		if (offset < layout.size) {
			const struct fetch_header *header = header_of(list, offset);
			struct pb_rows rows = pb_one_row(header->dst, list->buffer->data + offset,
							 (size_t)piece->size);

			pb_cpu_copy(pb_best_routine(), &rows, (unsigned int)header->streaming);
		}
	}
}

int pb_sg_submit(struct pb_sg_list *list, struct CUstream_st *stream)
{
	struct pb_staging_buffer *buffer = list->buffer;
	int ret = pb_cuda_gather(gathers[list->gpu].kernel, buffer->device_address, list->count,
				 stream);

	if (!ret) {
		ret = pb_cuda_event_record(buffer->event, stream);
		buffer->in_flight = !ret;
		if (ret)
			pb_staging_quiesce(stream);
	}
	if (!ret && list->fetches) {
		ret = pb_cuda_event_wait(buffer->event);
		if (!ret)
			unpack(list);
	}
	pb_sg_end(list);
	return ret;
}
