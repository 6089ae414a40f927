/* SPDX-License-Identifier: MIT */
#include "setup/boot/boot.h"

#define ALLOCATED_MAX (64 * MIB) /* stops files that include each other or double a variable */
#define FILE_MAX MIB
#define EXCERPT_MAX 60

struct pb_boot_allocation {
	struct pb_boot_allocation *next;
	max_align_t data[];
};

void pb_boot_free(struct pb_boot *boot)
{
	while (boot->allocations) {
		struct pb_boot_allocation *next = boot->allocations->next;

		free(boot->allocations);
		boot->allocations = next;
	}
	*boot = (struct pb_boot){ .root = boot->root };
}

int pb_boot_check(const struct pb_boot *boot)
{
	return boot->error ? pb_fail(boot->error, "%s", boot->message) : 0;
}

void *pb_boot_alloc(struct pb_boot *boot, size_t size)
{
	struct pb_boot_allocation *allocation;

	if (boot->error)
		return NULL;
	size += sizeof(*allocation);
	boot->allocated += size;
	if (boot->allocated > ALLOCATED_MAX) {
		boot->error = -E2BIG;
		boot->message = "the input expands to more than 64 MiB; check a smaller part of it";
		return NULL;
	}
	allocation = calloc(1, size);
	if (!allocation) {
		boot->error = -ENOMEM;
		boot->message = "out of memory while reading the boot loader's files";
		return NULL;
	}
	allocation->next = boot->allocations;
	boot->allocations = allocation;
	return allocation->data;
}

static PB_PRINTF(2, 0) __attribute__((nonnull(2))) const
	char *vformat(struct pb_boot *boot, const char *format, va_list args)
{
	va_list again;
	size_t size;
	char *text;

	va_copy(again, args);
	size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
	va_end(again);
	text = pb_boot_alloc(boot, size);
	if (!text)
		return "";
	(void)vsnprintf(text, size, format, args);
	return text;
}

const char *pb_boot_format(struct pb_boot *boot, const char *format, ...)
{
	const char *text;
	va_list args;

	va_start(args, format);
	text = vformat(boot, format, args);
	va_end(args);
	return text;
}

void pb_boot_fail(struct pb_boot *boot, int error, const char *format, ...)
{
	const char *message;
	va_list args;

	va_start(args, format);
	message = vformat(boot, format, args);
	va_end(args);
	if (boot->error)
		return;
	boot->error = error;
	boot->message = message;
}

const char *pb_boot_where(const struct pb_boot_file *file)
{
	if (!file->line)
		return file->path;
	return pb_boot_format(file->boot, "%s%sline %u", file->path ?: "", file->path ? ", " : "",
			      file->line);
}

const char *pb_boot_excerpt(struct pb_boot *boot, const char *text)
{
	int length = 0;

	while (length <= EXCERPT_MAX && text[length] && text[length] != '\n')
		length++;
	return pb_boot_format(boot, "%.*s%s", MIN(length, EXCERPT_MAX), text,
			      length > EXCERPT_MAX ? "..." : "");
}

struct pb_boot_file pb_boot_text(struct pb_boot *boot, const char *path, const char *text)
{
	return (struct pb_boot_file){ boot, path, text, text, 1 };
}

static const char *read_stream(struct pb_boot *boot, FILE *stream, const char *path, char *buffer)
{
	size_t size = fread(buffer, 1, FILE_MAX + 1, stream);

	if (ferror(stream))
		pb_boot_fail(boot, -errno, "cannot read %s: %s", path, strerror(errno));
	else if (size > FILE_MAX)
		pb_boot_fail(boot, -EFBIG,
			     "%s has more than %s, so it is not a boot loader's configuration",
			     path, PB_SIZE(FILE_MAX));
	else if (memchr(buffer, '\0', size))
		pb_boot_fail(boot, -EINVAL,
			     "%s has NUL bytes, so it is binary or UTF-16; save it as UTF-8", path);
	else if (size >= 3 && pb_bom_size(buffer))
		pb_boot_fail(boot, -EINVAL,
			     "%s starts with a byte order mark, which becomes part of its first "
			     "word; save it as UTF-8 without one",
			     path);
	return pb_boot_copy(boot, buffer, size);
}

struct pb_boot_file pb_boot_open(struct pb_boot *boot, const char *path)
{
	char *buffer = malloc(FILE_MAX + 1);
	FILE *stream = buffer && !boot->error ? fopen(path, "re") : NULL;
	const char *text = "";

	if (stream) {
		text = read_stream(boot, stream, path, buffer);
		(void)fclose(stream);
	} else {
		pb_boot_fail(boot, -errno, "cannot open %s: %s%s", path, strerror(errno),
			     errno == EACCES ? "; run the check as root" : "");
	}
	free(buffer);
	return pb_boot_text(boot, path, text);
}

const char *pb_boot_path(struct pb_boot *boot, const char *path)
{
	return pb_boot_format(boot, "%s%s", boot->root, path);
}

const char *pb_boot_find(struct pb_boot *boot, const char *const *paths)
{
	for (; *paths; paths++) {
		const char *path = pb_boot_path(boot, *paths);

		if (!access(path, F_OK))
			return path;
	}
	return NULL;
}

const char *const *pb_boot_list(struct pb_boot *boot, const char *directory, const char *suffix)
{
	static const char *const none[] = { NULL };
	struct dirent **names;
	int count = scandir(directory, &names, NULL, alphasort);
	const char **paths;

	if (count < 0) {
		if (errno != ENOENT)
			pb_boot_fail(boot, -errno, "cannot list %s: %s%s", directory,
				     strerror(errno),
				     errno == EACCES ? "; run the check as root" : "");
		return none;
	}
	paths = (const char **)pb_boot_alloc(boot, ((size_t)count + 1) * sizeof(*paths));
	for (int i = 0, used = 0; i < count; i++) {
		const char *name = names[i]->d_name;

		if (paths && *name != '.' && pb_ends_with(name, suffix))
			paths[used++] = pb_boot_format(boot, "%s/%s", directory, name);
		free(names[i]);
	}
	free((void *)names);
	return paths ?: none;
}

void pb_boot_mark(struct pb_boot_file *file)
{
	for (; file->mark < file->at; file->mark++)
		file->line += file->line && *file->mark == '\n';
}

const char *pb_boot_next_line(struct pb_boot_file *file)
{
	size_t length;

	do {
		file->at += strspn(file->at, PB_BLANK "\r\n");
		pb_boot_mark(file);
		length = strcspn(file->at, "\r\n");
		file->at += length;
	} while (*file->mark == '#');

	while (length && strchr(PB_BLANK, file->mark[length - 1]))
		length--;
	if (!length || file->boot->error)
		return NULL;
	return pb_boot_copy(file->boot, file->mark, length);
}

static void check_length(struct pb_boot *boot, const char *cmdline)
{
	if (strlen(cmdline) >= PB_BOOT_LINE_MAX)
		pb_boot_fail(
			boot, -E2BIG,
			"the command line has more than %d bytes, far more than a kernel reads",
			PB_BOOT_LINE_MAX - 1);
}

void pb_boot_add_entry(struct pb_boot *boot, const char *title, const char *cmdline)
{
	struct pb_boot_entry **link = &boot->entries;

	check_length(boot, cmdline);
	if (++boot->entry_count > PB_BOOT_ENTRIES_MAX)
		pb_boot_fail(boot, -E2BIG, "there are more than %d boot entries; check one of them",
			     PB_BOOT_ENTRIES_MAX);
	while (*link)
		link = &(*link)->next;
	*link = pb_boot_alloc(boot, sizeof(**link));
	if (*link)
		**link = (struct pb_boot_entry){ title, cmdline, NULL };
}

const char *pb_boot_join(struct pb_boot *boot, const char *first, const char *second)
{
	const char *both =
		pb_boot_format(boot, "%s%s%s", first, *first && *second ? " " : "", second);

	check_length(boot, both);
	return both;
}

const char *pb_boot_next_word(struct pb_boot *boot, const char **cursor)
{
	const char *word = *cursor + strspn(*cursor, PB_BLANK "\n");

	*cursor = word + strcspn(word, PB_BLANK "\n");
	return *word ? pb_boot_copy(boot, word, *cursor - word) : NULL;
}

const char *pb_boot_unquote(struct pb_boot *boot, const char *value)
{
	if (*value != '"' || !pb_ends_with(value + 1, "\""))
		return value;
	return pb_boot_copy(boot, value + 1, strlen(value) - 2);
}

const char *pb_boot_memory_parameter(const char *text)
{
	static const char *const names[] = { "mem=", "memmap=", "hugepages=" };

	for (const char *at = text; *at; at += MAX(strspn(at, PB_NAME "."), 1))
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			if (!strncmp(at, names[i], strlen(names[i])))
				return at;
	return NULL;
}

void pb_boot_ignore(struct pb_boot_file *file, const char *text)
{
	if (pb_boot_memory_parameter(text))
		pb_boot_reject(file,
			       "\"%s\" has a memory parameter, but is not a line that is known to "
			       "set the kernel command line; move the parameter to that line",
			       pb_boot_excerpt(file->boot, file->mark));
}

bool pb_matches(const char *text, const char *pattern, int flags)
{
	regex_t regex;
	bool found;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB | flags))
		return false;
	found = !regexec(&regex, text, 0, NULL, 0);
	regfree(&regex);
	return found;
}

bool pb_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && !strcmp(text + length - tail, suffix);
}

bool pb_is_listed(const char *word, const char *list)
{
	for (size_t length; *list; list += length + (list[length] == ' ')) {
		length = strcspn(list, " ");
		if (!strncmp(word, list, length) && !word[length])
			return true;
	}
	return false;
}
