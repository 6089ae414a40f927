physbuf-ring(7)

# NAME

physbuf-ring - a ring buffer for continuous acquisition that detects every overrun

# DESCRIPTION

A ring is a ring buffer (circular buffer) that carries a stream of bytes from one
producer, the _writer_, to several consumers, the _readers_, in one process or
many. Readers use the data in place (zero-copy). The buffer contains only the
stream; the ring's state is in a separate control block.

A _position_ is a 64-bit byte count from the start of the stream. It never wraps,
so a full ring always differs from an empty one. A byte's offset in the buffer is
its position modulo the buffer's size. A _span_ is a range of the stream that the
writer has claimed (reserved for writing) or a reader has acquired.

A _holding reader_ applies back-pressure: the writer's claims wait until it has
released the data that they would overwrite. A _lossy reader_ never delays the
writer.

A stream can describe itself with a header (*physbuf_ring_create_ex*(3)) that
changes as it runs (*physbuf_ring_update*(3)), and with
frames that carry a size, a time and the device's own loss
(*physbuf_ring_publish_frame*(3)). *physbuf_ring_drop*(3) reports
that loss without frames. A reader needs only the ring's name
(*physbuf_ring_attach*(3)), and can move to a position or a time, such as that of a trigger
(*physbuf_reader_seek*(3)). *physbuf_ring_status*(3) shows which reader is behind.

## Positions

```
        write limit      span's                               write
        - ring size      start              published         limit
             |             |                    |               |
-------------+-------------+======+-------------+---------------+-->
 may have    |   intact    | span |   intact    | may be being  |
 been        |             +======+             | written now   |
 overwritten |<-- readers can use this data --->|               |
             |<------------------ ring size ------------------->|
```

The writer has finished writing everything before the _published_ position. The
_write limit_ is a position that the writer cannot have passed. It is the largest
of these:

- the highest end of any claim;
- the published position plus the lead;
- the card's live position plus the lead;
- a tracked card's last sample, plus the lead, plus its rate times that sample's age.

The _lead_ is the maximum number of bytes in flight: how far a card can have
written beyond the position that the library knows.

## Overrun detection

A span is intact as long as the write limit is at most one ring size past the
span's start. The library checks this when the span is acquired, and again, after
a memory barrier, when it is released. The overrun check is conservative. It
can report *-ESTALE* for intact data, but it never reports success for overwritten
data.

## Four ways to write

*Claims*
	For the CPU, and for a card that is given one transfer at a time. The lead is
	0. Holding readers lose nothing. What such a card publishes without a claim is lost.

*A declared lead*
	For a free-running card, which accepts no back-pressure. The lead is the most
	that the card can have written past the last *physbuf_ring_publish*(3): the
	transfer in progress, plus the card's throughput times the worst scheduling
	latency of the publishing thread. At 10 GB/s, 20 ms is 200 MB. Readers cannot
	use that much of the ring.

*A tracked counter*
	For a free-running card with a position register or a write-back word, which may
	wrap. *physbuf_ring_track*(3) publishes from it. The lead is only what can arrive in
	memory before the counter shows it, such as one burst. Prefer this way: it takes no
	code, and stays correct while the writer's process is late, stopped or dead.

*A live position*
	For a _watched card_: a free-running card with a byte counter that readers can
	read. The lead is as for a tracked counter. It needs no rate, and stays correct however
	late the writer publishes. Readers still get only data that has been published.

## An exceeded lead

A publish beyond the claims and the lead fails with *-EOVERFLOW*, but takes effect, and
the ring counts it. The writer may have overwritten spans that readers had released as
intact. Such a reader gets *-EOVERFLOW* from its next acquire, once, with their range.
Those bytes join its loss, and it can read on.

A span is suspect if the writer has now lapped it, and it was released after the last
publish but one. A reader that has missed 32 excesses suspects all of its last releases
that are lapped. The first rule assumes that each publish gives the card's position as it was
when it was read. The library cannot see a card that stays a lap ahead of what is
published, or one whose writer is killed before it publishes the excess. A tracked counter
and a live position have neither limit.

## After an overrun

A reader resumes at the oldest intact block, and the next span's _skipped_ gives
the number of bytes lost. That block is also the next one to be overwritten. So
each time a span is overwritten while in use, the reader resumes further ahead, at
most at the newest block, until it has caught up. A reader with a third of the
writer's throughput then receives about a third of the stream intact, rather than
losing every block.

## Wraparound

If the block size does not divide the ring's size, some blocks cross the end of
the buffer. They are still contiguous in virtual memory, in a _mirror mapping_: a
second mapping in which the buffer's start follows its end. That needs a
file-backed buffer of whole pages: *huge:*, *reserved:*, *dax:*, *file:*, *dmaheap:* or any
buffer with *name=*. For private anonymous, wrapped and GPU memory, such a block
size fails with *-EOPNOTSUPP*.

Creating a ring sets up a mirror mapping for claims of any size, and opening a reader
sets up one for its blocks. Both fill in the page tables, so a running ring allocates
nothing, maps nothing and takes no page fault, unless its memory is a file on a disk.
The writer's mapping is twice the ring's size. If *RLIMIT_AS* or *RLIMIT_MEMLOCK* does
not allow that, the first claim that wraps around makes a smaller one.

Copies treat a mirror mapping as a buffer of the same cache type. It is registered
with CUDA separately, as under *cuda=auto*, so call *physbuf_prepare*(3) before
creating the ring or opening readers. If a reader's mapping was registered, closing
the ring's last handle waits for the GPU, as closing a buffer does.

## Waiting

A reader that waits is woken when its block is complete, however often the writer
publishes. Before it sleeps, a reader or the writer spins for up to 50 microseconds,
which cuts the latency of a busy stream to that of a cache miss. So a stream of more
than 20,000 blocks a second can keep the reader's CPU busy. A thread does not spin if
its peer last woke it from the same CPU. After spins that fail it spins less and less
often, down to one wait in 256. A feed and the thread behind a file descriptor never
spin, and a timeout of 0 never waits.

## Cache synchronization

Where DMA is not cache-coherent, a ring that a card writes syncs the whole buffer
for the device when it is created. It then syncs exactly each span: for the CPU on
acquire, and for the device on release. If a sync fails, the span is not reported
as intact. A ring that the CPU writes needs only memory fences. The ring does not
sync GPU memory: launch the kernel that reads a span after acquiring the span.

## When a process dies

The writer and each holding reader hold a file lock that the kernel drops when the
process dies. A waiting call checks these locks about every 50 ms. A forked child
does not keep its parent's locks. A stopped process counts as alive.

- When a holding reader dies, the writer continues without it.
- When a writer that uses claims dies, readers get all that it published, and then
  *-EOWNERDEAD*.
- When the writer of a tracked ring dies, the write limit goes on rising at its rate.
- When a writer with a lead or a live position dies, its card may still be running.
  Releasing a held span then fails with *-ESTALE*, and unread data counts as lost.

## The start of a stream

A reader starts at the published position. One that waited for the ring with
*physbuf_ring_attach_wait*(3) is owed the stream from position 0, and counts what it missed
as lost. A writer that must lose nothing calls *physbuf_ring_wait_readers*(3) first.

## The end of a stream

A stream that has ended can be read for as long as its memory is untouched, also after a
new ring has taken its name. *physbuf_ring_drain*(3) waits for its readers.

A ring keeps its memory until its writer closes it or dies. Until then, a new ring or
*physbuf copy* in any part of that memory fails with *-EBUSY*. The one exception is the
writer's own buffer handle, which is free once the ring is finished. Readers never keep a
writer from restarting.

A ring is _replaced_ when a new ring or *physbuf copy* takes its memory, or when it is
removed. Its readers' held spans then go stale, and their unread data counts as lost.
That works between users too. A user who may not open the older ring cannot tell its
readers, and gets *-EBUSY* until its last user has closed it, or it is removed.

Memory is known by its file or device, and the range in it. The library cannot see a
write that is neither a ring's nor that command's, or an overlap through two different
files, such as _resource0_ and _resource0_wc_. Wrapped and GPU memory has no file, so a ring
there is replaced by the next one with its name or its buffer handle.

# FILES

_/dev/shm/physbuf.UID.ring.NAME_
	The description: which memory to open, the header, and the records of frames and
	gaps. Only the owner can write it. Its mode is 0600, or 0640 with *group=*.

_/dev/shm/physbuf.UID.ring-control.\*_
	The control block: the positions of the writer and the readers. Its mode is 0600,
	or 0660 with *group=*. Its name has the range of the memory, so an unnamed ring has
	one too, if other processes can open its memory. While a ring has no name, anyone
	can read this file, to see whether a killed process has left it behind.

_/dev/shm/physbuf.UID.ring-lock.NAME_, _ring-new.NAME_
	These exist only while a process of the owner creates or removes the name.

The owner's last user removes the files. If that user is killed, or is not the owner, they
stay until the name is next used or removed.

A live ring is not stored data, and the layout of these files is private. It has one
version. A ring of any other gives *-EPROTONOSUPPORT*, so update a ring's writer and its
readers together.

The library rejects a link, or a file that does not belong to _UID_, with *-EACCES*. It
validates and copies the fixed part at open, and positions and records at each use, so a
corrupt file cannot make a reader access memory outside the buffer. Whoever can write a
file can still falsify it, or cause a SIGBUS by truncating it.

# UNTESTED ON HARDWARE

See UNTESTED ON HARDWARE in *physbuf*(7).

# SEE ALSO

*physbuf_ring_create*(3), *physbuf_ring_create_ex*(3), *physbuf_ring_attach*(3),
*physbuf_ring_publish*(3), *physbuf_reader_open*(3),
*physbuf_file_write*(3), *physbuf_pool_create*(3), *physbuf*(7)
