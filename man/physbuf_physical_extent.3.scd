physbuf_physical_extent(3)

# NAME

physbuf_physical_extent, physbuf_bus_extent - get a buffer's physical and DMA addresses, for a scatter-gather list

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

```
struct physbuf_extent {
	uint64_t address;
	uint64_t size;
};
```

*int physbuf_physical_extent(struct physbuf \**_buf_*, size_t* _offset_*, struct physbuf_extent \**_extent_*);*

*int physbuf_bus_extent(struct physbuf \**_buf_*, const char \**_device_*, size_t* _offset_*, struct physbuf_extent \**_extent_*);*

# DESCRIPTION

An extent is one segment of a scatter-gather list. It gives the _address_ of
byte _offset_, and the _size_ in bytes that is contiguous from there, up to the
end of the buffer. To iterate over a buffer, add each size to the offset. An
extent is valid until the buffer's last reference is dropped; see
*physbuf_close*(3). On failure _extent_ is untouched.

*physbuf_physical_extent*() returns the CPU's physical address. In a virtual machine
that is the guest physical address.

*physbuf_bus_extent*() returns the bus (DMA) address that the PCI _device_, such as
"0000:17:00.0", must use. *This is the address to program into a card.* The first of
these rules that applies decides the result:

. If *physbuf_device_map*(3) or *physbuf_vfio_map*(3) has mapped this buffer
  through VFIO for this device, it is that
  address.
. If the buffer's own driver has an address for this device, it is that address.
. If an IOMMU translates for the device, or VFIO owns its group, the call fails with
  *-EOPNOTSUPP*.
. If the buffer is a BAR and the machine is not a PC, the call fails with
  *-EOPNOTSUPP*. Other host bridges may give a BAR different addresses for
  devices and for the CPU.
. Otherwise it is the physical address, translated and limited by the device tree's
  _dma-ranges_ if there are any. If a container hides that tree, the call fails with
  *-EOPNOTSUPP*.

A card ignores the address bits that it does not implement, and then writes to
the wrong memory without an error. Linux cannot tell how many bits a card has.
Open the buffer with *dma_bits=*, so that an extent that does not fit fails with
*-ERANGE*.

The library does not apply an offset that ACPI declares with *\_DMA*, which user
space cannot see. It does not account for memory encryption (SME, SEV, TDX)
either. On such machines, use VFIO or a driver's buffer.

## Pinning

Reserved and DAX memory never moves. The kernel can migrate other pages, even
locked ones, so the first call pins the whole buffer through io_uring and reads
_/proc/self/pagemap_. That needs *CAP_SYS_ADMIN*, and either *CAP_IPC_LOCK* or a
large enough *RLIMIT_MEMLOCK*. The pin uses one file descriptor for each GiB,
and at most 64. It takes time in proportion to the size, so make the first call
before the acquisition starts. Later calls only search a table.
*physbuf_flags*(3) then includes *PHYSBUF_STABLE*.

The pages stay pinned through memory compaction and *fork*(2).

The kernel pins only through a writable mapping. So a *readonly* buffer that the
library allocated is writable during the first call. A read-only file in memory,
such as the named buffer of an attached ring, is briefly mapped a second time, which
needs write permission for the file. Neither is written. A wrapped read-only mapping
cannot be pinned.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EBUSY*, *-ENXIO*, *-EPERM*
	_buf_ wraps a range of _/dev/mem_ that fails the check in *physbuf-reserved*(7).

*-EINVAL*
	An argument is NULL, _device_ is not a PCI address, or the device tree's
	_dma-ranges_ are malformed.

*-ENODEV*
	There is no such device.

*-ENOMEM*
	Pinning would exceed *RLIMIT_MEMLOCK*.

*-EOPNOTSUPP*
	An IOMMU or Xen translates for the device; the buffer is GPU memory (use
	*physbuf_export_dmabuf*(3)); the kernel cannot pin this memory; the buffer
	is a BAR and the machine is not a PC; the device tree is hidden; or the library
	was built without liburing.

*-EPERM*
	The process lacks *CAP_SYS_ADMIN*, may not use io_uring, may not write the file
	that it has to pin, or inherited _buf_ through *fork*(2).

*-ERANGE*
	_offset_ is outside the buffer, or the extent is beyond *dma_bits=* or the host
	bridge's DMA window.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# EXAMPLES

```
#include <physbuf.h>

void card_add_descriptor(uint64_t address, uint64_t size);

int describe(struct physbuf *buf, const char *card)
{
	struct physbuf_extent extent;

	for (size_t at = 0; at < physbuf_size(buf); at += extent.size) {
		int ret = physbuf_bus_extent(buf, card, at, &extent);

		if (ret < 0)
			return ret;
		card_add_descriptor(extent.address, extent.size);
	}
	return 0;
}
```

_examples/scatter_gather.c_ also respects a card's maximum descriptor length.

# SEE ALSO

*physbuf_open*(3), *physbuf_vfio_map*(3), *physbuf-hugepages*(7), *physbuf*(7)
