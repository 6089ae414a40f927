physbuf_heap_create(3)

# NAME

physbuf_heap_create, physbuf_heap_open, physbuf_heap_alloc, physbuf_heap_free, physbuf_heap_free_async, physbuf_heap_get_stats, physbuf_heap_trim, physbuf_heap_close, physbuf_find - allocate pinned, DMA or GPU memory of any size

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

*int physbuf_find(struct physbuf \*\**_buf_*, size_t \**_offset_*, const void \**_data_*);*

# DESCRIPTION

A heap replaces *cudaHostAlloc*(), and *physbuf_open*(3) for small sizes. Its
allocations share their buffer's pages and CUDA registration. Its metadata is in
pageable memory, so the buffer may be uncached or GPU memory, and a stray DMA
cannot corrupt the heap.

*physbuf_heap_create*() makes a heap inside _buf_, and holds a reference to it.

*physbuf_heap_open*() opens _spec_, and opens it again whenever the heap is
full. A request that is larger than the spec's size gets a buffer of its own. If
more than that is free in the heap, but only in smaller pieces, the new buffer is up
to twice as large as the request. So when sizes keep rising, the heap stays within
about four times what is in use. A spec that names fixed memory (*name=*, reserved memory, DAX or a file) is opened
once, and that heap never grows.

*physbuf_heap_alloc*() allocates _size_ bytes, rounded up to 256, and does not
clear them. The pointer is a multiple of _alignment_, which is 0 or a power of two,
and always of 256. The allocator is a two-level segregated fit. It makes
no system call, except to add a buffer or to double its metadata, which takes
36 to 150 bytes for each allocation. Adding a buffer takes as long as
*physbuf_open*(3), so a running acquisition should use a heap that is large
enough from the start.

*physbuf_heap_free*() frees _data_, which may be NULL.

*physbuf_heap_free_async*() frees _data_ in stream order: it is reused only after
the work that is now queued on _stream_ has completed. The call does not wait for
that, and neither does an allocation from a full heap. If CUDA is not
initialized, the memory is free at once. If the current context is not the GPU's
primary context, the call waits for the stream. After a GPU fault the memory is
never reused. If the call fails, the caller still owns _data_.

*physbuf_heap_get_stats*() fills in these members of _stats_:

[[ *Member*
:[ *Meaning*
|  _size_
:  The bytes in all the heap's buffers
|  _used_
:  The bytes that are allocated
|  _pending_
:  The part of _used_ that waits for a stream
|  _largest_free_
:  The largest allocation that needs no new buffer
|  _allocations_, _buffers_
:  The number of each

*physbuf_heap_trim*() closes the buffers of a growing heap in which nothing is
allocated. Nothing else shrinks a heap. Like *physbuf_close*(3), it may wait for
the whole GPU.

*physbuf_heap_close*() waits for the frees on streams, and frees the heap with
all that is still allocated from it. _heap_ may be NULL.

*physbuf_find*() gives the open buffer that contains _data_, and the offset of
_data_ in it, unless _offset_ is NULL. The handle is borrowed: do not close it.
Use it to get the bus address or the device pointer of an allocation, or of a
ring's span. An allocation is physically contiguous only within one extent,
so check the size that *physbuf_bus_extent*(3) gives.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-ENOMEM*
	The heap is full, and cannot grow. The message gives the largest free block.

*-EINVAL*
	An argument is NULL, _size_ is 0, _alignment_ is not a power of two, or _buf_
	holds no aligned block of 256 bytes. Or _data_ is not allocated from this
	heap, as in a double free.

*-ENOENT*
	_data_ is in no open buffer.

*-EOPNOTSUPP*
	_stream_ is capturing a graph.

*-EPERM*
	The heap was inherited through *fork*(2). A child can only close it.

A growing heap can also fail with the errors of *physbuf_open*(3).

# VERSIONS

Since libphysbuf 1.1 (symbol version PHYSBUF_1.1).

# EXAMPLES

```
#include <errno.h>
#include <physbuf.h>

/* Allocate contiguous memory, and get its address for the card. */
int alloc_for_card(struct physbuf_heap *heap, const char *card,
	size_t size, void **data, uint64_t *bus_address)
{
	struct physbuf_extent extent;
	struct physbuf *buf;
	size_t offset;
	int ret = physbuf_heap_alloc(heap, data, size, 4096);

	if (ret < 0)
		return ret;
	ret = physbuf_find(&buf, &offset, *data);
	if (!ret)
		ret = physbuf_bus_extent(buf, card, offset, &extent);
	if (!ret && extent.size < size)
		ret = -ERANGE;
	if (ret < 0)
		physbuf_heap_free(heap, *data);
	else
		*bus_address = extent.address;
	return ret;
}
```

# SEE ALSO

*physbuf_pool_create*(3), *physbuf_physical_extent*(3), *physbuf-spec*(7),
*physbuf-performance*(7)
