physbuf_heap_create(3)

# NAME

physbuf_heap_create, physbuf_heap_open, physbuf_heap_alloc, physbuf_heap_free, physbuf_heap_free_async, physbuf_heap_get_stats, physbuf_heap_trim, physbuf_heap_close, physbuf_pool_create, physbuf_pool_get, physbuf_pool_put, physbuf_pool_put_async, physbuf_pool_close - allocate pinned, DMA or GPU memory from a buffer

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_heap_create(struct physbuf_heap \*\**_heap_*, struct physbuf \**_buf_*);*

*int physbuf_heap_open(struct physbuf_heap \*\**_heap_*, const char \**_spec_*);*

*int physbuf_heap_alloc(struct physbuf_heap \**_heap_*, void \*\**_data_*, size_t* _size_*, size_t* _alignment_*);*

*int physbuf_heap_free(struct physbuf_heap \**_heap_*, void \**_data_*);*

*int physbuf_heap_free_async(struct physbuf_heap \**_heap_*, void \**_data_*, struct CUstream_st \**_stream_*);*

*int physbuf_heap_get_stats(struct physbuf_heap \**_heap_*, struct physbuf_heap_stats \**_stats_*);*

*int physbuf_heap_trim(struct physbuf_heap \**_heap_*);*

*void physbuf_heap_close(struct physbuf_heap \**_heap_*);*

*int physbuf_pool_create(struct physbuf_pool \*\**_pool_*, struct physbuf \**_buf_*, size_t* _block_size_*);*

*int physbuf_pool_get(struct physbuf_pool \**_pool_*, void \*\**_block_*, int* _timeout_ms_*);*

*int physbuf_pool_put(struct physbuf_pool \**_pool_*, void \**_block_*);*

*int physbuf_pool_put_async(struct physbuf_pool \**_pool_*, void \**_block_*, struct CUstream_st \**_stream_*);*

*void physbuf_pool_close(struct physbuf_pool \**_pool_*);*

# DESCRIPTION

A heap allocates any size, and replaces *cudaHostAlloc*(), and *physbuf_open*(3) for
small sizes. A pool allocates blocks of one size, and can wait for one. Both hold a
reference to their buffer, and allocations share its pages and its CUDA registration.
Neither accesses the buffer, so it may be uncached or GPU memory, and a stray DMA cannot
corrupt the allocator.

For an allocation's bus address, call *physbuf_find*(3) and then
*physbuf_bus_extent*(3). Check the extent's size: the allocation may not be contiguous.

## Heaps

*physbuf_heap_create*() makes a heap inside _buf_. *physbuf_heap_open*() opens _spec_,
and opens it again whenever the heap is full, unless it names fixed memory (*name=*,
reserved memory, DAX or a file). A request that is larger than the spec's size gets a
buffer of its own. That is up to twice the request if the heap is fragmented, so that
when sizes keep rising, the heap stays within about four times what is in use.

*physbuf_heap_alloc*() allocates _size_ bytes, rounded up to 256, and does not clear
them. The pointer is a multiple of 256 and of _alignment_, which is 0 or a power of two.
It makes a system call only to add a buffer or to double its metadata, which takes 36 to
150 bytes for each allocation. Adding a buffer takes as long as *physbuf_open*(3), so
give an acquisition a large enough heap from the start. *physbuf_heap_free*() frees
_data_, which may be NULL.

*physbuf_heap_get_stats*() fills in these members of _stats_:

- _size_, _used_: the bytes in all the heap's buffers, and those that are allocated.
- _pending_: the part of _used_ that waits for a stream.
- _largest_free_: the largest allocation that needs no new buffer.
- _allocations_, _buffers_: the number of each.

*physbuf_heap_trim*() closes the empty buffers of a growing heap, which nothing else
shrinks. Like *physbuf_close*(3), it may wait for the whole GPU. *physbuf_heap_close*()
frees the heap with all that is still allocated from it.

## Pools

*physbuf_pool_create*() divides _buf_ into as many blocks as fit. Block n starts at
offset n × _block_size_, so the block size determines the alignment.
*physbuf_pool_close*() frees the pool.

*physbuf_pool_get*() allocates a block, and *physbuf_pool_put*() returns it. As long as
a block is free and no thread is waiting, they take no lock and make no system call. If
none is free, *physbuf_pool_get*() waits up to _timeout_ms_, or forever if that is
negative, and then fails with *-ETIMEDOUT*.

## Freeing in stream order

*physbuf_heap_free_async*() and *physbuf_pool_put_async*() let the memory be reused only
after the work that is now queued on _stream_ has completed. They wait for that only if
the current context is not the GPU's primary context. If CUDA is not initialized, the
memory is free at once. If the call fails, the caller still owns the memory. Both close
functions wait for pending frees, and accept NULL.

An allocation from a full heap does not wait for a stream, and after a GPU fault a heap
never reuses the pending memory. *physbuf_pool_get*() polls the pending blocks' CUDA
events when no other block is free. *cudaDeviceReset*() frees those blocks. So does a
GPU fault, and the *physbuf_pool_get*() that detects it returns its error.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-ENOMEM*
	The heap is full and cannot grow, and the message gives its largest free block;
	or metadata cannot be allocated.

*-EINVAL*
	An argument is NULL, _size_ is 0, or _alignment_ is not a power of two; _buf_
	holds no block (for a heap, 256 aligned bytes), or more than 4,294,967,294 of a
	pool's; or the memory to free is not allocated from here, as in a double free.

*-EOPNOTSUPP*
	_stream_ is capturing a graph.

These functions can also fail with the errors that *physbuf-cuda*(7) lists, and a
growing heap with those of *physbuf_open*(3).

# VERSIONS

Since libphysbuf 1.1 (symbol version PHYSBUF_1.1). *physbuf_pool_create*(),
*physbuf_pool_get*(), *physbuf_pool_put*(), *physbuf_pool_put_async*() and
*physbuf_pool_close*() date from 1.0 (PHYSBUF_1.0).

# EXAMPLES

_examples/mpi.c_ in the source passes a pool's blocks to asynchronous copies.

# SEE ALSO

*physbuf_copy_async*(3), *physbuf-performance*(7), *physbuf-ring*(7), *physbuf*(7)
