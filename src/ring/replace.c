/* SPDX-License-Identifier: MIT */
/*
 * A ring detects only its own writer's writes, so a new ring must end the older ones in its memory.
 * It links its own control block before it looks for theirs, so of two that start at once, at least
 * one sees the other.
 */
#include "ring/ring.h"

#include <fcntl.h>

struct search {
	const struct pb_ring_map *map;
	const char *last; /* the control block of the last ring in the same buffer handle */
	bool replace;	  /* or only check that it could */
};

/* Its waiters notice at their next liveness check. */
int pb_control_replace(int fd)
{
	static const uint32_t replaced = PHYSBUF_RING_REPLACED;

	if (pwrite(fd, &replaced, sizeof(replaced), offsetof(struct pb_control, state)) < 0)
		return pb_fail(-errno, "cannot mark an old ring as replaced: %m");
	return 0;
}

/* The control block may be too short to map. Returns false if the ring has no name. */
static bool read_name(int fd, char name[PB_NAME_MAX + 1])
{
	memset(name, 0, PB_NAME_MAX + 1);
	return pread(fd, name, PB_NAME_MAX, offsetof(struct pb_control, name)) < 0 ||
	       !pb_check_name(name);
}

/* Whether its name may still lead a reader to the control block @file, which is open as @fd. */
static bool is_reachable(int fd, const char *file, uid_t owner)
{
	PB_KEEP_ERROR();
	char name[PB_NAME_MAX + 1];
	struct pb_ring_map map;
	int ret;

	if (!read_name(fd, name))
		return false;
	pb_ring_map_init(&map, owner, name);
	ret = pb_ring_open_files(&map);
	pb_ring_unmap(&map);
	return *map.control_name ? !strcmp(map.control_name, file) : ret != -ENOENT;
}

int pb_control_collect(int fd, const char *name, uid_t owner)
{
	int ret;

	/* A new ring has a user before it has its name. */
	if ((owner != geteuid() && geteuid()) || pb_byte_is_locked(fd, PB_LOCK_USER) ||
	    is_reachable(fd, name, owner))
		return 0;
	/* A reader may be attaching just now, and no later ring could tell it. */
	ret = pb_control_replace(fd);
	ret = ret ?: pb_shm_unlink_as(PB_RING_FILE(PB_CONTROL_KIND, name), owner);
	return ret == -ENOENT ? 0 : ret;
}

static int has_writer(int fd, uid_t owner)
{
	char name[PB_NAME_MAX + 1];

	if (read_name(fd, name))
		return pb_fail(-EBUSY,
			       "ring \"%s\" of user %s is in this memory, and has a writer; stop "
			       "that, or use other memory",
			       name, PB_USER(owner));
	return pb_fail(-EBUSY,
		       "a process of user %s is writing to this memory, with a ring that has no "
		       "name or with physbuf copy; stop that, or use other memory",
		       PB_USER(owner));
}

int pb_control_expose(int fd)
{
	struct stat status;

	if (fstat(fd, &status) || fchmod(fd, status.st_mode | S_IRGRP | S_IROTH))
		return pb_fail(-errno, "cannot set the mode of a ring's control block: %m");
	return 0;
}

/* The caller cannot tell this ring's readers, so it may go on only if there can be none. */
static int check_unused(const struct pb_shm_name *id, uid_t owner)
{
	struct stat status;
	int fd = pb_shm_open_as(id, owner, O_RDONLY, &status), used = fd == -EACCES;

	if (fd >= 0) {
		used = pb_byte_is_locked(fd, PB_LOCK_USER) || !(status.st_mode & S_IROTH);
		pb_close(fd);
	}
	if (!used)
		return fd == -ENOENT ? 0 : MIN(fd, 0);
	return pb_fail(
		-EBUSY,
		"user %s has a ring in this memory, whose readers would take new bytes for "
		"its own; end its writer and readers, and if physbuf ls then still shows it to "
		"that user or root, remove it with physbuf rm. Its control block is "
		"%s/physbuf.%u.%s.%s",
		PB_USER(owner), id->directory, owner, id->kind, id->name);
}

/* The user's rings in other memory are opened too, to remove what killed processes left. */
static int visit(const struct pb_shm_name *id, const struct stat *status, void *context)
{
	const struct search *search = context;
	bool overlaps = pb_control_overlaps(id->name, &search->map->config) ||
			!strcmp(id->name, search->last);
	uid_t owner = status->st_uid;
	struct stat opened;
	int fd, ret = 0;

	if (!strcmp(id->name, search->map->control_name) ||
	    (!overlaps && (!search->replace || owner != search->map->owner)))
		return 0;
	fd = pb_shm_open_as(id, owner, O_RDWR, &opened);
	if (fd == -EACCES && overlaps)
		return check_unused(id, owner);
	if (fd < 0)
		return fd == -ENOENT || !overlaps ? 0 : fd;

	if (overlaps && pb_byte_is_locked(fd, PB_LOCK_WRITER))
		ret = has_writer(fd, owner);
	else if (overlaps && search->replace)
		ret = pb_control_replace(fd);
	if (!ret && search->replace)
		pb_control_collect(fd, id->name, owner);
	pb_close(fd);
	return ret;
}

static int search_files(const struct physbuf_ring *ring, bool replace)
{
	const struct pb_ring_map *map = &ring->map;
	int ret = pb_shm_list(PB_SHM_DIRECTORY, PB_CONTROL_KIND, visit,
			      &(struct search){ map, ring->buf->ring_control, replace });

	/* An unnamed ring must work in a sandbox that hides the directory. */
	return ret == -EACCES && !map->name[0] ? 0 : ret;
}

/* The buffer's handle knows the last ring in it, which may have no file. */
static int take_memory(struct physbuf_ring *ring, struct pb_ring_map *older)
{
	bool was_locked = older && older->has_writer_lock;
	int ret = 0;

	if (older && older->control->state == PHYSBUF_RING_RUNNING)
		return pb_fail(-EBUSY,
			       "this buffer has a running ring; finish or close that first, "
			       "or use another buffer");
	if (was_locked)
		pb_lock_byte(older->control_fd, F_UNLCK, PB_LOCK_WRITER);
	if (ring->map.config.memory.device || ring->map.name[0] || ring->buf->ring_control[0])
		ret = search_files(ring, false) ?: search_files(ring, true);
	if (ret && was_locked)
		pb_lock_byte(older->control_fd, F_WRLCK, PB_LOCK_WRITER);
	if (ret)
		return ret;
	if (older) {
		older->control->state = PHYSBUF_RING_REPLACED;
		pb_control_end(older->control, PHYSBUF_RING_REPLACED);
	}
	ring->buf->ring = &ring->map;
	memcpy(ring->buf->ring_control, ring->map.control_name, sizeof(ring->map.control_name));
	return 0;
}

int pb_ring_take_memory(struct physbuf_ring *ring)
{
	int ret;

	pthread_mutex_lock(&ring->buf->lock);
	ret = take_memory(ring, ring->buf->ring);
	pthread_mutex_unlock(&ring->buf->lock);
	return ret;
}

void pb_ring_release_memory(struct physbuf_ring *ring)
{
	pthread_mutex_lock(&ring->buf->lock);
	ring->map.has_writer_lock = false;
	pb_lock_byte(ring->map.control_fd, F_UNLCK, PB_LOCK_WRITER);
	pthread_mutex_unlock(&ring->buf->lock);
}

void pb_ring_leave_buffer(struct physbuf_ring *ring)
{
	pthread_mutex_lock(&ring->buf->lock);
	if (ring->buf->ring == &ring->map)
		ring->buf->ring = NULL;
	pthread_mutex_unlock(&ring->buf->lock);
}
