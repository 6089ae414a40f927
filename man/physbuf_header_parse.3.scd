physbuf_header_parse(3)

# NAME

physbuf_header_parse, physbuf_header_get, physbuf_header_free, physbuf_ring_header, physbuf_ring_update, physbuf_reader_header - read, parse or change a stream's header

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

```
struct physbuf_header_entry {
	const char *key;
	const char *value;
};

struct physbuf_header {
	const char *text;
	const struct physbuf_header_entry *entries;
	size_t count;
	enum physbuf_value_kind kind;
	unsigned int bits;
	bool is_complex;
	bool big_endian;
	bool is_packed;
	uint64_t channels;
	size_t sample_size;
	size_t group_samples;
	const uint64_t *shape;
	size_t rank;
	uint64_t record_size;
	double sample_rate;
	double frequency;
	int64_t start_ns;
};
```

*int physbuf_header_parse(struct physbuf_header \*\**_header_*, const char \**_text_*);*

*const char \*physbuf_header_get(const struct physbuf_header \**_header_*, const char \**_key_*);*

*void physbuf_header_free(struct physbuf_header \**_header_*);*

*const char \*physbuf_ring_header(const struct physbuf_ring \**_ring_*, const char \**_key_*);*

*int physbuf_ring_update(struct physbuf_ring \**_ring_*, uint64_t* _position_*, const char \**_header_*, int* _timeout_ms_*);*

*int physbuf_reader_header(struct physbuf_reader \**_reader_*, uint64_t* _position_*, const char \**_key_*, const char \*\**_value_*, uint64_t \**_until_*);*

# DESCRIPTION

*physbuf_ring_header*() returns the value of _key_ in the header that the ring was
created with, or NULL if that has no such key. If _key_ is NULL, it returns the whole
text, which is empty for a ring without a header. It works on every handle, and the
result is valid until _ring_ is closed.

## Parsing

*physbuf_header_parse*() parses _text_, which may be NULL, exactly as
*physbuf_ring_create_ex*(3) does. That page has the syntax and the standard keys. Only
the library allocates the result, and a later release may add members at its end.

_text_, _entries_, _count_
	A copy of the text, and its keys and values in their order.

_kind_, _bits_, _is_complex_, _big_endian_
	One value of *datatype*: *PHYSBUF_VALUE_UNSIGNED*, *PHYSBUF_VALUE_SIGNED*,
	*PHYSBUF_VALUE_FLOAT* or *PHYSBUF_VALUE_OFFSET*, and its width. A complex sample
	has two values.

_is_packed_
	The bytes are no array of integers or floats. See *physbuf-samples*(7).

_channels_, _sample_size_, _group_samples_
	The number of channels; the bytes in one group; and the samples of each channel
	in a group, which is 1 unless the type is packed.

_shape_, _rank_, _record_size_
	The samples along each axis of *shape*, the number of axes, and the bytes in one
	such image or record. Without that key, _rank_ is 0 and a record is one group.

_sample_rate_, _frequency_, _start_ns_
	Each is 0 if its key is absent. _start_ns_ is *start_time*, in nanoseconds of
	UTC since 1970.

*physbuf_header_get*() returns the value of _key_, or NULL if there is none. The value
is valid until *physbuf_header_free*(), which accepts NULL.

## Updates

*physbuf_ring_update*() changes the keys in _header_ from _position_ on. _header_ is up
to 4 KiB of lines, as for *physbuf_ring_create_ex*(3). An empty value removes its key. A
*start_time* is the time of _position_, and so marks a jump in time. *datatype*,
*channels*, *shape* and *sample_rate* cannot change: that takes a new ring. _position_
is a whole number of samples, and is not before the last update's.

Update before you publish past _position_. A later update takes effect at the published
position, and up to there the header is unknown.

The ring keeps the last 1,024 updates. The call waits while it would push out one that a
holding reader needs, so announce no more than that ahead of the published position. If
it gives up, the header is unknown from _position_ until an update succeeds, which
brings these keys too. So it is safe to repeat the call, or to go on. The first update
allocates 5 MiB, and takes about a millisecond; an empty one at position 0 gets that
done before the stream starts.

*physbuf_reader_header*() sets \*_value_ to the value that _key_ has at _position_, or
to NULL if it has none. A NULL _key_ gives all the text. The value is valid until the
next such call for _reader_. Unless _until_ is NULL, \*_until_ is where the next update
starts, or else the published position. A block may contain updates. A reader never gets
a wrong value for a published byte, once its update was made. A holding reader gets the
right one if it asks before it releases the span, or with a feed before the next
acquire.

# RETURN VALUE

The functions that return int return 0, or a negative errno with a message for
*physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL; the header is, or would become, longer than 64 KiB; it
	repeats a key, has a line without a key, has a bad value for a standard key, or
	has a shape that is no whole number of groups; or an update breaks a rule above.
	Nothing has changed.

*-ETIMEDOUT*
	A holding reader still needs the oldest update.

*-EDEADLK*
	It always will, because its next block has 1,024 updates already.

*-ESTALE*
	The header is unknown from _position_ up to \*_until_: the ring no longer has
	its records, or an update came late or timed out.

*-EAGAIN*
	_position_ is after the published one.

*-ENOMEM*, *-ENOSPC*
	There is no memory for the result or for the updates.

*-EPIPE*, *-EBADF*, *-EPERM*
	As for *physbuf_ring_publish*(3).

# VERSIONS

Since libphysbuf 1.2 (symbol version PHYSBUF_1.2). *physbuf_ring_header*() is from 1.1
(PHYSBUF_1.1).

# SEE ALSO

*physbuf_ring_create_ex*(3), *physbuf_reader_time*(3), *physbuf-ring*(7)
