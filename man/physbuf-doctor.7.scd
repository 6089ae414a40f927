physbuf-doctor(7)

# NAME

physbuf-doctor - the findings about a machine and its kernel command line

# DESCRIPTION

*physbuf doctor* first lists the features of the build, and each kind of memory on the
machine. It says whether that memory needs root, judging by the mode of its node, and
whether its kind reaches a GPU without a CPU copy. That is not measured; *physbuf why*
tries it. The command changes nothing and maps nothing. It opens _/dev/mem_ read-only,
and only if there is a reservation.

It then lists the PCI devices that may be acquisition cards, with their drivers, and
says whether bus mastering is on, which DMA needs and *physbuf_device_map*(3) turns on.
Those are the devices of vfio-pci and uio_pci_generic, and any other with a memory BAR,
except for bridges, and for storage, network, display, system and serial bus controllers
that have a driver.

Each finding has a stable id, a cause, the evidence and a remedy. A shell command for
the remedy follows the word "run". It uses sudo unless root is logged in directly, and
its settings last until the next reboot. A _problem_ loses or corrupts memory, or
prevents opening reserved memory, and makes the exit status 1. A _warning_ makes
something slow or makes some buffers fail. A _note_ matters only to some programs.

# THE KERNEL COMMAND LINE

The doctor checks _/proc/cmdline_, and *physbuf reserve --check* the next boot's; see
*physbuf-boot*(7). These are problems, which that check calls harmful:

*memmap-no-address*
	A size with no address drops the RAM above it. Either a "$" was expanded or
	escaped too often, or the size before it is not an integer with a unit letter.

*mem-misread*
	The kernel parses only part of a value such as mem=1.5G.

*memmap-not-ram*
	A range runs outside the firmware's RAM.

*memmap-invents-ram*
	An "@" adds RAM that does not exist.

*memmap-over-kernel*
	A range covers memory that the kernel starts in.

*mem-too-little*
	Too little RAM is left below 4 GiB, or beside huge pages and the like.

These are warnings:

*memmap-unreadable*: the kernel cannot parse the value, and ignores it.++
*memmap-unseen*: the parameter is quoted, misspelt, or after "--".++
*memmap-trailing-text*: the kernel ignores the end of the address.++
*memmap-octal*: a number starts with 0, so the kernel reads it as octal.++
*memmap-adds-ram*: an "@" reserves nothing; a "$" was probably meant.++
*memmap-no-effect*: the size is 0, or the limit is above the end of RAM.++
*memmap-unaligned*: the range is not whole pages.++
*memmap-kaslr*: KASLR may put the kernel in the range.++
*memmap-busy-type*: a strict kernel will not map the range's type.++
*mem-padding*: RAM does not end at a multiple of 64 MiB.++
*memmap-exactmap*: the firmware's map is discarded.++
*memmap-unsupported*: only x86 has memmap=.++
*line-too-long*: the kernel reads only the first 2047 bytes.++
*hugepages-ignored*: the kernel ignores a second count for one pool.

# RESERVED MEMORY AND DEVICE DAX

*reservation-invaded* (problem)
	_/proc/iomem_ shows System RAM inside a reservation, for example because KASLR
	has put the kernel there. Use the listed free ranges, or boot with nokaslr.

*reservation-uncached* (warning)
	A mapping of a reservation is not write-back, and new ones would inherit that.
	Stop the program that mapped it, and see *physbuf-uncached*(7).

*dt-nodes-ignored* (problem)
	The kernel ignores all of _/reserved-memory_, so that RAM is in use. Correct the
	property that the finding names; see *physbuf-reserved*(7).

*dt-mem-limit* (note)
	With a device tree, mem= limits the amount of RAM but reserves no range. Use a
	no-map node.

*iommu-translates* (warning; a note without a reservation)
	An IOMMU translates for some PCI devices, so they cannot use physical addresses.
	Use vfio-pci and *physbuf_device_map*(3), or boot with iommu=pt; on arm64,
	iommu.passthrough=1.

*devmem-not-built* (problem; this and the next three are notes without a reservation)
	The kernel lacks CONFIG_DEVMEM. Use huge pages or device DAX.

*devmem-node-missing*
	The kernel supports _/dev/mem_, but the node is missing. Create it, or pass it
	into the container.

*devmem-lockdown*
	Lockdown forbids _/dev/mem_. Use huge pages or device DAX, or turn lockdown off.

*devmem-forbidden*
	A privileged process cannot open _/dev/mem_, because it lacks CAP_SYS_RAWIO, or
	because a file mode, a device cgroup or a security policy denies access.

*pmem-not-dax* (warning)
	Persistent memory has no driver, or is a disk that is not mounted. The command
	makes it device DAX, but stops if *wipefs*(8) finds a signature or cannot read
	the disk. For real persistent memory, which may hold data, this is a note and
	has no command.

*dax-no-driver* (warning)
	Soft-reserved memory has no DAX device, or a DAX device has no driver. Load or
	bind the driver.

*dax-system-ram* (note)
	The kmem driver has made a DAX device System RAM. Take it back with daxctl, or
	if its pages cannot be moved, boot with module_blacklist=kmem.

# ALLOCATED MEMORY

*kernel-too-old* (problem)
	The kernel cannot populate a mapping with *madvise*(2). Use Linux 5.14 or later.

*huge-pool-empty* (note)
	No hugetlb pool has pages. To add some, see *physbuf-hugepages*(7).

*huge-pool-exhausted* (warning)
	Every page of a pool is in use or reserved. Stop their users, or add pages.

*huge-cgroup-limit* (warning)
	The pool has more free pages than this cgroup may allocate. Raise its limit.

*huge-leftover-files* (warning)
	Files on hugetlbfs hold pages, and no process has them open or mapped. Remove
	them once no card writes to them. If some process could not be examined, this is
	a note and has no command. Inside a container, the doctor cannot see the
	processes outside it.

*huge-named-idle* (note)
	Named buffers hold huge pages, and no process uses them. That may be intended.

*thp-disabled* (warning)
	Transparent huge pages are off, so *anon:* buffers open and register slowly. Set
	them to madvise.

*memlock-low* (warning)
	The process may lock less than 1 GiB. Larger buffers can be swapped out, and
	their addresses are not available. Raise RLIMIT_MEMLOCK.

*io-uring-disabled* (warning)
	kernel.io_uring_disabled is 2, or a seccomp filter blocks io_uring, so pages
	cannot be pinned for their addresses. Set it to 1 to let root pin them, or allow
	the calls in the filter.

# CUDA AND EACH GPU

The doctor reads the PCIe link, BAR1 and persistence mode from NVML
(_libnvidia-ml.so.1_), or the first two from sysfs. An unknown value raises no finding.

*driver-no-io-memory* (warning)
	On Linux 6.12 or later, drivers 535.216.01 to 535.230.02, 550.90.07 to
	550.144.03 and 555.52.04 to 570.124.06 cannot register I/O memory, so copies
	from it are staged. Install 535.247.01, 550.163.01, 570.133.07, or 575 or later.
	These ranges come from reading NVIDIA's open modules.

*driver-closed-module* (note)
	On Linux 6.12 or later, a later driver's closed module may also be unable to
	register I/O memory. If registration fails, install the open modules.

*cuda-unavailable* (warning)
	The driver is loaded, but CUDA fails to initialize or to create a context, or
	the library was built without CUDA.

*cuda-slow-start* (note)
	Initializing the driver and a first context took half a second or more. Call
	*physbuf_warm_up*(3) early, turn persistence mode on, and hide unused GPUs.

*gpu-link-narrow* (warning)
	The link has fewer lanes than the GPU supports. Reseat or move the GPU.

*gpu-link-slow* (warning)
	The slot has an older PCIe generation than the GPU. A slow idle link is normal.

*gpu-cannot-register* (warning)
	The GPU cannot register host memory, as on older Jetson modules.

*gpu-one-copy-engine* (note)
	The GPU has one copy engine, so copies to and from it cannot overlap.

*gpu-no-gpudirect* (note)
	The GPU lacks GPUDirect RDMA, so a card cannot write to its memory.

*gpu-bar1-small* (note)
	A card can reach only part of the GPU's memory at a time. Turn on Resizable BAR.

*gpu-persistence-off* (note)
	The driver reinitializes the GPU for each program that finds it unused.

# MISSING INFORMATION

*not-root* (note)
	Without CAP_SYS_ADMIN, the doctor cannot see the addresses in _/proc/iomem_, the
	kernel's list of cache types or other users' processes.

*facts-unread* (note)
	A file in _/proc_ or _/sys_ could not be read. The evidence names it.

# SEE ALSO

*physbuf*(1), *physbuf-deploy*(7), *physbuf-findings*(7), *physbuf-reserved*(7)
