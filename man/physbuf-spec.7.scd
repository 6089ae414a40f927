physbuf-spec(7)

# NAME

physbuf-spec - the string that names a buffer

# SYNOPSIS

_SOURCE_[*:*_WHAT_][*,*_OPTION_]...

# DESCRIPTION

A spec says which memory to open, for *physbuf_open*(3) and *physbuf*(1). Put it in your
program's configuration. *physbuf info* _SPEC_ shows what it opens on this machine.

If a requirement cannot be met, the open fails; the library never substitutes something
else. A part that is ambiguous, unknown, repeated or not for that source gives *-EINVAL*
before anything is opened, and the message names it.

```
If the card                   Open
Is not installed yet          1G
Takes a scatter-gather list   huge:4G,page=1G,near=0000:17:00.0
Is behind an IOMMU            1G,name=adc; it stays until physbuf rm
Needs one contiguous range    dax:/dev/physbuf-dax, or reserved:1G
Has only 32 address bits      huge:64M,contiguous,dma_bits=32
Has a driver with a buffer    file:/dev/udmabuf0
Has a dma-buf importer        dmaheap:cma,size=64M
Writes into the GPU           gpu:1G, and export a dma-buf
```

# SOURCES

_SIZE_
	The best memory available: a hugetlb pool, else transparent huge pages, else
	base pages.

*huge:*_SIZE_
	hugetlb pages. The open fails if too few are free.

*anon:*_SIZE_
	Anonymous memory, on transparent huge pages where the kernel provides them. For
	these three sources, see *physbuf-hugepages*(7).

*reserved*, *reserved:*_SIZE_
	All of the machine's only reservation, or the lowest free part of it, through
	_/dev/mem_; see *physbuf-reserved*(7).

*reserved:*_SIZE_*@*_ADDRESS_
	That physical range, if it is shown to be RAM that nothing else uses. Neither
	number has to be aligned.

*reserved:/reserved-memory/*_NODE_
	A device-tree reservation.

*dax:*_DEVICE_
	Device DAX, such as _/dev/dax0.0_.

*file:*_PATH_
	Any file that can be mapped: u-dma-buf, UIO, a PCI resource or a hugetlbfs file.

*dmaheap:*_HEAP_*,size=*_SIZE_
	A new dma-buf from a heap such as *system* or *cma*. For these three sources,
	see *physbuf-files*(7).

*gpu:*_SIZE_
	GPU memory; see *physbuf-cuda*(7).

# OPTIONS

Options may come in any order. *physbuf_open_fd*(3) accepts those of *file:*.
*physbuf_wrap*(3) accepts *gpu=*, those for host memory, and *force*.

*gpu=*_NUMBER_
	The CUDA device, from 0 to 63, on which a *gpu:* buffer is allocated, or with
	which a host buffer is registered if that happens at open. The default is the
	thread's current device, else the first device that is in use, else 0.

*mapped*
	For *gpu:*, also map the memory for the CPU, through the GPU's BAR, for small
	copies and mailboxes with low latency. It needs Vulkan; see
	*physbuf_host_pointer*(3).

## For host memory

*cache=wb*, *cache=wc*, *cache=uc*
	Require a write-back, write-combining or uncached mapping. The default is
	write-back where DMA is cache-coherent, and otherwise the fastest type that
	needs no sync calls. Most memory has only one type, which this then checks; see
	*physbuf_cache_type*(3).

*cuda=auto*
	The default. Register the buffer with CUDA once a GPU is in use. If that fails,
	copies are staged.

*cuda=on*, *cuda=io*
	Initialize CUDA and register the buffer at open, or fail. *io* also allows a
	write-back mapping to be registered as I/O memory; read *physbuf-cuda*(7) first.

*cuda=off*
	Never register the buffer. GPU copies still work, and are staged.

*contiguous*
	Require physically contiguous memory, which is one extent.

*dma_bits=*_NUMBER_
	The card's address width (its DMA mask), from 12 to 64. A request for a bus
	extent beyond it fails with *-ERANGE*. Only *reserved:*_SIZE_ and *contiguous*
	look for memory below the limit. *dmaheap:* does not accept this option.

*readonly*
	Map the buffer without write access.

## For a bare size, huge: and anon:

*page=*_SIZE_
	Require this page size, such as 2M or 1G.

*node=*_NUMBER_, *near=*_DEVICE_
	Require this NUMA node, from 0 to 1023, or use that of a PCI device, such as
	0000:17:00.0 or 17:00.0. Give at most one of them.

*name=*_NAME_, *group=*_GROUP_
	Let this user's other processes open the same memory, which persists until
	*physbuf_unlink*(3). Members of _GROUP_, a name or an id, may read it when they
	attach to a ring in it. An existing buffer must already have that group.

## For reserved, dax: and file:

*offset=*_SIZE_, *size=*_SIZE_
	Map a part of a DAX device or a file, at any alignment. The default is from the
	start to the end.

*nonexclusive*
	Share a physical range with others that give this option; see RANGE LOCKS.

*force*
	Skip the safety check of _/dev/mem_ where it is inconclusive; see
	*physbuf-reserved*(7).

# RANGE LOCKS

A buffer of reserved memory, device DAX, a PCI resource, UIO or u-dma-buf locks its
physical range. A second open, in any process, fails with *-EBUSY* unless both specs
have *nonexclusive*. Except with UIO, a process that may not write the file must give
that option. The lock ends with the buffer's last reference or its process, even if a
forked child survives. It is advisory, as in *fcntl*(2): it does not stop a program that
maps the device itself, and *physbuf_wrap*(3) takes none.

# SYNTAX

A size or an address is decimal, or hexadecimal after *0x*. Underscores may separate the
digits. A unit of *K*, *M*, *G*, *T* or *P* may follow, in either case, with or without
a space, *i* or *B*. *Units are always powers of 1024.* These are all the same:

```
1G   1g   1GB   1GiB   1 GiB   1024M   1_073_741_824   0x4000_0000
```

A decimal number with a unit may have a fraction, after a dot in every locale, if the
result is whole bytes: 1.5G is valid, and 1.1G is not. A leading zero, as in 010M, is
rejected, because the kernel would read it as octal. In hexadecimal, a *B* directly
after the digits is a digit. A size is at least 1 byte, and *physbuf_size*(3) returns it
unrounded. *physbuf*(7) gives the upper limits.

Source and option names are in lower case. White space and line endings may surround the
spec and each of its parts, and a UTF-8 byte order mark may start it, so a line from a
file needs no trimming. There are no quotes or comments. In a path, *\\,* is a comma and
*\\\\* a backslash. A path cannot end in white space.

# SEE ALSO

*physbuf*(1), *physbuf_open*(3), *physbuf-deploy*(7), *physbuf*(7)
