physbuf_reader_seek(3)

# NAME

physbuf_reader_seek, physbuf_reader_seek_time, physbuf_reader_interrupt - move a ring buffer's reader, or end its wait

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_reader_seek(struct physbuf_reader \**_reader_*, uint64_t* _position_*);*

*int physbuf_reader_seek_time(struct physbuf_reader \**_reader_*, int64_t* _time_ns_*);*

*void physbuf_reader_interrupt(struct physbuf_reader \**_reader_*);*

# DESCRIPTION

*physbuf_reader_seek*() moves _reader_ to the first intact block or frame at or after
_position_, which may be in the future. 0 gives the oldest. That is how to save the data
from before a trigger. The move counts nothing as skipped or lost. A block reader goes back
no further than the oldest of the last 8,192 or more gaps that the ring remembers. A reader from
*physbuf_ring_attach_wait*(3) that is still at position 0 stays there, and keeps its loss.

*physbuf_reader_seek_time*() moves _reader_ to the first sample at or after _time_ns_, as
*physbuf_reader_time*(3) counts it, and a frame reader to the first frame that starts
there or later. Blocks count from that sample until the next seek, so rings with
different start times can be read in step. If the time is in the future, the reader still
gets exactly that sample, whatever is dropped meanwhile; should times become unknown
first, it starts where they do. On a ring with frames, or after a drop or a jump in time,
such a reader holds what is published until it acquires. Where times go backwards, any one of their matches is found.

A holding reader holds the ring from its new position, so claims do not overwrite what
it has moved back to. An acquire that is waiting on another thread sees the move within
50 ms.

*physbuf_reader_interrupt*() makes one acquire fail with *-EINTR*: the one that is
waiting, or else the next, even if data is ready. That includes the acquire of a feed on
_reader_. Nothing is lost, and the descriptor from *physbuf_reader_fd*(3) is readable
until then. Several calls before that acquire count as one. _reader_ may be NULL.

# RETURN VALUE

The seeks return 0, or a negative errno with a message for
*physbuf_error*(3).

# ERRORS

*-EBUSY*
	_reader_ holds a span, has a feed, or was handed over to a resident kernel.

*-EINVAL*
	_reader_ is NULL, or _position_ exceeds 2^63.

*-ESTALE*
	The ring no longer holds that time. The reader has not moved.

*-ENODATA*
	The stream gives no times, or none around that one.

*-EOPNOTSUPP*
	Blocks from that time could wrap around, and the memory has no mirror mapping; see
	*physbuf-ring*(7).

*-EPROTO*, *-EBADMSG*, *-EPERM*
	As for *physbuf_reader_acquire*(3).

# VERSIONS

Since libphysbuf 1.1 (symbol version PHYSBUF_1.1), and *physbuf_reader_seek_time*() since
1.2 (PHYSBUF_1.2).

# ATTRIBUTES

For the terms, see *attributes*(7) and ATTRIBUTES in *physbuf*(7).

[[ *Interface*
:[ *Attribute*
:[ *Value*
|  *physbuf_reader_seek*(), *physbuf_reader_seek_time*()
:  Thread safety
:  MT-Safe locale
|  *physbuf_reader_interrupt*()
:  Thread safety
:  MT-Safe
|  *physbuf_reader_interrupt*()
:  Signal safety
:  AS-Safe

# EXAMPLES

```
#include <physbuf.h>

int go_back(struct physbuf_reader *reader, struct physbuf_ring *ring,
	uint64_t bytes)
{
	struct physbuf_ring_info info;
	int ret = physbuf_ring_status(ring, &info);

	if (ret)
		return ret;
	return physbuf_reader_seek(reader,
		info.position > bytes ? info.position - bytes : 0);
}
```

# SEE ALSO

*physbuf_reader_open*(3), *physbuf_ring_status*(3), *physbuf-ring*(7)
