/* SPDX-License-Identifier: MIT */
/* All that the findings about a copy depend on. Gathering it writes to no memory but its own. */
#pragma once

#include "copy/plan.h"
#include "cuda/cuda.h"
#include "source/cache/cache.h"
#include "system/hugepages.h"
#include "system/pci.h"

#define PB_CPU_LIST_MAX 256

/* Below this, neither registering nor translating pages takes long enough to matter. */
#define PB_MANY_PAGES (16 * MIB)

struct pb_gpu_facts {
	int index;
	struct pb_cuda_device device;
	struct pb_pci_link link;
	struct pb_pci_link slot; /* of the bridge above it */
};

/* One side of a copy, or one mapping of another process. What is unknown is 0, "", or -1. */
struct pb_endpoint_facts {
	uintptr_t address; /* 0 for the ordinary memory that NULL stands for */
	size_t size;	   /* of its buffer, or else of the range */
	enum pb_memory_type type;
	int node;
	struct pb_gpu_facts gpu; /* for PB_MEMORY_GPU */

	struct pb_cache_info cache;
	char path[PATH_MAX];
	bool reserved;	    /* all of cache.physical is RAM that was set aside */
	bool mtrr_reserved; /* so is all of cache.mtrr_range */
	bool streamed;	    /* the planner treats it as uncached */
	size_t page_size;
	bool small_pages; /* RAM that could have had huge pages, and mostly has not */
	bool shared;

	const char *source; /* of its buffer; NULL if it is in none, and then the rest is unset */
	bool allocated;
	bool was_untried; /* nothing had tried to register it before this inquiry did */
	enum physbuf_cuda cuda;
	enum pb_cuda_option cuda_option;
	char refusal[768];
	uint64_t rate; /* of the last large copy in this direction */
};

struct pb_cpu_facts {
	unsigned int online;
	unsigned int usable;		   /* those that the cpuset allows, */
	char usable_list[PB_CPU_LIST_MAX]; /* such as "0-15" */
	unsigned int allowed;		   /* by the affinity mask */
	unsigned int quota;
	unsigned int limit; /* pb_thread_limit() */
	bool limited_by_environment;
	int node; /* that has every allowed CPU */
};

struct pb_facts {
	struct pb_endpoint_facts dst, src;
	size_t size;
	struct pb_plan plan;
	unsigned int wanted_threads; /* what the planner would take, given all that it can use */
	const char *routine;

	bool peer_access; /* between the two sides' GPUs */
	const char *gather_refusal;

	struct pb_cpu_facts cpus;
	struct pb_thp thp;
	struct pb_huge_pool pool; /* of the default huge page, */
	size_t huge_page;	  /* which is this large */

	/* For commands. */
	bool root;
	bool pat_unmounted; /* debugfs would show the PAT list */
	pid_t pid;
	const char *spec; /* if "physbuf why" opened the source, so that no process lives on */

	bool foreign; /* @src is a mapping of @pid, which does not use the library; no more is set
		       */
};

/* pb_facts_of_copy() - Gather @facts. It fails where physbuf_copy() would. */
int pb_facts_of_copy(struct pb_facts *facts, const void *dst, const void *src, size_t size);

/* pb_facts_of_mapping() - Gather @facts for @vma, a mapping of @backing in process @pid. */
int pb_facts_of_mapping(struct pb_facts *facts, pid_t pid, const struct pb_vma *vma,
			const struct pb_backing *backing);

/* The machine's part. Whatever cannot be read stays unknown. */
void pb_cpu_facts_read(struct pb_cpu_facts *cpus, const char *root);
void pb_huge_facts_read(struct pb_facts *facts, const char *root);

/* pb_gpu_facts_read() - Given @gpu->device, read the links. Returns the GPU's node, or -1. */
int pb_gpu_facts_read(struct pb_gpu_facts *gpu, const char *root);
