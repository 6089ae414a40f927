/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#include <linux/pci_regs.h>

#define DEVICE PB_PCI_DEVICES "/%s"

#define IORESOURCE_MEM 0x200
#define IORESOURCE_PREFETCH 0x2000
#define IORESOURCE_UNSET 0x20000000

/* Returns 1 if VFIO owns any device of the group, since all of them then share its domain. */
static int group_has_vfio(const char *root, const char *name)
{
	PB_DIR dir = pb_dir_open(root, DEVICE "/iommu_group/devices", name);

	while (pb_dir_next(&dir)) {
		char driver[64] = "";

		dir.error = pb_optional(
			pb_read_link(driver, sizeof(driver), root, DEVICE "/driver", dir.name));
		if (strstr(driver, "vfio"))
			return 1;
	}
	return pb_optional(dir.error);
}

static int read_iommu(struct pb_pci_device *device, const char *root)
{
	char group[16], label[32] = "";
	int ret = pb_read_link(group, sizeof(group), root, DEVICE "/iommu_group", device->name);

	if (ret)
		return pb_optional(ret);
	device->iommu_group = (int)strtol(group, NULL, 10);

	/* VFIO's no-IOMMU mode creates a fake group for a device that has no IOMMU. */
	ret = pb_optional(
		pb_read_line(label, sizeof(label), root, DEVICE "/iommu_group/name", device->name));
	if (ret || !strcmp(label, "vfio-noiommu"))
		return ret;

	strcpy(device->iommu_type, "unknown");
	ret = pb_optional(pb_read_line(device->iommu_type, sizeof(device->iommu_type), root,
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

	ret = pb_optional(
		pb_read_line(node, sizeof(node), root, DEVICE "/numa_node", device->name));
	if (ret)
		return ret;
	if (node[0] >= '0' && node[0] <= '9')
		device->node = (int)MIN(strtol(node, NULL, 10), INT_MAX);

	ret = pb_optional(pb_read_link(device->driver, sizeof(device->driver), root,
				       DEVICE "/driver", device->name));
	return ret ? ret : read_iommu(device, root);
}

enum pb_answer pb_pci_bus_master(const char *root, const char *directory, const char *name)
{
	char path[PATH_MAX];
	uint8_t command[2];
	int fd = pb_path(path, root, "%s/%s/config", directory, name) ?:
			 PB_CLOFORK(open(path, O_RDONLY | O_CLOEXEC));
	bool known = fd >= 0 && pread(fd, command, sizeof(command), PCI_COMMAND) == sizeof(command);

	if (fd >= 0)
		pb_close(fd);
	/* A device that does not answer reads as all ones. */
	if (!known || command[1] == UINT8_MAX)
		return PB_UNKNOWN;
	return command[0] & PCI_COMMAND_MASTER ? PB_YES : PB_NO;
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

int pb_bar_parse(struct pb_bar *bar, const char *text, unsigned int index)
{
	uint64_t start, end, flags;

	for (unsigned int i = 0; i < index; i++)
		text = pb_next_line(text);
	if (!pb_scan_number(&text, 16, &start) || !pb_scan_number(&text, 16, &end) ||
	    !pb_scan_number(&text, 16, &flags) || end < start)
		return pb_fail(-EINVAL, "the device's resource file has no line for BAR %u", index);

	bar->index = index;
	bar->range.address = start;
	bar->range.size = start && !(flags & IORESOURCE_UNSET) ? end - start + 1 : 0;
	bar->memory = flags & IORESOURCE_MEM;
	bar->prefetchable = flags & IORESOURCE_PREFETCH;
	return 0;
}

int pb_bar_read(struct pb_bar *bar, const char *root, const char *pci, unsigned int index)
{
	PB_AUTO_FREE char *text = NULL;

	(void)snprintf(bar->pci, sizeof(bar->pci), "%.*s", PB_PCI_NAME_SIZE - 1, pci);
	return pb_read_file(&text, NULL, root, PB_PCI_DEVICES "/%s/resource", pci) ?:
		       pb_bar_parse(bar, text, index);
}

bool pb_bar_find(struct pb_bar *bar, const char *root, struct physbuf_extent range)
{
	PB_DIR dir = pb_dir_open(root, PB_PCI_DEVICES);

	while (pb_dir_next(&dir))
		for (unsigned int i = 0; i < PB_PCI_BARS; i++)
			if (!pb_bar_read(bar, root, dir.name, i) && bar->memory &&
			    pb_extents_overlap(bar->range, range))
				return true;
	return false;
}
