/* SPDX-License-Identifier: MIT */
/*
 * The parser of options and operands. getopt_long() is not used: it accepts abbreviations, which
 * a new option would break, and it prints its own errors, which are not JSON.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

#define WORD_MAX 24

/* The edit distance from @a to @b. Swapping two adjacent letters counts as one edit. */
static size_t distance(const char *a, const char *b)
{
	size_t rows = strlen(a), columns = strlen(b), d[WORD_MAX + 1][WORD_MAX + 1];

	if (rows > WORD_MAX || columns > WORD_MAX)
		return WORD_MAX;
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				d[i][j] = i + j;
				continue;
			}
			d[i][j] = MIN(MIN(d[i - 1][j], d[i][j - 1]) + 1,
				      d[i - 1][j - 1] +
					      (tolower((unsigned char)a[i - 1]) != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
		}
	}
	return d[rows][columns];
}

void pb_cli_nearest(const char **nearest, const char *typed, const char *candidate)
{
	size_t length = strlen(candidate), edits;
	bool begins;

	typed += strspn(typed, "-");
	edits = distance(typed, candidate);
	begins = *typed && !strncmp(typed, candidate, MIN(strlen(typed), length));
	if ((begins || edits <= MIN(length / 2, 2)) &&
	    (!*nearest || edits < distance(typed, *nearest)))
		*nearest = candidate;
}

static const struct pb_option *find_option(const struct pb_option *options, const char *word)
{
	const char *nearest = NULL;
	char name[WORD_MAX + 3];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
	for (; options->name; options++) {
		if (name[1] == '-' && !strcmp(name + 2, options->name))
			return options;
		pb_cli_nearest(&nearest, name, options->name);
	}
	pb_cli_nearest(&nearest, name, "json");
	pb_cli_nearest(&nearest, name, "help");
	if (nearest)
		pb_cli_usage("there is no option %s; did you mean --%s?", word, nearest);
	else
		pb_cli_usage("there is no option %s", word);
	return NULL;
}

/* Returns how many of @words the option consumes, or 0 after reporting a usage error. */
static int parse_option(const struct pb_option *options, char **words)
{
	const struct pb_option *option = find_option(options, words[0]);
	const char *equals = strchr(words[0], '='), *error = NULL;

	if (!option)
		return 0;
	if (option->flag && equals)
		error = "takes no value";
	else if (option->flag)
		*option->flag = true;
	else if (option->value && *option->value)
		error = "is given twice";
	else if (!equals && !words[1])
		error = "needs a value";
	else if (option->value)
		*option->value = equals ? equals + 1 : words[1];
	else
		pb_strbuf_addf(option->lines, "%s\n", equals ? equals + 1 : words[1]);

	if (error) {
		pb_cli_usage("--%s %s", option->name, error);
		return 0;
	}
	return option->flag || equals ? 1 : 2;
}

int pb_cli_parse(int argc, char **argv, const struct pb_option *options, int max)
{
	bool only_operands = false;
	int count = 0, step;

	for (int at = 1; at < argc; at += step) {
		char *word = argv[at];

		step = 1;
		if (only_operands || word[0] != '-' || !word[1]) {
			if (count == max) {
				pb_cli_usage("\"%s\" is one operand too many", word);
				return -1;
			}
			argv[++count] = word;
		} else if (!strcmp(word, "--")) {
			only_operands = true;
		} else if (strcmp(word, "--json") != 0) {
			step = parse_option(options, argv + at);
			if (!step)
				return -1;
		}
	}
	argv[count + 1] = NULL;
	return count;
}

bool pb_cli_number(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *value)
{
	const char *rest = text;

	if (pb_scan_number(&rest, 10, value) && !rest[strspn(rest, " \t\r\n")] && *value >= min &&
	    *value <= max)
		return true;
	pb_cli_usage("%s takes one number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", option, min,
		     max, text);
	return false;
}

bool pb_cli_owned_name(const char *text)
{
	const char *name;
	uid_t owner;

	if (pb_parse_owned_name(&owner, &name, text) != -EINVAL)
		return true;
	pb_cli_usage("%s", physbuf_error());
	return false;
}

bool pb_cli_size(const char *option, const char *text, uint64_t *size)
{
	if (pb_parse_size(option, text, size))
		pb_cli_usage("%s", physbuf_error());
	else if (!*size)
		pb_cli_usage("%s is 0; give at least 1", option);
	else
		return true;
	return false;
}
