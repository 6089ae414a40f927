physbuf_copy_2d(3)

# NAME

physbuf_copy_2d, physbuf_copy_2d_async - copy a pitched (strided) frame, or a region of one

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_copy_2d(void \**_dst_*, size_t* _dst_pitch_*, const void \**_src_*, size_t* _src_pitch_*, size_t* _width_*, size_t* _height_*);*

*int physbuf_copy_2d_async(void \**_dst_*, size_t* _dst_pitch_*, const void \**_src_*, size_t* _src_pitch_*, size_t* _width_*, size_t* _height_*, struct CUstream_st \**_stream_*);*

# DESCRIPTION

These functions copy _height_ rows of _width_ bytes. A pitch is the row stride: the
distance from the start of one row to the start of the next. The width and the
pitches are in bytes, not pixels. The arguments are in the same order as for
*cudaMemcpy2D*().

*physbuf_copy_2d*() accepts the same memory as *physbuf_copy*(3), and has the same
routes, ordering and completion. *physbuf_copy_2d_async*() corresponds to
*physbuf_copy_async*(3).

The bytes between rows are not accessed. The source and the destination each extend
from the first byte of the first row to the last byte of the last row. Each must lie
either entirely inside one buffer or GPU allocation, or entirely outside all of
them. They may interleave, as two regions of one frame do, but must share no byte.

Nothing has to be aligned. A _width_ or _height_ of 0 does nothing, and succeeds. If
there is only one row, the pitches are ignored. The GPU's copy engine supports a
pitch below 2 GiB. With a larger pitch, each row is queued as a separate copy.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	A pitch is less than _width_, or a source row overlaps a destination row.

These functions can also fail with the errors of *physbuf_copy*(3).

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# ATTRIBUTES

For the terms, see *attributes*(7) and ATTRIBUTES in *physbuf*(7).

[[ *Interface*
:[ *Attribute*
:[ *Value*
|  *physbuf_copy_2d*(), *physbuf_copy_2d_async*()
:  Thread safety
:  MT-Safe env locale

# EXAMPLES

```
#include <physbuf.h>

#define COLUMNS 4096
#define SIDE 512

/* Cut a square out of a frame of 16-bit pixels. */
int crop(uint16_t *square, const uint16_t *frame, size_t x, size_t y)
{
	size_t width = SIDE * sizeof(*frame);

	return physbuf_copy_2d(square, width, frame + y * COLUMNS + x,
		COLUMNS * sizeof(*frame), width, SIDE);
}
```

# SEE ALSO

*physbuf_copy*(3), *physbuf_copy_batch_async*(3), *physbuf-cuda*(7)
