physbuf_reader_seek(3)

# NAME

physbuf_reader_seek, physbuf_reader_interrupt - move a ring buffer's reader, or end its wait

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_reader_seek(struct physbuf_reader \**_reader_*, uint64_t* _position_*);*

*void physbuf_reader_interrupt(struct physbuf_reader \**_reader_*);*

# DESCRIPTION

*physbuf_reader_seek*() moves _reader_ to the first intact block or frame at or after
_position_, which may be in the future. 0 gives the oldest. That is how to save the data
from before a trigger. The move counts nothing as skipped or lost.

A holding reader holds the ring from its new position, so claims do not overwrite what
it has moved back to. Only a writer that runs with release 1.0 can still do so with the
claim that it is making at that moment, and the loss is then reported. An acquire that
is already waiting on another thread sees the move only when it next wakes.

*physbuf_reader_interrupt*() makes one acquire fail with *-EINTR*: the one that is
waiting, or else the next, even if data is ready. That includes the acquire of a feed on
_reader_. Nothing is lost, and the descriptor from *physbuf_reader_fd*(3) is readable
until then. Several calls before that acquire count as one. The function is
async-signal-safe, and _reader_ may be NULL.

# RETURN VALUE

*physbuf_reader_seek*() returns 0, or a negative errno with a message for
*physbuf_error*(3).

# ERRORS

*-EBUSY*
	_reader_ holds a span, or has a feed.

*-EINVAL*
	_reader_ is NULL, or _position_ exceeds 2^63.

*-EPROTO*, *-EBADMSG*, *-EPERM*
	As for *physbuf_reader_acquire*(3).

# EXAMPLES

```
#include <physbuf.h>

int go_back(struct physbuf_reader *reader, struct physbuf_ring *ring, uint64_t bytes)
{
	struct physbuf_ring_info info;
	int ret = physbuf_ring_status(ring, &info);

	if (ret)
		return ret;
	return physbuf_reader_seek(reader, info.position > bytes ? info.position - bytes : 0);
}
```

# VERSIONS

PHYSBUF_1.1

# SEE ALSO

*physbuf_reader_open*(3), *physbuf_ring_status*(3), *physbuf-ring*(7)
