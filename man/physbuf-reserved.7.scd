physbuf-reserved(7)

# NAME

physbuf-reserved - setting RAM aside at boot, and opening it safely

# DESCRIPTION

Reserved memory is RAM that Linux was told at boot to leave alone. It is
physically contiguous, never moves, and outlives the process, so a card that
keeps writing after a crash harms nothing.

*It is not cleared*, at boot, at open or at close. It holds whatever the last
user or the card left there, sometimes across a reboot. Use *physbuf_fill*(3)
where that matters.

[[ *Spec*
:< *Memory*
|  reserved
:  All of the machine's one reservation
|  reserved:256M
:  The lowest free part of it; with *dma_bits=*, one that the card reaches
|  reserved:1G@0x1c0000000
:  That range. Neither number has to be aligned
|  reserved:/reserved-memory/adc@70000000
:  A device-tree reservation, by its node
|  file:/dev/mem,offset=0x1c0000000,size=1G
:  The same as an address. So is a descriptor of _/dev/mem_

With several reservations, the first two forms fail and list them.

# RESERVING ON X86

*physbuf reserve* _SIZE_ prints a *memmap=*_SIZE_*$*_ADDRESS_ that is safe on this
machine. The size comes first, and the start address second. Shells and GRUB
both take the *$* for a variable, so the spelling depends on the place:

```
/etc/default/grub, in "..."     memmap=1G\\\\\\$0x1c0000000
/etc/default/grub, in '...'     memmap=1G\\$0x1c0000000
grub.cfg                        memmap=1G\\$0x1c0000000
systemd-boot, extlinux, QEMU    memmap=1G$0x1c0000000
anywhere, with no $             memmap=1G%0x1c0000000-1+2
```

Use the last form in the boot entries of Fedora and RHEL, since many of their
releases expand even an escaped *$*. KASLR keeps the kernel out of it only if
the address is no less than the size.

A lost *$* leaves a size with no address, which drops all RAM above that size
and may stop the machine from booting. Before the reboot, run:

```
physbuf reserve --check "$(cat /etc/default/grub)"
```

The library finds memory that any of these sets aside:

[[ *Parameter*
:< *Effect*
|  memmap=SIZE$ADDRESS
:  Reserved. The one to use
|  memmap=SIZE%ADDRESS-1+2
:  The same, and converts only real RAM
|  memmap=SIZE!ADDRESS
:  Persistent memory. Once its driver has claimed it, open it as *dax:*
|  memmap=SIZE\#ADDRESS
:  ACPI data, which a strict kernel will not map
|  mem=ADDRESS, memmap=ADDRESS
:  Cuts off the RAM from that address up

*memmap=*_SIZE_*@*_ADDRESS_ adds RAM and reserves nothing. Where RAM is cut off,
the kernel marks the rest up to a multiple of 64 MiB as a busy "RAM buffer",
which a kernel with CONFIG_IO_STRICT_DEVMEM will not map. *reserved* leaves that
part out. By its address, it opens if the kernel allows.

People also use *memmap=* to hide faulty RAM, and nothing tells the two uses
apart. On such a machine, give the address.

# RESERVING WITH A DEVICE TREE

arm64 has no *memmap=*. Add a node, and open it by its path:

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

The node must be named, since the areas of firmware and coprocessors look the
same. It needs a *reg* with one range. With *no-map* it is mapped as Device
memory: uncached, and for aligned accesses only, as *physbuf_copy*(3) makes them.
Without *no-map* it can be cached, but a kernel with CONFIG_STRICT_DEVMEM will
not map it. A *reusable* node holds other programs' pages, and never opens.

# THE SAFETY RULE

The kernel maps a wrong address without an error, so each open checks every page
against the live maps. On x86, all of these must hold:

- It is above the first megabyte, and the kernel line sets it aside.
- _/sys/firmware/memmap_ calls it System RAM.
- _/proc/iomem_ shows no RAM, kernel image, device or driver over it.

With a device tree, the named node stands for the first two. The kernel line is
never proof by itself: a kernel that lands in a reservation takes that part back.
A refusal names what is there, and the nearest safe ranges. Persistent memory is
not among those, since its driver may take it at any time, and may find data in
it. While no driver is bound, it does open as *reserved*.

*force* skips the check where the maps cannot decide:

- _/proc/iomem_ is hidden, or _/sys/firmware/memmap_ is missing.
- The firmware itself calls the range reserved.
- The range is in a device-tree node that is not named, or that a driver may use.
- With a device tree, the range is in no node. That includes what *mem=* cuts
  off, where the boot loader may have left the device tree itself.

It never opens what is known to be System RAM, firmware tables, a device, a
driver's range or a hole. Open a PCI BAR by its _resource_ file, with *file:*.

# CACHE TYPE

On x86 the mapping is write-back, unless *cache=uc* is given or the descriptor has
O_SYNC. _/dev/mem_ cannot ask for write-combining. If one page of the range is
already mapped uncached, by any process, the kernel makes the whole new mapping
uncached. *physbuf_cache_type*(3) gives the type that was granted, and *cache=wb*
turns any other into a refusal.

# LOCKS

A handle locks its pages. A second opener, in this process or another, gets
*-EBUSY* unless both give *nonexclusive*. The lock ends at close or when the
process dies, even if a forked child lives on, so a daemon opens its buffers
after it forks.

These are advisory locks on _/dev/mem_, as in *fcntl*(2). They do not stop a
program that maps the device by hand, and *physbuf_wrap*(3) takes none. A container
shares them only if it has the host's own node, by a bind mount.

A process that has a descriptor but may not open _/dev/mem_ locks through that
descriptor. Its lock then outlasts a crash for as long as any process has a copy.

# PRIVILEGES

Opening _/dev/mem_ takes CAP_SYS_RAWIO and access to the file: write access too,
unless the spec has both *readonly* and *nonexclusive*. Reading the addresses in
_/proc/iomem_ takes CAP_SYS_ADMIN. Neither counts inside a user namespace.

Kernel lockdown, which Secure Boot turns on, forbids _/dev/mem_ even to root with
*iomem=relaxed*. *huge:* and *dax:* memory still work.

# ERRORS

*-EBUSY*
	The kernel, the firmware, a device or another handle has part of the
	range, or it is mapped with a cache type that conflicts.

*-ENXIO*
	There is no RAM at part of the range.

*-EPERM*, *-EACCES*
	Lockdown, a missing privilege, a range that the kernel will not map, or a
	check that cannot decide.

*-ENODEV*
	There is no _/dev/mem_.

*-ENOENT*
	Nothing is reserved, or there is no such node.

*-EINVAL*
	The spec does not say which reservation.

*-ENOMEM*, *-ERANGE*
	The size does not fit in the reservation, or below *dma_bits=*.

# FAULTS OF A KERNEL LINE

*physbuf reserve --check* reports these. The first six are harmful.

[[ *Id*
:< *Meaning*
|  memmap-no-address
:  A size with no address, probably from a lost $
|  mem-misread
:  A mem= that is read only in part, such as mem=1.5G
|  memmap-not-ram
:  The range runs outside the firmware's RAM
|  memmap-invents-ram
:  An @ adds RAM that does not exist
|  memmap-over-kernel
:  The range covers memory that the kernel starts in
|  mem-too-little
:  Too little RAM is left below 4 GiB
|  memmap-unreadable
:  The kernel ignores the value
|  memmap-unseen
:  The word is quoted, misspelt, or after --
|  memmap-trailing-text
:  The kernel ignores the end of the address
|  memmap-octal
:  A number starts with 0
|  memmap-adds-ram
:  An @ where a $ was probably meant
|  memmap-no-effect
:  A size of 0, or a ceiling above the end of RAM
|  memmap-unaligned
:  The range is not whole pages
|  memmap-kaslr
:  KASLR may put the kernel in the range
|  memmap-busy-type
:  The range gets a type that a strict kernel will not map
|  mem-padding
:  RAM ends off a multiple of 64 MiB
|  memmap-exactmap
:  The firmware's map is thrown away
|  memmap-unsupported
:  This machine has no memmap=
|  line-too-long
:  The kernel reads only the first 2047 bytes

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# SEE ALSO

*physbuf*(1), *physbuf_open*(3), *physbuf*(7), *physbuf-spec*(7)
