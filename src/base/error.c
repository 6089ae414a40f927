/* SPDX-License-Identifier: MIT */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[PB_MESSAGE_MAX];

const char *physbuf_error(void)
{
	return message;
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
	saved->number = errno;
	memcpy(saved->message, message, strlen(message) + 1);
}

void pb_error_restore(const struct pb_saved_error *saved)
{
	memcpy(message, saved->message, strlen(saved->message) + 1);
	errno = saved->number;
}
