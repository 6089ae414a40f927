/* SPDX-License-Identifier: MIT */
/* physbuf info: the properties and extents of a buffer. */
#include <inttypes.h>

#include "buffer/buffer.h"
#include "cli/cli.h"
#include "cli/spec_operand.h"

#define EXTENTS_SHOWN 8

static const struct {
	enum physbuf_flag flag;
	const char *key, *yes, *no;
} flags[] = {
	{ PHYSBUF_READONLY, "readonly", "read-only", "writable" },
	{ PHYSBUF_LOCKED, "locked", "locked", "not locked" },
	{ PHYSBUF_STABLE, "stable", "stable addresses", "addresses may change" },
	{ PHYSBUF_NEEDS_SYNC, "needs_sync", "needs sync", "needs no sync" },
	{ PHYSBUF_DIRECT_IO, "direct_io", "O_DIRECT works", "no O_DIRECT" },
};

struct extents {
	const char *device; /* NULL for physical addresses */
	size_t shown;	    /* the most that are listed */
	size_t count;
	struct pb_extent_table table; /* those that are listed, or why there are none */
};

static int find_extents(struct extents *extents, struct physbuf *buf)
{
	struct physbuf_extent extent;

	for (size_t offset = 0; offset < physbuf_size(buf); offset += (size_t)extent.size) {
		int ret = extents->device ?
				  physbuf_bus_extent(buf, extents->device, offset, &extent) :
				  physbuf_physical_extent(buf, offset, &extent);

		/* Physical addresses are optional, but bus addresses were asked for. */
		if (ret)
			return extents->device ? ret :
						 pb_extent_table_set_error(&extents->table, ret);
		if (extents->count++ < extents->shown)
			ret = pb_extent_table_add(&extents->table, extent.address, extent.size);
		if (ret)
			return ret;
	}
	return 0;
}

static void print_extents(struct pb_strbuf *out, const struct physbuf *buf,
			  const struct extents *extents)
{
	bool temporary =
		pb_buffer_is(buf, PB_BUFFER_ALLOCATED) && !pb_buffer_is(buf, PB_BUFFER_FIXED);

	if (extents->table.error) {
		pb_cli_field(out, "extents", "unknown: %s", extents->table.message);
		return;
	}
	pb_cli_field(out, "extents", "%zu, %s%s%s", extents->count,
		     extents->device ? "as seen by " : "physical", extents->device ?: "",
		     temporary ? "; they are valid only while the buffer is open" : "");
	for (size_t i = 0; i < extents->table.count; i++)
		pb_cli_field(out, "", "%#" PRIx64 "  %s", extents->table.ranges[i].physical.address,
			     PB_SIZE(extents->table.ranges[i].physical.size));
	if (extents->count > extents->shown)
		pb_cli_field(out, "", "and %zu more, which --all lists",
			     extents->count - extents->shown);
}

static void print_cuda(struct pb_strbuf *out, const struct physbuf *buf)
{
	enum physbuf_cuda state = physbuf_cuda_state(buf);
	const char *error = pb_buffer_cuda_error(buf);

	if (state == PHYSBUF_CUDA_DEVICE)
		pb_cli_field(out, "CUDA", "memory of GPU %d", pb_buffer_gpu(buf));
	else if (state == PHYSBUF_CUDA_UNTRIED)
		pb_cli_field(out, "CUDA", "untried; add \",cuda=on\" to try registering it");
	else
		pb_cli_field(out, "CUDA", "%s%s%s", pb_cuda_state_name(state), error ? ": " : "",
			     error ?: "");
	if (!pb_registration_pins(buf))
		pb_cli_field(out, "",
			     "this GPU uses the host's page tables, so registration does "
			     "not pin the pages");
}

static void print_info(struct pb_strbuf *out, const char *spec, const struct physbuf *buf,
		       const struct extents *extents)
{
	struct pb_style style = pb_cli_style();
	struct pb_strbuf line = { 0 };

	pb_strbuf_add_escaped(out, spec);
	pb_strbuf_addf(out, "\n");
	pb_cli_field(out, "source", "%s", physbuf_source(buf));
	pb_cli_field(out, "size", "%s (%zu bytes)", PB_SIZE(physbuf_size(buf)), physbuf_size(buf));
	pb_cli_field(out, "cache", "%s: %s", pb_cache_name(physbuf_cache_type(buf)),
		     physbuf_cache_evidence(buf));
	pb_cli_field(out, "pages", "%s each, %s held", PB_SIZE(physbuf_page_size(buf)),
		     PB_SIZE(physbuf_held_size(buf)));
	if (physbuf_node(buf) >= 0)
		pb_cli_field(out, "node", "%d", physbuf_node(buf));
	else
		pb_cli_field(out, "node", "unknown");

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		pb_strbuf_addf(&line, "%s%s", i ? ", " : "",
			       physbuf_flags(buf) & flags[i].flag ? flags[i].yes : flags[i].no);
	pb_print_field(out, "flags", &line, &style);

	print_cuda(out, buf);
	print_extents(out, buf, extents);
}

static void json_extents(struct pb_json *json, const struct extents *extents)
{
	pb_json_string(json, "device", extents->device);
	pb_json_string(json, "extents_refusal",
		       extents->table.error ? extents->table.message : NULL);
	if (extents->table.error) {
		pb_json_null(json, "extents");
		return;
	}
	pb_json_array(json, "extents");
	for (size_t i = 0; i < extents->count; i++) {
		pb_json_object(json, NULL);
		pb_json_address(json, "address", extents->table.ranges[i].physical.address);
		pb_json_uint(json, "size", extents->table.ranges[i].physical.size);
		pb_json_end_object(json);
	}
	pb_json_end_array(json);
}

static void json_info(struct pb_json *json, const char *spec, const struct physbuf *buf,
		      const struct extents *extents)
{
	int pins = pb_registration_pins(buf);

	pb_json_object(json, NULL);
	pb_json_string(json, "spec", spec);
	pb_json_string(json, "source", physbuf_source(buf));
	pb_json_uint(json, "size", physbuf_size(buf));
	pb_json_uint(json, "held_size", physbuf_held_size(buf));
	pb_json_uint(json, "page_size", physbuf_page_size(buf));
	pb_json_string(json, "cache", pb_cache_name(physbuf_cache_type(buf)));
	pb_json_string(json, "cache_evidence", physbuf_cache_evidence(buf));
	pb_json_index(json, "node", physbuf_node(buf));
	pb_json_index(json, "gpu", pb_buffer_gpu(buf));
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		pb_json_bool(json, flags[i].key, physbuf_flags(buf) & flags[i].flag);
	pb_json_string(json, "cuda", pb_cuda_state_name(physbuf_cuda_state(buf)));
	pb_json_string(json, "cuda_refusal", pb_buffer_cuda_error(buf));
	if (pins < 0)
		pb_json_null(json, "cuda_pins");
	else
		pb_json_bool(json, "cuda_pins", pins);
	json_extents(json, extents);
	pb_json_end_object(json);
}

int pb_cli_info(int argc, char **argv)
{
	struct extents extents = { 0 };
	bool all = false;
	const struct pb_option options[] = {
		{ "device", .value = &extents.device },
		{ "all", .flag = &all },
		{ 0 },
	};
	int ret = pb_cli_parse(argc, argv, options, 1);
	struct pb_json out = { 0 };
	struct physbuf *buf;
	struct pb_spec spec;

	if (!ret)
		return pb_cli_usage("a spec is needed, such as 1G, huge:1G or reserved");
	if (ret < 0 || !pb_cli_spec(&spec, argv[1]))
		return PB_EXIT_USAGE;
	ret = pb_buffer_open(&buf, &spec);
	if (ret)
		return pb_cli_fail(ret);

	/* A script that got only some of the extents might not notice. */
	extents.shown = all || pb_cli.json ? SIZE_MAX : EXTENTS_SHOWN;
	ret = find_extents(&extents, buf);
	if (!ret && pb_cli.json)
		json_info(&out, argv[1], buf, &extents);
	else if (!ret)
		print_info(&out.text, argv[1], buf, &extents);
	pb_extent_table_free(&extents.table);
	physbuf_close(buf);
	return ret ? pb_cli_fail(ret) : pb_cli_print(&out.text, PB_EXIT_OK);
}
