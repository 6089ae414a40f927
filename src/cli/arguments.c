/* SPDX-License-Identifier: MIT */
/*
 * The parser of options and operands. getopt_long() is not used: it accepts abbreviations, which
 * a new option would break, and it prints its own errors, which are not JSON.
 */

#include <sys/stat.h>

#include "cli/cli.h"
#include "system/system.h"

#define WORD_MAX 24
#define OPTIONS_MAX 32 /* of one verb */

#define reject(...) (pb_cli_usage(__VA_ARGS__), false)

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

static const struct pb_option *find_option(const struct pb_option *option, const char *word)
{
	const char *nearest = NULL;
	char name[WORD_MAX + 3];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
	for (; option && option->name; option++) {
		if (name[1] == '-' && !strcmp(name + 2, option->name))
			return option;
		pb_cli_nearest(&nearest, name, option->name);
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
static int take_option(const struct pb_option *options, const char **values, char **words)
{
	const struct pb_option *option = find_option(options, words[0]);
	const char *equals = strchr(words[0], '='), *error = NULL;
	const char *value = equals ? equals + 1 : words[1];

	if (!option)
		return 0;
	if (option->flag && equals)
		error = "takes no value";
	else if (option->flag)
		*option->flag = true;
	else if (values[option - options])
		error = "is given twice";
	else if (!value)
		error = "needs a value";
	else if (option->lines)
		pb_strbuf_addf(option->lines, "%s\n", value);
	else
		values[option - options] = value;

	if (error) {
		pb_cli_usage("--%s %s", option->name, error);
		return 0;
	}
	return option->flag || equals ? 1 : 2;
}

static bool store_value(const struct pb_option *option, const char *text)
{
	const char *rest = text;
	char name[WORD_MAX + 3];

	snprintf(name, sizeof(name), "--%s", option->name);
	if (option->size)
		return pb_cli_size(name, text, option->size);
	if (option->duration)
		return pb_cli_duration(name, text, option->duration);
	if (option->value) {
		*option->value = text;
		return true;
	}
	if (pb_scan_number(&rest, 10, option->number) && !rest[strspn(rest, " \t\r\n")] &&
	    *option->number >= option->min && *option->number <= option->max)
		return true;
	return reject("%s takes one number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", name,
		      option->min, option->max, text);
}

/* Matches @operands with the placeholders of the usage line, such as "RING [FILE]". */
static bool check_operands(const struct pb_verb *verb, char **operands)
{
	const char *rest = verb->operands ?: "";

	for (; *operands && *rest; operands++) {
		rest += strcspn(rest, " .");
		if (*rest == '.')
			return true;
		rest += *rest == ' ';
	}
	if (*operands)
		return reject("\"%s\" is one operand too many", *operands);
	return !*rest || *rest == '[' || !verb->missing || reject("%s", verb->missing);
}

/* Values are checked last, since a misplaced word is more often the cause of a bad one. */
bool pb_cli_arguments(const struct pb_verb *verb, char **words)
{
	const char *values[OPTIONS_MAX] = { 0 };
	bool only_operands = false;
	int count = 0, step;

	for (char **word = words; *word; word += step) {
		step = 1;
		if (only_operands || (*word)[0] != '-' || !(*word)[1])
			words[count++] = *word;
		else if (!strcmp(*word, "--"))
			only_operands = true;
		else if (strcmp(*word, "--json") != 0)
			step = take_option(verb->options, values, word);
		if (!step)
			return false;
	}
	words[count] = NULL;

	for (size_t i = 0; i < OPTIONS_MAX; i++)
		if (values[i] && !store_value(&verb->options[i], values[i]))
			return false;
	return check_operands(verb, words);
}

bool pb_cli_owned_name(const char *text)
{
	const char *name;
	uid_t owner;

	return pb_parse_owned_name(&owner, &name, text) != -EINVAL || reject("%s", physbuf_error());
}

bool pb_cli_names_stdout(const char *path)
{
	struct stat link, file, out;

	return !strcmp(path, "-") || (!lstat(path, &link) && S_ISLNK(link.st_mode) &&
				      !stat(path, &file) && !fstat(STDOUT_FILENO, &out) &&
				      out.st_dev == file.st_dev && out.st_ino == file.st_ino);
}

bool pb_cli_duration(const char *what, const char *text, uint64_t *ns)
{
	if (pb_parse_duration(what, text, ns))
		return reject("%s", physbuf_error());
	return *ns || reject("%s is 0; give a time such as 250ms, 2s, 10min or 8h", what);
}

bool pb_cli_size(const char *what, const char *text, uint64_t *size)
{
	if (pb_parse_size(what, text, size))
		return reject("%s", physbuf_error());
	return *size || reject("%s is 0; give at least 1", what);
}
