physbuf_mailbox_create(3)

# NAME

physbuf_mailbox_create, physbuf_mailbox_send, physbuf_mailbox_receive, physbuf_mailbox_missed, physbuf_mailbox_stop, physbuf_mailbox_close - exchange 8-byte messages with a resident kernel or a card, with low latency

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_mailbox_create(struct physbuf_mailbox \*\**_mailbox_*, struct physbuf \**_buf_*, unsigned int* _slots_*);*

*int physbuf_mailbox_send(struct physbuf_mailbox \**_mailbox_*, uint64_t* _message_*);*

*int physbuf_mailbox_receive(struct physbuf_mailbox \**_mailbox_*, uint64_t \**_message_*, int* _timeout_ms_*);*

*uint64_t physbuf_mailbox_missed(const struct physbuf_mailbox \**_mailbox_*);*

*int physbuf_mailbox_stop(struct physbuf_mailbox \**_mailbox_*);*

*void physbuf_mailbox_close(struct physbuf_mailbox \**_mailbox_*);*

# DESCRIPTION

These functions are the CPU's end of a mailbox, the one-way queue that
*physbuf-resident*(7) describes. Threads that share a handle count as one sender or
receiver.

*physbuf_mailbox_create*() initializes an empty mailbox in the first 64 + 16 × _slots_
bytes of _buf_. Start the kernel and the card afterwards. _slots_ is the number of
messages that can be queued, and must be a power of two up to 1,048,576. Get the
mailbox's address for a kernel from *physbuf_gpu_pointer*(3), and for a card from
*physbuf_bus_extent*(3) or *physbuf_export_dmabuf*(3).

*physbuf_mailbox_send*() sends _message_, which may have any value. It is ordered after
the thread's earlier writes. If the mailbox is full, it overwrites the oldest message.

*physbuf_mailbox_receive*() receives the next message that has not been overwritten. It
busy-waits, and so occupies a CPU. A _timeout_ms_ of 0 does not wait. A negative one
waits forever, even if the kernel has faulted. *physbuf_mailbox_missed*() returns the
number of overwritten messages that receives on this handle have skipped. A kernel keeps
its own count.

*physbuf_mailbox_stop*() tells the receiver to stop after the messages that are queued
now, and does not wait for it. It works even if the sender is a kernel or a card. A stop
is permanent: to restart, close the mailbox and create it again.

*physbuf_mailbox_close*() stops the mailbox and frees the handle, which may be NULL. A
forked child's close does not stop it. Stop every mailbox that a kernel receives from
before closing any buffer.

## Latency

A receiver under *SCHED_FIFO* or *SCHED_RR* would starve a sender on its CPU, so it
sleeps for 50 microseconds after each interval of polling. The interval grows from 100
microseconds to 100 ms while messages arrive during polling.

If _buf_ is host memory or *mapped* GPU memory, sending and receiving make no CUDA call.
They make no system call either, unless an interval passes or threads contend for the
handle. Receiving from mapped memory reads across PCIe. For other GPU memory, the CPU
uses copies on the mailbox's own stream. That is enough to send a stop or to simulate a
card, but too slow for a low-latency exchange.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL, _slots_ is invalid, or _buf_ is not aligned to 16 bytes.

*-ERANGE*
	_buf_ is too small.

*-EACCES*
	_buf_ is readonly.

*-EOPNOTSUPP*
	_buf_ is cached, and devices may not be coherent with it: it has
	*PHYSBUF_NEEDS_SYNC*, or is an I/O mapping opened with *cuda=io*. Such a buffer
	is accepted once *physbuf_prepare*(3) has put it in the mode
	*PHYSBUF_CUDA_REGISTERED*. The CPU and kernels can then use the mailbox, but a
	card still cannot.

*-ENOMEM*
	The handle cannot be allocated.

*-ETIMEDOUT*
	No message arrived within the timeout.

*-ENODATA*
	The mailbox is stopped and empty.

*-EPIPE*
	A message was sent after a stop on this handle.

*-ENODEV*, *-EIO*
	_buf_ is GPU memory, and the GPU was reset or a kernel has faulted.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# SEE ALSO

*physbuf-resident*(7), *physbuf-performance*(7)

_examples/mailbox.cu_ in the source is a complete program.
