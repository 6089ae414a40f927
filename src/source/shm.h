/* SPDX-License-Identifier: MIT */
/*
 * Named files in folders that every user can write to: FOLDER/physbuf.UID.KIND.NAME.
 *
 * A file is made without a name, filled, and only then published. So no one sees half of one, and
 * a creator that dies leaves nothing. Every function checks the name with pb_check_name().
 */
#pragma once

#include <limits.h>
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
 * plain file of this user's.
 */
int pb_shm_open(const struct pb_shm_name *id, struct stat *status);

/* pb_set_file_size() - ftruncate(), but an error in place of SIGXFSZ. */
int pb_set_file_size(int fd, size_t size);

/* pb_shm_create_unlinked() - Make a nameless file of @size bytes, mode 0600. Returns a descriptor.
 */
int pb_shm_create_unlinked(const char *directory, size_t size);

/* pb_shm_publish() - Give a draft its name, in one step. -EEXIST if the name is taken. */
int pb_shm_publish(const struct pb_shm_name *id, int fd);

int pb_shm_unlink(const struct pb_shm_name *id);

/* pb_shm_list() - Visit this user's files of @kind until @visit returns other than 0. */
int pb_shm_list(const char *directory, const char *kind,
		int (*visit)(const char *name, size_t size, void *context), void *context);

/*
 * pb_shm_lock() - Wait until no other thread or process holds @id. Returns a descriptor.
 *
 * For creation that takes more than one file. @id names the lock itself, so give it a kind of its
 * own. Death releases it.
 */
int pb_shm_lock(const struct pb_shm_name *id);

/* pb_shm_unlock() - Release and remove the lock. Leaves the thread's message alone. */
void pb_shm_unlock(const struct pb_shm_name *id, int lock);
