physbuf_ring_publish(3)

# NAME

physbuf_ring_publish, physbuf_ring_claim, physbuf_ring_finish, physbuf_ring_fd - write a ring

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_ring_publish(struct physbuf_ring \**_ring_*, uint64_t* _position_*);*

*int physbuf_ring_claim(struct physbuf_ring \**_ring_*, struct physbuf_span \**_span_*, size_t* _size_*, int* _timeout_ms_*);*

*int physbuf_ring_finish(struct physbuf_ring \**_ring_*);*

*int physbuf_ring_fd(struct physbuf_ring \**_ring_*, int \**_fd_*);*

# DESCRIPTION

*physbuf_ring_publish*() tells the readers that the first _position_ bytes of the
stream are in memory. It never waits for them. For a card that cannot wait, it is
the only call needed, typically at each interrupt.

A writer that can wait calls *physbuf_ring_claim*() first, for the next _size_
bytes. That waits until no holding reader needs what they replace, for up to
_timeout_ms_: 0 is not at all, and a negative value for ever. A signal does not
end the wait. Claims may have any size, and several may be outstanding, up to one
lap. _span_ is described in *physbuf_reader_open*(3). A claim across the wrap has
one pointer where the memory allows; a card takes it as two pieces, from
_span->offset_ to the end and then from 0.

Readers take only whole blocks. So keep a claim and a holding reader's block
together within the ring, or each may wait for the other.

*physbuf_ring_finish*() ends the stream at what is published. Stop the card first.
Readers get the rest and then *-ENODATA*. The lead, and claims that were not
published, still count as overwritten, since a card may stop in mid-transfer.

*physbuf_ring_fd*() gives a descriptor that polls readable while a claim of the
size last asked for would not wait. It belongs to the ring: do not read or close
it. The first call starts a thread.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EOVERFLOW*
	_position_ is past the claims and past the lead. It is published nonetheless,
	but a reader may have passed a torn span as good. Only the writer is told.

*-ETIMEDOUT*
	There was no room in time.

*-EOPNOTSUPP*
	The claim would cross the wrap of memory that cannot be mapped twice.

*-EINVAL*
	An argument is NULL; _position_ goes backwards or past 2^63; _size_ is 0 or
	more than the ring; or a watched ring is finished on a handle that does not
	watch it.

*-EPROTO*
	The card's live position cannot be true.

*-EPIPE*
	The ring is finished.

*-EBADF*
	The handle is from *physbuf_ring_open*(3).

*-ENOMEM*, *-EMFILE*, *-EAGAIN*
	There is no memory, descriptor or thread to be had.

*-EPERM*
	The ring was opened before a fork.

# EXAMPLES

```
#include <physbuf.h>

int send_frame(struct physbuf_ring *ring, const void *frame, size_t size)
{
	struct physbuf_span span;
	int ret = physbuf_ring_claim(ring, &span, size, 1000);

	if (!ret)
		ret = physbuf_copy(span.data, frame, size);
	return ret ? ret : physbuf_ring_publish(ring, span.position + size);
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_ring_create*(3), *physbuf_reader_open*(3), *physbuf-ring*(7)
