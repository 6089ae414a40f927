physbuf_wrap(3)

# NAME

physbuf_wrap - make a buffer of memory that is already mapped

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_wrap(struct physbuf \*\**_buf_*, void \**_data_*, size_t* _size_*, const char \**_options_*);*

# DESCRIPTION

*physbuf_wrap*() makes a handle for the _size_ bytes at _data_: any host
mapping, or GPU memory. The memory stays the caller's. Close the handle with
*physbuf_close*(3) before unmapping the memory or changing its protection.

The mapping is examined and left as it is. It is not remapped, advised, locked
or written. A CUDA registration that it already has is borrowed, and never
undone.

The range need not be aligned, and may span several mappings. It then counts as
its worst part: read-only if any part is, and of the slowest cache type among
them. *physbuf_cache_type*(3) gives that type.

_options_ is NULL, or a list from *physbuf-spec*(7) of *cache=*, *cuda=*,
*gpu=*, *dma_bits=*, *contiguous*, *readonly* and *force*. *cache=* only checks.

## Addresses

Wrapping needs no privilege. *physbuf_physical_extent*(3) may, and where it
fails the handle is still good for copies.

Ordinary memory
	The first call pins the pages, and needs *CAP_SYS_ADMIN*. They must be
	writable and belong to no disk file. Older kernels, such as 6.1, pin no
	range that spans mappings of different files.

_/dev/mem_
	The mapping's offset, if the range passes the check that *reserved* gets.
	*force* applies to that check. No range lock is taken.

Device DAX, a PCI resource, u-dma-buf
	From sysfs, as in *physbuf-files*(7).

There are none for a private mapping of a device, a dma-buf, the raw frames of
any other driver, or a range that mixes ordinary pages with a device's memory.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	_data_ is NULL, _size_ is 0, or an option is malformed or does not apply.

*-EFAULT*
	Part of the range is unmapped, inaccessible, or past the end of its file.
	The end of a memfd or an unlinked file shows only to root.

*-EBUSY*
	The range overlaps an open buffer.

*-EOPNOTSUPP*
	The memory does not have the type that *cache=* demands.

*-ENOMEM*
	Memory ran out, or *contiguous* was given and does not hold.

*-ENOENT*
	_/proc_ is not mounted.

With *contiguous*, also those of *physbuf_physical_extent*(3). With *cuda=on* or
*cuda=io*, also those of *physbuf_prepare*(3).

# EXAMPLES

```
#include <physbuf.h>
#include <stdio.h>

int adopt(struct physbuf **buf, void *mapping, size_t size)
{
	int ret = physbuf_wrap(buf, mapping, size, NULL);

	if (ret < 0)
		fprintf(stderr, "%s\\n", physbuf_error());
	else if (physbuf_cache_type(*buf) != PHYSBUF_CACHE_WRITE_BACK)
		fprintf(stderr, "may be slow: %s\\n", physbuf_cache_evidence(*buf));
	return ret;
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_open*(3), *physbuf_cache_type*(3), *physbuf_explain*(3),
*physbuf-files*(7), *physbuf*(7)
