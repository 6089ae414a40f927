/* SPDX-License-Identifier: MIT */
/*
 * Pending writes: claims whose bytes are on their way, and that the library publishes in order.
 *
 * A stream has no hole that it does not count. So a write that fails takes all that are pending
 * with it, they become a drop, and the next write starts where the failed one did.
 */
#include "ring/ring.h"

static uint64_t pending(const struct pb_writer *writer)
{
	uint64_t ended = writer->writes_ended;

	return writer->writes_begun - ended;
}

static void update_block(struct pb_writer *writer)
{
	writer->writes_block = pending(writer) || writer->write_error.code;
}

static int take_error(struct pb_writer *writer)
{
	int ret = pb_error_take(&writer->write_error);

	update_block(writer);
	return ret;
}

int pb_writer_report_pending(const struct physbuf_ring *ring)
{
	return take_error(ring->writer) ?:
					  pb_fail(-EBUSY,
						  "%" PRIu64 " asynchronous writes are not published yet; call "
								     "physbuf_ring_flush() first",
						  pending(ring->writer));
}

bool pb_writer_wait_writes(struct physbuf_ring *ring, uint64_t count, uint64_t deadline)
{
	struct pb_writer *writer = ring->writer;

	while (pending(writer) > count) {
		uint32_t prepared = pb_wait_prepare(&writer->write_futex);
		uint64_t now = pb_now_ns();

		if (pending(writer) <= count)
			break;
		if (now >= deadline)
			return false;
		pb_wait(&writer->write_futex, prepared, deadline - now);
	}
	return true;
}

static int wait_for_writes(struct physbuf_ring *ring, uint64_t count, uint64_t deadline)
{
	if (pb_writer_wait_writes(ring, count, deadline))
		return 0;
	return pb_fail(-ETIMEDOUT,
		       "%" PRIu64 " asynchronous writes were still pending at the timeout; wait "
		       "longer, and check that their streams can run",
		       pending(ring->writer));
}

int physbuf_ring_flush(struct physbuf_ring *ring, int timeout_ms)
{
	int ret = pb_writer_lock(ring) ?: pb_writer_unlock(ring, 0);

	ret = ret ?: wait_for_writes(ring, 0, pb_deadline(timeout_ms));
	return ret ?: pb_writer_lock(ring) ?: pb_writer_unlock(ring, take_error(ring->writer));
}

/* Returns 1 if the write has to wait for earlier ones. */
int pb_writer_admit_write(struct physbuf_ring *ring, struct pb_pending_write *write)
{
	struct pb_writer *writer = ring->writer;
	int ret = take_error(writer);

	if (ret)
		return ret;
	if (writer->writes_fail || pending(writer) == PB_PENDING_WRITES)
		return 1;
	if (!pending(writer) && writer->claimed != writer->published)
		return pb_fail(-EBUSY,
			       "a claim up to position %" PRIu64 " is not published; publish or "
			       "cancel it before an asynchronous write",
			       writer->claimed);
	write->frame.position = writer->claimed;
	return ring->map.config.frames ? pb_writer_check_frame(ring, &write->frame) : 0;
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
	while ((ret = pb_writer_claim_pending(ring, span, size, timeout_ms, write)) > 0) {
		ret = wait_for_writes(ring, ring->writer->writes_fail ? 0 : PB_PENDING_WRITES - 1,
				      deadline);
		if (ret)
			break;
		timeout_ms = pb_ms_until(deadline);
	}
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
		update_block(writer);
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
	if (pending(writer) == 1) {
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
	update_block(writer);
	pb_writer_unlock(ring, 0);
	pb_wake(&writer->write_futex);
}
