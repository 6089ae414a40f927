physbuf-files(7)

# NAME

physbuf-files - buffers from device DAX, dma-buf heaps, files and descriptors

# DESCRIPTION

For *dax:*, *file:* and *physbuf_open_fd*(3), the library identifies the kind of file
from the file itself, whatever its path, and determines its size, addresses, cache type
and sync method. A descriptor's own flags apply, including *O_SYNC*. Nothing past the
end is mapped, and opening never creates, resizes or writes a file. To open a file
without write permission, add *readonly*. *physbuf-deploy*(7) lists the privileges for
each kind.

## Device DAX

Device DAX, the only kind that *dax:* accepts, is cached RAM that the kernel never uses
or moves. *physbuf-deploy*(7) sets it up. Soft-reserved memory, from the firmware or
from *memmap=*_SIZE_*%*_ADDRESS_*-1+0xefffffff*, also becomes a DAX device, which newer
kernels give to kmem as System RAM. Opening it then fails with *-EBUSY*, and *physbuf
doctor* prints the command that converts it.

A device in persistent memory is smaller than its range, and starts higher. A device
that consists of several ranges has several extents. The mapping is rounded out to the
device's alignment.

## Regular files

A file in memory (tmpfs, memfd or hugetlbfs) is faulted in at open, so a lack of pages
is an error from that call, not a later *SIGBUS*. It is pinned when an extent is first
requested, which needs write permission even with *readonly*.

A file on a disk is paged in on demand. Opening a sparse file fails if its holes are
larger than the free space, but no space is reserved for them. Truncating a file that is
open as a buffer makes accesses to its pages raise *SIGBUS*.

## PCI resources

_/sys/bus/pci/devices/DEVICE/resourceN_ maps BAR _N_ uncached. A prefetchable BAR also
has _resourceN_wc_, which is write-combining. On x86, a new mapping inherits the cache
type of one that it overlaps; if the PAT list is readable, *cache=* turns that into an
error. Opening reads no register. With CONFIG_IO_STRICT_DEVMEM, a BAR that a driver has
claimed gives *-EBUSY*, and the message names the driver.

## UIO

As with *mmap*(2), the page number of *offset=* selects the UIO map. With 4 KiB pages,
*file:/dev/uio0,offset=4K* is all of map 1. To open a part of a map, name its sysfs
directory, as in *file:/sys/class/uio/uio0/maps/map1,offset=1M,size=64K*. The range lock
covers the whole map. A physical map is uncached. For a map of kernel pages, the library
finds the cache type by timing reads, and pins the pages to get their addresses.

*uio_pci_generic stops the card's DMA whenever any process closes its node.* So the
library opens the node only for the card's owner: if bus mastering is off, and the spec
has neither *readonly* nor *nonexclusive*. Close or exit then stops the card. With
*physbuf_open_fd*(3), that happens once the caller has closed its descriptor too.

Any other spec maps the BAR's _resourceN_ file, which has no effect on the card. Without
access to that file, or under lockdown, the open fails and leaves the card alone.
*physbuf info*, *why*, *copy* and *bench* use that file for an idle card too, if they
can.

## u-dma-buf

By default the buffer is cached if its device is coherent. Otherwise it is opened with
*O_SYNC*, and its _sync_mode_, which the library never changes, selects a type that
needs no sync calls: 1 is uncached, and 2 is write-combining and faster. *cache=wb*
requests a cached mapping in either case; see *physbuf_sync_for_cpu*(3). x86 always
keeps RAM cached.

The driver's _phys_addr_ is the bus extent for the PCI device that the buffer was
allocated for. It is also the physical extent, but only if neither an IOMMU nor
_dma-ranges_ translates it, and the device tree is not hidden.

## dma-buf and its heaps

A dma-buf always needs the sync calls. It has no extents, because its exporter may move
it. One that the CPU cannot map gives *-EOPNOTSUPP*. One from udmabuf, the system heap
or a CMA heap is write-back, and any other's cache type is determined as for other
devices.

*dmaheap:*_HEAP_*,size=*_SIZE_ allocates a dma-buf from _/dev/dma_heap/HEAP_. It fails
with *-ENODEV* if there is no heap at all, *-ENOENT* if none has that name, and
*-ENOMEM* if the heap is too small. *physbuf_export_dmabuf*(3) returns the descriptor
for the card's driver, and the memory lasts until that driver releases it too. Buffers
from the system and CMA heaps are zeroed, and a ring's spans can wrap around in them.
They are PFN mappings, so GPU copies are staged.

*cma* finds the default CMA heap, which kernels call _default_cma_region_, _reserved_ or
the name of its device-tree node. It needs CONFIG_DMABUF_HEAPS_CMA, and an area from
*cma=*_SIZE_ or a _linux,cma-default_ node. Only a CMA heap satisfies *contiguous*.

## Other devices

_/dev/mem_ is treated as *reserved*, with *offset=* as the physical address. Any other
device needs *size=*, and its driver gets *offset=* rounded down to a page. Opening and
closing the node do whatever the driver does then. If it maps normal pages, the library
faults them in and finds their cache type by timing reads. The library never accesses a
PFN mapping, which has an unknown cache type and no extents, and may not be backed by
memory throughout.

# SEE ALSO

*physbuf_open*(3), *physbuf_cache_type*(3), *physbuf-spec*(7), *ndctl*(1), *daxctl*(1)
