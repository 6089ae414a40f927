/* SPDX-License-Identifier: MIT */
/* Opening, closing, polling and interrupting a reader, and lending it to a feed. */

#include "ring/ring.h"

/* A reader that holds more spans than this at once allocates memory for them as it goes. */
#define HELD_AT_OPEN_MAX 16384

uint64_t physbuf_reader_lost(const struct physbuf_reader *reader)
{
	struct pb_kernel_reader *kernel = reader ? reader->kernel : NULL;

	if (kernel && !pb_inherited(reader->ring))
		kernel->update(kernel);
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

	if (!reader || pb_inherited(reader->ring))
		return;
	if (reader->kernel) {
		++*reader->kernel->interrupts;
		return;
	}
	reader->interrupted = true;
	pb_notifier_signal(reader->notifier);
	pb_ring_wake(reader->ring, PB_RING_DATA);
	errno = saved;
}

/* Unlike calloc(), this faults the pages in now, and not while the stream runs. */
static int allocate_records(struct physbuf_frame **records, size_t count)
{
	*records = reallocarray(NULL, count, sizeof(**records));
	if (!*records)
		return pb_fail(-ENOMEM, "out of memory for a reader's records of %zu spans", count);
	explicit_bzero(*records, count * sizeof(**records));
	return 0;
}

int pb_reader_grow_held(struct physbuf_reader *reader, size_t capacity)
{
	struct physbuf_frame *held;
	int ret = allocate_records(&held, capacity);

	if (ret)
		return ret;
	for (size_t i = 0; i < reader->held_count; i++)
		held[i] = *pb_reader_held(reader, i);
	free(reader->held);
	reader->held = held;
	reader->held_first = 0;
	reader->held_capacity = capacity;
	return 0;
}

int pb_reader_add_feed(struct physbuf_reader *reader, size_t slots)
{
	int ret;

	pb_mutex_lock(&reader->lock);
	ret = pb_reader_check_idle(reader);
	if (!ret && !reader->block_size)
		ret = allocate_records(&reader->in_feed, slots);
	if (!ret) {
		reader->feed_slots = slots;
		reader->references++;
	}
	pb_mutex_unlock(&reader->lock);
	return ret;
}

void pb_reader_remove_feed(struct physbuf_reader *reader)
{
	if (!pb_inherited(reader->ring)) {
		pb_mutex_lock(&reader->lock);
		reader->feed_slots = 0;
		pb_reader_hold_updates(reader, UINT64_MAX);
		free(reader->in_feed);
		reader->in_feed = NULL;
		pb_mutex_unlock(&reader->lock);
	}
	physbuf_reader_close(reader);
}

static int check_block_size(const struct pb_ring_config *config, size_t block_size)
{
	uint64_t max_size = config->size - config->lead;

	if (block_size > max_size || (!block_size && !config->frames))
		return pb_fail(-EINVAL,
			       "a block of %zu bytes does not fit a ring of %" PRIu64
			       " bytes with a lead of %" PRIu64 "; use 1 to %" PRIu64 " bytes%s",
			       block_size, config->size, config->lead, max_size,
			       block_size ? "" : ", as only a ring with frames= takes 0");
	return 0;
}

static int choose_position_source(struct physbuf_reader *reader)
{
	const struct physbuf_ring *ring = reader->ring;

	reader->asks_writer =
		ring->map.config.writer == PHYSBUF_WRITER_WATCHED_CARD && !ring->watch;
	if (reader->asks_writer && (ring->writer || !(ring->map.config.flags & PB_RING_SAMPLES)))
		return pb_fail(-EINVAL,
			       "this ring needs the card's live position to detect overruns; call "
			       "physbuf_ring_watch() on this handle first%s",
			       ring->writer ? "" :
					      ", or have the writer use physbuf_ring_create_ex()");
	return 0;
}

static int get_mirror(struct physbuf_reader *reader)
{
	struct physbuf_ring *ring = reader->ring;
	size_t size = pb_ring_size(ring);

	/* Whether a frame will wrap around is not known yet. */
	if (reader->block_size ? size % reader->block_size : pb_mirror_possible(ring))
		return pb_mirror_get(&reader->mirror, ring, pb_reader_max_span(reader) ?: size);
	return 0;
}

static int set_up(struct physbuf_reader *reader)
{
	struct physbuf_ring *ring = reader->ring;
	size_t block_size = reader->block_size, capacity = 2;
	size_t spans = block_size ? pb_ring_size(ring) / block_size : ring->map.config.frames;
	int slot, ret;

	while (capacity <= spans && capacity < HELD_AT_OPEN_MAX)
		capacity *= 2;
	pb_mutex_lock(&ring->lock);
	ret = choose_position_source(reader) ?: get_mirror(reader);
	pb_mutex_unlock(&ring->lock);
	ret = ret ?: pb_reader_grow_held(reader, capacity);
	if (ret)
		return ret;

	/* A lossy reader needs a slot only to be seen. */
	slot = pb_ring_alloc_slot(&ring->map, reader->holds);
	if (slot >= 0)
		reader->slot = &ring->map.control->slots[slot];
	else if (reader->holds)
		return slot;
	return pb_reader_start(reader);
}

static void destroy(struct physbuf_reader *reader)
{
	PB_DEFER_CANCEL();
	struct pb_ring_map *map = &reader->ring->map;

	if (reader->kernel)
		reader->kernel->close(reader->kernel);
	pb_notifier_close(reader->notifier);
	if (reader->slot && !pb_inherited(reader->ring))
		pb_ring_free_slot(map, (int)(reader->slot - map->control->slots));
	pb_ring_put(reader->ring);
	free(reader->held);
	free(reader->in_feed);
	pb_header_view_free(&reader->view);
	free(reader);
}

int physbuf_reader_open(struct physbuf_reader **reader, struct physbuf_ring *ring,
			size_t block_size, enum physbuf_reader_mode mode)
{
	PB_DEFER_CANCEL();
	struct physbuf_reader *handle;
	int ret = pb_ring_check(ring) ?: pb_check_output(reader);

	if (!ret && (unsigned int)mode > PHYSBUF_READER_LOSSY)
		ret = pb_fail(
			-EINVAL,
			"cannot open a reader in mode %d; use one of enum physbuf_reader_mode",
			(int)mode);
	ret = ret ?: check_block_size(&ring->map.config, block_size);
	if (ret)
		return ret;

	handle = malloc(sizeof(*handle));
	if (!handle)
		return pb_fail(-ENOMEM, "out of memory for a reader's handle");
	*handle = (struct physbuf_reader){ .ring = ring,
					   .references = 1,
					   .block_size = block_size,
					   .holds = mode == PHYSBUF_READER_HOLDS };
	ring->references++;

	ret = set_up(handle);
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
