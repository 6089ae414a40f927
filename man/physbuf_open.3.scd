physbuf_open(3)

# NAME

physbuf_open, physbuf_openf, physbuf_open_fd, physbuf_wrap - map memory for DMA, or adopt a mapping

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_open(struct physbuf \*\**_buf_*, const char \**_spec_*);*

*int physbuf_openf(struct physbuf \*\**_buf_*, const char \**_format_*, ...);*

*int physbuf_open_fd(struct physbuf \*\**_buf_*, int* _fd_*, const char \**_options_*);*

*int physbuf_wrap(struct physbuf \*\**_buf_*, void \**_data_*, size_t* _size_*, const char \**_options_*);*

# DESCRIPTION

*physbuf_open*() maps the memory that _spec_ names, such as "huge:1G", and stores a
handle for it at _buf_, to be released with *physbuf_close*(3). *physbuf-spec*(7) gives
the syntax, and *physbuf-deploy*(7) the privileges. The library chooses whatever the
spec leaves open, and the functions in *physbuf_data*(3) report its choices.

Host memory that the library allocates is zeroed and faulted in. Opening never writes to
other memory. The library puts an inaccessible guard page on each side of its mapping.
Only a *gpu:* spec, *cuda=on* and *cuda=io* initialize CUDA; see *physbuf-cuda*(7).

*physbuf_openf*() formats the spec as *printf*(3) does. It escapes nothing, so a comma
in a path starts an option.

*physbuf_open_fd*() maps the file that _fd_ refers to, as a *file:* spec would. The
caller still owns _fd_, and may close it at once. _options_ is NULL, or the part of a
spec after its first comma, such as "size=16M,readonly".

## Wrapping a mapping

*physbuf_wrap*() makes a buffer of the _size_ bytes at _data_, which may be any host
mapping or GPU memory. It needs no privilege, and does not remap, *madvise*(2), lock or
write the memory, so *cache=* in _options_ only checks the type. The caller still owns
the memory, and must keep it mapped, with the same protection, until the buffer's last
reference is dropped.

The range need not be aligned, and may span several mappings. The buffer is then
read-only if any part is, and has the slowest cache type among the parts.
*physbuf_physical_extent*(3) says which wrapped memory has addresses.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3). On failure
_buf_ is untouched, and the library leaves nothing mapped.

# ERRORS

*-EINVAL*
	_buf_ or _data_ is NULL, or _size_ is 0; or the spec is empty, malformed or too
	long, has an option that does not apply, requests a page size or a NUMA node
	that this machine lacks, or omits a size that the library cannot determine.

*-ENOMEM*
	Too few pages are free in the hugetlb pool, on the node, under a cgroup's limit
	or on the GPU; the process is out of memory; or *contiguous* cannot be
	satisfied.

*-EBUSY*
	The kernel, a driver or another handle uses part of the range.

*-EPERM*, *-EACCES*
	A privilege is missing, the kernel is locked down, or the range cannot be shown
	to be safe. *-EPERM* also means that the spec needs CUDA, which was initialized
	before this process was forked.

*-ENOENT*
	There is no such file, reservation or named buffer; or, for wrapping, _/proc_ is
	not mounted.

*-ENXIO*
	Part of the range is not RAM.

*-ERANGE*
	The range does not fit in the file or the reservation, or below *dma_bits=*.

*-EEXIST*
	The named buffer does not match the spec, or is in another mount.

*-ENODEV*
	There is no such GPU or PCI device, no NVIDIA driver, or no _/dev/mem_; or the
	file cannot be mapped.

*-EOPNOTSUPP*
	A requirement such as *cache=* or *cuda=on* cannot be met, or the library was
	built without a dependency that the spec needs.

*-EMFILE*
	16,384 buffers are open, or the process is out of file descriptors.

*-ETIMEDOUT*
	A process that is creating the named buffer has stopped; see
	*physbuf-threads*(7).

*-EBADF*
	_fd_ is not open.

*-EFAULT*
	Part of the range to wrap is unmapped, inaccessible, or past the end of its
	file. Only root can detect the end of a memfd or of an unlinked file.

These functions can also fail with the errors of *open*(2), *mmap*(2) and
*physbuf-cuda*(7), and with *contiguous*, those of *physbuf_physical_extent*(3).

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# SEE ALSO

*physbuf_bus_extent*(3), *physbuf_copy*(3), *physbuf_prepare*(3), *physbuf*(7)
