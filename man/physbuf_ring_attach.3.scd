physbuf_ring_attach(3)

# NAME

physbuf_ring_attach, physbuf_ring_attach_wait, physbuf_ring_open, physbuf_ring_buffer - open a ring buffer by name

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_ring_attach(struct physbuf_ring \*\**_ring_*, const char \**_name_*);*

*int physbuf_ring_attach_wait(struct physbuf_ring \*\**_ring_*, const char \**_name_*, uint64_t* _since_ns_*, int* _timeout_ms_*);*

*int physbuf_ring_open(struct physbuf_ring \*\**_ring_*, struct physbuf \**_buf_*, const char \**_name_*);*

*struct physbuf \*physbuf_ring_buffer(const struct physbuf_ring \**_ring_*);*

# DESCRIPTION

*physbuf_ring_attach*() opens a ring for reading, and needs only its name. That is
_NAME_ for a ring of the caller's own, or _USER_/_NAME_, where _USER_ is a name or an
id. It maps the writer's memory read-only, with the writer's cache type, and takes no
range lock. If CUDA cannot register that mapping, copies from it are staged. Close the
handle with *physbuf_ring_close*(3).

The memory must be a named buffer, reserved memory, a DAX device or a file with a path.
The caller needs the right to map it and, where DMA is not coherent, to sync it. For a
watched card, see also *physbuf_ring_watch*(3).

*physbuf_ring_attach_wait*() first waits up to _timeout_ms_ until the name has a running
ring, or a _new_ one: one that was created after _since_ns_ on *CLOCK_MONOTONIC*, where
0 stands for now. To wait in several calls, pass each the time at which the first began.
Every reader on a new ring's handle starts at position 0, and counts what it has missed
as lost. Creating a ring waits up to a second for such callers to attach, so they get
even a stream that ends at once.

*physbuf_ring_open*() is for other memory, or memory that the caller opens itself: by
*name=*, or as a physical range that both processes open with *nonexclusive*. _buf_ must
be the writer's memory, and may be *readonly*. For wrapped and GPU memory, the library
can check only the size.

*physbuf_ring_buffer*() returns the buffer of any ring. It is valid until _ring_ is
closed; do not close it. For an attached named buffer, *physbuf_source*(3) is "file".

## Other users

Root can attach to any ring. Another user must be a member of the group that the writer
gave with *group=*, both in the ring's options and in the spec of a named buffer. A DAX
device or a file must be readable by that user. Reserved memory needs root.

Members cannot write the header, the frame records or a named buffer's data. A group
that can write a DAX device or a file can write any ring in it. Members can write the
control block, so they can stall the writer, crash it by truncating the file, and
falsify positions. Share a ring only with a group that you trust that far.

Which memory to open, its size and the lead come from a file that only the ring's owner
can write. If that owner is neither root nor the caller, the library opens the memory
only if the owner could:

- The permission bits of the file, and of every directory above it, must allow it. The
  owner's groups are those in the group database, and that of the ring's files. So a
  group from systemd's *SupplementaryGroups=* counts if it is the ring's *group=*.
- No part of the path may be a symbolic link, or have an access control list unless it
  belongs to the owner.
- It must be a regular file of sufficient size, a DAX device or a u-dma-buf. It is never
  _/dev/mem_.

So a ring's owner cannot make root read a file that is closed to the owner. The owner
can still give root false data, or a SIGBUS by truncating a file.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL, _name_ is malformed, or _buf_ is not the writer's memory.

*-ENOENT*
	There is no such user or ring, or the file with the ring's memory is gone.

*-ETIMEDOUT*
	No ring came within the timeout.

*-EACCES*
	The caller may not open the ring or its memory, the ring's owner could not open
	the memory, or a link or another user's file has the name.

*-EOPNOTSUPP*
	The memory has no path, or the mapping does not get the writer's cache type; or
	_buf_ needs cache synchronization, and this machine has no way to do it.

*-ERANGE*
	The ring is too large for a 32-bit process.

*-EBADMSG*, *-EPROTONOSUPPORT*
	The ring's files are corrupt, or have another library's format. Restart the
	writer, or update the reader.

They can also fail with the errors of *physbuf_open*(3).

# VERSIONS

Since libphysbuf 1.1 (symbol version PHYSBUF_1.1). *physbuf_ring_open*() is from 1.0
(PHYSBUF_1.0), and *physbuf_ring_attach_wait*() is new in 1.2 (PHYSBUF_1.2).

# SEE ALSO

*physbuf_ring_create*(3), *physbuf_reader_open*(3), *physbuf-ring*(7)

_examples/attach.c_ in the source is a complete reader.
