/* SPDX-License-Identifier: MIT */
/* A process's mappings and descriptors. A @pid of 0 is the caller. Its memory is never read. */
#pragma once

#include <sys/types.h>

#include "system/read.h"

enum pb_vma_flag {
	PB_VMA_IO = 1 << 0,
	PB_VMA_PFNMAP = 1 << 1,
	PB_VMA_HUGETLB = 1 << 2,
	PB_VMA_LOCKED = 1 << 3,
};

struct pb_vma {
	uintptr_t start;
	uintptr_t end;
	uint64_t offset;
	dev_t filesystem;
	uint64_t inode;
	bool readable;
	bool writable;
	bool shared;
	bool deleted; /* the file was unlinked; @path is without the kernel's " (deleted)" */

	size_t page_size; /* 0 if it is from the text of maps */

	/* From smaps only. */
	bool detailed;
	unsigned int flags;
	size_t resident;
	size_t in_huge_pages; /* bytes in transparent huge pages */

	char path[PATH_MAX]; /* "" for anonymous memory, or a name such as "[heap]" */
};

/* Reading smaps walks the page tables of every VMA up to the last one visited: some ms per GiB. */
enum pb_maps_file {
	PB_MAPS,
	PB_SMAPS,
};

/* Returns 0 to go on, 1 to stop, or a negative errno, which the walk then returns. */
typedef int pb_vma_visit(const struct pb_vma *vma, void *context);

/* pb_maps_walk() - Call @visit for each mapping that ends after @from, the lowest first. */
int pb_maps_walk(const char *root, pid_t pid, enum pb_maps_file file, uintptr_t from,
		 pb_vma_visit *visit, void *context);

/* pb_maps_parse() - Do the same for the text of a maps or smaps file. */
int pb_maps_parse(const char *text, pb_vma_visit *visit, void *context);

/* pb_maps_find() - Find the mapping that contains @address, or fail with -EFAULT. */
int pb_maps_find(struct pb_vma *vma, const char *root, pid_t pid, enum pb_maps_file file,
		 uintptr_t address);

/*
 * pb_check_access() - Fail with -EFAULT if reading the caller's range, or with @write writing it,
 * would raise a signal. It faults pageable memory in, and never accesses a PFN mapping.
 */
int pb_check_access(const void *data, size_t size, bool write);

/* A process's descriptors of one file, by whether they have O_SYNC or O_DSYNC. -1 is none. */
struct pb_descriptors {
	int sync;
	int plain;
};

/* pb_find_descriptors() - Find the descriptors of the file that @vma maps. */
int pb_find_descriptors(struct pb_descriptors *found, const char *root, pid_t pid,
			const struct pb_vma *vma);

/* pb_find_exporter() - Get the exporter's @name for a mapped dma-buf, if it has a descriptor. */
bool pb_find_exporter(char *name, size_t size, const char *root, pid_t pid,
		      const struct pb_vma *vma);

/* pb_parse_fd_flags() - Parse the open flags in the text of an fdinfo file. */
int pb_parse_fd_flags(const char *text, int *flags);

/* For "%s", valid to the end of the statement: "/proc/1234", or the caller's own directory. */
#define PB_PROC(pid) (pb_proc_dir(pid).text)

/* A path, valid for as long, that reopens the file behind the caller's descriptor @fd. */
#define PB_FD_PATH(fd) (pb_fd_path(fd).text)

struct pb_proc_text {
	char text[40];
};

struct pb_proc_text pb_proc_dir(pid_t pid);
struct pb_proc_text pb_fd_path(int fd);
