physbuf-threads(7)

# NAME

physbuf-threads - threads, cancellation, fork, signals, real time and system calls

# DESCRIPTION

The library never prints, exits or installs a signal handler, and does no work when it
is loaded. It creates no thread and no CUDA context until one is needed. Its file
descriptors are close-on-exec, and *dlclose*(3) does not unload it.

Its threads never keep a process alive: they end within a few seconds of the last of the
program's own. They have these names:

```
physbuf-worker   shares copies; see physbuf_set_thread_limit(3)
physbuf-lane     runs a stream's asynchronous staged copies
physbuf-publish  serves physbuf_ring_write_async(3)
physbuf-poll     serves physbuf_reader_fd(3) or physbuf_ring_fd(3)
physbuf-track    serves physbuf_ring_track(3)
physbuf-watch    serves physbuf_ring_watch(3)
physbuf-monitor  serves a resident kernel's reader
physbuf-warm-up  serves physbuf_warm_up(3)
```

# THREAD SAFETY

Every function is thread-safe (MT-Safe), and threads may share any handle. The
exceptions are these calls, during which no other thread may use the handle:

- every call that closes or frees a handle;
- *physbuf_feed_open*(3) and *physbuf_reader_header*(3), for their reader;
- *physbuf_file_route*(3).

No other thread may call *exit*(3) while *physbuf_warm_up*(3) is at work. Do not change
the environment or the locale during a call (_env_ and _locale_ in *attributes*(7)). A
call may format text, and it may read the environment, itself or through the dynamic
loader, the CUDA driver, Vulkan, libhugetlbfs or the user database.

# CANCELLATION

These calls are cancellation points of *pthread_cancel*(3) while they wait:

- *physbuf_ring_claim*(3), *physbuf_ring_update*(3), *physbuf_ring_drain*(3),
  *physbuf_ring_write_async*(3), *physbuf_ring_flush*(3), *physbuf_ring_finish*(3),
  *physbuf_ring_wait_readers*(3) and *physbuf_ring_attach_wait*(3);
- *physbuf_reader_acquire*(3) and *physbuf_reader_acquire_many*(3);
- *physbuf_feed_acquire*(3) and *physbuf_feed_acquire_many*(3), but not for a copy;
- *physbuf_pool_get*(3) and *physbuf_mailbox_receive*(3);
- *physbuf_file_open*(3) on a FIFO; and *physbuf_file_write*(3), *physbuf_file_read*(3)
  and *physbuf_file_read_some*(3) on a pipe, a socket or a character device.

A wait notices a request within 50 ms. A call that need not wait does not look for one,
so a loop that is never idle needs *pthread_testcancel*(3). A cancelled call has taken
nothing, and its handle still works. Only a read or write may have moved some bytes, and
a cancelled update is like one that timed out.

Every other call completes, and leaves the request pending. The functions that the
program passes to the library run with cancellation disabled. No call is safe under
asynchronous cancellation.

# FORK

*fork*(2) and *system*(3) do not move the parent's pages. A child can only query and
close the handles that it inherits, which does not affect the parent; other calls on
them fail with *-EPERM*. A converter stays usable. *A daemon must open its buffers after
it forks.* To share memory, open it in each process, with *name=* or as a physical range
with *nonexclusive*.

A child inherits neither the library's descriptors and locks, even if another thread was
in the middle of a call, nor the memory that the library allocated or attached; but see
*physbuf_set_inherit*(3). It does inherit the mapping of an open file, DAX or reserved
buffer, an exported dma-buf, and a descriptor in _/sys_ that a u-dma-buf sync was using.

CUDA does not work in the child of a process that has initialized it. There, any call
that needs the GPU fails with *-EPERM*, but the child can open and copy host memory. To
use a GPU in both, fork before either initializes CUDA, or call *exec*(3) in the child.

A fork of a large process can take seconds, and the kernel delays page faults meanwhile.
Calls that open, map or close something wait for it, including file transfers and a
first GPU copy without *physbuf_prepare*(3). Other copies do not, and make do with the
workers that exist. Nor do the calls on an open ring, pool or mailbox, unless they start
a thread. A fork itself waits while another thread pins a buffer.

# SIGNALS

Only *physbuf_reader_interrupt*(3) is async-signal-safe. A handler must not leave a call
by *longjmp*(3), or call *fork*(2) while it interrupts one. A signal by itself neither
fails a call with *-EINTR* nor ends a wait.

The library's threads block every signal except those of a fault: *SIGBUS*, *SIGFPE*,
*SIGILL*, *SIGSEGV*, *SIGSYS* and *SIGTRAP*. So a handler that repairs a mapping works
in a copy as it does in *memcpy*(3), but it may run on a worker, and on several at once.

## Stopped processes

Creating a named buffer, creating or removing a named ring, and a sync of some
u-dma-bufs take a lock that other processes share; opening what exists takes none. A
call waits as long as the holder runs. After 8 seconds in which the holder was stopped,
idle, or hidden in another PID namespace, it fails with *-ETIMEDOUT*, and the message
names the process. A ring's close then leaves the name for the next writer to replace.

# REAL TIME

One caller's affinity, policy or nice value never governs the work of another; see
*physbuf_set_thread_limit*(3). Under *SCHED_FIFO* or *SCHED_RR*,
*physbuf_mailbox_receive*(3) lets a sender on the same CPU run.

The _poll_, _publish_, _track_, _watch_ and _monitor_ threads run where workers do.
If the caller that starts one is real-time, it runs one priority higher, where
*RLIMIT_RTPRIO* allows, so that the caller cannot starve it. So get a descriptor on the
thread that polls it, after setting its priority.

The library's locks do not inherit priority. Do not share a handle between a real-time
thread and one that it could starve.

# SYSTEM CALLS

The library works under *SystemCallFilter=@system-service* of *systemd.exec*(5), and
also without *@resources*. The CUDA driver's own system calls are not covered here.
These are the notable ones:

- Buffers: mmap, mprotect, mremap, madvise, mlock2, memfd_create, getrusage
- Names and locks: flock, fcntl, fallocate, linkat, rename, getrandom, fchown, getxattr
- Threads and waits: clone3, futex, eventfd2, prctl, sched_getaffinity, getpriority
- Pins and files: io_uring_setup, io_uring_register, io_uring_enter, statx
- Cache types and nodes: process_vm_readv, get_mempolicy
- Drivers and VFIO: ioctl, kcmp

Two uses need *@resources*. *node=* and *near=* call *mbind*(2) if there are several
nodes. If a caller's affinity or policy differs from the main thread's, the library
calls *sched_setaffinity*(2) and *sched_setscheduler*(2) for the threads that it starts.

A process cannot read its seccomp filter, so under any filter the library does without
*mincore*(2) and *move_pages*(2). It then does not prefer the caller's NUMA node, and a
report gives no node for memory outside a buffer. Nor does it change a policy that the
caller shares with the main thread, so a real-time process then has real-time workers.

# SEE ALSO

*physbuf-cuda*(7), *physbuf-deploy*(7), *physbuf*(7), *attributes*(7), *pthreads*(7)
