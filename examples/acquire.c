/* SPDX-License-Identifier: MIT */
/*
 * acquire [--device PCI | --simulate] [SPEC]	such as: acquire --device 0000:17:00.0 huge:1G
 * A card fills a buffer, which is copied to the GPU, or to host memory where there is none.
 *
 * With --device, card_capture() gets that card's bus address for each extent, which for most memory
 * needs root. Replace that function with your card's, or add -DWITH_CARD and a file that has it.
 * If the card has fewer than 64 address bits, add dma_bits= to SPEC. With an IOMMU, see vfio.c.
 *
 * Without --device, the CPU simulates the card in memory that this program allocates. Any other
 * memory, such as reserved:1G@0x1fc000000, is only read, unless --simulate is given.
 *
 *	cc acquire.c $(pkg-config --cflags --libs physbuf)
 *
 * That build also uses the GPU. To compare with cudaMemcpy(), add -DWITH_CUDA and the CUDA runtime.
 */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <physbuf.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#define MIB ((size_t)1 << 20)
#define BLOCK_WORDS (MIB / sizeof(uint64_t))

static void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", physbuf_error());
}

/* Has the card write its next @size bytes to the bus @address. Returns when the DMA has ended. */
#ifdef WITH_CARD
void card_capture(uint64_t address, uint64_t size);
#else
static void card_capture(uint64_t address, uint64_t size)
{
	printf("a card would write %" PRIu64 " bytes to %#" PRIx64 "\n", size, address);
}
#endif

/* Most memory has several extents, and on some machines DMA is not coherent with the cache. */
static void capture(struct physbuf *buf, const char *device)
{
	size_t size = physbuf_size(buf);
	struct physbuf_extent extent;

	must(physbuf_sync_for_device(buf, 0, size, PHYSBUF_FROM_DEVICE));
	for (size_t at = 0; at < size; at += extent.size) {
		must(physbuf_bus_extent(buf, device, at, &extent));
		card_capture(extent.address, extent.size);
	}
	must(physbuf_sync_for_cpu(buf, 0, size, PHYSBUF_FROM_DEVICE));
}

/* Whether @buf is private to this process, so that overwriting it destroys no data. */
static bool is_private(const struct physbuf *buf, const char *spec)
{
	const char *source = physbuf_source(buf);

	return !strstr(spec, "name") &&
	       (!strcmp(source, "anon") || !strcmp(source, "huge") || !strcmp(source, "gpu"));
}

/* Every sample is different, so the check detects a misplaced block. */
static void make_samples(uint64_t block[BLOCK_WORDS], size_t offset)
{
	for (size_t i = 0; i < BLOCK_WORDS; i++)
		block[i] = (offset / sizeof(*block) + i + 1) * 0x9e3779b97f4a7c15;
}

static void simulate_card(struct physbuf *buf)
{
	static uint64_t block[BLOCK_WORDS];
	char *data = physbuf_data(buf);
	size_t size = physbuf_size(buf);

	for (size_t at = 0; at < size; at += MIB) {
		make_samples(block, at);
		must(physbuf_copy(data + at, block, MIN(MIB, size - at)));
	}
}

static struct physbuf *open_target(size_t size)
{
	struct physbuf *target;
	int ret = physbuf_openf(&target, "gpu:%zu", size);

	if (ret == -ENODEV || ret == -EOPNOTSUPP) {
		printf("no GPU can be used, so the copy goes to host memory\n  (%s)\n\n",
		       physbuf_error());
		ret = physbuf_openf(&target, "anon:%zu", size);
	}
	must(ret);
	return target;
}

static bool is_on_gpu(const struct physbuf *buf)
{
	return physbuf_cuda_state(buf) == PHYSBUF_CUDA_DEVICE;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void print_bandwidth(const char *name, int (*copy)(void *dst, const void *src, size_t size),
			    const struct physbuf *to, const struct physbuf *from, size_t size)
{
	double best = 0;

	for (int run = 0; run < 3; run++) {
		double start = now(), bandwidth;

		must(copy(physbuf_data(to), physbuf_data(from), size));
		bandwidth = (double)size / (now() - start);
		best = MAX(best, bandwidth);
	}
	printf("%-12s to %-11s %7.3f GB/s (best of 3, %zu bytes)\n", name,
	       is_on_gpu(to) ? "the GPU" : "host memory", best / 1e9, size);
}

static int with_memcpy(void *dst, const void *src, size_t size)
{
	memcpy(dst, src, size);
	return 0;
}

#ifdef WITH_CUDA
static int with_cuda(void *dst, const void *src, size_t size)
{
	if (cudaMemcpy(dst, src, size, cudaMemcpyDefault) || cudaDeviceSynchronize())
		errx(1, "cudaMemcpy: %s", cudaGetErrorString(cudaGetLastError()));
	return 0;
}
#endif

static void print_baseline(const struct physbuf *target, const struct physbuf *buf)
{
	size_t size = physbuf_size(buf);
	struct physbuf *host;

	/* The baseline would take more than a minute over 1 GiB of uncached memory. */
	if (!is_on_gpu(buf) && physbuf_cache_type(buf) != PHYSBUF_CACHE_WRITE_BACK)
		size = MIN(size, 4 * MIB);

#ifdef WITH_CUDA
	if (is_on_gpu(target)) {
		print_bandwidth("cudaMemcpy", with_cuda, target, buf, size);
		return;
	}
#endif
	if (!is_on_gpu(target)) {
		print_bandwidth("memcpy", with_memcpy, target, buf, size);
	} else if (!is_on_gpu(buf)) {
		must(physbuf_openf(&host, "anon:%zu,cuda=off", size));
		print_bandwidth("memcpy", with_memcpy, host, buf, size);
		physbuf_close(host);
	}
}

static void check(const struct physbuf *target, const struct physbuf *buf, bool simulated)
{
	static uint64_t expected[BLOCK_WORDS], found[BLOCK_WORDS];
	size_t size = physbuf_size(buf);

	for (size_t at = 0; at < size; at += MIB) {
		size_t part = MIN(MIB, size - at);

		if (simulated)
			make_samples(expected, at);
		else
			must(physbuf_copy(expected, (char *)physbuf_data(buf) + at, part));
		must(physbuf_copy(found, (char *)physbuf_data(target) + at, part));
		if (memcmp(found, expected, part) != 0)
			errx(1, "the copy differs within %zu bytes of offset %zu", part, at);
	}
	printf("all %zu bytes match %s\n", size, simulated ? "what the card wrote" : "the buffer");
}

static void print_report(const struct physbuf *target, const struct physbuf *buf)
{
	struct physbuf_report *report;

	must(physbuf_explain(&report, physbuf_data(target), physbuf_data(buf), physbuf_size(buf)));
	printf("\n%s", physbuf_report_text(report));
	physbuf_report_free(report);
}

static void usage(void)
{
	errx(2, "usage: acquire [--device PCI | --simulate] [SPEC]");
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "simulate", no_argument, NULL, 's' },
		{ 0 },
	};
	const char *spec, *device = NULL;
	struct physbuf *buf, *target;
	bool simulate = false;
	size_t size;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 'd')
			device = optarg;
		else if (option == 's')
			simulate = true;
		else
			usage();
	}
	if (argc > optind + 1 || (device && simulate))
		usage();
	spec = argc > optind ? argv[optind] : "256M";

	must(physbuf_open(&buf, spec));
	size = physbuf_size(buf);
	target = open_target(size);

	if (device) {
		capture(buf, device);
	} else if (is_private(buf, spec) && !(physbuf_flags(buf) & PHYSBUF_READONLY)) {
		simulate = true; /* no device has accessed this memory, so it needs no sync */
		simulate_card(buf);
	} else {
		must(physbuf_sync_for_cpu(buf, 0, size,
					  simulate ? PHYSBUF_BIDIRECTIONAL : PHYSBUF_FROM_DEVICE));
		if (simulate)
			simulate_card(buf);
		else
			puts("copying the buffer's contents; use --simulate to overwrite them first");
	}

	/* Time the baseline first, because preparing the buffer may speed it up too. */
	print_baseline(target, buf);
	must(physbuf_fill(physbuf_data(target), 0xa5, size));

	if (is_on_gpu(target))
		must(physbuf_prepare(buf, 0));
	print_bandwidth("physbuf_copy", physbuf_copy, target, buf, size);

	check(target, buf, simulate);
	print_report(target, buf);
	physbuf_close(target);
	physbuf_close(buf);
	return 0;
}
