physbuf_data(3)

# NAME

physbuf_data, physbuf_size, physbuf_held_size, physbuf_page_size, physbuf_source, physbuf_node, physbuf_gpu, physbuf_flags, physbuf_cuda_state, physbuf_cache_type, physbuf_cache_evidence - get the properties of a buffer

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

*enum physbuf_cache physbuf_cache_type(const struct physbuf \**_buf_*);*

*const char \*physbuf_cache_evidence(const struct physbuf \**_buf_*);*

# DESCRIPTION

These functions read only the handle. They make no system call and no CUDA call, so they
also work in a forked child. _buf_ must be open, and not NULL.

*physbuf_data*() returns the address of the first byte. It is page-aligned unless the
spec's address or *offset=*, or the wrapped pointer, is not. For GPU memory it is a
device pointer, which the CPU must not dereference; see *physbuf_host_pointer*(3). It is
never the address for a card: get that from *physbuf_bus_extent*(3).

*physbuf_size*() returns the requested size, or the size that the library found if the
spec gave none. Copies must stay within it. *physbuf_held_size*() returns it rounded out
to whole pages, and *physbuf_page_size*() the size of those: 64 KiB for GPU memory.

*physbuf_source*() names the memory that was actually obtained, with a static string:
"huge", "anon", "reserved" (for all of _/dev/mem_), "dax", "dmaheap", "file", "gpu" or
"wrap".

*physbuf_node*() returns the NUMA node, or -1 if that is unknown or there are several.
*physbuf_gpu*() returns the CUDA device that holds the memory, or -1 for host memory.

## Flags

*physbuf_flags*() returns these bits. Later versions may add more.

- *PHYSBUF_READONLY*: the buffer must not be written.
- *PHYSBUF_LOCKED*: it cannot be swapped out, but its pages may still migrate.
- *PHYSBUF_STABLE*: its physical addresses are fixed until close. Pageable memory and
  huge pages gain this bit when *physbuf_physical_extent*(3) pins them.
- *PHYSBUF_NEEDS_SYNC*: DMA may not be cache-coherent; see *physbuf_sync_for_cpu*(3).
- *PHYSBUF_DIRECT_IO*: the kernel can pin the pages, so *O_DIRECT* works on them.
  *physbuf_file_write*(3) works with or without this bit.

## CUDA registration

*physbuf_cuda_state*() returns the registration mode in use; see *physbuf-cuda*(7).
After a device reset it is out of date until the next *physbuf_prepare*(3) or GPU copy.

- *PHYSBUF_CUDA_UNTRIED*: registration has not been tried yet.
- *PHYSBUF_CUDA_STAGED*: it failed or is turned off, so copies use bounce buffers.
- *PHYSBUF_CUDA_REGISTERED*: the library has page-locked the buffer.
- *PHYSBUF_CUDA_REGISTERED_IO*: the library has registered it as I/O memory.
- *PHYSBUF_CUDA_BORROWED*: the application had registered some or all of it.
- *PHYSBUF_CUDA_DEVICE*: it is GPU memory, allocated or wrapped.

## Cache type

*physbuf_cache_type*() returns the mapping's actual cache type, which may differ from
the requested one. It is determined once, when the handle is created.

- *PHYSBUF_CACHE_WRITE_BACK*: cached, like memory from *malloc*(3).
- *PHYSBUF_CACHE_WRITE_COMBINING*: fast to write and slow to read. On arm64, this is
  Normal non-cacheable memory.
- *PHYSBUF_CACHE_UNCACHED*: slow to read and to write. On arm64, this is Device memory.
  A hypervisor may still cache memory that its guest lists as uncached.
- *PHYSBUF_CACHE_UNKNOWN*: undetermined. Copies treat such an I/O mapping as uncached.

*physbuf_cache_evidence*() says how the type was determined and what caused a slow one,
with "probably" before an inferred cause. The text is never NULL, is valid until the
buffer is closed, and may change between versions. *physbuf_explain*(3) gives stable
ids, and remedies. The library uses the first of these that is available:

. The kernel's PAT list and MTRRs, on x86, for _/dev/mem_, PCI resources and UIO. They
  need root, and the list needs debugfs at _/sys/kernel/debug_.
. The mapped file and its flags. Anonymous memory, files and device DAX are write-back;
  *physbuf-files*(7) and *physbuf-findings*(7) give the other types. *O_SYNC* and a
  dma-buf's exporter are visible only while a descriptor is open.
. The latency of a few dozen one-byte reads. A read can pop a device's FIFO, so the
  memory must be known to be RAM. Without root, _/sys/firmware/memmap_ and the kernel
  command line show that for a reserved range. Slow memory is reported as uncached,
  though it may be write-combining.

# ERRORS

None.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0). *physbuf_gpu*() is new in 1.2
(PHYSBUF_1.2).

# SEE ALSO

*physbuf*(1), *physbuf_open*(3), *physbuf-findings*(7), *physbuf*(7)
