physbuf_vfio_map(3)

# NAME

physbuf_vfio_map - let a device behind an IOMMU reach a buffer

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_vfio_map(struct physbuf \**_buf_*, const char \**_device_*, int* _container_*, uint64_t* _iova_*);*

# DESCRIPTION

Maps _buf_ in the application's VFIO type 1 _container_, with its first byte at
the bus address _iova_. *physbuf_bus_extent*(3) then gives that address for the
PCI _device_, as one extent however the pages lie. No capability is needed, but
VFIO pins the pages and counts them against *RLIMIT_MEMLOCK*.

The caller has opened _/dev/vfio/vfio_, added the device's group to it and called
*VFIO_SET_IOMMU*. The library checks that VFIO has the group, but cannot check
that it is in this container. An iommufd descriptor opened as _/dev/iommu_ is not
supported.

_iova_ is not 0, and lies as far into a page as the buffer's first byte does: for
most buffers, it is a multiple of the base page size. The device reaches every
base page that holds a byte of the buffer. It can only read a *readonly* buffer.

For a second device in the same container, call again with the same _iova_. The
two share one mapping.

*physbuf_close*(3) removes the mapping before it frees the pages, so a late
transfer faults in the IOMMU. The library keeps a descriptor of its own for that.
Until then, do not unmap the range or take the group out of the container.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EBADF*
	_container_ is not open.

*-EBUSY*, *-ENXIO*, *-EPERM*
	_buf_ wraps a range of _/dev/mem_ that fails the check in *physbuf-reserved*(7).

*-EEXIST*
	The buffer is mapped for this device already, or something else is at _iova_.

*-EFAULT*
	VFIO cannot pin this memory.

*-EINVAL*
	_iova_ is 0, misaligned or outside the IOMMU's ranges; _container_ is no
	container or has no IOMMU set; or the device is not bound to VFIO.

*-ENODEV*
	There is no such device.

*-ENOMEM*
	The pages would pass *RLIMIT_MEMLOCK*.

*-ENOSPC*
	The container has its greatest number of mappings.

*-EOPNOTSUPP*
	The device is behind no IOMMU, or the buffer is GPU memory.

*-EPERM*
	The process inherited _buf_ through *fork*(2).

*-ERANGE*
	The range is beyond the buffer's *dma_bits=*.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# EXAMPLES

```
#include <physbuf.h>

int open_for_card(struct physbuf **buf, const char *card, int container)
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

_examples/vfio.c_ is a whole program.

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_bus_extent*(3), *physbuf_open*(3), *physbuf*(7)
