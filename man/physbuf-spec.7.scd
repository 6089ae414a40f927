physbuf-spec(7)

# NAME

physbuf-spec - the string that names a buffer

# SYNOPSIS

_SOURCE_[*:*_WHAT_][*,*_OPTION_]...

# DESCRIPTION

A spec says which memory to open, in the same words for *physbuf_open*(3), a
configuration file and *physbuf*(1). What it demands is given or refused, and
never replaced by something else. To see what a spec gives on this machine, run
*physbuf info* _SPEC_.

# SOURCES

_SIZE_
	The best memory here: a hugetlb pool, else transparent huge pages, else
	small pages. It needs no privilege.

*huge:*_SIZE_
	hugetlb pages, or a refusal.

*anon:*_SIZE_
	Ordinary memory, on transparent huge pages where the kernel gives them.
	For these three, see *physbuf-hugepages*(7).

*reserved:*_SIZE_*@*_ADDRESS_
	That physical range, through _/dev/mem_, if it is shown to be RAM that
	nothing else uses.

*reserved*, *reserved:*_SIZE_
	The machine's one reservation, or a free part of it.

*reserved:/reserved-memory/*_NODE_
	A device-tree reservation. For these four, see *physbuf-reserved*(7).

*dax:*_DEVICE_
	Device DAX, such as _/dev/dax0.0_.

*file:*_PATH_
	Any file that can be mapped: u-dma-buf, UIO, a PCI resource, a file in
	hugetlbfs. For these two, see *physbuf-files*(7).

*gpu:*_SIZE_
	GPU memory. See *physbuf-cuda*(7).

# OPTIONS

They come in any order, each at most once. *physbuf_open_fd*(3) takes those of
*file:*. *physbuf_wrap*(3) takes *gpu=*, those for host memory, and *force*.

## For every source

*gpu=*_NUMBER_
	The CUDA device, from 0 to 63, that holds a *gpu:* buffer, or with which
	a host buffer is registered at open. The default is the thread's current
	device, else the first one that is in use, else 0. For a
	host buffer that is not registered at open, it has no effect.

## For host memory

*cache=wb*, *cache=wc*, *cache=uc*
	Demand a write-back, write-combining or uncached mapping. The default is
	write-back where DMA is coherent, else the fastest type that needs no
	sync calls. Most memory has only one type, and the option then only
	checks it; see *physbuf_cache_type*(3).

*cuda=auto*
	The default. Register it with CUDA at open if CUDA is running, else at
	*physbuf_prepare*(3) or the first GPU copy. If that is refused, copies
	are staged.

*cuda=on*
	Start CUDA and register it now, or fail.

*cuda=io*
	The same, and a write-back mapping may be registered as I/O memory. Read
	*physbuf-cuda*(7) first.

*cuda=off*
	Never register it. GPU copies still work, and are staged.

*contiguous*
	Demand one physical extent. For memory that can move, that needs
	*CAP_SYS_ADMIN*.

*dma_bits=*_NUMBER_
	The card's address width, from 12 to 64. A bus extent beyond it is
	refused. *reserved:*_SIZE_ and *contiguous* look for memory below it;
	nothing else moves the buffer.

*readonly*
	Map it without write access.

## For a bare size, huge: and anon:

*page=*_SIZE_
	Demand this page size, such as 2M or 1G.

*node=*_NUMBER_
	Demand this NUMA node, from 0 to 1023.

*near=*_DEVICE_
	Take the node of this PCI device, such as 0000:17:00.0 or 17:00.0. Not
	with *node=*.

*name=*_NAME_
	Let this user's other processes open the same memory. It lasts until
	*physbuf_unlink*(3). With a name, *huge* and *anon* may leave out the
	size, to open a buffer that exists. With *readonly*, it must exist.

## For dax: and file:

*offset=*_SIZE_, *size=*_SIZE_
	Map a part. The default is from the start, and to the end.

## For physical ranges

*nonexclusive*
	Share a range of *reserved*, *dax:* or *file:* with other openers that
	say the same. Otherwise the second gets *-EBUSY*.

*force*
	Skip the safety check of *reserved* and _/dev/mem_ where it cannot
	decide. It never opens a range that is known to be System RAM.

# NUMBERS

A size or an address is decimal, or hexadecimal after *0x*. An underscore may
stand between digits. A unit of *K*, *M*, *G*, *T* or *P* may follow, in either
case, after a space or not, and with or without *i* or *B*. *Units are always
powers of 1024.* These are all the same:

```
1G   1g   1GB   1GiB   1 GiB   1024M   1_073_741_824   0x4000_0000
```

A decimal number with a unit may have a fraction, if that makes whole bytes:
1.5G does, and 1.1G does not. The point is a dot in every locale. A leading
zero, as in 010M, is refused, since the kernel would read it as octal. In
hexadecimal, a *B* straight after the digits is a digit.

A size is from 1 byte to 4 PiB. The library rounds it to pages inside, and
*physbuf_size*(3) is still what was asked for.

# TEXT

Names of sources and options are in lower case. White space and line ends may
surround the spec and each of its parts, and a UTF-8 byte order mark may start
it, so a line from a file needs no trimming. There are no quotes and no
comments.

In a path, *\\,* is a comma and *\\\\* a backslash. A path cannot end in white
space.

A spec has at most 8,192 bytes, a path 4,095 and a name 64.

# ERRORS

Whatever is ambiguous, unknown, repeated or does not apply to the source is
*-EINVAL*, and the message names it. That is found before anything is opened.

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
