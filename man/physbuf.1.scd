physbuf(1)

# NAME

physbuf - inspect DMA memory, explain slow copies, and capture, record and send streams

# SYNOPSIS

*physbuf capture* [_OPTION_]... _SOURCE_ _RING_++
*physbuf replay* [_OPTION_]... _FILE_ _RING_++
*physbuf receive* [_OPTION_]... _ADDRESS_ _RING_

*physbuf record* [_OPTION_]... _RING_ _BASE_++
*physbuf cat* [_OPTION_]... _RING_ [_FILE_]++
*physbuf send* [_OPTION_]... _RING_ _ADDRESS_++
*physbuf verify* [_OPTION_]... _RING_ | _FILE_

*physbuf ls*++
*physbuf top* [_RING_]++
*physbuf peek* [_OPTION_]... _RING_ | _SPEC_++
*physbuf rm* [*--force*] _NAME_...

*physbuf doctor* [*--no-gpu*]++
*physbuf reserve* [_OPTION_]... _SIZE_ | *--check* _FILE_++
*physbuf info* [*--device* _PCI_] [*--all*] _SPEC_++
*physbuf why* _SPEC_ | *--pid* _PID_++
*physbuf copy* [*--size* _SIZE_] [*--short*] _FROM_ _TO_++
*physbuf bench* [_OPTION_]... [_SPEC_]

# DESCRIPTION

The four groups of verbs write a ring, read a ring, inspect rings, and set up and test
memory. No verb changes the machine's settings; it prints the command that would.

A _RING_ is the name of a ring buffer, or _USER_/_NAME_ for another user's; see
*physbuf-ring*(7). A _SPEC_ names memory, such as _1G_, _huge:1G_, _reserved_ or
_gpu:1G_; see *physbuf-spec*(7). A number alone allocates that many bytes, after a hint
on standard error if it looks like a process id or a physical address. A spec with a
size and a new name creates a persistent buffer, which *rm* removes. Other memory that
the command allocates is freed when it exits. A _TIME_ is like 250ms, 2s, 10min or 8h.

Options may come before or after operands, and "--" ends them. Every verb accepts:

*--json*
	Print one JSON object; see *physbuf-json*(7).

*-h*, *--help*
	Show the verb's options and examples.

*-V*, *--version*
	Show the version on the first line, and below it the build's features; see
	*physbuf-install*(7).

Control characters and invalid UTF-8 in a path or a process name are shown as \\xNN, and
are quoted in the commands that are printed.

# WRITING A RING

*capture*, *replay* and *receive* create _RING_ and are its writer. SIGINT, SIGTERM and
SIGHUP finish the stream cleanly. They share these options:

*--memory* _SPEC_
	Put the ring in this memory, and overwrite it. The default is 64 MiB in
	/dev/shm, or less if that is short of space, or more for large frames. New
	memory without a name is called _RING_.replay._PID_ until the command ends.
	Readers keep it until they close the ring.

*--group* _GROUP_
	Let the members of _GROUP_ read the ring. They must also be able to open any
	existing memory that *--memory* names.

*--readers* _N_
	First wait for _N_ holding readers. By default *capture* waits for none, and the
	others wait for one reader of either mode, and say so on a terminal.

*--header* _KEY_=_VALUE_
	Add or replace a key of the header. It may be repeated. For *replay*,
	*start_time* also shifts the times of a recording's frames. *receive* does not
	have this option.

## capture

Reads a live _SOURCE_, such as a card, a camera or UDP; see *physbuf-capture*(7).

*--block* _SIZE_
	Read a character device or a FIFO at most _SIZE_ at a time. The default is
	1 MiB, or a quarter of a smaller ring.

*--frames*
	Make each such read a frame, which must be whole samples. It has no time.

## replay

Plays _FILE_ as fast as the holding readers allow, with its header, frames and gaps.
_FILE_ is a SigMF recording's base name, any of its files, or an archive of it; see
*physbuf-recording*(5). It may also be in one of the FILE FORMATS below. Any other file
is played as raw bytes, and "-" is standard input, from its offset. A pipe's samples are
published as they come. If it ends inside a sample, the stream is finished after the
last whole one, and the command fails.

*--rate* _SIZE_|*real*
	Play at most _SIZE_ bytes a second. *real* follows the frames' times, or else
	the sample rate, and pauses at a gap or a jump in time.

*--loop*
	Start again at the end, with the first header, until a signal. Times keep
	rising. Without *--readers*, it waits for no reader.

*--raw*
	Play the bytes of _FILE_ as they are, whatever its name or its content.

## receive

Connects to a *send* at _ADDRESS_; see *physbuf-network*(7). It needs a copy of the
sender's *--key*, or else *--clear*.

*--connections* _N_
	Use _N_ connections, up to 32. The default is 4.

*--lossy*
	Never hold the sender back, and lose data instead.

*--part* _I_
	Receive part _I_ of a scattered stream, counting from 0.

# READING A RING

*record*, *cat*, *send* and *verify* are holding readers, which start at the newest
position. They end with the stream, or on SIGINT, SIGTERM or SIGHUP, after the data that
was published by then. They share these options:

*--wait*
	Wait until the ring exists and has a living writer. A command that had to wait
	counts what it missed of the start as lost.

*--oldest*
	Start at the oldest data that is still in the ring.

*--lossy*
	Be a lossy reader, which never delays the writer.

*--size* _SIZE_
	Stop at the last whole sample, record or frame within _SIZE_ bytes. *send* does
	not have this option.

If a card exceeds its lead, that shows only at its writer's next two publishes. *cat*
and *send* hold such a card's bytes back until then. *record* removes what may have been
overwritten. A command that stops early waits up to a second for those publishes.

## record

Writes the stream to _BASE_.sigmf-data and _BASE_.sigmf-meta, as *physbuf-recording*(5)
describes. _BASE_ cannot be a device, a pipe or standard output; use *cat* for those.
The command shows its progress on a terminal, and its memory does not grow with the
recording.

A ring with a *shape* and no frames is recorded in whole records, so a drop inside a
record is marked at its start. An overrun can cut a record of more than half the ring,
but shifts no later one. Padding between frames is left out, and is no loss.

*--duration* _TIME_
	Stop after _TIME_ of the stream, gaps included. The machine's clock is used if
	the stream has neither frame times nor a sample rate, with *--follow*, and once
	no more frames come.

*--last* _TIME_|_SIZE_
	Start that far before the published position, and stop there, or *--duration*
	after it. If the ring has less, save what there is, say how much is missing, and
	exit with status 1. A _TIME_ needs frame times or a sample rate.

*--force*
	Replace a recording that exists, unless a running recorder has it (EBUSY).

Both *--duration* and *--last* measure a _TIME_ by counting samples, dropped ones
included, so setting the stream's clock does not shorten the window. Frames that have
times go by those instead, and a frame that overlaps the window is taken whole.

The next three options write parts: _BASE_-000000, _BASE_-000001 and so on, numbered
after the highest that exists. Each is a whole recording, and is never replaced or
extended, so a service can restart with the same command. Each is flushed to the disk
before the next begins, so a free-running card's ring must outlast that pause.

*--rotate* _SIZE_
	A part has at most _SIZE_ bytes, or one frame if that is larger.

*--split* _KEY_
	Start a part where the value of the header's _KEY_ changes, or at the next frame
	or record if that is inside one.

*--follow*
	Wait as *--wait* does. When the stream ends or its writer dies, record the next
	writer from its first byte, in a new part with its own header. A stream that
	began and ended while the recorder was busy or stopped is counted as missed, with
	a warning and exit status 1.

## cat

Writes the bare bytes to standard output, or to _FILE_: a FIFO, a device or a new file.
A terminal is rejected. A gap writes nothing, and is reported on standard error. A FIFO
is opened before the ring, so the writer is not held back while nothing reads. A closed
pipe ends it quietly. After a signal, a slow output gets one second.

*--as* _TYPE_
	Convert the samples to *f16*, *f32*, *i8*, *i16*, *i32*, *u8*, *u16* or *u32*,
	as *physbuf_convert*(3) does. The header in force gives *levels*, and for floats
	*zero* and *scale*. *--size* and the loss still count the ring's bytes.

## send

Listens at _ADDRESS_, and sends the stream to each *receive* that connects; see
*physbuf-network*(7). At the end it waits until the receivers have everything; after a
signal, for at most 5 seconds.

*--receivers* _N_
	Wait for _N_ receivers first, up to 64. The default is 1, or one for each part.

*--scatter* _N_, *--block* _SIZE_
	Give frame _k_ only to part _k_ mod _N_, for up to 64 parts. A ring without
	frames is cut into blocks of _SIZE_, up to 256 MiB.

*--key* _FILE_
	Use this key, and create it if it does not exist.

*--clear*
	Use no key and no encryption. It needs *--allow*.

*--allow* _PREFIX_
	Admit only these addresses, such as 10.0.0.0/24 or fd00::2. It may be repeated.

## verify

Checks that a stream is a counter that rises by 1 with each word, from any value and any
byte of a word. _FILE_ is anything that *replay* plays, with the same *--raw*. A name
that is both a ring and a file is an error: write _USER_/_NAME_ or ./_NAME_.

*--pattern* _PATTERN_
	*counter8*, *counter16*, *counter32* (the default) or *counter64*, followed by
	*\_be* for big-endian words. A counter wraps to 0.

Each jump or run of wrong bytes is one error. The first ten are described on standard
error, by their byte in all that the device produced. A gap that the stream has counted
is a loss and no error, if the counter jumps there by its size or not at all. If the
gap's size is an estimate, any jump is allowed. After an exceeded lead, errors in the
bytes that became lost are withdrawn. A jump of a multiple of the counter's period does
not show, so use the widest counter that the card has.

# INSPECTING RINGS

## ls

Lists the named buffers and the rings that the caller can read, with their writers and
readers. It also says if a card has exceeded its lead, or if some loss is only an
estimate.

## top

Shows the throughput, header, drops and exceeded leads of _RING_, or of every ring, and
each reader's lag, loss and command. A reader's bar is the part of the ring that it has
not released. When the bar is full, a holding reader delays the writer, and any other
loses data. The command holds nothing back. On a terminal it updates each second.
Otherwise, and with *--json*, it prints one sample, taken over a quarter of a second.

## peek

Prints bytes of _SPEC_, or of the buffer of _RING_ if a ring has that name, as
*hexdump -C* does. It only reads, with no lock and no reader. So it also shows memory
that is in use, and bytes that are unpublished or being overwritten.

*--offset* _SIZE_
	Start at this offset in the buffer: a position modulo the ring's size.

*--size* _SIZE_
	Show this many bytes. The default is 256, or with *--changes* all that follow.

*--changes*
	Show whether a card is writing, and where: read the bytes twice, half a second
	apart, and map the parts that differ. A part has 64 bytes, or more so that there
	are at most 65,536. A write that changes no byte does not show.

*--force*
	Allow a _SPEC_ that is not known to be RAM. Reading a device's memory may pop a
	FIFO or clear a flag.

## rm

Removes the ring and the named buffer that have each _NAME_, and what a killed program
or replay left of them. After a failure it goes on to the other names.

*--force*
	Remove them even if they are in use. A ring's readers then lose what they have
	not read, and its writer's next call fails.

# MEMORY

## doctor

Shows what the machine offers, and what is misconfigured; see *physbuf-doctor*(7).

*--no-gpu*
	Do not initialize CUDA. By default it times creating a context on GPU 0.

## reserve

Proposes a _memmap=_ parameter that safely reserves _SIZE_ bytes, with the edit and the
commands for this machine's boot loader; see *physbuf-reserved*(7). It also says which
kind of memory suits the machine, and names any that exists. It needs no root.

*--dax*, *--huge*
	Instead, propose the parameter for a DAX device, or for one contiguous buffer of
	huge pages, of at least _SIZE_ bytes. Print the steps that make it at each boot;
	see *physbuf-deploy*(7).

*--group* _GROUP_
	With *--dax* or *--huge*, let this group, a name or a number, open the memory.

*--setup*
	With *--dax* or *--huge*, print only the script that root runs after the reboot.

*--dma-bits* _N_
	Choose a range that a card with _N_ address bits can address.

*--check* _FILE_
	Instead, report what a boot loader's file, text from one, or a kernel command
	line would do after a reboot; see *physbuf-boot*(7).

## info

Opens _SPEC_ and shows its properties and its extents, or why it has none. It does not
change the contents, and initializes CUDA only if the spec requires that.

*--device* _PCI_
	Show this device's bus addresses instead of physical addresses, or fail. Also
	show which driver has the device, and whether bus mastering is on.

*--all*
	List every extent, not only the first 8. JSON always lists them all.

## why

Reports why copies from _SPEC_ are slow, and how to fix that; see *physbuf-findings*(7).
It analyses a copy of at most 64 MiB to the GPU, or to pageable memory if there is none,
and times it if the memory is known to be RAM. It never writes to the buffer.

*--pid* _PID_
	Examine the device, DAX and hugetlb mappings of a running program instead. The
	program is not stopped, and its memory is not accessed.

## copy

Copies all of _FROM_ to the start of _TO_. An operand is a spec if it starts with
_huge_, _anon_, _reserved_, _dax_, _file_, _dmaheap_ or _gpu_, followed by ":", "," or
nothing. Any other is a path, such as _./reserved_ or _1G_, and "-" is standard input or
output. An output path is created or replaced, and flushed to the disk. _file:PATH_ is
mapped instead, and keeps its size. A named buffer must exist to be _FROM_. The command
prints nothing, except its progress and throughput on a terminal.

The input must fill a destination buffer exactly. Before it writes anything, the command
rejects an input whose size is known and wrong, a copy onto itself, /dev/mem under any
path, and a terminal as output. For a pipe of the wrong length, or a full disk, the
error says how much was written. The copy replaces a ring in the destination, or fails
with EBUSY if that has a writer; see *physbuf-ring*(7).

If the input is a pipe or another stream, SIGINT, SIGTERM and SIGHUP stop the reading.
The command writes and flushes all that it has read, and then ends by that signal. If
the output is stalled, another signal more than a second later ends it at once.

The command syncs the buffer as *physbuf_sync_for_cpu*(3) describes.

*--size* _SIZE_
	Copy only the first _SIZE_ bytes.

*--short*
	Accept input that ends early, and leave the rest of the buffer unchanged.

## bench

Times *physbuf_copy*(3) between the buffer, pageable memory ("host") and the GPU, for
sizes from 4 KiB to 256 MiB or the buffer's size. The baseline is memcpy or cudaMemcpy.
A "|" marks it on each row's bar. Without _SPEC_, the command allocates 256 MiB, and
also times pageable memory to and from the GPU. Each size is timed on the same bytes,
and also _cold_, on new ones each time, if the buffer holds it four times.
*physbuf-performance*(7) gives the method.

*--stream*
	Time a feed from a ring in the buffer to the GPU instead, for blocks of 4 KiB to
	16 MiB. _SPEC_ defaults to 1G. The baseline is one large pinned copy. It times
	*physbuf_feed_acquire*(3) and *physbuf_feed_acquire_many*(3), and the latter
	also behind a card that writes 10 GB/s. A ring running in the same memory is not
	disturbed.

*--write*
	Memory that the command did not allocate, or that has a name, is only read by
	default. Also time writes to it, which destroys its contents. Rings in it are
	treated as by *copy*.

*--size* _SIZE_
	Time only this size.

*--force*, *--no-gpu*
	As for *peek* and *doctor*.

# FILE FORMATS

*replay* and *verify* know these by their content, whatever the file is called. They
play only the samples, and *--header* replaces any key that the file gives.

WAV, RIFX, RF64 and BW64
	Integers or floats, with *channels* and *sample_rate*. The channels are real.
	With a complex *datatype*, each pair of them is one channel. A length that
	wrapped at 4 GiB is extended, and one that was never filled in means the rest of
	the file. A radio's *auxi* or *rcvr* chunk gives *frequency* and *start_time*. A
	*bext* chunk's time has no zone, so it is the key *local_time*, unless its
	description says UTC.

DADA
	A text header of up to 64 KiB, whose keys all go into the ring's. NBIT 4, 8 and
	16 are signed integers, low bits first, and -32 is floats. Instruments differ on
	any other, so that needs a *datatype*; see *physbuf-samples*(7). There are NCHAN
	times NPOL channels, which ORDER must leave interleaved. TSAMP and FREQ give the
	rate and the frequency. UTC_START or MJD_START, PICOSECONDS and OBS_OFFSET give
	*start_time*.

NumPy's _.npy_
	An array in C order of numbers with parts of up to 64 bits, or of pairs such as
	*real* and *imag*. The first axis is time. A second alone is the channels, and
	more are the *shape*. Booleans are bytes. No stream has integers of 64 bits, so
	they play as doubles, and the replay fails at one that no double equals.

A file with less data than its header gives plays its whole samples. One with more plays
what the header gives. Both get a warning and exit status 1.

A compressed file or an archive is an error, unless it holds a SigMF recording. So is a
Wave64, AIFF, AU, CAF or HDF5 file, and a file whose name ends in _.wav_, _.npy_ or
_.dada_ but that lacks that format's signature. On a pipe, each of these formats is an
error. *--raw* plays any of them as bytes.

# EXIT STATUS

*0*
	Success. There may be notes and warnings.

*1*
	The command failed or could not write its output; a finding has the severity
	"problem"; a checked kernel command line is harmful, reserves nothing or does
	not reach the BLS entries; a stream lost data, except under *verify*; *send* had
	bytes that went to no receiver; *send* or *receive* cannot rule out a loss;
	*record* or *send* took samples whose header is unknown, or whose update came
	late; the writer died during *cat*, *record*, *send* or *receive*; the ring had
	less than *--last*; *--follow* missed a stream; a recording is cut short; or
	*verify* found an error, or nothing to check.

*2*
	A usage error, such as a malformed spec, or a path or a name in place of one.

# ENVIRONMENT

*NO_COLOR*
	If this is set and not empty, the output has no colour. Colour is also off if
	*TERM* is unset or "dumb", or if standard output is not a terminal.

*PHYSBUF_THREADS*
	The maximum number of threads that share a copy.

# FILES

_$XDG_CONFIG_HOME/physbuf/key_
	The key of *send* and *receive*.

_PREFIX/share/bash-completion/completions/physbuf_
	Completes verbs, options, specs and rings' names in *bash*(1). It may be sourced
	without the bash-completion package.

# EXAMPLES

```
# Save 2 s before a trigger and 0.5 s after, then play that back
physbuf record --last 2s --duration 500ms --lossy root/adc trigger
physbuf replay --readers 1 --rate real trigger adc

# Record through restarts of the writer, a part for each source
physbuf record --follow --rotate 4G --split source root/adc night

# Feed sox, and GNU Radio's File Source (complex or float, no Repeat)
physbuf cat mic | sox -t s16 -r 48k -c 2 - mic.flac
mkfifo iq && physbuf cat --wait --as f32 adc iq

# Save the reserved memory to a file
sudo physbuf copy reserved shot.raw
```

# SEE ALSO

*physbuf*(7), *physbuf-tutorial*(7), *physbuf-json*(7), *physbuf-spec*(7),
*physbuf-ring*(7), *physbuf-capture*(7), *physbuf-network*(7), *physbuf-recording*(5),
*physbuf-deploy*(7)
