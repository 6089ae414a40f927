physbuf-capture(7)

# NAME

physbuf-capture - get a card's, a camera's or a socket's stream into a ring

# DESCRIPTION

*physbuf capture* _SOURCE_ _RING_ creates a ring and is its writer; *physbuf*(1) has the
options. A live source cannot wait, so once the command has started, it empties the
source all the time. What finds no space, because a holding reader is behind, is dropped
at its exact place in the stream, and readers count it as lost. After an error, such as
a device that goes away, they get all that was published and then *-EOWNERDEAD*.

```
Device                              Use
XDMA or QDMA, streaming; LitePCIe   Its character device
A card with a position register     counter:
A camera or a frame grabber         Its V4L2 device
An FPGA on Ethernet                 udp://
```

No source fits a card with posted buffers, which takes an address for each transfer,
because the descriptors are the card's own. Write a program that posts each
*physbuf_ring_claim*(3) with its *physbuf_bus_extent*(3), and publishes it when it
completes. Holding readers then hold the card back.

# CHARACTER DEVICES AND FIFOS

```
physbuf capture --memory huge:1G --block 8M \\
	--header datatype=ci16_le /dev/xdma0_c2h_0 adc
```

Any path that is not a V4L2 device is read with *read*(2), straight into the ring. "-"
is standard input. Whole samples, or whole records if the header has a *shape*, are
published as they come, and only those are ever dropped. The stream ends when a read
returns 0, as it does once a FIFO's last writer has closed it. An incomplete sample or
record is then counted as lost. If the driver cannot pin the ring's memory, the command
says so, and copies through a bounce buffer.

*read*(2) does not tell what a driver or a card dropped, as while the command is
stopped. If a device can overflow, have it put a counter in its data. A FIFO's writer is
never held back; for one that can wait, such as *zcat*(1), use *physbuf replay*.

*XDMA and QDMA* drivers pin the destination and have the card write there, with no copy.
No descriptor is queued between two reads, so the card needs a FIFO for that pause, and
a larger *--block* makes it rarer. The drivers cannot pin reserved RAM: use huge pages.
To fill reserved RAM in place, run the engine over a circular descriptor list and track
its write-back count, which has 24 bits.

*LitePCIe* and SLAC's drivers own their buffers, so *read*(2) costs one copy. Make
*--block* a multiple of the driver's buffer size.

# COUNTERS

```
cd /sys/bus/pci/devices/0000:17:00.0
physbuf capture --memory reserved \\
	counter:resource0,offset=0x84,unit=4K,lead=4K,rate=4G adc
```

*counter:*_PATH_*,offset=*_N_*,lead=*_SIZE_*,rate=*_SIZE_ needs no driver and no copy.
The card writes the ring's memory, which *--memory* must name, in a circle from its first
byte, and cannot be held back. Its counter is the word at offset _N_ of a file that can
be mapped: a register in a PCI _resource_ file, or a write-back word in a DAX or
u-dma-buf device. A comma in _PATH_ is written as \\,.

*counter:* does not serve a card behind VFIO, which reaches only the memory that its own
program has mapped. Step 4 of *physbuf-tutorial*(7) has such a program.

The command writes nothing to the card. So first get its addresses from
*physbuf info --device* _PCI SPEC_, and turn on bus mastering with
*setpci -s* _PCI_ *COMMAND=4:4*.
Start the card yourself, and stop it before you end the capture.
*lead=* is the most that can reach memory before the counter shows it. *rate=*,
*bits=*, *unit=*, *wrap=*, *poll=* and *be* are those of *physbuf_ring_track*(3). If the
card is running already, the stream starts at the first sample, taken once the
*--readers* are there. The command's *lost* counts only laps that the counter could not
show; each reader counts what the card overwrote before it was read. A counter that
jumps or reads as all ones, and a file that is truncated, end the stream with an error.

# V4L2 DEVICES

```
v4l2-ctl -d /dev/video0 -v width=1920,height=1080,pixelformat=GREY
physbuf capture /dev/video0 cam
```

The command uses the format that the device is set to, single- or multi-planar. The
driver fills up to 32 buffers of its own, and each image is copied once, into a frame
with no padding after its rows or between its planes. The header has *pixel_format*,
such as "NV12" or "Y16-BE", *width* and *height*, and for interlaced video *field*, as
*v4l2-ctl*(1) names it. For _H_ rows of _W_ pixels, its other keys are:

```
Formats                  datatype             channels  shape
Grey and Bayer, 8 bits   ru8                  1         HxW
  10 to 16 bits in 16    ru16_le, ru16_be     1         HxW
  packed                 ru10_be, ru10_mipi,  1         HxW
                         ru12_mipi, ru14_mipi
RGB, HSV, YUV 4:4:4      ru8, ru16_le         3 or 4    HxW
RGB565 and the like      ru16_le, ru16_be     1         HxW
YUYV and the like        ru8, ru16_le         2         HxW
NV12, other planar YUV   ru8, ru16_le         1         All rows x W
Compressed (sizes vary)  ru8                  1         None
```

A packed _W_ is rounded up to a group. Chroma planes count as further rows, so NV12 at
1920 by 1080 has the shape 1620x1920. If they make no whole rows, the shape has one
axis. Any other format, such as a tiled one, is an error. *--header* can give another
type and shape that fit the image's size, as for an FPGA that sends its samples as
pixels. In Python, an image is *block.array.reshape(\*ring.shape, ring.channels)*.

A frame's time is the driver's time stamp in UTC, or 0 if the driver does not say that
its clock is monotonic. Its tag is the driver's sequence number. With "field=alternate"
each field is a frame, and a bottom field's tag has bit 32 set. From the first image on,
these are drops:

- The images in a gap of the sequence numbers, as after the command was stopped.
- A buffer that the driver marks as bad, or that has less than a whole image.
- What a driver missed while it had no buffer, if its numbers show no gap, as those of
  Xilinx's driver do not. This is an estimate from the time stamps.
- What came before a restart of the sequence. This is an estimate of at least one image.

A dropped compressed image is estimated at the size of the one before it. After a
signal, the command waits up to a second for one more image, to see what was dropped.

# UDP

```
sysctl net.core.rmem_max=33554432
physbuf capture --memory 1G --header datatype=ci16_le \\
	udp://10.0.0.1:4000,payload=8K,header=8,seq=0:64:be adc
```

*udp://*_ADDRESS_*:*_PORT_*,*_OPTION_... receives packets of one size, each a header
with a sequence number and then a payload. The ring gets the payloads in sequence order,
and missing ones are drops. The command listens only at _ADDRESS_, which is numeric,
such as 10.0.0.1, [fd00::1] or [ff02::7%eth0]. 0.0.0.0 is all of IPv4, and [::] all of
IPv6. A multicast group is joined on the interface that has its route, and several
captures can share one. Any host that can reach the address can write to the stream.

*payload=*_SIZE_, *header=*_SIZE_
	Required. The payload must be whole samples. Other sizes of packet are ignored.

*seq=*_OFFSET_*:*_BITS_*:le*|*be*, *step=*_N_
	*seq* is required. The counter is the low _BITS_ of the fewest bytes that hold
	them, at byte _OFFSET_ of the header. It gains _N_ with each packet, by default
	1, and may wrap after 8 packets or more.

*major=*_OFFSET_*:*_BITS_*:le*|*be*, *per_major=*_N_
	A second field, such as VDIF's seconds. The sequence number is major \* _N_ +
	seq. Packets whose seq is _N_ or more are ignored.

*match=*_OFFSET_*:*_MASK_*:*_VALUE_
	Take only packets in which the header's bits under _MASK_ equal _VALUE_. The
	word at _OFFSET_ has the byte order of *seq*, and as many bytes as _MASK_ is
	written with: 0x00ff has two. Streams that share a port, as in VDIF, need it.

```
# Thread 2 of VDIF, at 25,600 frames a second
header=32,seq=4:24:le,major=0:30:le,per_major=25600,match=14:0x3ff:2
# A PSI detector with 128 packets an image
header=48,seq=12:32:le,major=0:64:le,per_major=128
```

## Order and loss

A late packet takes its place if it is less than 256 packets and half a second behind,
or for a narrow counter a quarter of its period. The data after a gap waits that long.
Later packets, and repeated ones, are ignored. At its end the command says how many it
ignored, and why. It fails if some came but none fitted.

A packet more than 16 ahead moves the stream only once another confirms it, so one stray
number cannot cause a long gap. The start needs that too: the first data shows after 16
packets, or after two packets and half a second.

A counter has restarted if it goes back, leaps to about 0, leaves its *step*, or gains
more than 400 Gbit/s could have carried. That is a gap of unknown size, which the ring
marks as an estimate of at least one packet. Old numbers with the old data are repeats,
unless 16 in a row start from the first number or from 0, or they outlast the window.

A loss on the network of half the counter's period or more looks like a restart, or like
a shorter loss. VITA 49's counter has only 4 bits, so prefer its time stamp, with
*step*. What the network loses after the last packet cannot be seen.

## The socket's queue

The queue has 64 MiB with *CAP_NET_ADMIN*, and otherwise at most twice
*net.core.rmem_max*, whose default is too small for a fast stream. With 8 MiB or more,
packets gather for 100 microseconds between batches, which saves wake-ups. The kernel
copies payloads straight into the ring. Large packets cost the least CPU time, and so do
those that it merges (*UDP_GRO*). It may not merge packets whose UDP checksum is 0.

An overflow of the queue, as while the command is stopped, is counted to the byte, also
if the counter wraps in it, or if no packet follows it before the capture ends. The
kernel counts only messages, so those two cases are estimates if the port also had
ignored or merged packets. An overflow before the capture has its ring and its
*--readers* is no loss: the stream starts after it.

# SEE ALSO

*physbuf*(1), *physbuf-ring*(7), *physbuf-deploy*(7). No vendor's driver, camera or
network card has been tried; see UNTESTED ON HARDWARE in *physbuf*(7).
