physbuf_copy(3)

# NAME

physbuf_copy, physbuf_copy_async, physbuf_fill - copy and fill any memory by the fastest route

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_copy(void \**_dst_*, const void \**_src_*, size_t* _size_*);*

*int physbuf_copy_async(void \**_dst_*, const void \**_src_*, size_t* _size_*, struct CUstream_st \**_stream_*);*

*int physbuf_fill(void \**_dst_*, int* _byte_*, size_t* _size_*);*

# DESCRIPTION

*physbuf_copy*() stands in for both *memcpy*(3) and *cudaMemcpy*(). It takes
plain pointers, and finds out what they are: part of an open buffer, ordinary
memory, or any GPU's memory. Nothing has to be aligned. The bytes are there when
it returns. A _size_ of 0 does nothing, and succeeds.

With a GPU side, the copy comes after earlier work on that GPU's legacy default
stream. Between two host ranges it waits for no stream, even if they are pinned.

A range lies wholly inside one buffer or GPU allocation, or wholly outside them
all. Ordinary memory is not checked, so a wild pointer crashes as it does in
*memcpy*(3). Copies never sync a range for a device; see
*physbuf_sync_for_cpu*(3).

*physbuf_fill*() sets _size_ bytes to _byte_, as *memset*(3) does. It takes the
same memory, and is ordered and finished in the same way.

## On a stream

*physbuf_copy_async*() copies in order on _stream_, which is a *cudaStream_t* or
a *CUstream*. NULL is the legacy default stream, however the program was
compiled; for the per-thread one, pass *cudaStreamPerThread*. Both ranges stay
valid, and the source unchanged, until the stream has passed the copy.

It returns at once if the GPU can copy by itself: between GPU memory and a
registered buffer, pinned memory or other GPU memory. *Any other route makes the
caller wait*, first for the stream and then for the copy. That includes a copy
between two host ranges. So the stream's earlier work must not depend on what
the calling thread does next.

If CUDA is not running, it is the same as *physbuf_copy*().

## Routes

*physbuf_explain*(3) says which route a copy would take, and what slows it.
*physbuf-cuda*(7) has those with a GPU side, and *physbuf-performance*(7) the
rates and the sizes at which one gives way to the next. Between host ranges:

*memcpy*
	A small copy of cached memory goes to libc.

*threads*, *streaming*
	Several threads share a large one. The largest use non-temporal stores,
	which leave the cache alone. See *physbuf_set_thread_limit*(3).

*uncached*
	Uncached and write-combining memory gets the widest aligned accesses
	that the CPU has. No byte outside the range is touched. Each byte of a
	destination is written once and never read, and a fence follows. Neither
	the order nor the width of the accesses is promised, so this is not for
	registers.

The library knows the cache type of a buffer. Of other memory it finds only that
of a source of 1 MiB or more, by timing a few dozen reads of its first byte. *So
wrap a mapping that you made yourself*, with *physbuf_wrap*(3). Otherwise writes
to it and small reads go through *memcpy*(3), which is slow there and on arm64
can raise *SIGBUS*.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3). The checks come
first, so nothing is copied after a refusal of the arguments. After a failure of
the GPU, any part of the destination may have been written. A queued copy that
fails later is reported by the next call that waits for the stream.

# ERRORS

*-ERANGE*
	A range crosses the edge of a buffer, touches its guard pages, or passes
	the end of a GPU allocation or of the address space.

*-EINVAL*
	A pointer is NULL; the ranges overlap; or CUDA rejects _stream_. Overlap
	is judged by address, so two mappings of the same memory pass.

*-EACCES*
	The destination is a *readonly* buffer.

*-EOPNOTSUPP*
	The stream is capturing a graph. Nothing is queued.

*-ENODEV*
	A side is a GPU buffer that a reset has freed.

*-ENOMEM*
	There is no memory for staging. *physbuf_prepare*(3) finds that out
	beforehand.

*-EPERM*
	A side is a buffer or GPU memory that this process inherited through
	*fork*(2).

*-EIO*
	A kernel has faulted, or the driver failed in another way.

# EXAMPLES

```
#include <physbuf.h>

/* Queue one half of a double buffer while the card fills the other. */
int send_half(void *on_gpu, const struct physbuf *buf, int half, struct CUstream_st *stream)
{
	size_t size = physbuf_size(buf) / 2;

	return physbuf_copy_async(on_gpu, (char *)physbuf_data(buf) + half * size, size, stream);
}
```

_examples/acquire.c_ is a whole program.

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_copy_2d*(3), *physbuf_copy_batch_async*(3), *physbuf_explain*(3),
*physbuf_prepare*(3), *physbuf-cuda*(7), *physbuf-performance*(7), *physbuf*(7)
