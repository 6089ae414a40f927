/* SPDX-License-Identifier: MIT */
/* Checks of the arguments that many calls on a buffer share. */
#include "buffer/buffer.h"

int pb_buffer_check(const struct physbuf *buf)
{
	return pb_check_handle(buf, "buffer", "open it in the child, with name= to share it");
}

int pb_buffer_check_range(const struct physbuf *buf, size_t offset, size_t size)
{
	int ret = pb_buffer_check(buf);

	if (!ret && (offset > buf->mem.size || size > buf->mem.size - offset))
		return pb_fail(-ERANGE,
			       "%zu bytes at offset %zu pass the end of a buffer of %zu "
			       "bytes; stay within physbuf_size()",
			       size, offset, buf->mem.size);
	return ret;
}

int pb_check_has_addresses(const struct pb_memory *mem)
{
	if (mem->gpu < 0)
		return 0;
	return pb_fail(-EOPNOTSUPP, "only a kernel driver can learn where GPU memory is; hand the "
				    "card's driver a dma-buf from physbuf_export_dmabuf()");
}

int pb_check_dma(const struct physbuf *buf, const char *device, char name[PB_PCI_NAME_SIZE])
{
	int ret = pb_buffer_check(buf);

	if (!ret)
		ret = pb_check_has_addresses(&buf->mem);
	if (!ret && !device)
		return pb_fail(-EINVAL, "the device is NULL; name one such as 0000:17:00.0");
	return ret ? ret : pb_parse_pci_name(device, name);
}
