physbuf-uncached(7)

# NAME

physbuf-uncached - why uncached mappings are slow, and how to get a cached one

# DESCRIPTION

A CPU reads cached memory a line at a time, many lines at once and ahead of the
program. Through an uncached mapping, each load goes to the memory by itself and
the next waits for it. The rate is then one load for each round trip, to DRAM or
across PCIe, whatever the bus could carry. Write-combining gathers stores into
lines, but caches no read.

*cudaMemcpy* is no way round it. Unless the memory is registered with CUDA, the
CPU first copies it to a pinned buffer, with those same loads.

The library reads such memory on several threads, with the widest aligned
streaming loads. That is far faster than *memcpy*(3), and still far slower than
cached memory; *physbuf-performance*(7) has the figures. The cure is a cached
mapping.

# FINDING OUT

For a running program, which needs no change and is not stopped:

```
sudo physbuf why --pid "$(pidof capture)"
```

*physbuf why* _SPEC_ does the same for a buffer, and *physbuf_explain*(3) from
inside a program. *physbuf_cache_type*(3) says how a type is known.

# CAUSES

Each has its id from *physbuf-findings*(7).

## O_SYNC: uncached-o-sync

Most examples open _/dev/mem_ with *O_SYNC*, which is right for registers. It
makes RAM uncached too. On x86, reserved RAM that is opened without it is
write-back, and DMA is coherent with the cache, so nothing else need change. The
*reserved* source does this; see *physbuf-reserved*(7).

## An earlier mapping: uncached-overlap

x86 allows one type for a physical page. A new mapping that shares even one page
with a live uncached one silently becomes uncached, all of it, and stays so
after the other has gone. Other processes, forked children and drivers all
count. Unmap everything, then map the range cached first.

A mapping records neither its flags nor its age. Once the descriptors are
closed, the report can only list the mappings that overlap.

## The firmware: uncached-mtrr

The memory type range registers, in _/proc/mtrr_, can make a range uncached
whatever a mapping asks for. Removing one that also covers a device's registers
can hang the machine; reserving other RAM is safe.

## A device's memory: uncached-bar, write-combining-read

A BAR cannot be cached, and each read crosses PCIe and back. Writing to its
_resourceN_wc_ file is fast. For reading, let the card write to RAM by DMA.

## arm64: uncached-device-memory

_/dev/mem_ maps a *no-map* reservation as Device memory with any flags, and a
default kernel refuses to map its own RAM. So it never gives a cached mapping.
Device memory also faults on unaligned accesses, which *memcpy*(3) makes:
use *physbuf_wrap*(3) and *physbuf_copy*(3). For cached memory use huge pages or
u-dma-buf.

## A driver: uncached-driver

UIO maps physical ranges uncached. u-dma-buf follows its _sync_mode_; see
*physbuf-files*(7).

# WHEN CACHED IS SAFE

Only RAM may be cached, never registers. The device's DMA must also be coherent
with the CPU's cache. That holds on x86, unless a card sets PCIe's No Snoop bit,
and on arm64 servers. Many arm64 boards, and most ports between an FPGA and the
CPU on one chip, are not coherent. There the buffer has *PHYSBUF_NEEDS_SYNC*,
and each transfer goes between *physbuf_sync_for_device*(3) and
*physbuf_sync_for_cpu*(3).

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# SEE ALSO

*physbuf*(1), *physbuf_explain*(3), *physbuf-findings*(7),
*physbuf-performance*(7), *physbuf*(7)
