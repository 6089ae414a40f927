physbuf-network(7)

# NAME

physbuf-network - carry a ring's stream to other machines

# DESCRIPTION

```
# On the machine that has the ring, here at 10.0.0.1
physbuf send adc tcp://10.0.0.1:5555

# On each machine that wants it
mkdir -p ~/.config/physbuf
scp -p 10.0.0.1:.config/physbuf/key ~/.config/physbuf/
physbuf receive tcp://10.0.0.1:5555 adc
```

Programs there read _adc_ with the same header, updates, frames and gaps. Either command
may start first, and there is no daemon. An address is _tcp://HOST:PORT_, with an IPv6
address in brackets, or _ipc://PATH_. For *send*, _HOST_ is one of its addresses, an
interface's name, or "\*" for all. *physbuf*(1) has the options.

A stream that has not begun, or is sent with *--oldest*, waits for *--receivers* and for
the readers of their rings. Any other is not held back, and starts with what is newest
when they come, as it does for a receiver that joins later. That ring starts with the
header in force and the time of its first byte, and what came before is no loss.

## The key

The stream is encrypted, on loopback too, and only holders of the key get any of it. The
first *send* creates the key in _$XDG_CONFIG_HOME/physbuf/key_, by default under
_~/.config_. A key that other users can access is rejected. Any holder can pose as the
sender, so give each group that you trust its own *--key*. To replace a key, remove it,
start *send* again, and copy the new one.

On a private data network, *--clear* at both ends saves the cost of encryption. *send*
then admits only the addresses of *--allow*, and anyone on the path can read or change
the stream. With a key and *--allow*, a receiver needs both.

## Loss

A receiver holds the sender back, and the sender holds its ring. With *receive --lossy*,
the sender skips what that receiver has no space for. Only intact bytes are sent, so
those of a card with a lead wait in the sender's memory for its next two publishes. A
frame arrives whole or not at all. So does a record, unless it has more than 256 MiB, or
more gaps and updates than a batch holds. Then a gap can join the start of one record to
the rest of a later one, so that each byte keeps its place in its record.

Lost packets and short cuts cost nothing. The sender goes on without a receiver that is
silent for 5 seconds, except over _ipc://_, where a stopped one can hold it back for
good. After a break, or if *send* is killed, *receive* keeps its ring and tries to
connect until a signal ends it, as it cannot know whether the stream has ended. What it
missed is a gap of exact size, which is smaller if *send* is restarted with *--oldest*.
After a restart, the gap is marked as an estimate if the ring has ever had one. A
restarted *receive* joins late, with a new ring.

If *send* gets SIGINT or SIGTERM, the far streams finish. If the ring's writer dies,
both commands end. Then, or if the next sender has another ring, the far readers get
*-EOWNERDEAD*. Both commands exit with status 1 after a loss, or if they cannot rule one
out: *send* if no receiver acknowledged the last data before leaving, and *receive* if a
signal ends it while the link is broken.

## Scatter

```
physbuf send --scatter 4 --block 1M adc tcp://10.0.0.1:5555
physbuf receive --part 0 tcp://10.0.0.1:5555 adc
```

Block _k_ goes to part _k_ mod 4, as a frame with the time of its first sample and the
tag _k_. Blocks count all that the device produced, so a drop moves none to another
part. A drop inside a block leaves a shorter frame on either side. What went to another
part is no loss. An absent part's share is its gap, and delays the others for at most 5
seconds.

A ring with frames takes no *--block*. Its frames go to the parts in turn, with their
own times and tags, and a gap goes with the next frame. A restarted sender cannot know
whose frames it missed, so that gap is an estimate. With *--oldest*, it goes on after
the latest frame that any part has.

## Sizing

Each connection has a thread at both ends, which also does its encryption. *send* blames
encryption if it falls behind while such a thread is 85% busy for a second. Start with
these *--connections*, and a free core for each at both ends:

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
RDMA is not offered. A link needs at least 4 Mbit/s for each connection. Unless
*PHYSBUF_THREADS* is set, copies of cached memory use 4 threads or a quarter of the CPUs.

Apart from its ring, each end holds a batch or two, and a window for each receiver: at
most 16 MiB, and 8 MiB more for each connection. A card that cannot wait needs a ring
that holds the longest pause that should cost nothing. *receive* makes space for frames
of the sender's *max_frame*, up to 256 MiB. Without such a limit, give it *--memory* for
frames that are larger than its default ring.

# PROTOCOL

This is version 1. The sender is a ZeroMQ ROUTER, and each connection is a DEALER.
ZeroMQ does the heartbeats, CURVE and ZAP. The key's file has a Curve25519 secret key as
64 hexadecimal digits, which both ends use as their own. The sender's messages take the
connections in turn, from the first, but a batch's data starts on its head's connection.

Every message is one ZeroMQ frame. An empty one is ignored. Any other is data or a head,
which starts with eleven 64-bit little-endian words: the bytes "physbuf" and a NUL, the
version, the type, the size of its text, and seven arguments, of which unused ones are
0. The text follows. An _index_ counts all the bytes that the device produced, and an
_offset_ those of one part. Both include gaps.

1, hello: _session_, _connection_, _connections_, _lossy_, _part_, _stream_, _resume_
	The receiver sends one on each connection, with the same random _session_. _part_ is
	64 for none. When any connection breaks it starts a new session, and gives the
	welcome's _stream_ and the index that it has reached. At first both are 0.

2, acknowledgement: _cost_, _load_
	The total of the messages that the session has consumed, each counted as at least
	4 KiB. A batch starts only while less than the window is unacknowledged. The welcome
	is acknowledged once the ring has its readers, the end at once on every connection,
	and anything else after 2 MiB or a pause. _load_ is the percentage of the last
	second for which the busiest thread that decrypts was runnable.

3, rejection: _reason_, _parts_
	1 for the version, 2 the part, 3 the stream, 4 over 64 receivers, 5 a bad message.

4, welcome: _offset_, _index_, _stream_, _run_, _framing_, _largest frame_, _parts_
	The sender's first message. The text is the header. _run_ is random for each sender.
	_framing_ is 0 for bytes, 1 for frames, and 2 for a ring's frames that are scattered.

5, batch: _offset_, _estimates_, _count_, _size_, _inside_
	After the text come _count_ pieces, at most 1,024, and then all _size_ bytes of data.
	Or else the data follows in messages of 4 MiB and a last one with the rest. If _offset_
	is past the end of the last batch, the difference is a gap. Its size is an estimate if
	_estimates_, the number of such gaps in this run, has risen. With bytes, _inside_ is
	how much of its first record was in earlier batches.

6, end: _offset_, _estimates_, _index_, _status_
	0 if the stream finished, 1 if its writer died, and 2 if the sender failed.

A piece is eight words: its index and size, the missing bytes and the hole before it,
its time and tag, flags, and the size of its share of the text. That share is all of the
header in force, or empty for no change. Flag 1 says that the gap is an estimate, 2 that
the next piece continues the frame, and 4 that the header's *start_time*, or the lack of
one, applies from this piece.

Each end checks every size, count and text, and drops a peer that breaks a rule. Nothing
from the network becomes a path or a spec. ZeroMQ itself sets no limit on the frames of
one message, so an admitted peer that never ends a message can use up memory.

# SEE ALSO

*physbuf*(1), *physbuf-ring*(7), *physbuf-capture*(7), *physbuf-performance*(7)
