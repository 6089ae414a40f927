/* SPDX-License-Identifier: MIT */
/* A PCI device that the application drives: its registers, interrupts and bus mastering. */
#pragma once

#include <linux/pci_regs.h>

#include "buffer/buffer.h"

/* A reference to a buffer that the device may access. */
struct pb_mapped_buffer {
	struct pb_mapped_buffer *next;
	struct physbuf *buf;
};

struct physbuf_device {
	const struct pb_device_ops *ops;
	void *state;		  /* private to @ops */
	struct pb_pci_device pci; /* as it was at open */
	unsigned int fork_depth;  /* of the process that opened it */

	int config; /* configuration space is in this file, which @ops opens and closes */
	off_t config_offset;

	pthread_mutex_t lock; /* guards @state, the command register, and the fields below */
	struct pb_mapped_buffer *mapped;
	bool bus_master; /* this handle has turned it on */
};

/*
 * What differs between drivers. The caller has checked the arguments, and that the device exists.
 */
struct pb_device_ops {
	/* Take the device for this handle alone. close() follows, even after a failure. */
	int (*open)(struct physbuf_device *device);

	/* In a forked child (@inherited), the descriptors are closed already. */
	void (*close)(struct physbuf_device *device, bool inherited);

	/* Map a memory BAR. */
	int (*bar)(struct physbuf_device *device, unsigned int bar, struct physbuf **registers);

	/* Give @buf bus addresses at which DMA does no harm, even if the process is killed. */
	int (*map)(struct physbuf_device *device, struct physbuf *buf);

	/* Enable or unmask an interrupt, and return its descriptor. */
	int (*irq)(struct physbuf_device *device, unsigned int vector);
};

extern const struct pb_device_ops pb_vfio_pci_ops;  /* vfio_pci.c */
extern const struct pb_device_ops pb_sysfs_pci_ops; /* sysfs_pci.c: uio_pci_generic, or no driver */

/* pb_device_open_remedy() - What to do about the errno of opening one of a device's files. */
static inline const char *pb_device_open_remedy(void)
{
	return errno == EMFILE ? "raise ulimit -n" :
				 "run as root, or grant access as physbuf-deploy(7) shows";
}

/* bind.c: binding to vfio-pci, or to uio_pci_generic if the device is behind no IOMMU. */

/* pb_add_bind_commands() - Append the line of shell with which root binds @pci. */
void pb_add_bind_commands(struct pb_strbuf *text, const struct pb_pci_device *pci);

/* pb_advise_binding() - End the message of @error with that line, and return @error. */
int pb_advise_binding(int error, const struct pb_pci_device *pci);

/* pci_command.c: the command register. */

/* pb_command_update() - Set and clear PCI_COMMAND_* bits. -ENODEV if the device has gone away. */
int pb_command_update(const struct physbuf_device *device, uint16_t set, uint16_t clear);

/* pb_bus_master_on() - Let the device start DMA and send MSIs, until it is closed. */
int pb_bus_master_on(struct physbuf_device *device);
