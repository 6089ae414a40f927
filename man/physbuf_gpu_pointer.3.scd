physbuf_gpu_pointer(3)

# NAME

physbuf_gpu_pointer, physbuf_export_dmabuf - hand a buffer to kernels, and GPU memory to a device

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_gpu_pointer(struct physbuf \**_buf_*, int* _gpu_*, void \*\**_pointer_*);*

*int physbuf_export_dmabuf(struct physbuf \**_buf_*, int \**_fd_*);*

# DESCRIPTION

*physbuf_gpu_pointer*() gives the address at which kernels on CUDA device _gpu_
reach the buffer's first byte, so that they can work on it without a copy. It
starts CUDA and registers a host buffer if that has not been done. The one
pointer covers the whole buffer, and holds until close or a device reset.

It need not equal *physbuf_data*(3), except for GPU memory. Give copies the
latter. The library does not know of the kernels that use the pointer: let them
end before closing the buffer.

If the buffer is write-back and registered as I/O memory, as *cuda=io* allows,
the GPU is not promised to see the CPU's cache. Flush the lines around each
kernel; see *physbuf-cuda*(7).

*physbuf_export_dmabuf*() makes a dma-buf of GPU memory, for a driver that
imports one and lets its card write straight into the GPU. That takes the place
of a bus address, which no process can get for GPU memory. It needs NVIDIA's
open kernel modules, and a GPU with GPUDirect RDMA.

The dma-buf covers *physbuf_held_size*(3) bytes. Wrapped memory must start and
end on a page of the host. The descriptor is close-on-exec, and the caller
closes it. The call also sets *CU_POINTER_ATTRIBUTE_SYNC_MEMOPS* on the
allocation, where CUDA allows.

A running kernel may see a card's writes late or out of order. Let the CPU see
that the DMA has ended, and then launch the kernel.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3). On failure
_pointer_ and _fd_ are untouched.

# ERRORS

*-EOPNOTSUPP*
	For a pointer: the buffer is staged, is on another GPU, or was
	registered by the application only in part or in several parts. For a
	dma-buf: it is not GPU memory, or the GPU or its driver cannot export.
	For both: the library was built without CUDA.

*-EINVAL*
	An argument is NULL, or wrapped GPU memory is not whole pages.

*-ENODEV*
	There is no such GPU, or no driver; or _buf_ is GPU memory that a reset
	has freed.

*-EPERM*
	_buf_ was opened, or CUDA was started, before this process was forked.

Other errors of CUDA are passed on, as *physbuf-cuda*(7) lists them.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# EXAMPLES

```
#include <errno.h>
#include <physbuf.h>

/* Find the samples for a kernel: in place if the GPU reaches them, else in a copy. */
int samples_for_kernel(struct physbuf *buf, void *spare_on_gpu, void **samples)
{
	int ret = physbuf_gpu_pointer(buf, 0, samples);

	if (ret != -EOPNOTSUPP)
		return ret;
	*samples = spare_on_gpu;
	return physbuf_copy(spare_on_gpu, physbuf_data(buf), physbuf_size(buf));
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_cuda_state*(3), *physbuf_prepare*(3), *physbuf-cuda*(7), *physbuf*(7)
