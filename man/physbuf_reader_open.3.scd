physbuf_reader_open(3)

# NAME

physbuf_reader_open, physbuf_reader_acquire, physbuf_reader_release, physbuf_reader_lost, physbuf_reader_fd, physbuf_reader_close - read a ring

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

*uint64_t physbuf_reader_lost(const struct physbuf_reader \**_reader_*);*

*int physbuf_reader_fd(struct physbuf_reader \**_reader_*, int \**_fd_*);*

*void physbuf_reader_close(struct physbuf_reader \**_reader_*);*

# DESCRIPTION

*physbuf_reader_open*() starts to read _ring_ in blocks of _block_size_ bytes, which
each reader chooses for itself. Blocks start at multiples of it in the stream. The
first is the next one to start, so a reader that must see everything opens before
anything is published.

A size that divides the buffer's always works. Any other needs memory that can be
mapped twice, which *anon:* is not; see *physbuf-ring*(7). A bare size is such memory
only on a machine with a hugetlb pool, so do not count on it.

_mode_ is one of:

*PHYSBUF_READER_HOLDS*
	Claims wait for this reader. A card that does not claim overruns it all the
	same, and it is told as a lossy one is. A ring has up to 64 of these.

*PHYSBUF_READER_LOSSY*
	The writer takes no notice of this reader. There may be any number.

*physbuf_reader_acquire*() takes the next block that is intact, and syncs it for
the CPU. It waits up to _timeout_ms_: 0 is not at all, and a negative value for
ever. A signal does not end the wait. It fills in _span_:

_data_
	The bytes, in one piece even across the wrap. Do not write to them.

_size_
	_block_size_, or less for the last block of the stream.

_offset_
	Where they start in the buffer, as *physbuf_bus_extent*(3) takes it.

_position_
	Where they start in the stream.

_skipped_
	The bytes that were lost between the last span and this one.

*physbuf_reader_release*() gives a span back, once every read of it has ended, a
GPU's too. *Only its result says whether the bytes were good.* Unless it is 0,
discard whatever was made from them. After any error but *-EINVAL* and *-EPERM*, the
span is released and counted as lost. A reader may hold several spans, and
releases them in order, from any thread.

*physbuf_reader_lost*() returns the bytes lost so far: skipped, failed on release,
or left unread when the stream ended. Those and the bytes released as good add up
to all that was published from the reader's first block on.

*physbuf_reader_fd*() gives a descriptor that polls readable when a block is ready
or the stream has ended, whichever process writes. After an overrun it may be
readable early, so acquire with a timeout of 0. It belongs to the reader: do not
read or close it. The first call starts a thread.

*physbuf_reader_close*() gives back all that _reader_ holds, unchecked, and frees
it. It may be NULL.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-ESTALE*
	The span may have been overwritten while it was held. Reading can go on.

*-ETIMEDOUT*
	No block was ready in time.

*-ENODATA*
	The stream is finished, and nothing is left.

*-EOWNERDEAD*
	The writer died, closed without finishing, or was replaced.

*-EPROTO*
	The card's live position is all ones, or behind what is published.

*-EBADMSG*
	The ring's bookkeeping is damaged.

*-EINVAL*
	An argument is NULL or not valid; _block_size_ is 0, or with the lead exceeds
	the ring; a watched ring's handle does not watch it; or _span_ is not the
	oldest that the reader holds.

*-EOPNOTSUPP*
	_block_size_ does not divide the ring, and the memory cannot be mapped twice.

*-EUSERS*
	The ring has 64 holding readers already.

*-ENOMEM*, *-EMFILE*, *-EAGAIN*
	There is no memory, descriptor or thread to be had.

*-EPERM*
	The reader was opened before a fork.

The errors of *physbuf_sync_for_cpu*(3) are passed on.

# EXAMPLES

```
#include <errno.h>
#include <physbuf.h>

int sum_stream(struct physbuf_reader *reader, uint64_t *total)
{
	struct physbuf_span span;
	int ret;

	while ((ret = physbuf_reader_acquire(reader, &span, 1000)) == 0) {
		uint64_t sum = 0;

		for (size_t i = 0; i < span.size; i++)
			sum += ((const uint8_t *)span.data)[i];
		ret = physbuf_reader_release(reader, &span);
		if (ret == 0)
			*total += sum;
		else if (ret != -ESTALE)
			break;
	}
	return ret == -ENODATA ? 0 : ret;
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_ring_create*(3), *physbuf_file_write*(3), *physbuf-ring*(7)
