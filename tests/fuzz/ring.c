/* SPDX-License-Identifier: MIT */
/* A ring's header, and its shared state, which other processes may change at any moment. */
#include <sys/mman.h>

#include "ring/ring.h"
#include "target.h"

#define RING (16 * KIB)
#define MAX_FRAME (3 * KIB)

static void parse_header(const char *text)
{
	struct physbuf_header *header;

	if (!ACCEPTS(physbuf_header_parse(&header, text))) {
		holds(!strchr(physbuf_error(), '\033'));
		return;
	}
	holds(!strcmp(header->text, text) && header->sample_size && header->sample_rate >= 0);
	for (size_t i = 0; i < header->count; i++) {
		const struct physbuf_header_entry *entry = &header->entries[i];

		holds(*entry->key && strstr(text, entry->key) && strstr(text, entry->value));
		holds(physbuf_header_get(header, entry->key) == entry->value);
		holds(!strpbrk(entry->key, "=\r\n") && !strpbrk(entry->value, "\r\n"));
	}
	physbuf_header_free(header);
}

const struct target header_target = {
	"header",
	.text = parse_header,
	.seeds =
		(const struct seed[]){
			SEED("datatype=ci16_le\nchannels=2\nshape=1080x1920\n"),
			SEED("\xef\xbb\xbf# note\r\nsample_rate = 2.5e9\r\n\r\nfrequency=-1.42E+9"),
			SEED("datatype=cu10lo32_uhd\nchannels=3\nshape=4x6"),
			SEED("start_time=2026-03-01T12:00:00.25Z\na=\033[2J\nb=c=d"),
			SEED("start_time=2262-04-11 23:47:16.854775807999-00:00"),
			{ 0 },
		},
};

/* The input is a list of these. Its size modulo 4 chooses the kind of ring. */
struct step {
	uint8_t action;
	uint8_t word; /* the index of the word to overwrite, or of the reader */
	uint8_t shift;
	uint8_t value;
};

enum {
	SET_DESCRIPTION,
	ADD_DESCRIPTION,
	WRITE,
	READ,
	RELEASE,
	SEEK,
	CHECK,
	SET_CONTROL,
	ADD_CONTROL,
	REOPEN,
	UPDATE,
	ASK,
	ACTIONS
};

static const char *const kinds[] = { "frames=3,max_frame=3K", "", "writer=card,lead=1K",
				     "writer=card,frames=3,max_frame=3K" };

static const char *const updates[] = { "k=", "k=w\nl=x", "start_time=1970-01-01T00:00:00Z" };

static struct physbuf *buf;
static struct physbuf_ring *ring;
static struct physbuf_reader *readers[3];
static struct physbuf_span held[3];

static void check_span(const struct physbuf_span *span)
{
	holds(span->size && span->size <= MAX_FRAME && span->offset == span->position % RING);
	/* A span that wraps around is in the mirror mapping. */
	holds(span->offset + span->size > RING ||
	      span->data == (char *)physbuf_data(buf) + span->offset);
	memset(span->data, 0, span->size);
}

/* The last reader takes frames, if the ring has any. */
static void open_reader(size_t i)
{
	size_t block_size = i < 2 || !ring->map.config.frames ? 1000 << i % 2 : 0;

	physbuf_reader_close(readers[i]);
	readers[i] = NULL;
	held[i].size = 0;
	ACCEPTS(physbuf_reader_open(&readers[i], ring, block_size,
				    i ? PHYSBUF_READER_HOLDS : PHYSBUF_READER_LOSSY));
}

/* A shift of 128 or more goes past the claim. */
static void write_span(struct step step)
{
	struct physbuf_frame frame = { .size = (uint64_t)step.value * 8, .missing = step.shift };
	struct physbuf_span span;

	if (!ACCEPTS(physbuf_ring_claim(ring, &span, MAX_FRAME, 0)))
		return;
	check_span(&span);
	frame.position = span.position + step.word + step.shift / 128 * RING;
	if (ring->map.config.frames)
		ACCEPTS(physbuf_ring_publish_frame(ring, &frame));
	else if (ACCEPTS(physbuf_ring_drop(ring, frame.missing, false)))
		ACCEPTS(physbuf_ring_publish(ring, frame.position + frame.size));
}

static void read_span(size_t i)
{
	struct physbuf_frame frame;
	struct physbuf_span span;

	if (!readers[i] || held[i].size || !ACCEPTS(physbuf_reader_acquire(readers[i], &span, 0)))
		return;
	check_span(&span);
	held[i] = span;
	if (ACCEPTS(physbuf_reader_frame(readers[i], span.position, &frame)) &&
	    !readers[i]->block_size)
		holds(frame.position == span.position && frame.size == span.size);
	else
		holds(readers[i]->block_size);
}

/* Whatever an attaching process accepts must have its logs inside a file of that size. */
static void check_file(size_t size)
{
	struct pb_ring_config config = ring->map.description->config;
	struct pb_log frames, gaps, last;

	if (!ACCEPTS(pb_description_check(&config, size)))
		return;
	pb_description_logs(ring->map.description, &config, &frames, &gaps, &last);
	holds(config.lead < config.size && config.path_size < PATH_MAX);
	holds((char *)(last.entries + last.kept + 1) <=
	      (char *)ring->map.description + size - sizeof(struct pb_update_texts));
}

static void run_step(struct step step)
{
	unsigned int action = step.action % ACTIONS;
	void *words = action < SET_CONTROL ? (void *)ring->map.description : ring->map.control;
	uint64_t *word = (uint64_t *)words + step.word;
	uint64_t value = (uint64_t)(int8_t)step.value << step.shift % 64;
	size_t i = step.word % ARRAY_SIZE(readers);

	switch (action) {
	case SET_DESCRIPTION:
	case SET_CONTROL:
		*word = value;
		break;
	case ADD_DESCRIPTION:
	case ADD_CONTROL:
		*word += value;
		break;
	case WRITE:
		write_span(step);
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
	case REOPEN:
		open_reader(i);
		break;
	case UPDATE:
		ACCEPTS(physbuf_ring_update(ring, value, updates[step.word % ARRAY_SIZE(updates)],
					    0));
		break;
	case ASK:
		ACCEPTS(physbuf_reader_header(readers[i], value, "k", &(const char *){ NULL },
					      NULL));
		ACCEPTS(physbuf_reader_time(readers[i], value, &(int64_t){ 0 }));
		ACCEPTS(physbuf_reader_seek_time(readers[i], (int64_t)value));
		break;
	default:
		check_file(pb_description_file_size(&ring->map.config) - (size_t)step.value * 64);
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
		/* The ring then has no file, which the damage could keep from being removed. */
		buf->never_written = true;
	}
	holds(!physbuf_ring_create_ex(&ring, buf, kinds[size % 4], "sample_rate=1e9\nk=v"));
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		open_reader(i);
	for (size_t i = 0; i < size / sizeof(*steps); i++)
		run_step(steps[i]);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		physbuf_reader_close(readers[i]);
		readers[i] = NULL;
	}
	physbuf_ring_close(ring);
}

#define FRAME "\2\0\0\200"
#define GAP "\2\100\1\377"
#define EXCESS "\2\0\200\200"
#define READ_ALL "\3\0\0\0\3\1\0\0\3\2\0\0\4\0\0\0\4\1\0\0\4\2\0\0"

/*
 * In the description, words 16 to 33 are the counts, the overflows start at 40, the frame records
 * at 112, and the gap records at 144. In the control block, words 0 to 2 are the positions and the
 * state, 8 is the holders, and 32 the first slot.
 */
const struct target ring_target = {
	"ring",
	.bytes = run_ring,
	.seeds =
		(const struct seed[]){
			SEED(FRAME GAP READ_ALL READ_ALL "\5\0\0\0\5\2\0\0" READ_ALL "\6\0\0\0"),
			SEED(FRAME "\0\161\020\1" READ_ALL "\0\020\076\1" FRAME READ_ALL),
			SEED(GAP "\0\225\077\1\1\030\020\1\0\031\0\377" READ_ALL "\5\0\4\1"),
			SEED("\12\2\0\0" FRAME GAP "\12\1\4\177\13\1\3\177" READ_ALL
			     "\1\040\0\2\13\0\4\177"),
			SEED("\1\014\0\1\6\0\0\0\1\012\040\1\1\012\040\377\6\0\0\0"),
			SEED(FRAME READ_ALL "\10\0\016\1\10\1\016\1" FRAME READ_ALL "\0"),
			SEED(FRAME READ_ALL EXCESS READ_ALL "\1\034\0\1" READ_ALL "\0\0"),
			SEED("\7\010\0\377\7\040\077\1" FRAME EXCESS "\11\1\0\0" READ_ALL "\0\0\0"),
			{ 0 },
		},
};
