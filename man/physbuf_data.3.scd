physbuf_data(3)

# NAME

physbuf_data, physbuf_size, physbuf_held_size, physbuf_page_size, physbuf_source, physbuf_node, physbuf_flags, physbuf_cuda_state - what a buffer is

# SYNOPSIS

*#include <physbuf.h>*

*void \*physbuf_data(const struct physbuf \**_buf_*);*

*size_t physbuf_size(const struct physbuf \**_buf_*);*

*size_t physbuf_held_size(const struct physbuf \**_buf_*);*

*size_t physbuf_page_size(const struct physbuf \**_buf_*);*

*const char \*physbuf_source(const struct physbuf \**_buf_*);*

*int physbuf_node(const struct physbuf \**_buf_*);*

*unsigned int physbuf_flags(const struct physbuf \**_buf_*);*

*enum physbuf_cuda physbuf_cuda_state(const struct physbuf \**_buf_*);*

# DESCRIPTION

These answer from the handle alone, with no system call and no CUDA call, so
they also work in a forked child. _buf_ must be open, and not NULL.

*physbuf_data*() is the first byte. It is aligned to a page unless the spec's
address or *offset=*, or the wrapped pointer, is not. For GPU memory it is a
device pointer, which the CPU must not follow. It is never the address for a
card: that is *physbuf_bus_extent*(3).

*physbuf_size*() is the size that was asked for, or that was found if the spec
has none. Copies stay within it. *physbuf_held_size*() is that size rounded out
to whole pages, and *physbuf_page_size*() the size of those pages. GPU memory
counts as having pages of 64 KiB.

*physbuf_source*() is "huge", "anon", "reserved", "dax", "file", "gpu" or
"wrap". It is what the buffer turned out to be: a bare size gives "huge" or
"anon", and _/dev/mem_ gives "reserved" however it was named. The string is
static.

*physbuf_node*() is the NUMA node, or -1 if that is unknown or the pages are on
several.

## Flags

*physbuf_flags*() has these bits. Later versions may add more.

*PHYSBUF_READONLY*
	It may not be written.

*PHYSBUF_LOCKED*
	It cannot be swapped out, though it may still move.

*PHYSBUF_STABLE*
	Its physical addresses hold until close. Ordinary and huge pages gain
	this bit when *physbuf_physical_extent*(3) pins them.

*PHYSBUF_NEEDS_SYNC*
	DMA may not be coherent with this mapping; see
	*physbuf_sync_for_cpu*(3).

*PHYSBUF_DIRECT_IO*
	The kernel can pin it, so *O_DIRECT* works on it.
	*physbuf_file_write*(3) works either way.

## Standing with CUDA

*physbuf_cuda_state*() says how a GPU reaches the buffer, and
*physbuf_explain*(3) why. After a device reset it is out of date until the next
prepare or GPU copy.

*PHYSBUF_CUDA_UNTRIED*
	Registration waits for *physbuf_prepare*(3) or the first GPU copy.

*PHYSBUF_CUDA_STAGED*
	It was refused, or turned off. The CPU copies through pinned chunks.

*PHYSBUF_CUDA_REGISTERED*
	The library registered it as ordinary memory.

*PHYSBUF_CUDA_REGISTERED_IO*
	The library registered it as I/O memory.

*PHYSBUF_CUDA_BORROWED*
	The application had registered some or all of it.

*PHYSBUF_CUDA_DEVICE*
	It is GPU memory, allocated or wrapped.

# ERRORS

None.

# EXAMPLES

```
#include <physbuf.h>
#include <stdio.h>

void describe(const struct physbuf *buf)
{
	printf("%zu bytes of %s memory on pages of %zu, %slocked\\n", physbuf_size(buf),
	       physbuf_source(buf), physbuf_page_size(buf),
	       physbuf_flags(buf) & PHYSBUF_LOCKED ? "" : "not ");
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf*(1), *physbuf_cache_type*(3), *physbuf_open*(3), *physbuf-cuda*(7),
*physbuf*(7)
