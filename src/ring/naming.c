/* SPDX-License-Identifier: MIT */
/*
 * Giving a ring its name, and taking it away. The owner's processes change a name only while they
 * hold its lock. A ring that has lost its name keeps its control block for as long as it has users.
 */
#include "ring/ring.h"

#include <fcntl.h>
#include <stdio.h>

#define NAME_LOCK(map) PB_RING_FILE("ring-lock", (map)->name)

/* Only the owner's processes can take the lock, so *@lock is -1 for another user's ring. */
static int lock_name(int *lock, const struct pb_ring_map *map)
{
	bool has_lock = map->name[0] && map->owner == geteuid();

	*lock = has_lock ? pb_shm_lock(NAME_LOCK(map)) : -1;
	return has_lock ? MIN(*lock, 0) : 0;
}

static void unlock_name(const struct pb_ring_map *map, int lock)
{
	if (lock >= 0)
		pb_shm_unlock(NAME_LOCK(map), lock);
}

/* A ring that is damaged, or has another format, can be removed too. */
static int open_for_removal(struct pb_ring_map *map)
{
	int ret = pb_ring_open_files(map);

	return ret == -EBADMSG || ret == -EPROTONOSUPPORT ? 0 : ret;
}

/* Call this once the ring of @map has lost its name. */
static int forget_name(const struct pb_ring_map *map, bool replace)
{
	int ret, fd = map->control_fd;

	if (fd < 0)
		return 0;
	ret = replace ? pb_control_replace(fd) : 0;
	ret = ret ?: pb_control_expose(fd);
	return ret ?: pb_control_collect(fd, map->control_name, map->owner);
}

static int remove_name(const struct pb_ring_map *map, bool replace)
{
	int ret = pb_shm_unlink_as(PB_RING_FILE(PB_DESCRIPTION_KIND, map->name), map->owner);

	return ret ?: forget_name(map, replace);
}

static int check_name_is_free(struct pb_ring_map *old)
{
	int ret = old->name[0] ? open_for_removal(old) : -ENOENT;

	if (!ret && pb_byte_is_locked(old->description_fd, PB_LOCK_WRITER))
		return pb_fail(-EBUSY,
			       "ring \"%s\" has a writer already; stop it, choose another name, or "
			       "read it with physbuf_ring_attach()",
			       old->name);
	return ret == -ENOENT ? 0 : ret;
}

/* Only a rename replaces a file at once, so that a reader always finds one ring or the other. */
static int link_description(const struct pb_ring_map *map)
{
	const struct pb_shm_name *temporary = PB_RING_FILE("ring-new", map->name);
	char from[PATH_MAX], to[PATH_MAX];
	int ret = pb_shm_path(from, temporary);

	ret = ret ?: pb_shm_path(to, PB_RING_FILE(PB_DESCRIPTION_KIND, map->name));
	if (ret)
		return ret;
	unlink(from);
	ret = pb_shm_publish(temporary, map->description_fd);
	if (ret || !rename(from, to))
		return ret;
	ret = pb_fail(-errno, "cannot create %s: %m", to);
	unlink(from);
	return ret;
}

static int take_name(struct physbuf_ring *ring, const struct pb_ring_map *old)
{
	struct pb_ring_map *map = &ring->map;
	int ret;

	map->description->config.created_ns = map->config.created_ns = pb_ring_now_ns(ring);
	ret = link_description(map);
	if (ret)
		return ret;
	/* The old stream stays readable, unless its memory may be the new ring's. */
	return forget_name(old, !old->config.memory.device || !map->config.memory.device);
}

int pb_ring_establish(struct physbuf_ring *ring, const char *group)
{
	const struct physbuf *buf = ring->buf;
	struct pb_ring_map *map = &ring->map, old;
	bool shared = map->config.memory.device && (buf->name[0] || !buf->mem.allocated);
	int lock, ret = lock_name(&lock, map);

	pb_ring_map_init(&old, map->owner, map->name);
	ret = ret ?: check_name_is_free(&old);
	ret = ret   ?:
		      pb_ring_map_create(map, ring->header->text, group,
					 shared && !buf->never_written);
	if (!ret && !map->name[0] && map->control_fd >= 0)
		ret = pb_control_expose(map->control_fd);
	if (!ret && !buf->never_written)
		ret = pb_ring_take_memory(ring);
	/* A dirty cache line could otherwise be written back later, over the card's data. */
	ret = ret ?: pb_ring_sync(ring, 0, pb_ring_size(ring), PB_FOR_DEVICE);
	if (!ret && map->name[0])
		ret = take_name(ring, &old);
	pb_ring_unmap(&old);
	unlock_name(map, lock);
	return ret;
}

static bool is_linked(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_nlink;
}

/* If the files are not removed here, they stay until the name is next used. */
void pb_ring_leave(struct pb_ring_map *map)
{
	int lock;

	pb_lock_byte(map->control_fd, F_UNLCK, PB_LOCK_USER);
	if (map->control_fd < 0 || pb_byte_is_locked(map->control_fd, PB_LOCK_USER))
		return;
	if (map->description_fd >= 0 && is_linked(map->description_fd) && !lock_name(&lock, map) &&
	    lock >= 0) {
		if (is_linked(map->description_fd) &&
		    !pb_byte_is_locked(map->control_fd, PB_LOCK_USER))
			remove_name(map, false);
		unlock_name(map, lock);
	}
	if (is_linked(map->control_fd))
		pb_control_collect(map->control_fd, map->control_name, map->owner);
}

static int remove_ring(struct pb_ring_map *map, bool force)
{
	int ret = open_for_removal(map);

	if (ret)
		return ret;
	if (!force && (pb_byte_is_locked(map->description_fd, PB_LOCK_WRITER) ||
		       (map->control_fd >= 0 && pb_byte_is_locked(map->control_fd, PB_LOCK_USER))))
		return pb_fail(-EBUSY,
			       "ring \"%s\" is in use; stop its writer and readers, or add --force",
			       map->name);
	if (map->owner != geteuid() && geteuid())
		return pb_fail(-EPERM,
			       "ring \"%s\" belongs to user %s; remove it as that user or as root",
			       map->name, PB_USER(map->owner));
	return remove_name(map, true);
}

int physbuf_ring_remove(const char *name, bool force)
{
	PB_DEFER_CANCEL();
	struct pb_ring_map map;
	uid_t owner;
	int lock, ret = pb_parse_owned_name(&owner, &name, name);

	if (ret)
		return ret;
	pb_ring_map_init(&map, owner, name);
	ret = lock_name(&lock, &map) ?: remove_ring(&map, force);
	pb_ring_unmap(&map);
	unlock_name(&map, lock);
	return ret;
}
