/* SPDX-License-Identifier: MIT */
/* Boot Loader Specification entries. systemd-boot passes their options on, and GRUB parses them. */
#include "setup/boot/boot.h"

struct entry {
	const char *title;		/* or NULL */
	const char *where;		/* of the last "options" line, or NULL */
	const char *options, *unquoted; /* as GRUB and as systemd-boot read them */
	unsigned int lines;
	bool for_grub; /* it has a key or a variable that only GRUB knows */
};

static struct entry parse(struct pb_boot_file file)
{
	struct pb_boot *boot = file.boot;
	struct entry entry = { .title = file.path, .options = "", .unquoted = "" };

	for (const char *line; (line = pb_boot_next_line(&file));) {
		size_t length = strcspn(line, PB_BLANK);
		const char *key = pb_boot_copy(boot, line, length);
		const char *value = line + length + strspn(line + length, PB_BLANK);

		entry.for_grub |= !strncmp(key, "grub_", strlen("grub_")) ||
				  strstr(value, "$kernelopts") || strstr(value, "$tuned_");
		if (!strcmp(key, "title")) {
			entry.title = value;
		} else if (!strcmp(key, "options")) {
			entry.options = value;
			entry.unquoted =
				pb_boot_join(boot, entry.unquoted, pb_boot_unquote(boot, value));
			entry.where = pb_boot_where(&file);
			entry.lines++;
		} else {
			pb_boot_ignore(&file, line);
		}
	}
	return entry;
}

static void add_for_grub(struct pb_boot *boot, const struct pb_scope *scope,
			 const struct entry *entry)
{
	if (entry->lines > 1)
		pb_boot_fail(boot, -EINVAL,
			     "%s: some releases of GRUB read only the first \"options\" line; join "
			     "the lines",
			     entry->where);
	if (entry->lines)
		pb_boot_add_entry(boot, entry->title,
				  pb_grub_evaluate_bls(scope, boot, entry->where, entry->options));
}

void pb_read_grub_bls_entries(struct pb_boot *boot)
{
	const char *const *paths =
		pb_boot_list(boot, pb_boot_path(boot, "/boot/loader/entries"), ".conf");
	struct pb_scope scope = pb_grub_scope(boot);

	for (; *paths; paths++) {
		struct entry entry = parse(pb_boot_open(boot, *paths));

		add_for_grub(boot, &scope, &entry);
	}
}

/* systemd-boot keeps its loader.conf beside the directory of entries. */
static bool has_loader_conf(const struct pb_boot_file *file)
{
	const char *end = file->path ? strstr(file->path, "/entries/") : NULL;

	return end && !access(pb_boot_format(file->boot, "%.*s/loader.conf",
					     (int)(end - file->path), file->path),
			      F_OK);
}

void pb_read_bls_entry(struct pb_boot_file file)
{
	struct pb_boot *boot = file.boot;
	enum pb_loader loader = pb_loader_detect(boot);
	struct entry entry = parse(file);
	const char *special = strpbrk(entry.options, "$\\");

	if (loader == PB_LOADER_GRUB_BLS || (loader != PB_LOADER_SYSTEMD_BOOT && entry.for_grub)) {
		struct pb_scope scope = pb_grub_scope(boot);

		boot->format = "a BLS entry for GRUB";
		add_for_grub(boot, &scope, &entry);
		return;
	}
	if (loader == PB_LOADER_SYSTEMD_BOOT || has_loader_conf(&file))
		boot->format = "a systemd-boot entry";
	else if (special || (special = strpbrk(entry.unquoted, "$\\'#;&|<>{}")))
		pb_boot_fail(
			boot, -EINVAL,
			"%s: GRUB and systemd-boot read \"%s\" differently, and neither is known "
			"to boot this entry; check it in its place, or %s",
			entry.where, pb_boot_excerpt(boot, special), PB_AVOID_DOLLAR);
	pb_boot_add_entry(boot, entry.title, entry.unquoted);
}

/* The entries of RHEL 8 take their whole command line from these two variables. */
void pb_read_grubenv(struct pb_boot_file file)
{
	struct pb_scope scope = pb_grub_scope(file.boot);

	pb_grub_read_env(&scope, file);
	pb_boot_add_entry(file.boot, NULL,
			  pb_grub_evaluate_bls(&scope, file.boot, file.path ?: "kernelopts",
					       "$kernelopts $tuned_params"));
}
