// SPDX-License-Identifier: MIT
#include "explain/check.h"

#include <inttypes.h>

#include "base/size.h"

const char *const pb_finding_ids[PB_FINDINGS] = {
	[PB_FOUND_O_SYNC] = "uncached-o-sync",
	[PB_FOUND_OVERLAP] = "uncached-overlap",
	[PB_FOUND_MTRR] = "uncached-mtrr",
	[PB_FOUND_BAR] = "uncached-bar",
	[PB_FOUND_DEVICE_MEMORY] = "uncached-device-memory",
	[PB_FOUND_DRIVER] = "uncached-driver",
	[PB_FOUND_UNEXPLAINED] = "uncached-unexplained",
	[PB_FOUND_COMBINING_READ] = "write-combining-read",
	[PB_FOUND_CACHE_UNKNOWN] = "cache-unknown",
	[PB_FOUND_NOT_GRANTED] = "cache-not-granted",
	[PB_FOUND_NOT_WRAPPED] = "not-wrapped",
	[PB_FOUND_NOT_REGISTERED] = "not-registered",
	[PB_FOUND_REFUSED] = "registration-refused",
	[PB_FOUND_NOT_PREPARED] = "not-prepared",
	[PB_FOUND_SMALL_PAGES] = "small-pages",
	[PB_FOUND_WRONG_NODE] = "wrong-node",
	[PB_FOUND_FEW_CPUS] = "few-cpus",
	[PB_FOUND_SMALL_PIECES] = "small-pieces",
	[PB_FOUND_NO_GATHER] = "no-gather-kernel",
	[PB_FOUND_LINK_NARROW] = "link-narrow",
	[PB_FOUND_LINK_SLOW] = "link-slow",
	[PB_FOUND_GPU_SERIAL] = "gpu-no-overlap",
	[PB_FOUND_NO_PEER] = "gpu-no-peer-access",
};

struct pb_draft *pb_found(const struct pb_trial *trial, enum pb_finding finding,
			  enum physbuf_severity severity)
{
	return pb_report_add(trial->report, pb_finding_ids[finding], severity);
}

struct pb_draft *pb_found_in_side(const struct pb_trial *trial, enum pb_finding finding,
				  enum physbuf_severity severity)
{
	struct pb_draft *draft = pb_found(trial, finding, severity);
	const struct pb_endpoint_facts *endpoint = trial->endpoint;

	if (trial->facts->foreign)
		pb_strbuf_addf(&draft->cause, "the %s mapping of %s at %#" PRIxPTR " ",
			       PB_SIZE(endpoint->size), endpoint->path, endpoint->address);
	else
		pb_strbuf_addf(&draft->cause, "the %s ", trial->written ? "destination" : "source");
	return draft;
}

bool pb_say_measured(struct pb_draft *draft, const struct pb_trial *trial)
{
	if (!trial->endpoint->rate)
		return false;
	draft->measured = true;
	draft->bytes_per_second = (double)trial->endpoint->rate;
	pb_strbuf_addf(&draft->cost, "the last large copy %s it ran at %s",
		       trial->written ? "to" : "from", PB_RATE(draft->bytes_per_second));
	return true;
}

void pb_say_rate(struct pb_draft *draft, const struct pb_trial *trial, double estimate)
{
	if (pb_say_measured(draft, trial))
		return;
	draft->bytes_per_second = estimate;
	pb_strbuf_addf(&draft->cost, "copies run at about %s", PB_RATE(estimate));
}

void pb_say_why_again(struct pb_draft *draft, const struct pb_facts *facts)
{
	pb_strbuf_addf(&draft->command, "physbuf why ");
	pb_strbuf_add_shell(&draft->command, facts->spec);
}

static void judge_side(const struct pb_trial *trial)
{
	if (trial->endpoint->type == PB_MEMORY_GPU) {
		pb_judge_gpu(trial);
		return;
	}
	pb_judge_cache(trial);
	if (!trial->facts->foreign)
		pb_judge_host(trial);
}

void pb_judge(struct physbuf_report *report, const struct pb_facts *facts)
{
	const struct pb_trial src = { report, facts, &facts->src, &facts->dst, false };
	const struct pb_trial dst = { report, facts, &facts->dst, &facts->src, true };

	judge_side(&src);
	if (facts->foreign)
		return;
	judge_side(&dst);
	pb_judge_cpus(facts->src.rate || !facts->dst.rate ? &src : &dst);
}
