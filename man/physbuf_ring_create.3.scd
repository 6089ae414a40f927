physbuf_ring_create(3)

# NAME

physbuf_ring_create, physbuf_ring_open, physbuf_ring_watch, physbuf_ring_close, physbuf_ring_remove - create, open or remove a ring buffer

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_ring_create(struct physbuf_ring \*\**_ring_*, struct physbuf \**_buf_*, const char \**_name_*, enum physbuf_writer* _writer_*, size_t* _lead_*);*

*int physbuf_ring_open(struct physbuf_ring \*\**_ring_*, struct physbuf \**_buf_*, const char \**_name_*);*

*int physbuf_ring_watch(struct physbuf_ring \**_ring_*, uint64_t (\**_position_*)(void \**_context_*), void \**_context_*);*

*void physbuf_ring_close(struct physbuf_ring \**_ring_*);*

*int physbuf_ring_remove(const char \**_name_*, bool* _force_*);*

# DESCRIPTION

*physbuf_ring_create*() makes all of _buf_ a ring buffer. The new handle is the
ring's only writer (producer). Start the card afterwards, at the buffer's first
byte. _writer_ and _lead_, the maximum number of bytes in flight, tell the library
how far the writer can have written; *physbuf-ring*(7) explains the choice.
*physbuf_ring_create_ex*(3) can also give the ring a header, frames and a group.

*PHYSBUF_WRITER_CPU*
	The CPU writes what it has claimed. _lead_ is 0.

*PHYSBUF_WRITER_CARD*
	A device writes what was claimed, or up to _lead_ bytes past the published
	position. With a _lead_ of 0, what it publishes without a claim is lost.

*PHYSBUF_WRITER_WATCHED_CARD*
	A device writes up to _lead_ bytes past its live position, which readers read
	from the device.

If _name_ is not NULL, other processes of the same user can read the ring. The name
identifies only the ring, so _buf_ must be memory that they can open too,
such as a buffer with *name=*. The ring and the buffer may have the same name. A
name has up to 64 letters, digits, dots, underscores and hyphens, and does not
start with a dot or a hyphen. The new ring takes the name and the memory from
older rings whose writers are gone; see "The end of a stream" in *physbuf-ring*(7).

*physbuf_ring_open*() opens the ring called _name_, so that the caller can open
readers on it. _buf_ must be the writer's memory, which the caller opens itself: by
*name=*, or as a physical range that both processes open with *nonexclusive*. It may
be *readonly*. Any other memory fails with *-EINVAL*, but for wrapped and GPU memory
the library can check only the size. _name_ is as for *physbuf_ring_attach*(3), which
is simpler because it opens the memory too.

*physbuf_ring_watch*() sets the callback that reads a watched card's live position.
Call it once on every handle of such a ring, before opening the first reader.
If the ring is from *physbuf_ring_create_ex*(3), only the writer's handle needs it;
readers on other handles then ask the writer's process.

_position_ returns the number of bytes that the card has written since the start,
and must never wrap. Readers call it from their own threads in each acquire and
release. It must be thread-safe, must not call the ring's functions, and must work
until the readers are closed.

*physbuf_ring_close*() drops the caller's reference to _ring_, which may be NULL.
Handles may be closed in any order: a ring keeps its buffer alive, and a reader
keeps its ring alive. If the writer closes without *physbuf_ring_finish*(3), readers
treat it as dead. The name is removed when its last user closes it, if that is a
process of its owner. A forked child can only close the handles that it inherits.

*physbuf_ring_remove*() removes the ring called _name_, such as one whose writer was
killed, but not its buffer. Only its owner and root may. With _force_ it also removes
a ring that is in use, whose writer and readers then find it replaced.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL or invalid; _lead_ is not less than the buffer's size; the
	ring has a name but the memory is private; _buf_ is not the writer's memory; or
	*physbuf_ring_watch*() was called on a ring whose writer is not a watched card.

*-EBUSY*
	The ring called _name_, or another in the same memory, has a live writer; a ring
	that the caller may not open is in that memory; the ring to remove is in use; or
	*physbuf_ring_watch*() was already called on this handle.

*-ENOENT*
	This user has no ring of that name.

*-EACCES*
	A link or another user's file has the name, or the writer is the CPU and _buf_
	is *readonly*.

*-EBADMSG*, *-EPROTONOSUPPORT*
	The ring's files are corrupt, or have another library's format.

*-EOPNOTSUPP*
	The buffer needs cache synchronization, and this machine has no way to do it.

*-ENOMEM*, *-ENOSPC*
	The ring's files cannot be allocated.

*-ETIMEDOUT*
	A process that is creating or removing the ring has stopped; see *physbuf*(7).

*-EPERM*
	A handle was inherited through *fork*(2), or the ring to remove is another user's.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

*physbuf_ring_remove*() is new in 1.2 (PHYSBUF_1.2).

# ATTRIBUTES

For the terms, see *attributes*(7) and ATTRIBUTES in *physbuf*(7).

[[ *Interface*
:[ *Attribute*
:[ *Value*
|  *physbuf_ring_create*(), *physbuf_ring_open*(), *physbuf_ring_remove*()
:  Thread safety
:  MT-Safe env locale
|  *physbuf_ring_watch*()
:  Thread safety
:  MT-Safe locale
|  *physbuf_ring_close*()
:  Thread safety
:  MT-Safe race:ring env locale

# EXAMPLES

A second process reads a card whose 64-bit byte counter is mapped at _counter_:

```
#include <physbuf.h>

static uint64_t read_counter(void *counter)
{
	return *(volatile uint64_t *)counter;
}

int join(struct physbuf_reader **reader, struct physbuf *buf,
	void *counter)
{
	struct physbuf_ring *ring;
	int ret = physbuf_ring_open(&ring, buf, "adc");

	if (ret)
		return ret;
	ret = physbuf_ring_watch(ring, read_counter, counter);
	if (!ret)
		ret = physbuf_reader_open(reader, ring, 1 << 20,
			PHYSBUF_READER_LOSSY);
	physbuf_ring_close(ring);
	return ret;
}
```

# SEE ALSO

*physbuf_ring_create_ex*(3), *physbuf_ring_attach*(3), *physbuf_ring_publish*(3),
*physbuf_reader_open*(3), *physbuf-ring*(7)
