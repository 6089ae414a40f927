/* SPDX-License-Identifier: MIT */
#include "setup/boot/boot.h"

/* Text that is not in a file of its own, so that messages name @origin and no line. */
static struct pb_boot_file derived_text(struct pb_boot *boot, const char *origin, const char *text)
{
	return (struct pb_boot_file){ boot, origin, text, text, 0 };
}

void pb_grub_read_env(struct pb_scope *scope, struct pb_boot_file file)
{
	struct pb_word line;

	while (*file.at && !file.boot->error) {
		char *equals;

		pb_boot_mark(&file);
		pb_word_clear(&line);
		if (*file.at == '#')
			file.at += strcspn(file.at, "\n");
		for (; *file.at && *file.at != '\n'; file.at++) {
			file.at += *file.at == '\\' && file.at[1];
			pb_word_append(&line, &file, *file.at);
		}
		file.at += *file.at == '\n';
		equals = strchr(line.text, '=');
		if (equals) {
			*equals = '\0';
			pb_scope_set(scope, &file, line.text, equals + 1, NULL);
		}
	}
}

void pb_grub_load_env(struct pb_scope *scope, struct pb_boot *boot)
{
	static const char *const paths[] = { "/boot/grub/grubenv", "/boot/grub2/grubenv" };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		const char *path = pb_boot_path(boot, paths[i]);

		if (!access(path, R_OK))
			pb_grub_read_env(scope, pb_boot_open(boot, path));
		else if (errno == EACCES)
			scope->unreadable = path;
	}
}

void pb_grub_set_tuned(struct pb_scope *scope, struct pb_boot *boot, const char *origin,
		       const char *text)
{
	struct pb_boot_file file = derived_text(boot, origin, pb_boot_format(boot, "\"%s\"", text));
	struct pb_word value;

	pb_word_clear(&value);
	pb_script_read_word(scope, &file, &value);
	if (*file.at)
		pb_script_reject(scope, &file);
	pb_scope_set(scope, &file, "tuned_params", value.text, value.unknown);
}

void pb_grub_load_tuned(struct pb_scope *scope, struct pb_boot_file file)
{
	struct pb_scope shell = { .shell = true };

	pb_shell_source(&shell, file);
	pb_grub_set_tuned(scope, file.boot, file.path ?: "TUNED_BOOT_CMDLINE",
			  pb_shell_value(&shell, file.boot, "TUNED_BOOT_CMDLINE"));
}

struct pb_scope pb_grub_scope(struct pb_boot *boot)
{
	/* Distributions put these on every command line, and leave them empty by default. */
	static const char *const optional[] = { "vt_handoff", "extra_cmdline", "tuned_params" };
	const char *tuned = pb_boot_path(boot, "/etc/tuned/bootcmdline");
	struct pb_boot_file file = { .boot = boot };
	struct pb_scope scope = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		pb_scope_set(&scope, &file, optional[i], "", NULL);
	if (!access(tuned, F_OK))
		pb_grub_load_tuned(&scope, pb_boot_open(boot, tuned));
	pb_grub_load_env(&scope, boot);
	return scope;
}

void pb_grub_read_arguments(const struct pb_scope *scope, struct pb_boot_file *file,
			    struct pb_word *word)
{
	while (pb_script_has_word(scope, file)) {
		pb_script_read_word(scope, file, word);
		pb_word_append(word, file, '\0');
	}
}

/* GRUB quotes each argument again when it passes it to the kernel. */
const char *pb_grub_cmdline(struct pb_boot *boot, const struct pb_word *arguments)
{
	struct pb_boot_file file = derived_text(boot, "the kernel command line", "");
	const char *end = arguments->text + arguments->length;
	struct pb_word line;

	if (arguments->unknown)
		pb_boot_fail(boot, -EINVAL, "%s", arguments->unknown);
	pb_word_clear(&line);
	for (const char *at = arguments->text; at < end; at++) {
		bool spaced = strchr(at, ' ');

		if (*at && line.length)
			pb_word_append(&line, &file, ' ');
		if (spaced)
			pb_word_append(&line, &file, '"');
		for (; *at; at++) {
			if (strchr("\\'\"", *at))
				pb_word_append(&line, &file, '\\');
			pb_word_append(&line, &file, *at);
		}
		if (spaced)
			pb_word_append(&line, &file, '"');
	}
	return pb_boot_format(boot, "%s", line.text);
}

const char *pb_grub_evaluate(const struct pb_scope *scope, struct pb_boot *boot, const char *origin,
			     const char *text)
{
	struct pb_boot_file file = derived_text(boot, origin, text);
	struct pb_word arguments;
	const char *end;

	pb_word_clear(&arguments);
	pb_grub_read_arguments(scope, &file, &arguments);
	end = file.at;
	if (pb_script_next_command(&file) && file.at == end)
		pb_script_reject(scope, &file);
	else if (*file.at)
		pb_boot_reject(&file,
			       "GRUB ends the command line at the ';' or line break before \"%s\"; "
			       "join the lines, or quote the ';' for GRUB",
			       pb_boot_excerpt(boot, file.at));
	return pb_grub_cmdline(boot, &arguments);
}

/*
 * The blscfg command expands variables in a way of its own, and then runs the result as the
 * arguments of "linux". A name may start with a digit, and takes a space that follows with it.
 */
const char *pb_grub_evaluate_bls(const struct pb_scope *scope, struct pb_boot *boot,
				 const char *origin, const char *text)
{
	struct pb_boot_file file = derived_text(boot, origin, text);
	const char *line = "", *unknown = NULL;

	boot->dollar = PB_AVOID_DOLLAR;
	for (const char *at; !boot->error && (at = strchr(file.at, '$'));) {
		size_t length = strspn(at + 1, PB_NAME);
		const char *name = pb_boot_copy(boot, at + 1, length);

		if (!length || (at > text && at[-1] == '\\'))
			pb_boot_reject(&file,
				       "releases of GRUB differ in what they make of \"%s\" in a "
				       "BLS entry; %s",
				       pb_boot_excerpt(boot, length ? at - 1 : at),
				       PB_AVOID_DOLLAR);
		line = pb_boot_format(boot, "%s%.*s%s%s", line, (int)(at - file.at), file.at,
				      pb_scope_get(scope, &file, name, &unknown),
				      pb_variable_find(scope->last, name) ? " " : "");
		file.at = at + 1 + length + (at[1 + length] == ' ');
	}
	if (unknown)
		pb_boot_fail(boot, -EINVAL, "%s", unknown);
	return pb_grub_evaluate(scope, boot, origin, pb_boot_format(boot, "%s%s", line, file.at));
}
