physbuf_reader_open(3)

# NAME

physbuf_reader_open, physbuf_reader_acquire, physbuf_reader_acquire_many, physbuf_reader_release, physbuf_reader_release_many, physbuf_reader_lost, physbuf_reader_fd, physbuf_reader_interrupt, physbuf_reader_close - read a ring buffer as a consumer

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

```
struct physbuf_span {
	void *data;
	size_t size;
	size_t offset;
	uint64_t position;
	uint64_t skipped;
};
```

*int physbuf_reader_open(struct physbuf_reader \*\**_reader_*, struct physbuf_ring \**_ring_*, size_t* _block_size_*, enum physbuf_reader_mode* _mode_*);*

*int physbuf_reader_acquire(struct physbuf_reader \**_reader_*, struct physbuf_span \**_span_*, int* _timeout_ms_*);*

*int physbuf_reader_release(struct physbuf_reader \**_reader_*, const struct physbuf_span \**_span_*);*

*int physbuf_reader_acquire_many(struct physbuf_reader \**_reader_*, struct physbuf_span \**_span_*, size_t* _max_blocks_*, int* _timeout_ms_*);*

*int physbuf_reader_release_many(struct physbuf_reader \**_reader_*, const struct physbuf_span \**_span_*, size_t \**_stale_*);*

*uint64_t physbuf_reader_lost(const struct physbuf_reader \**_reader_*);*

*int physbuf_reader_fd(struct physbuf_reader \**_reader_*, int \**_fd_*);*

*void physbuf_reader_interrupt(struct physbuf_reader \**_reader_*);*

*void physbuf_reader_close(struct physbuf_reader \**_reader_*);*

# DESCRIPTION

*physbuf_reader_open*() opens a reader (a consumer) that reads _ring_ in place, in
blocks of _block_size_ bytes. Each reader chooses its own block size. Blocks start at
stream positions that are multiples of it. Reading begins at the next block boundary, or
at position 0 if *physbuf_ring_attach_wait*(3) waited for the ring.
*physbuf_reader_seek*(3) moves it back. On a ring with frames, a _block_size_ of 0 gives
one whole frame for each span; see *physbuf_reader_frame*(3).

A block size that divides the buffer's size always works. Any other needs a mirror
mapping; see "Wraparound" in *physbuf-ring*(7).

_mode_ is *PHYSBUF_READER_HOLDS*, for which the writer's claims wait, or
*PHYSBUF_READER_LOSSY*. A ring can have any number of lossy readers.

*physbuf_reader_acquire*() acquires the next intact block, and syncs it for the CPU. It
waits up to _timeout_ms_, or forever if that is negative. It fills in _span_:

_data_
	The bytes, contiguous even if the block wraps around. Do not write to them.

_size_
	_block_size_, or less for the last block of the stream; or the frame's size.

_offset_, _position_
	Where the first byte is: in the buffer, as *physbuf_bus_extent*(3) takes it, and
	in the stream.

_skipped_
	The number of bytes lost between the previous span and this one, including those
	that the device dropped, but not padding.

*physbuf_reader_release*() releases a span. Call it after every read of the span has
completed, including a GPU's. *Only its return value says whether the data was intact.*
If that is not 0, discard whatever was computed from the span. After any error except
*-EINVAL* and *-EPERM*, the span is released and counted as lost. A reader may hold
several spans. It must release them in order, from any thread.

*physbuf_reader_acquire_many*() takes up to _max_blocks_ consecutive blocks as one span,
and waits only for the first. The span stops before any loss, and at the end of the
buffer. A frame, or a short last block, comes alone. *physbuf_reader_release_many*()
releases any span, and loses only the blocks that may be overwritten. Those are the
first _stale_ bytes, the rest is intact, and the call returns 0.

*physbuf_reader_lost*() returns the number of bytes lost so far: those that were
skipped, failed on release, or were left unread when the stream ended. Every acquire
brings the count up to date, even one that times out. The bytes that were lost, are held
or were released successfully then add up to all that was published from the reader's
first block on, except what the reader can still acquire. The bytes that the device
dropped count as lost too, and padding counts as neither.

*physbuf_reader_fd*() returns a file descriptor that polls readable when a block is
ready or the stream has ended, even if the writer is another process. After an overrun
it may become readable early, so acquire with a timeout of 0. The reader owns the
descriptor: do not read or close it. The first call starts a thread.

*physbuf_reader_interrupt*() makes one acquire fail with *-EINTR*: the one that is
waiting, or else the next, even if data is ready. That includes the acquire of a feed on
_reader_. Nothing is lost, and the descriptor from *physbuf_reader_fd*() is readable
until then. Several calls before that acquire count as one. _reader_ may be NULL. A
signal handler may call it.

*physbuf_reader_close*() drops the caller's reference to _reader_, which may be NULL.
The last reference releases the reader's spans without the overrun check, and frees it.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-ESTALE*
	The span may have been overwritten while it was held. Reading can continue.

*-EOVERFLOW*
	The writer exceeded its lead, and may have overwritten spans that were released
	as intact. They lie in the _size_ bytes from _position_ in _span_, and _skipped_
	of those bytes have joined the loss. Nothing is acquired, and reading can
	continue.

*-ETIMEDOUT*
	No block became ready within the timeout.

*-EBUSY*
	The reader has a feed, or was handed over to a resident kernel.

*-ENODATA*
	The stream is finished, and no data is left.

*-EOWNERDEAD*
	The writer died, closed without finishing, or was replaced.

*-EPROTO*
	The card's live position is all ones, or is behind the published position.

*-EBADMSG*
	The ring's control block or a frame record is corrupt.

*-EINVAL*
	An argument is NULL or invalid; _max_blocks_ is 0; _block_size_ is 0 and the
	ring has no frames; _block_size_ plus the lead exceeds the ring's size; the
	writer is a watched card and this handle needs *physbuf_ring_watch*(3); or
	_span_ is not the oldest that the reader holds.

*-EOPNOTSUPP*
	_block_size_ does not divide the ring's size, and the memory does not support a
	mirror mapping. Or a frame wraps around in such memory, and is counted as lost.

*-EUSERS*
	The ring already has 64 holding readers.

*-ENOMEM*, *-EMFILE*, *-EAGAIN*
	Memory, a file descriptor or a thread cannot be allocated.

These functions can also fail with the errors of *physbuf_sync_for_cpu*(3).

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0). *physbuf_reader_interrupt*() is new
in 1.1 (PHYSBUF_1.1). *physbuf_reader_acquire_many*() and
*physbuf_reader_release_many*() are new in 1.2 (PHYSBUF_1.2).

# EXAMPLES

_examples/attach.c_ in the source is a complete reader, and *physbuf*(7) shows the loop.

# SEE ALSO

*physbuf_ring_attach*(3), *physbuf_feed_open*(3), *physbuf_file_write*(3),
*physbuf-ring*(7)
