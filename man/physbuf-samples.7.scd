physbuf-samples(7)

# NAME

physbuf-samples - data types of samples, packed ones included

# DESCRIPTION

A _data type_ says how a stream's bytes hold its values. It is the *datatype* of a ring's
header. Each of SigMF's types, such as *ci16_le*, keeps its meaning.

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
	For 10 or 12 bits. The top 8 bits of two values are the first and the third byte.
	Their other bits start at bit 0 and bit 4 of the second.

With a _word_, each 16 or 32 bits, in the order *le*, *be* or *uhd*, hold as many whole
values as fit. The first is in the lowest bits (*lo*) or in the highest (*hi*). The bits
that are left over are ignored, so they may be flags.

## Groups

A _group_ is the fewest bytes that hold whole samples of every channel, in whole words or
packings: 3 bytes for two samples of *ri12_le*, and 12 for four of *ci12_uhd*. Frames,
gaps and records are whole groups, and where this manual asks for whole samples, it
means groups. A reader's blocks may end anywhere. *physbuf_header_parse*(3) gives a
group's size.

# SEE ALSO

*physbuf_header_parse*(3), *physbuf_ring_create_ex*(3), *physbuf-recording*(5)
