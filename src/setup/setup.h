/* SPDX-License-Identifier: MIT */
/* The doctor, and the set-up of reservations, device DAX and huge pages. */
#pragma once

#include "explain/explain.h"
#include "setup/boot/boot.h"
#include "source/reserved/reserved.h"

/* The RAM that x86 Linux sets aside as it boots: huge pages, CMA, a crash kernel and buffers. */

struct pb_boot_allocations {
	uint64_t size;
	uint64_t cost;	 /* @size, and the kernel's struct page for each 4 KiB of it */
	char names[128]; /* of the parameters, such as "hugepages=, cma=" */
	uint64_t crash_start, crash_end; /* of a crash kernel with a fixed address */
};

/* pb_boot_allocations() - Add up what @cmdline asks for, if it leaves Linux @ram bytes. */
struct pb_boot_allocations pb_boot_allocations(const struct pb_cmdline *cmdline, uint64_t ram);

/* Checks of the mem= and memmap= parameters of a kernel command line, booted or not. */

#define PB_KERNEL_END (80 * MIB) /* of where the kernel is decompressed, unless KASLR moves it */
#define PB_KASLR_RANGES 4	 /* the most memmap= ranges that KASLR avoids */

/*
 * pb_check_cmdline() - Add the findings about the command line of @memory_map to @report.
 *
 * Each has a cause and a remedy only. @report may be NULL. This needs no privilege.
 *
 * Return: whether the command line is harmful: it loses RAM, or may stop or corrupt the machine.
 */
bool pb_check_cmdline(struct physbuf_report *report, const struct pb_memory_map *memory_map);

/* pb_is_harmful() - The same answer for one @item of that command line. */
bool pb_is_harmful(const struct pb_memory_map *memory_map, const struct pb_mem_item *item);

/* pb_count_gigantic() - How many 1 GiB pages fit, once [@start, @end) is reserved as well. */
uint64_t pb_count_gigantic(const struct pb_memory_map *memory_map, uint64_t start, uint64_t end);

/* pb_cmdline_ram() - The bytes of RAM that the command line of @memory_map leaves to Linux. */
uint64_t pb_cmdline_ram(const struct pb_memory_map *memory_map);

/* Choosing a memmap= that is safe on this machine, and predicting what another would reserve. */

#define PB_RAM_TO_LEAVE (512 * MIB) /* for Linux, whatever is set aside */

struct pb_proposal {
	uint64_t address, size; /* whole pages */
	bool joins;		/* other reservations remain, so a spec must give the address */
};

/* pb_check_has_memmap() - Fail unless memmap= works here, and its effect can be predicted. */
int pb_check_has_memmap(const struct pb_memory_map *memory_map);

/*
 * pb_propose() - Place @size bytes within a DMA address width of @dma_bits. 0 means no limit.
 *
 * The message for -ENOMEM ends with the most that fits, and the caller adds what to do.
 */
int pb_propose(const struct pb_memory_map *memory_map, uint64_t size, unsigned int dma_bits,
	       struct pb_proposal *proposal);

/* pb_predict_reservation() - pb_reservation_next(), for a command line that has not been booted. */
bool pb_predict_reservation(const struct pb_memory_map *memory_map, struct pb_reservation *found);

/* Setting a machine up with reserved memory, device DAX or contiguous huge pages. */

#define PB_DEPLOY_DAX_LINK "physbuf-dax" /* in /dev */
#define PB_DEPLOY_HUGE_MOUNT "/run/physbuf-huge"
#define PB_DEPLOY_HUGE_FILE PB_DEPLOY_HUGE_MOUNT "/buffer"

struct pb_deploy_request {
	struct pb_boot *boot; /* from pb_boot_read_machine(); it owns the strings of a plan */
	const struct pb_memory_map *memory_map;
	uint64_t size;
	unsigned int dma_bits; /* 0 for no limit */
	const char *group;     /* has passed pb_deploy_check_group(); or NULL for root alone */
};

struct pb_deployment {
	const char *parameter; /* the words to add, as the kernel gets them */
	const char *remove;    /* the words to remove first; what they set aside is in @parameter */
	bool booted;	       /* the running kernel has @parameter already */

	uint64_t address; /* 0 for huge pages, which the kernel places */
	uint64_t size;	  /* that the parameter sets aside for this */
	uint64_t usable;
	uint64_t page;	     /* for huge pages */
	uint64_t pool_pages; /* that hugepages= gives; 0 if it is a list of nodes */
	char spec[128];
};

/*
 * pb_plan_begin() - Return the memory map in which to place @size bytes of the e820 type @type.
 *
 * It has all that the machine sets aside, now or from its next boot on, but no harmful parameter.
 * Those go in @plan->remove, and the RAM that they did reserve goes in @plan->parameter.
 */
struct pb_memory_map pb_plan_begin(struct pb_deployment *plan,
				   const struct pb_deploy_request *request, uint64_t size,
				   uint32_t type);

/* pb_plan_add_range() - Add the memmap= for the address and the size of @plan to its parameter. */
void pb_plan_add_range(struct pb_deployment *plan, struct pb_boot *boot,
		       const struct pb_memory_map *memory_map, char sign);

/* Plan a reservation, a DAX device, or one extent of huge pages. */
int pb_deploy_reserved(struct pb_deployment *plan, const struct pb_deploy_request *request);
int pb_deploy_dax(struct pb_deployment *plan, const struct pb_deploy_request *request);
int pb_deploy_huge(struct pb_deployment *plan, const struct pb_deploy_request *request);

/* pb_dax_is_built() - Whether the running kernel has the drivers for memmap=SIZE!ADDRESS. */
enum pb_answer pb_dax_is_built(const char *root);

/* pb_deploy_check_group() - Fail unless @group is safe as it is in a shell and in a udev rule. */
int pb_deploy_check_group(const char *group);

/* pb_deploy_script() - Append the shell script that root runs once, after booting with @plan. */
void pb_deploy_script(struct pb_strbuf *out, const struct pb_deployment *plan, const char *group);

/* Which memory suits a machine. */
struct pb_advice {
	const char *memory; /* "dax", "huge" or "reserved" */
	struct pb_strbuf reason;
	char existing[PB_RESERVATION_SPEC_MAX]; /* the spec of enough memory that is there; or "" */
};

/* pb_advise() - Fill in @advice, whose @reason the caller frees. It overwrites the message. */
void pb_advise(struct pb_advice *advice, const struct pb_deploy_request *request);

/* Whether a card with the DMA address width of @request can address everything below @end. */
static inline bool pb_card_can_address(const struct pb_deploy_request *request, uint64_t end)
{
	return !request->dma_bits || request->dma_bits >= 64 || end <= 1ULL << request->dma_bits;
}

/* The facts about a machine, and the doctor's checks of them. See physbuf-doctor(7). */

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

/* A PCI device that may be an acquisition card. */
struct pb_card {
	struct pb_card *next; /* in order of address */
	struct pb_pci_device pci;
	enum pb_answer bus_master;
};

/* A kind of memory that the machine has, and what it takes to use it. */
struct pb_offer {
	const char *kind;		    /* such as "huge", "dax" or "soft-reserved" */
	const char *obstacle;		    /* why it cannot be opened yet, or NULL */
	char name[NAME_MAX + 1];	    /* of its device, or "" */
	char spec[PB_RESERVATION_SPEC_MAX]; /* "" if there is an @obstacle */
	uint64_t size;			    /* 0 if it has no fixed size */
	bool needs_root;		    /* to open it */
	char group[40];			    /* whose members alone need no root, or "" */
	enum pb_answer addresses_need_root; /* PB_UNKNOWN if it has no physical addresses */
	bool zero_copy;			    /* CUDA can register it as pageable host memory */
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
	uint64_t deployed_size; /* of the file of "reserve --huge", not among those */
	uint64_t deployed_page;
	unsigned int hidden_processes; /* could not be inspected, and may be using them */
	struct pb_thp thp;

	uint64_t memlock, memlock_hard; /* UINT64_MAX for no limit, or if unknown */
	bool memlock_exempt;
	bool kernel_too_old;
	bool io_uring_off;
	bool io_uring_filtered; /* by seccomp */
	struct pb_iommu_facts iommu;
	struct pb_card *cards;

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
