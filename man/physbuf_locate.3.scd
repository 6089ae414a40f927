physbuf_locate(3)

# NAME

physbuf_locate - find out what memory a pointer is in

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_locate(const void \**_data_*, size_t* _size_*, struct physbuf_location \**_location_*);*

# DESCRIPTION

*physbuf_locate*() classifies the _size_ bytes at _data_, as *physbuf_copy*(3) does for
each endpoint. It does not access them, and never initializes CUDA. It fills in these
members of _location_:

_buf_
	The open buffer that contains the range, or NULL. The handle is borrowed. For a span
	that wraps around the end of a ring it is the ring's mirror mapping, where
	*physbuf_find*(3) gives the ring's own buffer. So *physbuf_ref*(3) of it keeps any
	span mapped after its reader or feed is closed.

_gpu_
	The CUDA device that holds the memory, or -1 for host memory.

_pinned_
	Whether _data_ is in host memory that CUDA has allocated or registered, which queued
	copies and kernels can therefore access.

Any other pointer counts as pageable memory, and is not validated.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	_location_ is NULL.

*-ERANGE*
	The range passes the end of its buffer or of its GPU allocation.

*-EPERM*
	The buffer was opened before a fork.

It can also fail with the CUDA errors that *physbuf-cuda*(7) lists.

# VERSIONS

Since libphysbuf 1.2 (symbol version PHYSBUF_1.2).

# EXAMPLES

```
#include <physbuf.h>

/* Close the result when the span's memory is no longer needed. */
struct physbuf *keep_mapped(const struct physbuf_span *span)
{
	struct physbuf_location where;

	if (physbuf_locate(span->data, span->size, &where) < 0)
		return NULL;
	return physbuf_ref(where.buf);
}
```

# SEE ALSO

*physbuf_copy*(3), *physbuf_explain*(3), *physbuf_find*(3), *physbuf_open*(3),
*physbuf*(7)
