/* SPDX-License-Identifier: MIT */
#include "stream/ledger.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/spec.h"
#include "stream/wait.h"

static_assert(offsetof(struct pb_ledger, published) == 64, "the format is fixed");
static_assert(offsetof(struct pb_ledger, holders) == 128, "the format is fixed");
static_assert(offsetof(struct pb_ledger, slots) == 192, "the format is fixed");
static_assert(sizeof(struct pb_ledger) == 4288, "the format is fixed");

#define DAMAGED "the ring's bookkeeping is damaged: "
#define REMEDY "; find what writes to its file, and create the ring again"

int pb_terms_check(const struct pb_terms *terms)
{
	if (terms->writer > PHYSBUF_WRITER_WATCHED_CARD)
		return pb_fail(-EINVAL,
			       "%u is not a kind of writer; use one of enum physbuf_writer",
			       terms->writer);
	if (terms->lead >= terms->size || terms->size > PB_SIZE_MAX)
		return pb_fail(-EINVAL,
			       "with a lead of %" PRIu64 " bytes, nothing in a ring of %" PRIu64
			       " is safe to read; use a larger buffer, or publish more often",
			       terms->lead, terms->size);
	if (terms->writer == PHYSBUF_WRITER_CPU && terms->lead)
		return pb_fail(-EINVAL,
			       "a CPU writer claims what it writes, and has no lead of %" PRIu64
			       " bytes; pass 0, or PHYSBUF_WRITER_CARD",
			       terms->lead);
	return 0;
}

int pb_ledger_check(struct pb_terms *terms, const void *data, size_t size)
{
	struct pb_progress progress = { 0 };

	if (size < sizeof(*terms))
		return pb_fail(-EBADMSG, DAMAGED "it has only %zu bytes" REMEDY, size);

	/* From here on the copy is judged, which nobody else can change. */
	memcpy(terms, data, sizeof(*terms));
	if (memcmp(terms->magic, PB_LEDGER_MAGIC, sizeof(terms->magic)) != 0)
		return pb_fail(-EBADMSG, DAMAGED "it lacks the magic number" REMEDY);
	if (terms->version != PB_LEDGER_VERSION)
		return pb_fail(-EPROTONOSUPPORT,
			       "the ring's bookkeeping has version %u, and this library reads "
			       "version %d; use the writer's libphysbuf",
			       terms->version, PB_LEDGER_VERSION);
	if (size != sizeof(struct pb_ledger))
		return pb_fail(-EBADMSG, DAMAGED "it has %zu bytes, not %zu" REMEDY, size,
			       sizeof(struct pb_ledger));
	if (pb_terms_check(terms))
		return pb_fail(-EBADMSG,
			       DAMAGED "writer %u, size %" PRIu64 ", lead %" PRIu64 REMEDY,
			       terms->writer, terms->size, terms->lead);
	return pb_ledger_read(&progress, data);
}

int pb_ledger_read(struct pb_progress *progress, const struct pb_ledger *ledger)
{
	/* The state comes first: once it says that the writer has ended, the rest is final. */
	uint32_t state = ledger->state;
	uint64_t published = ledger->published;
	uint64_t claimed = ledger->claimed;

	if (state > PB_RING_REPLACED || state < progress->state)
		return pb_fail(-EBADMSG, DAMAGED "state %u follows state %u" REMEDY, state,
			       progress->state);
	if (published < progress->published || claimed < progress->claimed ||
	    MAX(published, claimed) > PB_POSITION_MAX)
		return pb_fail(-EBADMSG,
			       DAMAGED "positions %" PRIu64 " and %" PRIu64 " follow %" PRIu64
				       " and %" PRIu64 REMEDY,
			       published, claimed, progress->published, progress->claimed);

	*progress = (struct pb_progress){ state, published, claimed };
	return 0;
}

uint64_t pb_ledger_floor(const struct pb_ledger *ledger, uint64_t published)
{
	uint64_t floor = published;

	for (uint64_t left = ledger->holders; left; left &= left - 1) {
		uint64_t released = ledger->slots[__builtin_ctzll(left)].released;

		floor = MIN(floor, released);
	}
	return floor;
}

void pb_ledger_end(struct pb_ledger *ledger, enum pb_ring_state state)
{
	uint32_t running = PB_RING_RUNNING;

	atomic_compare_exchange_strong(&ledger->state, &running, state);
	pb_wake(&ledger->data_futex);
	pb_wake(&ledger->room_futex);
}

void pb_ledger_vacate(struct pb_ledger *ledger, int slot)
{
	ledger->holders &= ~((uint64_t)1 << slot);
	pb_wake(&ledger->room_futex);
}
