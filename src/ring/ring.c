/* SPDX-License-Identifier: MIT */
/* What the writer and the readers of a ring buffer both need. */
#include "ring/ring.h"

int pb_ring_unusable(const struct physbuf_ring *ring)
{
	if (!ring)
		return pb_fail(-EINVAL, "the handle is NULL; pass one that was opened");
	return pb_fail(-EPERM, "this ring was opened before a fork, and a child can only close it; "
			       "open it by name in the child");
}

int pb_ring_sync_cache(const struct physbuf_ring *ring, uint64_t position, size_t size,
		       enum pb_owner owner)
{
	typeof(physbuf_sync_for_cpu) *sync =
		owner == PB_FOR_CPU ? physbuf_sync_for_cpu : physbuf_sync_for_device;
	size_t offset = pb_ring_offset(ring, position);
	size_t first = MIN(size, pb_ring_size(ring) - offset);
	int ret = sync(ring->buf, offset, first, PHYSBUF_FROM_DEVICE);

	return ret || first == size ? ret : sync(ring->buf, 0, size - first, PHYSBUF_FROM_DEVICE);
}

struct physbuf *physbuf_ring_buffer(const struct physbuf_ring *ring)
{
	return ring ? ring->buf : NULL;
}

const char *physbuf_ring_header(const struct physbuf_ring *ring, const char *key)
{
	if (!ring)
		return NULL;
	if (key)
		return pb_header_get(&ring->description.header, key);
	return ring->description.header.text ?: "";
}
