physbuf_copy_batch_async(3)

# NAME

physbuf_copy_batch_async - queue many small copies as one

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

Does the _count_ copies in _ops_, each as *physbuf_copy_async*(3) would, and far
faster when they are small. They may mix directions, sizes and kinds of memory.
One of size 0 is skipped.

The batch as a whole is in order on _stream_, but its copies are in no order
among themselves. So none may write what another reads or writes. That is not
checked.

_ops_ may be reused as soon as the call returns. The memory that it points to
stays valid, and the sources unchanged, until the stream has passed the batch.

## Routes

Small pieces between the GPU and memory that it can reach go to one gather
kernel, and the call returns at once. It waits only if the queue of earlier
batches is full, which takes 32 launches of up to 21,845 pieces each.

Small pieces of other host memory are packed into pinned memory for that kernel,
or unpacked from it, by the calling thread. The call then waits for the stream.

These go one by one instead:

- large pieces, and those between two host ranges;
- all of a batch of very few;
- those on another GPU than the stream's, or in a write-back buffer with
  *cuda=io*;
- all, if the current context is not the GPU's primary one; and
- all, if the library was built without *nvcc* or its kernel does not load on
  this GPU. *physbuf_explain*(3) says so.

The first batch loads the kernel and pins 16 MiB, and may wait for the whole
GPU. *physbuf_prepare*(3) does that beforehand.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3) that gives the
index of the copy at fault. All copies are checked first, so nothing is queued
after a refusal of the arguments. After any other failure, some may be done or
queued.

# ERRORS

*-E2BIG*
	_count_ is above 16,777,216.

*-EINVAL*
	_ops_ is NULL, and _count_ is not 0.

Also those of *physbuf_copy_async*(3).

# EXAMPLES

```
#include <physbuf.h>

#define PACKETS 1024
#define HEADER 64
#define PAYLOAD 4096

/* Put the payloads side by side on the GPU, without their headers. */
int send_payloads(char *on_gpu, const char *packets, struct CUstream_st *stream)
{
	struct physbuf_copy_op ops[PACKETS];

	for (size_t i = 0; i < PACKETS; i++)
		ops[i] = (struct physbuf_copy_op){
			.dst = on_gpu + i * PAYLOAD,
			.src = packets + i * (HEADER + PAYLOAD) + HEADER,
			.size = PAYLOAD,
		};
	return physbuf_copy_batch_async(ops, PACKETS, stream);
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_copy*(3), *physbuf_copy_2d*(3), *physbuf-cuda*(7),
*physbuf-performance*(7)
