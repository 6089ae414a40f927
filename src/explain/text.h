/* SPDX-License-Identifier: MIT */
/*
 * Text that grows, and the quoting that keeps a path or a process name from being taken for an
 * escape sequence or a command.
 */
#pragma once

#include <stdarg.h>

#include "base/util.h"

/* Starts as { 0 }. A failure to grow is remembered, so that one check at the end is enough. */
struct pb_text {
	char *data;
	size_t length, room;
	bool failed;
};

/* pb_say() - Append, as printf() would. No argument may point into @text. */
void pb_say(struct pb_text *text, const char *format, ...) PB_PRINTF(2, 3);
void pb_vsay(struct pb_text *text, const char *format, va_list arguments) PB_PRINTF(2, 0);

/* pb_say_safe() - Append @raw, with \xNN for each byte of a control or of invalid UTF-8. */
void pb_say_safe(struct pb_text *text, const char *raw);

/* pb_say_shell() - Append @raw as one word for a shell, quoted only if it needs to be. */
void pb_say_shell(struct pb_text *text, const char *raw);

/* pb_say_json() - Append @raw as a JSON string. A byte of invalid UTF-8 becomes the text \xNN. */
void pb_say_json(struct pb_text *text, const char *raw);

/* pb_text_check() - -ENOMEM, with a message, if anything was lost. */
int pb_text_check(const struct pb_text *text);

/* pb_text_free() - Leave @text empty, and fit to use again. */
void pb_text_free(struct pb_text *text);

static inline const char *pb_text_string(const struct pb_text *text)
{
	return text->data ? text->data : "";
}

struct pb_rate_text {
	char text[32];
};

struct pb_rate_text pb_rate_human(double bytes_per_second);

/* For "%s", valid to the end of the statement: "13.8 MB/s", in decimal units and in any locale. */
#define PB_RATE(rate) (pb_rate_human(rate).text)
