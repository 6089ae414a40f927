physbuf_header_parse(3)

# NAME

physbuf_header_parse, physbuf_header_get, physbuf_header_free - get the keys and the sample format of a stream's header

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

# DESCRIPTION

*physbuf_header_parse*() parses _text_ exactly as *physbuf_ring_create_ex*(3) does,
whose page has the syntax. _text_ may be NULL, or come from *physbuf_ring_header*(3).
Only the library allocates the result, and a later release may add members at its end.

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
	Each is 0 if its key is absent. _start_ns_ is *start_time*, in nanoseconds of UTC
	since 1970.

*physbuf_header_get*() returns the value of _key_, or NULL if there is none. The value
is valid until *physbuf_header_free*(), which accepts NULL.

# RETURN VALUE

*physbuf_header_parse*() returns 0, or a negative errno with a message for
*physbuf_error*(3).

# ERRORS

*-EINVAL*
	_header_ is NULL; or _text_ is longer than 64 KiB, repeats a key, has a line
	without a key, has a bad value for a standard key, or has a shape that is no
	whole number of groups.

*-ENOMEM*
	The result cannot be allocated.

# VERSIONS

Since libphysbuf 1.2 (symbol version PHYSBUF_1.2).

# ATTRIBUTES

For the terms, see *attributes*(7) and ATTRIBUTES in *physbuf*(7).

[[ *Interface*
:[ *Attribute*
:[ *Value*
|  *physbuf_header_parse*()
:  Thread safety
:  MT-Safe env locale
|  *physbuf_header_get*()
:  Thread safety
:  MT-Safe
|  *physbuf_header_free*()
:  Thread safety
:  MT-Safe race:header

# EXAMPLES

```
#include <physbuf.h>

double bytes_per_second(const struct physbuf_ring *ring)
{
	const char *text = physbuf_ring_header(ring, NULL);
	struct physbuf_header *header;
	double rate;

	if (physbuf_header_parse(&header, text))
		return 0;
	rate = header->sample_rate * (double)header->sample_size /
	       (double)header->group_samples;
	physbuf_header_free(header);
	return rate;
}
```

# SEE ALSO

*physbuf_ring_create_ex*(3), *physbuf-ring*(7)
