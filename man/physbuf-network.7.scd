physbuf-network(7)

# NAME

physbuf-network - carry a ring's stream to other machines

# DESCRIPTION

On the machine that has the ring, here at 10.0.0.1:

```
physbuf send adc tcp://10.0.0.1:5555
```

On each machine that wants it:

```
mkdir -p ~/.config/physbuf
scp -p 10.0.0.1:.config/physbuf/key ~/.config/physbuf/
physbuf receive tcp://10.0.0.1:5555 adc
```

Programs there read _adc_ as they would on the first machine, with the same header,
updates, frames and gaps. Either command may start first, and there is no daemon.
*physbuf*(1) has the options. An address is _tcp://HOST:PORT_, with an IPv6 address in
brackets, or _ipc://PATH_. For *send*, _HOST_ is one of its addresses, an interface's
name, or "\*" for all.

A stream that has not begun waits for *--receivers*, and for the readers of their rings,
and so does one sent with *--oldest*. Any other is not held back meanwhile, and starts with
what is newest when they come. So it does for a receiver that joins later. Its ring starts
with the header in force and the time of its first byte, and what came before is no loss.

## The key

The stream is encrypted, on loopback too, and only holders of the key get any of it. The
key is in _$XDG_CONFIG_HOME/physbuf/key_, by default under _~/.config_, unless *--key*
names another file. The first *send* creates it. A key that other users can access is
rejected. Any holder can also pose as the sender, so give each group that you trust its
own. To replace a key, remove it, start *send* again, and copy the new one.

On a private data network, *--clear* at both ends saves the cost of encryption. *send*
then admits only the addresses of *--allow*, and anyone on the path can read or change
the stream. *--allow* also works with a key, and then a receiver needs both.

## Loss

A receiver holds the sender back, and the sender holds its ring, as any holding reader
does. With *receive --lossy*, the sender skips what that receiver has no space for. Bytes
are sent only once they are known to be intact, so those of a card with a lead wait for
its next two publishes, in the sender's memory. A frame arrives whole or not at all, and so
does a record of up to 256 MiB.

[[ *Event*
:[ *Result*
|  Lost packets, or a short cut
:  No loss
|  A receiver is silent for 5 s
:  The sender goes on without it
|  That receiver is back
:  A gap of exact size
|  *send* is killed and restarted
:  The same; less with *--oldest*
|  *send* gets SIGINT or SIGTERM
:  The far streams finish
|  The ring's writer dies
:  Both commands end
|  *receive* is restarted
:  It joins late, with a new ring

Over _ipc://_, a stopped receiver can hold the sender back for good, as a stopped reader
does. After a break, *receive* keeps its ring and tries to connect until a signal ends it. It
does so even if the stream has ended meanwhile, which it cannot know. If the writer died,
or the next sender has another ring, its readers get *-EOWNERDEAD*.

Both commands exit with status 1 after a loss, and also if they cannot rule one out:
*send* if no receiver acknowledged the last data before leaving, and *receive* if a signal
ends it while the link is broken.

## Scatter

```
physbuf send --scatter 4 --block 1M adc tcp://10.0.0.1:5555
physbuf receive --part 0 tcp://10.0.0.1:5555 adc
```

Block _k_ goes to part _k_ mod 4, as a frame with the time of its first sample and with
_k_ as its tag. Blocks count all that the device produced, so a drop moves no later block
to another part. A drop inside a block leaves a shorter frame on either side of it. What
went to another part is no loss. An absent part's share is its gap, and delays the others
for at most those 5 seconds.

A ring with frames takes no *--block*. Its frames go to the parts in turn, with their own
times and tags, and a gap goes to the part of the next frame. A restarted sender cannot
know whose frames it missed, so that gap is an estimate. With *--oldest*, it goes on after
the latest frame that any part has.

## Sizing

Each connection has a thread at both ends, and encryption runs on those threads. When it
is what holds a stream back, *send* says so. Start with these *--connections*, and with a
free core for each at both ends:

[[ *Link*
:] *Encrypted*
:] *Clear*
|  10 GbE
:  4
:  1
|  25 GbE
:  8
:  2
|  100 GbE
:  32
:  8

No real network card was measured: the table follows from ZeroMQ's speed over loopback.
RDMA is not offered. A link needs at least 4 Mbit/s for each connection.

A receiver's window is 16 MiB, and 8 MiB more for each connection. Each end holds at most
that for it, and a batch or two, apart from its ring. A card that cannot wait needs a ring
that holds the longest pause that should cost nothing. *receive* makes space for frames
of up to the sender's *max_frame*, if that is at most 256 MiB. Otherwise give it *--memory*
for frames that are larger than its default ring.

# PROTOCOL

This is version 1. The sender is a ZeroMQ ROUTER, and each connection is a DEALER. ZeroMQ
does the heartbeats, CURVE and ZAP. The key's file has a Curve25519 secret key as 64
hexadecimal digits, which both ends use as their own.

Every message is one ZeroMQ frame. An empty one is ignored. Any other is data or a head,
which starts with eleven 64-bit little-endian words: the bytes "physbuf" and a NUL, the
version, the type, the size of its text, and seven arguments, of which unused ones are 0.
The text follows. An _index_ counts all the bytes that the device produced, and an _offset_
those of one part. Both include gaps.

1, hello: _session_, _connection_, _connections_, _lossy_, _part_, _stream_, _resume_
	The receiver sends one on each connection, with the same random _session_. _part_ is
	64 for none. When any connection breaks it starts a new session, and gives the
	welcome's _stream_ and the index that it has reached. At first both are 0.

2, acknowledgement: _cost_
	The total of the messages that the session has consumed, each counted as at least
	4 KiB. A batch starts only while less than the window is unacknowledged. The welcome
	is acknowledged once the ring has its readers, the end at once, and anything else
	after 2 MiB or a pause.

3, rejection: _reason_, _parts_
	1 for the version, 2 the part, 3 the stream, 4 more than 64 receivers, and 5 a
	malformed message.

4, welcome: _offset_, _index_, _stream_, _run_, _framing_, _largest frame_, _parts_
	The sender's first message. The text is the header. _run_ is random for each sender.
	_framing_ is 0 for bytes, 1 for frames, and 2 for a ring's frames that are scattered.

5, batch: _offset_, _estimates_, _count_, _size_
	After the text come _count_ pieces, at most 1,024, and then either all _size_ bytes
	of data or none. In that case the data follows in messages of 4 MiB and a last one
	with the rest. If _offset_ is past the end of the last batch, the difference is a gap.
	Its size is an estimate if _estimates_, the number of such gaps in this run, has risen.

6, end: _offset_, _estimates_, _index_, _status_
	0 if the stream finished, 1 if its writer died, and 2 if the sender failed.

A piece is eight words: its index and size, the missing bytes and the hole before it, its
time and tag, flags, and the size of its share of the text. That share is all of the
header in force, or empty for no change. Flag 1 says that the gap is an estimate, 2 that
the next piece continues the frame, and 4 that the header's *start_time*, or the lack of
one, applies from this piece.

The sender's messages take the connections in turn, from the first. The first message of
a batch's data follows its head on the same connection.

Each end checks every size, count and text, and drops a peer that breaks a rule. Nothing
from the network becomes a path or a spec. ZeroMQ itself sets no limit on the frames of one
message, so an admitted peer that never ends a message can use up memory.

# SEE ALSO

*physbuf*(1), *physbuf-ring*(7), *physbuf-capture*(7), *physbuf-performance*(7)
