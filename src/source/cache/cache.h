/* SPDX-License-Identifier: MIT */
/*
 * The cache type of a mapping and its cause, and cache flushes. The evidence for a type, best
 * first, is the kernel's PAT list and MTRRs, the mapped file and its flags, and a timed re-read.
 * Only the last accesses the memory.
 */
#pragma once

#include "source/source.h"

#define PB_OVERLAPS_MAX 8

enum pb_cache_basis {
	PB_BASIS_NONE, /* the type is unknown */
	PB_BASIS_PAT,
	PB_BASIS_MTRR,
	PB_BASIS_FILE,
	PB_BASIS_TIMING,
};

/* Why a mapping is not write-back. Of several causes, this is the one to fix first. */
enum pb_cache_cause {
	PB_CAUSE_NONE, /* it is write-back, or its type is unknown */
	PB_CAUSE_O_SYNC,
	PB_CAUSE_OVERLAP, /* it took the type of a mapping that was there before */
	PB_CAUSE_MTRR,
	PB_CAUSE_BAR,
	PB_CAUSE_DEVICE_MEMORY, /* ARM: /dev/mem outside the kernel's RAM */
	PB_CAUSE_WC_REQUESTED,	/* resourceN_wc, or u-dma-buf's sync_mode */
	PB_CAUSE_DRIVER,	/* the driver chose the type */
	PB_CAUSE_TIMED,		/* reads are slow, and nothing more is known */
};

/* Another mapping of some of the same physical pages. */
struct pb_overlap {
	pid_t pid;
	char command[16];
	uintptr_t start; /* in that process */
	struct physbuf_extent physical;
	bool o_sync; /* that process has the file open, and only with O_SYNC */
};

struct pb_cache_info {
	enum physbuf_cache type;
	enum physbuf_cache asked; /* what the file and its flags ask for, if that is known */
	enum pb_cache_basis basis;
	enum pb_cache_cause cause;
	bool likely;	    /* the cause is inferred, not seen */
	char evidence[256]; /* basis and cause, as a phrase */

	enum pb_backing_kind backing;
	bool io;
	bool ram;
	struct physbuf_extent physical; /* of the whole mapping; its size is 0 if unknown */

	bool o_sync;   /* O_SYNC was seen, whether or not it is the cause */
	int o_sync_fd; /* the descriptor that shows it, or -1 */

	int mtrr; /* the MTRR that covers it and is not write-back, or -1 */
	struct physbuf_extent mtrr_range;

	char pci[PB_PCI_NAME_SIZE]; /* the device whose BAR it is, or "" */
	unsigned int bar;
	bool prefetchable; /* so resourceN_wc exists */

	char exporter[32]; /* of a dma-buf, or "" */

	double reread_ns; /* with PB_BASIS_TIMING */

	/* Searched for only if the type differs from @asked, or is slow through /dev/mem. */
	struct pb_overlap overlaps[PB_OVERLAPS_MAX];
	unsigned int overlap_count;
	bool hidden_overlap; /* the PAT list has more than these: a driver's, or another user's */
};

enum pb_arch {
	PB_ARCH_NATIVE,
	PB_ARCH_X86,
	PB_ARCH_ARM64,
	PB_ARCH_ARM,
};

struct pb_cache_query {
	const char *root;
	enum pb_arch arch; /* of a recorded tree */
	pid_t pid;	   /* 0 is the caller */

	const void *address;		  /* a byte of the mapping */
	const struct pb_vma *vma;	  /* if not NULL, the mapping; @address may then be NULL */
	const struct pb_backing *backing; /* if not NULL, what it maps */

	bool has_open_flags; /* otherwise the process's descriptors are searched */
	int open_flags;

	/*
	 * If @pid is 0 and there is no better evidence, memory that the kernel shows to be RAM is
	 * timed. Set this if the caller knows that it is RAM.
	 */
	bool may_read;
};

/* pb_cache_find() - Fill in @info. Evidence that cannot be read is skipped, and is no error. */
int pb_cache_find(struct pb_cache_info *info, const struct pb_cache_query *query);

/* pb_cache_classify() - Store in @mem the answer to @query, for a file with @open_flags. */
int pb_cache_classify(struct pb_memory *mem, struct pb_cache_query *query, int open_flags);

/* pb_needs_sync() - Whether DMA may miss the CPU's cache here, for a mapping of this @type. */
bool pb_needs_sync(const char *root, enum physbuf_cache type);

/* pb_is_slow_cache() - Whether memory of this @type is known to bypass the cache. */
static inline bool pb_is_slow_cache(enum physbuf_cache type)
{
	return type == PHYSBUF_CACHE_UNCACHED || type == PHYSBUF_CACHE_WRITE_COMBINING;
}

/* pb_write_evidence() - Set @info->evidence. @pat_name is the type in the PAT list, or NULL. */
void pb_write_evidence(struct pb_cache_info *info, bool x86, const char *pat_name);

/*
 * pb_find_overlaps() - List in @info the other mappings of @info->physical, in every process that
 * can be seen. @vma of @pid is the mapping itself. Returns how many there are, listed or not.
 */
unsigned int pb_find_overlaps(struct pb_cache_info *info, const char *root, pid_t pid,
			      const struct pb_vma *vma);

/* A read takes 1 or 2 ns from a cache, 70 or more from uncached DRAM, about 1,000 from a BAR. */
#define PB_UNCACHED_NS 25.0

/*
 * pb_reread_ns() - Measure the latency of a repeated read of the byte at @address.
 *
 * It reads that byte many times, which could pop a FIFO, so use it only on known RAM or on the
 * source of a large copy. On cached memory it takes about 0.1 us.
 */
double pb_reread_ns(const void *address);

/* flush.c: cache maintenance and barriers, for a device that does not snoop. */

/* pb_fence() - Order all accesses, including non-temporal ones, as seen by a device. */
static inline void pb_fence(void)
{
#if defined(__x86_64__)
	/* The locked instruction that compilers prefer does not order streaming loads. */
	__asm__ volatile("mfence" ::: "memory");
#elif defined(__aarch64__) || defined(__arm__)
	__asm__ volatile("dsb sy" ::: "memory");
#else
	__sync_synchronize();
#endif
}

/* Whether user space can flush and clean the cache here. Both functions end with a fence. */
#if defined(__x86_64__) || defined(__aarch64__)
#define PB_CAN_FLUSH 1
#else
#define PB_CAN_FLUSH 0
#endif

/* pb_flush_lines() - Write back and invalidate every cache line that the range touches. */
void pb_flush_lines(const void *start, size_t size);

/* pb_clean_lines() - Write those lines back. They may stay in the cache. */
void pb_clean_lines(const void *start, size_t size);

/* pb_evict_lines() - A hint to move a range out of this core's own caches. */
void pb_evict_lines(const void *start, size_t size);
