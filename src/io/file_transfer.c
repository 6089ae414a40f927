/* SPDX-License-Identifier: MIT */
/*
 * One read or write of a file. The whole blocks in the middle use O_DIRECT, several chunks at a
 * time, and the unaligned head and tail use the page cache. No block is transferred both ways, and
 * none needs a read-modify-write.
 */
#include <fcntl.h>
#include <stdio.h>

#include "buffer/buffer.h"
#include "copy/copy.h"
#include "io/io.h"
#include "thread/thread.h"

/*
 * Recording reaches 4.7 GB/s with requests of 2 MiB, and 6 GB/s with requests of 16 MiB. The manual
 * promises that this much is one request, so that a kill leaves no hole in the file.
 */
#define CHUNK (16 * MIB)

/* A bounced transfer is split to keep the queue full. The chunk size barely affects throughput. */
#define MIN_CHUNK MIB

/*
 * An O_DIRECT request takes 40 us even on a fast disk. Below this size, reads in order are faster
 * through the page cache, which reads ahead: 1 us for 4 KiB.
 */
#define MIN_DIRECT_READ (128 * KIB)

/* A part of a transfer that uses one method: O_DIRECT or the page cache, bounced or not. */
struct segment {
	struct physbuf_file *file;
	struct pb_file_io *transfer;
	size_t end;
	bool direct;
	const char *bounce_reason; /* why it needs the bounce buffer, or NULL */

	struct pb_queue *queue; /* NULL for one request at a time */
	size_t chunk;
	size_t submitted;
	int error; /* the kernel's errno */
};

/* The kernel cannot access some memory at all, and its own copies ignore the cache type. */
static int find_bounce_reason(struct pb_file_io *transfer)
{
	const char **why = &transfer->bounce_reason;
	struct pb_preview preview;
	const struct pb_endpoint *endpoint = transfer->write ? &preview.src : &preview.dst;
	int ret = transfer->write ?
			  pb_copy_preview(&preview, NULL, transfer->data, transfer->size, false) :
			  pb_copy_preview(&preview, transfer->data, NULL, transfer->size, false);

	if (ret)
		return ret;
	if (endpoint->type == PB_MEMORY_GPU)
		*why = "the memory is a GPU's";
	else if (endpoint->uncached)
		*why = "the memory is not cached";
	else if (endpoint->buf && endpoint->buf->mem.io)
		*why = "the kernel cannot pin this kind of mapping, however it is aligned; "
		       "huge pages and device DAX need no bounce buffer";
	return 0;
}

int pb_file_begin_transfer(struct physbuf_file *file, struct pb_file_io *transfer)
{
	PB_DEFER_CANCEL();
	const struct pb_rows rows = pb_one_row(transfer->data, NULL, transfer->size);
	struct pb_endpoint endpoint;
	int ret = pb_rows_check_endpoint("memory", transfer->data, 0, &rows);

	if (!ret)
		ret = pb_endpoint_get(&endpoint, transfer->data, transfer->size, !transfer->write);
	if (ret)
		return ret;
	file->held = endpoint.buf;
	transfer->may_fault =
		endpoint.type != PB_MEMORY_GPU &&
		!(endpoint.buf && (endpoint.buf->mem.allocated || endpoint.buf->mem.fixed));

	/* Choosing the route may time a read of the first byte. */
	if (transfer->may_fault)
		ret = pb_check_access(transfer->data, 1, !transfer->write);
	return ret ? ret : find_bounce_reason(transfer);
}

void pb_file_end_transfer(struct physbuf_file *file)
{
	pb_bounce_pool_put(&file->bounce);
	pb_registry_release(file->held);
	file->held = NULL;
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

/* Why all of @seg's transfer goes through the page cache, or NULL. */
static const char *why_buffered(const struct segment *seg)
{
	bool small_read = !seg->transfer->write && seg->transfer->size < MIN_DIRECT_READ;

	return seg->file->not_direct ?: small_read ? "a small read gains from read-ahead" : NULL;
}

/* Choose the length and the method of the next segment. */
static int plan_segment(struct segment *seg)
{
	const struct pb_file_io *transfer = seg->transfer;
	size_t block = seg->file->block_size, left = transfer->size - transfer->done;
	size_t head = -((size_t)transfer->offset + transfer->done) & (block - 1);

	seg->submitted = transfer->done;
	seg->end = transfer->size;
	if (!why_buffered(seg) && left >= head + block) {
		seg->direct = !head;
		seg->end = transfer->done + (head ? head : pb_round_down(left, block));
	}
	if (seg->direct && !seg->bounce_reason &&
	    (uintptr_t)(transfer->data + transfer->done) % seg->file->alignment)
		seg->bounce_reason = "the pointer and the file offset are aligned differently";

	/* Split even a small bounced segment, so that the copies overlap with the disk I/O. */
	left = seg->end - seg->submitted;
	seg->chunk = CHUNK;
	if (seg->bounce_reason) {
		struct pb_file_bounce *bounce = &seg->file->bounce;
		int ret = bounce->buf ? 0 : pb_bounce_pool_get(bounce);

		if (ret)
			return ret;
		seg->chunk = MIN(pb_round_up(left / PB_QUEUE_DEPTH + 1, MIN_CHUNK),
				 physbuf_size(bounce->buf) / PB_QUEUE_DEPTH);
	}
	if (seg->direct && left > seg->chunk && pb_queue_usable(&seg->file->queue))
		seg->queue = &seg->file->queue;
	return 0;
}

static void describe_route(const struct segment *seg)
{
	struct physbuf_file *file = seg->file;
	char method[128] = "O_DIRECT";

	if (!seg->direct)
		snprintf(method, sizeof(method), "buffered, because %s",
			 why_buffered(seg) ?: "it covers no whole block");
	else if (seg->queue)
		snprintf(method, sizeof(method), "O_DIRECT with io_uring");
	else if (file->queue.uring_error)
		snprintf(method, sizeof(method),
			 "O_DIRECT, one request at a time, without io_uring (%s)",
			 PB_HAVE_URING ? strerror(file->queue.uring_error) :
					 "built without liburing");
	if (!seg->bounce_reason)
		snprintf(file->route, sizeof(file->route), "%s", method);
	else
		snprintf(file->route, sizeof(file->route),
			 "%s; through a bounce buffer%s, because %s", method,
			 file->bounce.slot ? "" : " (a small one, as the shared ones are in use)",
			 seg->bounce_reason);
}

/*
 * The kernel would fail with EFAULT for a bad pointer, where the CPU's copy would raise a signal.
 */
static int bounce_chunk(const struct segment *seg, struct pb_request *request, size_t slot)
{
	PB_DEFER_CANCEL();
	char *data = request->data;
	int ret = seg->transfer->may_fault ? pb_check_access(data, request->size, !request->write) :
					     0;

	request->data = (char *)physbuf_data(seg->file->bounce.buf) + slot * seg->chunk;
	return ret || !request->write ? ret : physbuf_copy(request->data, data, request->size);
}

static int submit_chunk(struct segment *seg, struct pb_request *request, size_t slot)
{
	const struct pb_file_io *transfer = seg->transfer;

	*request = (struct pb_request){
		.fd = seg->file->fd,
		.write = transfer->write,
		.once = seg->direct || transfer->some, /* a remainder may not be aligned */
		.data = transfer->data + seg->submitted,
		.size = MIN(seg->chunk, seg->end - seg->submitted),
		.offset = transfer->offset < 0 ? -1 : transfer->offset + (off_t)seg->submitted,
	};
	if (seg->bounce_reason) {
		int ret = bounce_chunk(seg, request, slot);

		if (ret)
			return ret;
	}
	pb_queue_submit(seg->queue, request);
	seg->submitted += request->size;
	return 0;
}

/* Wait for @request and count its bytes. Returns 1 to end the segment if it failed or was short. */
static int complete_chunk(struct segment *seg, struct pb_request *request)
{
	struct pb_file_io *transfer = seg->transfer;
	size_t moved;

	pb_queue_wait(seg->queue, request);
	if (request->result <= 0) {
		seg->error = request->result ? (int)-request->result :
			     transfer->write ? ENOSPC :
					       ENODATA;
		return 1;
	}

	moved = (size_t)request->result;
	if (seg->bounce_reason && !transfer->write) {
		int ret = physbuf_copy(transfer->data + transfer->done, request->data, moved);

		if (ret)
			return ret;
	}
	transfer->done += moved;
	return moved < request->size || transfer->some;
}

static int run_segment(struct segment *seg)
{
	struct pb_request requests[PB_QUEUE_DEPTH];
	size_t depth = seg->queue ? PB_QUEUE_DEPTH : 1, started = 0, completed = 0;
	int ret = set_direct(seg->file, seg->direct);

	while (!ret && seg->transfer->done < seg->end) {
		if (started - completed < depth && seg->submitted < seg->end) {
			ret = submit_chunk(seg, &requests[started % depth], started % depth);
			started += !ret;
		} else {
			ret = complete_chunk(seg, &requests[completed++ % depth]);
		}
	}
	while (completed < started)
		pb_queue_wait(seg->queue, &requests[completed++ % depth]);
	return MIN(ret, 0);
}

static const char *remedy(int error)
{
	switch (error) {
	case ENOSPC:
	case EDQUOT:
		return "free some space, or continue in a file on another disk";
	case EFBIG:
		return "check ulimit -f, or continue in another file";
	case EPIPE:
		return "see why its reader stopped";
	case EFAULT:
		return "check the pointer and the size";
	default:
		return "check the device, and the kernel's log";
	}
}

static int report_io_error(const struct segment *seg)
{
	const struct pb_file_io *transfer = seg->transfer;

	if (seg->error == ENODATA && !transfer->write)
		return pb_fail(-ENODATA,
			       "%s ends after %zu of the %zu bytes that were asked for; use those, "
			       "or check the file",
			       seg->file->name, transfer->done, transfer->size);
	errno = seg->error;
	return pb_fail(-seg->error, "cannot %s %s after %zu of %zu bytes: %m; %s",
		       transfer->write ? "write" : "read", seg->file->name, transfer->done,
		       transfer->size, remedy(seg->error));
}

/* Returns whether to retry a failed segment through the bounce buffer or the page cache. */
static bool fall_back(const struct segment *seg)
{
	if (seg->direct && !seg->bounce_reason && seg->error == EFAULT) {
		seg->transfer->may_fault = true; /* a bad pointer gives the same error */
		seg->transfer->bounce_reason = "the kernel would not pin the memory";
		return true;
	}
	if (seg->direct && seg->error == EINVAL) {
		seg->file->not_direct = "the filesystem rejected an aligned O_DIRECT request";
		return true;
	}
	return false;
}

int pb_file_transfer(struct physbuf_file *file, struct pb_file_io *transfer)
{
	bool described = false;
	int ret = 0;

	while (!ret && transfer->done < transfer->size) {
		struct segment seg = { .file = file,
				       .transfer = transfer,
				       .bounce_reason = transfer->bounce_reason };

		ret = plan_segment(&seg);
		if (ret)
			break;
		if (seg.direct || !described || file->not_direct)
			describe_route(&seg);
		described = true;

		ret = run_segment(&seg);
		if (!ret && seg.error && !fall_back(&seg))
			ret = report_io_error(&seg);
		if (transfer->some && transfer->done)
			break;
	}
	return ret;
}
