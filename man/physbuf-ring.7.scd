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

A stream can describe itself with a header (*physbuf_ring_create_ex*(3)), and with
frames that carry a size, a time and the device's own loss
(*physbuf_ring_publish_frame*(3)). A reader needs only the ring's name
(*physbuf_ring_attach*(3)), and can move back to save what preceded a trigger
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
of these three:

- the highest end of any claim;
- the published position plus the lead;
- the card's live position plus the lead.

The _lead_ is the maximum number of bytes in flight: how far a card can have
written beyond the position that the library knows.

## Overrun detection

A span is intact as long as the write limit is at most one ring size past the
span's start. The library checks this when the span is acquired, and again, after
a memory barrier, when it is released. The overrun check is conservative. It
can report *-ESTALE* for intact data, but it never reports success for overwritten
data.

## Three ways to write

*Claims*
	For the CPU, and for a card that is given one transfer at a time. The lead is
	0. Holding readers lose nothing.

*A declared lead*
	For a free-running card, which accepts no back-pressure. The lead is the most
	that the card can have written past the last *physbuf_ring_publish*(3): the
	transfer in progress, plus the card's throughput times the worst scheduling
	latency of the publishing thread. At 10 GB/s, 20 ms is 200 MB. Readers cannot
	use that much of the ring. If the card exceeds the lead, the library notices
	only at the next *physbuf_ring_publish*(3), which fails with *-EOVERFLOW*.

*A live position*
	For a _watched card_: a free-running card with a byte counter that readers can
	read. The lead is only what can arrive in memory before the counter shows it,
	such as one burst. Prefer this way, because it stays correct however late the
	writer publishes. Readers still get only data that has been published.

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
- When a writer with a lead or a live position dies, its card may still be running.
  Releasing a held span then fails with *-ESTALE*, and unread data counts as lost.

## Replacement

A ring is marked as replaced when a new ring takes over its name, when it is removed
or its last user closes it, and when the same user creates a ring in memory that
overlaps it. Its readers' held spans then go stale, and their unread data counts as
lost. If its writer lives, that gets *-EPIPE*.

A ring detects only its own writer's writes. The library finds an overlap with the
user's named rings, and with the last ring in the same buffer handle. It cannot see
another user's reuse of the memory, one through a different file or device, or any use
that is not a ring.

# FILES

A named ring has two files. Their numbers are in the machine's byte order, and padding
is 0. The library rejects a link, or a file that does not belong to _UID_, with
*-EACCES*. It validates and copies their fixed parts at open, and positions and records
at each use, so a corrupt file cannot make a reader access memory outside the buffer.
Whoever can write a file can still falsify it, or cause a SIGBUS by truncating it.

## The control block

_/dev/shm/physbuf.UID.ring.NAME_ has 4,288 bytes, and mode 0600, or 0660 with *group=*.
From offset 64 on, every access is atomic.

A ring without frames has version 1, and works between releases 1.0 and 1.1 in both
directions. Release 1.0 leaves the fields marked \* at 0 and ignores them. If the
instance id is 0, readers wait on the futex at offset 84 and ignore any description. A
ring with frames has version 2 and the same layout, so release 1.0 rejects it with
*-EPROTONOSUPPORT*, but can still replace it.

[[ *Offset*
:[ *Bytes*
:[ *Meaning*
|  0
:  8
:  "PBRING", CR, LF
|  8
:  4
:  The version, 1 or 2
|  12
:  4
:  The writer: 0 CPU, 1 card, 2 watched card
|  16
:  8
:  The ring's size
|  24
:  8
:  The lead
|  32
:  24
:  The memory's device, inode and offset; 0 if unknown
|  56
:  8
:  \* A random instance id, which is not 0
|  64
:  8
:  The published position
|  72
:  8
:  The highest end of any claim
|  80
:  4
:  0 running, 1 finished, 2 abandoned, 3 replaced
|  84
:  4
:  The futex that every publish wakes
|  88
:  4
:  \* The futex that is woken when the position at offset 96 is published
|  92
:  4
:  \* 1 + the CPU on which the writer last woke it
|  96
:  8
:  \* The lowest position that a reader waits for; the writer sets it to all ones
|  104
:  8
:  \* The end of the claim that the writer last attempted; 0 if that failed
|  112
:  8
:  \* The number of frame records, once that claim and all earlier ones have a frame
|  128
:  8
:  A bitmap of the slots that holding readers use
|  136
:  4
:  The futex on which the writer waits for free space
|  140
:  4
:  \* 1 + the CPU on which a reader last woke it
|  144
:  8
:  \* A bitmap of the slots whose readers also hold frame records
|  152, 160
:  8
:  \* The number of requests for a watched card's position; the number answered
|  168
:  8
:  \* That position; all ones if it was impossible
|  176, 180
:  4
:  \* The futexes for those requests and for the answers
|  192 + 64 n
:  8
:  The position up to which the reader in slot n has released
|  200 + 64 n
:  24
:  \* That reader's report: its pid, 8 unused bytes, and its loss
|  224 + 64 n
:  24
:  \* The report of lossy reader n: its pid, position and loss

The state and the positions at offsets 64 and 72 never decrease, and no position
exceeds 2^63. A waiter sets bit 0 of the futex before it sleeps. A waker that finds
the bit set adds 1 to the futex and wakes all waiters.

The liveness check uses open file description locks on single bytes of this file.
The writer has a write lock on byte 0, every handle has a read lock on byte 1, and
the reader in slot n has a write lock on byte 2 + n. A report is valid while there is a
write lock on byte 66 + n for a holding reader, or 130 + n for a lossy one.

The owner's processes look up, create and remove a name under *flock*(2) of
_/dev/shm/physbuf.UID.ring-gate.NAME_. If the last user is killed, or is not the owner,
the files stay until the name is next used or removed.

## The description

_/dev/shm/physbuf.UID.ring-info.NAME_ has mode 0600, or 0640 with *group=*. It is
created before the control block and removed after it. Release 1.0 can leave it behind,
so it counts only if the two instance ids match. This is version 1:

[[ *Offset*
:[ *Bytes*
:[ *Meaning*
|  0
:  8
:  "PBDESC", CR, LF
|  8
:  4
:  The version, 1
|  12
:  4
:  Flags: 1 the writer answers requests, 2 the memory has O_SYNC, 4 it is not known to be RAM
|  16
:  64
:  A copy of the control block's first 64 bytes, which readers use in their place
|  80
:  8
:  The largest frame, or 0
|  88, 92
:  4
:  N and G, the frame records and the gap records that are kept; 0 without frames
|  96
:  4
:  The writer's pid
|  100
:  4
:  The memory's cache type, as in enum physbuf_cache
|  104, 108
:  4
:  The lengths of the memory's path and of the header
|  128
:  8
:  The number of frame records so far
|  192
:  8
:  The number of gap records so far
|  200
:  8
:  The total of missing bytes
|  256
:  varies
:  The path, NUL, the header, NUL

With frames, N + 1 frame records and G + 1 gap records follow, from the next multiple
of 64. Each has 64 bytes, in words of 8. Record i is at index i modulo N + 1, or G + 1.
The writer stores a record, then its count, and then publishes. A copy of record i is
consistent if the count is at most i + N, or i + G, afterwards.

- A frame record has the six members of *struct physbuf_frame*, and the end of the
  previous record's frame.
- A gap record is for a frame, even an empty one, that follows a hole or missing bytes.
  It has that frame's position, missing bytes and their total, the number of holes so
  far, and the start and the end of the last hole.

# UNTESTED ON HARDWARE

See UNTESTED ON HARDWARE in *physbuf*(7).

# SEE ALSO

*physbuf_ring_create*(3), *physbuf_ring_create_ex*(3), *physbuf_ring_attach*(3),
*physbuf_ring_publish*(3), *physbuf_reader_open*(3),
*physbuf_file_write*(3), *physbuf_pool_create*(3), *physbuf*(7)
