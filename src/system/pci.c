/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#include <stdlib.h>
#include <string.h>

#define DEVICE "/sys/bus/pci/devices/%s"

/* A missing file means that the feature is absent. Any other failure must be reported. */
static int optional(int ret)
{
	return ret == -ENOENT ? 0 : ret;
}

/* Returns 1 if VFIO owns any device of the group, since all of them then share its domain. */
static int group_has_vfio(const char *root, const char *name)
{
	const struct dirent *entry;
	DIR *dir;
	int ret = pb_open_dir(&dir, root, DEVICE "/iommu_group/devices", name);

	if (ret)
		return optional(ret);
	while (!ret && (entry = readdir(dir))) {
		char driver[64] = "";

		ret = optional(pb_read_link(driver, sizeof(driver), root, DEVICE "/driver",
					    entry->d_name));
		if (strstr(driver, "vfio"))
			ret = 1;
	}
	pb_close_dir(dir);
	return ret;
}

static int read_iommu(struct pb_pci_device *device, const char *root)
{
	char group[16], label[32] = "";
	int ret = pb_read_link(group, sizeof(group), root, DEVICE "/iommu_group", device->name);

	if (ret)
		return optional(ret);
	device->iommu_group = (int)strtol(group, NULL, 10);

	/* VFIO's no-IOMMU mode creates a fake group for a device that has no IOMMU. */
	ret = optional(
		pb_read_line(label, sizeof(label), root, DEVICE "/iommu_group/name", device->name));
	if (ret || !strcmp(label, "vfio-noiommu"))
		return ret;

	strcpy(device->iommu_type, "unknown");
	ret = optional(pb_read_line(device->iommu_type, sizeof(device->iommu_type), root,
				    DEVICE "/iommu_group/type", device->name));
	if (!ret)
		ret = strstr(device->driver, "vfio") ? 1 : group_has_vfio(root, device->name);
	if (ret < 0)
		return ret;

	if (ret)
		device->iommu = PB_IOMMU_VFIO;
	else if (!strcmp(device->iommu_type, "identity"))
		device->iommu = PB_IOMMU_IDENTITY;
	else
		device->iommu = PB_IOMMU_TRANSLATED;
	return 0;
}

int pb_pci_read(struct pb_pci_device *device, const char *root, const char *name)
{
	char node[16] = "-1";
	int ret;

	*device = (struct pb_pci_device){ .node = -1, .iommu_group = -1 };
	ret = pb_parse_pci_name(name, device->name);
	if (ret)
		return ret;
	if (!pb_exists(root, DEVICE, device->name))
		return pb_fail(-ENODEV, "there is no PCI device %s; lspci -D lists them",
			       device->name);

	ret = optional(pb_read_line(node, sizeof(node), root, DEVICE "/numa_node", device->name));
	if (ret)
		return ret;
	if (node[0] >= '0' && node[0] <= '9')
		device->node = (int)MIN(strtol(node, NULL, 10), INT_MAX);

	ret = optional(pb_read_link(device->driver, sizeof(device->driver), root, DEVICE "/driver",
				    device->name));
	return ret ? ret : read_iommu(device, root);
}

/* "2.5 GT/s PCIe", "16" or "Unknown". Not strtod(), which follows the application's locale. */
static double read_number(const char *root, const char *name, const char *file)
{
	char line[32], *end;
	unsigned long whole;

	if (pb_read_line(line, sizeof(line), root, DEVICE "/%s", name, file))
		return 0;
	whole = strtoul(line, &end, 10);
	if (whole >= 255) /* the width of a link that is down */
		return 0;
	if (end[0] == '.' && end[1] >= '0' && end[1] <= '9')
		return (double)whole + (end[1] - '0') / 10.0;
	return (double)whole;
}

void pb_pci_read_link(struct pb_pci_link *link, const char *root,
		      const struct pb_pci_device *device)
{
	link->speed = read_number(root, device->name, "current_link_speed");
	link->max_speed = read_number(root, device->name, "max_link_speed");
	link->width = (unsigned int)read_number(root, device->name, "current_link_width");
	link->max_width = (unsigned int)read_number(root, device->name, "max_link_width");
}

unsigned int pb_pci_generation(double speed)
{
	unsigned int generation = speed >= 5 ? 2 : speed > 0;

	/* 2.5, 5 and 8 GT/s, and from there it doubles. */
	for (unsigned int next = 8; speed >= next; next *= 2)
		generation++;
	return generation;
}
