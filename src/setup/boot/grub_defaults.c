/* SPDX-License-Identifier: MIT */
/* /etc/default/grub and its drop-ins: shell scripts, whose result GRUB then parses again. */
#include "setup/boot/boot.h"

/* In the order in which grub-mkconfig joins them. */
static const char *const variables[] = { "GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT" };

/* Drop-ins are a patch of Debian's and some others, so look for it in grub-mkconfig. */
static const char *const *list_drop_ins(struct pb_boot *boot, const char *defaults)
{
	static const char *const scripts[] = { "/usr/sbin/grub2-mkconfig",
					       "/usr/sbin/grub-mkconfig", "/usr/bin/grub-mkconfig",
					       NULL };
	static const char *const none[] = { NULL };
	const char *script = pb_boot_find(boot, scripts);

	if (script && !access(script, R_OK) &&
	    !strstr(pb_boot_open(boot, script).at, "default/grub.d"))
		return none;
	return pb_boot_list(boot, pb_boot_format(boot, "%s.d", defaults), ".cfg");
}

/* "$(cat FILE)" drops the newlines at the end. */
static bool is_same_text(const char *a, const char *b)
{
	while (*a && *a == *b) {
		a++;
		b++;
	}
	return !a[strspn(a, "\n")] && !b[strspn(b, "\n")];
}

static struct pb_boot_file open_optional(struct pb_boot *boot, const char *path)
{
	if (access(path, F_OK) && errno == ENOENT)
		return pb_boot_text(boot, path, "");
	return pb_boot_open(boot, path);
}

static struct pb_scope source_all(struct pb_boot_file first, const char *const *drop_ins)
{
	struct pb_scope scope = pb_shell_scope(first.boot);

	pb_shell_source(&scope, first);
	for (; *drop_ins; drop_ins++)
		pb_shell_source(&scope, open_optional(first.boot, *drop_ins));
	return scope;
}

struct pb_scope pb_grub_defaults(struct pb_boot *boot)
{
	const char *path = pb_boot_path(boot, "/etc/default/grub");

	return source_all(open_optional(boot, path), list_drop_ins(boot, path));
}

static bool enables_bls(struct pb_boot *boot, const struct pb_scope *defaults)
{
	return !strcmp(pb_shell_value(defaults, boot, "GRUB_ENABLE_BLSCFG"), "true");
}

const char *pb_grub_defaults_cmdline(struct pb_boot *boot, const struct pb_scope *defaults,
				     const struct pb_scope *grub)
{
	const char *origin = "the value of GRUB_CMDLINE_LINUX and GRUB_CMDLINE_LINUX_DEFAULT";
	const char *text = pb_boot_join(boot, pb_shell_value(defaults, boot, variables[0]),
					pb_shell_value(defaults, boot, variables[1]));

	if (enables_bls(boot, defaults))
		return pb_grub_evaluate_bls(grub, boot, origin, text);
	return pb_grub_evaluate(grub, boot, origin, text);
}

/* Return a memory parameter of @old that neither variable has in the end, or NULL. */
static const char *lost_parameter(struct pb_boot *boot, const struct pb_scope *scope,
				  const char *old)
{
	while ((old = pb_boot_memory_parameter(old))) {
		const char *parameter = pb_boot_next_word(boot, &old);

		if (!strstr(pb_shell_value(scope, boot, variables[0]), parameter) &&
		    !strstr(pb_shell_value(scope, boot, variables[1]), parameter))
			return parameter;
	}
	return NULL;
}

static void find_override(struct pb_boot *boot, const struct pb_scope *scope, const char *name)
{
	const struct pb_variable *winner = pb_variable_find(scope->last, name), *old;

	for (; winner && !boot->override.parameter; winner = old) {
		const char *parameter;

		old = pb_variable_find(winner->previous, name);
		parameter = old ? lost_parameter(boot, scope, old->value) : NULL;
		if (parameter)
			boot->override = (struct pb_boot_override){ parameter, name, old->where,
								    winner->where };
	}
}

/* Return the defaults file that goes with @file, if it is a drop-in by its path, or NULL. */
static const char *parent_of(const struct pb_boot_file *file)
{
	const char *slash = file->path ? strrchr(file->path, '/') : NULL;
	const char *directory =
		slash ? pb_boot_copy(file->boot, file->path, slash - file->path) : "";

	if (!pb_ends_with(directory, "grub.d"))
		return NULL;
	return pb_boot_copy(file->boot, directory, strlen(directory) - 2);
}

static const char *defaults_for(const struct pb_boot_file *file)
{
	if (file->path && !access(pb_boot_format(file->boot, "%s.d", file->path), F_OK))
		return file->path;
	return parent_of(file) ?: pb_boot_path(file->boot, "/etc/default/grub");
}

/* Source @file in its place among the others. Text that is no drop-in stands for the defaults. */
static struct pb_scope source_in_place(struct pb_boot_file file)
{
	struct pb_boot *boot = file.boot;
	const char *defaults = defaults_for(&file);
	const char *const *drop_ins = list_drop_ins(boot, defaults);
	bool named = parent_of(&file);

	for (const char *const *path = drop_ins; *path; path++)
		if (named ? !strcmp(*path, file.path) :
			    !file.path && is_same_text(open_optional(boot, *path).at, file.at))
			return source_all(open_optional(boot, defaults), drop_ins);

	if (named)
		pb_boot_fail(boot, -EINVAL,
			     "grub-mkconfig does not read %s, because %s; move its settings to %s",
			     file.path,
			     pb_ends_with(file.path, ".cfg") ?
				     "it has no drop-ins on this machine" :
				     "its name does not end in .cfg",
			     defaults);
	return source_all(file, drop_ins);
}

void pb_read_grub_defaults(struct pb_boot_file file)
{
	struct pb_boot *boot = file.boot;
	struct pb_scope defaults = source_in_place(file), grub = pb_grub_scope(boot);

	pb_boot_add_entry(boot, NULL, pb_grub_defaults_cmdline(boot, &defaults, &grub));
	if (enables_bls(boot, &defaults))
		boot->bls_root = boot->root;
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		find_override(boot, &defaults, variables[i]);
}
