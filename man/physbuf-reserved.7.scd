physbuf-reserved(7)

# NAME

physbuf-reserved - reserving RAM at boot, and opening it safely through /dev/mem

# DESCRIPTION

Reserved memory is RAM that Linux was told at boot not to use. It is physically
contiguous, never moves, and outlives the process. It also needs root, fails under
Secure Boot, and is a PFN mapping, so every byte that goes to a GPU costs a CPU copy.
Device DAX has none of these faults; see *physbuf-deploy*(7).

*physbuf-spec*(7) gives the forms of the spec. On x86 the mapping is write-back, unless
*cache=uc* is given, the descriptor has *O_SYNC*, or a page is already mapped uncached;
see *physbuf-uncached*(7). With *cache=wb*, any other type fails with *-EOPNOTSUPP*.
_/dev/mem_ cannot provide write-combining there.

A process that has a descriptor of _/dev/mem_, but may not open the device, takes its
range lock through that descriptor. The lock then survives a crash while any process has
a copy.

# RESERVING ON X86

*physbuf reserve* _SIZE_ prints a parameter that is safe on this machine. *A boot loader
that removes its $ can stop the machine from booting*, so follow *physbuf-boot*(7). The
library finds memory that any of these reserves:

```
memmap=SIZE$ADDRESS      Reserves the range; the recommended form
memmap=SIZE%ADDRESS-1+2  The same, but converts only real RAM
memmap=SIZE!ADDRESS      Persistent memory; open it as dax: once
                         its driver has claimed it
memmap=SIZE#ADDRESS      ACPI data; a strict kernel will not map it
mem=ADDRESS              Cuts off the RAM from that address up
memmap=ADDRESS           The same
```

Where RAM is cut off, the kernel marks the addresses up to a multiple of 64 MiB as a
busy "RAM buffer", which it will not map with CONFIG_IO_STRICT_DEVMEM. The spec
*reserved* omits that part, and a spec with an address opens it if the kernel allows.
People also use *memmap=* to hide faulty RAM, and the library cannot tell the two uses
apart. On such a machine, give the address in the spec.

# RESERVING WITH A DEVICE TREE

ARM has no *memmap=*, and its *mem=* reserves no range. Add a node whose *reg* has one
range, and open it as *reserved:/reserved-memory/adc@70000000*. The spec must name the
node, because regions that belong to firmware and coprocessors look the same.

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

With *no-map*, arm64 maps it as Device memory, which is uncached and allows only aligned
accesses, such as *physbuf_copy*(3) makes. 32-bit ARM maps it write-combining, or cached
with *cache=wb* or where DMA is coherent. Without *no-map* it can be cached, but a
kernel with CONFIG_STRICT_DEVMEM will not map it. A *reusable* node holds other
programs' pages, so opening it always fails; allocate from it with *dmaheap:cma*.

The library honours the nodes that the kernel does, and an error names the node and the
cause. The kernel ignores all of them if _/reserved-memory_ lacks *ranges*, or does not
repeat the root's *\#address-cells* and *\#size-cells*. It skips a node that is disabled
or has a malformed *reg*. It places a node with a *size* and no *reg* anew at each boot,
and does not say where. Linux 7.3 reserves only the first range of a *reg*.

# THE SAFETY CHECK

The kernel maps a wrong address without an error, so each open of _/dev/mem_ checks
every page against the running system. The kernel command line alone is no proof,
because a kernel that is loaded into a reservation takes that part back. All of these
must be true:

- On x86, the page is above the first megabyte, the kernel command line reserves it, and
  _/sys/firmware/memmap_ lists it as System RAM. With a device tree, it is in the spec's
  node.
- _/proc/iomem_ shows no RAM, kernel image, device or driver at that address.
- Neither the kernel command line nor a parameter of the ramoops module gives the page
  to *ramoops*, *phram* or *trace_instance*, which _/proc/iomem_ may not show.

If the check fails, the message says what occupies the range, and suggests the nearest
safe ranges. It never suggests persistent memory, whose driver may claim it at any time
and expect data in it, though that can be opened while no driver is bound.

*force* never opens a range that is known to be System RAM, firmware tables, a device, a
driver's range or a hole. It skips the check only where the memory maps are
inconclusive:

- _/proc/iomem_ is hidden, or _/sys/firmware/memmap_ is missing.
- ramoops is loaded, and this process may not read its parameters.
- The firmware itself lists the range as reserved.
- With a device tree, the range is in a node that the spec does not name or that a
  driver may use, or in no node. That includes memory that *mem=* cuts off, where the
  boot loader may have left the device tree itself.

# ERRORS

The errors of *physbuf_open*(3) have these further causes here:

- *-EBUSY*: the kernel, the firmware, a device or another handle uses part of the range,
  or it is mapped with a conflicting cache type.
- *-EPERM*, *-EACCES*: the kernel will not map the range, or the check is inconclusive.
- *-EINVAL*: the spec selects none of several reservations. The message lists them.
- *-ENOMEM*, *-ERANGE*: the size does not fit in the reservation, or below *dma_bits=*.

# SEE ALSO

*physbuf*(1), *physbuf_open*(3), *physbuf-boot*(7), *physbuf-spec*(7), *physbuf*(7)
