physbuf-doctor(7)

# NAME

physbuf-doctor - the findings that physbuf doctor reports about a machine

# DESCRIPTION

Each finding has a stable id, a cause, the evidence and a remedy. If a shell
command can apply the remedy, the output shows it after the word "run". That
command uses sudo unless root is logged in directly. The settings that it
changes last until the next reboot.

A _problem_ loses or corrupts memory, or prevents opening reserved memory, and
makes the exit status 1. A _warning_ makes something slow or makes some buffers
fail. A _note_ matters only to some programs.

The doctor first lists the features of the build; see FEATURES in *physbuf*(1).
Before the findings, it also lists each kind of memory on the machine: pages,
reservations, DAX devices, persistent and soft-reserved memory, and dma-buf
heaps. It says whether that memory needs root, based on the mode of its node,
and whether it reaches a GPU without a CPU copy. The second follows from the kind
of memory, and is not measured; *physbuf why* tries it.

It lists the PCI devices that may be acquisition cards, each with its driver, and
says whether bus mastering is on. A card with it off can do no DMA;
*physbuf_device_map*(3) turns it on. The list has every device that vfio-pci or
uio_pci_generic has. It also has any other with a memory BAR, except for bridges,
and for storage, network, display, system and serial bus controllers that a driver has.

The command changes nothing and maps nothing. It opens /dev/mem read-only, and
only if there is a reservation.

# THE KERNEL COMMAND LINE

The doctor applies the checks of *physbuf reserve --check* to /proc/cmdline.
See *physbuf-reserved*(7).

*memmap-no-address* (problem)
	A size with no address drops the RAM above it. Either a "$" was expanded or
	escaped too often, or the size before it is not an integer with a unit
	letter.

*mem-misread* (problem)
	The kernel parses only part of a mem= value.

*memmap-not-ram* (problem)
	A range runs outside the firmware's RAM.

*memmap-invents-ram* (problem)
	An "@" adds RAM that does not exist.

*memmap-over-kernel* (problem)
	A range covers memory that the kernel starts in.

*mem-too-little* (problem)
	Too little RAM is left below 4 GiB, or after huge pages and other memory
	that is set aside at boot. See *physbuf-boot*(7).

The others are warnings:

*memmap-unreadable*,
*memmap-unseen*,
*memmap-trailing-text*,
*memmap-octal*,
*memmap-adds-ram*,
*memmap-no-effect*,
*memmap-unaligned*,
*memmap-kaslr*,
*memmap-busy-type*,
*mem-padding*,
*memmap-exactmap*,
*memmap-unsupported*,
*line-too-long* and
*hugepages-ignored*.

# RESERVED MEMORY

*reservation-invaded* (problem)
	/proc/iomem shows System RAM inside a range that the kernel command line
	reserves, for example because KASLR has put the kernel there. Use the free
	ranges that the finding lists, or boot with nokaslr.

*reservation-uncached* (warning)
	An existing mapping of a reservation is not write-back, and any new mapping
	that overlaps it inherits its type. Stop the program that mapped it, and
	remove O_SYNC from that program.

*dt-nodes-ignored* (problem)
	The kernel ignores all of /reserved-memory, because it lacks _ranges_ or its
	cell counts differ from the root's. That RAM is in use. Correct the property
	that the finding names.

*dt-mem-limit* (note)
	With a device tree, mem= limits the amount of RAM but reserves no range. Use
	a no-map node.

*iommu-translates* (warning; a note without a reservation)
	An IOMMU translates for some PCI devices, so they cannot use physical
	addresses. Use vfio-pci and *physbuf_device_map*(3), or boot with iommu=pt; on arm64,
	iommu.passthrough=1.

The next four are problems if there is a reservation, and otherwise notes.

*devmem-not-built*
	The kernel lacks CONFIG_DEVMEM. Use huge pages or device DAX.

*devmem-node-missing*
	The kernel supports /dev/mem, but the device node is missing. Create the
	node, or pass it into the container.

*devmem-lockdown*
	Lockdown, which Secure Boot turns on, forbids /dev/mem even to root. Use huge
	pages or device DAX, or turn lockdown off.

*devmem-forbidden*
	A privileged process cannot open /dev/mem, because it lacks CAP_SYS_RAWIO,
	or because a file mode, a device cgroup or a security policy denies access.

# DEVICE DAX

See *physbuf-deploy*(7).

*pmem-not-dax* (warning)
	Persistent memory has no driver, or is a disk that is not mounted. The
	command makes it device DAX, but stops if *wipefs*(8) finds a file system or
	another signature, or cannot read the disk. For real persistent memory, which
	may hold data, this is a note and has no command.

*dax-no-driver* (warning)
	Soft-reserved memory has no DAX device, or a DAX device has no driver. Load
	or bind the driver.

*dax-system-ram* (note)
	The kmem driver has made a DAX device System RAM. Take it back with daxctl,
	or if its pages cannot be moved, boot with module_blacklist=kmem.

# ALLOCATED MEMORY

See *physbuf-hugepages*(7).

*kernel-too-old* (problem)
	The kernel lacks *MADV_POPULATE_READ* and *MADV_POPULATE_WRITE*, so pages
	cannot be allocated and files cannot be mapped. Use Linux 5.14 or later.

*huge-pool-empty* (note)
	No hugetlb pool has pages. Add some if you need _huge:_ buffers.

*huge-pool-exhausted* (warning)
	Every page of a pool is in use or reserved. Stop the programs that use them,
	or add pages.

*huge-cgroup-limit* (warning)
	The pool has more free pages than this cgroup may allocate. Raise the
	cgroup's limit.

*huge-leftover-files* (warning)
	Files on hugetlbfs hold pages, and no process has them open or mapped.
	Remove them once no card writes to them. If some process could not be
	examined, this is a note and has no command. Inside a container, the doctor
	cannot see the processes outside it.

*huge-named-idle* (note)
	Some of this library's named buffers hold huge pages, and no process uses
	them. That may be intended, because named buffers outlive their programs.

*thp-disabled* (warning)
	Transparent huge pages are off, so _anon:_ buffers open and register slowly.
	Set them to madvise.

*memlock-low* (warning)
	The process may lock less than 1 GiB. Larger buffers can be swapped out, and
	their addresses are not available. Raise RLIMIT_MEMLOCK.

*io-uring-disabled* (warning)
	kernel.io_uring_disabled is 2, or a seccomp filter such as Docker's blocks
	io_uring. Pages then cannot be pinned, and their addresses are not available.
	Set it to 1 to let root pin them, or allow the io_uring calls in the filter.

# CUDA

*driver-no-io-memory* (warning)
	On Linux 6.12 or later, drivers 535.216.01 to 535.230.02, 550.90.07 to
	550.144.03 and 555.52.04 to 570.124.06 cannot register I/O memory, so copies
	from it are staged. Install 535.247.01, 550.163.01, 570.133.07, or 575 or later.
	These ranges come from reading NVIDIA's open kernel modules.

*driver-closed-module* (note)
	On Linux 6.12 or later, the closed kernel module of a later driver may also
	be unable to register I/O memory. If registration fails, install the open
	modules.

*cuda-unavailable* (warning)
	The driver is loaded, but CUDA fails to initialize or to create a context,
	or the library was built without CUDA.

*cuda-slow-start* (note)
	Initializing the driver and a first context took half a second or more. Call
	*physbuf_warm_up*(3) early, turn persistence mode on, and hide unused GPUs.

# EACH GPU

The doctor reads the PCIe link, BAR1 and persistence mode from NVML
(libnvidia-ml.so.1). Without NVML, it reads the link and BAR1 from sysfs. An
unknown value raises no finding.

*gpu-link-narrow* (warning)
	The link has fewer lanes than the GPU supports. Reseat the GPU, or change
	its slot.

*gpu-link-slow* (warning)
	The slot is of an older PCIe generation than the GPU. A link that slows down
	while idle is normal.

*gpu-cannot-register* (warning)
	The GPU cannot register host memory, as on older Jetson modules.

*gpu-one-copy-engine* (note)
	The GPU has one copy engine, so copies to and from it cannot overlap.

*gpu-no-gpudirect* (note)
	The GPU lacks GPUDirect RDMA, so a card cannot write to its memory.

*gpu-bar1-small* (note)
	A card can access only part of the GPU's memory at a time. Turn on Resizable
	BAR.

*gpu-persistence-off* (note)
	Persistence mode is off, so the driver reinitializes the GPU for each
	program that finds it unused.

# MISSING INFORMATION

*not-root* (note)
	Without CAP_SYS_ADMIN, the doctor cannot see the addresses in /proc/iomem,
	the kernel's list of cache types or other users' processes.

*facts-unread* (note)
	A file in /proc or /sys could not be read. The evidence names it.

# UNTESTED ON HARDWARE

See UNTESTED ON HARDWARE in *physbuf*(7).

# SEE ALSO

*physbuf*(1), *physbuf-findings*(7), *physbuf-reserved*(7), *physbuf-hugepages*(7)
