physbuf_close(3)

# NAME

physbuf_close, physbuf_ref, physbuf_set_inherit - release a buffer, and control who keeps its memory

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*void physbuf_close(struct physbuf \**_buf_*);*

*struct physbuf \*physbuf_ref(struct physbuf \**_buf_*);*

*int physbuf_set_inherit(struct physbuf \**_buf_*, bool* _inherit_*, size_t \**_copy_size_*);*

# DESCRIPTION

Buffers are reference-counted. A ring, reader, feed, pool, heap, mailbox or device holds
a reference to the buffer that it uses, so *handles may be closed in any order*.
*physbuf_close*() drops the caller's reference. It changes neither _errno_ nor
*physbuf_error*(3), so it is safe on an error path. *physbuf_ref*() takes one more,
which keeps a borrowed handle open, and returns _buf_. Both accept NULL. Buffers may be
left open at exit. Closing a ring's writer first waits for the pending writes of
*physbuf_ring_write_async*(3).

Before the last reference is dropped:

- *Stop the card.* A card that keeps writing corrupts the memory of the pages' next
  owner. The library can stop it only if *physbuf_device_map*(3) mapped the buffer.
- Wait for your own kernels and CUDA copies that use the buffer.
- Let other threads' host copies of under 1 MiB return, since they are not tracked.

The call that drops it waits for the library's other copies and file transfers that use
the buffer, including queued ones and asynchronous staged copies, so their streams must
be able to finish. It then undoes the CUDA registration, any VFIO mapping and the range
lock, and unmaps the memory. For a registered or GPU buffer, or one that a GPU has
converted from, it may wait for the whole GPU; see "Avoiding
deadlock" in *physbuf-resident*(7).

## A crash during DMA

A card does not stop when the process dies: it keeps writing to the addresses that it
was given. *physbuf_device_map*(3) has the card stopped then, or else accepts only
memory that survives. Without it, the outcome depends on the memory:

- *Mapped through VFIO*: safe. The kernel unmaps the pages before it frees them.
- *Reserved or DAX*: safe for the kernel. The next opener may see the card's writes.
- *A driver's buffer*: safe for as long as the driver keeps it.
- *Named, on hugetlb pages*: safe until it is unlinked, or the memory is taken offline
  or claimed for CMA or a gigantic page.
- *Named, on other pages*: not safe for long. The pin ends with the process, and the
  pages can then migrate or be swapped out.
- *Unnamed or wrapped*: *not safe*. The pages are freed, and the card corrupts their
  next owner's data.

## A forked child

By default, a pointer into memory that the library allocated faults in a child; see
*physbuf-threads*(7). While *physbuf_set_inherit*() has set _inherit_, each new child
gets the memory of _buf_ at the same address, and may pass it to *physbuf_copy*(3)
unless it is uncached. The child can still only query and close the handle, and closing
it unmaps the memory there.

A named buffer, hugetlb pages and a file's mapping are shared with the child. Other
memory is copied on write. If it is pinned, for a card or by CUDA, the kernel instead
copies all of it during the fork, so that the parent's pages never move. _copy_size_,
unless NULL, receives the number of bytes that each fork now has to copy in that way.

# ERRORS

*physbuf_set_inherit*() returns 0, or one of these with a message for
*physbuf_error*(3):

*-EINVAL*
	_buf_ is NULL.

*-EOPNOTSUPP*
	The library did not map the memory, as for a wrapped or a GPU buffer; or
	_inherit_ is true for a PFN mapping, for which the kernel rejects *MADV_DOFORK*.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0). *physbuf_ref*() and
*physbuf_set_inherit*() are new in 1.2 (PHYSBUF_1.2).

# SEE ALSO

*physbuf_open*(3), *physbuf_device_close*(3), *physbuf-deploy*(7), *physbuf*(7)
