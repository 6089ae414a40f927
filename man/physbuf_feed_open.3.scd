physbuf_feed_open(3)

# NAME

physbuf_feed_open, physbuf_feed_open_ex, physbuf_feed_acquire, physbuf_feed_acquire_many, physbuf_feed_release, physbuf_feed_release_context, physbuf_feed_close - prefetch a ring buffer's blocks to a GPU

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_feed_open(struct physbuf_feed \*\**_feed_*, struct physbuf_reader \**_reader_*, int* _gpu_*, unsigned int* _depth_*);*

*int physbuf_feed_open_ex(struct physbuf_feed \*\**_feed_*, struct physbuf_reader \**_reader_*, int* _gpu_*, unsigned int* _depth_*, struct physbuf_converter \**_converter_*);*

*int physbuf_feed_acquire(struct physbuf_feed \**_feed_*, struct physbuf_span \**_span_*, int* _timeout_ms_*);*

*int physbuf_feed_acquire_many(struct physbuf_feed \**_feed_*, struct physbuf_span \**_span_*, size_t* _max_blocks_*, int* _timeout_ms_*);*

*int physbuf_feed_release(struct physbuf_feed \**_feed_*, const struct physbuf_span \**_span_*, struct CUstream_st \**_stream_*);*

*int physbuf_feed_release_context(struct physbuf_feed \**_feed_*, const struct physbuf_span \**_span_*);*

*void physbuf_feed_close(struct physbuf_feed \**_feed_*);*

# DESCRIPTION

A _feed_ is a prefetch queue from a ring's reader to a GPU. It copies blocks on its own
CUDA streams, so that host-to-device copies overlap the application's kernels.
*physbuf*(7) has an example.

*physbuf_feed_open*() allocates _depth_ blocks on CUDA device _gpu_, each aligned to 256
bytes, and calls *physbuf_prepare*(3) on the ring's memory. _depth_ is from 2 to 2^20.
With 2 (double buffering), the copy to the GPU overlaps a kernel. With 3, a copy back to
the host overlaps both. For the link's full bandwidth, make the blocks add up to 64 MiB.
While the feed is open, any other acquire from _reader_, a seek and a second feed fail
with *-EBUSY*.

*physbuf_feed_acquire*() acquires the next block. _span_->data is a device pointer. The
copy has completed, so any stream may read or write the block at once. The other members
of _span_ are as for *physbuf_reader_acquire*(3). On a frame reader, each span is one
frame, copied in a transfer of its own. The ring must have *max_frame=*, which is then
the size of the feed's blocks.

*physbuf_feed_acquire_many*() acquires up to _max_blocks_ consecutive intact blocks as
one span, which is contiguous on the GPU and is released once. It waits only for the
first block. The span stops before any loss, including a block that reports dropped
bytes, and where the feed's GPU memory wraps or is still in use. If the block size is no
multiple of 256, each span is one block. Use it for blocks below 64 KiB, where a release
for each would limit the bandwidth.

*physbuf_feed_release*() returns at once. The block is reused after the work that is now
queued on _stream_ has completed. Release each span once, in any order. _stream_ may be
destroyed as soon as the call returns. If the call fails, as it does while _stream_ is
capturing a graph, the caller still holds the span. In a feed that is 32 or more deep,
releases on one stream share a CUDA event, so up to a sixteenth of the blocks also wait
for the work that precedes a later release on that stream.

*physbuf_feed_close*() waits for the whole GPU, so stop any resident kernel first. It
frees every block, released or not. _feed_ may be NULL.

## Converting

*physbuf_feed_open_ex*() also converts each block on the GPU, unless _converter_ is
NULL; see *physbuf_convert*(3). The feed copies _converter_, and needs GPU memory for
_depth_ packed blocks as well. _span_->size counts the converted bytes, as does the rule
on multiples of 256. Positions and losses, and the range of an *-EOVERFLOW*, stay in the
ring's bytes. The block size must be whole groups. If a frame or the stream ends inside
a group, that part is counted as lost. A copy is complete only once its kernel has run,
so a long kernel that fills the GPU delays the feed.

## Releasing after every stream

*physbuf_feed_release_context*() is for a block that several streams use, or streams
that the caller does not know. It neither waits nor calls CUDA, so a destructor may call
it on any thread, also during a graph capture. A later acquire records one event for all
such blocks, with *cuCtxRecordEvent*(). They are reused when every stream in the primary
context of the feed's GPU has completed the work that was queued before that acquire. No
stream is delayed. The event also waits for the feed's own queued copies, so for full
bandwidth let the blocks add up to 128 MiB.

Use *physbuf_feed_release*() instead in these cases:

- A resident kernel runs. Its stream never completes, so the acquire times out, and its
  message says why.
- A graph is being captured during an acquire, on any thread. CUDA then rejects the
  event and invalidates the capture. The acquire fails with *-EOPNOTSUPP*, and loses
  nothing.
- A kernel on another GPU, or in another context, uses the block.

A driver before version 555 (CUDA 12.5) has no such event. An acquire that finds no free
block then waits for the whole GPU, whatever its timeout.

## Transfers

Consecutive blocks that are ready go to the GPU in one transfer of up to 16 MiB. The
feed never waits for more blocks in order to merge them: it copies a lone block at once.

If copies from the ring's memory are staged, as *physbuf_explain*(3) reports, the
library's worker threads copy the blocks into pinned buffers ahead of the caller, which
takes part while it waits. The feed uses the fewest threads that keep up with the
writer. That is at most 13, or 16 for uncached memory, and obeys
*physbuf_set_thread_limit*(3). Workers never call a card's position function. An idle
feed uses no CPU time.

A staged feed has pinned memory of its own: at most 32 buffers of at most 2 MiB, and no
more than 8 MiB or the size of its GPU memory, whichever is larger. Every feed also
takes 24 bytes of host memory for each block.

## Data loss

The feed releases a block's space in the ring as soon as it sees that the copy has
completed. It never returns a block that may have been overwritten by then, and of a
merged transfer it withholds only those blocks. Each is counted in the next span's
_skipped_ and in *physbuf_reader_lost*(3). That function also counts a block whose copy
failed, and the blocks that had been prefetched when the feed was closed.

If the writer exceeds its lead, the feed withholds the blocks that this puts in doubt.
If it has already returned some of them, the next acquire fails once with *-EOVERFLOW*,
and gives their range as *physbuf_reader_acquire*(3) does. The spans that the caller
holds must still be released, and the feed goes on.

## Waiting

A feed takes blocks from the ring, and releases their space, only inside
*physbuf_feed_acquire*(). So queue the work for a block, release the block, and acquire
the next without synchronizing the stream. A long pause between calls blocks the writer,
or loses the prefetched blocks.

_timeout_ms_ limits the wait for data in the ring and for a free block, unless it is
negative. The call always waits for a copy that is in progress, and busy-waits while the
GPU has it. For an event loop, *physbuf_reader_fd*(3) polls readable whenever the feed
can deliver a block, also one that was prefetched. Acquire with a timeout of 0 then.

## Copying results back

Queue the device-to-host copy after the kernel with *physbuf_copy_async*(3), into a
prepared buffer. If blocks alternate between two streams, a kernel does not wait for the
previous block's copy, but it may also run concurrently with the previous kernel. If
kernels must run in order, launch them on one stream, and queue the copies on a second
stream that waits for them through events.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL, _depth_ is out of range, _max_blocks_ is 0, _span_ is not
	currently acquired, a frame reader's ring has no *max_frame=*, or a block is no
	whole number of groups.

*-EBUSY*
	_reader_ holds a span, has a feed, or was handed over to a resident kernel.

*-ETIMEDOUT*
	No intact block arrived within the timeout, or every block on the GPU stayed in
	use. The message says which.

*-ENODATA*, *-EOWNERDEAD*
	The stream is finished, or its writer is gone, and every earlier block has been
	returned.

*-ENODEV*
	There is no such GPU, or it was reset. After a reset, close the feed. Close a
	staged feed before a reset, since its workers may be calling the driver.

*-EOPNOTSUPP*
	_stream_ is capturing a graph; any stream is, and blocks were released after
	every stream; or the library was built without CUDA, or the kernel to convert.

These functions can also fail with the errors of *physbuf_reader_acquire*(3), and with
those of *physbuf_copy_async*(3) and *physbuf-cuda*(7), such as *-ENOMEM*, or *-EIO*
after a kernel has faulted.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0). *physbuf_feed_acquire_many*() is new
in 1.1 (PHYSBUF_1.1), and *physbuf_feed_open_ex*() and *physbuf_feed_release_context*()
in 1.2 (PHYSBUF_1.2).

# SEE ALSO

*physbuf_reader_open*(3), *physbuf-ring*(7), *physbuf-performance*(7)

_examples/pipeline.cu_ in the source is a complete program.
