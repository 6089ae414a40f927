/* SPDX-License-Identifier: MIT */
#include "setup/boot/boot.h"

#define START "^[ \t]*"
#define AS_IT_IS "write memmap=SIZE$ADDRESS, with no backslash"

/*
 * A word or a first word that no kernel command line has, but some other program's line does.
 * 0xc2 starts the no-break space of text from a web page.
 */
#define FOREIGN                                                                                  \
	"(^|[ \t:])(linux(efi|16)?|kernel|append|options|menuentry|set|setenv|echo|sudo|grubby)" \
	"[ \t\xc2]|^[^[:alnum:]\"'/[-]|^[0-9]+[: \t]|^[^= \t]*:|"                                \
	"^[^= \t]*(cmdline|args|opts|options|params|append)[^= \t]*[ \t]*="

static void read_cmdline(struct pb_boot_file file);

/* The first row whose path matches decides. If there is none, the first whose content does. */
static const struct format {
	const char *name, *path, *content, *dollar;
	void (*read)(struct pb_boot_file file);
	int flags; /* for the pattern of the content */
} formats[] = {
	{
		.name = "GRUB's defaults",
		.path = "/default/grub$|/grub\\.d/[^/]*\\.cfg$",
		.content = START "(export )?GRUB_[A-Z_]+[ \t]*\\+?=|^[^#]*GRUB_CMDLINE_LINUX",
		.dollar = "write the '$' as \\\\\\$ in \"...\", or as \\$ in '...'",
		.read = pb_read_grub_defaults,
	},
	{
		.name = "TuneD's bootcmdline",
		.content = START "TUNED_BOOT_CMDLINE=",
		.dollar = PB_AVOID_DOLLAR,
		.read = pb_read_tuned_bootcmdline,
	},
	{
		.name = "a TuneD profile",
		.path = "/tuned\\.conf$",
		.content = START "(\\[bootloader\\]|cmdline[[:alnum:]_]*[ \t]*=)",
		.dollar = PB_AVOID_DOLLAR,
		.read = pb_read_tuned_profile,
	},
	{
		.name = "grubenv",
		.content = "^kernelopts=",
		.read = pb_read_grubenv,
	},
	{
		.name = "a BLS entry",
		.path = "/loader/entries/[^/]*\\.conf$",
		.content = START "options[ \t]",
		.dollar = AS_IT_IS,
		.read = pb_read_bls_entry,
	},
	{
		.name = "extlinux.conf",
		.path = "/(ext|sys|iso)linux\\.(conf|cfg)$",
		.content = START "(append|label)[ \t]",
		.flags = REG_ICASE,
		.dollar = AS_IT_IS,
		.read = pb_read_extlinux,
	},
	{
		.name = "grub.cfg",
		.path = "/(grub|custom)\\.cfg$",
		.content = START "((menuentry|submenu|set|linux|linuxefi|linux16)[ \t]|blscfg)",
		.dollar = "write the '$' as \\$, or put the parameter in '...'",
		.read = pb_read_grub_cfg,
	},
	{
		.name = "a kernel command line",
		.read = read_cmdline,
	},
};

static const struct format *find_format(const char *path, const char *text)
{
	const struct format *format = formats;

	for (size_t i = 0; path && i < ARRAY_SIZE(formats); i++)
		if (formats[i].path && pb_matches(path, formats[i].path, 0))
			return &formats[i];
	while (format->content && !pb_matches(text, format->content, format->flags))
		format++;
	return format;
}

static void read_cmdline(struct pb_boot_file file)
{
	struct pb_boot *boot = file.boot;
	const char *line = pb_boot_next_line(&file) ?: "";
	struct pb_boot_file first = file;

	if (pb_boot_next_line(&file) || pb_matches(line, FOREIGN, REG_ICASE))
		pb_boot_reject(
			&first,
			"the text that starts with \"%s\" is neither one kernel command line "
			"nor in the format of GRUB, systemd-boot, extlinux or TuneD; give the "
			"path of the file, or the line as the kernel gets it",
			pb_boot_excerpt(boot, line));

	/* kernel-install copies this file into each BLS entry. */
	if (pb_ends_with(file.path ?: "", "/kernel/cmdline") &&
	    pb_loader_detect(boot) == PB_LOADER_GRUB_BLS) {
		struct pb_scope scope = pb_grub_scope(boot);

		line = pb_grub_evaluate_bls(&scope, boot, file.path, line);
	}
	pb_boot_add_entry(boot, NULL, line);
}

/* The length of what grep or "cat -n" put before @line: "FILE:", "12:", both, or "  12\t". */
static size_t prefix_length(const char *line, size_t *file_length)
{
	const char *at = line + strcspn(line, PB_BLANK ":=\n"), *number;

	*file_length = *at == ':' && strspn(line, PB_DIGITS) < (size_t)(at - line) ?
			       (size_t)(at + 1 - line) :
			       0;
	number = line + (*file_length ?: strspn(line, " "));
	at = number + strspn(number, PB_DIGITS);
	return at > number && *at && strchr(":-\t", *at) ? (size_t)(at + 1 - line) : *file_length;
}

/* Return @text without such prefixes, if all its lines have one and name the same file. */
static const char *without_prefixes(struct pb_boot *boot, const char *text)
{
	char *plain = pb_boot_alloc(boot, strlen(text) + 1), *end = plain;
	size_t first, file_length, length;

	prefix_length(text, &first);
	for (const char *line = text; plain && *line; line += length) {
		size_t prefix = prefix_length(line, &file_length);

		length = strcspn(line, "\n");
		length += line[length] == '\n';
		if (!strncmp(line, "--\n", 3) || *line == '\n')
			continue;
		if (!prefix)
			return text;
		if (file_length != first || strncmp(line, text, first) != 0)
			pb_boot_fail(
				boot, -EINVAL,
				"the text is grep's output for several files, which may not all "
				"be read at boot; give the path of one");
		end = mempcpy(end, line + prefix, length - prefix);
	}
	return plain ?: "";
}

/* Return @text, or "" if a line is so long that matching patterns in it would be slow. */
static const char *limit_lines(struct pb_boot *boot, const char *text)
{
	for (const char *line = text; *line; line = pb_next_line(line)) {
		if (strcspn(line, "\n") >= PB_BOOT_LINE_MAX) {
			pb_boot_fail(boot, -E2BIG,
				     "a line has more than %d bytes, far more than a kernel reads",
				     PB_BOOT_LINE_MAX - 1);
			return "";
		}
	}
	return text;
}

static int resolve(struct pb_boot_file file, const struct format *format)
{
	struct pb_boot *boot = file.boot;

	boot->format = format->name;
	boot->dollar = format->dollar;
	if (pb_matches(file.at, "\r[^\r\n]", 0))
		pb_boot_reject(
			&file,
			"the lines end in a lone carriage return; save the file with LF line ends");
	format->read(file);
	if (!boot->entries)
		pb_boot_fail(
			boot, -EINVAL,
			"%s, read as %s, has no line that boots Linux; check the file that has",
			file.path ?: "the text", boot->format);
	return pb_boot_check(boot);
}

int pb_boot_resolve_text(struct pb_boot *boot, const char *text)
{
	size_t marked = pb_bom_size(text);
	const char *whole = limit_lines(boot, text + marked);
	const char *plain = without_prefixes(boot, whole);
	const struct format *format = find_format(NULL, plain);

	if (format->read == read_cmdline)
		plain = whole;
	else if (marked)
		pb_boot_fail(boot, -EINVAL,
			     "the text starts with a byte order mark, which becomes part of its "
			     "first word; save the file as UTF-8 without one");
	return resolve(pb_boot_text(boot, NULL, plain), format);
}

/* The last part is not resolved, because its name matters even if it is a symbolic link. */
static const char *absolute_path(struct pb_boot *boot, const char *path)
{
	const char *name = pb_basename(path);
	char directory[PATH_MAX];

	if (*path == '/' ||
	    !realpath(pb_boot_format(boot, "./%.*s", (int)(name - path), path), directory))
		return path;
	return pb_boot_format(boot, "%s/%s", strcmp(directory, "/") ? directory : "", name);
}

/* The files that go with /mnt/etc/default/grub are those below /mnt. */
static void set_root(struct pb_boot *boot, const char *path)
{
	static const char *const prefixes[] = { "/etc/default/grub", "/etc/kernel/", "/etc/tuned/",
						"/boot/grub", "/boot/loader/" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const char *found = strstr(path, prefixes[i]);

		if (found)
			boot->root = pb_boot_format(boot, "%.*s", (int)(found - path), path);
	}
}

static bool is_path(const char *input)
{
	if (strchr(input, '=') && *input != '/')
		return false;
	return !access(input, F_OK) || (strchr(input, '/') && !strpbrk(input, PB_BLANK "=\n")) ||
	       pb_matches(input, "^[[:alnum:]_.-]+\\.(cfg|conf)$", 0);
}

int pb_boot_resolve(struct pb_boot *boot, const char *input)
{
	const char *root = boot->root;
	struct pb_boot_file file;
	int ret;

	if (!is_path(input))
		return pb_boot_resolve_text(boot, input);
	file = pb_boot_open(boot, absolute_path(boot, input));
	if (!*file.at && !pb_matches(file.path, formats->path, 0))
		pb_boot_fail(boot, -EINVAL, "%s is empty; check the file that has the command line",
			     file.path);
	file = pb_boot_text(boot, file.path, limit_lines(boot, file.at));
	set_root(boot, file.path);
	ret = resolve(file, find_format(file.path, file.at));
	boot->root = root;
	return ret;
}
