/* SPDX-License-Identifier: MIT */
/* The doctor's checks of the NVIDIA driver and each GPU. */
#include "setup/setup.h"

#define VERSION(major, minor, patch) ((uint64_t)(major) << 32 | (minor) << 16 | (patch))

/* Linux 6.12 removed follow_pte(), which these drivers use to find the pages of a PFN mapping. */
#define KERNEL_WITHOUT_FOLLOW_PTE VERSION(6, 12, 0)

#define SLOW_START_SECONDS 0.5

static const struct {
	uint64_t first, last;
	const char *fixed_in;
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

/* The release that fixes the driver @version, or NULL if that version can register I/O memory. */
static const char *find_driver_fix(uint64_t version)
{
	for (size_t i = 0; i < ARRAY_SIZE(drivers_without_io_memory); i++)
		if (version >= drivers_without_io_memory[i].first &&
		    version <= drivers_without_io_memory[i].last)
			return drivers_without_io_memory[i].fixed_in;
	return NULL;
}

static void check_driver(const struct pb_machine *machine, struct physbuf_report *report)
{
	uint64_t version = parse_version(machine->nvidia);
	const char *fix = find_driver_fix(version);
	struct pb_finding *finding;

	if (parse_version(machine->kernel) < KERNEL_WITHOUT_FOLLOW_PTE)
		return;
	if (fix) {
		finding = pb_report_add(report, PB_FINDING_DRIVER_NO_IO_MEMORY);
		pb_cause(finding, "this NVIDIA driver cannot");
		pb_remedy(finding, "install the open kernel modules of driver %s, or 575 or later",
			  fix);
	} else if (machine->nvidia_closed && version > drivers_without_io_memory[0].last) {
		finding = pb_report_add(report, PB_FINDING_DRIVER_CLOSED_MODULE);
		pb_cause(finding, "NVIDIA's closed kernel module may be unable to");
		pb_remedy(finding, "if \"physbuf info reserved,cuda=io\" fails, install the open "
				   "kernel modules");
	} else {
		return;
	}
	pb_cause(finding, " register I/O memory (cudaHostRegisterIoMemory) on Linux 6.12 or later");
	pb_evidence(finding, "driver %s, kernel %s", machine->nvidia, machine->kernel);
	pb_cost(finding, "copies from reserved memory and BARs are staged, which occupies CPUs");
}

static void check_cuda_start(const struct pb_machine *machine, struct physbuf_report *report)
{
	double seconds = machine->cuda_seconds + machine->context_seconds;
	struct pb_finding *finding;

	if (machine->cuda_error.length && (*machine->nvidia || machine->gpu_count)) {
		finding = pb_report_add(report, PB_FINDING_CUDA_UNAVAILABLE);
		pb_cause(finding, "the NVIDIA driver is loaded, but CUDA cannot be used");
		pb_evidence(finding, "%s", machine->cuda_error.data);
		pb_remedy(finding,
			  "check CUDA_VISIBLE_DEVICES and that nvidia-smi works; reboot if "
			  "the driver has been upgraded");
	}
	if (seconds < SLOW_START_SECONDS)
		return;
	finding = pb_report_add(report, PB_FINDING_CUDA_SLOW_START);
	finding->measured = true;
	pb_cause(finding, "CUDA starts slowly, and a program's first GPU copy waits for it");
	pb_evidence(finding, "%.0f ms for the driver, %.0f ms for a context",
		    machine->cuda_seconds * 1e3, machine->context_seconds * 1e3);
	pb_cost(finding, "%.0f ms each time a program starts", seconds * 1e3);
	pb_remedy(finding, "call physbuf_warm_up() first, and physbuf_prepare() before DMA starts");
	if (machine->gpus[0].persistent != PB_YES)
		pb_remedy(finding, "; turn persistence mode on");
	if (machine->gpu_count > 1)
		pb_remedy(finding, "; hide unused GPUs with CUDA_VISIBLE_DEVICES");
}

/* Starts a finding whose cause begins by naming @gpu. */
static struct pb_finding *gpu_finding(struct physbuf_report *report, enum pb_finding_id id,
				      const struct pb_gpu_facts *gpu)
{
	struct pb_finding *finding = pb_report_add(report, id);

	pb_cause(finding, "the GPU at %s ", gpu->cuda.pci);
	return finding;
}

static void check_gpudirect(const struct pb_gpu_facts *gpu, struct physbuf_report *report)
{
	struct pb_finding *finding;

	if (!gpu->cuda.gpudirect_rdma) {
		finding = gpu_finding(report, PB_FINDING_GPU_NO_GPUDIRECT, gpu);
		pb_cause(finding, "has no GPUDirect RDMA, so a card cannot write to its memory");
		pb_evidence(finding, "the CUDA device attribute");
		pb_remedy(finding,
			  "have the card write to host memory and copy from there, or use a "
			  "workstation or data-centre GPU");
	} else if (gpu->bar1 && gpu->bar1 < gpu->cuda.memory) {
		finding = gpu_finding(report, PB_FINDING_GPU_BAR1_SMALL, gpu);
		pb_cause(finding, "can expose only part of its memory to a card at a time");
		pb_evidence(finding, "BAR1 is %s, and the GPU has %s of memory", PB_SIZE(gpu->bar1),
			    PB_SIZE(gpu->cuda.memory));
		pb_remedy(finding, "enable Above 4G Decoding and Resizable BAR in the firmware");
	}
}

static void check_gpu(const struct pb_machine *machine, const struct pb_gpu_facts *gpu,
		      struct physbuf_report *report)
{
	struct pb_finding *finding;

	if (!gpu->cuda.can_register) {
		finding = gpu_finding(report, PB_FINDING_GPU_CANNOT_REGISTER, gpu);
		pb_cause(finding, "does not support cudaHostRegister(), so no host copy is direct");
		pb_evidence(finding, "the CUDA device attribute");
		pb_remedy(finding, "use a GPU that is coherent with the CPU's cache");
	}
	if (gpu->persistent == PB_NO) {
		finding = gpu_finding(report, PB_FINDING_GPU_PERSISTENCE_OFF, gpu);
		pb_cause(finding, "is initialised again whenever a program finds it unused");
		pb_evidence(finding, "NVML reports that persistence mode is off");
		pb_cost(finding, "up to a few seconds each time");
		pb_remedy(finding, "turn persistence mode on; nvidia-persistenced keeps it on");
		pb_command(finding, "%snvidia-smi -i %s -pm 1", pb_sudo(machine), gpu->cuda.pci);
	}
	if (gpu->cuda.integrated)
		return;

	if (gpu->cuda.copy_engines < 2) {
		finding = gpu_finding(report, PB_FINDING_GPU_ONE_COPY_ENGINE, gpu);
		pb_cause(finding, "cannot copy in both directions at once");
		pb_evidence(finding, "copy engines: %d", gpu->cuda.copy_engines);
		pb_remedy(finding, "have a kernel write its results straight to host memory "
				   "(zero-copy), through physbuf_gpu_pointer()");
	}
	pb_check_link(report, gpu, PB_FINDING_GPU_LINK_NARROW, PB_FINDING_GPU_LINK_SLOW, false);
	check_gpudirect(gpu, report);
}

void pb_machine_check_gpus(const struct pb_machine *machine, struct physbuf_report *report)
{
	check_driver(machine, report);
	check_cuda_start(machine, report);
	for (size_t i = 0; i < machine->gpu_count; i++)
		check_gpu(machine, &machine->gpus[i], report);
}
