physbuf-spec(7)

# NAME

physbuf-spec - the string that names a buffer

# SYNOPSIS

_SOURCE_[*:*_WHAT_][*,*_OPTION_]...

# DESCRIPTION

A spec says which memory to open. The syntax is the same for *physbuf_open*(3),
a configuration file and *physbuf*(1). If a requirement in the spec cannot be
met, the open fails; the library never substitutes something else. To see what a
spec opens on this machine, run *physbuf info* _SPEC_.

# SOURCES

_SIZE_
	A bare size gets the best memory available: a hugetlb pool, else transparent
	huge pages, else base pages. It needs no privilege.

*huge:*_SIZE_
	hugetlb pages. The open fails if too few are free.

*anon:*_SIZE_
	Anonymous memory, on transparent huge pages where the kernel provides them.
	For these three sources, see *physbuf-hugepages*(7).

*reserved:*_SIZE_*@*_ADDRESS_
	That physical range, through _/dev/mem_, if it is shown to be RAM that
	nothing else uses.

*reserved*, *reserved:*_SIZE_
	The machine's only reservation, or a free part of it.

*reserved:/reserved-memory/*_NODE_
	A device-tree reservation. For these four forms, see *physbuf-reserved*(7).

*dax:*_DEVICE_
	Device DAX, such as _/dev/dax0.0_. Everyone who can open the device can read and
	write all of it.

*file:*_PATH_
	Any file that can be mapped: u-dma-buf, UIO, a PCI resource, a file in
	hugetlbfs. For these two sources, see *physbuf-files*(7).

*dmaheap:*_HEAP_*,size=*_SIZE_
	A new dma-buf from _/dev/dma_heap_, such as *system* or *cma*. See
	*physbuf-files*(7).

*gpu:*_SIZE_
	GPU memory. See *physbuf-cuda*(7).

# OPTIONS

Options may come in any order, and each may appear once. *physbuf_open_fd*(3)
accepts the options of *file:*. *physbuf_wrap*(3) accepts *gpu=*, the options
for host memory, and *force*.

## For every source

*gpu=*_NUMBER_
	The CUDA device, from 0 to 63, on which a *gpu:* buffer is allocated, or
	with which a host buffer is registered at open. The default is the thread's
	current device, else the first device that is in use, else 0. The option has
	no effect on a host buffer that is not registered at open.

## For gpu:

*mapped*
	Also map the memory for the CPU, through the GPU's BAR, for small copies and
	mailboxes with low latency. It needs Vulkan; see *physbuf_host_pointer*(3).

## For host memory

*dmaheap:* accepts all of these but *dma_bits=*.

*cache=wb*, *cache=wc*, *cache=uc*
	Require a write-back, write-combining or uncached mapping. The default is
	write-back where DMA is cache-coherent, and otherwise the fastest type that
	needs no sync calls. Most memory supports only one type, and the option then
	only checks it; see *physbuf_cache_type*(3).

*cuda=auto*
	The default. Register the buffer with CUDA, as *cudaHostRegister*() does: at
	open if CUDA is initialized, and otherwise at *physbuf_prepare*(3) or the
	first GPU copy. If registration fails, copies are staged.

*cuda=on*
	Initialize CUDA and register the buffer at open, or fail.

*cuda=io*
	Like *cuda=on*, but also allow a write-back mapping to be registered as I/O
	memory. Read *physbuf-cuda*(7) first.

*cuda=off*
	Never register the buffer. GPU copies still work, and are staged.

*contiguous*
	Require physically contiguous memory, which is one extent. For pages that
	can migrate, this needs *CAP_SYS_ADMIN*.

*dma_bits=*_NUMBER_
	The card's address width (its DMA mask), from 12 to 64. A request for a bus
	extent beyond it fails with *-ERANGE*. *reserved:*_SIZE_ and *contiguous*
	look for memory below the limit. Otherwise the option does not affect where
	the buffer is placed.

*readonly*
	Map the buffer without write access.

## For a bare size, huge: and anon:

*page=*_SIZE_
	Require this page size, such as 2M or 1G.

*node=*_NUMBER_
	Require this NUMA node, from 0 to 1023.

*near=*_DEVICE_
	Use the NUMA node of this PCI device, such as 0000:17:00.0 or 17:00.0. It
	cannot be combined with *node=*.

*name=*_NAME_
	Let this user's other processes open the same memory. The buffer persists
	until *physbuf_unlink*(3). To open an existing named buffer, *huge* and
	*anon* may omit the size. With *readonly*, the buffer must exist.

*group=*_GROUP_
	With *name=*, let the members of this group, a name or an id, read the
	buffer when they attach to a ring in it; see *physbuf_ring_attach*(3). An
	existing buffer must already have that group.

## For dax: and file:

*offset=*_SIZE_, *size=*_SIZE_
	Map a part of the file. The default is from the start to the end.

## For physical ranges

*nonexclusive*
	Share a *reserved*, *dax:* or *file:* range with other openers that also
	give this option. Without it, the second open fails with *-EBUSY*.

*force*
	Skip the safety check of *reserved* and _/dev/mem_ where it is inconclusive.
	This never opens a range that is known to be System RAM.

# NUMBERS

A size or an address is decimal, or hexadecimal after *0x*. Underscores may
separate the digits. A unit of *K*, *M*, *G*, *T* or *P* may follow, in upper or
lower case, with or without a space, and with or without *i* or *B*. *Units are
always powers of 1024.* These are all the same:

```
1G   1g   1GB   1GiB   1 GiB   1024M   1_073_741_824   0x4000_0000
```

A decimal number with a unit may have a fraction, if the result is a whole
number of bytes: 1.5G is valid, and 1.1G is not. The decimal point is a dot in
every locale. A leading zero, as in 010M, fails with *-EINVAL*, because the
kernel would read it as octal. In hexadecimal, a *B* directly after the digits
is a digit.

A size is from 1 byte to 4 PiB, or to 1 GiB in a 32-bit process. The library
rounds it to whole pages internally, but *physbuf_size*(3) returns the requested
size.

# TEXT

Source and option names are in lower case. White space and line endings may
surround the spec and each of its parts, and the spec may start with a UTF-8
byte order mark, so a line from a file needs no trimming. There is no syntax for
quoting or comments.

In a path, *\\,* is a comma and *\\\\* a backslash. A path cannot end in white
space.

A spec has at most 8,192 bytes, a path 4,095 and a name 64.

# ERRORS

If any part of a spec is ambiguous, unknown, repeated or does not apply to the
source, the call fails with *-EINVAL*, and the message names that part. The spec
is validated before anything is opened.

# VERSIONS

*dmaheap:*, *mapped* and *group=* are new in libphysbuf 1.1.

# EXAMPLES

```
256M
huge:4G,page=1G,near=0000:17:00.0
huge:64M,contiguous,dma_bits=32
huge:1G,name=adc
huge,name=adc,readonly
reserved:1G@0x1fc000000,cache=wb
dax:/dev/dax0.0,offset=1G,size=1G
file:/sys/bus/pci/devices/0000:17:00.0/resource2_wc
gpu:1G,gpu=1
```

# SEE ALSO

*physbuf*(1), *physbuf_open*(3), *physbuf-cuda*(7), *physbuf-files*(7),
*physbuf-hugepages*(7), *physbuf-reserved*(7), *physbuf*(7)
