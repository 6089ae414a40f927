/* SPDX-License-Identifier: MIT */
/* A ring's header, and its description, whose owner may change it at any moment. */
#include <sys/mman.h>

#include "ring/ring.h"
#include "target.h"

#define RING (16 * KIB)
#define MAX_FRAME (3 * KIB)

static void parse_header(const char *text)
{
	struct pb_header header;

	if (!ACCEPTS(pb_header_parse(&header, text))) {
		holds(!strchr(physbuf_error(), '\033'));
		return;
	}
	holds(!strcmp(header.text, text) && header.sample_size && header.sample_rate >= 0);
	for (size_t i = 0; i < header.count; i++) {
		const struct pb_header_entry *entry = &header.entries[i];

		holds(*entry->key && strstr(text, entry->key) && strstr(text, entry->value));
		holds(pb_header_get(&header, entry->key) == entry->value);
		holds(!strpbrk(entry->key, "=\r\n") && !strpbrk(entry->value, "\r\n"));
	}
	pb_header_free(&header);
}

const struct target header_target = {
	"header",
	.text = parse_header,
	.seeds =
		(const struct seed[]){
			SEED("datatype=ci16_le\nchannels=2\nshape=1080x1920\n"),
			SEED("\xef\xbb\xbf# note\r\nsample_rate = 2.5e9\r\n\r\nfrequency=-1.42E+9"),
			SEED("start_time=2026-03-01T12:00:00.25Z\na=\033[2J\nb=c=d"),
			SEED("start_time=2262-04-11 23:47:16.854775807999-00:00"),
			{ 0 },
		},
};

/* The input is a list of these. */
struct step {
	uint8_t action;
	uint8_t word; /* the index of the word to overwrite, or of the reader */
	uint8_t shift;
	uint8_t value;
};

enum {
	SET,
	ADD,
	WRITE,
	READ,
	RELEASE,
	SEEK,
	CHECK,
	ACTIONS
};

static struct physbuf *buf;
static struct physbuf_ring *ring;
static struct physbuf_reader *readers[3];
static struct physbuf_span held[3];

static void write_frame(struct step step)
{
	struct physbuf_frame frame = { .size = (uint64_t)step.value * 8, .missing = step.shift };
	struct physbuf_span span;

	if (!ACCEPTS(physbuf_ring_claim(ring, &span, MAX_FRAME, 0)))
		return;
	frame.position = span.position + step.word;
	holds(!physbuf_ring_publish_frame(ring, &frame));
}

static void read_span(size_t i)
{
	struct physbuf_frame frame;
	struct physbuf_span *span = &held[i];

	if (span->size || !ACCEPTS(physbuf_reader_acquire(readers[i], span, 0)))
		return;
	holds(span->size && span->size <= MAX_FRAME && span->offset == span->position % RING);
	memset(span->data, 0, span->size);
	if (ACCEPTS(physbuf_reader_frame(readers[i], span->position, &frame)) && i)
		holds(frame.position == span->position && frame.size == span->size);
	else
		holds(!i);
}

/* As an attaching process would, from a copy of exactly the file's size. */
static void check_file(size_t size)
{
	static struct pb_description copy;

	copy = (struct pb_description){ .fixed = ring->description.map->fixed };
	if (!ACCEPTS(pb_description_check(&copy.fixed, size)))
		return;
	copy.map = aligned_alloc(64, size);
	holds(copy.map);
	memcpy(copy.map, ring->description.map, size);
	if (ACCEPTS(pb_description_read(&copy))) {
		holds(!*copy.path || *copy.path == '/');
		holds(!copy.fixed.frames ||
		      (char *)(copy.gaps.entries + copy.gaps.kept + 1) == (char *)copy.map + size);
	}
	pb_header_free(&copy.header);
	free(copy.map);
}

static void run_step(struct step step)
{
	uint64_t *word = (uint64_t *)ring->description.map + step.word;
	uint64_t value = (uint64_t)(int8_t)step.value << step.shift % 64;
	size_t i = step.word % ARRAY_SIZE(readers);

	switch (step.action % ACTIONS) {
	case SET:
		*word = value;
		break;
	case ADD:
		*word += value;
		break;
	case WRITE:
		write_frame(step);
		break;
	case READ:
		read_span(i);
		break;
	case RELEASE:
		if (held[i].size)
			holds(physbuf_reader_release(readers[i], &held[i]) != -EINVAL);
		held[i].size = 0;
		break;
	case SEEK:
		ACCEPTS(physbuf_reader_seek(readers[i], value));
		break;
	default:
		check_file(pb_description_size(&ring->description.fixed) - (size_t)step.value * 64);
	}
}

static void run_ring(const void *data, size_t size)
{
	const struct step *steps = data;

	if (!buf) {
		int memory = memfd_create("ring", MFD_CLOEXEC);

		holds(memory >= 0 && !ftruncate(memory, RING) &&
		      !physbuf_open_fd(&buf, memory, NULL));
		close(memory);
	}
	holds(!physbuf_ring_create_ex(&ring, buf, "frames=3,max_frame=3K", "datatype=ru8\nk=v"));
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		holds(!physbuf_reader_open(&readers[i], ring, i ? 0 : 1000,
					   i == 1 ? PHYSBUF_READER_HOLDS : PHYSBUF_READER_LOSSY));
	for (size_t i = 0; i < size / sizeof(*steps); i++)
		run_step(steps[i]);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		physbuf_reader_close(readers[i]);
		held[i].size = 0;
	}
	physbuf_ring_close(ring);
}

#define FRAME "\2\0\0\200"
#define GAP "\2\100\1\377"
#define READ_ALL "\3\0\0\0\3\1\0\0\3\2\0\0\4\0\0\0\4\1\0\0\4\2\0\0"

/* Words 16, 24 and 25 are the counts. The frame records start at 40, and the gap records at 72. */
const struct target description_target = {
	"description",
	.bytes = run_ring,
	.seeds =
		(const struct seed[]){
			SEED(FRAME GAP READ_ALL READ_ALL "\5\0\0\0\5\2\0\0" READ_ALL "\6\0\0\0"),
			SEED(FRAME "\0\051\020\1" READ_ALL "\0\020\076\1" FRAME READ_ALL),
			SEED(GAP "\0\115\077\1\1\030\020\1\0\031\0\377" READ_ALL "\5\0\4\1"),
			SEED("\1\015\0\1\6\0\0\0\1\013\0\1\1\013\040\377\6\0\0\0\0\040\0\57\6\0\0\0"),
			{ 0 },
		},
};
