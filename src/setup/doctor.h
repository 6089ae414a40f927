/* SPDX-License-Identifier: MIT */
/* The facts about a machine, and the doctor's checks of them. See physbuf-doctor(7). */
#pragma once

#include "base/error.h"
#include "explain/facts.h"
#include "explain/report.h"
#include "source/reserved/devmem.h"
#include "source/reserved/reservation.h"
#include "system/cgroup.h"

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
	bool in_use; /* by a process that could be inspected */
	bool named;  /* one of the library's named buffers */
	char path[];
};

/* Counts of PCI devices, not including bridges. */
struct pb_iommu_facts {
	unsigned int translated, passed_through, vfio;
	char example[PB_PCI_NAME_SIZE]; /* the first that is translated */
};

/* A kind of memory that the machine has, and what it takes to use it. */
struct pb_offer {
	const char
		*kind; /* "anon", "huge", "reserved", "dax", "pmem", "soft-reserved", "dmaheap" */
	const char *obstacle;		    /* why it cannot be opened yet, or NULL */
	char name[NAME_MAX + 1];	    /* of its device, or "" */
	char spec[PB_RESERVATION_SPEC_MAX]; /* "" if there is an @obstacle */
	uint64_t size;			    /* 0 if it has no fixed size */
	bool needs_root;		    /* to open it */
	char group[40];			    /* whose members alone need no root, or "" */
	enum pb_answer addresses_need_root; /* PB_UNKNOWN if it has no physical addresses */
	bool zero_copy;			    /* CUDA can register it as ordinary host memory */
};

struct pb_machine {
	char kernel[72];
	bool privileged; /* CAP_SYS_ADMIN */
	bool sudo;	 /* suggested commands will run in a shell that is not root's */
	struct pb_strbuf read_errors; /* why some facts are missing */

	struct pb_memory_map memory_map;
	bool has_reservation;
	struct pb_strbuf uncached; /* the spec of a reservation with an uncached mapping, if any */
	enum pb_answer lockdown;
	enum pb_answer rawio;
	int devmem_error;
	bool devmem_built;		   /* the kernel has the device, as far as is known */
	struct pb_devmem_diagnosis devmem; /* set if there is a @devmem_error */

	struct pb_pmem_list pmem;
	uint64_t unclaimed_soft; /* soft-reserved bytes for which there is no DAX device */
	struct pb_offer *offers;
	size_t offer_count;

	struct pb_pool_facts pools[PB_HUGE_SIZES_MAX];
	size_t pool_count;
	size_t default_page;
	struct pb_huge_file *huge_files;
	uint64_t deployed_size,
		deployed_page;	       /* of the file of "reserve --huge", not among those */
	unsigned int hidden_processes; /* could not be inspected, and may be using them */
	struct pb_thp thp;

	uint64_t memlock, memlock_hard; /* UINT64_MAX for no limit, or if unknown */
	bool memlock_exempt;
	bool kernel_too_old;
	bool io_uring_off;
	bool io_uring_filtered; /* by seccomp */
	struct pb_iommu_facts iommu;

	char nvidia[32]; /* the kernel module's version; "" if it is not loaded */
	bool nvidia_closed;
	struct pb_strbuf cuda_error;
	double cuda_seconds;	/* to start the driver; 0 if it was not started */
	double context_seconds; /* to create a context on GPU 0; 0 if none was created */
	struct pb_gpu_facts gpus[PB_GPUS_MAX];
	size_t gpu_count;
};

/* pb_machine_read() - Read all facts but the GPUs'. The caller calls pb_machine_free(). */
int pb_machine_read(struct pb_machine **machine, const char *root);
void pb_machine_free(struct pb_machine *machine);

/* pb_machine_read_gpus() - Start CUDA, time that, and add the GPUs. Having none is not an error. */
int pb_machine_read_gpus(struct pb_machine *machine);

/* pb_machine_check() - Add the findings to an empty @report. It reads nothing but @machine. */
void pb_machine_check(const struct pb_machine *machine, struct physbuf_report *report);

/* The rest are parts of those calls. */

int pb_machine_read_huge_files(struct pb_machine *machine, const char *root);

/* pb_machine_read_offers() - List the kinds of memory, once the map and the pools are read. */
int pb_machine_read_offers(struct pb_machine *machine, const char *root);

/* pb_gpu_read_sysfs() - pb_gpu_facts_read(), and the size of BAR1. */
void pb_gpu_read_sysfs(struct pb_gpu_facts *gpu, const char *root);

void pb_machine_check_dax(const struct pb_machine *machine, struct physbuf_report *report);
void pb_machine_check_pages(const struct pb_machine *machine, struct physbuf_report *report);
void pb_machine_check_gpus(const struct pb_machine *machine, struct physbuf_report *report);

/* Records why a fact is missing. Returns 0, or @error if this process ran out of a resource. */
static inline int pb_machine_note_error(struct pb_machine *machine, int error)
{
	if (error)
		pb_strbuf_addf(&machine->read_errors, "%s%s",
			       machine->read_errors.length ? "; " : "", physbuf_error());
	return pb_is_shortage(error) ? error : 0;
}

/* Whether @item declares persistent memory of which the kernel has made no device. */
static inline bool pb_is_unclaimed_pmem(const struct pb_machine *machine,
					const struct pb_mem_item *item)
{
	for (size_t i = 0; i < machine->pmem.count; i++)
		if (machine->pmem.at[i].legacy)
			return false;
	return item->to == PB_E820_PRAM && machine->memory_map.firmware.count;
}

/* The prefix of a command that needs root. */
static inline const char *pb_sudo(const struct pb_machine *machine)
{
	return machine->sudo ? "sudo " : "";
}
