/* SPDX-License-Identifier: MIT */
/* A PCI device's BAR, through resourceN or resourceN_wc in sysfs. */
#include "source/file/mapped_file.h"

/* Each file has a fixed cache type, so the fix for a mismatch is to open the other file. */
static int check_cache(const struct pb_file *file, enum physbuf_cache wanted)
{
	const struct pb_backing *backing = &file->backing;

	if (wanted == PHYSBUF_CACHE_UNCACHED && backing->combining)
		return pb_fail(-EOPNOTSUPP,
			       "cache=uc conflicts with %s, which is write-combining; "
			       "open %s/resource%u",
			       file->name, backing->sysfs, backing->bar);
	if (wanted != PHYSBUF_CACHE_WRITE_COMBINING || backing->combining)
		return 0;
	if (!file->bar.prefetchable)
		return pb_fail(-EOPNOTSUPP,
			       "BAR %u of %s is not prefetchable, so the kernel offers no "
			       "write-combining mapping of it; leave cache= out",
			       backing->bar, backing->pci);
	return pb_fail(-EOPNOTSUPP,
		       "cache=wc conflicts with %s, which is uncached; open %s/resource%u_wc",
		       file->name, backing->sysfs, backing->bar);
}

static int describe(struct pb_file *file, const struct pb_spec *spec)
{
	const struct pb_backing *backing = &file->backing;
	int ret = pb_bar_read(&file->bar, file->root, backing->pci, backing->bar);

	if (ret)
		return ret;
	if (!file->bar.memory)
		return pb_fail(-ENODEV,
			       "BAR %u of %s is I/O ports, which cannot be mapped; "
			       "lspci -v -s %s lists its memory BARs",
			       backing->bar, backing->pci, backing->pci);
	if (!file->bar.range.size)
		return pb_fail(-ENXIO,
			       "BAR %u of %s has been given no address; boot with pci=realloc, or "
			       "turn on above-4G decoding in the firmware",
			       backing->bar, backing->pci);

	/* A BAR that is smaller than a page can start in the middle of one. */
	file->origin = file->bar.range.address % pb_page_size();
	file->capacity = file->bar.range.size;
	return check_cache(file, spec->cache);
}

static int mmap_error(const struct pb_file *file, int error)
{
	const struct pb_backing *backing = &file->backing;
	char driver[NAME_MAX + 1];

	if (error == -EPERM && pb_locked_down(file->root) != PB_NO)
		return pb_fail(
			error,
			"cannot map BAR %u of %s, which kernel lockdown forbids even to root; "
			"use the device's own driver or VFIO, or boot without Secure Boot "
			"and lockdown=",
			backing->bar, backing->pci);
	if (error != -EINVAL ||
	    pb_read_link(driver, sizeof(driver), file->root, "%s/driver", backing->sysfs))
		return 0;
	return pb_fail(-EBUSY,
		       "the driver %s holds BAR %u of %s, and this kernel hides such a range from "
		       "user space; map it through that driver's own device node, unbind it with "
		       "echo %s > /sys/bus/pci/drivers/%s/unbind, or boot with iomem=relaxed",
		       driver, backing->bar, backing->pci, backing->pci, driver);
}

static int locate(struct pb_file *file)
{
	/* In /proc/PID/maps, the kernel has already added the BAR's address to the offset. */
	uint64_t base = file->wrapped ? 0 : file->bar.range.address;

	return pb_extent_table_add(&file->extents, base + file->offset, file->size);
}

const struct pb_file_kind pb_bar_kind = {
	.physical = true,
	.describe = describe,
	.mmap_error = mmap_error,
	.locate = locate,
};
