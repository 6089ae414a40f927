physbuf_ring_drop(3)

# NAME

physbuf_ring_drop, physbuf_ring_pad - tell a ring's readers what the device dropped, and what is only padding

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_ring_drop(struct physbuf_ring \**_ring_*, uint64_t* _size_*, bool* _is_estimate_*);*

*int physbuf_ring_pad(struct physbuf_ring \**_ring_*, uint64_t* _size_*);*

# DESCRIPTION

*physbuf_ring_drop*() says that the device dropped _size_ bytes at the published
position. They never entered the ring, so positions do not move. It is a frame's
_missing_ for a ring without frames, and works on a ring with frames too. Each reader
adds the bytes to its loss, and to _skipped_ of the span that has the byte after them.
_size_ must be whole samples. If it is only a guess, set _is_estimate_, which shows in
*physbuf_ring_status*(3).

The call never waits. The ring keeps the places of at least the last 8,192 drops, and a
claim waits while 2,048 more would push out one that a holding reader needs. A reader
that is further behind gets the sum of those drops at a later place.

*physbuf_ring_pad*() says that the _size_ bytes after the last frame are _padding_. A
frame reader skips them, and they are no loss. It is for a card that writes without
claims, and starts each frame in a new slot. A writer that claims each slot needs no
call; see *physbuf_ring_publish_frame*(3).

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	_ring_ is NULL; a drop splits a sample, or brings the total to 2^63; or padding is
	announced on a ring without frames.

*-EPIPE*, *-EBADF*, *-EPERM*
	As for *physbuf_ring_publish*(3).

# VERSIONS

Since libphysbuf 1.2 (symbol version PHYSBUF_1.2).

# ATTRIBUTES

For the terms, see *attributes*(7) and ATTRIBUTES in *physbuf*(7).

[[ *Interface*
:[ *Attribute*
:[ *Value*
|  *physbuf_ring_drop*(), *physbuf_ring_pad*()
:  Thread safety
:  MT-Safe locale

# EXAMPLES

```
#include <physbuf.h>

/* The card's FIFO overflowed after position. */
int on_interrupt(struct physbuf_ring *ring, uint64_t position,
	uint64_t dropped)
{
	int ret = physbuf_ring_publish(ring, position);

	return ret ? ret : physbuf_ring_drop(ring, dropped, false);
}
```

# SEE ALSO

*physbuf_ring_publish*(3), *physbuf_ring_publish_frame*(3), *physbuf_reader_lost*(3),
*physbuf-ring*(7)
