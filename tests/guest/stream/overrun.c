/* SPDX-License-Identifier: MIT */
/* The card overruns a ring in reserved memory. One process publishes for it, and another reads. */
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "card.h"
#include "support/check.h"
#include "support/eventually.h"
#include "support/stream.h"

#define BLOCK (48 * KIB) /* does not divide the ring's size, so some blocks wrap around */
#define LEAD (256 * KIB)
#define MIN_GOOD_BLOCKS 300

struct counters {
	_Atomic bool ready;
	_Atomic uint64_t good, crossing, stale, seen_torn, skipped;
	uint64_t good_bytes, lost_bytes;
};

static struct physbuf *buf, *registers;
static struct card_registers *card;
static struct physbuf_ring *ring;
static struct counters *counters;

static void open_card(const char *options)
{
	require(!physbuf_openf(&buf, "reserved:%zu@%#llx,nonexclusive%s", CARD_RING_SIZE, CARD_RING,
			       options));
	require(!physbuf_openf(&registers, "reserved:4K@%#llx,nonexclusive", CARD_REGISTERS));
	card = physbuf_data(registers);
}

static uint64_t live_position(void *context)
{
	(void)context;
	return card->position;
}

static void check_and_release(struct physbuf_reader *reader, const struct physbuf_span *span,
			      bool stall)
{
	bool right;
	int ret;

	/* Wait until the card starts to overwrite the span, which may not be published yet. */
	eventually(!stall || !card->run || card->position > span->position + CARD_RING_SIZE);
	right = span_matches(span);
	ret = physbuf_reader_release(reader, span);
	require(ret ? ret == -ESTALE : right);

	counters->good += !ret;
	counters->good_bytes += ret ? 0 : span->size;
	counters->crossing += !ret && span->offset + span->size > CARD_RING_SIZE;
	counters->stale += !!ret;
	counters->seen_torn += !right;
	counters->skipped += span->skipped / BLOCK;
}

static void read_all(bool watched, bool attached)
{
	struct physbuf_reader *reader;
	struct physbuf_span span;
	int ret;

	open_card(",readonly");
	require(!(attached ? physbuf_ring_attach(&ring, "root/adc") :
			     physbuf_ring_open(&ring, buf, "adc")));
	require(!watched || attached || !physbuf_ring_watch(ring, live_position, NULL));
	require(!physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_LOSSY));
	counters->ready = true;

	for (int i = 1; !(ret = physbuf_reader_acquire(reader, &span, 60000)); i++) {
		check_and_release(reader, &span, i % 30 == 0);
		if (i % 100 == 50)
			usleep(100000);
	}
	require(ret == -ENODATA);
	counters->lost_bytes = physbuf_reader_lost(reader);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
}

static bool has_seen_everything(void)
{
	return counters->good >= MIN_GOOD_BLOCKS && counters->crossing && counters->seen_torn &&
	       counters->skipped;
}

/* A watched card runs without a limit. An unwatched card stays within its declared lead. */
static void publish_for_card(bool watched, pid_t child)
{
	card->credit = watched ? UINT64_MAX : LEAD;
	card->run = 1;
	eventually(card->running);

	while (card->running) {
		uint64_t position = card->position;

		assert_ok(physbuf_ring_publish(ring, position));
		if (!watched)
			card->credit = position + LEAD;
		if (has_seen_everything() || waitpid(child, NULL, WNOHANG))
			card->run = 0;
		usleep(watched ? 5000 : 1000);
	}
	assert_ok(physbuf_ring_publish(ring, card->position));
	assert_ok(physbuf_ring_finish(ring));
}

static void overrun(enum physbuf_writer writer, size_t lead, bool attached)
{
	bool watched = writer == PHYSBUF_WRITER_WATCHED_CARD;
	int status;
	pid_t child;

	counters = mmap(NULL, sizeof(*counters), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	open_card("");
	card->position = 0;
	if (attached)
		assert_ok(physbuf_ring_create_ex(&ring, buf, "name=adc,writer=watched,lead=4K",
						 NULL));
	else
		assert_ok(physbuf_ring_create(&ring, buf, "adc", writer, lead));
	require(!watched || !physbuf_ring_watch(ring, live_position, NULL));

	child = fork();
	if (!child) {
		read_all(watched, attached);
		_exit(0);
	}
	eventually(counters->ready || waitpid(child, NULL, WNOHANG));
	cr_assert(counters->ready, "the reader could not start");
	publish_for_card(watched, child);
	cr_assert(waitpid(child, &status, 0) == child && !status, "the reader failed");

	fprintf(stderr,
		"%" PRIu64 " bytes: %" PRIu64 " blocks good, %" PRIu64 " skipped, %" PRIu64
		" stale, of which %" PRIu64 " were seen torn\n",
		card->position, counters->good, counters->skipped, counters->stale,
		counters->seen_torn);
	cr_assert_eq(counters->good_bytes + counters->lost_bytes, card->position);
	cr_assert_eq(counters->good + counters->stale + counters->skipped,
		     (card->position + BLOCK - 1) / BLOCK);
	physbuf_ring_close(ring);
}

Test(overrun, with_a_declared_lead)
{
	overrun(PHYSBUF_WRITER_CARD, LEAD, false);
}

Test(overrun, with_a_live_position)
{
	overrun(PHYSBUF_WRITER_WATCHED_CARD, CARD_BURST, false);
}

Test(overrun, with_an_attached_reader_that_asks_the_writer_for_the_live_position)
{
	overrun(PHYSBUF_WRITER_WATCHED_CARD, CARD_BURST, true);
}

Test(overrun, a_reader_at_another_address_is_rejected)
{
	struct physbuf_ring *other;
	struct physbuf *wrong;

	open_card("");
	assert_ok(physbuf_ring_create(&ring, buf, "wrong", PHYSBUF_WRITER_CARD, LEAD));
	assert_ok(physbuf_openf(&wrong, "reserved:%zu@%#llx", CARD_RING_SIZE, SPARE_MEMORY));
	assert_fails(physbuf_ring_open(&other, wrong, "wrong"), -EINVAL, "0x120000000");
	physbuf_ring_close(ring);
}

static void check_range_is_locked(void)
{
	assert_fails(physbuf_openf(&buf, "reserved:1M@%#llx", SPARE_MEMORY), -EBUSY, "another");
}

Test(lifetime, a_reserved_range_stays_locked_until_its_last_reference_is_dropped)
{
	struct physbuf_reader *reader;
	struct physbuf_pool *pool;
	struct physbuf_span span;

	assert_ok(physbuf_openf(&buf, "reserved:1M@%#llx", SPARE_MEMORY));
	assert_ok(physbuf_pool_create(&pool, buf, BLOCK));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	physbuf_close(buf);
	check_range_is_locked();
	physbuf_pool_close(pool);
	check_range_is_locked();

	assert_ok(physbuf_ring_claim(ring, &span, BLOCK, 0));
	stream_fill(span.data, span.size, span.position);
	assert_ok(physbuf_ring_publish(ring, BLOCK));
	physbuf_ring_close(ring);
	check_range_is_locked();

	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	cr_assert(span_matches(&span));
	physbuf_reader_close(reader);
	assert_ok(physbuf_openf(&buf, "reserved:1M@%#llx", SPARE_MEMORY));
	physbuf_close(buf);
}

Test(huge_pages, small_pool_blocks_share_one_page)
{
	struct physbuf_extent first, last;
	struct physbuf_pool *pool;
	void *block;

	assert_ok(physbuf_open(&buf, "huge:2M,page=2M"));
	assert_ok(physbuf_pool_create(&pool, buf, 64 * KIB));
	for (int i = 0; i < 24; i++)
		assert_ok(physbuf_pool_get(pool, &block, 0));
	assert_ok(physbuf_physical_extent(buf, 0, &first));
	assert_ok(physbuf_physical_extent(buf, (char *)block - (char *)physbuf_data(buf), &last));
	cr_assert_eq(last.address, first.address + 23 * (64 * KIB));
	cr_assert_eq(physbuf_held_size(buf), 2 * MIB);
}

Test(huge_pages, a_span_wraps_around)
{
	struct physbuf_reader *reader;
	struct physbuf_span span;

	assert_ok(physbuf_open(&buf, "huge:6M,page=2M"));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, 0));
	assert_ok(physbuf_reader_open(&reader, ring, 1000000, PHYSBUF_READER_HOLDS));
	for (int i = 0; i < 8; i++) {
		assert_ok(physbuf_ring_claim(ring, &span, 1000000, 0));
		card_write(buf, span.position, span.position + span.size);
		assert_ok(physbuf_ring_publish(ring, span.position + span.size));
		assert_ok(physbuf_reader_acquire(reader, &span, 0));
		cr_assert(span_matches(&span));
		assert_ok(physbuf_reader_release(reader, &span));
	}
}
