/* SPDX-License-Identifier: MIT */
/* What the verbs of the command share. */
#pragma once

#include "explain/explain.h"
#include "source/reserved/reserved.h"

enum pb_exit {
	PB_EXIT_OK,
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
int pb_cli_ls(int argc, char **argv);
int pb_cli_rm(int argc, char **argv);
int pb_cli_top(int argc, char **argv);
int pb_cli_record(int argc, char **argv);
int pb_cli_replay(int argc, char **argv);

/* Options */

/* "--name" sets *@flag; or "--name VALUE" and "--name=VALUE" set *@value, which starts as NULL. */
struct pb_option {
	const char *name;
	bool *flag;
	const char **value;
	struct pb_strbuf
		*lines; /* instead, for an option that repeats: gets each value as a line */
};

/*
 * pb_cli_parse() - Remove --json and the @options, a list that ends with { 0 }, from @argv.
 *
 * The operands move to argv[1] onwards. main() has already handled --help.
 *
 * Return: the number of operands, or -1 after reporting a usage error, such as more than @max.
 */
int pb_cli_parse(int argc, char **argv, const struct pb_option *options, int max);

/* pb_cli_number() - Parse the decimal value of @option. Returns false after a usage error. */
bool pb_cli_number(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *value);

/* pb_cli_size() - The same for a size, which must not be 0. */
bool pb_cli_size(const char *option, const char *text, uint64_t *size);

/* pb_cli_owned_name() - The same for an operand that is "NAME" or "USER/NAME". */
bool pb_cli_owned_name(const char *text);

/* pb_cli_nearest() - Set *@nearest to @candidate if that is the best match so far for @typed. */
void pb_cli_nearest(const char **nearest, const char *typed, const char *candidate);

/* Output */

struct pb_cli {
	const char *verb;	  /* NULL until one is known */
	bool json;		  /* standard output gets one JSON object, even after a failure */
	bool colour;		  /* standard output may have colour */
	bool data;		  /* standard output carries data, so JSON goes to standard error */
	unsigned int max_columns; /* if set, fields wrap there even without a terminal */
};

extern struct pb_cli pb_cli;

/* pb_cli_fail() - Report @error, a negative errno, and physbuf_error(). Returns PB_EXIT_FAILED. */
int pb_cli_fail(int error);

/* pb_cli_usage() - Report a usage error. Returns PB_EXIT_USAGE. */
int pb_cli_usage(const char *format, ...) PB_PRINTF(1, 2);

/* pb_cli_warn() - Print a line on standard error, escaped, unless the JSON goes there. */
void pb_cli_warn(const char *format, ...) PB_PRINTF(1, 2);

/* pb_cli_print() - Print and free @text. Returns @status, unless some of the text was lost. */
int pb_cli_print(struct pb_strbuf *text, int status);

/* pb_cli_field() - Append a line with @label and a value, which is escaped. */
void pb_cli_field(struct pb_strbuf *out, const char *label, const char *format, ...)
	PB_PRINTF(3, 4);

/* pb_cli_json_reservation() - Add the address, size and spec of @reservation to the open object. */
void pb_cli_json_reservation(struct pb_json *json, const struct pb_reservation *reservation);

/* pb_cli_json_seconds() - Add a duration, or null for 0, which means that a step was skipped. */
void pb_cli_json_seconds(struct pb_json *json, const char *key, double seconds);

/* pb_cli_json_throughput() - Add @size, @seconds and their quotient to the open object. */
void pb_cli_json_throughput(struct pb_json *json, uint64_t size, double seconds);

/* pb_cli_style() - How to lay text out for standard output. */
struct pb_style pb_cli_style(void);

/* pb_cli_progress() - Replace the progress line, if standard error is a terminal. */
void pb_cli_progress(const char *format, ...) PB_PRINTF(1, 2);
void pb_cli_progress_end(void);

/* pb_cli_progress_due() - Whether a tenth of a second has passed since this last returned true. */
bool pb_cli_progress_due(void);
