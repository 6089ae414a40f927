/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#define SECTOR 512
#define DEV_ZERO makedev(1, 5)

static const struct {
	const char *name;
	const char *directory; /* lists its devices */
	enum pb_backing_kind kind;
} subsystems[] = {
	{ "dax", "/sys/bus/dax/devices", PB_BACKING_DAX },
	{ "uio", "/sys/class/uio", PB_BACKING_UIO },
	{ "u-dma-buf", "/sys/class/u-dma-buf", PB_BACKING_UDMABUF },
	{ "udmabuf", "/sys/class/udmabuf", PB_BACKING_UDMABUF }, /* its name before version 2 */
};

static void start(struct pb_backing *backing)
{
	*backing = (struct pb_backing){ .page_size = pb_page_size() };
}

bool pb_parse_bar_path(struct pb_backing *backing, const char *path)
{
	const char *file = strrchr(path, '/'), *rest = file, *directory;
	char name[PB_PCI_NAME_SIZE];
	uint64_t bar;

	if (!file || file - path >= PATH_MAX || !pb_scan_word(&rest, "/resource") ||
	    !pb_scan_number(&rest, 10, &bar) || bar > 5 || (*rest && strcmp(rest, "_wc") != 0))
		return false;

	directory = memrchr(path, '/', (size_t)(file - path));
	if (!directory || file - directory > PB_PCI_NAME_SIZE)
		return false;
	(void)snprintf(name, sizeof(name), "%.*s", (int)(file - directory - 1), directory + 1);
	if (pb_parse_pci_name(name, backing->pci))
		return false;

	(void)snprintf(backing->sysfs, sizeof(backing->sysfs), "%.*s", (int)(file - path), path);
	backing->kind = PB_BACKING_BAR;
	backing->bar = (unsigned int)bar;
	backing->combining = *rest;
	return true;
}

/* Whether subsystem number @i has a device called @name. */
static bool try_subsystem(struct pb_backing *backing, const char *root, size_t i, const char *name)
{
	if (!pb_exists(root, "%s/%s", subsystems[i].directory, name) ||
	    pb_path(backing->sysfs, subsystems[i].directory, "/%s", name))
		return false;
	backing->kind = subsystems[i].kind;
	return true;
}

static int identify_character_device(struct pb_backing *backing, const char *root,
				     const struct stat *status)
{
	char subsystem[NAME_MAX + 1], name[NAME_MAX + 1];
	dev_t device = status->st_rdev;
	int ret;

	backing->kind = pb_is_devmem(status) ? PB_BACKING_DEVMEM : PB_BACKING_DRIVER;
	if (backing->kind == PB_BACKING_DEVMEM)
		return 0;

	ret = pb_read_link(name, sizeof(name), root, "/sys/dev/char/%u:%u", major(device),
			   minor(device));
	if (!ret)
		ret = pb_read_link(subsystem, sizeof(subsystem), root,
				   "/sys/dev/char/%u:%u/subsystem", major(device), minor(device));
	if (ret)
		return ret == -ENOENT ? 0 : ret;

	for (size_t i = 0; i < ARRAY_SIZE(subsystems); i++)
		if (!strcmp(subsystem, subsystems[i].name) &&
		    !try_subsystem(backing, root, i, name))
			return pb_fail(-ENODEV, "%s is missing from %s; check its driver", name,
				       subsystems[i].directory);
	return 0;
}

static void identify_by_filesystem(struct pb_backing *backing, const struct stat *status,
				   const struct statfs *filesystem, const char *path)
{
	backing->size = (uint64_t)status->st_size;
	backing->allocated = (uint64_t)status->st_blocks * SECTOR;
	backing->fs_available = filesystem->f_blocks ?
					filesystem->f_bavail * (uint64_t)filesystem->f_bsize :
					UINT64_MAX;

	switch ((uint32_t)filesystem->f_type) {
	case DMA_BUF_MAGIC:
		backing->kind = PB_BACKING_DMABUF;
		return;
	case SYSFS_MAGIC:
		if (!pb_parse_bar_path(backing, path))
			backing->kind = PB_BACKING_DRIVER;
		return;
	case PROC_SUPER_MAGIC:
	case DEBUGFS_MAGIC:
	case ANON_INODE_FS_MAGIC:
		backing->kind = PB_BACKING_DRIVER;
		return;
	case HUGETLBFS_MAGIC:
		backing->page_size = (size_t)filesystem->f_bsize;
		backing->in_memory = true;
		backing->fs_available =
			UINT64_MAX; /* statfs() counts the file's reserved pages as used */
		break;
	case TMPFS_MAGIC:
	case RAMFS_MAGIC:
		backing->in_memory = S_ISREG(status->st_mode);
		break;
	default:
		break;
	}
	backing->has_size = S_ISREG(status->st_mode);
}

static int read_disk_size(struct pb_backing *backing, const char *root, dev_t device)
{
	uint64_t sectors;
	int ret = pb_read_u64(&sectors, root, "/sys/dev/block/%u:%u/size", major(device),
			      minor(device));

	if (ret)
		return ret;
	backing->has_size = true;
	backing->size = backing->allocated = sectors * SECTOR;
	return 0;
}

int pb_backing_of_fd(struct pb_backing *backing, struct stat *status, const char *root, int fd)
{
	char path[PATH_MAX] = "";
	struct statfs filesystem;

	start(backing);
	if (fstat(fd, status) || fstatfs(fd, &filesystem))
		return pb_fail(-errno, "cannot examine descriptor %d: %m; pass one that is open",
			       fd);
	if (S_ISCHR(status->st_mode))
		return identify_character_device(backing, root, status);

	if (filesystem.f_type == SYSFS_MAGIC &&
	    readlink(PB_FD_PATH(fd), path, sizeof(path) - 1) < 0)
		return pb_fail(-errno, "cannot find the path of descriptor %d: %m; mount /proc",
			       fd);
	identify_by_filesystem(backing, status, &filesystem, path);
	return S_ISBLK(status->st_mode) ? read_disk_size(backing, root, status->st_rdev) : 0;
}

/* Find a @path that leads to the mapped file. map_files is exact, but only root may follow it. */
static bool find_mapped_file(char path[PATH_MAX], struct stat *status, const char *root, pid_t pid,
			     const struct pb_vma *vma)
{
	if (!pb_path(path, root, "%s/map_files/%" PRIxPTR "-%" PRIxPTR,
		     pid ? PB_PROC(pid) : "/proc/self", vma->start, vma->end) &&
	    !stat(path, status))
		return true;

	return vma->path[0] == '/' && !vma->deleted &&
	       !pb_path(path, root, "%s/root%s", PB_PROC(pid), vma->path) && !stat(path, status) &&
	       status->st_ino == vma->inode;
}

bool pb_vma_is_devmem(const char *root, pid_t pid, const struct pb_vma *vma)
{
	char path[PATH_MAX];
	struct stat status;

	if (!vma->inode)
		return false;
	if (find_mapped_file(path, &status, root, pid, vma))
		return pb_is_devmem(&status);
	return !strcmp(vma->path, "/dev/mem");
}

/* Shared anonymous memory, memfds and System V segments of small pages share one hidden mount. */
static bool is_shmem(const struct pb_vma *vma)
{
	int fd = PB_CLOFORK(memfd_create("physbuf", MFD_CLOEXEC));
	struct stat status;
	bool same;

	if (fd < 0)
		return false;
	same = !fstat(fd, &status) && status.st_dev == vma->filesystem;
	pb_close(fd);
	return same;
}

static void identify_by_name(struct pb_backing *backing, const char *root, const char *path)
{
	const char *name = path;

	if (!strcmp(path, "/dev/mem"))
		backing->kind = PB_BACKING_DEVMEM;
	else if (pb_scan_word(&name, "/dmabuf:"))
		backing->kind = PB_BACKING_DMABUF;
	else if (pb_scan_word(&name, "anon_inode:"))
		backing->kind = PB_BACKING_DRIVER;
	else if (pb_scan_word(&name, "/sys/"))
		(void)pb_parse_bar_path(backing, path);
	else if (pb_scan_word(&name, "/dev/") && *name)
		for (size_t i = 0; i < ARRAY_SIZE(subsystems); i++)
			(void)try_subsystem(backing, root, i, name);
}

static int read_smaps(struct pb_backing *backing, const char *root, pid_t pid,
		      const struct pb_vma *vma)
{
	struct pb_vma detailed;

	if (!vma->detailed) {
		int ret = pb_maps_find(&detailed, root, pid, PB_SMAPS, vma->start);

		if (ret)
			return ret;
		vma = &detailed;
	}
	backing->io = vma->flags & (PB_VMA_IO | PB_VMA_PFNMAP);
	backing->page_size = MAX(backing->page_size, vma->page_size);
	if (vma->flags & PB_VMA_HUGETLB)
		backing->in_memory = true;
	if (backing->io && backing->kind == PB_BACKING_PAGEABLE)
		backing->kind = PB_BACKING_DRIVER;
	return 0;
}

int pb_backing_of_vma(struct pb_backing *backing, const char *root, pid_t pid,
		      const struct pb_vma *vma)
{
	struct statfs filesystem;
	char path[PATH_MAX];
	struct stat status;
	bool found;
	int ret = 0;

	start(backing);
	found = vma->filesystem && find_mapped_file(path, &status, root, pid, vma);
	if (!vma->filesystem || (found ? status.st_rdev == DEV_ZERO : is_shmem(vma))) {
		backing->in_memory = true;
		return 0;
	}

	if (found && S_ISCHR(status.st_mode)) {
		ret = identify_character_device(backing, root, &status);
	} else if (found && !statfs(path, &filesystem)) {
		identify_by_filesystem(backing, &status, &filesystem, vma->path);
		if (backing->kind == PB_BACKING_PAGEABLE)
			return 0;
	} else {
		identify_by_name(backing, root, vma->path);
	}

	backing->io = backing->kind == PB_BACKING_DEVMEM || backing->kind == PB_BACKING_BAR;
	if (ret || backing->io || backing->kind == PB_BACKING_DAX)
		return ret;
	if (backing->kind == PB_BACKING_PAGEABLE && vma->page_size > pb_page_size()) {
		backing->page_size = vma->page_size; /* hugetlb, which needs no look at smaps */
		backing->in_memory = true;
		return 0;
	}
	return read_smaps(backing, root, pid, vma);
}
