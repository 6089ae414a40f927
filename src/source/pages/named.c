/* SPDX-License-Identifier: MIT */
/* Named buffers. Each is one file, in /dev/shm or in the hugetlbfs mount for its page size. */
#include <mntent.h>

#include "source/pages/pages.h"

/* The state of a new buffer until it is published. Other openers of @name wait for @lock. */
struct pending {
	int lock;
	char name[PB_NAME_MAX + 1];
	char group[PB_NAME_MAX + 1];
};

static int mismatch(const struct pb_shm_name *id, const struct pb_memory *mem, const char *what)
{
	char path[PATH_MAX] = "";

	(void)pb_shm_path(path, id); /* the file was just opened by that path */
	return pb_fail(-EEXIST,
		       "the buffer \"%s\" exists, with %zu bytes on %s pages, but not with the %s "
		       "that was asked for; open it as %s,name=%s, or remove it with "
		       "physbuf_unlink() or rm %s",
		       id->name, mem->size, PB_SIZE(mem->page_size), what,
		       mem->page_size > pb_page_size() ? "huge" : "anon", id->name, path);
}

/* Name what differs between @spec and a file, or return NULL. hugetlbfs has rounded @size up. */
static const char *difference(const struct pb_spec *spec, size_t size, size_t page)
{
	bool huge = page > pb_page_size();

	if (spec->kind == (huge ? PB_KIND_ANON : PB_KIND_HUGE))
		return "source";
	if (spec->page && spec->page != page)
		return "page size";
	if (!size || (spec->size && pb_round_up(spec->size, huge ? page : 1) != size))
		return "size";
	return NULL;
}

static bool has_group(const struct stat *file, const char *name)
{
	gid_t group;

	return !pb_parse_group(&group, name) && file->st_gid == group && file->st_mode & S_IRGRP;
}

static int attach(struct pb_memory *mem, const struct pb_spec *spec, int node,
		  const struct pb_named_mount *mount)
{
	struct pb_shm_name id = { mount->directory, PB_NAMED_KIND, spec->name };
	struct stat status;
	const char *what;
	int ret, fd = pb_shm_open(&id, &status);

	if (fd < 0)
		return fd;
	mem->size = pb_clamp_size((uint64_t)status.st_size);
	mem->page_size = mount->page;
	what = difference(spec, mem->size, mount->page);
	if (!what && spec->group[0] && !has_group(&status, spec->group))
		what = "group";
	if (what) {
		ret = mismatch(&id, mem, what);
		pb_close(fd);
		return ret;
	}

	pb_named_mark_used(fd);
	/* A device may be using these pages, so they are not moved to @node. */
	ret = pb_shared_map(mem, fd, mem->size, mount->page, -1);
	if (!ret && node >= 0 && mem->node != node) {
		ret = mismatch(&id, mem, "NUMA node");
		pb_pages_release(mem);
	}
	if (spec->size)
		mem->size = spec->size;
	return ret;
}

static int attach_anywhere(struct pb_memory *mem, const struct pb_spec *spec, int node,
			   const struct pb_named_mounts *mounts)
{
	int ret = -ENOENT;

	for (size_t i = 0; i < mounts->count && ret == -ENOENT; i++)
		ret = attach(mem, spec, node, &mounts->mount[i]);
	return ret;
}

/*
 * libhugetlbfs knows one mount for each page size, from when it was loaded. Another process may use
 * another, and a second buffer of the same name would silently hold other bytes. Returns -ENOENT if
 * no mount has the buffer.
 */
static int check_other_mounts(const char *name)
{
	FILE *mounts = pb_open_stream(PB_SELF "/mounts");
	char line[PATH_MAX], path[PATH_MAX];
	struct mntent mount;
	struct stat file;
	bool found = false;

	if (!mounts)
		return pb_fail(errno == ENOENT ? -ENODEV : -errno, "cannot read /proc/mounts: %m");
	while (!found && getmntent_r(mounts, &mount, line, sizeof(line)))
		found = !strcmp(mount.mnt_type, "hugetlbfs") &&
			!pb_shm_path(path,
				     &(struct pb_shm_name){ mount.mnt_dir, PB_NAMED_KIND, name }) &&
			!lstat(path, &file) && file.st_uid == geteuid();
	pb_close_stream(mounts);
	if (!found)
		return -ENOENT;
	return pb_fail(-EEXIST,
		       "the buffer \"%s\" exists, in a mount that this process does not use for "
		       "names, as that is newer than the process or not the first of its page "
		       "size, or libhugetlbfs is missing; open it as file:%s",
		       name, path);
}

/* Store @lock in @mem->state, where it stays until the new buffer is published. Returns 1. */
static int keep_lock(struct pb_memory *mem, const struct pb_spec *spec, int lock)
{
	struct pending *pending = malloc(sizeof(*pending));

	if (!pending)
		return pb_fail(-ENOMEM, "out of memory for a buffer's name");
	pending->lock = lock;
	memcpy(pending->name, spec->name, sizeof(pending->name));
	memcpy(pending->group, spec->group, sizeof(pending->group));
	mem->state = pending;
	return 1;
}

void pb_named_unlock(struct pb_memory *mem)
{
	struct pending *pending = mem->state;

	if (!pending)
		return;
	pb_shm_unlock(PB_NAMED_LOCK(pending->name), pending->lock);
	free(pending);
	mem->state = NULL;
}

int pb_named_publish(struct pb_memory *mem)
{
	const struct pending *pending = mem->state;
	struct pb_shm_name id;
	int ret;

	if (!pending)
		return 0;
	pb_named_mark_used(mem->fd);
	ret = pb_named_locate(&id, pending->name, mem->page_size);
	if (!ret && pending->group[0])
		ret = pb_shm_share(mem->fd, pending->group, S_IRGRP);
	ret = ret ?: pb_shm_publish(&id, mem->fd);
	pb_named_unlock(mem);
	return ret;
}

int pb_named_attach(struct pb_memory *mem, const struct pb_spec *spec, int node)
{
	struct pb_named_mounts mounts;
	gid_t group;
	int lock, ret = pb_named_find_mounts(&mounts);

	if (!ret && spec->group[0])
		ret = pb_parse_group(&group, spec->group);
	if (ret)
		return ret;

	/* A published buffer is complete, so its openers need not wait for each other. */
	ret = attach_anywhere(mem, spec, node, &mounts);
	if (ret != -ENOENT)
		return ret;

	/* Two concurrent creators would need the pages twice, and might use different mounts. */
	lock = pb_shm_lock(PB_NAMED_LOCK(spec->name));
	if (lock < 0)
		return lock;

	ret = attach_anywhere(mem, spec, node, &mounts);
	if (ret == -ENOENT)
		ret = check_other_mounts(spec->name);

	/* A reader that mistypes the name must not get a new buffer of zeros. */
	if (ret == -ENOENT && spec->size && !spec->readonly)
		ret = keep_lock(mem, spec, lock);
	else if (ret == -ENOENT)
		ret = pb_fail(ret, "user %u has no buffer named \"%s\"; check the name, or %s",
			      geteuid(), spec->name,
			      spec->readonly ? "start its writer first" :
					       "give a size to create it");
	if (!mem->state)
		pb_shm_unlock(PB_NAMED_LOCK(spec->name), lock);
	return ret;
}
