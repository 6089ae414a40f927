physbuf_vfio_map(3)

# NAME

physbuf_vfio_map - map a buffer for DMA by a device behind an IOMMU

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_vfio_map(struct physbuf \**_buf_*, const char \**_device_*, int* _container_*, uint64_t* _iova_*);*

# DESCRIPTION

*physbuf_vfio_map*() maps _buf_ in the application's VFIO type 1 _container_,
with its first byte at the I/O virtual address _iova_. *physbuf_bus_extent*(3)
then returns that address for the PCI _device_, as one extent even if the pages
are physically scattered. No capability is needed, but VFIO pins the pages and
counts them against *RLIMIT_MEMLOCK*.

It is for a program that has its own container. *physbuf_device_map*(3) is simpler:
it makes the container, and chooses the address.

The caller must have opened _/dev/vfio/vfio_, added the device's group to it and
called *VFIO_SET_IOMMU*. The library checks that VFIO owns the group, but cannot
check that the group is in this container. An iommufd descriptor opened as
_/dev/iommu_ is not supported.

_iova_ must not be 0, and must have the same offset within a page as the
buffer's first byte. For most buffers that makes it a multiple of the base page
size. The device can access every base page that contains a byte of the buffer.
It can only read a *readonly* buffer.

For a second device in the same container, call the function again with the same
_iova_. The two devices share one mapping.

When the buffer's last reference is dropped (see *physbuf_close*(3)), the
library removes the mapping before it frees the pages, so a late transfer faults
in the IOMMU. It keeps its own descriptor of the container for that. Until then,
do not unmap the range or remove the group from the container.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EBADF*
	_container_ is not open.

*-EBUSY*, *-ENXIO*, *-EPERM*
	_buf_ wraps a range of _/dev/mem_ that fails the check in *physbuf-reserved*(7).

*-EEXIST*
	The buffer is already mapped for this device, or _iova_ is in use.

*-EFAULT*
	VFIO cannot pin this memory.

*-EINVAL*
	_iova_ is 0, misaligned or outside the IOMMU's ranges; _container_ is not a
	VFIO container or has no IOMMU set; or the device is not bound to VFIO.

*-ENODEV*
	There is no such device.

*-ENOMEM*
	Pinning the pages would exceed *RLIMIT_MEMLOCK*.

*-ENOSPC*
	The container has reached its maximum number of mappings.

*-EOPNOTSUPP*
	The device is not behind an IOMMU, or the buffer is GPU memory.

*-EPERM*
	The process inherited _buf_ through *fork*(2).

*-ERANGE*
	The range is beyond the buffer's *dma_bits=*.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# EXAMPLES

```
#include <physbuf.h>

int open_for_card(struct physbuf **buf, const char *card,
	int container)
{
	int ret = physbuf_openf(buf, "1G,near=%s,dma_bits=32", card);

	if (ret < 0)
		return ret;
	ret = physbuf_vfio_map(*buf, card, container, 0x40000000);
	if (ret < 0)
		physbuf_close(*buf);
	return ret;
}
```

# SEE ALSO

*physbuf_bus_extent*(3), *physbuf_device_map*(3), *physbuf_open*(3), *physbuf*(7)
