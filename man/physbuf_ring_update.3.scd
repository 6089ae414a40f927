physbuf_ring_update(3)

# NAME

physbuf_ring_update, physbuf_reader_header, physbuf_reader_time - change a running stream's header, and get a sample's header and time

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_ring_update(struct physbuf_ring \**_ring_*, uint64_t* _position_*, const char \**_header_*, int* _timeout_ms_*);*

*int physbuf_reader_header(struct physbuf_reader \**_reader_*, uint64_t* _position_*, const char \**_key_*, const char \*\**_value_*, uint64_t \**_until_*);*

*int physbuf_reader_time(struct physbuf_reader \**_reader_*, uint64_t* _position_*, int64_t \**_time_ns_*);*

# DESCRIPTION

## Updates

*physbuf_ring_update*() changes the keys in _header_ from _position_ on. _header_ is up
to 4 KiB of lines, as for *physbuf_ring_create_ex*(3). An empty value removes its key. A
*start_time* is the time of _position_, and so marks a jump in time. *datatype*,
*channels*, *shape* and *sample_rate* cannot change: that takes a new ring. _position_ is
a whole number of samples, and is not before the last update's.

Update before you publish past _position_. A later update takes effect at the published
position, and up to there the header is unknown.

The ring keeps the last 1,024 updates. The call waits while it would push out one that a
holding reader needs, so announce no more than that ahead of the published position.
If it gives up, the header is unknown from _position_ until an
update succeeds, which brings these keys too. So it is safe to repeat the call, or to go
on. The first update allocates 5 MiB, and takes about a millisecond; an empty one at
position 0 gets that done before the stream starts.

*physbuf_reader_header*() sets \*_value_ to the value that _key_ has at _position_, or to
NULL if it has none. A NULL _key_ gives all the text. The value is valid until the next
such call for _reader_. Unless _until_ is NULL, \*_until_ is where the next update starts,
or else the published position. A block may contain updates. A reader never gets a wrong
value for a published byte, once its update was made. A holding reader gets the right one
if it asks before it releases the span, or with a feed before the next acquire.

## Time

*physbuf_reader_time*() gives the time of the sample at _position_, in nanoseconds of UTC
since 1970, rounded down. It counts at *sample_rate* from the time of the sample's frame.
If that has none, it counts from the last *start_time*, with the samples that were dropped
since and without padding. After a drop of estimated size, times are unknown until the
next *start_time*. Without a *sample_rate*, all of a frame has the frame's time. A
position in a hole or in padding stands for the next sample.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL, or an update breaks a rule above or would make the header
	longer than 64 KiB. Nothing has changed.

*-ETIMEDOUT*
	A holding reader still needs the oldest update.

*-EDEADLK*
	It always will, because its next block has 1,024 updates already.

*-ESTALE*
	The header or the time at _position_ is unknown: the ring no longer has its
	records, or an update came late or timed out. The header is unknown up to
	\*_until_.

*-ENODATA*
	The stream gives no time for _position_.

*-EAGAIN*
	_position_ is after the published one, or no frame is published there yet.

*-ENOSPC*, *-ENOMEM*
	There is no memory for the updates.

*-EPIPE*, *-EBADF*, *-EPERM*
	As for *physbuf_ring_publish*(3).

# VERSIONS

Since libphysbuf 1.2 (symbol version PHYSBUF_1.2).

# ATTRIBUTES

For the terms, see *attributes*(7) and ATTRIBUTES in *physbuf*(7).

[[ *Interface*
:[ *Attribute*
:[ *Value*
|  *physbuf_ring_update*(), *physbuf_reader_time*()
:  Thread safety
:  MT-Safe locale
|  *physbuf_reader_header*()
:  Thread safety
:  MT-Safe locale race:reader

# EXAMPLES

```
#include <errno.h>
#include <physbuf.h>
#include <stdio.h>

int print_tuning(struct physbuf_reader *reader,
	const struct physbuf_span *span)
{
	uint64_t at = span->position, until;
	const char *hertz;

	for (; at < span->position + span->size; at = until) {
		int ret = physbuf_reader_header(reader, at,
			"frequency", &hertz, &until);

		if (ret && ret != -ESTALE)
			return ret;
		printf("%llu: %s\n", (unsigned long long)at,
			hertz ? hertz : "unknown");
	}
	return 0;
}
```

# SEE ALSO

*physbuf_ring_create_ex*(3), *physbuf_reader_seek_time*(3), *physbuf-ring*(7)
