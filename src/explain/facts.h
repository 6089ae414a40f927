/* SPDX-License-Identifier: MIT */
/* The facts that the checks of a copy use. Gathering them never writes to the memory described. */
#pragma once

#include "copy/plan.h"
#include "cuda/cuda.h"
#include "source/cache/cache.h"
#include "system/hugepages.h"
#include "system/privilege.h"

#define PB_CPU_LIST_MAX 256

/* Below this size, neither registration nor TLB misses take long enough to matter. */
#define PB_MANY_PAGES (16 * MIB)

/* A PCIe link. 0 means unknown. */
struct pb_link_facts {
	unsigned int generation;	/* at present; an idle GPU lowers it */
	unsigned int max_generation;	/* that both the GPU and its slot support */
	unsigned int device_generation; /* that the GPU supports */
	unsigned int width, max_width;
	unsigned int slot_width; /* the maximum of the upstream bridge */
	bool nvml;		 /* NVML's values have replaced those of sysfs */
};

struct pb_gpu_facts {
	int index;
	struct pb_cuda_device cuda;
	struct pb_link_facts link;
	int node; /* -1 if unknown */

	/* Only the doctor reads these. */
	uint64_t bar1; /* 0 if unknown */
	enum pb_answer persistent;
};

/* One endpoint of a copy, or one mapping of another process. Unknown values are 0, "" or -1. */
struct pb_endpoint_facts {
	uintptr_t address; /* 0 for the pageable memory that a NULL pointer stands for */
	size_t size;	   /* of its buffer, or else of the range */
	enum pb_memory_type type;
	int node;
	struct pb_gpu_facts gpu; /* for PB_MEMORY_GPU */

	struct pb_cache_info cache;
	char path[PATH_MAX];
	bool reserved;	    /* all of cache.physical is reserved RAM */
	bool mtrr_reserved; /* all of cache.mtrr_range is reserved RAM */
	bool streamed;	    /* the planner treats it as uncached */
	size_t page_size;
	bool small_pages; /* it is RAM that could be on huge pages, and mostly is not */
	bool shared;

	const char *source; /* of its buffer. If it is in none, this and what follows are unset */
	bool allocated;
	bool gpu_bar;	  /* it is the CPU's mapping of a GPU buffer */
	bool was_untried; /* nothing had tried to register it before this report */
	enum physbuf_cuda cuda;
	enum pb_cuda_option cuda_option;
	char cuda_error[768];
	uint64_t bandwidth; /* bytes per second of the last large copy in this direction */
};

struct pb_cpu_facts {
	unsigned int online;
	unsigned int usable;		   /* allowed by the cpuset */
	char usable_list[PB_CPU_LIST_MAX]; /* the same CPUs, such as "0-15" */
	unsigned int allowed;		   /* by the affinity mask */
	unsigned int quota;
	unsigned int limit; /* pb_thread_limit() */
	bool limited_by_environment;
	int node; /* the node that has every allowed CPU, or -1 */
};

struct pb_facts {
	struct pb_endpoint_facts dst, src;
	bool foreign; /* @src is a mapping of process @pid, and there is no copy or plan */
	size_t size;
	struct pb_plan plan;
	unsigned int wanted_threads; /* what the planner would use with no thread limit */
	const char *routine;

	bool peer_access; /* between the GPUs of the two endpoints */
	const char *gather_error;

	struct pb_cpu_facts cpus;
	struct pb_thp thp;
	size_t huge_page;	  /* the default huge page size */
	struct pb_huge_pool pool; /* of that size */

	/* For the commands that findings suggest. */
	bool root;
	bool pat_unmounted; /* mounting debugfs would show the PAT list */
	pid_t pid;
	const char *spec; /* set if "physbuf why" opened the source, so @pid is about to exit */
};

/* pb_facts_of_copy() - Gather @facts. It fails where physbuf_copy() would. */
int pb_facts_of_copy(struct pb_facts *facts, const void *dst, const void *src, size_t size);

/* pb_facts_of_mapping() - Gather @facts for @vma, a mapping of @backing in process @pid. */
int pb_facts_of_mapping(struct pb_facts *facts, pid_t pid, const struct pb_vma *vma,
			const struct pb_backing *backing);

/* The facts about the machine. Whatever cannot be read stays unknown. */
void pb_cpu_facts_read(struct pb_cpu_facts *cpus, const char *root);
void pb_huge_facts_read(struct pb_facts *facts, const char *root);

/* pb_gpu_facts_read() - Read the link and the node of the GPU at @gpu->cuda.pci from sysfs. */
void pb_gpu_facts_read(struct pb_gpu_facts *gpu, const char *root);
