/* SPDX-License-Identifier: MIT */
/* The directories that hold named buffers: finding, listing and removing their files. */
#pragma once

#include "source/shm.h"
#include "system/hugepages.h"

#define PB_NAMED_KIND "buffer"

/* This lock is held while a buffer's name is looked up or created. */
#define PB_NAMED_LOCK(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, "buffer-lock", (name) })

/* The mounts that can hold a named buffer, one for each page size. */
struct pb_named_mounts {
	size_t count;
	struct pb_named_mount {
		const char *directory;
		size_t page;
	} mount[1 + PB_HUGE_SIZES_MAX];
};

int pb_named_find_mounts(struct pb_named_mounts *mounts);

/* pb_named_locate() - Set *@id to the file of the buffer @name, which has pages of size @page. */
int pb_named_locate(struct pb_shm_name *id, const char *name, size_t page);

/*
 * pb_named_mark_used() - Show that a named buffer is in use, until its descriptor @fd is closed.
 *
 * The mark is a read lock on the file's first byte. Release 1.0 sets none.
 */
void pb_named_mark_used(int fd);

struct pb_named_info {
	const char *name;
	uid_t owner;
	size_t size;
	size_t page_size;
	bool in_use;
};

/* pb_named_list() - Visit every user's buffers that the caller can read, as physbuf_list() does. */
int pb_named_list(int (*visit)(const struct pb_named_info *info, void *context), void *context);

/*
 * pb_named_remove() - Remove the buffer "NAME" or "USER/NAME", and any lock file that is left over.
 *
 * Return: 0; -ENOENT; -EBUSY if it is in use, unless @force is set.
 */
int pb_named_remove(const char *name, bool force);
