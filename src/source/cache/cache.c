/* SPDX-License-Identifier: MIT */
#include "source/cache/cache.h"

#include <fcntl.h>
#include <sys/uio.h>

#include "source/reserved/reserved.h"

#if defined(__x86_64__)
#define NATIVE PB_ARCH_X86
#elif defined(__arm__)
#define NATIVE PB_ARCH_ARM
#else
#define NATIVE PB_ARCH_ARM64
#endif

/* The working state of one pb_cache_find() call. */
struct probe {
	struct pb_cache_info *info;
	const struct pb_cache_query *query;
	const struct pb_vma *vma;
	struct pb_backing backing;
	enum pb_arch arch;

	bool plain; /* it was opened without O_SYNC, or such a descriptor is open too */
	bool has_pat;
	struct pb_pat pat;
	struct pb_mtrr mtrr;
};

static void set_type(struct pb_cache_info *info, enum physbuf_cache type, enum pb_cache_basis basis,
		     enum pb_cache_cause cause)
{
	info->type = type;
	info->basis = basis;
	info->cause = type == PHYSBUF_CACHE_WRITE_BACK ? PB_CAUSE_NONE : cause;
}

static void find_open_flags(struct probe *probe)
{
	const struct pb_cache_query *query = probe->query;
	struct pb_descriptors open;

	if (query->has_open_flags) {
		probe->info->o_sync = query->open_flags & O_DSYNC;
		probe->plain = !probe->info->o_sync;
	} else if (!pb_find_descriptors(&open, query->root, query->pid, probe->vma)) {
		probe->info->o_sync = open.sync >= 0;
		probe->info->o_sync_fd = open.sync;
		probe->plain = open.plain >= 0;
	}
}

static bool surely_sync(const struct probe *probe)
{
	return probe->info->o_sync && !probe->plain;
}

static bool surely_plain(const struct probe *probe)
{
	return probe->plain && !probe->info->o_sync;
}

static void find_bar(struct probe *probe)
{
	struct pb_cache_info *info = probe->info;
	const char *root = probe->query->root;
	struct pb_bar bar;

	if (probe->backing.kind == PB_BACKING_BAR ?
		    pb_bar_read(&bar, root, probe->backing.pci, probe->backing.bar) != 0 :
		    !pb_bar_find(&bar, root, info->physical))
		return;
	memcpy(info->pci, bar.pci, sizeof(info->pci));
	info->bar = bar.index;
	info->prefetchable = bar.prefetchable;
}

/* Let the kernel do the first read, so that an unbacked page gives EFAULT and not SIGBUS. */
static bool can_be_read(const struct probe *probe, const void *address)
{
	char byte;
	struct iovec to = { &byte, 1 }, from = { (void *)address, 1 };

	return probe->vma->readable &&
	       (probe->info->io || process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 ||
		errno != EFAULT);
}

static bool try_timing(struct probe *probe)
{
	const void *address = probe->query->address ?: (const void *)probe->vma->start;
	struct pb_cache_info *info = probe->info;

	if (probe->query->pid || !(info->ram || probe->query->may_read) ||
	    !can_be_read(probe, address))
		return false;
	info->reread_ns = pb_reread_ns(address);
	set_type(info,
		 info->reread_ns < PB_UNCACHED_NS ? PHYSBUF_CACHE_WRITE_BACK :
						    PHYSBUF_CACHE_UNCACHED,
		 PB_BASIS_TIMING, PB_CAUSE_TIMED);
	return true;
}

/* Returns whether the PAT list decides the type. An MTRR can only make a page less cacheable. */
static bool try_kernel_lists(struct probe *probe)
{
	struct pb_cache_info *info = probe->info;
	const char *root = probe->query->root;

	if (probe->arch != PB_ARCH_X86)
		return false;
	probe->has_pat = !pb_pat_read(&probe->pat, root, info->physical);
	if (!pb_mtrr_read(&probe->mtrr, root, info->physical)) {
		info->mtrr = probe->mtrr.index;
		info->mtrr_range = probe->mtrr.range;
	}
	if (!probe->pat.entries || probe->pat.type == PHYSBUF_CACHE_UNKNOWN)
		return false;

	if (probe->pat.type == PHYSBUF_CACHE_WRITE_BACK &&
	    probe->mtrr.type != PHYSBUF_CACHE_UNKNOWN)
		set_type(info, probe->mtrr.type, PB_BASIS_MTRR, PB_CAUSE_MTRR);
	else
		set_type(info, probe->pat.type, PB_BASIS_PAT, PB_CAUSE_NONE);
	return true;
}

/* Returns whether there is any other mapping, seen or only counted by the PAT list. */
static bool find_overlaps(struct probe *probe)
{
	unsigned int seen =
		pb_find_overlaps(probe->info, probe->query->root, probe->query->pid, probe->vma);

	probe->info->hidden_overlap = probe->pat.entries > seen + 1;
	return seen || probe->info->hidden_overlap;
}

static bool an_overlap_is_sync(const struct pb_cache_info *info)
{
	for (unsigned int i = 0; i < info->overlap_count; i++)
		if (info->overlaps[i].o_sync)
			return true;
	return false;
}

static void set_cause(struct pb_cache_info *info, enum pb_cache_cause cause, bool likely)
{
	info->cause = cause;
	info->likely = likely;
}

/*
 * The cause is often inferred: a VMA records neither its open flags nor which mapping came first.
 */
static void find_x86_devmem_cause(struct probe *probe)
{
	struct pb_cache_info *info = probe->info;
	bool overlapped = find_overlaps(probe);

	find_bar(probe);
	if (info->type == PHYSBUF_CACHE_WRITE_COMBINING && info->basis == PB_BASIS_PAT)
		set_cause(info, PB_CAUSE_OVERLAP, !overlapped); /* /dev/mem never asks for WC */
	else if (info->pci[0])
		set_cause(info, PB_CAUSE_BAR, false);
	else if (info->mtrr >= 0)
		set_cause(info, PB_CAUSE_MTRR, false);
	else if (info->o_sync)
		set_cause(info, PB_CAUSE_O_SYNC, probe->plain);
	else if (probe->plain ? overlapped : an_overlap_is_sync(info))
		set_cause(info, PB_CAUSE_OVERLAP, !probe->plain);
	else if (!probe->plain)
		set_cause(info, PB_CAUSE_O_SYNC, true);
	else if (probe->mtrr.left_out)
		set_cause(info, PB_CAUSE_MTRR, true);
	else if (info->basis == PB_BASIS_PAT)
		set_cause(info, PB_CAUSE_OVERLAP, true); /* a mapping that no longer exists */
}

/* Without root the safety check cannot pass, but the world-readable maps can still show RAM. */
static void time_devmem(struct probe *probe)
{
	struct pb_cache_info *info = probe->info;

	if (!probe->query->may_read)
		info->ram = pb_is_reserved_ram(probe->query->root, info->physical.address,
					       info->physical.size);
	(void)try_timing(probe);
}

static void infer_x86_devmem_type(struct probe *probe)
{
	struct pb_cache_info *info = probe->info;

	/* System RAM is not listed, and keeps its own type whatever is asked for. */
	if (probe->has_pat && !probe->pat.entries && info->physical.address >= MIB) {
		set_type(info, PHYSBUF_CACHE_WRITE_BACK, PB_BASIS_PAT, PB_CAUSE_NONE);
		return;
	}
	if (probe->pat.entries)
		return;

	find_bar(probe);
	if (info->mtrr >= 0)
		set_type(info, PHYSBUF_CACHE_UNCACHED, PB_BASIS_MTRR, PB_CAUSE_MTRR);
	else if (info->pci[0] || surely_sync(probe))
		set_type(info, PHYSBUF_CACHE_UNCACHED, PB_BASIS_FILE, PB_CAUSE_NONE);
	else
		time_devmem(probe);
}

static void examine_arm_devmem(struct probe *probe)
{
	struct pb_cache_info *info = probe->info;
	int ram = pb_is_system_ram(probe->query->root, info->physical.address);

	/* Unlike arm64, a 32-bit kernel maps a no-map node as it does System RAM. */
	if (ram <= 0 && probe->arch == PB_ARCH_ARM)
		ram = pb_is_devicetree_ram(probe->query->root, info->physical.address);
	if (!ram) {
		find_bar(probe);
		set_type(info, PHYSBUF_CACHE_UNCACHED, PB_BASIS_FILE,
			 info->pci[0] ? PB_CAUSE_BAR : PB_CAUSE_DEVICE_MEMORY);
		return;
	}

	/* Normal non-cacheable memory is what ARM gives for write-combining. */
	info->ram = ram > 0;
	if (info->ram && surely_sync(probe))
		set_type(info, PHYSBUF_CACHE_WRITE_COMBINING, PB_BASIS_FILE, PB_CAUSE_O_SYNC);
	else if (info->ram && surely_plain(probe))
		set_type(info, PHYSBUF_CACHE_WRITE_BACK, PB_BASIS_FILE, PB_CAUSE_NONE);
	else if (try_timing(probe) && info->ram && pb_is_slow_cache(info->type))
		set_cause(info, PB_CAUSE_O_SYNC, true);
}

static void examine_devmem(struct probe *probe)
{
	struct pb_cache_info *info = probe->info;

	find_open_flags(probe);
	if (surely_sync(probe) || surely_plain(probe))
		info->asked = probe->plain ? PHYSBUF_CACHE_WRITE_BACK : PHYSBUF_CACHE_UNCACHED;
	if (probe->arch != PB_ARCH_X86) {
		examine_arm_devmem(probe);
		return;
	}

	if (!try_kernel_lists(probe))
		infer_x86_devmem_type(probe);
	if (pb_is_slow_cache(info->type))
		find_x86_devmem_cause(probe);
}

/* For a file that always asks for the same type, which only an earlier mapping can overrule. */
static void examine_fixed_type(struct probe *probe, enum physbuf_cache asked,
			       enum pb_cache_cause cause)
{
	struct pb_cache_info *info = probe->info;

	info->asked = asked;
	find_bar(probe);
	if (!try_kernel_lists(probe))
		set_type(info, asked, PB_BASIS_FILE, cause);
	if (info->type == asked)
		set_cause(info, cause == PB_CAUSE_DRIVER && info->pci[0] ? PB_CAUSE_BAR : cause,
			  false);
	else if (pb_is_slow_cache(info->type))
		set_cause(info, PB_CAUSE_OVERLAP, !find_overlaps(probe));
}

static void examine_uio(struct probe *probe)
{
	struct pb_uio_map map;

	if (!pb_uio_read_map(&map, probe->query->root, probe->backing.sysfs,
			     probe->vma->offset / pb_page_size()) &&
	    pb_uio_is_physical(&map, probe->info->io)) {
		probe->info->physical.address = map.address;
		probe->info->physical.size = probe->vma->end - probe->vma->start;
		examine_fixed_type(probe, PHYSBUF_CACHE_UNCACHED, PB_CAUSE_DRIVER);
	} else {
		(void)try_timing(probe);
	}
}

static void examine_udmabuf(struct probe *probe)
{
	struct pb_cache_info *info = probe->info;
	struct pb_udmabuf buffer;

	info->ram = true;
	find_open_flags(probe);
	if (!pb_udmabuf_read(&buffer, probe->query->root, probe->backing.sysfs)) {
		if (buffer.sync_always || surely_sync(probe))
			info->asked = buffer.sync_type;
		else if (surely_plain(probe))
			info->asked = PHYSBUF_CACHE_WRITE_BACK;
	}

	/* x86 gives System RAM its own type. Elsewhere a request for cached may not be met. */
	if (probe->arch != PB_ARCH_X86 && info->asked > PHYSBUF_CACHE_WRITE_BACK) {
		set_type(info, info->asked, PB_BASIS_FILE,
			 buffer.sync_always ? PB_CAUSE_DRIVER : PB_CAUSE_O_SYNC);
		if (info->type == PHYSBUF_CACHE_WRITE_COMBINING)
			info->cause = PB_CAUSE_WC_REQUESTED;
	} else if (!try_timing(probe) && probe->arch == PB_ARCH_X86) {
		set_type(info, PHYSBUF_CACHE_WRITE_BACK, PB_BASIS_FILE, PB_CAUSE_NONE);
	}
}

/* These exporters map RAM with the default, cached type, though as a PFN mapping. */
static void examine_dmabuf(struct probe *probe)
{
	struct pb_cache_info *info = probe->info;
	const char *root = probe->query->root;

	if (pb_find_exporter(info->exporter, sizeof(info->exporter), root, probe->query->pid,
			     probe->vma) &&
	    (!strcmp(info->exporter, "udmabuf") ||
	     pb_dma_heap_kind_of(root, info->exporter) != PB_DMA_HEAP_OTHER)) {
		info->ram = true;
		set_type(info, PHYSBUF_CACHE_WRITE_BACK, PB_BASIS_FILE, PB_CAUSE_NONE);
	} else {
		(void)try_timing(probe);
	}
}

static void examine(struct probe *probe)
{
	struct physbuf_extent at_offset = { probe->vma->offset,
					    probe->vma->end - probe->vma->start };

	switch (probe->backing.kind) {
	case PB_BACKING_PAGEABLE:
	case PB_BACKING_DAX:
		set_type(probe->info, PHYSBUF_CACHE_WRITE_BACK, PB_BASIS_FILE, PB_CAUSE_NONE);
		break;
	case PB_BACKING_DEVMEM:
		probe->info->physical = at_offset;
		examine_devmem(probe);
		break;
	case PB_BACKING_BAR:
		probe->info->physical = at_offset; /* the kernel adds the BAR's address to it */
		if (probe->backing.combining)
			examine_fixed_type(probe, PHYSBUF_CACHE_WRITE_COMBINING,
					   PB_CAUSE_WC_REQUESTED);
		else
			examine_fixed_type(probe, PHYSBUF_CACHE_UNCACHED, PB_CAUSE_BAR);
		break;
	case PB_BACKING_UIO:
		examine_uio(probe);
		break;
	case PB_BACKING_UDMABUF:
		examine_udmabuf(probe);
		break;
	case PB_BACKING_DMABUF:
		examine_dmabuf(probe);
		break;
	case PB_BACKING_DRIVER:
		(void)try_timing(probe);
		break;
	}
}

int pb_cache_find(struct pb_cache_info *info, const struct pb_cache_query *query)
{
	struct probe probe = { .info = info, .query = query, .vma = query->vma, .mtrr.index = -1 };
	struct pb_vma vma;
	int ret = 0;

	if (!probe.vma) {
		ret = pb_maps_find(&vma, query->root, query->pid, PB_MAPS,
				   (uintptr_t)query->address);
		probe.vma = &vma;
	}
	if (!ret && query->backing)
		probe.backing = *query->backing;
	else if (!ret)
		ret = pb_backing_of_vma(&probe.backing, query->root, query->pid, probe.vma);
	if (ret)
		return ret;

	probe.arch = query->arch == PB_ARCH_NATIVE ? NATIVE : query->arch;
	*info = (struct pb_cache_info){
		.backing = probe.backing.kind,
		.io = probe.backing.io,
		.ram = !probe.backing.io,
		.o_sync_fd = -1,
		.mtrr = -1,
	};
	examine(&probe);
	pb_write_evidence(info, probe.arch == PB_ARCH_X86,
			  probe.pat.entries ? probe.pat.name : NULL);
	return 0;
}

int pb_cache_classify(struct pb_memory *mem, struct pb_cache_query *query, int open_flags)
{
	struct pb_cache_info info;
	int ret;

	query->address = mem->data;
	query->has_open_flags = true;
	query->open_flags = open_flags;
	ret = pb_cache_find(&info, query);
	if (ret)
		return ret;
	mem->cache = info.type;
	memcpy(mem->cache_evidence, info.evidence, sizeof(mem->cache_evidence));
	mem->needs_sync = pb_needs_sync(PB_LIVE, info.type);
	mem->io = info.io;
	mem->ram = info.ram;
	return 0;
}

/*
 * DMA is always coherent on ACPI servers. A device tree declares coherence for each device, and the
 * device is not known here, so only a dma-coherent property on the root node counts. That no tree
 * is seen proves nothing: containers hide it, and old boards have none.
 */
bool pb_needs_sync(const char *root, enum physbuf_cache type)
{
#ifdef __x86_64__
	if (!*root)
		return false;
#endif
	return !pb_is_slow_cache(type) && !pb_has_acpi(root) &&
	       !pb_exists(root, "/proc/device-tree/dma-coherent");
}
