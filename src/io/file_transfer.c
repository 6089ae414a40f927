/* SPDX-License-Identifier: MIT */
/*
 * One read or write. The whole blocks in its middle go by O_DIRECT, several chunks at a time, and
 * the ragged ends through the page cache. No block goes both ways, and none is read to be patched.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "buffer/buffer.h"
#include "copy/preview.h"
#include "io/file.h"
#include "system/maps.h"

/* Requests of 2 MiB record at 4.7 GB/s, and of 16 MiB at 6. */
#define CHUNK (16 * MIB)

/* A bounced transfer is cut so that every request is busy. The size hardly shows in its rate. */
#define BOUNCE_CHUNK (8 * MIB)
#define LEAST_CHUNK MIB

/* A stretch of a transfer that goes one way. */
struct leg {
	struct physbuf_file *file;
	struct pb_file_io *transfer;
	size_t end;
	bool direct;
	const char *bounced; /* why, or NULL */

	struct pb_queue *queue; /* NULL for one request at a time */
	size_t chunk;
	size_t issued;
	int error; /* the kernel's errno */
};

/* The kernel copies with no care for the cache type, where it can reach the memory at all. */
static int need_bounce(const struct pb_file_io *transfer, const char **why)
{
	struct pb_preview preview;
	const struct pb_endpoint *endpoint = transfer->write ? &preview.src : &preview.dst;
	int ret = transfer->write ?
			  pb_copy_preview(&preview, NULL, transfer->data, transfer->size) :
			  pb_copy_preview(&preview, transfer->data, NULL, transfer->size);

	*why = NULL;
	if (ret)
		return ret;
	if (endpoint->type == PB_MEMORY_GPU)
		*why = "the memory is a GPU's";
	else if (endpoint->uncached)
		*why = "the memory is not cached";
	else if (endpoint->buf && endpoint->buf->mem.io)
		*why = "the kernel cannot pin this kind of mapping, however it is aligned; "
		       "huge pages and device DAX need none";
	return 0;
}

static int set_direct(struct physbuf_file *file, bool direct)
{
	int flags = direct ? file->flags | O_DIRECT : file->flags & ~O_DIRECT;

	if (flags != file->flags && fcntl(file->fd, F_SETFL, flags))
		return pb_fail(-errno, "cannot turn O_DIRECT %s for %s: %m", direct ? "on" : "off",
			       file->name);
	file->flags = flags;
	return 0;
}

/* How far the next leg goes, and which way. */
static void plan(struct leg *leg)
{
	const struct pb_file_io *transfer = leg->transfer;
	size_t block = leg->file->block_size, left = transfer->size - transfer->done;
	size_t head = -((size_t)transfer->offset + transfer->done) & (block - 1);

	leg->issued = transfer->done;
	leg->end = transfer->size;
	if (!leg->file->not_direct && left >= head + block) {
		leg->direct = !head;
		leg->end = transfer->done + (head ? head : pb_round_down(left, block));
	}
	if (leg->direct && !leg->bounced &&
	    (uintptr_t)(transfer->data + transfer->done) % leg->file->alignment)
		leg->bounced = "the pointer and the file's offset are not aligned alike";

	/* Several chunks even of a small leg, so that copying overlaps the disk's work. */
	left = leg->end - leg->issued;
	leg->chunk = CHUNK;
	if (leg->bounced)
		leg->chunk = MIN(pb_round_up(left / PB_QUEUE_DEPTH + 1, LEAST_CHUNK), BOUNCE_CHUNK);
	if (leg->direct && left > leg->chunk && pb_queue_usable(&leg->file->queue))
		leg->queue = &leg->file->queue;
}

static void describe(const struct leg *leg)
{
	struct physbuf_file *file = leg->file;
	char way[128] = "O_DIRECT";

	if (!leg->direct)
		snprintf(way, sizeof(way), "buffered, because %s",
			 file->not_direct ? file->not_direct : "it covers no whole block");
	else if (leg->queue)
		snprintf(way, sizeof(way), "O_DIRECT with io_uring");
	else if (file->queue.refusal)
		snprintf(way, sizeof(way), "O_DIRECT, one request at a time, without io_uring (%s)",
			 PB_HAVE_URING ? strerror(file->queue.refusal) : "built without liburing");
	snprintf(file->route, sizeof(file->route), "%s%s%s", way,
		 leg->bounced ? "; through a bounce buffer, because " : "",
		 leg->bounced ? leg->bounced : "");
}

static int issue(struct leg *leg, struct pb_request *request, size_t slot)
{
	const struct pb_file_io *transfer = leg->transfer;
	char *data = transfer->data + leg->issued;

	*request = (struct pb_request){
		.fd = leg->file->fd,
		.write = transfer->write,
		.direct = leg->direct,
		.data = data,
		.size = MIN(leg->chunk, leg->end - leg->issued),
		.offset = transfer->offset < 0 ? -1 : transfer->offset + (off_t)leg->issued,
	};
	if (leg->bounced)
		request->data = (char *)physbuf_data(leg->file->bounce) + slot * leg->chunk;
	if (leg->bounced && transfer->write) {
		int ret = physbuf_copy(request->data, data, request->size);

		if (ret)
			return ret;
	}
	pb_queue_submit(leg->queue, request);
	leg->issued += request->size;
	return 0;
}

/* Count the oldest request. Returns 1 if it fell short, which ends the leg. */
static int retire(struct leg *leg, struct pb_request *request)
{
	struct pb_file_io *transfer = leg->transfer;
	size_t moved;

	pb_queue_wait(leg->queue, request);
	if (request->result <= 0) {
		leg->error = request->result ? (int)-request->result :
			     transfer->write ? ENOSPC :
					       ENODATA;
		return 1;
	}

	moved = (size_t)request->result;
	if (leg->bounced && !transfer->write) {
		int ret = physbuf_copy(transfer->data + transfer->done, request->data, moved);

		if (ret)
			return ret;
	}
	transfer->done += moved;
	return moved < request->size;
}

static int run(struct leg *leg)
{
	struct pb_request requests[PB_QUEUE_DEPTH];
	size_t depth = leg->queue ? PB_QUEUE_DEPTH : 1, started = 0, retired = 0;
	int ret = set_direct(leg->file, leg->direct);

	if (!ret && leg->bounced && !leg->file->bounce)
		ret = physbuf_openf(&leg->file->bounce, "anon:%zu", PB_QUEUE_DEPTH * BOUNCE_CHUNK);

	while (!ret && leg->transfer->done < leg->end) {
		if (started - retired < depth && leg->issued < leg->end) {
			ret = issue(leg, &requests[started % depth], started % depth);
			started += !ret;
		} else {
			ret = retire(leg, &requests[retired++ % depth]);
		}
	}
	while (retired < started)
		pb_queue_wait(leg->queue, &requests[retired++ % depth]);
	return MIN(ret, 0);
}

static const char *remedy(int error)
{
	switch (error) {
	case ENOSPC:
	case EDQUOT:
		return "make room, or go on in a file elsewhere";
	case EFBIG:
		return "check ulimit -f, or go on in another file";
	case EPIPE:
		return "see why its reader stopped";
	case EFAULT:
		return "check the pointer and the size";
	default:
		return "check the device, and the kernel's log";
	}
}

static int refused(const struct leg *leg)
{
	const struct pb_file_io *transfer = leg->transfer;

	if (leg->error == ENODATA && !transfer->write)
		return pb_fail(-ENODATA,
			       "%s ends after %zu of the %zu bytes that were asked for; use those, "
			       "or check the file",
			       leg->file->name, transfer->done, transfer->size);
	errno = leg->error;
	return pb_fail(-leg->error, "cannot %s %s after %zu of %zu bytes: %m; %s",
		       transfer->write ? "write" : "read", leg->file->name, transfer->done,
		       transfer->size, remedy(leg->error));
}

/* A bad pointer is EFAULT too, which a copy would turn into a crash. */
static bool is_accessible(const struct pb_file_io *transfer)
{
	uintptr_t at = (uintptr_t)transfer->data, end = at + transfer->size;
	struct pb_vma vma;

	for (; at < end; at = vma.end)
		if (pb_maps_find(&vma, PB_LIVE, 0, PB_MAPS, at) ||
		    !(transfer->write ? vma.readable : vma.writable))
			return false;
	return true;
}

/* Whether bouncing, or the page cache, may get past what the kernel has refused. */
static bool fall_back(const struct leg *leg, const char **bounced)
{
	if (leg->direct && !leg->bounced && leg->error == EFAULT && is_accessible(leg->transfer)) {
		*bounced = "the kernel would not pin the memory";
		return true;
	}
	if (leg->direct && leg->error == EINVAL) {
		leg->file->not_direct = "the filesystem refused an aligned O_DIRECT request";
		return true;
	}
	return false;
}

int pb_file_transfer(struct physbuf_file *file, struct pb_file_io *transfer)
{
	const char *bounced;
	bool described = false;
	int ret = need_bounce(transfer, &bounced);

	while (!ret && transfer->done < transfer->size) {
		struct leg leg = { .file = file, .transfer = transfer, .bounced = bounced };

		plan(&leg);
		if (leg.direct || !described || file->not_direct)
			describe(&leg);
		described = true;

		ret = run(&leg);
		if (!ret && leg.error && !fall_back(&leg, &bounced))
			ret = refused(&leg);
	}
	return ret;
}
