physbuf_wrap(3)

# NAME

physbuf_wrap - make a buffer of memory that is already mapped

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_wrap(struct physbuf \*\**_buf_*, void \**_data_*, size_t* _size_*, const char \**_options_*);*

# DESCRIPTION

*physbuf_wrap*() creates a buffer for the _size_ bytes at _data_, which may be any
host mapping or GPU memory. The caller still owns the memory. It must stay mapped,
with the same protection, until the buffer's last reference is dropped: that is,
until *physbuf_close*(3) has been called and every ring, reader, feed, pool, heap
and mailbox that uses the buffer has been closed.

The library examines the mapping, but does not remap, *madvise*(2), lock or write
it. If the application has already registered it with *cudaHostRegister*(), the
library uses that registration and never undoes it.

The range need not be aligned, and may span several mappings. The buffer is then
read-only if any part is, and has the slowest cache type among the parts.
*physbuf_cache_type*(3) returns that type.

_options_ is NULL, or a comma-separated list of these options from
*physbuf-spec*(7): *cache=*, *cuda=*, *gpu=*, *dma_bits=*, *contiguous*, *readonly*
and *force*. *cache=* only checks the type, and does not change it.

## Addresses

Wrapping needs no privilege, but *physbuf_physical_extent*(3) may. If that function
fails, the buffer can still be used for copies. It finds addresses as follows:

Pageable memory
	The first call pins the pages, and needs *CAP_SYS_ADMIN*. The pages must be
	writable, and must not belong to a file on a disk. Older kernels, such as 6.1,
	cannot pin a range that spans mappings of different files.

_/dev/mem_
	The address is the mapping's offset, provided that the range passes the safety
	check in *physbuf-reserved*(7). *force* applies to that check. No range lock is
	taken.

Device DAX, a PCI resource, u-dma-buf
	The address comes from sysfs, as in *physbuf-files*(7).

No addresses are available for a private mapping of a device, a dma-buf, any other
driver's PFN mapping (*VM_PFNMAP*), or a range that mixes pageable memory with a
device's memory.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	_data_ is NULL, _size_ is 0, or an option is malformed or does not apply.

*-EFAULT*
	Part of the range is unmapped, inaccessible, or past the end of its file. Only
	root can detect the end of a memfd or of an unlinked file.

*-EBUSY*
	The range overlaps an open buffer.

*-EOPNOTSUPP*
	The memory does not have the cache type that *cache=* requires.

*-ENOMEM*
	The process is out of memory, or *contiguous* was given and the range is not
	physically contiguous.

*-ENOENT*
	_/proc_ is not mounted.

With *contiguous*, the function can also fail with the errors of
*physbuf_physical_extent*(3); with *cuda=on* or *cuda=io*, with those of
*physbuf_prepare*(3).

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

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
		fprintf(stderr, "may be slow: %s\\n",
			physbuf_cache_evidence(*buf));
	return ret;
}
```

# SEE ALSO

*physbuf_open*(3), *physbuf_cache_type*(3), *physbuf_explain*(3),
*physbuf-files*(7), *physbuf*(7)
