/* SPDX-License-Identifier: MIT */
/* Results, errors and progress. A result's text and JSON are built together, and one is printed. */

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

static struct pb_json *json(struct pb_out *out)
{
	if (!out->json.depth)
		pb_json_object(&out->json, NULL);
	return &out->json;
}

static struct pb_strbuf *text(struct pb_out *out)
{
	return out->labelled ? &out->line : &out->text;
}

void out_label_end(struct pb_out *out)
{
	if (out->labelled) {
		struct pb_style style = pb_cli_style();

		pb_print_field(&out->text, out->label, &out->line, &style);
	}
	out->labelled = false;
}

void out_label(struct pb_out *out, const char *label)
{
	out_label_end(out);
	snprintf(out->label, sizeof(out->label), "%.*s", (int)strcspn(label, "\t"), label);
	out->labelled = true;
}

/* Starts or ends a labelled line, as @pattern says. Returns what follows its label. */
static const char *take_label(struct pb_out *out, const char *pattern)
{
	const char *tab = strchr(pattern, '\t');

	if (tab)
		out_label(out, pattern);
	else if (strchr(pattern, '\n'))
		out_label_end(out);
	return tab ? tab + 1 : pattern;
}

void out_text(struct pb_out *out, const char *format, ...)
{
	va_list arguments;

	format = take_label(out, format);
	va_start(arguments, format);
	pb_strbuf_vaddf(text(out), format, arguments);
	va_end(arguments);
}

/* @value is NULL for null or false. */
static void show(struct pb_out *out, const char *pattern, const char *value)
{
	struct pb_strbuf safe = { 0 };
	const char *brace, *bar;
	char *close;
	int width;

	if (!pattern)
		return;
	pattern = take_label(out, pattern);
	bar = strchrnul(pattern, '|');
	if (!value) {
		pb_strbuf_addf(text(out), "%s", *bar ? bar + 1 : "");
		return;
	}
	brace = pattern + strcspn(pattern, "{|");
	pb_strbuf_addf(text(out), "%.*s", (int)(brace - pattern), pattern);
	if (brace == bar)
		return;
	width = (int)strtol(brace + 1, &close, 10);
	pb_strbuf_add_escaped(&safe, value);
	pb_strbuf_addf(text(out), "%*s%.*s", width, pb_strbuf_string(&safe), (int)(bar - close - 1),
		       close + 1);
	out->text.failed |= safe.failed;
	pb_strbuf_free(&safe);
}

PB_PRINTF(4, 5)
static void show_number(struct pb_out *out, const char *pattern, bool known, const char *format,
			...)
{
	va_list arguments;
	char number[32];

	va_start(arguments, format);
	vsnprintf(number, sizeof(number), format, arguments);
	va_end(arguments);
	show(out, pattern, known ? number : NULL);
}

void out_string(struct pb_out *out, const char *key, const char *value, const char *pattern)
{
	pb_json_string(json(out), key, value);
	show(out, pattern, value);
}

void out_bool(struct pb_out *out, const char *key, bool value, const char *pattern)
{
	pb_json_bool(json(out), key, value);
	show(out, pattern, value ? "" : NULL);
}

void out_uint(struct pb_out *out, const char *key, uint64_t value, const char *pattern)
{
	pb_json_uint_unless(json(out), key, value, OUT_NULL);
	show_number(out, pattern, value != OUT_NULL, "%" PRIu64, value);
}

void out_index(struct pb_out *out, const char *key, int value, const char *pattern)
{
	out_uint(out, key, value < 0 ? OUT_NULL : (uint64_t)value, pattern);
}

void out_size(struct pb_out *out, const char *key, uint64_t value, const char *pattern)
{
	out_uint(out, key, value, NULL);
	show(out, pattern, value != OUT_NULL ? PB_SIZE(value) : NULL);
}

void out_address(struct pb_out *out, const char *key, uint64_t value, const char *pattern)
{
	pb_json_address(json(out), key, value);
	show_number(out, pattern, true, "%#" PRIx64, value);
}

void out_double(struct pb_out *out, const char *key, double value, const char *pattern)
{
	pb_json_double(json(out), key, value);
	show_number(out, pattern, true, "%.2f", value);
}

void out_seconds(struct pb_out *out, const char *key, double value, const char *pattern)
{
	if (value > 0)
		pb_json_double(json(out), key, value);
	else
		pb_json_null(json(out), key);
	show_number(out, pattern, value > 0, "%.1f ms", value * 1e3);
}

void out_bandwidth(struct pb_out *out, const char *key, double value, const char *pattern)
{
	out_uint(out, key, (uint64_t)MIN(value, (double)INT64_MAX), NULL);
	show(out, pattern, PB_BANDWIDTH(value));
}

void out_object(struct pb_out *out, const char *key)
{
	pb_json_object(json(out), key);
	out->arrays <<= 1;
}

void out_array(struct pb_out *out, const char *key)
{
	pb_json_array(json(out), key);
	out->arrays = out->arrays << 1 | 1;
}

void out_end(struct pb_out *out)
{
	(out->arrays & 1 ? pb_json_end_array : pb_json_end_object)(&out->json);
	out->arrays >>= 1;
}

void out_throughput(struct pb_out *out, const char *done, uint64_t size, double seconds)
{
	bool shown = isatty(STDERR_FILENO) && !pb_cli.data;

	out_text(out, "%s", shown ? done : "");
	out_size(out, "size", size, shown ? " {}" : NULL);
	out_double(out, "seconds", seconds, shown ? " in {} s" : NULL);
	out_bandwidth(out, "bytes_per_second", (double)size / seconds, shown ? ", at {}\n" : NULL);
}

int out_flush(struct pb_out *out)
{
	const struct pb_strbuf *result = pb_cli.json ? &out->json.text : &out->text;
	int ret;

	out_label_end(out);
	while (out->json.depth)
		out_end(out);
	ret = pb_strbuf_check(&out->text) ?: pb_strbuf_check(&out->json.text);
	if (!ret)
		fputs(pb_strbuf_string(result), pb_cli.data ? stderr : stdout);
	out_free(out);
	return ret;
}

void out_free(struct pb_out *out)
{
	pb_strbuf_free(&out->json.text);
	pb_strbuf_free(&out->text);
	pb_strbuf_free(&out->line);
	*out = (struct pb_out){ 0 };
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
	struct pb_out out = { 0 };

	out_object(&out, "error");
	out_string(&out, "code", code, NULL);
	out_string(&out, "message", message, NULL);
	/* A flush that fails replaces physbuf_error(), so the line comes first. */
	pb_cli_warn("%s", message);
	if (out_flush(&out) && pb_cli.json)
		fputs("{\"error\": {\"code\": \"ENOMEM\", \"message\": \"out of memory\"}}\n",
		      pb_cli.data ? stderr : stdout);
}

int pb_cli_fail(int error)
{
	/* musl, and glibc before 2.32, have no strerrorname_np(). */
	static const char *const names[] = {
#define NAME(number) [number] = #number
#include "errno_names.inc"
	};

	print_error(((size_t)-error < ARRAY_SIZE(names) ? names[-error] : NULL) ?: "EIO",
		    physbuf_error());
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

/* 0 in a background job, whose progress would overwrite the shell's prompt. */
static unsigned int progress_columns(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp() ? 0 : terminal_columns(STDERR_FILENO);
}

/* The line is cleared with spaces, because a simple serial console has no escape sequences. */
void pb_cli_progress(const char *format, ...)
{
	unsigned int columns = progress_columns();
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
	unsigned int columns = progress_columns();

	if (columns)
		fprintf(stderr, "\r%*s\r", (int)columns - 1, "");
}
