/* SPDX-License-Identifier: MIT */
/* The commands that give a device to a driver that leaves it to user space. */
#include "device/device.h"

void pb_add_bind_commands(struct pb_strbuf *text, const struct pb_pci_device *pci)
{
	const char *driver = pci->iommu == PB_IOMMU_NONE ? PB_UIO_DRIVER : PB_VFIO_DRIVER;

	pb_strbuf_addf(text, "modprobe %s && echo %s > " PB_PCI_DEVICES "/%s/driver_override && ",
		       driver, driver, pci->name);
	if (pci->driver[0])
		pb_strbuf_addf(text, "echo %s > " PB_PCI_DEVICES "/%s/driver/unbind && ", pci->name,
			       pci->name);
	pb_strbuf_addf(text, "echo %s > /sys/bus/pci/drivers_probe", pci->name);
}

int pb_advise_binding(int error, const struct pb_pci_device *pci)
{
	struct pb_strbuf commands = { 0 };

	pb_add_bind_commands(&commands, pci);
	pb_append_message("; to %s, run as root: %s",
			  pci->driver[0] ? "take it from that driver" : "bind it",
			  pb_strbuf_string(&commands));
	pb_strbuf_free(&commands);
	return error;
}
