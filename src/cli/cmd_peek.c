/* SPDX-License-Identifier: MIT */
/* physbuf peek. It reads the memory as it is, and holds nothing back and checks nothing. */
#include <stdio.h>

#include "cli/cli.h"

#define DUMP_SIZE 256 /* by default */
#define LINE 16
#define CHUNK MIB

#define PART_MIN 64
#define PARTS_MAX 65536
#define WATCH_US 500000
#define MAP_COLUMNS 64
#define RANGES_SHOWN 16

static struct {
	const char *offset;
	uint64_t size;
	bool changes, force;
} given;

struct range {
	struct physbuf *buf;
	size_t offset, size;
	uint8_t *chunk;
};

/* hexdump leaves out lines that repeat the one before. */
struct dump {
	uint8_t last[LINE];
	bool has_last, repeats;
};

/* Copy the bytes from @at in @range to its chunk. Only physbuf_copy() can read any memory. */
static int fetch(const struct range *range, size_t at, size_t size)
{
	int ret = 0;

	at += range->offset;
	if (physbuf_flags(range->buf) & PHYSBUF_NEEDS_SYNC)
		ret = physbuf_sync_for_cpu(range->buf, at, size, PHYSBUF_FROM_DEVICE);
	return ret ?: physbuf_copy(range->chunk, (char *)physbuf_data(range->buf) + at, size);
}

static void to_hex(char *text, uint8_t byte)
{
	text[0] = "0123456789abcdef"[byte >> 4];
	text[1] = "0123456789abcdef"[byte & 15];
}

static void print_line(struct dump *dump, size_t offset, const uint8_t *bytes, size_t size)
{
	bool repeats = dump->has_last && size == LINE && !memcmp(dump->last, bytes, LINE);
	char hex[3 * LINE + 1], text[LINE];

	if (repeats && !dump->repeats)
		puts("*");
	dump->repeats = repeats;
	if (repeats)
		return;
	memcpy(dump->last, bytes, size);
	dump->has_last = true;
	memset(hex, ' ', sizeof(hex));
	for (size_t i = 0; i < size; i++) {
		to_hex(hex + 3 * i + i / 8, bytes[i]);
		text[i] = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.');
	}
	printf("%08zx  %.*s |%.*s|\n", offset, (int)sizeof(hex), hex, (int)size, text);
}

static int print_dump(const struct range *range)
{
	struct dump dump = { 0 };

	for (size_t at = 0; at < range->size && !ferror(stdout); at += CHUNK) {
		size_t size = MIN(CHUNK, range->size - at);
		int ret = fetch(range, at, size);

		if (ret)
			return ret;
		for (size_t i = 0; i < size; i += LINE)
			print_line(&dump, range->offset + at + i, range->chunk + i,
				   MIN(LINE, size - i));
	}
	printf("%08zx\n", range->offset + range->size);
	return 0;
}

static int out_data(struct pb_out *out, const struct range *range)
{
	char *text = calloc(range->size + 1, 2);
	int ret = text ? 0 : pb_fail(-ENOMEM, "out of memory for the JSON; give a smaller --size");

	for (size_t at = 0; !ret && at < range->size; at += CHUNK) {
		size_t size = MIN(CHUNK, range->size - at);

		ret = fetch(range, at, size);
		for (size_t i = 0; !ret && i < size; i++)
			to_hex(text + 2 * (at + i), range->chunk[i]);
	}
	out_string(out, "data", text, NULL);
	free(text);
	return ret;
}

/* XOR a hash of each part into @sums, so that a second call leaves 0 where nothing has changed. */
static int add_hashes(uint64_t *sums, const struct range *range, size_t part)
{
	uint64_t hash = 0, word;

	for (size_t at = 0; at < range->size; at += CHUNK) {
		size_t size = MIN(CHUNK, range->size - at);
		int ret = fetch(range, at, size);

		if (ret)
			return ret;
		memset(range->chunk + size, 0, -size % PART_MIN);
		for (size_t i = 0; i < size;) {
			memcpy(&word, range->chunk + i, sizeof(word));
			hash = (hash ^ word) * 0x9e3779b97f4a7c15;
			hash ^= hash >> 32;
			i += sizeof(word);
			if (!((at + i) & (part - 1)) || at + i >= range->size) {
				sums[(at + i - 1) / part] ^= hash;
				hash = 0;
			}
		}
	}
	return 0;
}

static void out_changes(struct pb_out *out, const struct range *range, const uint64_t *changed,
			size_t part)
{
	size_t count = pb_div_up(range->size, part), columns = MIN(count, MAP_COLUMNS), ranges = 0;
	char map[MAP_COLUMNS];

	memset(map, '.', sizeof(map));
	for (size_t i = 0; i < count; i++)
		if (changed[i])
			map[i * columns / count] = '#';
	out_text(out, "[%.*s]\n", (int)columns, map);

	out_array(out, "changes");
	for (size_t first = 0, end; first < count; first = end + 1) {
		bool shown = ranges < RANGES_SHOWN;

		for (end = first; end < count && changed[end];)
			end++;
		if (end == first)
			continue;
		out_object(out, NULL);
		out_uint(out, "offset", range->offset + first * part, NULL);
		if (shown)
			out_text(out, "%08zx", range->offset + first * part);
		out_size(out, "size", MIN(end * part, range->size) - first * part,
			 shown ? "  {} changed\n" : NULL);
		out_end(out);
		ranges++;
	}
	out_end(out);
	if (ranges > RANGES_SHOWN)
		out_text(out, "and %zu more, which --json lists\n", ranges - RANGES_SHOWN);
	out_size(out, "part_size", part,
		 ranges ? "compared in parts of {}\n" : "nothing changed\n");
}

static int find_changes(struct pb_out *out, const struct range *range)
{
	static uint64_t sums[PARTS_MAX];
	size_t part = PART_MIN;
	int ret;

	while (pb_div_up(range->size, part) > PARTS_MAX)
		part *= 2;
	ret = add_hashes(sums, range, part);
	if (ret)
		return ret;
	usleep(WATCH_US);
	ret = add_hashes(sums, range, part);
	out_changes(out, range, sums, part);
	return ret;
}

static int choose_range(struct range *range, const char *name, uint64_t offset)
{
	size_t size = physbuf_size(range->buf);

	if (offset >= size)
		return pb_fail(-ERANGE,
			       "--offset is %" PRIu64 ", but %s has only %zu bytes; give an offset "
			       "in the buffer, which is a position modulo that size",
			       offset, name, size);
	range->offset = (size_t)offset;
	size -= range->offset;
	if (given.size > size)
		return pb_fail(-ERANGE,
			       "--size is %" PRIu64 ", but %s has only %zu bytes from that offset "
			       "on; give at most that",
			       given.size, name, size);
	range->size = (size_t)given.size ?: given.changes ? size : MIN(size, DUMP_SIZE);
	return 0;
}

/* A ring's last user removes it. So one that has ended stays open, for others to read later. */
static int open_ring(struct physbuf **buf, const char *name)
{
	static struct physbuf_ring *ring;
	struct physbuf_ring_info info;
	int ret = physbuf_ring_attach(&ring, name);

	if (ret)
		return ret;
	*buf = physbuf_ref(physbuf_ring_buffer(ring));
	if (!physbuf_ring_status(ring, &info) && info.state == PHYSBUF_RING_RUNNING)
		physbuf_ring_close(ring);
	return 0;
}

static int peek(struct pb_out *out, struct range *range)
{
	static uint8_t chunk[CHUNK];

	range->chunk = chunk;
	out_uint(out, "offset", range->offset, NULL);
	out_uint(out, "size", range->size, NULL);
	if (given.changes)
		return find_changes(out, range);
	return pb_cli.json ? out_data(out, range) : print_dump(range);
}

static int run(struct pb_out *out, char **operands)
{
	const char *name = operands[0];
	struct range range = { 0 };
	uint64_t offset = 0;
	int ret;

	if (given.offset && pb_parse_size("--offset", given.offset, &offset))
		return pb_cli_usage("%s", physbuf_error());
	ret = pb_cli_names_ring(name) ? open_ring(&range.buf, name) :
					pb_cli_open_to_peek(&range.buf, name, given.force);
	ret = ret ?: choose_range(&range, name, offset) ?: peek(out, &range);
	physbuf_close(range.buf);
	return ret;
}

static const struct pb_option options[] = {
	{ "offset", "SIZE", "Start at this offset in the buffer", .value = &given.offset },
	{ "size", "SIZE", "Show this many bytes, not 256", .size = &given.size },
	{ "changes", NULL,
	  "Show which parts change within half a second instead; by\n"
	  "default, of the whole buffer",
	  .flag = &given.changes },
	{ "force", NULL, "Allow device memory, where even a read may have side effects",
	  .flag = &given.force },
	{ 0 },
};

const struct pb_verb pb_verb_peek = {
	.name = "peek",
	.operands = "RING|SPEC",
	.missing = "a RING or a SPEC is needed, as in \"peek adc\" or \"peek reserved\"",
	.summary = "Dump memory that is in use, or see which parts change",
	.description =
		"Print bytes of a buffer, or of a ring's buffer, as hexdump -C does. They may be\n"
		"in use or not yet published. It takes no lock, and disturbs no writer.\n",
	.examples = "  physbuf peek adc --offset 1M --size 64\n"
		    "  sudo physbuf peek reserved --changes\n",
	.options = options,
	.run = run,
};
