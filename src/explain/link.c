// SPDX-License-Identifier: MIT
#include "explain/explain.h"

#define PAYLOAD_SHARE 0.82 /* the rest of a link's bytes are packet overhead */

double pb_link_bandwidth(unsigned int generation, unsigned int width)
{
	/* Generations 1 and 2 have 2.5 and 5 GT/s with 8b/10b. From 8 GT/s on, each doubles. */
	double gigabits = generation < 3 ? 2.5 * generation * 8 / 10 :
					   (1U << MIN(generation, 9)) * 128.0 / 130;

	return gigabits * 1e9 / 8 * width * PAYLOAD_SHARE;
}

/* Starts a finding about a link that runs at @generation. */
static struct pb_finding *link_finding(struct physbuf_report *report, enum pb_finding_id id,
				       const struct pb_gpu_facts *gpu, unsigned int generation)
{
	const struct pb_link_facts *link = &gpu->link;
	double best = pb_link_bandwidth(link->device_generation, link->max_width);
	struct pb_finding *finding = pb_report_add(report, id);

	pb_cause(finding, "the link of GPU %d ", gpu->index);
	pb_evidence(finding, "for %s, %s shows ", gpu->cuda.pci, link->nvml ? "NVML" : "sysfs");
	finding->bandwidth = pb_link_bandwidth(generation, link->width);
	if (finding->bandwidth > 0 && best > 0)
		pb_cost(finding, "the link carries about %s, where the GPU could take %s",
			PB_BANDWIDTH(finding->bandwidth), PB_BANDWIDTH(best));
	else
		pb_cost(finding, "the bandwidth falls in proportion");
	return finding;
}

static void check_width(struct physbuf_report *report, const struct pb_gpu_facts *gpu,
			enum pb_finding_id id)
{
	const struct pb_link_facts *link = &gpu->link;
	struct pb_finding *finding;

	if (!link->width || link->width >= link->max_width)
		return;
	finding = link_finding(report, id, gpu, pb_link_generation(link));
	pb_cause(finding, "has %u of its %u PCIe lanes", link->width, link->max_width);
	pb_evidence(finding, "a link width of x%u of x%u", link->width, link->max_width);
	if (link->slot_width && link->slot_width <= link->width)
		pb_remedy(finding, "its slot has no more lanes, so ");
	else
		pb_remedy(finding, "reseat the GPU and any riser, and check in the firmware "
				   "whether the slot shares its lanes with another; or ");
	pb_remedy(finding, "move the GPU to a slot that is wired for x%u", link->max_width);
}

void pb_check_link(struct physbuf_report *report, const struct pb_gpu_facts *gpu,
		   enum pb_finding_id narrow, enum pb_finding_id slow, bool note_idle)
{
	const struct pb_link_facts *link = &gpu->link;
	bool slow_slot = pb_link_generation(link) < link->device_generation;
	unsigned int generation = slow_slot ? link->max_generation : link->generation;
	struct pb_finding *finding;

	if (gpu->cuda.integrated)
		return;
	check_width(report, gpu, narrow);
	if (!generation || generation >= link->device_generation || !(slow_slot || note_idle))
		return;

	finding = link_finding(report, slow, gpu, generation);
	pb_cause(finding, "runs at PCIe %u, though the GPU has PCIe %u", generation,
		 link->device_generation);
	pb_evidence(finding, "PCIe %u %s, PCIe %u in the GPU", generation,
		    slow_slot ? "in the slot" : "at present", link->device_generation);
	if (slow_slot) {
		pb_remedy(finding,
			  "raise the slot's generation in the firmware settings, or move "
			  "the GPU to a PCIe %u slot",
			  link->device_generation);
	} else {
		finding->severity = PHYSBUF_SEVERITY_NOTE;
		pb_remedy(finding, "none if the GPU is only idle; if the link stays slow during "
				   "copies, check the riser and the firmware's PCIe generation");
	}
}
