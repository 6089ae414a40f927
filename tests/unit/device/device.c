// SPDX-License-Identifier: MIT
/* What needs no device. guest/device.sh has the rest. */
#include "device/device.h"
#include "support/check.h"

Test(device, bad_arguments_are_named)
{
	struct physbuf_device *device = NULL;
	struct physbuf *registers;
	int fd;

	assert_fails(physbuf_device_open(NULL, "ffff:ff:1f.7"), -EINVAL, "output pointer");
	assert_fails(physbuf_device_open(&device, NULL), -EINVAL, "NULL");
	assert_fails(physbuf_device_open(&device, "../ffff:ff:1f.7"), -EINVAL, "not a PCI address");
	assert_fails(physbuf_device_open(&device, "ffff:ff:1f.7"), -ENODEV, "lspci");
	cr_assert_null(device);

	assert_fails(physbuf_device_bar(NULL, 0, &registers), -EINVAL, "the device is NULL");
	assert_fails(physbuf_device_map(NULL, NULL), -EINVAL, "the device is NULL");
	assert_fails(physbuf_device_irq(NULL, 0, &fd), -EINVAL, "the device is NULL");
	physbuf_device_close(NULL);
}

#define CARD "ffff:ff:1f.7"
#define OVERRIDE(driver)                                                                   \
	"run as root: modprobe " driver " && echo " driver " > /sys/bus/pci/devices/" CARD \
	"/driver_override && "
#define UNBIND "echo " CARD " > /sys/bus/pci/devices/" CARD "/driver/unbind && "
#define PROBE "echo " CARD " > /sys/bus/pci/drivers_probe"

Test(device, errors_give_the_commands_that_bind_a_card)
{
	struct physbuf_device device = { .pci = { .name = CARD, .iommu = PB_IOMMU_TRANSLATED } };
	struct physbuf *buf;

	assert_ok(physbuf_open(&buf, "anon:4K"));
	assert_fails(pb_sysfs_pci_ops.map(&device, buf), -EOPNOTSUPP, OVERRIDE("vfio-pci") PROBE);
	physbuf_close(buf);

	device.pci.iommu = PB_IOMMU_NONE;
	assert_fails(pb_sysfs_pci_ops.irq(&device, 0), -EOPNOTSUPP,
		     OVERRIDE("uio_pci_generic") PROBE);

	strcpy(device.pci.driver, "pci-stub");
	assert_fails(pb_advise_binding(pb_fail(-EBUSY, "it is bound"), &device.pci), -EBUSY,
		     OVERRIDE("uio_pci_generic") UNBIND PROBE);
}
