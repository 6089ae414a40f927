physbuf_ring_publish(3)

# NAME

physbuf_ring_publish, physbuf_ring_claim, physbuf_ring_cancel, physbuf_ring_write_async, physbuf_ring_flush, physbuf_ring_finish, physbuf_ring_drain, physbuf_ring_fd, physbuf_ring_wait_readers - write to a ring buffer as its producer

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_ring_publish(struct physbuf_ring \**_ring_*, uint64_t* _position_*);*

*int physbuf_ring_claim(struct physbuf_ring \**_ring_*, struct physbuf_span \**_span_*, size_t* _size_*, int* _timeout_ms_*);*

*int physbuf_ring_cancel(struct physbuf_ring \**_ring_*, const struct physbuf_span \**_span_*);*

*int physbuf_ring_write_async(struct physbuf_ring \**_ring_*, const void \**_src_*, size_t* _size_*, const struct physbuf_frame \**_frame_*, struct CUstream_st \**_stream_*, int* _timeout_ms_*);*

*int physbuf_ring_flush(struct physbuf_ring \**_ring_*, int* _timeout_ms_*);*

*int physbuf_ring_finish(struct physbuf_ring \**_ring_*);*

*int physbuf_ring_drain(struct physbuf_ring \**_ring_*, int* _timeout_ms_*);*

*int physbuf_ring_fd(struct physbuf_ring \**_ring_*, int \**_fd_*);*

*int physbuf_ring_wait_readers(struct physbuf_ring \**_ring_*, unsigned int* _count_*, int* _timeout_ms_*);*

# DESCRIPTION

*physbuf_ring_publish*() tells the readers that the first _position_ bytes of the stream
are in memory. It never waits for them. A free-running card needs only this call,
typically at each interrupt. A ring with frames takes *physbuf_ring_publish_frame*(3)
instead.

A writer that accepts back-pressure first calls *physbuf_ring_claim*() to reserve the
next _size_ bytes. The call waits until every holding reader has released the data that
they will overwrite. All waits here last up to _timeout_ms_, or forever if that is
negative. Claims may have any size, and several may be outstanding, up to the ring's
size in total. *physbuf_reader_open*(3) describes _span_. A claim that wraps around the
end of the buffer has one pointer, if the memory supports a mirror mapping. A card takes
it as two pieces: from _span->offset_ to the end of the buffer, and then from offset 0.

*physbuf_ring_cancel*() gives back what is not published of _span_, which must be the
newest claim. The next claim starts there. Lossy readers still treat the old data under
it as overwritten.

*physbuf_ring_finish*() ends the stream at the published position, once the card has
stopped. Readers get the remaining data and then *-ENODATA*. Old data under the lead,
and under claims that were not published, still counts as overwritten, because a card
may stop in the middle of a transfer.

*physbuf_ring_drain*() waits until the holding readers have released all that is
published. Call it before reusing the memory. A reader gets a last, short block only
from a finished ring, so finish first.

*physbuf_ring_fd*() returns a file descriptor that polls readable while a claim of the
size last requested would not wait. The ring owns the descriptor: do not read or close
it. The first call starts a thread.

*physbuf_ring_wait_readers*() waits until the ring has at least _count_ holding readers.
They get all that is published afterwards, from their next block boundary.

## From a GPU

*physbuf_ring_write_async*() claims _size_ bytes, copies them from _src_ in order on
_stream_, and has a thread publish them once they have arrived. The stream's later work
may reuse _src_. The call waits for space, and while 1,024 writes are pending, but for
the stream only where *physbuf_copy_async*(3) does, and in a context of the program's
own. The first call starts a thread. Writes are published in the order of the calls,
whatever their streams. _frame_ is NULL in a ring without frames. Its position and size
are ignored.

*physbuf_ring_flush*() waits until the earlier writes are published, as a finish, a
drain and a close do. Until then, the calls that claim, cancel, publish, pad or drop
fail. Flush before a device reset.

A write that fails after its call, as when a kernel faults, is never published. It and
the other pending writes are counted as dropped, and the next of any of these calls
reports that instead of doing its job. Later writes take their positions, so flush before
a header update that is to follow them. A write that the call rejects leaves no trace,
but any that another thread has begun meanwhile fail in that way.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EOVERFLOW*
	_position_ is beyond both the claims and the lead. It is published anyway; see
	"An exceeded lead" in *physbuf-ring*(7).

*-ETIMEDOUT*
	Not enough space or no record became free, too few readers came, or a reader
	still holds data or a write is pending, at the end of the timeout.

*-EDEADLK*
	The claim would wait for ever, because a holding reader cannot release its last
	bytes until the claim completes its block. A smaller claim works. This cannot
	happen if the claim plus each block size fits in the ring.

*-EOPNOTSUPP*
	The claim would wrap around, and the memory does not support a mirror mapping.

*-EINVAL*
	An argument is NULL; _position_ decreases or exceeds 2^63; _size_ is 0 or larger
	than the ring; _span_ is not the newest claim; _count_ exceeds 64;
	*physbuf_ring_publish*() was called on a ring with frames; or a watched card's
	ring is finished on a handle that has not had *physbuf_ring_watch*(3).

*-EPROTO*, *-ENODEV*
	The card reports an impossible live position; or a tracked counter has failed,
	or its card is gone. See *physbuf_ring_track*(3).

*-EBUSY*
	The ring is tracked, and so takes no claim or publish; writes are pending; or a
	write would follow a claim that is not published.

*-EPIPE*
	The ring is finished, was removed, or was replaced by a new ring in its memory.

*-EBADF*
	The handle is from *physbuf_ring_open*(3) or *physbuf_ring_attach*(3), not the
	writer's.

*-ENOMEM*, *-EMFILE*, *-EAGAIN*
	Memory, a file descriptor or a thread cannot be allocated.

*-EPERM*
	The ring was inherited through *fork*(2).

A write also has the errors of *physbuf_copy_async*(3) and
*physbuf_ring_publish_frame*(3), and cannot be captured in a graph.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0). *physbuf_ring_wait_readers*() is new
in 1.1 (PHYSBUF_1.1). *physbuf_ring_cancel*(), *physbuf_ring_write_async*(),
*physbuf_ring_flush*() and *physbuf_ring_drain*() are new in 1.2 (PHYSBUF_1.2).

# EXAMPLES

```
#include <physbuf.h>

int append(struct physbuf_ring *ring, const void *data, size_t size)
{
	struct physbuf_span span;
	int ret = physbuf_ring_claim(ring, &span, size, 1000);

	if (!ret)
		ret = physbuf_copy(span.data, data, size);
	if (!ret)
		ret = physbuf_ring_publish(ring, span.position + size);
	return ret;
}
```

# SEE ALSO

*physbuf_ring_create*(3), *physbuf_ring_drop*(3), *physbuf-ring*(7)
