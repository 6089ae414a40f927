/* SPDX-License-Identifier: MIT */
/* Files on hugetlbfs. They keep their pages after the program that created them has exited. */
#include <ftw.h>
#include <mntent.h>

#include "setup/setup.h"

#ifndef STATX_INO
#include <linux/stat.h>
#endif

#define NAMED_PREFIX "physbuf."
#define STAT_BLOCK 512 /* the unit of st_blocks */
#define OPEN_DIRECTORIES_MAX 16

/* nftw() passes no context to its callback. */
static _Thread_local struct {
	struct pb_machine *machine;
	size_t root_length;
	int ret;
} walk;

static struct pb_huge_file *find_file(const struct pb_machine *machine, dev_t filesystem,
				      ino_t inode)
{
	struct pb_huge_file *file = machine->huge_files;

	while (file && (file->filesystem != filesystem || file->inode != inode))
		file = file->next;
	return file;
}

static int add_file(struct pb_machine *machine, const struct stat *status, const char *path)
{
	size_t length = strlen(path) + 1;
	struct pb_huge_file *file;

	if (!strcmp(path, PB_DEPLOY_HUGE_FILE)) {
		machine->deployed_size = (uint64_t)status->st_size;
		machine->deployed_page = (uint64_t)status->st_blksize;
		return 0;
	}
	if (!status->st_blocks || find_file(machine, status->st_dev, status->st_ino))
		return 0;
	file = malloc(sizeof(*file) + length);
	if (!file)
		return pb_fail(-ENOMEM, "cannot allocate a list of files; free some memory");
	*file = (struct pb_huge_file){
		.next = machine->huge_files,
		.filesystem = status->st_dev,
		.inode = status->st_ino,
		.size = (uint64_t)status->st_blocks * STAT_BLOCK,
		.named = !strncmp(pb_basename(path), NAMED_PREFIX, strlen(NAMED_PREFIX)),
	};
	memcpy(file->path, path, length);
	machine->huge_files = file;
	return 0;
}

static int add_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
	(void)position;
	path += walk.root_length;
	if (type == FTW_F && S_ISREG(status->st_mode))
		walk.ret = add_file(walk.machine, status, path);
	else if (type == FTW_DNR)
		walk.ret = pb_machine_note_error(
			walk.machine, pb_fail(-EACCES, "cannot list %s: Permission denied", path));
	return walk.ret != 0;
}

static int add_mount(struct pb_machine *machine, const char *root, const char *directory)
{
	char path[PATH_MAX];
	int ret = pb_path(path, root, "%s", directory);

	if (ret)
		return ret;
	walk = (typeof(walk)){ .machine = machine, .root_length = strlen(root) };
	if (nftw(path, add_entry, OPEN_DIRECTORIES_MAX, FTW_PHYS | FTW_MOUNT) >= 0)
		return walk.ret;
	/* A mount point can be deleted, or lie in another user's directory. */
	if (errno == ENOENT || errno == EACCES)
		return 0;
	return pb_machine_note_error(machine, pb_fail(-errno, "cannot list %s: %m", directory));
}

static int add_mounts(struct pb_machine *machine, const char *root)
{
	char path[PATH_MAX], strings[2 * PATH_MAX];
	int ret = pb_path(path, root, "/proc/self/mounts");
	struct mntent mount;
	FILE *mounts;

	if (ret)
		return ret;
	mounts = setmntent(path, "re");
	if (!mounts)
		return pb_fail(-errno, "cannot read /proc/self/mounts: %m");
	while (!ret && getmntent_r(mounts, &mount, strings, sizeof(strings)))
		if (!strcmp(mount.mnt_type, "hugetlbfs"))
			ret = add_mount(machine, root, mount.mnt_dir);
	endmntent(mounts);
	return ret;
}

static void mark_in_use(const struct pb_machine *machine, dev_t filesystem, ino_t inode)
{
	struct pb_huge_file *file = find_file(machine, filesystem, inode);

	if (file)
		file->in_use = true;
}

static int mark_mapped(const struct pb_vma *vma, void *machine)
{
	mark_in_use(machine, vma->filesystem, vma->inode);
	return 0;
}

static int mark_open(const struct pb_machine *machine, const char *root, pid_t pid)
{
	PB_DIR dir = pb_dir_open(root, "/proc/%d/fd", pid);
	struct statx file;

	/* A plain stat() would block on an unreachable network filesystem. */
	while (pb_dir_next(&dir))
		if (!syscall(SYS_statx, dirfd(dir.stream), dir.name, AT_STATX_DONT_SYNC, STATX_INO,
			     &file))
			mark_in_use(machine, makedev(file.stx_dev_major, file.stx_dev_minor),
				    file.stx_ino);
	return dir.error;
}

static int mark_users(struct pb_machine *machine, const char *root)
{
	PB_DIR dir = pb_dir_open(root, "/proc");

	while (pb_dir_next(&dir)) {
		pid_t pid = (pid_t)strtol(dir.name, NULL, 10);
		int ret;

		if (pid <= 0)
			continue;
		ret = pb_maps_walk(root, pid, PB_MAPS, 0, mark_mapped, machine) ?:
			      mark_open(machine, root, pid);
		machine->hidden_processes += ret && ret != -ENOENT && ret != -ESRCH;
	}
	machine->hidden_processes += dir.error != 0;
	return dir.error;
}

int pb_machine_read_huge_files(struct pb_machine *machine, const char *root)
{
	int ret = add_mounts(machine, root);

	return machine->huge_files ? mark_users(machine, root) ?: ret : ret;
}
