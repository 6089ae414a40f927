physbuf-mailbox(7)

# NAME

physbuf-mailbox - low-latency messages to and from a resident kernel, and their memory layout

# DESCRIPTION

A resident (persistent) kernel stays on the GPU and polls a mailbox, and so answers
several times sooner than a kernel that is launched for each message.
*physbuf-performance*(7) gives the latencies. Some calls deadlock while such a kernel
runs; see RESIDENT KERNELS in *physbuf-cuda*(7).

A mailbox is a one-way queue of 8-byte messages from one sender to one receiver.
Either may be the CPU, a kernel or a card. A request and its reply need two
mailboxes. *physbuf_mailbox_create*(3) creates one.

There is no back-pressure: the sender never waits. A receiver that falls behind
by more than the number of slots resumes at the oldest remaining message, and
counts the messages that it missed. To miss none, keep no more messages
unanswered than there are slots.

Put a mailbox in its receiver's memory, so that polling does not cross PCIe: host
memory for the CPU, and GPU memory for a kernel. If the CPU sends to a kernel, open
that memory as *gpu:4K,mapped*. Host memory is nearly as good there, and needs no
Vulkan.

# DEVICE-SIDE INTERFACE

_physbuf_mailbox.cuh_ is header-only CUDA C++. A *struct physbuf_port* is a
kernel's handle to a mailbox. One thread owns it, and uses it either to send or
to receive. That thread can pass a message on to its block through shared
memory.

*bool physbuf_port_open(struct physbuf_port \**_port_*, void \**_memory_*);*
	Opens the mailbox at _memory_, starting at its first message. Returns false
	if there is no mailbox of this version. A kernel that is launched again
	needs its old port, saved in GPU memory, or a newly created mailbox.

*bool physbuf_port_receive(struct physbuf_port \**_port_*, uint64_t \**_message_*);*
	Waits for the next message. Returns false once the mailbox is stopped and
	empty. _port_->missed counts the messages that were overwritten.

*enum physbuf_poll physbuf_port_poll(struct physbuf_port \**_port_*, uint64_t \**_message_*);*
	Receives without waiting. Returns *PHYSBUF_POLL_MESSAGE*,
	*PHYSBUF_POLL_EMPTY* or *PHYSBUF_POLL_STOPPED*.

*void physbuf_port_send(struct physbuf_port \**_port_*, uint64_t* _message_*);*
	Sends _message_.

*void physbuf_port_stop(struct physbuf_port \**_port_*);*
	Tells the receiver to stop after the messages that were sent.

```
__global__ void square(void *questions, void *answers)
{
	struct physbuf_port in, out;
	uint64_t message;

	if (!physbuf_port_open(&in, questions) ||
		!physbuf_port_open(&out, answers))
		return;
	while (physbuf_port_receive(&in, &message))
		physbuf_port_send(&out, message * message);
}
```

A port reads the stop flag about every 2 ms. Once it has seen the flag, it
receives at most as many messages as there are slots, so the kernel exits even
if a card keeps sending.

A poll of host memory is a PCIe round trip, and a GPU does not overlap two polls
of one address, so more polling threads only add latency. If messages arrive
after a regular delay, as replies to the kernel's own messages do,
*physbuf_port_receive*() learns to delay its first poll so that this poll finds
the message. The delay is at most the duration of one poll.

A port does not order accesses to other memory. If a message announces other
data, call \_\_threadfence_system() before sending the message and after
receiving it, and read that data as volatile.

# LAYOUT

All numbers are little-endian. Offsets count from the buffer's first byte, which
is aligned to 16 bytes. _N_ is the number of slots, a power of two.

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
:  The stop flag: 0 until any party writes 1
|  24
:  40
:  Reserved, 0
|  64
:  16 × _N_
:  The slots, initially all 0

A slot is two 8-byte words:

[[ *Offset*
:[ *Bytes*
:[ *Content*
|  0
:  4
:  Bits 0 to 31 of the message
|  4
:  4
:  The sequence number
|  8
:  4
:  Bits 32 to 63 of the message
|  12
:  4
:  The sequence number again

Sequence numbers are 1, 2, 3 and so on without a gap, modulo 2^32. Message _n_
goes into slot (_n_ - 1) mod _N_, counted from 0.

## A card that sends

The card needs the mailbox's address, _N_ and a 32-bit counter, and never reads.
For each message it increments the counter and writes the slot, either with one
16-byte write or with two 8-byte writes in any order. It must not split a word
into 4-byte writes, and must write both words even for a short message.

The first message, 0x0807060504030201, is these bytes at offset 64:

```
01 02 03 04  01 00 00 00  05 06 07 08  01 00 00 00
```

To stop the receiver, the card writes 1 at offset 16, without PCIe relaxed ordering.

## A card that receives

To receive message _n_, the card reads that message's slot. Let _d_ be the
sequence number in the slot minus _n_, as a signed 32-bit value.

- If the slot's two sequence numbers differ, or _d_ is negative, read again.
- If _d_ is 0, the message is complete.
- Otherwise the sender has overrun the card. The oldest message that may be left is
  _n_ + _d_ - _N_ + 1, and the earlier ones are lost.

A receiver must therefore stay less than 2^31 messages behind. That is 35
minutes at one message per microsecond.

# WHAT CUDA DOES NOT GUARANTEE

CUDA does not guarantee that a running kernel sees another device's writes to
GPU memory at all, or atomically, or in order. The supported method is for the
CPU to wait until the writes have completed, and only then to launch the kernel.

A mailbox relies on two properties that hold on the GPUs tested: a volatile load
sees such a write soon after it arrives, and an aligned 8-byte write is atomic.
It does not rely on ordering. A late or partial write delays a message, but
never alters it. Test with your own card, GPU and driver.

This protects only the 8 bytes of the message. A kernel that receives a message
may still read stale data from a block that the card wrote earlier. Send bulk
data through a ring and *physbuf_feed_open*(3), or add a checksum to it.

CUDA also does not guarantee that other work runs while a kernel is resident.
Keep the resident kernel small, so that it leaves resources for other kernels.

# UNTESTED ON HARDWARE

See UNTESTED ON HARDWARE in *physbuf*(7).

# SEE ALSO

*physbuf_mailbox_create*(3), *physbuf_export_dmabuf*(3),
*physbuf-performance*(7), *physbuf-resident*(7), *physbuf*(7)
