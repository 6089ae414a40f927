physbuf_ring_create_ex(3)

# NAME

physbuf_ring_create_ex, physbuf_ring_header - create a ring buffer that describes its stream

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_ring_create_ex(struct physbuf_ring \*\**_ring_*, struct physbuf \**_buf_*, const char \**_options_*, const char \**_header_*);*

*const char \*physbuf_ring_header(const struct physbuf_ring \**_ring_*, const char \**_key_*);*

# DESCRIPTION

*physbuf_ring_create_ex*() makes all of _buf_ a ring buffer, as
*physbuf_ring_create*(3) does, and can give it a header, frames and a group.
_options_ and _header_ may be NULL.

## Options

_options_ has the syntax of *physbuf-spec*(7).

*name=*_NAME_
	The name by which other processes find the ring; see *physbuf_ring_attach*(3).

*writer=cpu*|*card*|*watched*
	The kind of writer. The default is *cpu*. For a named ring of a watched card,
	*physbuf_ring_watch*(3) starts a thread that reads the card's position for
	readers in other processes. That is the only time a library thread calls the
	position function. *physbuf_ring_finish*(3) and *physbuf_ring_close*(3) wait
	for a running call.

*lead=*_SIZE_
	The maximum number of bytes that a free-running card has in flight.

*frames=*_N_
	The stream consists of frames, and the ring keeps the records of the last _N_,
	from 1 to 4,194,304. Each takes 64 bytes. See *physbuf_ring_publish_frame*(3).

*max_frame=*_SIZE_
	The largest frame. A feed of frames needs it, and it makes each frame reader's
	mirror mapping smaller.

*group=*_GROUP_
	Members of this group, a name or an id, may attach. The caller must be a
	member, or root. A named buffer needs the same option in its spec. Members can
	stall or crash the writer; see *physbuf_ring_attach*(3).

## The header

_header_ is up to 64 KiB of _key_=_value_ lines. *physbuf_ring_update*(3) changes
them later. Blank lines, lines that start with #, CRLF, a byte order mark, and spaces
around a key or a value are ignored. A # after a value is part of the value. A key
may appear once. These keys are validated, and any other is passed through:

[[ *Key*
:[ *Example*
:[ *Meaning*
|  datatype
:  ci16_le
:  A type of *physbuf-samples*(7). The default is ru8
|  channels
:  2
:  Interleaved channels. The default is 1
|  shape
:  1080x1920
:  The samples of one image or record
|  sample_rate
:  2.5e9
:  Samples a second for each channel
|  frequency
:  1.42e9
:  The centre frequency in Hz
|  start_time
:  2026-03-01T12:00:00.25Z
:  The time of position 0, in RFC 3339, or *now*

*physbuf_ring_header*() returns the value of _key_ in the first header, or NULL if
that has no such key. If _key_ is NULL, it returns the whole text, which is empty
for a ring without a header. It works on every handle, and the result is valid until
_ring_ is closed. *physbuf_header_parse*(3) gives the keys and the sample format.

# RETURN VALUE

*physbuf_ring_create_ex*() returns 0, or a negative errno with a message for
*physbuf_error*(3).

# ERRORS

*-EINVAL*
	An option is unknown or malformed, or needs another one; the group does not
	exist; or the header is too long, repeats a key, has a line without a key, or
	has a bad value for one of the keys above.

*-EPERM*
	The caller is not a member of the group.

It also fails as *physbuf_ring_create*(3) does.

# VERSIONS

Since libphysbuf 1.1 (symbol version PHYSBUF_1.1).

# ATTRIBUTES

For the terms, see *attributes*(7) and ATTRIBUTES in *physbuf*(7).

[[ *Interface*
:[ *Attribute*
:[ *Value*
|  *physbuf_ring_create_ex*()
:  Thread safety
:  MT-Safe env locale
|  *physbuf_ring_header*()
:  Thread safety
:  MT-Safe

# EXAMPLES

```
#include <physbuf.h>

int create(struct physbuf_ring **ring, struct physbuf *buf)
{
	return physbuf_ring_create_ex(ring, buf,
		"name=adc,writer=card,lead=64M,group=daq",
		"datatype = ci16_le\\n"
		"channels = 2\\n"
		"sample_rate = 2.5e9\\n");
}
```

_examples/camera.c_ in the source is a complete writer.

# SEE ALSO

*physbuf_ring_create*(3), *physbuf_ring_attach*(3), *physbuf_ring_publish_frame*(3),
*physbuf-ring*(7)
