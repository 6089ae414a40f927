/* SPDX-License-Identifier: MIT */
/*
 * A growing string buffer, with the quoting that stops a path or a process name from being
 * interpreted as an escape sequence or a command.
 */
#pragma once

#include <stdarg.h>

#include "base/util.h"

/* Initialise it as { 0 }. An allocation failure is sticky, so one check at the end is enough. */
struct pb_strbuf {
	char *data;
	size_t length, capacity;
	bool failed;
};

/* pb_strbuf_addf() - Append, as printf() would. No argument may point into @text. */
void pb_strbuf_addf(struct pb_strbuf *text, const char *format, ...) PB_PRINTF(2, 3);
void pb_strbuf_vaddf(struct pb_strbuf *text, const char *format, va_list arguments) PB_PRINTF(2, 0);

/* pb_strbuf_add_escaped() - Append @raw, with \xNN for control characters and invalid UTF-8. */
void pb_strbuf_add_escaped(struct pb_strbuf *text, const char *raw);

/* pb_strbuf_add_shell() - Append @raw as one word for a shell, quoted only if it needs to be. */
void pb_strbuf_add_shell(struct pb_strbuf *text, const char *raw);

/* pb_strbuf_add_json() - Append @raw as a JSON string. Invalid UTF-8 becomes the text \xNN. */
void pb_strbuf_add_json(struct pb_strbuf *text, const char *raw);

/* pb_strbuf_check() - Fail with -ENOMEM if any text was lost. */
int pb_strbuf_check(const struct pb_strbuf *text);

/* pb_strbuf_free() - Free the contents of @text, which can then be used again. */
void pb_strbuf_free(struct pb_strbuf *text);

static inline const char *pb_strbuf_string(const struct pb_strbuf *text)
{
	return text->data ? text->data : "";
}

struct pb_bandwidth_text {
	char text[32];
};

struct pb_bandwidth_text pb_bandwidth_human(double bytes_per_second);

/* A string such as "13.8 MB/s", in decimal units in any locale. It lasts for the statement. */
#define PB_BANDWIDTH(bytes_per_second) (pb_bandwidth_human(bytes_per_second).text)
