physbuf_sync_for_cpu(3)

# NAME

physbuf_sync_for_cpu, physbuf_sync_for_device - synchronize the CPU cache for non-coherent DMA

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_sync_for_cpu(struct physbuf \**_buf_*, size_t* _offset_*, size_t* _size_*, enum physbuf_direction* _direction_*);*

*int physbuf_sync_for_device(struct physbuf \**_buf_*, size_t* _offset_*, size_t* _size_*, enum physbuf_direction* _direction_*);*

# DESCRIPTION

Where DMA is not coherent with the CPU's cache, either the CPU or the device owns a
cached range at any time, as in the kernel's streaming DMA API. Call
*physbuf_sync_for_device*() before the device's DMA starts, in either direction, and
*physbuf_sync_for_cpu*() after it has completed. Do not access the range in between. The
copy functions never make these calls.

Pass both calls the same _direction_ of the data: *PHYSBUF_TO_DEVICE*,
*PHYSBUF_FROM_DEVICE* or *PHYSBUF_BIDIRECTIONAL*. The range is rounded outward to cache
lines. Start and end it on a multiple of 128 bytes, so that it shares no cache line with
data that the CPU writes during the DMA.

Both calls are always a memory fence. A *file:* on a disk never needs them. If
*physbuf_flags*(3) includes *PHYSBUF_NEEDS_SYNC*, they also do the following:

u-dma-buf, if cached and not coherent
	The driver syncs the range, which needs write access to its sync files in sysfs.
	A range goes through settings that other programs share if it starts at or
	beyond 4 GiB, is 4 GiB or longer, or reaches the end of a buffer whose size is
	not a multiple of 16 bytes.

A dma-buf
	The exporter syncs the whole buffer. *physbuf_sync_for_cpu*() begins the CPU's
	access and *physbuf_sync_for_device*() ends it, so also call the former before
	the CPU's first access.

Other cached memory, on arm64 without ACPI
	The CPU cleans the cache lines, and also invalidates them unless _direction_ is
	*PHYSBUF_TO_DEVICE*. The library cannot know which device will use the memory,
	so it does this unless the device tree's root node is *dma-coherent*. You may
	omit the calls for a device that you know to be coherent.

Other cached memory, on 32-bit ARM
	The calls fail unless the root node is *dma-coherent*, because only the kernel
	can flush this CPU's cache. Use reserved memory with its default cache type,
	u-dma-buf or *dmaheap:*. *physbuf copy* fails likewise, before it writes
	anything, unless the memory is unnamed and the command allocated it.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3). After a
failure, do not trust the range's contents.

# ERRORS

*-ERANGE*
	The range is not inside the buffer.

*-EINVAL*
	_buf_ is NULL, or _direction_ is invalid.

*-EOPNOTSUPP*
	The range needs a sync, but the buffer is a wrapped dma-buf, u-dma-buf's sysfs
	files cannot be written, or the CPU is 32-bit ARM.

*-ETIMEDOUT*
	A process that is syncing the same u-dma-buf has stopped; see
	*physbuf-threads*(7).

These functions can also fail with an error from the buffer's driver.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# SEE ALSO

*physbuf_cache_type*(3), *physbuf-files*(7), *physbuf*(7)
