physbuf-findings(7)

# NAME

physbuf-findings - the findings in a report on a copy

# DESCRIPTION

*physbuf_explain*(3) and *physbuf why* report findings, each with one of the ids
below. An id never changes its meaning, and later versions may add ids. Each
entry gives the usual severity. *physbuf-doctor*(7) lists the ids of *physbuf
doctor*.

A cost is marked as measured or as an estimate. Estimates scale the figures in
*physbuf-performance*(7) to the copy's threads and the GPU's link, so they show what
that machine would do. Its uncached memory was write-combining. For an uncached BAR,
the estimate is its *memcpy*(3) figure on each thread, and for writes to uncached
memory there is none. The costs of registering base pages and of the wrong NUMA node
are rules of thumb, which were not measured.

# CACHE TYPES

*physbuf-uncached*(7) gives the background. A slow cache type is a problem when
the CPU reads the memory, a warning when the CPU writes it, and a note when the
GPU's copy engine does the whole copy. Writing to write-combining memory raises
no finding.

With *--pid*, a mapping that looks like registers is only a note. That means a
BAR that is not prefetchable, or up to 256 KiB that is not known to be RAM.
Mappings of GPU drivers are omitted.

*uncached-o-sync* (problem)
	The file was opened with *O_SYNC* or *O_DSYNC*, as it is for *cache=uc*.
	This cause is certain while the descriptor is open, and inferred once it is
	closed. Remove the flag, or open the range as *reserved*.

*uncached-overlap* (problem)
	The mapping inherited the type of an earlier mapping of some of the same
	pages. The finding lists the other mappings. Remove them all, and then map
	the range again.

*uncached-mtrr* (problem)
	A memory type range register makes the range slow, or no register makes it
	write-back. The finding includes a command to remove the register only if it
	covers nothing but reserved RAM. Otherwise, reserve memory elsewhere.

*uncached-bar* (problem)
	The mapping is a PCI device's own memory. Have the card move the data by
	DMA. If that is not possible, map a prefetchable BAR through _resourceN_wc_.
	For a large copy with a pointer from *physbuf_host_pointer*(3), pass the device
	pointer instead.

*uncached-device-memory* (problem)
	On arm64, _/dev/mem_ maps everything but the kernel's RAM as Device memory,
	whatever the flags. Use huge pages or u-dma-buf, with
	*physbuf_sync_for_cpu*(3).

*uncached-driver* (problem)
	The driver maps the memory uncached, as UIO does. Ask the driver for a
	cached mapping.

*uncached-unexplained* (problem)
	The measured read latency shows that the mapping is slow, but the cause is
	unknown.

*write-combining-read* (problem)
	The mapping was requested as write-combining, and is being read. Read from
	cached memory instead. With *--pid* this is a warning, because the program
	may only write.

*cache-unknown* (warning)
	The cache type could not be determined. For _/dev/mem_, run as root with
	debugfs mounted. For a driver's mapping, the cost is measured once a large copy
	has read its buffer.

*cache-not-granted* (note)
	A slow type was requested, but the kernel mapped the memory write-back, as
	x86 does for System RAM. This matters only for a device whose DMA is not
	cache-coherent.

*not-wrapped* (warning)
	A mapping that is not known to be write-back is in no buffer. Copies of
	under 1 MiB from it, and all copies to it, treat it as cached. Call
	*physbuf_wrap*(3).

# HOST MEMORY AND CPUS

*not-registered* (warning)
	The memory is not registered with CUDA, so the CPU copies every byte through
	a bounce buffer. Open or wrap it as a buffer. Under 1 MiB this is a note.

*registration-refused* (warning)
	The buffer could not be registered, so its copies are staged. The evidence
	gives the driver's reason, or *cuda=off*. For a cached I/O mapping, such as
	*reserved*, staging is the default and this is a note. The cost includes the
	CPUs that a stream keeps busy. For reserved memory, the command leads to
	device DAX or huge pages, which CUDA can register; see *physbuf-deploy*(7),
	and *cuda=io* in *physbuf-spec*(7).

*not-prepared* (note)
	The buffer had not been registered yet, so its first copy would have waited
	for the registration. Call *physbuf_prepare*(3).

*small-pages* (warning)
	A range of 16 MiB or more is mostly on base pages. Enable transparent huge
	pages, or add pages to the hugetlb pool; see *physbuf-hugepages*(7). For
	memory that the library did not allocate, this is a note.

*wrong-node* (warning)
	The memory is on a different NUMA node from the GPU or, in a copy without a
	GPU, from all the allowed CPUs. Use *node=* or *near=*. An unknown node
	never raises this finding.

*few-cpus* (warning)
	The copy gets fewer than 8 threads, and at most half of those that it could
	use on this machine. The evidence names the limit: the affinity mask, a
	cpuset, a quota, *PHYSBUF_THREADS* or *physbuf_set_thread_limit*(3). This is
	a note if the machine itself has too few CPUs to stage at full bandwidth, and
	the remedy is then memory that CUDA can register.

# GPUS

*small-pieces* (warning)
	For a copy of under 256 KiB, the startup latency exceeds the transfer time.
	Copy more at a time, or use *physbuf_copy_batch_async*(3).

*no-gather-kernel* (warning)
	The small copies of a batch are queued individually, because the library was
	built without nvcc or the driver failed to load the gather kernel. A load
	failure is known only after *physbuf_prepare*(3) or a first batch.

*link-narrow* (warning)
	The GPU's PCIe link has fewer lanes than the GPU supports. Check the slot
	and any riser. Links further upstream are not examined.

*link-slow* (warning)
	The slot is of an older PCIe generation than the GPU. If only the link's
	current speed is low, this is a note, because an idle GPU slows its link.

*gpu-no-overlap* (warning)
	In a copy between two GPUs, one has a single copy engine, so copies to and
	from it cannot overlap. For a copy within one GPU this is a note: large
	copies share one memory bus, and more streams do not make them faster.

*gpu-no-peer-access* (warning)
	The two GPUs have no peer-to-peer access, so the driver copies through host
	memory.

# UNTESTED ON HARDWARE

See UNTESTED ON HARDWARE in *physbuf*(7).

# SEE ALSO

*physbuf*(1), *physbuf_explain*(3), *physbuf-doctor*(7), *physbuf-uncached*(7),
*physbuf-performance*(7)
