/* SPDX-License-Identifier: MIT */
#include "source/pages/pages.h"

#include <fcntl.h>
#include <stdio.h>

#include "thread/thread.h"

/* One of the two functions is set. */
struct listing {
	int (*visit_own)(const char *name, size_t size, void *context);
	int (*visit_any)(const struct physbuf_named_info *info, void *context);
	void *context;
	size_t page;
};

int pb_named_find_mounts(struct pb_named_mounts *mounts)
{
	struct pb_huge_sizes sizes;
	int ret = pb_huge_read_sizes(&sizes, PB_LIVE);

	mounts->mount[0] = (struct pb_named_mount){ PB_SHM_DIRECTORY, pb_page_size() };
	mounts->count = 1;
	for (size_t i = 0; i < sizes.count; i++) {
		struct pb_named_mount *mount = &mounts->mount[mounts->count];

		mount->page = sizes.page[i];
		if (!pb_huge_directory(&mount->directory, mount->page))
			mounts->count++;
	}
	return ret;
}

int pb_named_locate(struct pb_shm_name *id, const char *name, size_t page)
{
	*id = (struct pb_shm_name){ PB_SHM_DIRECTORY, PB_NAMED_KIND, name };
	return page > pb_page_size() ? pb_huge_directory(&id->directory, page) : 0;
}

void pb_named_mark_used(int fd)
{
	/* Only listing and removal look at it, so a failure must not fail the open. */
	(void)fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK, .l_len = 1 });
}

static int test_use(bool *in_use, const struct pb_shm_name *id, uid_t owner)
{
	struct flock lock = { .l_type = F_WRLCK, .l_len = 1 };
	struct stat status;
	int fd = pb_shm_open_as(id, owner, O_RDONLY, &status);

	if (fd < 0)
		return fd;
	*in_use = fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
	pb_close(fd);
	return 0;
}

static int visit_file(const struct pb_shm_name *id, const struct stat *status, void *context)
{
	const struct listing *listing = context;
	struct physbuf_named_info info = { .owner = status->st_uid,
					   .size = (uint64_t)status->st_size,
					   .page_size = listing->page };
	int ret;

	if (listing->visit_own && info.owner != geteuid())
		return 0;
	if (listing->visit_own)
		return listing->visit_own(id->name, pb_clamp_size(info.size), listing->context);
	ret = test_use(&info.in_use, id, info.owner);
	if (ret)
		return ret == -EACCES || ret == -ENOENT ? 0 : ret;
	snprintf(info.name, sizeof(info.name), "%s", id->name);
	return listing->visit_any(&info, listing->context);
}

static int list(struct listing listing)
{
	PB_DEFER_CANCEL();
	struct pb_named_mounts mounts;
	int ret;

	if (!listing.visit_own && !listing.visit_any)
		return pb_fail(-EINVAL, "the function to call for each buffer is NULL; give one");
	ret = pb_named_find_mounts(&mounts);
	for (size_t i = 0; !ret && i < mounts.count; i++) {
		listing.page = mounts.mount[i].page;
		ret = pb_shm_list(mounts.mount[i].directory, PB_NAMED_KIND, visit_file, &listing);
	}
	return ret;
}

int physbuf_list_all(int (*visit)(const struct physbuf_named_info *info, void *context),
		     void *context)
{
	return list((struct listing){ .visit_any = visit, .context = context });
}

int physbuf_list(int (*visit)(const char *name, size_t size, void *context), void *context)
{
	return list((struct listing){ .visit_own = visit, .context = context });
}

static int remove_file(const struct pb_shm_name *id, uid_t owner, bool force)
{
	bool in_use = false;
	int ret = force ? 0 : test_use(&in_use, id, owner);

	if (in_use)
		return pb_fail(-EBUSY, "buffer \"%s\" is in use; stop its users, or add --force",
			       id->name);
	return ret ? ret : pb_shm_unlink_as(id, owner);
}

static int remove_anywhere(const char *name, uid_t owner, bool force)
{
	struct pb_named_mounts mounts;
	int ret = pb_named_find_mounts(&mounts) ?: -ENOENT;

	for (size_t i = 0; i < mounts.count && ret == -ENOENT; i++)
		ret = remove_file(
			&(struct pb_shm_name){ mounts.mount[i].directory, PB_NAMED_KIND, name },
			owner, force);
	return ret;
}

/* Taking the name's lock also removes a lock file that a killed process left. */
int physbuf_remove(const char *name, bool force)
{
	PB_DEFER_CANCEL();
	uid_t owner;
	int lock, ret = pb_parse_owned_name(&owner, &name, name);

	if (ret || owner != geteuid())
		return ret ? ret : remove_anywhere(name, owner, force);
	lock = pb_shm_lock(PB_NAMED_LOCK(name));
	if (lock < 0)
		return lock;
	ret = remove_anywhere(name, owner, force);
	pb_shm_unlock(PB_NAMED_LOCK(name), lock);
	return ret;
}

int physbuf_unlink(const char *name)
{
	PB_DEFER_CANCEL();

	if (!name)
		return pb_fail(-EINVAL, "the name is NULL; give the one that followed name=");
	return remove_anywhere(name, geteuid(), true);
}
