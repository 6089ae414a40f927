physbuf-python(7)

# NAME

physbuf-python - buffers, copies, rings and devices in Python

# SYNOPSIS

```
pip install .        # in the source directory, or from git+URL
```

```
import numpy, physbuf

with physbuf.open("1G") as buf:
    samples = numpy.frombuffer(buf, numpy.int16)
    physbuf.copy(gpu_tensor, buf)

with physbuf.attach("adc") as ring:
    for block in ring.blocks("1M"):
        process(block.array, block.position, block.skipped)
```

# DESCRIPTION

The package is a typed layer over the C library, whose pages give the details of each
call. It needs Python 3.11 or later. Importing it starts no CUDA, and imports neither
NumPy nor PyTorch. Only a host block's *array*, a ring's *dtype* and dtype= need NumPy.
Pools, heaps, mailboxes, and pitched and batched copies have no Python interface.

A size is an integer, or text such as "1M". A time is a *datetime* with a time zone, or
a *numpy.datetime64*, which is UTC. A timeout is in seconds, and *None* waits forever. A
call that waits or copies releases the GIL.

The wheel contains the library, with the features whose headers the build found: CUDA,
liburing for the addresses of pages, and libhugetlbfs, which is loaded on demand.
liburing (MIT licence) is linked statically, or with a warning dynamically if there is
no _liburing.a_. To make a missing feature an error, give pip
*--config-settings=setup-args=-Dcuda=enabled* or the like. A Meson build does not
install the package, but leaves it in _build/src/python_.

# READING A RING

*attach*(_name_) returns a *Ring*; see *physbuf-ring*(7). It has the first *header*, as
a mapping of text, and from that *dtype*, *channels*, *shape*, and a group's
*sample_size* in bytes and *group_samples*. *buffer* is its whole memory. *status*()
gives its position, state and readers, and *list_rings*() the same for every ring.
Closing a ring closes its readers. With timeout=, *attach*() waits for a living writer,
as *physbuf_ring_attach_wait*(3) does. The default, 0, also opens a ring whose stream
has ended.

_ring_.*blocks*(_size_) opens a holding reader at once, and returns it. It is an
iterator that ends with the stream. Without a size, it yields whole frames. Besides
dtype=, copy= and gpu=, which are described below, it takes:

lossy=True
	Do not hold the writer back.

start=_position_, start=_time_
	Seek first; see *physbuf_reader_seek*(3). 0 gives the oldest data, and a time
	gives the first sample at or after it.

many=_count_
	Join up to that many adjacent blocks, as far as they are ready, into one. With
	gpu=, at most half the depth is joined.

timeout=_seconds_
	Raise *TimeoutError* if a block takes longer. Reading can continue.

follow=True
	When the stream ends or its writer dies, read the next ring of that name from
	position 0. *restarted* is true for its first block. The data type may have
	changed, so go by each block's *header* and *array*; the block size is rounded
	down to whole samples. *lost* adds up over all the writers, but cannot count an
	outage, nor a stream that began and ended between two reads. *missed_streams*
	counts those, from the call of *blocks*() to the last restart or the close. It can be
	too low if 8,000 rings were created between reads. Such a reader has no *fileno*().

A reader's *read*(_timeout_) returns the next block, or *None* at the end. Without an
argument it uses the timeout given to *blocks*(), and an explicit *None* waits forever.
A reader also has *seek*(), *frame*(), *interrupt*(), *fileno*() and *close*(). It is
closed when nothing refers to it, such as after a *break*. Blocks do not keep it open.

## Blocks

A *Block* has *position*, *skipped*, *offset* and, when frames are read, *frame*. As
memory it is bytes. Its *array* has the shape (samples, channels) and the header's data
type. A complex integer or half is a record with the fields "real" and "imag". A packed
type is uint8, with a row for each group. If a stream ends inside a sample, only the
bytes include that part.

By default each block is a copy that has passed the overrun check, and it can be kept.
With 4 CPUs or more, a reader that is behind copies blocks of 512 KiB to 2 MiB several
at a time, and keeping one of those keeps up to 4 MiB. A block that failed the check is
left out, and counted in the next one's *skipped*. The reader's *lost* also counts what
was lost after the last block. Both include the device's drops, but no padding.

If a card exceeds its lead, the next read *raises OSError with EOVERFLOW*, once. Blocks
that were already returned may then be wrong. They lie in the exception's *size* bytes
from its *position*, and its *skipped* bytes have joined *lost*. Reading can continue.

A block's *header* and *time_ns* are those of its first sample, for as long as it is
kept. *time_ns* is *None* if the stream gives no time. Its *segments* cut it at each
header update. Each has *position*, *header*, *time_ns* and *rows*, a slice of the
array. A drop starts no segment, so it may lie inside a block whose *skipped* is not 0.
Where the header is unknown (see *physbuf_reader_header*(3)), its *stale* is true, and
it has only the keys that cannot change.

```
for part in block.segments:
    process(block.array[part.rows], part.header["frequency"])
```

## Unpacking

With dtype=, each block is converted as by *convert*() instead of copied. "float32"
gives complex64 for a complex type. The block size is rounded down to whole groups, and
*position* and *skipped* stay in the ring's bytes. Each segment's header gives the
defaults of levels= and, for floats, of zero= and scale=. If the stream uses one of
those defaults, a segment with a stale header is NaN, or 0 in an integer type.

With gpu=, the feed converts, with the defaults of the header at the position start=, or
else of the newest. Where they are different or unknown, a block's *array* raises
*ESTALE*. The default depth keeps the results within 512 MiB.

## In place

With copy=False, a block is the ring's own memory, and is read-only. The next read, the
reader's *release*() or its *close*() gives the block back, and *raises OSError with
ESTALE if it may have been overwritten*. Discard what was computed from it then. A
reader that is merely dropped cannot raise, so use *with* on a loop that may end early.
After the release the block stays mapped, but its contents change.

## On a GPU

```
for block in ring.blocks("1M", gpu=0):
    total += torch.from_dlpack(block.array).sum()
```

With gpu=, a feed copies each block to that GPU and checks it; see
*physbuf_feed_open*(3). A block's *array* is then a *GpuArray*, in which a complex
integer is a last axis of length 2. The default depth= gives 128 MiB, or 64 MiB with
stream=, within 4 to 256 blocks, or up to many= times that. If the program keeps them
all, a read fails with *ENOBUFS*.

A block may be used on any stream. Once nothing refers to it, its memory is reused only
after the work that every stream had queued at a later read. Freeing it queues nothing
and waits for nothing, so that is also safe during a graph capture.

With stream=, the feed waits only for that stream, so use every block on it alone. A
plain handle or an *ExternalStream* must stay valid until the reader is closed. Two
kinds of program need stream=:

- One with a resident kernel, whose work never ends. Its read would stall, and say why
  in its *TimeoutError*, or after 5 seconds in a *RuntimeWarning*.
- One that reads during a graph capture, in any thread. The read could fail with
  *EOPNOTSUPP*, and CUDA would then invalidate the capture. No block is lost.

# WRITING A RING

*create_ring*(_memory_, _name_) returns a *Writer*, which is also a *Ring*. _memory_ is
a *Buffer* or a spec. The keywords header (a mapping, or text), writer, lead, frames,
max_frame and group are those of *physbuf_ring_create_ex*(3). A *with* block that ends
normally finishes the stream. After an exception, or *close*() without *finish*(),
readers get *EOWNERDEAD*. Closing a writer leaves its own readers open, to read to the
end.

*write*(_src_, stream=, time_ns=, missing=, tag=, timeout=)
	Claim space, copy _src_ there and publish it, as one frame if the ring has
	frames. Its element type must agree with the ring's, as for *copy*(). A write
	that fails leaves no claim, and has published nothing unless it was split.

	Without frames, a write is split if it cannot wrap around the ring's end, or
	cannot fit beside a holding reader's unfinished block. Then the timeout applies
	to each piece, and an *OSError* has the bytes written in *characters_written*.

	With a _stream_, as for *copy*(), it waits only for space: the copy is queued,
	and is published once it has arrived; see *physbuf_ring_write_async*(3). The
	package keeps _src_ alive meanwhile, and the stream's later work may reuse it.

*flush*(_timeout_)
	Wait until those writes are published. A write without a stream, a claim, a
	publish, *drop*(), *pad*(), *drain*() and *finish*() do so first. They, or the
	next write, raise the error of a write that failed. *close*() waits too, but
	reports no such error, and Ctrl-C does not end that wait.

*claim*(_size_, _timeout_), *cancel*(_claim_), *publish*(_position_),
*publish_frame*(_position_, _size_, ...)
	Write in place, or have a card do so. A claim is a writable *Block*. *write*()
	fails with *EBUSY* while a claim is neither published nor cancelled.

*update*(_header_, position=, timeout=)
	Change those keys from _position_ on, by default where the next write starts. To
	know that, it flushes first, whatever the timeout. It makes the change even if it
	raises a write's error. *None* removes a key. Here and in *create_ring*(),
	*start_time* may be a time or "now". See *physbuf_ring_update*(3).

*drop*(_size_, estimate=False), *pad*(_size_)
	See *physbuf_ring_drop*(3).

*wait_readers*(_count_, _timeout_), *finish*(), *drain*(_timeout_), *fileno*()
	See *physbuf_ring_publish*(3).

*track*(_registers_, _offset_, rate=, bits=32, unit=, wrap=, poll=, be=False)
	Publish what a card's counter shows; see *physbuf_ring_track*(3). The ring needs
	writer="card". _registers_ is a *Buffer* or a slice, such as a BAR, and stays
	mapped until the writer is closed. _poll_ is in seconds, or text such as
	"250us". Sampling needs no GIL, so a busy interpreter does not delay it.

*watch*(_counter_)
	_counter_ is the 8 bytes of memory that hold a watched card's position, such as
	a slice of its BAR. It is not a function, as it is in C.

# BUFFERS

*open*(_spec_), *open_fd*(_fd_, _options_) and *wrap*(_array_, _options_) return a
*Buffer*; see *physbuf-spec*(7). *wrap*() keeps the array alive. *unlink*(_name_)
removes a name, and *list_buffers*() gives a dict from each name to its size.

A *Buffer* is a range of bytes. Host memory has the buffer protocol and DLPack, and GPU
memory has DLPack and *\_\_cuda_array_interface\_\_*. None of them copies. PyTorch
ignores DLPack's read-only flag, so exporting read-only memory through DLPack raises
*BufferError*, unless the consumer asks for a copy; NumPy's *frombuffer*() works.
_buf_[_a_:_b_] is a *Buffer* for a part of the memory, and assigning to a slice is
*copy*(). The members are:

*size*, *address*, *readonly*, *gpu*, *name*, *offset*
	*gpu* is *None* for host memory. *offset* is where a slice starts.

*source*, *held_size*, *page_size*, *node*, *flags*, *cache_type*, *cache_evidence*,
*cuda_state*
	See *physbuf_data*(3) and *physbuf_cache_type*(3).

*bus_extents*(_device_), *physical_extents*()
	A list of (_address_, _size_) that covers the buffer or the slice.

*sync_for_cpu*(_direction_), *sync_for_device*(_direction_)
	_direction_ is "bidirectional" (the default), "to_device" or "from_device".

*prepare*(_gpu_), *gpu_pointer*(_gpu_), *vfio_map*(_device_, _container_, _iova_),
*export_dmabuf*(), *host*
	As in C. *host* is *physbuf_host_pointer*(3), with the buffer protocol.

## Lifetime

*Memory stays mapped for as long as any array, slice, block or ring uses it.* *close*(),
or the end of a *with* block, makes only that object unusable. After
*numpy.ndarray*(buffer=) or a use of *\_\_cuda_array_interface\_\_*, the memory also
stays mapped until the *Buffer* object is freed, as those refer only to it.

A device has no reference to the memory that it writes. So after *bus_extents*(),
*physical_extents*(), *vfio_map*(), *export_dmabuf*() or *gpu_pointer*(), the memory
stays mapped until an explicit *close*() of the same slice, of the whole buffer, or for
a ring's *buffer* of the ring. *physbuf_close*(3) says when that is safe.

## Workers

A named buffer, or a slice of one, pickles by name. Forked and spawned processes map it
once for all its slices, and a worker of *multiprocessing* keeps that mapping for a
second or more. Using an unnamed buffer in another process raises an exception. A ring,
reader, file or device belongs to the process that opened it, so a worker calls
*attach*().

An array that a child inherits through *os.fork*() stays valid. It is shared with the
parent if the buffer is named, on hugetlb pages or a file's, and otherwise it is the
child's own copy. If the pages are pinned, the kernel makes that copy during the fork,
and the package issues a *RuntimeWarning*. The parent's pinned pages never move.

# COPIES

*copy*(_dst_, _src_, stream=None)
	Each side is any C-contiguous object with the buffer protocol, DLPack or
	*\_\_cuda_array_interface\_\_*. Their sizes in bytes must be equal; their shapes
	are not compared. A JAX array is immutable, so it can only be the source. The
	copy is complete on return. With a PyTorch or CuPy _stream_, or a handle, it is
	queued as by *physbuf_copy_async*(3), and the package keeps both arrays alive
	until a later copy or export finds that it has completed.

	Element types that disagree in kind, size or byte order raise *TypeError*. A
	complex or record type agrees with the type of its components. *bytes*, a
	*Buffer*, a *Block* and any uint8 array agree with anything, so view an array as
	uint8 to copy its bytes as they are.

*convert*(_dst_, _src_, _type_, zero=, scale=, levels=)
	Unpack _src_, which has samples of a _type_ such as "ri12_le", to fill _dst_
	with values of its own element type; see *physbuf_convert*(3). Either may be on
	a GPU. _levels_ is a sequence.

*explain*(_dst_, _src_)
	A *Report*, with *text*, *json* and *findings*. *None* means pageable memory.

*fill*(_dst_, _byte_), *set_thread_limit*(_threads_), *warm_up*(_gpu_)
	As in C.

*File*(_path_, _mode_)
	Transfers the same objects to and from a file or a descriptor, with *write*(),
	*readinto*(), *seek*(), *sync*(), *route* and *close*(). _mode_ is "r", "r+",
	"w", "w+", "x" or "a". See *physbuf_file_open*(3).

## Order on a GPU

Each copy, fill, file transfer, write to a ring and export follows the GPU work that is
queued on its memory. That work is:

- For any memory, the package's queued copies and writes of the same bytes, unless both
  only read.
- For another library's GPU array, what that library has queued on its current stream.
- For pinned memory that another library has, the current streams of PyTorch and CuPy.
- For a GPU *Buffer* or *Block* that was exported, those streams and each on which it
  was imported. Taking its *address* or *gpu_pointer*() counts as an export.

A copy or write with _stream_, and *from_dlpack*() of GPU memory, make that stream wait,
and return at once. Everything else waits in the calling thread. It waits for the whole
GPU if the memory was imported on a stream that may be gone by now: JAX's, an
*ExternalStream* that is no longer current, the stream= of a reader that is closed, or
the ninth of many. A resident kernel's work never ends, so take the arrays that the
program will need before it launches one.
*publish*() waits for the package's queued copies into what it publishes, and the
release of a block that is read in place waits for those out of it.

An array that was imported earlier is its library's own. To use it after a queued copy,
or on another stream, order the streams as that library requires. To overlap copies with
kernels on parts of one buffer, import it once, and copy slices of that array with the
copy's stream current.

# DEVICES

*Device*(_pci_) takes a PCI device, which under vfio-pci may reset it; see
*physbuf_device_open*(3). Descriptors, and starting and stopping the card, are the
program's. Stop the card, finish the ring, and close the device, in that order:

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

*bar*(_number_)
	A memory BAR, as an uncached *Buffer*. Each item of a *memoryview* that is cast
	to "B", "H", "I" or "Q" is read or written in one access of 8, 16, 32 or 64 bits.
	Slices and *copy*() promise no width, so do not use them for registers.

*map*(_buffer_), *close*()
	*map*() lets the device access the whole buffer, turns bus mastering on, and
	returns the (_address_, _size_) list of _buffer_, which may be a slice. The
	device and the memory then stay open, even if nothing refers to them, until
	*close*() or the end of a *with* block stops the DMA.

*irq*(_vector_)
	The device's own descriptor, which polls readable after that interrupt. Reading
	8 bytes clears an MSI. A legacy interrupt stays masked until the next *irq*().

# ERRORS

A failed call to the library raises *OSError*, with the errno, the library's message and
the usual subclass, such as *PermissionError* for a write to read-only memory.
*ValueError* is for a closed object, sizes that differ, or an array that is not
contiguous. *TypeError* is for an argument that is no array, an array of Python objects,
element types that disagree, or pickling an unnamed buffer. *BufferError* means that a
protocol cannot represent the memory.

Any thread, or a signal handler, may close any object at any time. A wait for a ring
then raises *ValueError*. Waits notice that, and Ctrl-C, within 50 ms. A copy or a file
transfer that has started runs to its end, also on a pipe.

An exception at any point, such as *KeyboardInterrupt*, leaves the object usable and its
counts right. The next read returns the block that an interrupted one had fetched. An
interrupted *claim*() is cancelled. An interrupted *write*() may have published its
data, and the *position* in *status*() tells. An interrupted file transfer may have
completed, so *seek*() before repeating it.

The package cannot protect a program in these cases:

- It passes an integer that is not a stream, or an invalid DLPack capsule.
- It writes to read-only memory through *torch.frombuffer*() or *torch.from_numpy*().
- It frees or resizes the storage of an array that is being copied or is wrapped.
- It replays a graph that captured a copy, after it has freed one of the arrays.
- It publishes a claim, or releases a block that is read in place, while work that
  another library has queued still uses it.
- A mapped file is truncated.
- A forked child uses an array of a mapping that the kernel does not pass on: a BAR, a
  GPU buffer's *host*, or a block that wraps around in a PFN mapping, such as reserved
  memory.

# SEE ALSO

*physbuf*(7), *physbuf-ring*(7), *physbuf-samples*(7), *physbuf-cuda*(7),
*physbuf-performance*(7). In the source,
_examples/plot.py_ draws a ring's spectrum or newest image, and
_examples/spectrometer.py_ writes spectra to a second ring.
