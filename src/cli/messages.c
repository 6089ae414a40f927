/* SPDX-License-Identifier: MIT */
/* Errors, warnings and the progress line. */
#include <sys/ioctl.h>

#include "cli/cli.h"
#include "explain/explain.h"

#define MAX_COLUMNS 100

struct pb_cli pb_cli;

/* The width to use on the terminal at @fd, or 0 if @fd is not a terminal. */
static unsigned int terminal_columns(int fd)
{
	struct winsize window;

	if (ioctl(fd, TIOCGWINSZ, &window))
		return 0;
	return window.ws_col ? MIN(window.ws_col, MAX_COLUMNS) : 80;
}

struct pb_style pb_cli_style(void)
{
	unsigned int columns = terminal_columns(STDOUT_FILENO);

	if (pb_cli.max_columns && (!columns || columns > pb_cli.max_columns))
		columns = pb_cli.max_columns;
	return (struct pb_style){ pb_cli.colour, columns };
}

static void print_json_error(const char *code, const char *message)
{
	struct pb_json json = { 0 };

	pb_json_object(&json, NULL);
	pb_json_object(&json, "error");
	pb_json_string(&json, "code", code);
	pb_json_string(&json, "message", message);
	pb_json_end_object(&json);
	pb_json_end_object(&json);
	fputs(json.text.failed ?
		      "{\"error\": {\"code\": \"ENOMEM\", \"message\": \"out of memory\"}}\n" :
		      json.text.data,
	      pb_cli.data ? stderr : stdout);
	pb_strbuf_free(&json.text);
}

void pb_cli_warn(const char *format, ...)
{
	struct pb_strbuf safe = { 0 };
	char message[PB_MESSAGE_MAX];
	va_list arguments;

	if (pb_cli.json && pb_cli.data)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	pb_strbuf_add_escaped(&safe, message);
	fprintf(stderr, "physbuf: %s\n", safe.failed ? "out of memory" : pb_strbuf_string(&safe));
	pb_strbuf_free(&safe);
}

static void print_error(const char *code, const char *message)
{
	if (pb_cli.json)
		print_json_error(code, message);
	pb_cli_warn("%s", message);
}

int pb_cli_fail(int error)
{
	print_error(pb_errno_name(-error) ?: "EIO", physbuf_error());
	return PB_EXIT_FAILED;
}

int pb_cli_usage(const char *format, ...)
{
	char message[PB_MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	print_error("usage", message);
	if (!pb_cli.json)
		fprintf(stderr, "Try 'physbuf %s%s--help'.\n", pb_cli.verb ?: "",
			pb_cli.verb ? " " : "");
	return PB_EXIT_USAGE;
}

/* The line is cleared with spaces, because a simple serial console has no escape sequences. */
void pb_cli_progress(const char *format, ...)
{
	unsigned int columns = terminal_columns(STDERR_FILENO);
	char line[MAX_COLUMNS];
	va_list arguments;

	if (!columns)
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	fprintf(stderr, "\r%-*.*s", (int)columns - 1, (int)columns - 1, line);
}

void pb_cli_progress_end(void)
{
	unsigned int columns = terminal_columns(STDERR_FILENO);

	if (columns)
		fprintf(stderr, "\r%*s\r", (int)columns - 1, "");
}

bool pb_cli_progress_due(void)
{
	static uint64_t last_ns;

	if (pb_seconds_since(last_ns) < 0.1)
		return false;
	last_ns = pb_now_ns();
	return true;
}
