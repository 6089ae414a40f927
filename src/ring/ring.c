/* SPDX-License-Identifier: MIT */
/* Creating, opening and closing a ring buffer, and helpers for both its writer and its readers. */
#include "ring/ring.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/error.h"
#include "ring/control_file.h"
#include "ring/mirror.h"
#include "ring/notifier.h"
#include "thread/cancel.h"

int pb_ring_unusable(const struct physbuf_ring *ring)
{
	if (!ring)
		return pb_fail(-EINVAL, "the handle is NULL; pass one that was opened");
	return pb_fail(-EPERM, "this ring was opened before a fork, and a child can only close it; "
			       "open it by name in the child");
}

static void destroy(struct physbuf_ring *ring)
{
	PB_DEFER_CANCEL();
	PB_KEEP_ERROR();

	pb_mirrors_close(ring);
	pb_control_file_close(ring);
	physbuf_close(ring->buf);
	free(ring);
}

/* Allocate a handle on @buf, and have @connect create or open the control block called @name. */
static int new_ring(struct physbuf_ring **out, struct physbuf *buf, const char *name,
		    struct pb_ring_config config,
		    int (*connect)(struct physbuf_ring *ring, const char *name))
{
	PB_DEFER_CANCEL();
	struct physbuf_ring *ring;
	int ret = pb_buffer_check(buf);

	if (ret)
		return ret;
	ring = malloc(sizeof(*ring));
	if (!ring)
		return pb_fail(-ENOMEM, "out of memory for a ring's handle");
	*ring = (struct physbuf_ring){
		.buf = pb_buffer_get(buf),
		.config = config,
		.fork_depth = pb_fork_depth(),
		.references = 1,
		.fd = -1,
		.slot_lock = PTHREAD_MUTEX_INITIALIZER,
		.last_claim_size = 1,
	};

	ret = connect(ring, name);
	if (ret)
		destroy(ring);
	else
		*out = ring;
	return ret;
}

/* It need only differ from those of earlier rings, which the time ensures if getrandom() fails. */
static uint64_t new_instance(void)
{
	uint64_t bits = 0;

	(void)!getrandom(&bits, sizeof(bits), GRND_NONBLOCK);
	return (bits ^ pb_now_ns()) ?: 1;
}

static int start_writing(struct physbuf_ring *ring, const char *name)
{
	int ret;

	ring->is_writer = true;
	ring->config.size = ring->buf->mem.size;
	ret = pb_ring_config_check(&ring->config);
	if (ret)
		return ret;
	if (ring->config.writer == PHYSBUF_WRITER_CPU && ring->buf->mem.readonly)
		return pb_fail(-EACCES, "the CPU cannot write a ring in a readonly buffer; "
					"open it without that option");

	ring->config.instance = new_instance();
	pb_mirror_prepare_claims(ring);
	ret = pb_control_file_create(ring, name);
	/* A dirty cache line could otherwise be written back later, over the card's data. */
	return ret ? ret : pb_ring_sync(ring, 0, ring->config.size, PB_FOR_DEVICE);
}

int physbuf_ring_create(struct physbuf_ring **ring, struct physbuf *buf, const char *name,
			enum physbuf_writer writer, size_t lead)
{
	const struct pb_ring_config config = { .magic = PB_CONTROL_MAGIC,
					       .version = PB_CONTROL_VERSION,
					       .writer = writer,
					       .lead = lead };

	if (!ring)
		return pb_fail(-EINVAL, "the output pointer is NULL; pass the ring's address");
	return new_ring(ring, buf, name, config, start_writing);
}

int physbuf_ring_open(struct physbuf_ring **ring, struct physbuf *buf, const char *name)
{
	if (!ring || !name)
		return pb_fail(-EINVAL, "the handle's address or the name is NULL; pass both");
	return new_ring(ring, buf, name, (struct pb_ring_config){ 0 }, pb_control_file_open);
}

int physbuf_ring_watch(struct physbuf_ring *ring, uint64_t (*position)(void *context),
		       void *context)
{
	int ret = pb_ring_check(ring);

	if (ret)
		return ret;
	if (!position || ring->config.writer != PHYSBUF_WRITER_WATCHED_CARD)
		return pb_fail(-EINVAL, "cannot watch the card's position; pass a function, and "
					"create the ring with PHYSBUF_WRITER_WATCHED_CARD");

	pb_mutex_lock(&ring->lock);
	if (ring->live_position) {
		ret = pb_fail(-EBUSY, "this handle already watches its card; call this only once");
	} else {
		ring->live_position = position;
		ring->live_context = context;
	}
	pb_mutex_unlock(&ring->lock);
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
	if (ring->is_writer && !pb_ring_inherited(ring)) {
		pb_control_end(ring->control, PB_RING_ABANDONED);
		pb_ring_unlock_writer(ring);
	}
	pb_ring_put(ring);
}

int pb_ring_sync_cache(const struct physbuf_ring *ring, uint64_t position, size_t size,
		       enum pb_owner owner)
{
	typeof(physbuf_sync_for_cpu) *sync =
		owner == PB_FOR_CPU ? physbuf_sync_for_cpu : physbuf_sync_for_device;
	size_t offset = position % ring->config.size;
	size_t first = MIN(size, ring->config.size - offset);
	int ret = sync(ring->buf, offset, first, PHYSBUF_FROM_DEVICE);

	return ret || first == size ? ret : sync(ring->buf, 0, size - first, PHYSBUF_FROM_DEVICE);
}

int pb_ring_card_position(const struct physbuf_ring *ring, uint64_t published, uint64_t *position)
{
	PB_DEFER_CANCEL();

	*position = ring->live_position(ring->live_context);
	if (*position > PB_POSITION_MAX || *position + ring->config.lead < published)
		return pb_fail(-EPROTO,
			       "the card's live position is %" PRIu64 ", after %" PRIu64
			       " bytes were published; it must count every byte since the start, "
			       "in 64 bits, and never wrap",
			       *position, published);
	return 0;
}
