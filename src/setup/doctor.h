/* SPDX-License-Identifier: MIT */
/* The facts about a machine, and the findings that follow from them: physbuf-doctor(7). */
#pragma once

#include <sys/types.h>

#include "base/spec.h"
#include "cuda/cuda.h"
#include "explain/report.h"
#include "source/reserved/reservation.h"
#include "system/cgroup.h"
#include "system/hugepages.h"
#include "system/privilege.h"

#define PB_DEVMEM "/dev/mem"

struct pb_pool_facts {
	size_t page;
	struct pb_huge_pool pool;
	struct pb_cgroup_limit cgroup;
};

/* A file on hugetlbfs that holds pages. */
struct pb_huge_file {
	struct pb_huge_file *next;
	dev_t filesystem;
	ino_t inode;
	uint64_t size;
	bool in_use; /* by a process that can be seen */
	bool named;  /* one of the library's named buffers */
	char path[];
};

/* Counts of PCI devices, bridges apart. */
struct pb_iommu_facts {
	unsigned int translated, passed_through, vfio;
	char example[PB_PCI_NAME_SIZE]; /* the first that is translated */
};

/* 0 is unknown. An idle GPU lowers @generation by itself. */
struct pb_link_facts {
	unsigned int generation;
	unsigned int max_generation;	/* that the GPU and its slot both have */
	unsigned int device_generation; /* that the GPU has */
	unsigned int width, max_width;
};

struct pb_machine_gpu {
	struct pb_cuda_device cuda;
	struct pb_link_facts link;
	int node;      /* -1 if unknown */
	uint64_t bar1; /* 0 if unknown */
	enum pb_answer persistent;
};

struct pb_machine {
	char kernel[72];
	bool privileged;	 /* CAP_SYS_ADMIN */
	bool sudo;		 /* a command will be pasted into a shell that is not root's */
	struct pb_strbuf unread; /* why some facts are missing */

	struct pb_memory_map memory_map;
	struct pb_strbuf uncached; /* the spec of a reservation that is mapped so, if any */
	enum pb_answer lockdown;
	enum pb_answer rawio;
	int devmem_error;
	bool devmem_built; /* the kernel has the device, as far as is known */
	struct pb_strbuf devmem_refusal;

	struct pb_pool_facts pools[PB_HUGE_SIZES_MAX];
	size_t pool_count;
	size_t default_page;
	struct pb_huge_file *huge_files;
	unsigned int unseen_processes; /* which may be using them */
	struct pb_thp thp;

	uint64_t memlock, memlock_hard; /* UINT64_MAX for no limit, or if unknown */
	bool memlock_exempt;
	bool io_uring_off;
	struct pb_iommu_facts iommu;

	char nvidia[32]; /* the kernel module's version; "" if it is not loaded */
	bool nvidia_closed;
	struct pb_strbuf cuda_refusal;
	double cuda_seconds;	/* to start the driver; 0 if it was not started */
	double context_seconds; /* to make a context on GPU 0; 0 if none was made */
	struct pb_machine_gpu gpus[PB_GPUS_MAX];
	size_t gpu_count;
};

/* pb_machine_read() - Gather all but the GPUs. The caller ends it with pb_machine_free(). */
int pb_machine_read(struct pb_machine **machine, const char *root);
void pb_machine_free(struct pb_machine *machine);

/* pb_machine_read_gpus() - Start CUDA, time that, and add the GPUs. To have none is no error. */
int pb_machine_read_gpus(struct pb_machine *machine);

/* pb_machine_examine() - Add the findings. It looks at nothing but @machine. */
void pb_machine_examine(const struct pb_machine *machine, struct physbuf_report *report);

/* Parts of those. */

/* pb_machine_unread() - Note why a fact is missing, and give 0; or @error if it is our own lack. */
int pb_machine_unread(struct pb_machine *machine, int error);

int pb_machine_read_huge_files(struct pb_machine *machine, const char *root);

/* pb_gpu_read_sysfs() - Fill in what sysfs shows of the GPU at @gpu->cuda.pci. */
void pb_gpu_read_sysfs(struct pb_machine_gpu *gpu, const char *root);

void pb_examine_pages(const struct pb_machine *machine, struct physbuf_report *report);
void pb_examine_gpus(const struct pb_machine *machine, struct physbuf_report *report);

/* What goes in front of a command that needs root. */
static inline const char *pb_as_root(const struct pb_machine *machine)
{
	return machine->sudo ? "sudo " : "";
}
