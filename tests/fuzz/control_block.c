/* SPDX-License-Identifier: MIT */
/* A ring's control block, which another process may change at any moment. */
#include <sys/mman.h>

#include "ring/ring.h"
#include "target.h"

#define RING (16 * KIB)
#define BLOCK (3 * KIB)

/* The input is a list of these. */
struct step {
	uint8_t action;
	uint8_t word; /* the index of the control block's word to overwrite */
	uint8_t shift;
	uint8_t value;
};

enum {
	SET,
	ADD,
	WRITE,
	READ,
	RELEASE,
	REOPEN,
	CHECK,
	ACTIONS
};

static struct physbuf *buf;
static struct physbuf_ring *ring;
static struct physbuf_reader *readers[2];
static struct physbuf_span held[2];

static void check_span(const struct physbuf_span *span)
{
	holds(span->size && span->size <= BLOCK && span->offset < RING);
	holds(span->offset == span->position % RING);
	/* A span that wraps around is in the mirror mapping. */
	holds(span->offset + span->size > RING ||
	      span->data == (char *)physbuf_data(buf) + span->offset);
	memset(span->data, 0, span->size);
}

static void open_reader(size_t i)
{
	physbuf_reader_close(readers[i]);
	readers[i] = NULL;
	held[i].size = 0;
	ACCEPTS(physbuf_reader_open(&readers[i], ring, BLOCK,
				    i ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS));
}

static void run_step(struct step step)
{
	uint64_t *word = (uint64_t *)ring->control + step.word;
	uint64_t value = (uint64_t)(int8_t)step.value << step.shift % 64;
	size_t i = step.word % 2;
	struct physbuf_span span;
	struct pb_ring_config config;

	switch (step.action % ACTIONS) {
	case SET:
		*word = value;
		break;
	case ADD:
		*word += value;
		break;
	case WRITE:
		if (!ACCEPTS(physbuf_ring_claim(ring, &span, BLOCK, 0)))
			break;
		check_span(&span);
		ACCEPTS(physbuf_ring_publish(ring, span.position + span.size));
		break;
	case READ:
		if (readers[i] && ACCEPTS(physbuf_reader_acquire(readers[i], &span, 0))) {
			check_span(&span);
			held[i] = span;
		}
		break;
	case RELEASE:
		if (held[i].size)
			ACCEPTS(physbuf_reader_release(readers[i], &held[i]));
		break;
	case REOPEN:
		open_reader(i);
		break;
	default:
		if (ACCEPTS(pb_control_check(&config, ring->control,
					     sizeof(*ring->control) - step.value)))
			holds(!step.value && config.lead < config.size);
	}
}

static void run_ring(const void *data, size_t size)
{
	const struct step *steps = data;
	bool card = size % 2;

	if (!buf) {
		int memory = memfd_create("ring", MFD_CLOEXEC);

		holds(memory >= 0 && !ftruncate(memory, RING) &&
		      !physbuf_open_fd(&buf, memory, NULL));
		close(memory);
	}
	holds(!physbuf_ring_create(
		&ring, buf, NULL, card ? PHYSBUF_WRITER_CARD : PHYSBUF_WRITER_CPU, card ? KIB : 0));
	open_reader(0);
	open_reader(1);
	for (size_t i = 0; i < size / sizeof(*steps); i++)
		run_step(steps[i]);
	for (size_t i = 0; i < 2; i++) {
		physbuf_reader_close(readers[i]);
		readers[i] = NULL;
	}
	physbuf_ring_close(ring);
}

#define PASS_BLOCK "\2\0\0\0\3\0\0\0\3\1\0\0\4\0\0\0\4\1\0\0"

/* Words 8 to 10 are the positions and the state, 16 the holders, and 24 the first slot. */
const struct target control_block_target = {
	"control_block",
	.bytes = run_ring,
	.seeds =
		(const struct seed[]){
			SEED(PASS_BLOCK "\1\010\016\1\1\011\016\1" PASS_BLOCK "\6\0\0\0"),
			SEED(PASS_BLOCK "\0\010\076\1\5\1\0\0" PASS_BLOCK "\0\012\0\1" PASS_BLOCK
					"\0"),
			SEED("\0\020\0\377\0\030\077\1" PASS_BLOCK
			     "\0\2\0\0\6\0\0\0\5\0\0\0" PASS_BLOCK),
			{ 0 },
		},
};
