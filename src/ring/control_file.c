/* SPDX-License-Identifier: MIT */
#include "ring/control_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/fork.h"
#include "source/shm.h"
#include "thread/futex.h"

/* The offsets of the byte-range locks. Every open handle has a read lock on PRESENCE_BYTE. */
enum {
	WRITER_BYTE,
	PRESENCE_BYTE,
	FIRST_SLOT_BYTE
};

#define CONTROL_FILE(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, "ring", (name) })

/* This lock is held while a ring's name is looked up, created or removed. */
#define NAME_LOCK(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, "ring-gate", (name) })

/* Returns 0 or a negative errno, and sets no message. -EAGAIN means that the byte is locked. */
static int set_lock(int fd, short type, int byte)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	if (fd < 0)
		return 0; /* an unnamed ring has no file, and needs no locks */
	return fcntl(fd, F_OFD_SETLK, &lock) ? -errno : 0;
}

/* Whether another handle has locked @byte. On error it says yes, so no one is presumed dead. */
static bool is_locked(int fd, int byte)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };

	return fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

static int cannot_lock(const struct physbuf_ring *ring, int error)
{
	errno = -error;
	return pb_fail(error, "cannot lock the control block of ring \"%s\": %m", ring->name);
}

/* A mapping keeps its file's locks, so one in a child would make a dead parent look alive. */
static int map_control_block(struct physbuf_ring *ring)
{
	int ret = 0, flags = ring->fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
	void *map;

	pb_fork_block();
	map = mmap(NULL, sizeof(*ring->control), PROT_READ | PROT_WRITE, flags, ring->fd, 0);
	if (map == MAP_FAILED)
		ret = pb_fail(-errno, "cannot map a ring's control block: %m; check ulimit -v");
	else
		ring->control = map;
	if (!ret && madvise(map, sizeof(*ring->control), MADV_DONTFORK))
		ret = pb_fail(-errno, "cannot set MADV_DONTFORK on a ring's control block: %m");
	pb_fork_unblock();
	return ret;
}

/* Take ownership of @fd and map it. If @fd is a negative errno, return that. */
static int adopt_file(struct physbuf_ring *ring, int fd)
{
	int ret;

	if (fd < 0)
		return fd;
	ring->fd = fd;
	ret = set_lock(fd, F_RDLCK, PRESENCE_BYTE);
	return ret ? cannot_lock(ring, ret) : map_control_block(ring);
}

static int identify_memory(struct pb_identity *identity, const struct pb_memory *mem)
{
	struct stat status;

	*identity = (struct pb_identity){ 0 };
	if (mem->fd < 0 && mem->allocated && mem->gpu < 0)
		return pb_fail(-EINVAL, "a named ring needs memory that other processes can "
					"open; add name= to the buffer's spec");
	if (mem->fd < 0)
		return 0;
	if (fstat(mem->fd, &status))
		return pb_fail(-errno, "cannot stat the file that backs a ring's buffer: %m");

	identity->device = S_ISCHR(status.st_mode) ? status.st_rdev : status.st_dev;
	identity->inode = S_ISCHR(status.st_mode) ? 0 : status.st_ino;
	identity->offset = pb_memory_file_offset(mem);
	return 0;
}

/*
 * Mark any earlier ring called @name as replaced, and unlink it. Its readers may still be draining
 * memory that the new ring is about to overwrite.
 */
static int replace_old_ring(const char *name)
{
	static const uint32_t replaced = PB_RING_REPLACED;
	struct stat status;
	int fd = pb_shm_open(CONTROL_FILE(name), &status);
	int ret;

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	if (is_locked(fd, WRITER_BYTE))
		ret = pb_fail(-EBUSY,
			      "ring \"%s\" has a writer already; stop it, choose another name, or "
			      "read it with physbuf_ring_open()",
			      name);
	else if (pwrite(fd, &replaced, sizeof(replaced), offsetof(struct pb_control, state)) < 0)
		ret = pb_fail(-errno, "cannot mark the old ring \"%s\" as replaced: %m", name);
	else
		ret = pb_shm_unlink(CONTROL_FILE(name));
	pb_close(fd);
	return ret;
}

static int create_file(struct physbuf_ring *ring)
{
	int ret = identify_memory(&ring->config.memory, &ring->buf->mem);

	if (!ret)
		ret = adopt_file(ring,
				 pb_shm_create_unlinked(PB_SHM_DIRECTORY, sizeof(*ring->control)));
	if (ret)
		return ret;

	/* Allocate the pages now. In a full tmpfs, the first store would raise SIGBUS. */
	if (TEMP_FAILURE_RETRY(fallocate(ring->fd, 0, 0, sizeof(*ring->control))))
		return pb_fail(-errno,
			       "cannot allocate a ring's control block: %m; free space in %s",
			       PB_SHM_DIRECTORY);
	ring->control->config = ring->config;

	ret = set_lock(ring->fd, F_WRLCK, WRITER_BYTE);
	if (ret)
		return cannot_lock(ring, ret);
	ret = replace_old_ring(ring->name);
	return ret ? ret : pb_shm_publish(CONTROL_FILE(ring->name), ring->fd);
}

static int check_memory(const struct physbuf_ring *ring)
{
	const struct pb_identity *expected = &ring->config.memory;
	struct pb_identity actual;
	int ret = identify_memory(&actual, &ring->buf->mem);

	if (ret)
		return ret;
	if (ring->config.size != ring->buf->mem.size)
		return pb_fail(-EINVAL,
			       "ring \"%s\" has %" PRIu64 " bytes, but this buffer has %zu; open "
			       "the buffer with the writer's spec",
			       ring->name, ring->config.size, ring->buf->mem.size);
	if (actual.device && expected->device && memcmp(&actual, expected, sizeof(actual)) != 0)
		return pb_fail(-EINVAL,
			       "ring \"%s\" is in other memory (inode %" PRIu64 ", offset %#" PRIx64
			       ") than this buffer (inode %" PRIu64 ", offset %#" PRIx64
			       "); open the buffer with the writer's spec",
			       ring->name, expected->inode, expected->offset, actual.inode,
			       actual.offset);
	return 0;
}

static int open_file(struct physbuf_ring *ring)
{
	struct stat status;
	int ret = adopt_file(ring, pb_shm_open(CONTROL_FILE(ring->name), &status));

	if (!ret)
		ret = pb_control_check(&ring->config, ring->control, (size_t)status.st_size);
	return ret ? ret : check_memory(ring);
}

static int with_name_locked(struct physbuf_ring *ring, const char *name,
			    int (*action)(struct physbuf_ring *ring))
{
	int name_lock = pb_shm_lock(NAME_LOCK(name)), ret;

	if (name_lock < 0)
		return name_lock;
	snprintf(ring->name, sizeof(ring->name), "%s", name);

	ret = action(ring);

	pb_shm_unlock(NAME_LOCK(name), name_lock);
	return ret;
}

int pb_control_file_create(struct physbuf_ring *ring, const char *name)
{
	int ret = name ? with_name_locked(ring, name, create_file) : map_control_block(ring);

	if (!ret && !name)
		ring->control->config = ring->config;
	return ret;
}

int pb_control_file_open(struct physbuf_ring *ring, const char *name)
{
	return with_name_locked(ring, name, open_file);
}

/* If this fails, the file stays until the next writer replaces it. */
static void unlink_if_last_user(const struct physbuf_ring *ring)
{
	int name_lock = pb_shm_lock(NAME_LOCK(ring->name));
	struct stat status;

	if (name_lock < 0)
		return;
	set_lock(ring->fd, F_UNLCK, PRESENCE_BYTE);
	if (!is_locked(ring->fd, PRESENCE_BYTE) && !fstat(ring->fd, &status) && status.st_nlink)
		pb_shm_unlink(CONTROL_FILE(ring->name));
	pb_shm_unlock(NAME_LOCK(ring->name), name_lock);
}

void pb_control_file_close(struct physbuf_ring *ring)
{
	if (pb_ring_inherited(ring))
		return;
	if (ring->control)
		munmap(ring->control, sizeof(*ring->control));
	if (ring->fd < 0)
		return;

	unlink_if_last_user(ring);
	pb_close(ring->fd);
}

void pb_ring_unlock_writer(struct physbuf_ring *ring)
{
	set_lock(ring->fd, F_UNLCK, WRITER_BYTE);
}

/* Locks taken through one descriptor never conflict, so @own_slots tracks this handle's slots. */
static int lock_slot(struct physbuf_ring *ring, int slot)
{
	int ret;

	if (ring->own_slots >> slot & 1)
		return -EAGAIN;
	ret = set_lock(ring->fd, F_WRLCK, FIRST_SLOT_BYTE + slot);
	if (!ret)
		ring->own_slots |= (uint64_t)1 << slot;
	return ret;
}

static void unlock_slot(struct physbuf_ring *ring, int slot)
{
	ring->control->holders &= ~((uint64_t)1 << slot);
	pb_wake(&ring->control->space_futex);
	set_lock(ring->fd, F_UNLCK, FIRST_SLOT_BYTE + slot);
	ring->own_slots &= ~((uint64_t)1 << slot);
}

int pb_ring_alloc_slot(struct physbuf_ring *ring)
{
	int slot = 0, ret;

	pthread_mutex_lock(&ring->slot_lock);
	do
		ret = lock_slot(ring, slot);
	while (ret == -EAGAIN && ++slot < PB_HOLDERS_MAX);
	pthread_mutex_unlock(&ring->slot_lock);

	if (ret == -EAGAIN)
		return pb_fail(-EUSERS,
			       "the ring already has the maximum of %d holding readers; close one, "
			       "or use PHYSBUF_READER_LOSSY",
			       PB_HOLDERS_MAX);
	return ret ? cannot_lock(ring, ret) : slot;
}

void pb_ring_free_slot(struct physbuf_ring *ring, int slot)
{
	pthread_mutex_lock(&ring->slot_lock);
	unlock_slot(ring, slot);
	pthread_mutex_unlock(&ring->slot_lock);
}

void pb_ring_check_writer_alive(struct physbuf_ring *ring)
{
	if (!ring->is_writer && ring->control->state == PB_RING_RUNNING &&
	    !is_locked(ring->fd, WRITER_BYTE))
		pb_control_end(ring->control, PB_RING_ABANDONED);
}

void pb_ring_reap_readers(struct physbuf_ring *ring)
{
	if (!ring->is_writer || ring->fd < 0)
		return;

	/* Take each lock instead of testing it, so that no new reader gets a slot being cleared. */
	pthread_mutex_lock(&ring->slot_lock);
	for (uint64_t left = ring->control->holders; left; left &= left - 1)
		if (!lock_slot(ring, __builtin_ctzll(left)))
			unlock_slot(ring, __builtin_ctzll(left));
	pthread_mutex_unlock(&ring->slot_lock);
}
