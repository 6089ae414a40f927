// SPDX-License-Identifier: MIT
/* What one side of a copy is, in words and in JSON. */
#include <inttypes.h>

#include "base/size.h"
#include "explain/explain.h"

static const struct {
	const char *name, *words;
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

static void say_host(struct pb_text *line, const struct pb_side_facts *side)
{
	if (!side->address) {
		pb_say(line, "ordinary memory");
		return;
	}
	pb_say(line, "%s at %#" PRIxPTR, PB_SIZE(side->size), side->address);
	if (side->source)
		pb_say(line, ", %s buffer", side->source);
	if (side->path[0])
		pb_say(line, ", %s", side->path);
	if (side->cache.physical.size)
		pb_say(line, ", physical address %#" PRIx64, side->cache.physical.address);
	if (side->page_size && !side->cache.io)
		pb_say(line, ", %s pages", PB_SIZE(side->page_size));
	if (side->source)
		pb_say(line, ", %s", cuda_states[side->cuda].words);
	else if (side->place == PB_PLACE_PINNED)
		pb_say(line, ", %s", cuda_states[PHYSBUF_CUDA_BORROWED].words);
}

void pb_say_side(struct pb_text *out, const char *label, const struct pb_side_facts *side,
		 const struct pb_style *style)
{
	struct pb_text line = { 0 };

	if (side->place == PB_PLACE_GPU)
		pb_say(&line, "GPU %d (%s, %s)", side->gpu.index, side->gpu.device.name,
		       side->gpu.device.pci);
	else
		say_host(&line, side);
	if (side->node >= 0)
		pb_say(&line, ", node %d", side->node);
	pb_end_field(out, label, &line, style);

	if (side->place != PB_PLACE_GPU && side->address)
		pb_say(&line, "%s: %s", pb_cache_name(side->cache.type), side->cache.evidence);
	pb_end_field(out, "cache", &line, style);

	if (side->rate)
		pb_say(&line, "%s in its last large copy", PB_RATE((double)side->rate));
	pb_end_field(out, "measured", &line, style);
}

static void put_cache(struct pb_json *json, const struct pb_cache_info *cache)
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

void pb_put_side(struct pb_json *json, const char *key, const struct pb_side_facts *side)
{
	pb_json_object(json, key);
	pb_json_address(json, "address", side->address);
	pb_json_uint(json, "size", side->size);
	pb_json_string(json, "source", side->source);
	pb_json_string(json, "path", side->path[0] ? side->path : NULL);
	if (side->cache.physical.size)
		pb_json_address(json, "physical_address", side->cache.physical.address);
	else
		pb_json_null(json, "physical_address");
	pb_json_uint_unless(json, "page_size", side->page_size, 0);
	pb_json_index(json, "node", side->node);
	pb_json_index(json, "gpu", side->gpu.index);
	pb_json_string(json, "cuda", side->source ? pb_cuda_state_name(side->cuda) : NULL);
	pb_json_uint_unless(json, "bytes_per_second", side->rate, 0);
	if (side->place == PB_PLACE_GPU)
		pb_json_null(json, "cache");
	else
		put_cache(json, &side->cache);
	pb_json_end_object(json);
}
