/* SPDX-License-Identifier: MIT */
/* Copies and feeds from hugetlb pages, a contiguous buffer and a PFN mapping. These need root. */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "memory.h"
#include "support/pattern.h"
#include "support/stream.h"
#include "system/system.h"

#define POOL "/sys/kernel/mm/hugepages/hugepages-%zukB/nr_hugepages"
#define POOL_SIZE (2 * GIB) /* the first pages that it gets are scattered */

static struct physbuf *buf;

static void close_buffer(void)
{
	physbuf_close(buf);
}

TestSuite(sources, .fini = close_buffer, .timeout = 60);

static bool set_pool(size_t page, unsigned long count)
{
	char path[128];
	FILE *file;

	snprintf(path, sizeof(path), POOL, page / KIB);
	file = fopen(path, "we");
	return file && fprintf(file, "%lu", count) > 0 && !fclose(file);
}

/* The pool shrinks again at once. Pages in use then become surplus, and are freed on close. */
static void open_hugetlb(size_t size, size_t page, const char *options)
{
	unsigned long before;
	char line[32];
	int ret;

	cr_assert_eq(pb_read_line(line, sizeof(line), PB_LIVE, POOL, page / KIB), 0);
	before = strtoul(line, NULL, 10);
	if (!set_pool(page, before + POOL_SIZE / page))
		cr_skip_test("only root can add huge pages");
	ret = physbuf_openf(&buf, "huge:%zu,page=%zu,cuda=on%s", size, page, options);
	cr_assert(set_pool(page, before));
	cr_assert_eq(ret, 0, "%s", physbuf_error());
	cr_assert_str_eq(physbuf_source(buf), "huge");
	cr_assert_eq(physbuf_page_size(buf), page);
}

static void check_copies(const char *route)
{
	const size_t size = physbuf_size(buf);
	char *data = physbuf_data(buf), *bytes = new_pattern(size, 1);
	struct physbuf_report *report;
	struct memory gpu;

	memory_open(&gpu, GPU_BUFFER, size);
	memory_write(&gpu, 0, bytes, size);
	assert_ok(physbuf_copy(data, gpu.data, size));
	cr_assert_eq(pattern_check(data, size, 1), size);

	pattern_fill(data, size, 2);
	assert_ok(physbuf_copy(gpu.data, data, size));
	cr_assert(memory_equals(&gpu, 0, data, size));

	assert_ok(physbuf_explain(&report, data, gpu.data, size));
	assert_contains(physbuf_report_text(report), route);
	physbuf_report_free(report);
	memory_close(&gpu);
	free(bytes);
}

/* A card sends @count blocks, and stays two ahead of the feed. */
static void check_feed(size_t block, uint64_t count)
{
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	struct physbuf_feed *feed;
	struct physbuf_span span;
	void *back = malloc(block);

	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, 0));
	assert_ok(physbuf_reader_open(&reader, ring, block, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_feed_open(&feed, reader, 0, 3));
	for (uint64_t n = 0, written = 0; n < count; n++) {
		for (; written < MIN(n + 2, count); written++) {
			assert_ok(physbuf_ring_claim(ring, &span, block, 10000));
			stream_fill(span.data, block, span.position);
			assert_ok(physbuf_ring_publish(ring, span.position + block));
		}
		assert_ok(physbuf_feed_acquire(feed, &span, 10000));
		assert_cuda(cudaMemcpy(back, span.data, block, cudaMemcpyDeviceToHost));
		cr_assert(stream_matches(back, block, n * block), "block %ju", (uintmax_t)n);
		assert_ok(physbuf_feed_release(feed, &span, NULL));
	}
	physbuf_feed_close(feed);
	cr_assert_eq(physbuf_reader_lost(reader), 0);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	free(back);
}

Test(sources, hugetlb_pages_are_registered_with_their_mirror_mapping)
{
	open_hugetlb(32 * MIB, 2 * MIB, "");
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_REGISTERED);
	check_copies("direct");
	check_feed(3 * MIB, 30);
}

static void check_contiguous(void)
{
	struct physbuf_extent before, after;

	assert_ok(physbuf_physical_extent(buf, 0, &before));
	cr_assert_eq(before.size, physbuf_size(buf));
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_REGISTERED);
	check_copies("direct");
	check_feed(physbuf_size(buf) / 16, 20);
	assert_ok(physbuf_physical_extent(buf, 0, &after));
	cr_assert_eq(after.address, before.address);
}

Test(sources, a_contiguous_buffer_of_sorted_pages_is_registered)
{
	open_hugetlb(16 * MIB, 2 * MIB, ",contiguous");
	check_contiguous();
}

Test(sources, a_contiguous_buffer_in_a_gigantic_page_is_registered)
{
	open_hugetlb(GIB, GIB, ",contiguous");
	check_contiguous();
}

/* Like reserved RAM, a perf event's control page is a write-back PFN mapping. Its end is unused. */
Test(sources, a_write_back_pfn_mapping_is_staged)
{
	struct perf_event_attr dummy = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(dummy),
					 .config = PERF_COUNT_SW_DUMMY,
					 .disabled = 1,
					 .exclude_kernel = 1 };
	int fd = (int)syscall(SYS_perf_event_open, &dummy, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	char *page = mmap(NULL, 4 * KIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	void *pointer;

	if (page == MAP_FAILED)
		cr_skip_test("perf events are not available");
	assert_ok(physbuf_wrap(&buf, page + 2 * KIB, 2 * KIB, NULL));
	if (physbuf_flags(buf) & PHYSBUF_DIRECT_IO)
		cr_skip_test("this kernel does not map a perf event by PFN");

	assert_ok(physbuf_prepare(buf, 0));
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_STAGED);
	assert_fails(physbuf_gpu_pointer(buf, 0, &pointer), -EOPNOTSUPP, "PFN mapping");
	check_copies("staged");
	check_feed(512, 100);
}
