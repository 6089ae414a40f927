/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#define DELETED " (deleted)"

/* The PROCMAP_QUERY ioctl of Linux 6.11, which the oldest supported headers lack. */
struct vma_query {
	uint64_t size, query_flags, address;
	uint64_t start, end, flags, page_size, offset, inode;
	uint32_t major, minor, name_size, build_id_size;
	uint64_t name, build_id;
};

#define VMA_QUERY _IOWR('f', 17, struct vma_query)

enum {
	QUERY_READABLE = 0x01,
	QUERY_WRITABLE = 0x02,
	QUERY_SHARED = 0x08,
	QUERY_COVERING_OR_NEXT = 0x10,
};

struct walk {
	enum pb_maps_file file;
	uintptr_t from; /* mappings that end at or before this are skipped */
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
	    !pb_scan_number(&text, 16, &end) || end <= start || (uintptr_t)end != end)
		return false;
	vma->start = (uintptr_t)start;
	vma->end = (uintptr_t)end;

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
	static const char *const names[] = { "io", "pf", "ht" };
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

	return pb_scan_word(&text, name) && pb_scan_number(&text, 10, &kib) ?
		       pb_clamp_size(kib * KIB) :
		       0;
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
	return walk->vma.end > walk->from ? walk->visit(&walk->vma, walk->context) : 0;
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
	ret = ret ?: flush(&walk);
	return MIN(ret, 0);
}

/* Get the first mapping that ends after @address. A failure sets no message. */
static int query_vma(struct pb_vma *vma, int fd, uintptr_t address)
{
	char name[PATH_MAX];
	struct vma_query query = {
		.size = sizeof(query),
		.query_flags = QUERY_COVERING_OR_NEXT,
		.address = address,
		.name_size = sizeof(name),
		.name = (uintptr_t)name,
	};

	name[0] = '\0';
	if (ioctl(fd, VMA_QUERY, &query))
		return -errno;
	memset(vma, 0, offsetof(struct pb_vma, path));
	vma->start = (uintptr_t)query.start;
	vma->end = (uintptr_t)query.end;
	vma->offset = query.offset;
	vma->filesystem = makedev(query.major, query.minor);
	vma->inode = query.inode;
	vma->readable = query.flags & QUERY_READABLE;
	vma->writable = query.flags & QUERY_WRITABLE;
	vma->shared = query.flags & QUERY_SHARED;
	vma->page_size = (size_t)query.page_size;
	parse_path(vma, name);
	return 0;
}

/* Returns what the visitor does, or 0 if the rest has to be read as text. */
static int walk_by_query(struct walk *walk, int fd)
{
	for (;;) {
		int ret = query_vma(&walk->vma, fd, walk->from);

		if (ret)
			return ret == -ENOENT;
		ret = walk->visit(&walk->vma, walk->context);
		if (ret)
			return ret;
		walk->from = walk->vma.end;
	}
}

static int walk_text(struct walk *walk, FILE *stream, const char *path)
{
	size_t capacity = 0;
	char *line = NULL;
	int ret = 0;

	while (!ret && getline(&line, &capacity, stream) > 0 && !ferror(stream))
		ret = parse_line(walk, line);
	if (!ret)
		ret = feof(stream) ? flush(walk) : pb_fail(-errno, "cannot read %s: %m", path);
	free(line);
	return ret;
}

int pb_maps_walk(const char *root, pid_t pid, enum pb_maps_file file, uintptr_t from,
		 pb_vma_visit *visit, void *context)
{
	struct walk walk = { .file = file, .from = from, .visit = visit, .context = context };
	char path[PATH_MAX];
	FILE *stream;
	int ret = pb_path(path, root, "%s/%s", PB_PROC(pid), file == PB_MAPS ? "maps" : "smaps");

	if (ret)
		return ret;
	stream = pb_open_stream(path);
	if (!stream)
		return pb_fail(-errno, "cannot open %s: %m%s", path,
			       errno == ENOENT && !pid ? "; mount /proc" : "");

	/* The text can only be read from its start, which takes 20 ms for 50,000 mappings. */
	if (from && file == PB_MAPS && !*root)
		ret = walk_by_query(&walk, fileno(stream));
	if (!ret)
		ret = walk_text(&walk, stream, path);
	pb_close_stream(stream);
	return MIN(ret, 0);
}

static int copy_first(const struct pb_vma *vma, void *copy)
{
	*(struct pb_vma *)copy = *vma;
	return 1;
}

int pb_maps_find(struct pb_vma *vma, const char *root, pid_t pid, enum pb_maps_file file,
		 uintptr_t address)
{
	int ret;

	vma->start = vma->end = 0;
	ret = pb_maps_walk(root, pid, file, address, copy_first, vma);
	if (!ret && (address < vma->start || address >= vma->end))
		return pb_fail(-EFAULT, "nothing is mapped at %#" PRIxPTR "; check the pointer",
			       address);
	return ret;
}

int pb_check_access(const void *data, size_t size, bool write)
{
	uintptr_t at = (uintptr_t)data, page = pb_round_down(at, pb_page_size()), end = at + size;
	struct pb_vma vma;

	if (!madvise((void *)page, end - page, write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ))
		return 0;
	if (errno == EFAULT || errno == EHWPOISON)
		return pb_fail(
			-EFAULT,
			"no memory is behind some of the %zu bytes at %p; check the pointer, "
			"and the size of the mapped file",
			size, data);

	/* madvise() rejects a PFN mapping just as it does a missing permission. */
	for (; at < end; at = vma.end) {
		int ret = pb_maps_find(&vma, PB_LIVE, 0, PB_MAPS, at);

		if (ret)
			return ret;
		if (!(write ? vma.writable : vma.readable))
			return pb_fail(-EFAULT,
				       "the memory at %#" PRIxPTR " is not %s; check the pointer "
				       "and the size",
				       at, write ? "writable" : "readable");
	}
	return 0;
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

static bool links_to(const struct pb_dir *dir, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dirfd(dir->stream), dir->name, target, sizeof(target));

	return length > 0 && without_deleted(target, (size_t)length) == strlen(path) &&
	       !memcmp(target, path, strlen(path));
}

static int read_fd_flags(int *flags, const char *root, pid_t pid, const char *name)
{
	PB_AUTO_FREE char *text = NULL;

	return pb_read_file(&text, NULL, root, "%s/fdinfo/%s", PB_PROC(pid), name) ?:
		       pb_parse_fd_flags(text, flags);
}

static bool parse_exporter(char *name, size_t size, const char *text, uint64_t inode)
{
	bool same = false;
	uint64_t value;

	for (; *text; text = pb_next_line(text)) {
		if (pb_scan_word(&text, "ino:"))
			same = pb_scan_number(&text, 10, &value) && value == inode;
		if (same && pb_scan_word(&text, "exp_name:")) {
			pb_scan_blanks(&text);
			(void)snprintf(name, size, "%.*s", (int)strcspn(text, "\n"), text);
			return true;
		}
	}
	return false;
}

bool pb_find_exporter(char *name, size_t size, const char *root, pid_t pid,
		      const struct pb_vma *vma)
{
	PB_DIR dir = pb_dir_open(root, "%s/fd", PB_PROC(pid));

	while (pb_dir_next(&dir)) {
		PB_AUTO_FREE char *text = NULL;

		if (links_to(&dir, vma->path) &&
		    !pb_read_file(&text, NULL, root, "%s/fdinfo/%s", PB_PROC(pid), dir.name) &&
		    parse_exporter(name, size, text, vma->inode))
			return true;
	}
	return false;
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
	PB_DIR dir = pb_dir_open(root, "%s/fd", PB_PROC(pid));
	int flags;

	*found = (struct pb_descriptors){ .sync = -1, .plain = -1 };

	/* A descriptor may be closed at any moment, so skip one that cannot be read. */
	while (pb_dir_next(&dir))
		if (links_to(&dir, vma->path) && !read_fd_flags(&flags, root, pid, dir.name) &&
		    could_have_mapped(flags, vma))
			*(flags & O_DSYNC ? &found->sync : &found->plain) =
				(int)strtol(dir.name, NULL, 10);
	return dir.error;
}
