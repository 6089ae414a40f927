physbuf-samples(7)

# NAME

physbuf-samples - data types of samples, packed ones included

# DESCRIPTION

A _data type_ says how a stream's bytes hold its values. It is the *datatype* of a
ring's header. Each of SigMF's types, such as *ci16_le*, keeps its meaning.

```
type  = ("r" | "c") kind bits [word] ["_" order]
kind  = "i" | "u" | "o" | "f"
bits  = 1 to 32; for "f", 16, 32 or 64
word  = ("lo" | "hi") ("16" | "32")
order = "le" | "be" | "uhd" | "mipi" | "gige"
```

A sample is real (*r*), or complex (*c*): two values, the real one first. A value is
two's complement (*i*), unsigned (*u*), offset binary (*o*: the code minus half its
range) or IEEE 754 (*f*). Only a plain 8 bits need no order.

*le*
	The bytes are one little-endian number, and the first value is its lowest bits.

*be*
	The bytes are one big-endian number, and the first value is its highest bits.

*uhd*
	As *be*, after each 4 bytes are reversed.

*mipi*
	For 10, 12 or 14 bits. The top 8 bits of 4, 2 or 4 values take a byte each, and
	their other bits follow, packed as by *le*.

*gige*
	For 10 or 12 bits. The top 8 bits of two values are the first and the third
	byte. Their other bits start at bit 0 and bit 4 of the second.

With a _word_, each 16 or 32 bits, in the order *le*, *be* or *uhd*, hold as many whole
values as fit. The first is in the lowest bits (*lo*) or in the highest (*hi*). The bits
that are left over are ignored, so they may be flags.

A _group_ is the fewest bytes that hold whole samples of every channel, in whole words
or packings: 3 bytes for two samples of *ri12_le*, and 12 for four of *ci12_uhd*.
Frames, gaps and records are whole groups, and where this manual asks for whole samples,
it means groups. A reader's blocks may end anywhere. *physbuf_header_parse*(3) gives a
group's size.

*physbuf_convert*(3) unpacks any type into integers or floats. Its options *zero*,
*scale* and *levels* are no part of the type. A header can have keys of those names, and
only a conversion validates them.

# THE MAKERS' NAMES

The last column names an implementation whose values agreed on random bytes. Where it is
empty, the layout was only read from a manual or from source code, so check it with a
known signal. Names that sound alike differ: the bytes 12 34 56, in hexadecimal, are
1042 and 1379 as Mono12p, 292 and 1379 as Mono12Packed, and 294 and 837 as RAW12.

```
Cameras                         Type                      Agrees with
GenICam Mono10p, Mono12p        ru10_le, ru12_le          Harvesters
GenICam Mono14p                 ru14_le
GenICam Mono10c3p32             ru10lo32_le               Harvesters
The words of v210               ru10lo32_le               FFmpeg
GenICam Mono12; V4L2 Y12        ru12lo16_le, or ru16_le
GigE Vision Mono10Packed        ru10_gige                 Harvesters
GigE Vision Mono12Packed        ru12_gige                 Harvesters
V4L2 Y10B                       ru10_be                   FFmpeg
MIPI RAW10; V4L2 Y10P           ru10_mipi                 LibRaw
MIPI RAW12; V4L2 SRGGB12P       ru12_mipi
MIPI RAW14; V4L2 SRGGB14P       ru14_mipi

Radios
UHD sc12_item32_le, _be         ci12_uhd, ci12_be         UHD
UHD sc16_item32_le, _be         ci16_uhd, ci16_be         UHD
UHD sc16_chdr                   ci16_le                   UHD
SoapySDR CS12                   ci12_le
bladeRF SC16_Q11_PACKED         ci12_le
bladeRF SC16_Q11                ci16_le
HackRF                          ci8
RTL-SDR                         co8, or cu8 with zero=127.5

Telescopes
VDIF, 1 bit                     ru1_le, levels=-1:1       baseband
VDIF, 2 bits                    ru2_le, levels=-H:-1:1:H  baseband
VDIF, 4 bits                    ro4_le, co4_le            baseband
Mark 5B, 2 bits                 ru2_le, levels=-H:1:-1:H  baseband
GMRT GSB                        ri4_le                    baseband
MeerKAT digitizer               ri10_be
CHIME 4+4                       co4_be
Bifrost ci4                     ci4_be
DAQIRI int4                     ri4_be

Digitizers and audio
Acqiris, AlazarTech, signed     ri12hi16_le, ri14hi16_le
AlazarTech, by default          ro12hi16_le, ro14hi16_le
Spectrum, with digital inputs   ri12lo16_le
ALSA S24_3LE, S24_3BE           ri24_le, ri24_be          FFmpeg
ALSA S24_LE                     ri24lo32_le
```

UHD and SoapySDR widen 12 bits to the top of 16, so their integers are 16 times as
large. For H, baseband uses 3.316505. It also divides VDIF's 4 bits by 2.95. No type
describes planar blocks, compressed or A-law data, Mark 4's tracks, or IPU3's 25 pixels
in 32 bytes.

# SEE ALSO

*physbuf_convert*(3), *physbuf_header_parse*(3), *physbuf_ring_create_ex*(3)
