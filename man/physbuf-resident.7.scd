physbuf-resident(7)

# NAME

physbuf-resident - a resident GPU kernel as the reader of a ring buffer

# DESCRIPTION

A feed copies each block to the GPU, and the application then launches a kernel
for it. A resident (persistent) kernel avoids both: it polls the ring's control
block, and reads each block in place (zero-copy). Use it where a small block needs
an answer within microseconds. For throughput, use a feed.
*physbuf-performance*(7) compares their latencies.

The ring must be in a registered buffer, or in that GPU's memory. Open a reader
as usual, and hand it over with *physbuf_reader_gpu_descriptor*(3). The kernel
then follows the rules of *physbuf-ring*(7) for overruns, loss counts, holding
and the end of the stream. A writer that uses claims may be another process. A
free-running card outlives a writer that dies, and a kernel would learn of that too
late. So on a ring with a lead, open the reader on the writer's own handle.

Some calls deadlock while such a kernel runs; see RESIDENT KERNELS in
*physbuf-cuda*(7).

# DEVICE-SIDE INTERFACE

_physbuf_ring.cuh_ is header-only CUDA C++, for compute capability 7.0 and later.
One thread owns a *struct physbuf_gpu_reader*, and makes every call. Each returns
0 or a negative errno, and there is no message.

*int physbuf_gpu_reader_open(struct physbuf_gpu_reader \**_reader_*, void \**_descriptor_*);*
	Starts after the last span that was released, so a kernel can exit and be
	launched again. Spans that it had not released are delivered again. Only one
	kernel at a time may use a descriptor. Fails with *-EINVAL* if _descriptor_
	is not one, and *-EPROTONOSUPPORT* if it has another version.

*int physbuf_gpu_reader_acquire(struct physbuf_gpu_reader \**_reader_*, struct physbuf_span \**_span_*);*
	Waits for the next intact block. A reader may hold several spans.

*int physbuf_gpu_reader_poll(struct physbuf_gpu_reader \**_reader_*, struct physbuf_span \**_span_*);*
	The same, but fails with *-EAGAIN* instead of waiting.

*int physbuf_gpu_reader_release(struct physbuf_gpu_reader \**_reader_*, const struct physbuf_span \**_span_*);*
	Releases the oldest span, or fails with *-EINVAL* if _span_ is another.
	Fails with *-ESTALE* if the span may have been overwritten: discard what was
	computed from it. It adds the span's _skipped_, and the size of a stale span,
	to _reader_->lost and to *physbuf_reader_lost*(3).

Acquire and poll fail with these errors. They notice all but the last within about
a millisecond, so they may deliver more blocks first.

*-ENODATA*
	The stream was finished, and all of it has been delivered or counted as lost.

*-EOWNERDEAD*
	The same, but the writer died, closed without finishing, or was replaced.

*-EINTR*
	The host called *physbuf_reader_interrupt*(3). Nothing is lost.

*-ECANCELED*
	The reader is being closed, which waits for the kernel to exit.

*-EBADMSG*
	The control block is damaged.

```
__global__ void work(void *descriptor)
{
	__shared__ struct physbuf_span span;
	struct physbuf_gpu_reader reader;
	const bool leader = threadIdx.x == 0;
	int ret = 0;

	if (leader)
		ret = physbuf_gpu_reader_open(&reader, descriptor);
	for (;;) {
		if (leader && !ret)
			ret = physbuf_gpu_reader_acquire(&reader, &span);
		if (__syncthreads_or(ret))
			return;
		compute(span.data, span.size);
		__syncthreads();
		if (leader && !physbuf_gpu_reader_release(&reader, &span))
			send_result();
	}
}
```

## Memory ordering

The other threads of the block may read a span between the two barriers. They must
use ordinary loads. \_\_ldg() and *const \_\_restrict\_\_* pointers use a cache that
assumes that the data never changes, and may return an older block. A thread in
another block must synchronize with the owner at device scope, as a grid barrier
does, both before and after it reads.

Release checks for an overrun, which takes a round trip over PCIe. If the reader
holds and the writer uses only claims, no block can be overwritten while that
writer lives, so the kernel may answer first and release afterwards.

A writer to a ring in GPU memory must wait until its writes have arrived before it
publishes, as *physbuf_copy*(3) does. For a card's DMA, see WHAT CUDA DOES NOT
GUARANTEE in *physbuf-mailbox*(7).

## The monitor thread

A kernel cannot make system calls, so a thread of the library, *physbuf-monitor*,
wakes the writer and checks that it is alive. The thread also copies the kernel's
position and loss to the ring's status.

A writer may be asleep until the kernel releases a span. The thread polls for
that release at least once a millisecond, and more often while the writer keeps waiting.
After 50 ms without a block, it sleeps until the next one is published.

It checks a writer in another process with each poll if the reader holds, and otherwise
every 50 ms.

A kernel's acquire reports neither a drop nor an exceeded lead. The host counts both, so
*physbuf_reader_lost*(3) can be more than the kernel's _reader_->lost. The writer's
*physbuf_ring_publish*(3), which is in the same process, fails with *-EOVERFLOW*.

# LAYOUT

The descriptor is in pinned host memory. Version 1 consists of 8-byte words in the
machine's byte order. Addresses are the GPU's, and unused words are 0.

[[ *Offset*
:[ *Written by*
:[ *Content*
|  0
:  set-up
:  The letters PBGR, then the version in 4 bytes
|  8
:  set-up
:  The ring's size
|  16
:  set-up
:  The lead
|  24
:  set-up
:  The block size
|  32
:  set-up
:  The address of the ring's first byte
|  40
:  set-up
:  Where that byte follows the last in the mirror mapping; 0 if no block wraps around
|  48
:  set-up
:  The address of the published position in the control block
|  56
:  set-up
:  The address of the reader's slot there; 0 for a lossy reader
|  64
:  host
:  The number of interrupts
|  72
:  host
:  1 once the reader is being closed
|  128
:  kernel
:  The position up to which it has released
|  136
:  kernel
:  The bytes lost
|  144
:  kernel
:  The number of interrupts that it has reported

# VERSIONS

_physbuf_ring.cuh_ is new in libphysbuf 1.1.

# UNTESTED ON HARDWARE

See UNTESTED ON HARDWARE in *physbuf*(7).

# SEE ALSO

*physbuf_reader_gpu_descriptor*(3), *physbuf_host_pointer*(3),
*physbuf-mailbox*(7), *physbuf-performance*(7), *physbuf-ring*(7)
