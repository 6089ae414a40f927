/* SPDX-License-Identifier: MIT */
#include "source/cache/cache.h"

#include <stdio.h>

static PB_PRINTF(2, 3) void add(struct pb_cache_info *info, const char *format, ...)
{
	size_t used = strlen(info->evidence);
	va_list args;

	va_start(args, format);
	(void)vsnprintf(info->evidence + used, sizeof(info->evidence) - used, format, args);
	va_end(args);
}

static void add_file(struct pb_cache_info *info)
{
	static const char *const names[] = {
		[PB_BACKING_PAGEABLE] = "pageable memory",
		[PB_BACKING_DEVMEM] = "a mapping of /dev/mem",
		[PB_BACKING_DAX] = "device DAX",
		[PB_BACKING_BAR] = "a PCI resource file",
		[PB_BACKING_UIO] = "a UIO map",
		[PB_BACKING_UDMABUF] = "a u-dma-buf buffer",
		[PB_BACKING_DMABUF] = "a dma-buf",
		[PB_BACKING_DRIVER] = "a driver's mapping",
	};

	add(info, "it is %s", names[info->backing]);
	if (info->exporter[0])
		add(info, " from the exporter \"%s\"", info->exporter);
}

static void add_why_unknown(struct pb_cache_info *info, bool x86)
{
	add_file(info);
	if (info->backing != PB_BACKING_DEVMEM)
		add(info, ", whose type the kernel does not show");
	else if (x86)
		add(info, ", whose type shows only to root, in " PB_PAT_LIST);
	else
		add(info, ", whose type shows only to root");
	add(info, info->ram ? ", and it could not be timed" :
			      ", and what may not be RAM is not read to find out");
}

static void add_basis(struct pb_cache_info *info, bool x86, const char *pat_name)
{
	if (info->basis == PB_BASIS_TIMING)
		add(info, "a timed re-read takes %.0f ns", info->reread_ns);
	else if (info->basis == PB_BASIS_FILE)
		add_file(info);
	else if (info->basis == PB_BASIS_MTRR)
		add(info, "/proc/mtrr lists the range");
	else if (pat_name)
		add(info, "the kernel's PAT list says %s", pat_name);
	else if (info->basis == PB_BASIS_PAT)
		add(info, "the kernel's PAT list leaves it out, as it does System RAM");
	else
		add_why_unknown(info, x86);
}

static void add_overlap(struct pb_cache_info *info)
{
	const struct pb_overlap *first = info->overlaps;

	for (unsigned int i = info->overlap_count; i--;)
		if (info->overlaps[i].o_sync)
			first = &info->overlaps[i];

	if (info->overlap_count)
		add(info, "it overlaps a mapping in process %d (%s)", first->pid, first->command);
	else if (info->hidden_overlap)
		add(info, "it overlaps a mapping of a driver, or of a process that cannot be seen");
	else
		add(info, "it overlapped another mapping when it was made");
	if (info->overlap_count > 1)
		add(info, " and others");
}

static void add_cause(struct pb_cache_info *info)
{
	static const char *const causes[] = {
		[PB_CAUSE_O_SYNC] = "the file was opened with O_SYNC",
		[PB_CAUSE_MTRR] = "no write-back MTRR covers it",
		[PB_CAUSE_BAR] = "it is a BAR",
		[PB_CAUSE_DEVICE_MEMORY] = "ARM maps all but the kernel's RAM as Device memory",
		[PB_CAUSE_WC_REQUESTED] = "write-combining was asked for",
		[PB_CAUSE_DRIVER] = "its driver chose that type",
		[PB_CAUSE_TIMED] = ", which cannot tell uncached from write-combining",
	};

	if (info->cause != PB_CAUSE_TIMED)
		add(info, info->likely ? ", probably because " : ", because ");

	if (info->cause == PB_CAUSE_OVERLAP)
		add_overlap(info);
	else if (info->cause == PB_CAUSE_MTRR && info->mtrr >= 0)
		add(info, "MTRR %d is not write-back", info->mtrr);
	else if (info->cause == PB_CAUSE_BAR && info->pci[0])
		add(info, "it is BAR %u of %s", info->bar, info->pci);
	else
		add(info, "%s", causes[info->cause]);
}

void pb_write_evidence(struct pb_cache_info *info, bool x86, const char *pat_name)
{
	info->evidence[0] = '\0';
	add_basis(info, x86, pat_name);
	if (info->cause != PB_CAUSE_NONE)
		add_cause(info);
	if (info->asked && info->type && info->asked != info->type)
		add(info, ", though %s was asked for", pb_cache_name(info->asked));
}
