/* SPDX-License-Identifier: MIT */
#include "source/cache/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#include "base/error.h"
#include "source/cache/evidence.h"
#include "source/cache/overlap.h"
#include "source/cache/reread.h"
#include "system/bar.h"
#include "system/devices.h"
#include "system/memtype.h"
#include "system/regions.h"

#ifdef __x86_64__
#define NATIVE PB_ARCH_X86
#else
#define NATIVE PB_ARCH_ARM64
#endif

/* What has been gathered about one mapping, beyond what the caller is told. */
struct inquiry {
	struct pb_cache_info *info;
	const struct pb_cache_query *query;
	const struct pb_vma *vma;
	struct pb_backing backing;
	bool x86;

	bool plain; /* it was opened without O_SYNC, or such a descriptor is open too */
	bool has_pat;
	struct pb_pat pat;
	struct pb_mtrr mtrr;
};

static void settle(struct pb_cache_info *info, enum physbuf_cache type, enum pb_cache_basis basis,
		   enum pb_cache_cause cause)
{
	info->type = type;
	info->basis = basis;
	info->cause = type == PHYSBUF_CACHE_WRITE_BACK ? PB_CAUSE_NONE : cause;
}

static void find_open_flags(struct inquiry *in)
{
	const struct pb_cache_query *query = in->query;
	struct pb_descriptors open;

	if (query->has_open_flags) {
		in->info->o_sync = query->open_flags & O_DSYNC;
		in->plain = !in->info->o_sync;
	} else if (!pb_find_descriptors(&open, query->root, query->pid, in->vma)) {
		in->info->o_sync = open.sync >= 0;
		in->info->o_sync_fd = open.sync;
		in->plain = open.plain >= 0;
	}
}

static bool surely_sync(const struct inquiry *in)
{
	return in->info->o_sync && !in->plain;
}

static bool surely_plain(const struct inquiry *in)
{
	return in->plain && !in->info->o_sync;
}

static void find_bar(struct inquiry *in)
{
	struct pb_cache_info *info = in->info;
	const char *root = in->query->root;
	struct pb_bar bar;

	if (in->backing.kind == PB_BACKING_BAR ?
		    pb_bar_read(&bar, root, in->backing.pci, in->backing.bar) != 0 :
		    !pb_bar_find(&bar, root, info->physical))
		return;
	memcpy(info->pci, bar.pci, sizeof(info->pci));
	info->bar = bar.index;
	info->prefetchable = bar.prefetchable;
}

/* The kernel makes the first read, so that a page with nothing behind it is no SIGBUS here. */
static bool can_be_read(const struct inquiry *in, const void *address)
{
	char byte;
	struct iovec to = { &byte, 1 }, from = { (void *)address, 1 };

	return in->vma->readable &&
	       (in->info->io || process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 ||
		errno != EFAULT);
}

static bool try_timing(struct inquiry *in)
{
	const void *address = in->query->address ?: (const void *)in->vma->start;
	struct pb_cache_info *info = in->info;

	if (in->query->pid || !(info->ram || in->query->may_read) || !can_be_read(in, address))
		return false;
	info->reread_ns = pb_reread_ns(address);
	settle(info,
	       info->reread_ns < PB_UNCACHED_NS ? PHYSBUF_CACHE_WRITE_BACK : PHYSBUF_CACHE_UNCACHED,
	       PB_BASIS_TIMING, PB_CAUSE_TIMED);
	return true;
}

/* Returns whether the kernel's lists settle the type. An MTRR can slow a page, never speed it. */
static bool try_kernel_lists(struct inquiry *in)
{
	struct pb_cache_info *info = in->info;
	const char *root = in->query->root;

	if (!in->x86)
		return false;
	in->has_pat = !pb_pat_read(&in->pat, root, info->physical);
	if (!pb_mtrr_read(&in->mtrr, root, info->physical)) {
		info->mtrr = in->mtrr.index;
		info->mtrr_range = in->mtrr.range;
	}
	if (!in->pat.entries || in->pat.type == PHYSBUF_CACHE_UNKNOWN)
		return false;

	if (in->pat.type == PHYSBUF_CACHE_WRITE_BACK && in->mtrr.type != PHYSBUF_CACHE_UNKNOWN)
		settle(info, in->mtrr.type, PB_BASIS_MTRR, PB_CAUSE_MTRR);
	else
		settle(info, in->pat.type, PB_BASIS_PAT, PB_CAUSE_NONE);
	return true;
}

/* Returns whether there is any other mapping, seen or only counted by the PAT list. */
static bool find_overlaps(struct inquiry *in)
{
	unsigned int seen = pb_find_overlaps(in->info, in->query->root, in->query->pid, in->vma);

	in->info->hidden_overlap = in->pat.entries > seen + 1;
	return seen || in->info->hidden_overlap;
}

static bool an_overlap_is_sync(const struct pb_cache_info *info)
{
	for (unsigned int i = 0; i < info->overlap_count; i++)
		if (info->overlaps[i].o_sync)
			return true;
	return false;
}

static void blame(struct pb_cache_info *info, enum pb_cache_cause cause, bool likely)
{
	info->cause = cause;
	info->likely = likely;
}

/* A mapping does not record its descriptor's flags, nor which of two came first. */
static void blame_x86_devmem(struct inquiry *in)
{
	struct pb_cache_info *info = in->info;
	bool overlapped = find_overlaps(in);

	find_bar(in);
	if (info->type == PHYSBUF_CACHE_WRITE_COMBINING && info->basis == PB_BASIS_PAT)
		blame(info, PB_CAUSE_OVERLAP, !overlapped); /* /dev/mem cannot ask for it */
	else if (info->pci[0])
		blame(info, PB_CAUSE_BAR, false);
	else if (info->mtrr >= 0)
		blame(info, PB_CAUSE_MTRR, false);
	else if (info->o_sync)
		blame(info, PB_CAUSE_O_SYNC, in->plain);
	else if (in->plain ? overlapped : an_overlap_is_sync(info))
		blame(info, PB_CAUSE_OVERLAP, !in->plain);
	else if (!in->plain)
		blame(info, PB_CAUSE_O_SYNC, true);
	else if (in->mtrr.left_out)
		blame(info, PB_CAUSE_MTRR, true);
	else if (info->basis == PB_BASIS_PAT)
		blame(info, PB_CAUSE_OVERLAP, true); /* with one that has since gone */
}

static void guess_x86_devmem(struct inquiry *in)
{
	struct pb_cache_info *info = in->info;

	/* System RAM is not listed, and keeps its own type whatever is asked for. */
	if (in->has_pat && !in->pat.entries && info->physical.address >= MIB) {
		settle(info, PHYSBUF_CACHE_WRITE_BACK, PB_BASIS_PAT, PB_CAUSE_NONE);
		return;
	}
	if (in->pat.entries)
		return;

	find_bar(in);
	if (info->mtrr >= 0)
		settle(info, PHYSBUF_CACHE_UNCACHED, PB_BASIS_MTRR, PB_CAUSE_MTRR);
	else if (info->pci[0] || surely_sync(in))
		settle(info, PHYSBUF_CACHE_UNCACHED, PB_BASIS_FILE, PB_CAUSE_NONE);
	else
		(void)try_timing(in);
}

/* Returns 1 or 0, or a negative errno if the addresses are hidden. */
static int is_kernel_ram(const char *root, uint64_t address)
{
	struct pb_regions iomem = { 0 };
	int ret = pb_iomem_read(&iomem, root);

	if (!ret && !iomem.count)
		ret = -EPERM;
	for (size_t i = 0; !ret && i < iomem.count; i++)
		ret = address >= iomem.at[i].start && address < iomem.at[i].end &&
		      !strcmp(iomem.at[i].name, "System RAM");
	pb_regions_free(&iomem);
	return ret;
}

static void examine_arm64_devmem(struct inquiry *in)
{
	struct pb_cache_info *info = in->info;
	int ram = is_kernel_ram(in->query->root, info->physical.address);

	if (!ram) {
		find_bar(in);
		settle(info, PHYSBUF_CACHE_UNCACHED, PB_BASIS_FILE,
		       info->pci[0] ? PB_CAUSE_BAR : PB_CAUSE_DEVICE_MEMORY);
		return;
	}

	/* Normal non-cacheable memory is what arm64 gives for write-combining. */
	info->ram = ram > 0;
	if (info->ram && surely_sync(in))
		settle(info, PHYSBUF_CACHE_WRITE_COMBINING, PB_BASIS_FILE, PB_CAUSE_O_SYNC);
	else if (info->ram && surely_plain(in))
		settle(info, PHYSBUF_CACHE_WRITE_BACK, PB_BASIS_FILE, PB_CAUSE_NONE);
	else if (try_timing(in) && info->ram && pb_is_slow_cache(info->type))
		blame(info, PB_CAUSE_O_SYNC, true);
}

static void examine_devmem(struct inquiry *in)
{
	struct pb_cache_info *info = in->info;

	find_open_flags(in);
	if (surely_sync(in) || surely_plain(in))
		info->asked = in->plain ? PHYSBUF_CACHE_WRITE_BACK : PHYSBUF_CACHE_UNCACHED;
	if (!in->x86) {
		examine_arm64_devmem(in);
		return;
	}

	if (!try_kernel_lists(in))
		guess_x86_devmem(in);
	if (pb_is_slow_cache(info->type))
		blame_x86_devmem(in);
}

/* For a file that always asks for the same type, which only an earlier mapping can overrule. */
static void examine_request(struct inquiry *in, enum physbuf_cache asked, enum pb_cache_cause cause)
{
	struct pb_cache_info *info = in->info;

	info->asked = asked;
	find_bar(in);
	if (!try_kernel_lists(in))
		settle(info, asked, PB_BASIS_FILE, cause);
	if (info->type == asked)
		blame(info, cause == PB_CAUSE_DRIVER && info->pci[0] ? PB_CAUSE_BAR : cause, false);
	else if (pb_is_slow_cache(info->type))
		blame(info, PB_CAUSE_OVERLAP, !find_overlaps(in));
}

static void examine_uio(struct inquiry *in)
{
	struct pb_uio_map map;

	if (!pb_uio_read_map(&map, in->query->root, in->backing.sysfs,
			     in->vma->offset / pb_page_size()) &&
	    pb_uio_is_physical(&map, in->info->io)) {
		in->info->physical.address = map.address;
		in->info->physical.size = in->vma->end - in->vma->start;
		examine_request(in, PHYSBUF_CACHE_UNCACHED, PB_CAUSE_DRIVER);
	} else {
		(void)try_timing(in);
	}
}

static void examine_udmabuf(struct inquiry *in)
{
	struct pb_cache_info *info = in->info;
	struct pb_udmabuf buffer;

	info->ram = true;
	find_open_flags(in);
	if (!pb_udmabuf_read(&buffer, in->query->root, in->backing.sysfs)) {
		if (buffer.sync_always || surely_sync(in))
			info->asked = buffer.sync_type;
		else if (surely_plain(in))
			info->asked = PHYSBUF_CACHE_WRITE_BACK;
	}

	/* x86 gives System RAM its own type. Elsewhere a request for cached may not be met. */
	if (!in->x86 && info->asked > PHYSBUF_CACHE_WRITE_BACK) {
		settle(info, info->asked, PB_BASIS_FILE,
		       buffer.sync_always ? PB_CAUSE_DRIVER : PB_CAUSE_O_SYNC);
		if (info->type == PHYSBUF_CACHE_WRITE_COMBINING)
			info->cause = PB_CAUSE_WC_REQUESTED;
	} else if (!try_timing(in) && in->x86) {
		settle(info, PHYSBUF_CACHE_WRITE_BACK, PB_BASIS_FILE, PB_CAUSE_NONE);
	}
}

static void examine(struct inquiry *in)
{
	struct physbuf_extent at_offset = { in->vma->offset, in->vma->end - in->vma->start };

	switch (in->backing.kind) {
	case PB_BACKING_ORDINARY:
	case PB_BACKING_DAX:
		settle(in->info, PHYSBUF_CACHE_WRITE_BACK, PB_BASIS_FILE, PB_CAUSE_NONE);
		break;
	case PB_BACKING_DEVMEM:
		in->info->physical = at_offset;
		examine_devmem(in);
		break;
	case PB_BACKING_BAR:
		in->info->physical = at_offset; /* the kernel adds the BAR's address to it */
		if (in->backing.combining)
			examine_request(in, PHYSBUF_CACHE_WRITE_COMBINING, PB_CAUSE_WC_REQUESTED);
		else
			examine_request(in, PHYSBUF_CACHE_UNCACHED, PB_CAUSE_BAR);
		break;
	case PB_BACKING_UIO:
		examine_uio(in);
		break;
	case PB_BACKING_UDMABUF:
		examine_udmabuf(in);
		break;
	case PB_BACKING_DMABUF:
	case PB_BACKING_DRIVER:
		(void)try_timing(in);
		break;
	}
}

int pb_cache_find(struct pb_cache_info *info, const struct pb_cache_query *query)
{
	struct inquiry in = { .info = info, .query = query, .vma = query->vma, .mtrr.index = -1 };
	struct pb_vma vma;
	int ret = 0;

	if (!in.vma) {
		ret = pb_maps_find(&vma, query->root, query->pid, PB_MAPS,
				   (uintptr_t)query->address);
		in.vma = &vma;
	}
	if (!ret && query->backing)
		in.backing = *query->backing;
	else if (!ret)
		ret = pb_backing_of_vma(&in.backing, query->root, query->pid, in.vma);
	if (ret)
		return ret;

	in.x86 = (query->arch == PB_ARCH_NATIVE ? NATIVE : query->arch) == PB_ARCH_X86;
	*info = (struct pb_cache_info){
		.backing = in.backing.kind,
		.io = in.backing.io,
		.ram = !in.backing.io,
		.o_sync_fd = -1,
		.mtrr = -1,
	};
	examine(&in);
	pb_write_evidence(info, in.x86, in.pat.entries ? in.pat.name : NULL);
	return 0;
}

void pb_cache_adopt(struct pb_memory *mem, const struct pb_cache_info *info)
{
	mem->cache = info->type;
	(void)snprintf(mem->cache_evidence, sizeof(mem->cache_evidence), "%s", info->evidence);
	mem->needs_sync = pb_needs_sync(PB_LIVE, info->type);
}

int pb_cache_classify(struct pb_memory *mem, int open_flags)
{
	struct pb_cache_query query = {
		.root = PB_LIVE,
		.address = mem->map,
		.has_open_flags = true,
		.open_flags = open_flags,
		.may_read = mem->ram,
	};
	struct pb_cache_info info;
	int ret = pb_cache_find(&info, &query);

	if (!ret)
		pb_cache_adopt(mem, &info);
	return ret;
}

/*
 * ACPI servers are coherent throughout. A device tree says so device by device, and which one will
 * use the memory is not known here, so only a word at its root counts.
 */
bool pb_needs_sync(const char *root, enum physbuf_cache type)
{
#ifdef __x86_64__
	if (!*root)
		return false;
#endif
	if (pb_is_slow_cache(type))
		return false;
	return pb_exists(root, "/proc/device-tree/compatible") &&
	       !pb_exists(root, "/proc/device-tree/dma-coherent");
}
