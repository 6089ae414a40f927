/* SPDX-License-Identifier: MIT */
/* The conversion kernel against the portable routine, and conversions between kinds of memory. */
#include <cuda.h>
#include <dlfcn.h>

#include "kernels.h"
#include "memory.h"
#include "support/conversions.h"
#include "support/guarded.h"

#define AREA_SIZE (512 * KIB)
#define MARGIN ((size_t)64)
#define BLANK 0xee

TestSuite(convert, .timeout = 120);

static char *packed;
static struct memory unpacked, fetched;

/* The kernel reads the source in place, and the GPU has no mapping on either side of it. */
static void open_areas(void)
{
	memory_open(&unpacked, CUDA_MALLOC, AREA_SIZE);
	memory_open(&fetched, HOST_ALLOC, AREA_SIZE);
	packed = guarded(AREA_SIZE, 0);
	assert_cuda(cudaHostRegister(packed, AREA_SIZE, 0));
}

/* Blanks around the results show a store that is out of range. */
static bool agrees(struct physbuf_converter *converter, const struct pb_unpacker *portable,
		   size_t size)
{
	static char expected[AREA_SIZE];
	size_t places[] = { 0, AREA_SIZE - size, (size_t)random_below(&seed, 64) };
	char *src = packed + places[random_below(&seed, ARRAY_SIZE(places))];
	size_t at = MARGIN + (size_t)random_below(&seed, 16) * (random_below(&seed, 2) ? 4 : 1);
	size_t span = at + physbuf_converted_size(converter, size) + MARGIN;

	pattern_fill(src, size, seed);
	memset(expected, BLANK, span);
	pb_unpack(portable, expected + at, src, size);
	return !cudaMemsetAsync(unpacked.data, BLANK, span, NULL) &&
	       !physbuf_convert_async(converter, unpacked.data + at, src, size, NULL) &&
	       !cudaMemcpy(fetched.data, unpacked.data, span, cudaMemcpyDefault) &&
	       !memcmp(fetched.data, expected, span);
}

/* Less than a period, a few periods, and up to three of the kernel's tiles. */
static void check_converter(struct physbuf_converter *converter, const char *name)
{
	static const uint64_t most_bytes[] = { 40, 1000, 10000 };
	struct pb_unpacker portable;

	pb_unpacker_init(&portable, &converter->unpacker.how, &pb_unpack_portable);
	for (size_t i = 0; i < ARRAY_SIZE(most_bytes); i++) {
		size_t size =
			pb_round_up(1 + random_below(&seed, most_bytes[i]), converter->group_size);

		if (!agrees(converter, &portable, size))
			cr_assert_fail("%zu bytes of %s; %s", size, name, physbuf_error());
	}
}

Test(convert, the_kernel_gives_the_portable_routines_bits_for_every_type, .init = open_areas)
{
	for (const char *kind = "iuo"; *kind; kind++)
		cr_assert_eq(check_kind(*kind), INTEGER_TYPES);
	for (int round = 0; round < 10; round++)
		cr_assert_eq(check_kind('f'), FLOAT_TYPES);
}

Test(convert, the_kernel_runs_from_its_ptx)
{
	cr_assert_eq(setenv("CUDA_FORCE_PTX_JIT", "1", 1), 0);
	open_areas();
	cr_assert_eq(check_kind('f'), FLOAT_TYPES);
}

#define SMALL (3 * KIB)
#define LARGE (66 * MIB) /* more than one piece in either direction */

static struct physbuf_converter *converter;
static cudaStream_t stream;
static char *samples, *results;

/* The results are a third larger than the samples. */
static void make_samples(size_t size, uint64_t pattern)
{
	if (!converter)
		assert_ok(physbuf_converter_open(&converter, "ci12_le", "f16", "scale=0.001"));
	free(samples);
	free(results);
	samples = new_pattern(size, pattern);
	results = malloc(2 * size);
	assert_ok(physbuf_convert(converter, results, samples, size));
}

static bool has_results(const struct memory *dst, size_t offset, size_t size)
{
	return memory_equals(dst, offset, results, physbuf_converted_size(converter, size));
}

static void convert_between(const struct memory *dst, const struct memory *src, size_t size)
{
	make_samples(size, ++seed);
	memory_write(src, 1, samples, size);
	assert_ok(physbuf_convert(converter, dst->data + 2, src->data + 1, size));
	cr_assert(has_results(dst, 2, size), "%s to %s", kind_names[src->kind],
		  kind_names[dst->kind]);

	assert_ok(physbuf_convert_async(converter, dst->data, src->data + 1, size, stream));
	assert_cuda(cudaStreamSynchronize(stream));
	cr_assert(has_results(dst, 0, size), "%s to %s, on a stream", kind_names[src->kind],
		  kind_names[dst->kind]);
}

Test(convert, between_a_gpu_and_every_kind_of_memory)
{
	struct memory gpu, other;

	memory_open(&gpu, CUDA_MALLOC, 2 * LARGE);
	assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	for (enum kind kind = 0; kind <= MAPPED_BUFFER; kind++) {
		size_t most = kind == BUFFER || kind == STAGED_BUFFER ? LARGE : 3 * MIB;

		memory_open(&other, kind, 2 * most);
		convert_between(&gpu, &other, SMALL);
		convert_between(&gpu, &other, most);
		convert_between(&other, &gpu, SMALL);
		convert_between(&other, &gpu, most);
		memory_close(&other);
	}
}

Test(convert, follows_the_earlier_work_of_its_stream)
{
	static const enum kind kinds[] = { CUDA_MALLOC, BUFFER };
	struct memory src, dst;

	assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	make_samples(SMALL, 1);
	for (size_t i = 0; i < SMALL; i++)
		samples[i]--;
	for (size_t i = 0; i < 4; i++) {
		memory_open(&src, kinds[i / 2], SMALL);
		memory_open(&dst, kinds[i % 2], 2 * SMALL);
		memory_write(&src, 0, samples, SMALL);
		assert_cuda(launch_late_add(src.data, SMALL, 1, 20000, stream));
		assert_ok(physbuf_convert_async(converter, dst.data, src.data, SMALL, stream));
		assert_cuda(cudaStreamSynchronize(stream));
		cr_assert(has_results(&dst, 0, SMALL), "pair %zu", i);
	}
}

Test(convert, a_graph_replays_the_first_conversion)
{
	cudaGraphExec_t replayable;
	struct memory src, dst;
	cudaGraph_t graph;

	memory_open(&src, BUFFER, SMALL);
	memory_open(&dst, CUDA_MALLOC, 2 * SMALL);
	make_samples(SMALL, 1);
	assert_cuda(cudaStreamCreate(&stream));
	assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	assert_ok(physbuf_convert_async(converter, dst.data, src.data, SMALL, stream));
	assert_fails(physbuf_convert_async(converter, dst.data, samples, SMALL, stream),
		     -EOPNOTSUPP, "capturing");
	assert_cuda(cudaStreamEndCapture(stream, &graph));
	assert_cuda(cudaGraphInstantiate(&replayable, graph, 0));
	for (uint64_t pattern = 2; pattern < 5; pattern++) {
		make_samples(SMALL, pattern);
		memcpy(src.data, samples, SMALL);
		assert_cuda(cudaGraphLaunch(replayable, stream));
		assert_cuda(cudaStreamSynchronize(stream));
		cr_assert(has_results(&dst, 0, SMALL));
	}
}

static void convert_both_ways(void)
{
	struct memory gpu, host;

	memory_open(&gpu, CUDA_MALLOC, 2 * SMALL);
	memory_open(&host, MALLOC, 2 * SMALL);
	convert_between(&gpu, &host, SMALL);
	convert_between(&host, &gpu, SMALL);
}

Test(convert, after_a_reset_and_in_the_applications_own_context)
{
	CUresult (*create)(CUcontext *, unsigned int, CUdevice) =
		dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxCreate_v2");
	CUcontext own;

	convert_both_ways();
	assert_cuda(cudaDeviceReset());
	convert_both_ways();
	cr_assert_eq(create(&own, 0, 0), CUDA_SUCCESS);
	convert_both_ways();
}

/* The larger conversion has to allocate GPU memory, and must not free the smaller one's. */
Test(convert, beside_a_resident_kernel)
{
	struct memory gpu, host, flags;
	cudaStream_t resident;

	memory_open(&gpu, CUDA_MALLOC, 6 * MIB);
	memory_open(&host, MALLOC, 6 * MIB);
	memory_open(&flags, HOST_ALLOC, 2 * sizeof(int));
	memset(flags.data, 0, 2 * sizeof(int));
	convert_between(&gpu, &host, SMALL);

	assert_cuda(cudaStreamCreateWithFlags(&resident, cudaStreamNonBlocking));
	assert_cuda(launch_resident((int *)flags.data, resident));
	convert_between(&gpu, &host, 3 * MIB);
	convert_between(&host, &gpu, 3 * MIB);
	cr_assert_eq(cudaStreamQuery(resident), cudaErrorNotReady);
	*(volatile int *)flags.data = 1;
	assert_cuda(cudaStreamSynchronize(resident));
}
