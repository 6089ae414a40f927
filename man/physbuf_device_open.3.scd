physbuf_device_open(3)

# NAME

physbuf_device_open, physbuf_device_bar, physbuf_device_map, physbuf_device_irq, physbuf_device_close - drive a PCI device from user space

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_device_open(struct physbuf_device \*\**_device_*, const char \**_pci_*);*

*int physbuf_device_bar(struct physbuf_device \**_device_*, unsigned int* _bar_*, struct physbuf \*\**_registers_*);*

*int physbuf_device_map(struct physbuf_device \**_device_*, struct physbuf \**_buf_*);*

*int physbuf_device_irq(struct physbuf_device \**_device_*, unsigned int* _vector_*, int \**_fd_*);*

*void physbuf_device_close(struct physbuf_device \**_device_*);*

# DESCRIPTION

These functions give a program a card's registers, its interrupts and DMA, with the same
code for each driver. Descriptor formats, and starting and stopping the card, are the
program's.

```
Driver           Memory      Interrupts        After a kill
vfio-pci         Any         MSI-X, MSI, INTx  DMA stops
uio_pci_generic  Any         INTx              DMA stops
None             See below   None              DMA goes on
```

Use vfio-pci if the machine has an IOMMU. Only it confines the card to the mapped
buffers, and works under kernel lockdown. *physbuf-deploy*(7) gives a user access.

## Opening, and registers

*physbuf_device_open*() takes the device at the address _pci_, such as "0000:17:00.0" or
"17:00.0", for one handle. If another driver has the device, the message gives the
commands that rebind it. *physbuf doctor* shows each card's driver.

*Opening a vfio-pci device may reset it*, and so may closing it. The handle takes the
whole IOMMU group, so for two devices of one group, use *physbuf_vfio_map*(3). With the
other drivers, opening changes nothing.

*physbuf_device_bar*() maps the whole of memory BAR number _bar_ as an uncached buffer,
and turns on the device's memory decoding. Access the registers through
*physbuf_data*(3) with *volatile* pointers. Close _registers_ with *physbuf_close*(3),
before or after the device. Until then, a vfio-pci device cannot be opened again.

## DMA

*physbuf_device_map*() lets the device access _buf_, takes a reference to it, and turns
bus mastering on. *physbuf_bus_extent*(3) then gives the addresses, which respect
*dma_bits=* and are valid until the device is closed. Map each buffer that the card
uses, including its descriptor list. Mapping one again only turns bus mastering on.

*Stop the card's DMA engine before the first call.* After a crash, an engine may still
hold the last program's addresses, and it resumes as soon as it is a bus master. Only an
IOMMU blocks those writes.

With vfio-pci, every buffer is one extent, at the lowest free addresses from 1 MiB up,
with an unmapped page after it. The pages count against *RLIMIT_MEMLOCK*. With the other
drivers, the call pins the pages, and fails unless the device can reach all of them.

With no driver, nothing stops the card when the process is killed. So _buf_ must be
reserved memory, device DAX, a driver's buffer with fixed addresses, a BAR, or a named
buffer or file on huge pages. Do not remove that name while the card runs.

uio_pci_generic turns bus mastering off whenever any process closes _/dev/uioN_, so let
no other program open that node. *physbuf info --device* shows whether it is on. The
kernel closes a killed program's node and frees its pages in no promised order, so
memory that outlives the process is safest here too.

## Interrupts

*physbuf_device_irq*() enables interrupt _vector_, counted from 0, and stores in _fd_ a
nonblocking descriptor that polls readable once it has fired. The device owns the
descriptor, and each call gives the same one.

With vfio-pci, the library uses MSI-X, or else MSI, and turns bus mastering on, which
both need. The descriptor is an *eventfd*(2): read 8 bytes to clear it.

A legacy interrupt (INTx) is vector 0. The kernel masks it each time that it fires.
Acknowledge it in the card, then call *physbuf_device_irq*() again, which clears the
descriptor and unmasks the line. The example works with every kind, and misses none.

## Closing

*physbuf_device_close*() turns bus mastering off, unless the handle has neither mapped a
buffer nor asked for an interrupt, and waits for the writes that the card has already
sent. Only then does it remove the IOMMU's mappings and drop its references, so a card
that still runs never writes to freed memory. It accepts NULL, and changes neither
_errno_ nor *physbuf_error*(3).

Stop the card and finish a tracked ring first. Some cards go on counting without DMA, so
a ring whose counter moves afterwards ends with an error; see *physbuf_ring_track*(3). A
forked child neither affects the device nor keeps it open or running after its parent.

The registers of a card that is unplugged or reconfigured read as all ones. Its handles
can still be closed. The kernel removes or unbinds a vfio-pci device only after it and
its registers have been closed.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EACCES*
	The user may not open the device's files in _/dev_ or _/sys_.

*-EBUSY*
	Another driver has the device, or a member of its IOMMU group; vfio-pci has it
	without an IOMMU; or it is open already.

*-EINVAL*
	An argument is NULL, or _pci_ is malformed.

*-ENODEV*
	There is no such device; or since it was opened, it has been unplugged,
	reconfigured, removed from sysfs or given to another driver.

*-ENOSPC*
	The IOMMU has no free range that is large enough.

*-ENXIO*
	The device has no such memory BAR, or no such vector.

*-EOPNOTSUPP*
	The device has no driver, and an interrupt was asked for or _buf_ ends with the
	process; _buf_ is GPU memory; or VFIO will not map the BAR.

*-EPERM*
	A handle was inherited through *fork*(2), or kernel lockdown forbids access
	without VFIO.

*physbuf_device_map*() can also fail as *physbuf_vfio_map*(3) and
*physbuf_bus_extent*(3) do.

# VERSIONS

Since libphysbuf 1.2 (symbol version PHYSBUF_1.2).

# EXAMPLES

```
#include <physbuf.h>
#include <poll.h>
#include <unistd.h>

/* Call service(), which acknowledges the card, at each interrupt. */
int serve(struct physbuf_device *card, bool (*service)(void))
{
	struct pollfd irq = { .events = POLLIN };
	uint64_t count;

	do {
		int ret = physbuf_device_irq(card, 0, &irq.fd);

		if (ret < 0)
			return ret;
		poll(&irq, 1, -1);
		/* Only an MSI needs this. With UIO it fails. */
		(void)!read(irq.fd, &count, sizeof(count));
	} while (service());
	return 0;
}
```

_examples/vfio.c_ is a complete program.

# SEE ALSO

*physbuf_close*(3), *physbuf-capture*(7), *physbuf-deploy*(7), *physbuf*(7)
