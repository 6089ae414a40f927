/* SPDX-License-Identifier: MIT */
/* Findings about the NVIDIA driver and each GPU. */
#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "explain/check.h"
#include "setup/doctor.h"
#include "system/scan.h"

#define VERSION(major, minor, patch) ((uint64_t)(major) << 32 | (minor) << 16 | (patch))

/* It took away the function by which these drivers looked up the frames of an I/O mapping. */
#define KERNEL_WITHOUT_FOLLOW_PTE VERSION(6, 12, 0)

#define SLOW_START_SECONDS 0.5

static const struct {
	uint64_t first, last;
	const char *repaired;
} drivers_without_io_memory[] = {
	{ VERSION(535, 216, 1), VERSION(535, 230, 2), "535.247.01" },
	{ VERSION(550, 90, 7), VERSION(550, 144, 3), "550.163.01" },
	{ VERSION(555, 52, 4), VERSION(570, 124, 6), "570.133.07" },
};

/* "550.90.07" or "6.12.0-1-amd64". What is left out is 0. */
static uint64_t parse_version(const char *text)
{
	uint64_t part[3] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(part) && pb_scan_number(&text, 10, &part[i]); i++)
		if (!pb_scan_word(&text, "."))
			break;
	return VERSION(MIN(part[0], UINT16_MAX), MIN(part[1], UINT16_MAX),
		       MIN(part[2], UINT16_MAX));
}

static void examine_driver(const struct pb_machine *machine, struct physbuf_report *report)
{
	uint64_t version = parse_version(machine->nvidia);
	struct pb_draft *draft = NULL;

	if (!version || parse_version(machine->kernel) < KERNEL_WITHOUT_FOLLOW_PTE)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(drivers_without_io_memory); i++) {
		if (version < drivers_without_io_memory[i].first ||
		    version > drivers_without_io_memory[i].last)
			continue;
		draft = pb_report_add(report, "driver-no-io-memory", PHYSBUF_SEVERITY_WARNING);
		pb_strbuf_addf(&draft->cause,
			       "this NVIDIA driver cannot register I/O memory on Linux 6.12 "
			       "or later");
		pb_strbuf_addf(&draft->remedy,
			       "install the open kernel modules of driver %s, or of 575 or "
			       "later",
			       drivers_without_io_memory[i].repaired);
	}
	if (!draft && machine->nvidia_closed && version > drivers_without_io_memory[0].last) {
		draft = pb_report_add(report, "driver-closed-module", PHYSBUF_SEVERITY_NOTE);
		pb_strbuf_addf(&draft->cause,
			       "NVIDIA's closed kernel module may be unable to register I/O "
			       "memory on Linux 6.12 or later");
		pb_strbuf_addf(&draft->remedy,
			       "if \"physbuf info reserved,cuda=io\" is refused, install the "
			       "open kernel modules");
	}
	if (!draft)
		return;
	pb_strbuf_addf(&draft->evidence, "driver %s, kernel %s", machine->nvidia, machine->kernel);
	pb_strbuf_addf(&draft->cost,
		       "copies from reserved memory and BARs are staged, which takes CPUs");
}

static void examine_start(const struct pb_machine *machine, struct physbuf_report *report)
{
	double seconds = machine->cuda_seconds + machine->context_seconds;
	struct pb_draft *draft;

	if (machine->cuda_refusal.length && (*machine->nvidia || machine->gpu_count)) {
		draft = pb_report_add(report, "cuda-unavailable", PHYSBUF_SEVERITY_WARNING);
		pb_strbuf_addf(&draft->cause,
			       "the NVIDIA driver is loaded, but CUDA cannot be used");
		pb_strbuf_addf(&draft->evidence, "%s", machine->cuda_refusal.data);
		pb_strbuf_addf(&draft->remedy,
			       "check CUDA_VISIBLE_DEVICES and that nvidia-smi works; after "
			       "an upgrade of the driver, reboot");
	}
	if (seconds < SLOW_START_SECONDS)
		return;
	draft = pb_report_add(report, "cuda-slow-start", PHYSBUF_SEVERITY_NOTE);
	pb_strbuf_addf(&draft->cause,
		       "CUDA starts slowly, and a program's first GPU copy waits for it");
	pb_strbuf_addf(&draft->evidence, "%.0f ms for the driver, %.0f ms for a context",
		       machine->cuda_seconds * 1e3, machine->context_seconds * 1e3);
	pb_strbuf_addf(&draft->cost, "%.0f ms at each start", seconds * 1e3);
	draft->measured = true;
	pb_strbuf_addf(&draft->remedy,
		       "call physbuf_warm_up() first, and physbuf_prepare() before the "
		       "card starts");
	if (machine->gpus[0].persistent != PB_YES)
		pb_strbuf_addf(&draft->remedy, "; turn persistence mode on");
	if (machine->gpu_count > 1)
		pb_strbuf_addf(&draft->remedy, "; hide the GPUs that it does not use with "
					       "CUDA_VISIBLE_DEVICES");
}

static struct pb_draft *add_for(struct physbuf_report *report, const char *id,
				enum physbuf_severity severity, const struct pb_machine_gpu *gpu)
{
	struct pb_draft *draft = pb_report_add(report, id, severity);

	pb_strbuf_addf(&draft->cause, "the GPU at %s ", gpu->cuda.pci);
	return draft;
}

static double link_rate(unsigned int generation, unsigned int width)
{
	/* 2.5, 5 and 8 GT/s, and from there it doubles. */
	return pb_link_rate(generation < 3 ? 2.5 * generation : 1U << MIN(generation, 9), width);
}

static void say_link_cost(struct pb_draft *draft, double now, double possible)
{
	if (now <= 0)
		return;
	pb_strbuf_addf(&draft->cost, "%s in place of %s", PB_RATE(now), PB_RATE(possible));
	draft->bytes_per_second = now;
}

static void examine_link(const struct pb_machine_gpu *gpu, struct physbuf_report *report)
{
	const struct pb_link_facts *link = &gpu->link;
	unsigned int generation = link->max_generation ?: link->device_generation;
	struct pb_draft *draft;

	if (link->width && link->width < link->max_width) {
		draft = add_for(report, "gpu-link-narrow", PHYSBUF_SEVERITY_WARNING, gpu);
		pb_strbuf_addf(&draft->cause, "does not have all its PCIe lanes");
		pb_strbuf_addf(&draft->evidence, "x%u of x%u", link->width, link->max_width);
		say_link_cost(draft, link_rate(generation, link->width),
			      link_rate(generation, link->max_width));
		pb_strbuf_addf(&draft->remedy,
			       "reseat it, or move it to a slot that is wired for x%u and "
			       "shares no lanes",
			       link->max_width);
	}
	if (generation < link->device_generation) {
		draft = add_for(report, "gpu-link-slow", PHYSBUF_SEVERITY_WARNING, gpu);
		pb_strbuf_addf(&draft->cause, "is in a slot that is slower than it is");
		pb_strbuf_addf(&draft->evidence, "PCIe %u in the slot, PCIe %u in the GPU",
			       generation, link->device_generation);
		say_link_cost(draft, link_rate(generation, link->width),
			      link_rate(link->device_generation, link->width));
		pb_strbuf_addf(&draft->remedy,
			       "check the slot's speed in the firmware's settings, or move "
			       "it to a PCIe %u slot",
			       link->device_generation);
	}
}

static void examine_card_access(const struct pb_machine_gpu *gpu, struct physbuf_report *report)
{
	struct pb_draft *draft;

	if (!gpu->cuda.gpudirect_rdma) {
		draft = add_for(report, "gpu-no-gpudirect", PHYSBUF_SEVERITY_NOTE, gpu);
		pb_strbuf_addf(&draft->cause,
			       "has no GPUDirect RDMA, so a card cannot write to its memory");
		pb_strbuf_addf(&draft->evidence, "the CUDA device attribute");
		pb_strbuf_addf(&draft->remedy,
			       "let the card write to host memory and copy from there, or "
			       "use a workstation or data-centre GPU");
	} else if (gpu->bar1 && gpu->bar1 < gpu->cuda.memory) {
		draft = add_for(report, "gpu-bar1-small", PHYSBUF_SEVERITY_NOTE, gpu);
		pb_strbuf_addf(&draft->cause, "can show a card only part of its memory at a time");
		pb_strbuf_addf(&draft->evidence, "BAR1 is %s, and its memory %s",
			       PB_SIZE(gpu->bar1), PB_SIZE(gpu->cuda.memory));
		pb_strbuf_addf(&draft->remedy, "turn on Above 4G Decoding and Resizable BAR in the "
					       "firmware's settings");
	}
}

static void examine_gpu(const struct pb_machine *machine, const struct pb_machine_gpu *gpu,
			struct physbuf_report *report)
{
	struct pb_draft *draft;

	if (!gpu->cuda.can_register) {
		draft = add_for(report, "gpu-cannot-register", PHYSBUF_SEVERITY_WARNING, gpu);
		pb_strbuf_addf(&draft->cause,
			       "cannot register host memory, so it copies none directly");
		pb_strbuf_addf(&draft->evidence, "the CUDA device attribute");
		pb_strbuf_addf(&draft->remedy, "use a GPU that is coherent with the CPU's cache");
	}
	if (gpu->persistent == PB_NO) {
		draft = add_for(report, "gpu-persistence-off", PHYSBUF_SEVERITY_NOTE, gpu);
		pb_strbuf_addf(&draft->cause, "is set up anew whenever a program finds it unused");
		pb_strbuf_addf(&draft->evidence, "NVML says that persistence mode is off");
		pb_strbuf_addf(&draft->cost, "up to a few seconds at each such start");
		pb_strbuf_addf(&draft->remedy, "turn it on; for good, enable nvidia-persistenced");
		pb_strbuf_addf(&draft->command, "%snvidia-smi -i %s -pm 1", pb_as_root(machine),
			       gpu->cuda.pci);
	}
	if (gpu->cuda.integrated)
		return;

	if (gpu->cuda.copy_engines < 2) {
		draft = add_for(report, "gpu-one-copy-engine", PHYSBUF_SEVERITY_NOTE, gpu);
		pb_strbuf_addf(&draft->cause, "cannot copy in both directions at once");
		pb_strbuf_addf(&draft->evidence, "copy engines: %d", gpu->cuda.copy_engines);
		pb_strbuf_addf(&draft->remedy,
			       "let a kernel write its results to the host, through "
			       "physbuf_gpu_pointer()");
	}
	examine_link(gpu, report);
	examine_card_access(gpu, report);
}

void pb_examine_gpus(const struct pb_machine *machine, struct physbuf_report *report)
{
	examine_driver(machine, report);
	examine_start(machine, report);
	for (size_t i = 0; i < machine->gpu_count; i++)
		examine_gpu(machine, &machine->gpus[i], report);
}
