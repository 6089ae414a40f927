// SPDX-License-Identifier: MIT
/* The report on a copy: its route, its two sides, and the findings. */
#include "explain/explain.h"

#include "base/error.h"
#include "base/size.h"
#include "explain/check.h"

static const char *const routes[] = {
	[PB_ROUTE_MEMCPY] = "libc's own copy",
	[PB_ROUTE_THREADS] = "threads share the work",
	[PB_ROUTE_STREAM] = "non-temporal stores pass the cache by",
	[PB_ROUTE_UNCACHED] = "wide, aligned streaming accesses",
	[PB_ROUTE_DIRECT] = "the GPU copies by itself",
	[PB_ROUTE_DRIVER] = "the driver stages a small copy",
	[PB_ROUTE_STAGED] = "the CPU and the GPU's copy engine pass pinned chunks",
};

static void say_copy(struct pb_strbuf *out, const struct pb_facts *facts,
		     const struct pb_style *style)
{
	const struct pb_plan *plan = &facts->plan;
	struct pb_strbuf line = { 0 };

	pb_strbuf_addf(out, "A copy of %s\n", PB_SIZE(facts->size));
	pb_strbuf_addf(&line, "%s: %s", pb_route_name(plan->route), routes[plan->route]);
	if (plan->threads > 1)
		pb_strbuf_addf(&line, "; %u threads", plan->threads);
	if (plan->streaming)
		pb_strbuf_addf(&line, "; %s", facts->routine);
	pb_end_field(out, "route", &line, style);
	pb_say_side(out, "from", &facts->src, style);
	pb_say_side(out, "to", &facts->dst, style);
}

static void put_copy(struct pb_json *json, const struct pb_facts *facts)
{
	pb_json_object(json, NULL);
	if (facts->spec)
		pb_json_string(json, "spec", facts->spec);
	pb_json_uint(json, "size", facts->size);
	pb_json_string(json, "route", pb_route_name(facts->plan.route));
	pb_json_uint(json, "threads", facts->plan.threads);
	pb_json_string(json, "mover", facts->plan.streaming ? facts->routine : NULL);
	pb_put_side(json, "from", &facts->src);
	pb_put_side(json, "to", &facts->dst);
}

int pb_explain_finish(struct physbuf_report **report, struct physbuf_report *made,
		      const char *healthy, const struct pb_style *style)
{
	int ret = pb_report_finish(made);

	if (ret)
		goto err_free;
	pb_strbuf_addf(&made->text, "\n");
	pb_report_say(made, &made->text, healthy, style);
	pb_report_put(made, &made->json);
	pb_json_end_object(&made->json);

	ret = pb_strbuf_check(&made->text) ?: pb_strbuf_check(&made->json.text);
	if (ret)
		goto err_free;
	*report = made;
	return 0;

err_free:
	physbuf_report_free(made);
	return ret;
}

int pb_explain_facts(struct physbuf_report **report, const struct pb_facts *facts,
		     const struct pb_style *style)
{
	struct physbuf_report *made;
	int ret = pb_report_new(&made);

	if (ret)
		return ret;
	say_copy(&made->text, facts, style);
	put_copy(&made->json, facts);
	pb_judge(made, facts);
	return pb_explain_finish(report, made, "nothing was found that slows this copy", style);
}

int physbuf_explain(struct physbuf_report **report, const void *dst, const void *src, size_t size)
{
	struct pb_saved_error saved;
	struct pb_facts facts;
	int ret;

	if (!report)
		return pb_fail(-EINVAL, "the report's address is NULL; pass that of a pointer");
	if (!dst && !src)
		return pb_fail(-EINVAL, "both sides are NULL; pass the memory to be explained");

	/* Evidence that could not be read leaves a message, which is no failure of this call. */
	pb_error_save(&saved);
	ret = pb_facts_of_copy(&facts, dst, src, size);
	ret = ret ?: pb_explain_facts(report, &facts, NULL);
	if (!ret)
		pb_error_restore(&saved);
	return ret;
}
