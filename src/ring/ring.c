/* SPDX-License-Identifier: MIT */
/* A ring handle's life, and what its writer and its readers have in common. */
#include "ring/ring.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/fork.h"
#include "ring/control_file.h"
#include "ring/mirror.h"
#include "ring/notifier.h"
#include "source/cache/flush.h"
#include "thread/futex.h"

/* A process that dies wakes nobody, so a waiter looks for the dead this often. */
#define ROLL_CALL_NS (50 * PB_MILLISECOND)

bool pb_ring_inherited(const struct physbuf_ring *ring)
{
	return ring->fork_depth != pb_fork_depth();
}

int pb_ring_check(const struct physbuf_ring *ring)
{
	if (!ring)
		return pb_fail(-EINVAL, "the handle is NULL; pass one that was opened");
	if (pb_ring_inherited(ring))
		return pb_fail(-EPERM, "this ring was opened before a fork, and a child can only "
				       "close it; open it by name in the child");
	return 0;
}

static int allocate(struct physbuf_ring **ring, struct physbuf *buf)
{
	int ret = pb_buffer_check(buf);

	if (ret)
		return ret;
	*ring = malloc(sizeof(**ring));
	if (!*ring)
		return pb_fail(-ENOMEM, "out of memory for a ring's handle");
	**ring = (struct physbuf_ring){
		.buf = buf,
		.fork_depth = pb_fork_depth(),
		.references = 1,
		.fd = -1,
		.slot_lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.last_claim = 1,
	};
	return 0;
}

static void destroy(struct physbuf_ring *ring)
{
	struct pb_saved_error saved;

	pb_error_save(&saved);
	pb_mirrors_close(ring);
	pb_control_file_close(ring);
	free(ring);
	pb_error_restore(&saved);
}

static int hand_out(struct physbuf_ring **out, struct physbuf_ring *ring, int ret)
{
	if (ret)
		destroy(ring);
	else
		*out = ring;
	return ret;
}

static int start_writing(struct physbuf_ring *ring, const char *name)
{
	int ret = pb_ring_config_check(&ring->config);

	if (ret)
		return ret;
	if (ring->config.writer == PHYSBUF_WRITER_CPU && ring->buf->mem.readonly)
		return pb_fail(-EACCES, "the CPU cannot write a ring in a readonly buffer; "
					"open it without that option");

	ret = pb_control_file_create(ring, name);
	/* A dirty line that was left in the cache would later land on top of the card's data. */
	return ret ? ret : pb_ring_sync(ring, 0, ring->config.size, PB_FOR_DEVICE);
}

int physbuf_ring_create(struct physbuf_ring **ring, struct physbuf *buf, const char *name,
			enum physbuf_writer writer, size_t lead)
{
	struct physbuf_ring *handle;
	int ret;

	if (!ring)
		return pb_fail(-EINVAL, "there is nowhere to put the ring; pass its address");
	ret = allocate(&handle, buf);
	if (ret)
		return ret;

	handle->writes = true;
	handle->config = (struct pb_ring_config){ .magic = PB_CONTROL_MAGIC,
						  .version = PB_CONTROL_VERSION,
						  .writer = writer,
						  .size = buf->mem.size,
						  .lead = lead };
	return hand_out(ring, handle, start_writing(handle, name));
}

int physbuf_ring_open(struct physbuf_ring **ring, struct physbuf *buf, const char *name)
{
	struct physbuf_ring *handle;
	int ret;

	if (!ring || !name)
		return pb_fail(-EINVAL, "the handle's address or the name is NULL; pass both");
	ret = allocate(&handle, buf);
	return ret ? ret : hand_out(ring, handle, pb_control_file_open(handle, name));
}

int physbuf_ring_watch(struct physbuf_ring *ring, uint64_t (*position)(void *context),
		       void *context)
{
	int ret = pb_ring_check(ring);

	if (ret)
		return ret;
	if (!position || ring->config.writer != PHYSBUF_WRITER_WATCHED_CARD)
		return pb_fail(-EINVAL, "there is no live position to watch; pass a function, and "
					"create the ring with PHYSBUF_WRITER_WATCHED_CARD");

	pthread_mutex_lock(&ring->lock);
	if (ring->live_position) {
		ret = pb_fail(-EBUSY, "this handle watches its card already; call this only once");
	} else {
		ring->live_position = position;
		ring->live_context = context;
	}
	pthread_mutex_unlock(&ring->lock);
	return ret;
}

void pb_ring_put(struct physbuf_ring *ring)
{
	if (!--ring->references)
		destroy(ring);
}

void physbuf_ring_close(struct physbuf_ring *ring)
{
	if (!ring)
		return;
	pb_notifier_close(ring->notifier);
	if (ring->writes && !pb_ring_inherited(ring)) {
		pb_control_end(ring->control, PB_RING_ABANDONED);
		pb_ring_unlock_writer(ring);
	}
	pb_ring_put(ring);
}

int pb_ring_sync(const struct physbuf_ring *ring, uint64_t position, size_t size,
		 enum pb_owner owner)
{
	typeof(physbuf_sync_for_cpu) *sync =
		owner == PB_FOR_CPU ? physbuf_sync_for_cpu : physbuf_sync_for_device;
	size_t offset = position % ring->config.size;
	size_t first = MIN(size, ring->config.size - offset);
	int ret;

	/* CPUs are coherent among themselves, and a sync could discard what one has written. */
	if (ring->config.writer == PHYSBUF_WRITER_CPU) {
		pb_fence();
		return 0;
	}
	ret = sync(ring->buf, offset, first, PHYSBUF_FROM_DEVICE);
	return ret || first == size ? ret : sync(ring->buf, 0, size - first, PHYSBUF_FROM_DEVICE);
}

struct physbuf_span pb_ring_span(const struct physbuf_ring *ring, const struct physbuf *mirror,
				 uint64_t position, size_t size)
{
	size_t offset = position % ring->config.size, before_wrap = ring->config.size - offset;

	return (struct physbuf_span){
		.data = size > before_wrap ? pb_mirror_wrap(mirror) - before_wrap :
					     (char *)ring->buf->mem.data + offset,
		.size = size,
		.offset = offset,
		.position = position,
	};
}

int pb_ring_live(const struct physbuf_ring *ring, uint64_t published, uint64_t *position)
{
	*position = ring->live_position(ring->live_context);
	if (*position > PB_POSITION_MAX || *position + ring->config.lead < published)
		return pb_fail(-EPROTO,
			       "the card's live position is %" PRIu64 ", after %" PRIu64
			       " bytes were published; it must count every byte since the start, "
			       "in 64 bits, and never wrap",
			       *position, published);
	return 0;
}

bool pb_ring_ready(const struct physbuf_ring *ring, enum pb_want want, uint64_t position)
{
	if (want == PB_WANT_DATA)
		return ring->control->published >= position ||
		       ring->control->state != PB_RING_RUNNING;
	return ring->finished ||
	       position <=
		       pb_control_oldest_held(ring->control, ring->published) + ring->config.size;
}

_Atomic uint32_t *pb_ring_futex(const struct physbuf_ring *ring, enum pb_want want)
{
	return want == PB_WANT_DATA ? &ring->control->data_futex : &ring->control->space_futex;
}

bool pb_ring_wait(struct physbuf_ring *ring, enum pb_want want, uint64_t position,
		  uint64_t deadline, const _Atomic bool *cancel)
{
	_Atomic uint32_t *futex = pb_ring_futex(ring, want);

	for (;;) {
		uint64_t now = pb_now_ns();
		uint32_t prepared;

		if (now >= ring->next_liveness_check) {
			ring->next_liveness_check = now + ROLL_CALL_NS;
			pb_ring_check_writer_alive(ring);
			pb_ring_reap_readers(ring);
		}
		if (now >= deadline)
			return pb_ring_ready(ring, want, position);

		prepared = pb_wait_prepare(futex);
		if (pb_ring_ready(ring, want, position))
			return true;
		if (cancel && *cancel)
			return false;
		pb_wait(futex, prepared, MIN(deadline - now, ROLL_CALL_NS));
	}
}
