/* SPDX-License-Identifier: MIT */
#include "source/shm.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/fork.h"
#include "base/name.h"
#include "base/size.h"
#include "source/flock.h"
#include "system/maps.h"

#define PREFIX "physbuf.%u.%s."
#define PRIVATE (S_IRUSR | S_IWUSR)

int pb_shm_path(char path[PATH_MAX], const struct pb_shm_name *id)
{
	int ret = pb_check_name(id->name);

	return ret ? ret :
		     pb_path(path, id->directory, "/" PREFIX "%s", geteuid(), id->kind, id->name);
}

/* Another user could plant a hard link to make us open a different file of ours. */
static bool is_ours(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_uid == geteuid() && status->st_nlink <= 1;
}

static int not_ours(const char *path)
{
	return pb_fail(-EACCES,
		       "%s is a link, or is not a regular file of user %u; "
		       "remove it, or choose another name",
		       path, geteuid());
}

static int not_found(const struct pb_shm_name *id)
{
	return pb_fail(-ENOENT, "user %u has no %s named \"%s\"; check the name, and who made it",
		       geteuid(), id->kind, id->name);
}

static int open_ours(const char *path, int flags, struct stat *status)
{
	/* O_NONBLOCK and O_NOCTTY, since the type of the file is unknown until it is open. */
	int fd = PB_CLOFORK(open(
		path, flags | O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, PRIVATE));
	int ret;

	if (fd < 0 && (errno == ELOOP || errno == EISDIR || errno == ENXIO))
		return not_ours(path);
	if (fd < 0)
		return pb_fail(-errno, "cannot open %s: %m; check it and its directory with ls -ld",
			       path);

	if (fstat(fd, status))
		ret = pb_fail(-errno, "cannot examine %s: %m", path);
	else if (!is_ours(status))
		ret = not_ours(path);
	else
		return fd;
	pb_close(fd);
	return ret;
}

int pb_shm_open(const struct pb_shm_name *id, struct stat *status)
{
	char path[PATH_MAX];
	int ret = pb_shm_path(path, id);

	if (ret)
		return ret;
	ret = open_ours(path, 0, status);
	return ret == -ENOENT ? not_found(id) : ret;
}

int pb_set_file_size(int fd, size_t size)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && size > limit.rlim_cur)
		return pb_fail(-EFBIG,
			       "this memory is a file of %s, and RLIMIT_FSIZE is %s; raise it with "
			       "ulimit -f",
			       PB_SIZE(size), PB_SIZE(limit.rlim_cur));
	if (ftruncate(fd, (off_t)size))
		return pb_fail(-errno, "cannot make a file of %s in memory: %m", PB_SIZE(size));
	return 0;
}

int pb_shm_create_unlinked(const char *directory, size_t size)
{
	int fd = PB_CLOFORK(open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, PRIVATE));
	int ret;

	if (fd < 0)
		return pb_fail(-errno,
			       "cannot make a file in %s: %m; check that it is mounted, and that "
			       "user %u may write to it",
			       directory, geteuid());

	/* The umask must not lock the owner out. */
	if (fchmod(fd, PRIVATE))
		ret = pb_fail(-errno, "cannot set the mode of a file in %s: %m", directory);
	else
		ret = pb_set_file_size(fd, size);
	if (!ret)
		return fd;
	pb_close(fd);
	return ret;
}

int pb_shm_publish(const struct pb_shm_name *id, int fd)
{
	char path[PATH_MAX];
	int ret = pb_shm_path(path, id);

	if (ret)
		return ret;
	if (!linkat(AT_FDCWD, PB_FD_PATH(fd), AT_FDCWD, path, AT_SYMLINK_FOLLOW))
		return 0;
	if (errno == EEXIST)
		return pb_fail(-EEXIST, "%s exists already; remove it, or choose another name",
			       path);
	return pb_fail(-errno, "cannot create %s: %m; check that /proc is mounted", path);
}

int pb_shm_unlink(const struct pb_shm_name *id)
{
	char path[PATH_MAX];
	int ret = pb_shm_path(path, id);

	if (ret || !unlink(path))
		return ret;
	return errno == ENOENT ? not_found(id) : pb_fail(-errno, "cannot remove %s: %m", path);
}

static int visit_entry(const char *directory, const char *file, size_t prefix_length,
		       int (*visit)(const char *name, size_t size, void *context), void *context)
{
	char path[PATH_MAX];
	struct stat status;
	int ret = pb_path(path, directory, "/%s", file);

	if (ret || pb_check_name(file + prefix_length))
		return ret;
	if (fstatat(AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : pb_fail(-errno, "cannot examine %s: %m", path);
	return is_ours(&status) ? visit(file + prefix_length, (size_t)status.st_size, context) : 0;
}

int pb_shm_list(const char *directory, const char *kind,
		int (*visit)(const char *name, size_t size, void *context), void *context)
{
	char prefix[64];
	size_t length = (size_t)snprintf(prefix, sizeof(prefix), PREFIX, geteuid(), kind);
	struct dirent **entries;
	int count, ret = 0;

	/* Read the whole directory first, because @visit may fork. */
	pb_fork_block();
	count = scandir(directory, &entries, NULL, NULL);
	pb_fork_unblock();
	if (count < 0)
		return errno == ENOENT ? 0 : pb_fail(-errno, "cannot list %s: %m", directory);

	for (int i = 0; i < count; i++) {
		if (!ret && !strncmp(entries[i]->d_name, prefix, length))
			ret = visit_entry(directory, entries[i]->d_name, length, visit, context);
		free(entries[i]);
	}
	free(entries);
	return ret;
}

int pb_shm_lock(const struct pb_shm_name *id)
{
	char path[PATH_MAX];
	int ret = pb_shm_path(path, id);

	while (!ret) {
		struct stat status;
		int fd = open_ours(path, O_CREAT, &status);

		if (fd < 0)
			return fd;
		ret = pb_flock(fd, path);
		if (!ret && fstat(fd, &status))
			ret = pb_fail(-errno, "cannot examine %s: %m", path);
		if (!ret && status.st_nlink) /* if 0, the previous holder has removed the file */
			return fd;
		pb_close(fd);
	}
	return ret;
}

void pb_shm_unlock(const struct pb_shm_name *id, int lock)
{
	char path[PATH_MAX];

	if (!pb_shm_path(path, id))
		unlink(path);
	/* Closing is not enough: a child of posix_spawn() may share the lock. */
	flock(lock, LOCK_UN);
	pb_close(lock);
}
