physbuf_copy_2d(3)

# NAME

physbuf_copy_2d, physbuf_copy_2d_async - copy a frame, or a region of one

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_copy_2d(void \**_dst_*, size_t* _dst_pitch_*, const void \**_src_*, size_t* _src_pitch_*, size_t* _width_*, size_t* _height_*);*

*int physbuf_copy_2d_async(void \**_dst_*, size_t* _dst_pitch_*, const void \**_src_*, size_t* _src_pitch_*, size_t* _width_*, size_t* _height_*, struct CUstream_st \**_stream_*);*

# DESCRIPTION

These copy _height_ rows of _width_ bytes. A pitch is the distance from the
start of one row to the start of the next. The width and the pitches are in
bytes, not pixels, and the arguments are in the order of *cudaMemcpy2D*().

*physbuf_copy_2d*() takes the memory and the routes of *physbuf_copy*(3), and is
ordered and finished as that is. *physbuf_copy_2d_async*() follows
*physbuf_copy_async*(3).

The bytes between rows are not touched. A side runs from the first byte of its
first row to the last byte of its last, and must lie wholly inside one buffer or
GPU allocation, or wholly outside them all. The two sides may interleave, as two
regions of one frame do, so long as they share no byte.

Nothing has to be aligned. A _width_ or _height_ of 0 does nothing, and
succeeds. With one row the pitches do not matter. The GPU's copy engine takes a
pitch below 2 GiB; with a larger one, each row is queued by itself.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	A pitch is less than _width_, or a row of one side overlaps a row of the
	other.

Also those of *physbuf_copy*(3).

# EXAMPLES

```
#include <physbuf.h>

#define COLUMNS 4096
#define SIDE 512

/* Cut a square out of a frame of 16-bit pixels. */
int crop(uint16_t *square, const uint16_t *frame, size_t x, size_t y)
{
	return physbuf_copy_2d(square, SIDE * sizeof(*square), frame + y * COLUMNS + x,
			       COLUMNS * sizeof(*frame), SIDE * sizeof(*frame), SIDE);
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_copy*(3), *physbuf_copy_batch_async*(3), *physbuf-cuda*(7)
