/* SPDX-License-Identifier: MIT */
/* The device calls, as far as they are the same for every driver. */
#include "device/device.h"

#include "thread/thread.h"

static int choose_ops(struct physbuf_device *device)
{
	const struct pb_pci_device *pci = &device->pci;

	if (!pci->driver[0] || !strcmp(pci->driver, PB_UIO_DRIVER))
		device->ops = &pb_sysfs_pci_ops;
	else if (!strcmp(pci->driver, PB_VFIO_DRIVER) && pci->iommu != PB_IOMMU_NONE)
		device->ops = &pb_vfio_pci_ops;
	else
		return pb_advise_binding(
			pb_fail(-EBUSY, "%s is bound to %s%s", pci->name, pci->driver,
				strcmp(pci->driver, PB_VFIO_DRIVER) != 0 ? "" :
									   " without an IOMMU"),
			pci);
	return 0;
}

int physbuf_device_open(struct physbuf_device **device, const char *pci)
{
	PB_DEFER_CANCEL();
	struct physbuf_device *created;
	int ret = pb_check_output(device) ?: pb_fork_init();

	if (ret)
		return ret;
	created = malloc(sizeof(*created));
	if (!created)
		return pb_fail(-ENOMEM, "out of memory for a device's handle");
	*created = (struct physbuf_device){ .fork_depth = pb_fork_depth(),
					    .config = -1,
					    .lock = PTHREAD_MUTEX_INITIALIZER };

	ret = pb_pci_read(&created->pci, PB_LIVE, pci) ?: choose_ops(created);
	if (ret) {
		free(created);
		return ret;
	}
	ret = created->ops->open(created) ?: pb_command_update(created, 0, 0);
	if (ret)
		physbuf_device_close(created);
	else
		*device = created;
	return ret;
}

/* Only vfio-pci makes the kernel wait for close before it removes or rebinds a device. */
static int read_driver(struct pb_pci_device *now, const struct physbuf_device *device)
{
	now->driver[0] = '\0';
	return pb_optional(pb_read_link(now->driver, sizeof(now->driver), PB_LIVE,
					PB_PCI_DEVICES "/%s/driver", device->pci.name));
}

static int check_present(const struct physbuf_device *device)
{
	struct pb_pci_device now;
	int ret = pb_command_update(device, 0, 0) ?: read_driver(&now, device);

	if (ret || !strcmp(now.driver, device->pci.driver))
		return ret;
	return pb_fail(-ENODEV,
		       "%s was opened with %s, and now has %s; close it, and open it again",
		       device->pci.name, pb_pci_driver(&device->pci), pb_pci_driver(&now));
}

static int check_handle(const struct physbuf_device *device)
{
	return pb_check_handle(device, "device", "drive it from the process that opened it");
}

static int open_bar(struct physbuf_device *device, unsigned int index, struct physbuf **registers)
{
	struct pb_bar bar = { 0 };
	struct physbuf *buf;
	int ret = index < PB_PCI_BARS ? pb_bar_read(&bar, PB_LIVE, device->pci.name, index) : 0;

	if (ret)
		return ret;
	if (!bar.memory)
		return pb_fail(-ENXIO,
			       "%s has no memory BAR %u; lspci -vv -s %s lists its BARs as regions",
			       device->pci.name, index, device->pci.name);
	ret = device->ops->bar(device, index, &buf);
	if (ret)
		return ret;

	/* Without a driver, nothing may have enabled the device. */
	ret = pb_command_update(device, PCI_COMMAND_MEMORY, 0);
	if (ret)
		physbuf_close(buf);
	else
		*registers = buf;
	return ret;
}

int physbuf_device_bar(struct physbuf_device *device, unsigned int bar, struct physbuf **registers)
{
	PB_DEFER_CANCEL();
	int ret = check_handle(device) ?: pb_check_output(registers) ?: check_present(device);

	if (ret)
		return ret;
	pthread_mutex_lock(&device->lock);
	ret = open_bar(device, bar, registers);
	pthread_mutex_unlock(&device->lock);
	return ret;
}

static int add_buffer(struct physbuf_device *device, struct physbuf *buf)
{
	struct pb_mapped_buffer *mapped;
	int ret;

	for (mapped = device->mapped; mapped; mapped = mapped->next)
		if (mapped->buf == buf)
			return 0;

	mapped = malloc(sizeof(*mapped));
	if (!mapped)
		return pb_fail(-ENOMEM, "out of memory for a device's mapping");
	ret = device->ops->map(device, buf);
	if (ret) {
		free(mapped);
		return ret;
	}
	*mapped = (struct pb_mapped_buffer){ device->mapped, physbuf_ref(buf) };
	device->mapped = mapped;
	return 0;
}

int physbuf_device_map(struct physbuf_device *device, struct physbuf *buf)
{
	PB_DEFER_CANCEL();
	int ret = check_handle(device) ?: pb_buffer_check(buf);

	ret = ret ?: pb_check_has_addresses(&buf->mem) ?: check_present(device);
	if (ret)
		return ret;
	pthread_mutex_lock(&device->lock);
	ret = add_buffer(device, buf) ?: pb_bus_master_on(device);
	pthread_mutex_unlock(&device->lock);
	return ret;
}

int physbuf_device_irq(struct physbuf_device *device, unsigned int vector, int *fd)
{
	PB_DEFER_CANCEL();
	int ret = check_handle(device) ?: pb_check_output(fd);

	if (ret)
		return ret;
	pthread_mutex_lock(&device->lock);
	ret = device->ops->irq(device, vector);
	pthread_mutex_unlock(&device->lock);
	if (ret < 0)
		return ret;
	*fd = ret;
	return 0;
}

static bool has_new_driver(const struct physbuf_device *device)
{
	struct pb_pci_device now;

	return !read_driver(&now, device) && now.driver[0] &&
	       strcmp(now.driver, device->pci.driver) != 0;
}

void physbuf_device_close(struct physbuf_device *device)
{
	PB_DEFER_CANCEL();

	if (!device)
		return;
	PB_KEEP_ERROR();

	/* A counter can go on without DMA, and a ring that tracks it must not believe it. */
	for (struct pb_mapped_buffer *mapped = device->mapped; mapped; mapped = mapped->next)
		mapped->buf->dma_stops++;

	/* Should this fail, what follows is still safe: map() has prepared for a killed process. */
	if (!pb_inherited(device) && device->bus_master && !has_new_driver(device))
		pb_command_update(device, 0, PCI_COMMAND_MASTER);
	device->ops->close(device, pb_inherited(device));

	for (struct pb_mapped_buffer *mapped = device->mapped, *next; mapped; mapped = next) {
		next = mapped->next;
		physbuf_close(mapped->buf);
		free(mapped);
	}
	free(device);
}
