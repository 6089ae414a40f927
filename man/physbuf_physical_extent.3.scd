physbuf_physical_extent(3)

# NAME

physbuf_physical_extent, physbuf_bus_extent - find the addresses of a buffer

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

An extent is the _address_ of byte _offset_, and the _size_ in bytes that is
contiguous from there, up to the end of the buffer. To walk a buffer, add each
size to the offset. An extent holds until *physbuf_close*(3). On failure
_extent_ is untouched.

*physbuf_physical_extent*() gives the address that the CPU uses. In a virtual
machine that is the guest's physical address.

*physbuf_bus_extent*() gives the address that the PCI _device_, such as
"0000:17:00.0", must use. *This is the one to write into a card.* It is the
first of these that applies:

. The address given to *physbuf_vfio_map*(3) for this buffer and device.
. The address that the buffer's own driver has for this device.
. A refusal, if an IOMMU translates for the device or VFIO has its group.
. A refusal, if the buffer is a BAR and the machine is no PC. Other host bridges
  may show a BAR to devices at another address than to the CPU.
. The physical address, shifted and bounded by the _dma-ranges_ of the device
  tree, if there is one.

A card drops the address bits that it lacks, and writes to other memory without
an error. Linux cannot tell how many it has. Open the buffer with *dma_bits=*,
and an extent that does not fit is refused.

An offset that ACPI declares with *\_DMA* is not visible to a process, and is not
applied. Nor is memory encryption (SME, SEV, TDX) accounted for: on such
machines, use VFIO or a driver's buffer.

## Pinning

Reserved and DAX memory never moves. Other pages do, even locked ones, so the
first call pins the whole buffer through io_uring and reads
_/proc/self/pagemap_. That needs *CAP_SYS_ADMIN*, and either *CAP_IPC_LOCK* or
room under *RLIMIT_MEMLOCK*. It keeps one descriptor for each GiB, 64 at most,
and takes time in proportion to the size, so make it before an acquisition
starts. Later calls search a table. *physbuf_flags*(3) then has
*PHYSBUF_STABLE*.

The pin holds through memory compaction and *fork*(2). A *readonly* buffer that
the library allocated is writable while the pin is taken.

## A crash in mid-DMA

Stop the device before closing the buffer. A card does not stop when the
process dies, and goes on writing to the addresses that it was given.

[[ *Memory*
:[ *If the process dies during DMA*
|  Any, mapped through VFIO
:  Safe. The kernel unmaps it before it frees the pages.
|  Reserved, DAX
:  Safe for the kernel. The next opener of the range may see the card's writes.
|  A driver's buffer
:  Safe for as long as the driver keeps it.
|  Named, on hugetlb pages
:  Safe until it is unlinked, or memory is taken offline or claimed for CMA or a gigantic page.
|  Named, on ordinary pages
:  Not safe for long. The pin dies with the process, and the pages can move or be swapped.
|  Unnamed or wrapped
:  *Not safe.* The pages are freed, and the card corrupts their next owner.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EBUSY*, *-ENXIO*, *-EPERM*
	_buf_ wraps a range of _/dev/mem_ that fails the check in *physbuf-reserved*(7).

*-EINVAL*
	An argument is NULL, _device_ is no PCI address, or the device tree's
	_dma-ranges_ are malformed.

*-ENODEV*
	There is no such device.

*-ENOMEM*
	The pin would pass *RLIMIT_MEMLOCK*.

*-EOPNOTSUPP*
	An IOMMU or Xen translates for the device; the buffer is GPU memory, for
	which see *physbuf_export_dmabuf*(3); the kernel will not pin this memory;
	it is a BAR outside a PC; or the library was built without liburing.

*-EPERM*
	The process lacks *CAP_SYS_ADMIN*, io_uring is denied to it, or it
	inherited _buf_ through *fork*(2).

*-ERANGE*
	_offset_ is not inside the buffer, or the extent is beyond *dma_bits=* or
	the host bridge's reach.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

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

_examples/scatter_gather.c_ also keeps to a card's limit on a descriptor's length.

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_open*(3), *physbuf_vfio_map*(3), *physbuf-hugepages*(7), *physbuf*(7)
