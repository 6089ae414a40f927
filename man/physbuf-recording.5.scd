physbuf-recording(5)

# NAME

physbuf-recording - the SigMF files that physbuf record writes and physbuf replay reads

# DESCRIPTION

A recording follows version 1.2 of the Signal Metadata Format (SigMF), so tools
that read SigMF can open it. It has two or three files:

_BASE_*.sigmf-data*
	The samples, exactly as they were in the ring, with nothing for a gap. A
	finished recording with no samples has *core:metadata_only* and no such file,
	because other tools cannot map an empty one.

_BASE_*.sigmf-meta*
	JSON that gives the ring's header, and a capture segment for each gap and update.

_BASE_*.physbuf-frames*
	The frame records, if the ring has frames. Other tools can ignore it.

A replay gives the bytes, gaps, times and header that were recorded, and recording it
again gives the same files. The exception is where the stream starts: a replay is at
position 0 wherever the recording began, and its start time moves accordingly.

## The header

```
Key          Field
datatype     core:datatype; "ru8" if the header has none
channels     core:num_channels
sample_rate  core:sample_rate
frequency    core:frequency, in each capture segment
start_time   core:datetime, in each capture segment
```

A type of 8 bits has no byte order. The keys *core:author*, *core:collection*,
*core:data_doi*, *core:description*, *core:geolocation*, *core:hw*, *core:license* and
*core:meta_doi* are the global fields of those names. Any other key is a string in
*physbuf:header*.

A sample rate below 1 Hz, and a rate or frequency above 10^12 Hz, are outside
SigMF's range, and go in *physbuf:header* too. So does the frequency of a recording
that has no capture segment.

A header's value is one line. A field that is not, such as a location or a description
with line breaks, is in the header as compact JSON:

```
core:hw=USRP B210
core:description="Two\\nlines"
core:geolocation={"type":"Point","coordinates":[-107.6,34.1]}
```

## Gaps

A gap is whatever the recorder lost: overwritten data, a hole, or bytes that the
device dropped. The first sample, and the first after each gap, start a capture
segment. Its *core:global_index* counts all the samples that the device produced
before it, lost ones included, since the ring was created. Its *core:datetime* is
the frame's time, or else follows from the start time and the sample rate. A loss at
the very end gives a segment with no samples.

If a gap's size may be only an estimate, its segment has *physbuf:estimated*, and no
segment gets a time from the sample rate until the next *start_time*. The ring gives its
estimates as a total, so where times do not tell them apart, exact drops close to an
estimate can have the mark too. Every later *core:global_index* includes the estimate,
but later segments and parts do not repeat the mark. The first segment that a recorder
writes has it if there was an estimate before the recording began.

If a card exceeds its lead, the recorder removes the bytes that may have been
overwritten, and they become a gap. That can shorten or empty a part that was already
finished. The excess shows only when the writer next publishes, so a recorder that has
ended or was killed by then leaves those bytes in.

## Updates

The *global* object has the header that was in force at the first sample. Each later
update starts a capture segment, even inside a frame. Every segment has the
*core:frequency* in force, if there is one, and the *core:datetime* of its first
sample, if that is known. The other changes are in the segment's *physbuf:update*:

```
{"core:sample_start": 9000, "core:global_index": 9000,
 "core:frequency": 433e6, "physbuf:update": "gain=12\\nantenna=\\n"}
```

That is "key=value" lines, each with its line break, and with %XX for some bytes, as in
*physbuf:header_text*. An empty value removes the key, and a later line overrides an
earlier one.

- A *frequency* line is there only if a new number in *core:frequency* does not say
  the same: the key was removed, is out of range, or has another spelling.
- A *start_time* line marks each jump in time, and has the time of the segment's first
  sample. If it is empty, times are unknown from there on.
- A long text is cut anywhere, and goes on in further segments that start at the same
  sample. Join them first. The whole can exceed the 4 KiB of one update.

With a sample rate, a frame also starts a segment if its time is more than a sample
and a microsecond from what the previous segment implies. That is no update.

## Late and lost updates

In two cases samples lack their header. The recorder counts the bytes of each, warns,
and exits with status 1.

- The header is unknown when the recorder reads the samples, because an update came
  late or timed out, or the ring no longer has it. Their segment then removes every key
  that can change. With *--split*, such samples go in a part without the key.
- An update comes after the recorder has taken samples that it applies to. Those keep
  the earlier header, and stay in their part. The files do not mark them, but for the
  first ten such updates of each writer a warning gives their global index.

The recorder cannot notice a late update that comes after the recording has ended. It
can also miss one if 1,024 more follow before it reads again. A writer avoids all this
if it updates the header before it publishes the samples.

## The physbuf extension

The extension is declared as optional, with the version 1.1.0. A replay rejects
another major version. It adds these fields to the *global* object:

*physbuf:datatype*
	The data type, if SigMF lacks it. The core fields then describe bytes:
	*core:datatype* is "ru8", each index and count is in bytes, and *channels* and
	*sample_rate* are in *physbuf:header*.

*physbuf:header*
	An object with the header's other keys.

*physbuf:header_text*
	The header's exact text, if the other fields may not give it: they have no
	comments, no order, one spelling for each value, and the text \\xNN for a byte
	that is not UTF-8. Here each % and each byte above 127 is written as %XX. Where
	another field has a different value, as after an edit, that field prevails.

*physbuf:samples*
	The number of samples. It is present only if the recording ended cleanly.

*physbuf:frames*
	True if there is a frame file.

*physbuf:lost_at_start*
	The number of samples in a gap before the first segment.

*physbuf:start_time*
	The header's start time, moved to where the recording begins. It is present if
	that time is known, and the first segment may have another: with frames, after
	a gap, or if there is no segment.

*physbuf:run*
	In a numbered part: the number of the first part that the same recorder wrote
	from the same writer. Between parts of different runs there was an outage.

*physbuf:writer_died*
	True in the last part of a run whose writer did not finish its stream.

## The frame file

Version 1 has a header of 16 bytes, and then one record for each frame, in order.
All numbers are little-endian. The header is "PBFRAM", CR and LF; the version in 4
bytes; and the size of a record, 48, in 4 bytes. Each field of a record has 8 bytes:

```
Offset  Meaning
     0  The frame's offset in the data file: the sum of the sizes
        before it
     8  Its size
    16  Its time, in nanoseconds since 1970, signed; 0 if unknown
    24  The bytes that the device dropped just before it
    32  The bytes of a hole, or of frames that the recorder lost,
        just before it
    40  Its tag
```

Sizes and gaps are whole samples. A record of size 0 reports a loss at the end.

## After a kill or a full disk

The files are a valid recording at every moment:

- The metadata is created first. Until there is data to write, it has
  *core:metadata_only*, the other files may be absent, and a replay plays nothing.
- Data is copied out of the ring, and checked, before it is written.
- Capture segments and frame records are written before the data that they describe.
- The metadata is extended in place, or replaced with *rename*(2). A kill can leave the
  temporary file, whose name ends in ".tmp".
- The data file grows by one request at a time, and each ends on a whole sample.
  Data waits in memory for at most about a quarter of a second.

Segments and records may lie past the end of the data, and a replay ignores them.
After a kill the last frame may be incomplete, and is ignored too. After a failed
write the recorder cuts the data back to whole frames itself.

After a kill, the data can also end inside a sample whose size does not divide a page's,
because the kernel cuts a buffered write short at a page boundary. That is likely only
without *O_DIRECT*, as on tmpfs. A replay ignores that part of a sample.

When a recording or a part ends, its files and their directory are synced. After a
power failure, only such a recording is known to be on the disk.

A recorder locks its files with *fcntl*(2). Another fails with EBUSY if it would replace
them, or add parts to them.

## What a replay reads

*physbuf replay* reads any SigMF recording, including one with *core:dataset*,
*core:header_bytes*, *core:trailing_bytes* or *core:offset*. It accepts a byte order
mark, CRLF, integers written as 2.0 or 1e3, and a missing *captures*. The JSON may be
nested 256 levels deep. It may have any size, and the replay needs about 40 bytes for
each segment, and as much again and the text for each update.

The replay validates the metadata, the data's size and every frame record before it
creates the ring. Of a recording that is still growing, it plays what was there at
that moment. It does not check *core:sha512*; compare that with the output of
*sha512sum*(1).

These flaws leave the exit status 0:

- Annotations, other extensions' fields, and whatever does not fit in a header's 64 KiB
  are named in a warning.
- A type with no byte order, such as ci16, is taken as little-endian, with a warning.
- A time with no zone, and an invalid time, rate or frequency, are left out with a
  warning. The zones +0100, +01 and UTC are understood.
- A *core:global_index* that goes backwards gets a warning. It is a gap of unknown size,
  counted as one sample.
- If the frame file is lost, the replay warns, and plays from the capture segments.

With these the replay warns and plays what there is, but the status is 1:

- The frame file ends before the data. The capture segments are used instead.
- The data is truncated: it ends inside a sample, or is less than *physbuf:samples*, a
  segment or an annotation needs. A recording whose recorder was killed is not
  truncated.

With these it fails:

- The data file is compressed, or starts with the header of a WAV, DADA or .npy file,
  unless physbuf recorded those bytes.
- An unknown extension is not optional.
- The sample rate, type or number of channels changes, under any key of a segment,
  unless *--header* gives that key.

Frames keep their sizes, times, tags, holes and missing bytes, and a gap with
*physbuf:estimated* stays an estimate. The gaps of a ring without frames are played as
drops; see *physbuf_ring_drop*(3). Another tool's recording that has gaps or several
times is played into a ring with frames, as is one that has lost its frame file: each
segment is cut into frames, and a gap becomes missing bytes. If it has a gap of unknown
size and only one time, the ring has no frames.

A new frequency or location, or a time that does not follow from the last, updates the
header. A key keeps its value through segments that do not give it. One that *--header*
gives is never updated. If a reader's block has more updates than the ring keeps, or a
line is too long for an update, the replay warns and goes on, and its exit status is 1.
Readers then miss those values, and never get wrong ones.

The metadata counts in its own samples, so *--header* with another *datatype* or
*channels* moves no gap. The replay fails if a frame or a gap would split a new sample.

## Archives

An archive holds one recording, among at most 1,000 files in any order. It is known by
its content: zip, 7z, or tar in any compression that libarchive reads. The base name
_shot_ also finds _shot.sigmf_, and that with _.gz_, _.xz_, _.zip_, _.zst_ or _.bz2_
after it.

The files of a plain tar archive are read in place. Any other archive is unpacked once
before the ring is created, to compare its checksums, and again for each pass. That
takes no disk space, and no more memory for more data. Its metadata may unpack to
64 MiB, and the *global* object or one segment or annotation to 1 MiB. Its updates may
change 65,536 different keys.

An archive that is truncated after its metadata plays what it has, with exit status 1.

# VERSIONS

Recordings are new in libphysbuf 1.1, which wrote version 1.0.0 of the extension.
Version 1.1.0, of libphysbuf 1.2, adds *physbuf:header_text*, *physbuf:lost_at_start*,
*physbuf:estimated*, *physbuf:update*, *physbuf:run* and *physbuf:writer_died*.

# SEE ALSO

*physbuf*(1), *physbuf-ring*(7), *physbuf_ring_create_ex*(3)
