/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#define ANSWER_TIMEOUT_MS 1000
#define SLEEP_NS (PB_LIVENESS_MS * PB_MILLISECOND)
#define BAD_SAMPLE UINT64_MAX

int pb_ring_card_position(const struct physbuf_ring *ring, uint64_t published, uint64_t *position)
{
	PB_DEFER_CANCEL();

	/* The card's counter may be in a mapping whose loads are weakly ordered. */
	pb_fence();
	*position = ring->watch->position(ring->watch->context);
	pb_fence();
	if (*position > PB_POSITION_MAX || *position + ring->map.config.lead < published)
		return pb_fail(-EPROTO,
			       "the card's live position is %" PRIu64 ", after %" PRIu64
			       " bytes were published; it must count every byte since the start, "
			       "in 64 bits, and never wrap",
			       *position, published);
	return 0;
}

int pb_sampler_last(const struct physbuf_ring *ring, uint64_t *position)
{
	*position = ring->map.control->sample;
	if (*position > PB_POSITION_MAX)
		return pb_fail(-EPROTO, "the writer's process found the card's live position to be "
					"impossible; it must count every byte since the start, in "
					"64 bits, and never wrap");
	return 0;
}

static void answer(struct pb_service *service, uint64_t deadline)
{
	struct pb_watch *watch = container_of(service, struct pb_watch, sampler);
	struct pb_control *control = watch->ring->map.control;
	uint32_t prepared = pb_wait_prepare(&control->ask_futex);
	uint64_t asked = control->samples_asked, position;

	(void)deadline;
	if (service->stopping)
		return;
	if (asked == control->samples_taken) {
		pb_wait(&control->ask_futex, prepared, SLEEP_NS);
		return;
	}
	if (pb_ring_card_position(watch->ring, watch->ring->writer->published, &position))
		position = BAD_SAMPLE;
	control->sample = position;
	control->samples_taken = asked;
	pb_wake(&control->answer_futex);
}

static void wake_sampler(struct pb_service *service)
{
	pb_wake(&container_of(service, struct pb_watch, sampler)->ring->map.control->ask_futex);
}

bool pb_sampler_ask(struct physbuf_ring *ring)
{
	PB_DEFER_CANCEL();
	struct pb_control *control = ring->map.control;
	uint64_t deadline = pb_deadline(ANSWER_TIMEOUT_MS), ticket;

	/* The sample must be taken after the caller's last read of the data. */
	pb_fence();
	ticket = ++control->samples_asked;
	pb_wake(&control->ask_futex);
	for (;;) {
		uint32_t prepared = pb_wait_prepare(&control->answer_futex);
		uint64_t now = pb_now_ns();

		pb_ring_check_writer_alive(&ring->map);
		if (control->samples_taken >= ticket || control->state != PHYSBUF_RING_RUNNING)
			return true;
		if (now >= deadline)
			return false;
		pb_wait(&control->answer_futex, prepared, MIN(deadline - now, SLEEP_NS));
	}
}

static int add_watch(struct physbuf_ring *ring, uint64_t (*position)(void *context), void *context)
{
	int ret = 0;

	if (ring->watch)
		return pb_fail(-EBUSY, "this handle already watches its card; call this only once");
	ring->watch = malloc(sizeof(*ring->watch));
	if (!ring->watch)
		return pb_fail(-ENOMEM, "out of memory to watch a card");
	*ring->watch =
		(struct pb_watch){ position, context, ring, { answer, .wake = wake_sampler } };
	if (ring->writer && ring->map.config.flags & PB_RING_SAMPLES && !ring->writer->finished)
		ret = pb_service_start(&ring->watch->sampler, "physbuf-watch");
	if (ret) {
		free(ring->watch);
		ring->watch = NULL;
	}
	return ret;
}

int physbuf_ring_watch(struct physbuf_ring *ring, uint64_t (*position)(void *context),
		       void *context)
{
	PB_DEFER_CANCEL();
	int ret = pb_ring_check(ring);

	if (ret)
		return ret;
	if (!position || ring->map.config.writer != PHYSBUF_WRITER_WATCHED_CARD)
		return pb_fail(-EINVAL, "cannot watch the card's position; pass a function, and "
					"create the ring with PHYSBUF_WRITER_WATCHED_CARD");

	pb_mutex_lock(&ring->lock);
	ret = add_watch(ring, position, context);
	pb_mutex_unlock(&ring->lock);
	return ret;
}
