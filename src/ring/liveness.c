/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <fcntl.h>

int pb_lock_byte(int fd, short type, int byte)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	return fd >= 0 && fcntl(fd, F_OFD_SETLK, &lock) ? -errno : 0;
}

/* -1 reads as true, so that no one is presumed dead. Only a write lock shows a writer. */
int pb_byte_is_locked(int fd, int byte)
{
	struct flock lock = { .l_type = byte == PB_LOCK_WRITER ? F_RDLCK : F_WRLCK,
			      .l_start = byte,
			      .l_len = 1 };

	return fcntl(fd, F_OFD_GETLK, &lock) ? -1 : lock.l_type != F_UNLCK;
}

static int cannot_lock(const struct pb_ring_map *map, int error)
{
	errno = -error;
	return pb_fail(error, "cannot lock the files of ring \"%s\": %m", map->name);
}

int pb_ring_lock(struct pb_ring_map *map)
{
	int ret = pb_lock_byte(map->control_fd, F_RDLCK, PB_LOCK_USER);

	if (map->is_writer) {
		ret = ret ?: pb_lock_byte(map->control_fd, F_WRLCK, PB_LOCK_WRITER);
		ret = ret ?: pb_lock_byte(map->description_fd, F_WRLCK, PB_LOCK_WRITER);
	}
	return ret ? cannot_lock(map, ret) : 0;
}

static void vacate_slot(struct pb_control *control, int slot)
{
	control->slots[slot].pid = 0;
	if (slot < PB_HOLDERS_MAX) {
		control->holders &= ~((uint64_t)1 << slot);
		pb_wake(&control->space_futex);
	}
}

/* Locks taken through one descriptor never conflict, so the handle keeps track of its own. */
static int lock_slot(struct pb_ring_map *map, int slot)
{
	int ret = map->own_slots[slot] ?
			  -EAGAIN :
			  pb_lock_byte(map->control_fd, F_WRLCK, PB_LOCK_SLOTS + slot);

	if (ret)
		return ret;
	map->own_slots[slot] = true;
	vacate_slot(map->control, slot); /* a reader may have died in it */
	return 0;
}

static void unlock_slot(struct pb_ring_map *map, int slot)
{
	pb_lock_byte(map->control_fd, F_UNLCK, PB_LOCK_SLOTS + slot);
	map->own_slots[slot] = false;
}

int pb_ring_alloc_slot(struct pb_ring_map *map, bool holds)
{
	int ret, slot = holds ? 0 : PB_HOLDERS_MAX, last = slot + PB_HOLDERS_MAX - 1;

	pthread_mutex_lock(&map->slot_lock);
	while ((ret = lock_slot(map, slot)) == -EAGAIN && slot < last)
		slot++;
	pthread_mutex_unlock(&map->slot_lock);
	if (ret == -EAGAIN)
		return pb_fail(-EUSERS,
			       "the ring already has the maximum of %d holding readers; close one, "
			       "or use PHYSBUF_READER_LOSSY",
			       PB_HOLDERS_MAX);
	return ret ? cannot_lock(map, ret) : slot;
}

void pb_ring_free_slot(struct pb_ring_map *map, int slot)
{
	pthread_mutex_lock(&map->slot_lock);
	vacate_slot(map->control, slot);
	unlock_slot(map, slot);
	pthread_mutex_unlock(&map->slot_lock);
}

bool pb_ring_slot_in_use(struct pb_ring_map *map, int slot)
{
	bool own;

	if (!map->control->slots[slot].pid)
		return false;
	pthread_mutex_lock(&map->slot_lock);
	own = map->own_slots[slot];
	pthread_mutex_unlock(&map->slot_lock);
	return own ||
	       (map->control_fd >= 0 && pb_byte_is_locked(map->control_fd, PB_LOCK_SLOTS + slot));
}

void pb_control_end(struct pb_control *control, enum physbuf_ring_state state)
{
	uint32_t running = PHYSBUF_RING_RUNNING;

	atomic_compare_exchange_strong(&control->state, &running, state);
	pb_wake(&control->data_futex);
	pb_wake(&control->space_futex);
	pb_wake(&control->answer_futex);
}

void pb_ring_check_writer_alive(struct pb_ring_map *map)
{
	if (!map->is_writer && map->control->state == PHYSBUF_RING_RUNNING &&
	    !pb_byte_is_locked(map->control_fd, PB_LOCK_WRITER))
		pb_control_end(map->control, PHYSBUF_RING_ABANDONED);
}

void pb_ring_reap_readers(struct pb_ring_map *map)
{
	if (!map->is_writer || !map->name[0])
		return;

	/* Take each lock instead of testing it, so that no new reader gets a slot being cleared. */
	pthread_mutex_lock(&map->slot_lock);
	for (uint64_t left = map->control->holders; left; left &= left - 1)
		if (!lock_slot(map, __builtin_ctzll(left)))
			unlock_slot(map, __builtin_ctzll(left));
	pthread_mutex_unlock(&map->slot_lock);
}
