physbuf_copy_batch_async(3)

# NAME

physbuf_copy_batch_async - queue a scatter-gather list of small copies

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

*int physbuf_copy_batch_async(const struct physbuf_copy_op \**_ops_*, size_t* _count_*, struct CUstream_st \**_stream_*);*

# DESCRIPTION

*physbuf_copy_batch_async*() does the _count_ copies in _ops_, a scatter-gather list.
Each has the same effect as *physbuf_copy_async*(3), but a batch of small copies is far
faster. The copies may differ in direction, size and memory type. A copy of size 0 is
skipped.

The batch as a whole runs in stream order on _stream_, but its copies may run in any
order. So the call fails if a copy would write an address that another one reads or
writes. That check is quickest if the destinations rise, and lie all above or all below
the sources. Otherwise a batch of more than 32 copies sorts them, in 32 bytes of
temporary memory for each.

_ops_ may be reused as soon as the call returns. Keep the memory that it points to
valid, and the sources unchanged, until the stream has completed the batch.

## Routes

One gather kernel does the small copies between the GPU and memory that the GPU can
access, and the call returns at once. It blocks only if earlier batches have filled the
queue, which holds 32 kernel launches of up to 21,845 pieces each.

For small copies of other host memory, the calling thread packs the data into a pinned
bounce buffer for that kernel, or unpacks it from one. The call then waits for the
stream.

These copies are queued individually instead:

- large copies, and copies between two host ranges;
- every copy in a batch of very few, or in one that a graph captures;
- copies on a GPU other than the stream's, or in a write-back buffer with *cuda=io*;
- every copy, if the current context is not the GPU's primary context; and
- every copy, if the library was built without *nvcc* or its kernel does not load on
  this GPU. *physbuf_explain*(3) reports that.

The first batch loads the kernel and pins 16 MiB, and may wait for the whole GPU.
*physbuf_prepare*(3) does this in advance.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3) that gives the
index of the failing copy. All copies are validated first, so nothing is queued if any
argument is invalid. After any other error, some copies may have been done or queued.

# ERRORS

*-E2BIG*
	_count_ is above 16,777,216.

*-ENOMEM*
	There is no memory to sort the destinations, or to list more than 64 buffers.

*-EINVAL*
	_ops_ is NULL, and _count_ is not 0; or a destination overlaps the source or the
	destination of another copy.

The function can also fail with the errors of *physbuf_copy_async*(3).

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# SEE ALSO

*physbuf_copy*(3), *physbuf-cuda*(7), *physbuf-performance*(7)
