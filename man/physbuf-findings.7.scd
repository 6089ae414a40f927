physbuf-findings(7)

# NAME

physbuf-findings, physbuf-uncached - uncached memory and other causes of a slow copy

# DESCRIPTION

*physbuf_explain*(3) and *physbuf why* _SPEC_ report the findings below. For a running
program, use *physbuf why --pid* _PID_.

Each entry gives the id and the usual severity. An id never changes its meaning, and
later versions may add ids. *physbuf-doctor*(7) lists the findings about a machine.

A cost is marked as measured or as an estimate. Estimates scale the figures in
*physbuf-performance*(7) to the copy's threads and the GPU's link, so they show what
that machine would do. Its uncached memory was write-combining. For an uncached BAR, the
estimate is its *memcpy*(3) figure on each thread, and for writes to uncached memory
there is none. The costs of uncached RAM, of registering base pages and of a wrong node
are rules of thumb.

# UNCACHED MEMORY

A CPU reads cached memory in whole cache lines, with many reads in flight. Through an
uncached mapping, each load waits for a round trip to DRAM or across PCIe, whatever the
bus could carry. Write-combining merges stores, but does not cache reads. *cudaMemcpy*()
makes the same slow loads, unless the memory is registered with CUDA.

The library reads such memory on several threads, with the widest aligned streaming
loads. That is far faster than *memcpy*(3), but *the real fix is a cached mapping*.

Only RAM may be cached, never registers, and the device's DMA must be coherent with the
CPU's cache. It is on x86, unless a card sets PCIe's No Snoop bit, and on arm64 servers.
It is not on many arm64 boards, or on most ports between an FPGA and the CPU on one
chip. There a cached buffer has *PHYSBUF_NEEDS_SYNC*; see *physbuf_sync_for_cpu*(3).

A slow cache type is a problem when the CPU reads the memory, a warning when the CPU
writes it, and a note when the GPU's copy engine does the whole copy. Writing to
write-combining memory raises no finding. With *--pid*, GPU drivers' mappings are
omitted, and what looks like registers is only a note: a BAR that is not prefetchable,
or up to 256 KiB that is not known to be RAM.

*uncached-o-sync* (problem)
	The file was opened with *O_SYNC* or *O_DSYNC*, as it is for *cache=uc*, and as
	most example code opens _/dev/mem_. That is right for registers, but makes RAM
	uncached too. Remove the flag, or open the range as *reserved*; on x86 nothing
	else needs to change. Once the descriptor is closed, this cause is only
	inferred.

*uncached-overlap* (problem)
	x86 allows one cache type for each physical page. If a new mapping shares even
	one page with an uncached one, of any process, forked child or driver, the
	kernel silently makes all of the new mapping uncached, even after the other is
	gone. A mapping does not record its age, so the finding lists all that overlap.
	Remove them, and map the range again.

*uncached-mtrr* (problem)
	A memory type range register, in _/proc/mtrr_, makes the range slow whatever a
	mapping requests, or none makes it write-back. Removing one that covers a
	device's registers can hang the machine, so the finding has a command only if it
	covers nothing but reserved RAM. Otherwise, reserve memory elsewhere.

*uncached-bar* (problem)
	A PCI device's memory cannot be cached, and each read is a PCIe round trip. Have
	the card write to RAM by DMA, or else map a prefetchable BAR through
	_resourceN_wc_, which is fast to write. For a large copy, pass the device
	pointer, not the one from *physbuf_host_pointer*(3).

*uncached-device-memory* (problem)
	On arm64, _/dev/mem_ maps all but the kernel's RAM as Device memory, whatever
	the flags, and a default kernel does not map its own RAM. Device memory also
	faults on the unaligned accesses of *memcpy*(3), so use *physbuf_wrap*(3) and
	*physbuf_copy*(3). For cached memory, use huge pages or u-dma-buf, with
	*physbuf_sync_for_cpu*(3).

*uncached-driver* (problem)
	The driver maps the memory uncached, as UIO does, and u-dma-buf by its
	_sync_mode_. Ask the driver for a cached mapping; see *physbuf-files*(7).

*uncached-unexplained* (problem)
	Timed reads show that the mapping is slow, but the cause is unknown.

*write-combining-read* (problem)
	The mapping was requested as write-combining, and is being read. Read from
	cached memory instead. With *--pid* this is a warning, because the program may
	only write.

*cache-unknown* (warning)
	The type could not be determined; see *physbuf_cache_type*(3). For _/dev/mem_,
	run as root with debugfs mounted. For a driver's mapping, the cost is measured
	once a large copy has read it.

*cache-not-granted* (note)
	A slow type was requested, but the kernel mapped the memory write-back, as x86
	does for System RAM. This matters only for a device whose DMA is not
	cache-coherent.

*not-wrapped* (warning)
	A mapping that is not known to be write-back is in no buffer. Copies of under
	1 MiB from it, and all copies to it, treat it as cached. Call *physbuf_wrap*(3).

# HOST MEMORY AND CPUS

*not-registered* (warning; a note under 1 MiB)
	The memory is not registered with CUDA, so the CPU copies every byte through a
	bounce buffer. Open or wrap it as a buffer.

*registration-refused* (warning)
	The buffer could not be registered, so its copies are staged. The evidence gives
	the driver's reason, or *cuda=off*, and the cost includes the CPUs that a stream
	keeps busy. For a cached I/O mapping, such as *reserved*, staging is the default
	and this is a note. Use device DAX or huge pages, or see *cuda=io* in
	*physbuf-cuda*(7).

*not-prepared* (note)
	The first copy would have waited for the registration. Call
	*physbuf_prepare*(3).

*small-pages* (warning; a note if the library did not allocate the memory)
	A range of 16 MiB or more is mostly on base pages. Enable transparent huge
	pages, or add pages to the hugetlb pool; see *physbuf-hugepages*(7).

*wrong-node* (warning)
	The memory is known to be on a different NUMA node from the GPU or, in a copy
	without a GPU, from all the allowed CPUs. Use *node=* or *near=*.

*few-cpus* (warning)
	The copy gets fewer than 8 threads, and at most half of those that it could use
	here. The evidence names the limit: the affinity mask, a cpuset, a quota,
	*PHYSBUF_THREADS* or *physbuf_set_thread_limit*(3). If the machine itself has
	too few CPUs to stage at full bandwidth, this is a note, and the remedy is
	memory that CUDA can register.

# GPUS

*small-pieces* (warning)
	For a copy of under 256 KiB, the startup latency exceeds the transfer time. Copy
	more at a time, or use *physbuf_copy_batch_async*(3).

*no-gather-kernel* (warning)
	A batch's small copies are queued one by one, because the library was built
	without nvcc, or the gather kernel failed to load in *physbuf_prepare*(3) or a
	first batch.

*async-blocks* (note)
	An asynchronous copy of this staged buffer blocks, because *physbuf_prepare*(3)
	or a first copy found that the driver cannot register host memory, or cannot
	make a stream wait on a word in it.

*link-narrow* (warning)
	The GPU's PCIe link has fewer lanes than the GPU supports. Check the slot and
	any riser. Links further upstream are not examined.

*link-slow* (warning)
	The slot is of an older PCIe generation than the GPU. If only the link's current
	speed is low, this is a note, because an idle GPU slows its link.

*gpu-no-overlap* (warning)
	One of two GPUs has a single copy engine, so copies to and from it cannot
	overlap. For a copy within one GPU this is a note: large copies share one memory
	bus, so more streams do not help.

*gpu-no-peer-access* (warning)
	The GPUs have no peer-to-peer access, so the driver copies through host memory.

# SEE ALSO

*physbuf*(1), *physbuf_explain*(3), *physbuf-performance*(7), *physbuf*(7)
