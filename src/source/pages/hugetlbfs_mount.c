/* SPDX-License-Identifier: MIT */
/* Finding the hugetlbfs mount for a page size. */
#include <dlfcn.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#if PB_HAVE_HUGETLBFS
#include <hugetlbfs.h>
#endif

#include "base/dlopen_note.h"
#include "source/pages/pages.h"

#if PB_HAVE_HUGETLBFS

#define LIBRARY "libhugetlbfs.so.0"
PB_DLOPEN_NOTE(LIBRARY, "hugetlbfs", "recommended", "Named buffers of huge pages");

typedef typeof(hugetlbfs_find_path_for_size) mount_finder;

/* Load it only on demand: its constructor reads the environment, may print, and hooks shmget(). */
static mount_finder *load_library(void)
{
	static mount_finder *_Atomic found;
	char line[2];
	void *library;

	/* It prints if it cannot read /proc/mounts, as happens after the main thread exits. */
	if (found || pb_read_line(line, sizeof(line), PB_LIVE, "/proc/mounts"))
		return found;
	library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	if (library)
		found = dlsym(library, "hugetlbfs_find_path_for_size");
	return found;
}

int pb_huge_directory(const char **directory, size_t page)
{
	mount_finder *find_mount = load_library();
	struct statfs status;

	if (!find_mount)
		return pb_fail(-EOPNOTSUPP,
			       "a named huge-page buffer needs " LIBRARY ", which cannot be "
			       "loaded or cannot read /proc/mounts; install libhugetlbfs, or use "
			       "anon:");

	*directory = find_mount((long)page);
	if (*directory && !statfs(*directory, &status) && status.f_type == HUGETLBFS_MAGIC &&
	    (size_t)status.f_bsize == page)
		return 0;
	return pb_fail(-EOPNOTSUPP,
		       "a named buffer of %s pages needs a hugetlbfs mount that user %u can write "
		       "to; before the program starts: mkdir -p /dev/hugepages-%s && "
		       "mount -t hugetlbfs -o pagesize=%s,mode=1777 none /dev/hugepages-%s",
		       PB_SIZE(page), geteuid(), PB_SIZE_SPEC(page), PB_SIZE_SPEC(page),
		       PB_SIZE_SPEC(page));
}

#else

int pb_huge_directory(const char **directory, size_t page)
{
	*directory = NULL;
	return pb_fail(-EOPNOTSUPP,
		       "a named buffer of %s pages needs libhugetlbfs, which this libphysbuf was "
		       "built without; rebuild it with -Dhugetlbfs=enabled, or use anon:",
		       PB_SIZE(page));
}

#endif
