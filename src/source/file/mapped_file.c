/* SPDX-License-Identifier: MIT */
#include "source/file/mapped_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "source/cache/cache.h"
#include "source/pages/pages.h"
#include "source/reserved/reserved.h"

const struct pb_file_kind *pb_file_kind_of(const struct pb_backing *backing)
{
	/* Nothing is known about the file of any other driver, except what its mapping shows. */
	static const struct pb_file_kind driver_kind;
	static const struct pb_file_kind *const kinds[] = {
		[PB_BACKING_PAGEABLE] = &pb_regular_kind, [PB_BACKING_DEVMEM] = &pb_devmem_kind,
		[PB_BACKING_DAX] = &pb_dax_kind,	  [PB_BACKING_BAR] = &pb_bar_kind,
		[PB_BACKING_UIO] = &pb_uio_kind,	  [PB_BACKING_UDMABUF] = &pb_udmabuf_kind,
		[PB_BACKING_DMABUF] = &pb_dmabuf_kind,	  [PB_BACKING_DRIVER] = &driver_kind,
	};

	return kinds[backing->kind];
}

int pb_file_locate(struct pb_file *file)
{
	int ret = file->kind->locate ? file->kind->locate(file) : 1;

	if (ret > 0 && file->backing.io)
		return pb_fail(
			-EOPNOTSUPP,
			"%s gives a PFN mapping (VM_PFNMAP), whose addresses the kernel does "
			"not show; ask its driver for them",
			file->name);
	return ret;
}

bool pb_file_needs_sync(const struct pb_file *file, enum physbuf_cache type)
{
	return file->kind->sync && (!file->kind->needs_sync || file->kind->needs_sync(file, type));
}

static void close_file(struct pb_memory *mem, bool inherited)
{
	struct pb_file *file = mem->state;

	pb_unpin(mem, inherited);
	pb_unmap(mem);
	pb_lock_release(&file->lock);
	if (file->map_lock >= 0 && !inherited) {
		/* Closing is not enough: a child of posix_spawn() may still hold the descriptor. */
		(void)flock(file->map_lock, LOCK_UN);
		pb_close(file->map_lock);
	}
	if (file->fd >= 0 && !inherited)
		pb_close(file->fd);
	pb_extent_table_free(&file->extents);
	free(file);
}

int pb_file_extent(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent)
{
	const struct pb_file *file = mem->state;

	if (file->extents.count || file->extents.error)
		return pb_extent_table_find(&file->extents, offset, extent);
	return pb_pinned_extent(mem, offset, extent);
}

/* Whether @spec comes with a descriptor, as opposed to the path of a file. */
static bool is_by_descriptor(const struct pb_spec *spec)
{
	return spec->kind == PB_KIND_FD || spec->kind == PB_KIND_DMAHEAP;
}

static void name_file(char name[PATH_MAX], const struct pb_spec *spec, int fd)
{
	if (is_by_descriptor(spec))
		(void)snprintf(name, PATH_MAX, "descriptor %d", fd);
	else
		memcpy(name, spec->path, PATH_MAX);
}

static void init_file(struct pb_file *file, const struct pb_spec *spec, int fd, const char *root,
		      const struct pb_backing *backing)
{
	file->kind = pb_file_kind_of(backing);
	file->source = (struct pb_source){
		.name = file->kind->name ?: "file",
		.close = close_file,
		.extent = pb_file_extent,
		.bus_extent = file->kind->bus_extent,
		.sync = file->kind->sync,
	};
	file->root = root;
	file->backing = *backing;
	name_file(file->name, spec, fd);
	file->borrowed = is_by_descriptor(spec);
	file->fd = file->lock.fd = file->map_lock = file->node = -1;
	file->flags = spec->readonly ? O_RDONLY : O_RDWR;
	file->capacity = UINT64_MAX;
	file->offset = spec->offset;
	file->align = backing->page_size;
}

static int choose_range(struct pb_file *file, const struct pb_spec *spec)
{
	uint64_t left = file->capacity - file->offset;

	if (file->capacity == UINT64_MAX && !spec->size)
		return pb_fail(-EINVAL, "%s does not say how large it is; give size=", file->name);
	if (!file->capacity)
		return pb_fail(-ERANGE,
			       "%s is empty; give it a size first, as truncate(1) or ftruncate(2) "
			       "does for a file",
			       file->name);
	if (file->offset >= file->capacity)
		return pb_fail(-ERANGE,
			       "offset %" PRIu64 " is at or past the end of %s, which has %" PRIu64
			       " bytes; use a smaller offset=",
			       file->offset, file->name, file->capacity);
	if (!spec->size && left > PB_SIZE_MAX)
		return pb_fail(
			-ERANGE,
			"%s has %s, and a buffer has at most %s; choose a part with size= and offset=",
			file->name, PB_SIZE(file->capacity), PB_SIZE(PB_SIZE_MAX));
	if (spec->size > left)
		return pb_fail(-ERANGE,
			       "%zu bytes at offset %" PRIu64 " do not fit in %s, which has "
			       "%" PRIu64 "; use size=%s or less",
			       spec->size, file->offset, file->name, file->capacity,
			       PB_SIZE_SPEC(left));
	file->size = spec->size ?: left;
	return 0;
}

static int lock_range(struct pb_file *file, const struct pb_spec *spec)
{
	const struct pb_backing *backing = &file->backing;
	char plain_path[PATH_MAX];
	int ret = 0;

	/* resourceN and resourceN_wc map the same range, so both take their lock on resourceN. */
	if (backing->combining)
		ret = pb_path(plain_path, file->root, "%s/resource%u", backing->sysfs,
			      backing->bar);
	file->lock.start = file->offset;
	file->lock.size = file->size;
	file->lock.shared = spec->nonexclusive;
	ret = ret ?: pb_lock_take(&file->lock, file->fd, backing->combining ? plain_path : NULL);
	return ret ? pb_fail(ret, "in %s, %s", file->name, physbuf_error()) : 0;
}

static int mmap_error(const struct pb_file *file, const struct pb_memory *mem, int error)
{
	const char *remedy = "check size= and offset= against what its driver offers";
	int ret = file->kind->mmap_error ? file->kind->mmap_error(file, error) : 0;

	if (ret)
		return ret;
	if (error == -ENODEV)
		remedy = "it is not a kind of file that can be mapped";
	else if (error == -ENOMEM)
		remedy = "ask for less, or check ulimit -v and vm.max_map_count";
	else if ((error == -EACCES || error == -EPERM) && !mem->readonly)
		remedy = "if it is sealed or may only be read, add readonly";
	else if (error == -EAGAIN)
		remedy = "mappings of different cache types overlap it, so unmap those first";

	errno = -error;
	return pb_fail(error, "cannot map %s at offset %" PRIu64 " of %s: %m; %s",
		       PB_SIZE(file->size), file->offset, file->name, remedy);
}

static int map_range(struct pb_file *file, struct pb_memory *mem)
{
	uint64_t first = file->origin + file->offset;
	uint64_t start = pb_round_down(file->from_origin ? file->origin : first, file->align);
	uint64_t end = pb_round_up(first + file->size, file->align);
	int ret = pb_map(mem, pb_clamp_size(end - start), file->align, MAP_SHARED, file->fd,
			 (off_t)start);

	if (ret)
		return mmap_error(file, mem, ret);

	mem->data = (char *)mem->map + (first - start);
	mem->size = (size_t)file->size;
	mem->page_size = file->align;
	if (!file->from_origin) {
		mem->fd = file->fd;
		mem->fd_offset = (off_t)start;
	}
	return 0;
}

/* mmap() allocates no pages. Faulting them in here turns a later SIGBUS into an error. */
static int populate(const struct pb_file *file, struct pb_memory *mem)
{
	int ret = pb_populate(mem, 0, PB_POPULATE_READ);

	if (!ret || ret == -EOPNOTSUPP)
		return ret;
	errno = -ret;
	if (file->backing.kind != PB_BACKING_PAGEABLE)
		return pb_fail(-errno,
			       "%s has no memory behind some of %s at offset %" PRIu64
			       ": %m; check size= and offset= against what its driver offers",
			       file->name, PB_SIZE(file->size), file->offset);
	return pb_fail(
		errno == EFAULT ? -ENOMEM : -errno,
		"cannot get the pages for %s of %s: %m; check that its file system has space, "
		"and the limits of this process's cgroup",
		PB_SIZE(file->size), file->name);
}

/* Find the cache type. A driver decides how it maps, so inspect the VMA that it has made. */
static int classify(struct pb_file *file, struct pb_memory *mem)
{
	struct pb_backing *backing = &file->backing, mapped = *backing;
	bool pageable = backing->kind == PB_BACKING_PAGEABLE;
	struct pb_vma vma = { 0 };
	struct pb_cache_query query = { file->root, .vma = &vma, .backing = backing };
	int ret = 0;

	if (!pageable) {
		ret = pb_maps_find(&vma, PB_LIVE, 0, PB_MAPS, (uintptr_t)mem->map);
		ret = ret ?: pb_backing_of_vma(&mapped, PB_LIVE, 0, &vma);
		backing->io = mapped.io;
	}
	if (!ret && (pageable ? backing->in_memory : !backing->io))
		ret = populate(file, mem);
	return ret ?: pb_cache_classify(mem, &query, file->flags);
}

static int finish(struct pb_file *file, struct pb_memory *mem)
{
	const struct pb_file_kind *kind = file->kind;
	bool huge = file->align > pb_page_size(); /* such pages are never swapped */
	int ret = pb_file_locate(file);

	mem->fixed = kind->physical || !ret;
	mem->locked = kind->physical || kind->resident || huge;
	if (!file->backing.in_memory)
		mem->node = file->node;
	if (kind->sync)
		mem->needs_sync = pb_file_needs_sync(file, mem->cache);
	else if (kind == &pb_regular_kind && !file->backing.in_memory)
		mem->needs_sync = false; /* it has no addresses to give to a device */
	return pb_extent_table_set_error(&file->extents, MIN(ret, 0));
}

static int duplicate_fd(struct pb_file *file, const struct pb_spec *spec, int fd)
{
	int mode;

	file->flags = fcntl(fd, F_GETFL);
	file->fd = file->flags < 0 ? -1 : PB_CLOFORK(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	if (file->fd < 0)
		return pb_fail(-errno, "cannot duplicate descriptor %d: %m; check ulimit -n", fd);

	mode = file->flags & O_ACCMODE;
	if (file->flags & O_PATH || (mode != O_RDONLY && mode != O_RDWR))
		return pb_fail(-EACCES, "%s is not open for reading; open it with O_RDWR",
			       file->name);
	if (mode == O_RDONLY && !spec->readonly)
		return pb_fail(-EACCES,
			       "%s is open for reading only; open it with O_RDWR, or add readonly",
			       file->name);
	return 0;
}

static int cannot_open(const char *path, const struct pb_spec *spec)
{
	int error = pb_fail(-errno, "cannot open %s: %m; ", path);
	mode_t access = spec->readonly ? S_IRGRP : S_IRGRP | S_IWGRP;
	struct stat file;

	if (error == -EACCES && !stat(path, &file) && file.st_gid && file.st_uid != geteuid() &&
	    (file.st_mode & access) == access)
		pb_append_message("run \"usermod -aG %s %s\" as root, and log in again",
				  PB_GROUP(file.st_gid), PB_USER(geteuid()));
	else if (error == -EMFILE)
		pb_append_message("raise ulimit -n");
	else if (error != -EACCES && error != -EPERM && error != -EROFS)
		pb_append_message("check the path, and that its driver is loaded");
	else if (spec->readonly)
		pb_append_message("run as root, or let this user read it");
	else
		pb_append_message("run as root, let this user write it, or add readonly");
	return error;
}

/* @handle is an O_PATH descriptor. Only describe() decides whether and how to open the file. */
static int open_handle(struct pb_file *file, const struct pb_spec *spec, int handle)
{
	file->fd = PB_CLOFORK(
		open(PB_FD_PATH(handle), file->flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
	return file->fd < 0 ? cannot_open(file->name, spec) : 0;
}

static int map_file(struct pb_memory *mem, const struct pb_spec *spec, int fd)
{
	struct pb_file *file = mem->state;
	int ret = file->borrowed ? duplicate_fd(file, spec, fd) : 0;

	if (!ret && file->kind->describe)
		ret = file->kind->describe(file, spec);
	ret = ret ?: choose_range(file, spec);
	if (!ret && file->fd < 0)
		ret = open_handle(file, spec, fd);
	if (!ret && file->kind->physical && !spec->unlocked)
		ret = lock_range(file, spec);
	ret = ret ?: map_range(file, mem);
	ret = ret ?: classify(file, mem);
	return ret ?: finish(file, mem);
}

int pb_file_open_as(struct pb_memory *mem, const struct pb_spec *spec, int fd, const char *root,
		    const struct pb_backing *backing)
{
	struct pb_file *file = calloc(1, sizeof(*file));
	int ret;

	if (!file)
		return pb_fail(-ENOMEM, "out of memory for a buffer's handle");
	init_file(file, spec, fd, root, backing);
	mem->source = &file->source;
	mem->state = file;
	ret = map_file(mem, spec, fd);
	if (ret)
		close_file(mem, false);
	return ret;
}

static int identify_and_open(struct pb_memory *mem, const struct pb_spec *spec, int fd)
{
	struct pb_backing backing;
	char name[PATH_MAX];
	struct stat status;
	int ret = pb_backing_of_fd(&backing, &status, PB_LIVE, fd);

	if (ret)
		return ret;
	if (spec->kind == PB_KIND_DAX && backing.kind != PB_BACKING_DAX)
		return pb_dax_absent(PB_LIVE, spec->path);
	if (backing.kind == PB_BACKING_DEVMEM)
		return pb_reserved_open(mem, spec);

	name_file(name, spec, fd);
	if (S_ISDIR(status.st_mode))
		return pb_fail(-EISDIR, "%s is a directory; name a file in it", name);
	if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
		return pb_fail(-ENODEV,
			       "%s is a %s, which cannot be mapped; read it into a buffer instead",
			       name, S_ISFIFO(status.st_mode) ? "pipe" : "socket");
	return pb_file_open_as(mem, spec, fd, PB_LIVE, &backing);
}

int pb_file_open(struct pb_memory *mem, const struct pb_spec *spec)
{
	char device[PATH_MAX];
	const char *path = pb_uio_node(device, spec->path) ? device : spec->path;
	int ret, handle;

	if (spec->kind == PB_KIND_FD)
		return identify_and_open(mem, spec, spec->fd);

	handle = PB_CLOFORK(open(path, O_PATH | O_CLOEXEC));
	if (handle < 0 && errno == ENOENT && spec->kind == PB_KIND_DAX)
		return pb_dax_absent(PB_LIVE, path);
	if (handle < 0 && errno == ENOENT && !strcmp(path, "/dev/mem"))
		return pb_devmem_open_error(PB_LIVE, path, -ENOENT);
	if (handle < 0)
		return cannot_open(path, spec);

	ret = identify_and_open(mem, spec, handle);
	pb_close(handle);
	return ret;
}
