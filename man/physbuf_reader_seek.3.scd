physbuf_reader_seek(3)

# NAME

physbuf_reader_seek, physbuf_reader_seek_time, physbuf_reader_time - move a ring buffer's reader, or get a sample's time

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_reader_seek(struct physbuf_reader \**_reader_*, uint64_t* _position_*);*

*int physbuf_reader_seek_time(struct physbuf_reader \**_reader_*, int64_t* _time_ns_*);*

*int physbuf_reader_time(struct physbuf_reader \**_reader_*, uint64_t* _position_*, int64_t \**_time_ns_*);*

# DESCRIPTION

*physbuf_reader_seek*() moves _reader_ to the first intact block or frame at or after
_position_, which may be in the future. 0 gives the oldest. That is how to save the data
from before a trigger. The move counts nothing as skipped or lost. A block reader goes
back no further than the oldest of the last 8,192 or more gaps that the ring remembers.
A reader from *physbuf_ring_attach_wait*(3) that is still at position 0 stays there, and
keeps its loss.

*physbuf_reader_seek_time*() moves _reader_ to the first sample at or after _time_ns_,
as *physbuf_reader_time*() counts it, and a frame reader to the first frame that starts
there or later. Blocks count from that sample until the next seek, so rings with
different start times can be read in step. If the time is in the future, the reader
still gets exactly that sample, whatever is dropped meanwhile; should times become
unknown first, it starts where they do. On a ring with frames, or after a drop or a jump
in time, such a reader holds what is published until it acquires. Where times go
backwards, any one of their matches is found.

A holding reader holds the ring from its new position, so claims do not overwrite what
it has moved back to. An acquire that is waiting on another thread sees the move within
50 ms.

*physbuf_reader_time*() gives the time of the sample at _position_, in nanoseconds of
UTC since 1970, rounded down. It counts at *sample_rate* from the time of the sample's
frame. If that has none, it counts from the last *start_time*, with the samples that
were dropped since and without padding. After a drop of estimated size, times are
unknown until the next *start_time*. Without a *sample_rate*, all of a frame has the
frame's time. A position in a hole or in padding stands for the next sample.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EBUSY*
	The reader to move holds a span, has a feed, or was handed over to a resident
	kernel.

*-EINVAL*
	An argument is NULL, or the position to move to exceeds 2^63.

*-ESTALE*
	The ring no longer holds _time_ns_, and the reader has not moved. Or the time at
	_position_ is unknown: the ring no longer has its records, or an update came
	late or timed out.

*-ENODATA*
	The stream gives no time for _position_, or none around _time_ns_; or the time
	at _position_ would lie past the year 2262, where _time_ns_ overflows.

*-EAGAIN*
	From *physbuf_reader_time*(): _position_ is after the published one, or no frame
	is published there yet.

*-EOPNOTSUPP*
	Blocks from that time could wrap around, and the memory has no mirror mapping;
	see *physbuf-ring*(7).

*-EPROTO*, *-EBADMSG*
	As for *physbuf_reader_acquire*(3).

# VERSIONS

Since libphysbuf 1.1 (symbol version PHYSBUF_1.1). *physbuf_reader_seek_time*() and
*physbuf_reader_time*() are new in 1.2 (PHYSBUF_1.2).

# SEE ALSO

*physbuf_reader_open*(3), *physbuf_ring_status*(3), *physbuf_ring_update*(3)
