physbuf-cuda(7)

# NAME

physbuf-cuda - GPU copy routes, host memory registration, and use alongside an application's own CUDA

# DESCRIPTION

The library uses the CUDA driver API, and links no CUDA runtime. It loads
_libcuda.so.1_, version 525 or later, when a GPU is first requested, or uses it
when the application has loaded it. As a result:

- One build runs on machines with and without a GPU.
- A program needs no CUDA header or library to open a *gpu:* buffer and copy to it.
- The application may use any version of the runtime, or the driver API. Its
  pointers, streams and registrations work with the library, and
  *cudaGetLastError*() is not affected.
- A program that never uses a GPU never initializes CUDA.

If the library was built without CUDA, a request for a GPU fails with
*-EOPNOTSUPP*, and every pointer is treated as host memory. Do not pass a device
pointer to such a build.

# ROUTES

*physbuf_explain*(3) reports a copy's route by these names.
*physbuf-performance*(7) gives their bandwidth, and the size thresholds between them.

*direct*
	The GPU's copy engine does the whole copy by DMA, at the PCIe link's
	bandwidth and with no CPU time. This route is for registered buffers, the
	application's pinned (page-locked) memory, and copies between GPU memory. A
	copy that crosses the end of a registration is split there.

*staged*
	This route is for any other host memory, such as pageable memory. Threads
	fill or drain one pinned bounce buffer while the copy engine transfers
	another. Uncached memory is read with wide streaming loads, but no route
	makes it fast. The fix for that is a cached mapping.

*driver*
	A small copy to a GPU, from cached memory that is not
	registered, uses the driver's own staging.

*mapped*
	The CPU does a small copy to or from a *gpu:*_SIZE_*,mapped* buffer itself,
	through the GPU's BAR. See *physbuf_host_pointer*(3).

*physbuf_copy_async*(3) is guaranteed to return at once only on the *direct*
route. A gather kernel does the small copies of a batch; see
*physbuf_copy_batch_async*(3).

Staging pins up to 98 MiB for each GPU, and batches pin 16 MiB, whatever the
size of the copies. That memory is kept until the process exits. On a GPU that
cannot register host memory, it comes from *cuMemHostAlloc*(). Copies from
several threads, and in both directions, run concurrently.

# REGISTRATION

Registering a host buffer lets the GPU access it by DMA. The library does this
with the driver API's equivalent of *cudaHostRegister*(), once for all GPUs. It
registers a buffer at open if CUDA is initialized or the spec requires it.
Otherwise it does so at *physbuf_prepare*(3), *physbuf_gpu_pointer*(3) or the
buffer's first GPU copy. Memory that is in no buffer is never registered; use
*physbuf_wrap*(3) to make it a buffer. The library tries these registration
modes in order, and falls back to the next when one fails:

. The application's own registration, if it covers any part of the buffer. The
  library uses it, and never undoes it.
. Page-locked memory. This works for whatever the kernel can pin: pageable
  memory, huge pages, files in memory and device DAX.
. I/O memory (*cudaHostRegisterIoMemory*). This is for a PFN mapping
  (*VM_PFNMAP*), such as _/dev/mem_ or a BAR. It needs *CAP_SYS_ADMIN*, or the
  nvidia module's *NVreg_RegistryDwords="PeerMappingOverride=1"*. Some drivers
  do not support it on Linux 6.12 and later; *physbuf doctor* detects them.
  The driver may also reject the pages themselves, with error 801. If the
  mapping is known to be RAM, the library first reads a byte of each page,
  because some drivers map their pages only on demand.
. No registration. Copies are staged. With *cuda=on* or *cuda=io*, the open
  fails instead.

*physbuf_cuda_state*(3) returns the registration mode in use.
*physbuf_explain*(3) says why a faster mode failed. From version 580, the
driver accepts less than 512 GiB in one registration, so open more than that as
several buffers.

If a registration, or the loading of the gather kernel, fails for a reason that
may pass, such as a lack of memory, the next use tries again, and further
attempts become ever rarer. *physbuf_prepare*(3) tries again after any failure, and
copies after it do not.

On a GPU that uses the host's page tables, such as Grace Hopper, *registration
does not pin*. Copies are still direct, but the kernel may migrate the pages.
*physbuf info* says so. Never rely on a registration to keep a card's addresses
valid: *physbuf_bus_extent*(3) takes a pin of its own.

## Write-back reserved memory

NVIDIA does not guarantee that I/O memory is coherent with the CPU's cache. The
library therefore does not register a write-back mapping as I/O memory, and
*copies of a reserved buffer are staged by default*. That is safe and fast, but
uses CPU time. Device DAX provides reserved memory that needs neither staging
nor cache flushes.

With *cuda=io*, such a buffer is registered as I/O memory. The library then
flushes the CPU's cache around its own copies, and a copy into the buffer blocks
the caller. For any other GPU access, the caller must flush the cache lines,
with *clflush* on x86: before the GPU reads or writes them, and again after it
has written. *physbuf_sync_for_device*(3) does not do that.

# CONTEXTS AND STREAMS

The library works in each GPU's primary context, which is the one that the
runtime uses, and retains it until the process exits. Every call leaves the
thread's current device and context unchanged.

A copy runs on the GPU of its stream. With a default stream, that is the GPU
whose memory it accesses, or the destination's GPU if both endpoints are GPU
memory. A copy between two GPUs on the NULL stream also waits for the source
GPU's NULL stream. The library does not enable peer access.

Memory that a pool, a heap or a feed gets back on a default stream waits for that
stream on every GPU that holds its buffer, or on which a copy of that buffer was
queued. For a pool and a heap it also waits on the current GPU.

If a context that the application created is current for that GPU, copies are
queued in that context, and a default stream means that context's default
stream. Each queued copy then also creates an event and a stream, and batches do
not use the gather kernel.

GPU memory from *cuMemMap*(), such as PyTorch's expandable segments, is checked
against what is mapped, not against the reserved range. A copy may span adjacent
mappings.

Do not call the library from a stream's host function, where CUDA calls are
forbidden.

# GRAPHS

A CUDA graph can capture a copy on the *direct* route, from
*physbuf_copy_async*(3), *physbuf_copy_2d_async*(3) or
*physbuf_copy_batch_async*(3), in any capture mode. A buffer that is not registered
yet is registered during the capture. A batch becomes one node for each copy, and
does not use the gather kernel.

A graph could not replay the CPU's part of any other copy, nor the cache flushes of
*cuda=io*. Such a copy fails with *-EOPNOTSUPP*, as does a batch that contains one.
Nothing is queued, and the capture stays valid.

A graph holds no reference to a buffer. *physbuf_close*(3) waits for replays that
have been launched, but nothing stops a later one, so destroy the graph first.

Another thread may capture a graph while the library is in use, even in global
mode, as PyTorch does. The library allocates and waits in relaxed capture mode, so
its calls succeed and the capture stays valid. There are two exceptions. While a
stream that was created without *cudaStreamNonBlocking* is capturing, CUDA forbids
the legacy default stream, so calls that use it fail with *-EOPNOTSUPP*. And closing
a buffer with queued copies invalidates a capture if the GPU is out of memory.

# RESIDENT KERNELS

Some calls wait until every kernel on the GPU has exited, and so deadlock with a
resident (persistent) kernel that polls for work. Open and prepare every buffer
first. Launch the kernel on a stream created with *cudaStreamNonBlocking*, or the
legacy default stream waits for it, and so does *physbuf_copy*(3). Then, until it
has exited:

- Copy only between the GPU and prepared buffers. Open feeds work too.
- Do not prepare a buffer, or drop the last reference to a registered or GPU buffer.
  Close neither a feed nor another kernel's reader.
- Do not call *cudaFree*(), *cudaFreeHost*(), *cudaHostUnregister*() or
  *cudaDeviceSynchronize*().
- Do not launch a kernel for the first time, unless *cudaFuncGetAttributes*() has
  loaded it or *CUDA_MODULE_LOADING* is EAGER. Loading may wait for the GPU.

On a GPU that drives a display, a watchdog may kill a kernel after a few
seconds. A GPU that is shared with another process runs the kernel in time
slices, with milliseconds between them.

# RESET

*cudaDeviceReset*() must not run while another thread is in the library. After a
reset:

- Host buffers are still valid, and are registered again at their next use.
  Prepare them again, and call *physbuf_gpu_pointer*(3) again.
- GPU buffers have lost their memory. Calls on them fail with *-ENODEV*, but
  they must still be closed.

CUDA reuses a freed buffer's addresses for new allocations, and a copy sees only
addresses. Once an address has been reused, a copy through the old pointer
succeeds and accesses the new allocation. So close GPU buffers before a reset,
or directly after it.

# FAULTS

After a kernel faults, or any other sticky error, CUDA is unusable until the
program is restarted. Copies to or from a GPU fail with *-EIO*, including those
in progress. Host buffers keep their contents, and *physbuf_close*(3) does not hang.

# FORK

CUDA does not work in the child of a process that has initialized it. The
library makes no CUDA call in such a child, and any call that needs the GPU
fails with *-EPERM*. The child can query and close the handles that it
inherited, open its own host buffers, and copy host memory. The parent is not
affected.

To use a GPU in both processes, fork before either initializes CUDA, or call
*exec*(3) in the child.

# ERRORS

When a CUDA call fails, the message includes the driver's name and number for
the error.

*-ENODEV*
	There is no driver, the driver is too old or does not match its kernel
	module, there is no such GPU, or the GPU was reset.

*-ENOMEM*
	The host or the GPU is out of memory.

*-EINVAL*
	The driver rejects a value or a stream.

*-EOPNOTSUPP*
	The GPU or its driver lacks the feature, or a graph cannot capture the call.

*-EPERM*
	A privilege is missing, or the process is a forked child.

*-EIO*
	A kernel has faulted, or the driver failed in any other way.

# UNTESTED ON HARDWARE

See UNTESTED ON HARDWARE in *physbuf*(7).

# SEE ALSO

*physbuf_copy*(3), *physbuf_gpu_pointer*(3), *physbuf_prepare*(3),
*physbuf-performance*(7), *physbuf-resident*(7), *physbuf-spec*(7), *physbuf*(7)
