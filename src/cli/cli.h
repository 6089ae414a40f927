/* SPDX-License-Identifier: MIT */
/* What the verbs of the command share. */
#pragma once

#include "explain/report.h"
#include "source/source.h"

enum pb_exit {
	PB_EXIT_FINE,
	PB_EXIT_FAILED, /* or a problem was found */
	PB_EXIT_USAGE,
};

/* Each gets its own name as argv[0], and returns the exit status. main() checks stdout. */
int pb_cli_info(int argc, char **argv);
int pb_cli_why(int argc, char **argv);
int pb_cli_doctor(int argc, char **argv);
int pb_cli_reserve(int argc, char **argv);
int pb_cli_copy(int argc, char **argv);
int pb_cli_bench(int argc, char **argv);

/* Options */

/* "--name" sets *@flag; or "--name VALUE" and "--name=VALUE" set *@value, which starts as NULL. */
struct pb_option {
	const char *name;
	bool *flag;
	const char **value;
};

/*
 * pb_cli_parse() - Take the @options, a list that ends with { 0 }, and --json out of @argv.
 *
 * The operands move to argv[1] onwards. main() has dealt with --help.
 *
 * Return: how many there are; or -1 once it has reported wrong usage, such as more than @most.
 */
int pb_cli_parse(int argc, char **argv, const struct pb_option *options, int most);

/* pb_cli_number() - Read the decimal value of @option. False once it has reported wrong usage. */
bool pb_cli_number(const char *option, const char *text, uint64_t least, uint64_t most,
		   uint64_t *value);

/* pb_cli_nearest() - Keep in *@nearest the @candidate that @typed most likely misspells, if any. */
void pb_cli_nearest(const char **nearest, const char *typed, const char *candidate);

/* Output */

struct pb_cli {
	const char *verb; /* NULL until one is known */
	bool json;	  /* standard output gets one JSON object, even after a failure */
	bool colour;	  /* standard output may have colour */
	bool data;	  /* standard output carries data, so JSON goes to standard error */
};

extern struct pb_cli pb_cli;

/* pb_cli_fail() - Report @error, a negative errno, and physbuf_error(). Gives PB_EXIT_FAILED. */
int pb_cli_fail(int error);

/* pb_cli_usage() - Report wrong usage. Gives PB_EXIT_USAGE. */
int pb_cli_usage(const char *format, ...) PB_PRINTF(1, 2);

/* pb_cli_print() - Print and free @text. Gives @status, unless some of the text was lost. */
int pb_cli_print(struct pb_strbuf *text, int status);

/* pb_cli_field() - Append a line of @label and a value, which may hold any bytes. */
void pb_cli_field(struct pb_strbuf *out, const char *label, const char *format, ...)
	PB_PRINTF(3, 4);

/* pb_cli_put_seconds() - A time; null for 0, which stands for a step that was not taken. */
void pb_cli_put_seconds(struct pb_json *json, const char *key, double seconds);

/* pb_cli_style() - How to lay text out for standard output. */
struct pb_style pb_cli_style(void);

/* pb_cli_columns() - The width to fill on the terminal at @fd, or 0 if it is none. */
unsigned int pb_cli_columns(int fd);

/* pb_cli_progress() - Replace the line of progress, if standard error is a terminal. */
void pb_cli_progress(const char *format, ...) PB_PRINTF(1, 2);
void pb_cli_progress_end(void);

/* Buffers */

/* pb_cli_spec() - Parse an operand. False once it has reported wrong usage. */
bool pb_cli_spec(struct pb_spec *spec, const char *text);

/* pb_cli_size() - Likewise the value of @option, which may not be 0. */
bool pb_cli_size(const char *option, const char *text, uint64_t *size);
