/* SPDX-License-Identifier: MIT */
/* TuneD's profiles, whose [bootloader] section adds to the command line through GRUB. */
#include "setup/boot/boot.h"

#define CHECK_RESULT "activate the profile, and check /etc/tuned/bootcmdline before the reboot"

struct profile {
	struct pb_scope variables;
	struct pb_scope options; /* cmdline, cmdline_isolation and the like, not yet expanded */
	unsigned int depth;
};

/* Replace each ${NAME}. A function such as ${f:cpulist_invert:0} makes the result unknown. */
static const char *expand(const struct profile *profile, struct pb_boot *boot, const char *where,
			  const char *text, const char **unknown)
{
	const char *done = "";

	for (const char *at; !boot->error && (at = strstr(text, "${"));) {
		size_t length = strspn(at + 2, PB_NAME);
		const struct pb_variable *variable = pb_variable_find(
			profile->variables.last, pb_boot_copy(boot, at + 2, length));

		if (!variable || at[2 + length] != '}' || (at > text && at[-1] == '\\')) {
			*unknown =
				pb_boot_format(boot, "%s: only TuneD knows the value of \"%s\"; %s",
					       where, pb_boot_excerpt(boot, at), CHECK_RESULT);
			break;
		}
		*unknown = *unknown ?: variable->unknown;
		done = pb_boot_format(boot, "%s%.*s%s", done, (int)(at - text), text,
				      variable->value);
		text = at + length + 3;
	}
	return pb_boot_format(boot, "%s%s", done, text);
}

static void read_file(struct profile *profile, struct pb_boot_file file, const char *section);

static const char *find_profile(struct pb_boot_file *file, const char *name)
{
	static const char *const directories[] = { "/etc/tuned/profiles", "/etc/tuned",
						   "/usr/lib/tuned/profiles", "/usr/lib/tuned" };

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		const char *path = pb_boot_format(file->boot, "%s%s/%s/tuned.conf",
						  file->boot->root, directories[i], name);

		/* A profile may include the stock one of the same name. */
		if (!access(path, F_OK) && strcmp(path, file->path ?: "") != 0)
			return path;
	}
	return NULL;
}

static void include(struct profile *profile, struct pb_boot_file *file, const char *path,
		    const char *section)
{
	if (!path || profile->depth == PB_BOOT_DEPTH_MAX) {
		pb_boot_reject(file, "\"%s\" cannot be followed; %s",
			       pb_boot_excerpt(file->boot, file->mark), CHECK_RESULT);
		return;
	}
	profile->depth++;
	read_file(profile, pb_boot_open(file->boot, path), section);
	profile->depth--;
}

static void include_profiles(struct profile *profile, struct pb_boot_file *file, const char *names)
{
	for (size_t length; *(names += strspn(names, PB_BLANK ",;")); names += length) {
		length = strcspn(names, PB_BLANK ",;");
		include(profile, file, find_profile(file, pb_boot_copy(file->boot, names, length)),
			"");
	}
}

static void read_option(struct profile *profile, struct pb_boot_file *file, const char *section,
			const char *key, const char *value)
{
	struct pb_boot *boot = file->boot;
	bool variables = !strcmp(section, "variables"), loader = !strcmp(section, "bootloader");
	const char *unknown = NULL;

	if (!strcmp(key, "include") && variables) {
		include(profile, file, *value == '/' ? pb_boot_path(boot, value) : NULL, section);
	} else if (!strcmp(key, "include") && !strcmp(section, "main")) {
		include_profiles(profile, file, value);
	} else if (variables) {
		value = expand(profile, boot, pb_boot_where(file), value, &unknown);
		pb_scope_set(&profile->variables, file, key, value, unknown);
	} else if (loader && !strncmp(key, "cmdline", strlen("cmdline"))) {
		pb_scope_set(&profile->options, file, key, value, NULL);
	} else if ((loader && pb_is_listed(key, "replace enabled drop skip_grub_config")) ||
		   (!loader && !strcmp(key, "type") && !strcmp(value, "bootloader"))) {
		pb_boot_reject(file, "the effect of \"%s=%s\" is unknown; %s", key, value,
			       CHECK_RESULT);
	} else if (strcmp(section, "main") != 0) {
		pb_boot_ignore(file, pb_boot_format(boot, "%s=%s", key, value));
	}
}

/* Return the text from @start to @end or a comment, without the blanks around it. */
static const char *trim(struct pb_boot *boot, const char *start, const char *end)
{
	for (const char *at = start + 1; at < end; at++)
		if (*at == '#' && strchr(PB_BLANK, at[-1]))
			end = at;
	start += strspn(start, PB_BLANK);
	while (end > start && strchr(PB_BLANK, end[-1]))
		end--;
	return pb_boot_format(boot, "%.*s", (int)MAX(end - start, 0), start);
}

static void read_file(struct profile *profile, struct pb_boot_file file, const char *section)
{
	struct pb_boot *boot = file.boot;

	for (const char *line; (line = pb_boot_next_line(&file));) {
		const char *equals = strchr(line, '=');

		if (*line == '[' && strchr(line, ']'))
			section = trim(boot, line + 1, strchr(line, ']'));
		else if (equals && *line != ';')
			read_option(profile, &file, section, trim(boot, line, equals),
				    trim(boot, equals + 1, strchr(equals, '\0')));
		else if (*line != ';')
			pb_boot_reject(&file,
				       "\"%s\" is neither a [section] nor KEY=VALUE; write each "
				       "option on one line",
				       pb_boot_excerpt(boot, line));
	}
}

static const char *remove_words(struct pb_boot *boot, const char *line, const char *words)
{
	const char *kept = "";

	for (const char *word; (word = pb_boot_next_word(boot, &line));)
		if (!pb_is_listed(word, words))
			kept = pb_boot_join(boot, kept, word);
	return kept;
}

/* Each option adds its words, or with a leading '-' removes them. A repeated key replaces. */
static const char *merge_options(const struct profile *profile, struct pb_boot *boot)
{
	const char *line = "", *unknown = NULL;

	for (unsigned int back = profile->options.count; back-- && !boot->error;) {
		const struct pb_variable *option = profile->options.last;
		const char *value;

		for (unsigned int i = 0; i < back; i++)
			option = option->previous;
		if (pb_variable_find(option->previous, option->name))
			continue;
		option = pb_variable_find(profile->options.last, option->name);
		value = option->value + (*option->value == '+' || *option->value == '-');
		value = expand(profile, boot, option->where, value + strspn(value, PB_BLANK),
			       &unknown);
		line = *option->value == '-' ? remove_words(boot, line, value) :
					       pb_boot_join(boot, line, value);
	}
	if (unknown)
		pb_boot_fail(boot, -EINVAL, "%s", unknown);
	return pb_boot_unquote(boot, line);
}

/* TuneD's parameters follow those of GRUB's defaults, and the two can be harmful together. */
static void add_entry(struct pb_boot *boot, const char *title, const struct pb_scope *grub)
{
	struct pb_scope defaults = pb_grub_defaults(boot), without = *grub;
	const char *rest;

	pb_grub_set_tuned(&without, boot, title, "");
	rest = pb_grub_defaults_cmdline(boot, &defaults, &without);
	pb_boot_add_entry(
		boot, title,
		pb_boot_join(boot, rest, pb_grub_evaluate(grub, boot, title, "$tuned_params")));
}

void pb_read_tuned_bootcmdline(struct pb_boot_file file)
{
	struct pb_scope grub = pb_grub_scope(file.boot);

	pb_grub_load_tuned(&grub, file);
	add_entry(file.boot, "after grub-mkconfig", &grub);
}

/*
 * TuneD puts the text in double quotes twice, escaping nothing: in grub.cfg, and in a shell script
 * from which grub-mkconfig later makes that line again. No spelling of a '$' survives both.
 */
void pb_read_tuned_profile(struct pb_boot_file file)
{
	struct pb_boot *boot = file.boot;
	struct pb_scope grub = pb_grub_scope(boot);
	const char *origin = "TuneD's cmdline", *text;
	struct profile profile = { 0 };

	read_file(&profile, file, "bootloader");
	text = merge_options(&profile, boot);
	pb_grub_set_tuned(&grub, boot, origin, text);
	add_entry(boot, "as TuneD writes it to grub.cfg", &grub);
	pb_read_tuned_bootcmdline(pb_boot_text(
		boot, origin, pb_boot_format(boot, "TUNED_BOOT_CMDLINE=\"%s\"", text)));
}
