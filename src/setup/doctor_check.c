/* SPDX-License-Identifier: MIT */
/* The doctor's checks of reserved memory, /dev/mem and the IOMMU. */
#include "device/device.h"
#include "setup/setup.h"

#if defined(__x86_64__)
#define PASSTHROUGH "iommu=pt"
#else
#define PASSTHROUGH "iommu.passthrough=1"
#endif

/* @report must still be empty, because this adds to every finding in it. */
static void check_running_cmdline(const struct pb_machine *machine, struct physbuf_report *report)
{
	pb_check_cmdline(report, &machine->memory_map);
	for (struct pb_finding *finding = report->first; finding; finding = finding->next) {
		pb_evidence(finding, "/proc/cmdline");
		pb_remedy(finding, "; then reboot");
	}
}

static void check_invaded(const struct pb_memory_map *memory_map, const struct pb_mem_item *item,
			  struct physbuf_report *report)
{
	for (uint64_t at = MAX(item->start, MIB), until; at < item->end; at = until) {
		struct pb_region_info here = pb_memory_map_lookup(memory_map, at, NULL);
		struct pb_finding *finding;

		until = here.until;
		if (here.state != PB_REGION_SYSTEM_RAM || !here.entry ||
		    pb_e820_lookup(memory_map, at, &until).type == PB_E820_RAM)
			continue;

		finding = pb_report_add(report, PB_FINDING_RESERVATION_INVADED);
		pb_cause(finding, "the kernel uses part of the range that %s reserves", item->text);
		pb_evidence(finding, "/proc/iomem has System RAM at %#" PRIx64 "-%#" PRIx64,
			    here.entry->start, here.entry->end - 1);
		pb_cost(finding, "a card that writes there corrupts the kernel");
		pb_remedy(finding,
			  "use only the reservations that are listed as safe, or boot with "
			  "nokaslr so that the kernel stays in low memory");
		return;
	}
}

static void check_reservations(const struct pb_machine *machine, struct physbuf_report *report)
{
	const struct pb_memory_map *memory_map = &machine->memory_map;
	struct pb_finding *finding;

	for (size_t i = 0; memory_map->firmware.count && i < memory_map->cmdline.count; i++)
		if (memory_map->cmdline.items[i].to > PB_E820_RAM)
			check_invaded(memory_map, &memory_map->cmdline.items[i], report);

	if (!machine->uncached.length)
		return;
	finding = pb_report_add(report, PB_FINDING_RESERVATION_UNCACHED);
	pb_cause(finding, "part of %s is mapped uncached, and overlapping mappings inherit that",
		 machine->uncached.data);
	pb_evidence(finding, PB_PAT_LIST);
	pb_cost_of_uncached_reads(finding);
	pb_remedy(finding,
		  "stop the program that maps it, and remove O_SYNC from its open() call; "
		  "\"physbuf why %s\" looks for that program",
		  machine->uncached.data);
}

static void check_devicetree(const struct pb_memory_map *memory_map, struct physbuf_report *report)
{
	const struct pb_mem_item *limit = pb_cmdline_mem_limit(&memory_map->cmdline);
	const struct pb_devicetree *tree = &memory_map->tree;
	struct pb_finding *finding;

	if (tree->ignored.cause[0] && tree->count) {
		finding = pb_report_add(report, PB_FINDING_DT_NODES_IGNORED);
		pb_cause(finding, "the kernel ignores all of /reserved-memory, such as the node %s",
			 tree->nodes->name);
		pb_evidence(finding, "%s", tree->ignored.cause);
		pb_cost(finding, "that RAM is in use, and a card that writes there corrupts it");
		pb_remedy(finding, "%s; then reboot", tree->ignored.remedy);
	}
	if (tree->present && limit) {
		finding = pb_report_add(report, PB_FINDING_DT_MEM_LIMIT);
		pb_cause(finding, PB_DT_MEM_LIMIT);
		pb_evidence(finding, "/proc/cmdline has %s", limit->text);
		pb_remedy(finding, "to keep memory for a card, remove mem= and add a no-map node "
				   "under /reserved-memory, as physbuf-reserved(7) shows");
	}
}

static void check_devmem(const struct pb_machine *machine, struct physbuf_report *report)
{
	enum pb_finding_id id = PB_FINDING_DEVMEM_FORBIDDEN;
	struct pb_finding *finding;

	if (!machine->devmem_error)
		return;
	if (machine->devmem_error == -ENOENT || machine->devmem_error == -ENXIO)
		id = machine->devmem_built ? PB_FINDING_DEVMEM_NODE_MISSING :
					     PB_FINDING_DEVMEM_NOT_BUILT;
	else if (machine->lockdown == PB_YES)
		id = PB_FINDING_DEVMEM_LOCKDOWN;
	else if (!machine->privileged && machine->rawio != PB_YES)
		return; /* an unprivileged user is not meant to open it, and gets not-root */

	finding = pb_report_add(report, id);
	pb_cause(finding, PB_DEVMEM " cannot be opened: %s", machine->devmem.cause);
	pb_evidence(finding, PB_DEVMEM ": %s; ", strerror(-machine->devmem_error));
	if (machine->has_reservation) {
		pb_evidence(finding, "this machine's reserved memory is mapped through it");
	} else {
		finding->severity = PHYSBUF_SEVERITY_NOTE;
		pb_evidence(finding, "only reserved memory needs it, and there is none");
	}
	pb_remedy(finding, "%s", machine->devmem.remedy);
	if (id == PB_FINDING_DEVMEM_NODE_MISSING)
		pb_command(finding, "%smknod -m 600 " PB_DEVMEM " c 1 1", pb_sudo(machine));
}

static void check_iommu(const struct pb_machine *machine, struct physbuf_report *report)
{
	/* Only the user knows which device is the card. */
	static const struct pb_pci_device card = { .name = "$pci", .iommu = PB_IOMMU_TRANSLATED };
	struct pb_finding *finding;

	if (!machine->iommu.translated)
		return;
	finding = pb_report_add(report, PB_FINDING_IOMMU_TRANSLATES);
	if (!machine->has_reservation)
		finding->severity = PHYSBUF_SEVERITY_NOTE;
	pb_cause(finding, "an IOMMU translates DMA addresses, so a card that is given a physical "
			  "address faults, or writes somewhere else");
	pb_evidence(finding, "PCI devices in a translating domain: %u, such as %s",
		    machine->iommu.translated, machine->iommu.example);
	pb_remedy(finding, "bind the card to vfio-pci and call physbuf_device_map(). If it has no "
			   "driver, set pci to its address and run as root, on one line: ");
	pb_add_bind_commands(&finding->remedy, &card);
	pb_remedy(finding, "; or boot with " PASSTHROUGH);
}

static void check_missing_facts(const struct pb_machine *machine, struct physbuf_report *report)
{
	struct pb_finding *finding;

	if (machine->read_errors.length) {
		finding = pb_report_add(report, PB_FINDING_FACTS_UNREAD);
		pb_cause(finding, "some facts could not be read, so findings may be missing");
		pb_evidence(finding, "%s", machine->read_errors.data);
		pb_remedy(finding, "run the command as root, with /proc and /sys mounted");
	}
	if (!machine->privileged) {
		finding = pb_report_add(report, PB_FINDING_NOT_ROOT);
		pb_cause(finding, "without root, the command could not see whether the kernel or a "
				  "device is inside a reservation, whether one is mapped uncached, "
				  "whether root may open /dev/mem, or which hugetlbfs files other "
				  "users have open");
		pb_evidence(finding, "this process lacks CAP_SYS_ADMIN");
		pb_remedy(finding, "run the command as root, outside any container");
		if (machine->sudo)
			pb_command(finding, "sudo physbuf doctor");
	}
}

void pb_machine_check(const struct pb_machine *machine, struct physbuf_report *report)
{
	check_running_cmdline(machine, report);
	check_reservations(machine, report);
	check_devicetree(&machine->memory_map, report);
	pb_machine_check_dax(machine, report);
	check_devmem(machine, report);
	check_iommu(machine, report);
	pb_machine_check_pages(machine, report);
	pb_machine_check_gpus(machine, report);
	check_missing_facts(machine, report);
}
