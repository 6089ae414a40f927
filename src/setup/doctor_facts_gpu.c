/* SPDX-License-Identifier: MIT */
/*
 * Facts about GPUs, from CUDA, sysfs and NVML. NVML has the last word: in a virtual machine, sysfs
 * shows a link that the hypervisor made up, or none.
 */
#include <dlfcn.h>
#include <stdio.h>

#include "base/error.h"
#include "explain/facts.h"
#include "setup/doctor.h"
#include "system/bar.h"

#define NVML "libnvidia-ml.so.1"
#define PCI_BARS 6

/* The toolkit need not have nvml.h. Every call returns 0 for success. */
struct nvml_bar1 {
	unsigned long long total, free, used;
};

void pb_gpu_read_sysfs(struct pb_machine_gpu *gpu, const char *root)
{
	struct pb_gpu_facts seen = { .device = gpu->cuda };
	unsigned int windows = 0;
	struct pb_bar bar;

	gpu->node = pb_gpu_facts_read(&seen, root);
	gpu->link = (struct pb_link_facts){
		.generation = pb_pci_generation(seen.link.speed),
		.max_generation = pb_pci_generation(MIN(seen.slot.max_speed, seen.link.max_speed)),
		.device_generation = pb_pci_generation(seen.link.max_speed),
		.width = seen.link.width,
		.max_width = seen.link.max_width,
	};

	/* NVIDIA's BAR1 is the second window. It is register 2 where the first has 64 bits. */
	for (unsigned int i = 0; i < PCI_BARS && !gpu->bar1; i++)
		if (!pb_bar_read(&bar, root, gpu->cuda.pci, i) && bar.memory && bar.range.size &&
		    windows++)
			gpu->bar1 = bar.range.size;
}

static bool ask(void *nvml, const char *name, void *device, void *answer)
{
	int (*call)(void *, void *) = dlsym(nvml, name);

	return call && !call(device, answer);
}

static void ask_number(void *nvml, const char *name, void *device, unsigned int *value)
{
	unsigned int answer;

	if (ask(nvml, name, device, &answer) && answer)
		*value = answer;
}

static void ask_about(void *nvml, struct pb_machine_gpu *gpu)
{
	struct pb_link_facts *link = &gpu->link;
	unsigned int persistent;
	struct nvml_bar1 bar1;
	void *device;

	if (!ask(nvml, "nvmlDeviceGetHandleByPciBusId_v2", gpu->cuda.pci, &device))
		return;
	if (ask(nvml, "nvmlDeviceGetPersistenceMode", device, &persistent))
		gpu->persistent = persistent ? PB_YES : PB_NO;
	if (ask(nvml, "nvmlDeviceGetBAR1MemoryInfo", device, &bar1))
		gpu->bar1 = bar1.total;
	ask_number(nvml, "nvmlDeviceGetCurrPcieLinkGeneration", device, &link->generation);
	ask_number(nvml, "nvmlDeviceGetMaxPcieLinkGeneration", device, &link->max_generation);
	ask_number(nvml, "nvmlDeviceGetGpuMaxPcieLinkGeneration", device, &link->device_generation);
	ask_number(nvml, "nvmlDeviceGetCurrPcieLinkWidth", device, &link->width);
	ask_number(nvml, "nvmlDeviceGetMaxPcieLinkWidth", device, &link->max_width);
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
		char text[80]; /* the size that NVML asks for */

		/* A container may hide /sys/module. */
		if (!*machine->nvidia && !version(text, sizeof(text)))
			snprintf(machine->nvidia, sizeof(machine->nvidia), "%.31s", text);
		for (size_t i = 0; i < machine->gpu_count; i++)
			ask_about(nvml, &machine->gpus[i]);
		stop();
	}
	dlclose(nvml);
}

/* Before anything else wakes the GPU. Returns the number of GPUs, or a negative errno. */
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
		pb_strbuf_addf(&machine->cuda_refusal, "%s", physbuf_error());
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
		pb_strbuf_addf(&machine->cuda_refusal, "%s", physbuf_error());
	for (int i = 0; !ret && i < count; i++) {
		ret = pb_cuda_describe(i, &machine->gpus[i].cuda);
		if (!ret)
			pb_gpu_read_sysfs(&machine->gpus[machine->gpu_count++], PB_LIVE);
	}
	ret = pb_machine_unread(machine, ret);
	if (machine->gpu_count)
		read_nvml(machine);
	return ret ?: pb_strbuf_check(&machine->cuda_refusal) ?: pb_strbuf_check(&machine->unread);
}
