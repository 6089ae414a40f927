/* SPDX-License-Identifier: MIT */
#include "base/base.h"

#include <stdio.h>

static _Thread_local char message[PB_MESSAGE_MAX];

/* A message that has not been formatted yet. If @format is not NULL, it replaces the one above. */
static _Thread_local struct {
	pb_message_formatter *format;
	uint64_t first, second;
} deferred;

const char *physbuf_error(void)
{
	if (deferred.format)
		deferred.format(deferred.first, deferred.second);
	return message;
}

int pb_fail_deferred(int error, pb_message_formatter *format, uint64_t first, uint64_t second)
{
	deferred = (typeof(deferred)){ format, first, second };
	return error;
}

void pb_set_message(const char *format, ...)
{
	struct pb_saved_error next; /* not in place: the old message may be an argument */
	va_list args;

	next.number = errno;
	va_start(args, format);
	vsnprintf(next.message, sizeof(next.message), format, args);
	va_end(args);
	pb_error_restore(&next);
}

void pb_error_save(struct pb_saved_error *saved)
{
	const char *text = physbuf_error();

	saved->number = errno;
	memcpy(saved->message, text, strlen(text) + 1);
}

void pb_error_restore(const struct pb_saved_error *saved)
{
	memcpy(message, saved->message, strlen(saved->message) + 1);
	deferred.format = NULL;
	errno = saved->number;
}
