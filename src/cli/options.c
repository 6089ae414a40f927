/* SPDX-License-Identifier: MIT */
/*
 * Not getopt_long(): it takes abbreviations, which a new option would break, and it prints its
 * own complaints, which are not JSON.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"
#include "system/scan.h"

#define WORD_MAX 24

/* The edits that turn @a into @b, where swapping two neighbours is one. */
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

/* Returns how many of @words the option takes up, or 0 once it has reported wrong usage. */
static int take_option(const struct pb_option *options, char **words)
{
	const struct pb_option *option = find_option(options, words[0]);
	const char *equals = strchr(words[0], '='), *fault = NULL;

	if (!option)
		return 0;
	if (option->flag && equals)
		fault = "takes no value";
	else if (option->flag)
		*option->flag = true;
	else if (*option->value)
		fault = "is given twice";
	else if (!equals && !words[1])
		fault = "needs a value";
	else
		*option->value = equals ? equals + 1 : words[1];

	if (fault) {
		pb_cli_usage("--%s %s", option->name, fault);
		return 0;
	}
	return option->flag || equals ? 1 : 2;
}

int pb_cli_parse(int argc, char **argv, const struct pb_option *options, int most)
{
	bool only_operands = false;
	int count = 0, step;

	for (int at = 1; at < argc; at += step) {
		char *word = argv[at];

		step = 1;
		if (only_operands || word[0] != '-' || !word[1]) {
			if (count == most) {
				pb_cli_usage("\"%s\" is one operand too many", word);
				return -1;
			}
			argv[++count] = word;
		} else if (!strcmp(word, "--")) {
			only_operands = true;
		} else if (strcmp(word, "--json") != 0) {
			step = take_option(options, argv + at);
			if (!step)
				return -1;
		}
	}
	argv[count + 1] = NULL;
	return count;
}

bool pb_cli_number(const char *option, const char *text, uint64_t least, uint64_t most,
		   uint64_t *value)
{
	const char *rest = text;

	if (pb_scan_number(&rest, 10, value) && !rest[strspn(rest, " \t\r\n")] && *value >= least &&
	    *value <= most)
		return true;
	pb_cli_usage("%s takes one number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", option,
		     least, most, text);
	return false;
}
