physbuf_data(3)

# NAME

physbuf_data, physbuf_size, physbuf_held_size, physbuf_page_size, physbuf_source, physbuf_node, physbuf_gpu, physbuf_flags, physbuf_cuda_state - get the properties of a buffer

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*void \*physbuf_data(const struct physbuf \**_buf_*);*

*size_t physbuf_size(const struct physbuf \**_buf_*);*

*size_t physbuf_held_size(const struct physbuf \**_buf_*);*

*size_t physbuf_page_size(const struct physbuf \**_buf_*);*

*const char \*physbuf_source(const struct physbuf \**_buf_*);*

*int physbuf_node(const struct physbuf \**_buf_*);*

*int physbuf_gpu(const struct physbuf \**_buf_*);*

*unsigned int physbuf_flags(const struct physbuf \**_buf_*);*

*enum physbuf_cuda physbuf_cuda_state(const struct physbuf \**_buf_*);*

# DESCRIPTION

These functions read only the handle. They make no system call and no CUDA call, so
they also work in a forked child. _buf_ must be open, and not NULL.

*physbuf_data*() returns the address of the first byte. It is page-aligned
unless the spec's address or *offset=*, or the wrapped pointer, is not. For GPU
memory it is a device pointer, which the CPU must not dereference; see
*physbuf_host_pointer*(3). It is never the DMA address for a card: get that from
*physbuf_bus_extent*(3).

*physbuf_size*() returns the requested size, or the size that the library found
if the spec gave none. Copies must stay within it. *physbuf_held_size*() returns
that size rounded out to whole pages, and *physbuf_page_size*() the size of
those pages. GPU memory is reported as having 64 KiB pages.

*physbuf_source*() returns a static string: "huge", "anon", "reserved", "dax",
"dmaheap", "file", "gpu" or "wrap". It names the memory that was actually obtained. A bare
size gives "huge" or "anon", and _/dev/mem_ gives "reserved" however the spec
named it.

*physbuf_node*() returns the NUMA node, or -1 if that is unknown or the pages are on
several nodes. *physbuf_gpu*() returns the CUDA device that holds the memory, or -1 for
host memory.

## Flags

*physbuf_flags*() returns these bits. Later versions may add more.

*PHYSBUF_READONLY*
	The buffer must not be written.

*PHYSBUF_LOCKED*
	The buffer cannot be swapped out, but the kernel may still migrate its pages.

*PHYSBUF_STABLE*
	The physical addresses are fixed until close. Pageable memory and huge pages
	gain this bit when *physbuf_physical_extent*(3) pins them.

*PHYSBUF_NEEDS_SYNC*
	DMA may not be cache-coherent with this mapping; see *physbuf_sync_for_cpu*(3).

*PHYSBUF_DIRECT_IO*
	The kernel can pin the pages, so *O_DIRECT* works on them.
	*physbuf_file_write*(3) works with or without this bit.

## CUDA registration

*physbuf_cuda_state*() returns the registration mode in use.
*physbuf_explain*(3) says why a faster mode failed. After a device reset the
mode is out of date until the next *physbuf_prepare*(3) or GPU copy.

*PHYSBUF_CUDA_UNTRIED*
	The library will try to register the buffer at *physbuf_prepare*(3) or at the
	first GPU copy.

*PHYSBUF_CUDA_STAGED*
	Registration failed, or is turned off. The CPU copies the data through pinned
	bounce buffers.

*PHYSBUF_CUDA_REGISTERED*
	The library has page-locked the buffer, as *cudaHostRegister*() does.

*PHYSBUF_CUDA_REGISTERED_IO*
	The library has registered the buffer as I/O memory, as the flag
	*cudaHostRegisterIoMemory* does.

*PHYSBUF_CUDA_BORROWED*
	The application had already registered some or all of the buffer.

*PHYSBUF_CUDA_DEVICE*
	The buffer is GPU memory, allocated or wrapped.

# ERRORS

None.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0). *physbuf_gpu*() is new in 1.2
(PHYSBUF_1.2).

# EXAMPLES

```
#include <physbuf.h>
#include <stdio.h>

void describe(const struct physbuf *buf)
{
	printf("%zu bytes of %s memory on pages of %zu, %slocked\\n",
		physbuf_size(buf), physbuf_source(buf),
		physbuf_page_size(buf),
		physbuf_flags(buf) & PHYSBUF_LOCKED ? "" : "not ");
}
```

# SEE ALSO

*physbuf*(1), *physbuf_cache_type*(3), *physbuf_open*(3), *physbuf-cuda*(7),
*physbuf*(7)
