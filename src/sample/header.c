/* SPDX-License-Identifier: MIT */
#include "sample/sample.h"

#include <locale.h>
#include <math.h>

#define DIGITS "0123456789"
#define COUNT_MAX INT32_MAX
#define QUOTE_MAX 64

/* One allocation, in which the arrays follow this. */
struct header {
	struct physbuf_header public;
	struct pb_datatype type;
	uint64_t *shape;
	struct physbuf_header_entry *entries, *sorted;
};

static struct header *private_of(const struct physbuf_header *header)
{
	return container_of(header, struct header, public);
}

/* Read a number from 1 to COUNT_MAX, and advance *@text past it. Returns 0 if there is none. */
static uint64_t read_count(const char **text)
{
	size_t length = strspn(*text, DIGITS);
	uint64_t count = length ? strtoull(*text, NULL, 10) : 0;

	*text += length;
	return count <= COUNT_MAX ? count : 0;
}

bool pb_parse_real(const char *text, double *value)
{
	/* The application's locale may have a decimal comma. For "C", this allocates nothing. */
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	char *end;

	if (!plain)
		return false;
	*value = strtod_l(text, &end, plain);
	freelocale(plain);
	return end != text && !*end && !text[strspn(text, DIGITS "+-.eE")] && isfinite(*value);
}

static bool parse_datatype(struct physbuf_header *header, const char *value)
{
	struct pb_datatype *type = &private_of(header)->type;

	if (!pb_parse_datatype(type, value))
		return false;
	header->kind = type->kind;
	header->bits = type->bits;
	header->is_complex = type->is_complex;
	header->big_endian = type->big_endian;
	header->is_packed = type->is_packed;
	return true;
}

static bool parse_channels(struct physbuf_header *header, const char *value)
{
	header->channels = read_count(&value);
	return header->channels && !*value;
}

static bool parse_shape(struct physbuf_header *header, const char *value)
{
	do {
		uint64_t count = read_count(&value);

		if (!count ||
		    __builtin_mul_overflow(header->record_size, count, &header->record_size))
			return false;
		private_of(header)->shape[header->rank++] = count;
	} while (*value == 'x' && *++value);
	return !*value && value[-1] != 'x';
}

static bool parse_sample_rate(struct physbuf_header *header, const char *value)
{
	return pb_parse_real(value, &header->sample_rate) && header->sample_rate > 0;
}

static bool parse_frequency(struct physbuf_header *header, const char *value)
{
	return pb_parse_real(value, &header->frequency);
}

static bool parse_start_time(struct physbuf_header *header, const char *value)
{
	if (strcmp(value, "now") != 0)
		return pb_parse_time(value, &header->start_ns);
	header->start_ns = (int64_t)pb_clock_ns(CLOCK_REALTIME);
	return true;
}

static const struct standard_key {
	const char *name;
	bool (*parse)(struct physbuf_header *header, const char *value);
	const char *expected;
} standard_keys[] = {
	{ "datatype", parse_datatype, PB_DATATYPE_SYNTAX },
	{ "channels", parse_channels, "a whole number from 1 to 2147483647" },
	{ "shape", parse_shape, "sizes above 0 joined by x, as in 1080x1920" },
	{ "sample_rate", parse_sample_rate, "a number above 0 with no unit, as in 2.5e9" },
	{ "frequency", parse_frequency, "a number of hertz with no unit, as in 1.42e9" },
	{ "start_time", parse_start_time,
	  "now, or RFC 3339 with a time zone and a year from 1678 to 2261, as in "
	  "2026-03-01T12:00:00.25Z" },
};

/* Start a message that quotes @text, which may come from another user, as harmless text. */
static void quote(const char *before, const char *text)
{
	struct pb_strbuf escaped = { 0 };
	char start[QUOTE_MAX + 1] = "";

	memcpy(start, text, strnlen(text, QUOTE_MAX));
	pb_strbuf_add_escaped(&escaped, start);
	pb_set_message("the header %s \"%s\"", before, pb_strbuf_string(&escaped));
	pb_strbuf_free(&escaped);
}

/* So far, @header->record_size counts samples. */
static int find_sizes(struct physbuf_header *header)
{
	uint64_t values = header->channels << header->is_complex;
	struct pb_group group = pb_group(&private_of(header)->type, values);
	uint64_t samples = group.values / values,
		 record = header->rank ? header->record_size : samples;

	if (record % samples)
		return pb_fail(-EINVAL,
			       "shape= makes a record of %" PRIu64
			       " samples, but the datatype packs "
			       "them in groups of %" PRIu64 "; count the padding in the shape, or "
			       "leave shape= out",
			       record, samples);
	header->sample_size = (size_t)group.size;
	header->group_samples = (size_t)samples;
	if (header->sample_size != group.size ||
	    __builtin_mul_overflow(record / samples, group.size, &header->record_size))
		return pb_fail(-EINVAL,
			       "a sample or record of that size is larger than any buffer; "
			       "use a smaller channels= or shape=");
	return 0;
}

static int parse_standard_keys(struct physbuf_header *header, bool is_update)
{
	parse_datatype(header, "ru8");
	for (const struct standard_key *key = standard_keys;
	     key < standard_keys + ARRAY_SIZE(standard_keys); key++) {
		const char *value = physbuf_header_get(header, key->name);

		if (value && (*value || !is_update) && !key->parse(header, value)) {
			quote("has the value", value);
			pb_append_message(" for %s; use %s", key->name, key->expected);
			return -EINVAL;
		}
	}
	return find_sizes(header);
}

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && strchr(" \t", end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t");
}

static int add_line(struct physbuf_header *header, char *line)
{
	char *equals = strchr(line, '=');

	if (!*line || *line == '#')
		return 0;
	if (!equals || equals == line) {
		quote("has the line", line);
		pb_append_message(
			", which is not key=value; give it a key and a value, or start it "
			"with # to make it a comment");
		return -EINVAL;
	}
	*equals = '\0';
	private_of(header)->entries[header->count++] =
		(struct physbuf_header_entry){ trim(line), trim(equals + 1) };
	return 0;
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct physbuf_header_entry *)a)->key,
		      ((const struct physbuf_header_entry *)b)->key);
}

static int split_lines(struct physbuf_header *header, char *text)
{
	struct physbuf_header_entry *sorted = private_of(header)->sorted;
	char *rest;

	text += pb_bom_size(text);
	for (char *line; (line = strtok_r(text, "\r\n", &rest)); text = NULL)
		if (add_line(header, trim(line)))
			return -EINVAL;

	memcpy(sorted, header->entries, header->count * sizeof(*sorted));
	qsort(sorted, header->count, sizeof(*sorted), compare_keys);
	for (size_t i = 1; i < header->count; i++) {
		if (!compare_keys(&sorted[i - 1], &sorted[i])) {
			quote("repeats the key", sorted[i].key);
			pb_append_message("; give it once");
			return -EINVAL;
		}
	}
	return 0;
}

/* The text is there twice, and the second copy is cut into the keys and the values. */
static struct physbuf_header *allocate(const char *text, size_t length, char **lines)
{
	size_t entries = 0, axes = 1, start = pb_round_up(sizeof(struct header), sizeof(uint64_t));
	struct header *header;
	char *copy;

	for (size_t i = 0; i < length; i++) {
		entries += text[i] == '=';
		axes += text[i] == 'x';
	}
	header = calloc(1, start + axes * sizeof(*header->shape) +
				   2 * (entries * sizeof(*header->entries) + length + 1));
	if (!header)
		return NULL;
	header->shape = (void *)((char *)header + start);
	header->entries = (void *)(header->shape + axes);
	header->sorted = header->entries + entries;
	copy = memcpy(header->sorted + entries, text, length);
	*lines = memcpy(copy + length + 1, text, length);
	header->public = (struct physbuf_header){ .text = copy,
						  .entries = header->entries,
						  .channels = 1,
						  .shape = header->shape,
						  .record_size = 1 };
	return &header->public;
}

static int parse(struct physbuf_header **header, const char *text, bool is_update)
{
	size_t length = strnlen(text = text ?: "", PB_HEADER_MAX + 1);
	struct physbuf_header *parsed;
	char *lines;
	int ret = pb_check_output(header);

	if (ret)
		return ret;
	if (length > PB_HEADER_MAX)
		return pb_fail(-EINVAL,
			       "the header is longer than the limit of 64 KiB (%zu bytes); keep "
			       "large metadata in a file, and put its path in the header",
			       PB_HEADER_MAX);
	parsed = allocate(text, length, &lines);
	if (!parsed)
		return pb_fail(-ENOMEM, "out of memory for a stream's header");
	ret = split_lines(parsed, lines) ?: parse_standard_keys(parsed, is_update);
	if (ret)
		physbuf_header_free(parsed);
	else
		*header = parsed;
	return ret;
}

int physbuf_header_parse(struct physbuf_header **header, const char *text)
{
	return parse(header, text, false);
}

int pb_header_parse_now(struct physbuf_header **header, const char *text, bool is_update)
{
	struct pb_strbuf dated = { 0 };
	struct physbuf_header *given;
	const char *start;
	size_t offset;
	int ret = parse(&given, text, is_update);

	if (ret)
		return ret;
	start = physbuf_header_get(given, "start_time");
	if (!start || strcmp(start, "now") != 0) {
		*header = given;
		return 0;
	}
	offset = (size_t)(start - given->text) - (strlen(text) + 1);
	pb_strbuf_addf(&dated, "%.*s%s%s", (int)offset, text, PB_TIME(given->start_ns),
		       text + offset + strlen(start));
	ret = dated.failed ? pb_fail(-ENOMEM, "out of memory for a stream's header") :
			     parse(header, dated.data, is_update);
	pb_strbuf_free(&dated);
	physbuf_header_free(given);
	return ret;
}

const char *physbuf_header_get(const struct physbuf_header *header, const char *key)
{
	const struct physbuf_header_entry wanted = { key, NULL }, *found = NULL;

	if (header && key)
		found = bsearch(&wanted, private_of(header)->sorted, header->count, sizeof(wanted),
				compare_keys);
	return found ? found->value : NULL;
}

void physbuf_header_free(struct physbuf_header *header)
{
	free(header);
}
