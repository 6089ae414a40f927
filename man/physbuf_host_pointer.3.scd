physbuf_host_pointer(3)

# NAME

physbuf_host_pointer - access GPU memory from the CPU, through the GPU's BAR

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_host_pointer(struct physbuf \**_buf_*, void \*\**_pointer_*);*

# DESCRIPTION

*physbuf_host_pointer*() returns the CPU's pointer to the buffer's first byte,
which is valid until the buffer is closed. For a host buffer it is
*physbuf_data*(3).

A buffer that was opened as *gpu:*_SIZE_*,mapped* has two addresses.
*physbuf_data*(3) is the device pointer, as for any GPU memory. This function
returns a write-combining mapping of the same memory through the GPU's BAR, as
gdrcopy does. A store to it is a PCIe write, with no call to the driver. A load
is a PCIe round trip.

The mapping needs no kernel module and no privilege. It comes from Vulkan, which
the first such open loads and starts. NVIDIA's Vulkan
driver needs _libvulkan.so.1_ and _libEGL.so.1_, and in a container the
*graphics* capability. The buffer holds a multiple of 2 MiB. Without Resizable
BAR, a GPU maps at most 256 MiB for all processes together. A mapped buffer cannot be
exported as a dma-buf.

## Copies

The copy functions accept both pointers.

With the device pointer, a copy has the usual order on CUDA's streams. The
library takes the *mapped* route, through the BAR, for a small copy, and otherwise
the copy engine. An asynchronous copy to or
from pinned memory always uses the copy engine, so that the call returns at once.

With the host pointer, the mapping is treated as uncached host memory. A copy
between it and other host memory waits for no stream, and so has the lowest
latency. A large copy is slower this way than on the copy engine, which
*physbuf_explain*(3) reports.

Either way, *physbuf_copy*(3) returns only when the data has reached the GPU.
Stores to a BAR are posted, so it reads one byte back to wait for them. If you
store to the mapping yourself, follow the stores with a fence and such a read,
before you launch a kernel that uses the data or publish it in a ring.

A mailbox in a mapped buffer is accessed through the BAR; see
*physbuf-mailbox*(7). *physbuf-performance*(7) gives the latencies, and the sizes that
count as small.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3). On
failure _pointer_ is untouched.

# ERRORS

*-EOPNOTSUPP*
	_buf_ is GPU memory that was not opened with *mapped*.

*-EINVAL*
	An argument is NULL.

*-ENODEV*
	_buf_ is GPU memory, and the GPU has been reset.

*-EPERM*
	_buf_ was opened before this process was forked.

*physbuf_open*(3) fails for the option *mapped* with *-EOPNOTSUPP* if the library
was built without Vulkan's headers, if Vulkan does not start, or if it does not
list the GPU. It fails with *-ENOMEM* if the BAR has too little space.

# VERSIONS

Since libphysbuf 1.1 (symbol version PHYSBUF_1.1).

# EXAMPLES

```
#include <physbuf.h>

/* Update a table that kernels read, without a call to CUDA. */
int set_gains(struct physbuf *mapped, const float *gains,
	size_t count)
{
	void *table;
	int ret = physbuf_host_pointer(mapped, &table);

	if (ret)
		return ret;
	return physbuf_copy(table, gains, count * sizeof(*gains));
}
```

# SEE ALSO

*physbuf_copy*(3), *physbuf_gpu_pointer*(3), *physbuf-cuda*(7), *physbuf-spec*(7)
