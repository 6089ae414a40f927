physbuf-reserved(7)

# NAME

physbuf-reserved - reserving RAM at boot, and opening it safely through /dev/mem

# DESCRIPTION

Reserved memory is RAM that Linux was told at boot not to use. It is
physically contiguous, never moves, and outlives the process, so a card that
keeps writing after a crash harms nothing.

It also needs root, fails under Secure Boot, and costs a CPU copy for every byte
sent to a GPU. Device DAX has none of these faults; see *physbuf-deploy*(7).

*It is not cleared*, at boot, at open or at close. It contains whatever the last
user or the card left there, sometimes across a reboot. Use *physbuf_fill*(3)
where that matters.

[[ *Spec*
:[ *Memory*
|  reserved
:  All of the machine's only reservation
|  reserved:256M
:  The lowest free part of it; with *dma_bits=*, one that the card can address
|  reserved:1G@0x1c0000000
:  That range. Neither number has to be aligned
|  reserved:/reserved-memory/adc@70000000
:  A device-tree reservation, by its node
|  file:/dev/mem,offset=0x1c0000000,size=1G
:  The same as reserved: with that address. So is a descriptor of _/dev/mem_

With several reservations, the first two forms fail with *-EINVAL*, and the
message lists the reservations.

# RESERVING ON X86

*physbuf reserve* _SIZE_ prints a *memmap=*_SIZE_*$*_ADDRESS_ kernel parameter
that is safe on this machine. The size comes first, and the start address
second. A boot loader that removes the *$* can stop the machine from booting.
*physbuf-boot*(7) shows how to write the parameter in each file, and how to check
the edit before the reboot.

The library finds memory that any of these parameters reserves:

[[ *Parameter*
:[ *Effect*
|  memmap=SIZE$ADDRESS
:  Reserves the range. This is the recommended form
|  memmap=SIZE%ADDRESS-1+2
:  The same, but converts only real RAM
|  memmap=SIZE!ADDRESS
:  Persistent memory. Once its driver has claimed it, open it as *dax:*
|  memmap=SIZE\#ADDRESS
:  ACPI data, which a strict kernel will not map
|  mem=ADDRESS, memmap=ADDRESS
:  Cuts off the RAM from that address up

*memmap=*_SIZE_*@*_ADDRESS_ adds RAM and reserves nothing. Where RAM is cut off,
the kernel marks the addresses from there up to a multiple of 64 MiB as a busy
"RAM buffer", which a kernel with CONFIG_IO_STRICT_DEVMEM will not map. The spec
*reserved* omits that part. A spec with an explicit address opens it, if the
kernel allows.

People also use *memmap=* to hide faulty RAM, and the library cannot tell the
two uses apart. On such a machine, give the address in the spec.

# RESERVING WITH A DEVICE TREE

ARM has no *memmap=*. Add a node, and open it by its path:

```
reserved-memory {
	#address-cells = <2>;
	#size-cells = <2>;
	ranges;

	adc@70000000 {
		reg = <0 0x70000000 0 0x1000000>;
		no-map;
	};
};
```

The spec must name the node, because regions that belong to firmware and
coprocessors look the same. The node needs a *reg* with one range. With *no-map*,
arm64 maps it as Device memory, which is uncached and allows only aligned
accesses. *physbuf_copy*(3) makes only aligned accesses to it. 32-bit ARM maps it
write-combining, or cached with *cache=wb* or where DMA is coherent. Without
*no-map* it can be cached, but a kernel with CONFIG_STRICT_DEVMEM will not map it. A
*reusable* node holds other programs' pages, so opening it always fails; allocate
from it with *dmaheap:cma*.

The library follows the kernel in which nodes it honours, and an error names the
node and the cause. The kernel ignores all of them if _/reserved-memory_ lacks
*ranges*, or does not repeat the root's *\#address-cells* and *\#size-cells*. It
skips a node that is disabled or has a malformed *reg*. It places a node with a
*size* and no *reg* anew at each boot, and does not say where. Linux 7.3 reserves
only the first range of a *reg*. *mem=* is no substitute for a node: here it
limits the amount of RAM, and reserves no range.

# THE SAFETY CHECK

The kernel maps a wrong address without an error, so each open checks every page
against the running system's memory maps. On x86, all of these must be true:

- The page is above the first megabyte, and the kernel command line reserves it.
- _/sys/firmware/memmap_ lists it as System RAM.
- _/proc/iomem_ shows no RAM, kernel image, device or driver at that address.
- Neither the kernel command line nor a parameter of the ramoops module gives the
  page to *ramoops*, *phram* or *trace_instance*, which _/proc/iomem_ may not show.

With a device tree, the node that the spec names replaces the first two
conditions. The kernel command line alone is never proof, because a kernel that
is loaded into a reservation takes that part back.

If the check fails, the message says what occupies the range, and suggests the
nearest safe ranges. It never suggests persistent memory, because its driver may
claim it at any time, and may expect data in it. Persistent memory can still be
opened as *reserved* while no driver is bound.

*force* skips the check in the cases where the memory maps are inconclusive:

- _/proc/iomem_ is hidden, or _/sys/firmware/memmap_ is missing.
- ramoops is loaded, and this process may not read its parameters.
- The firmware itself lists the range as reserved.
- The range is in a device-tree node that the spec does not name, or that a
  driver may use.
- With a device tree, the range is in no node. That includes memory that *mem=*
  cuts off, where the boot loader may have left the device tree itself.

*force* never opens a range that is known to be System RAM, firmware tables, a
device, a driver's range or a hole. To open a PCI BAR, use *file:* with its
_resource_ file.

# CACHE TYPE

The buffer is a PFN mapping (*VM_PFNMAP*), so its GPU copies are staged by
default; see *physbuf-cuda*(7). On x86 it is write-back, unless *cache=uc* is
given or the descriptor has O_SYNC. _/dev/mem_ cannot provide write-combining.
If one page of the range is already mapped uncached, by any process, the kernel
makes the whole new mapping uncached. *physbuf_cache_type*(3) returns the actual
type. With *cache=wb*, any other type makes the open fail with *-EOPNOTSUPP*.

# RANGE LOCKS

A buffer holds an exclusive lock on its physical range. A second open, in this
process or another, fails with *-EBUSY* unless both specs have *nonexclusive*.
The lock is released when the buffer's last reference is dropped or the process
dies, even if a forked child survives. A daemon must therefore open its buffers
after it forks.

These are advisory locks on _/dev/mem_, as in *fcntl*(2). They do not stop a
program that maps the device itself, and *physbuf_wrap*(3) takes no lock. A
container shares the host's locks only if it has a bind mount of the host's
device node.

A process that has a descriptor of _/dev/mem_, but may not open the device,
locks through that descriptor. Its lock then survives a crash for as long as any
process has a copy of the descriptor.

# PRIVILEGES

Opening _/dev/mem_ needs CAP_SYS_RAWIO and access to the file. It also needs
write access, unless the spec has both *readonly* and *nonexclusive*. Reading
the addresses in _/proc/iomem_ needs CAP_SYS_ADMIN. Neither capability has
effect inside a user namespace.

Kernel lockdown, which Secure Boot turns on, forbids _/dev/mem_ even to root with
*iomem=relaxed*. *huge:* and *dax:* memory still work.

# ERRORS

*-EBUSY*
	The kernel, the firmware, a device or another handle uses part of the range,
	or the range is mapped with a conflicting cache type.

*-ENXIO*
	Part of the range is not RAM.

*-EPERM*, *-EACCES*
	The kernel is locked down, a privilege is missing, the kernel will not map
	the range, or the safety check is inconclusive.

*-ENODEV*
	There is no _/dev/mem_.

*-ENOENT*
	Nothing is reserved, or there is no such node.

*-EINVAL*
	There are several reservations, and the spec does not select one.

*-ENOMEM*, *-ERANGE*
	The size does not fit in the reservation, or below *dma_bits=*.

# MISTAKES IN THE KERNEL COMMAND LINE

*physbuf reserve --check* reports these findings. The first six are harmful.

[[ *Id*
:[ *Meaning*
|  memmap-no-address
:  A size with no address, probably from a lost $
|  mem-misread
:  A mem= that the kernel parses only in part, such as mem=1.5G
|  memmap-not-ram
:  The range runs outside the firmware's RAM
|  memmap-invents-ram
:  An @ adds RAM that does not exist
|  memmap-over-kernel
:  The range covers memory that the kernel starts in
|  mem-too-little
:  Too little RAM is left below 4 GiB, or beside huge pages and the like
|  memmap-unreadable
:  The kernel ignores the value
|  memmap-unseen
:  The parameter is quoted, misspelt, or after --
|  memmap-trailing-text
:  The kernel ignores the end of the address
|  memmap-octal
:  A number starts with 0
|  memmap-adds-ram
:  An @ where a $ was probably meant
|  memmap-no-effect
:  A size of 0, or a limit above the end of RAM
|  memmap-unaligned
:  The range is not whole pages
|  memmap-kaslr
:  KASLR may put the kernel in the range
|  memmap-busy-type
:  The range gets a type that a strict kernel will not map
|  mem-padding
:  RAM does not end at a multiple of 64 MiB
|  memmap-exactmap
:  The firmware's map is discarded
|  memmap-unsupported
:  This machine does not support memmap=
|  line-too-long
:  The kernel reads only the first 2047 bytes
|  hugepages-ignored
:  A second count for one pool, which the kernel ignores

# UNTESTED ON HARDWARE

See UNTESTED ON HARDWARE in *physbuf*(7).

# SEE ALSO

*physbuf*(1), *physbuf_open*(3), *physbuf*(7), *physbuf-boot*(7),
*physbuf-spec*(7)
