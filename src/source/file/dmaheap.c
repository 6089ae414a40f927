/* SPDX-License-Identifier: MIT */
/* A dma-buf that the library allocates from a heap, and then maps like any other. */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "source/file/mapped_file.h"
#include "source/pages/pages.h"

/* The ioctl of <linux/dma-heap.h>, which the headers of Linux have only from 5.6. */
struct heap_allocation {
	uint64_t size;
	uint32_t fd, fd_flags;
	uint64_t heap_flags;
};

#define HEAP_ALLOCATE _IOWR('H', 0, struct heap_allocation)

static int no_such_heap(const struct pb_dma_heap *heaps, size_t count, const char *name)
{
	if (!count && pb_exists(PB_LIVE, "/sys/class/dma_heap"))
		return pb_fail(-ENODEV,
			       "there is no heap in " PB_DMA_HEAPS "; pass the heap's device into "
			       "the container or the service, or use a kernel with "
			       "CONFIG_DMABUF_HEAPS_SYSTEM or CONFIG_DMABUF_HEAPS_CMA");
	if (!count)
		return pb_fail(-ENODEV,
			       "this kernel has no dma-buf heaps; use one with CONFIG_DMABUF_HEAPS "
			       "and CONFIG_DMABUF_HEAPS_CMA, or use huge: memory");

	pb_set_message("there is no dma-buf heap \"%.64s\"", name);
	if (!strcmp(name, "cma"))
		pb_append_message(
			", which needs CONFIG_DMABUF_HEAPS_CMA, and cma=SIZE on the kernel "
			"command line or a linux,cma-default node");
	for (size_t i = 0; i < count; i++)
		pb_append_message("%s \"%s\"", i ? "," : "; " PB_DMA_HEAPS " has", heaps[i].name);
	return -ENOENT;
}

static int find_heap(struct pb_dma_heap *heap, const char *name)
{
	const struct pb_dma_heap *found;
	struct pb_dma_heap *heaps;
	size_t count;
	int ret = pb_dma_heap_list(&heaps, &count, PB_LIVE);

	if (!strncmp(name, PB_DMA_HEAPS "/", strlen(PB_DMA_HEAPS "/")))
		name += strlen(PB_DMA_HEAPS "/");
	found = pb_dma_heap_find(heaps, count, PB_LIVE, name);
	if (found)
		*heap = *found;
	else if (!ret)
		ret = no_such_heap(heaps, count, name);
	free(heaps);
	return ret;
}

static int open_heap(const struct pb_dma_heap *heap)
{
	char path[PATH_MAX];
	int fd, ret = pb_path(path, PB_DMA_HEAPS, "/%s", heap->name);

	if (ret)
		return ret;
	fd = PB_CLOFORK(open(path, O_RDONLY | O_CLOEXEC));
	if (fd >= 0)
		return fd;
	return pb_fail(-errno, "cannot open %s: %m; %s", path,
		       errno == EACCES || errno == EPERM ?
			       "run as root, or grant access with the udev rule in "
			       "physbuf-deploy(7)" :
			       "check ulimit -n");
}

/* Returns the descriptor of a new dma-buf. */
static int allocate(const struct pb_dma_heap *heap, uint64_t size)
{
	struct heap_allocation request = { .size = size, .fd_flags = O_RDWR | O_CLOEXEC };
	int ret = 0, fd;

	/* The system heap would invoke the OOM killer rather than fail. */
	if (heap->kind == PB_DMA_HEAP_SYSTEM)
		ret = pb_check_memory_capacity(PB_LIVE, size, -1);
	fd = ret ?: open_heap(heap);
	if (fd < 0)
		return fd;

	ret = PB_CLOFORK(TEMP_FAILURE_RETRY(ioctl(fd, HEAP_ALLOCATE, &request)) ? -1 :
										  (int)request.fd);
	if (ret < 0)
		ret = pb_fail(-errno, "cannot allocate %s from the dma-buf heap \"%s\": %m; %s",
			      PB_SIZE(size), heap->name,
			      heap->kind == PB_DMA_HEAP_CMA ?
				      "compare it with CmaFree in /proc/meminfo, and boot with a "
				      "larger cma=" :
				      "ask for less");
	pb_close(fd);
	return ret;
}

static int export_dmabuf(const struct pb_memory *mem, int *fd)
{
	const struct pb_file *file = mem->state;
	int copy = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);

	if (copy < 0)
		return pb_fail(-errno, "cannot duplicate the dma-buf: %m; check ulimit -n");
	*fd = copy;
	return 0;
}

int pb_dmaheap_open(struct pb_memory *mem, const struct pb_spec *spec)
{
	struct pb_backing backing;
	struct pb_dma_heap heap = { 0 };
	struct pb_file *file;
	struct stat status;
	int fd, ret;

	if (!spec->size)
		return pb_fail(-EINVAL, "dmaheap needs a size; write it like dmaheap:cma,size=64M");
	fd = find_heap(&heap, spec->path) ?: allocate(&heap, spec->size);
	if (fd < 0)
		return fd;

	ret = pb_backing_of_fd(&backing, &status, PB_LIVE, fd);
	ret = ret ?: pb_file_open_as(mem, spec, fd, PB_LIVE, &backing);
	pb_close(fd);
	if (ret)
		return ret;

	file = mem->state;
	file->source.name = "dmaheap";
	file->source.export_dmabuf = export_dmabuf;
	mem->locked = true;
	mem->contiguous = heap.kind == PB_DMA_HEAP_CMA;

	/* The kernel's own heaps can be mapped again, as a ring's mirror mapping needs. */
	if (heap.kind != PB_DMA_HEAP_OTHER)
		mem->fd = file->fd;
	return 0;
}
