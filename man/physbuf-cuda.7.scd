physbuf-cuda(7)

# NAME

physbuf-cuda - GPU copy routes, registration, and use beside a program's own CUDA

# DESCRIPTION

The library uses the CUDA driver API, and links no CUDA runtime. It loads _libcuda.so.1_
when a GPU is first requested, or uses it once the application has loaded it. So one
build runs with and without a GPU, and a program needs no CUDA header or library to open
a *gpu:* buffer and copy to it. The application may use any version of the runtime, or
the driver API. Its pointers, streams and registrations work with the library, and
*cudaGetLastError*() is not affected.

A build without CUDA treats every pointer as host memory, so do not pass it a device
pointer. For *fork*(2), see *physbuf-threads*(7). Some calls deadlock beside a resident
(persistent) kernel; see *physbuf-resident*(7).

# ROUTES

*physbuf_explain*(3) reports a copy's route by these names. *physbuf-performance*(7)
gives their bandwidth, and the size thresholds between them.

*direct*
	The GPU's copy engine does the whole copy by DMA, at the link's bandwidth and
	with no CPU time. It serves registered buffers, the application's pinned memory,
	and copies between GPU memory. A copy is split at the end of a registration.

*staged*
	For any other host memory, threads fill or drain one pinned bounce buffer while
	the copy engine transfers another. Copies from several threads, and both ways,
	run concurrently. *physbuf_copy_async*(3) says when one blocks.

*driver*
	A copy of cached memory that is not registered uses the driver's staging, if it
	is tiny, or comes from a GPU and no worker can help in time.

*mapped*
	The CPU does a small copy to or from a *gpu:*_SIZE_*,mapped* buffer, through the
	GPU's BAR.

Staging pins up to 110 MiB for each GPU, and batches 16 MiB, until the process exits.

# REGISTRATION

Registering a host buffer, as *cudaHostRegister*() does, lets all GPUs access it by DMA.
The library does it at open if CUDA is initialized or the spec requires it, and
otherwise at *physbuf_prepare*(3), *physbuf_gpu_pointer*(3) or the first GPU copy.
Memory that is in no buffer is never registered; use *physbuf_wrap*(3). These modes are
tried in order:

. The application's own registration, if it covers any part of the buffer. It is never
  undone.
. Page-locked memory, for whatever the kernel can pin: pageable memory, huge pages,
  files in memory and device DAX.
. I/O memory (*cudaHostRegisterIoMemory*), for a PFN mapping such as _/dev/mem_ or a
  BAR. It needs a privilege; see *physbuf-deploy*(7). Some drivers lack it, which
  *physbuf doctor* detects, or reject the pages with error 801.
. No registration. Copies are staged. With *cuda=on* or *cuda=io*, the open fails
  instead.

*physbuf_cuda_state*(3) returns the mode in use, and *physbuf_explain*(3) says why a
faster one failed. From version 580, the driver registers less than 512 GiB at a time,
so open more than that as several buffers.

If a registration, or the loading of the gather kernel for batches, fails for a reason
that may pass, such as a lack of memory, later uses try again, ever more rarely.
*physbuf_prepare*(3) tries again after any failure, and copies after it do not.

On a GPU that uses the host's page tables, such as Grace Hopper, *registration does not
pin*, as *physbuf info* says. Copies are still direct, but pages may migrate. Never rely
on a registration to keep a card's addresses valid: *physbuf_bus_extent*(3) takes a pin
of its own.

## Write-back reserved memory

NVIDIA does not guarantee that I/O memory is coherent with the CPU's cache. So a
write-back mapping is not registered as I/O memory, and *copies of a reserved buffer are
staged*. That is safe and fast, but uses CPU time. Device DAX needs neither staging nor
cache flushes.

*cuda=io* registers such a buffer anyway. The library then flushes the CPU's cache
around its own copies, and a copy into the buffer blocks the caller. For any other GPU
access, the caller must flush the cache lines, with *clflush* on x86: before the GPU
reads or writes them, and again after it has written. *physbuf_sync_for_device*(3) does
not do that.

# CONTEXTS AND STREAMS

The library works in each GPU's primary context, as the runtime does, and retains it
until the process exits. Every call leaves the thread's current device and context
unchanged. Do not call the library from a stream's host function, where CUDA calls are
forbidden.

If a context that the application created is current for that GPU, copies are queued in
it, and a default stream means that context's. Each queued copy then also creates an
event and a stream, and batches do not use the gather kernel.

A copy runs on the GPU of its stream. With a default stream, that is the GPU whose
memory it accesses, or the destination's if both endpoints are GPU memory. A copy
between two GPUs on the NULL stream also waits for the source GPU's NULL stream. The
library does not enable peer access.

Memory that a pool, a heap or a feed gets back on a default stream waits for that stream
on every GPU that holds its buffer, or on which a copy of that buffer was queued. For a
pool and a heap it also waits on the current GPU.

GPU memory from *cuMemMap*(), such as PyTorch's expandable segments, is checked against
what is mapped, not against the reserved range. A copy may span adjacent mappings.

# GRAPHS

A CUDA graph can capture an asynchronous copy, 2D copy or batch on the *direct* route,
in any capture mode. A buffer is registered during the capture if need be. A batch
becomes one node for each copy. A graph holds no reference to a buffer:
*physbuf_close*(3) waits for replays that have been launched, but nothing stops a later
one, so destroy the graph first.

A graph could not replay the CPU's part of any other copy, nor the cache flushes of
*cuda=io*. Such a copy, or a batch with one, fails with *-EOPNOTSUPP*. Nothing is
queued, and the capture stays valid.

Another thread may capture a graph while the library is in use, even in global mode, as
PyTorch does. There are two exceptions. While a stream that was created without
*cudaStreamNonBlocking* is capturing, calls that use the legacy default stream fail with
*-EOPNOTSUPP*. And closing a buffer with queued copies invalidates a capture if the GPU
is out of memory.

# RESETS AND FAULTS

*cudaDeviceReset*() must not run while another thread is in the library. Host buffers
stay valid, and are registered again at their next use; repeat *physbuf_prepare*(3) and
*physbuf_gpu_pointer*(3). GPU buffers lose their memory, and calls on them fail with
*-ENODEV*. Close them before the reset or directly after it: once CUDA has reused an
address, a copy through the old pointer succeeds and accesses the new allocation.

After a kernel faults, or any other sticky error, CUDA is unusable until the program is
restarted. Copies to or from a GPU fail with *-EIO*, including those in progress. Host
buffers keep their contents, and *physbuf_close*(3) does not hang.

# ERRORS

When a CUDA call fails, the message includes the driver's name and number for the error.

- *-ENODEV*: there is no driver, it is too old or does not match its kernel module,
  there is no such GPU, or the GPU was reset.
- *-ENOMEM*: the host or the GPU is out of memory.
- *-EINVAL*: the driver rejects a value or a stream.
- *-EOPNOTSUPP*: the build, the GPU or its driver lacks the feature, or a graph cannot
  capture the call.
- *-EPERM*: a privilege is missing, or the process is a forked child.
- *-EIO*: a kernel has faulted, or the driver failed in any other way.

# SEE ALSO

*physbuf_copy*(3), *physbuf_copy_batch_async*(3), *physbuf_host_pointer*(3),
*physbuf*(7)
