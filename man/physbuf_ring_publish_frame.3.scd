physbuf_ring_publish_frame(3)

# NAME

physbuf_ring_publish_frame, physbuf_ring_pad, physbuf_ring_drop, physbuf_reader_frame - write and read frames, and report what a device dropped

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

```
struct physbuf_frame {
	uint64_t position;
	uint64_t size;
	int64_t time_ns;
	uint64_t missing;
	uint64_t tag;
	uint64_t missing_total;
};
```

*int physbuf_ring_publish_frame(struct physbuf_ring \**_ring_*, const struct physbuf_frame \**_frame_*);*

*int physbuf_ring_pad(struct physbuf_ring \**_ring_*, uint64_t* _size_*);*

*int physbuf_ring_drop(struct physbuf_ring \**_ring_*, uint64_t* _size_*, bool* _is_estimate_*);*

*int physbuf_reader_frame(struct physbuf_reader \**_reader_*, uint64_t* _position_*, struct physbuf_frame \**_frame_*);*

# DESCRIPTION

A _frame_ is a part of the stream with a record of its own, such as an image, a packet
or a trigger. A ring that was created with *frames=*_N_ keeps the last _N_ records.
_position_ and _size_ say where the frame is in the stream.

_time_ns_
	The time of its first sample, in nanoseconds of UTC since 1970; 0 if unknown.

_missing_, _missing_total_
	The bytes that the device dropped just before it, which never entered the ring;
	and their sum up to and including this frame, which the library sets.

_tag_
	For the application, such as a trigger number or status bits.

## Writing

*physbuf_ring_publish_frame*() stores the record, and publishes the stream up to the
frame's end. It is the only way to publish such a ring. _position_, _size_ and _missing_
must be whole samples; see *physbuf-samples*(7).

Each claim waits for one free record, as it waits for bytes. A frame that ends inside
the newest claim gives the rest back, and the next claim starts at the frame's end. So a
camera can claim its maximum each time. The write limit does not fall: lossy readers
still treat the whole claim as overwritten.

A frame that starts after the previous one's end leaves a _hole_, bytes of the ring that
hold no valid data, and that count as lost. The exception is _padding_, which is no
loss: the rest of a claim that has a frame, when the next frame is in a later claim. So
a card can have several slots posted, each larger than its frame. A card that starts
each frame in a new slot, but without claims, needs *physbuf_ring_pad*(): it marks the
_size_ bytes after the last frame as padding.

A frame of size 0 only reports a hole or missing bytes. It takes no record, and is not
delivered. From a CPU writer it needs no claim. If it is at the start of the only
outstanding claim, and no frame was published since that claim, it gives the claim back.

## Drops, with or without frames

*physbuf_ring_drop*() says that the device dropped _size_ bytes at the published
position, as a frame's _missing_ does. So publish what came before them first. Positions
do not move. _size_ must be whole samples. If it is only a guess, set _is_estimate_,
which shows in *physbuf_ring_status*(3).

The call never waits. The ring keeps the places of at least the last 8,192 drops, and a
claim waits while 2,048 more would push out one that a holding reader needs. A reader
that is further behind gets the sum of those drops at a later place.

## Reading

A _frame reader_, which has a block size of 0, gets one whole frame for each span. A
holding one also holds the records of the frames that it has not released. A frame whose
record was overwritten is lost to it.

A reader with a block size gets blocks, as from any ring, and holds no frame records. A
block that overlaps a hole or padding is withheld, and its data is lost. The ring
remembers the last _N_ frames that follow a hole or missing bytes, but at least 8,192
and at most 65,536. Claims wait so that a holding reader misses no hole. A lossy reader
that has missed several loses everything up to the last of them.

Holes and dropped bytes count in *physbuf_reader_lost*(3), even after their records were
overwritten. They are also in _skipped_ of the span that has the byte after them, or of
a later one.

*physbuf_reader_frame*() gets the record of the frame that contains _position_, or of
the next frame if _position_ is in a hole. It always succeeds for a span that a frame
reader, or its feed, holds. On a ring without frames it describes a span that _reader_
holds, whose _missing_ is what was dropped just before it or inside it.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL; a frame or a drop splits a sample; a frame starts before
	the previous one's end, or goes past 2^63; or a drop brings the total to 2^63.
	On a ring without frames: padding is announced, or _position_ is in no held
	span.

*-EMSGSIZE*
	The frame is larger than *max_frame=*, or than the ring.

*-ESTALE*
	The record was overwritten.

*-EAGAIN*
	The frame is not published yet.

*physbuf_ring_publish_frame*() also fails as *physbuf_ring_publish*(3) does. Drops and
padding share its *-EPIPE*, *-EBADF* and *-EPERM*.

# VERSIONS

Since libphysbuf 1.1 (symbol version PHYSBUF_1.1). *physbuf_ring_pad*() and
*physbuf_ring_drop*() are new in 1.2 (PHYSBUF_1.2).

# SEE ALSO

*physbuf_ring_create_ex*(3), *physbuf_ring_claim*(3), *physbuf-ring*(7)

_examples/camera.c_ in the source is a complete writer of frames.
