/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <fcntl.h>
#include <string.h>

static bool overlaps(const struct pb_ring_config *a, const struct pb_ring_config *b)
{
	return a->memory.device == b->memory.device && a->memory.inode == b->memory.inode &&
	       (a->memory.offset - b->memory.offset < b->size ||
		b->memory.offset - a->memory.offset < a->size);
}

static int read_config(struct pb_ring_config *config, int fd, off_t offset, const char *name)
{
	if (TEMP_FAILURE_RETRY(pread(fd, config, sizeof(*config), offset)) < 0)
		return pb_fail(-errno, "cannot read the configuration of ring \"%s\": %m", name);
	return 0;
}

/* Leaves @config alone if the ring has no description. */
static int read_described_config(struct pb_ring_config *config, const char *name)
{
	struct stat status;
	int ret, fd = pb_shm_open_as(PB_DESCRIPTION_FILE(name), geteuid(), O_RDONLY, &status);

	if (fd < 0)
		return fd == -ENOENT || fd == -EACCES ? 0 : fd;
	ret = read_config(config, fd, offsetof(struct pb_description_fixed, config), name);
	pb_close(fd);
	return ret;
}

static int replace_if_overlapping(const struct pb_shm_name *id, const struct stat *status,
				  void *context)
{
	const struct physbuf_ring *ring = context;
	struct pb_ring_config other = { 0 };
	struct stat opened;
	int fd, ret;

	if (status->st_uid != ring->owner || !strcmp(id->name, ring->name))
		return 0;
	fd = pb_shm_open(id, &opened);
	if (fd < 0)
		return fd == -ENOENT || fd == -EACCES ? 0 : fd;
	ret = read_config(&other, fd, 0, id->name);
	/* A group can falsify the control block. Any other ring may have a stale description. */
	if (!ret && opened.st_mode & S_IWGRP)
		ret = read_described_config(&other, id->name);
	if (!ret && overlaps(&other, &ring->config))
		ret = pb_control_file_mark_replaced(fd, id->name);
	pb_close(fd);
	return ret;
}

static void replace_in_buffer(struct physbuf_ring *ring)
{
	struct physbuf *buf = ring->buf;
	struct pb_control *older;

	pthread_mutex_lock(&buf->lock);
	older = buf->ring;
	if (older) {
		older->state = PB_RING_REPLACED;
		pb_control_end(older, PB_RING_REPLACED);
	}
	buf->ring = ring->control;
	pthread_mutex_unlock(&buf->lock);
}

int pb_ring_replace_older(struct physbuf_ring *ring)
{
	int ret = 0;

	if (ring->config.memory.device && !ring->buf->never_written)
		ret = pb_shm_list(PB_SHM_DIRECTORY, PB_CONTROL_KIND, replace_if_overlapping, ring);
	/* An unnamed ring must work in a sandbox that hides the directory. */
	if (ret && ret != -EACCES)
		return ret;
	replace_in_buffer(ring);
	return 0;
}

void pb_ring_leave_buffer(struct physbuf_ring *ring)
{
	if (!ring->is_writer || pb_ring_inherited(ring))
		return;
	pthread_mutex_lock(&ring->buf->lock);
	if (ring->buf->ring == ring->control)
		ring->buf->ring = NULL;
	pthread_mutex_unlock(&ring->buf->lock);
}
