physbuf-files(7)

# NAME

physbuf-files - buffers from device DAX, dma-buf heaps, files and descriptors

# DESCRIPTION

This page covers the specs *dax:*_DEVICE_, *file:*_PATH_ and *dmaheap:*_HEAP_,
and *physbuf_open_fd*(3).

The library identifies the kind of file from the file itself, whatever its path,
and determines its size, addresses, cache type and sync method. A file
descriptor is treated like its path, except that the descriptor's own flags
apply, including *O_SYNC*. *dax:* accepts only device DAX.

*offset=* and *size=* select a part of the file, and need no alignment. Without
*size=*, the part extends to the end of the file. Nothing past the end is
mapped, and opening never creates, resizes or writes a file. To open a file
without write permission, add *readonly*.

[[ *File*
:[ *To open*
:[ *To get its addresses*
|  Device DAX
:  Access to the node
:  Root, or a udev rule
|  tmpfs, memfd, hugetlbfs
:  Access to the file
:  *CAP_SYS_ADMIN*
|  A file on a disk
:  Access to the file
:  Not available
|  PCI resource
:  Root, no lockdown
:  Nothing more
|  UIO
:  Access to the node
:  Nothing more, for a physical map
|  u-dma-buf
:  Access to the node
:  Nothing more
|  dma-buf
:  The descriptor
:  Not available

Device DAX, PCI resources, UIO and u-dma-buf are physical ranges, and the
library takes an exclusive range lock on them. A second open fails with *-EBUSY*
unless both specs have *nonexclusive*. The lock is advisory: it affects only
users of this library, and ends with the process. Except with UIO, a process
without write permission for the file must use *nonexclusive*.

## Device DAX

Device DAX is cached RAM that the kernel never uses or moves, and that outlives
the process. It works with *O_DIRECT*, and does not need _/dev/mem_. *physbuf reserve*
_SIZE_ *--dax* sets it up on x86; see *physbuf-deploy*(7). Soft-reserved memory,
from the firmware or from *memmap=*_SIZE_*%*_ADDRESS_*-1+0xefffffff*, also becomes
a DAX device, which newer kernels give to kmem as System RAM. *physbuf doctor*
lists each kind, and prints the command that converts it.

A DAX device that a group can open is never private. Every member can read and
overwrite all of it, including another member's ring and whatever an earlier user left
there. Range locks are advisory, and a ring's *group=* decides only who can attach.
Give users who must be kept apart a device each.

A device in persistent memory is smaller than its range, and starts higher. A
device that consists of several ranges has several extents. The mapping is
rounded out to the device's alignment. Opening a device in system-ram mode fails
with *-EBUSY*.

## Regular files

The pages of a file in memory are faulted in at open, so an exhausted hugetlb
pool or a full tmpfs is an error from the open call, not a later *SIGBUS*. The
pages are pinned when an extent is first requested. The kernel pins only memory that
the caller could write, so that needs write permission even with *readonly*.

A file on a disk is paged in on demand. Opening a sparse file fails if its holes
are larger than the filesystem's free space, but the library does not reserve
space for them.

Truncating a file that is open as a buffer makes accesses to its pages raise
*SIGBUS*.

## PCI resources

_/sys/bus/pci/devices/DEVICE/resourceN_ maps BAR _N_ uncached. A prefetchable
BAR also has *resourceN_wc*, which is write-combining. On x86, a new mapping of
either file inherits the cache type of an existing mapping that it overlaps. If
the PAT list is readable, *cache=* turns such a change into an error. Opening
reads no register.

A kernel with *CONFIG_IO_STRICT_DEVMEM* does not map a BAR that a driver has
claimed. The open fails with *-EBUSY*, and the message names the driver.

## UIO

As with *mmap*(2), the page number of *offset=* selects the UIO map. With 4 KiB
pages, *file:/dev/uio0,offset=4K* is all of map 1. To open a part of a map, name
its sysfs directory:

```
file:/sys/class/uio/uio0/maps/map1,offset=1M,size=64K
```

A physical map is uncached. For a map of kernel pages, the library finds the
cache type by timing reads, and pins the pages to get their addresses. The range
lock covers the whole map.

*uio_pci_generic* turns the card's bus mastering off whenever any process closes
its node. So the library opens the node only for the card's owner:

[[ *Opener*
:[ *Mapped through*
:[ *At close or exit*
|  Bus mastering is off, and the spec has neither *readonly* nor *nonexclusive*
:  The node
:  The card's DMA stops
|  Any other spec
:  The BAR's _resourceN_ file
:  No effect on the card
|  *physbuf_open_fd*(3)
:  That descriptor
:  DMA stops once the caller has closed it too

The second row needs access to that file, and no kernel lockdown. Otherwise the open
fails, and leaves the card alone. *physbuf info*, *why*, *copy* and *bench* use that
file for an idle card too, if they can.

## u-dma-buf

Without *cache=*, the buffer is cached if its device is coherent. Otherwise it
is opened with *O_SYNC*, and its _sync_mode_ selects a type that needs no sync
calls: 1 is uncached, and 2 is write-combining and faster. The library never
changes _sync_mode_. *cache=wb* requests a cached mapping in either case; see
*physbuf_sync_for_cpu*(3). On x86 the kernel always keeps RAM cached.

The driver's *phys_addr* is a DMA address. It is the bus extent for the PCI
device that the buffer was allocated for. It is also the physical extent, but
only if neither an IOMMU nor *dma-ranges* translates it, and the device tree is not
hidden.

## dma-buf

A dma-buf always needs the sync calls. It has no extents, because its exporter
may move it. Opening one that the CPU cannot map fails with *-EOPNOTSUPP*. A dma-buf
from udmabuf, the system heap or a CMA heap is write-back. Any other's
cache type is determined as for other devices.

## dma-buf heaps

*dmaheap:*_HEAP_*,size=*_SIZE_ allocates a dma-buf from _/dev/dma_heap/HEAP_,
which needs read access to that node. *physbuf_export_dmabuf*(3) returns the
descriptor to give to the card's driver, and the memory lasts until that driver
releases it too. Besides *size=*, the options are *cache=*, *cuda=*, *gpu=*,
*contiguous* and *readonly*.

*cma* finds the default CMA heap, which kernels call *default_cma_region*,
*reserved* or the name of its device-tree node. It needs
*CONFIG_DMABUF_HEAPS_CMA*, and an area from *cma=*_SIZE_ or a *linux,cma-default*
node. Only a CMA heap satisfies *contiguous*.

Buffers from the system and CMA heaps are zeroed, and a ring's spans can wrap
around in them. The heaps make PFN mappings, so GPU copies are staged.

Opening fails with *-ENODEV* if there is no heap at all, *-ENOENT* if there is
none of that name, and *-ENOMEM* if it has too little memory.

## /dev/mem

*offset=* is the physical address. The safety check and the range lock of
*reserved* apply.

## Other devices

These need *size=*. Opening and closing the node do whatever its driver does then.
The library passes *offset=* to the driver, rounded down to
a page. If the driver maps normal pages, the library faults them in and finds
their cache type by timing reads. It never accesses a PFN mapping (*VM_PFNMAP*).
Such a mapping has an unknown cache type and no extents, and the library cannot
tell whether the driver backs all of it with memory.

# UNTESTED ON HARDWARE

See UNTESTED ON HARDWARE in *physbuf*(7).

# SEE ALSO

*physbuf_open*(3), *physbuf_wrap*(3), *physbuf_cache_type*(3),
*physbuf_physical_extent*(3), *physbuf-spec*(7), *physbuf*(7), *ndctl*(1),
*daxctl*(1)
