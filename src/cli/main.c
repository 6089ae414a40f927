/* SPDX-License-Identifier: MIT */
/* The table of verbs, and the set-up and clean-up that all of them share. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/build_features.h"
#include "cli/cli.h"
#include "cli/help.h"

static const struct verb {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *help;
} verbs[] = {
	{ "info", pb_cli_info, pb_help_info },
	{ "why", pb_cli_why, pb_help_why },
	{ "doctor", pb_cli_doctor, pb_help_doctor },
	{ "reserve", pb_cli_reserve, pb_help_reserve },
	{ "copy", pb_cli_copy, pb_help_copy },
	{ "bench", pb_cli_bench, pb_help_bench },
	{ "ls", pb_cli_ls, pb_help_ls },
	{ "rm", pb_cli_rm, pb_help_rm },
	{ "top", pb_cli_top, pb_help_top },
	{ "record", pb_cli_record, pb_help_record },
	{ "replay", pb_cli_replay, pb_help_replay },
};

/* Otherwise the first device opened would get a closed stream's descriptor, and the output. */
static bool reserve_standard_fds(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) != fd)
			return false;
	return true;
}

static bool wants_colour(void)
{
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return !(no_color && *no_color) && terminal && strcmp(terminal, "dumb") != 0 &&
	       isatty(STDOUT_FILENO);
}

static bool has_option(char **argv, const char *option)
{
	while (*++argv && strcmp(*argv, "--") != 0)
		if (!strcmp(*argv, option))
			return true;
	return false;
}

static int show_version(void)
{
	struct pb_json out = { 0 };

	if (pb_cli.json) {
		pb_json_object(&out, NULL);
		pb_json_string(&out, "version", physbuf_version());
		pb_features_to_json(&out);
		pb_json_end_object(&out);
	} else {
		pb_strbuf_addf(&out.text, "physbuf %s\n\n", physbuf_version());
		pb_features_print(&out.text);
	}
	return pb_cli_print(&out.text, PB_EXIT_OK);
}

static int show_help(const char *text)
{
	fputs(text, stdout);
	return PB_EXIT_OK;
}

static int run_verb(int argc, char **argv, bool help)
{
	const char *nearest = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (!strcmp(argv[0], verbs[i].name)) {
			pb_cli.verb = verbs[i].name;
			return help ? show_help(verbs[i].help) : verbs[i].run(argc, argv);
		}
		pb_cli_nearest(&nearest, argv[0], verbs[i].name);
	}
	if (nearest)
		return pb_cli_usage("there is no verb \"%s\"; did you mean \"%s\"?", argv[0],
				    nearest);
	return pb_cli_usage("there is no verb \"%s\"; the verbs are info, why, doctor, reserve, "
			    "copy, bench, ls, rm, top, record and replay",
			    argv[0]);
}

static bool is_global_option(const char *word)
{
	return !strcmp(word, "--json") || !strcmp(word, "--help") || !strcmp(word, "-h") ||
	       !strcmp(word, "help");
}

static int run(int argc, char **argv)
{
	bool help = false;
	int at = 1;

	if (has_option(argv, "--version") || has_option(argv, "-V"))
		return show_version();

	for (; at < argc && is_global_option(argv[at]); at++)
		help |= strcmp(argv[at], "--json") != 0;
	if (at < argc)
		return run_verb(argc - at, argv + at,
				help || has_option(argv, "--help") || has_option(argv, "-h"));
	if (help)
		return show_help(pb_help);
	if (pb_cli.json)
		return pb_cli_usage("a verb is needed");
	fputs(pb_help, stderr);
	return PB_EXIT_USAGE;
}

int main(int argc, char **argv)
{
	static char output[16 * KIB];
	int status;

	if (!argc || !reserve_standard_fds())
		return PB_EXIT_FAILED;
	signal(SIGXFSZ, SIG_IGN); /* so that a file-size limit is an error like a full disk */
	/* musl would write the first line at once, and lose the cause if that failed. */
	setvbuf(stdout, output, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof(output));
	pb_cli.json = has_option(argv, "--json");
	pb_cli.colour = !pb_cli.json && wants_colour();

	status = run(argc, argv);

	errno = EIO;
	if (fflush(stdout) || ferror(stdout)) {
		fprintf(stderr, "physbuf: cannot write to standard output: %m\n");
		return PB_EXIT_FAILED;
	}
	return status;
}
