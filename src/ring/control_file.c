/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

/* An open without the name's lock starts again if the ring is replaced in the middle of it. */
#define OPEN_TRIES 8

void pb_control_file_init(struct physbuf_ring *ring)
{
	*ring = (struct physbuf_ring){ .fork_depth = pb_fork_depth(),
				       .owner = geteuid(),
				       .fd = -1,
				       .slot_lock = PTHREAD_MUTEX_INITIALIZER };
}

/*
 * Map @fd, or anonymous memory for -1, into *@map. A child's copy of a mapping would keep the
 * file's locks, and so make a dead parent look alive.
 */
static int map_shared(void **map, int fd, size_t size, int prot, int flags)
{
	int ret = 0;

	pb_fork_block();
	*map = mmap(NULL, size, prot, flags | MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
	if (*map == MAP_FAILED) {
		ret = pb_fail(-errno, "cannot map %zu bytes of a ring's state: %m; check ulimit -v",
			      size);
		*map = NULL;
	} else if (madvise(*map, size, MADV_DONTFORK)) {
		ret = pb_fail(-errno, "cannot set MADV_DONTFORK on a ring's state: %m");
	}
	pb_fork_unblock();
	return ret;
}

static int map_control_block(struct physbuf_ring *ring)
{
	void *map;
	int ret = map_shared(&map, ring->fd, sizeof(*ring->control), PROT_READ | PROT_WRITE,
			     MAP_POPULATE);

	ring->control = map;
	return ret;
}

static int map_description(struct pb_description *description, int fd, int prot, int flags)
{
	void *map;
	int ret = map_shared(&map, fd, pb_description_size(&description->fixed), prot, flags);

	description->map = map;
	return ret;
}

void pb_control_file_unmap(struct physbuf_ring *ring)
{
	struct pb_description *description = &ring->description;

	pb_header_free(&description->header);
	if (pb_ring_inherited(ring))
		return;
	if (description->map)
		munmap(description->map, pb_description_size(&description->fixed));
	if (ring->control)
		munmap(ring->control, sizeof(*ring->control));
	if (ring->fd >= 0)
		pb_close(ring->fd);
	*description = (struct pb_description){ 0 };
	ring->control = NULL;
	ring->fd = -1;
}

/* Returns a descriptor of an unlinked file. @bits are the permissions of @group, which may be "".
 */
static int create_file(size_t size, const char *group, mode_t bits)
{
	int ret, fd = pb_shm_create_unlinked(PB_SHM_DIRECTORY, size);

	if (fd < 0)
		return fd;
	/* Allocate the pages now. In a full tmpfs, the first store would raise SIGBUS. */
	if (TEMP_FAILURE_RETRY(fallocate(fd, 0, 0, (off_t)size)))
		ret = pb_fail(-errno, "cannot allocate %zu bytes for a ring: %m; free space in %s",
			      size, PB_SHM_DIRECTORY);
	else
		ret = *group ? pb_shm_share(fd, group, bits) : 0;
	if (ret)
		pb_close(fd);
	return ret ? ret : fd;
}

static int store_state(struct physbuf_ring *ring, int description_fd)
{
	int ret = map_control_block(ring) ?:
					    map_description(&ring->description, description_fd,
							    PROT_READ | PROT_WRITE, MAP_POPULATE);

	if (ret)
		return ret;
	ring->control->config = ring->config;
	pb_description_write(&ring->description);
	return 0;
}

int pb_control_file_mark_replaced(int fd, const char *name)
{
	static const uint32_t replaced = PB_RING_REPLACED;

	/* The file may be too short to map. Its waiters notice at their next liveness check. */
	if (pwrite(fd, &replaced, sizeof(replaced), offsetof(struct pb_control, state)) < 0)
		return pb_fail(-errno, "cannot mark the old ring \"%s\" as replaced: %m", name);
	return 0;
}

/* Returns -ENOENT if neither file exists. Release 1.0 removes only the control block. */
static int unlink_files(const char *name, uid_t owner)
{
	int control = pb_shm_unlink_as(PB_CONTROL_FILE(name), owner), description;
	struct pb_saved_error saved;

	if (control && control != -ENOENT)
		return control;
	pb_error_save(&saved);
	description = pb_shm_unlink_as(PB_DESCRIPTION_FILE(name), owner);
	if (description != -ENOENT)
		return description;
	pb_error_restore(&saved);
	return control;
}

/*
 * Mark the ring @name as replaced and unlink it, unless it @is_busy, which may be NULL. Its readers
 * may still be draining memory that is about to be reused. Returns -EBUSY with no message.
 */
static int remove_ring(const char *name, uid_t owner, bool (*is_busy)(int fd))
{
	struct stat status;
	int ret, fd = pb_shm_open_as(PB_CONTROL_FILE(name), owner, O_RDWR, &status);

	if (fd < 0)
		return fd == -ENOENT ? unlink_files(name, owner) : fd;
	if (is_busy && is_busy(fd))
		ret = -EBUSY;
	else if (owner != geteuid() && geteuid())
		ret = pb_fail(-EPERM,
			      "ring \"%s\" belongs to user %s; remove it as that user or as root",
			      name, PB_USER(owner));
	else
		ret = pb_control_file_mark_replaced(fd, name) ?: unlink_files(name, owner);
	pb_close(fd);
	return ret;
}

/* Returns 0 for another user's ring, which has no lock that the caller could take. */
static int lock_name(int *lock, const char *name, uid_t owner)
{
	*lock = owner == geteuid() ? pb_shm_lock(PB_RING_NAME_LOCK(name)) : -1;
	return owner == geteuid() ? MIN(*lock, 0) : 0;
}

static void unlock_name(const char *name, int lock)
{
	if (lock >= 0)
		pb_shm_unlock(PB_RING_NAME_LOCK(name), lock);
}

int pb_ring_remove(const char *name, bool force)
{
	uid_t owner;
	int lock, ret = pb_parse_owned_name(&owner, &name, name);

	ret = ret ?: lock_name(&lock, name, owner);
	if (ret)
		return ret;
	ret = remove_ring(name, owner, force ? NULL : pb_control_has_user);
	unlock_name(name, lock);
	if (ret == -EBUSY)
		return pb_fail(ret,
			       "ring \"%s\" is in use; stop its writer and readers, or add --force",
			       name);
	return ret;
}

static int publish_files(const struct physbuf_ring *ring, int description_fd)
{
	int ret = remove_ring(ring->name, ring->owner, pb_control_has_writer);

	if (ret == -EBUSY)
		return pb_fail(ret,
			       "ring \"%s\" has a writer already; stop it, choose another name, or "
			       "read it with physbuf_ring_attach()",
			       ring->name);
	if (ret && ret != -ENOENT)
		return ret;
	ret = pb_shm_publish(PB_DESCRIPTION_FILE(ring->name), description_fd);
	if (ret)
		return ret;
	ret = pb_shm_publish(PB_CONTROL_FILE(ring->name), ring->fd);
	if (ret) {
		PB_KEEP_ERROR();
		pb_shm_unlink(PB_DESCRIPTION_FILE(ring->name));
	}
	return ret;
}

int pb_control_file_create(struct physbuf_ring *ring, const char *group)
{
	int ret, lock = -1, description_fd;

	if (!ring->name[0])
		return store_state(ring, -1);
	ret = create_file(sizeof(*ring->control), group, S_IRGRP | S_IWGRP);
	if (ret < 0)
		return ret;
	ring->fd = ret;
	description_fd = create_file(pb_description_size(&ring->description.fixed), group, S_IRGRP);
	if (description_fd < 0)
		return description_fd;

	ret = store_state(ring, description_fd);
	ret = ret ?: pb_ring_lock_presence(ring);
	ret = ret ?: pb_ring_lock_writer(ring);
	ret = ret ?: lock_name(&lock, ring->name, ring->owner);
	ret = ret ?: publish_files(ring, description_fd);
	unlock_name(ring->name, lock);
	pb_close(description_fd);
	return ret;
}

static int read_description(struct physbuf_ring *ring, int fd, const struct stat *status, int flags)
{
	struct pb_description *description = &ring->description;
	const struct pb_ring_config *config = &description->fixed.config;
	int ret;

	if (status->st_mode & (S_IWGRP | S_IWOTH))
		return pb_description_damaged("others than its owner may write to it");
	if (TEMP_FAILURE_RETRY(pread(fd, &description->fixed, sizeof(description->fixed), 0)) < 0)
		return pb_fail(-errno, "cannot read the description of ring \"%s\": %m",
			       ring->name);
	ret = pb_description_check(&description->fixed, (uint64_t)status->st_size);
	if (ret)
		return ret;
	if (config->instance != ring->config.instance)
		return pb_description_damaged("it belongs to another ring of that name");

	ring->config = *config;
	return map_description(description, fd, PROT_READ, flags) ?:
								    pb_description_read(description);
}

/* A description beside a control block of release 1.0 is left over from an earlier ring. */
static int open_description(struct physbuf_ring *ring, int map_flags)
{
	struct stat status;
	int ret, fd;

	if (!ring->config.instance && !pb_ring_has_frames(ring))
		return 0;
	fd = pb_shm_open_as(PB_DESCRIPTION_FILE(ring->name), ring->owner, O_RDONLY, &status);
	if (fd < 0)
		return fd == -ENOENT ? pb_description_damaged("its file is gone") : fd;
	ret = read_description(ring, fd, &status, map_flags);
	pb_close(fd);
	return ret;
}

static int open_once(struct physbuf_ring *ring, bool as_user)
{
	struct stat status;
	int ret = pb_shm_open_as(PB_CONTROL_FILE(ring->name), ring->owner, O_RDWR, &status);

	if (ret < 0)
		return ret;
	ring->fd = ret;
	ret = as_user ? pb_ring_lock_presence(ring) : 0;
	ret = ret ?: map_control_block(ring);
	ret = ret   ?:
		      pb_control_check(&ring->config, ring->control,
				       pb_clamp_size((uint64_t)status.st_size));
	/* Release 1.0 shares no ring, so this one cannot do without its description. */
	if (!ret && !ring->config.instance && status.st_mode & S_IWGRP)
		return pb_description_damaged("the control block has lost its instance id");
	return ret ?: open_description(ring, as_user ? MAP_POPULATE : 0);
}

static bool is_linked(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_nlink;
}

static int open_files(struct physbuf_ring *ring, uid_t owner, const char *name, bool as_user)
{
	ring->owner = owner;
	snprintf(ring->name, sizeof(ring->name), "%s", name);
	for (int tries = 1;; tries++) {
		int ret = open_once(ring, as_user);

		if (ret != -EBADMSG || tries == OPEN_TRIES || is_linked(ring->fd))
			return ret;
		pb_control_file_unmap(ring);
	}
}

int pb_control_file_open(struct physbuf_ring *ring, const char *name)
{
	uid_t owner;
	int lock, ret = pb_parse_owned_name(&owner, &name, name);

	ret = ret ?: lock_name(&lock, name, owner);
	if (ret)
		return ret;
	ret = open_files(ring, owner, name, true);
	unlock_name(name, lock);
	return ret;
}

int pb_control_file_inspect(struct physbuf_ring *ring, uid_t owner, const char *name)
{
	return open_files(ring, owner, name, false);
}

/* If the files are not removed here, they stay until the next writer replaces them. */
void pb_control_file_close(struct physbuf_ring *ring)
{
	int lock = -1;

	if (!pb_ring_inherited(ring) && ring->fd >= 0 && is_linked(ring->fd))
		lock_name(&lock, ring->name, ring->owner);
	if (lock >= 0 && pb_ring_leave(ring) && is_linked(ring->fd)) {
		/* Another user may be attaching just now, and no later ring could tell it. */
		if (ring->config.size)
			ring->control->state = PB_RING_REPLACED;
		unlink_files(ring->name, ring->owner);
	}
	unlock_name(ring->name, lock);
	pb_control_file_unmap(ring);
}
