physbuf(7)

# NAME

physbuf - DMA memory behind one handle, and the fastest copy to and from it

# DESCRIPTION

A card writes gigabytes a second into memory. The program has to get that
memory, tell the card where it is, and move the data on to a GPU or a disk. By
hand that is slow, since an *O_SYNC* mapping of _/dev/mem_ is uncached, and
dangerous, since a wrong address maps without an error. libphysbuf does it in a
few calls, and says why when something is slow.

```
cc capture.c $(pkg-config --cflags --libs physbuf)
```

The one header, _physbuf.h_, is C11 and C++, and needs no CUDA header. Kernels
that use a mailbox include _physbuf_mailbox.cuh_. A function that
returns *int* gives 0 or a negative errno, and *physbuf_error*(3) then has the
cause and the remedy. A new handle comes back through the first argument. A
timeout is in milliseconds, and -1 waits for ever.

# A TOUR

## 1. Choose the memory

*physbuf_open*(3) takes one string, the spec. Only that changes from one kind of
memory to the next, so put it in your configuration. *physbuf-spec*(7) has the
grammar.

[[ *If the card*
:[ *Open*
|  Is not there yet
:  1G
|  Takes a list of pages
:  huge:1G,near=0000:17:00.0
|  Is behind an IOMMU
:  1G, and map it through VFIO
|  Needs one long range
:  reserved:1G, or dax:/dev/dax0.0
|  Has a driver with a buffer
:  file:/dev/udmabuf0
|  Writes into the GPU
:  gpu:1G, and export a dma-buf

Reserved memory is set aside at boot: *physbuf reserve 1G* prints the parameter.
*physbuf doctor* says what this machine offers, and *physbuf info* _SPEC_ what a
spec gives. If the program already has a mapping, *physbuf_wrap*(3) makes a
buffer of it.

## 2. Tell the card where it is

*physbuf_bus_extent*(3) gives the address that a PCI device must use for a byte
of the buffer, and how much is contiguous from there. It holds until close. Add
*contiguous* to the spec for one extent, and *dma_bits=* if the card has fewer
than 64 address bits. Behind an IOMMU, call *physbuf_vfio_map*(3) first.

Put *physbuf_sync_for_device*(3) before each transfer and
*physbuf_sync_for_cpu*(3) after it. Where DMA is coherent, as on x86, they are
only a fence.

## 3. Move the data

*physbuf_copy*(3) replaces *memcpy*(3) and *cudaMemcpy*(). It takes plain
pointers, such as *physbuf_data*(3), and picks the route. *physbuf_prepare*(3)
pays a GPU's one-off costs beforehand. There are also *physbuf_copy_async*(3),
*physbuf_copy_2d*(3) and *physbuf_copy_batch_async*(3), and
*physbuf_file_write*(3) records any of the same memory to a disk.

The first function under *EXAMPLES* is these three steps.

## 4. Keep going

For a card that does not stop, make the buffer a ring with
*physbuf_ring_create*(3), and call *physbuf_ring_publish*(3) as the card moves
on. Each consumer, in this process or another, has a reader from
*physbuf_reader_open*(3). It acquires a block, uses it and releases it, and the
release says whether the card overwrote it meanwhile. The ring makes the sync calls itself.
No loss passes unnoticed; see *physbuf-ring*(7), and the second function under *EXAMPLES*.

*physbuf_feed_open*(3) brings a reader's blocks to a GPU ahead of the kernels.
For blocks that come back in any order there is *physbuf_pool_create*(3), and
for a kernel that answers within microseconds, *physbuf-mailbox*(7).

## 5. Find out why it is slow

*physbuf_explain*(3) reports a copy's route, what slows it and the remedy. So
does *physbuf why* _SPEC_, and for a running program that does not use the
library, *physbuf why --pid* _PID_. The usual cause is in *physbuf-uncached*(7),
and the rates to expect are in *physbuf-performance*(7).

## 6. Stop

*Stop the card first.* Then close feeds, readers, rings and pools, and last the
buffer, with *physbuf_close*(3).

A card does not stop when its program crashes. Without an IOMMU, only memory
that outlives the process is safe then: reserved, DAX, a driver's, or named huge
pages. In any other, the card corrupts whatever gets the pages next.
*physbuf_physical_extent*(3) has the details.

# PRIVILEGES

[[ *Source*
:[ *To open*
:[ *For its addresses*
|  A size, huge:, anon:
:  None
:  CAP_SYS_ADMIN, and a pin
|  reserved
:  Root, no lockdown
:  Nothing more
|  dax:
:  Access to the node
:  Root
|  file:, in memory
:  Access to the file
:  CAP_SYS_ADMIN, and a pin
|  file:, a PCI resource
:  Root, no lockdown
:  Nothing more
|  file:, UIO or u-dma-buf
:  Access to the node
:  Nothing more, as a rule
|  gpu:
:  Access to the GPU
:  It has none

For *reserved*, root means *CAP_SYS_RAWIO*, *CAP_SYS_ADMIN* and access to
_/dev/mem_. Secure Boot turns lockdown on. A pin takes io_uring, and
*CAP_IPC_LOCK* or room under *RLIMIT_MEMLOCK*. *contiguous* needs what addresses
need. Through VFIO they need no capability. Filling a huge-page pool takes root,
once.

Registering a mapping of _/dev/mem_ or a BAR with CUDA takes *CAP_SYS_ADMIN*.
Without that, copies are staged.

## Other users' data

*Reserved and DAX memory is not cleared*, at open or at close. It holds what the
last user or the card left there, and the next user sees yours.
*physbuf_fill*(3) clears it.

Named buffers and rings are private to their owner. A name cannot reach outside
its folder, and a link is not followed.

A spec can name any file or reservation, so a privileged program must not take
one from a user whom it does not trust.

# IN A PROCESS

The library never prints, exits or handles a signal, and does no work when it is
loaded. It starts no thread and no CUDA context until one is needed. Its
descriptors are close-on-exec. *dlclose*(3) leaves it in memory.

Every call is thread-safe, except using a handle while it is being closed. None
is safe in a signal handler.

*fork*(2) and *system*(3) leave the parent's buffers where they are. A child can
only query and close the handles that it inherits, and does not get the memory
that the library allocated. To share memory, open it in each process with
*name=*, or as a physical range with *nonexclusive*. A daemon opens its buffers
after it forks.

*physbuf-cuda*(7) covers contexts, resets, faults and resident kernels.

# LIMITS

[[ *What*
:[ *At most*
|  A spec
:  8,192 bytes
|  A name
:  64 bytes
|  A buffer
:  4 PiB; under 512 GiB for CUDA to register it
|  Open buffers
:  16,384; use a pool for small ones
|  Copies in a batch
:  16,777,216
|  Threads on one call
:  16
|  GPUs
:  64
|  Pinned memory of the library's own
:  114 MiB for each GPU
|  Holding readers of a ring
:  64

It needs Linux 5.14 or later, on x86-64 or arm64. GPU routes need an NVIDIA GPU
and driver 525 or later.

A build without an optional library refuses by name what needs it: libnuma for
*node=* and *near=*, liburing for the addresses of pages that can move,
libhugetlbfs for named huge pages, and the CUDA toolkit for GPUs.

# ENVIRONMENT

*PHYSBUF_THREADS*
	The most threads that share a copy; see *physbuf_set_thread_limit*(3).
	Privileged programs ignore it.

# UNTESTED ON HARDWARE

*No physical card has written through this library.* What concerns the kernel is
tested on real kernels under QEMU's emulation, which shows addresses, cache
types and errors, but no speeds. What concerns CUDA is tested on single Hopper
GPUs, in x86-64 virtual machines with no _/dev/mem_. Test the following on your
own hardware before you rely on it.

Reserved memory
	Tested under QEMU with a process outside as the card; not on a physical
	machine, or under UEFI. The spellings for GRUB are tested with its own
	parser, and those for other boot loaders are not. A reservation's node
	on a machine with several, and a kernel without CONFIG_DEVMEM, are
	tested only on made-up _/sys_ trees.

Reserved and DAX memory with a GPU
	Registering either, as ordinary or as I/O memory, the flushes of
	*cuda=io*, and a feed from such a ring. Staging is tested with ordinary
	memory, and with a BAR that the driver refuses to register.

GPUs
	Several GPUs, and copies between them. Families other than Hopper, and
	integrated GPUs. Drivers older than 580. A registration of 512 GiB or
	more.

A card and a GPU
	The dma-buf is exported, but no driver has imported it. Writes into GPU
	memory over PCIe, and a mailbox's card, are tested with the CPU in that
	role, through the GPU's BAR.

Uncached memory
	Rates are measured on a write-combining BAR, and not on RAM that is
	truly uncached. The types of _/dev/mem_, PCI and UIO mappings are
	checked under emulation, where all run at one speed.

DMA and IOMMUs
	Tested with an emulated card and an emulated Intel IOMMU. _dma-ranges_,
	VFIO's no-IOMMU mode and Xen are tested only on made-up _/sys_ trees.
	*physbuf_bus_extent*(3) names two cases that it does not handle at all.

Drivers' memory
	Device DAX, PCI resources, physical UIO maps and dma-buf are tested with
	emulated devices. u-dma-buf, with its cache types and its sync, and UIO
	maps of kernel pages are tested only against stand-ins for sysfs.

Huge pages and NUMA
	hugetlb pages are tested in an emulated x86-64 machine only, placement
	on two emulated nodes, and version 1 cgroups on a made-up tree.

Rings
	Overruns are tested with a process that writes a virtual machine's
	memory from outside. Sync is tested against a stand-in that records the
	ranges, and not on a board whose DMA is not coherent.

arm64
	It runs only under emulation, which has no cache to go stale and no
	fault for an unaligned access to Device memory; the accesses are traced
	instead. Kernels that let _/dev/mem_ map their own RAM are tested only
	against stand-ins. No speed is measured, and no GPU is used.

MPI
	_examples/mpi.c_ has not handed GPU memory to a CUDA-aware MPI, nor run
	across a network.

Findings
	Those about drivers and their cache types, links, what a GPU lacks, NUMA
	nodes beside a GPU, copies between or within GPUs and a missing gather
	kernel are checked against invented facts. The ranges of driver versions
	come from reading NVIDIA's open kernel modules. The estimates for
	uncached RAM and for the wrong node are rules of thumb.

# EXAMPLES

One capture, to a GPU:

```
#include <err.h>
#include <errno.h>
#include <physbuf.h>

void card_capture(uint64_t address, uint64_t size); /* returns when the DMA has ended */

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

	must(physbuf_sync_for_device(buf, 0, where.size, PHYSBUF_FROM_DEVICE));
	card_capture(where.address, where.size);
	must(physbuf_sync_for_cpu(buf, 0, where.size, PHYSBUF_FROM_DEVICE));

	must(physbuf_copy(on_gpu, physbuf_data(buf), physbuf_size(buf)));
	physbuf_close(buf);
}
```

A stream, to a file:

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

The source has whole programs in _examples/_. Start with _acquire.c_.

# SEE ALSO

*physbuf*(1), *physbuf-spec*(7), *physbuf-reserved*(7), *physbuf-hugepages*(7),
*physbuf-files*(7), *physbuf-cuda*(7), *physbuf-ring*(7), *physbuf-mailbox*(7),
*physbuf-uncached*(7), *physbuf-findings*(7), *physbuf-doctor*(7),
*physbuf-performance*(7)
