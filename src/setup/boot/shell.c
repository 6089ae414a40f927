/* SPDX-License-Identifier: MIT */
#include "setup/boot/boot.h"

struct shell {
	struct pb_scope *scope;
	struct pb_boot_file file;
	unsigned int depth;	 /* of sourced files */
	unsigned int conditions; /* the open "if" commands */
	bool conditional; /* the command follows && or ||, or its whole file is conditional */
};

static void run_file(struct shell *shell);

/* Its positional parameters show in a damaged command line: 4G$2G becomes 4GdummyG. */
struct pb_scope pb_shell_scope(struct pb_boot *boot)
{
	static const char *const preset[][2] = {
		{ "0", "/usr/sbin/grub-mkconfig" },
		{ "1", "/usr/sbin/grub-probe" },
		{ "2", "dummy" },
		{ "GRUB_CMDLINE_LINUX", "" },
		{ "GRUB_CMDLINE_LINUX_DEFAULT", "" },
	};
	struct pb_boot_file file = { .boot = boot };
	struct pb_scope scope = { .shell = true };

	for (size_t i = 0; i < ARRAY_SIZE(preset); i++)
		pb_scope_set(&scope, &file, preset[i][0], preset[i][1], NULL);
	return scope;
}

static void require_bash(struct shell *shell, const char *construct, const char *instead)
{
	char name[NAME_MAX + 1];

	if (pb_read_link(name, sizeof(name), shell->file.boot->root, "/bin/sh") ||
	    strcmp(name, "bash") != 0)
		pb_boot_reject(
			&shell->file,
			"only bash has \"%s\", and /bin/sh, which runs grub-mkconfig, is not "
			"bash here; write %s",
			construct, instead);
}

static struct pb_variable *set(struct shell *shell, const char *name, const struct pb_word *value)
{
	const char *unknown = value->unknown;

	if (shell->conditions || shell->conditional)
		unknown =
			pb_boot_format(shell->file.boot,
				       "%s: %s is set under \"if\", \"&&\" or \"||\", so its value "
				       "is unknown; set it unconditionally",
				       pb_boot_where(&shell->file), name);
	return pb_scope_set(shell->scope, &shell->file, name, value->text, unknown);
}

/* If the next word is NAME=VALUE or NAME+=VALUE, record it and return the name. */
static const char *assign(struct shell *shell)
{
	struct pb_boot_file *file = &shell->file;
	size_t length = strspn(file->at, PB_NAME);
	const char *name, *start = file->at + length;
	bool plus = *start == '+';
	struct pb_variable *variable;
	struct pb_word value;

	if (!length || strspn(file->at, PB_DIGITS) || start[plus] != '=')
		return NULL;
	name = pb_boot_copy(file->boot, file->at, length);
	pb_word_clear(&value);
	if (plus) {
		require_bash(shell, "+=", pb_boot_format(file->boot, "%s=\"$%s ...\"", name, name));
		for (const char *old = pb_scope_get(shell->scope, file, name, &value.unknown);
		     *old;)
			pb_word_append(&value, file, *old++);
	}
	file->at = start + plus + 1;
	pb_script_read_word(shell->scope, file, &value);
	variable = set(shell, name, &value);
	if (variable)
		variable->appends = plus || memmem(start, (size_t)(file->at - start), name, length);
	return name;
}

/* The operands of "export" or "unset". A bare name in an "export" changes nothing. */
static void run_names(struct shell *shell, bool unset)
{
	struct pb_boot_file *file = &shell->file;
	struct pb_word name, empty;

	pb_word_clear(&empty);
	for (bool assigned = false; pb_script_has_word(shell->scope, file);) {
		if (!unset && assign(shell)) {
			if (assigned)
				pb_boot_reject(
					file,
					"\"export\" expands all its values before it sets any; write one on each line");
			assigned = true;
			continue;
		}
		pb_word_clear(&name);
		pb_script_read_word(shell->scope, file, &name);
		if (name.unknown || name.text[strspn(name.text, PB_NAME)])
			pb_boot_reject(file,
				       "\"%s\" is not the name of a variable; put each value in "
				       "plain double quotes, right after its '='",
				       pb_boot_excerpt(file->boot, name.text));
		else if (unset)
			set(shell, name.text, &empty);
	}
}

static void run_dot(struct shell *shell)
{
	struct pb_boot *boot = shell->file.boot;
	struct shell inner = { .scope = shell->scope, .depth = shell->depth + 1 };
	struct pb_word path;

	pb_word_clear(&path);
	pb_script_read_word(shell->scope, &shell->file, &path);
	inner.conditional = shell->conditions || shell->conditional;
	if (path.unknown || *path.text != '/' || inner.depth > PB_BOOT_DEPTH_MAX) {
		pb_boot_reject(&shell->file,
			       "\"%s\" cannot be followed; give an absolute path, and nest at most "
			       "%d files",
			       pb_boot_excerpt(boot, shell->file.mark), PB_BOOT_DEPTH_MAX);
		return;
	}
	if (inner.conditional && access(pb_boot_path(boot, path.text), F_OK) && errno == ENOENT)
		return;
	inner.file = pb_boot_open(boot, pb_boot_path(boot, path.text));
	run_file(&inner);
}

/* Skip the arguments and output redirections of a command that sets no variable. */
static void skip_arguments(struct shell *shell)
{
	struct pb_boot_file *file = &shell->file;
	struct pb_word word;

	while (pb_script_has_word(shell->scope, file) || (*file->at == '>' && !file->boot->error)) {
		file->at += *file->at == '>' ? strspn(file->at, ">&") : 0;
		pb_word_clear(&word);
		pb_script_read_word(shell->scope, file, &word);
	}
}

static void reject_command(struct shell *shell, const char *assigned)
{
	struct pb_boot_file *file = &shell->file;
	const char *start = file->at;
	struct pb_word name;

	pb_word_clear(&name);
	pb_script_read_word(shell->scope, file, &name);
	if (assigned)
		pb_boot_reject(file,
			       "the value of %s ends at a space, and the shell runs the rest as a "
			       "command; put all of it in plain double quotes, right after the '='",
			       assigned);
	else if (file->at[strspn(file->at, PB_BLANK)] == '=')
		pb_boot_reject(file, "the shell needs '=' right after %s; remove the space",
			       name.text);
	else
		pb_boot_reject(file,
			       "the shell would run \"%s\", whose effect is unknown; remove it, or "
			       "check the grub.cfg that grub-mkconfig makes",
			       pb_boot_excerpt(file->boot, start));
}

static void run_assignments(struct shell *shell)
{
	for (const char *last = NULL, *name; pb_script_has_word(shell->scope, &shell->file);
	     last = name) {
		name = assign(shell);
		if (!name)
			reject_command(shell, last);
	}
}

static void run_command(struct shell *shell)
{
	struct pb_boot_file *file = &shell->file;

	for (bool more = true; more;) {
		if (pb_script_keyword(file, "if"))
			shell->conditions++;
		else
			more = shell->conditions && pb_script_keyword(file, "then elif else !");
	}

	if (shell->conditions && pb_script_keyword(file, "fi")) {
		shell->conditions--;
	} else if (pb_script_keyword(file, "[ test echo : true")) {
		skip_arguments(shell);
	} else if (pb_script_keyword(file, "export")) {
		run_names(shell, false);
	} else if (pb_script_keyword(file, "unset")) {
		run_names(shell, true);
	} else if (pb_script_keyword(file, "source")) {
		require_bash(shell, "source", "\".\"");
		run_dot(shell);
	} else if (pb_script_keyword(file, ".")) {
		run_dot(shell);
	} else {
		run_assignments(shell);
	}
}

static void run_file(struct shell *shell)
{
	struct pb_boot_file *file = &shell->file;
	bool conditional = shell->conditional;

	while (pb_script_next_command(file)) {
		run_command(shell);
		shell->conditional = conditional;
		pb_script_has_word(shell->scope, file);
		if (!strncmp(file->at, "&&", 2) || !strncmp(file->at, "||", 2)) {
			file->at += 2;
			shell->conditional = true;
		} else if (!strchr("\n;", *file->at)) {
			pb_script_reject(shell->scope, file);
		}
	}
	if (shell->conditions)
		pb_boot_reject(file, "an \"if\" has no \"fi\", which the shell rejects; add it");
}

void pb_shell_source(struct pb_scope *scope, struct pb_boot_file file)
{
	run_file(&(struct shell){ .scope = scope, .file = file });
}

const char *pb_shell_value(const struct pb_scope *scope, struct pb_boot *boot, const char *name)
{
	const struct pb_variable *variable = pb_variable_find(scope->last, name);

	if (variable && variable->unknown)
		pb_boot_fail(boot, -EINVAL, "%s", variable->unknown);
	return variable ? variable->value : "";
}
