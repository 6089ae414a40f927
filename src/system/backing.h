/* SPDX-License-Identifier: MIT */
/* Identifying the kind of file that backs a descriptor or a mapping. */
#pragma once

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/name.h"
#include "system/maps.h"

enum pb_backing_kind {
	PB_BACKING_PAGEABLE, /* anonymous memory, or a file's pages */
	PB_BACKING_DEVMEM,
	PB_BACKING_DAX,
	PB_BACKING_BAR, /* resourceN or resourceN_wc in sysfs */
	PB_BACKING_UIO,
	PB_BACKING_UDMABUF, /* the u-dma-buf driver */
	PB_BACKING_DMABUF,
	PB_BACKING_DRIVER, /* any other device */
};

struct pb_backing {
	enum pb_backing_kind kind;
	char sysfs[PATH_MAX]; /* the device's directory, without the root, if it has one */

	char pci[PB_PCI_NAME_SIZE]; /* BAR */
	unsigned int bar;
	bool combining; /* resourceN_wc */

	bool has_size;	       /* a regular file or a disk, if it can be reached */
	uint64_t size;	       /* also of a dma-buf */
	uint64_t allocated;    /* the bytes that are not holes */
	uint64_t fs_available; /* free in its file system; UINT64_MAX without a limit */
	size_t page_size;
	bool in_memory; /* pageable memory that no disk backs */

	bool io; /* for a VMA: a PFN mapping (VM_IO or VM_PFNMAP), which cannot be pinned */
};

static inline bool pb_is_devmem(const struct stat *file)
{
	return S_ISCHR(file->st_mode) && file->st_rdev == makedev(1, 1);
}

/* pb_backing_of_fd() - Identify the file that @fd has open, and fstat() it. */
int pb_backing_of_fd(struct pb_backing *backing, struct stat *status, const char *root, int fd);

/* pb_backing_of_vma() - Identify what @vma maps. Reads smaps only as a last resort. */
int pb_backing_of_vma(struct pb_backing *backing, const char *root, pid_t pid,
		      const struct pb_vma *vma);

/* pb_vma_is_devmem() - Whether @vma maps /dev/mem, under any name. */
bool pb_vma_is_devmem(const char *root, pid_t pid, const struct pb_vma *vma);

/* pb_parse_bar_path() - Fill in @backing if @path is like "/sys/.../0000:17:00.0/resource2_wc". */
bool pb_parse_bar_path(struct pb_backing *backing, const char *path);
