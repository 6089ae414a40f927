/* SPDX-License-Identifier: MIT */
/* Opening, closing, polling and interrupting a reader of a ring buffer. */

#include <stdlib.h>

#include "feed/resident.h"

uint64_t physbuf_reader_lost(const struct physbuf_reader *reader)
{
	if (reader && reader->resident)
		return pb_resident_lost(reader->resident);
	return reader ? reader->lost : 0;
}

int physbuf_reader_fd(struct physbuf_reader *reader, int *fd)
{
	struct pb_notifier *notifier;
	int ret = pb_reader_check(reader);

	if (ret)
		return ret;
	pb_mutex_lock(&reader->lock);
	notifier = reader->notifier;
	ret = pb_notifier_fd(&notifier, fd, reader->ring, PB_RING_DATA,
			     pb_reader_readable_at(reader), &reader->interrupted);
	reader->notifier = notifier;
	/* An interrupt may have come just before it could find the notifier. */
	pb_notifier_set_position(notifier, pb_reader_readable_at(reader));
	pb_mutex_unlock(&reader->lock);
	return ret;
}

void physbuf_reader_interrupt(struct physbuf_reader *reader)
{
	int saved = errno;

	if (!reader || pb_ring_inherited(reader->ring))
		return;
	if (reader->resident) {
		pb_resident_interrupt(reader->resident);
		return;
	}
	reader->interrupted = true;
	pb_notifier_signal(reader->notifier);
	pb_ring_wake(reader->ring, PB_RING_DATA);
	errno = saved;
}

static int hand_over(struct physbuf_reader *reader, int gpu, void **descriptor)
{
	/* The kernel counts anew what was skipped after the last span. */
	const struct pb_resident_start start = {
		.ring = reader->ring,
		.mirror = reader->mirror,
		.block_size = reader->block_size,
		.slot = reader->slot,
		.report = reader->report,
		.position = reader->acquired,
		.lost = reader->lost - (reader->counted - reader->acquired),
	};
	struct pb_resident *resident;
	int ret;

	if (reader->references > 1)
		return pb_fail(-EBUSY, "this reader has a feed; close it, or open another reader");
	ret = pb_reader_check_idle(reader) ?: pb_resident_open(&resident, descriptor, &start, gpu);
	if (ret)
		return ret;
	reader->resident = resident;
	if (atomic_exchange(&reader->interrupted, false))
		pb_resident_interrupt(resident);
	return 0;
}

int physbuf_reader_gpu_descriptor(struct physbuf_reader *reader, int gpu, void **descriptor)
{
	int ret = pb_reader_check(reader);

	if (ret)
		return ret;
	if (!descriptor)
		return pb_fail(-EINVAL,
			       "the output pointer is NULL; pass the descriptor's address");
	pb_mutex_lock(&reader->lock);
	ret = hand_over(reader, gpu, descriptor);
	pb_mutex_unlock(&reader->lock);
	return ret;
}

static int check_block_size(const struct physbuf_ring *ring, size_t block_size)
{
	uint64_t max_size = ring->config.size - ring->config.lead;

	if (block_size > max_size || (!block_size && !pb_ring_has_frames(ring)))
		return pb_fail(-EINVAL,
			       "a block of %zu bytes does not fit a ring of %" PRIu64
			       " bytes with a lead of %" PRIu64 "; use 1 to %" PRIu64 " bytes%s",
			       block_size, ring->config.size, ring->config.lead, max_size,
			       block_size ? "" : ", as only a ring with frames= takes 0");
	return 0;
}

static int choose_position_source(struct physbuf_reader *reader)
{
	const struct physbuf_ring *ring = reader->ring;

	reader->asks_writer =
		ring->config.writer == PHYSBUF_WRITER_WATCHED_CARD && !ring->live_position;
	if (reader->asks_writer &&
	    (ring->is_writer || !(ring->description.fixed.flags & PB_DESCRIBES_SAMPLES)))
		return pb_fail(
			-EINVAL,
			"this ring needs the card's live position to detect overruns; call "
			"physbuf_ring_watch() on this handle first%s",
			ring->is_writer ? "" : ", or have the writer use physbuf_ring_create_ex()");
	return 0;
}

static int get_mirror(struct physbuf_reader *reader)
{
	struct physbuf_ring *ring = reader->ring;
	size_t max_frame = (size_t)ring->description.fixed.max_frame ?: pb_ring_size(ring);

	/* Whether a frame will wrap around is not known yet. */
	if (reader->block_size ? ring->config.size % reader->block_size : pb_mirror_possible(ring))
		return pb_mirror_get(&reader->mirror, ring, reader->block_size ?: max_frame);
	return 0;
}

static int join(struct physbuf_reader *reader, enum physbuf_reader_mode mode)
{
	struct physbuf_ring *ring = reader->ring;

	if (mode == PHYSBUF_READER_HOLDS) {
		int slot = pb_ring_alloc_slot(ring);

		if (slot < 0)
			return slot;
		reader->slot = slot;
	}
	reader->report_index = pb_ring_alloc_report(ring, reader->slot);
	if (reader->report_index >= 0) {
		reader->report = pb_control_report(ring->control, reader->report_index);
		reader->report->position = ring->control->published;
		reader->report->lost = 0;
		reader->report->pid = (uint64_t)getpid();
	}
	return pb_reader_start(reader);
}

static int set_up(struct physbuf_reader *reader, enum physbuf_reader_mode mode)
{
	struct physbuf_ring *ring = reader->ring;
	int ret;

	pb_mutex_lock(&ring->lock);
	ret = choose_position_source(reader) ?: get_mirror(reader);
	pb_mutex_unlock(&ring->lock);
	if (!ret && pb_ring_has_frames(ring))
		ret = pb_frames_open(reader);
	return ret ? ret : join(reader, mode);
}

static void destroy(struct physbuf_reader *reader)
{
	PB_DEFER_CANCEL();

	pb_resident_close(reader->resident);
	pb_notifier_close(reader->notifier);
	if (reader->report && !pb_ring_inherited(reader->ring))
		pb_ring_free_report(reader->ring, reader->report_index);
	if (reader->slot >= 0 && !pb_ring_inherited(reader->ring))
		pb_ring_free_slot(reader->ring, reader->slot);
	pb_frames_close(reader);
	pb_ring_put(reader->ring);
	free(reader);
}

int physbuf_reader_open(struct physbuf_reader **reader, struct physbuf_ring *ring,
			size_t block_size, enum physbuf_reader_mode mode)
{
	PB_DEFER_CANCEL();
	struct physbuf_reader *handle;
	int ret = pb_ring_check(ring);

	if (ret)
		return ret;
	if (!reader || (unsigned int)mode > PHYSBUF_READER_LOSSY)
		return pb_fail(-EINVAL,
			       "cannot open a reader in mode %d; pass the handle's address, and "
			       "one of enum physbuf_reader_mode",
			       (int)mode);

	handle = malloc(sizeof(*handle));
	if (!handle)
		return pb_fail(-ENOMEM, "out of memory for a reader's handle");
	*handle = (struct physbuf_reader){
		.ring = ring, .references = 1, .block_size = block_size, .slot = -1
	};
	ring->references++;

	ret = check_block_size(ring, block_size) ?: set_up(handle, mode);
	if (ret)
		destroy(handle);
	else
		*reader = handle;
	return ret;
}

void physbuf_reader_close(struct physbuf_reader *reader)
{
	if (reader && !--reader->references)
		destroy(reader);
}
