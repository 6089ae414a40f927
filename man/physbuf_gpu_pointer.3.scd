physbuf_gpu_pointer(3)

# NAME

physbuf_gpu_pointer, physbuf_export_dmabuf - zero-copy access to a buffer from kernels, and from a device

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_gpu_pointer(struct physbuf \**_buf_*, int* _gpu_*, void \*\**_pointer_*);*

*int physbuf_export_dmabuf(struct physbuf \**_buf_*, int \**_fd_*);*

# DESCRIPTION

*physbuf_gpu_pointer*() returns a device pointer to the buffer's first byte, for
zero-copy access by kernels on CUDA device _gpu_, as
*cudaHostGetDevicePointer*() does. If necessary, it initializes CUDA and
registers a host buffer. The pointer covers the whole buffer, and is valid until
the buffer is closed or the device is reset.

For a host buffer, the pointer may differ from *physbuf_data*(3). Pass
*physbuf_data*(3) to the copy functions. The library does not track the kernels that
use the pointer, so wait for them before closing the buffer.

If the buffer is write-back and registered as I/O memory, as *cuda=io* allows,
the GPU is not guaranteed to be coherent with the CPU's cache. Flush the cache
lines before and after each kernel; see *physbuf-cuda*(7).

*physbuf_export_dmabuf*() exports GPU memory as a dma-buf, so that a driver can
import it and have its card write directly to the GPU. The dma-buf replaces a
bus address, which user space cannot get for GPU memory. Exporting needs
NVIDIA's open kernel modules, and a GPU with GPUDirect RDMA.

For a *dmaheap:* buffer, it returns a new descriptor of that dma-buf, and needs
no CUDA.

The dma-buf covers *physbuf_held_size*(3) bytes. Wrapped memory must start and
end on a host page boundary. The descriptor is close-on-exec, and the caller
closes it. The call also sets *CU_POINTER_ATTRIBUTE_SYNC_MEMOPS* on the
allocation, where CUDA allows.

A running kernel may see a card's writes late or out of order. Have the CPU wait
until the DMA has completed, and launch the kernel after that.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3). On failure
_pointer_ and _fd_ are untouched.

# ERRORS

*-EOPNOTSUPP*
	For *physbuf_gpu_pointer*(): the buffer is staged, is on another GPU, or was
	registered by the application only in part or in several parts. For
	*physbuf_export_dmabuf*(): the buffer is *mapped*, or is neither GPU memory nor
	from *dmaheap:*; or the GPU or its driver cannot export it. For both: the
	library was built without CUDA.

*-EINVAL*
	An argument is NULL, or wrapped GPU memory does not consist of whole pages.

*-ENODEV*
	There is no such GPU, or no driver; or _buf_ is GPU memory that a device
	reset has freed.

*-EPERM*
	_buf_ was opened, or CUDA was initialized, before this process was forked.

These functions can also fail with the CUDA errors that *physbuf-cuda*(7) lists.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# EXAMPLES

```
#include <errno.h>
#include <physbuf.h>

/* Give a kernel the samples in place if possible, else a copy. */
int samples_for_kernel(struct physbuf *buf, void *spare_on_gpu,
	void **samples)
{
	int ret = physbuf_gpu_pointer(buf, 0, samples);

	if (ret != -EOPNOTSUPP)
		return ret;
	*samples = spare_on_gpu;
	return physbuf_copy(spare_on_gpu, physbuf_data(buf),
		physbuf_size(buf));
}
```

# SEE ALSO

*physbuf_cuda_state*(3), *physbuf_prepare*(3), *physbuf-cuda*(7), *physbuf*(7)
