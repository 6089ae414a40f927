physbuf_sync_for_cpu(3)

# NAME

physbuf_sync_for_cpu, physbuf_sync_for_device - hand a range between the CPU and a device

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_sync_for_cpu(struct physbuf \**_buf_*, size_t* _offset_*, size_t* _size_*, enum physbuf_direction* _direction_*);*

*int physbuf_sync_for_device(struct physbuf \**_buf_*, size_t* _offset_*, size_t* _size_*, enum physbuf_direction* _direction_*);*

# DESCRIPTION

Where DMA does not see the CPU's cache, a cached range belongs to one side at a
time. Call *physbuf_sync_for_device*() before the device's DMA starts, whichever
way it goes, and *physbuf_sync_for_cpu*() after it has ended. Leave the range
alone in between. Copies never sync.

_direction_ is the way that the data goes: *PHYSBUF_TO_DEVICE*,
*PHYSBUF_FROM_DEVICE* or *PHYSBUF_BIDIRECTIONAL*. Give both calls the same.

The range rounds outward to cache lines. Start and end it on a multiple of 128
bytes, so that it shares no line with what the CPU writes meanwhile.

Both calls are always a memory fence. They do more if *physbuf_flags*(3) has
*PHYSBUF_NEEDS_SYNC*:

u-dma-buf, if cached and not coherent
	The driver syncs the range. The caller must be allowed to write the sync
	files in the buffer's sysfs folder. A range that starts at or beyond 4 GiB,
	is that long, or ends the buffer off a multiple of 16 bytes goes through
	settings that other programs share.

A dma-buf
	The exporter syncs the whole buffer. *physbuf_sync_for_cpu*() begins the
	CPU's access and *physbuf_sync_for_device*() ends it, so call the former
	before the CPU's first access too.

Other cached memory, on arm64 with a device tree
	The CPU cleans the lines, and unless _direction_ is *PHYSBUF_TO_DEVICE*
	invalidates them. The library cannot know which device will use the
	memory, so it does this unless the tree's root node is *dma-coherent*. For
	a device known to be coherent the calls can be left out.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3). After a failure,
do not trust the range's contents.

# ERRORS

*-ERANGE*
	The range is not inside the buffer.

*-EINVAL*
	_buf_ is NULL, or _direction_ is none of the three.

*-EOPNOTSUPP*
	The range needs a sync that cannot be done: it is a wrapped dma-buf, or
	u-dma-buf's files cannot be written.

A driver's own error is passed on. A handle that a forked child inherited is
refused.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# EXAMPLES

```
#include <physbuf.h>

void card_capture(size_t offset, size_t size); /* returns when the DMA has ended */

int capture(struct physbuf *buf, size_t offset, size_t size)
{
	int ret = physbuf_sync_for_device(buf, offset, size, PHYSBUF_FROM_DEVICE);

	if (ret < 0)
		return ret;
	card_capture(offset, size);
	return physbuf_sync_for_cpu(buf, offset, size, PHYSBUF_FROM_DEVICE);
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_flags*(3), *physbuf_cache_type*(3), *physbuf-files*(7), *physbuf*(7)
