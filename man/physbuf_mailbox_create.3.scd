physbuf_mailbox_create(3)

# NAME

physbuf_mailbox_create, physbuf_mailbox_send, physbuf_mailbox_receive,
physbuf_mailbox_missed, physbuf_mailbox_stop, physbuf_mailbox_close - exchange
8-byte messages with a resident kernel or a card

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_mailbox_create(struct physbuf_mailbox \*\**_mailbox_*, struct physbuf \**_buf_*, unsigned int* _slots_*);*

*int physbuf_mailbox_send(struct physbuf_mailbox \**_mailbox_*, uint64_t* _message_*);*

*int physbuf_mailbox_receive(struct physbuf_mailbox \**_mailbox_*, uint64_t \**_message_*, int* _timeout_ms_*);*

*uint64_t physbuf_mailbox_missed(const struct physbuf_mailbox \**_mailbox_*);*

*int physbuf_mailbox_stop(struct physbuf_mailbox \**_mailbox_*);*

*void physbuf_mailbox_close(struct physbuf_mailbox \**_mailbox_*);*

# DESCRIPTION

A mailbox carries messages one way, from one sender to one receiver. These calls
are the CPU's end, where the threads that share a handle count as one.
*physbuf-mailbox*(7) describes a kernel's end, and a card's.

*physbuf_mailbox_create*() writes an empty mailbox over the first 64 + 16 ×
_slots_ bytes of _buf_. Start the kernel and the card afterwards. _slots_ is the
number of messages that can wait, a power of two up to 1,048,576. _buf_ stays
open until the mailbox is closed. A kernel gets its address from
*physbuf_gpu_pointer*(3), and a card from *physbuf_bus_extent*(3) or
*physbuf_export_dmabuf*(3).

*physbuf_mailbox_send*() sends _message_, which may have any value, after the
thread's earlier writes. It never waits for room: in a full mailbox it
overwrites the oldest message.

*physbuf_mailbox_receive*() takes the next message that is still there. It waits
by spinning, and so uses a whole CPU. A _timeout_ms_ of 0 does not wait, and a
negative one waits for ever, even if the kernel has faulted.

*physbuf_mailbox_missed*() counts the overwritten messages that this handle's
receives have passed over. A kernel keeps its own count.

*physbuf_mailbox_stop*() makes the receiver end, after the messages that are
there now. It does not wait for that. Any thread may call it, whoever the sender
is. A stop is final: to start anew, close the mailbox and create it again.

*physbuf_mailbox_close*() stops the mailbox and frees the handle, which may be
NULL. Stop every mailbox that a kernel receives from before closing any buffer.

## Speed

In host memory, send and receive call neither Linux nor CUDA, unless threads
contend for the handle. If _buf_ is GPU memory, the CPU reaches it by copies on a
stream of the mailbox's own, and each takes several microseconds. That suits a
stop, or standing in for a card. It does not suit a fast exchange with the CPU.

# RETURN VALUE

Those that return int give 0, or a negative errno with a message for
*physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL, _slots_ is not allowed, or _buf_ is not aligned to 16
	bytes.

*-ERANGE*
	_buf_ is too small.

*-EACCES*
	_buf_ is readonly.

*-EOPNOTSUPP*
	_buf_ is cached, and devices may not be coherent with it: it has
	*PHYSBUF_NEEDS_SYNC*, or is an I/O mapping opened with *cuda=io*. Once
	*physbuf_prepare*(3) has registered it as ordinary memory, it is accepted: it
	then serves the CPU and kernels, though still not a card.

*-ENOMEM*
	There is no memory for the handle.

*-ETIMEDOUT*
	No message came in time.

*-ENODATA*
	The mailbox is stopped and empty.

*-EPIPE*
	A send followed a stop on this handle.

*-ENODEV*, *-EIO*
	_buf_ is GPU memory, and the GPU was reset or a kernel has faulted.

*-EPERM*
	The handle was inherited through *fork*(2). A child can only close it, which
	stops nothing.

# EXAMPLES

```
#include <physbuf.h>

int ask(struct physbuf_mailbox *questions, struct physbuf_mailbox *answers,
	uint64_t question, uint64_t *answer)
{
	int ret = physbuf_mailbox_send(questions, question);

	return ret < 0 ? ret : physbuf_mailbox_receive(answers, answer, 100);
}
```

_examples/mailbox.cu_ in the source is a whole program.

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf-mailbox*(7), *physbuf-performance*(7)
