/* SPDX-License-Identifier: MIT */
/* The jobs that need a GPU, which also supplies the uncached memory. */
#include <cuda_runtime_api.h>
#include <err.h>
#include <physbuf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jobs.h"
#include "support/bar.h"
#include "support/pattern.h"

#define UNCACHED_LARGEST (64 * MIB)
#define PIECES 4096
#define PIECE (4 * KIB)

static char *gpu, *gpu_reference, *pinned, *pinned_back, *buffer, *buffer_back, *plain;
static char *dst_for_cuda; /* @dst, or its alias if it is a BAR */
static char *pinned_dst, *pinned_src;
static cudaStream_t stream, other_stream;

static void cuda(cudaError_t error)
{
	if (error)
		errx(1, "%s", cudaGetErrorString(error));
}

static void spoil(size_t size)
{
	static const char zeros[MIB];

	for (size_t at = 0; at < size; at += MIB)
		cuda(cudaMemcpy(dst_for_cuda + at, zeros, MIN(size, MIB), cudaMemcpyDefault));
	cuda(cudaDeviceSynchronize());
}

static bool holds_reference(const char *data, size_t size)
{
	if (data != plain && data != buffer_back) {
		cuda(cudaMemcpy(pinned_back, data, size, cudaMemcpyDefault));
		data = pinned_back;
	}
	return !memcmp(data, reference, size);
}

static bool check(size_t size)
{
	if (dst != dst_for_cuda) /* stores to a BAR are posted, and a read arrives after them */
		(void)*(volatile char *)dst;
	return holds_reference(dst_for_cuda, size);
}

static void run(char *to, char *to_for_cuda, char *from, struct job job)
{
	bool to_gpu = to == gpu;

	dst = to;
	dst_for_cuda = to_for_cuda;
	src = from;
	pinned_dst = to_gpu ? gpu : pinned_back;
	pinned_src = to_gpu ? pinned : gpu_reference;
	job.spoil = job.spoil ? job.spoil : spoil;
	job.check = job.check ? job.check : check;
	sweep(&job);
}

static void by_physbuf_async(size_t size)
{
	must(physbuf_copy_async(dst, src, size, stream));
	cuda(cudaStreamSynchronize(stream));
}

static void by_pinned(size_t size)
{
	cuda(cudaMemcpyAsync(pinned_dst, pinned_src, size, cudaMemcpyDefault, stream));
	cuda(cudaStreamSynchronize(stream));
}

static void by_pinned_memcpy(size_t size)
{
	cuda(cudaMemcpy(pinned_dst, pinned_src, size, cudaMemcpyDefault));
}

/* To a GPU, this may return before the bytes have arrived. */
static void by_cuda_memcpy(size_t size)
{
	cuda(cudaMemcpy(dst, src, size, cudaMemcpyDefault));
}

static void by_cuda_memcpy_arrived(size_t size)
{
	by_cuda_memcpy(size);
	cuda(cudaStreamSynchronize(NULL));
}

static void both_by_physbuf(size_t size)
{
	must(physbuf_copy_async(buffer_back, gpu_reference, size, other_stream));
	by_physbuf_async(size);
	cuda(cudaStreamSynchronize(other_stream));
}

static void both_by_pinned(size_t size)
{
	cuda(cudaMemcpyAsync(pinned_back, gpu_reference, size, cudaMemcpyDefault, other_stream));
	by_pinned(size);
	cuda(cudaStreamSynchronize(other_stream));
}

static void spoil_both(size_t size)
{
	spoil(size);
	memset(buffer_back, 0, size);
}

static bool check_both(size_t size)
{
	return check(size) && holds_reference(buffer_back, size);
}

static void cached_jobs(void)
{
	struct job direct = {
		.name = "buffer-to-gpu",
		.close_race = true,
		.largest = LARGEST,
		.ways = { { "physbuf_copy_async", by_physbuf_async },
			  { "pinned cudaMemcpyAsync", by_pinned },
			  { "physbuf_copy", by_physbuf },
			  { "pinned cudaMemcpy", by_pinned_memcpy } },
	};
	struct job staged = {
		.name = "plain-to-gpu",
		.largest = LARGEST,
		.ways = { { "physbuf", by_physbuf },
			  { "cudaMemcpy", by_cuda_memcpy },
			  { "pinned cudaMemcpyAsync", by_pinned },
			  { "cudaMemcpy, arrived", by_cuda_memcpy_arrived } },
	};

	run(gpu, gpu, buffer, direct);
	direct.name = "gpu-to-buffer";
	run(buffer_back, buffer_back, gpu_reference, direct);
	run(gpu, gpu, buffer,
	    (struct job){
		    .name = "both-ways",
		    .close_race = true,
		    .largest = LARGEST,
		    .ways = { { "physbuf_copy_async", both_by_physbuf },
			      { "pinned cudaMemcpyAsync", both_by_pinned } },
		    .spoil = spoil_both,
		    .check = check_both,
	    });

	run(gpu, gpu, reference, staged);
	staged.name = "gpu-to-plain";
	staged.ways[3].name = NULL;
	run(plain, plain, gpu_reference, staged);
}

static char *staged_buffer;
static size_t cold_offset;

/* Each copy takes the next part of 1 GiB, as in an acquisition, and the first starts at 0. */
static char *cold(char *start, size_t size)
{
	char *part = start + cold_offset;

	if (start != staged_buffer)
		return start;
	cold_offset = (cold_offset + size) % LARGEST;
	return part;
}

static void spoil_cold(size_t size)
{
	cold_offset = 0;
	spoil(size);
}

static void cold_by_physbuf(size_t size)
{
	must(physbuf_copy(cold(dst, size), cold(src, size), size));
}

static void cold_by_cuda_memcpy(size_t size)
{
	cuda(cudaMemcpy(cold(dst, size), cold(src, size), size, cudaMemcpyDefault));
	if (dst == gpu)
		cuda(cudaStreamSynchronize(NULL));
}

static void cold_queued(size_t size)
{
	must(physbuf_copy_async(cold(dst, size), cold(src, size), size, stream));
}

static void cold_arrived(size_t size)
{
	cold_queued(size);
	cuda(cudaStreamSynchronize(stream));
}

/* It is long enough for the workers to fall asleep. */
static void rest(void)
{
	cuda(cudaStreamSynchronize(stream));
	usleep(2000);
}

static void run_both_ways(const char *to_gpu, const char *from_gpu, struct job job)
{
	job.spoil = spoil_cold;
	job.name = from_gpu;
	run(staged_buffer, staged_buffer, gpu_reference, job);
	must(physbuf_copy(staged_buffer, reference, LARGEST));
	job.name = to_gpu;
	run(gpu, gpu, staged_buffer, job);
}

static void cold_jobs(void)
{
	struct job job = {
		.smallest = 64 * KIB,
		.largest = 16 * MIB,
		.ways = { { "physbuf", cold_by_physbuf }, { "cudaMemcpy", cold_by_cuda_memcpy } },
	};

	run_both_ways("cold-to-gpu", "cold-from-gpu", job);
	job.undo = rest;
	job.close_race = true;
	run_both_ways("lone-to-gpu", "lone-from-gpu", job);
	run_both_ways("async-to-gpu", "async-from-gpu",
		      (struct job){
			      .only = 256 * MIB,
			      .ways = { { "physbuf_copy_async", cold_arrived },
					{ "its call", cold_queued },
					{ "pinned cudaMemcpyAsync", by_pinned } },
			      .undo = rest,
		      });
}

static void by_one_thread(size_t size)
{
	physbuf_set_thread_limit(1);
	by_physbuf(size);
	physbuf_set_thread_limit(0);
}

#if defined(__x86_64__)

#include <immintrin.h>

/* gdrcopy's method: one thread, four 32-byte streaming accesses per iteration. */
static __attribute__((target("avx2"))) void by_avx2_loop(size_t size)
{
	bool reading = dst == dst_for_cuda;
	__m256i *to = (__m256i *)dst, *from = (__m256i *)src;
	size_t count = size / sizeof(__m256i);

	if (reading) {
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			_mm256_storeu_si256(to + i, _mm256_stream_load_si256(from + i));
	} else {
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			_mm256_stream_si256(to + i, _mm256_loadu_si256(from + i));
	}
	_mm_sfence();
}

#define AVX2_LOOP                                                                 \
	{                                                                         \
		__builtin_cpu_supports("avx2") ? "AVX2 loop" : NULL, by_avx2_loop \
	}
#else
#define AVX2_LOOP          \
	{                  \
		NULL, NULL \
	}
#endif

static void uncached_jobs(void)
{
	struct job to_gpu = {
		.name = "uncached-unwrapped-to-gpu",
		.only = UNCACHED_LARGEST,
		.ways = { { "physbuf", by_physbuf } },
	};
	struct job on_host = {
		.name = "uncached-to-host",
		.largest = UNCACHED_LARGEST,
		.ways = { { "physbuf", by_physbuf },
			  { "physbuf, one thread", by_one_thread },
			  { "memcpy", by_memcpy },
			  AVX2_LOOP },
	};
	struct physbuf *wrapped;
	struct bar bar;

	if (bar_open(&bar, UNCACHED_LARGEST))
		exit(1);
	cuda(cudaMemcpy(bar.device, gpu_reference, bar.size, cudaMemcpyDefault));
	cuda(cudaDeviceSynchronize());
	run(gpu, gpu, bar.host, to_gpu);

	must(physbuf_wrap(&wrapped, bar.host, bar.size, NULL));
	run(gpu, gpu, bar.host,
	    (struct job){
		    .name = "uncached-to-gpu",
		    .largest = UNCACHED_LARGEST,
		    .ways = { { "physbuf", by_physbuf }, { "cudaMemcpy", by_cuda_memcpy } },
	    });
	run(plain, plain, bar.host, on_host);
	on_host.name = "uncached-from-host";
	run(bar.host, bar.device, reference, on_host);

	physbuf_close(wrapped);
	bar_close(&bar);
}

static struct physbuf_copy_op ops[PIECES];
static void *piece_dsts[PIECES], *piece_srcs[PIECES];
static size_t piece_sizes[PIECES];

static void by_batch(size_t size)
{
	must(physbuf_copy_batch_async(ops, size / PIECE, stream));
	cuda(cudaStreamSynchronize(stream));
}

static void by_loop(size_t size)
{
	for (size_t i = 0; i < size / PIECE; i++)
		cuda(cudaMemcpyAsync(piece_dsts[i], piece_srcs[i], piece_sizes[i],
				     cudaMemcpyDefault, stream));
	cuda(cudaStreamSynchronize(stream));
}

#if CUDART_VERSION >= 13000
static void by_cuda_batch(size_t size)
{
	struct cudaMemcpyAttributes how = { .srcAccessOrder = cudaMemcpySrcAccessOrderStream };
	size_t first = 0;

	cuda(cudaMemcpyBatchAsync(piece_dsts, (const void *const *)piece_srcs, piece_sizes,
				  size / PIECE, &how, &first, 1, stream));
	cuda(cudaStreamSynchronize(stream));
}
#endif

static bool check_pieces(size_t size)
{
	cuda(cudaMemcpy(plain, gpu, size, cudaMemcpyDefault));
	for (size_t i = 0; i < PIECES; i++)
		if (memcmp(plain + i * PIECE, ops[i].src, PIECE) != 0)
			return false;
	return true;
}

static void batch_job(void)
{
	uint64_t state = 1;

	for (size_t i = 0; i < PIECES; i++) {
		size_t at = random_below(&state, LARGEST / PIECE) * PIECE;

		ops[i] = (struct physbuf_copy_op){ gpu + i * PIECE, buffer + at, PIECE };
		piece_dsts[i] = ops[i].dst;
		piece_srcs[i] = pinned + at;
		piece_sizes[i] = PIECE;
	}
	run(gpu, gpu, buffer, (struct job){
		.name = "pieces-to-gpu",
		.only = PIECES * PIECE,
		.ways = { { "physbuf", by_batch }, { "cudaMemcpyAsync loop", by_loop },
#if CUDART_VERSION >= 13000
			  { "cudaMemcpyBatchAsync", by_cuda_batch },
#endif
		},
		.check = check_pieces,
	});
}

static struct physbuf *opened;
static void *allocated;

static void by_open(size_t size)
{
	must(physbuf_openf(&opened, "%zu", size));
	must(physbuf_prepare(opened, 0));
}

static void by_host_alloc(size_t size)
{
	cuda(cudaHostAlloc(&allocated, size, 0));
}

static void free_both(void)
{
	physbuf_close(opened);
	cuda(cudaFreeHost(allocated));
	opened = allocated = NULL;
}

static void open_jobs(void)
{
	struct job job = {
		.name = "open",
		.only = GIB,
		.ways = { { "physbuf", by_open }, { "cudaHostAlloc", by_host_alloc } },
		.undo = free_both,
	};

	sweep(&job);
	job.only = 10 * GIB;
	job.ways[1].name = NULL;
	if ((size_t)sysconf(_SC_AVPHYS_PAGES) * pb_page_size() > job.only + GIB)
		sweep(&job);
}

static void by_query(size_t size)
{
	struct cudaPointerAttributes attributes;

	cuda(cudaPointerGetAttributes(&attributes, plain + size));
}

/* The extra cost of a host copy for each endpoint outside a buffer, once CUDA is initialized. */
static void query_job(void)
{
	sweep(&(struct job){ .name = "host-query",
			     .only = 1,
			     .ways = { { "cudaPointerGetAttributes", by_query } } });
}

static char *new_buffer(const char *options)
{
	struct physbuf *buf;

	must(physbuf_openf(&buf, "%zu%s", LARGEST, options));
	must(physbuf_prepare(buf, 0));
	return memcpy(physbuf_data(buf), reference, LARGEST);
}

void gpu_jobs(void)
{
	int count;

	if (cudaGetDeviceCount(&count) || !count) {
		warnx("there is no GPU, so only the host's jobs were run");
		return;
	}
	cuda(cudaMalloc((void **)&gpu, LARGEST));
	cuda(cudaMalloc((void **)&gpu_reference, LARGEST));
	cuda(cudaHostAlloc((void **)&pinned, LARGEST, 0));
	cuda(cudaHostAlloc((void **)&pinned_back, LARGEST, 0));
	cuda(cudaStreamCreate(&stream));
	cuda(cudaStreamCreate(&other_stream));
	memcpy(pinned, reference, LARGEST);
	cuda(cudaMemcpy(gpu_reference, pinned, LARGEST, cudaMemcpyDefault));
	buffer = new_buffer("");
	buffer_back = new_buffer("");
	staged_buffer = new_buffer(",cuda=off");
	plain = new_plain();

	cached_jobs();
	cold_jobs();
	uncached_jobs();
	batch_job();
	open_jobs();
	query_job();
	host_jobs("-cuda");
}
