/* SPDX-License-Identifier: MIT */
/* extlinux.conf and syslinux.cfg, which have neither quoting nor variables. */
#include "setup/boot/boot.h"

struct label {
	const char *name;   /* NULL before the first label */
	const char *append; /* NULL if there is none */
};

/* If @line starts with @keyword, in either case, return what follows it. */
static const char *value_of(const char *line, const char *keyword)
{
	size_t length = strlen(keyword);

	if (strncasecmp(line, keyword, length) != 0 || !strchr(PB_BLANK, line[length]))
		return NULL;
	return line + length + strspn(line + length, PB_BLANK);
}

static const char *read_append(struct pb_boot_file *file, const char *value)
{
	const char *variable = strstr(value, "${") ?: strstr(value, "$(");

	if (variable)
		pb_boot_reject(file,
			       "U-Boot expands \"%s\" from its environment, and Syslinux does not; "
			       "write out its value",
			       pb_boot_excerpt(file->boot, variable));
	return strcmp(value, "-") ? value : "";
}

static void skip_help_text(struct pb_boot_file *file)
{
	struct pb_boot_file start = *file;

	for (const char *line; (line = pb_boot_next_line(file));)
		if (value_of(line, "endtext"))
			return;
	pb_boot_reject(&start, "\"text\" has no \"endtext\"; add it");
}

/* An "append" before the first label is for each label that has none of its own. */
void pb_read_extlinux(struct pb_boot_file file)
{
	struct label label = { 0 };
	const char *global = "";

	for (const char *line, *value; (line = pb_boot_next_line(&file));) {
		const char *menu = value_of(line, "menu");

		if ((value = value_of(line, "label"))) {
			if (label.name)
				pb_boot_add_entry(file.boot, label.name, label.append ?: global);
			label = (struct label){ value, NULL };
		} else if ((value = value_of(line, "append"))) {
			*(label.name ? &label.append : &global) = read_append(&file, value);
		} else if (value_of(menu ?: line, "include")) {
			pb_boot_reject(
				&file,
				"\"%s\" is not followed; check that file, or paste the label",
				pb_boot_excerpt(file.boot, line));
		} else if (value_of(line, "text")) {
			skip_help_text(&file);
		} else if (!menu) {
			pb_boot_ignore(&file, line);
		}
	}
	pb_boot_add_entry(file.boot, label.name, label.append ?: global);
}
