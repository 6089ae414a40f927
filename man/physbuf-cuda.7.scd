physbuf-cuda(7)

# NAME

physbuf-cuda - how libphysbuf works with a GPU, and beside an application's own CUDA

# DESCRIPTION

The library calls NVIDIA's driver directly, and links no CUDA runtime. It loads
_libcuda.so.1_, version 525 or later, when a GPU is first asked for, or notices
that the application has. So:

- One build runs on machines with and without a GPU.
- A program needs no CUDA header or library to open a *gpu:* buffer and copy to
  it.
- The application may use any version of the runtime, or the driver API. Its
  pointers, streams and registrations work here, and *cudaGetLastError*() is
  left alone.
- A program that never touches a GPU never starts CUDA.

In a library that was built without CUDA, a request for a GPU is *-EOPNOTSUPP*,
and every pointer is taken for host memory. Do not give it a device pointer.

# ROUTES

*physbuf_explain*(3) gives a copy's route by these names.
*physbuf-performance*(7) has their rates.

*direct*
	The GPU's copy engine does it all, at the link's rate and with no CPU
	time. This is for registered buffers, the application's pinned memory,
	and GPU memory on both sides. A copy that runs out of one registration
	is split there.

*staged*
	For any other host memory. Threads fill or drain pinned chunks while the
	copy engine moves the others. Uncached memory is read with wide
	streaming loads, but no route makes it fast: the cure is a cached
	mapping.

*driver*
	A copy to a GPU of less than 2 MiB, from cached memory that is not
	registered, is left to the driver's own staging.

Only *direct* is sure to return at once from *physbuf_copy_async*(3). Small
pieces of a batch go to a kernel; see *physbuf_copy_batch_async*(3).

Staging pins up to 98 MiB for each GPU, and batches 16 MiB, whatever the size of
the copies. That is kept until the process ends. Copies from several threads,
and in both directions, run at once.

# REGISTRATION

A host buffer is registered once, for all GPUs: at open if CUDA is running or
the spec demands it, else at *physbuf_prepare*(3), *physbuf_gpu_pointer*(3) or
its first GPU copy. Memory that is in no buffer is never registered;
*physbuf_wrap*(3) makes it one. The library takes the first of these that works:

. The application's own registration, if some of the buffer has one. It is
  borrowed, and never undone.
. As ordinary memory. This is for whatever the kernel can pin: huge and ordinary
  pages, files in memory and device DAX.
. As I/O memory, for a mapping of raw frames, such as _/dev/mem_ or a BAR. This
  needs *CAP_SYS_ADMIN*, or the nvidia module's
  *NVreg_RegistryDwords="PeerMappingOverride=1"*. Some drivers cannot do it on
  Linux 6.12 and later; *physbuf doctor* says which.
. None. Copies are staged, or with *cuda=on* or *cuda=io* the open fails.

*physbuf_cuda_state*(3) gives the rung, and *physbuf_explain*(3) why the higher
ones failed. A refusal is remembered, and not tried again until the GPU is
reset. From version 580 the driver takes less than 512 GiB in one registration,
so open more than that as several buffers.

## Write-back reserved memory

NVIDIA does not promise that I/O memory is coherent with the CPU's cache. So a
write-back mapping skips the third rung, and *a reserved buffer is staged by
default*. That is safe and fast, but takes CPU time. Device DAX is reserved
memory that needs neither staging nor flushes.

With *cuda=io* such a buffer is registered. The library then flushes the CPU's
cache around its own copies, and a copy into the buffer makes the caller wait.
Around any other GPU access the caller flushes the lines, with *clflush* on x86:
before the GPU reads or writes them, and again after it has written.
*physbuf_sync_for_device*(3) does not do that.

# CONTEXTS AND STREAMS

The library works in each GPU's primary context, which is the one that the
runtime uses, and holds it until the process ends. Every call leaves the
thread's current device and context as they were.

A copy runs on the GPU of its stream. With a default stream, that is the GPU
whose memory it touches, or the destination's if both sides are GPU memory. A
copy between two GPUs on the NULL stream also waits for the source's. The
library does not enable peer access.

If a context that the application made itself is current for that GPU, copies
are queued in it, and a default stream means that context's. Each queued copy
then also makes an event and a stream, and batches go without their kernel.

A stream that is capturing a graph is refused, since a graph could not replay
the CPU's part of a copy. Prepare the buffer, check that it is registered, and
capture *cudaMemcpyAsync*() instead.

Do not call the library from a stream's host function, where CUDA forbids its
own calls.

# RESIDENT KERNELS

Some CUDA calls wait until every kernel on the GPU has ended, which one that
polls for work never does. Beside such a kernel:

. Open and prepare every buffer before launching it.
. Launch it on a stream made with *cudaStreamNonBlocking*, as *physbuf_copy*(3)
  waits for the legacy default stream.
. Copy only between the GPU and prepared buffers.
. Stop it before closing any buffer that CUDA knows.

# RESET

*cudaDeviceReset*() must not run while another thread is in the library.
Afterwards:

- Host buffers are still valid, and register again at their next use. Prepare
  them again, and ask again for their *physbuf_gpu_pointer*(3).
- GPU buffers have lost their memory. Calls on them give *-ENODEV*, and they
  still have to be closed.

CUDA gives a dead buffer's addresses to new allocations, and a copy sees only
addresses. Once that has happened, a copy through the old pointer succeeds and
reaches the new allocation. So close GPU buffers before a reset, or straight
after it.

# FAULTS

After a kernel faults, CUDA is unusable until the program is restarted. Copies
with a GPU side, those in progress too, fail with *-EIO*. Host buffers keep
their contents, and *physbuf_close*(3) returns.

# FORK

CUDA does not work in the child of a process that has started it. The library
makes no CUDA call there, and whatever needs the GPU is *-EPERM*. The child can
query and close the handles that it inherited, open host buffers of its own, and
copy host memory. The parent is not affected.

To use a GPU in both, fork before either starts CUDA, or *exec*(3).

# ERRORS

The message of a failed CUDA call has the driver's name and number for the
error.

*-ENODEV*
	There is no driver, it is too old or does not match its kernel module,
	there is no such GPU, or the GPU was reset.

*-ENOMEM*
	Host or GPU memory ran out.

*-EINVAL*
	The driver rejects a value or a stream.

*-EOPNOTSUPP*
	The GPU or its driver lacks the feature, or a stream is capturing.

*-EPERM*
	A privilege is missing, or the process is a forked child.

*-EIO*
	A kernel has faulted, or the driver failed in any other way.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# SEE ALSO

*physbuf_copy*(3), *physbuf_gpu_pointer*(3), *physbuf_prepare*(3),
*physbuf-performance*(7), *physbuf-spec*(7), *physbuf*(7)
