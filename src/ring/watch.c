/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <inttypes.h>

#define ANSWER_TIMEOUT_MS 1000
#define SLEEP_NS (50 * PB_MILLISECOND)
#define BAD_SAMPLE UINT64_MAX

enum sampler_state {
	SAMPLER_ABSENT,
	SAMPLER_RUNNING,
	SAMPLER_STOPPING,
};

int pb_ring_card_position(const struct physbuf_ring *ring, uint64_t published, uint64_t *position)
{
	PB_DEFER_CANCEL();

	/* The card's counter may be in a mapping whose loads are weakly ordered. */
	pb_fence();
	*position = ring->live_position(ring->live_context);
	pb_fence();
	if (*position > PB_POSITION_MAX || *position + ring->config.lead < published)
		return pb_fail(-EPROTO,
			       "the card's live position is %" PRIu64 ", after %" PRIu64
			       " bytes were published; it must count every byte since the start, "
			       "in 64 bits, and never wrap",
			       *position, published);
	return 0;
}

int pb_sampler_last(const struct physbuf_ring *ring, uint64_t *position)
{
	*position = ring->control->sample;
	if (*position > PB_POSITION_MAX)
		return pb_fail(-EPROTO, "the writer's process found the card's live position to be "
					"impossible; it must count every byte since the start, in "
					"64 bits, and never wrap");
	return 0;
}

static void take_sample(struct physbuf_ring *ring, uint64_t asked)
{
	struct pb_control *control = ring->control;
	uint64_t position;

	control->sample =
		pb_ring_card_position(ring, ring->published, &position) ? BAD_SAMPLE : position;
	control->samples_taken = asked;
	pb_wake(&control->answer_futex);
}

static void *sampler_thread(void *argument)
{
	struct physbuf_ring *ring = argument;
	struct pb_control *control = ring->control;
	uint64_t taken = 0, next_check = pb_deadline(PB_IDLE_MS);

	for (;;) {
		uint32_t prepared = pb_wait_prepare(&control->ask_futex);
		uint64_t asked = control->samples_asked;

		if (ring->sampler != SAMPLER_RUNNING)
			break;
		if (asked != taken)
			take_sample(ring, taken = asked);
		else
			pb_wait(&control->ask_futex, prepared, SLEEP_NS);
		if (pb_now_ns() >= next_check) {
			if (pb_threads_orphaned())
				break;
			next_check = pb_deadline(PB_IDLE_MS);
		}
	}
	sem_post(&ring->sampler_ended);
	return NULL;
}

static int start_sampler(struct physbuf_ring *ring)
{
	int ret;

	if (!ring->is_writer || !(ring->description.fixed.flags & PB_DESCRIBES_SAMPLES) ||
	    ring->finished)
		return 0;
	sem_init(&ring->sampler_ended, 0, 0);
	ring->sampler = SAMPLER_RUNNING;
	ret = pb_spawn_urgent(sampler_thread, ring, "physbuf-watch");
	if (ret)
		ring->sampler = SAMPLER_ABSENT;
	return ret;
}

void pb_sampler_stop(struct physbuf_ring *ring)
{
	PB_DEFER_CANCEL();

	if (ring->sampler != SAMPLER_RUNNING)
		return;
	ring->sampler = SAMPLER_STOPPING;
	pb_wake(&ring->control->ask_futex);
	while (sem_wait(&ring->sampler_ended))
		continue;
}

bool pb_sampler_ask(struct physbuf_ring *ring)
{
	PB_DEFER_CANCEL();
	struct pb_control *control = ring->control;
	uint64_t deadline = pb_deadline(ANSWER_TIMEOUT_MS), ticket;

	/* The sample must be taken after the caller's last read of the data. */
	pb_fence();
	ticket = ++control->samples_asked;
	pb_wake(&control->ask_futex);
	for (;;) {
		uint32_t prepared = pb_wait_prepare(&control->answer_futex);
		uint64_t now = pb_now_ns();

		pb_ring_check_writer_alive(ring);
		if (control->samples_taken >= ticket || control->state != PB_RING_RUNNING)
			return true;
		if (now >= deadline)
			return false;
		pb_wait(&control->answer_futex, prepared, MIN(deadline - now, SLEEP_NS));
	}
}

int physbuf_ring_watch(struct physbuf_ring *ring, uint64_t (*position)(void *context),
		       void *context)
{
	PB_DEFER_CANCEL();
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
		ret = start_sampler(ring);
		if (ret)
			ring->live_position = NULL;
	}
	pb_mutex_unlock(&ring->lock);
	return ret;
}
