physbuf-ring(7)

# NAME

physbuf-ring - a ring buffer for continuous acquisition that detects every overrun

# DESCRIPTION

A ring is a ring buffer (circular buffer) that carries a stream of bytes from one
producer, the _writer_, to several consumers, the _readers_, in one process or many.
Readers use the data in place (zero-copy), and need only the ring's name. The buffer
contains only the stream; the ring's state is in a separate control block.

The writer _claims_ (reserves) a range of the stream, fills it and _publishes_ it. A
reader _acquires_ a block, uses it and _releases_ it. Each such range is a _span_. A
_holding reader_ applies back-pressure: claims wait until it has released the data that
they would overwrite. A _lossy reader_ never delays the writer.

## Positions and overruns

A _position_ is a 64-bit byte count from the start of the stream. It never wraps. A
byte's offset in the buffer is its position modulo the buffer's size.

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

Everything before the _published_ position is written. The _write limit_ is a position
that the writer cannot have passed. A span is intact as long as that is at most one ring
size past the span's start. The library checks this when the span is acquired, and
again, after a memory barrier, when it is released. The check is conservative: it can
report *-ESTALE* for intact data, but never success for overwritten data.

After an overrun, a reader resumes at the oldest intact block, and that span's _skipped_
gives the number of bytes lost. That block is also the next to be overwritten. So each
time a span is overwritten while in use, the reader resumes further ahead, at most at
the newest block, until it has caught up. A reader with a third of the writer's
throughput then gets about a third of the stream intact, rather than losing every block.

## Four ways to write

A free-running card accepts no back-pressure, and can overrun a holding reader too. Its
_lead_ is the maximum number of bytes in flight: how far it can have written beyond the
position that the library knows. The write limit is the largest of those that apply:

*Claims*
	For the CPU, and for a card that is given one transfer at a time. The limit is
	the highest end of any claim, and the lead is 0. Holding readers lose nothing.
	What such a card publishes without a claim is lost.

*A tracked counter*
	For a free-running card with a position register or a write-back word, which may
	wrap; see *physbuf_ring_track*(3). The limit is the last sample, plus the lead,
	plus the card's rate times that sample's age. The lead is only what can arrive
	before the counter shows it, such as one burst. Prefer this way: it takes no
	code, and stays correct while the writer's process is late, stopped or dead.

*A declared lead*
	For any free-running card. The limit is the published position plus the lead. So
	the lead is the transfer in progress, plus the card's throughput times the worst
	scheduling latency of the thread that publishes. At 10 GB/s, 20 ms is 200 MB.
	Readers cannot use that much of the ring.

*A live position*
	For a _watched card_: a free-running card with a byte counter that readers can
	read. The limit is that counter plus the lead, which is as for a tracked
	counter. It needs no rate, and stays correct however late the writer publishes.
	Readers still get only data that has been published.

## An exceeded lead

A publish beyond the claims and the lead fails with *-EOVERFLOW*, but takes effect, and
the ring counts it. The writer may have overwritten spans that readers had released as
intact. Such a reader gets *-EOVERFLOW* from its next acquire, once, with their range.
Those bytes join its loss, and it can read on.

A span is suspect if the writer has now lapped it, and it was released after the last
publish but one. That assumes that each publish gives the card's position as it was when
it was read. A reader that has missed 32 excesses suspects all of its last releases that
are lapped. The library cannot see a card that stays a lap ahead of what is published,
or one whose writer is killed before it publishes the excess. A tracked counter and a
live position have neither limit.

## Frames and gaps

A _frame_ is a part of the stream with its own size and time, such as an image or a
packet; see *physbuf_ring_publish_frame*(3). A _drop_ is bytes that the device lost
before they reached the ring, so positions do not count them. A _hole_ is bytes between
two frames that hold no valid data. Readers count drops and holes as lost, so good bytes
plus lost bytes equal all that the device produced. _Padding_, the unused end of a
frame's slot, is neither.

## The header and time

The _header_ gives the stream's data type, rate and any other keys; see
*physbuf_ring_create_ex*(3). An _update_ changes keys from a position on, which may be
inside a block; see *physbuf_ring_update*(3). *physbuf_reader_time*(3) says how a sample
gets its time.

## The start of a stream

A reader starts at the published position, unless it waited for the ring with
*physbuf_ring_attach_wait*(3) or calls *physbuf_reader_seek*(3). To lose nothing, a
writer first calls *physbuf_ring_wait_readers*(3).

## The end of a stream

A stream that has ended can be read for as long as its memory is untouched, also after a
new ring has taken its name. *physbuf_ring_drain*(3) waits for its readers.

A ring keeps its memory until its writer closes it or dies, and *physbuf copy* until it
ends. Meanwhile, a new ring or copy in any part of that memory fails with *-EBUSY*. The
one exception is the writer's own buffer handle, which is free once the ring is
finished. Readers never keep a writer from restarting.

A ring is _replaced_ when a new ring or *physbuf copy* takes its memory, or when it is
removed. Its readers' held spans then go stale, and their unread data counts as lost.
That works between users too. A user who may not open the older ring cannot tell its
readers, and gets *-EBUSY* until its last user has closed it, or it is removed.

Memory is known by its file or device, and the range in it. The library cannot see a
write that is neither a ring's nor that command's, or an overlap through two different
files, such as _resource0_ and _resource0_wc_. Wrapped and GPU memory has no file, so a
ring there is replaced by the next one with its name or its buffer handle.

## When a process dies

The writer and each holding reader hold a file lock, which the kernel drops when the
process dies, and a forked child does not keep. A waiting call checks these locks about
every 50 ms. A stopped process counts as alive.

- When a holding reader dies, the writer continues without it.
- When a writer that uses claims dies, readers get all that it published, and then
  *-EOWNERDEAD*.
- When the writer of a tracked ring dies, the write limit goes on rising at its rate.
- When a writer with a lead or a live position dies, its card may still be running.
  Releasing a held span then fails with *-ESTALE*, and unread data counts as lost.

## Wraparound

If the block size does not divide the ring's size, some blocks cross the end of the
buffer. They are still contiguous in a _mirror mapping_: a second mapping in which the
buffer's start follows its end. That needs a file-backed buffer of whole pages: *huge:*,
*reserved:*, *dax:*, *file:*, *dmaheap:* or any buffer with *name=*. For unnamed
*anon:*, wrapped and GPU memory, such a block size fails with *-EOPNOTSUPP*. So it does
for an unnamed bare size, unless that got hugetlb pages.

Creating a ring sets up a mirror mapping for claims of any size, and opening a reader
sets up one for its blocks. Both fill in the page tables, so a running ring allocates
nothing, maps nothing and takes no page fault, unless its memory is a file on a disk.
The writer's mapping is twice the ring's size. If *RLIMIT_AS* or *RLIMIT_MEMLOCK* does
not allow that, the first claim that wraps around makes a smaller one.

Copies treat a mirror mapping as a buffer of the same cache type. It is registered with
CUDA separately, as under *cuda=auto*, so call *physbuf_prepare*(3) before creating the
ring or opening readers. If a reader's mapping was registered, closing the ring's last
handle waits for the GPU, as closing a buffer does.

## Waiting

A reader that waits is woken when its block is complete, however often the writer
publishes. Before it sleeps, a reader or the writer spins for up to 50 microseconds,
which cuts the latency of a busy stream to that of a cache miss. So more than 20,000
blocks a second can keep the reader's CPU busy. A thread whose spins fail spins less
often. A feed and the thread behind a file descriptor never spin.

## Cache synchronization

Where DMA is not cache-coherent, a ring that a card writes syncs the whole buffer for
the device when it is created. It then syncs exactly each span: for the CPU on acquire,
and for the device on release. If a sync fails, the span is not reported as intact. A
ring that the CPU writes needs only memory fences. The ring does not sync GPU memory:
launch the kernel that reads a span after acquiring the span.

# FILES

_/dev/shm/physbuf.UID.ring.NAME_
	Which memory to open, the header, and the records of frames and gaps. Only the
	owner can write it. Its mode is 0600, or 0640 with *group=*.

_/dev/shm/physbuf.UID.ring-control.\*_
	The control block. Its mode is 0600, or 0660 with *group=*. Its name has the
	range of the memory, so an unnamed ring has one too, if other processes can open
	its memory. Anyone can read that one, to see if a killed process left it.

_/dev/shm/physbuf.UID.ring-lock.NAME_, _ring-new.NAME_
	These exist only while a process of the owner creates or removes the name.

The owner's last user removes the files. If that user is killed, or is not the owner,
they stay until the name is next used or removed. Their layout is private. Any other
version of it gives *-EPROTONOSUPPORT*, so update a ring's writer and readers together.

The library validates all that it reads, so a corrupt file cannot make a reader access
memory outside the buffer. Whoever can write one can still falsify it, or cause a SIGBUS
by truncating it.

# SEE ALSO

*physbuf_ring_create*(3), *physbuf_ring_publish*(3), *physbuf_ring_attach*(3),
*physbuf_reader_open*(3), *physbuf_feed_open*(3), *physbuf_ring_status*(3), *physbuf*(7)
