/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

static_assert(offsetof(struct pb_control, published) == 64, "the format is fixed");
static_assert(offsetof(struct pb_control, holders) == 128, "the format is fixed");
static_assert(offsetof(struct pb_control, slots) == 192, "the format is fixed");
static_assert(sizeof(struct pb_control) == 4288, "the format is fixed");

#define DAMAGED "the ring's control block is damaged: "
#define REMEDY "; find the program that overwrites its file, and create the ring again"

int pb_ring_config_check(const struct pb_ring_config *config)
{
	if (config->writer > PHYSBUF_WRITER_WATCHED_CARD)
		return pb_fail(-EINVAL,
			       "%u is not a kind of writer; use one of enum physbuf_writer",
			       config->writer);
	if (config->lead >= config->size || config->size > PB_SIZE_MAX)
		return pb_fail(-EINVAL,
			       "with a lead of %" PRIu64 " bytes, no part of a ring of %" PRIu64
			       " bytes is safe to read; use a larger buffer, or publish more often",
			       config->lead, config->size);
	if (config->writer == PHYSBUF_WRITER_CPU && config->lead)
		return pb_fail(-EINVAL,
			       "a CPU writer claims space before it writes, so its lead cannot be "
			       "%" PRIu64 " bytes; pass 0, or use PHYSBUF_WRITER_CARD",
			       config->lead);
	return 0;
}

int pb_control_check(struct pb_ring_config *config, const void *data, size_t size)
{
	struct pb_progress progress = { 0 };

	if (size < sizeof(*config))
		return pb_fail(-EBADMSG, DAMAGED "it has only %zu bytes" REMEDY, size);

	/* Validate a private copy, which no other process can change after the check. */
	memcpy(config, data, sizeof(*config));
	if (memcmp(config->magic, PB_CONTROL_MAGIC, sizeof(config->magic)) != 0)
		return pb_fail(-EBADMSG, DAMAGED "it lacks the magic number" REMEDY);
	if (config->version != PB_CONTROL_VERSION && config->version != PB_CONTROL_VERSION_FRAMES)
		return pb_fail(-EPROTONOSUPPORT,
			       "the ring's control block has version %u, and this library reads "
			       "versions 1 and 2; use the writer's libphysbuf",
			       config->version);
	if (size != sizeof(struct pb_control))
		return pb_fail(-EBADMSG, DAMAGED "it has %zu bytes, not %zu" REMEDY, size,
			       sizeof(struct pb_control));
	if (sizeof(size_t) < sizeof(config->size) && config->size > PB_SIZE_MAX)
		return pb_fail(-ERANGE,
			       "the ring has %s, and a 32-bit process can map %s; "
			       "use a 64-bit program, or a smaller ring",
			       PB_SIZE(config->size), PB_SIZE(PB_SIZE_MAX));
	if (pb_ring_config_check(config))
		return pb_fail(-EBADMSG,
			       DAMAGED "writer %u, size %" PRIu64 ", lead %" PRIu64 REMEDY,
			       config->writer, config->size, config->lead);
	return pb_control_read(&progress, data);
}

int pb_progress_error(const struct pb_progress *last, struct pb_progress next)
{
	if (next.state > PB_RING_REPLACED || next.state < last->state)
		return pb_fail(-EBADMSG, DAMAGED "state %u follows state %u" REMEDY, next.state,
			       last->state);
	return pb_fail(-EBADMSG,
		       DAMAGED "positions %" PRIu64 " and %" PRIu64 " follow %" PRIu64
			       " and %" PRIu64 REMEDY,
		       next.published, next.claimed, last->published, last->claimed);
}

void pb_control_end(struct pb_control *control, enum pb_ring_state state)
{
	uint32_t running = PB_RING_RUNNING;

	atomic_compare_exchange_strong(&control->state, &running, state);
	pb_wake(&control->data_futex);
	pb_wake(&control->block_futex);
	pb_wake(&control->space_futex);
	pb_wake(&control->answer_futex);
}
