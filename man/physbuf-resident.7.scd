physbuf-resident(7)

# NAME

physbuf-resident, physbuf-mailbox - rings and mailboxes for a resident GPU kernel

# DESCRIPTION

A resident (persistent) kernel stays on the GPU and polls for work, so it answers within
microseconds, several times sooner than a kernel that is launched each time. It can read
a ring's blocks in place (zero-copy), and exchange 8-byte messages through mailboxes.
For throughput, use *physbuf_feed_open*(3) instead. *physbuf-performance*(7) compares
their latencies. Both device-side interfaces are header-only CUDA C++.

## Avoiding deadlock

Some calls wait until every kernel on the GPU has exited. So open and prepare every
buffer first. Launch the kernel on a stream created with *cudaStreamNonBlocking*, or the
legacy default stream waits for it, and so does *physbuf_copy*(3). Until it exits:

- Copy only between the GPU and prepared buffers. Open feeds work too.
- Queue no *physbuf_ring_write_async*(3) behind the kernel. A flush, a finish, a drain
  and a close of the ring wait for its pending writes.
- Do not prepare a buffer, or drop the last reference to a registered or GPU buffer, or
  to a staged one that a GPU has converted from. Close neither a feed nor
  another kernel's reader.
- Do not call *cudaFree*(), *cudaFreeHost*(), *cudaHostUnregister*() or
  *cudaDeviceSynchronize*().
- Do not launch a kernel for the first time, unless *cudaFuncGetAttributes*() has loaded
  it or *CUDA_MODULE_LOADING* is EAGER. Loading may wait for the GPU. A context's first
  *physbuf_convert*(3) loads one too.

## What CUDA does not guarantee

CUDA does not guarantee that a running kernel sees another device's writes to GPU memory
at all, or atomically, or in order. It supports only launching the kernel after the
writes have completed. So a kernel may read stale data from a block that a card wrote
there, even after a message about it. Send bulk data through a feed, or add a checksum.

A mailbox needs no ordering: a late or partial write delays a message, but never alters
it. It relies on two properties of the GPUs tested: a volatile load soon sees such a
write, and an aligned 8-byte write is atomic. Test your own card, GPU and driver.

Other work is not sure to run beside a resident kernel, so keep that kernel small. On a
GPU that drives a display, a watchdog may kill it after a few seconds. A GPU that is
shared with another process runs it in time slices, with milliseconds between them.

# READING A RING

The ring must be in a registered buffer, or in that GPU's memory. Open a reader, and
hand it over with *physbuf_reader_gpu_descriptor*(3). The kernel then follows the rules
of *physbuf-ring*(7). A writer that uses claims may be another process. On a ring with a
lead, open the reader on the writer's own handle: a free-running card outlives a writer
that dies, and a kernel would learn of that too late.

_physbuf_ring.cuh_ needs compute capability 7.0 or later. One thread owns the reader,
and makes every call. Each returns 0 or a negative errno, with no message.

*int physbuf_gpu_reader_open(struct physbuf_gpu_reader \**_reader_*, void \**_descriptor_*);*
	Starts after the last span that was released, so a kernel can exit and be
	launched again. Spans that it had not released are delivered again. Only one
	kernel at a time may use a descriptor. Fails with *-EINVAL* if _descriptor_ is
	not one, and *-EPROTONOSUPPORT* if it has another version.

*int physbuf_gpu_reader_acquire(struct physbuf_gpu_reader \**_reader_*, struct physbuf_span \**_span_*);*
	Waits for the next intact block. A reader may hold several spans.

*int physbuf_gpu_reader_poll(struct physbuf_gpu_reader \**_reader_*, struct physbuf_span \**_span_*);*
	The same, but fails with *-EAGAIN* instead of waiting.

*int physbuf_gpu_reader_release(struct physbuf_gpu_reader \**_reader_*, const struct physbuf_span \**_span_*);*
	Releases the oldest span, or fails with *-EINVAL* if _span_ is another. Fails
	with *-ESTALE* if the span may have been overwritten: discard what was computed
	from it. It adds the span's _skipped_, and the size of a stale span, to
	_reader_->lost.

Acquire and poll fail with *-EBADMSG* if the control block is damaged. They notice these
other errors within about a millisecond, so they may deliver more blocks first:

- *-ENODATA*: the stream was finished, and all of it is delivered or counted as lost.
- *-EOWNERDEAD*: the same, but the writer died, closed unfinished, or was replaced.
- *-EINTR*: the host called *physbuf_reader_interrupt*(3). Nothing is lost.
- *-ECANCELED*: the reader is being closed, which waits for the kernel to exit.

A kernel sees neither a drop nor an exceeded lead, for which the writer's publish fails
with *-EOVERFLOW*. *physbuf_reader_lost*(3) counts both, on top of _reader_->lost.

The block's other threads may read a span with ordinary loads, if a \_\_syncthreads()
follows the acquire and another precedes the release. \_\_ldg() and *const
\_\_restrict\_\_* pointers use a cache that may return an older block. A thread in
another block must synchronize with the owner at device scope, as a grid barrier does,
before and after it reads. A writer to a ring in GPU memory must wait until its writes
have arrived, as *physbuf_copy*(3) does, before it publishes.

Release checks for an overrun, which takes a round trip over PCIe. If the reader holds
and the writer uses only claims, no block can be overwritten while that writer lives, so
the kernel may answer first and release afterwards.

A kernel cannot make system calls, so the thread _physbuf-monitor_ wakes the writer and
updates the ring's status. It looks for releases, and for a dead writer, every
millisecond while a holding reader gets blocks, and otherwise at least every 50 ms.

## The descriptor's layout

The descriptor is in pinned host memory. Version 1 consists of 8-byte words in the
machine's byte order. Addresses are the GPU's, and unused words are 0.

```
Offset  Writer  Content
     0  set-up  The letters PBGR, then the version in 4 bytes
     8  set-up  The ring's size
    16  set-up  The lead
    24  set-up  The block size
    32  set-up  The address of the ring's first byte
    40  set-up  Where that byte follows the last in the mirror
                mapping; 0 if no block wraps around
    48  set-up  The address of the published position
    56  set-up  The address of the reader's slot in the control
                block; 0 for a lossy reader
    64  host    The number of interrupts
    72  host    1 once the reader is being closed
   128  kernel  The position up to which it has released
   136  kernel  The bytes lost
   144  kernel  The number of interrupts that it has reported
```

# MAILBOXES

A mailbox, from *physbuf_mailbox_create*(3), is a one-way queue from one sender to one
receiver. Either may be the CPU, a kernel or a card. A request and its reply need two.
The sender never waits: a receiver that falls behind by more than the number of slots
resumes at the oldest remaining message, and counts those that it missed. To miss none,
keep no more messages unanswered than there are slots.

Put a mailbox in its receiver's memory, so that polling does not cross PCIe. For the CPU
to send to a kernel, that is *gpu:4K,mapped*. Host memory is nearly as good there, and
needs no Vulkan.

In _physbuf_mailbox.cuh_, a port is a kernel's handle to a mailbox. One thread owns it,
and either sends or receives. It can pass a message to its block through shared memory.

*bool physbuf_port_open(struct physbuf_port \**_port_*, void \**_memory_*);*
	Opens the mailbox at _memory_, starting at its first message. Returns false if
	there is no mailbox of this version. A kernel that is launched again needs its
	old port, saved in GPU memory, or a newly created mailbox.

*bool physbuf_port_receive(struct physbuf_port \**_port_*, uint64_t \**_message_*);*
	Waits for the next message. Returns false once the mailbox is stopped and empty.
	_port_->missed counts the messages that were overwritten.

*enum physbuf_poll physbuf_port_poll(struct physbuf_port \**_port_*, uint64_t \**_message_*);*
	Receives without waiting. Returns *PHYSBUF_POLL_MESSAGE*, *PHYSBUF_POLL_EMPTY*
	or *PHYSBUF_POLL_STOPPED*.

*void physbuf_port_send(struct physbuf_port \**_port_*, uint64_t* _message_*);*
	Sends _message_.

*void physbuf_port_stop(struct physbuf_port \**_port_*);*
	Tells the receiver to stop after the messages that were sent. A port reads the
	stop flag about every 2 ms, and then receives at most as many messages as there
	are slots, so the kernel exits even if a card keeps sending.

A port does not order accesses to other memory. If a message announces other data, call
\_\_threadfence_system() before sending it and after receiving it, and read that data as
volatile.

A poll of host memory is a PCIe round trip, and a GPU does not overlap two polls of one
address, so more polling threads only add latency.

## A mailbox's layout

Numbers are little-endian, and offsets count from the buffer's first byte, which is
aligned to 16 bytes.

```
Offset   Bytes  Content
     0       4  The letters PBMB
     4       4  The version, 1
     8       8  N, the number of slots, a power of two
    16       8  The stop flag: 0 until any party writes 1
    24      40  Reserved, 0
    64  16 * N  The slots, initially all 0

In a slot, which is two 8-byte words:
     0       4  Bits 0 to 31 of the message
     4       4  The sequence number
     8       4  Bits 32 to 63 of the message
    12       4  The sequence number again
```

Sequence numbers are 1, 2, 3 and so on without a gap, modulo 2^32. Message _n_ goes into
slot (_n_ - 1) mod _N_, counted from 0. A first message of 0x0807060504030201 is these
bytes at offset 64:

```
01 02 03 04  01 00 00 00  05 06 07 08  01 00 00 00
```

*A card that sends* needs the mailbox's address, _N_ and a 32-bit counter, and never
reads. For each message it increments the counter and writes the whole slot, with one
16-byte write or two 8-byte writes in any order, and never with 4-byte writes. To stop
the receiver, it writes 1 at offset 16, without PCIe relaxed ordering.

*A card that receives* message _n_ reads its slot. Let _d_ be the slot's sequence number
minus _n_, as a signed 32-bit value.

- If the slot's two sequence numbers differ, or _d_ is negative, read again.
- If _d_ is 0, the message is complete.
- Otherwise the sender has overrun the card. The oldest message that may be left is _n_
  + _d_ - _N_ + 1, and the earlier ones are lost.

A receiver must therefore stay less than 2^31 messages behind, which is 35 minutes at
one message per microsecond.

# EXAMPLES

_examples/resident.cu_ in the source reads a ring. _examples/mailbox.cu_ uses mailboxes.

# SEE ALSO

*physbuf_host_pointer*(3), *physbuf_export_dmabuf*(3), *physbuf-cuda*(7), *physbuf*(7)
