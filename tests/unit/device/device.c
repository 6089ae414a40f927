// SPDX-License-Identifier: MIT
/* What needs no device. guest/device.sh has the rest. */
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
