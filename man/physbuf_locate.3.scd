physbuf_locate(3)

# NAME

physbuf_locate, physbuf_find - find out what memory a pointer is in

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_locate(const void \**_data_*, size_t* _size_*, struct physbuf_location \**_location_*);*

*int physbuf_find(struct physbuf \*\**_buf_*, size_t \**_offset_*, const void \**_data_*);*

# DESCRIPTION

*physbuf_find*() gives the open buffer that contains _data_, and the offset of _data_ in
it, unless _offset_ is NULL. With no such buffer it fails with *-ENOENT*. Use it to get
the bus address or the device pointer of a heap's allocation, or of a ring's span. Both
functions give a borrowed handle: do not close it, unless you have called
*physbuf_ref*(3).

*physbuf_locate*() classifies the _size_ bytes at _data_, as *physbuf_copy*(3) does,
without accessing them or initializing CUDA. A pointer that it does not know counts as
pageable memory, and is not validated. It fills in these members of _location_:

- _buf_: the open buffer that contains the range, or NULL. For a span that wraps around
  the end of a ring it is the ring's mirror mapping, where *physbuf_find*() gives the
  ring's own buffer. So a reference to it keeps any span mapped after its reader or feed
  is closed.
- _gpu_: the CUDA device that holds the memory, or -1 for host memory.
- _pinned_: whether _data_ is in host memory that CUDA has allocated or registered,
  which queued copies and kernels can therefore access.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	_buf_ or _location_ is NULL.

*-ERANGE*
	The range passes the end of its buffer or of its GPU allocation.

*-EPERM*
	The buffer that *physbuf_locate*() found was opened before a fork.

*physbuf_locate*() can also fail with the errors that *physbuf-cuda*(7) lists.

# VERSIONS

*physbuf_find*() is in libphysbuf since 1.1 (symbol version PHYSBUF_1.1), and
*physbuf_locate*() since 1.2 (PHYSBUF_1.2).

# SEE ALSO

*physbuf_bus_extent*(3), *physbuf_explain*(3), *physbuf_heap_create*(3), *physbuf*(7)
