/* SPDX-License-Identifier: MIT */
#include "setup/bootloader.h"

#include <string.h>

#include "base/error.h"

#define BLANK " \t\r"
#define DIGITS "0123456789"
#define NAME DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* In the order in which GRUB's scripts join them. */
static const char *const variables[] = { "GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT" };

/* A fixed buffer. @full records that some text did not fit. */
struct text {
	char bytes[PB_BOOT_LINE_MAX];
	size_t length;
	bool full;
};

/* The shell and GRUB quote alike, but differ in how much of a word a '$' consumes. */
struct lexer {
	const char *at;
	const struct text *values; /* of variables[], for the shell; NULL for GRUB */
};

static void append(struct text *text, const char *bytes, size_t length)
{
	text->full |= length >= sizeof(text->bytes) - text->length;
	if (text->full)
		return;
	memcpy(text->bytes + text->length, bytes, length);
	text->length += length;
	text->bytes[text->length] = '\0';
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static int find_variable(const char *name, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (strlen(variables[i]) == length && !memcmp(variables[i], name, length))
			return (int)i;
	return -1;
}

static int fail_on_syntax(const struct lexer *lexer)
{
	return pb_fail(-EINVAL,
		       "%s gives \"%.*s\" a special meaning, so what reaches the kernel is "
		       "unknown; quote or escape it",
		       lexer->values ? "the shell" : "GRUB", (int)MIN(strcspn(lexer->at, "\n"), 24),
		       lexer->at);
}

/* Variables other than GRUB's two are assumed to be unset, as the tail of a memmap= always is. */
static int expand(struct lexer *lexer, struct text *word)
{
	static const char script[] = "/usr/sbin/grub-mkconfig";
	bool braces = lexer->at[1] == '{', shell = lexer->values;
	const char *name = lexer->at + 1 + braces;
	size_t length = strspn(name, is_one_of(*name, DIGITS) ? DIGITS : NAME);
	int variable;

	if (shell && !braces && is_one_of(*name, DIGITS))
		length = 1;
	if (!length || (braces && name[length] != '}'))
		return fail_on_syntax(lexer);
	lexer->at = name + length + braces;

	variable = find_variable(name, length);
	if (shell && variable >= 0)
		append(word, lexer->values[variable].bytes, lexer->values[variable].length);
	else if (shell && length == 1 && *name == '0')
		append(word, script, strlen(script));
	return 0;
}

static void unescape(struct lexer *lexer, char quote, struct text *word)
{
	const char *next = lexer->at + 1;

	if (!*next || (quote && !is_one_of(*next, lexer->values ? "$\"\\\n`" : "$\"\\\n"))) {
		append(word, lexer->at++, 1);
		return;
	}
	if (*next != '\n')
		append(word, next, 1);
	lexer->at += 2;
}

static int read_word(struct lexer *lexer, struct text *word)
{
	const char *special = lexer->values ? "|&<>()" : "|&<>{}";
	char quote = 0;
	int ret = 0;

	*word = (struct text){ 0 };
	while (!ret && *lexer->at && (quote || !is_one_of(*lexer->at, BLANK "\n;"))) {
		char c = *lexer->at;

		if (quote ? c == quote : is_one_of(c, "'\"")) {
			quote ^= c;
			lexer->at++;
		} else if (quote != '\'' && c == '\\') {
			unescape(lexer, quote, word);
		} else if (quote != '\'' && c == '$') {
			ret = expand(lexer, word);
		} else if ((!quote && is_one_of(c, special)) ||
			   (quote != '\'' && c == '`' && lexer->values)) {
			ret = fail_on_syntax(lexer);
		} else {
			append(word, lexer->at++, 1);
		}
	}

	if (!ret && quote)
		return pb_fail(-EINVAL, "a %c is never closed, which %s rejects; close it", quote,
			       lexer->values ? "the shell" : "GRUB");
	return ret;
}

static bool at_command_end(struct lexer *lexer)
{
	lexer->at += strspn(lexer->at, BLANK);
	return !*lexer->at || is_one_of(*lexer->at, "\n;#");
}

/* GRUB quotes each word again when it passes it to the kernel. */
static void pass_word(struct text *line, const char *word)
{
	bool spaced = strchr(word, ' ');

	append(line, " ", line->length > 0);
	append(line, "\"", spaced);
	for (; *word; word++) {
		append(line, "\\", is_one_of(*word, "\\'\""));
		append(line, word, 1);
	}
	append(line, "\"", spaced);
}

static int evaluate_grub(const char *arguments, struct text *line)
{
	struct lexer lexer = { .at = arguments };
	struct text word;

	while (!at_command_end(&lexer)) {
		int ret = read_word(&lexer, &word);

		if (ret)
			return ret;
		if (word.length)
			pass_word(line, word.bytes);
	}
	return 0;
}

/* If the next word is @keyword, skip it. */
static bool skip_word(const char **cursor, const char *keyword)
{
	size_t length = strlen(keyword);

	if (strncmp(*cursor, keyword, length) != 0 || !is_one_of((*cursor)[length], BLANK))
		return false;
	*cursor += length + strspn(*cursor + length, BLANK);
	return true;
}

static int assign(struct lexer *lexer, const char *name, struct text *value)
{
	struct text word;
	int ret;

	if (*lexer->at != '=')
		return pb_fail(-EINVAL, "the shell needs '=' right after %s; remove the space",
			       name);
	lexer->at++;
	ret = read_word(lexer, &word);
	if (ret)
		return ret;
	if (!at_command_end(lexer))
		return pb_fail(-EINVAL,
			       "the value of %s ends at a space, and the shell runs the rest as a "
			       "command; put all of it in plain double quotes, right after the '='",
			       name);
	*value = word;
	return 0;
}

/* Follow the assignments to GRUB's two variables, and ignore every other line. */
static int evaluate_shell(const char *script, struct text *arguments)
{
	struct text values[ARRAY_SIZE(variables)] = { 0 };
	struct lexer lexer = { script, values };

	while (*(lexer.at += strspn(lexer.at, BLANK "\n;"))) {
		int variable, ret;

		skip_word(&lexer.at, "export");
		variable = find_variable(lexer.at, strspn(lexer.at, NAME));
		if (variable < 0) {
			lexer.at += strcspn(lexer.at, "\n");
			continue;
		}
		lexer.at += strlen(variables[variable]);
		ret = assign(&lexer, variables[variable], &values[variable]);
		if (ret)
			return ret;
		arguments->full |= values[variable].full;
	}

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		append(arguments, values[i].bytes, values[i].length);
		append(arguments, " ", 1);
	}
	return 0;
}

int pb_boot_line_resolve(struct pb_boot_line *line, const char *input)
{
	struct text arguments = { 0 }, kernel = { 0 };
	int ret = 0;

	if (!strncmp(input, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		input += strlen(BYTE_ORDER_MARK);
	input += strspn(input, BLANK "\n");

	if (strstr(input, variables[0])) {
		line->form = PB_FORM_GRUB_DEFAULTS;
		ret = evaluate_shell(input, &arguments);
	} else if (skip_word(&input, "linux") || skip_word(&input, "linuxefi") ||
		   skip_word(&input, "linux16")) {
		line->form = PB_FORM_GRUB_CFG;
		append(&arguments, input, strlen(input));
	} else {
		size_t length = strlen(input);

		while (length && is_one_of(input[length - 1], BLANK "\n"))
			length--;
		line->form = PB_FORM_KERNEL;
		append(&kernel, input, length);
	}

	if (!ret)
		ret = evaluate_grub(arguments.bytes, &kernel);
	if (!ret && (arguments.full || kernel.full))
		ret = pb_fail(
			-E2BIG,
			"the command line has more than %d bytes, far more than a kernel reads",
			PB_BOOT_LINE_MAX - 1);
	if (!ret)
		memcpy(line->text, kernel.bytes, sizeof(line->text));
	return ret;
}
