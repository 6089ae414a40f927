/* SPDX-License-Identifier: MIT */
#include <endian.h>

#include "device/device.h"

static int read_command(const struct physbuf_device *device, uint16_t *command)
{
	ssize_t got = pread(device->config, command, sizeof(*command),
			    device->config_offset + PCI_COMMAND);

	if (got < 0 && errno != ENODEV)
		return pb_fail(-errno, "cannot read the command register of %s: %m",
			       device->pci.name);
	if (got < 0)
		return pb_fail(-ENODEV,
			       "%s has been removed; close it, and open it again once it is back",
			       device->pci.name);
	/* A device that does not answer reads as all ones, and some of these bits are always 0. */
	if (got != sizeof(*command) || *command == UINT16_MAX)
		return pb_fail(-ENODEV,
			       "%s does not answer, as after a removal or a reload of its FPGA; "
			       "close it, then run as root: echo 1 > " PB_PCI_DEVICES
			       "/%s/remove; echo 1 > /sys/bus/pci/rescan",
			       device->pci.name, device->pci.name);
	*command = le16toh(*command);
	return 0;
}

static int write_command(const struct physbuf_device *device, uint16_t command)
{
	command = htole16(command);
	if (pwrite(device->config, &command, sizeof(command),
		   device->config_offset + PCI_COMMAND) == sizeof(command))
		return 0;
	return pb_fail(-errno, "cannot write the command register of %s: %m%s", device->pci.name,
		       errno == EPERM ? "; kernel lockdown forbids that even to root, so bind the "
					"device to vfio-pci, or boot without Secure Boot" :
					"");
}

int pb_command_update(const struct physbuf_device *device, uint16_t set, uint16_t clear)
{
	uint16_t command, wanted;
	int ret = read_command(device, &command);

	if (ret)
		return ret;
	wanted = (uint16_t)((command | set) & ~clear);
	if (wanted == command)
		return 0;

	/* The read's completion cannot pass the device's earlier writes, so those have arrived. */
	return write_command(device, wanted) ?: read_command(device, &command);
}

int pb_bus_master_on(struct physbuf_device *device)
{
	device->bus_master = true; /* a failure may come after the write */
	return pb_command_update(device, PCI_COMMAND_MASTER, 0);
}
