/* SPDX-License-Identifier: MIT */
/* dma-bufs of cached RAM. Their exporters are not in Linux 6.1 as Debian builds it. */
#include <linux/dma-heap.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>

#include "common.h"

static void assert_cached(struct physbuf *buf, const char *exporter)
{
	struct physbuf_report *report;
	static char plain[64 * KIB];

	cr_assert_eq(physbuf_flags(buf) & PHYSBUF_DIRECT_IO, 0, "it is no PFN mapping");
	cr_assert_eq(physbuf_cache_type(buf), PHYSBUF_CACHE_WRITE_BACK, "%s",
		     physbuf_cache_evidence(buf));
	assert_contains(physbuf_cache_evidence(buf), exporter);
	assert_ok(physbuf_explain(&report, plain, physbuf_data(buf), sizeof(plain)));
	assert_contains(physbuf_report_json(report), "\"memcpy\"");
	physbuf_report_free(report);
	physbuf_close(buf);
}

static int from_system_heap(void)
{
	struct dma_heap_allocation_data request = { .len = MIB, .fd_flags = O_RDWR };

	cr_assert(!ioctl(open("/dev/dma_heap/system", O_RDONLY), DMA_HEAP_IOCTL_ALLOC, &request));
	return (int)request.fd;
}

static int from_udmabuf(void)
{
	int memfd = memfd_create("pages", MFD_ALLOW_SEALING);
	struct udmabuf_create request = { .memfd = (uint32_t)memfd, .size = MIB };

	cr_assert(!ftruncate(memfd, MIB) && !fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	return ioctl(open("/dev/udmabuf", O_RDWR), UDMABUF_CREATE, &request);
}

/* Both are open at once, and all dma-bufs have the same path. */
Test(exporters, of_cached_ram_are_known_while_a_descriptor_is_open)
{
	const char *const names[] = { "\"system\"", "\"udmabuf\"" };
	const int fds[] = { from_system_heap(), from_udmabuf() };

	for (size_t i = ARRAY_SIZE(fds); i--;) {
		char *data = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_SHARED, fds[i], 0);
		struct physbuf *buf;

		assert_ok(physbuf_open_fd(&buf, fds[i], NULL));
		assert_cached(buf, names[i]);
		assert_ok(physbuf_wrap(&buf, data, MIB, NULL));
		assert_cached(buf, names[i]);

		close(fds[i]);
		assert_ok(physbuf_wrap(&buf, data, MIB, NULL));
		cr_assert_eq(physbuf_cache_type(buf), PHYSBUF_CACHE_UNKNOWN);
		physbuf_close(buf);
	}
}
