physbuf_reader_gpu_descriptor(3)

# NAME

physbuf_reader_gpu_descriptor - hand a ring's reader over to a resident kernel

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_reader_gpu_descriptor(struct physbuf_reader \**_reader_*, int* _gpu_*, void \*\**_descriptor_*);*

# DESCRIPTION

*physbuf_reader_gpu_descriptor*() prepares _reader_ for a resident (persistent) kernel
on CUDA device _gpu_, and returns a device pointer to pass to that kernel.
*physbuf-resident*(7) describes how the kernel then reads the blocks in place.

The reader keeps its block size, its mode, its position and its loss count. The call
initializes CUDA, and registers the ring's buffer and control block. The descriptor is
valid until the reader is closed or the GPU is reset.

The hand-over is permanent. From then on, acquiring on the CPU, seeking and opening a
feed fail with *-EBUSY*. *physbuf_reader_lost*(3) includes what the kernel has lost, and
*physbuf_reader_interrupt*(3) interrupts the kernel's acquire.

*physbuf_reader_close*(3) makes the kernel's acquire fail with *-ECANCELED*, and then
waits until *every* kernel on the GPU has exited. So stop other resident kernels first,
by finishing their streams or interrupting their readers.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3). After a failure
the CPU can still use the reader.

# ERRORS

*-EOPNOTSUPP*
	The ring is watched or tracked, has frames or needs cache synchronization; it
	has a lead, and _reader_ is not on the writer's own handle; its card has
	published without a claim; _reader_ was moved by time; its buffer is staged, is
	write-back with *cuda=io*, or is on another GPU; or the library was built
	without CUDA. Use *physbuf_feed_open*(3).

*-EBUSY*
	The reader holds a span, has a feed, or has been handed over already.

*-EINVAL*
	An argument is NULL.

*-ENOMEM*, *-EAGAIN*
	The memory or the thread cannot be created.

The function can also fail with the CUDA errors that *physbuf-cuda*(7) lists.

# VERSIONS

Since libphysbuf 1.1 (symbol version PHYSBUF_1.1).

# SEE ALSO

*physbuf_reader_open*(3), *physbuf-resident*(7)

_examples/resident.cu_ in the source is a complete program.
