/* SPDX-License-Identifier: MIT */
/* A PCI device's BAR, through resourceN or resourceN_wc in sysfs. */
#include <string.h>

#include "base/error.h"
#include "source/file/mapped_file.h"
#include "system/privilege.h"

/* Each file has one cache type, so a demand for the other is a matter of naming its twin. */
static int check_cache(const struct pb_file *file, enum physbuf_cache wanted)
{
	const struct pb_backing *backing = &file->backing;

	if (wanted == PHYSBUF_CACHE_UNCACHED && backing->combining)
		return pb_fail(-EOPNOTSUPP,
			       "cache=uc does not go with %s, which is write-combining; "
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
		       "cache=wc does not go with %s, which is uncached; open %s/resource%u_wc",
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

	/* A BAR smaller than a page need not start one. */
	file->origin = file->bar.range.address % pb_page_size();
	file->capacity = file->bar.range.size;
	return check_cache(file, spec->cache);
}

static int refused(const struct pb_file *file, int error)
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
		       "the driver %s holds BAR %u of %s, and this kernel keeps such a range from "
		       "user space; map it through that driver's own device node, unbind it with "
		       "echo %s > /sys/bus/pci/drivers/%s/unbind, or boot with iomem=relaxed",
		       driver, backing->bar, backing->pci, backing->pci, driver);
}

static int finish(struct pb_file *file, struct pb_memory *mem)
{
	mem->locked = mem->fixed = true;
	return pb_places_add(&file->places, file->bar.range.address + file->offset, file->size);
}

const struct pb_file_kind pb_bar_kind = {
	.source = { .name = "file", .close = pb_file_close, .extent = pb_file_extent },
	.physical = true,
	.describe = describe,
	.refused = refused,
	.finish = finish,
};
