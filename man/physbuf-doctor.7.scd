physbuf-doctor(7)

# NAME

physbuf-doctor - what physbuf doctor finds wrong with a machine

# DESCRIPTION

Each finding has an id, which never changes, a cause, the evidence and a remedy.
Where one line of shell applies the remedy, it follows "run". That line uses sudo
unless root is logged in directly. The settings that it makes last until the reboot.

A _problem_ loses or corrupts memory, or keeps reserved memory from opening, and
makes the exit status 1. A _warning_ makes something slow or makes some buffers
fail. A _note_ matters only to some programs.

The command changes nothing and maps nothing. It opens /dev/mem, to read, only if
there is a reservation.

# THE KERNEL LINE

These are the faults that *physbuf reserve --check* finds, here in /proc/cmdline.
See *physbuf-reserved*(7).

*memmap-no-address* (problem)
	A size with no address drops the RAM above it. A "$" was eaten or
	escaped too often, or the size before it is not a whole number and a letter.

*mem-misread* (problem)
	A mem= is read only in part.

*memmap-not-ram* (problem)
	A range runs outside the firmware's RAM.

*memmap-invents-ram* (problem)
	An "@" adds RAM that does not exist.

*memmap-over-kernel* (problem)
	A range covers memory that the kernel starts in.

*mem-too-little* (problem)
	Too little RAM is left below 4 GiB.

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
*memmap-unsupported* and
*line-too-long*.

# RESERVED MEMORY

*reservation-invaded* (problem)
	/proc/iomem shows System RAM inside a range that the line reserves, as when
	KASLR has put the kernel there. Use the pieces that are listed, or boot with
	nokaslr.

*reservation-uncached* (warning)
	A live mapping of a reservation is not write-back, and any new mapping that
	overlaps it gets its type. End the program, and take O_SYNC out of it.

*iommu-translates* (warning; a note without a reservation)
	Some PCI devices cannot use physical addresses. Use *physbuf_vfio_map*(3), or
	boot with iommu=pt; on arm64, iommu.passthrough=1.

The next four are problems if there is a reservation, and otherwise notes.

*devmem-not-built*
	The kernel lacks CONFIG_DEVMEM. Use huge pages or device DAX.

*devmem-node-missing*
	The kernel has the device, but /dev does not. Make the node, or pass it into
	the container.

*devmem-lockdown*
	Lockdown, which Secure Boot turns on, forbids /dev/mem even to root. Use huge
	pages or device DAX, or turn it off.

*devmem-forbidden*
	A privileged process cannot open it, for lack of CAP_SYS_RAWIO or by a file
	mode, a device cgroup or a security policy.

# ALLOCATED MEMORY

See *physbuf-hugepages*(7).

*huge-pool-empty* (note)
	No pool has pages. Add some, if _huge:_ buffers are wanted.

*huge-pool-exhausted* (warning)
	Every page of a pool is in use or promised. End its users, or add pages.

*huge-cgroup-limit* (warning)
	The pool has more free pages than this cgroup may take. Raise its limit.

*huge-leftover-files* (warning)
	Files on hugetlbfs hold pages, and no process has them open or mapped. Remove
	them, once no card writes to them. If some process could not be examined, it
	is a note and offers no command. Inside a container, the processes outside it
	are not seen at all.

*huge-named-idle* (note)
	The same, for this library's named buffers, which are meant to outlive their
	programs.

*thp-disabled* (warning)
	Transparent huge pages are off, so _anon:_ buffers open and register slowly.
	Set them to madvise.

*memlock-low* (warning)
	The process may lock less than 1 GiB. Larger buffers can be swapped out, and
	give no addresses. Raise RLIMIT_MEMLOCK.

*io-uring-disabled* (warning)
	kernel.io_uring_disabled is 2, so pages cannot be pinned and give no
	addresses. With 1, root can pin them.

# CUDA

*driver-no-io-memory* (warning)
	On Linux 6.12 or later, drivers 535.216.01 to 535.230.02, 550.90.07 to
	550.144.03 and 555.52.04 to 570.124.06 cannot register I/O memory, so copies
	from it are staged. Install 535.247.01, 550.163.01, 570.133.07, or 575 or later.
	These ranges come from reading NVIDIA's open kernel modules.

*driver-closed-module* (note)
	On those kernels, the closed module of a later driver may be unable to as
	well. If registration is refused, install the open modules.

*cuda-unavailable* (warning)
	The driver is loaded, but CUDA does not start or gives no context, or the
	library was built without it.

*cuda-slow-start* (note)
	The driver and a first context took half a second or more. Call
	*physbuf_warm_up*(3) early, turn persistence mode on, and hide unused GPUs.

# EACH GPU

The link, BAR1 and persistence mode come from NVML (libnvidia-ml.so.1) where that
is installed, and the first two otherwise from sysfs. What is unknown gives no
finding.

*gpu-link-narrow* (warning)
	The link has fewer lanes than it could. Reseat the GPU, or change its slot.

*gpu-link-slow* (warning)
	The slot is of an older PCIe generation than the GPU. A link that slows down
	while idle is no fault.

*gpu-cannot-register* (warning)
	The GPU cannot register host memory, as on older Jetson modules.

*gpu-one-copy-engine* (note)
	Copies to and from the GPU take turns.

*gpu-no-gpudirect* (note)
	A card cannot write to the GPU's memory.

*gpu-bar1-small* (note)
	A card can reach only part of the GPU's memory at a time. Turn on Resizable BAR.

*gpu-persistence-off* (note)
	The driver sets the GPU up anew for each program that finds it unused.

# WHAT IT COULD NOT SEE

*not-root* (note)
	Without CAP_SYS_ADMIN, /proc/iomem, the kernel's list of cache types and other
	users' processes are hidden.

*facts-unread* (note)
	A file in /proc or /sys could not be read. The evidence names it.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# SEE ALSO

*physbuf*(1), *physbuf-findings*(7), *physbuf-reserved*(7), *physbuf-hugepages*(7)
