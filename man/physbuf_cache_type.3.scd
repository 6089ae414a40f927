physbuf_cache_type(3)

# NAME

physbuf_cache_type, physbuf_cache_evidence - get a buffer's CPU cache type, and the evidence for it

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*enum physbuf_cache physbuf_cache_type(const struct physbuf \**_buf_*);*

*const char \*physbuf_cache_evidence(const struct physbuf \**_buf_*);*

# DESCRIPTION

*physbuf_cache_type*() returns the mapping's actual cache type, which may differ
from the requested one. The library determines it once, when the handle is created.

*PHYSBUF_CACHE_WRITE_BACK*
	Cached, like memory from *malloc*(3).

*PHYSBUF_CACHE_WRITE_COMBINING*
	Fast to write and slow to read. On arm64, Normal non-cacheable memory.

*PHYSBUF_CACHE_UNCACHED*
	Slow to read and to write. On arm64, Device memory.

*PHYSBUF_CACHE_UNKNOWN*
	The type could not be determined. Copies treat such an I/O mapping as uncached.

*physbuf_cache_evidence*() returns text that says how the type was determined and
what caused a slow one, such as "the kernel's PAT list says uncached-minus, because
the file was opened with O_SYNC". An inferred cause is preceded by "probably". The
text is for people and may change. *physbuf_explain*(3) gives stable ids, and
remedies.

## Evidence

The library uses the first of these that is available.

The kernel's PAT list and MTRRs
	These apply on x86, to _/dev/mem_, PCI resources and UIO. Reading them needs
	root, and the list needs debugfs mounted at _/sys/kernel/debug_. The list shows
	when a mapping inherited its type from an earlier mapping that it overlaps.

The mapped file and its flags
	Anonymous memory, files and device DAX are write-back. A PCI *resourceN* is
	uncached, and *resourceN_wc* is write-combining. _/dev/mem_ is uncached with
	*O_SYNC* on x86, and outside the kernel's RAM on arm64. A mapping does not
	record the file's flags, so *O_SYNC* is visible only while the descriptor is
	open. A dma-buf from udmabuf, the system heap or a CMA heap is
	write-back. Its exporter too is visible only while a descriptor is open.

Read latency
	The library times a few dozen reads of one byte. A read can pop a device's
	FIFO, so it does this only on memory that is known to be RAM. Without root,
	_/sys/firmware/memmap_ and the kernel command line show that for a reserved
	range of _/dev/mem_. Slow memory is reported as uncached, though it may be
	write-combining.

A hypervisor may cache memory that its guest lists as uncached.

# RETURN VALUE

*physbuf_cache_type*() returns the type. *physbuf_cache_evidence*() returns a string
that is never NULL, and is valid until the buffer is closed.

# ERRORS

None. Both functions read only the handle, so they work in a forked child.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# EXAMPLES

```
#include <physbuf.h>
#include <stdio.h>

void warn_if_slow(const struct physbuf *buf)
{
	if (physbuf_cache_type(buf) != PHYSBUF_CACHE_WRITE_BACK)
		fprintf(stderr, "reads may be slow: %s\\n",
			physbuf_cache_evidence(buf));
}
```

# SEE ALSO

*physbuf_explain*(3), *physbuf_wrap*(3), *physbuf-spec*(7), *physbuf*(7)
