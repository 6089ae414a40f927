/* SPDX-License-Identifier: MIT */
#include "system/system.h"

static PB_PRINTF(3, 0) int join(char *path, const char *root, const char *format, va_list args)
{
	int used = snprintf(path, PATH_MAX, "%s", root);

	if (used < PATH_MAX)
		used += vsnprintf(path + used, (size_t)(PATH_MAX - used), format, args);
	if (used >= PATH_MAX)
		return pb_fail(-ENAMETOOLONG, "the path %.80s... is too long", path);
	return 0;
}

/* Call join() with the arguments of the enclosing variadic function. */
#define JOIN(path, root, format)                             \
	({                                                   \
		va_list args;                                \
		int joined;                                  \
                                                             \
		va_start(args, format);                      \
		joined = join((path), (root), format, args); \
		va_end(args);                                \
		joined;                                      \
	})

int pb_path(char path[PATH_MAX], const char *root, const char *format, ...)
{
	return JOIN(path, root, format);
}

bool pb_exists(const char *root, const char *format, ...)
{
	char path[PATH_MAX];

	return !JOIN(path, root, format) && !access(path, F_OK);
}

/* Read @size bytes, or to the end of the file. Files in /proc return short reads. */
static ssize_t read_fully(int fd, const char *path, char *data, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = read(fd, data + done, size - done);

		if (got < 0 && errno != EINTR)
			return pb_fail(-errno, "cannot read %s: %m", path);
		if (!got)
			break;
		done += (size_t)MAX(got, 0);
	}
	return (ssize_t)done;
}

static int open_file(const char *path)
{
	int fd = PB_CLOFORK(open(path, O_RDONLY | O_CLOEXEC));

	return fd < 0 ? pb_fail(-errno, "cannot open %s: %m", path) : fd;
}

static int read_all(int fd, const char *path, char **data, size_t *size)
{
	size_t used = 0, capacity = 4 * KIB;
	char *text = NULL;

	do {
		char *grown = realloc(text, capacity *= 4);
		ssize_t got;

		if (!grown) {
			free(text);
			return pb_fail(-ENOMEM, "out of memory while reading %s", path);
		}
		text = grown;
		got = read_fully(fd, path, text + used, capacity - used);
		if (got < 0) {
			free(text);
			return pb_negative((int)got);
		}
		used += (size_t)got;
	} while (used == capacity);

	text[used] = '\0';
	*data = text;
	if (size)
		*size = used;
	return 0;
}

int pb_read_file(char **data, size_t *size, const char *root, const char *format, ...)
{
	char path[PATH_MAX];
	int ret, fd = JOIN(path, root, format) ?: open_file(path);

	if (fd < 0)
		return fd;
	ret = read_all(fd, path, data, size);
	pb_close(fd);
	return ret;
}

static int read_line(const char *path, char *line, size_t size)
{
	int fd = open_file(path);
	ssize_t got;

	if (fd < 0)
		return fd;
	got = read_fully(fd, path, line, size - 1);
	pb_close(fd);
	if (got < 0)
		return pb_negative((int)got);

	line[got] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return 0;
}

int pb_read_line(char *line, size_t size, const char *root, const char *format, ...)
{
	char path[PATH_MAX];

	return JOIN(path, root, format) ?: read_line(path, line, size);
}

int pb_read_u64(uint64_t *value, const char *root, const char *format, ...)
{
	char path[PATH_MAX], line[32] = "", *end;
	int ret = JOIN(path, root, format) ?: read_line(path, line, sizeof(line));
	uint64_t number;

	if (ret)
		return ret;

	errno = 0;
	number = strtoull(line, &end, strncmp(line, "0x", 2) ? 10 : 16);
	if (line[0] < '0' || line[0] > '9' || *end || errno)
		return pb_fail(-EINVAL, "%s holds \"%s\", which is not a number", path, line);
	*value = number;
	return 0;
}

int pb_read_link(char *name, size_t size, const char *root, const char *format, ...)
{
	char path[PATH_MAX], target[PATH_MAX];
	int ret = JOIN(path, root, format);
	ssize_t length;

	if (ret)
		return ret;
	length = readlink(path, target, sizeof(target) - 1);
	if (length < 0)
		return pb_fail(-errno, "cannot read the link %s: %m", path);
	target[length] = '\0';

	if ((size_t)snprintf(name, size, "%s", pb_basename(target)) >= size)
		return pb_fail(-ENAMETOOLONG, "the target of %s has too long a name", path);
	return 0;
}

int pb_open_dir(DIR **dir, const char *root, const char *format, ...)
{
	char path[PATH_MAX];
	int ret = JOIN(path, root, format);

	if (ret)
		return ret;
	pb_fork_block();
	*dir = opendir(path);
	if (*dir)
		(void)pb_set_clofork(dirfd(*dir));
	pb_fork_unblock();
	return *dir ? 0 : pb_fail(-errno, "cannot list %s: %m", path);
}

void pb_close_dir(DIR *dir)
{
	pb_fork_block();
	pb_clear_clofork(dirfd(dir));
	closedir(dir);
	pb_fork_unblock();
}

struct pb_dir pb_dir_open(const char *root, const char *format, ...)
{
	struct pb_dir dir = { 0 };
	char path[PATH_MAX];

	dir.error = JOIN(path, root, format) ?: pb_open_dir(&dir.stream, path, "%s", "");
	snprintf(dir.path, sizeof(dir.path), "%.*s", (int)sizeof(dir.path) - 1, path);
	return dir;
}

bool pb_dir_next(struct pb_dir *dir)
{
	while (!dir->error) {
		const struct dirent *entry;

		errno = 0;
		entry = readdir(dir->stream);
		if (!entry && errno)
			dir->error = pb_fail(-errno, "cannot list %s: %m", dir->path);
		if (!entry)
			break;
		dir->name = entry->d_name;
		if (*dir->name != '.')
			return true;
	}
	return false;
}

void pb_dir_close(struct pb_dir *dir)
{
	if (dir->stream)
		pb_close_dir(dir->stream);
}

FILE *pb_open_stream(const char *path)
{
	FILE *stream;

	pb_fork_block();
	stream = fopen(path, "re");
	if (stream)
		(void)pb_set_clofork(fileno(stream));
	pb_fork_unblock();
	return stream;
}

void pb_close_stream(FILE *stream)
{
	pb_fork_block();
	pb_clear_clofork(fileno(stream));
	(void)fclose(stream);
	pb_fork_unblock();
}
