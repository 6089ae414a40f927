// SPDX-License-Identifier: MIT
/* Checks of a GPU endpoint: its link, the size of the copy, and copies between GPUs. */
#include "explain/explain.h"

/* Below this size, starting a copy takes longer than moving its bytes. */
#define SMALL_COPY (256 * KIB)

static void check_small_copy(const struct pb_check *check)
{
	const struct pb_facts *facts = check->facts;
	double link = pb_estimate_link(facts);
	struct pb_finding *finding;

	if (!facts->size || facts->size >= SMALL_COPY || facts->plan.route == PB_ROUTE_MAPPED)
		return;
	finding = pb_report_add(check->report, PB_FINDING_SMALL_PIECES);
	finding->bandwidth = pb_estimate_small_copies(facts, true);
	pb_cause(finding, "a copy of %s is too small to saturate the link", PB_SIZE(facts->size));
	pb_evidence(finding, "below %s, starting a copy takes longer than moving its bytes",
		    PB_SIZE(SMALL_COPY));
	pb_cost(finding, "a series of such copies runs at about %s",
		PB_BANDWIDTH(finding->bandwidth));
	if (link > 0)
		pb_cost(finding, ", where large copies reach %s", PB_BANDWIDTH(link));
	pb_remedy(finding, "copy 1 MiB or more at a time, or pass many small copies to "
			   "physbuf_copy_batch_async()");

	if (!facts->gather_error)
		return;
	finding = pb_report_add(check->report, PB_FINDING_NO_GATHER_KERNEL);
	finding->bandwidth = pb_estimate_small_copies(facts, false);
	pb_cause(finding, "the gather kernel is unavailable, so a batch is queued copy by copy");
	pb_evidence(finding, "%s", facts->gather_error);
	pb_cost(finding, "such a batch runs at about %s", PB_BANDWIDTH(finding->bandwidth));
	pb_remedy(finding, "build the library with an nvcc that is no newer than the driver");
}

static void check_async(const struct pb_check *check)
{
	struct pb_finding *finding;

	if (!check->facts->no_word_waits || check->facts->plan.route == PB_ROUTE_DIRECT)
		return;
	finding = pb_report_add(check->report, PB_FINDING_ASYNC_BLOCKS);
	pb_cause(finding, "physbuf_copy_async() blocks until this staged copy is done");
	pb_evidence(finding,
		    "GPU %d cannot register host memory, or make a stream wait on a word in it",
		    check->endpoint->gpu.index);
	pb_cost(finding, "the caller waits for the stream's earlier work, and then for the copy");
	pb_remedy(finding, "use memory that CUDA can register, or copy on a thread of your own");
}

static void report_same_gpu(const struct pb_check *check)
{
	struct pb_finding *finding = pb_report_add(check->report, PB_FINDING_GPU_NO_OVERLAP);

	finding->severity = PHYSBUF_SEVERITY_NOTE;
	pb_cause(finding, "large copies within one GPU gain nothing from running concurrently");
	pb_evidence(finding, "both endpoints are on GPU %d, and one copy can fill its memory bus",
		    check->endpoint->gpu.index);
	pb_cost(finding, "on several streams they take as long as on one, and slow kernels down");
	pb_remedy(finding, "swap pointers instead of copying, or pass many small copies to "
			   "physbuf_copy_batch_async()");
}

static void check_between_gpus(const struct pb_check *check)
{
	const struct pb_gpu_facts *to = &check->endpoint->gpu, *from = &check->other->gpu;
	const struct pb_gpu_facts *fewer =
		from->cuda.copy_engines < to->cuda.copy_engines ? from : to;
	int engines = fewer->cuda.copy_engines;
	struct pb_finding *finding;

	if (!check->facts->peer_access) {
		finding = pb_report_add(check->report, PB_FINDING_GPU_NO_PEER_ACCESS);
		pb_cause(finding, "GPU %d cannot access GPU %d, so CUDA copies through host memory",
			 to->index, from->index);
		pb_evidence(finding, "CUDA offers no peer access between %s and %s", to->cuda.pci,
			    from->cuda.pci);
		pb_cost(finding, "each byte crosses PCIe twice, which can halve the bandwidth");
		pb_remedy(finding, "use a pair of GPUs that nvidia-smi topo -p2p r shows as OK");
	}
	if (engines < 2) {
		finding = pb_report_add(check->report, PB_FINDING_GPU_NO_OVERLAP);
		pb_cause(finding, "copies to and from GPU %d cannot overlap", fewer->index);
		pb_evidence(finding, "it has %d copy engine%s", engines, engines == 1 ? "" : "s");
		pb_cost(finding, "traffic in both directions gets half the possible bandwidth");
		pb_remedy(finding, "send data one way, or use a GPU with two or more copy engines");
	}
}

void pb_check_gpu(const struct pb_check *check)
{
	const struct pb_gpu_facts *gpu = &check->endpoint->gpu;
	const struct pb_endpoint_facts *other = check->other;
	double now = pb_link_bandwidth(gpu->link.generation, gpu->link.width);

	if (other->type != PB_MEMORY_GPU) {
		/* If a copy has beaten the link's present speed, the GPU is known to be idle. */
		pb_check_link(check->report, gpu, PB_FINDING_LINK_NARROW, PB_FINDING_LINK_SLOW,
			      (double)other->bandwidth <= 1.25 * now);
		check_small_copy(check);
		check_async(check);
	} else if (check->written && gpu->index == other->gpu.index) {
		report_same_gpu(check);
	} else if (check->written) {
		check_between_gpus(check);
	}
}

void pb_check_gpu_bar(const struct pb_check *check)
{
	size_t limit = check->written ? PB_MAPPED_WRITE_MAX : PB_MAPPED_READ_MAX;
	struct pb_finding *finding;

	if (check->facts->size <= limit && check->other->type != PB_MEMORY_GPU)
		return;
	finding = pb_endpoint_finding(check, PB_FINDING_UNCACHED_BAR);
	if (check->written)
		finding->severity = PHYSBUF_SEVERITY_WARNING;
	pb_cause(finding, "is the CPU's mapping of GPU memory, so the CPU %s every byte over PCIe",
		 check->written ? "writes" : "reads");
	pb_evidence(finding,
		    "the pointer comes from physbuf_host_pointer(), which is the faster "
		    "way only for up to %s %s host memory",
		    PB_SIZE(limit), check->written ? "from" : "to");
	pb_add_bandwidth_cost(finding, check);
	pb_remedy(finding, "pass the pointer from physbuf_data(), so that the GPU can copy by DMA");
}
