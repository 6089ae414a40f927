/* SPDX-License-Identifier: MIT */
/* physbuf doctor: print the facts about the machine, then the findings. */
#include "setup/setup.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/build_features.h"
#include "cli/cli.h"

static const char *answer_name(enum pb_answer answer)
{
	return answer == PB_UNKNOWN ? "unknown" : answer == PB_YES ? "on" : "off";
}

static void print_reservations(struct pb_strbuf *out, const struct pb_machine *machine)
{
	for (struct pb_reservation reservation = { 0 };
	     pb_reservation_next(&machine->memory_map, &reservation);)
		pb_cli_field(out, "reserved", "%s, as %s%s", PB_SIZE(reservation.size),
			     reservation.spec,
			     reservation.confirmed ? "" : " (only root can confirm it)");
	if (!machine->has_reservation)
		pb_cli_field(out, "reserved", "nothing; see \"physbuf reserve --help\"");
	pb_cli_field(out, PB_DEVMEM, "%s; lockdown is %s",
		     machine->devmem_error ? "not accessible" : "accessible",
		     answer_name(machine->lockdown));
}

static void print_memory(struct pb_strbuf *out, const struct pb_machine *machine)
{
	const struct pb_iommu_facts *iommu = &machine->iommu;

	for (size_t i = 0; i < machine->pool_count; i++) {
		const struct pb_pool_facts *facts = &machine->pools[i];

		pb_cli_field(out, "huge",
			     "%s pages: %" PRIu64 " in the pool, %" PRIu64 " available",
			     PB_SIZE(facts->page), facts->pool.total, facts->pool.available);
	}
	if (!machine->pool_count)
		pb_cli_field(out, "huge", "this kernel has no hugetlb pools");
	pb_cli_field(out, "THP", "%s",
		     machine->thp.page ? machine->thp.mode : "not in this kernel");
	pb_cli_field(out, "memlock", "%s%s",
		     machine->memlock == UINT64_MAX ? "no limit" : PB_SIZE(machine->memlock),
		     machine->memlock_exempt ? "; this process is exempt" : "");
	if (iommu->translated || iommu->passed_through || iommu->vfio)
		pb_cli_field(out, "IOMMU",
			     "devices: %u translated, %u passed through, %u with VFIO",
			     iommu->translated, iommu->passed_through, iommu->vfio);
	else
		pb_cli_field(out, "IOMMU", "none in use");
}

static void print_offer(struct pb_strbuf *out, const struct pb_offer *offer)
{
	struct pb_style style = pb_cli_style();
	struct pb_strbuf line = { 0 };

	if (offer->size)
		pb_strbuf_addf(&line, "%s, ", PB_SIZE(offer->size));
	if (offer->obstacle) {
		pb_strbuf_addf(&line, "%s%s%s", offer->name, *offer->name ? ", " : "",
			       offer->obstacle);
	} else {
		pb_strbuf_addf(&line, "as %s; %s%s%s", offer->spec,
			       offer->needs_root ? "needs root" : "needs no root",
			       *offer->group ? " in the group " : "", offer->group);
		if (!offer->needs_root && offer->addresses_need_root == PB_YES)
			pb_strbuf_addf(&line, ", except for physical addresses");
		pb_strbuf_addf(&line, "; reaches a GPU %s a CPU copy",
			       offer->zero_copy ? "without" : "only through");
	}
	/* The label's column is too narrow for "soft-reserved". */
	pb_print_field(out, strcmp(offer->kind, "soft-reserved") != 0 ? offer->kind : "soft", &line,
		       &style);
}

static void print_cuda(struct pb_strbuf *out, const struct pb_machine *machine)
{
	int version = machine->gpus[0].cuda.driver_version;

	pb_cli_field(out, "NVIDIA", "%s", *machine->nvidia ? machine->nvidia : "no kernel module");
	if (machine->gpu_count)
		pb_cli_field(out, "CUDA", "%d.%d; it started in %.0f ms", version / 1000,
			     version % 1000 / 10,
			     (machine->cuda_seconds + machine->context_seconds) * 1e3);
	else
		pb_cli_field(out, "CUDA", "%s",
			     machine->cuda_error.length ? "no GPU to use" : "not tried");
}

static void print_gpu(struct pb_strbuf *out, const struct pb_gpu_facts *gpu)
{
	const struct pb_link_facts *link = &gpu->link;

	pb_strbuf_addf(out, "\nGPU %d\n", gpu->index);
	pb_cli_field(out, "model", "%s, %s, at %s", gpu->cuda.name, PB_SIZE(gpu->cuda.memory),
		     gpu->cuda.pci);
	if (gpu->node >= 0)
		pb_cli_field(out, "node", "%d", gpu->node);
	if (link->generation && link->width)
		pb_cli_field(out, "link", "PCIe %u x%u now, and at most PCIe %u x%u",
			     link->generation, link->width, pb_link_generation(link),
			     link->max_width);
	else
		pb_cli_field(out, "link", "unknown");
	pb_cli_field(out, "engines", "%d for copies", gpu->cuda.copy_engines);
	pb_cli_field(out, "BAR1", "%s", gpu->bar1 ? PB_SIZE(gpu->bar1) : "unknown");
	pb_cli_field(out, "GPUDirect", "%s RDMA, %s dma-buf export",
		     gpu->cuda.gpudirect_rdma ? "has" : "no", gpu->cuda.dmabuf ? "has" : "no");
	pb_cli_field(out, "driver", "persistence mode is %s", answer_name(gpu->persistent));
}

static void print_machine(struct pb_strbuf *out, const struct pb_machine *machine,
			  const struct physbuf_report *report)
{
	struct pb_style style = pb_cli_style();

	pb_features_print(out);
	pb_strbuf_addf(out, "\nMachine\n");
	pb_cli_field(out, "kernel", "%s", machine->kernel);
	print_reservations(out, machine);
	print_memory(out, machine);
	print_cuda(out, machine);
	pb_strbuf_addf(out, "\nMemory\n");
	for (size_t i = 0; i < machine->offer_count; i++)
		print_offer(out, &machine->offers[i]);
	for (size_t i = 0; i < machine->gpu_count; i++)
		print_gpu(out, &machine->gpus[i]);
	pb_strbuf_addf(out, "\n");
	pb_report_print(report, out,
			machine->privileged ? "nothing is misconfigured" :
					      "nothing that this user can see is misconfigured",
			&style);
}

static void json_answer(struct pb_json *json, const char *key, enum pb_answer answer)
{
	if (answer == PB_UNKNOWN)
		pb_json_null(json, key);
	else
		pb_json_bool(json, key, answer == PB_YES);
}

static void json_reservations(struct pb_json *json, const struct pb_machine *machine)
{
	pb_json_array(json, "reservations");
	for (struct pb_reservation reservation = { 0 };
	     pb_reservation_next(&machine->memory_map, &reservation);) {
		pb_json_object(json, NULL);
		pb_cli_json_reservation(json, &reservation);
		pb_json_bool(json, "confirmed", reservation.confirmed);
		pb_json_end_object(json);
	}
	pb_json_end_array(json);
	pb_json_object(json, "devmem");
	pb_json_bool(json, "usable", !machine->devmem_error);
	if (machine->devmem_error)
		pb_json_format(json, "refusal", "cannot open " PB_DEVMEM ": %s; %s",
			       machine->devmem.cause, machine->devmem.remedy);
	else
		pb_json_null(json, "refusal");
	pb_json_end_object(json);
	json_answer(json, "lockdown", machine->lockdown);
}

static void json_pages(struct pb_json *json, const struct pb_machine *machine)
{
	pb_json_array(json, "huge_pools");
	for (size_t i = 0; i < machine->pool_count; i++) {
		const struct pb_pool_facts *facts = &machine->pools[i];

		pb_json_object(json, NULL);
		pb_json_uint(json, "page_size", facts->page);
		pb_json_uint(json, "total_pages", facts->pool.total);
		pb_json_uint(json, "available_pages", facts->pool.available);
		pb_json_uint_unless(json, "cgroup_room", facts->cgroup.available, UINT64_MAX);
		pb_json_end_object(json);
	}
	pb_json_end_array(json);

	pb_json_array(json, "huge_files");
	for (const struct pb_huge_file *file = machine->huge_files; file; file = file->next) {
		pb_json_object(json, NULL);
		pb_json_string(json, "path", file->path);
		pb_json_uint(json, "size", file->size);
		json_answer(json, "in_use",
			    file->in_use	      ? PB_YES :
			    machine->hidden_processes ? PB_UNKNOWN :
							PB_NO);
		pb_json_end_object(json);
	}
	pb_json_end_array(json);

	pb_json_string(json, "transparent_huge_pages",
		       machine->thp.page ? machine->thp.mode : NULL);
	pb_json_object(json, "memlock");
	pb_json_uint_unless(json, "limit", machine->memlock, UINT64_MAX);
	pb_json_bool(json, "exempt", machine->memlock_exempt);
	pb_json_end_object(json);
}

static void json_offer(struct pb_json *json, const struct pb_offer *offer)
{
	pb_json_object(json, NULL);
	pb_json_string(json, "kind", offer->kind);
	pb_json_string(json, "name", *offer->name ? offer->name : NULL);
	pb_json_uint_unless(json, "size", offer->size, 0);
	pb_json_string(json, "spec", *offer->spec ? offer->spec : NULL);
	pb_json_string(json, "obstacle", offer->obstacle);
	pb_json_bool(json, "needs_root", offer->needs_root);
	pb_json_string(json, "group", *offer->group ? offer->group : NULL);
	json_answer(json, "addresses_need_root", offer->addresses_need_root);
	pb_json_bool(json, "zero_copy", offer->zero_copy);
	pb_json_end_object(json);
}

static void json_gpu(struct pb_json *json, const struct pb_gpu_facts *gpu)
{
	pb_json_object(json, NULL);
	pb_json_index(json, "index", gpu->index);
	pb_json_string(json, "name", gpu->cuda.name);
	pb_json_string(json, "pci", gpu->cuda.pci);
	pb_json_index(json, "node", gpu->node);
	pb_json_uint(json, "memory_size", gpu->cuda.memory);
	pb_json_uint_unless(json, "bar1_size", gpu->bar1, 0);
	pb_json_index(json, "copy_engines", gpu->cuda.copy_engines);
	pb_json_bool(json, "gpudirect_rdma", gpu->cuda.gpudirect_rdma);
	pb_json_bool(json, "dmabuf", gpu->cuda.dmabuf);
	json_answer(json, "persistence_mode", gpu->persistent);
	pb_json_object(json, "link");
	pb_json_uint_unless(json, "generation", gpu->link.generation, 0);
	pb_json_uint_unless(json, "max_generation", gpu->link.max_generation, 0);
	pb_json_uint_unless(json, "device_generation", gpu->link.device_generation, 0);
	pb_json_uint_unless(json, "width", gpu->link.width, 0);
	pb_json_uint_unless(json, "max_width", gpu->link.max_width, 0);
	pb_json_end_object(json);
	pb_json_end_object(json);
}

static void json_cuda(struct pb_json *json, const struct pb_machine *machine)
{
	int version = machine->gpus[0].cuda.driver_version;

	pb_json_string(json, "nvidia_driver", *machine->nvidia ? machine->nvidia : NULL);
	pb_json_object(json, "cuda");
	if (version)
		pb_json_format(json, "version", "%d.%d", version / 1000, version % 1000 / 10);
	else
		pb_json_null(json, "version");
	pb_cli_json_seconds(json, "driver_seconds", machine->cuda_seconds);
	pb_cli_json_seconds(json, "context_seconds", machine->context_seconds);
	pb_json_string(json, "refusal", machine->cuda_error.data);
	pb_json_end_object(json);

	pb_json_array(json, "gpus");
	for (size_t i = 0; i < machine->gpu_count; i++)
		json_gpu(json, &machine->gpus[i]);
	pb_json_end_array(json);
}

static void json_machine(struct pb_json *json, const struct pb_machine *machine,
			 const struct physbuf_report *report)
{
	pb_json_object(json, NULL);
	pb_features_to_json(json);
	pb_json_string(json, "kernel", machine->kernel);
	pb_json_bool(json, "privileged", machine->privileged);
	json_reservations(json, machine);
	json_pages(json, machine);
	pb_json_array(json, "memory");
	for (size_t i = 0; i < machine->offer_count; i++)
		json_offer(json, &machine->offers[i]);
	pb_json_end_array(json);
	pb_json_object(json, "iommu");
	pb_json_uint(json, "translated_devices", machine->iommu.translated);
	pb_json_uint(json, "passthrough_devices", machine->iommu.passed_through);
	pb_json_uint(json, "vfio_devices", machine->iommu.vfio);
	pb_json_end_object(json);
	json_cuda(json, machine);
	pb_report_to_json(report, json);
	pb_json_end_object(json);
}

static int check_and_print(const struct pb_machine *machine)
{
	struct physbuf_report *report;
	struct pb_json out = { 0 };
	int status, ret = pb_report_new(&report);

	if (ret)
		return pb_cli_fail(ret);
	pb_machine_check(machine, report);
	ret = pb_report_finish(report);
	if (!ret && pb_cli.json)
		json_machine(&out, machine, report);
	else if (!ret)
		print_machine(&out.text, machine, report);
	status = pb_report_has(report, PHYSBUF_SEVERITY_PROBLEM) ? PB_EXIT_FAILED : PB_EXIT_OK;
	physbuf_report_free(report);
	return ret ? pb_cli_fail(ret) : pb_cli_print(&out.text, status);
}

int pb_cli_doctor(int argc, char **argv)
{
	bool no_gpu = false;
	const struct pb_option options[] = { { "no-gpu", .flag = &no_gpu }, { 0 } };
	struct pb_machine *machine;
	int status, ret;

	if (pb_cli_parse(argc, argv, options, 0) < 0)
		return PB_EXIT_USAGE;
	ret = pb_machine_read(&machine, PB_LIVE);
	if (ret)
		return pb_cli_fail(ret);
	if (!no_gpu)
		ret = pb_machine_read_gpus(machine);
	status = ret ? pb_cli_fail(ret) : check_and_print(machine);
	pb_machine_free(machine);
	return status;
}
