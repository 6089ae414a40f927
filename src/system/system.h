/* SPDX-License-Identifier: MIT */
/* Readers of /proc and /sys, under a root that tests can replace. They have no policy. */
#pragma once

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/base.h"

/*
 * Reading /proc and /sys. Every reader in system/ takes @root, the directory that stands for "/":
 * PB_LIVE for this machine, or a recorded tree in a test. An error message names the file.
 */

#define PB_LIVE ""

/* /proc/self has no memory and no descriptors once the main thread has exited. */
#define PB_SELF "/proc/thread-self"

/* For a pointer that is freed at the end of its block: PB_AUTO_FREE char *text = NULL; */
#define PB_AUTO_FREE __attribute__((cleanup(pb_free_pointer)))

static inline void pb_free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

enum pb_answer {
	PB_UNKNOWN,
	PB_NO,
	PB_YES,
};

/* For a file whose absence means that a feature is absent. Any other failure is still one. */
static inline int pb_optional(int error)
{
	return error == -ENOENT ? 0 : error;
}

/* pb_path() - Join @root and the formatted path. */
int pb_path(char path[PATH_MAX], const char *root, const char *format, ...) PB_PRINTF(3, 4);

bool pb_exists(const char *root, const char *format, ...) PB_PRINTF(2, 3);

/* pb_read_file() - Read a whole file and add a NUL. The caller frees *@data. @size may be NULL. */
int pb_read_file(char **data, size_t *size, const char *root, const char *format, ...)
	PB_PRINTF(4, 5);

/* pb_read_line() - Read the first line, without its newline, truncated to fit @line. */
int pb_read_line(char *line, size_t size, const char *root, const char *format, ...)
	PB_PRINTF(4, 5);

/* pb_read_u64() - Read a file that holds one number: decimal, or hexadecimal after "0x". */
int pb_read_u64(uint64_t *value, const char *root, const char *format, ...) PB_PRINTF(3, 4);

/* pb_read_link() - Read the last part of a symbolic link's target, such as a driver's name. */
int pb_read_link(char *name, size_t size, const char *root, const char *format, ...)
	PB_PRINTF(4, 5);

/*
 * A directory that is being listed, and is closed at the end of its block:
 *
 *	PB_DIR dir = pb_dir_open(root, "/sys/class/uio");
 *
 *	while (pb_dir_next(&dir))
 *		dir.error = visit(dir.name);
 *	return dir.error;
 */
struct pb_dir {
	DIR *stream;
	const char *name; /* of the current entry. Those that start with a dot are skipped */
	int error;	  /* ends the listing unless it is 0 */
	char path[96];	  /* for a message */
};

#define PB_DIR __attribute__((cleanup(pb_dir_close))) struct pb_dir

struct pb_dir pb_dir_open(const char *root, const char *format, ...) PB_PRINTF(2, 3);
bool pb_dir_next(struct pb_dir *dir);
void pb_dir_close(struct pb_dir *dir);

/* pb_open_dir() - Open a directory. The caller closes *@dir with pb_close_dir(). */
int pb_open_dir(DIR **dir, const char *root, const char *format, ...) PB_PRINTF(3, 4);
void pb_close_dir(DIR *dir);

/* pb_open_stream() - fopen() for reading, with a descriptor that is close-on-fork. */
FILE *pb_open_stream(const char *path);
void pb_close_stream(FILE *stream);

/* Text scanners. Each advances *@text past what it accepts, but never past a newline. */

static inline void pb_scan_blanks(const char **text)
{
	*text += strspn(*text, " \t");
}

static inline bool pb_scan_word(const char **text, const char *word)
{
	size_t length = strlen(word);

	pb_scan_blanks(text);
	if (strncmp(*text, word, length) != 0)
		return false;
	*text += length;
	return true;
}

/* Base 16 allows "0x" in front. */
static inline bool pb_scan_number(const char **text, int base, uint64_t *value)
{
	char *end;

	pb_scan_blanks(text);
	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*value = strtoull(*text, &end, base);
	if (errno || end == *text)
		return false;
	*text = end;
	return true;
}

/* The start of the next line, or the end of the text. */
static inline const char *pb_next_line(const char *text)
{
	text = strchrnul(text, '\n');
	return *text ? text + 1 : text;
}

/* Following a path on behalf of another user, without taking on that user's credentials. */

/*
 * pb_find_readable() - Return an O_PATH descriptor of @path, if @user can open it for reading.
 *
 * The groups of @user are those in the group database, and @group, which it has shown. The check is
 * conservative: it follows no symbolic link, grants nothing for a capability, and rejects an access
 * control list on what @user does not own. It never opens the file itself.
 *
 * Return: a descriptor; -EPERM if @user could not open the file; or why the caller cannot reach it.
 */
int pb_find_readable(const char *path, uid_t user, gid_t group);

/* A process's mappings and descriptors. A @pid of 0 is the caller. Its memory is never read. */

enum pb_vma_flag {
	PB_VMA_IO = 1 << 0,
	PB_VMA_PFNMAP = 1 << 1,
	PB_VMA_HUGETLB = 1 << 2,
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

/* Identifying the kind of file that backs a descriptor or a mapping. */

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

/*
 * Limits on memory and CPU time from this process's cgroup and those above it, in version 1 or 2.
 */

/* The limit that leaves the fewest bytes available. Unreadable limits are ignored. */
struct pb_cgroup_limit {
	uint64_t available; /* UINT64_MAX if there is no limit; the other members are then unset */
	uint64_t limit;
	uint64_t used;
	char path[PATH_MAX]; /* of the file that sets it, without the root */
};

void pb_cgroup_hugetlb_limit(struct pb_cgroup_limit *limit, const char *root, size_t page);

/* pb_cgroup_memory_limit() - Read the memory limit. Reclaimable caches count as available. */
void pb_cgroup_memory_limit(struct pb_cgroup_limit *limit, const char *root);

/* pb_cgroup_counts_hugetlb() - Whether the memory limit covers hugetlb pages too. */
bool pb_cgroup_counts_hugetlb(const char *root);

/*
 * pb_parse_cgroup() - Find @controller's cgroup directory in the text of /proc/self/cgroup.
 *
 * Return: the cgroup version, 1 or 2; or 0 if there is no such cgroup.
 */
int pb_parse_cgroup(const char *text, const char *controller, char directory[PATH_MAX]);

/* pb_cpu_quota() - Return the tightest quota in CPUs, rounded down but at least 1; 0 for none. */
unsigned int pb_cpu_quota(const char *root);

/* Maps of the physical address space: the kernel's, and the one that the firmware gave it. */

struct pb_region {
	uint64_t start, end; /* @end is exclusive */
	unsigned int depth;
	char name[60];
};

/* Starts out zeroed. pb_regions_free() is safe after any failure. */
struct pb_regions {
	struct pb_region *at;
	size_t count;
};

int pb_regions_add(struct pb_regions *regions, uint64_t start, uint64_t end, const char *name);
void pb_regions_free(struct pb_regions *regions);

/*
 * pb_iomem_parse() - Add the entries of /proc/iomem, each parent before its children.
 *
 * Adds none if the addresses are hidden, as they are from a reader without CAP_SYS_ADMIN.
 */
int pb_iomem_parse(struct pb_regions *regions, const char *text);
int pb_iomem_read(struct pb_regions *regions, const char *root);

/* pb_firmware_map_read() - Add /sys/firmware/memmap, in no order. Adds none if it is absent. */
int pb_firmware_map_read(struct pb_regions *regions, const char *root);

/*
 * pb_covers() - Whether [@start, @end) contains @address.
 *
 * Lowers *@until to the next address at which the answer changes. After calling it for every range
 * in several maps, the caller knows that all of them are uniform from @address to *@until.
 */
static inline bool pb_covers(uint64_t start, uint64_t end, uint64_t address, uint64_t *until)
{
	if (address >= end)
		return false;
	*until = MIN(*until, address < start ? start : end);
	return address >= start;
}

/* pb_regions_find() - Return the last entry that contains @address, or NULL. Lowers *@until. */
const struct pb_region *pb_regions_find(const struct pb_regions *regions, uint64_t address,
					uint64_t *until);

/* The mem= and memmap= kernel parameters, parsed exactly as x86 Linux does, with its quirks. */

#define PB_CMDLINE_MAX 2047 /* the kernel drops the bytes that follow */
#define PB_OWNERS_MAX 16

enum pb_e820_type {
	PB_E820_NONE = 0,
	PB_E820_RAM = 1,
	PB_E820_RESERVED = 2,
	PB_E820_ACPI = 3,
	PB_E820_PRAM = 12,
};

#define PB_E820_SOFT_RESERVED 0xefffffffU

enum pb_mem_action {
	PB_MEM_IGNORED,	 /* the kernel cannot read the value */
	PB_MEM_UNSEEN,	 /* the kernel does not recognize it as mem= or memmap= */
	PB_MEM_CEILING,	 /* drops the RAM from @start up */
	PB_MEM_ADD,	 /* adds the range as type @to */
	PB_MEM_CHANGE,	 /* turns type @from into @to */
	PB_MEM_REMOVE,	 /* drops type @from, or every type if that is 0 */
	PB_MEM_EXACTMAP, /* drops everything */
};

/* One mem=, or one entry in the list of a memmap=. */
struct pb_mem_item {
	enum pb_mem_action action;
	uint64_t start, end; /* @end is exclusive, and UINT64_MAX if the range would wrap */
	uint32_t from, to;
	bool memmap; /* not mem= */
	char sign;   /* between the size and the address, or 0 */
	char junk;   /* the first byte that the kernel did not read, or 0 */
	bool octal;  /* a number has a leading 0 */
	char text[96];
};

struct pb_cmdline {
	struct pb_mem_item *items;
	size_t count;
	char *text; /* as much as the kernel reads */
	bool truncated;
	bool nokaslr;
	bool lockdown; /* lockdown= enables kernel lockdown */

	/* The ranges that drivers are told to use, which /proc/iomem need not show. */
	struct pb_region owners[PB_OWNERS_MAX];
	size_t owner_count;
	bool hidden_owner; /* ramoops has a range that only root can read */
};

/* pb_cmdline_free() is safe after either of the first two, even if it failed. */
int pb_cmdline_parse(struct pb_cmdline *line, const char *text);
int pb_cmdline_read(struct pb_cmdline *line, const char *root);
void pb_cmdline_free(struct pb_cmdline *line);

/* pb_cmdline_for_each() - Visit each NAME=VALUE before any "--", with '_' for '-' in the name. */
void pb_cmdline_for_each(const char *text,
			 void (*visit)(void *data, const char *name, const char *value),
			 void *data);

/* pb_cmdline_size() - Read a size at *@cursor and skip it, as the kernel's memparse() does. */
uint64_t pb_cmdline_size(const char **cursor);

/* pb_cmdline_add_owner() - Record that the driver @name uses a range. */
void pb_cmdline_add_owner(struct pb_cmdline *line, const char *name, uint64_t start, uint64_t size);

/* pb_cmdline_mem_limit() - Return the last mem= that sets a limit, or NULL. */
const struct pb_mem_item *pb_cmdline_mem_limit(const struct pb_cmdline *line);

/* What sysfs says about device DAX, UIO and u-dma-buf. @sysfs is the device's directory. */

/* A range of a file, and its physical address. */
struct pb_file_range {
	uint64_t offset;
	struct physbuf_extent physical;
};

struct pb_dax {
	uint64_t size;
	uint64_t align;
	int node;
	char driver[32]; /* "device_dax", "kmem" in system-ram mode, or "" */
};

int pb_dax_read(struct pb_dax *dax, const char *root, const char *sysfs);

/* pb_dax_read_ranges() - Read a device's ranges, which needs root. The caller frees them. */
int pb_dax_read_ranges(struct pb_file_range **ranges, size_t *count, const char *root,
		       const char *sysfs);

struct pb_uio_map {
	uint64_t address; /* of its first page; for some kinds of map, the kernel's own pointer */
	uint64_t size;	  /* counted from the start of that page */
	uint64_t offset;  /* of the first byte in that page */
};

int pb_uio_read_map(struct pb_uio_map *map, const char *root, const char *sysfs, uint64_t index);

/*
 * Whether a map is UIO_MEM_PHYS, which sysfs does not say. The other types have struct pages, or
 * show a kernel virtual address.
 */
static inline bool pb_uio_is_physical(const struct pb_uio_map *map, bool pfn_mapping)
{
	return pfn_mapping && map->address && !(map->address >> 52);
}

struct pb_udmabuf {
	uint64_t size;
	uint64_t dma_address;
	bool untranslated;	      /* @dma_address is also the physical address */
	bool coherent;		      /* false where the driver does not say, except on x86 */
	enum physbuf_cache sync_type; /* what sync_mode asks for under O_SYNC */
	bool sync_always;	      /* @sync_type also applies without O_SYNC */
	char pci[PB_PCI_NAME_SIZE];   /* the device that it was made for, or "" */
};

int pb_udmabuf_read(struct pb_udmabuf *buffer, const char *root, const char *sysfs);

/* What the device tree says about RAM and about reserved memory. */

#define PB_DT_CELL sizeof(uint32_t)
#define PB_DT_BASE "/sys/firmware/devicetree/base"
#define PB_DT_RESERVED "/reserved-memory/"

/* The number of 32-bit cells in an address and in a size. */
struct pb_dt_cells {
	uint32_t address, size;
};

/* A child of /reserved-memory. */
struct pb_dt_node {
	char name[NAME_MAX + 1];
	char compatible[64];   /* the first string, or "" */
	struct pb_regions reg; /* empty if the kernel places the node at boot */
	size_t reg_size;       /* the bytes in that property */
	uint64_t size;	       /* of a node that the kernel places */
	bool honoured;	       /* the kernel reserves its memory */
	bool disabled;
	bool no_map;
	bool reusable;
	bool default_pool; /* linux,dma-default */
	bool default_cma;  /* linux,cma-default */
	bool referable;	   /* it has a phandle, so a device may name it */
};

struct pb_devicetree {
	bool present;
	struct pb_regions ram;
	struct pb_dt_node *nodes;
	size_t count;
	struct pb_dt_cells cells; /* of the root */

	/* Why the kernel ignores all of /reserved-memory. Both are "" if it does not. */
	struct {
		char cause[96], remedy[96];
	} ignored;
};

/* pb_devicetree_read() - Read @tree. pb_devicetree_free() is safe even if this fails. */
int pb_devicetree_read(struct pb_devicetree *tree, const char *root);
void pb_devicetree_free(struct pb_devicetree *tree);

/* pb_dt_driver_may_use() - Whether a driver may have taken the memory of @node. */
bool pb_dt_driver_may_use(const struct pb_dt_node *node);

/* pb_dt_parse_reg() - Add the ranges in the @size bytes of the reg property of node @name. */
int pb_dt_parse_reg(struct pb_regions *regions, const char *name, const void *reg, size_t size,
		    struct pb_dt_cells cells);

/* pb_dt_read_cells() - Read a number of @cells cells and advance. Only the last two count. */
uint64_t pb_dt_read_cells(const unsigned char **cursor, uint32_t cells);

/* pb_dt_read_count() - Read a one-cell @property in directory @node; 0 if it has another size. */
int pb_dt_read_count(uint32_t *count, const char *node, const char *property);

/* The names of the dma-buf heaps. */

#define PB_DMA_HEAPS "/dev/dma_heap"

enum pb_dma_heap_kind {
	PB_DMA_HEAP_OTHER, /* a vendor's, about which nothing is known */
	PB_DMA_HEAP_SYSTEM,
	PB_DMA_HEAP_CMA,
};

struct pb_dma_heap {
	char name[NAME_MAX + 1];
	enum pb_dma_heap_kind kind;
};

/* pb_dma_heap_kind_of() - Classify the heap called @name, which need not exist. */
enum pb_dma_heap_kind pb_dma_heap_kind_of(const char *root, const char *name);

/* pb_dma_heap_list() - List the heaps, in order of name. The caller frees *@heaps. */
int pb_dma_heap_list(struct pb_dma_heap **heaps, size_t *count, const char *root);

/* pb_dma_heap_find() - Return the heap called @name, or NULL. "cma" also finds the CMA heap. */
const struct pb_dma_heap *pb_dma_heap_find(const struct pb_dma_heap *heaps, size_t count,
					   const char *root, const char *name);

/* The dma-ranges of a PCI host bridge and the buses above it, which translate DMA addresses. */

#define PB_WINDOWS_MAX 16

/* Devices reach the @size bytes at @physical by using the address @bus. */
struct pb_window {
	uint64_t bus, physical, size;
};

struct pb_windows {
	size_t count;
	struct pb_window window[PB_WINDOWS_MAX];
};

/* The number of 32-bit cells in each part of an entry. */
struct pb_range_cells {
	uint32_t child, parent, size;
};

/* pb_windows_read() - Read the DMA windows of PCI @device: one 1:1 window without a device tree. */
int pb_windows_read(struct pb_windows *windows, const char *root, const char *device);

/* pb_windows_apply() - Translate @windows through the @size bytes of one bus's dma-ranges. */
int pb_windows_apply(struct pb_windows *windows, const void *ranges, size_t size,
		     struct pb_range_cells cells);

/* The hugetlb pools, and the setting for transparent huge pages. */

#define PB_HUGE_SIZES_MAX 16

struct pb_huge_sizes {
	size_t count;
	size_t page[PB_HUGE_SIZES_MAX]; /* ascending */
	size_t default_page;		/* 0 if unknown */
};

/* pb_huge_read_sizes() - List the page sizes that the kernel offers; none without hugetlb. */
int pb_huge_read_sizes(struct pb_huge_sizes *sizes, const char *root);

/* Counts of pages. */
struct pb_huge_pool {
	uint64_t total; /* without surplus pages: the number that was written to @path */
	uint64_t free;
	uint64_t available; /* free and not reserved, plus what overcommit may add */
	char path[128];	    /* of nr_hugepages, without the root */
};

/* pb_huge_read_pool() - Read the pool of @page bytes on @node, or on all nodes if that is -1. */
int pb_huge_read_pool(struct pb_huge_pool *pool, const char *root, size_t page, int node);

#define PB_HUGE_VALUE_MAX 256
#define PB_HUGE_ADVICE_MAX 512

/* What a kernel command line puts in the pool of one page size. */
struct pb_boot_pool {
	uint64_t count;
	bool by_node;			 /* @count is the sum of a list of NODE:COUNT */
	bool named;			 /* by a hugepagesz= */
	char value[PB_HUGE_VALUE_MAX];	 /* of the hugepages= that counts, or "" */
	char ignored[PB_HUGE_VALUE_MAX]; /* another value, which the kernel ignores; or "" */
};

/* pb_boot_pool() - Parse the pool of @page bytes from the text of a kernel command line. */
struct pb_boot_pool pb_boot_pool(const char *cmdline, uint64_t page);

/*
 * pb_huge_boot_value() - Write the value of hugepages= that adds @more pages to a pool of @count.
 *
 * The new pages are all on @node, or on any one node if that is -1.
 *
 * Return: the number of pages by which the whole pool grows.
 */
uint64_t pb_huge_boot_value(char value[PB_HUGE_VALUE_MAX], const char *root, int node,
			    uint64_t count, uint64_t more);

/*
 * pb_huge_boot_advice() - Return the text that follows the advice to write @pages to nr_hugepages.
 *
 * It says how to get them at boot, beside the other pools; or is "" if the kernel asks for them.
 */
const char *pb_huge_boot_advice(char text[PB_HUGE_ADVICE_MAX], const char *root, size_t page,
				int node, uint64_t pages);

struct pb_thp {
	size_t page;	/* 0 if the kernel has no transparent huge pages */
	bool enabled;	/* for private memory that asks for them */
	char mode[16];	/* "always", "madvise" or "never" */
	char path[128]; /* of the file that decides, without the root */
};

void pb_thp_read(struct pb_thp *thp, const char *root);

/* pb_parse_choice() - Copy the word in brackets out of "always [madvise] never". */
bool pb_parse_choice(const char *line, char *word, size_t size);

/* How much pageable memory is available, and on which NUMA nodes. */

#define PB_NODES "/sys/devices/system/node"
#define PB_NODES_MAX 1024 /* the most that a kernel can be built for */

/* pb_parse_counter() - Return the value of @key in meminfo or memory.stat in bytes, or 0. */
uint64_t pb_parse_counter(const char *text, const char *key);

/* pb_read_available() - Read the free or reclaimable bytes on @node, or on all nodes for -1. */
int pb_read_available(uint64_t *bytes, const char *root, int node);

/* pb_read_memory_nodes() - List the nodes with memory, such as "0-1,4"; "0" without NUMA. */
int pb_read_memory_nodes(char *list, size_t size, const char *root);

/* pb_list_has() - Whether such a @list has @number. */
bool pb_list_has(const char *list, int number);

/* pb_node_of_range() - The node that holds all of a reserved range, or -1 if that is unknown. */
int pb_node_of_range(const char *root, uint64_t address, uint64_t size);

/* pb_srat_parse() - Add the memory in ACPI's SRAT. Each range is named for its proximity domain. */
int pb_srat_parse(struct pb_regions *regions, const void *table, size_t size);

/* What an x86 kernel says about the cache types of physical ranges. Both files need root. */

#define PB_PAT_LIST "/sys/kernel/debug/x86/pat_memtype_list"

/* The entries of the PAT list that overlap a range. Each mapping has one. */
struct pb_pat {
	unsigned int entries;
	enum physbuf_cache type; /* unknown if they differ, or for write-through and the like */
	char name[24];		 /* the kernel's name for the type */
};

int pb_pat_read(struct pb_pat *pat, const char *root, struct physbuf_extent range);
void pb_pat_parse(struct pb_pat *pat, const char *text, struct physbuf_extent range);

/* The variable MTRRs over a range. The default type is not listed anywhere. */
struct pb_mtrr {
	int index; /* of the strictest register that touches it and is not write-back, or -1 */
	struct physbuf_extent range;
	enum physbuf_cache type; /* unknown for write-through and write-protect */
	bool left_out;		 /* there are write-back registers, but none touches it */
};

int pb_mtrr_read(struct pb_mtrr *mtrr, const char *root, struct physbuf_extent range);
void pb_mtrr_parse(struct pb_mtrr *mtrr, const char *text, struct physbuf_extent range);

static inline bool pb_extents_overlap(struct physbuf_extent a, struct physbuf_extent b)
{
	if (!a.size || !b.size)
		return false;
	return a.address < b.address ? b.address - a.address < a.size :
				       a.address - b.address < b.size;
}

/* The physical addresses of this process's pages. Without a pin they may be stale at once. */

/* pb_pagemap_open() - Returns a descriptor, or -EPERM if the kernel would hide the addresses. */
int pb_pagemap_open(void);

/* pb_pagemap_read() - Read the addresses of @count base pages at @start; 0 if not present. */
int pb_pagemap_read(int pagemap, const void *start, size_t count, uint64_t *addresses);

/* What sysfs says about a PCI device. */

#define PB_PCI_DEVICES "/sys/bus/pci/devices"
#define PB_PCI_BARS 6

enum pb_iommu {
	PB_IOMMU_NONE,	     /* there is none in front of the device */
	PB_IOMMU_IDENTITY,   /* it passes addresses through */
	PB_IOMMU_TRANSLATED, /* by the kernel's DMA domain, or one of unknown type */
	PB_IOMMU_VFIO,	     /* by a VFIO container, whatever the default domain is */
};

/* The drivers that leave a device to user space. */
#define PB_VFIO_DRIVER "vfio-pci"
#define PB_UIO_DRIVER "uio_pci_generic"

struct pb_pci_device {
	char name[PB_PCI_NAME_SIZE];
	char driver[64]; /* "" if none is bound */
	int node;	 /* -1 if unknown */
	enum pb_iommu iommu;
	int iommu_group;     /* -1 if there is none */
	char iommu_type[16]; /* the group's default domain, such as "DMA-FQ"; "" without a group */
};

/* For a message. */
static inline const char *pb_pci_driver(const struct pb_pci_device *device)
{
	return device->driver[0] ? device->driver : "no driver";
}

/* Speeds are GT/s for one lane, and widths are lanes. 0 is unknown. */
struct pb_pci_link {
	double speed, max_speed;
	unsigned int width, max_width;
};

/* pb_pci_read() - Describe @name, in any form that pb_parse_pci_name() accepts; or -ENODEV. */
int pb_pci_read(struct pb_pci_device *device, const char *root, const char *name);

/* pb_pci_bus_master() - Whether the device at @directory/@name may start DMA. Any user can ask. */
enum pb_answer pb_pci_bus_master(const char *root, const char *directory, const char *name);

/* pb_pci_read_link() - Read the link of a device that pb_pci_read() found. */
void pb_pci_read_link(struct pb_pci_link *link, const char *root,
		      const struct pb_pci_device *device);

/* pb_pci_generation() - Return the PCIe generation for @speed, or 0 if that is unknown. */
unsigned int pb_pci_generation(double speed);

/* The base address registers of PCI devices, as sysfs lists them. No register is read. */

struct pb_bar {
	char pci[PB_PCI_NAME_SIZE];
	unsigned int index;
	struct physbuf_extent range; /* as the CPU sees it; the size is 0 if it has no address */
	bool memory;		     /* as opposed to I/O ports */
	bool prefetchable;
};

int pb_bar_read(struct pb_bar *bar, const char *root, const char *pci, unsigned int index);

/* pb_bar_parse() - Parse line @index of a device's "resource" file. */
int pb_bar_parse(struct pb_bar *bar, const char *text, unsigned int index);

/* pb_bar_find() - Find a memory BAR that overlaps @range. Returns whether there is one. */
bool pb_bar_find(struct pb_bar *bar, const char *root, struct physbuf_extent range);

/* The list of DAX devices, and of the persistent memory namespaces that could become one. */

#define PB_DAX_DEVICES "/sys/bus/dax/devices"

/* The kernel modules that turn memmap=SIZE!ADDRESS into a DAX device. */
#define PB_DAX_MODULES "nd_e820 nd_pmem dax_pmem device_dax"

/* The command that converts the namespace "%s", and erases it. */
#define PB_NDCTL_DEVDAX "ndctl create-namespace --force --reconfig=%s --mode=devdax --map=mem"

struct pb_pmem {
	char name[32];	 /* "dax0.0" or "namespace0.0" */
	char driver[32]; /* of a DAX device: "device_dax", "kmem" or "" */
	char disk[40];	 /* of a namespace: "/dev/pmem0", or in sector mode "/dev/pmem0s" */
	bool dax;	 /* not a namespace */
	bool legacy;	 /* it is plain RAM that memmap= has declared persistent */
	bool soft;	 /* it is soft-reserved memory */
	bool mounted;	 /* a namespace whose disk holds a mounted file system */
	uint64_t size;
	uint64_t region_address; /* 0 if it is hidden, as it is from all but root */
	uint64_t region_size;	 /* 0 if unknown */
};

struct pb_pmem_list {
	struct pb_pmem *at;
	size_t count;
};

/* pb_pmem_read() - List those that have a size. pb_pmem_free() is safe even if this fails. */
int pb_pmem_read(struct pb_pmem_list *list, const char *root);
void pb_pmem_free(struct pb_pmem_list *list);

/* pb_pmem_find() - Return what the kernel has made of the memmap= range [@start, @end), or NULL. */
const struct pb_pmem *pb_pmem_find(const struct pb_pmem_list *list, uint64_t start, uint64_t end);

/* What the kernel can do, and lets this process do. */

/*
 * pb_check_kernel() - Fail with -EOPNOTSUPP if the kernel lacks MADV_POPULATE_READ and _WRITE.
 *
 * That is the newest feature that the library needs. It is probed, and the version is not compared,
 * because enterprise kernels have it under an older number.
 */
int pb_check_kernel(void);

/* pb_time_namespace_offset() - How far pb_now_ns() is ahead of the machine's own clock. */
int pb_time_namespace_offset(const char *root, int64_t *ns);

/* pb_capable() - Whether @capability is in effect, and not merely inside a user namespace. */
enum pb_answer pb_capable(const char *root, unsigned int capability);

/* pb_locked_down() - Whether securityfs, or else the kernel command line, shows lockdown. */
enum pb_answer pb_locked_down(const char *root);

/*
 * pb_has_seccomp() - Whether the calling thread has a seccomp filter.
 *
 * There is no safe way to ask what the filter allows, and it may kill. So the library then keeps to
 * what systemd's @system-service without @resources allows; see physbuf-threads(7).
 */
bool pb_has_seccomp(void);

/* A process's threads, and the process that holds a lock. */

struct pb_task {
	pid_t tid;
	char name[16];
	char state;	    /* as ps shows it: T is stopped, t traced, and Z has exited */
	uint64_t cpu_ticks; /* the CPU time that it has used */
	long threads;	    /* in its process */
};

/* pb_task_read() - Read thread @tid of process @pid. */
int pb_task_read(struct pb_task *task, const char *root, pid_t pid, pid_t tid);

/* pb_tasks_walk() - Visit each thread of @pid. One that starts or ends meanwhile may be missed. */
int pb_tasks_walk(const char *root, pid_t pid,
		  void (*visit)(const struct pb_task *task, void *context), void *context);

/* pb_flock_holder() - The process that holds an flock() on @file, or 0 if the kernel hides it. */
pid_t pb_flock_holder(const char *root, const struct stat *file);
