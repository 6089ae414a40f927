physbuf(7)

# NAME

physbuf, libphysbuf - DMA memory behind one handle, and the fastest copy to and from it

# DESCRIPTION

A card (an FPGA, digitizer or camera) writes gigabytes a second into memory by
DMA. The program has to obtain that memory, give the card its address, and move
the data on to a GPU or a disk. Done by hand, that is often slow, because an
*O_SYNC* mapping of _/dev/mem_ is uncached. It is also dangerous, because a
wrong address maps without an error. libphysbuf does the job in a few calls, and
reports why a copy is slow.

```
cc capture.c $(pkg-config --cflags --libs physbuf)
```

The header, _physbuf.h_, is valid C11 and C++, and needs no CUDA header. CUDA
kernels include _physbuf_mailbox.cuh_ and _physbuf_ring.cuh_. A function that
returns *int* returns 0 or a negative errno, and *physbuf_error*(3) then gives
the cause and the remedy. A new handle is returned through the first argument.
Timeouts are in milliseconds: 0 does not wait, and -1 waits forever.

# OVERVIEW

## 1. Choose the memory

*physbuf_open*(3) takes one string, the spec. Only the spec changes from one
kind of memory to another, so put it in your configuration. *physbuf-spec*(7)
gives the syntax.

[[ *If the card*
:[ *Open*
|  Is not installed yet
:  1G
|  Takes a scatter-gather list
:  huge:1G,near=0000:17:00.0
|  Is behind an IOMMU
:  1G, and map it through VFIO
|  Needs one contiguous range
:  dax:/dev/physbuf-dax, or reserved:1G
|  Has a driver with a buffer
:  file:/dev/udmabuf0
|  Has a driver that imports a dma-buf
:  dmaheap:cma,size=64M
|  Writes into the GPU
:  gpu:1G, and export a dma-buf

Device DAX and reserved memory are set aside at boot, as *physbuf reserve 1G*
shows; see *physbuf-deploy*(7). *physbuf doctor* shows what this machine offers,
and *physbuf info* _SPEC_ shows what a spec opens. If the program already has a mapping,
*physbuf_wrap*(3) makes a buffer of it.

## 2. Give the card its address

*physbuf_bus_extent*(3) returns the DMA address that a PCI device must use for a
byte of the buffer, and how many bytes are contiguous from there. The address is
valid until close. Add *contiguous* to the spec to get a single extent, and
*dma_bits=* if the card has fewer than 64 address bits.

If no kernel driver runs the card, take it with *physbuf_device_open*(3), which gives
its registers and interrupts. Call *physbuf_device_map*(3) before asking for an
address. It maps the buffer in the IOMMU, if there is one, and lets the card do DMA.
A program with a VFIO container of its own calls *physbuf_vfio_map*(3) instead.

Call *physbuf_sync_for_device*(3) before each transfer, and
*physbuf_sync_for_cpu*(3) after it. Where DMA is cache-coherent, as on x86, they
are only a memory fence.

## 3. Move the data

*physbuf_copy*(3) replaces *memcpy*(3) and *cudaMemcpy*(). It takes plain
pointers, such as *physbuf_data*(3), and chooses the route. *physbuf_prepare*(3)
does a GPU's one-time setup in advance, and replaces *cudaHostRegister*(). There
are also *physbuf_copy_async*(3), *physbuf_copy_2d*(3) and
*physbuf_copy_batch_async*(3). *physbuf_gpu_pointer*(3) gives kernels zero-copy
access, and *physbuf_file_write*(3) records any of the same memory to a disk.

The first function under *EXAMPLES* shows these three steps.

## 4. Acquire continuously

For a card that does not stop, make the buffer a ring buffer with
*physbuf_ring_create*(3). The producer calls *physbuf_ring_publish*(3) as the
card advances. Each consumer, in this process or another, has a reader from
*physbuf_reader_open*(3). It acquires a block, uses it and releases it, and the
release reports whether the card overwrote the block meanwhile. The ring makes
the sync calls itself, and detects every loss. See *physbuf-ring*(7), and the
second function under *EXAMPLES*.

If the card has a counter, *physbuf_ring_track*(3) publishes from it. For a character
device, a camera or UDP packets, *physbuf capture* is the producer. See
*physbuf-capture*(7).

With *physbuf_ring_create_ex*(3), the stream describes its data type, rate and
frames. A consumer then needs only its name, for *physbuf_ring_attach*(3). The
commands *physbuf top*, *physbuf record* and *physbuf replay* monitor, record and
play such a stream.

*physbuf_feed_open*(3) prefetches a reader's blocks to a GPU while kernels run.
For blocks that are freed in any order, use *physbuf_pool_create*(3), and for
allocations of any size, *physbuf_heap_create*(3). For a
kernel that must answer with a latency of microseconds, see
*physbuf-resident*(7) and *physbuf-mailbox*(7).

## 5. Find out why a copy is slow

*physbuf_explain*(3) and *physbuf why* _SPEC_ report a copy's route, what slows
it and the remedy. *physbuf why --pid* _PID_ does the same for a running program
that does not use the library. *physbuf-uncached*(7) describes the usual cause,
and *physbuf-performance*(7) gives the bandwidth and latency to expect.

## 6. Stop

*Stop the card first.* Then close the handles, in any order. A ring, reader,
feed, pool, heap or mailbox keeps its buffer alive, a reader keeps its ring alive,
and a feed keeps its reader alive. The memory is unmapped when the last of them is
closed; see *physbuf_close*(3).

A card does not stop when its program crashes, unless a driver stops it, as
vfio-pci and uio_pci_generic do after *physbuf_device_map*(3). Otherwise only memory
that outlives the process is safe: reserved memory, DAX, a driver's buffer
or named huge pages. With any other memory, the card corrupts whatever uses the
pages next. *physbuf_physical_extent*(3) has the details.

# GLOSSARY

Bounce buffer, staged
	A staged copy passes through bounce buffers: pinned memory that the library
	owns, and that the CPU fills or drains.

Drop, padding
	A drop is bytes that the device lost before they reached a ring. Padding is
	the unused end of a frame's slot, and is no loss.

Extent
	A physically or bus-contiguous range: one segment of a scatter-gather list.

Feed
	A prefetch queue that copies a reader's blocks to a GPU.

Finding
	One diagnosis in a report, with a stable id, a cause and a remedy.

Frame, hole
	A part of a ring's stream with its own size and time, and the bytes between
	two frames that hold no valid data.

Holding reader, lossy reader
	A ring's consumer that applies back-pressure to the producer, and one that
	does not.

Lead
	The maximum number of bytes that a free-running card has in flight.

Pageable, pinned
	Pageable memory, such as that from *malloc*(3), can be swapped out or
	migrated. Pinned (page-locked) memory cannot, so a device can access it by
	DMA.

PFN mapping
	A mapping of raw page frames (*VM_PFNMAP*), such as _/dev/mem_ or a PCI BAR.
	The kernel cannot pin it.

Registered
	Made accessible to the GPU's DMA, as by *cudaHostRegister*(); see
	*physbuf-cuda*(7).

Resident kernel
	A persistent CUDA kernel, which keeps running and polls for work.

Route
	The method that the library chooses for a copy, such as direct or staged.

Source, spec
	A source is a kind of memory, such as *huge* or *dax*. A spec is the string
	that names a source and its options.

Span
	A range of a ring's stream that has been claimed for writing or acquired for
	reading.

Tracked card
	A free-running card whose counter the library samples, to publish its ring.

Watched card
	A free-running card with a byte counter that a ring's readers read.

# PRIVILEGES

[[ *Source*
:[ *To open*
:[ *To get its addresses*
|  A size, huge:, anon:
:  None
:  CAP_SYS_ADMIN, and pinning
|  reserved
:  Root, no lockdown
:  Nothing more
|  dax:
:  Access to the node
:  Root, or a udev rule
|  dmaheap:
:  Access to the node
:  Not available
|  file:, in memory
:  Access to the file
:  CAP_SYS_ADMIN, and pinning
|  file:, a PCI resource
:  Root, no lockdown
:  Nothing more
|  file:, UIO or u-dma-buf
:  Access to the node
:  Usually nothing more
|  gpu:
:  Access to the GPU
:  Not available

For *reserved*, root means *CAP_SYS_RAWIO*, *CAP_SYS_ADMIN* and access to
_/dev/mem_. Secure Boot turns lockdown on. Pinning needs io_uring, and either
*CAP_IPC_LOCK* or a large enough *RLIMIT_MEMLOCK*. *contiguous* needs the same
privileges as addresses do. Addresses that come from VFIO need no capability.
Adding pages to a hugetlb pool needs root, once.

Registering a mapping of _/dev/mem_ or a BAR with CUDA needs *CAP_SYS_ADMIN*.
Without it, copies are staged.

## Other users' data

*Reserved and DAX memory is not cleared*, at open or at close. It contains what
the last user or the card left there, and the next user sees your data.
*physbuf_fill*(3) clears it.

Named buffers are private to their owner, unless they have *group=*, and so are a
ring's header and positions; *physbuf_ring_attach*(3) says what that group can do. A
ring's data is only as private as its memory. *A DAX device or a file that a group can
open is never private*: each member can read it, and write it if its mode allows. A name cannot refer to a
file outside its directory, and the library does not follow links.

A spec can name any file or reservation, so a privileged program must not accept
a spec from an untrusted user.

# THREADS, SIGNALS AND FORK

The library never prints, exits or installs a signal handler, and does no work
when it is loaded. It creates no thread and no CUDA context until one is needed.
Its file descriptors are close-on-exec. *dlclose*(3) does not unload it.

Every call is thread-safe, within the limits under *ATTRIBUTES*.
*physbuf_set_thread_limit*(3) describes the worker threads. The library's
threads never keep a process alive: they end within a few seconds of the last of
the program's own.

*physbuf-cuda*(7) covers contexts, resets, faults and resident kernels.

## Cancellation

The cancellation points of *pthread_cancel*(3) are the calls that wait for a ring, a
feed, a pool or a mailbox, and file calls that can block on a pipe or the like. Each
function's *ATTRIBUTES* section says whether it is one, and when.

A wait notices a request within 50 ms. A call that need not wait does not look
for one, so a loop that is never idle needs *pthread_testcancel*(3). A cancelled
call has taken nothing, and its handle still works. Only a cancelled read or write
may have transferred some of its bytes.

Every other call completes, and leaves the request pending. The functions that
the program passes to the library run with cancellation disabled. No call is safe
under asynchronous cancellation.

## Fork

*fork*(2) and *system*(3) do not move the parent's pages. A child can only query
and close the handles that it inherits. It inherits neither the memory that the
library allocated or attached, nor the library's descriptors, even if another thread
was in the middle of a call. It does inherit the mapping of an open file, DAX or
reserved buffer, an exported dma-buf, and a descriptor in _/sys_ that a u-dma-buf
sync was using. To share memory, open it in each process with *name=*, or as a physical
range with *nonexclusive*. A daemon must open its buffers after it forks.

A fork of a large process can take seconds. Copies, and the calls on an open ring,
pool or mailbox, do not wait for it, and a large copy makes do with the workers that
exist. Calls that open, map or close something do wait. That includes a first GPU
copy without *physbuf_prepare*(3), and file transfers. The kernel also delays page
faults during a fork. A fork itself waits while another thread pins a buffer.

## Signals

Only *physbuf_reader_interrupt*(3) is async-signal-safe. A handler must not leave a
call by *longjmp*(3), or call *fork*(2) while it interrupts one. A signal by itself
neither fails a call with *-EINTR* nor ends a wait.

The library's threads block every signal except those of a fault: *SIGBUS*,
*SIGFPE*, *SIGILL*, *SIGSEGV*, *SIGSYS* and *SIGTRAP*. So a handler that repairs a
mapping works in a copy as it does in *memcpy*(3), but it may run on a worker, and
on several threads at once.

## Real-time and pinned threads

One caller's affinity, policy or nice value never governs the work of another; see
*physbuf_set_thread_limit*(3). Under *SCHED_FIFO* or *SCHED_RR*,
*physbuf_mailbox_receive*(3) lets a sender on the same CPU run.

The thread behind *physbuf_reader_fd*(3) or *physbuf_ring_fd*(3) runs on the same
CPUs as workers do. If the first caller is real-time, it runs one priority higher,
where *RLIMIT_RTPRIO* allows, so that polling the descriptor cannot starve it. So
get the descriptor on the thread that polls it, after setting its priority.

The library's locks do not inherit priority. Do not share a handle between a
real-time thread and one that it could starve.

## Stopped processes

Creating a named buffer, creating or removing a named ring, and a sync of some
u-dma-bufs take a lock that other processes share. A call waits as long as the
holder runs. After 8 seconds in which the holder was stopped, idle, or hidden in
another PID namespace, it fails with *-ETIMEDOUT*, and the message names the process.
A ring's close then leaves the name for the next writer to replace. Opening a
buffer or a ring that exists takes no lock.

# SYSTEM CALLS

The library works under these settings of *systemd.exec*(5):

```
SystemCallFilter=@system-service
SystemCallFilter=~@resources
```

[[ *Feature*
:[ *Notable system calls*
|  Buffers
:  mmap, mprotect, mremap, madvise, mlock2, memfd_create, getrusage
|  Names and locks
:  flock, fcntl, fallocate, linkat, rename, getrandom, fchown, getxattr
|  Threads and waits
:  clone3, futex, eventfd2, prctl, sched_getaffinity, getpriority
|  Pins and files
:  io_uring_setup, io_uring_register, io_uring_enter, statx
|  Cache types, nodes
:  process_vm_readv, get_mempolicy
|  Drivers, VFIO
:  ioctl, kcmp
|  *node=*, *near=*
:  mbind, from *@resources*, if there are several nodes

A process cannot read its seccomp filter, so under any filter the library does
without *mincore*(2) and *move_pages*(2). It then does not prefer the caller's NUMA
node, and a report gives no node for memory outside a buffer. It sets the affinity or
policy of a new thread only if the caller's differs from the main thread's. A program
that changes those for one thread must therefore leave *sched_setaffinity*(2) and
*sched_setscheduler*(2) allowed. If the whole process is real-time, so are its workers.

The CUDA driver makes system calls of its own, which are not covered here.

# LIMITS

[[ *Item*
:[ *Maximum*
|  A spec
:  8,192 bytes
|  A name
:  64 bytes
|  A buffer
:  4 PiB; under 512 GiB for CUDA to register it
|  A buffer, in a 32-bit process
:  1 GiB
|  Open buffers
:  16,384; use a heap or a pool for small ones
|  Copies in a batch
:  16,777,216
|  Threads for one call
:  16
|  GPUs
:  64
|  Pinned memory for the copy calls
:  114 MiB for each GPU
|  Holding readers of a ring
:  64
|  A ring's header
:  64 KiB
|  Frame records of a ring
:  4,194,304

The library runs on x86-64, arm64 and 32-bit ARMv7. Physical addresses, file
offsets and stream positions have 64 bits on all three. It needs glibc 2.28 or
later, or musl, and Linux 5.14 or later. On an older kernel, an open that
allocates pages or maps a file fails with *-EOPNOTSUPP*, and *physbuf doctor*
says why. GPU routes need an NVIDIA GPU, driver 525 or later, and glibc.

If an optional dependency was missing from the build, the features that need it
fail with a message that names it: liburing for the addresses of pages that can
migrate, libhugetlbfs for named huge pages, the CUDA toolkit for GPUs, and Vulkan's
headers for *mapped*.

# ENVIRONMENT

*PHYSBUF_THREADS*
	The maximum number of threads that share a copy; see
	*physbuf_set_thread_limit*(3). Privileged programs ignore it.

# ATTRIBUTES

Each function's page gives its thread safety in the terms of *attributes*(7). Threads
may share any handle. The remarks after MT-Safe mean this here:

*race:*_argument_
	No other thread may use that handle during the call. This applies to every call
	that closes or frees one, to *physbuf_feed_open*(3) and to *physbuf_file_route*(3).

*env*
	The call may read *PHYSBUF_THREADS*, or use code that reads the environment: the
	dynamic loader, the CUDA driver, Vulkan, libhugetlbfs or the user database.

*locale*
	The call may format text, such as an error message, as *printf*(3) does.

Unless its page says otherwise, a function is neither async-signal-safe (AS-Safe) nor a
cancellation point.

# UNTESTED ON HARDWARE

*No physical card has written through this library.* Kernel behaviour is tested
on real kernels under QEMU's emulation, which shows addresses, cache types and
errors, but not performance. CUDA behaviour is tested on single Hopper GPUs, in
x86-64 virtual machines with no _/dev/mem_. Test the following on your own
hardware before you rely on it.

Reserved memory
	It is tested under QEMU, with a process outside the guest simulating the
	card. It is not tested on a physical machine or under UEFI. Of the boot
	loaders, only GRUB's own parser is tested; see *physbuf-boot*(7).
	A reservation's node on a NUMA machine, and a kernel without
	CONFIG_DEVMEM, are tested only on synthetic _/sys_ trees.

Reserved and DAX memory with a GPU
	Registering either kind, and the cache flushes of *cuda=io*, are untested.
	Staged copies and feeds are tested with two PFN mappings that the driver
	fails to register: a BAR, and one write-back page.

GPUs
	These are untested: several GPUs and copies between them, families other
	than Hopper, integrated GPUs, drivers older than 580, and a registration of
	512 GiB or more.

A card and a GPU
	The dma-buf is exported, but no driver has imported it. A card's PCIe writes
	to GPU memory, and a card that uses a mailbox, are simulated by the CPU
	through the GPU's BAR. A resident kernel has read only rings that a CPU wrote.

Uncached memory
	Bandwidth is measured on a write-combining BAR, not on RAM that is truly
	uncached. The cache types of _/dev/mem_, PCI and UIO mappings are checked
	under emulation, where all types are equally fast.

DMA and IOMMUs
	They are tested with an emulated card and an emulated Intel IOMMU.
	_dma-ranges_, VFIO's no-IOMMU mode and Xen are tested only on synthetic
	_/sys_ trees. *physbuf_bus_extent*(3) describes two cases that the library
	does not handle at all.

Drivers' memory
	Device DAX, PCI resources, physical UIO maps and dma-buf are tested with
	emulated devices, and *dmaheap:* on the system heap. A CMA heap is untested,
	and no driver has imported a heap's buffer. u-dma-buf, including its cache
	types and its sync, and UIO maps of kernel pages are tested only against a
	mock sysfs.

NUMA and cgroups
	NUMA placement is tested only on two emulated nodes, and version 1 cgroups
	on a synthetic tree.

Rings
	Overruns are tested with a process that writes a virtual machine's memory
	from outside. Cache synchronization is tested against a mock that records
	the ranges, not on a board with non-coherent DMA.

Capture
	The device calls and counters are tested with emulated PCI cards, V4L2 with the
	kernel's vivid driver, and UDP on loopback. No vendor's DMA driver, camera or
	network card has been used.

arm64
	It is tested only under emulation, which has no cache that can go stale and
	no fault for an unaligned access to Device memory. The accesses are traced
	instead. Kernels that let _/dev/mem_ map their own RAM are tested only
	against mocks. Performance is not measured, and no GPU is used.

32-bit ARM
	It is tested only under emulation, on a kernel with LPAE. The cache types of
	reserved memory are checked against the guest's page tables.

Other GPUs
	Jetson, Grace Hopper, GPUs that cannot register host memory, and sticky
	errors other than a kernel's fault are tested only against a mock driver.

MPI
	_examples/mpi.c_ has not passed GPU memory to a CUDA-aware MPI, or run
	across a network.

Findings
	These findings are checked only against synthetic facts: those about drivers
	and their cache types, PCIe links, missing GPU features, a GPU's NUMA node,
	copies between or within GPUs, and a missing gather kernel. The ranges of
	driver versions come from reading NVIDIA's open kernel modules. The
	estimates for uncached RAM and for the wrong node are rules of thumb.

# EXAMPLES

Capture once, and copy the data to a GPU:

```
#include <err.h>
#include <errno.h>
#include <physbuf.h>

/* Returns when the DMA has ended. */
void card_capture(uint64_t address, uint64_t size);

static void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", physbuf_error());
}

void capture(void *on_gpu)
{
	struct physbuf_extent where;
	struct physbuf *buf;

	must(physbuf_open(&buf, "reserved:1G@0x1fc000000,contiguous"));
	must(physbuf_bus_extent(buf, "0000:17:00.0", 0, &where));
	must(physbuf_prepare(buf, 0));

	must(physbuf_sync_for_device(buf, 0, where.size,
		PHYSBUF_FROM_DEVICE));
	card_capture(where.address, where.size);
	must(physbuf_sync_for_cpu(buf, 0, where.size,
		PHYSBUF_FROM_DEVICE));

	must(physbuf_copy(on_gpu, physbuf_data(buf), physbuf_size(buf)));
	physbuf_close(buf);
}
```

Record a stream to a file:

```
void record(struct physbuf_reader *reader, struct physbuf_file *file)
{
	struct physbuf_span span;
	int ret;

	while ((ret = physbuf_reader_acquire(reader, &span, -1)) == 0) {
		if (span.skipped)
			errx(1, "the card overran the disk");
		must(physbuf_file_write(file, span.data, span.size, NULL));
		must(physbuf_reader_release(reader, &span));
	}
	if (ret != -ENODATA)
		must(ret);
	if (physbuf_reader_lost(reader))
		errx(1, "the end of the stream was lost");
}
```

The source has complete programs in _examples/_. Start with _acquire.c_.

# SEE ALSO

*physbuf*(1), *physbuf-recording*(5), *physbuf-boot*(7), *physbuf-capture*(7),
*physbuf-cuda*(7), *physbuf-cxx*(7), *physbuf-deploy*(7), *physbuf-doctor*(7), *physbuf-files*(7),
*physbuf-findings*(7), *physbuf-hugepages*(7), *physbuf-mailbox*(7),
*physbuf-performance*(7), *physbuf-python*(7), *physbuf-reserved*(7),
*physbuf-resident*(7), *physbuf-ring*(7), *physbuf-samples*(7), *physbuf-spec*(7),
*physbuf-uncached*(7)
