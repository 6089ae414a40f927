physbuf_convert(3)

# NAME

physbuf_convert, physbuf_convert_async, physbuf_converter_open, physbuf_converted_size, physbuf_converter_close - unpack samples into an array of numbers

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_converter_open(struct physbuf_converter \*\**_converter_*, const char \**_from_*, const char \**_to_*, const char \**_options_*);*

*int physbuf_convert(struct physbuf_converter \**_converter_*, void \**_dst_*, const void \**_src_*, size_t* _size_*);*

*int physbuf_convert_async(struct physbuf_converter \**_converter_*, void \**_dst_*, const void \**_src_*, size_t* _size_*, struct CUstream_st \**_stream_*);*

*size_t physbuf_converted_size(const struct physbuf_converter \**_converter_*, size_t* _size_*);*

*void physbuf_converter_close(struct physbuf_converter \**_converter_*);*

# DESCRIPTION

*physbuf_converter_open*() prepares to convert _from_ a type of *physbuf-samples*(7)
_to_ *f16*, *f32*, *i8*, *i16*, *i32*, *u8*, *u16* or *u32*, in the machine's byte
order. A complex sample gives two values. An integer keeps its value, and is not moved
to the top of a wider type. _options_ is NULL, or has these, separated by commas:

*zero=*_NUMBER_, *scale=*_NUMBER_
	For floats, give (value - zero) \* scale. The defaults are 0 and 1. For example,
	"scale=0.00048828125" turns *ri12_le* into values from -1 to 1.

*levels=*_A_*:*_B_*:*...
	For up to 4 bits, the value of each code, starting with the one whose bits are
	all 0.

Arithmetic is in single precision, also for *f16*, which is rounded last and is infinite
from 65520 on. Every NaN comes out with its sign clear and all other bits set. So the
bits are the same on every CPU and GPU, in the default floating-point environment.

*physbuf_convert*() converts the _size_ bytes at _src_, which start and end with a whole
group (see *physbuf-samples*(7)). It takes the same memory as *physbuf_copy*(3), at any
alignment, with the same checks, ordering and use of threads. The packed bytes cross the
link, and are unpacked where they arrive. A CPU uses AVX-512 with VBMI, AVX2 or arm64's
NEON if it has one of them, and otherwise converts one value at a time.

*physbuf_convert_async*() converts in order on _stream_. If _dst_ is GPU memory,
_stream_ must be on that GPU, and the call blocks only where *physbuf_copy_async*(3)
does. Otherwise it always blocks.

A kernel reads the GPU's own memory and registered memory in place, and a graph can
capture that. Any other source is first copied, through up to 73 MiB of GPU memory for
each busy stream, which the library keeps. A context's first conversion loads the
kernel, so make one before starting a resident kernel.

*physbuf_converted_size*() returns the bytes that _dst_ needs for the whole groups in
_size_ bytes: *SIZE_MAX* if that overflows, and 0 if _converter_ is NULL. That _dst_ is
too small can be detected only if it is in a buffer or on a GPU.

A converter never changes, so threads and forked children may share it.
*physbuf_converter_close*() frees it, even while conversions are queued, and accepts NULL.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3). Nothing is written after
an error in the arguments.

# ERRORS

*-EINVAL*
	A pointer is NULL; a type or an option is malformed; *zero* or *scale* would
	change an integer; _size_ is no whole number of groups; the ranges overlap; or
	_stream_ is on another GPU than _dst_.

*-ERANGE*
	The integer type _to_ cannot hold every value, or a range crosses a buffer's
	boundary.

*-EOPNOTSUPP*
	_dst_ is GPU memory, and the library was built without nvcc or for other GPUs;
	or _stream_ is capturing a graph that could not replay the conversion.

*-ENOMEM*, and the errors of *physbuf_copy_async*(3), are possible too.

# VERSIONS

Since libphysbuf 1.2 (symbol version PHYSBUF_1.2).

# SEE ALSO

*physbuf_copy*(3), *physbuf_feed_open*(3), *physbuf_header_parse*(3), *physbuf-samples*(7)
