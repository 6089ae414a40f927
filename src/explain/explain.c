// SPDX-License-Identifier: MIT
/* The report on a copy: its route, its two endpoints, and the findings. */
#include "explain/explain.h"

#include "thread/thread.h"

static const char *const routes[] = {
	[PB_ROUTE_MEMCPY] = "libc's memcpy",
	[PB_ROUTE_THREADS] = "threads share the work",
	[PB_ROUTE_STREAM] = "non-temporal stores bypass the cache",
	[PB_ROUTE_UNCACHED] = "wide, aligned streaming accesses",
	[PB_ROUTE_DIRECT] = "the GPU copies by DMA",
	[PB_ROUTE_DRIVER] = "the driver stages a small copy",
	[PB_ROUTE_STAGED] = "the data passes through page-locked bounce buffers",
	[PB_ROUTE_MAPPED] = "the CPU copies through the GPU's BAR",
};

static void describe_copy(struct physbuf_report *report, const struct pb_facts *facts,
			  const struct pb_style *style)
{
	const struct pb_plan *plan = &facts->plan;
	struct pb_json *json = &report->json;
	struct pb_strbuf line = { 0 };

	pb_strbuf_addf(&report->text, "A copy of %s\n", PB_SIZE(facts->size));
	pb_strbuf_addf(&line, "%s: %s", pb_route_name(plan->route), routes[plan->route]);
	if (plan->threads > 1)
		pb_strbuf_addf(&line, "; %u threads", plan->threads);
	if (plan->streaming)
		pb_strbuf_addf(&line, "; %s", facts->routine);
	pb_print_field(&report->text, "route", &line, style);

	pb_json_object(json, NULL);
	if (facts->spec)
		pb_json_string(json, "spec", facts->spec);
	pb_json_uint(json, "size", facts->size);
	pb_json_string(json, "route", pb_route_name(plan->route));
	pb_json_uint(json, "threads", plan->threads);
	pb_json_string(json, "mover", plan->streaming ? facts->routine : NULL);

	pb_endpoint_describe(report, "from", "from", &facts->src, style);
	pb_endpoint_describe(report, "to", "to", &facts->dst, style);
}

static void check_endpoint(const struct pb_check *check)
{
	if (check->endpoint->type == PB_MEMORY_GPU) {
		pb_check_gpu(check);
	} else if (check->endpoint->gpu_bar) {
		pb_check_gpu_bar(check);
	} else {
		pb_check_cache(check);
		if (!check->facts->foreign && check->facts->plan.route != PB_ROUTE_MAPPED)
			pb_check_host(check);
	}
}

void pb_check_facts(struct physbuf_report *report, const struct pb_facts *facts)
{
	const struct pb_check src = { report, facts, &facts->src, &facts->dst, false };
	const struct pb_check dst = { report, facts, &facts->dst, &facts->src, true };

	check_endpoint(&src);
	if (facts->foreign)
		return;
	check_endpoint(&dst);
	pb_check_cpus(facts->src.bandwidth || !facts->dst.bandwidth ? &src : &dst);
}

int pb_explain_finish(struct physbuf_report **out, struct physbuf_report *report,
		      const char *healthy, const struct pb_style *style)
{
	int ret = pb_report_finish(report);

	pb_strbuf_addf(&report->text, "\n");
	pb_report_print(report, &report->text, healthy, style);
	pb_report_to_json(report, &report->json);
	pb_json_end_object(&report->json);

	ret = ret ?: pb_strbuf_check(&report->text) ?: pb_strbuf_check(&report->json.text);
	if (ret)
		physbuf_report_free(report);
	else
		*out = report;
	return ret;
}

int pb_explain_facts(struct physbuf_report **report, const struct pb_facts *facts,
		     const struct pb_style *style)
{
	struct physbuf_report *created;
	int ret = pb_report_new(&created);

	if (ret)
		return ret;
	describe_copy(created, facts, style);
	pb_check_facts(created, facts);
	return pb_explain_finish(report, created, "nothing was found that slows this copy", style);
}

int physbuf_explain(struct physbuf_report **report, const void *dst, const void *src, size_t size)
{
	PB_DEFER_CANCEL();
	struct pb_saved_error saved;
	struct pb_facts facts;
	int ret = pb_check_output(report);

	if (ret)
		return ret;
	if (!dst && !src)
		return pb_fail(-EINVAL, "dst and src are both NULL; pass the memory to explain");

	/* Unreadable evidence sets the error message, although this call succeeds. */
	pb_error_save(&saved);
	ret = pb_facts_of_copy(&facts, dst, src, size);
	ret = ret ?: pb_explain_facts(report, &facts, NULL);
	if (!ret)
		pb_error_restore(&saved);
	return ret;
}
