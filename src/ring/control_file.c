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

/* The bytes that are locked */
enum {
	WRITER_BYTE,
	PRESENCE_BYTE,
	FIRST_SLOT_BYTE
};

#define LEDGER(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, "ring", (name) })

/* Held while a name is looked up, given or removed. */
#define GATE(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, "ring-gate", (name) })

/*
 * A forked child shares its parent's locks, and would keep a dead parent looking alive. So it
 * inherits no mapping of a ledger, and closes the descriptors at once.
 */
static LIST_HEAD(, physbuf_ring) shared_rings;

static void disinherit(void)
{
	for (struct physbuf_ring *ring = LIST_FIRST(&shared_rings); ring;
	     ring = LIST_NEXT(ring, shared))
		close(ring->fd);
	LIST_INIT(&shared_rings);
}

static const struct pb_fork_state fork_state = { PB_ORDER_RINGS, .child = disinherit };

/* Returns 0, or a negative errno with no message: -EAGAIN if another holds the byte. */
static int set_lock(int fd, short type, int byte)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	return fcntl(fd, F_OFD_SETLK, &lock) ? -errno : 0;
}

/* Whether another holds @byte. If that cannot be found out, no one is given up for dead. */
static bool is_held(int fd, int byte)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };

	return fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

static int cannot_lock(const struct physbuf_ring *ring, int error)
{
	errno = -error;
	return pb_fail(error, "cannot lock the bookkeeping of ring \"%s\": %m", ring->name);
}

static int map_ledger(struct physbuf_ring *ring)
{
	void *map = mmap(NULL, sizeof(*ring->control), PROT_READ | PROT_WRITE,
			 ring->fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, ring->fd, 0);

	if (map == MAP_FAILED)
		return pb_fail(-errno, "cannot map a ring's bookkeeping: %m; check ulimit -v");
	ring->control = map;
	if (madvise(map, sizeof(*ring->control), MADV_DONTFORK))
		return pb_fail(-errno, "cannot keep a ring's bookkeeping from children: %m");
	return 0;
}

/* Take over @fd, which may be a negative errno. */
static int adopt_file(struct physbuf_ring *ring, int fd)
{
	int ret;

	if (fd < 0)
		return fd;
	ring->fd = fd;
	LIST_INSERT_HEAD(&shared_rings, ring, shared);
	ret = set_lock(fd, F_RDLCK, PRESENCE_BYTE);
	return ret ? cannot_lock(ring, ret) : map_ledger(ring);
}

static int identify(struct pb_identity *identity, const struct pb_memory *mem)
{
	struct stat status;

	*identity = (struct pb_identity){ 0 };
	if (mem->fd < 0 && mem->allocated && mem->gpu < 0)
		return pb_fail(-EINVAL, "a ring with a name needs memory that other processes can "
					"open; add name= to the buffer's spec");
	if (mem->fd < 0)
		return 0;
	if (fstat(mem->fd, &status))
		return pb_fail(-errno, "cannot examine the file behind a ring's buffer: %m");

	identity->device = S_ISCHR(status.st_mode) ? status.st_rdev : status.st_dev;
	identity->inode = S_ISCHR(status.st_mode) ? 0 : status.st_ino;
	identity->offset = pb_memory_file_offset(mem);
	return 0;
}

/* Readers may still be draining the last ring of this name, from memory that is about to change. */
static int depose(const char *name)
{
	static const uint32_t replaced = PB_RING_REPLACED;
	struct stat status;
	int fd = pb_shm_open(LEDGER(name), &status);
	int ret;

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	if (is_held(fd, WRITER_BYTE))
		ret = pb_fail(-EBUSY,
			      "ring \"%s\" has a writer already; stop it, choose another name, or "
			      "read it with physbuf_ring_open()",
			      name);
	else if (pwrite(fd, &replaced, sizeof(replaced), offsetof(struct pb_control, state)) < 0)
		ret = pb_fail(-errno, "cannot tell the readers of the old ring \"%s\": %m", name);
	else
		ret = pb_shm_unlink(LEDGER(name));
	close(fd);
	return ret;
}

static int create_file(struct physbuf_ring *ring)
{
	int ret = identify(&ring->config.memory, &ring->buf->mem);

	if (!ret)
		ret = adopt_file(ring,
				 pb_shm_create_unlinked(PB_SHM_DIRECTORY, sizeof(*ring->control)));
	if (ret)
		return ret;

	/* In a full tmpfs, the first store would be a SIGBUS. */
	if (TEMP_FAILURE_RETRY(fallocate(ring->fd, 0, 0, sizeof(*ring->control))))
		return pb_fail(-errno, "cannot store a ring's bookkeeping: %m; make room in %s",
			       PB_SHM_DIRECTORY);
	ring->control->config = ring->config;

	ret = set_lock(ring->fd, F_WRLCK, WRITER_BYTE);
	if (ret)
		return cannot_lock(ring, ret);
	ret = depose(ring->name);
	return ret ? ret : pb_shm_publish(LEDGER(ring->name), ring->fd);
}

static int check_memory(const struct physbuf_ring *ring)
{
	const struct pb_identity *theirs = &ring->config.memory;
	struct pb_identity ours;
	int ret = identify(&ours, &ring->buf->mem);

	if (ret)
		return ret;
	if (ring->config.size != ring->buf->mem.size)
		return pb_fail(-EINVAL,
			       "ring \"%s\" has %" PRIu64 " bytes, and this buffer %zu; open the "
			       "buffer with the writer's spec",
			       ring->name, ring->config.size, ring->buf->mem.size);
	if (ours.device && theirs->device && memcmp(&ours, theirs, sizeof(ours)) != 0)
		return pb_fail(-EINVAL,
			       "ring \"%s\" is in other memory (inode %" PRIu64 ", offset %#" PRIx64
			       ") than this buffer (inode %" PRIu64 ", offset %#" PRIx64
			       "); open the buffer with the writer's spec",
			       ring->name, theirs->inode, theirs->offset, ours.inode, ours.offset);
	return 0;
}

static int open_file(struct physbuf_ring *ring)
{
	struct stat status;
	int ret = adopt_file(ring, pb_shm_open(LEDGER(ring->name), &status));

	if (!ret)
		ret = pb_control_check(&ring->config, ring->control, (size_t)status.st_size);
	return ret ? ret : check_memory(ring);
}

static int join(struct physbuf_ring *ring, const char *name, int (*how)(struct physbuf_ring *ring))
{
	int gate = pb_shm_lock(GATE(name)), ret;

	if (gate < 0)
		return gate;
	snprintf(ring->name, sizeof(ring->name), "%s", name);

	pb_fork_lock(&fork_state);
	ret = how(ring);
	pb_fork_unlock(&fork_state);

	pb_shm_unlock(GATE(name), gate);
	return ret;
}

int pb_control_file_create(struct physbuf_ring *ring, const char *name)
{
	int ret = name ? join(ring, name, create_file) : map_ledger(ring);

	if (!ret && !name)
		ring->control->config = ring->config;
	return ret;
}

int pb_control_file_open(struct physbuf_ring *ring, const char *name)
{
	return join(ring, name, open_file);
}

/* If this fails, the name stays until the next writer replaces it. */
static void leave(const struct physbuf_ring *ring)
{
	int gate = pb_shm_lock(GATE(ring->name));
	struct stat status;

	if (gate < 0)
		return;
	set_lock(ring->fd, F_UNLCK, PRESENCE_BYTE);
	if (!is_held(ring->fd, PRESENCE_BYTE) && !fstat(ring->fd, &status) && status.st_nlink)
		pb_shm_unlink(LEDGER(ring->name));
	pb_shm_unlock(GATE(ring->name), gate);
}

void pb_control_file_close(struct physbuf_ring *ring)
{
	if (pb_ring_inherited(ring))
		return;
	if (ring->control)
		munmap(ring->control, sizeof(*ring->control));
	if (ring->fd < 0)
		return;

	leave(ring);
	pb_fork_lock(&fork_state);
	LIST_REMOVE(ring, shared);
	close(ring->fd);
	pb_fork_unlock(&fork_state);
}

void pb_ring_unlock_writer(struct physbuf_ring *ring)
{
	if (ring->fd >= 0)
		set_lock(ring->fd, F_UNLCK, WRITER_BYTE);
}

/* Locks of one descriptor never conflict, so a handle tells its own slots by @own_slots. */
static int lock_slot(struct physbuf_ring *ring, int slot)
{
	int ret;

	if (ring->own_slots >> slot & 1)
		return -EAGAIN;
	ret = ring->fd < 0 ? 0 : set_lock(ring->fd, F_WRLCK, FIRST_SLOT_BYTE + slot);
	if (!ret)
		ring->own_slots |= (uint64_t)1 << slot;
	return ret;
}

static void unlock_slot(struct physbuf_ring *ring, int slot)
{
	pb_control_free_slot(ring->control, slot);
	if (ring->fd >= 0)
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
			       "the ring has its limit of %d readers that hold it; close one, or "
			       "use PHYSBUF_READER_LOSSY",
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
	if (!ring->writes && ring->control->state == PB_RING_RUNNING &&
	    !is_held(ring->fd, WRITER_BYTE))
		pb_control_end(ring->control, PB_RING_ABANDONED);
}

void pb_ring_reap_readers(struct physbuf_ring *ring)
{
	if (!ring->writes || ring->fd < 0)
		return;

	/* Taking the lock, not just testing it, keeps a new reader out while the slot is cleared.
	 */
	pthread_mutex_lock(&ring->slot_lock);
	for (uint64_t left = ring->control->holders; left; left &= left - 1)
		if (!lock_slot(ring, __builtin_ctzll(left)))
			unlock_slot(ring, __builtin_ctzll(left));
	pthread_mutex_unlock(&ring->slot_lock);
}
