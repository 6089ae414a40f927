physbuf-recording(5)

# NAME

physbuf-recording - the SigMF files that physbuf record writes and physbuf replay reads

# DESCRIPTION

A recording follows version 1.2 of the Signal Metadata Format (SigMF), so tools
that read SigMF can open it. It has two or three files:

_BASE_*.sigmf-data*
	The samples, exactly as they were in the ring, with nothing for a gap.

_BASE_*.sigmf-meta*
	JSON that gives the ring's header, and a capture segment for each gap.

_BASE_*.physbuf-frames*
	The frame records, if the ring has frames. Other tools can ignore it.

## The header

[[ *Key*
:[ *Field*
|  datatype
:  core:datatype; "ru8" if the header has none
|  channels
:  core:num_channels
|  sample_rate
:  core:sample_rate
|  frequency
:  core:frequency, in each capture segment
|  start_time
:  core:datetime, in each capture segment
|  Any other
:  A string in physbuf:header

A sample rate below 1 Hz, and a rate or frequency above 10^12 Hz, are outside
SigMF's range, and go in *physbuf:header* too. The header's comments and the order
of its keys are not kept, and a byte that is not UTF-8 becomes the text \\xNN.

## Gaps

A gap is whatever the recorder lost: overwritten data, a hole, or bytes that the
device dropped. The first sample, and the first after each gap, start a capture
segment. Its *core:global_index* counts all the samples that the device produced
before it, lost ones included, since the ring was created. Its *core:datetime* is
the frame's time, or else follows from the start time and the sample rate. A loss at
the very end gives a segment with no samples.

## The physbuf extension

The extension is declared as optional, with the version 1.0.0. A replay rejects
another major version. It adds these fields to the *global* object:

*physbuf:header*
	An object with the header's other keys.

*physbuf:samples*
	The number of samples. It is present only if the recording ended cleanly.

*physbuf:frames*
	True if there is a frame file.

*physbuf:start_time*
	With frames, which have times of their own: the header's start time, moved to
	where the recording begins. It is absent if that is unknown.

## The frame file

Version 1 has a header of 16 bytes, and then one record for each frame, in order.
All numbers are little-endian. The header is "PBFRAM", CR and LF; the version in 4
bytes; and the size of a record, 48, in 4 bytes. Each field of a record has 8 bytes:

[[ *Offset*
:[ *Meaning*
|  0
:  The frame's offset in the data file: the sum of the sizes before it
|  8
:  Its size
|  16
:  Its time, in nanoseconds since 1970, signed; 0 if unknown
|  24
:  The bytes that the device dropped just before it
|  32
:  The bytes of a hole, or of frames that the recorder lost, just before it
|  40
:  Its tag

Sizes and gaps are whole samples. A record of size 0 reports a loss at the end.

## After a kill or a full disk

The files are a valid recording at every moment:

- The metadata is created first. Until there is data to write, it has
  *core:metadata_only*, the other files may be absent, and a replay plays nothing.
- Data is copied, and checked for an overrun, before it is written.
- Capture segments and frame records are written before the data that they
  describe. The metadata is replaced atomically, by *rename*(2). A kill can leave its
  temporary file, whose name ends in ".tmp".
- The data file grows by one request at a time, and each ends on a whole sample.
  Data waits in memory for at most about a quarter of a second.

*--force* removes an old recording's metadata before its other files, so a kill just
then leaves those behind.

Segments and records may lie past the end of the data, and a replay ignores them.
After a kill the last frame may be incomplete, and is ignored too. After a failed
write the recorder cuts the data back to whole frames itself.

The kernel can cut a killed process's buffered write short at any page boundary. If
the size of a sample does not divide that of a page, the file can then end inside a
sample. That is likely only on a filesystem without *O_DIRECT*, such as tmpfs. A
replay ignores such a part of a sample. After a power failure, only a recording that
had ended is known to be on the disk.

## What a replay reads

*physbuf replay* reads any SigMF recording, including one with *core:dataset*,
*core:header_bytes*, *core:trailing_bytes* or *core:offset*, and an uncompressed
_.sigmf_ archive that holds one recording. It accepts a byte order mark, CRLF,
integers written as 2.0 or 1e3, unknown extensions, and a missing *captures*. The
metadata may have up to 256 MiB.

It validates the metadata, the data's size and every frame record before it creates
the ring. It does not check *core:sha512*, and ignores annotations. It warns if the
data is shorter than *physbuf:samples* says, and plays what there is.

The new ring starts at position 0, wherever the recording began, and its start time
moves accordingly. Frames keep their sizes, times, tags, holes and missing bytes. A
recording that has no frame file, but has gaps or several times, is also played into
a ring with frames: each segment is cut into frames, and a gap becomes missing bytes.
A header has one frequency, so the replay warns if the segments have several.

# VERSIONS

Recordings are new in libphysbuf 1.1.

# SEE ALSO

*physbuf*(1), *physbuf-ring*(7), *physbuf_ring_create_ex*(3)
