/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <fcntl.h>

/* The offsets of the byte-range locks. The reports' locks follow those of the slots. */
enum {
	WRITER_BYTE,
	PRESENCE_BYTE,
	FIRST_READER_BYTE
};

#define REPORT_LOCK(report) (PB_HOLDERS_MAX + (report))

/* Returns 0 or a negative errno, and sets no message. -EAGAIN means that the byte is locked. */
static int set_lock(int fd, short type, int byte)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	if (fd < 0)
		return 0;
	return fcntl(fd, F_OFD_SETLK, &lock) ? -errno : 0;
}

/* Whether another handle has locked @byte. On error it says yes, so no one is presumed dead. */
static bool is_locked(int fd, int byte)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };

	return fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

static int lock_result(const struct physbuf_ring *ring, int error)
{
	if (!error)
		return 0;
	errno = -error;
	return pb_fail(error, "cannot lock the control block of ring \"%s\": %m", ring->name);
}

int pb_ring_lock_presence(struct physbuf_ring *ring)
{
	return lock_result(ring, set_lock(ring->fd, F_RDLCK, PRESENCE_BYTE));
}

bool pb_ring_leave(struct physbuf_ring *ring)
{
	set_lock(ring->fd, F_UNLCK, PRESENCE_BYTE);
	return !pb_control_has_user(ring->fd);
}

int pb_ring_lock_writer(struct physbuf_ring *ring)
{
	return lock_result(ring, set_lock(ring->fd, F_WRLCK, WRITER_BYTE));
}

void pb_ring_unlock_writer(struct physbuf_ring *ring)
{
	set_lock(ring->fd, F_UNLCK, WRITER_BYTE);
}

bool pb_control_has_writer(int fd)
{
	return is_locked(fd, WRITER_BYTE);
}

bool pb_control_has_user(int fd)
{
	return is_locked(fd, PRESENCE_BYTE);
}

/* Locks taken through one descriptor never conflict, so the handle keeps track of its own. */
static bool is_own(const struct physbuf_ring *ring, int index)
{
	return ring->own_locks[index / 64] >> index % 64 & 1;
}

static int lock_reader(struct physbuf_ring *ring, int index)
{
	int ret = is_own(ring, index) ? -EAGAIN :
					set_lock(ring->fd, F_WRLCK, FIRST_READER_BYTE + index);

	if (!ret)
		ring->own_locks[index / 64] |= (uint64_t)1 << index % 64;
	return ret;
}

static void unlock_reader(struct physbuf_ring *ring, int index)
{
	set_lock(ring->fd, F_UNLCK, FIRST_READER_BYTE + index);
	ring->own_locks[index / 64] &= ~((uint64_t)1 << index % 64);
}

/* Try @count locks from @index in steps of @step. Returns the one that was free, or an error. */
static int lock_any(struct physbuf_ring *ring, int index, int step, int count)
{
	int ret;

	pthread_mutex_lock(&ring->slot_lock);
	while ((ret = lock_reader(ring, index)) == -EAGAIN && --count)
		index += step;
	pthread_mutex_unlock(&ring->slot_lock);
	return ret ? ret : index;
}

static void clear_slot(struct physbuf_ring *ring, int slot)
{
	ring->control->holders &= ~((uint64_t)1 << slot);
	pb_wake(&ring->control->space_futex);
	unlock_reader(ring, slot);
}

int pb_ring_alloc_slot(struct physbuf_ring *ring)
{
	int ret = lock_any(ring, 0, 1, PB_HOLDERS_MAX);

	if (ret == -EAGAIN)
		return pb_fail(-EUSERS,
			       "the ring already has the maximum of %d holding readers; close one, "
			       "or use PHYSBUF_READER_LOSSY",
			       PB_HOLDERS_MAX);
	return ret < 0 ? lock_result(ring, ret) : ret;
}

void pb_ring_free_slot(struct physbuf_ring *ring, int slot)
{
	pthread_mutex_lock(&ring->slot_lock);
	clear_slot(ring, slot);
	pthread_mutex_unlock(&ring->slot_lock);
}

/* Lossy readers start from the top, so that they rarely share a cache line with a holding one. */
int pb_ring_alloc_report(struct physbuf_ring *ring, int slot)
{
	int ret = slot >= 0 ? lock_any(ring, REPORT_LOCK(slot), 0, 1) :
			      lock_any(ring, REPORT_LOCK(PB_REPORTS_MAX - 1), -1, PB_HOLDERS_MAX);

	return ret < 0 ? -1 : ret - REPORT_LOCK(0);
}

void pb_ring_free_report(struct physbuf_ring *ring, int report)
{
	pthread_mutex_lock(&ring->slot_lock);
	pb_control_report(ring->control, report)->pid = 0;
	unlock_reader(ring, REPORT_LOCK(report));
	pthread_mutex_unlock(&ring->slot_lock);
}

static bool in_use(struct physbuf_ring *ring, int index)
{
	bool own;

	pthread_mutex_lock(&ring->slot_lock);
	own = is_own(ring, index);
	pthread_mutex_unlock(&ring->slot_lock);
	return own || (ring->fd >= 0 && is_locked(ring->fd, FIRST_READER_BYTE + index));
}

bool pb_ring_slot_in_use(struct physbuf_ring *ring, int slot)
{
	return ring->control->holders >> slot & 1 && in_use(ring, slot);
}

bool pb_ring_report_in_use(struct physbuf_ring *ring, int report)
{
	return pb_control_report(ring->control, report)->pid && in_use(ring, REPORT_LOCK(report));
}

void pb_ring_check_writer_alive(struct physbuf_ring *ring)
{
	if (!ring->is_writer && ring->control->state == PB_RING_RUNNING &&
	    !pb_control_has_writer(ring->fd))
		pb_control_end(ring->control, PB_RING_ABANDONED);
}

void pb_ring_reap_readers(struct physbuf_ring *ring)
{
	if (!ring->is_writer || ring->fd < 0)
		return;

	/* Take each lock instead of testing it, so that no new reader gets a slot being cleared. */
	pthread_mutex_lock(&ring->slot_lock);
	for (uint64_t left = ring->control->holders; left; left &= left - 1)
		if (!lock_reader(ring, __builtin_ctzll(left)))
			clear_slot(ring, __builtin_ctzll(left));
	pthread_mutex_unlock(&ring->slot_lock);
}
