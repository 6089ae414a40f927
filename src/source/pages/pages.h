/* SPDX-License-Identifier: MIT */
/*
 * Memory that the library allocates. pages.c chooses among named.c, huge.c and anon.c, which get
 * their pages from contiguous.c or allocate.c. @node is always the required NUMA node, or -1.
 */
#pragma once

#include "source/source.h"

/* These map and populate new pages for @spec, or fail and hold nothing. They publish no name. */
int pb_huge_create(struct pb_memory *mem, const struct pb_spec *spec, int node);
int pb_anon_create(struct pb_memory *mem, const struct pb_spec *spec, int node);

/* pb_huge_rank() - List the page sizes worth trying for @spec, best first. Returns their number. */
size_t pb_huge_rank(size_t ranked[PB_HUGE_SIZES_MAX], const struct pb_huge_sizes *sizes,
		    const struct pb_spec *spec);

/*
 * pb_named_attach() - Map the existing buffer that has @spec's name.
 *
 * Return: 0; a negative errno; or 1 if the caller must create the buffer. The name then stays
 * locked until pb_named_publish() links the new file to it, or until pb_named_unlock().
 */
int pb_named_attach(struct pb_memory *mem, const struct pb_spec *spec, int node);
int pb_named_publish(struct pb_memory *mem);
void pb_named_unlock(struct pb_memory *mem);

/* allocate.c: each function maps @mem for writing, or fails and holds nothing. */

/* pb_anon_alloc() - Populate private memory with pages of @page bytes, or else with base pages. */
int pb_anon_alloc(struct pb_memory *mem, size_t size, size_t page, int node, bool lock);

/* pb_shared_map() - Map and populate the tmpfs or hugetlbfs file @fd, which @mem then owns. */
int pb_shared_map(struct pb_memory *mem, int fd, size_t size, size_t page, int node);

/* pb_huge_map() - Map a new hugetlb file, without faulting it in. If @named, it can be linked. */
int pb_huge_map(struct pb_memory *mem, size_t size, size_t page, int node, bool named, int flags);

/* pb_huge_alloc() - Call pb_huge_map(), and populate the mapping. */
int pb_huge_alloc(struct pb_memory *mem, size_t size, size_t page, int node, bool named);

/* pb_pages_release() - Undo any of the functions above, and unpin the pages. */
void pb_pages_release(struct pb_memory *mem);

/* pb_huge_directory() - Find a hugetlbfs mount for this @page size that the user can write to. */
int pb_huge_directory(const char **directory, size_t page);

/*
 * capacity.c: whether an allocation fits its pool, its mount and its cgroup. The kernel's answer is
 * a bare errno or the OOM killer. These give -ENOMEM, and the command that raises the limit.
 */

int pb_check_pool_capacity(const char *root, size_t size, size_t page, int node);
int pb_check_memory_capacity(const char *root, uint64_t size, int node);
int pb_check_mount_capacity(const char *directory, size_t size);

/*
 * pb_recheck_memory_capacity() - Check again, during an allocation that has @left bytes to go.
 *
 * Others may be allocating too. It reads nothing before *@due_ns, which starts at 0, and which it
 * sets to the earliest time at which they could have used up what is spare.
 */
int pb_recheck_memory_capacity(const char *root, size_t left, _Atomic uint64_t *due_ns);

/* contiguous.c: one physical extent, from an allocator that promises none. */

struct pb_page_frame {
	uint64_t address; /* 0 for a page that cannot be used */
	size_t offset;	  /* where it is mapped */
};

/*
 * pb_find_run() - Sort @frames, and find the lowest run of @wanted adjacent pages.
 *
 * Return: @wanted, with the index of the run in *@first; or else the length of the longest run.
 */
size_t pb_find_run(struct pb_page_frame *frames, size_t count, size_t page, size_t wanted,
		   size_t *first);

/* pb_contiguous_alloc() - Allocate as allocate.c does. The result is pinned and verified. */
int pb_contiguous_alloc(struct pb_memory *mem, const struct pb_spec *spec, size_t page, int node,
			bool hugetlb);

/* directory.c: finding, listing and removing the files of named buffers. */

#define PB_NAMED_KIND "buffer"

/* This lock is held while a buffer's name is looked up or created. */
#define PB_NAMED_LOCK(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, "buffer-lock", (name) })

/* The mounts that can hold a named buffer, one for each page size. */
struct pb_named_mounts {
	size_t count;
	struct pb_named_mount {
		const char *directory;
		size_t page;
	} mount[1 + PB_HUGE_SIZES_MAX];
};

int pb_named_find_mounts(struct pb_named_mounts *mounts);

/* pb_named_locate() - Set *@id to the file of the buffer @name, which has pages of size @page. */
int pb_named_locate(struct pb_shm_name *id, const char *name, size_t page);

/* pb_named_mark_used() - Show that a named buffer is in use, until @fd is closed. */
void pb_named_mark_used(int fd);

/* populate.c: NUMA placement of a new mapping, and faulting its pages in. */

/* pb_choose_node() - Set *@node to the node that @spec requires, after checking it, or to -1. */
int pb_choose_node(int *node, const char *root, const struct pb_spec *spec);

/*
 * pb_set_placement() - Set MADV_DONTFORK on @mem and bind it to @node, before any access.
 *
 * If @node is -1, it prefers the caller's node. Sets @mem->node if the node is certain.
 */
int pb_set_placement(struct pb_memory *mem, int node);

/* pb_mlock() - Lock @mem where that is allowed, and set @mem->locked. Faults nothing in. */
void pb_mlock(struct pb_memory *mem);

enum pb_populate_flag {
	PB_POPULATE_READ = 1 << 0,  /* the pages exist, and a read fault maps many at once */
	PB_POPULATE_WRITE = 1 << 1, /* alone, it takes a fault for each page */
	PB_POPULATE_NEW = 1 << 2,   /* none exists yet, so stop if the rest no longer fits */
};

/*
 * pb_populate() - Fault in all of @mem on several threads, and find out @mem->node.
 *
 * If @thp is not 0, it is the size of the transparent huge pages that this untouched mapping asked
 * for, and becomes @mem->page_size if every page has it.
 *
 * Return: 0; -ENOMEM where an access would have raised SIGBUS, or without PB_POPULATE_WRITE the
 * kernel's own error. The caller knows the likely cause.
 */
int pb_populate(struct pb_memory *mem, size_t thp, unsigned int flags);

/* pb_node_of() - Return the node that holds all of these mapped pages, or -1. */
int pb_node_of(char *start, size_t size, size_t page);
