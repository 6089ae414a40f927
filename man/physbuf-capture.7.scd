physbuf-capture(7)

# NAME

physbuf-capture - get a card's, a camera's or a socket's stream into a ring

# DESCRIPTION

*physbuf capture* _SOURCE_ _RING_ creates a ring and is its writer; *physbuf*(1) has the
options. A live source cannot wait, so the command never waits for a reader once it
has started. It empties the source all the time. What finds no space, because a
holding reader is behind, is counted as dropped at its exact place in the stream.
Readers and recordings count that as lost; see *physbuf_ring_drop*(3).

SIGINT, SIGTERM and SIGHUP finish the stream. After an error, such as a device that
goes away, readers get all that was published and then *-EOWNERDEAD*.

## Which way to use

[[ *Device*
:[ *Way*
|  XDMA or QDMA, streaming
:  Its character device
|  A card with a position register
:  *counter:*, or *physbuf_ring_track*(3)
|  LitePCIe
:  Its character device
|  A card with posted buffers
:  A program that claims them
|  A camera or a frame grabber
:  Its V4L2 device
|  An FPGA on Ethernet
:  *udp://*

*XDMA and QDMA* have drivers whose *read*(2) pins the destination and has the card
write there, so no byte is copied. No descriptor is queued between two reads, so the
card needs a FIFO for that pause, and a larger *--block* makes it rarer. The drivers
cannot pin reserved RAM: use huge pages. To fill reserved RAM in place, run the engine
over a circular descriptor list and track its write-back count, which has 24 bits.

*LitePCIe* and SLAC's drivers own their buffers, so *read*(2) costs one copy. Make
*--block* a multiple of the driver's buffer size.

*A card that writes a circular buffer* and counts what it wrote needs no driver and
no copy. It cannot be held back, so a slow reader loses data, and knows it.

*A card with posted buffers* takes an address for each transfer and reports each
completion. No source of *capture* fits, because the descriptors are the card's own.
Post each *physbuf_ring_claim*(3) with its *physbuf_bus_extent*(3), and publish it when
it completes. Holding readers then hold the card back.

# CHARACTER DEVICES AND FIFOS

Any path that is not a V4L2 device is read with *read*(2), straight into the ring, at
most *--block* at a time. "-" is standard input. A read may be short. Whole samples,
or whole records if the header has a *shape*, are published as they come, and only
those are ever dropped. The stream ends when a read returns 0, as it does once a
FIFO's last writer has closed it. A sample or record that is incomplete then is
counted as lost.

With *--frames*, each read is one frame, which must be whole samples. It has no time.

If the driver cannot pin the ring's memory, the command says so, and goes on through a
bounce buffer. That costs one copy.

*read*(2) does not tell what a driver or a card dropped before it, as while the command
is stopped. If a device can overflow, have it put a counter in its data.

A FIFO's writer is never held back. For one that can wait, such as *zcat*(1), use
*physbuf replay*, which loses nothing.

```
physbuf capture --memory huge:1G --block 8M \\
	--header datatype=ci16_le /dev/xdma0_c2h_0 adc
```

# COUNTERS

*counter:*_PATH_*,offset=*_N_*,lead=*_SIZE_*,rate=*_SIZE_[*,*_OPTION_]...

The card writes the ring's memory, which *--memory* must name, in a circle from its first
byte. Its counter is the word at offset _N_ of a file that can be mapped: a register in a
PCI _resource_ file, or a write-back word in a DAX or u-dma-buf device. The command writes
to neither. Giving the card its addresses, starting it and stopping it stay yours;
*physbuf info --device* prints the addresses. Stop the card before the capture.

*lead=* is the most that can reach memory before the counter shows it. *rate=*, *bits=*,
*unit=*, *wrap=*, *poll=* and *be* are those of *physbuf_ring_track*(3), which also gives
what readers get when the command is late, stopped or killed. A comma in _PATH_ is
written as \\,.

If the card is running already, the stream starts at the first sample. With *--readers*,
that is taken once they are there. The command's *lost* counts only laps that the
counter could not show; each reader counts what the card overwrote before it was read.
A counter that jumps or reads as all ones, and a file that is truncated, end the
stream with an error.

```
cd /sys/bus/pci/devices/0000:17:00.0
physbuf capture --memory reserved \\
	counter:resource0,offset=0x84,unit=4K,lead=4K,rate=4G adc
```

# V4L2 DEVICES

Each image is one frame, with no padding after its rows or between its planes. The
command uses the format that the device is set to, single- or multi-planar, so set that
first. The driver fills up to 32 buffers of its own, and each image is copied once.

```
v4l2-ctl -d /dev/video0 -v width=1920,height=1080,pixelformat=GREY
physbuf capture /dev/video0 cam
```

The header has *pixel_format*, such as "NV12" or "Y16-BE", and *width* and *height* in
pixels. For interlaced video it has *field*, as *v4l2-ctl*(1) names it. The other keys
follow from the format, for an image of _H_ rows of _W_ pixels:

[[ *Formats*
:[ *datatype*
:[ *channels*
:[ *shape*
|  Grey and Bayer, 8 bits
:  ru8
:  1
:  HxW
|  The same, 10 to 16 bits in 16
:  ru16_le, ru16_be
:  1
:  HxW
|  The same, packed
:  ru10_be; ru10_mipi, ru12_mipi, ru14_mipi
:  1
:  HxW, with W rounded up to a group
|  RGB, HSV, YUV 4:4:4
:  ru8, ru16_le
:  3 or 4
:  HxW
|  RGB565 and the like
:  ru16_le, ru16_be
:  1
:  HxW
|  YUYV and the like
:  ru8, ru16_le
:  2
:  HxW
|  NV12 and other planar YUV
:  ru8, ru16_le
:  1
:  All rows x W
|  Compressed
:  ru8
:  1
:  None

Chroma planes count as further rows, so NV12 at 1920 by 1080 has the shape 1620x1920.
If they make no whole rows, the shape has one axis. Compressed frames vary in size. Any
other format, such as a tiled one, is an error. *--header* can give another type and
shape that fit the image's size, as for an FPGA that sends its samples as pixels. In
Python, an image is *block.array.reshape(\*ring.shape, ring.channels)*.

A frame's time is the driver's time stamp, converted to UTC. It is 0 if the driver does
not say that its clock is monotonic. A frame's tag is the driver's sequence number.
With "field=alternate" each field is a frame, and a bottom field's tag has bit 32 set.

From the first image on, these are drops:

- The images in a gap of the sequence numbers, as after the command was stopped.
- A buffer that the driver marks as bad, or that has less than a whole image.
- What a driver missed while it had no buffer, if its numbers show no gap, as those of
  Xilinx's driver do not. This is an estimate from the time stamps.
- What came before a restart of the sequence. This is an estimate of at least one image.

A dropped compressed image counts as an estimate, with the size of the one before it.
After a signal, the command waits up to a second for one more image, whose number shows
what was dropped last.

# UDP

*udp://*_ADDRESS_*:*_PORT_*,*_OPTION_... receives packets of one size, each a header with a
sequence number and then a payload. The ring gets the payloads in sequence order.
Missing ones are dropped bytes at their exact place.

_ADDRESS_ is where the packets are sent to. It is numeric, such as 10.0.0.1, [fd00::1]
or [ff02::7%eth0]. The command listens only there. 0.0.0.0 is all of IPv4, and [::] all
of IPv6. A multicast group is joined on the interface that has its route, and several
captures can share one. Any host that can reach the address can write to the stream.

*payload=*_SIZE_, *header=*_SIZE_
	Required. The payload must be whole samples. Datagrams of another size are ignored.

*seq=*_OFFSET_*:*_BITS_*:le*|*be*
	Required. The counter is the low _BITS_ of the fewest bytes that hold them, at byte
	_OFFSET_ of the header. It may wrap, after 8 packets or more.

*step=*_N_
	What the sequence number gains with each packet. The default is 1.

*major=*_OFFSET_*:*_BITS_*:le*|*be*, *per_major=*_N_
	A second field, such as VDIF's seconds. The sequence number is major \* _N_ + seq.
	Packets whose seq is _N_ or more are ignored.

*match=*_OFFSET_*:*_MASK_*:*_VALUE_
	Take only packets in which the header's bits under _MASK_ equal _VALUE_. The word at
	_OFFSET_ has the byte order of *seq*, and as many bytes as _MASK_ is written with:
	0x00ff has two. Streams that share a port, such as VDIF's threads, need it.

```
# A plain counter
header=8,seq=0:64:be
# Thread 2 of VDIF, at 25,600 frames a second
header=32,seq=4:24:le,major=0:30:le,per_major=25600,match=14:0x3ff:2
# A PSI detector with 128 packets an image
header=48,seq=12:32:le,major=0:64:le,per_major=128
```

## Order and loss

A late packet takes its place if it is less than 256 packets and half a second behind.
For a narrow counter the window is a quarter of its period. The data after a gap waits
that long. Later packets, and repeated ones, are ignored. At its end the command says
how many datagrams it ignored, and why. It fails if some came but none fitted.

A packet more than 16 ahead moves the stream only once another confirms it, so one
stray number cannot cause a long gap. The start needs that too: the first data shows
after 16 packets, or after two and half a second.

A counter has restarted if it goes back, leaps to about 0, leaves its *step*, or gains
more than 400 Gbit/s could have carried. That is a gap of unknown size, which the ring
marks as an estimate of at least one packet. Old numbers with the old data are repeats,
unless 16 in a row start from the first number or from 0, or they outlast the window.

A loss on the network of half the counter's period or more looks like a restart, or
like a shorter loss. VITA 49's counter has only 4 bits, so prefer its time stamp, with
*step*. What the network loses after the last packet cannot be seen.

## The socket's queue

An overflow of the socket's queue, as while the command is stopped, is counted to the
byte, also if the counter wraps in it. One that no packet follows is counted when the
capture ends. The kernel counts only the messages that it dropped. So if the port also
had ignored or merged packets, those two cases are estimates from the recent traffic.
If the queue overflows before the capture has its ring and its *--readers*, the stream
starts after that, and it is no loss.

The queue has 64 MiB with *CAP_NET_ADMIN*, and otherwise at most twice
*net.core.rmem_max*, whose default is too small for a fast stream. With 8 MiB or more,
packets gather for 100 microseconds between batches, which saves wake-ups.

The kernel copies payloads straight into the ring. Large packets cost the least CPU
time, and so do those that it merges (*UDP_GRO*). It may not merge packets whose UDP
checksum is 0.

```
sysctl net.core.rmem_max=33554432
physbuf capture --memory 1G --header datatype=ci16_le \\
	udp://10.0.0.1:4000,payload=8K,header=8,seq=0:64:be adc
```

# TESTING

No FPGA card was at hand. What this page says of XDMA, QDMA, LitePCIe and SLAC's
drivers has not been tried. Character devices are tested in QEMU with a CUSE device,
whose *read*(2) pins memory as a DMA driver's does. *counter:* is tested there with a
simulated card, whose counter is in the BAR of an ivshmem device. *udp://* is tested on
loopback and in a network namespace, with no network card.

V4L2 was tested only in emulation, with the kernel's *vivid* driver. That has no
compressed or packed format, and numbers its images correctly, so its answers were
altered for those cases.

# VERSIONS

*physbuf capture* is new in libphysbuf 1.2.

# SEE ALSO

*physbuf*(1), *physbuf-ring*(7), *physbuf_ring_drop*(3), *physbuf-deploy*(7)
