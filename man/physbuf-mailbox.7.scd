physbuf-mailbox(7)

# NAME

physbuf-mailbox - messages to and from a resident kernel, and their layout

# DESCRIPTION

Launching a kernel for each message costs over 10 microseconds. A kernel that
stays on the GPU and polls a mailbox answers in about 2.

A mailbox carries 8-byte messages one way, from one sender to one receiver.
Either may be the CPU, a kernel or a card. An exchange takes two mailboxes.
*physbuf_mailbox_create*(3) makes one.

The sender never waits. A receiver that falls behind by more than the number of
slots goes on from the oldest message that is left, and counts those that it
missed. To miss none, keep no more messages unanswered than there are slots.

Between the CPU and a kernel, put the mailbox in host memory. From a card to a
kernel, put it in GPU memory, so that polling does not cross the bus.

# A KERNEL'S END

_physbuf_mailbox.cuh_ is CUDA C++, and needs no library. One thread of the
kernel owns a *struct physbuf_port*, and uses it either to send or to receive.
It can pass a message on to its block through shared memory.

*bool physbuf_port_open(struct physbuf_port \**_port_*, void \**_memory_*);*
	Starts at the first message of the mailbox at _memory_. Returns false if
	there is no mailbox of this version. A kernel that is launched again needs
	its old port, kept in GPU memory, or a mailbox that was created again.

*bool physbuf_port_receive(struct physbuf_port \**_port_*, uint64_t \**_message_*);*
	Waits for the next message. Returns false once the mailbox is stopped and
	empty. _port_->missed counts the messages that were overwritten.

*enum physbuf_poll physbuf_port_poll(struct physbuf_port \**_port_*, uint64_t \**_message_*);*
	The same without waiting. Returns *PHYSBUF_POLL_MESSAGE*,
	*PHYSBUF_POLL_EMPTY* or *PHYSBUF_POLL_STOPPED*.

*void physbuf_port_send(struct physbuf_port \**_port_*, uint64_t* _message_*);*
	Sends _message_.

*void physbuf_port_stop(struct physbuf_port \**_port_*);*
	Makes the receiver end, after the messages that were sent.

```
__global__ void square(void *questions, void *answers)
{
	struct physbuf_port in, out;
	uint64_t message;

	if (!physbuf_port_open(&in, questions) || !physbuf_port_open(&out, answers))
		return;
	while (physbuf_port_receive(&in, &message))
		physbuf_port_send(&out, message * message);
}
```

A port looks for a stop about every 2 ms. After that it takes at most as many
messages as there are slots, so the kernel ends even if a card sends on.

A poll of host memory crosses PCIe twice, and a GPU overlaps no two polls of one
place, so more polling threads only add delay. Where messages keep a rhythm, as
answers to the kernel's own do, *physbuf_port_receive*() learns to hold back its
first poll, by at most the time of one, so that it finds the message.

A port orders no other memory. If a message announces other data, call
\_\_threadfence_system() before sending it and after receiving it, and read that
data as volatile.

## Beside a resident kernel

Whatever waits for the whole GPU waits for ever. Until the kernel has ended:

- Close no buffer or feed, and prepare none. Do not call cudaFree, cudaFreeHost,
  cudaHostUnregister or cudaDeviceSynchronize.
- Launch no kernel for the first time, unless cudaFuncGetAttributes has loaded
  it or CUDA_MODULE_LOADING is EAGER. Loading may wait for the GPU.
- Keep the kernel on a stream made with cudaStreamNonBlocking. Otherwise the
  default stream waits for it, and so does *physbuf_copy*(3).

Copies of buffers that were prepared earlier work, and so do open feeds.

A GPU that drives a display may end a kernel after a few seconds. One that is
shared with another process runs the kernel in time slices, with milliseconds
between them.

# LAYOUT

All numbers are little-endian. Offsets count from the buffer's first byte, which
is aligned to 16. _N_ is the number of slots, a power of two.

[[ *Offset*
:[ *Bytes*
:[ *Content*
|  0
:  4
:  The letters PBMB
|  4
:  4
:  The version, 1
|  8
:  8
:  _N_
|  16
:  8
:  The stop: 0 until someone writes 1
|  24
:  40
:  Reserved, 0
|  64
:  16 × _N_
:  The slots, all 0 at first

A slot is two 8-byte words:

[[ *Offset*
:[ *Bytes*
:[ *Content*
|  0
:  4
:  Bits 0 to 31 of the message
|  4
:  4
:  The message's number
|  8
:  4
:  Bits 32 to 63 of the message
|  12
:  4
:  The message's number again

Messages are numbered 1, 2, 3 and so on without a gap, modulo 2^32. Message _n_
goes into slot (_n_ - 1) mod _N_, counted from 0.

## A card that sends

It needs the address, _N_ and a 32-bit counter, and never reads. For each message
it adds 1 to the counter and writes the slot: as one 16-byte write, or as two of
8 bytes in either order. A word must not be split into 4-byte writes. Both words
are written even for a short message.

The first message, 0x0807060504030201, is these bytes at offset 64:

```
01 02 03 04  01 00 00 00  05 06 07 08  01 00 00 00
```

To end, it writes 1 at offset 16, without relaxed ordering.

## A card that receives

To get message _n_, it reads that slot. Let _d_ be the number found there minus
_n_, as a signed 32-bit value.

- If the two numbers differ, or _d_ is negative, it reads again.
- If _d_ is 0, the message is whole.
- Otherwise the sender has overtaken it. The oldest message that may be left is
  _n_ + _d_ - _N_ + 1, and those before it are missed.

So a receiver must not fall 2^31 messages behind: 35 minutes, at one message a
microsecond.

# WHAT CUDA DOES NOT PROMISE

CUDA does not promise that a running kernel sees another device's writes to GPU
memory at all, or whole, or in order. Its supported way is for the CPU to learn
that the writes have completed, and only then to launch the kernel.

A mailbox rests on two things that hold on the GPUs tested: a volatile load
finds such a write soon after it lands, and an aligned 8-byte word lands whole.
It does not rest on order. A write that is late or half there delays a message,
and never alters it. Test with your card, GPU and driver.

That protects the 8 bytes alone. A kernel that receives a message may still read
stale bytes from a block that the card wrote before it. Send bulk data through a
ring and *physbuf_feed_open*(3), or give it a checksum.

Nor does CUDA promise that other work runs while a kernel is resident. Keep that
kernel small, so that it leaves room.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# SEE ALSO

*physbuf_mailbox_create*(3), *physbuf_export_dmabuf*(3),
*physbuf-performance*(7), *physbuf*(7)
