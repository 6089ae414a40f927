/* SPDX-License-Identifier: MIT */
#include "memory.h"

#include <stdio.h>
#include <stdlib.h>

#include "support/pattern.h"

const char *const kind_names[] = {
	"malloc", "cudaHostAlloc", "buffer",	 "staged buffer", "wrapped malloc",
	"BAR",	  "wrapped BAR",   "cudaMalloc", "gpu buffer",	  "mapped gpu buffer",
};

void memory_open(struct memory *memory, enum kind kind, size_t size)
{
	void *data = NULL;

	*memory = (struct memory){ .kind = kind };
	assert_cuda(cudaFree(NULL));
	if (kind == BUFFER || kind == STAGED_BUFFER || kind == GPU_BUFFER) {
		assert_ok(physbuf_openf(&memory->buf, "%s%zu%s", kind == GPU_BUFFER ? "gpu:" : "",
					size, kind == STAGED_BUFFER ? ",cuda=off" : ""));
		data = physbuf_data(memory->buf);
	} else if (kind == MAPPED_BUFFER) {
		assert_ok(physbuf_openf(&memory->buf, "gpu:%zu,mapped", size));
		data = physbuf_data(memory->buf);
	} else if (kind == HOST_ALLOC) {
		assert_cuda(cudaHostAlloc(&data, size, 0));
	} else if (kind == CUDA_MALLOC) {
		assert_cuda(cudaMalloc(&data, size));
	} else if (kind == BAR || kind == WRAPPED_BAR) {
		cr_assert_eq(bar_open(&memory->bar, pb_round_up(size, 2 * MIB)), 0);
		data = memory->bar.host;
	} else {
		data = malloc(size + pb_page_size()); /* neighbours must not share a pinned page */
	}

	memory->data = data;
	memory->for_cuda = memory->bar.device ? memory->bar.device : data;
	if (kind == WRAPPED || kind == WRAPPED_BAR)
		assert_ok(physbuf_wrap(&memory->buf, data, size, NULL));
}

void memory_close(struct memory *memory)
{
	physbuf_close(memory->buf);
	bar_close(&memory->bar);
	if (memory->kind == HOST_ALLOC)
		assert_cuda(cudaFreeHost(memory->data));
	else if (memory->kind == CUDA_MALLOC)
		assert_cuda(cudaFree(memory->data));
	else if (memory->kind == MALLOC || memory->kind == WRAPPED)
		free(memory->data);
}

void memory_write(const struct memory *memory, size_t offset, const void *bytes, size_t size)
{
	assert_cuda(cudaMemcpyAsync(memory->for_cuda + offset, bytes, size, cudaMemcpyDefault,
				    cudaStreamPerThread));
	assert_cuda(cudaStreamSynchronize(cudaStreamPerThread));
}

/* Host memory is read at once, so that a copy which is still in flight shows. */
bool memory_equals(const struct memory *memory, size_t offset, const void *bytes, size_t size)
{
	char *found;
	bool same;

	if (memory->kind < BAR)
		return !memcmp(memory->data + offset, bytes, size);

	/* Stores to a BAR are posted. A read through it arrives after them. */
	if (memory->bar.host)
		(void)*(volatile char *)memory->data;

	found = malloc(size);
	assert_cuda(cudaMemcpyAsync(found, memory->for_cuda + offset, size, cudaMemcpyDefault,
				    cudaStreamPerThread));
	assert_cuda(cudaStreamSynchronize(cudaStreamPerThread));
	same = !memcmp(found, bytes, size);
	free(found);
	return same;
}

char *new_pattern(size_t size, uint64_t seed)
{
	char *data = malloc(size);

	cr_assert_not_null(data);
	pattern_fill(data, size, seed);
	return data;
}

size_t resident_bytes(void)
{
	FILE *statm = fopen("/proc/self/statm", "re");
	char line[128];

	cr_assert(statm && fgets(line, sizeof(line), statm));
	fclose(statm);
	return strtoull(strchr(line, ' '), NULL, 10) * pb_page_size();
}
