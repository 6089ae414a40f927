/* SPDX-License-Identifier: MIT */
/*
 * The readers of GRUB's files against dash, bash and grub-emu, on scripts that are put together
 * at random. Whatever the reader accepts, it must read as they do.
 */
#include "support/boot.h"
#include "support/pattern.h"

#ifndef ROUNDS
#define ROUNDS 60
#endif

TestSuite(real_parsers, .init = tree_create, .fini = boot_end, .timeout = 300);

#define PICK(choices) (choices)[random_below(&seed, ARRAY_SIZE(choices))]

static uint64_t seed = 1;

/* Run @command in the tree, and return its output. */
static const char *run(const char *command)
{
	static char output[16384];
	char line[1024];
	FILE *pipe;

	snprintf(line, sizeof(line), "cd %s && %s", tree, command);
	pipe = popen(line, "re"); /* NOLINT(cert-env33-c): the commands are constants */
	cr_assert_not_null(pipe);
	output[fread(output, 1, sizeof(output) - 1, pipe)] = '\0';
	cr_assert_eq(pclose(pipe), 0, "%s failed on\n%s", command, pb_strbuf_string(&boot_lines));
	return output;
}

/* Append @argument as GRUB's linux command passes it on. grub-emu does not have that command. */
static void pass_argument(struct pb_strbuf *line, const char *argument, size_t length)
{
	const char *quote = memchr(argument, ' ', length) ? "\"" : "";

	pb_strbuf_addf(line, "%s%s", line->length && length ? " " : "", quote);
	for (; length; length--, argument++)
		pb_strbuf_addf(line, "%s%c", strchr("\\'\"", *argument) ? "\\" : "", *argument);
	pb_strbuf_addf(line, "%s", quote);
}

/*
 * The first "linux" command that grub-emu runs in @script has the arguments of the last resolve().
 */
static void expect_grub_agrees(const char *script, const char *input)
{
	struct pb_strbuf text = { 0 };
	const char *output;

	pb_strbuf_addf(
		&text,
		"function linux { for argument in \"$@\"; do echo \"<$argument>\"; done; halt; }\n"
		"set timeout=0\n%s\n",
		script);
	tree_put("/grub.cfg", text.data);
	pb_strbuf_free(&text);
	output = run("timeout 20 grub-emu -d \"$PWD\" -r host </dev/null | tr -d '\\r\\n'");
	for (const char *at = output; (at = strchr(at, '<')); at++)
		pass_argument(&text, at + 1, strcspn(at + 1, ">"));
	cr_expect_str_eq(pb_strbuf_string(&text), pb_strbuf_string(&boot_lines),
			 "%s\nGRUB:    %s\nphysbuf: %s", input, pb_strbuf_string(&text),
			 pb_strbuf_string(&boot_lines));
	pb_strbuf_free(&text);
}

/* GRUB's terminal would not show a tab or a newline in an argument as it is. */
static bool is_comparable(const char *input)
{
	return !resolve(input) && !strpbrk(pb_strbuf_string(&boot_lines), "\t\n");
}

static void add_value(struct pb_strbuf *text)
{
	static const char *const quotes[] = { "\"", "\"", "'", "" };
	static const char *const pieces[] = {
		" ro", " memmap=1G", "$5G",	   "\\$5G",	  "\\\\$16G", "\\\\\\$0x1c",
		"$1G", "${2}",	     "$0x1",	   "!5G",	  "#5G",      " #c",
		"$A",  "${A}b",	     "\\$A",	   "\\\"b c\\\"", "'d e'",    "\\\n",
		"\t",  "\\\\",	     "${A:+f $A}", "${A:-g}",	  "\"\"",     "\\h",
	};
	const char *quote = PICK(quotes);

	pb_strbuf_addf(text, "%s", quote);
	for (uint64_t count = 1 + random_below(&seed, 3); count; count--)
		pb_strbuf_addf(text, "%s", PICK(pieces));
	pb_strbuf_addf(text, "%s", quote);
}

/* Each of @lines is followed by a random value. */
static void add_lines(struct pb_strbuf *text, const char *const *lines)
{
	for (; *lines; lines++) {
		pb_strbuf_addf(text, "%s", *lines);
		add_value(text);
	}
}

static void compare_defaults(const char *shell, const char *append)
{
	char command[512];

	tree_link("/bin/sh", shell);
	snprintf(
		command, sizeof(command),
		"env -i %s -ec '. etc/default/grub; printf \"linux %%s %%s\" \"$GRUB_CMDLINE_LINUX\" "
		"\"$GRUB_CMDLINE_LINUX_DEFAULT\"' /usr/sbin/grub-mkconfig /usr/sbin/grub-probe dummy",
		shell);
	for (int compared = 0, tried = 0; compared < ROUNDS; tried++) {
		const char *lines[] = { "export A=", "\nGRUB_CMDLINE_LINUX=", append,
					" # it's\nGRUB_CMDLINE_LINUX_DEFAULT=", NULL };
		struct pb_strbuf text = { 0 };

		cr_assert_lt(tried, 100 * ROUNDS, "nearly every script is rejected");
		add_lines(&text, lines);
		tree_put("/etc/default/grub", text.data);
		if (is_comparable("/etc/default/grub")) {
			expect_grub_agrees(run(command), text.data);
			compared++;
		}
		pb_strbuf_free(&text);
	}
}

Test(real_parsers, the_defaults_are_read_as_dash_and_grub_read_them)
{
	compare_defaults("/bin/dash", ";GRUB_CMDLINE_LINUX=$GRUB_CMDLINE_LINUX");
}

Test(real_parsers, the_defaults_are_read_as_bash_and_grub_read_them)
{
	seed = 2;
	compare_defaults("/bin/bash", "\nGRUB_CMDLINE_LINUX+=");
}

Test(real_parsers, a_menuentry_is_read_as_grub_reads_it)
{
	for (int compared = 0, tried = 0; compared < ROUNDS; tried++) {
		const char *lines[] = { "set A=",
					"\nmenuentry --class os 'A title' {\r\n\tlinux /vmlinuz ",
					" ", "\n}\nA=", NULL };
		struct pb_strbuf text = { 0 };

		cr_assert_lt(tried, 100 * ROUNDS, "nearly every script is rejected");
		add_lines(&text, lines);
		if (is_comparable(text.data)) {
			expect_grub_agrees(text.data, text.data);
			compared++;
		}
		pb_strbuf_free(&text);
	}
}
