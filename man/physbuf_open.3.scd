physbuf_open(3)

# NAME

physbuf_open, physbuf_openf, physbuf_open_fd - map memory for DMA

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_open(struct physbuf \*\**_buf_*, const char \**_spec_*);*

*int physbuf_openf(struct physbuf \*\**_buf_*, const char \**_format_*, ...);*

*int physbuf_open_fd(struct physbuf \*\**_buf_*, int* _fd_*, const char \**_options_*);*

# DESCRIPTION

*physbuf_open*() maps the memory that _spec_ names, such as "huge:1G" or
"reserved:1G@0x1fc000000", and stores a handle for it at _buf_.
*physbuf-spec*(7) gives the syntax, and *physbuf-deploy*(7) the privileges that each
source needs. If a requirement in the spec cannot be met, the call fails. The
library chooses whatever the spec leaves open, and the functions in
*physbuf_data*(3) report its choices. On failure _buf_ is untouched and nothing
stays mapped.

Host memory that the library allocates is zeroed and faulted in. Opening never
writes to other memory, so reserved memory keeps its previous contents. New GPU
memory is not cleared either. The library puts an inaccessible guard page on each
side of its mapping.

Only a *gpu:* spec, *cuda=on* and *cuda=io* initialize CUDA. If CUDA is already
initialized, the buffer is registered with it at open; see *physbuf-cuda*(7).

*physbuf_openf*() formats the spec as *printf*(3) does. It escapes nothing, so a
comma in a path starts an option.

*physbuf_open_fd*() maps the file that _fd_ refers to, as a *file:* spec would; see
*physbuf-files*(7). The caller still owns _fd_, and may close it at once. _options_
is NULL, or the part of a spec after its first comma, such as "size=16M,readonly".

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	_buf_ is NULL; or the spec is empty, malformed or too long, has an option
	that does not apply, requests a page size or a NUMA node that this machine
	lacks, or omits a size that the library cannot determine.

*-ENOMEM*
	Too few pages are free in the hugetlb pool, on the node, under a cgroup's
	limit or on the GPU; or *contiguous* cannot be satisfied.

*-EBUSY*
	The kernel, a driver or another handle uses part of the range.

*-EPERM*, *-EACCES*
	A privilege is missing, the kernel is locked down, or the range cannot be
	shown to be safe. *-EPERM* also means that the spec needs CUDA, and CUDA was
	initialized before this process was forked.

*-ENOENT*
	There is no such file, reservation or named buffer.

*-ENXIO*
	Part of the range is not RAM.

*-ERANGE*
	The requested range does not fit in the file or the reservation, or below
	*dma_bits=*.

*-EEXIST*
	The named buffer exists, and does not match the spec or is in another mount.

*-ENODEV*
	There is no such GPU or PCI device, no NVIDIA driver, or no _/dev/mem_; or
	the file cannot be mapped.

*-EOPNOTSUPP*
	A requirement such as *cache=* or *cuda=on* cannot be met, or the library was
	built without a dependency that the spec needs.

*-EMFILE*
	16,384 buffers are open, or the process is out of file descriptors.

*-ETIMEDOUT*
	A process that is creating the named buffer has stopped; see *physbuf-threads*(7).

*-EBADF*
	_fd_ is not open.

These functions can also fail with the errors of *open*(2) and *mmap*(2), and with
the CUDA errors that *physbuf-cuda*(7) lists.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# EXAMPLES

```
#include <err.h>
#include <physbuf.h>

struct physbuf *open_near(const char *card, size_t size)
{
	struct physbuf *buf;

	if (physbuf_openf(&buf, "huge:%zu,near=%s", size, card) < 0)
		errx(1, "%s", physbuf_error());
	return buf;
}
```

# SEE ALSO

*physbuf_data*(3), *physbuf_bus_extent*(3), *physbuf_copy*(3),
*physbuf_prepare*(3), *physbuf_close*(3), *physbuf_wrap*(3), *physbuf-spec*(7),
*physbuf*(7)
