/* SPDX-License-Identifier: MIT */
/* The system heap, which Debian's kernels have from 6.12. */
#include <linux/dma-buf.h>
#include <sys/ioctl.h>

#include "common.h"

#define SYSTEM "dmaheap:system,size="

static int open_and_close(const char *spec)
{
	struct physbuf *buf = NULL;
	int ret = physbuf_open(&buf, spec);

	physbuf_close(buf);
	return ret;
}

Test(dmaheap, is_cached_and_syncs_and_outlives_its_handle_as_a_dmabuf)
{
	struct dma_buf_sync sync = { DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ };
	size_t size = 4 * MIB + 1;
	struct physbuf_extent extent;
	struct physbuf *buf;
	char *again;
	int fd;

	assert_ok(physbuf_openf(&buf, SYSTEM "%zu,cache=wb", size));
	cr_assert_str_eq(physbuf_source(buf), "dmaheap");
	cr_assert_eq(physbuf_size(buf), size);
	cr_assert(physbuf_flags(buf) & PHYSBUF_NEEDS_SYNC);
	assert_fails(physbuf_physical_extent(buf, 0, &extent), -EOPNOTSUPP, "export_dmabuf");

	assert_ok(physbuf_sync_for_cpu(buf, 0, size, PHYSBUF_TO_DEVICE));
	pattern_fill(physbuf_data(buf), size, 5);
	assert_ok(physbuf_sync_for_device(buf, 0, size, PHYSBUF_TO_DEVICE));
	assert_ok(physbuf_export_dmabuf(buf, &fd));
	physbuf_close(buf);

	cr_assert_eq(ioctl(fd, DMA_BUF_IOCTL_SYNC, &sync), 0);
	again = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	cr_assert_eq(pattern_check(again, size, 5), size);
}

Test(dmaheap, holds_a_ring_whose_spans_wrap)
{
	struct physbuf_span span;
	struct physbuf_ring *ring;
	struct physbuf *buf;

	assert_ok(physbuf_open(&buf, SYSTEM "1M"));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	for (uint64_t seed = 1; seed <= 2; seed++) {
		assert_ok(physbuf_ring_claim(ring, &span, 768 * KIB, 0));
		pattern_fill(span.data, span.size, seed);
		assert_ok(physbuf_ring_publish(ring, span.position + span.size));
	}
	cr_assert_eq(pattern_check_at(physbuf_data(buf), 512 * KIB, 2, 256 * KIB), 512 * KIB);
	physbuf_ring_close(ring);
	physbuf_close(buf);
}

Test(dmaheap, mistakes_are_named)
{
	assert_ok(open_and_close("dmaheap:/dev/dma_heap/system,size=1M"));
	assert_fails(open_and_close("dmaheap:system"), -EINVAL, "size=64M");
	assert_fails(open_and_close("dmaheap:cma,size=1M"), -ENOENT, "cma=SIZE");
	assert_fails(open_and_close("dmaheap:../mem,size=1M"), -ENOENT, "has \"system\"");
	assert_fails(open_and_close(SYSTEM "1T"), -ENOMEM, "available");
	assert_fails(open_and_close(SYSTEM "1M,cache=uc"), -EOPNOTSUPP, "exporter \"system\"");
	assert_fails(open_and_close(SYSTEM "1M,contiguous"), -EOPNOTSUPP, "contiguous");
}

/* No kernel at hand has a CMA heap, so the system heap stands in under one of its names. */
Test(dmaheap, cma_finds_the_heap_under_its_old_name)
{
	run("ln /dev/dma_heap/system /dev/dma_heap/linux,cma");
	assert_ok(open_and_close("dmaheap:cma,size=1M,contiguous"));
	run("rm /dev/dma_heap/linux,cma");
}
