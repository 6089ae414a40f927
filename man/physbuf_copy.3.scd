physbuf_copy(3)

# NAME

physbuf_copy, physbuf_copy_async, physbuf_copy_2d, physbuf_copy_2d_async, physbuf_copy_batch_async, physbuf_fill - copy and fill any memory by the fastest route

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

```
struct physbuf_copy_op {
	void *dst;
	const void *src;
	size_t size;
};
```

*int physbuf_copy(void \**_dst_*, const void \**_src_*, size_t* _size_*);*

*int physbuf_copy_async(void \**_dst_*, const void \**_src_*, size_t* _size_*, struct CUstream_st \**_stream_*);*

*int physbuf_copy_2d(void \**_dst_*, size_t* _dst_pitch_*, const void \**_src_*, size_t* _src_pitch_*, size_t* _width_*, size_t* _height_*);*

*int physbuf_copy_2d_async(void \**_dst_*, size_t* _dst_pitch_*, const void \**_src_*, size_t* _src_pitch_*, size_t* _width_*, size_t* _height_*, struct CUstream_st \**_stream_*);*

*int physbuf_copy_batch_async(const struct physbuf_copy_op \**_ops_*, size_t* _count_*, struct CUstream_st \**_stream_*);*

*int physbuf_fill(void \**_dst_*, int* _byte_*, size_t* _size_*);*

# DESCRIPTION

*physbuf_copy*() replaces both *memcpy*(3) and *cudaMemcpy*(). It takes plain pointers,
and detects the memory type of each: part of an open buffer, pageable memory, or any
GPU's memory. Nothing has to be aligned. The copy is complete when the call returns. A
_size_, _width_, _height_ or _count_ of 0 does nothing, and succeeds.

A copy to or from a GPU is ordered after earlier work on that GPU's legacy default
stream. A copy between two host ranges waits for no stream, even if they are pinned.

Each range must lie either entirely inside one buffer or GPU allocation, or entirely
outside all of them. Pointers to other host memory are not validated, so a bad one
crashes as it does in *memcpy*(3). Copies never do the cache synchronization for a
device's DMA; see *physbuf_sync_for_cpu*(3).

*physbuf_fill*() sets _size_ bytes to _byte_, as *memset*(3) does. It accepts the same
memory as *physbuf_copy*(), and has the same ordering and completion.

## Asynchronous copies

*physbuf_copy_async*() copies in stream order on _stream_, which is a *cudaStream_t* or
a *CUstream*. NULL is the legacy default stream, however the program was compiled. For
the per-thread default stream, pass *cudaStreamPerThread*. Keep both ranges valid, and
the source unchanged, until the stream has completed the copy.

The call does not wait for the stream if it copies between GPU memory and a buffer,
pinned (page-locked) memory or other GPU memory. *Any other copy blocks*, first for the
stream and then for the copy. That includes a copy between two host ranges. The stream's
earlier work must then not depend on what the calling thread does next. If CUDA is not
initialized, the call is the same as *physbuf_copy*().

A staged buffer is copied by threads that the stream waits for. They never call CUDA, so
*cudaFree*() and a device synchronize are safe meanwhile. Such a copy still blocks:

- if it is under 2 MiB and the stream is idle, which is quicker;
- beyond 1,024 waiting copies on a stream, or when the driver's own queue is full;
- beyond 5 streams with waiting copies, or 2 to 4 under a thread limit below 6;
- with a thread limit of 1, or if no thread of the caller's scheduling can be had;
- in a context other than the GPU's primary one, or on another GPU's stream; and
- if the driver lacks the means, which *physbuf_explain*(3) reports.

So does a copy into write-back memory with *cuda=io*.

## Pitched (strided) copies

*physbuf_copy_2d*() and *physbuf_copy_2d_async*() copy _height_ rows of _width_ bytes,
as *cudaMemcpy2D*() does, and otherwise work like the two calls above. A pitch is the
number of bytes from the start of one row to the start of the next, and is ignored if
there is only one row. From a pitch of 2 GiB, the limit of the GPU's copy engine, each
row is queued as a separate copy.

A range extends from the start of its first row to the end of its last, but the bytes
between rows are not accessed. So the source and the destination may interleave, as two
regions of one frame do, if they share no byte.

## Batches

*physbuf_copy_batch_async*() does the _count_ copies in _ops_, a scatter-gather list.
Each has the same effect as *physbuf_copy_async*(), but a batch of small copies is far
faster. The copies may differ in direction, size and memory type. _ops_ may be reused as
soon as the call returns.

The batch as a whole runs in stream order on _stream_, but its copies may run in any
order. So the call fails if a copy would write an address that another one reads or
writes. That check is quickest if the destinations rise, and lie all above or all below
the sources. Otherwise a batch of more than 32 copies sorts them, in 32 bytes of
temporary memory for each.

One gather kernel does the small copies between the GPU and memory that the GPU can
access, and the call returns at once. It blocks only if earlier batches have filled the
queue, which holds 32 kernel launches of up to 21,845 pieces each. For small copies of
other host memory, the calling thread packs the data into a pinned bounce buffer for
that kernel, or unpacks it from one. The call then waits for the stream.

These copies are queued individually instead:

- large copies, and copies between two host ranges;
- every copy in a batch of very few, or in one that a graph captures;
- copies on a GPU other than the stream's, or in a write-back buffer with *cuda=io*;
- every copy, if the current context is not the GPU's primary context; and
- every copy, if the library was built without *nvcc* or its kernel does not load on
  this GPU. *physbuf_explain*(3) reports that.

The first batch loads the kernel and pins 16 MiB, and may wait for the whole GPU.
*physbuf_prepare*(3) does this in advance.

## Routes

A _route_ is the method that the library chooses for a copy, and *physbuf_explain*(3)
reports it. *physbuf-cuda*(7) describes the routes to and from a GPU, and
*physbuf-performance*(7) gives bandwidths and size thresholds. Between host ranges, they
are:

*memcpy*
	A small copy of cached memory uses the C library.

*threads*, *streaming*
	Several threads share a large copy. The largest copies use non-temporal stores,
	which bypass the cache. See *physbuf_set_thread_limit*(3).

*uncached*
	Uncached and write-combining memory is copied with the CPU's widest aligned
	accesses. No byte outside the range is accessed. Each byte of the destination is
	written once and never read, and a memory fence follows. The order and the width
	of the accesses are not guaranteed, so do not use this for device registers.
	Only a GPU's mapping is read back; see *physbuf_host_pointer*(3).

The library knows the cache type of every buffer. For other memory it detects the type
only of a source of 1 MiB or more, by timing a few dozen reads of its first byte. *So
wrap any mapping that you made yourself*, with *physbuf_wrap*(3). Otherwise writes and
small reads use *memcpy*(3), which is slow on uncached memory and can raise *SIGBUS* on
arm64.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3). For a batch,
the message gives the index of the failing copy. All arguments are validated first, so
nothing is copied or queued if one is invalid. After any other error, part of the work
may have been done or queued. If a queued copy fails later, the next call that waits for
the stream reports the error.

# ERRORS

*-ERANGE*
	A range crosses a buffer's boundary, touches its guard pages, or runs past the
	end of a GPU allocation or of the address space.

*-EINVAL*
	A pointer is NULL; a pitch is less than _width_; CUDA rejects _stream_; a copy
	of a batch writes what another one accesses; or a copy's two ranges overlap.
	They also overlap if they are in two mappings of the same bytes: two handles of
	a named buffer, a file or a physical range; a ring and a span that wraps around
	it; or GPU memory and its host pointer. A mapping of your own is compared by its
	address alone until you wrap it.

*-E2BIG*
	_count_ is above 16,777,216.

*-EACCES*
	The destination is a *readonly* buffer.

*-EOPNOTSUPP*
	The stream is capturing a graph, and the copy needs the CPU; see
	*physbuf-cuda*(7).

*-ENODEV*
	A range is in a GPU buffer that a device reset has freed.

*-ENOMEM*
	The bounce buffers for a staged copy cannot be allocated. *physbuf_prepare*(3)
	allocates them in advance. Or a batch has no memory to sort its destinations, or
	to list more than 64 buffers.

*-EPERM*
	A range is in a buffer or GPU memory that was inherited through *fork*(2).

*-EIO*
	A kernel has faulted, or the driver failed in another way.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# SEE ALSO

*physbuf_prepare*(3), *physbuf_event_record*(3), *physbuf-cuda*(7)

_examples/acquire.c_ in the source is a complete program.
