physbuf-ring(7)

# NAME

physbuf-ring - a stream through a buffer, in which no loss passes unnoticed

# DESCRIPTION

A ring carries a stream of bytes from one writer to several readers, in one process
or many. A _position_ counts bytes from the start of the stream, in 64 bits. It
never wraps, so full and empty always differ. A byte's place in the buffer is its
position's remainder by the buffer's size. The buffer holds nothing but the stream.

## How a tear is found

The writer's _reach_ is a position that it cannot have passed. A span is intact
while the reach is at most one lap past the span's start. That is tested when the
span is handed out, and again, behind a full fence, when it is released. So a span
may be called stale though the writer had not yet touched it, and never the reverse.

The reach is the end of the last claim, or the lead past what is published, or the
lead past the live position, whichever is furthest. That gives three ways to write:

*Claims*
	For the CPU, and for a card that is given one transfer at a time. The lead is
	0. Holding readers lose nothing.

*A declared lead*
	For a card that cannot wait. The lead is the most that it can have written past
	the last *physbuf_ring_publish*(3): the transfer in progress, plus its rate times
	the longest that the publishing thread is ever kept waiting. At 10 GB/s, 20 ms
	is 200 MB. That much of the ring is of no use to readers. The library cannot
	see a card break this promise until the next publication, which fails with
	*-EOVERFLOW*.

*A live position*
	For a card that cannot wait, and has a counter that readers can read. The lead
	is only what can land before the counter shows it, such as one burst. This
	stays right however late the publications are, so prefer it. Data still
	reaches readers only by being published.

## After an overrun

A reader resumes at the oldest block that is intact, in order, and the span says
how much was skipped. That block is also the next to be overwritten. So after each
tear the reader resumes further from the writer's edge, and at most at the newest
block, until it has caught up. A reader at a third of the writer's rate then gets
about a third of the stream whole, rather than all of it torn.

## Across the wrap

If a block's size does not divide the ring's, some blocks run across the wrap.
They have one pointer all the same, into a second mapping of the ring's two ends.
That needs a buffer of whole pages with a file behind it: *huge:*, *reserved:*,
*dax:*, *file:* or any with *name=*. Private anonymous, wrapped and GPU memory have
none, and refuse such a size.

Copies treat the second mapping as a buffer of the same cache type. CUDA registers
it by itself, as under *cuda=auto*, so open readers after *physbuf_prepare*(3).
Closing the last handle may then wait for the GPU, as closing a buffer does.

## Sync

Where DMA is not coherent, a card's ring hands the whole buffer to the device when
it is created. It syncs exactly each span: for the CPU on acquire, and for the
device on release. If that fails, the span is not called good. A ring that the CPU
writes needs only fences. For GPU memory the ring does nothing: queue the kernel
that reads a span after acquiring it.

## Death

Each party holds a lock that the kernel drops when it dies, and those who wait look
about every 50 ms. A forked child does not keep its parent's locks. A process that
is merely stopped is alive.

- When a holding reader dies, the writer goes on without it.
- When a writer that claims dies, readers get all that it published, and then
  *-EOWNERDEAD*.
- When a writer with a lead or a live position dies, its card may still be running.
  Held spans are stale, and unread ones are lost.
- When a new ring takes the name, the same goes for readers of the old one.

A ring knows only its own writer. Do not put the memory to another use, or under
another name, while readers remain.

# FILES

_/dev/shm/physbuf.UID.ring.NAME_ is the bookkeeping of a named ring, with mode
0600. Links and other users' files are refused. Its terms are checked and copied on
opening, and its positions at each use, so no content leads a reader outside the
buffer. The owner can still falsify it, or truncate it, which is a SIGBUS.

Version 1 has 4,288 bytes, in the machine's byte order. Gaps are 0. From offset 64
on, every access is atomic and sequentially consistent.

[[ *Offset*
:[ *Bytes*
:[ *Meaning*
|  0
:  8
:  "PBRING", CR, LF
|  8
:  4
:  The version, 1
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
|  64
:  8
:  The position that is published
|  72
:  8
:  The end of the last claim
|  80
:  4
:  0 running, 1 finished, 2 abandoned, 3 replaced
|  84
:  4
:  The futex for data
|  128
:  8
:  A bit for each slot that holds the writer back
|  136
:  4
:  The futex for room
|  192 + 64 n
:  8
:  The position that slot n has released

The state and the positions at 64 and 72 never fall, and no position passes 2^63.
A sleeper sets bit 0 of its futex. Whoever finds it set adds 1, and wakes all.

Liveness is shown by open file description locks on single bytes: the writer has a
write lock on byte 0, every handle a read lock on byte 1, and the reader in slot n
a write lock on byte 2 + n. A name is looked up, given and removed under *flock*(2)
of _/dev/shm/physbuf.UID.ring-gate.NAME_. If the last user is killed, the file
stays until the name is next used.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# SEE ALSO

*physbuf_ring_create*(3), *physbuf_ring_publish*(3), *physbuf_reader_open*(3),
*physbuf_file_write*(3), *physbuf_pool_create*(3), *physbuf*(7)
