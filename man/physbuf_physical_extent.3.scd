physbuf_physical_extent(3)

# NAME

physbuf_physical_extent, physbuf_bus_extent, physbuf_vfio_map - get a buffer's physical and DMA addresses, for a scatter-gather list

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

*int physbuf_vfio_map(struct physbuf \**_buf_*, const char \**_device_*, int* _container_*, uint64_t* _iova_*);*

# DESCRIPTION

An extent is one segment of a scatter-gather list. It gives the _address_ of byte
_offset_, and the _size_ in bytes that is contiguous from there, up to the end of the
buffer. It is valid until the buffer's last reference is dropped. Read
*physbuf_close*(3) before you give one to a card.

*physbuf_physical_extent*() returns the CPU's physical address, which in a virtual
machine is the guest's.

*physbuf_bus_extent*() returns the bus (DMA) address that the PCI _device_, such as
"0000:17:00.0", must use. *This is the address to program into a card.* The first of
these rules that applies decides the result:

. If the buffer is mapped for this device through VFIO, it is that address.
. If the buffer's own driver has an address for this device, it is that address.
. If an IOMMU translates for the device, or VFIO owns its group, the call fails.
. If the buffer is a BAR and the machine is not a PC, the call fails, because other host
  bridges may give a BAR different addresses for devices and for the CPU.
. Otherwise it is the physical address, translated and limited by the device tree's
  _dma-ranges_ if there are any. If a container hides that tree, the call fails.

A card ignores the address bits that it lacks, and silently writes to the wrong memory.
Linux cannot tell how many bits a card has, so open the buffer with *dma_bits=*.

The library does not account for an offset that ACPI declares with *\_DMA*, which user
space cannot see, or for memory encryption (SME, SEV, TDX). On such machines, use VFIO
or a driver's buffer.

## Pinning

Reserved and DAX memory never moves. The kernel can migrate other pages, even locked
ones, so the first call pins the whole buffer through io_uring and reads
_/proc/self/pagemap_; *physbuf-deploy*(7) gives the privileges. The pin holds through
memory compaction and *fork*(2), and uses one file descriptor for each GiB, and at most
64. It takes time in proportion to the size, so make the first call before the
acquisition starts. Later calls only search a table.

The kernel pins only through a writable mapping. So a *readonly* buffer that the library
allocated is writable during the first call. A read-only file in memory, such as an
attached ring's buffer, is briefly mapped a second time, which needs write permission
for the file. Neither is written.

## Wrapped memory

Pageable memory from *physbuf_wrap*(3) can be pinned if it is writable and does not
belong to a file on a disk. Older kernels, such as 6.1, cannot pin a range that spans
mappings of different files. A mapping of _/dev/mem_ must pass the safety check in
*physbuf-reserved*(7), to which *force* applies, or the call fails with *-EBUSY*,
*-ENXIO* or *-EPERM*. Device DAX, a PCI resource and u-dma-buf have their addresses in
sysfs.

A private mapping of a device, a dma-buf, any other driver's PFN mapping, and a range
that mixes pageable memory with a device's have no addresses. Copies still work.

## With your own VFIO container

*physbuf_vfio_map*() maps _buf_ in the program's VFIO type 1 _container_, at the I/O
virtual address _iova_. The buffer is then one bus extent for _device_, even if its
pages are scattered. *physbuf_device_map*(3) is simpler: it makes the container, and
chooses the address.

First open _/dev/vfio/vfio_ (_/dev/iommu_ is not supported), add the device's group and
call *VFIO_SET_IOMMU*. The library cannot check that the group is in this container.
_iova_ must not be 0, and must have the same offset within a page as the buffer's first
byte. The device can access every base page that contains a byte of the buffer, but can
only read a *readonly* one. For a second device in the container, call the function
again with the same _iova_, and the two share one mapping.

The library keeps its own descriptor of the container, and removes the mapping before it
frees the pages, so a late transfer faults in the IOMMU. Until then, do not unmap the
range or remove the group.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3). On failure
_extent_ is untouched.

# ERRORS

*-EINVAL*
	An argument is NULL, _device_ is not a PCI address, or the _dma-ranges_ are
	malformed.

*-ENODEV*
	There is no such device.

*-ENOMEM*
	Pinning would exceed *RLIMIT_MEMLOCK*.

*-EOPNOTSUPP*
	A rule above fails the call, or Xen translates for the device; the buffer is GPU
	memory (use *physbuf_export_dmabuf*(3)); the kernel cannot pin it; or the
	library was built without liburing.

*-EPERM*
	The process lacks *CAP_SYS_ADMIN*, may not use io_uring, may not write the file
	that it has to pin, or inherited _buf_ through *fork*(2).

*-ERANGE*
	_offset_ is outside the buffer, or the extent is beyond *dma_bits=* or the host
	bridge's DMA window.

*physbuf_vfio_map*() needs no capability or io_uring, but can also fail with these:

*-EBADF*
	_container_ is not open.

*-EEXIST*
	The buffer is already mapped for this device, or _iova_ is in use.

*-EFAULT*
	VFIO cannot pin this memory.

*-EINVAL*
	_iova_ is 0, misaligned or outside the IOMMU's ranges; _container_ is not a VFIO
	container or has no IOMMU set; or the device is not bound to VFIO.

*-ENOSPC*
	The container has reached its maximum number of mappings.

*-EOPNOTSUPP*
	The device is not behind an IOMMU.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# EXAMPLES

_examples/scatter_gather.c_ in the source builds a card's list: it starts at offset 0,
and advances by the size of each extent.

# SEE ALSO

*physbuf_device_open*(3), *physbuf_open*(3), *physbuf-hugepages*(7), *physbuf*(7)
