/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <fcntl.h>

#include "source/pages/pages.h"
#include "source/reserved/reserved.h"

static struct pb_identity identity_of(const struct stat *file, uint64_t offset)
{
	if (S_ISCHR(file->st_mode))
		return (struct pb_identity){ file->st_rdev, 0, offset };
	return (struct pb_identity){ file->st_dev, file->st_ino, offset };
}

static bool is_same_file(const struct stat *file, const struct pb_identity *identity)
{
	struct pb_identity actual = identity_of(file, 0);

	return actual.device == identity->device && actual.inode == identity->inode;
}

static int identify(struct pb_identity *identity, const struct physbuf_ring *ring)
{
	const struct pb_memory *mem = &ring->buf->mem;
	struct stat status;

	*identity = (struct pb_identity){ 0 };
	if (ring->map.name[0] && mem->fd < 0 && mem->allocated && mem->gpu < 0)
		return pb_fail(-EINVAL, "a named ring needs memory that other processes can "
					"open; add name= to the buffer's spec");
	if (mem->fd < 0)
		return 0;
	if (fstat(mem->fd, &status))
		return pb_fail(-errno, "cannot stat the file that backs a ring's buffer: %m");
	*identity = identity_of(&status, pb_memory_file_offset(mem));
	return 0;
}

/* Leave @path as "" if the file has none, as a memfd, a dma-buf or an unlinked file does. */
static int find_path(char path[PATH_MAX], const struct physbuf *buf)
{
	struct pb_shm_name id;
	struct stat status;
	ssize_t length;

	/* A named buffer's descriptor may date from before its file had a name. */
	if (buf->name[0])
		return pb_named_locate(&id, buf->name, buf->mem.page_size) ?:
									     pb_shm_path(path, &id);
	*path = '\0';
	if (buf->mem.source->export_dmabuf)
		return 0;
	if (fstat(buf->mem.fd, &status))
		return pb_fail(-errno, "cannot stat the file that backs a ring's buffer: %m");
	length = status.st_nlink ? readlink(PB_FD_PATH(buf->mem.fd), path, PATH_MAX - 1) : 0;
	if (length < 0 && errno != ENOENT)
		return pb_fail(-errno, "cannot find the path of a ring's buffer: %m");
	path[MAX(length, 0)] = '\0';
	if (!pb_description_takes_path(path, strlen(path)))
		*path = '\0';
	return 0;
}

int pb_ring_identify_memory(struct physbuf_ring *ring)
{
	struct pb_ring_config *config = &ring->map.config;
	const struct pb_memory *mem = &ring->buf->mem;
	int flags, ret = identify(&ring->map.config.memory, ring);

	if (ret || mem->fd < 0 || !ring->map.name[0])
		return ret;
	flags = fcntl(mem->fd, F_GETFL);
	if (flags < 0)
		return pb_fail(-errno, "cannot read the flags of a ring's buffer: %m");
	if (flags & O_DSYNC)
		config->flags |= PB_RING_O_SYNC;
	if (!mem->ram)
		config->flags |= PB_RING_FORCED;
	config->cache = mem->cache;
	return find_path(ring->map.path, ring->buf);
}

int pb_ring_check_memory(const struct physbuf_ring *ring)
{
	const struct pb_identity *expected = &ring->map.config.memory;
	struct pb_identity actual;
	int ret = identify(&actual, ring);

	if (ret)
		return ret;
	if (ring->map.config.size != ring->buf->mem.size)
		return pb_fail(-EINVAL,
			       "ring \"%s\" has %" PRIu64 " bytes, but this buffer has %zu; open "
			       "the buffer with the writer's spec",
			       ring->map.name, ring->map.config.size, ring->buf->mem.size);
	if (actual.device && expected->device && memcmp(&actual, expected, sizeof(actual)) != 0)
		return pb_fail(-EINVAL,
			       "ring \"%s\" is in other memory (inode %" PRIu64 ", offset %#" PRIx64
			       ") than this buffer (inode %" PRIu64 ", offset %#" PRIx64
			       "); open the buffer with the writer's spec",
			       ring->map.name, expected->inode, expected->offset, actual.inode,
			       actual.offset);
	return 0;
}

/* Root can open anything, and the caller gains nothing by misleading itself. */
static bool is_trusted(const struct pb_ring_map *map)
{
	return !map->owner || map->owner == geteuid();
}

static int cannot_open(const struct pb_ring_map *map, int error)
{
	const char *remedy = "check ulimit -n";

	if (error == -ENOENT)
		remedy = "it was removed or is in another container, so restart the writer here";
	else if (error == -EACCES || error == -EPERM)
		remedy = "add group= to the spec of a named buffer, and give that group read "
			 "permission on any other file or device";
	errno = -error;
	return pb_fail(error, "cannot open %s, the memory of ring \"%s\": %m; %s", map->path,
		       map->name, remedy);
}

static int owner_cannot_open(const struct pb_ring_map *map)
{
	return pb_fail(-EACCES,
		       "ring \"%s\" says that its memory is %s, which its owner %s is not known to "
		       "be allowed to map; attach as that user, or move the ring to a named buffer",
		       map->name, map->path, PB_USER(map->owner));
}

/* Returns an O_PATH descriptor, which has no effect on a device. */
static int find_file(const struct pb_ring_map *map)
{
	const char *path = map->path;
	int handle;

	if (is_trusted(map)) {
		handle = PB_CLOFORK(open(path, O_PATH | O_CLOEXEC));
		return handle < 0 ? cannot_open(map, -errno) : handle;
	}
	handle = pb_find_readable(path, map->owner, map->group);
	if (handle == -EPERM)
		return owner_cannot_open(map);
	return handle < 0 ? cannot_open(map, handle) : handle;
}

/*
 * Whether a file's mode is all that restricts it. /dev/mem and other drivers also ask for
 * capabilities, and so do the files in /proc, which have a size of 0.
 */
static bool mode_decides(const struct pb_backing *backing, const struct stat *file,
			 const struct pb_ring_config *config)
{
	if (S_ISREG(file->st_mode))
		return (uint64_t)file->st_size >= config->memory.offset + config->size;
	return backing->kind == PB_BACKING_DAX || backing->kind == PB_BACKING_UDMABUF;
}

/* Returns a descriptor of the file that @handle refers to. */
static int open_file(const struct pb_ring_map *map, int handle)
{
	int flags = map->config.flags & PB_RING_O_SYNC ? O_SYNC : 0;
	struct pb_backing backing;
	struct stat file;
	int fd, ret = pb_backing_of_fd(&backing, &file, PB_LIVE, handle);

	if (ret)
		return ret;
	if (!is_trusted(map) && !mode_decides(&backing, &file, &map->config))
		return owner_cannot_open(map);
	if (!is_same_file(&file, &map->config.memory))
		return pb_fail(-ENOENT,
			       "%s is no longer the file that ring \"%s\" was created in; restart "
			       "the writer",
			       map->path, map->name);

	fd = PB_CLOFORK(
		open(PB_FD_PATH(handle), flags | O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
	if (fd < 0 && backing.kind == PB_BACKING_DEVMEM)
		return pb_devmem_open_error(PB_LIVE, map->path, -errno);
	if (fd < 0)
		return cannot_open(map, -errno);
	if (backing.in_memory)
		pb_named_mark_used(fd);
	return fd;
}

static int map_file(struct physbuf **buf, const struct pb_ring_map *map, int fd)
{
	const struct pb_ring_config *config = &map->config;
	enum physbuf_cache cache;
	struct pb_spec spec;
	int ret = pb_spec_parse_options(&spec, PB_KIND_FD, "readonly,nonexclusive");

	spec.fd = fd;
	spec.offset = map->config.memory.offset;
	spec.size = (size_t)map->config.size;
	spec.force = config->flags & PB_RING_FORCED && is_trusted(map);
	spec.unlocked = true;
	spec.dontfork = true; /* a child would keep a named buffer's pages allocated */
	ret = ret ?: pb_buffer_open(buf, &spec);
	if (ret)
		return pb_fail(ret, "cannot map %s, the memory of ring \"%s\": %s", map->path,
			       map->name, physbuf_error());

	cache = (*buf)->mem.cache;
	if (cache && config->cache && cache != config->cache)
		return pb_fail(-EOPNOTSUPP,
			       "the writer of ring \"%s\" maps %s as %s, but here it is %s (%s); "
			       "open it with the writer's spec, and use physbuf_ring_open()",
			       map->name, map->path, pb_cache_name(config->cache),
			       pb_cache_name(cache), (*buf)->mem.cache_evidence);
	return 0;
}

int pb_ring_open_memory(struct physbuf **buf, const struct pb_ring_map *map)
{
	int handle, fd, ret;

	if (!map->path[0])
		return pb_fail(-EOPNOTSUPP,
			       "the memory of ring \"%s\" has no path that another process could "
			       "open; add name= to the spec of the writer's buffer, or use "
			       "physbuf_ring_open()",
			       map->name);

	handle = find_file(map);
	if (handle < 0)
		return handle;
	fd = open_file(map, handle);
	pb_close(handle);
	if (fd < 0)
		return fd;
	ret = map_file(buf, map, fd);
	pb_close(fd);
	return ret;
}
