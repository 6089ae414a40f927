physbuf-python(7)

# NAME

physbuf-python - buffers, copies, rings and devices in Python

# SYNOPSIS

```
pip install .                       # in the source directory, or:
pip install git+URL
```

```
import numpy, physbuf

with physbuf.open("1G") as buf:
    samples = numpy.frombuffer(buf, numpy.int16)
    physbuf.copy(gpu_tensor, buf)
    print(physbuf.explain(gpu_tensor, buf))

with physbuf.attach("adc") as ring:
    rate = float(ring.header["sample_rate"])
    for block in ring.blocks("1M"):
        process(block.array, block.position, block.skipped)
```

# DESCRIPTION

The package is a typed layer over the C library, whose pages give the details of
each call. It works with Python 3.11 and later. Importing it starts no CUDA, and
imports neither NumPy nor PyTorch. Only a host block's *array* and a ring's
*dtype*, and dtype=, need NumPy.

A size is an integer, or text such as "1M". A time is a *datetime* with a time zone, or a
*numpy.datetime64*, which is UTC. A timeout is in seconds, and *None* waits forever. A call
that waits or copies releases the GIL.

## Installing

The wheel contains the library, and at run time needs only the C library. Its
features are those whose headers the build found: the CUDA toolkit for GPUs,
liburing for the addresses of pages, and libhugetlbfs for named huge pages. The
last is loaded on demand. liburing (MIT licence) is linked statically; without
_liburing.a_, the build warns and links the shared one. To make a missing
feature an error:

```
pip install --config-settings=setup-args=-Dcuda=enabled .
```

A Meson build does not install the package, but leaves one that can be imported
in _build/src/python_.

# BUFFERS

*open*(_spec_), *open_fd*(_fd_, _options_), *wrap*(_array_, _options_)
	Return a *Buffer*; see *physbuf-spec*(7). *wrap*() keeps the array alive.

*unlink*(_name_), *list_buffers*()
	Remove a name, and get a dict from each name to its size.

A *Buffer* is a range of bytes. Host memory has the buffer protocol and DLPack,
and GPU memory has DLPack and *\_\_cuda_array_interface\_\_*. None of them
copies. _buf_[_a_:_b_] is a *Buffer* for a part of the memory, and assigning to a
slice is *copy*(). A buffer has these members:

*size*, *address*, *readonly*, *gpu*, *name*, *offset*
	*gpu* is *None* for host memory. *offset* is where a slice starts.

*source*, *held_size*, *page_size*, *node*, *flags*, *cache_type*, *cache_evidence*, *cuda_state*
	See *physbuf_data*(3) and *physbuf_cache_type*(3).

*bus_extents*(_device_), *physical_extents*()
	A list of (_address_, _size_) that covers the buffer or the slice.

*sync_for_cpu*(_direction_), *sync_for_device*(_direction_)
	_direction_ is "bidirectional" (the default), "to_device" or "from_device".

*host*
	The CPU's mapping of a *gpu:*_SIZE_*,mapped* buffer, with the buffer protocol.
	See *physbuf_host_pointer*(3).

*prepare*(_gpu_), *gpu_pointer*(_gpu_), *vfio_map*(_device_, _container_, _iova_), *export_dmabuf*()
	As in C.

## Lifetime

*Memory stays mapped for as long as any array, slice, block or ring uses it.*
*close*(), or the end of a *with* block, makes only that object unusable. After
*numpy.ndarray*(buffer=) or a use of *\_\_cuda_array_interface\_\_*, the memory also
stays mapped until the *Buffer* object is freed, because those consumers refer only
to the object.

A device has no reference to the memory that it writes. So after *bus_extents*(),
*physical_extents*(), *vfio_map*(), *export_dmabuf*() or *gpu_pointer*(), the memory
stays mapped until an explicit *close*(), even if nothing refers to it. That is the
*close*() of the same slice, of the whole buffer, or for a ring's *buffer* of the ring.
Stop the card before it.

## Read-only memory

PyTorch has no read-only tensors, and ignores DLPack's flag. Exporting read-only
memory through DLPack therefore raises *BufferError*, unless the consumer asks
for a copy. NumPy's *frombuffer*() gives a read-only array.

## Workers

A named buffer, or a slice of one, pickles by name. It works in forked and spawned
processes, which map the same memory once for all its slices. A worker of
*multiprocessing* keeps that mapping for a second or more, for its next task.

Using an unnamed buffer in another process raises an exception that says so. A ring,
reader, file or device belongs to the process that opened it, so call *attach*() in the worker.

An array that a child inherits through *os.fork*() stays valid. It is shared with
the parent if the buffer is named, on hugetlb pages or a file's, and otherwise it
is the child's own copy, as any NumPy array is. If the pages are pinned, as for a
card or a GPU, the kernel makes that copy during the fork, and the package issues
a *RuntimeWarning*. The parent's pinned pages never move.

# COPIES

*copy*(_dst_, _src_, stream=None)
	Each side is any object with the buffer protocol, DLPack or
	*\_\_cuda_array_interface\_\_*. The two must be C-contiguous, and have the same
	size in bytes. Their shapes are not compared. A JAX array is immutable, so it can
	only be the source.

*convert*(_dst_, _src_, _type_, zero=, scale=, levels=)
	Unpack the bytes of _src_, which are samples of a _type_ such as "ri12_le", to fill _dst_
	with values of its own element type. Both are host memory. _levels_ is a sequence.
	See *physbuf_convert*(3).

*fill*(_dst_, _byte_)
	As *physbuf_fill*(3).

*explain*(_dst_, _src_)
	A *Report*, with *text*, *json* and *findings*. *None* stands for pageable
	memory.

*set_thread_limit*(_threads_), *warm_up*(_gpu_)
	As in C.

A copy is complete on return. With _stream_, which is a PyTorch or CuPy stream or a
handle, it is queued as by *physbuf_copy_async*(3). The package then keeps both arrays
alive until a later copy or export finds that it has completed.

*copy*() converts nothing, and so raises *TypeError* if the element types disagree, in
kind, size or byte order. Bytes agree with anything: that is *bytes*, a *Buffer*, a
*Block*, and any uint8 array. A complex or record type agrees with the type of its
components. To copy an array's bytes as they are, view it as uint8.

*File*(_path_, _mode_) transfers the same objects to and from a file, with
*write*(), *readinto*(), *seek*(), *sync*(), *route* and *close*(). _mode_ is "r",
"r+", "w", "w+", "x" or "a". _path_ may also be a descriptor. See
*physbuf_file_open*(3).

## Order on a GPU

Each copy, fill, file transfer and write to a ring follows the GPU work that is queued
on its memory. So does each export, through any protocol. That work is:

[[ *Memory*
:[ *Work that is followed*
|  Any
:  The package's own queued copies of the same bytes, unless both only read them
|  Another library's GPU array
:  What that library has queued, on its current stream
|  Pinned host memory that another library has
:  The current streams of PyTorch and CuPy
|  A GPU *Buffer* or *Block* that was exported
:  Those, and each stream on which it was imported

A copy with _stream_, and *from_dlpack*() of GPU memory, make that stream wait, and
return at once. Everything else waits in the calling thread. The call waits for the whole
GPU if the memory was imported on a stream that may be gone by now: JAX's, an
*ExternalStream* that is no longer current, or the ninth of many.

Taking a buffer's *address* or *gpu_pointer*() counts as an export. A resident kernel's work
never ends, so take the arrays that the program will need before it launches one.

An array that was imported earlier is its library's own. To use it after a queued copy, or
to move it to another stream, order the streams as that library requires. To overlap
copies with kernels on parts of one buffer, import it once, and copy slices of that array
with the copy's stream current.

A writer's *publish*() waits for the package's queued copies into what it publishes, and
the release of a block that is read in place waits for those out of it.

# READING A RING

*attach*(_name_) returns a *Ring*; see *physbuf-ring*(7). It has the first *header*, as
a mapping of text, and from that *dtype*, *channels*, *shape*, and a group's *sample_size*
in bytes and *group_samples*.
*buffer* is its whole memory. *status*() gives its position, state and readers,
and *list_rings*() the same for every ring. Closing a ring closes its readers.

*attach*(_name_, timeout=_seconds_) first waits until the ring exists and has a living
writer. If the ring appears during the wait, its readers start at position 0, and count
what they have missed as lost. The default, 0, does not wait, and also opens a ring whose
stream has ended.

_ring_.*blocks*(_size_) opens a holding reader at once, and returns it. It is an
iterator that ends with the stream. Without a size, it yields whole frames. The
options are:

lossy=True
	Do not hold the writer back.

start=_position_, start=_time_
	Seek first. 0 gives the oldest data. With a time, the first block starts at the first
	sample at or after it; see *physbuf_reader_seek_time*(3).

many=_count_
	Join up to that many adjacent blocks, as far as they are ready, into one. A feed joins
	at most half its depth.

follow=True
	Go on with each new writer; see below.

dtype=_type_, zero=, scale=, levels=
	Unpack the samples; see below.

timeout=_seconds_
	Raise *TimeoutError* if a block takes longer. Reading can continue.

copy=False
	Read in place; see below.

gpu=_number_, depth=_blocks_, stream=_stream_
	Use a feed; see below.

A *Block* has *position*, *skipped*, *offset* and, when frames are read, *frame*.
As memory it is bytes. Its *array* has the shape (samples, channels) and the
header's data type. A complex integer or half is a record with the fields "real" and
"imag". A packed type is uint8, with a row for each group. If a stream ends inside a
sample, only the bytes include that part.

By default each block is a copy that has passed the overrun check, and it can be
kept. With 4 CPUs or more, a reader that is behind copies blocks of 512 KiB to 2 MiB several
at a time, and keeping one of those keeps up to 4 MiB. A block that failed the check is left out, and counted in the next one's
*skipped*. The reader's *lost* also counts what was lost after the last block. Both
include the bytes that the device dropped, but no padding.

If a card exceeds its lead, blocks that were already returned may have been overwritten
unnoticed. The next read then *raises OSError with EOVERFLOW*, once. Those blocks lie in
the exception's *size* bytes from its *position*, and its *skipped* bytes have joined
*lost*. Reading can continue.

A reader also has *read*(_timeout_), which returns *None* at the end, and
*seek*(), *frame*(), *interrupt*(), *fileno*() and *close*(). It is closed when
nothing refers to it, such as after a *break*. Blocks do not keep it open.

## Headers and times

A block's *header* is the one in force at its first sample, and *time_ns* is that sample's
time, or *None* if the stream gives none. Both stay right for as long as the block is kept.
A block may contain updates, so its *segments* cut it at each one. A segment has its own
*position*, *header* and *time_ns*, and *rows*, a slice of the block's array:

```
for block in ring.blocks("1M"):
    for part in block.segments:
        process(block.array[part.rows], part.header["frequency"])
```

Where the header is unknown (see *physbuf_reader_header*(3)), its *stale* is true, and it has
only the keys that cannot change. A drop starts no segment: it may lie inside a block
whose *skipped* is not 0.

## Following

With follow=True, the end of a stream or the death of its writer does not end the loop. The
reader waits for the next ring of that name, and reads it from position 0. *restarted* is
true for its first block. The data type may have changed, so go by each block's *header* and
*array*; the block size is rounded down to whole samples. *lost* adds up over all the
writers, but cannot count an outage, or a ring that came and went between two reads. Such a
reader has no *fileno*().

## Unpacking

With dtype=, each block is converted as by *convert*() instead of copied. "float32" gives
complex64 for a complex type. The block size is rounded down to whole groups, and
*position* and *skipped* stay in the ring's bytes. A feed cannot convert (*EOPNOTSUPP*).

Each segment's header gives the defaults of levels= and, for floats, of zero= and scale=.
If the stream uses one of those defaults, a segment with a stale header is NaN, or 0 in
an integer type.

## In place

With copy=False, a block is the ring's own memory, and is read-only. The next
read, the reader's *release*() or its *close*() gives the block back, and *raises
OSError with ESTALE if it may have been overwritten*. Discard what was computed
from it then. A reader that is merely dropped cannot raise, so use *with* on a
loop that may end early. After the release the block stays mapped, but its
contents change.

## On a GPU

With gpu=, a feed copies each block to that GPU and checks it; see
*physbuf_feed_open*(3). The default _depth_ gives 128 MiB, or 64 MiB with stream=, within
4 to 256 blocks, or up to many= times that. A block's *array* is then a *GpuArray*, in which a complex integer is a
last axis of length 2.

```
for block in ring.blocks("1M", gpu=0):
    total += torch.from_dlpack(block.array).sum()
```

A block may be used on any stream. Once nothing refers to it, its memory is reused only
after the work that every stream had queued at a later read. Freeing it queues nothing
and waits for nothing, so that is also safe during a graph capture. If the program keeps
all _depth_ blocks, the read fails with *ENOBUFS*.

With stream=, the feed waits only for that stream, so use every block on it alone. A plain
handle or an *ExternalStream* must stay valid until the reader is closed. Two kinds of
program need stream=:

- One with a resident kernel, whose work never ends. Without stream=, its read stalls, and
  says why in its *TimeoutError*, or after 5 seconds in a *RuntimeWarning*.
- One that reads during a graph capture, in any thread. Without stream=, the read can fail
  with *EOPNOTSUPP*, and CUDA then invalidates the capture. No block is lost.

# WRITING A RING

*create_ring*(_memory_, _name_) returns a *Writer*, which is also a *Ring*.
_memory_ is a *Buffer* or a spec. The keywords header (a mapping, or text), writer,
lead, frames, max_frame and group are those of *physbuf_ring_create_ex*(3).

*write*(_src_, time_ns=, missing=, tag=, timeout=)
	Claim space, copy _src_ there and publish it, as one frame if the ring has
	frames. Its element type must agree with the ring's, as for *copy*(). A write that
	fails leaves no claim.

	Without frames, a write is split if it cannot wrap around the ring's end, or cannot fit
	beside a holding reader's unfinished block. Then the timeout applies to each piece, and
	an *OSError* has the number of bytes that were published in *characters_written*. Any
	other write that fails has published nothing.

*claim*(_size_, _timeout_), *publish*(_position_), *publish_frame*(_position_, _size_, ...)
	Write in place, or have a card do so. A claim is a writable *Block*.

*cancel*(_claim_)
	Give back what is not published of the newest claim. *write*() fails with *EBUSY*
	while a claim is neither published nor cancelled.

*update*(_header_, position=, timeout=)
	Change those keys from _position_ on, by default the published one. A value of *None*
	removes its key. Here and in *create_ring*(), *start_time* may be a time or "now". See
	*physbuf_ring_update*(3).

*drop*(_size_, estimate=False), *pad*(_size_)
	Say that the device dropped _size_ bytes here, which readers count as lost; or that
	the _size_ bytes after the last frame are padding, which they do not.

*drain*(_timeout_)
	Wait until the holding readers have all that is published. Call *finish*() first.

*wait_readers*(_count_, _timeout_), *finish*(), *fileno*()
	As in C.

*track*(_registers_, _offset_, rate=, bits=32, unit=, wrap=, poll=, be=False)
	Have a library thread publish what a card's counter shows, with the options of
	*physbuf_ring_track*(3). The ring needs writer="card". _registers_ is a *Buffer* or a
	slice, such as a BAR, and stays mapped until the writer is closed. _poll_ is in
	seconds, or text such as "250us". The thread runs no Python code and does not need the
	GIL, so a busy interpreter delays no sample.

*watch*(_counter_)
	For a watched card. _counter_ is the 8 bytes of memory that hold its position,
	such as a slice of its mapped BAR, and not a function.

A *with* block that ends normally finishes the stream. After an exception, or
*close*() without *finish*(), readers get *EOWNERDEAD*. Closing a writer leaves
its own readers open, so that they can read to the end.

# DEVICES

*Device*(_pci_) takes the PCI device at an address such as "0000:17:00.0"; see
*physbuf_device_open*(3). Under vfio-pci that may reset it. It has these members:

*bar*(_number_)
	A memory BAR, as an uncached *Buffer*. Each item of *memoryview*(_bar_).*cast*("I") is
	read or written in one 32-bit access, and of *cast*("Q") in one of 64 bits. Slices and
	*copy*() promise no width, so do not use them for registers.

*map*(_buffer_)
	Let the device access the whole buffer, and turn bus mastering on. Returns the
	(_address_, _size_) list of _buffer_, which may be a slice. The memory stays mapped
	until the device is closed.

*irq*(_vector_)
	A descriptor that polls readable after that interrupt, which the device owns. Reading
	8 bytes clears an MSI. A legacy interrupt stays masked until the next *irq*().

*close*()
	Stop the device's DMA, and then let go of its buffers. After *map*(), a device stays
	open until this call or the end of a *with* block, even if nothing refers to it.

Descriptor formats, and starting and stopping the card, are the program's. Stop the card,
finish the ring, and close the device, in that order:

```
with physbuf.Device("0000:17:00.0") as card, \\
     physbuf.create_ring("reserved:1G", "adc", writer="card",
                         lead="64K") as ring:
    bar = card.bar(0)
    registers = memoryview(bar).cast("I")
    registers[CONTROL] = STOP  # it may have been left running
    write_descriptors(registers, card.map(ring.buffer))
    ring.track(bar, 0x84, bits=32, rate="10G")
    registers[CONTROL] = RUN
    try:
        wait_for_the_end()
    finally:
        registers[CONTROL] = STOP
```

# ERRORS

*OSError*
	A call to the library failed. It has the errno and the library's message, and
	the usual subclass. A write to read-only memory is *PermissionError*.

*ValueError*
	The object is closed, the sizes differ, or an array is not contiguous.

*TypeError*
	An argument is no array, an array holds Python objects, element types disagree,
	or an unnamed buffer is pickled.

*BufferError*
	A protocol cannot represent the memory.

Any thread, or a signal handler, may close any object at any time. A wait for a
ring then raises *ValueError*. Waits notice that, and Ctrl-C, within 50 ms. A copy
or a file transfer that has started runs to its end, also on a pipe.

An exception at any point, such as *KeyboardInterrupt*, leaves the object usable and its
counts right. The next read returns the block that an interrupted one had fetched. An
interrupted *claim*() is cancelled. An interrupted *write*() may have published its data,
and the *position* in *status*() tells. An interrupted file transfer may likewise have
completed, so *seek*() before repeating it.

# LIMITS

Pools, heaps, mailboxes, and pitched and batched copies have no Python interface.

The package cannot protect a program in these cases:

- It passes an integer that is not a stream, or an invalid DLPack capsule.
- It writes to read-only memory through *torch.frombuffer*() or
  *torch.from_numpy*(), after PyTorch's warning.
- It frees or resizes the storage of an array that is being copied, or that is
  wrapped, as with PyTorch's *resize\_*().
- A mapped file is truncated.
- It replays a graph that captured a copy, after it has freed one of the arrays.
- It publishes a claim, or releases a block that is read in place, while work that another
  library has queued still uses it.
- A forked child uses an inherited array of a mapping that the kernel will not
  pass on: a device's BAR, a GPU buffer's *host*, or a block that wraps around the end of a ring
  in a PFN mapping, such as reserved memory.

# VERSIONS

The package is new in libphysbuf 1.1. *Device*, *track*(), *cancel*(), *drop*(), *pad*(),
*drain*(), updates, times, many=, follow=, conversions and the check of element types are
new in 1.2.

# EXAMPLES

_examples/plot.py_ in the source attaches to a ring, and keeps a PNG file of its
spectrum or its newest image up to date. _examples/spectrometer.py_ unpacks a ring's
samples, and writes their spectra to a second ring.

# SEE ALSO

*physbuf*(7), *physbuf-spec*(7), *physbuf-ring*(7), *physbuf-samples*(7),
*physbuf-cuda*(7), *physbuf-performance*(7)
