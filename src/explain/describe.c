// SPDX-License-Identifier: MIT
/* The description of one endpoint of a copy, as text and as JSON. */

#include "explain/explain.h"

static const struct {
	const char *name, *description;
} cuda_states[] = {
	[PHYSBUF_CUDA_UNTRIED] = { "untried", "not yet registered with CUDA" },
	[PHYSBUF_CUDA_STAGED] = { "staged", "not registered with CUDA" },
	[PHYSBUF_CUDA_REGISTERED] = { "registered", "registered with CUDA" },
	[PHYSBUF_CUDA_REGISTERED_IO] = { "registered-io", "registered with CUDA as I/O memory" },
	[PHYSBUF_CUDA_BORROWED] = { "borrowed", "registered with CUDA by the application" },
	[PHYSBUF_CUDA_DEVICE] = { "device", "GPU memory" },
};

const char *pb_cuda_state_name(enum physbuf_cuda state)
{
	return cuda_states[state].name;
}

static void print_host(struct pb_strbuf *line, const struct pb_endpoint_facts *endpoint)
{
	if (!endpoint->address) {
		pb_strbuf_addf(line, "pageable memory");
		return;
	}
	pb_strbuf_addf(line, "%s at %#" PRIxPTR, PB_SIZE(endpoint->size), endpoint->address);
	if (endpoint->source)
		pb_strbuf_addf(line, ", %s buffer", endpoint->source);
	if (endpoint->path[0])
		pb_strbuf_addf(line, ", %s", endpoint->path);
	if (endpoint->cache.physical.size)
		pb_strbuf_addf(line, ", physical address %#" PRIx64,
			       endpoint->cache.physical.address);
	if (endpoint->page_size && !endpoint->cache.io)
		pb_strbuf_addf(line, ", %s pages", PB_SIZE(endpoint->page_size));
	if (endpoint->source)
		pb_strbuf_addf(line, ", %s", cuda_states[endpoint->cuda].description);
	else if (endpoint->type == PB_MEMORY_PINNED)
		pb_strbuf_addf(line, ", %s", cuda_states[PHYSBUF_CUDA_BORROWED].description);
}

static void print_endpoint(struct pb_strbuf *out, const char *label,
			   const struct pb_endpoint_facts *endpoint, const struct pb_style *style)
{
	struct pb_strbuf line = { 0 };

	if (endpoint->type == PB_MEMORY_GPU)
		pb_strbuf_addf(&line, "GPU %d (%s, %s)", endpoint->gpu.index,
			       endpoint->gpu.cuda.name, endpoint->gpu.cuda.pci);
	else
		print_host(&line, endpoint);
	if (endpoint->node >= 0)
		pb_strbuf_addf(&line, ", node %d", endpoint->node);
	pb_print_field(out, label, &line, style);

	if (endpoint->type != PB_MEMORY_GPU && endpoint->address)
		pb_strbuf_addf(&line, "%s: %s", pb_cache_name(endpoint->cache.type),
			       endpoint->cache.evidence);
	pb_print_field(out, "cache", &line, style);

	if (endpoint->bandwidth)
		pb_strbuf_addf(&line, "%s in its last large copy",
			       PB_BANDWIDTH((double)endpoint->bandwidth));
	pb_print_field(out, "measured", &line, style);
}

static void cache_to_json(struct pb_json *json, const struct pb_cache_info *cache)
{
	static const char *const bases[] = {
		[PB_BASIS_NONE] = NULL,	  [PB_BASIS_PAT] = "pat",	[PB_BASIS_MTRR] = "mtrr",
		[PB_BASIS_FILE] = "file", [PB_BASIS_TIMING] = "timing",
	};

	pb_json_object(json, "cache");
	pb_json_string(json, "type", pb_cache_name(cache->type));
	pb_json_string(json, "asked", cache->asked ? pb_cache_name(cache->asked) : NULL);
	pb_json_string(json, "basis", bases[cache->basis]);
	pb_json_string(json, "evidence", cache->evidence);
	pb_json_bool(json, "cause_inferred", cache->likely);
	pb_json_array(json, "overlaps");
	for (unsigned int i = 0; i < cache->overlap_count; i++) {
		const struct pb_overlap *overlap = &cache->overlaps[i];

		pb_json_object(json, NULL);
		pb_json_index(json, "pid", overlap->pid);
		pb_json_string(json, "name", overlap->command);
		pb_json_address(json, "physical_address", overlap->physical.address);
		pb_json_uint(json, "size", overlap->physical.size);
		pb_json_bool(json, "o_sync", overlap->o_sync);
		pb_json_end_object(json);
	}
	pb_json_end_array(json);
	pb_json_bool(json, "unseen_overlap", cache->hidden_overlap);
	pb_json_end_object(json);
}

static void endpoint_to_json(struct pb_json *json, const char *key,
			     const struct pb_endpoint_facts *endpoint)
{
	pb_json_object(json, key);
	pb_json_address(json, "address", endpoint->address);
	pb_json_uint(json, "size", endpoint->size);
	pb_json_string(json, "source", endpoint->source);
	pb_json_string(json, "path", endpoint->path[0] ? endpoint->path : NULL);
	if (endpoint->cache.physical.size)
		pb_json_address(json, "physical_address", endpoint->cache.physical.address);
	else
		pb_json_null(json, "physical_address");
	pb_json_uint_unless(json, "page_size", endpoint->page_size, 0);
	pb_json_index(json, "node", endpoint->node);
	pb_json_index(json, "gpu", endpoint->gpu.index);
	pb_json_string(json, "cuda", endpoint->source ? pb_cuda_state_name(endpoint->cuda) : NULL);
	pb_json_uint_unless(json, "bytes_per_second", endpoint->bandwidth, 0);
	if (endpoint->type == PB_MEMORY_GPU)
		pb_json_null(json, "cache");
	else
		cache_to_json(json, &endpoint->cache);
	pb_json_end_object(json);
}

void pb_endpoint_describe(struct physbuf_report *report, const char *label, const char *key,
			  const struct pb_endpoint_facts *endpoint, const struct pb_style *style)
{
	print_endpoint(&report->text, label, endpoint, style);
	endpoint_to_json(&report->json, key, endpoint);
}

struct pb_finding *pb_endpoint_finding(const struct pb_check *check, enum pb_finding_id id)
{
	struct pb_finding *finding = pb_report_add(check->report, id);
	const struct pb_endpoint_facts *endpoint = check->endpoint;

	if (check->facts->foreign)
		pb_cause(finding, "the %s mapping of %s at %#" PRIxPTR " ", PB_SIZE(endpoint->size),
			 endpoint->path, endpoint->address);
	else
		pb_cause(finding, "the %s ", check->written ? "destination" : "source");
	return finding;
}
