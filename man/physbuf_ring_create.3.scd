physbuf_ring_create(3)

# NAME

physbuf_ring_create, physbuf_ring_open, physbuf_ring_watch, physbuf_ring_close - make a ring of a buffer, or join one

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_ring_create(struct physbuf_ring \*\**_ring_*, struct physbuf \**_buf_*, const char \**_name_*, enum physbuf_writer* _writer_*, size_t* _lead_*);*

*int physbuf_ring_open(struct physbuf_ring \*\**_ring_*, struct physbuf \**_buf_*, const char \**_name_*);*

*int physbuf_ring_watch(struct physbuf_ring \**_ring_*, uint64_t (\**_position_*)(void \**_context_*), void \**_context_*);*

*void physbuf_ring_close(struct physbuf_ring \**_ring_*);*

# DESCRIPTION

*physbuf_ring_create*() makes a ring of all of _buf_, and the handle is its one
writer. Start the card afterwards, at the buffer's first byte. _writer_ and _lead_
say how far the writer can have got; *physbuf-ring*(7) explains the choice.

*PHYSBUF_WRITER_CPU*
	The CPU writes what it has claimed. _lead_ is 0.

*PHYSBUF_WRITER_CARD*
	A device writes what was claimed, or up to _lead_ bytes past what is published.

*PHYSBUF_WRITER_WATCHED_CARD*
	A device writes up to _lead_ bytes past its live position.

With a _name_, other processes of the same user can read the ring. That names only
the bookkeeping, so _buf_ must be memory that they can open too, such as one with
*name=*. The two names may be the same. Without one, pass NULL. A name has up
to 64 letters, digits, dots, underscores and hyphens, and starts with no dot or
hyphen. If the last ring of that name has no writer any more, it is replaced.

*physbuf_ring_open*() joins the ring called _name_, to open readers on it. _buf_ is
the writer's memory, which the caller opens for itself: by *name=*, or as a
physical range that both open with *nonexclusive*. It may be *readonly*. Other
memory is refused, except that wrapped and GPU memory is checked only by its size.

*physbuf_ring_watch*() supplies a watched card's live position. Every handle of
such a ring needs it once, before its first reader. _position_ returns the bytes
that the card has written since the start, as a count that never wraps. Readers
call it from their own threads in each acquire and release, so it must be
thread-safe, must not call the ring, and must work until they are closed.

*physbuf_ring_close*() lets go of _ring_, which may be NULL. Its readers carry on,
and _buf_ stays open until they are closed too. If the writer closes without
*physbuf_ring_finish*(3), readers take it for dead. The name goes with its last
user. A forked child can only close the handles that it inherits.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL or not valid; _lead_ is not less than the buffer; the ring
	has a name but the memory is private; _buf_ is not the writer's memory; or
	the ring is not one to watch.

*-EBUSY*
	_name_ has a living writer, or the handle watches its card already.

*-ENOENT*
	This user has no ring of that name.

*-EACCES*
	The name is taken by a link or by another user's file, or the CPU is to write
	a *readonly* buffer.

*-EBADMSG*, *-EPROTONOSUPPORT*
	The bookkeeping is damaged, or of another version.

*-EOPNOTSUPP*
	The buffer needs sync calls, and this machine has none.

*-ENOMEM*, *-ENOSPC*
	There is no room for the bookkeeping.

*-EPERM*
	A handle was opened before a fork.

# EXAMPLES

A second process reads a card whose 64-bit byte counter is mapped at _counter_:

```
#include <physbuf.h>

static uint64_t read_counter(void *counter)
{
	return *(volatile uint64_t *)counter;
}

int join(struct physbuf_reader **reader, struct physbuf *buf, void *counter)
{
	struct physbuf_ring *ring;
	int ret = physbuf_ring_open(&ring, buf, "adc");

	if (ret)
		return ret;
	ret = physbuf_ring_watch(ring, read_counter, counter);
	if (!ret)
		ret = physbuf_reader_open(reader, ring, 1 << 20, PHYSBUF_READER_LOSSY);
	physbuf_ring_close(ring);
	return ret;
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_ring_publish*(3), *physbuf_reader_open*(3), *physbuf-ring*(7)
