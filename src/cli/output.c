/* SPDX-License-Identifier: MIT */
/* What the command prints: results, failures and wrong usage. */
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "cli/cli.h"

#define WIDEST 100

struct pb_cli pb_cli;

unsigned int pb_cli_columns(int fd)
{
	struct winsize window;

	if (ioctl(fd, TIOCGWINSZ, &window))
		return 0;
	return window.ws_col ? MIN(window.ws_col, WIDEST) : 80;
}

struct pb_style pb_cli_style(void)
{
	return (struct pb_style){ pb_cli.colour, pb_cli_columns(STDOUT_FILENO) };
}

void pb_cli_field(struct pb_strbuf *out, const char *label, const char *format, ...)
{
	struct pb_style style = pb_cli_style();
	struct pb_strbuf value = { 0 };
	va_list arguments;

	va_start(arguments, format);
	pb_strbuf_vaddf(&value, format, arguments);
	va_end(arguments);
	pb_end_field(out, label, &value, &style);
}

void pb_cli_put_seconds(struct pb_json *json, const char *key, double seconds)
{
	if (seconds > 0)
		pb_json_double(json, key, seconds);
	else
		pb_json_null(json, key);
}

static FILE *results(void)
{
	return pb_cli.data ? stderr : stdout;
}

int pb_cli_print(struct pb_strbuf *text, int status)
{
	int ret = pb_strbuf_check(text);

	if (!ret)
		fputs(pb_strbuf_string(text), results());
	pb_strbuf_free(text);
	return ret ? pb_cli_fail(ret) : status;
}

static void complain_in_json(const char *code, const char *message)
{
	struct pb_json json = { 0 };

	pb_json_object(&json, NULL);
	pb_json_object(&json, "error");
	pb_json_string(&json, "code", code);
	pb_json_string(&json, "message", message);
	pb_json_end_object(&json);
	pb_json_end_object(&json);
	fputs(json.text.failed ?
		      "{\"error\": {\"code\": \"ENOMEM\", \"message\": \"no memory is left\"}}\n" :
		      json.text.data,
	      results());
	pb_strbuf_free(&json.text);
}

static void complain(const char *code, const char *message)
{
	struct pb_strbuf safe = { 0 };

	if (pb_cli.json)
		complain_in_json(code, message);
	if (pb_cli.json && pb_cli.data)
		return;
	pb_strbuf_add_escaped(&safe, message);
	fprintf(stderr, "physbuf: %s\n",
		safe.failed ? "no memory is left" : pb_strbuf_string(&safe));
	pb_strbuf_free(&safe);
}

int pb_cli_fail(int error)
{
	complain(strerrorname_np(-error) ?: "EIO", physbuf_error());
	return PB_EXIT_FAILED;
}

int pb_cli_usage(const char *format, ...)
{
	char message[PB_MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	complain("usage", message);
	if (!pb_cli.json)
		fprintf(stderr, "Try 'physbuf %s%s--help'.\n", pb_cli.verb ?: "",
			pb_cli.verb ? " " : "");
	return PB_EXIT_USAGE;
}

/* Padded with spaces, which the simplest serial console understands. */
void pb_cli_progress(const char *format, ...)
{
	unsigned int columns = pb_cli_columns(STDERR_FILENO);
	char line[WIDEST];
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
	unsigned int columns = pb_cli_columns(STDERR_FILENO);

	if (columns)
		fprintf(stderr, "\r%*s\r", (int)columns - 1, "");
}
