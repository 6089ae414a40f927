physbuf-uncached(7)

# NAME

physbuf-uncached - why uncached mappings are slow, and how to get a cached one

# DESCRIPTION

A CPU reads cached memory in whole cache lines, with many reads in flight and
prefetching ahead of the program. Through an uncached mapping, each load goes to
memory separately, and the next load waits for it. The bandwidth is then limited
by latency, to one load for each round trip to DRAM or across PCIe, whatever the
bus could carry. Write-combining merges stores into cache lines, but does not
cache reads.

*cudaMemcpy* does not avoid the problem. Unless the memory is registered with
CUDA, the CPU first copies it to a pinned buffer, with the same slow loads.

The library reads such memory on several threads, with the widest aligned
streaming loads. That is far faster than *memcpy*(3), but still far slower than
reading cached memory; *physbuf-performance*(7) has the figures. The real fix is
a cached mapping.

# DIAGNOSIS

This command examines a running program, without changing or stopping it:

```
sudo physbuf why --pid "$(pidof capture)"
```

*physbuf why* _SPEC_ does the same for a buffer, and *physbuf_explain*(3) does
it from inside a program. *physbuf_cache_type*(3) describes how the cache type
is determined.

# CAUSES

Each heading gives the finding's id from *physbuf-findings*(7).

## O_SYNC: uncached-o-sync

Most example code opens _/dev/mem_ with *O_SYNC*. That is right for registers,
but it makes RAM uncached too. On x86, reserved RAM that is opened without the
flag is write-back, and DMA is cache-coherent, so nothing else needs to change.
The *reserved* source omits the flag; see *physbuf-reserved*(7).

## An earlier mapping: uncached-overlap

x86 allows only one cache type for each physical page. If a new mapping shares
even one page with an existing uncached mapping, the kernel silently makes the
whole new mapping uncached. It stays uncached after the earlier mapping is gone.
Mappings in other processes, forked children and drivers all have this effect.
Unmap them all, and then create the cached mapping first.

A mapping records neither its file's flags nor its age. Once the descriptors are
closed, the report can only list the mappings that overlap.

## The firmware: uncached-mtrr

The memory type range registers, in _/proc/mtrr_, can make a range uncached
whatever a mapping requests. Removing an MTRR that also covers a device's
registers can hang the machine. Reserving a different range of RAM is safe.

## A device's memory: uncached-bar, write-combining-read

A BAR cannot be cached, and each read is a PCIe round trip. Writing through its
_resourceN_wc_ file is fast. Instead of reading it, have the card write to RAM
by DMA.

## arm64: uncached-device-memory

_/dev/mem_ maps a *no-map* reservation as Device memory whatever the flags, and
a default kernel does not map its own RAM. So _/dev/mem_ never gives a cached
mapping there. Device memory also faults on unaligned accesses, which
*memcpy*(3) makes, so use *physbuf_wrap*(3) and *physbuf_copy*(3). For cached
memory, use huge pages or u-dma-buf.

## A driver: uncached-driver

UIO maps physical ranges uncached. u-dma-buf uses the type that its _sync_mode_
selects; see *physbuf-files*(7).

# WHEN CACHING IS SAFE

Only RAM may be cached, never registers. The device's DMA must also be coherent
with the CPU's cache. It is coherent on x86, unless a card sets PCIe's No Snoop
bit, and on arm64 servers. It is not coherent on many arm64 boards, or on most
ports between an FPGA and the CPU on one chip. There the buffer has
*PHYSBUF_NEEDS_SYNC*: call *physbuf_sync_for_device*(3) before each transfer,
and *physbuf_sync_for_cpu*(3) after it.

# UNTESTED ON HARDWARE

See UNTESTED ON HARDWARE in *physbuf*(7).

# SEE ALSO

*physbuf*(1), *physbuf_explain*(3), *physbuf-findings*(7),
*physbuf-performance*(7), *physbuf*(7)
