/* SPDX-License-Identifier: MIT */
/*
 * Text that grows, and the quoting that keeps a path or a process name from being taken for an
 * escape sequence or a command.
 */
#pragma once

#include <stdarg.h>

#include "base/util.h"

/* Starts as { 0 }. A failure to grow is remembered, so that one check at the end is enough. */
struct pb_strbuf {
	char *data;
	size_t length, room;
	bool failed;
};

/* pb_strbuf_addf() - Append, as printf() would. No argument may point into @text. */
void pb_strbuf_addf(struct pb_strbuf *text, const char *format, ...) PB_PRINTF(2, 3);
void pb_strbuf_vaddf(struct pb_strbuf *text, const char *format, va_list arguments) PB_PRINTF(2, 0);

/* pb_strbuf_add_escaped() - Append @raw, with \xNN for each byte of a control or of invalid UTF-8.
 */
void pb_strbuf_add_escaped(struct pb_strbuf *text, const char *raw);

/* pb_strbuf_add_shell() - Append @raw as one word for a shell, quoted only if it needs to be. */
void pb_strbuf_add_shell(struct pb_strbuf *text, const char *raw);

/* pb_strbuf_add_json() - Append @raw as a JSON string. A byte of invalid UTF-8 becomes the text
 * \xNN. */
void pb_strbuf_add_json(struct pb_strbuf *text, const char *raw);

/* pb_strbuf_check() - -ENOMEM, with a message, if anything was lost. */
int pb_strbuf_check(const struct pb_strbuf *text);

/* pb_strbuf_free() - Leave @text empty, and fit to use again. */
void pb_strbuf_free(struct pb_strbuf *text);

static inline const char *pb_strbuf_string(const struct pb_strbuf *text)
{
	return text->data ? text->data : "";
}

struct pb_rate_text {
	char text[32];
};

struct pb_rate_text pb_rate_human(double bytes_per_second);

/* For "%s", valid to the end of the statement: "13.8 MB/s", in decimal units and in any locale. */
#define PB_RATE(rate) (pb_rate_human(rate).text)
