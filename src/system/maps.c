/* SPDX-License-Identifier: MIT */
#include "system/maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "base/error.h"
#include "system/scan.h"

#define DELETED " (deleted)"

struct walk {
	enum pb_maps_file file;
	pb_vma_visit *visit;
	void *context;
	bool pending; /* @vma has not been visited yet */
	struct pb_vma vma;
};

struct pb_proc_text pb_proc_dir(pid_t pid)
{
	struct pb_proc_text dir = { PB_SELF };

	if (pid)
		(void)snprintf(dir.text, sizeof(dir.text), "/proc/%d", pid);
	return dir;
}

struct pb_proc_text pb_fd_path(int fd)
{
	struct pb_proc_text path;

	(void)snprintf(path.text, sizeof(path.text), PB_SELF "/fd/%d", fd);
	return path;
}

/* Return the @length of @path without the suffix that the kernel adds for an unlinked file. */
static size_t without_deleted(const char *path, size_t length)
{
	size_t mark = strlen(DELETED);

	if (length > mark && !memcmp(path + length - mark, DELETED, mark))
		return length - mark;
	return length;
}

static void parse_path(struct pb_vma *vma, const char *text)
{
	size_t whole = strcspn(text, "\n"), length = without_deleted(text, whole);

	vma->deleted = length < whole;
	length = MIN(length, sizeof(vma->path) - 1);
	memcpy(vma->path, text, length);
	vma->path[length] = '\0';
}

/* "7f1c2a000000-7f1c2b000000 rw-s 120000000 00:05 3    /dev/mem" */
static bool parse_heading(struct pb_vma *vma, const char *text)
{
	uint64_t start, end, high, low;

	memset(vma, 0, offsetof(struct pb_vma, path));
	if (!pb_scan_number(&text, 16, &start) || !pb_scan_word(&text, "-") ||
	    !pb_scan_number(&text, 16, &end) || end <= start)
		return false;
	vma->start = start;
	vma->end = end;

	pb_scan_blanks(&text);
	if (strspn(text, "rwxsp-") != 4)
		return false;
	vma->readable = text[0] == 'r';
	vma->writable = text[1] == 'w';
	vma->shared = text[3] == 's';
	text += 4;

	if (!pb_scan_number(&text, 16, &vma->offset) || !pb_scan_number(&text, 16, &high) ||
	    !pb_scan_word(&text, ":") || !pb_scan_number(&text, 16, &low) ||
	    !pb_scan_number(&text, 10, &vma->inode))
		return false;
	vma->filesystem = makedev((unsigned int)high, (unsigned int)low);
	pb_scan_blanks(&text);
	parse_path(vma, text);
	return true;
}

static unsigned int parse_flags(const char *text)
{
	/* In the order of enum pb_vma_flag. */
	static const char *const names[] = { "io", "pf", "ht", "lo" };
	unsigned int flags = 0;
	size_t length;

	for (pb_scan_blanks(&text); (length = strcspn(text, " \t\n")); pb_scan_blanks(&text)) {
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			if (length == 2 && !strncmp(text, names[i], 2))
				flags |= 1U << i;
		text += length;
	}
	return flags;
}

static size_t parse_amount(const char *text, const char *name)
{
	uint64_t kib;

	return pb_scan_word(&text, name) && pb_scan_number(&text, 10, &kib) ? kib * KIB : 0;
}

static void parse_detail(struct pb_vma *vma, const char *text)
{
	vma->page_size += parse_amount(text, "KernelPageSize:");
	vma->resident += parse_amount(text, "Rss:");
	vma->in_huge_pages += parse_amount(text, "AnonHugePages:") +
			      parse_amount(text, "ShmemPmdMapped:") +
			      parse_amount(text, "FilePmdMapped:");
	if (pb_scan_word(&text, "VmFlags:")) {
		vma->flags = parse_flags(text);
		vma->detailed = true;
	}
}

static int flush(struct walk *walk)
{
	if (!walk->pending)
		return 0;
	walk->pending = false;
	return walk->visit(&walk->vma, walk->context);
}

static int parse_line(struct walk *walk, const char *line)
{
	int ret;

	/* VmFlags is the last field. Stopping here saves the kernel's walk of the next VMA. */
	if (isupper((unsigned char)*line)) {
		if (walk->pending)
			parse_detail(&walk->vma, line);
		return walk->vma.detailed ? flush(walk) : 0;
	}

	ret = flush(walk);
	if (ret)
		return ret;
	if (!parse_heading(&walk->vma, line))
		return pb_fail(-EINVAL, "\"%.*s\" is not a line from a list of mappings",
			       (int)MIN(strcspn(line, "\n"), 80), line);
	walk->pending = true;
	return walk->file == PB_MAPS ? flush(walk) : 0;
}

int pb_maps_parse(const char *text, pb_vma_visit *visit, void *context)
{
	struct walk walk = { .file = PB_SMAPS, .visit = visit, .context = context };
	int ret = 0;

	for (; *text && !ret; text = pb_next_line(text))
		ret = parse_line(&walk, text);
	if (!ret)
		ret = flush(&walk);
	return MIN(ret, 0);
}

int pb_maps_walk(const char *root, pid_t pid, enum pb_maps_file file, pb_vma_visit *visit,
		 void *context)
{
	struct walk walk = { .file = file, .visit = visit, .context = context };
	char path[PATH_MAX], *line = NULL;
	size_t capacity = 0;
	FILE *stream;
	int ret = pb_path(path, root, "%s/%s", PB_PROC(pid), file == PB_MAPS ? "maps" : "smaps");

	if (ret)
		return ret;
	stream = fopen(path, "re");
	if (!stream)
		return pb_fail(-errno, "cannot open %s: %m%s", path,
			       errno == ENOENT && !pid ? "; mount /proc" : "");

	while (!ret && getline(&line, &capacity, stream) > 0 && !ferror(stream))
		ret = parse_line(&walk, line);
	if (!ret)
		ret = feof(stream) ? flush(&walk) : pb_fail(-errno, "cannot read %s: %m", path);
	free(line);
	(void)fclose(stream);
	return MIN(ret, 0);
}

struct search {
	uintptr_t address;
	struct pb_vma *vma;
	bool found;
};

static int copy_if_containing(const struct pb_vma *vma, void *context)
{
	struct search *search = context;

	if (vma->end <= search->address)
		return 0;
	search->found = vma->start <= search->address;
	if (search->found)
		*search->vma = *vma;
	return 1;
}

int pb_maps_find(struct pb_vma *vma, const char *root, pid_t pid, enum pb_maps_file file,
		 uintptr_t address)
{
	struct search search = { .address = address, .vma = vma };
	int ret = pb_maps_walk(root, pid, file, copy_if_containing, &search);

	if (!ret && !search.found)
		return pb_fail(-EFAULT, "nothing is mapped at %#" PRIxPTR "; check the pointer",
			       address);
	return ret;
}

int pb_parse_fd_flags(const char *text, int *flags)
{
	uint64_t value;

	for (; *text; text = pb_next_line(text)) {
		if (pb_scan_word(&text, "flags:") && pb_scan_number(&text, 8, &value)) {
			*flags = (int)(value & INT_MAX);
			return 0;
		}
	}
	return pb_fail(-EINVAL, "a descriptor's fdinfo has no flags");
}

static bool links_to(DIR *dir, const char *name, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dirfd(dir), name, target, sizeof(target));

	return length > 0 && without_deleted(target, (size_t)length) == strlen(path) &&
	       !memcmp(target, path, strlen(path));
}

static int read_fd_flags(int *flags, const char *root, pid_t pid, const char *name)
{
	char *text;
	int ret = pb_read_file(&text, NULL, root, "%s/fdinfo/%s", PB_PROC(pid), name);

	if (ret)
		return ret;
	ret = pb_parse_fd_flags(text, flags);
	free(text);
	return ret;
}

static bool could_have_mapped(int flags, const struct pb_vma *vma)
{
	if (flags & O_PATH || (flags & O_ACCMODE) == O_WRONLY)
		return false;
	return (flags & O_ACCMODE) == O_RDWR || !vma->shared || !vma->writable;
}

int pb_find_descriptors(struct pb_descriptors *found, const char *root, pid_t pid,
			const struct pb_vma *vma)
{
	const struct dirent *entry;
	DIR *dir;
	int flags, ret;

	*found = (struct pb_descriptors){ .sync = -1, .plain = -1 };
	ret = pb_open_dir(&dir, root, "%s/fd", PB_PROC(pid));
	if (ret)
		return ret;

	/* A descriptor may be closed at any moment, so skip one that cannot be read. */
	while ((entry = readdir(dir))) {
		if (!links_to(dir, entry->d_name, vma->path) ||
		    read_fd_flags(&flags, root, pid, entry->d_name) ||
		    !could_have_mapped(flags, vma))
			continue;
		*(flags & O_DSYNC ? &found->sync : &found->plain) =
			(int)strtol(entry->d_name, NULL, 10);
	}
	closedir(dir);
	return 0;
}
