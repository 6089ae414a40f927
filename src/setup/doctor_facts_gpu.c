/* SPDX-License-Identifier: MIT */
/*
 * Facts about GPUs, from CUDA, sysfs and NVML. NVML takes precedence, because in a virtual machine
 * sysfs shows a link that the hypervisor emulates, or none.
 */
#include <dlfcn.h>

#include "base/dlopen_note.h"
#include "setup/setup.h"

#define NVML "libnvidia-ml.so.1"
#if PB_HAVE_CUDA /* otherwise no GPU is found, and NVML is never loaded */
PB_DLOPEN_NOTE(NVML, "nvml", "suggested", "The PCIe link and BAR1 of a GPU, in physbuf doctor");
#endif

/* Declared here because the toolkit may lack nvml.h. Every NVML call returns 0 for success. */
struct nvml_bar1 {
	unsigned long long total, free, used;
};

void pb_gpu_read_sysfs(struct pb_gpu_facts *gpu, const char *root)
{
	unsigned int memory_bars = 0;
	struct pb_bar bar;

	pb_gpu_facts_read(gpu, root);

	/* NVIDIA's BAR1 is the second memory BAR, which is register 2 if the first has 64 bits. */
	for (unsigned int i = 0; i < PB_PCI_BARS && !gpu->bar1; i++)
		if (!pb_bar_read(&bar, root, gpu->cuda.pci, i) && bar.memory && bar.range.size &&
		    memory_bars++)
			gpu->bar1 = bar.range.size;
}

static bool nvml_get(void *nvml, const char *name, void *device, void *result)
{
	int (*call)(void *, void *) = dlsym(nvml, name);

	return call && !call(device, result);
}

/* Replaces *@value if NVML knows it. */
static bool nvml_get_number(void *nvml, const char *name, void *device, unsigned int *value)
{
	unsigned int result;

	if (!nvml_get(nvml, name, device, &result) || !result)
		return false;
	*value = result;
	return true;
}

static void nvml_read_gpu(void *nvml, struct pb_gpu_facts *gpu)
{
	struct pb_link_facts *link = &gpu->link;
	unsigned int persistent;
	struct nvml_bar1 bar1;
	void *device;

	if (!nvml_get(nvml, "nvmlDeviceGetHandleByPciBusId_v2", gpu->cuda.pci, &device))
		return;
	if (nvml_get(nvml, "nvmlDeviceGetPersistenceMode", device, &persistent))
		gpu->persistent = persistent ? PB_YES : PB_NO;
	if (nvml_get(nvml, "nvmlDeviceGetBAR1MemoryInfo", device, &bar1))
		gpu->bar1 = bar1.total;
	nvml_get_number(nvml, "nvmlDeviceGetCurrPcieLinkGeneration", device, &link->generation);
	nvml_get_number(nvml, "nvmlDeviceGetMaxPcieLinkGeneration", device, &link->max_generation);
	nvml_get_number(nvml, "nvmlDeviceGetGpuMaxPcieLinkGeneration", device,
			&link->device_generation);
	link->nvml = nvml_get_number(nvml, "nvmlDeviceGetCurrPcieLinkWidth", device, &link->width);
	nvml_get_number(nvml, "nvmlDeviceGetMaxPcieLinkWidth", device, &link->max_width);
}

static void read_nvml(struct pb_machine *machine)
{
	void *nvml = dlopen(NVML, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
	int (*start)(void), (*stop)(void), (*version)(char *, unsigned int);

	if (!nvml)
		return;
	start = dlsym(nvml, "nvmlInit_v2");
	stop = dlsym(nvml, "nvmlShutdown");
	version = dlsym(nvml, "nvmlSystemGetDriverVersion");
	if (start && stop && version && !start()) {
		char text[80]; /* the size that NVML requires */

		/* A container may hide /sys/module. */
		if (!*machine->nvidia && !version(text, sizeof(text)))
			snprintf(machine->nvidia, sizeof(machine->nvidia), "%.31s", text);
		for (size_t i = 0; i < machine->gpu_count; i++)
			nvml_read_gpu(nvml, &machine->gpus[i]);
		stop();
	}
	dlclose(nvml);
}

/* Must run before anything else uses the GPU. Returns the number of GPUs, or a negative errno. */
static int time_start(struct pb_machine *machine)
{
	uint64_t start = pb_now_ns();
	struct pb_cuda_scope scope;
	int count = pb_cuda_start(), ret;

	if (count < 0)
		return count;
	machine->cuda_seconds = pb_seconds_since(start);

	start = pb_now_ns();
	ret = pb_cuda_enter(&scope, 0);
	if (ret) {
		pb_strbuf_addf(&machine->cuda_error, "%s", physbuf_error());
	} else {
		machine->context_seconds = pb_seconds_since(start);
		pb_cuda_leave(&scope);
	}
	return MIN(count, PB_GPUS_MAX);
}

int pb_machine_read_gpus(struct pb_machine *machine)
{
	int count = time_start(machine), ret = 0;

	if (count < 0)
		pb_strbuf_addf(&machine->cuda_error, "%s", physbuf_error());
	for (int i = 0; !ret && i < count; i++) {
		machine->gpus[i].index = i;
		ret = pb_cuda_describe(i, &machine->gpus[i].cuda);
		if (!ret)
			pb_gpu_read_sysfs(&machine->gpus[machine->gpu_count++], PB_LIVE);
	}
	ret = pb_machine_note_error(machine, ret);
	if (machine->gpu_count)
		read_nvml(machine);
	ret = ret ?: pb_strbuf_check(&machine->cuda_error);
	return ret ?: pb_strbuf_check(&machine->read_errors);
}
