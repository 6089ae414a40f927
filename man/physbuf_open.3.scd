physbuf_open(3)

# NAME

physbuf_open, physbuf_openf, physbuf_open_fd, physbuf_close - map and release memory that a device can reach

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_open(struct physbuf \*\**_buf_*, const char \**_spec_*);*

*int physbuf_openf(struct physbuf \*\**_buf_*, const char \**_format_*, ...);*

*int physbuf_open_fd(struct physbuf \*\**_buf_*, int* _fd_*, const char \**_options_*);*

*void physbuf_close(struct physbuf \**_buf_*);*

Compile and link with *pkg-config --cflags --libs physbuf*.

# DESCRIPTION

*physbuf_open*() maps the memory that _spec_ names, such as "huge:1G" or
"reserved:1G@0x1fc000000", and stores a handle for it at _buf_.
*physbuf-spec*(7) has the grammar, and *physbuf*(7) the privilege that each
source needs. What the spec demands is given or refused. What it leaves open is
chosen, and the calls in *physbuf_data*(3) say how. On failure _buf_ is
untouched and nothing stays mapped.

Host memory that the library allocates is zeroed and faulted in. Other memory is
never written at open: reserved memory holds whatever was left there. New GPU
memory is not cleared either. An inaccessible guard page lies on each side of
the pages that the library maps.

Only a *gpu:* spec, *cuda=on* and *cuda=io* start CUDA. If it is running
already, the buffer is registered with it at open; see *physbuf-cuda*(7).

*physbuf_openf*() makes the spec as *printf*(3) does. It escapes nothing, so a
comma in a path starts an option.

*physbuf_open_fd*() maps the file that _fd_ refers to, as *file:* would; see
*physbuf-files*(7). _fd_ stays the caller's and may be closed at once. _options_
is NULL, or the part of a spec after its first comma, such as
"size=16M,readonly".

## Closing

*physbuf_close*() waits for the library's copies that use _buf_, queued ones
included. It then undoes the CUDA registration and any VFIO mapping, and
releases the memory and its lock. _buf_ may be NULL. It changes neither _errno_
nor *physbuf_error*(3), so it is safe on an error path.

Before closing:

- *Stop the device.* The library cannot, and a card that goes on writing
  corrupts the pages' next owner. See *physbuf_physical_extent*(3).
- Close the pools, rings and readers that borrow the buffer.
- Let your own kernels and CUDA copies that use it end.

Closing a buffer that CUDA knows may wait for the whole GPU, and so for a
resident kernel. It returns even after a GPU fault.

No other thread may use the handle during the call. A forked child can only
query and close the handles that it inherits; closing one there leaves the
parent's as it was. Buffers may be left open at exit.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	_buf_ is NULL; or the spec is empty, malformed or too long, has an
	option that does not apply, asks for a page size or a NUMA node that
	this machine lacks, or leaves out a size that cannot be found.

*-ENOMEM*
	Too few pages are free, in the pool, on the node, under a cgroup's limit
	or on the GPU; or *contiguous* does not hold.

*-EBUSY*
	The kernel, a driver or another handle has part of the range.

*-EPERM*, *-EACCES*
	A privilege is missing, the kernel is locked down, or the range cannot
	be shown to be safe. *-EPERM* also means that CUDA is needed, and was
	started before this process was forked.

*-ENOENT*
	There is no such file, reservation or named buffer.

*-ENXIO*
	There is no RAM at part of the range.

*-ERANGE*
	The part does not fit in the file or the reservation, or below
	*dma_bits=*.

*-EEXIST*
	The named buffer exists, and is not what the spec asks for.

*-ENODEV*
	There is no such GPU or PCI device, no NVIDIA driver, or no _/dev/mem_;
	or the file cannot be mapped.

*-EOPNOTSUPP*
	A demand such as *cache=* or *cuda=on* cannot be met, or the library was
	built without what the spec needs.

*-EMFILE*
	16,384 buffers are open, or the process is out of descriptors.

*-EBADF*
	_fd_ is not open.

Other errors of *open*(2) and *mmap*(2) are passed on, and so are CUDA's, as
*physbuf-cuda*(7) lists them.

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

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_data*(3), *physbuf_bus_extent*(3), *physbuf_copy*(3),
*physbuf_prepare*(3), *physbuf_wrap*(3), *physbuf-spec*(7), *physbuf*(7)
