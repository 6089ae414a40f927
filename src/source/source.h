/* SPDX-License-Identifier: MIT */
/* The kinds of memory that a spec can name, and what their code shares. */
#pragma once

#include <stdatomic.h>
#include <sys/stat.h>

#include "system/system.h"

/* A row of the table in source.c. A row needs a constant only if other code tests for it. */
enum pb_kind {
	PB_KIND_BEST, /* a bare size */
	PB_KIND_HUGE,
	PB_KIND_ANON,
	PB_KIND_RESERVED,
	PB_KIND_DAX,
	PB_KIND_FD,   /* physbuf_open_fd() */
	PB_KIND_WRAP, /* physbuf_wrap() */
	PB_KIND_DMAHEAP,
};

enum pb_cuda_option {
	PB_CUDA_AUTO,
	PB_CUDA_ON,
	PB_CUDA_IO,
	PB_CUDA_OFF,
};

/* A parsed physbuf-spec(7). What it leaves out is 0, false or "", unless a comment differs. */
struct pb_spec {
	enum pb_kind kind;
	size_t size;
	uint64_t offset;
	uint64_t address;
	bool has_address;
	size_t page;
	enum physbuf_cache cache;
	enum pb_cuda_option cuda;
	int gpu;  /* -1 if left out */
	int node; /* -1 if left out */
	unsigned int dma_bits;
	bool contiguous;
	bool nonexclusive;
	bool readonly;
	bool force;
	bool mapped;
	bool unlocked; /* take no range lock; no option sets it */
	bool inspect;  /* the caller will not run the device; no option sets it */
	bool dontfork; /* keep a file's mapping from children; no option sets it */
	int fd;	       /* for PB_KIND_FD; the parser's caller sets it */
	void *data;    /* for PB_KIND_WRAP; the parser's caller sets it, and @size */
	char near[PB_PCI_NAME_SIZE];
	char name[PB_NAME_MAX + 1];
	char group[PB_NAME_MAX + 1]; /* a name or an id */
	char path[PATH_MAX];	     /* of a file, a device-tree node or a heap, unescaped */
};

/*
 * Mapped memory. A source's open() receives it with @fd, @node and @gpu at -1, @page_size at the
 * base page size, @readonly from the spec and the rest 0. Only @pin changes after open.
 */
struct pb_memory {
	const struct pb_source *source;
	void *state; /* private to the source */

	void *data; /* the range that the caller asked for */
	size_t size;
	void *map; /* the whole pages that contain that range */
	size_t map_size;
	size_t guard; /* inaccessible bytes on each side of @map; 0 if the mapping is not ours */

	int fd;		 /* mapping it shared at @fd_offset aliases @map; or -1 */
	off_t fd_offset; /* the code that sets @fd also closes it */

	size_t page_size;
	int node;
	int gpu;	  /* the CUDA device that it is on, or -1 for host memory */
	void *allocation; /* the library's GPU allocation, which contains @map */
	void *host;	  /* for GPU memory with the option "mapped": @data, for the CPU */

	enum physbuf_cache cache;
	char cache_evidence[256];

	bool readonly;
	bool allocated;	 /* by the library, or by another process under this name */
	bool ram;	 /* known to be RAM, so that a read has no side effect */
	bool io;	 /* a PFN mapping (VM_IO or VM_PFNMAP), which cannot be pinned */
	bool locked;	 /* cannot be swapped out */
	bool fixed;	 /* cannot be migrated, even without a pin */
	bool needs_sync; /* DMA is not coherent with this mapping */
	bool contiguous; /* its allocator guarantees that, and shows no addresses */
	bool gpu_bar;	 /* this is the @host mapping of a GPU buffer, so stores are posted */

	struct pb_pin *_Atomic pin; /* set once the pages are pinned */
};

static inline const char *pb_cache_name(enum physbuf_cache cache)
{
	static const char *const names[] = { "unknown", "write-back", "write-combining",
					     "uncached" };

	return names[cache];
}

/* Whether the CPU must treat @mem as uncached, as it does I/O memory of unknown type. */
static inline bool pb_memory_is_uncached(const struct pb_memory *mem)
{
	return mem->cache == PHYSBUF_CACHE_UNKNOWN ? mem->io :
						     mem->cache != PHYSBUF_CACHE_WRITE_BACK;
}

/* Return the CPU's address of @mem's first byte, or NULL for GPU memory that is not mapped. */
static inline void *pb_memory_for_cpu(const struct pb_memory *mem)
{
	return mem->gpu < 0 ? mem->data : mem->host;
}

/* Return the offset of @mem's first byte in the file that @mem->fd has open. */
static inline uint64_t pb_memory_file_offset(const struct pb_memory *mem)
{
	return (uint64_t)(mem->fd_offset + ((char *)mem->data - (char *)mem->map));
}

enum pb_owner {
	PB_FOR_CPU,
	PB_FOR_DEVICE,
};

/* The operations on open memory, each optional. The caller checks ranges against @mem->size. */
struct pb_source {
	const char *name;

	/* Undo open(). In a forked child (@inherited), leave what the parent relies on intact. */
	void (*close)(struct pb_memory *mem, bool inherited);

	/* Get the physical extent at @offset, which the caller clips. */
	int (*extent)(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent);

	/* Get the driver's bus address for @device. Returns 1 if it has none. */
	int (*bus_extent)(struct pb_memory *mem, const char *device, size_t offset,
			  struct physbuf_extent *extent);

	/* Have the driver sync a range for @owner. If NULL, the library maintains the cache. */
	int (*sync)(struct pb_memory *mem, size_t offset, size_t size,
		    enum physbuf_direction direction, enum pb_owner owner);

	/* Return a new descriptor of the dma-buf that the memory is. */
	int (*export_dmabuf)(const struct pb_memory *mem, int *fd);

	/* Make the memory visible to other processes, as the last step of open. */
	int (*publish)(struct pb_memory *mem);
};

/* source.c: specs, and the table of sources. */

int pb_spec_parse(struct pb_spec *spec, const char *text);

/* pb_spec_parse_options() - Parse options alone, for memory of @kind. @text may be NULL. */
int pb_spec_parse_options(struct pb_spec *spec, enum pb_kind kind, const char *text);

/* pb_spec_names_source() - Whether @text starts with a source's name, then ':', ',' or nothing. */
bool pb_spec_names_source(const char *text);

/* pb_spec_allocates() - Whether opening @spec always makes new memory, which holds no data yet. */
bool pb_spec_allocates(const struct pb_spec *spec);

/* pb_memory_open() - Open what @spec names, and enforce its cache= and contiguous options. */
int pb_memory_open(struct pb_memory *mem, const struct pb_spec *spec);
void pb_memory_close(struct pb_memory *mem, bool inherited);

/* The open() functions in the table. Each sets @mem->source, or fails and holds nothing. */
int pb_pages_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_reserved_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_file_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_dmaheap_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_gpu_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_wrap_open(struct pb_memory *mem, const struct pb_spec *spec);

/* pb_reserved_parse_range() - Parse the "SIZE[@ADDRESS]" that follows "reserved:". */
int pb_reserved_parse_range(struct pb_spec *spec, char *text);

/* pb_make_printable() - Make a name that another process chose safe to put in a message. */
static inline void pb_make_printable(char *name)
{
	for (; *name; name++)
		if (*name < ' ' || *name > '~')
			*name = '?';
}

/* bus.c: from a physical address to the bus address that a PCI device must use. */

struct pb_bus {
	char device[PB_PCI_NAME_SIZE];
	struct pb_windows windows;
};

/* pb_has_acpi() - Whether ACPI describes this machine. Unlike /sys/firmware, containers show it. */
static inline bool pb_has_acpi(const char *root)
{
	return pb_exists(root, "/sys/bus/acpi");
}

/* pb_check_dma_ranges() - Fail with -EOPNOTSUPP if there is a device tree, but it is hidden. */
int pb_check_dma_ranges(const char *root);

/* pb_bus_find() - Read @device's translation; -EOPNOTSUPP if an IOMMU or Xen hides it. */
int pb_bus_find(struct pb_bus *bus, const char *root, const char *device);

/* pb_bus_translate() - Turn a physical @extent into a bus extent, which may be shorter. */
int pb_bus_translate(const struct pb_bus *bus, struct physbuf_extent *extent);

/* pb_bus_check_peer() - Fail with -EOPNOTSUPP if a physical @extent is in a BAR, except on a PC. */
int pb_bus_check_peer(const char *root, const struct physbuf_extent *extent);

/* pb_bus_check_width() - Fail with -ERANGE unless @extent fits in @bits. 0 means no limit. */
int pb_bus_check_width(const struct physbuf_extent *extent, unsigned int bits);

/* extent_table.c: a buffer's physical addresses, or why it has none. A table starts out zeroed. */

struct pb_extent_table {
	struct pb_file_range *ranges; /* in order of offset, with no gaps */
	size_t count, capacity;
	size_t size; /* the bytes that the ranges cover */

	int error; /* if not 0, every lookup fails with this error and @message */
	char message[1024];
};

/* pb_extent_table_add() - Append @size bytes at @address, and merge them with a neighbour. */
int pb_extent_table_add(struct pb_extent_table *table, uint64_t address, uint64_t size);

/*
 * pb_extent_table_set_error() - Store a first @error, and the thread's message, for later lookups.
 *
 * Return: 0, since memory is usable without addresses. An @error that says that the process ran
 * out of memory or descriptors is no fact about the buffer, so it is returned and not stored.
 */
int pb_extent_table_set_error(struct pb_extent_table *table, int error);

int pb_extent_table_find(const struct pb_extent_table *table, size_t offset,
			 struct physbuf_extent *extent);
void pb_extent_table_free(struct pb_extent_table *table);

/* gpu.c: GPU memory, whether the library allocated it or the caller did. */

/* pb_gpu_wrap() - Wrap the range in @spec. Returns 1, and does nothing, if it is host memory. */
int pb_gpu_wrap(struct pb_memory *mem, const struct pb_spec *spec);

/* pb_gpu_check() - Fail with -ENODEV if @mem is GPU memory that a device reset has freed. */
int pb_gpu_check(const struct pb_memory *mem);

/* pb_gpu_host_memory() - Describe @mem->host as host memory, which is valid while @mem is open. */
struct pb_memory pb_gpu_host_memory(const struct pb_memory *mem);

/* vulkan.c: GPU memory that the CPU can map through the BAR, which CUDA does not offer. */

struct pb_vulkan_memory {
	const struct pb_vulkan_device *device;
	unsigned long long handle; /* a VkDeviceMemory */
	void *host;		   /* the write-combining mapping */
};

/*
 * pb_vulkan_alloc() - Allocate and map @size bytes on CUDA device @gpu.
 *
 * The first call for a GPU loads and starts Vulkan. On success the caller owns *@fd, through which
 * CUDA can import the memory.
 */
int pb_vulkan_alloc(struct pb_vulkan_memory *memory, int *fd, int gpu, size_t size);
void pb_vulkan_free(const struct pb_vulkan_memory *memory);

/*
 * lock.c: locks on a range of a device file, between handles and between processes. Each has its
 * own open file description, which no mapping or forked child shares, so it ends with the process.
 */

struct pb_lock {
	/* Set by the caller. */
	uint64_t start, size;
	uint64_t limit; /* if not 0, @start may move up to a free range that ends by here */
	bool shared;

	int fd;
	bool borrowed;	  /* reopening failed, so @fd shares the caller's description */
	dev_t filesystem; /* of a borrowed file */
	ino_t inode;
	struct pb_lock *next;
};

/*
 * pb_lock_take() - Lock a range of the file that @fd has open, by opening it again.
 *
 * Locks belong to an inode, and a device can have several, so @path is opened instead if it is not
 * NULL. @lock must not move in memory until pb_lock_release().
 *
 * Return: 0; -EBUSY if the range is already locked.
 */
int pb_lock_take(struct pb_lock *lock, int fd, const char *path);

/* pb_lock_release() - Unlock the range. In a forked child, the parent's lock is not affected. */
void pb_lock_release(struct pb_lock *lock);

/* mapping.c: the library's own mappings, each between guard pages so that an overrun faults. */

/*
 * pb_map_reserve() - Reserve @size bytes of PROT_NONE address space at a multiple of @align.
 *
 * Sets @mem->map, @mem->map_size and @mem->guard. The caller maps over it with MAP_FIXED.
 */
int pb_map_reserve(struct pb_memory *mem, size_t size, size_t align);

/*
 * pb_map() - Reserve address space and mmap() it with @flags, writable unless @mem->readonly.
 *
 * @size is a whole number of pages. On failure nothing stays mapped. The message is generic, so the
 * caller should replace it if it knows what the errno means.
 */
int pb_map(struct pb_memory *mem, size_t size, size_t align, int flags, int fd, off_t offset);

/* pb_map_set_owned() - A handle now owns @mem. Until then, a child loses what pb_map() made. */
void pb_map_set_owned(const struct pb_memory *mem);

/* pb_map_dontfork() - Keep a mapping of ours from children, such as one that is being closed. */
void pb_map_dontfork(const struct pb_memory *mem);

/* pb_unmap() - Undo pb_map_reserve() or pb_map(), if @mem is mapped. */
void pb_unmap(struct pb_memory *mem);

/*
 * pb_map_fill_fork_hole() - In a forked child, fill the hole that MADV_DONTFORK left.
 *
 * Otherwise the child's own memory could land there, and closing the handle would unmap it.
 */
void pb_map_fill_fork_hole(const struct pb_memory *mem);

/*
 * pin.c: physical addresses of pageable memory. Even mlock()ed pages can migrate, so only a
 * long-term pin keeps an address valid, and only io_uring's registered buffers need no device.
 */

/*
 * pb_pinned_extent() - Get the physical extent at @offset from @mem->data, as pb_source's extent().
 *
 * The first call pins all of @mem->map, unless @mem->fixed, and reads its addresses from pagemap.
 * Later calls only look them up. Thread-safe. The extent may run past @mem->size.
 *
 * Return: 0; -EPERM without CAP_SYS_ADMIN; -EOPNOTSUPP for memory that the kernel will not pin.
 */
int pb_pinned_extent(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent);

/*
 * pb_unpin() - Release the pin, if there is one, synchronously. Call it before unmapping.
 *
 * In a forked child (@inherited) it only frees the child's memory, and the pin remains.
 */
void pb_unpin(struct pb_memory *mem, bool inherited);

/*
 * pb_flock() - Take an exclusive flock() on @fd, which messages call @path.
 *
 * The holder may be faulting in many gigabytes, so the wait lasts as long as the holder runs.
 *
 * Return: 0; -ETIMEDOUT, naming the holder, once it has not been seen to run for 8 seconds.
 */
int pb_flock(int fd, const char *path);

/*
 * shm.c: named files in world-writable directories: DIRECTORY/physbuf.UID.KIND.NAME.
 *
 * A file is created with O_TMPFILE, filled, and only then linked to its name. So no process sees an
 * incomplete file, and a creator that dies leaves nothing behind. Every function checks the name
 * with pb_check_name().
 */

#define PB_SHM_DIRECTORY "/dev/shm"

struct pb_shm_name {
	const char *directory; /* PB_SHM_DIRECTORY, or a hugetlbfs mount */
	const char *kind;      /* a word for what it holds, such as "buffer" or "ring" */
	const char *name;
};

int pb_shm_path(char path[PATH_MAX], const struct pb_shm_name *id);

/*
 * pb_shm_open() - Open a published file for reading and writing, and fill in *@status.
 *
 * Return: a descriptor; -ENOENT if there is none; -EACCES for a link, or for anything else but a
 * regular file that this user owns.
 */
int pb_shm_open(const struct pb_shm_name *id, struct stat *status);

/* pb_shm_open_as() - The same for a file of @owner. @access is O_RDONLY or O_RDWR. */
int pb_shm_open_as(const struct pb_shm_name *id, uid_t owner, int access, struct stat *status);

/* pb_size_new_file() - Give @fd @size bytes and mode 0600, and return it; or close it and fail. */
int pb_size_new_file(int fd, size_t size);

/* pb_shm_create_unlinked() - Return a descriptor of a new file of @size bytes and mode 0600. */
int pb_shm_create_unlinked(const char *directory, size_t size);

/* pb_shm_share() - Give such a file to @group, a name or an id, with the permission @bits. */
int pb_shm_share(int fd, const char *group, mode_t bits);

/* pb_shm_publish() - Link such a file to its name atomically; -EEXIST if the name is taken. */
int pb_shm_publish(const struct pb_shm_name *id, int fd);

int pb_shm_unlink_as(const struct pb_shm_name *id, uid_t owner);

/* @status->st_uid is the owner. Returns 0 to go on. */
typedef int pb_shm_visit(const struct pb_shm_name *id, const struct stat *status, void *context);

/* pb_shm_list() - Visit every user's files of @kind, in order. */
int pb_shm_list(const char *directory, const char *kind, pb_shm_visit *visit, void *context);

/*
 * pb_shm_lock() - Wait until no other thread or process holds @id, and return a descriptor.
 *
 * Use it where creation involves more than one file. @id names the lock file itself, so give it its
 * own kind. The lock is released when its holder dies. If the holder stops, see pb_flock().
 */
int pb_shm_lock(const struct pb_shm_name *id);

/* pb_shm_unlock() - Release and remove the lock. Does not change the stored message. */
void pb_shm_unlock(const struct pb_shm_name *id, int lock);
