/* SPDX-License-Identifier: MIT */
/*
 * The start and the end of a pending write: a claim whose bytes are on their way.
 *
 * A stream has no hole that it does not count. So a write that fails takes all that are pending
 * with it, they become a drop, and the next write starts where the failed one did.
 */
#include "ring/ring.h"

static int check_frame(struct physbuf_ring *ring, struct physbuf_frame *frame)
{
	pb_mutex_lock(&ring->lock);
	frame->position = ring->writer->claimed;
	return pb_writer_unlock(ring, pb_writer_check_frame(ring, frame));
}

int pb_writer_begin_write(struct physbuf_ring *ring, struct pb_pending_write *write,
			  struct physbuf_span *span, size_t size, const struct physbuf_frame *frame,
			  int timeout_ms)
{
	uint64_t deadline = pb_deadline(timeout_ms);
	int ret;

	if (!frame != !ring->map.config.frames)
		return pb_fail(-EINVAL,
			       frame ? "this ring has no frames; pass NULL for the frame, or "
				       "create the ring with the option frames=" :
				       "this ring has frames; pass one with its time and tag");
	write->frame = frame ? *frame : (struct physbuf_frame){ 0 };
	write->frame.size = size;
	ret = frame ? check_frame(ring, &write->frame) : 0;
	if (ret)
		return ret;
	do {
		uint64_t ended = ring->writer->writes_ended;

		ret = pb_writer_claim_pending(ring, span, size, timeout_ms, write);
		if (ret <= 0)
			break;
		ret = pb_writer_wait_writes(ring, ended + 1, deadline);
		timeout_ms = pb_ms_until(deadline);
	} while (!ret);
	return ret;
}

bool pb_writer_undo_write(struct physbuf_ring *ring, const struct pb_pending_write *write)
{
	struct pb_writer *writer = ring->writer;
	bool is_newest;

	pb_mutex_lock(&ring->lock);
	is_newest = write->number + 1 == writer->writes_begun && !writer->writes_fail;
	if (is_newest) {
		pb_writer_cancel_from(ring, write->frame.position);
		writer->writes_begun--;
		pb_writes_changed(writer);
	}
	pb_writer_unlock(ring, 0);
	pb_wake(&writer->write_futex);
	return is_newest;
}

static void start_failing(struct pb_writer *writer, uint64_t position, int error)
{
	error = pb_fail(error,
			"the write at position %" PRIu64 " failed, and those that were pending are "
			"counted as lost: %s",
			position, physbuf_error());
	pb_error_defer(&writer->write_error, error);
	writer->writes_fail = true;
}

static void drop_write(struct physbuf_ring *ring, const struct physbuf_frame *frame)
{
	struct pb_writer *writer = ring->writer;
	uint64_t sample = ring->header->sample_size;
	uint64_t size = pb_div_up(frame->size, sample) * sample + frame->missing;

	if (size && !pb_writer_is_closed(ring))
		pb_writer_log_gap(ring, writer->published, writer->published, 0, size, false);
	if (pb_writes_pending(writer) == 1) {
		pb_writer_cancel_from(ring, writer->published);
		writer->writes_fail = false;
	}
}

void pb_writer_end_write(struct physbuf_ring *ring, const struct pb_pending_write *write, int error)
{
	struct pb_writer *writer = ring->writer;

	pb_mutex_lock(&ring->lock);
	if (!writer->writes_fail) {
		error = error ?: pb_writer_check_running(ring);
		error = error ?: pb_writer_publish_write(ring, &write->frame);
		if (error)
			start_failing(writer, write->frame.position, error);
	}
	if (writer->writes_fail)
		drop_write(ring, &write->frame);
	writer->writes_ended++;
	pb_writes_changed(writer);
	pb_writer_unlock(ring, 0);
	pb_wake(&writer->write_futex);
}
