// SPDX-License-Identifier: MIT
/* Findings about a GPU: its link, the size of a copy, and copies between GPUs. */
#include "base/size.h"
#include "explain/check.h"

#define PACKET_SHARE 0.82 /* of a link's bytes are payload */

/* For estimates. */
#define TYPICAL_LINK (25 * PB_GB_S)
#define COPY_OVERHEAD 8.7e-6 /* seconds, to start a copy and wait for it */
#define QUEUE_OVERHEAD 2.5e-6

/* Below this, starting a copy takes longer than moving its bytes. */
#define SMALL_PIECE (256 * KIB)

double pb_link_rate(double speed, unsigned int width)
{
	double coding = speed <= 5 ? 8.0 / 10 : 128.0 / 130;

	return speed * PB_GB_S / 8 * width * coding * PACKET_SHARE;
}

/* The speed that the link has under load, as far as that can be known. */
static double top_speed(const struct pb_gpu_facts *gpu)
{
	return gpu->slot.max_speed > 0 ? MIN(gpu->slot.max_speed, gpu->link.max_speed) :
					 gpu->link.max_speed;
}

static void say_link_cost(struct pb_draft *draft, const struct pb_gpu_facts *gpu, double speed)
{
	double best = pb_link_rate(gpu->link.max_speed, gpu->link.max_width);

	draft->bytes_per_second = pb_link_rate(speed, gpu->link.width);
	if (draft->bytes_per_second > 0 && best > 0)
		pb_strbuf_addf(&draft->cost,
			       "the link carries about %s, where the GPU could take %s",
			       PB_RATE(draft->bytes_per_second), PB_RATE(best));
	else
		pb_strbuf_addf(&draft->cost, "the rate falls in proportion");
}

static void judge_width(const struct pb_trial *trial)
{
	const struct pb_gpu_facts *gpu = &trial->endpoint->gpu;
	struct pb_draft *draft;

	if (!gpu->link.width || gpu->link.width >= gpu->link.max_width)
		return;
	draft = pb_found(trial, PB_FOUND_LINK_NARROW, PHYSBUF_SEVERITY_WARNING);
	pb_strbuf_addf(&draft->cause, "the PCIe link of GPU %d has %u of its %u lanes", gpu->index,
		       gpu->link.width, gpu->link.max_width);
	pb_strbuf_addf(&draft->evidence, "current_link_width and max_link_width of %s",
		       gpu->device.pci);
	say_link_cost(draft, gpu, top_speed(gpu));
	if (gpu->slot.max_width && gpu->slot.max_width <= gpu->link.width)
		pb_strbuf_addf(&draft->remedy,
			       "its slot has no more; move the GPU to one wired for %u",
			       gpu->link.max_width);
	else
		pb_strbuf_addf(&draft->remedy,
			       "reseat the GPU and any riser, and check whether the "
			       "firmware shares the slot's lanes with another");
}

static void judge_speed(const struct pb_trial *trial)
{
	const struct pb_gpu_facts *gpu = &trial->endpoint->gpu;
	bool by_slot = top_speed(gpu) < gpu->link.max_speed;
	double speed = by_slot ? top_speed(gpu) : gpu->link.speed;
	struct pb_draft *draft;

	/* An idle GPU slows its link. A copy that beat that speed shows that this is all it is. */
	if (speed <= 0 || speed >= gpu->link.max_speed ||
	    (!by_slot && (double)trial->other->rate > 1.25 * pb_link_rate(speed, gpu->link.width)))
		return;

	draft = pb_found(trial, PB_FOUND_LINK_SLOW,
			 by_slot ? PHYSBUF_SEVERITY_WARNING : PHYSBUF_SEVERITY_NOTE);
	pb_strbuf_addf(&draft->cause,
		       "the link of GPU %d runs at PCIe %u, though the GPU has PCIe %u", gpu->index,
		       pb_pci_generation(speed), pb_pci_generation(gpu->link.max_speed));
	pb_strbuf_addf(&draft->evidence, "%s %s",
		       by_slot ? "max_link_speed of the bridge above" : "current_link_speed of",
		       gpu->device.pci);
	say_link_cost(draft, gpu, speed);
	if (by_slot)
		pb_strbuf_addf(&draft->remedy, "move the GPU to a faster slot, or raise the slot's "
					       "generation in the firmware");
	else
		pb_strbuf_addf(&draft->remedy,
			       "none if the GPU is only idle; if it stays so during copies, "
			       "check the riser and the firmware's PCIe generation");
}

static void judge_pieces(const struct pb_trial *trial)
{
	const struct pb_gpu_facts *gpu = &trial->endpoint->gpu;
	const struct pb_facts *facts = trial->facts;
	double link = pb_link_rate(top_speed(gpu), gpu->link.width), size = (double)facts->size;
	struct pb_draft *draft = pb_found(trial, PB_FOUND_SMALL_PIECES, PHYSBUF_SEVERITY_WARNING);

	if (link <= 0)
		link = TYPICAL_LINK;
	pb_strbuf_addf(&draft->cause, "a copy of %s is too small to fill the link",
		       PB_SIZE(facts->size));
	pb_strbuf_addf(&draft->evidence,
		       "below %s, starting a copy takes longer than moving its bytes",
		       PB_SIZE(SMALL_PIECE));
	draft->bytes_per_second = size / (COPY_OVERHEAD + size / link);
	pb_strbuf_addf(&draft->cost,
		       "one after another they run at about %s, where large ones reach %s",
		       PB_RATE(draft->bytes_per_second), PB_RATE(link));
	pb_strbuf_addf(
		&draft->remedy,
		"copy 1 MiB or more at a time, or give many pieces to physbuf_copy_batch_async()");

	if (!facts->gather_refusal)
		return;
	draft = pb_found(trial, PB_FOUND_NO_GATHER, PHYSBUF_SEVERITY_WARNING);
	pb_strbuf_addf(&draft->cause,
		       "a batch is queued piece by piece, for want of the gather kernel");
	pb_strbuf_addf(&draft->evidence, "%s", facts->gather_refusal);
	draft->bytes_per_second = size / (QUEUE_OVERHEAD + size / link);
	pb_strbuf_addf(&draft->cost, "a batch of such pieces runs at about %s",
		       PB_RATE(draft->bytes_per_second));
	pb_strbuf_addf(&draft->remedy,
		       "build the library with an nvcc that is no newer than the driver");
}

static void judge_within_gpu(const struct pb_trial *trial)
{
	struct pb_draft *draft = pb_found(trial, PB_FOUND_GPU_SERIAL, PHYSBUF_SEVERITY_NOTE);

	pb_strbuf_addf(&draft->cause,
		       "large copies within one GPU gain nothing from running side by side");
	pb_strbuf_addf(&draft->evidence,
		       "both sides are on GPU %d, and one copy can fill its memory bus",
		       trial->endpoint->gpu.index);
	pb_strbuf_addf(&draft->cost,
		       "on several streams they take as long as in a row, and slow kernels");
	pb_strbuf_addf(&draft->remedy,
		       "swap pointers instead of copying, or give many small copies to "
		       "physbuf_copy_batch_async()");
}

static void judge_between_gpus(const struct pb_trial *trial)
{
	const struct pb_gpu_facts *to = &trial->endpoint->gpu, *from = &trial->other->gpu;
	const struct pb_gpu_facts *poorer =
		from->device.copy_engines < to->device.copy_engines ? from : to;
	struct pb_draft *draft;

	if (!trial->facts->peer_access) {
		draft = pb_found(trial, PB_FOUND_NO_PEER, PHYSBUF_SEVERITY_WARNING);
		pb_strbuf_addf(
			&draft->cause,
			"GPU %d cannot reach GPU %d, so the driver copies through host memory",
			to->index, from->index);
		pb_strbuf_addf(&draft->evidence, "CUDA offers no peer access between %s and %s",
			       to->device.pci, from->device.pci);
		pb_strbuf_addf(&draft->cost,
			       "each byte crosses PCIe twice, which can halve the rate");
		pb_strbuf_addf(&draft->remedy,
			       "use a pair that nvidia-smi topo -p2p r shows as OK");
	}
	if (poorer->device.copy_engines < 2) {
		draft = pb_found(trial, PB_FOUND_GPU_SERIAL, PHYSBUF_SEVERITY_WARNING);
		pb_strbuf_addf(&draft->cause, "copies to and from GPU %d cannot overlap",
			       poorer->index);
		pb_strbuf_addf(&draft->evidence, "CUDA counts %d copy engine%s in it",
			       poorer->device.copy_engines,
			       poorer->device.copy_engines == 1 ? "" : "s");
		pb_strbuf_addf(&draft->cost, "traffic both ways gets half the rate that it could");
		pb_strbuf_addf(&draft->remedy,
			       "send data one way, or use a GPU with two or more engines");
	}
}

void pb_judge_gpu(const struct pb_trial *trial)
{
	const struct pb_endpoint_facts *endpoint = trial->endpoint, *other = trial->other;

	if (other->type == PB_MEMORY_GPU) {
		if (trial->written && endpoint->gpu.index == other->gpu.index)
			judge_within_gpu(trial);
		else if (trial->written)
			judge_between_gpus(trial);
		return;
	}

	if (!endpoint->gpu.device.integrated) {
		judge_width(trial);
		judge_speed(trial);
	}
	if (trial->facts->size && trial->facts->size < SMALL_PIECE)
		judge_pieces(trial);
}
