/* SPDX-License-Identifier: MIT */
/* Device DAX: cacheable RAM with struct pages, which the kernel neither uses nor migrates. */

#include "source/file/mapped_file.h"

static int check_mode(const struct pb_dax *dax, const char *name)
{
	if (!strcmp(dax->driver, "kmem"))
		return pb_fail(-EBUSY,
			       "%s is in system-ram mode, so the kernel uses its memory; run "
			       "daxctl reconfigure-device --force --mode=devdax %s",
			       name, name);
	if (!dax->size)
		return pb_fail(-ENXIO,
			       "%s has a size of 0; run daxctl reconfigure-device --size=SIZE %s",
			       name, name);
	if (!dax->driver[0])
		return pb_fail(-ENXIO,
			       "%s has no driver; run modprobe device_dax, then "
			       "daxctl enable-device %s",
			       name, name);
	return 0;
}

int pb_dax_absent(const char *root, const char *path)
{
	const char *name = pb_basename(path);
	char sysfs[PATH_MAX];
	struct pb_dax dax;

	if (!pb_path(sysfs, PB_DAX_DEVICES, "/%s", name) && !pb_dax_read(&dax, root, sysfs)) {
		int ret = check_mode(&dax, name);

		if (ret)
			return ret;
		return pb_fail(-ENOENT,
			       "%s is not the node of DAX device %s; use dax:/dev/%s, and in a "
			       "container pass that device in",
			       path, name, name);
	}
	if (pb_exists(root, "%s", path))
		return pb_fail(
			-ENODEV,
			"%s is not a DAX character device; open it with file:, or see physbuf "
			"doctor for how to convert it",
			path);
	return pb_fail(
		-ENOENT,
		"there is no DAX device %s; physbuf doctor lists them, and "
		"\"physbuf reserve SIZE --dax\" prints the boot parameter, and the set-up to "
		"run after the reboot",
		path);
}

static const struct pb_file_range *range_at(const struct pb_file_range *ranges, size_t count,
					    uint64_t offset)
{
	for (size_t i = 0; i < count; i++)
		if (offset - ranges[i].offset < ranges[i].physical.size)
			return &ranges[i];
	return NULL;
}

static int locate(struct pb_file *file)
{
	uint64_t offset = file->offset, size = file->size;
	const char *sysfs = file->backing.sysfs;
	struct pb_file_range *ranges;
	size_t count;
	int ret = pb_dax_read_ranges(&ranges, &count, file->root, sysfs);

	if (ret == -EACCES)
		return pb_fail(
			-EPERM,
			"only root may read the addresses in %s; open it as root, or grant them to a group with the udev rule in physbuf-deploy(7)",
			sysfs);
	if (ret)
		return ret;

	while (size && !ret) {
		const struct pb_file_range *range = range_at(ranges, count, offset);
		uint64_t into, taken;

		if (!range) {
			ret = pb_fail(-EFAULT, "%s has no memory at offset %" PRIu64 "; map less",
				      sysfs, offset);
			break;
		}
		into = offset - range->offset;
		taken = MIN(size, range->physical.size - into);
		ret = pb_extent_table_add(&file->extents, range->physical.address + into, taken);
		offset += taken;
		size -= taken;
	}
	free(ranges);
	return ret;
}

static int describe(struct pb_file *file, const struct pb_spec *spec)
{
	int ret = pb_dax_read(&file->dax, file->root, file->backing.sysfs);

	(void)spec;
	if (ret)
		return ret;
	file->align = MAX(pb_clamp_size(file->dax.align), pb_page_size());
	file->capacity = pb_round_down(file->dax.size, file->align);
	file->node = file->dax.node;
	return check_mode(&file->dax, pb_basename(file->backing.sysfs));
}

static int describe_wrapped(struct pb_file *file)
{
	file->backing.has_size = !pb_dax_read(&file->dax, file->root, file->backing.sysfs);
	file->backing.size = file->dax.size;
	return 0;
}

const struct pb_file_kind pb_dax_kind = {
	.name = "dax",
	.physical = true,
	.describe = describe,
	.describe_wrapped = describe_wrapped,
	.locate = locate,
};
