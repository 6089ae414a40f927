physbuf-files(7)

# NAME

physbuf-files - buffers from device DAX, files and descriptors

# DESCRIPTION

This page covers the specs *dax:*_DEVICE_ and *file:*_PATH_, and
*physbuf_open_fd*(3).

The library tells what a file is from the file itself, under any name, and finds
its size, addresses, cache type and sync method. A descriptor is treated as its
path would be, except that its own flags count, *O_SYNC* among them. *dax:*
accepts only device DAX.

*offset=* and *size=* choose a part, and need no alignment. Without *size=* the
part runs to the end. Nothing past the end is mapped, and no file is created,
resized or written at open. A file that may only be read needs *readonly*.

[[ *File*
:[ *To open*
:[ *For addresses*
|  Device DAX
:  Access to the node
:  Root
|  tmpfs, memfd, hugetlbfs
:  Access to the file
:  *CAP_SYS_ADMIN*
|  A file on a disk
:  Access to the file
:  It has none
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
:  It has none

Device DAX, PCI resources, UIO and u-dma-buf are physical ranges, and have one
owner: a second opener gets *-EBUSY* unless both say *nonexclusive*. The lock
binds only users of this library, and ends with the process. Except with UIO,
whoever may not write the file can only be *nonexclusive*.

## Device DAX

Cached RAM that the kernel never uses or moves, and that outlives the process.
It works with *O_DIRECT*, and needs no _/dev/mem_. To make some on x86, boot with
*memmap=*_SIZE_*!*_ADDRESS_, and then, after each power-off, convert the namespace
that *ndctl list* shows:

```
ndctl create-namespace -f -e namespace0.0 -m devdax -M mem
```

The device is smaller than the reservation, and starts later. One that is made
of several ranges has several extents. The mapping is rounded out to the
device's alignment. A device in system-ram mode is refused with *-EBUSY*.

## Ordinary files

A file in memory has its pages faulted in at open, so that a short huge-page
pool or a full tmpfs is an error and no later *SIGBUS*. Its pages are pinned when
an extent is first asked for, which *readonly* rules out.

A file on a disk is read as it is touched. It is refused if its holes cannot fit
in the room that is left, but none is set aside for them.

Truncating a file that is open as a buffer makes its pages raise *SIGBUS*.

## PCI resources

_/sys/bus/pci/devices/DEVICE/resourceN_ is BAR _N_, uncached. A prefetchable BAR
also has *resourceN_wc*, which is write-combining. On x86 a live mapping of
either gives its type to a later one that overlaps it; where the PAT list can be
read, *cache=* makes that an error. No register is read.

A kernel with *CONFIG_IO_STRICT_DEVMEM* refuses a BAR that a driver holds. The
error is *-EBUSY*, and names the driver.

## UIO

As with *mmap*(2), the page number of *offset=* chooses the map: with 4 KiB
pages, *file:/dev/uio0,offset=4K* is all of map 1. For any part of a map, name
its folder:

```
file:/sys/class/uio/uio0/maps/map1,offset=1M,size=64K
```

A physical map is uncached. A map of kernel pages is timed, and pinned for its
addresses. The lock covers the whole map, and a child that outlives a crashed
owner keeps it.

*uio_pci_generic* turns off the device's DMA whenever its node is closed, and so
when any buffer that was opened by path is.

## u-dma-buf

Without *cache=*, the buffer is cached if its device is coherent. Otherwise it is
opened with *O_SYNC*, and gets the type that its *sync_mode* says, which needs no
sync calls: 1 is uncached, and 2 is write-combining and faster. The library
never changes *sync_mode*. *cache=wb* asks for a cached mapping in either case;
see *physbuf_sync_for_cpu*(3). On x86 the kernel keeps RAM cached regardless.

Its *phys_addr* is a DMA address. It is the bus extent for the PCI device that
the buffer was made for, and the physical extent only if neither an IOMMU nor
*dma-ranges* translates it.

## dma-buf

It always needs the sync calls, and has no extents, since its exporter may move
it. One that the CPU cannot map is refused with *-EOPNOTSUPP*. Its cache type is
found as for other devices.

## /dev/mem

*offset=* is the physical address. It gets the check and the lock of *reserved*.

## Other devices

They need *size=*, and *offset=* goes to the driver rounded down to a page. A
mapping of pages is faulted in, and timed for its cache type. A mapping of raw
frames is not touched: its type is unknown, it has no extents, and nothing shows
whether the driver has memory behind all of it.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# SEE ALSO

*physbuf_open*(3), *physbuf_wrap*(3), *physbuf_cache_type*(3),
*physbuf_physical_extent*(3), *physbuf-spec*(7), *physbuf*(7), *ndctl*(1),
*daxctl*(1)
