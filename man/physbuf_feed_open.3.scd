physbuf_feed_open(3)

# NAME

physbuf_feed_open, physbuf_feed_acquire, physbuf_feed_release,
physbuf_feed_close - bring a ring's blocks to a GPU, ahead of the kernels

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_feed_open(struct physbuf_feed \*\**_feed_*, struct physbuf_reader \**_reader_*, int* _gpu_*, unsigned int* _depth_*);*

*int physbuf_feed_acquire(struct physbuf_feed \**_feed_*, struct physbuf_span \**_span_*, int* _timeout_ms_*);*

*int physbuf_feed_release(struct physbuf_feed \**_feed_*, const struct physbuf_span \**_span_*, struct CUstream_st \**_stream_*);*

*void physbuf_feed_close(struct physbuf_feed \**_feed_*);*

# DESCRIPTION

A feed copies the blocks of a ring's reader to a GPU, on a stream of its own,
while the application's kernels work on earlier ones.

*physbuf_feed_open*() allocates _depth_ blocks on CUDA device _gpu_, each
aligned to 256 bytes, and calls *physbuf_prepare*(3) on the ring's memory.
_depth_ is 2 to 256. With 2, the copy in overlaps a kernel. With 3, a copy out
overlaps both. More keep the copy engine busy between calls. _reader_ stays open
until the feed is closed, and only the feed acquires from it.

*physbuf_feed_acquire*() takes the next block. _span_->data is a device pointer.
The copy has ended, so any stream may use the block at once, and may write to
it. The other members are as from *physbuf_reader_acquire*(3).

*physbuf_feed_release*() gives the block back once _stream_ has done all that is
queued on it now, and returns at once. Spans are released once each, in any
order. If several streams use a block, make _stream_ wait for the others first.
After a failure the span is still the caller's.

*physbuf_feed_close*() waits for the whole GPU, so a resident kernel must have
been stopped. It frees every block, released or not. _feed_ may be NULL.

## Loss

A block's place in the ring goes back to the reader as soon as its copy is seen
to have ended. A block that may have been overwritten by then is never handed
out. It counts in the next span's _skipped_ and in *physbuf_reader_lost*(3).
That also counts a block whose copy failed, and those that were fetched ahead
when the feed was closed.

## Waiting

A feed has no thread. Copies are started, and ring space is given back, only
inside *physbuf_feed_acquire*(). So queue the work for a block, release it, and
acquire the next without waiting for the stream. A long pause between calls
holds the writer back, or loses the blocks that were fetched ahead.

_timeout_ms_ limits the wait for the ring and for a free block: 0 does not wait,
and a negative value waits for ever. A copy that is under way is always waited
for, by spinning. In an event loop, when *physbuf_reader_fd*(3) polls readable,
acquire with a timeout of 0 until that fails.

If the ring's memory is staged, the calling thread takes part in each copy.
Kernels still overlap it. *physbuf_explain*(3) gives the route.

## The copy out

Queue it behind the kernel with *physbuf_copy_async*(3), into a prepared buffer.
With two streams in turn, a kernel does not wait for the copy out before it, but
may also run beside the kernel before it. Kernels that must run in order share
one stream, and the copies out follow them on another, through events.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL, _depth_ is out of range, or _span_ is not one that is out.

*-EBUSY*
	_reader_ holds a span.

*-ENOMEM*
	The GPU or the host has too little memory.

*-ETIMEDOUT*
	No intact block came in time, or every block stayed in use. The message
	says which.

*-ENODATA*, *-EOWNERDEAD*
	The stream was finished, or its writer is gone, and every block before that
	was handed out.

*-ENODEV*
	There is no such GPU, or it was reset. After a reset, close the feed.

*-EIO*
	A kernel has faulted.

*-EOPNOTSUPP*
	_stream_ is capturing a graph, or the library was built without CUDA.

*-EPERM*
	The handle was inherited through *fork*(2). A child can only close it.

Also those of *physbuf_reader_acquire*(3) and *physbuf_copy_async*(3).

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

_examples/pipeline.cu_ in the source is a whole program, with a copy out.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_reader_open*(3), *physbuf-ring*(7), *physbuf-performance*(7)
