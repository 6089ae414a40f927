/* SPDX-License-Identifier: MIT */
/* The doctor's checks of memory that could be device DAX, and is not. */
#include "setup/setup.h"

#define AT_EACH_BOOT "\"physbuf reserve SIZE --dax\" sets that up for each boot"

/* ndctl erases the disk, so the command stops if wipefs lists a signature or cannot look. */
static void add_conversion(struct pb_finding *finding, const struct pb_machine *machine,
			   const char *namespace, const char *disk)
{
	pb_command(finding, " && ! %swipefs %s 2>&1 | grep . && %s" PB_NDCTL_DEVDAX,
		   pb_sudo(machine), disk, pb_sudo(machine), namespace);
}

static void check_namespace(const struct pb_machine *machine, const struct pb_pmem *pmem,
			    struct physbuf_report *report)
{
	struct pb_finding *finding;

	if (pmem->mounted)
		return;
	finding = pb_report_add(report, PB_FINDING_PMEM_NOT_DAX);
	pb_cause(finding, "%s of persistent memory is a disk, so it cannot be opened as dax:",
		 PB_SIZE(pmem->size));
	pb_evidence(finding, "%s is not in devdax mode, and is not mounted", pmem->name);

	/* Real persistent memory may hold data, so no command that is ready to run erases it. */
	if (!pmem->legacy) {
		finding->severity = PHYSBUF_SEVERITY_NOTE;
		pb_remedy(finding, "if its data may be erased, run \"" PB_NDCTL_DEVDAX "\"",
			  pmem->name);
		return;
	}
	pb_remedy(finding, "convert it to device DAX, unless wipefs finds data; " AT_EACH_BOOT);
	pb_command(finding, "%smodprobe -a " PB_DAX_MODULES, pb_sudo(machine));
	add_conversion(finding, machine, pmem->name, pmem->disk);
}

static void check_device(const struct pb_machine *machine, const struct pb_pmem *pmem,
			 struct physbuf_report *report)
{
	struct pb_finding *finding;

	if (!strcmp(pmem->driver, "kmem")) {
		finding = pb_report_add(report, PB_FINDING_DAX_SYSTEM_RAM);
		pb_cause(finding,
			 "the kernel uses the %s of %s as System RAM, so it cannot be opened",
			 PB_SIZE(pmem->size), pmem->name);
		pb_evidence(finding, "its driver is kmem");
		pb_remedy(finding, "take it back; if its pages cannot be moved, boot with "
				   "module_blacklist=kmem instead");
		pb_command(finding, "%sdaxctl reconfigure-device --force --mode=devdax %s",
			   pb_sudo(machine), pmem->name);
	} else if (!pmem->driver[0]) {
		finding = pb_report_add(report, PB_FINDING_DAX_NO_DRIVER);
		pb_cause(finding, "the DAX device %s cannot be opened", pmem->name);
		pb_evidence(finding, "no driver is bound to it");
		pb_remedy(finding, "bind it to device_dax");
		pb_command(finding, "%sdaxctl reconfigure-device --mode=devdax %s",
			   pb_sudo(machine), pmem->name);
	}
}

/* The number of a namespace is known before its driver is loaded only if it will be the first. */
static void check_unclaimed_pmem(const struct pb_machine *machine, struct physbuf_report *report)
{
	const struct pb_cmdline *cmdline = &machine->memory_map.cmdline;
	const struct pb_mem_item *item = NULL;
	struct pb_finding *finding;
	size_t regions = 0;

	for (size_t i = 0; i < cmdline->count; i++) {
		if (pb_is_unclaimed_pmem(machine, &cmdline->items[i])) {
			item = &cmdline->items[i];
			regions++;
		}
	}
	if (!item)
		return;
	for (size_t i = 0; i < machine->pmem.count; i++)
		regions += machine->pmem.at[i].region_size != 0;

	finding = pb_report_add(report, PB_FINDING_PMEM_NOT_DAX);
	pb_cause(finding, "%s declares persistent memory, which is not yet device DAX", item->text);
	pb_evidence(finding, "/sys/bus/nd has no namespace for it");
	pb_remedy(finding, "load its drivers, and %s; " AT_EACH_BOOT,
		  regions == 1 ? "convert it" : "run the doctor again for the ndctl command");
	pb_command(finding, "%smodprobe -a " PB_DAX_MODULES, pb_sudo(machine));
	if (regions != 1)
		return;
	pb_command(finding, " && cat /sys/bus/nd/devices/ndbus*/wait_probe >/dev/null");
	add_conversion(finding, machine, "namespace0.0", "/dev/pmem0");
}

static void check_unclaimed_soft(const struct pb_machine *machine, struct physbuf_report *report)
{
	struct pb_finding *finding;

	if (!machine->unclaimed_soft)
		return;
	finding = pb_report_add(report, PB_FINDING_DAX_NO_DRIVER);
	pb_cause(finding, "%s of soft-reserved memory has no DAX device",
		 PB_SIZE(machine->unclaimed_soft));
	pb_evidence(finding, PB_DAX_DEVICES " lists none for it");
	pb_remedy(finding,
		  "load the drivers (CONFIG_DEV_DAX_HMEM), and run the doctor again, since "
		  "newer kernels leave the new device to kmem");
	pb_command(finding, "%smodprobe -a device_dax dax_hmem", pb_sudo(machine));
}

void pb_machine_check_dax(const struct pb_machine *machine, struct physbuf_report *report)
{
	for (size_t i = 0; i < machine->pmem.count; i++)
		(machine->pmem.at[i].dax ? check_device :
					   check_namespace)(machine, &machine->pmem.at[i], report);
	check_unclaimed_pmem(machine, report);
	check_unclaimed_soft(machine, report);
}
