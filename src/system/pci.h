/* SPDX-License-Identifier: MIT */
/* What sysfs says about a PCI device. */
#pragma once

#include "base/name.h"

enum pb_iommu {
	PB_IOMMU_NONE,	     /* there is none in front of the device */
	PB_IOMMU_IDENTITY,   /* it passes addresses through */
	PB_IOMMU_TRANSLATED, /* by the kernel's DMA domain, or one of unknown type */
	PB_IOMMU_VFIO,	     /* by a VFIO container, whatever the default domain is */
};

struct pb_pci_device {
	char name[PB_PCI_NAME_SIZE];
	char driver[64]; /* "" if none is bound */
	int node;	 /* -1 if unknown */
	enum pb_iommu iommu;
	int iommu_group;     /* -1 if there is none */
	char iommu_type[16]; /* the group's default domain, such as "DMA-FQ"; "" without a group */
};

/* Speeds are GT/s for one lane, and widths are lanes. 0 is unknown. */
struct pb_pci_link {
	double speed, max_speed;
	unsigned int width, max_width;
};

/* pb_pci_read() - Describe @name, in any form that pb_parse_pci_name() accepts; or -ENODEV. */
int pb_pci_read(struct pb_pci_device *device, const char *root, const char *name);

/* pb_pci_read_link() - Read the link of a device that pb_pci_read() found. */
void pb_pci_read_link(struct pb_pci_link *link, const char *root,
		      const struct pb_pci_device *device);

/* pb_pci_generation() - Return the PCIe generation for @speed, or 0 if that is unknown. */
unsigned int pb_pci_generation(double speed);
