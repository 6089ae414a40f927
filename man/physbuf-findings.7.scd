physbuf-findings(7)

# NAME

physbuf-findings - what a report can say about a copy

# DESCRIPTION

*physbuf_explain*(3) and *physbuf why* give findings, each with one of the ids
below. An id keeps its meaning; new ones may be added. The usual severity
follows it. The ids of *physbuf doctor* are in *physbuf-doctor*(7).

# CACHE TYPES

*physbuf-uncached*(7) has the background. A slow type is a problem when the CPU
reads it, a warning when the CPU writes it, and a note when the GPU makes the
copy by itself. Writing to write-combining memory is no finding.

With *--pid*, what looks like registers is a note: a BAR that is not
prefetchable, or up to 256 KiB that is not known to be RAM. Mappings of GPU
drivers are left out.

*uncached-o-sync* (problem)
	The file was opened with *O_SYNC* or *O_DSYNC*, as *cache=uc* does too. This
	is a fact while the descriptor is open, and the likely cause once it is
	closed. Leave the flag out, or open the range as *reserved*.

*uncached-overlap* (problem)
	It took the type of an earlier mapping of some of the same pages. The other
	mappings are listed. Remove them all, then map it again.

*uncached-mtrr* (problem)
	A memory type range register makes the range slow, or none makes it
	write-back. The command that removes the register is given only if it covers
	nothing but reserved RAM. Otherwise reserve memory elsewhere.

*uncached-bar* (problem)
	It is a PCI device's own memory. Have the card move the data by DMA. Failing
	that, map a prefetchable BAR through _resourceN_wc_.

*uncached-device-memory* (problem)
	On arm64, _/dev/mem_ maps all but the kernel's RAM as Device memory, whatever
	the flags. Use huge pages or u-dma-buf, with *physbuf_sync_for_cpu*(3).

*uncached-driver* (problem)
	Its driver maps it so, as UIO does. Ask the driver for a cached mapping.

*uncached-unexplained* (problem)
	It is slow, as a timed re-read shows, and no cause can be seen.

*write-combining-read* (problem)
	Write-combining was asked for, and it is being read. Read from cached memory
	instead. With *--pid* it is a warning, since the program may only write.

*cache-unknown* (warning)
	Nothing shows the type. For _/dev/mem_, ask as root with debugfs mounted. A
	driver's mapping is timed once a large copy has read it.

*cache-not-granted* (note)
	A slow type was asked for, and the kernel gave write-back, as x86 does for
	System RAM. It matters only to a device whose DMA is not coherent.

*not-wrapped* (warning)
	A mapping that is not known to be write-back is in no buffer. Copies of under
	1 MiB from it, and all copies to it, treat it as cached. Call
	*physbuf_wrap*(3).

# HOST MEMORY AND CPUS

*not-registered* (warning)
	CUDA does not know the memory, so the CPU stages every byte. Open or wrap it.
	Under 1 MiB it is a note.

*registration-refused* (warning)
	The buffer is staged, and the evidence has the driver's reason, or *cuda=off*.
	For a cached I/O mapping, such as *reserved*, staging is the default and this
	is a note; see *cuda=io* in *physbuf-spec*(7).

*not-prepared* (note)
	The buffer had not been registered, so its first copy would have waited for
	that. Call *physbuf_prepare*(3).

*small-pages* (warning)
	16 MiB or more lie mostly on small pages. Allow transparent huge pages, or
	fill the pool; see *physbuf-hugepages*(7). For memory that the library did
	not allocate it is a note.

*wrong-node* (warning)
	The memory is on one NUMA node and the GPU on another; or, without a GPU, all
	the allowed CPUs are. Use *node=* or *near=*. An unknown node is never wrong.

*few-cpus* (warning)
	The copy gets at most half of the threads that it could use here, and fewer
	than 8. The evidence names the limit: the affinity mask, a cpuset, a quota,
	*PHYSBUF_THREADS* or *physbuf_set_thread_limit*(3). It is a note where a
	machine has too few CPUs to stage at full speed.

# GPUS

*small-pieces* (warning)
	A copy of under 256 KiB takes longer to start than to make. Copy more at a
	time, or use *physbuf_copy_batch_async*(3).

*no-gather-kernel* (warning)
	A batch of such pieces is queued one by one, because the library was built
	without nvcc or the driver would not load its kernel. The latter is known
	after *physbuf_prepare*(3) or a first batch.

*link-narrow* (warning)
	The GPU's PCIe link has fewer lanes than the GPU. Check the slot and any
	riser. Links further upstream are not examined.

*link-slow* (warning)
	The slot is of an older PCIe generation than the GPU. If the link is only
	running slowly now it is a note, since an idle GPU does that.

*gpu-no-overlap* (warning)
	One of two GPUs has a single copy engine, so copies to and from it take
	turns. Within one GPU it is a note: large copies share one memory bus, and
	more streams do not speed them.

*gpu-no-peer-access* (warning)
	The two GPUs cannot reach each other, so the driver copies through host
	memory.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# SEE ALSO

*physbuf*(1), *physbuf_explain*(3), *physbuf-doctor*(7), *physbuf-uncached*(7),
*physbuf-performance*(7)
