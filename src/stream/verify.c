/* SPDX-License-Identifier: MIT */
/*
 * The sink that checks a counter pattern, and keeps no data. It locks on to the pattern at any
 * value and any byte, and from then on knows each byte that must follow, also after a gap.
 */
#include <endian.h>

#include "stream/pump.h"

#define CYCLE 256      /* words, within which only a word's lowest byte changes */
#define SHOWN_MAX 10   /* errors that are described */
#define RECALLED 65536 /* the newest errors, which an exceeded lead can withdraw */
#define PREFETCH 8192  /* bytes ahead; the CPU does not prefetch across pages */

typedef uint64_t vector __attribute__((vector_size(16)));

static const char *const patterns[] = { "counter8",	"counter16",   "counter32",
					"counter64",	"counter8_be", "counter16_be",
					"counter32_be", "counter64_be" };

/* The next byte of the pattern. */
struct cursor {
	uint64_t base; /* the first value of its cycle */
	size_t offset; /* in the bytes of that cycle */
};

struct verifier {
	unsigned int width; /* of a word, in bytes */
	bool big_endian;
	uint64_t mask;
	uint64_t repeat;	  /* the factor that fills 8 bytes with one word */
	uint8_t cycle[CYCLE * 8]; /* the words from 0 to 255 */

	bool locked, has_locked;
	bool knows_next; /* also if it is not locked, where it would be with no error */
	struct cursor next;

	/* While it is not locked: the last two words, and the bytes since the search began. */
	uint64_t older, newer, searched;
	bool in_error; /* the search follows an error that has been counted */
	bool to_describe;
	uint64_t error_index;

	char *space;
	size_t capacity;
	bool expected; /* the next piece was checked in place */
	uint64_t shown;
	uint64_t recalled, error_offsets[RECALLED];
};

/* The bytes of the word @value, as a little-endian number. */
static uint64_t encode(const struct verifier *self, uint64_t value)
{
	return self->big_endian ? __builtin_bswap64(value) >> (64 - 8 * self->width) :
				  value & self->mask;
}

static struct cursor advance(const struct verifier *self, struct cursor at, uint64_t size)
{
	size_t cycle = (size_t)CYCLE * self->width;

	size += at.offset;
	return (struct cursor){ at.base + size / cycle * CYCLE, (size_t)(size % cycle) };
}

static vector load(const uint8_t *bytes)
{
	vector value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

/* A cycle is the first one with other upper bytes, so every width and byte order is one XOR. */
static size_t count_in_cycle(const struct verifier *self, struct cursor at, const uint8_t *data,
			     size_t size)
{
	const uint8_t *cycle = self->cycle + at.offset;
	uint64_t upper = encode(self, at.base) * self->repeat;
	vector differences = { 0 }, bases;
	size_t i = 0, turn = at.offset % 8 * 8;

	upper = upper >> turn | upper << -turn % 64;
	bases = (vector){ htole64(upper), htole64(upper) };
	for (; i + 64 <= size; i += 64) {
		__builtin_prefetch(data + i + PREFETCH);
#pragma GCC unroll 4
		for (size_t j = 0; j < 64; j += sizeof(vector))
			differences |= load(data + i + j) ^ load(cycle + i + j) ^ bases;
	}
	if (differences[0] | differences[1])
		i = 0;
	while (i < size && data[i] == (cycle[i] ^ (uint8_t)(upper >> i % 8 * 8)))
		i++;
	return i;
}

/* The number of leading bytes of @data that are the pattern from @at on. */
static size_t count_right(const struct verifier *self, struct cursor at, const uint8_t *data,
			  size_t size)
{
	for (size_t done = 0;; at = (struct cursor){ at.base + CYCLE, 0 }) {
		size_t step = MIN(size - done, (size_t)CYCLE * self->width - at.offset);
		size_t right = count_in_cycle(self, at, data + done, step);

		done += right;
		if (right < step || done == size)
			return done;
	}
}

static void count_error(struct pb_output *output, uint64_t offset, uint64_t index)
{
	struct verifier *self = output->state;

	self->error_offsets[output->errors++ % RECALLED] = offset;
	self->recalled = MIN(self->recalled + 1, RECALLED);
	self->error_index = index;
	self->in_error = self->to_describe = true;
}

/* Say what the error was, now that the pattern goes on at @found. That is NULL if it does not. */
static void describe_error(struct pb_output *output, const struct cursor *found)
{
	struct verifier *self = output->state;
	uint64_t wrong = self->searched - (found ? 2 * self->width : 0), jump = 0;

	if (!self->to_describe)
		return;
	self->to_describe = false;
	if (self->shown++ >= SHOWN_MAX)
		return;
	if (found && self->knows_next)
		jump = (found->base + found->offset / self->width - self->next.base -
			self->next.offset / self->width) &
		       self->mask;
	if (found && self->knows_next && (found->offset - self->next.offset) % self->width)
		output->warn("at byte %" PRIu64 ", the counter slips by a part of a word",
			     self->error_index);
	else if (jump)
		output->warn("at byte %" PRIu64 ", the counter jumps by %s%" PRIu64
			     " more than the stream has counted as lost",
			     self->error_index, jump > self->mask / 2 ? "-" : "",
			     jump > self->mask / 2 ? -jump & self->mask : jump);
	else
		output->warn("at byte %" PRIu64 ", %" PRIu64 "%s bytes are not the pattern",
			     self->error_index, wrong, found ? "" : " or more");
}

static void shift_in(struct verifier *self, uint64_t byte)
{
	unsigned int top = 8 * (self->width - 1);

	if (self->big_endian) {
		self->older = (self->older << 8 | self->newer >> top) & self->mask;
		self->newer = (self->newer << 8 | byte) & self->mask;
	} else {
		self->older = self->older >> 8 | (self->newer & 0xff) << top;
		self->newer = self->newer >> 8 | byte << top;
	}
}

/* Look for two words in sequence, which no other alignment gives. Returns the bytes consumed. */
static size_t search(struct pb_output *output, const uint8_t *data, size_t size, uint64_t offset,
		     uint64_t index)
{
	struct verifier *self = output->state;
	struct cursor found;
	size_t i = 0;

	while (!self->locked && i < size) {
		shift_in(self, data[i++]);
		self->locked = ++self->searched >= 2 * self->width &&
			       self->newer == ((self->older + 1) & self->mask);
		/* Only a part of a word may come before those two. */
		if (!self->locked && !self->in_error && self->searched == 3 * self->width - 1)
			count_error(output, offset + i - 1, index + i - self->searched);
	}
	self->next = advance(self, self->next, i);
	if (!self->locked && self->searched >= MIB)
		describe_error(output, NULL);
	if (!self->locked)
		return i;
	found = advance(self, (struct cursor){ self->newer - self->newer % CYCLE, 0 },
			(self->newer % CYCLE + 1) * self->width);
	describe_error(output, &found);
	self->next = found;
	self->has_locked = self->knows_next = true;
	return i;
}

static void begin_search(struct pb_output *output)
{
	struct verifier *self = output->state;

	describe_error(output, NULL);
	self->locked = self->in_error = false;
	self->searched = 0;
}

static void start_afresh(struct pb_output *output)
{
	struct verifier *self = output->state;

	begin_search(output);
	self->knows_next = false;
}

/* A device may stop its counter while it drops data. That is a gap with no jump, and no error. */
static void pass_gap(struct pb_output *output, uint64_t gap, const uint8_t *data, size_t size)
{
	struct verifier *self = output->state;
	struct cursor after = advance(self, self->next, gap);

	size = MIN(size, 2 * self->width);
	if (!self->locked)
		begin_search(output);
	if (!self->locked || count_right(self, after, data, size) == size ||
	    count_right(self, self->next, data, size) < size)
		self->next = after;
}

static void check(struct pb_output *output, const uint8_t *data, size_t size, uint64_t index)
{
	struct verifier *self = output->state;

	for (size_t done = 0, right; done < size;) {
		if (!self->locked) {
			done += search(output, data + done, size - done, output->size + done,
				       index + done);
			continue;
		}
		right = count_right(self, self->next, data + done, size - done);
		self->next = advance(self, self->next, right);
		done += right;
		if (done < size) {
			begin_search(output);
			count_error(output, output->size + done, index + done);
		}
	}
}

static int find_pattern(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!strcmp(name, patterns[i]))
			return (int)i;
	return pb_fail(-EINVAL,
		       "there is no pattern \"%s\"; give counter8, counter16, counter32 or "
		       "counter64, with _be after it for big-endian words",
		       name);
}

static int verify_check(const struct pb_output *output)
{
	int ret = find_pattern(output->pattern);

	return MIN(ret, 0);
}

static int verify_open(struct pb_output *output)
{
	int pattern = find_pattern(output->pattern);
	struct verifier *self;

	if (pattern < 0)
		return pattern;
	self = output->state = calloc(1, sizeof(*self));
	if (!self)
		return pb_fail(-ENOMEM, "out of memory to check a pattern");
	self->width = 1U << pattern % 4;
	self->big_endian = pattern >= 4;
	self->mask = UINT64_MAX >> (64 - 8 * self->width);
	self->repeat = UINT64_MAX / self->mask;
	for (size_t i = 0; i < (size_t)CYCLE * self->width; i++)
		self->cycle[i] = (uint8_t)(encode(self, i / self->width) >> i % self->width * 8);
	return 0;
}

static bool verify_expects(struct pb_output *output, const void *data, size_t size)
{
	struct verifier *self = output->state;

	self->expected = self->locked && count_right(self, self->next, data, size) == size;
	return self->expected;
}

static int verify_reserve(struct pb_output *output, size_t size, void **space)
{
	struct verifier *self = output->state;

	if (size > self->capacity) {
		free(self->space);
		self->space = malloc(size);
		self->capacity = self->space ? size : 0;
		if (!self->space)
			return pb_fail(-ENOMEM, "out of memory for a copy of %s", PB_SIZE(size));
	}
	self->expected = false;
	*space = self->space;
	return 0;
}

static int verify_commit(struct pb_output *output, const struct pb_stream_piece *piece,
			 uint64_t index)
{
	struct verifier *self = output->state;
	const uint8_t *data = (const uint8_t *)self->space;
	uint64_t gap = piece->missing + piece->hole;

	if (piece->is_estimate)
		start_afresh(output);
	if (self->expected && self->locked) {
		self->next = advance(self, self->next, gap + piece->size);
	} else if (!self->expected) {
		if (gap)
			pass_gap(output, gap, data, (size_t)piece->size);
		check(output, data, (size_t)piece->size, index);
	}
	self->expected = false;
	output->size += piece->size;
	return 0;
}

/* The pattern may have been found in those bytes, so it is looked for again. */
static int verify_retract(struct pb_output *output, uint64_t size)
{
	struct verifier *self = output->state;
	uint64_t before = output->errors;

	start_afresh(output);
	output->size -= size;
	for (;
	     self->recalled && self->error_offsets[(output->errors - 1) % RECALLED] >= output->size;
	     self->recalled--)
		output->errors--;
	if (before > output->errors)
		output->warn("the last %" PRIu64 " errors were in bytes that are lost after all, "
			     "and do not count",
			     before - output->errors);
	return 0;
}

static int verify_close(struct pb_output *output, int error)
{
	struct verifier *self = output->state;

	if (!self)
		return error;
	begin_search(output);
	output->found_pattern = self->has_locked;
	if (!error && !self->has_locked && !output->errors)
		output->warn("nothing was checked, since the stream has no two words in sequence");
	/* In the other byte order, a counter seems right for a cycle at a time. */
	else if (output->errors >
		 (self->has_locked ? output->size / sizeof(self->cycle) / 2 + SHOWN_MAX : 0))
		output->warn("the stream hardly follows %s; check its width and byte order",
			     output->pattern);
	free(self->space);
	free(self);
	return error;
}

const struct pb_stream_sink pb_verify_sink = {
	.name = "verify",
	.check = verify_check,
	.open = verify_open,
	.expects = verify_expects,
	.reserve = verify_reserve,
	.commit = verify_commit,
	.retract = verify_retract,
	.close = verify_close,
};
