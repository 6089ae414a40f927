/* SPDX-License-Identifier: MIT */
#include "source/source.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>

#define PREFIX "physbuf.%u.%s."
#define PRIVATE (S_IRUSR | S_IWUSR)

static int path_of(char path[PATH_MAX], const struct pb_shm_name *id, uid_t owner)
{
	int ret = pb_check_name(id->name);

	return ret ? ret : pb_path(path, id->directory, "/" PREFIX "%s", owner, id->kind, id->name);
}

int pb_shm_path(char path[PATH_MAX], const struct pb_shm_name *id)
{
	return path_of(path, id, geteuid());
}

/* Another user could plant a hard link to make us open a different file of the owner's. */
static bool is_owned(const struct stat *status, uid_t owner)
{
	return S_ISREG(status->st_mode) && status->st_uid == owner && status->st_nlink <= 1;
}

static int not_owned(const char *path, uid_t owner)
{
	return pb_fail(-EACCES,
		       "%s is a link, or is not a regular file of user %u; "
		       "remove it, or choose another name",
		       path, owner);
}

static int not_found(const struct pb_shm_name *id, uid_t owner)
{
	return pb_fail(-ENOENT, "user %u has no %s named \"%s\"; %s", owner, id->kind, id->name,
		       strcmp(id->kind, "ring") ?
			       "check the name, and who made it" :
			       "physbuf ls lists the rings, with another user's as USER/NAME");
}

static int not_shared(const char *path, uid_t owner)
{
	struct stat file;

	if (!stat(path, &file) && file.st_mode & S_IRGRP)
		return pb_fail(
			-EACCES,
			"only user %s and group %s may open %s; run \"usermod -aG %s %s\" as "
			"root, and log in again",
			PB_USER(owner), PB_GROUP(file.st_gid), path, PB_GROUP(file.st_gid),
			PB_USER(geteuid()));
	return pb_fail(
		-EACCES,
		"only user %s may open %s; have its creator add group= with a group that you are "
		"both in, to the ring's options and to a named buffer's spec, or give --group "
		"to the physbuf command that writes it",
		PB_USER(owner), path);
}

static int open_owned(const char *path, uid_t owner, int flags, struct stat *status)
{
	/* O_NONBLOCK and O_NOCTTY, since the type of the file is unknown until it is open. */
	int fd = PB_CLOFORK(
		open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, PRIVATE));
	int ret;

	if (fd < 0 && (errno == ELOOP || errno == EISDIR || errno == ENXIO))
		return not_owned(path, owner);
	if (fd < 0 && errno == EACCES && owner != geteuid())
		return not_shared(path, owner);
	if (fd < 0)
		return pb_fail(-errno, "cannot open %s: %m; check it and its directory with ls -ld",
			       path);

	if (fstat(fd, status))
		ret = pb_fail(-errno, "cannot examine %s: %m", path);
	else if (!is_owned(status, owner))
		ret = not_owned(path, owner);
	else
		return fd;
	pb_close(fd);
	return ret;
}

int pb_shm_open_as(const struct pb_shm_name *id, uid_t owner, int access, struct stat *status)
{
	char path[PATH_MAX];
	int ret = path_of(path, id, owner) ?: open_owned(path, owner, access, status);

	return ret == -ENOENT ? not_found(id, owner) : ret;
}

int pb_shm_open(const struct pb_shm_name *id, struct stat *status)
{
	return pb_shm_open_as(id, geteuid(), O_RDWR, status);
}

int pb_size_new_file(int fd, size_t size)
{
	struct rlimit limit;
	int ret;

	/* The umask must not lock the owner out, and ftruncate() must not raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && size > limit.rlim_cur)
		ret = pb_fail(-EFBIG,
			      "this memory is a file of %s, and RLIMIT_FSIZE is %s; raise it with "
			      "ulimit -f",
			      PB_SIZE(size), PB_SIZE(limit.rlim_cur));
	else if (fchmod(fd, PRIVATE) || ftruncate(fd, (off_t)size))
		ret = pb_fail(-errno, "cannot make a file of %s in memory: %m", PB_SIZE(size));
	else
		return fd;
	pb_close(fd);
	return ret;
}

int pb_shm_create_unlinked(const char *directory, size_t size)
{
	int fd = PB_CLOFORK(open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, PRIVATE));

	if (fd < 0)
		return pb_fail(-errno,
			       "cannot make a file in %s: %m; check that it is mounted, and that "
			       "user %u may write to it",
			       directory, geteuid());
	return pb_size_new_file(fd, size);
}

int pb_shm_share(int fd, const char *group, mode_t bits)
{
	gid_t id;
	int ret = pb_parse_group(&id, group);

	if (!ret && (fchown(fd, (uid_t)-1, id) || fchmod(fd, PRIVATE | bits)))
		return pb_fail(-errno,
			       "cannot give a file to group %s: %m; choose a group that user %s is "
			       "a member of",
			       group, PB_USER(geteuid()));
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

int pb_shm_unlink_as(const struct pb_shm_name *id, uid_t owner)
{
	char path[PATH_MAX];
	int ret = path_of(path, id, owner);

	if (ret || !unlink(path))
		return ret;
	if (errno == ENOENT)
		return not_found(id, owner);
	return pb_fail(-errno, "cannot remove %s: %m%s", path,
		       errno == EPERM ? "; do so as its owner or as root" : "");
}

static int visit_entry(struct pb_shm_name id, const char *file, pb_shm_visit *visit, void *context)
{
	uid_t owner = (uid_t)strtoul(file + strcspn(file, "0123456789"), NULL, 10);
	char prefix[64], path[PATH_MAX];
	size_t length = (size_t)snprintf(prefix, sizeof(prefix), PREFIX, owner, id.kind);
	struct stat status;

	if (strncmp(file, prefix, length) != 0)
		return 0;
	id.name = file + length;
	if (path_of(path, &id, owner))
		return 0;
	if (fstatat(AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : pb_fail(-errno, "cannot examine %s: %m", path);
	return is_owned(&status, owner) ? visit(&id, &status, context) : 0;
}

int pb_shm_list(const char *directory, const char *kind, pb_shm_visit *visit, void *context)
{
	struct dirent **entries;
	int count, ret = 0;

	/* Read the whole directory first, because @visit may fork. */
	pb_fork_block();
	count = scandir(directory, &entries, NULL, versionsort);
	pb_fork_unblock();
	if (count < 0)
		return errno == ENOENT ? 0 : pb_fail(-errno, "cannot list %s: %m", directory);

	for (int i = 0; i < count; i++) {
		if (!ret)
			ret = visit_entry((struct pb_shm_name){ directory, kind, NULL },
					  entries[i]->d_name, visit, context);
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
		int fd = open_owned(path, geteuid(), O_RDWR | O_CREAT, &status);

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
