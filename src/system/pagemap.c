/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#define PAGEMAP PB_SELF "/pagemap"
#define PRESENT ((uint64_t)1 << 63)
#define FRAME (((uint64_t)1 << 55) - 1)

static int hidden(void)
{
	return pb_fail(-EPERM,
		       "the kernel shows physical addresses only to a process with "
		       "CAP_SYS_ADMIN, outside any user namespace; run as root, or reach the "
		       "device through VFIO with physbuf_vfio_map()");
}

int pb_pagemap_read(int pagemap, const void *start, size_t count, uint64_t *addresses)
{
	size_t page = pb_page_size(), size = count * sizeof(*addresses);
	off_t offset = (off_t)((uintptr_t)start / page * sizeof(*addresses));
	ssize_t got = TEMP_FAILURE_RETRY(pread(pagemap, addresses, size, offset));

	if (got < 0)
		return pb_fail(-errno, "cannot read " PAGEMAP ": %m");
	if ((size_t)got != size)
		return pb_fail(-EIO, PAGEMAP " gave %zd of %zu bytes for %p", got, size, start);

	for (size_t i = 0; i < count; i++) {
		if (!(addresses[i] & PRESENT))
			addresses[i] = 0;
		else if (addresses[i] & FRAME)
			addresses[i] = (addresses[i] & FRAME) * page;
		else
			return hidden();
	}
	return 0;
}

int pb_pagemap_open(void)
{
	int ret, fd = PB_CLOFORK(open(PAGEMAP, O_RDONLY | O_CLOEXEC));
	uint64_t address = 0;

	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return hidden();
	if (fd < 0)
		return pb_fail(-errno,
			       "cannot open " PAGEMAP ": %m; physical addresses need /proc, "
			       "and a kernel with CONFIG_PROC_PAGE_MONITOR");

	/* Probe a resident page, so that -EPERM is reported before any costly work. */
	ret = pb_pagemap_read(fd, &address, 1, &address);
	if (!ret)
		return fd;
	pb_close(fd);
	return ret;
}
