physbuf_feed_open(3)

# NAME

physbuf_feed_open, physbuf_feed_acquire, physbuf_feed_release,
physbuf_feed_close - prefetch a ring buffer's blocks to a GPU

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_feed_open(struct physbuf_feed \*\**_feed_*, struct physbuf_reader \**_reader_*, int* _gpu_*, unsigned int* _depth_*);*

*int physbuf_feed_acquire(struct physbuf_feed \**_feed_*, struct physbuf_span \**_span_*, int* _timeout_ms_*);*

*int physbuf_feed_release(struct physbuf_feed \**_feed_*, const struct physbuf_span \**_span_*, struct CUstream_st \**_stream_*);*

*void physbuf_feed_close(struct physbuf_feed \**_feed_*);*

# DESCRIPTION

A _feed_ is a prefetch queue from a ring's reader to a GPU. It copies blocks on its
own CUDA stream, so that host-to-device copies overlap the application's kernels.

*physbuf_feed_open*() allocates _depth_ blocks on CUDA device _gpu_, each aligned to
256 bytes, and calls *physbuf_prepare*(3) on the ring's memory. _depth_ is from 2 to
256. With 2 (double buffering), the copy to the GPU overlaps a kernel. With 3, a
copy back to the host overlaps both. More blocks keep the copy engine busy between
calls. While the feed is open, only the feed may acquire from _reader_.

*physbuf_feed_acquire*() acquires the next block. _span_->data is a device pointer.
The copy has completed, so any stream may read or write the block at once. The other
members of _span_ are as for *physbuf_reader_acquire*(3).

*physbuf_feed_release*() returns at once. The block is reused after the work that is
now queued on _stream_ has completed. Release each span once, in any order. If
several streams use a block, make _stream_ wait for the others first. If the call
fails, the caller still holds the span.

*physbuf_feed_close*() waits for the whole GPU, so stop any resident kernel first.
It frees every block, released or not. _feed_ may be NULL. A feed keeps its reader,
ring and buffer alive, so the handles may be closed in any order.

## Data loss

The feed releases a block's space in the ring as soon as it sees that the copy has
completed. It never returns a block that may have been overwritten by then. Such a
block is counted in the next span's _skipped_ and in *physbuf_reader_lost*(3). That
function also counts a block whose copy failed, and the blocks that had been
prefetched when the feed was closed.

## Waiting

A feed has no thread. It starts copies and releases ring space only inside
*physbuf_feed_acquire*(). So queue the work for a block, release the block, and
acquire the next without synchronizing the stream. A long pause between calls
blocks the writer, or loses the prefetched blocks.

_timeout_ms_ limits the wait for data in the ring and for a free block. A timeout of
0 does not wait, and a negative one waits forever. The call always busy-waits for a
copy that is in progress. In an event loop, when *physbuf_reader_fd*(3) polls
readable, acquire with a timeout of 0 until that fails.

If copies from the ring's memory are staged, the calling thread does part of each
copy. Kernels still overlap the copy. *physbuf_explain*(3) reports the route.

## Copying results back

Queue the device-to-host copy after the kernel with *physbuf_copy_async*(3), into a
prepared buffer. If blocks alternate between two streams, a kernel does not wait
for the previous block's copy, but it may also run concurrently with the previous
kernel. If kernels must run in order, launch them on one stream, and queue the
copies on a second stream that waits for them through events.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL, _depth_ is out of range, or _span_ is not currently acquired.

*-EBUSY*
	_reader_ holds a span.

*-ENOMEM*
	The GPU or the host is out of memory.

*-ETIMEDOUT*
	No intact block arrived within the timeout, or every block on the GPU stayed in
	use. The message says which.

*-ENODATA*, *-EOWNERDEAD*
	The stream is finished, or its writer is gone, and every earlier block has been
	returned.

*-ENODEV*
	There is no such GPU, or it was reset. After a reset, close the feed.

*-EIO*
	A kernel has faulted.

*-EOPNOTSUPP*
	_stream_ is capturing a graph, or the library was built without CUDA.

*-EPERM*
	The handle was inherited through *fork*(2). A child can only close it.

These functions can also fail with the errors of *physbuf_reader_acquire*(3) and
*physbuf_copy_async*(3).

# EXAMPLES

```
#include <errno.h>
#include <physbuf.h>

void launch(void *block, size_t size, struct CUstream_st *stream);

int process(struct physbuf_reader *reader, struct CUstream_st *stream)
{
	struct physbuf_feed *feed;
	struct physbuf_span span;
	int ret = physbuf_feed_open(&feed, reader, 0, 3);

	if (ret < 0)
		return ret;
	while (!ret && !(ret = physbuf_feed_acquire(feed, &span, 1000))) {
		launch(span.data, span.size, stream);
		ret = physbuf_feed_release(feed, &span, stream);
	}
	physbuf_feed_close(feed);
	return ret == -ENODATA ? 0 : ret;
}
```

_examples/pipeline.cu_ in the source is a complete program that also copies results
back.

# UNTESTED ON HARDWARE

See UNTESTED ON HARDWARE in *physbuf*(7).

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_reader_open*(3), *physbuf-ring*(7), *physbuf-performance*(7)
