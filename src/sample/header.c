/* SPDX-License-Identifier: MIT */
#include "sample/sample.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DIGITS "0123456789"
#define COUNT_MAX INT32_MAX
#define QUOTE_MAX 64

size_t pb_datatype_size(const char *datatype)
{
	static const struct {
		const char *name;
		size_t size;
	} types[] = { { "f64", 8 }, { "f32", 4 }, { "i32", 4 }, { "u32", 4 },
		      { "i16", 2 }, { "u16", 2 }, { "i8", 1 },	{ "u8", 1 } };

	if (*datatype != 'r' && *datatype != 'c')
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		size_t length = strlen(types[i].name);
		const char *order;

		if (strncmp(datatype + 1, types[i].name, length) != 0)
			continue;
		order = datatype + 1 + length;
		if (*order ? !strcmp(order, "_le") || !strcmp(order, "_be") : types[i].size == 1)
			return types[i].size * (*datatype == 'c' ? 2 : 1);
	}
	return 0;
}

/* Read a number from 1 to COUNT_MAX, and advance *@text past it. Returns 0 if there is none. */
static uint64_t read_count(const char **text)
{
	size_t length = strspn(*text, DIGITS);
	uint64_t count = length ? strtoull(*text, NULL, 10) : 0;

	*text += length;
	return count <= COUNT_MAX ? count : 0;
}

static bool parse_real(const char *text, double *value)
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

static bool parse_datatype(struct pb_header *header, const char *value)
{
	header->sample_size = pb_datatype_size(value);
	return header->sample_size;
}

static bool parse_channels(struct pb_header *header, const char *value)
{
	header->channels = read_count(&value);
	return header->channels && !*value;
}

static bool parse_shape(struct pb_header *header, const char *value)
{
	uint64_t samples = 1;

	(void)header;
	do {
		if (__builtin_mul_overflow(samples, read_count(&value), &samples))
			return false;
	} while (*value == 'x' && *++value);
	return samples && !*value && value[-1] != 'x';
}

static bool parse_sample_rate(struct pb_header *header, const char *value)
{
	return parse_real(value, &header->sample_rate) && header->sample_rate > 0;
}

static bool parse_frequency(struct pb_header *header, const char *value)
{
	return parse_real(value, &header->frequency);
}

static bool parse_start_time(struct pb_header *header, const char *value)
{
	return pb_parse_time(value, &header->start_ns);
}

static const struct standard_key {
	const char *name;
	bool (*parse)(struct pb_header *header, const char *value);
	const char *expected;
} standard_keys[] = {
	{ "datatype", parse_datatype,
	  "a SigMF data type: r or c, then i8 or u8, or one of i16, u16, i32, u32, f32 and f64 "
	  "with _le or _be, as in ci16_le" },
	{ "channels", parse_channels, "a whole number from 1 to 2147483647" },
	{ "shape", parse_shape, "sizes above 0 joined by x, as in 1080x1920" },
	{ "sample_rate", parse_sample_rate, "a number above 0 with no unit, as in 2.5e9" },
	{ "frequency", parse_frequency, "a number of hertz with no unit, as in 1.42e9" },
	{ "start_time", parse_start_time,
	  "RFC 3339 with a time zone and a year from 1678 to 2261, as in 2026-03-01T12:00:00.25Z" },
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

static int parse_standard_keys(struct pb_header *header)
{
	for (const struct standard_key *key = standard_keys;
	     key < standard_keys + ARRAY_SIZE(standard_keys); key++) {
		const char *value = pb_header_get(header, key->name);

		if (value && !key->parse(header, value)) {
			quote("has the value", value);
			pb_append_message(" for %s; use %s", key->name, key->expected);
			return -EINVAL;
		}
	}
	if (__builtin_mul_overflow(header->sample_size, header->channels, &header->sample_size))
		return pb_fail(-EINVAL, "a sample of that many channels is larger than any buffer; "
					"use a smaller channels=");
	return 0;
}

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && strchr(" \t", end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t");
}

static int add_line(struct pb_header *header, char *line)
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
	header->entries[header->count++] = (struct pb_header_entry){ trim(line), trim(equals + 1) };
	return 0;
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct pb_header_entry *)a)->key,
		      ((const struct pb_header_entry *)b)->key);
}

static int split_lines(struct pb_header *header, char *text)
{
	char *rest;

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	for (char *line; (line = strtok_r(text, "\r\n", &rest)); text = NULL)
		if (add_line(header, trim(line)))
			return -EINVAL;

	qsort(header->entries, header->count, sizeof(*header->entries), compare_keys);
	for (size_t i = 1; i < header->count; i++) {
		if (!compare_keys(&header->entries[i - 1], &header->entries[i])) {
			quote("repeats the key", header->entries[i].key);
			pb_append_message("; give it once");
			return -EINVAL;
		}
	}
	return 0;
}

int pb_header_parse(struct pb_header *header, const char *text)
{
	size_t length = strnlen(text = text ?: "", PB_HEADER_MAX + 1), max_entries = 1;
	int ret;

	*header = (struct pb_header){ .sample_size = 1, .channels = 1 };
	if (length > PB_HEADER_MAX)
		return pb_fail(-EINVAL,
			       "the header is longer than the limit of 64 KiB (%zu bytes); keep "
			       "large metadata in a file, and put its path in the header",
			       PB_HEADER_MAX);
	for (size_t i = 0; i < length; i++)
		max_entries += text[i] == '=';

	/* The second half of @header->text is a copy that is cut into the keys and the values. */
	header->text = calloc(2, length + 1);
	header->entries = calloc(max_entries, sizeof(*header->entries));
	if (header->text && header->entries) {
		memcpy(header->text, text, length);
		ret = split_lines(header, memcpy(header->text + length + 1, text, length));
		ret = ret ?: parse_standard_keys(header);
	} else {
		ret = pb_fail(-ENOMEM, "out of memory for a ring's header");
	}
	if (ret)
		pb_header_free(header);
	return ret;
}

void pb_header_free(struct pb_header *header)
{
	free(header->text);
	free(header->entries);
	*header = (struct pb_header){ 0 };
}

const char *pb_header_get(const struct pb_header *header, const char *key)
{
	const struct pb_header_entry wanted = { key, NULL }, *found = NULL;

	if (header->count)
		found = bsearch(&wanted, header->entries, header->count, sizeof(wanted),
				compare_keys);
	return found ? found->value : NULL;
}
