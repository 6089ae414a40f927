physbuf_ring_track(3)

# NAME

physbuf_ring_track - publish a ring buffer from a card's position register

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_ring_track(struct physbuf_ring \**_ring_*, struct physbuf \**_registers_*, size_t* _offset_*, const char \**_options_*);*

# DESCRIPTION

*physbuf_ring_track*() turns a free-running card's counter into a stream. The counter is
the word at _offset_ in _registers_: a position register in a BAR, or a write-back word
in memory. It counts what the card has written, from the ring's first byte. A thread,
*physbuf-track*, samples it, unwraps it and publishes, also while the card is idle.

_ring_ is a new ring with *writer=card* and no frames. "Four ways to write" in
*physbuf-ring*(7) explains its lead and its write limit. The ring keeps a reference to
_registers_. Claims and publishes then fail with *-EBUSY*; *physbuf_ring_drop*(3) works.
Stop the card before *physbuf_ring_finish*(3), which samples once more.

_options_, such as "wrap=ring,rate=10G", has the syntax of *physbuf-spec*(7).

*rate=*_SIZE_
	Required: the most bytes a second that the card can write, bursts included.

*bits=*_N_
	The counter's width, from 8 to 64. The default is 32. Up to 32 bits are the low
	bits of one aligned 32-bit load, and more are those of one aligned 64-bit load.
	A 32-bit process reads the high half, the low half, and the high half again.

*unit=*_SIZE_
	The bytes for each count. The default is 1. The lead is taken to be at least one
	byte less than this.

*wrap=ring*
	The counter returns to 0 at the ring's end. Otherwise it wraps at 2^_N_.

*poll=*_TIME_
	The time between samples, such as 200us. The default is 1ms, and 0 spins.

*be*
	The counter is big-endian.

## What readers get

Between samples, readers assume that the card writes at *rate*. So make the ring several
times *rate* times the worst delay of the sampling thread.

If the card is running already, the stream starts at the first sample, and what came
before is padding, which is no loss.

If two samples are a whole wrap apart at *rate*, the number of laps is unknown. Nothing
from before is delivered, and the ring gets a drop that is an estimate, from the card's
speed so far. That drop is never 0, even for a card that was idle. With *wrap=ring*, a
ring that is smaller than *rate* times *poll* therefore delivers nothing. A wider
counter or a larger ring avoids it.

Joining a running card and resuming after unknown laps work only if the counter's wrap
is a multiple of the ring's size and of a sample, or is too large ever to be reached.
Otherwise the place of the next sample is unknown.

## A counter that fails

The stream ends if that place is unknown, if the counter gains more than the lead plus
what *rate* allows, or if its word reads as all ones for 100 ms, as that of a card that
is gone does. It also ends if the counter moves after *physbuf_device_close*(3) has
stopped the DMA to the ring, and those last bytes are a drop; so finish the ring first.

The ring is then abandoned, and *physbuf_ring_finish*(3) returns the cause.
*physbuf_ring_status*(3) and *physbuf_ring_drain*(3) still work. A gain that is too
large also counts as an exceeded lead; see *physbuf-ring*(7).

If the file of _registers_ is truncated, or the kernel takes a BAR's mapping away, the
next sample raises *SIGBUS*, as any access would. Readers in other processes are not
affected.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL; an option is unknown, malformed or missing; the ring is not
	a card's, or has frames; the counter is not aligned, or is in GPU memory; or it
	cannot wrap at the ring's end.

*-ERANGE*
	The counter is not inside _registers_.

*-EBUSY*
	The ring is tracked already, or has been written.

*-EPROTO*
	The card is running at an unknown place, or its counter is impossible.

*-ENODEV*
	The counter reads as all ones.

*-EOPNOTSUPP*
	A resident kernel has read the ring. It cannot read a tracked one.

*-ENOMEM*, *-EAGAIN*
	Memory or the thread cannot be allocated.

*-EPIPE*, *-EBADF*, *-EPERM*
	As for *physbuf_ring_publish*(3).

# VERSIONS

Since libphysbuf 1.2 (symbol version PHYSBUF_1.2).

# SEE ALSO

*physbuf_ring_create_ex*(3), *physbuf_ring_drop*(3), *physbuf-ring*(7)
