/* SPDX-License-Identifier: MIT */
/* Findings about reserved memory, the way to it, and what devices see of it. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "setup/doctor.h"
#include "source/reserved/cmdline_check.h"
#include "system/memtype.h"

#if defined(__x86_64__)
#define PASSTHROUGH "iommu=pt"
#else
#define PASSTHROUGH "iommu.passthrough=1"
#endif

static bool has_reservation(const struct pb_machine *machine)
{
	struct pb_reservation found = { 0 };

	return pb_reservation_next(&machine->memory_map, &found);
}

static void add_line_fault(const struct pb_line_fault *fault, void *report)
{
	struct pb_draft *draft =
		pb_report_add(report, fault->id,
			      fault->harmful ? PHYSBUF_SEVERITY_PROBLEM : PHYSBUF_SEVERITY_WARNING);

	pb_strbuf_addf(&draft->cause, "%s", fault->cause);
	pb_strbuf_addf(&draft->evidence, "/proc/cmdline");
	pb_strbuf_addf(&draft->remedy, "%s; then reboot", fault->remedy);
}

static void examine_item(const struct pb_memory_map *memory_map, const struct pb_mem_item *item,
			 struct physbuf_report *report)
{
	for (uint64_t at = MAX(item->start, MIB), until; at < item->end; at = until) {
		struct pb_region_info spot = pb_memory_map_lookup(memory_map, at, NULL);
		struct pb_draft *draft;

		until = spot.until;
		if (spot.state != PB_REGION_SYSTEM_RAM || !spot.entry ||
		    pb_e820_lookup(memory_map, at, &until).type == PB_E820_RAM)
			continue;

		draft = pb_report_add(report, "reservation-invaded", PHYSBUF_SEVERITY_PROBLEM);
		pb_strbuf_addf(&draft->cause, "the kernel uses part of what %s reserves",
			       item->text);
		pb_strbuf_addf(&draft->evidence,
			       "/proc/iomem has System RAM at %#" PRIx64 "-%#" PRIx64,
			       spot.entry->start, spot.entry->end - 1);
		pb_strbuf_addf(&draft->cost, "a card that writes there corrupts the kernel");
		pb_strbuf_addf(&draft->remedy,
			       "use only the reservations that are listed as safe, or boot "
			       "with nokaslr so that the kernel stays low");
		return;
	}
}

static void examine_reservations(const struct pb_machine *machine, struct physbuf_report *report)
{
	const struct pb_memory_map *memory_map = &machine->memory_map;
	struct pb_draft *draft;

	pb_line_review(memory_map, add_line_fault, report);
	for (size_t i = 0; memory_map->firmware.count && i < memory_map->cmdline.count; i++)
		if (memory_map->cmdline.items[i].to > PB_E820_RAM)
			examine_item(memory_map, &memory_map->cmdline.items[i], report);

	if (!machine->uncached.length)
		return;
	draft = pb_report_add(report, "reservation-uncached", PHYSBUF_SEVERITY_WARNING);
	pb_strbuf_addf(&draft->cause,
		       "some of %s is mapped uncached, as a mapping that overlaps will be",
		       machine->uncached.data);
	pb_strbuf_addf(&draft->evidence, PB_PAT_LIST);
	pb_strbuf_addf(&draft->cost, "reads are 10 to 100 times slower");
	pb_strbuf_addf(&draft->remedy,
		       "end the program that maps it, and take O_SYNC out of its open(); "
		       "\"physbuf why %s\" looks for it",
		       machine->uncached.data);
}

static const char *devmem_fault(const struct pb_machine *machine)
{
	bool missing = machine->devmem_error == -ENOENT || machine->devmem_error == -ENXIO;

	if (missing && !machine->devmem_built)
		return "devmem-not-built";
	if (missing)
		return "devmem-node-missing";
	if (machine->lockdown == PB_YES)
		return "devmem-lockdown";
	/* An ordinary user is not meant to open it, and is told so under another id. */
	return machine->privileged || machine->rawio == PB_YES ? "devmem-forbidden" : NULL;
}

static void examine_devmem(const struct pb_machine *machine, struct physbuf_report *report)
{
	const char *id = machine->devmem_error ? devmem_fault(machine) : NULL;
	const char *refusal = pb_strbuf_string(&machine->devmem_refusal);
	const char *remedy = strstr(refusal, "; ") ?: strchr(refusal, '\0');
	bool needed = has_reservation(machine);
	struct pb_draft *draft;

	if (!id)
		return;
	draft = pb_report_add(report, id,
			      needed ? PHYSBUF_SEVERITY_PROBLEM : PHYSBUF_SEVERITY_NOTE);
	pb_strbuf_addf(&draft->cause, "%.*s", (int)(remedy - refusal), refusal);
	pb_strbuf_addf(&draft->evidence, PB_DEVMEM ": %s; %s",
		       strerrordesc_np(-machine->devmem_error),
		       needed ? "it is the way to this machine's reserved memory" :
				"only reserved memory needs it, and there is none");
	pb_strbuf_addf(&draft->remedy, "%s", *remedy ? remedy + 2 : "use huge: or dax: memory");
	if (!strcmp(id, "devmem-node-missing"))
		pb_strbuf_addf(&draft->command, "%smknod -m 600 " PB_DEVMEM " c 1 1",
			       pb_as_root(machine));
}

static void examine_iommu(const struct pb_machine *machine, struct physbuf_report *report)
{
	const struct pb_iommu_facts *iommu = &machine->iommu;
	struct pb_draft *draft;

	if (!iommu->translated)
		return;
	draft = pb_report_add(report, "iommu-translates",
			      has_reservation(machine) ? PHYSBUF_SEVERITY_WARNING :
							 PHYSBUF_SEVERITY_NOTE);
	pb_strbuf_addf(&draft->cause,
		       "an IOMMU translates DMA, so a card that is given a physical address "
		       "faults, or writes somewhere else");
	pb_strbuf_addf(&draft->evidence, "PCI devices in a translating domain: %u, such as %s",
		       iommu->translated, iommu->example);
	pb_strbuf_addf(&draft->remedy,
		       "bind the card to vfio-pci and call physbuf_vfio_map(), or boot "
		       "with " PASSTHROUGH);
}

static void examine_sight(const struct pb_machine *machine, struct physbuf_report *report)
{
	struct pb_draft *draft;

	if (machine->unread.length) {
		draft = pb_report_add(report, "facts-unread", PHYSBUF_SEVERITY_NOTE);
		pb_strbuf_addf(&draft->cause,
			       "some facts could not be read, so findings may be missing");
		pb_strbuf_addf(&draft->evidence, "%s", machine->unread.data);
		pb_strbuf_addf(&draft->remedy, "run as root, with /proc and /sys mounted");
	}
	if (!machine->privileged) {
		draft = pb_report_add(report, "not-root", PHYSBUF_SEVERITY_NOTE);
		pb_strbuf_addf(
			&draft->cause,
			"without root this could not see whether the kernel or a device is inside a "
			"reservation, whether one is mapped uncached, whether root may open " PB_DEVMEM
			", or which huge-page files other users have open");
		pb_strbuf_addf(&draft->evidence, "this process lacks CAP_SYS_ADMIN");
		pb_strbuf_addf(&draft->remedy, "run it as root, outside any container");
		if (machine->sudo)
			pb_strbuf_addf(&draft->command, "sudo physbuf doctor");
	}
}

void pb_machine_examine(const struct pb_machine *machine, struct physbuf_report *report)
{
	examine_reservations(machine, report);
	examine_devmem(machine, report);
	examine_iommu(machine, report);
	pb_examine_pages(machine, report);
	pb_examine_gpus(machine, report);
	examine_sight(machine, report);
}
