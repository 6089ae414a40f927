/* SPDX-License-Identifier: MIT */
/* Failures and wrong usage. */
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "cli/cli.h"

struct pb_cli pb_cli;

int pb_cli_fail(int error)
{
	(void)error;
	fprintf(stderr, "physbuf: %s\n", physbuf_error());
	return PB_EXIT_FAILED;
}

int pb_cli_usage(const char *format, ...)
{
	char message[PB_MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	fprintf(stderr, "physbuf: %s\n", message);
	return PB_EXIT_USAGE;
}
