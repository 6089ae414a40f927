/* SPDX-License-Identifier: MIT */
/*
 * Named files in world-writable directories: DIRECTORY/physbuf.UID.KIND.NAME.
 *
 * A file is created with O_TMPFILE, filled, and only then linked to its name. So no process sees an
 * incomplete file, and a creator that dies leaves nothing behind. Every function checks the name
 * with pb_check_name().
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#define PB_SHM_DIRECTORY "/dev/shm"

struct pb_shm_name {
	const char *directory; /* PB_SHM_DIRECTORY, or a hugetlbfs mount */
	const char *kind;      /* a word for what it holds, such as "buffer" or "ring" */
	const char *name;
};

int pb_shm_path(char path[PATH_MAX], const struct pb_shm_name *id);

/*
 * pb_shm_open() - Open a published file for reading and writing, and fill in *@status.
 *
 * Return: a descriptor; -ENOENT if there is none; -EACCES for a link, or for anything else but a
 * regular file that this user owns.
 */
int pb_shm_open(const struct pb_shm_name *id, struct stat *status);

/* pb_shm_open_as() - The same for a file of @owner. @access is O_RDONLY or O_RDWR. */
int pb_shm_open_as(const struct pb_shm_name *id, uid_t owner, int access, struct stat *status);

/* pb_set_file_size() - Call ftruncate(), but fail with -EFBIG where it would raise SIGXFSZ. */
int pb_set_file_size(int fd, size_t size);

/* pb_shm_create_unlinked() - Return a descriptor of a new file of @size bytes and mode 0600. */
int pb_shm_create_unlinked(const char *directory, size_t size);

/* pb_shm_share() - Give such a file to @group, a name or an id, with the permission @bits. */
int pb_shm_share(int fd, const char *group, mode_t bits);

/* pb_shm_publish() - Link such a file to its name atomically; -EEXIST if the name is taken. */
int pb_shm_publish(const struct pb_shm_name *id, int fd);

int pb_shm_unlink(const struct pb_shm_name *id);
int pb_shm_unlink_as(const struct pb_shm_name *id, uid_t owner);

/* @status->st_uid is the owner. Returns 0 to go on. */
typedef int pb_shm_visit(const struct pb_shm_name *id, const struct stat *status, void *context);

/* pb_shm_list() - Visit every user's files of @kind, in order, until @visit returns other than 0.
 */
int pb_shm_list(const char *directory, const char *kind, pb_shm_visit *visit, void *context);

/*
 * pb_shm_lock() - Wait until no other thread or process holds @id, and return a descriptor.
 *
 * Use it where creation involves more than one file. @id names the lock file itself, so give it its
 * own kind. The lock is released when its holder dies. If the holder stops, see pb_flock().
 */
int pb_shm_lock(const struct pb_shm_name *id);

/* pb_shm_unlock() - Release and remove the lock. Does not change the stored message. */
void pb_shm_unlock(const struct pb_shm_name *id, int lock);
