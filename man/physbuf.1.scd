physbuf(1)

# NAME

physbuf - inspect DMA memory, explain slow copies, and capture, record and replay streams

# SYNOPSIS

*physbuf info* [*--device* _PCI_] [*--all*] _SPEC_++
*physbuf why* _SPEC_ | *--pid* _PID_++
*physbuf doctor* [*--no-gpu*]++
*physbuf reserve* [*--dma-bits* _N_] _SIZE_ | *--check* _FILE_++
*physbuf reserve* [*--dma-bits* _N_] _SIZE_ *--dax* | *--huge* [*--group* _GROUP_] [*--setup*]++
*physbuf copy* [*--size* _SIZE_] [*--short*] _FROM_ _TO_++
*physbuf bench* [*--write*] [*--force*] [*--size* _SIZE_] [*--no-gpu*] [_SPEC_]++
*physbuf bench --stream* [*--force*] [*--size* _SIZE_] [_SPEC_]++
*physbuf ls*++
*physbuf rm* [*--force*] _NAME_...++
*physbuf top* [_RING_]++
*physbuf peek* [*--offset* _SIZE_] [*--size* _SIZE_] [*--changes*] [*--force*] _RING_ | _SPEC_++
*physbuf capture* [_OPTION_]... _SOURCE_ _RING_++
*physbuf cat* [_OPTION_]... _RING_ [_FILE_]++
*physbuf record* [_OPTION_]... _RING_ _BASE_++
*physbuf replay* [_OPTION_]... _FILE_ _RING_++
*physbuf send* [_OPTION_]... _RING_ _ADDRESS_++
*physbuf receive* [_OPTION_]... _ADDRESS_ _RING_++
*physbuf verify* [*--pattern* _PATTERN_] [_OPTION_]... _RING_ | _FILE_

# DESCRIPTION

A _SPEC_ names memory, such as _1G_, _huge:1G_, _reserved_ or _gpu:1G_; see
*physbuf-spec*(7). No verb changes the machine's settings; it prints the command
that would change them. Options may come before or after operands, and "--" ends
the options. Every verb accepts these:

*--json*
	Print one JSON object on standard output. See JSON below.

*-h*, *--help*
	Show the verb's options and examples.

*-V*, *--version*
	Show the version on the first line. Below it, list the optional features and
	whether this build has each; see FEATURES.

A _SPEC_ that is only a number is a size, and allocates that many bytes. If it was
probably meant as something else, the command first prints a hint on standard error.
The hint is *--pid* for the id of a running process. It is
*reserved:*_SIZE_*@*_ADDRESS_ for a number that looks like a physical address: one
of 16 MiB or more that is hexadecimal, or is the start of a reservation. A path or a
buffer's name in place of a _SPEC_ is a usage error, and its hint gives the spec, such
as _file:/dev/uio0_.

Control characters and invalid UTF-8 in a path or a process name are shown as
\\xNN, and are quoted in the commands that are printed.

# VERBS

## info

Opens _SPEC_ and shows its source, size, cache type, page size, NUMA node,
extents and CUDA registration mode. It does not change the contents. It
initializes CUDA only if the spec requires that, as _cuda=on_ does. If the
extents are not available, it says why.

*--device* _PCI_
	Show this device's bus addresses instead of physical addresses, or fail.
	Also show which driver has the device, and whether bus mastering is on.

*--all*
	List every extent, not only the first 8. JSON always lists them all.

## why

Reports why copies from _SPEC_ are slow, and how to fix that;
*physbuf-findings*(7) lists the findings. It analyses a copy of at most 64 MiB
to the GPU, or to pageable memory if there is no GPU. It also times that copy if
the memory is known to be RAM. It never writes to the buffer.

*--pid* _PID_
	Examine the device, DAX and hugetlb mappings of a running program instead.
	The program is not stopped, and its memory is not accessed.

## doctor

Shows the features of the build and what the machine offers, and then what is
misconfigured, most severe first; *physbuf-doctor*(7) lists the findings.
Without root, it says what it could not examine.

*--no-gpu*
	Do not initialize CUDA. By default the command creates a context on GPU 0,
	and times that.

## reserve

Proposes a _memmap=_ parameter that safely reserves _SIZE_ bytes on this
machine, quoted for each boot loader; see *physbuf-reserved*(7). It prints the
edit and the commands for this machine's boot loader, and does not need root.

It then says which of device DAX, huge pages and reserved memory suits the
machine, and names any that is already there and large enough.

*--dax*, *--huge*
	Instead, propose the parameter for a DAX device, or for one contiguous buffer
	of huge pages, of at least _SIZE_ bytes. Print the steps that make it at
	each boot; see *physbuf-deploy*(7).

*--group* _GROUP_
	Let this group, given by name or number, open that memory.

*--setup*
	Print only the shell script that root runs after the reboot.

*--dma-bits* _N_
	Choose a range that a card with _N_ address bits can address.

*--check* _FILE_
	Instead, report what _FILE_ would do on this machine, before the reboot.
	It is a file of GRUB, systemd-boot, extlinux or TuneD, or text from one, or
	a kernel command line. What is not understood is an error; see
	*physbuf-boot*(7).

## copy

Copies all of _FROM_ to the start of _TO_. An operand is a spec if it starts
with _huge_, _anon_, _reserved_, _dax_, _file_, _dmaheap_ or _gpu_, followed by
":", "," or nothing. Any other operand is a path, such as _./reserved_ or _1G_, and "-" is
standard input or output. The command rejects /dev/mem under any path, and a
terminal as output. An output path is created or replaced, and is flushed to the
disk before the command exits. _file:PATH_ is mapped instead, and keeps its
size.

A named buffer must exist to be used as _FROM_. Anywhere else, in any verb, a
spec with a size and a new name creates a persistent buffer;
*physbuf-hugepages*(7) says how to remove it. Other memory that the command
allocates is freed when it exits.

If a ring in the memory of _TO_ has a writer, the command fails with EBUSY and writes
nothing. So it does for a path that names such a file. Readers of a ring that has ended
there count what they have not read as lost. Until the copy ends, a new ring or
another copy in that memory gets EBUSY.

The input must fill a destination buffer exactly. If the input's size is known
in advance, input that is too long or too short is rejected before anything is
written. So is a copy onto itself. A pipe's length is known only at its end, so
the error then says how much was written, as does the error for a full disk.

If the input is a pipe or another stream, SIGINT, SIGTERM and SIGHUP stop the
reading. The command writes and flushes all that it has read, and then ends by
that signal. If the output is stalled, another signal more than a second later
ends it at once.

Where DMA is not cache-coherent, the command syncs the buffer before reading it
and after writing it. On 32-bit ARM it cannot sync cached memory that a device may
use, and fails before it writes anything; see *physbuf_sync_for_cpu*(3).

It prints nothing else, except the progress and the throughput on a terminal.

*--size* _SIZE_
	Copy only the first _SIZE_ bytes.

*--short*
	Accept input that ends early, and leave the rest of the buffer unchanged.

## bench

Measures the bandwidth of *physbuf_copy*(3) between the buffer, pageable memory
("host") and the GPU. The baseline is the plain call that it replaces: memcpy or
cudaMemcpy. Sizes increase by a factor of four from 4 KiB to 256 MiB or the
buffer's size, so that sudden drops are visible. Each row shows the route, the
number of threads, both bandwidths and a bar, with "|" marking the baseline. The
time to open and prepare the buffer is shown first. Without _SPEC_, the command
allocates 256 MiB, and also times copies between pageable memory and the GPU. The
tables fit 80 columns.

A bandwidth counts each byte once, uses decimal units, and is the median of up
to five rounds. Every page that may be written is written first, because
untouched memory reads faster than any RAM. cudaMemcpy is timed before the
buffer is registered, unless the spec registers it at open. A baseline that
would take too long is timed on part of the size. One that may fault, on arm64's
uncached memory, is omitted.

Memory that the command did not allocate, or that has a name, is only read.

*--stream*
	Time a feed from a ring in the buffer to the GPU instead, for blocks of
	4 KiB to 16 MiB, or of *--size*. _SPEC_ defaults to 1G. Each row has the
	bandwidth, its ratio to one large pinned copy and the cores in use, with
	*physbuf_feed_acquire*(3) and with *physbuf_feed_acquire_many*(3). It also
	has the cores and the loss of the latter behind a card that writes 10 GB/s.
	A ring that is running in the same memory is not disturbed.
	*physbuf-performance*(7) gives the method.

*--write*
	Also time writes to such memory, which destroys its contents. Rings in it
	are treated as by *copy*.

*--force*
	Allow memory that is not known to be RAM. Reading a device's memory may pop
	a FIFO or clear a flag.

*--size* _SIZE_
	Time only this size.

*--no-gpu*
	Do not initialize CUDA.

## ls

Lists the named buffers and the rings that the caller can read, with their owners,
sizes, states, writers, current headers and readers' commands. The text has only the
start of a long header. Another user's have the name _USER_/_NAME_,
which *rm*, *top* and *record* accept. A ring's line also says if its card has exceeded
its lead, or if some of its loss is only an estimate; *top* gives the figures.

## rm

Removes the ring and the named buffer that have each _NAME_, and what a killed
program or replay left of them. After a failure it goes on to the other names.

*--force*
	Remove them even if they are in use. A ring's readers then lose what they have
	not read, and its writer's next call fails.

## top

Shows the throughput and header of _RING_, or of every ring, and each reader's lag, loss
and command. A
reader's bar is the part of the ring that it has not released. When the bar is
full, a holding reader delays the writer, and any other reader loses data. The
command opens no reader, so it holds nothing back. On a terminal it updates each
second until it is interrupted. Otherwise, and with *--json*, it prints one sample,
taken over a quarter of a second.

It also shows what the device has dropped, how much of that is only an estimate, and
how many publishes have exceeded the ring's lead; see *physbuf-ring*(7).

## peek

Prints bytes of _SPEC_, or of the buffer of _RING_, as *hexdump -C* does. It maps the
memory read-only, takes no lock on it and opens no reader. So it also shows memory that
another program has open, and bytes that are not published yet. Nothing checks that
they were not being overwritten. The operand is a ring if one has that name.

*--offset* _SIZE_
	Start at this offset in the buffer. A position's offset is the position modulo
	the ring's size.

*--size* _SIZE_
	Show this many bytes. The default is 256, or with *--changes* all that follow.

*--changes*
	Instead, read the bytes twice, half a second apart, and show a map and a list of
	the parts that differ. That tells whether a card is writing, and where. A part has
	64 bytes, or more so that there are at most 65,536. A write of the bytes that were
	there already does not show.

*--force*
	Allow a _SPEC_ that is not known to be RAM, as for *bench*.

## capture

Creates _RING_, and is its writer for a live _SOURCE_: a character device, a FIFO, a
V4L2 device, _udp://_ or _counter:_. *physbuf-capture*(7) describes each. What finds no
space in the ring is counted as dropped. The stream ends with the source, or on SIGINT,
SIGTERM or SIGHUP.

*--block* _SIZE_
	Read a character device or a FIFO at most _SIZE_ at a time. The default is 1 MiB,
	or a quarter of a smaller ring.

*--frames*
	Make each such read a frame.

*--readers* _N_
	First wait until the ring has _N_ holding readers. By default it waits for none.

*--memory* _SPEC_, *--group* _GROUP_, *--header* _KEY_=_VALUE_
	As for *replay*.

## cat

Writes the bare bytes of _RING_ to standard output, or to _FILE_: a FIFO, a device or
a new file. It opens a FIFO before the ring, so the writer is not held back while
nothing reads. The ring is read as by *record*, with the same *--wait*, *--oldest*,
*--size* and *--lossy*. A closed pipe ends the command quietly. After a signal, it waits
for a slow output for at most a second.

Nothing is written for a gap. It is reported on standard error, and gives exit status
1. Overwritten bytes are not passed on, so those of a card with a lead wait until
its writer's next two publishes have shown that it kept to the lead; at the end, as in
*record*.

*--as* _TYPE_
	Convert the samples, as *physbuf_convert*(3) does. The header in force gives
	*levels*, and for floats *zero* and *scale*. *--size* and the loss still count the
	ring's bytes.

## record

Attaches to _RING_ as a holding reader, and writes its stream to _BASE_.sigmf-data
and _BASE_.sigmf-meta; see *physbuf-recording*(5). The recording starts at the newest
position. It ends with the stream, or on SIGINT, SIGTERM or SIGHUP, after the data
that was published by then. Every gap and header update is marked, and the files stay valid if the
command is killed or the disk fills. The command shows its progress on a terminal,
and its memory does not grow with the recording.

A ring with a *shape* and no frames is recorded in whole records, so a drop inside a
record is marked at that record's start. Padding between frames is left out, and is
no loss. _BASE_ cannot be a device, a pipe or standard output; use *cat* for those.

If a card exceeds its lead, the command removes what may have been overwritten, and
counts it as lost. That shows only at the writer's next two publishes, so a recorder
that stops before the stream of such a card does waits up to a second for them.

*--wait*
	Wait until the ring exists and has a living writer. If it had to wait, the
	command is owed the whole stream, and counts what it missed of the start as lost.

*--oldest*
	Start at the oldest data that is still in the ring.

*--size* _SIZE_
	Stop at the last whole sample, record or frame within _SIZE_ bytes.

*--duration* _TIME_
	Stop after _TIME_ of the stream, such as 250ms, 2s, 10min or 8h. That goes by the
	frames' times, or else by the sample rate, and includes gaps. The clock is used
	if the stream has neither, with *--follow*, and once no more frames come.

*--last* _TIME_|_SIZE_
	Start that far before the published position, and stop there, or *--duration*
	after it. If the ring has less, save what there is, say how much is missing, and
	exit with status 1. A _TIME_ needs frame times or a sample rate.

*--lossy*
	Be a lossy reader, which never delays the writer.

*--force*
	Replace a recording that exists, unless a running recorder has it (EBUSY).

The next three options write parts: _BASE_-000000, _BASE_-000001 and so on, numbered
after the highest that exists. Each is a whole recording. No part is ever replaced or
extended, so a service can restart with the same command. Each is flushed to the disk
before the next begins, so the ring of a free-running card must be large enough for
that pause.

*--rotate* _SIZE_
	A part has at most _SIZE_ bytes, or one frame if that is larger.

*--split* _KEY_
	Start a part where the value of the header's _KEY_ changes, or at the next frame
	or record if that is inside one.

*--follow*
	Wait as *--wait* does. When the stream ends or its writer dies, wait for the next
	writer, and record it from its first byte, in a new part with its own header. A
	writer that is replaced before the recorder has finished with the last one is missed.

## replay

Creates _RING_, and plays a recording into it as fast as its holding readers allow,
with its header, frames and gaps. _FILE_ is a SigMF recording's base name, any of
its files, or an archive of it; see *physbuf-recording*(5). It may also be in one of
the FILE FORMATS below. Any other file is played
as raw bytes, and "-" is standard input, from its offset. A pipe's samples are
published as they come. If it ends inside a sample, the stream is finished after the
last whole one, and the command fails. SIGINT, SIGTERM and SIGHUP finish the stream cleanly.
Metadata needs a build with json-c, and an archive needs libarchive too.

The command first waits for one reader of either mode, and says so on a terminal.

*--readers* _N_
	Wait for _N_ holding readers instead. With 0, do not wait.

*--rate* _SIZE_|*real*
	Play at most _SIZE_ bytes a second. *real* follows the frames' times, or else the
	sample rate, and pauses at a gap or a jump in time.

*--loop*
	Start again at the end, with the first header, until a signal. Times keep rising.
	Without *--readers*, it waits for no reader.

*--raw*
	Play the bytes of _FILE_ as they are, whatever its name or its content.

*--memory* _SPEC_
	Put the ring in this memory, and overwrite it. The default is 64 MiB in
	/dev/shm, or less if that is short of space, or more for large frames. New
	memory without a name is called _RING_.replay._PID_. That name is removed at the
	end, and readers keep the memory until they close the ring.

*--group* _GROUP_
	Let the members of _GROUP_ read the ring. They name it _USER_/_RING_, where _USER_
	runs the replay. They must also be able to open any existing memory that
	*--memory* names.

*--header* _KEY_=_VALUE_
	Add a key to the header, or replace the recording's. It may be repeated.

## send

Listens at _ADDRESS_, and sends _RING_ to each *receive* that connects. *physbuf-network*(7)
describes both. The ring is read as by *record*, with the same *--wait*, *--oldest* and
*--lossy*. At the end it waits until the receivers have everything; after a signal, for
at most 5 seconds.

*--receivers* _N_
	Wait for _N_ receivers first, up to 64. The default is 1, or one for each part.

*--scatter* _N_, *--block* _SIZE_
	Give frame _k_ only to part _k_ mod _N_, for up to 64 parts. A ring without frames is
	cut into blocks of _SIZE_, up to 256 MiB.

*--key* _FILE_
	Use this key, and create it if it does not exist.

*--clear*
	Use no key and no encryption. It needs *--allow*.

*--allow* _PREFIX_
	Admit only these addresses, such as 10.0.0.0/24 or fd00::2. It may be repeated.

## receive

Connects to a *send* at _ADDRESS_, and is the writer of a new _RING_. *--readers*, *--memory*
and *--group* are as for *replay*. It needs a copy of the sender's *--key*, or else *--clear*.

*--connections* _N_
	Use _N_ connections, up to 32. The default is 4.

*--lossy*
	Never hold the sender back, and lose data instead.

*--part* _I_
	Receive part _I_ of a scattered stream, counting from 0.

## verify

Checks that a stream is a counter that rises by 1 with each word, from any value and
any byte of a word. _RING_ is read as by *record*, with the same *--wait*, *--oldest*,
*--size* and *--lossy*. _FILE_ is anything that *replay* plays, with the same *--raw*. A name that is both is
an error: write _USER_/_NAME_ for the ring, or ./_NAME_ for the file.

*--pattern* _PATTERN_
	*counter8*, *counter16*, *counter32* or *counter64*, followed by *\_be* for
	big-endian words. The default is *counter32*. A counter wraps to 0.

Each place where the pattern breaks is one error, and gives exit status 1. The first
ten are described on standard error, by their byte in all that the device produced. A
loss that the stream has counted is no error:

[[ *In the stream*
:[ *In the counter*
:[ *Result*
|  A gap
:  A jump of that size, or none
:  Lost
|  A gap whose size is an estimate
:  Any jump
:  Lost
|  A gap
:  A jump of another size
:  Lost, and an error
|  No gap
:  A jump, or wrong bytes
:  An error

A jump of a multiple of the counter's period does not show, so use the widest counter
that the card has. After an exceeded lead, errors in the bytes that became lost are
withdrawn. A recording that is cut short also gives status 1.

# FILE FORMATS

*replay* and *verify* know these by their content, whatever the file is called. They
play only the samples, and *--header* replaces any key that the file gives.

WAV, RIFX, RF64 and BW64
	Integers or floats, with *channels* and *sample_rate*. The channels are real. With
	a complex *datatype*, each pair of them is one channel. A length that wrapped at
	4 GiB is extended, and one that was never filled in means the rest of the file.

	A radio's *auxi* or *rcvr* chunk gives *frequency* and *start_time*. The time of a
	*bext* chunk has no zone, so it is the key *local_time*, unless the chunk's
	description says UTC.

DADA
	A text header of up to 64 KiB, whose keys all go into the ring's. NBIT 4, 8 and 16
	are signed integers, low bits first, and -32 is floats. Instruments differ on any
	other, so that needs a *datatype*; see *physbuf-samples*(7). There are NCHAN times
	NPOL channels, which ORDER must leave interleaved. TSAMP and FREQ give the rate and
	the frequency. UTC_START or MJD_START, PICOSECONDS and OBS_OFFSET give *start_time*.

NumPy's _.npy_
	An array in C order of numbers with parts of up to 64 bits, or of pairs such as
	*real* and *imag*. The first axis is time. A second alone is the channels, and
	more are the *shape*. Booleans are bytes. No stream has integers of 64 bits, so
	they play as doubles, and the replay fails at one that no double equals.

A file with less data than its header gives plays its whole samples. One with more plays
what the header gives. Both get a warning and exit status 1.

A compressed file or an archive is an error, unless it holds a SigMF recording. So is a
Wave64, AIFF, AU, CAF or HDF5 file. On a pipe, each of these formats is an error.

# FEATURES

A build may lack any of these. Each but the gather kernel has a meson option of
the same name.

*cuda*
	GPU memory, and copies to and from it. It loads _libcuda.so.1_, and *doctor*
	also loads _libnvidia-ml.so.1_.

*gather-kernel*
	A batch of small GPU copies in one launch. It is built if nvcc is found.

*vulkan*
	GPU memory that the CPU maps, as _gpu:SIZE,mapped_. It loads _libvulkan.so.1_.

*uring*
	Long-term pins, and file I/O through io_uring.

*hugetlbfs*
	Named buffers of huge pages. It loads _libhugetlbfs.so.0_.

*json-c*
	Replay of SigMF recordings.

*archive*
	Replay of SigMF archives. It loads _libarchive.so.13_.

*sndfile*
	Replay of WAV files. It loads _libsndfile.so.1_.

*zmq*
	*send* and *receive*. It loads _libzmq.so.5_.

Those libraries are loaded with *dlopen*(3) when they are first needed, so a feature
that was built can still fail for lack of one. The library and the command declare
them for packaging tools in the ELF section _.note.dlopen_.

# JSON

Members keep their names and meanings, and later versions may add more. Sizes
are in bytes. An address is a string such as "0x1fc000000". A value that is
unknown or does not apply is null. A member whose name ends in "refusal" is an
error message that says why something is unavailable.

On failure the object has only *error*, which has *message* and *code*. The code
is an errno's name, such as "EBUSY", or "usage". When *copy* or *cat* writes its data to
standard output, its JSON goes to standard error. *--version* gives *version*, and
*features* as *doctor* does.

## info

*spec*, *source*, *size*, *held_size*, *page_size*, *node*, *gpu*
	The operand, and the buffer's properties as in *physbuf_data*(3).

*cache*, *cache_evidence*
	"write-back", "write-combining", "uncached" or "unknown", and how that was
	determined.

*readonly*, *locked*, *stable*, *needs_sync*, *direct_io*
	The bits of *physbuf_flags*(3).

*cuda*, *cuda_refusal*
	The registration mode: "untried", "staged", "registered", "registered-io",
	"borrowed" or "device".

*cuda_pins*
	Whether the registration pins the pages; see *physbuf-cuda*(7). It is null
	unless the mode is "registered" or "borrowed".

*extents*, *extents_refusal*, *device*
	A list of *address* and *size*, in buffer order. They are the bus addresses
	for *device* if one was given.

*driver*, *bus_master*
	The driver that has *device*, or null for none, and whether the device may
	start DMA. Both are null without *--device*.

## why

*healthy*, *findings*
	As in *physbuf_explain*(3), which also describes the members below.

*spec*, *size*, *route*, *threads*, *mover*, *from*, *to*
	For a spec: the copy that was analysed.

*pid*, *name*, *mappings*
	For a process. Each mapping has the same members as *from*.

## doctor

*healthy*, *findings*
	Whether no finding is more severe than a note, and a list of *id*,
	*severity* ("note", "warning" or "problem"), *cause*, *evidence*, *cost*,
	*bytes_per_second*, *measured*, *remedy* and *command*.

*features*
	An object with each name in FEATURES, which is true if the build has it.

*kernel*, *privileged*, *lockdown*
	The kernel release; whether the command had CAP_SYS_ADMIN; whether lockdown
	is on.

*reservations*
	A list of *address*, *size*, *spec* and *confirmed*, which is false without
	root.

*devmem*
	Whether /dev/mem is *usable* by this process, and *refusal*.

*memory*
	A list of *kind* ("anon", "huge", "reserved", "dax", "pmem", "soft-reserved"
	or "dmaheap"), the device's *name*, *size*, *spec*, *needs_root*, the *group*
	whose members need no root, *addresses_need_root* and *zero_copy*. A spec may
	have the word SIZE to fill in. If the memory cannot be opened yet, *spec* is
	null and *obstacle* says why.

*huge_pools*
	A list of *page_size*, *total_pages*, *available_pages* and *cgroup_room*,
	which is the number of bytes that the cgroup may still allocate, or null for
	no limit.

*huge_files*
	A list of *path*, *size* and *in_use*, for the files on hugetlbfs that hold
	pages.

*transparent_huge_pages*
	"always", "madvise" or "never".

*memlock*
	The *limit*, or null for none, and whether CAP_IPC_LOCK makes the process
	*exempt*.

*iommu*
	The counts *translated_devices*, *passthrough_devices* and *vfio_devices*.

*cards*
	A list of *pci*, *driver* (null for none) and *bus_master*, for the devices that
	*physbuf-doctor*(7) describes.

*nvidia_driver*, *cuda*
	The driver's version; and an object with *version* (the newest CUDA that the
	driver supports), the startup times *driver_seconds* and *context_seconds*,
	and *refusal*.

*gpus*
	A list of *index*, *name*, *pci*, *node*, *memory_size*, *bar1_size*,
	*copy_engines*, *gpudirect_rdma*, *dmabuf*, *persistence_mode* and *link*.
	The link has the current PCIe *generation*, the *max_generation* of GPU and
	slot together, the GPU's own *device_generation*, and *width* and
	*max_width* in lanes.

## reserve

*parameter*, *address*, *size*, *spec*
	The kernel parameter, unescaped; the range that it reserves; and the spec
	that opens the range after the reboot. The parameter goes at the end of the
	command line, and can be several words, such as pools that are written anew.

*spellings*
	The parameter as it must be written in each place: *kernel*, *grub_cfg*,
	*grub_defaults_single_quoted*, *grub_defaults_double_quoted* and
	*without_dollar*. The last is null where KASLR would not avoid a range in
	that form.

*remove*
	The parameters to delete first, because they are harmful or are replaced.

*advice*
	The *memory* that suits the machine ("dax", "huge" or "reserved"), the
	*reason*, the *command* that sets it up, and the spec of *existing* memory
	that is large enough.

*setup*, *usable_size*, *booted*
	With *--dax* or *--huge*, these replace *advice*: the shell script to run as
	root after the reboot; the size of the buffer; and whether the running kernel
	has the parameter already. With *--huge*, *address* is null.

*boot*
	How to add the parameter here. *loader* is "grub", "grub-bls",
	"systemd-boot" or "extlinux". *text* is what to add to *file*, *commands*
	is a list of what to run next, and *note* is about another file that
	matters. The text and the commands may repeat parameters that the machine has,
	so that those survive. A string is null if it is unknown or does not apply.

*kernel_line*, *harmful*, *ram*, *reservations*, *faults*
	With *--check*, these replace the members above: the command line that the
	kernel receives; whether it is harmful; the RAM left to Linux; a list of
	*address*, *size* and *spec*; and a list of *id*, *harmful*, *cause* and
	*remedy*.

*set_aside*, *entries*
	Also with *--check*: the part of *ram* that huge pages and the like take;
	and for each boot entry, its *title* and *kernel_line*, whether it is
	*harmful*, and whether it harmlessly *reserves* memory.

## copy

*size*, *seconds*, *bytes_per_second*
	The amount copied, and the time and throughput including the final flush.

## bench

*spec*, *source*, *size*, *cache*, *cuda*
	As for *info*.

*written*, *gpu_refusal*
	Whether the buffer was written, and why no GPU was used.

*open_seconds*, *cuda_seconds*, *prepare_seconds*
	The time to open the buffer, to initialize CUDA, and for *physbuf_prepare*(3).

*copies*
	A list of *from* and *to* ("buffer", "host" or "gpu"), *size*, *route*,
	*threads*, *bytes_per_second* and *plain*. That is the baseline, with its
	*call*, the *size* that it was timed on, and *bytes_per_second*.

*pinned_bytes_per_second*, *feeds*
	With *--stream*, in place of *copies*: the baseline, and a list of
	*block_size*, *mode* ("single", "many" or "paced"), *bytes_per_second*,
	*cores* and the bytes *lost*.

## ls

*buffers*
	A list of *name*, *owner*, *size*, *page_size* and *in_use*.

*rings*
	A list of *name*, *owner*, *size*, *state* ("running", "finished", "abandoned" or
	"replaced"), *writer* ("cpu", "card" or "watched"), the writer's *pid*, the
	published *position*, the number of *frames*, the bytes that are *missing*, the
	part of those that is *estimated*, the number of publishes with the *lead_exceeded*,
	the *header* at the published position as an object of strings, or null if that is
	unknown, and *readers*. That is a list of *pid*, *command*, *mode* ("holding" or
	"lossy"), *position*, *lag* and *lost*. A *name* never includes the owner.

## rm

*removed*
	The number of names.

## top

*rings*
	As for *ls*, and each has its *bytes_per_second*.

## peek

*offset*, *size*, *data*
	The range, and its bytes as a string of hexadecimal digits.

*changes*, *part_size*
	With *--changes*, in place of *data*: a list of *offset* and *size*, and the size
	of the parts that were compared.

## capture, cat, record, replay, send, receive, verify

*size*, *seconds*, *bytes_per_second*
	The amount of data, and the time and throughput. They include the final flush of
	a recording, but not the wait for a writer or for readers.

*lost*
	For *capture*: the bytes that were dropped. For the others but *replay*: those in all
	the gaps.

*unsent*
	For *send*: the bytes that went to no receiver.

*writer_died*
	For all but *capture* and *replay*: whether the stream ended without being finished.

*missing*, *missing_seconds*
	For *record --last*, with a size or a time: how much of it the ring did not have.

*errors*
	For *verify*: the number of places where the pattern breaks.

# EXIT STATUS

*0*
	Success. There may be notes and warnings.

*1*
	The command failed or could not write its output; a finding has the severity
	"problem"; a checked kernel command line is harmful, reserves nothing or does
	not reach the BLS entries; a stream lost data; the writer died during *cat*,
	*record*, *send* or *receive*; the ring had less than *--last*; a recording is cut short; or *verify* found an error.

*2*
	A usage error, such as a malformed spec.

# ENVIRONMENT

*NO_COLOR*
	If this is set and not empty, the output has no colour. Colour is also off
	if *TERM* is unset or "dumb", or if standard output is not a terminal.

*PHYSBUF_THREADS*
	The maximum number of threads that share a copy.

# FILES

_$XDG_CONFIG_HOME/physbuf/key_
	The key of *send* and *receive*.

_share/bash-completion/completions/physbuf_
	Under the installation prefix. It completes verbs, options, specs and the names
	of rings in *bash*(1), and may be sourced without the bash-completion package.

# EXAMPLES

Reserve 4 GiB, check the edit before the reboot, and check the machine after it:

```
physbuf reserve 4G
physbuf reserve --check /etc/default/grub
sudo physbuf doctor
```

Find out why a program reads its card's buffer slowly, and what bandwidth is
possible:

```
sudo physbuf why --pid "$(pidof capture)"
sudo physbuf bench reserved
```

Save a capture, and show its first bytes:

```
sudo physbuf copy reserved shot.raw
sudo physbuf copy --size 256 reserved - | hexdump -C
```

Save the 2 seconds before a trigger and half a second after it, and then play that to
a program that is being developed:

```
physbuf record --last 2s --duration 500ms --lossy root/adc trigger
physbuf replay --readers 1 --rate real trigger adc
```

Record all night, through restarts of the writer, with a part for each source:

```
physbuf record --follow --rotate 4G --split source root/adc night
```

Compress a ring of stereo samples, and give another to GNU Radio:

```
physbuf cat mic | sox -t s16 -r 48k -c 2 - mic.flac
mkfifo iq && physbuf cat --wait --as f32 adc iq
```

In the flowgraph, use a File Source on _iq_ with Repeat set to No, and the type complex,
or float for real samples.

# SEE ALSO

*physbuf*(7), *physbuf-spec*(7), *physbuf-doctor*(7), *physbuf-findings*(7),
*physbuf-deploy*(7), *physbuf-reserved*(7), *physbuf-ring*(7), *physbuf-capture*(7),
*physbuf-network*(7), *physbuf-recording*(5)
