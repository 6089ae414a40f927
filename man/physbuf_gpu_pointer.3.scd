physbuf_gpu_pointer(3)

# NAME

physbuf_gpu_pointer, physbuf_host_pointer, physbuf_export_dmabuf - zero-copy access to a buffer from kernels, the CPU or a card

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_gpu_pointer(struct physbuf \**_buf_*, int* _gpu_*, void \*\**_pointer_*);*

*int physbuf_host_pointer(struct physbuf \**_buf_*, void \*\**_pointer_*);*

*int physbuf_export_dmabuf(struct physbuf \**_buf_*, int \**_fd_*);*

# DESCRIPTION

## From a kernel

*physbuf_gpu_pointer*() returns a device pointer to the whole buffer, for kernels on
CUDA device _gpu_, as *cudaHostGetDevicePointer*() does. If necessary, it initializes
CUDA and registers a host buffer. The pointer is valid until the buffer is closed or the
device is reset. It may differ from *physbuf_data*(3), which is the one to pass to the
copy functions. With *cuda=io*, flush the CPU's cache around each kernel; see
*physbuf-cuda*(7).

## From the CPU

*physbuf_host_pointer*() returns the CPU's pointer to the buffer, which is valid until
it is closed. For a host buffer that is *physbuf_data*(3). For *gpu:*_SIZE_*,mapped* it
is a write-combining mapping through the GPU's BAR, as gdrcopy makes. A store to it is a
PCIe write, with no call to the driver, and a load is a PCIe round trip. A mailbox in
such a buffer is accessed this way too.

The mapping needs no kernel module and no privilege. It comes from Vulkan, which the
first such open starts. NVIDIA's Vulkan driver needs _libvulkan.so.1_ and _libEGL.so.1_,
and in a container the *graphics* capability. The buffer holds a multiple of 2 MiB.
Without Resizable BAR, a GPU maps at most 256 MiB for all processes together.

The copy functions accept both of a mapped buffer's pointers. *physbuf-performance*(7)
gives the latencies, and the sizes that count as small.

- With the device pointer, a copy has the usual order on CUDA's streams. A small copy
  goes through the BAR, and any other uses the copy engine. So does every asynchronous
  copy to or from pinned memory, so that the call returns at once.
- With the host pointer, the mapping counts as uncached host memory. A copy between it
  and other host memory waits for no stream, and so has the lowest latency. A large copy
  is slower this way.

Stores to a BAR are posted, so *physbuf_copy*(3) reads one byte back, and returns only
when the data has reached the GPU. Follow your own stores with a fence and such a read,
before you launch a kernel that uses the data or publish it in a ring.

## From a card

User space cannot get a bus address for GPU memory. Instead, *physbuf_export_dmabuf*()
exports it as a dma-buf, so that a driver can import it and have its card write directly
to the GPU. That needs NVIDIA's open kernel modules, and a GPU with GPUDirect RDMA. The
call also sets *CU_POINTER_ATTRIBUTE_SYNC_MEMOPS* on the allocation, where CUDA allows.
Launch a kernel only after the card's DMA has completed; see *physbuf-resident*(7).

For a *dmaheap:* buffer, the call returns a new descriptor of that dma-buf, and needs no
CUDA. Either dma-buf covers *physbuf_held_size*(3) bytes. The descriptor is
close-on-exec, and the caller closes it.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3). On failure
_pointer_ and _fd_ are untouched.

# ERRORS

*-EINVAL*
	An argument is NULL, or wrapped GPU memory to export does not start and end on a
	host page boundary.

*-EOPNOTSUPP* means that the call needs CUDA and the build lacks it, or:

- for *physbuf_gpu_pointer*(), that the buffer is staged, is on another GPU, or was
  registered by the application only in part or in several parts;
- for *physbuf_host_pointer*(), that it is GPU memory without *mapped*;
- for *physbuf_export_dmabuf*(), that it is *mapped*, is neither GPU memory nor from
  *dmaheap:*, or cannot be exported by this GPU or driver.

*physbuf-cuda*(7) lists further errors, such as *-ENODEV* after a device reset.
*physbuf_open*(3) fails for *mapped* with *-EOPNOTSUPP* if Vulkan was missing from the
build, does not start or does not list the GPU, and with *-ENOMEM* if the BAR has too
little space.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0). *physbuf_host_pointer*() is new in
1.1 (PHYSBUF_1.1).

# SEE ALSO

*physbuf_copy*(3), *physbuf_prepare*(3), *physbuf-cuda*(7), *physbuf-resident*(7)
