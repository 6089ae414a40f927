physbuf_ring_create(3)

# NAME

physbuf_ring_create, physbuf_ring_create_ex, physbuf_ring_watch, physbuf_ring_close, physbuf_ring_remove - create or remove a ring buffer

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_ring_create_ex(struct physbuf_ring \*\**_ring_*, struct physbuf \**_buf_*, const char \**_options_*, const char \**_header_*);*

*int physbuf_ring_create(struct physbuf_ring \*\**_ring_*, struct physbuf \**_buf_*, const char \**_name_*, enum physbuf_writer* _writer_*, size_t* _lead_*);*

*int physbuf_ring_watch(struct physbuf_ring \**_ring_*, uint64_t (\**_position_*)(void \**_context_*), void \**_context_*);*

*void physbuf_ring_close(struct physbuf_ring \**_ring_*);*

*int physbuf_ring_remove(const char \**_name_*, bool* _force_*);*

# DESCRIPTION

*physbuf_ring_create_ex*() makes all of _buf_ a ring buffer. The new handle is the
ring's only writer (producer). Start the card afterwards, at the buffer's first byte.
The ring takes its name and memory from older rings whose writers are gone; see "The end
of a stream" in *physbuf-ring*(7). _options_ has the syntax of *physbuf-spec*(7). It and
_header_ may be NULL.

*physbuf_ring_create*() is the same with only a name, which may be NULL, a writer and a
lead. _writer_ is *PHYSBUF_WRITER_CPU*, *PHYSBUF_WRITER_CARD* or
*PHYSBUF_WRITER_WATCHED_CARD*.

*physbuf_ring_close*() drops the caller's reference to _ring_, which may be NULL. The
writer's close waits for its pending writes. If it closes without
*physbuf_ring_finish*(3), readers treat it as dead. The name is removed when its last
user closes it, if that is a process of its owner.

*physbuf_ring_remove*() removes the ring called _name_, such as one whose writer was
killed, but not its buffer. Only its owner and root may. With _force_ it also removes a
ring that is in use, whose writer and readers then find it replaced.

## Options

*name=*_NAME_
	Lets other processes of the same user read the ring; see
	*physbuf_ring_attach*(3). _buf_ must be memory that they can open too, such as a
	buffer with *name=*, which may have the same name. Names follow the rule in
	*physbuf-hugepages*(7).

*writer=cpu*|*card*|*watched*
	The CPU (the default), a card, or a card with a live position; see "Four ways to
	write" in *physbuf-ring*(7).

*lead=*_SIZE_
	The most bytes that a free-running card has in flight. It is 0 for the CPU.

*frames=*_N_
	The stream consists of frames, and the ring keeps the records of the last _N_,
	from 1 to 4,194,304. Each takes 64 bytes. See *physbuf_ring_publish_frame*(3).

*max_frame=*_SIZE_
	The largest frame. A feed of frames needs it, and it makes each frame reader's
	mirror mapping smaller.

*group=*_GROUP_
	Members of this group, a name or an id, may attach. The caller must be a member,
	or root. A named buffer needs the same option in its spec. Members can stall or
	crash the writer; see *physbuf_ring_attach*(3).

## The header

_header_ is up to 64 KiB of _key_=_value_ lines. *physbuf_ring_update*(3) changes them
later. Blank lines, lines that start with #, CRLF, a byte order mark, and spaces around
a key or a value are ignored. A # after a value is part of the value. A key may appear
once. These keys are validated, and any other is passed through:

```
Key          Example    Meaning
datatype     ci16_le    A type of physbuf-samples(7); by default ru8
channels     2          Interleaved channels; by default 1
shape        1080x1920  The samples of one image or record
sample_rate  2.5e9      Samples a second for each channel
frequency    1.42e9     The centre frequency in Hz
start_time   now        The time of position 0: now, or RFC 3339
                        such as 2026-03-01T12:00:00.25Z
```

## Watched cards

*physbuf_ring_watch*() sets the callback that reads a watched card's live position. Call
it once on the writer's handle, before opening the first reader. _position_ returns the
number of bytes that the card has written since the start, and must never wrap. Readers
call it from their own threads in each acquire and release. It must be thread-safe, must
not call the ring's functions, and must work until the readers are closed.

If the ring is from *physbuf_ring_create*(), every other handle needs this call too. If
it is a named ring from *physbuf_ring_create_ex*(), a handle without a callback asks the
writer's process for a fresh position at each release. That costs a round trip between
two threads, and with no answer in a second, the span is stale. The thread that answers
is the only library thread that calls _position_, and *physbuf_ring_finish*(3) and
*physbuf_ring_close*() wait for a running call.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL or invalid; an option is unknown, malformed or needs another
	one; the group does not exist; the lead is not less than the buffer's size; the
	ring has a name but the memory is private; the header is invalid, as for
	*physbuf_header_parse*(3); or the ring to watch is not a watched card's.

*-EBUSY*
	A ring of that name, or another in the same memory, has a live writer; a ring
	that the caller may not open is in that memory; the ring to remove is in use; or
	*physbuf_ring_watch*() was already called on this handle.

*-ENOENT*
	This user has no ring of that name.

*-EACCES*
	A link or another user's file has the name, or the writer is the CPU and _buf_
	is *readonly*.

*-EBADMSG*, *-EPROTONOSUPPORT*, *-EOPNOTSUPP*
	As for *physbuf_ring_open*(3).

*-ENOMEM*, *-ENOSPC*
	The ring's files cannot be allocated.

*-ETIMEDOUT*
	A process that is creating or removing the ring has stopped; see
	*physbuf-threads*(7).

*-EPERM*
	The caller is not a member of the group, the ring to remove is another user's,
	or a handle was inherited through *fork*(2).

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0). *physbuf_ring_create_ex*() is new in
1.1 (PHYSBUF_1.1), and *physbuf_ring_remove*() in 1.2 (PHYSBUF_1.2).

# EXAMPLES

A card's ring might have the options "name=adc,writer=card,lead=64M,group=daq".
_examples/camera.c_ in the source creates a ring with frames and a header.

# SEE ALSO

*physbuf_ring_publish*(3), *physbuf_ring_track*(3), *physbuf_reader_open*(3),
*physbuf-ring*(7)
