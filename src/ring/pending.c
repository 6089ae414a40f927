/* SPDX-License-Identifier: MIT */
/* What pending writes mean for the writer's other calls: those fail, or wait for them. */
#include "ring/ring.h"

static int take_error(struct pb_writer *writer)
{
	int ret = pb_error_take(&writer->write_error);

	pb_writes_changed(writer);
	return ret;
}

int pb_writer_report_pending(const struct physbuf_ring *ring)
{
	return take_error(ring->writer) ?:
					  pb_fail(-EBUSY,
						  "%" PRIu64 " asynchronous writes are not published yet; call "
								     "physbuf_ring_flush() first",
						  pb_writes_pending(ring->writer));
}

/* A write that had begun may have been taken back since. */
static uint64_t left_of(const struct pb_writer *writer, uint64_t count)
{
	uint64_t ended = writer->writes_ended, begun = writer->writes_begun;

	count = MIN(count, begun);
	return count - MIN(count, ended);
}

int pb_writer_wait_writes(struct physbuf_ring *ring, uint64_t count, uint64_t deadline)
{
	struct pb_writer *writer = ring->writer;

	while (left_of(writer, count)) {
		uint32_t prepared = pb_wait_prepare(&writer->write_futex);
		uint64_t left = left_of(writer, count), now = pb_now_ns();

		if (!left)
			break;
		if (now >= deadline)
			return pb_fail(-ETIMEDOUT,
				       "%" PRIu64 " asynchronous writes were still pending at the "
				       "timeout; wait longer, and check that their streams can run",
				       left);
		pb_wait(&writer->write_futex, prepared, deadline - now);
	}
	return 0;
}

int physbuf_ring_flush(struct physbuf_ring *ring, int timeout_ms)
{
	int ret = pb_writer_check(ring);

	ret = ret   ?:
		      pb_writer_wait_writes(ring, ring->writer->writes_begun,
					    pb_deadline(timeout_ms));
	return ret ?: pb_writer_lock(ring) ?: pb_writer_unlock(ring, take_error(ring->writer));
}

int pb_writer_admit_write(struct physbuf_ring *ring, struct pb_pending_write *write)
{
	struct pb_writer *writer = ring->writer;
	int ret = take_error(writer);

	if (ret)
		return ret;
	if (writer->writes_fail || pb_writes_pending(writer) == PB_PENDING_WRITES)
		return 1;
	if (!pb_writes_pending(writer) && writer->claimed != writer->published)
		return pb_fail(-EBUSY,
			       "a claim up to position %" PRIu64 " is not published; publish or "
			       "cancel it before an asynchronous write",
			       writer->claimed);
	write->frame.position = writer->claimed;
	return 0;
}
