/* SPDX-License-Identifier: MIT */
/* Creating, opening and mapping a ring's two files. */
#include "ring/ring.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

/* An open takes no lock on the name, and starts again if the ring is removed in the middle. */
#define OPEN_TRIES 8

void pb_ring_map_init(struct pb_ring_map *map, uid_t owner, const char *name)
{
	*map = (struct pb_ring_map){ .control_fd = -1,
				     .description_fd = -1,
				     .owner = owner,
				     .slot_lock = PTHREAD_MUTEX_INITIALIZER };
	snprintf(map->name, sizeof(map->name), "%s", name);
}

void pb_ring_unmap(struct pb_ring_map *map)
{
	if (map->description)
		munmap(map->description, pb_description_size(&map->config));
	if (map->texts)
		munmap(map->texts, sizeof(*map->texts));
	if (map->control)
		munmap(map->control, sizeof(*map->control));
	if (map->description_fd >= 0)
		pb_close(map->description_fd);
	if (map->control_fd >= 0)
		pb_close(map->control_fd);
	map->description = NULL;
	map->texts = NULL;
	map->control = NULL;
	map->description_fd = map->control_fd = -1;
}

/* A file's name has no space for both numbers. */
static uint64_t hash_of_file(const struct pb_identity *memory)
{
	return memory->device * 0x9e3779b97f4a7c15 + memory->inode;
}

static void name_control_block(struct pb_ring_map *map)
{
	const struct pb_ring_config *config = &map->config;

	snprintf(map->control_name, sizeof(map->control_name),
		 "%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64, hash_of_file(&config->memory),
		 config->memory.offset, config->size % (2 * PB_RANGE_MAX), config->instance >> 16);
}

bool pb_control_overlaps(const char *name, const struct pb_ring_config *config)
{
	uint64_t file, offset, size;
	char *next;

	file = strtoull(name, &next, 16);
	offset = strtoull(next + !!*next, &next, 16);
	size = strtoull(next + !!*next, NULL, 16);
	return config->memory.device && file == hash_of_file(&config->memory) &&
	       (offset - config->memory.offset < config->size ||
		config->memory.offset - offset < size);
}

/*
 * Map @fd, or anonymous memory for -1. A child's copy of a mapping would keep the file's locks, and
 * so make a dead parent look alive.
 */
static int map_shared(void **data, int fd, size_t offset, size_t size, int prot, int flags)
{
	int ret = 0;

	pb_fork_block();
	*data = mmap(NULL, size, prot, flags | MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd,
		     fd < 0 ? 0 : (off_t)offset);
	if (*data == MAP_FAILED) {
		ret = pb_fail(-errno, "cannot map %zu bytes of a ring's state: %m; check ulimit -v",
			      size);
		*data = NULL;
	} else if (madvise(*data, size, MADV_DONTFORK)) {
		ret = pb_fail(-errno, "cannot set MADV_DONTFORK on a ring's state: %m");
	}
	pb_fork_unblock();
	return ret;
}

static int map_files(struct pb_ring_map *map, int flags)
{
	void *control, *description = NULL;
	int ret = map_shared(&control, map->control_fd, 0, sizeof(*map->control),
			     PROT_READ | PROT_WRITE, flags);

	if (!ret)
		ret = map_shared(&description, map->description_fd, 0,
				 pb_description_size(&map->config),
				 PROT_READ | (map->is_writer ? PROT_WRITE : 0), flags);
	map->control = control;
	map->description = description;
	if (!ret)
		pb_description_logs(description, &map->config, &map->frames, &map->gaps,
				    &map->updates);
	return ret;
}

/* Allocate the pages now. In a full tmpfs, the first store would raise SIGBUS. */
static int allocate(int fd, size_t offset, size_t size)
{
	if (TEMP_FAILURE_RETRY(fallocate(fd, 0, (off_t)offset, (off_t)size)))
		return pb_fail(-errno, "cannot allocate %zu bytes for a ring: %m; free space in %s",
			       size, PB_SHM_DIRECTORY);
	return 0;
}

int pb_ring_map_texts(struct pb_ring_map *map)
{
	PB_DEFER_CANCEL();
	size_t offset = pb_update_texts_offset(&map->config), size = sizeof(*map->texts);
	int fd = map->description_fd, ret = 0;
	void *texts = NULL;

	if (map->is_writer && fd >= 0)
		ret = allocate(fd, offset, size);
	ret = ret   ?:
		      map_shared(&texts, fd, offset, size,
				 PROT_READ | (map->is_writer ? PROT_WRITE : 0),
				 map->is_writer ? MAP_POPULATE : 0);
	if (ret && texts)
		munmap(texts, size);
	else
		map->texts = texts;
	return ret;
}

/* Set *@fd to an unlinked file. @bits are the permissions of @group, which may be "". */
static int create_file(int *fd, size_t size, size_t used, const char *group, mode_t bits)
{
	int ret = pb_shm_create_unlinked(PB_SHM_DIRECTORY, size);

	if (ret < 0)
		return ret;
	*fd = ret;
	ret = allocate(*fd, 0, used);
	return ret || !*group ? ret : pb_shm_share(*fd, group, bits);
}

static int create_files(struct pb_ring_map *map, const char *group)
{
	int ret = create_file(&map->control_fd, sizeof(*map->control), sizeof(*map->control), group,
			      S_IRGRP | S_IWGRP);

	if (!ret && map->name[0])
		ret = create_file(&map->description_fd, pb_description_file_size(&map->config),
				  pb_description_size(&map->config), group, S_IRGRP);
	name_control_block(map);
	ret = ret ?: pb_ring_lock(map);
	ret = ret   ?:
		      pb_shm_publish(PB_RING_FILE(PB_CONTROL_KIND, map->control_name),
				     map->control_fd);
	/* An unnamed ring must work in a sandbox that hides the directory, or /proc. */
	if (!map->name[0] && (ret == -EACCES || ret == -EPERM || ret == -EROFS || ret == -ENOENT))
		return 0;
	return ret;
}

int pb_ring_map_create(struct pb_ring_map *map, const char *header, const char *group, bool shared)
{
	struct pb_ring_config *config = &map->config;
	int ret;

	map->is_writer = map->has_writer_lock = true;
	config->path_size = (uint32_t)strlen(map->path);
	config->header_size = (uint32_t)strlen(header);
	ret = map->name[0] || shared ? create_files(map, group) : 0;
	ret = ret ?: map_files(map, MAP_POPULATE);
	if (ret)
		return ret;
	memcpy(map->control->name, map->name, sizeof(map->control->name));
	map->description->config = *config;
	memcpy(map->description->text, map->path, config->path_size);
	memcpy(map->description->text + config->path_size + 1, header, config->header_size);
	return 0;
}

int pb_ring_open_files(struct pb_ring_map *map)
{
	struct stat status;
	int ret = pb_shm_open_as(PB_RING_FILE(PB_DESCRIPTION_KIND, map->name), map->owner, O_RDONLY,
				 &status);

	if (ret < 0)
		return ret;
	map->description_fd = ret;
	map->group = status.st_gid;
	if (TEMP_FAILURE_RETRY(pread(map->description_fd, &map->config, sizeof(map->config), 0)) <
	    0)
		return pb_fail(-errno, "cannot read the description of ring \"%s\": %m", map->name);
	ret = pb_description_check(&map->config, (uint64_t)status.st_size);
	if (ret)
		return ret;
	if (status.st_mode & (S_IWGRP | S_IWOTH))
		return pb_ring_damaged("others than its owner may write to its description");

	name_control_block(map);
	ret = pb_shm_open_as(PB_RING_FILE(PB_CONTROL_KIND, map->control_name), map->owner, O_RDWR,
			     &status);
	if (ret < 0)
		return ret == -ENOENT ? pb_ring_damaged("its control block is gone") : ret;
	map->control_fd = ret;
	if (status.st_size != sizeof(*map->control))
		return pb_ring_damaged("its control block has the wrong size");
	return 0;
}

static int open_once(struct pb_ring_map *map, bool as_user)
{
	int ret = pb_ring_open_files(map);

	if (!ret && as_user && map->config.size > PB_SIZE_MAX)
		return pb_fail(-ERANGE,
			       "the ring has %s, and a 32-bit process can map %s; use a 64-bit "
			       "program, or a smaller ring",
			       PB_SIZE(map->config.size), PB_SIZE(PB_SIZE_MAX));
	if (!ret && as_user)
		ret = pb_ring_lock(map);
	ret = ret ?: map_files(map, as_user ? MAP_POPULATE : 0);
	if (ret)
		return ret;
	memcpy(map->path, map->description->text, map->config.path_size);
	map->path[map->config.path_size] = '\0';
	if (!pb_description_takes_path(map->path, map->config.path_size))
		return pb_ring_damaged("the path of its memory is malformed");
	return pb_control_read(&(struct pb_progress){ 0 }, map->control);
}

int pb_ring_map_open(struct pb_ring_map *map, bool as_user)
{
	for (int tries = 1;; tries++) {
		int ret = open_once(map, as_user);
		struct stat status;

		if (map->description_fd < 0 || tries == OPEN_TRIES ||
		    fstat(map->description_fd, &status) || status.st_nlink)
			return ret;
		pb_ring_unmap(map);
	}
}
