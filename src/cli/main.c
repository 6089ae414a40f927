/* SPDX-License-Identifier: MIT */
/* Choosing a verb, --help, and the set-up and clean-up that all verbs share. */
#include <fcntl.h>
#include <signal.h>

#include "cli/cli.h"

#define HELP_COLUMN 19

#define ROW(name) &pb_verb_##name,
static const struct pb_verb *const verbs[] = { PB_VERBS(ROW) };

static const char introduction[] =
	"Usage: physbuf VERB [OPTION]... [OPERAND]...\n"
	"Inspect memory that devices write to, and find out why copies from it are slow.\n"
	"Watch, record and replay the streams in it.\n"
	"\n"
	"Verbs:\n";

static const char conclusion[] =
	"  -V, --version    Show the version, and the features of this build\n"
	"\n"
	"A SPEC names memory: 1G, huge:1G, anon:1G, reserved, reserved:1G@0x100000000,\n"
	"dax:/dev/dax0.0, file:/dev/udmabuf0 or gpu:1G. See physbuf-spec(7).\n"
	"\n"
	"Examples:\n"
	"  sudo physbuf doctor\n"
	"  sudo physbuf why --pid \"$(pidof capture)\"\n"
	"  sudo physbuf copy reserved shot.raw\n"
	"\n"
	"No verb changes a setting: it prints the command that would. The exit status is\n"
	"0 for success, 1 for a failure or a problem found, and 2 for a usage error.\n"
	"See 'physbuf VERB --help' and physbuf(1).\n";

/* A term that is too long for its column gets a line of its own. */
static void show_entry(FILE *to, const char *dashes, const char *name, const char *operands,
		       const char *help)
{
	int column = fprintf(to, "  %s%s%s%s", dashes, name, operands ? " " : "", operands ?: "");

	if (column >= HELP_COLUMN) {
		fputc('\n', to);
		column = 0;
	}
	for (size_t length; *help; help += length + !!help[length], column = 0) {
		length = strcspn(help, "\n");
		fprintf(to, "%*s%.*s\n", HELP_COLUMN - column, "", (int)length, help);
	}
}

static void show_options(FILE *to, const struct pb_option *option)
{
	fputs("\nOptions:\n", to);
	for (; option && option->name; option++)
		show_entry(to, "--", option->name, option->placeholder, option->help);
	show_entry(to, "--", "json", NULL, "Print one JSON object, also for an error");
	show_entry(to, "-h, --", "help", NULL, "Show this text");
}

static int show_help(FILE *to, int status)
{
	fputs(introduction, to);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		show_entry(to, "", verbs[i]->name, verbs[i]->operands, verbs[i]->summary);
	show_options(to, NULL);
	fputs(conclusion, to);
	return status;
}

static int show_verb_help(const struct pb_verb *verb)
{
	printf("Usage: physbuf %s [OPTION]...%s%s\n", verb->name, verb->operands ? " " : "",
	       verb->operands ?: "");
	if (verb->instead)
		printf("       physbuf %s [OPTION]... %s\n", verb->name, verb->instead);
	fputs(verb->description, stdout);
	show_options(stdout, verb->options);
	printf("\nExamples:\n%s%s%s", verb->examples, verb->notes ? "\n" : "", verb->notes ?: "");
	return PB_EXIT_OK;
}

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

static int reject_verb(const char *word)
{
	const char *nearest = NULL;
	char all[PB_MESSAGE_MAX];
	int length = 0;

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		pb_cli_nearest(&nearest, word, verbs[i]->name);
		length += sprintf(all + length, "%s%s", i ? ", " : "", verbs[i]->name);
	}
	if (nearest)
		return pb_cli_usage("there is no verb \"%s\"; did you mean \"%s\"?", word, nearest);
	return pb_cli_usage("there is no verb \"%s\"; the verbs are %s", word, all);
}

/* A ring's list of readers shows this name, and several of them are often this program. */
static void name_program(const char *verb)
{
	static char name[32];

	snprintf(name, sizeof(name), "physbuf %s", verb);
	program_invocation_short_name = name;
}

static int run_verb(struct pb_out *out, char **words, bool help)
{
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		const struct pb_verb *verb = verbs[i];

		if (strcmp(*words, verb->name) != 0)
			continue;
		pb_cli.verb = verb->name;
		name_program(verb->name);
		if (help)
			return show_verb_help(verb);
		return pb_cli_arguments(verb, words + 1) ? verb->run(out, words + 1) :
							   PB_EXIT_USAGE;
	}
	return reject_verb(*words);
}

static bool is_global_option(const char *word)
{
	return !strcmp(word, "--json") || !strcmp(word, "--help") || !strcmp(word, "-h") ||
	       !strcmp(word, "help");
}

static int run(struct pb_out *out, char **argv)
{
	bool help = has_option(argv, "--help") || has_option(argv, "-h");

	if (has_option(argv, "--version") || has_option(argv, "-V")) {
		out_string(out, "version", physbuf_version(), "physbuf {}\n\n");
		out_features(out);
		return PB_EXIT_OK;
	}
	while (*++argv && is_global_option(*argv))
		help |= !strcmp(*argv, "help");
	if (*argv)
		return run_verb(out, argv, help);
	if (help)
		return show_help(stdout, PB_EXIT_OK);
	return pb_cli.json ? pb_cli_usage("a verb is needed") : show_help(stderr, PB_EXIT_USAGE);
}

int main(int argc, char **argv)
{
	static char output[16 * KIB];
	struct pb_out out = { 0 };
	int status;

	if (!argc || !reserve_standard_fds())
		return PB_EXIT_FAILED;
	signal(SIGXFSZ, SIG_IGN); /* so that a file-size limit is an error like a full disk */
	/* musl would write the first line at once, and lose the cause if that failed. */
	setvbuf(stdout, output, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof(output));
	pb_cli.json = has_option(argv, "--json");
	pb_cli.colour = !pb_cli.json && wants_colour();

	status = run(&out, argv);
	if (status == PB_EXIT_OK || status == PB_EXIT_FAILED)
		status = out_flush(&out) ?: status;
	out_free(&out);
	if (status < 0)
		status = pb_cli_fail(status);

	errno = EIO;
	if (fflush(stdout) || ferror(stdout)) {
		fprintf(stderr, "physbuf: cannot write to standard output: %m\n");
		return PB_EXIT_FAILED;
	}
	return status;
}
