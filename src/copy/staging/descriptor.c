/* SPDX-License-Identifier: MIT */
#include "copy/staging/descriptor.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/error.h"
#include "base/spec.h"
#include "copy/cpu/routine.h"
#include "copy/preview.h"
#include "copy/rows.h"
#include "copy/staging/staging.h"

/* 32 batches of 21,845 pieces can be queued before one has to wait, in 16 MiB. */
#define TRAYS 32
#define TRAY_SIZE (512 * KIB)
#define POLL_US 20

/* The kernel's widest access, which it can use only if both sides are misaligned alike. */
#define WORD 16

/* Stands in the tray just before the word in which a fetched piece starts. */
struct label {
	void *dst;
	uint64_t streaming;
};

struct pb_tray {
	atomic_bool taken;
	struct CUevent_st *passed;
	void *kernel;
	char *data;
	uintptr_t device_address;
	unsigned int count;
	size_t back; /* where the packed bytes start */
	bool fetches;
};

struct trays {
	uint64_t epoch; /* of the context that the handles below belong to */
	bool ready;
	void *kernel;
	char refusal[256]; /* why there is no kernel */
	struct pb_pinned pinned;
	struct pb_tray all[TRAYS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for set-up alone */
static struct trays per_gpu[PB_GPUS_MAX];

/* What a failed try made is kept, and the next try goes on from there. */
static int make_trays(struct trays *trays, const struct pb_cuda_scope *scope)
{
	int ret = trays->kernel ? 0 : pb_cuda_load_gather(&trays->kernel);

	if (ret) {
		snprintf(trays->refusal, sizeof(trays->refusal), "%s", physbuf_error());
		trays->kernel = NULL;
		trays->ready = true;
		return 0;
	}

	ret = pb_pinned_setup(&trays->pinned, TRAYS * TRAY_SIZE, scope);
	for (size_t i = 0; i < TRAYS && !ret; i++) {
		struct pb_tray *tray = &trays->all[i];

		tray->kernel = trays->kernel;
		tray->data = trays->pinned.data + i * TRAY_SIZE;
		tray->device_address = trays->pinned.device_address + i * TRAY_SIZE;
		if (!tray->passed)
			ret = pb_cuda_event_create(&tray->passed);
	}
	trays->ready = !ret;
	return ret;
}

int pb_trays_setup(const struct pb_cuda_scope *scope)
{
	struct trays *trays = &per_gpu[scope->gpu];
	int ret = 0;

	pthread_mutex_lock(&lock);
	if (trays->epoch != scope->epoch)
		*trays = (struct trays){ .epoch = scope->epoch, .pinned = trays->pinned };
	if (!trays->ready)
		ret = make_trays(trays, scope);
	if (!ret)
		ret = trays->kernel != NULL;
	pthread_mutex_unlock(&lock);
	return ret;
}

const char *pb_gather_error(int gpu)
{
	bool refused;

	pthread_mutex_lock(&lock);
	refused = per_gpu[gpu].refusal[0];
	pthread_mutex_unlock(&lock);
	return refused ? per_gpu[gpu].refusal : NULL;
}

void pb_tray_drop(struct pb_tray *tray)
{
	tray->taken = false;
}

/* Any free tray will do: waiting for a certain one could mean waiting for a stalled stream. */
int pb_tray_take(struct pb_tray **out, int gpu)
{
	for (;; usleep(POLL_US)) {
		for (size_t i = 0; i < TRAYS; i++) {
			struct pb_tray *tray = &per_gpu[gpu].all[i];
			int ret;

			if (atomic_exchange(&tray->taken, true))
				continue;
			ret = pb_cuda_event_done(tray->passed);
			if (ret > 0) {
				tray->count = 0;
				tray->back = TRAY_SIZE;
				tray->fetches = false;
				*out = tray;
				return 0;
			}
			pb_tray_drop(tray);
			if (ret)
				return ret;
		}
	}
}

static struct pb_piece *pieces(const struct pb_tray *tray)
{
	return (struct pb_piece *)tray->data;
}

static bool has_room(const struct pb_tray *tray, size_t bytes)
{
	return (tray->count + 1) * sizeof(struct pb_piece) + bytes <= tray->back;
}

bool pb_tray_add(struct pb_tray *tray, uintptr_t dst, uintptr_t src, size_t size)
{
	if (!has_room(tray, 0))
		return false;
	pieces(tray)[tray->count++] = (struct pb_piece){ dst, src, size };
	return true;
}

/* The offset of room for a label and @size bytes that line up with @on_gpu, or 0 if it is full. */
static size_t reserve(struct pb_tray *tray, uintptr_t on_gpu, size_t size)
{
	size_t bytes = sizeof(struct label) + pb_round_up(on_gpu % WORD + size, WORD);

	if (!has_room(tray, bytes))
		return 0;
	tray->back -= bytes;
	return tray->back + sizeof(struct label) + on_gpu % WORD;
}

static struct label *label_of(const struct pb_tray *tray, size_t offset)
{
	return (struct label *)(tray->data + pb_round_down(offset, WORD)) - 1;
}

bool pb_tray_pack(struct pb_tray *tray, uintptr_t dst, const void *src, size_t size,
		  unsigned int streaming)
{
	size_t offset = reserve(tray, dst, size);
	struct pb_rows rows = pb_one_row(tray->data + offset, src, size);

	if (!offset)
		return false;
	pb_cpu_copy(pb_best_routine(), &rows, streaming);
	return pb_tray_add(tray, dst, tray->device_address + offset, size);
}

bool pb_tray_fetch(struct pb_tray *tray, void *dst, uintptr_t src, size_t size,
		   unsigned int streaming)
{
	size_t offset = reserve(tray, src, size);

	if (!offset)
		return false;
	*label_of(tray, offset) = (struct label){ dst, streaming };
	tray->fetches = true;
	return pb_tray_add(tray, tray->device_address + offset, src, size);
}

static void unpack(const struct pb_tray *tray)
{
	for (const struct pb_piece *piece = pieces(tray); piece < pieces(tray) + tray->count;
	     piece++) {
		size_t offset = piece->dst - tray->device_address;

		if (offset < TRAY_SIZE) {
			const struct label *label = label_of(tray, offset);
			struct pb_rows rows =
				pb_one_row(label->dst, tray->data + offset, piece->size);

			pb_cpu_copy(pb_best_routine(), &rows, (unsigned int)label->streaming);
		}
	}
}

int pb_tray_send(struct pb_tray *tray, struct CUstream_st *stream)
{
	int ret = pb_cuda_gather(tray->kernel, tray->device_address, tray->count, stream);

	if (!ret) {
		ret = pb_cuda_event_record(tray->passed, stream);
		if (ret) /* nothing else would keep the next batch out of a tray that is in use */
			pb_cuda_stream_wait(stream);
	}
	if (!ret && tray->fetches) {
		ret = pb_cuda_event_wait(tray->passed);
		if (!ret)
			unpack(tray);
	}
	pb_tray_drop(tray);
	return ret;
}
