/* SPDX-License-Identifier: MIT */
/* A handle's life beside CUDA's: starting, preparing, closing, faults, resets and forks. */
#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "copy/copy.h"
#include "kernels.h"
#include "memory.h"
#include "support/pattern.h"

#define SIZE (8 * MIB)

TestSuite(handle, .timeout = 60);

static void round_trip(struct physbuf *host, void *gpu, uint64_t seed)
{
	struct physbuf_copy_op ops[8];
	char *data = physbuf_data(host);

	pattern_fill(data, SIZE, seed);
	assert_ok(physbuf_copy(gpu, data, SIZE));
	assert_ok(physbuf_fill(data, 0, SIZE));
	for (size_t i = 0; i < 8; i++)
		ops[i] = (struct physbuf_copy_op){ data + i * 512, (char *)gpu + i * 512, 512 };
	assert_ok(physbuf_copy_batch_async(ops, 8, NULL));
	assert_ok(physbuf_copy(data + 4096, (char *)gpu + 4096, 4096));
	assert_ok(physbuf_copy(data + 8192, (char *)gpu + 8192, SIZE - 8192));
	cr_assert_eq(pattern_check(data, SIZE, seed), SIZE);
}

Test(handle, cuda_starts_only_when_a_gpu_is_used)
{
	struct physbuf *host, *gpu;
	CUcontext current;
	char *plain = new_pattern(SIZE, 1);

	assert_ok(physbuf_open(&host, "8M"));
	assert_ok(physbuf_copy_async(physbuf_data(host), plain, SIZE, NULL));
	cr_expect_null(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
	cr_expect_eq(physbuf_cuda_state(host), PHYSBUF_CUDA_UNTRIED);

	assert_ok(physbuf_warm_up(0));
	assert_ok(physbuf_open(&gpu, "gpu:8M"));
	round_trip(host, physbuf_data(gpu), 2);
	cr_expect_eq(physbuf_cuda_state(host), PHYSBUF_CUDA_REGISTERED);
	cr_expect_null(pb_gather_error(0), "%s", pb_gather_error(0));

	cr_assert_eq(DRIVER(cuCtxGetCurrent)(&current), CUDA_SUCCESS);
	cr_expect_null(current, "the library left a context current");
	free(plain);
}

Test(handle, the_applications_cuda_is_noticed_when_it_starts_later)
{
	char word[8] = "pattern", back[8];
	void *gpu;

	assert_ok(physbuf_copy(back, word, 8));
	assert_cuda(cudaMalloc(&gpu, 8));
	assert_ok(physbuf_copy(gpu, "another", 8));
	assert_ok(physbuf_copy(back, gpu, 8));
	cr_expect_str_eq(back, "another");
}

Test(handle, exit_at_any_stage_of_a_warm_up_is_clean)
{
	for (unsigned int ms = 1; ms < 300; ms *= 3) {
		pid_t child = fork();
		int status;

		if (!child) {
			int ret = physbuf_warm_up(0);

			usleep(ms * 1000);
			exit(ret ? 1 : 3);
		}
		cr_assert_eq(waitpid(child, &status, 0), child);
		cr_expect_eq(status, W_EXITCODE(3, 0), "status %#x after %u ms", status, ms);
	}
}

Test(handle, failures_name_their_cause_and_leave_no_cuda_error)
{
	struct physbuf *buf, *other;
	struct memory bar;
	void *pointer;

	memory_open(&bar, BAR, SIZE);
	assert_fails(physbuf_open(&buf, "gpu:1M,gpu=63"), -ENODEV, "no GPU 63");
	assert_fails(physbuf_open(&buf, "gpu:100T"), -ENOMEM, "free of");
	assert_fails(physbuf_wrap(&buf, bar.data, SIZE, "cuda=on"), -EOPNOTSUPP, "PFN mapping");
	assert_fails(physbuf_wrap(&buf, bar.data, SIZE, "cuda=io"), -EOPNOTSUPP, "as I/O memory");

	assert_ok(physbuf_open(&buf, "1M,cuda=off"));
	assert_fails(physbuf_gpu_pointer(buf, 0, &pointer), -EOPNOTSUPP, "cuda=off");
	assert_ok(physbuf_open(&buf, "gpu:1M"));
	assert_fails(physbuf_wrap(&other, physbuf_data(buf), 16, NULL), -EBUSY, "overlap");
	assert_fails(physbuf_bus_extent(buf, "0000:00:00.0", 0, &(struct physbuf_extent){ 0 }),
		     -EOPNOTSUPP, "dmabuf");
	assert_cuda(cudaGetLastError());
}

Test(handle, kernels_reach_a_buffer_and_readonly_ones_register)
{
	struct physbuf *buf, *readonly;
	struct memory gpu;
	void *pointer;
	char *plain = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ok(physbuf_open(&buf, "4K,cuda=on"));
	assert_ok(physbuf_gpu_pointer(buf, 0, &pointer));
	assert_cuda(launch_late_add(pointer, 4096, 9, 0, NULL));
	assert_cuda(cudaDeviceSynchronize());
	cr_expect_eq(((char *)physbuf_data(buf))[4095], 9);

	memory_open(&gpu, CUDA_MALLOC, SIZE);
	pattern_fill(plain, SIZE, 5);
	cr_assert_eq(mprotect(plain, SIZE, PROT_READ), 0);
	assert_ok(physbuf_wrap(&readonly, plain, SIZE, NULL));
	assert_ok(physbuf_copy(gpu.data, plain, SIZE));
	cr_expect(memory_equals(&gpu, 0, plain, SIZE));
	assert_fails(physbuf_copy(plain, gpu.data, 1), -EACCES, "readonly");
}

Test(handle, gpu_memory_exports_a_dmabuf)
{
	struct physbuf *buf;
	char link[64], target[64] = "";
	int fd;

	assert_ok(physbuf_open(&buf, "gpu:3000000"));
	assert_ok(physbuf_export_dmabuf(buf, &fd));
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	cr_assert_gt(readlink(link, target, sizeof(target) - 1), 0);
	assert_contains(target, "dmabuf");
	cr_expect_eq((size_t)lseek(fd, 0, SEEK_END), physbuf_held_size(buf));
	cr_expect(fcntl(fd, F_GETFD) & FD_CLOEXEC);
	close(fd);
	physbuf_close(buf);
}

Test(handle, a_small_gpu_buffer_starts_a_page_after_an_odd_allocation)
{
	struct physbuf *buf;
	void *odd;
	int fd;

	assert_cuda(cudaMalloc(&odd, 100));
	assert_ok(physbuf_open(&buf, "gpu:4K"));
	cr_expect_eq((uintptr_t)physbuf_data(buf) % physbuf_page_size(buf), 0);
	assert_ok(physbuf_export_dmabuf(buf, &fd));
	close(fd);
	physbuf_close(buf);
}

Test(handle, prepared_copies_run_beside_a_resident_kernel)
{
	struct memory direct, staged, bar, gpu, flags;
	cudaStream_t stream;
	volatile int *flag;

	memory_open(&direct, BUFFER, SIZE);
	memory_open(&staged, STAGED_BUFFER, SIZE);
	memory_open(&bar, WRAPPED_BAR, SIZE);
	memory_open(&gpu, GPU_BUFFER, SIZE);
	memory_open(&flags, BUFFER, 4096);
	assert_ok(physbuf_prepare(direct.buf, 0));
	assert_ok(physbuf_prepare(staged.buf, 0));
	assert_ok(physbuf_prepare(bar.buf, 0));
	assert_ok(physbuf_prepare(gpu.buf, 0));

	flag = (volatile int *)flags.data;
	assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	assert_cuda(launch_resident(flag, stream));
	while (!flag[1])
		;
	round_trip(direct.buf, gpu.data, 1);
	round_trip(staged.buf, gpu.data, 2);
	assert_ok(physbuf_copy(bar.data, gpu.data, SIZE));
	assert_ok(physbuf_fill(gpu.data, 1, SIZE));
	assert_ok(physbuf_copy(gpu.data, bar.data, MIB));
	assert_ok(physbuf_copy(gpu.data + MIB, gpu.data, MIB));
	assert_ok(physbuf_copy_2d(direct.data, 200, gpu.data + MIB, 200, 100, 100));
	cr_expect_eq(pattern_check(direct.data, 100, 2), 100);

	cr_expect_eq(cudaStreamQuery(stream), cudaErrorNotReady);
	flag[0] = 1;
	assert_cuda(cudaStreamSynchronize(stream));
}

/* The registration is borrowed, so nothing but the library's own wait holds close back. */
static void check_close_waits(void)
{
	struct memory host, gpu;
	struct physbuf *buf;
	cudaStream_t stream;

	memory_open(&host, HOST_ALLOC, SIZE);
	memory_open(&gpu, CUDA_MALLOC, SIZE);
	assert_ok(physbuf_wrap(&buf, host.data, SIZE, NULL));
	assert_ok(physbuf_fill(gpu.data, 1, SIZE));
	memset(host.data, 0, SIZE);

	assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	assert_cuda(launch_late_add(gpu.data, SIZE, 1, 200000, stream));
	assert_ok(physbuf_copy_async(host.data, gpu.data, SIZE, stream));
	cr_expect_eq(cudaStreamQuery(stream), cudaErrorNotReady, "a direct copy returns at once");
	physbuf_close(buf);
	cr_expect_eq(host.data[SIZE - 1], 2);
}

Test(handle, close_waits_for_queued_copies)
{
	check_close_waits();
}

Test(handle, the_applications_own_context_is_kept)
{
	CUresult (*create)(CUcontext *, unsigned int, CUdevice) =
		dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxCreate_v2");
	struct memory direct, staged, gpu;
	CUcontext own, current;

	cr_assert_eq(DRIVER(cuInit)(0), CUDA_SUCCESS);
	cr_assert_eq(create(&own, 0, 0), CUDA_SUCCESS);
	memory_open(&direct, BUFFER, SIZE);
	memory_open(&staged, STAGED_BUFFER, SIZE);
	memory_open(&gpu, CUDA_MALLOC, SIZE);
	round_trip(direct.buf, gpu.data, 1);
	round_trip(staged.buf, gpu.data, 2);
	check_close_waits();
	cr_assert_eq(DRIVER(cuCtxGetCurrent)(&current), CUDA_SUCCESS);
	cr_expect_eq(current, own);
}

Test(handle, a_thousand_rounds_leave_memory_flat)
{
	size_t host_before = 0, gpu_before = 0, gpu_after, total;

	for (int round = 0; round < 1020; round++) {
		struct physbuf *host, *gpu;

		assert_ok(physbuf_open(&gpu, "gpu:2M"));
		assert_ok(physbuf_open(&host, round % 4 ? "2M,cuda=on" : "2M,cuda=off"));
		assert_ok(physbuf_copy_async(physbuf_data(gpu), physbuf_data(host), 2 * MIB, NULL));
		physbuf_close(host);
		physbuf_close(gpu);
		if (round == 20) {
			host_before = resident_bytes();
			assert_cuda(cudaMemGetInfo(&gpu_before, &total));
		}
	}
	assert_cuda(cudaMemGetInfo(&gpu_after, &total));
	cr_expect_geq(gpu_after + 4 * MIB, gpu_before);
	cr_expect_leq(resident_bytes(), host_before + 8 * MIB);
}

Test(handle, staging_stays_within_128_mib)
{
	struct memory host, gpu;
	size_t before;

	memory_open(&host, STAGED_BUFFER, GIB);
	memory_open(&gpu, CUDA_MALLOC, GIB);
	before = resident_bytes();
	assert_ok(physbuf_prepare(host.buf, 0));
	assert_ok(physbuf_copy(gpu.data, host.data, GIB));
	assert_ok(physbuf_copy(host.data, gpu.data, GIB));
	cr_expect_leq(resident_bytes() - before, 128 * MIB, "%zu MiB",
		      (resident_bytes() - before) / MIB);
}

Test(handle, a_reset_spares_host_buffers_and_ends_gpu_ones)
{
	struct memory direct, staged, old, fresh;
	struct cudaPointerAttributes attributes;
	struct physbuf *reopened;

	memory_open(&direct, BUFFER, SIZE);
	memory_open(&staged, STAGED_BUFFER, SIZE);
	memory_open(&old, GPU_BUFFER, SIZE);
	round_trip(direct.buf, old.data, 1);
	round_trip(staged.buf, old.data, 2);

	assert_cuda(cudaDeviceReset());
	assert_fails(physbuf_copy(old.data, direct.data, 8), -ENODEV, "reset");
	assert_cuda(cudaFree(NULL));
	assert_fails(physbuf_prepare(old.buf, 0), -ENODEV, "reset");

	memory_open(&fresh, CUDA_MALLOC, SIZE);
	round_trip(direct.buf, fresh.data, 3);
	round_trip(staged.buf, fresh.data, 4);
	assert_cuda(cudaPointerGetAttributes(&attributes, direct.data));
	cr_expect_eq(attributes.type, cudaMemoryTypeHost);

	memory_close(&fresh);
	assert_ok(physbuf_open(&reopened, "gpu:8M"));
	physbuf_close(old.buf);
	round_trip(direct.buf, physbuf_data(reopened), 5);

	assert_cuda(cudaDeviceReset());
	physbuf_close(reopened);
	physbuf_close(direct.buf);
}

Test(handle, a_fault_in_mid_copy_is_an_error_and_close_returns)
{
	struct memory direct, staged, gpu;
	cudaStream_t stream;
	int ret = 0;

	memory_open(&direct, BUFFER, SIZE);
	memory_open(&staged, STAGED_BUFFER, 256 * MIB);
	memory_open(&gpu, GPU_BUFFER, 256 * MIB);
	assert_ok(physbuf_prepare(staged.buf, 0));
	assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	assert_cuda(launch_late_fault(20000, stream));
	assert_ok(physbuf_copy_async(gpu.data, direct.data, SIZE, stream));

	for (int i = 0; i < 2000 && !ret; i++)
		ret = physbuf_copy(gpu.data, staged.data, 256 * MIB);
	assert_fails(ret, -EIO, "a kernel has faulted");
	assert_fails(physbuf_copy(gpu.data, direct.data, SIZE), -EIO, "a kernel has faulted");

	/* Host memory goes on working. */
	assert_ok(physbuf_copy(staged.data, direct.data, SIZE));
	assert_ok(physbuf_copy(&ret, direct.data, sizeof(ret)));
	physbuf_close(direct.buf);
	physbuf_close(staged.buf);
	physbuf_close(gpu.buf);
}

/* Returns the number of the first step that went wrong. */
static int in_child(struct memory *host, struct memory *gpu, void *plain_gpu)
{
	char word[8] = "", other[8];
	struct physbuf *buf;

	if (physbuf_cuda_state(host->buf) != PHYSBUF_CUDA_REGISTERED)
		return 1;
	if (physbuf_copy(gpu->data, word, 8) != -EPERM || !strstr(physbuf_error(), "fork"))
		return 2;
	if (physbuf_copy(plain_gpu, word, 8) != -EPERM || physbuf_open(&buf, "gpu:1M") != -EPERM)
		return 3;
	if (physbuf_copy(other, word, 8) || physbuf_open(&buf, "8M"))
		return 4;
	physbuf_close(host->buf);
	physbuf_close(gpu->buf);
	return 0;
}

Test(handle, a_forked_child_can_query_and_close)
{
	struct memory host, gpu, plain;
	int status;
	pid_t child;

	memory_open(&host, BUFFER, SIZE);
	memory_open(&gpu, GPU_BUFFER, SIZE);
	memory_open(&plain, CUDA_MALLOC, SIZE);
	child = fork();
	if (!child)
		_exit(in_child(&host, &gpu, plain.data));
	cr_assert_eq(waitpid(child, &status, 0), child);
	cr_expect_eq(status, 0, "status %#x", status);
	round_trip(host.buf, gpu.data, 1);
}
