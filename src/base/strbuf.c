// SPDX-License-Identifier: MIT
#include "base/base.h"

#include <stdio.h>

/* Makes space for @more bytes and a NUL. */
static bool grow(struct pb_strbuf *text, size_t more)
{
	size_t capacity = MAX(2 * (text->length + more), 128);
	char *data;

	if (text->failed || text->length + more < text->capacity)
		return !text->failed;
	data = realloc(text->data, capacity);
	if (!data) {
		text->failed = true;
		return false;
	}
	text->data = data;
	text->capacity = capacity;
	return true;
}

static void append(struct pb_strbuf *text, const char *bytes, size_t count)
{
	if (!grow(text, count))
		return;
	memcpy(text->data + text->length, bytes, count);
	text->length += count;
	text->data[text->length] = '\0';
}

void pb_strbuf_vaddf(struct pb_strbuf *text, const char *format, va_list arguments)
{
	char *piece;
	int length = vasprintf(&piece, format, arguments);

	if (length < 0) {
		text->failed = true;
		return;
	}
	append(text, piece, (size_t)length);
	free(piece);
}

void pb_strbuf_addf(struct pb_strbuf *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	pb_strbuf_vaddf(text, format, arguments);
	va_end(arguments);
}

/* The length of the UTF-8 character at @raw, or 0 if it is truncated, overlong or invalid. */
static size_t decode(const char *raw, uint32_t *code)
{
	static const uint32_t minimum[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *byte = (const unsigned char *)raw;
	size_t length;

	*code = byte[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8)
		return 0;
	length = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((byte[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (byte[i] & 0x3fU);
	}
	if (*code < minimum[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* Characters that a terminal acts on: C0, C1, line separators and bidirectional controls. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* The length of the character at @raw if it is safe to show, else 0. */
static size_t printable(const char *raw)
{
	uint32_t code;
	size_t length = decode(raw, &code);

	return is_control(code) ? 0 : length;
}

void pb_strbuf_add_escaped(struct pb_strbuf *text, const char *raw)
{
	while (*raw) {
		size_t length = printable(raw);

		if (length)
			append(text, raw, length);
		else
			pb_strbuf_addf(text, "\\x%02x", (unsigned char)*raw);
		raw += MAX(length, 1);
	}
}

void pb_strbuf_add_shell(struct pb_strbuf *text, const char *raw)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_@%+=:,./-";

	if (*raw && !raw[strspn(raw, plain)]) {
		append(text, raw, strlen(raw));
		return;
	}
	pb_strbuf_addf(text, "'");
	while (*raw) {
		size_t length = printable(raw);

		if (!length)
			pb_strbuf_addf(text, "'$'\\%03o''", (unsigned char)*raw);
		else if (*raw == '\'')
			pb_strbuf_addf(text, "'\\''");
		else
			append(text, raw, length);
		raw += MAX(length, 1);
	}
	pb_strbuf_addf(text, "'");
}

void pb_strbuf_add_json(struct pb_strbuf *text, const char *raw)
{
	pb_strbuf_addf(text, "\"");
	while (*raw) {
		uint32_t code;
		size_t length = decode(raw, &code);

		if (!length)
			pb_strbuf_addf(text, "\\\\x%02x", (unsigned char)*raw);
		else if (is_control(code))
			pb_strbuf_addf(text, "\\u%04" PRIx32, code);
		else if (code == '"' || code == '\\')
			pb_strbuf_addf(text, "\\%c", *raw);
		else
			append(text, raw, length);
		raw += MAX(length, 1);
	}
	pb_strbuf_addf(text, "\"");
}

int pb_strbuf_check(const struct pb_strbuf *text)
{
	if (text->failed)
		return pb_fail(-ENOMEM, "cannot allocate the text of a report; free some memory");
	return 0;
}

void pb_strbuf_free(struct pb_strbuf *text)
{
	free(text->data);
	*text = (struct pb_strbuf){ 0 };
}

struct pb_bandwidth_text pb_bandwidth_human(double bytes_per_second)
{
	static const char *const units[] = { "B/s", "kB/s", "MB/s", "GB/s", "TB/s" };
	double bandwidth = bytes_per_second > 0 ? MIN(bytes_per_second, 1e18) : 0;
	struct pb_bandwidth_text out;
	size_t unit = 0;
	uint64_t tenths;

	for (; bandwidth >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		bandwidth /= 1000;
	tenths = (uint64_t)(bandwidth * 20 + 1) / 2;
	if (tenths >= 1000 || tenths % 10 == 0)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " %s",
			 (uint64_t)(bandwidth * 2 + 1) / 2, units[unit]);
	else
		snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%" PRIu64 " %s", tenths / 10,
			 tenths % 10, units[unit]);
	return out;
}
