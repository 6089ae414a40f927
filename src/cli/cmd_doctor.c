/* SPDX-License-Identifier: MIT */
/* physbuf doctor: print the facts about the machine, then the findings. */
#include "cli/cli.h"
#include "cli/out_facts.h"
#include "setup/setup.h"

static bool no_gpu;

static const char *nonempty(const char *text)
{
	return *text ? text : NULL;
}

static void out_reservations(struct pb_out *out, const struct pb_machine *machine)
{
	char error[PB_MESSAGE_MAX];

	out_array(out, "reservations");
	for (struct pb_reservation reservation = { 0 };
	     pb_reservation_next(&machine->memory_map, &reservation);) {
		out_object(out, NULL);
		out_address(out, "address", reservation.address, NULL);
		out_size(out, "size", reservation.size, "reserved\t{}");
		out_string(out, "spec", reservation.spec, ", as {}");
		out_bool(out, "confirmed", reservation.confirmed, "| (only root can confirm it)");
		out_end(out);
	}
	out_end(out);
	if (!machine->has_reservation)
		out_text(out, "reserved\tnothing; see \"physbuf reserve --help\"");

	if (machine->devmem_error)
		snprintf(error, sizeof(error), "cannot open " PB_DEVMEM ": %s; %s",
			 machine->devmem.cause, machine->devmem.remedy);
	out_object(out, "devmem");
	out_bool(out, "usable", !machine->devmem_error, PB_DEVMEM "\taccessible|not accessible");
	out_string(out, "refusal", machine->devmem_error ? error : NULL, NULL);
	out_end(out);
	out_answer(out, "lockdown", machine->lockdown, "; lockdown");
}

static void out_huge_pages(struct pb_out *out, const struct pb_machine *machine)
{
	enum pb_answer if_unseen = machine->hidden_processes ? PB_UNKNOWN : PB_NO;

	out_array(out, "huge_pools");
	for (size_t i = 0; i < machine->pool_count; i++) {
		const struct pb_pool_facts *facts = &machine->pools[i];

		out_object(out, NULL);
		out_size(out, "page_size", facts->page, "huge\t{} pages");
		out_uint(out, "total_pages", facts->pool.total, ": {} in the pool");
		out_uint(out, "available_pages", facts->pool.available, ", {} available");
		out_size(out, "cgroup_room", facts->cgroup.available, NULL);
		out_end(out);
	}
	out_end(out);
	if (!machine->pool_count)
		out_text(out, "huge\tthis kernel has no hugetlb pools");

	out_array(out, "huge_files");
	for (const struct pb_huge_file *file = machine->huge_files; file; file = file->next) {
		out_object(out, NULL);
		out_string(out, "path", file->path, NULL);
		out_size(out, "size", file->size, NULL);
		out_answer(out, "in_use", file->in_use ? PB_YES : if_unseen, NULL);
		out_end(out);
	}
	out_end(out);
	out_string(out, "transparent_huge_pages", machine->thp.page ? machine->thp.mode : NULL,
		   "THP\t{}|not in this kernel");
}

static void out_iommu(struct pb_out *out, const struct pb_iommu_facts *iommu)
{
	bool used = iommu->translated || iommu->passed_through || iommu->vfio;

	out_object(out, "iommu");
	out_uint(out, "translated_devices", iommu->translated,
		 used ? "IOMMU\tdevices: {} translated" : "IOMMU\tnone in use");
	out_uint(out, "passthrough_devices", iommu->passed_through,
		 used ? ", {} passed through" : NULL);
	out_uint(out, "vfio_devices", iommu->vfio, used ? ", {} with VFIO" : NULL);
	out_end(out);
}

static void out_cards(struct pb_out *out, const struct pb_machine *machine)
{
	out_array(out, "cards");
	for (const struct pb_card *card = machine->cards; card; card = card->next) {
		out_object(out, NULL);
		out_string(out, "pci", card->pci.name, "card\t{}: ");
		out_card_state(out, card->pci.driver, card->bus_master);
		out_end(out);
	}
	out_end(out);
}

static void out_cuda(struct pb_out *out, const struct pb_machine *machine)
{
	int number = machine->gpus[0].cuda.driver_version;
	char version[32];

	snprintf(version, sizeof(version), "%d.%d", number / 1000, number % 1000 / 10);
	out_string(out, "nvidia_driver", nonempty(machine->nvidia), "NVIDIA\t{}|no kernel module");
	out_object(out, "cuda");
	out_string(out, "version", number ? version : NULL,
		   machine->cuda_error.length ? "CUDA\t{}|no GPU to use" : "CUDA\t{}|not tried");
	out_seconds(out, "driver_seconds", machine->cuda_seconds, NULL);
	out_seconds(out, "context_seconds", machine->context_seconds, NULL);
	out_string(out, "refusal", machine->cuda_error.data, NULL);
	out_end(out);
	if (machine->gpu_count)
		out_text(out, "; it started in %.0f ms",
			 (machine->cuda_seconds + machine->context_seconds) * 1e3);
}

static void out_offer(struct pb_out *out, const struct pb_offer *offer)
{
	bool usable = !offer->obstacle;

	out_object(out, NULL);
	out_string(out, "kind", offer->kind, NULL);
	/* The label's column is too narrow for "soft-reserved". */
	out_label(out, strcmp(offer->kind, "soft-reserved") != 0 ? offer->kind : "soft");
	out_size(out, "size", offer->size ?: OUT_NULL, "{}, ");
	out_string(out, "name", nonempty(offer->name), usable ? NULL : "{}, ");
	out_string(out, "obstacle", offer->obstacle, "{}");
	out_string(out, "spec", nonempty(offer->spec), usable ? "as {}; " : NULL);
	out_bool(out, "needs_root", offer->needs_root, usable ? "needs root|needs no root" : NULL);
	out_string(out, "group", nonempty(offer->group), usable ? " in the group {}" : NULL);
	out_answer(out, "addresses_need_root", offer->addresses_need_root, NULL);
	if (usable && !offer->needs_root && offer->addresses_need_root == PB_YES)
		out_text(out, ", except for physical addresses");
	out_bool(out, "zero_copy", offer->zero_copy, NULL);
	if (usable)
		out_text(out, "; reaches a GPU %s a CPU copy",
			 offer->zero_copy ? "without" : "only through");
	out_end(out);
}

static void out_link(struct pb_out *out, const struct pb_link_facts *link)
{
	out_object(out, "link");
	out_uint(out, "generation", link->generation ?: OUT_NULL, NULL);
	out_uint(out, "max_generation", link->max_generation ?: OUT_NULL, NULL);
	out_uint(out, "device_generation", link->device_generation ?: OUT_NULL, NULL);
	out_uint(out, "width", link->width ?: OUT_NULL, NULL);
	out_uint(out, "max_width", link->max_width ?: OUT_NULL, NULL);
	out_end(out);
	if (link->generation && link->width)
		out_text(out, "link\tPCIe %u x%u now, and at most PCIe %u x%u", link->generation,
			 link->width, pb_link_generation(link), link->max_width);
	else
		out_text(out, "link\tunknown");
}

static void out_gpu(struct pb_out *out, const struct pb_gpu_facts *gpu)
{
	out_object(out, NULL);
	out_index(out, "index", gpu->index, "\nGPU {}\n");
	out_string(out, "name", gpu->cuda.name, "model\t{}");
	out_size(out, "memory_size", gpu->cuda.memory, ", {}");
	out_string(out, "pci", gpu->cuda.pci, ", at {}");
	out_index(out, "node", gpu->node, "node\t{}");
	out_link(out, &gpu->link);
	out_index(out, "copy_engines", gpu->cuda.copy_engines, "engines\t{} for copies");
	out_size(out, "bar1_size", gpu->bar1 ?: OUT_NULL, "BAR1\t{}|unknown");
	out_bool(out, "gpudirect_rdma", gpu->cuda.gpudirect_rdma, "GPUDirect\thas RDMA|no RDMA");
	out_bool(out, "dmabuf", gpu->cuda.dmabuf, ", has dma-buf export|, no dma-buf export");
	out_label(out, "driver");
	out_answer(out, "persistence_mode", gpu->persistent, "persistence mode");
	out_end(out);
}

static void out_machine(struct pb_out *out, const struct pb_machine *machine)
{
	out_text(out, "\nMachine\n");
	out_string(out, "kernel", machine->kernel, "kernel\t{}");
	out_bool(out, "privileged", machine->privileged, NULL);
	out_reservations(out, machine);
	out_huge_pages(out, machine);
	out_object(out, "memlock");
	out_size(out, "limit", machine->memlock, "memlock\t{}|no limit");
	out_bool(out, "exempt", machine->memlock_exempt, "; this process is exempt");
	out_end(out);
	out_iommu(out, &machine->iommu);
	out_cards(out, machine);
	out_cuda(out, machine);

	out_text(out, "\nMemory\n");
	out_array(out, "memory");
	for (size_t i = 0; i < machine->offer_count; i++)
		out_offer(out, &machine->offers[i]);
	out_end(out);
	out_array(out, "gpus");
	for (size_t i = 0; i < machine->gpu_count; i++)
		out_gpu(out, &machine->gpus[i]);
	out_end(out);
}

static int out_findings(struct pb_out *out, const struct pb_machine *machine)
{
	const char *healthy = machine->privileged ?
				      "nothing is misconfigured" :
				      "nothing that this user can see is misconfigured";
	struct pb_style style = pb_cli_style();
	struct physbuf_report *report;
	int ret = pb_report_new(&report);

	if (ret)
		return ret;
	pb_machine_check(machine, report);
	ret = pb_report_finish(report);
	if (!ret) {
		out_text(out, "\n");
		pb_report_print(report, &out->text, healthy, &style);
		pb_report_to_json(report, &out->json);
		ret = pb_report_has(report, PHYSBUF_SEVERITY_PROBLEM) ? PB_EXIT_FAILED : PB_EXIT_OK;
	}
	physbuf_report_free(report);
	return ret;
}

static int run(struct pb_out *out, char **operands)
{
	struct pb_machine *machine;
	int ret = pb_machine_read(&machine, PB_LIVE);

	(void)operands;
	if (ret)
		return ret;
	ret = no_gpu ? 0 : pb_machine_read_gpus(machine);
	if (!ret) {
		out_features(out);
		out_machine(out, machine);
		ret = out_findings(out, machine);
	}
	pb_machine_free(machine);
	return ret;
}

static const struct pb_option options[] = {
	{ "no-gpu", NULL, "Do not start CUDA or use any GPU", .flag = &no_gpu },
	{ 0 },
};

const struct pb_verb pb_verb_doctor = {
	.name = "doctor",
	.summary = "Show what this machine offers and what is misconfigured",
	.description =
		"Show what this machine offers, then what is misconfigured and how to fix it.\n"
		"Without root, it lists what it could not check.\n",
	.examples = "  sudo physbuf doctor\n"
		    "  physbuf doctor --json | jq -r '.findings[].id'\n",
	.notes = "The exit status is 1 if there is a problem. See physbuf-doctor(7).\n",
	.options = options,
	.run = run,
};
