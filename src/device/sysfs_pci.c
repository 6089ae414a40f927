/* SPDX-License-Identifier: MIT */
/* A device that uio_pci_generic or no driver has. Its files in sysfs give access to it. */
#include "device/device.h"

struct sysfs_device {
	struct pb_lock lock; /* on the config file, against other handles */
	int uio;	     /* /dev/uioN, or -1 until it is needed */
};

static int cannot_open(const char *path)
{
	return pb_fail(-errno, "cannot open %s: %m; %s", path, pb_device_open_remedy());
}

static int sysfs_open(struct physbuf_device *device)
{
	struct sysfs_device *sysfs = device->state = malloc(sizeof(*sysfs));
	char path[PATH_MAX];
	int ret;

	if (!sysfs)
		return pb_fail(-ENOMEM, "out of memory for a device's handle");
	*sysfs = (struct sysfs_device){ .lock = { .size = PCI_CFG_SPACE_SIZE, .fd = -1 },
					.uio = -1 };

	ret = pb_path(path, PB_LIVE, PB_PCI_DEVICES "/%s/config", device->pci.name);
	if (ret)
		return ret;
	device->config = PB_CLOFORK(open(path, O_RDWR | O_CLOEXEC));
	if (device->config < 0)
		return cannot_open(path);

	ret = pb_lock_take(&sysfs->lock, device->config, NULL);
	if (ret == -EBUSY)
		return pb_fail(ret,
			       "%s is open already, in this process or another; close it there "
			       "(fuser -v %s lists processes)",
			       device->pci.name, path);
	return ret;
}

static void sysfs_close(struct physbuf_device *device, bool inherited)
{
	struct sysfs_device *sysfs = device->state;

	if (!sysfs)
		return;
	/* This turns bus mastering off, so it must not come after the next owner has the lock. */
	if (sysfs->uio >= 0 && !inherited)
		pb_close(sysfs->uio);
	pb_lock_release(&sysfs->lock);
	if (device->config >= 0 && !inherited)
		pb_close(device->config);
	free(sysfs);
}

/*
 * Not through /dev/uioN: the mapping would keep that open, and whenever it ended it would stop the
 * DMA of the next owner. The lock is shared, so that another process can track a counter.
 */
static int sysfs_bar(struct physbuf_device *device, unsigned int bar, struct physbuf **registers)
{
	return physbuf_openf(registers,
			     "file:" PB_PCI_DEVICES "/%s/resource%u,nonexclusive,cuda=off",
			     device->pci.name, bar);
}

/*
 * uio_pci_generic turns bus mastering off when its node is closed, as it is when the process dies.
 * So only a handle that runs the device opens the node, and one that merely reads registers does
 * not.
 */
static int open_uio(struct physbuf_device *device)
{
	struct sysfs_device *sysfs = device->state;
	char path[PATH_MAX];

	if (sysfs->uio >= 0)
		return 0;

	PB_DIR dir = pb_dir_open(PB_LIVE, PB_PCI_DEVICES "/%s/uio", device->pci.name);

	if (!pb_dir_next(&dir))
		return pb_optional(dir.error) ?:
						pb_fail(-ENODEV,
							"%s has left " PB_UIO_DRIVER "; close it, and open it again",
							device->pci.name);
	if (pb_path(path, PB_LIVE, "/dev/%s", dir.name))
		return -ENAMETOOLONG;
	sysfs->uio = PB_CLOFORK(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
	return sysfs->uio < 0 ? cannot_open(path) : 0;
}

/* Pages in /dev/shm outlive the process too, but are swapped and migrated once its pin is gone. */
static int check_outlives_process(const struct physbuf_device *device, const struct physbuf *buf)
{
	struct pb_backing backing = { 0 };
	struct stat file = { 0 };
	int ret;

	if (buf->mem.fixed)
		return 0;
	ret = buf->mem.fd < 0 ? 0 : pb_backing_of_fd(&backing, &file, PB_LIVE, buf->mem.fd);
	if (ret || (backing.in_memory && backing.page_size > pb_page_size() && file.st_nlink))
		return ret;
	ret = pb_fail(-EOPNOTSUPP,
		      "%s has no driver to stop it if this process is killed, and the kernel would "
		      "then reuse the pages of this %s buffer; use reserved memory, DAX or named "
		      "huge pages, or bind the device to " PB_VFIO_DRIVER " or " PB_UIO_DRIVER,
		      device->pci.name, physbuf_source(buf));
	return pb_advise_binding(ret, &device->pci);
}

/* This pins the pages, and finds any that the device cannot reach before it may start. */
static int check_extents(const struct physbuf_device *device, struct physbuf *buf)
{
	struct physbuf_extent extent;

	for (size_t offset = 0; offset < buf->mem.size; offset += (size_t)extent.size) {
		int ret = physbuf_bus_extent(buf, device->pci.name, offset, &extent);

		if (ret == -EOPNOTSUPP && device->pci.iommu == PB_IOMMU_TRANSLATED)
			return pb_advise_binding(ret, &device->pci);
		if (ret)
			return ret;
	}
	return 0;
}

static int sysfs_map(struct physbuf_device *device, struct physbuf *buf)
{
	if (device->pci.driver[0])
		return check_extents(device, buf) ?: open_uio(device);
	return check_outlives_process(device, buf) ?: check_extents(device, buf);
}

static int sysfs_irq(struct physbuf_device *device, unsigned int vector)
{
	const struct sysfs_device *sysfs = device->state;
	uint32_t count;
	int ret;

	if (!device->pci.driver[0]) {
		ret = pb_fail(-EOPNOTSUPP,
			      "%s has no driver to receive its interrupts; poll its registers, or "
			      "bind it to " PB_VFIO_DRIVER " or " PB_UIO_DRIVER,
			      device->pci.name);
		return pb_advise_binding(ret, &device->pci);
	}
	if (vector)
		return pb_fail(-ENXIO,
			       "%s has no vector %u, as " PB_UIO_DRIVER " offers only the legacy "
			       "interrupt; use vector 0, or bind it to " PB_VFIO_DRIVER " for MSI",
			       device->pci.name, vector);
	ret = open_uio(device);
	if (ret)
		return ret;

	if (read(sysfs->uio, &count, sizeof(count)) < 0 && errno != EAGAIN)
		return pb_fail(errno == EIO ? -ENXIO : -ENODEV,
			       "%s has no legacy interrupt, or has left " PB_UIO_DRIVER
			       "; open it again, or bind it to " PB_VFIO_DRIVER " for MSI",
			       device->pci.name);
	/* The driver sets this bit at each interrupt. */
	return pb_command_update(device, 0, PCI_COMMAND_INTX_DISABLE) ?: sysfs->uio;
}

const struct pb_device_ops pb_sysfs_pci_ops = {
	.open = sysfs_open,
	.close = sysfs_close,
	.bar = sysfs_bar,
	.map = sysfs_map,
	.irq = sysfs_irq,
};
