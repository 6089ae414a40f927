physbuf(7)

# NAME

physbuf, libphysbuf - carry a card's DMA stream to a GPU, a disk or the network

# DESCRIPTION

A card (an FPGA, digitizer or camera) writes gigabytes a second into memory. libphysbuf
provides that memory, makes it a ring buffer, and carries the stream on to any number of
readers. *Every byte is delivered intact or counted as lost.*

```
                        +--> your code   physbuf_reader_open(3)
card --DMA--> ring -----+--> a GPU       physbuf_feed_open(3)
                        +--> a disk      physbuf record
                        +--> network     physbuf send
```

*Start with physbuf-tutorial*(7), which takes each step, at first without a card. Many
cards need no code, only *physbuf*(1):

```
physbuf capture /dev/xdma0_c2h_0 adc &       # into the ring "adc"
physbuf record --wait adc shot &             # to SigMF files
physbuf send --wait adc tcp://10.0.0.1:5555  # to other machines
```

## From C

. *Open memory* with *physbuf_open*(3). One string names it, such as "huge:1G" or
  "dax:/dev/physbuf-dax", and nothing else in the program depends on its kind.
. *Give the card its address*, from *physbuf_bus_extent*(3). If no kernel driver runs
  the card, first take it with *physbuf_device_open*(3) and *physbuf_device_map*(3), or
  with your own VFIO container, call *physbuf_vfio_map*(3).
. *Make the memory a ring* with *physbuf_ring_create_ex*(3). As the card advances, call
  *physbuf_ring_publish*(3), or have *physbuf_ring_track*(3) follow its counter.
. *Read blocks* through *physbuf_reader_open*(3), or on a GPU through
  *physbuf_feed_open*(3). Another process gets the ring by name, from
  *physbuf_ring_attach*(3). *physbuf_convert*(3) unpacks samples on a CPU or a GPU.
. *Write a GPU's results* to a second ring with *physbuf_ring_write_async*(3), and wait
  for them with *physbuf_ring_flush*(3).
. *Stop the card*, and then close the handles; see *physbuf_close*(3).

A ring keeps the CPU's cache in step with the card. For a single transfer without one,
call *physbuf_sync_for_device*(3) before it and *physbuf_sync_for_cpu*(3) after it.
*physbuf_copy*(3) then replaces *memcpy*(3) and *cudaMemcpy*(), and chooses the fastest
route. *physbuf_copy_async*(3) queues a buffer's copy to or from a GPU, and as a rule
does not block even if the copy is staged. *physbuf_gpu_pointer*(3) gives kernels
zero-copy access, and *physbuf_file_write*(3) writes any memory to a disk.
*physbuf_wrap*(3) makes a buffer of an existing mapping, and *physbuf_pool_create*(3)
and *physbuf_heap_create*(3) divide one.

Build with the flags of *pkg-config --cflags --libs physbuf*. _physbuf.h_ is valid C11
and C++, and needs no CUDA header. A function that returns *int* returns 0 or a negative
errno, and *physbuf_error*(3) then gives the cause and the remedy. A new handle is
returned through the first argument. Timeouts are in milliseconds: 0 does not wait,
and -1 waits forever. *PHYSBUF_THREADS* in the environment limits the threads of a copy.

## Where to look

```
Building; optional features               physbuf-install(7)
Choosing memory; running without root     physbuf-deploy(7)
The string that names memory              physbuf-spec(7)
Huge pages, NUMA and named buffers        physbuf-hugepages(7)
Device DAX, BARs, UIO and dma-buf         physbuf-files(7)
Reserved RAM, through /dev/mem            physbuf-reserved(7)
Boot parameters                           physbuf-boot(7)

Getting a card, a camera or UDP in        physbuf-capture(7)
Writers, readers, overruns and loss       physbuf-ring(7)
Data types and packed samples             physbuf-samples(7)
GPUs                                      physbuf-cuda(7)
Unpacking samples on a CPU or a GPU       physbuf_convert(3)
Writing a ring from a GPU                 physbuf_ring_write_async(3)
A GPU's answer within microseconds        physbuf-resident(7)
Recordings                                physbuf-recording(5)
Other machines                            physbuf-network(7)

Python                                    physbuf-python(7)
C++ and CMake                             physbuf-cxx(7)
The command's JSON                        physbuf-json(7)
Threads, fork, signals and real time      physbuf-threads(7)

The bandwidth and latency to expect       physbuf-performance(7)
Why a copy is slow                        physbuf-findings(7)
What is wrong with a machine              physbuf-doctor(7)
```

# GLOSSARY

- *Bounce buffer*: the library's pinned memory, which the CPU fills or drains. A copy
  that passes through it is *staged*.
- *Drop*: bytes that the device lost before they reached a ring.
- *Extent*: a physically or bus-contiguous range; one segment of a scatter-gather list.
- *Feed*: a prefetch queue that copies a reader's blocks to a GPU.
- *Finding*: one diagnosis in a report, with a stable id, a cause and a remedy.
- *Frame*: a part of a stream with its own size and time. A *hole* is bytes between two
  frames that hold no valid data. *Padding*, the unused end of a slot, is no loss.
- *Holding reader*: one that applies back-pressure to the writer. A *lossy* one does
  not.
- *Lead*: the maximum number of bytes that a free-running card has in flight.
- *Pageable* memory, as from *malloc*(3), can be swapped out or migrated. *Pinned*
  (page-locked) memory cannot, so a device can access it by DMA.
- *PFN mapping*: one of raw page frames (VM_PFNMAP), such as _/dev/mem_ or a PCI BAR.
  The kernel cannot pin it.
- *Registered*: made accessible to the GPU's DMA, as by *cudaHostRegister*().
- *Resident kernel*: a persistent CUDA kernel, which keeps running and polls for work.
- *Route*: the method that the library chooses for a copy, such as direct or staged.
- *Span*: a range of a stream that is claimed for writing or acquired for reading.
- *Spec*: the string that names a *source*, which is a kind of memory, and its options.
- *Tracked card*: a free-running card whose counter the library samples and publishes.
- *Watched card*: a free-running card with a byte counter that a ring's readers read.

# LIMITS

```
A spec                         8,192 bytes, and a path in it 4,095
A name                         64 bytes
A buffer                       4 PiB, or 1 GiB in a 32-bit process
A buffer that CUDA registers   less than 512 GiB
Open buffers                   16,384; for more, use a heap or pool
Copies in a batch              16,777,216
Threads for one call           16
GPUs                           64
Pinned memory for copy calls   116 MiB for each GPU
Holding readers of a ring      64
A ring's header                64 KiB
Frame records of a ring        4,194,304
```

The library runs on x86-64, arm64 and 32-bit ARMv7. Physical addresses, file offsets and
stream positions have 64 bits on all three. It needs glibc 2.28 or later, or musl, and
Linux 5.14 or later. On an older kernel, an open that allocates pages or maps a file
fails with *-EOPNOTSUPP*. GPU routes need an NVIDIA GPU, driver 525 or later, and glibc.

# UNTESTED ON HARDWARE

*No physical card has written through this library.* Kernel behaviour is tested on real
kernels under QEMU's emulation, which shows addresses, cache types and errors, but not
performance. CUDA is tested on single Hopper GPUs, in x86-64 virtual machines with no
_/dev/mem_. Test the following on your own hardware before you rely on it.

Cards and capture
	DMA, registers, interrupts and counters are tested with emulated PCI cards and
	an emulated Intel IOMMU, and overruns with a process that writes a guest's
	memory from outside. Character devices are tested with CUSE, and V4L2 with the
	vivid driver, whose answers were altered for compressed and packed formats and
	wrong sequence numbers. No camera or vendor's driver (XDMA, QDMA, LitePCIe,
	SLAC's) has been used. *physbuf-samples*(7) marks the layouts that were only
	read from a manual or source code.

Networks
	UDP, *physbuf send* and *physbuf receive* have used no network card, only
	loopback and network namespaces. _examples/mpi.c_ has not crossed a network, or
	passed GPU memory to a CUDA-aware MPI.

Reserved memory and its set-up
	These are tested under QEMU, not on a physical machine or under UEFI. GRUB's
	files are tested against dash, bash and GRUB's own parser. BLS entries,
	systemd-boot, extlinux, TuneD, grubby and rpm-ostree are not tested against the
	real programs, though the command lines of their edits are booted.
	*physbuf-deploy*(7) is tested with systemd and udev, except for the service with
	a GPU or huge pages, the container, and the set-up on arm64.

Drivers' memory
	Device DAX, PCI resources, physical UIO maps and dma-buf are tested with
	emulated devices, and *dmaheap:* on the system heap, but not on a CMA heap. No
	driver has imported a heap's or a GPU's dma-buf.

GPUs
	These are untested: several GPUs, families other than Hopper, integrated GPUs,
	drivers older than 580, a driver that cannot make a stream wait on a word, a
	registration of 512 GiB or more, registering reserved or DAX memory, and the
	cache flushes of *cuda=io*. Staging is tested with two PFN mappings that the
	driver fails to register: a BAR, and one write-back page. The CPU simulates a
	card's writes to GPU memory and to a mailbox, through the GPU's BAR. A resident
	kernel has read only rings that a CPU wrote.

CPUs
	ARM is tested only under emulation, with no GPU and no timing. There no cache
	goes stale and no unaligned access to Device memory faults, so arm64's accesses
	are traced. 32-bit ARM is tested on a kernel with LPAE, and its cache types
	against the page tables. The NEON conversion routine has not run on hardware,
	nor has the eviction of bounce buffers' cache lines with CLFLUSHOPT, on x86 CPUs
	without CLDEMOTE. Uncached bandwidth is measured on a write-combining BAR, not
	on RAM that is truly uncached. NUMA placement is tested on two emulated nodes.

Only against mocks or synthetic _/sys_ trees
	Cache synchronization for non-coherent DMA; u-dma-buf; UIO maps of kernel pages;
	_dma-ranges_, VFIO's no-IOMMU mode and Xen; a reservation's NUMA node; a kernel
	without CONFIG_DEVMEM; arm64 kernels that let _/dev/mem_ map their own RAM;
	version 1 cgroups; Jetson, Grace Hopper and GPUs that cannot register host
	memory; and sticky CUDA errors other than a kernel's fault. The same holds for
	the findings about drivers and their cache types, PCIe links, missing GPU
	features, a GPU's NUMA node, copies between or within GPUs, and a missing gather
	kernel.

Memory encryption and ACPI's DMA offsets are not handled at all; see
*physbuf_bus_extent*(3).

# EXAMPLES

Run a kernel on each block of the ring "adc", and return the number of bytes lost.
_examples/card_to_gpu.c_ in the source is the whole job, with the card's side too.

```
#include <err.h>
#include <errno.h>
#include <physbuf.h>

void launch(const void *on_gpu, size_t size); /* default stream */

uint64_t process(void)
{
	struct physbuf_ring *ring;
	struct physbuf_reader *reader;
	struct physbuf_feed *feed;
	struct physbuf_span span;
	uint64_t lost;
	int ret;

	if (physbuf_ring_attach(&ring, "adc") ||
		physbuf_reader_open(&reader, ring, 1 << 20,
			PHYSBUF_READER_LOSSY) ||
		physbuf_feed_open(&feed, reader, 0, 16))
		errx(1, "%s", physbuf_error());
	while (!(ret = physbuf_feed_acquire(feed, &span, -1))) {
		launch(span.data, span.size);
		if ((ret = physbuf_feed_release(feed, &span, NULL)))
			break;
	}
	if (ret != -ENODATA)
		errx(1, "%s", physbuf_error());

	lost = physbuf_reader_lost(reader);
	physbuf_feed_close(feed);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	return lost;
}
```

# SEE ALSO

*physbuf-tutorial*(7), *physbuf*(1)
