/* SPDX-License-Identifier: MIT */
/* physbuf info: the properties and extents of a buffer. */
#include "buffer/buffer.h"
#include "cli/cli.h"
#include "cli/out_facts.h"
#include "explain/explain.h"

#define EXTENTS_SHOWN 8

static const char *device; /* NULL for physical addresses */
static bool all;

/* @table gets the extents, or why there are none. */
static int find_extents(struct pb_extent_table *table, struct physbuf *buf)
{
	struct physbuf_extent extent;

	for (size_t offset = 0; offset < physbuf_size(buf); offset += (size_t)extent.size) {
		int ret = device ? physbuf_bus_extent(buf, device, offset, &extent) :
				   physbuf_physical_extent(buf, offset, &extent);

		/* Physical addresses are optional, but bus addresses were asked for. */
		if (ret)
			return device ? ret : pb_extent_table_set_error(table, ret);
		ret = pb_extent_table_add(table, extent.address, extent.size);
		if (ret)
			return ret;
	}
	return 0;
}

static void out_extents(struct pb_out *out, const struct physbuf *buf,
			const struct pb_extent_table *table)
{
	/* A script that got only some of the extents might not notice. */
	size_t shown = all || pb_cli.json ? table->count : MIN(table->count, EXTENTS_SHOWN);

	out_string(out, "extents_refusal", table->error ? table->message : NULL,
		   "extents\tunknown: {}");
	if (!table->error)
		out_text(out, "%zu, ", table->count);
	out_string(out, "device", device, table->error ? NULL : "as seen by {}|physical");
	if (table->error) {
		out_string(out, "extents", NULL, NULL);
		return;
	}
	if (buf->mem.allocated && !buf->mem.fixed)
		out_text(out, "; they are valid only while the buffer is open");

	out_array(out, "extents");
	for (size_t i = 0; i < shown; i++) {
		out_object(out, NULL);
		out_address(out, "address", table->ranges[i].physical.address, "\t{}");
		out_size(out, "size", table->ranges[i].physical.size, "  {}");
		out_end(out);
	}
	out_end(out);
	if (shown < table->count)
		out_text(out, "\tand %zu more, which --all lists", table->count - shown);
}

static void out_cuda(struct pb_out *out, const struct physbuf *buf)
{
	enum physbuf_cuda state = physbuf_cuda_state(buf);
	int pins = pb_registration_pins(buf);

	out_index(out, "gpu", physbuf_gpu(buf), "CUDA\tmemory of GPU {}");
	out_string(out, "cuda", pb_cuda_state_name(state),
		   state == PHYSBUF_CUDA_DEVICE ? NULL : "{}");
	if (state == PHYSBUF_CUDA_UNTRIED)
		out_text(out, "; add \",cuda=on\" to try registering it");
	out_string(out, "cuda_refusal", *buf->cuda.error ? buf->cuda.error : NULL, ": {}");
	if (pins < 0)
		out_string(out, "cuda_pins", NULL, NULL);
	else
		out_bool(out, "cuda_pins", pins,
			 "\t|this GPU uses the host's page tables, so registration does not pin "
			 "the pages");
}

static void out_properties(struct pb_out *out, const struct physbuf *buf)
{
	unsigned int flags = physbuf_flags(buf);

	out_string(out, "source", physbuf_source(buf), "source\t{}");
	out_size(out, "size", physbuf_size(buf), "size\t{}");
	out_text(out, " (%zu bytes)", physbuf_size(buf));
	out_string(out, "cache", pb_cache_name(physbuf_cache_type(buf)), "cache\t{}");
	out_string(out, "cache_evidence", physbuf_cache_evidence(buf), ": {}");
	out_size(out, "page_size", physbuf_page_size(buf), "pages\t{} each");
	out_size(out, "held_size", physbuf_held_size(buf), ", {} held");
	out_index(out, "node", physbuf_node(buf), "node\t{}|unknown");
	out_bool(out, "readonly", flags & PHYSBUF_READONLY, "flags\tread-only|writable");
	out_bool(out, "locked", flags & PHYSBUF_LOCKED, ", locked|, not locked");
	out_bool(out, "stable", flags & PHYSBUF_STABLE,
		 ", stable addresses|, addresses may change");
	out_bool(out, "needs_sync", flags & PHYSBUF_NEEDS_SYNC, ", needs sync|, needs no sync");
	out_bool(out, "direct_io", flags & PHYSBUF_DIRECT_IO, ", O_DIRECT works|, no O_DIRECT");
}

/* @error is that of the search for bus addresses. Its message gets the same facts. */
static int out_device(struct pb_out *out, int error)
{
	struct pb_saved_error cause;
	struct pb_pci_device pci;
	enum pb_answer bus_master;
	int ret;

	if (!device) {
		out_string(out, "driver", NULL, NULL);
		out_string(out, "bus_master", NULL, NULL);
		return error;
	}
	pb_error_save(&cause);
	ret = pb_pci_read(&pci, PB_LIVE, device);
	if (ret)
		return ret;
	bus_master = pb_pci_bus_master(PB_LIVE, PB_PCI_DEVICES, pci.name);
	if (error)
		return pb_fail(error, "%s (%s%s) has no address for this buffer: %s", pci.name,
			       pb_pci_driver(&pci),
			       bus_master == PB_NO ? "; bus mastering is off" : "", cause.message);

	out_text(out, "device\t%s: ", pci.name);
	out_card_state(out, pci.driver, bus_master);
	if (bus_master == PB_NO)
		out_text(out, ", so it can do no DMA until a program calls physbuf_device_map()");
	return 0;
}

static int run(struct pb_out *out, char **operands)
{
	struct pb_extent_table table = { 0 };
	struct physbuf *buf;
	struct pb_spec spec;
	int ret;

	if (!pb_cli_spec(&spec, operands[0]))
		return PB_EXIT_USAGE;
	spec.inspect = true;
	ret = pb_buffer_open(&buf, &spec);
	if (ret)
		return ret;
	ret = find_extents(&table, buf);
	out_string(out, "spec", operands[0], "{}\n");
	out_properties(out, buf);
	out_cuda(out, buf);
	ret = out_device(out, ret);
	out_extents(out, buf, &table);
	pb_extent_table_free(&table);
	physbuf_close(buf);
	return ret;
}

static const struct pb_option options[] = {
	{ "device", "PCI", "Show this device's bus addresses, driver and bus mastering",
	  .value = &device },
	{ "all", NULL, "List every extent, not only the first 8", .flag = &all },
	{ 0 },
};

const struct pb_verb pb_verb_info = {
	.name = "info",
	.operands = "SPEC",
	.missing = "a spec is needed, such as 1G, huge:1G or reserved",
	.summary = "Open a buffer and show its properties",
	.description =
		"Open a buffer and show its source, size, cache type, pages, node, extents and\n"
		"CUDA registration mode. Its contents are not changed.\n",
	.examples = "  physbuf info 1G\n"
		    "  sudo physbuf info reserved --device 0000:17:00.0\n"
		    "  physbuf info huge:1G,cuda=on --json\n",
	.options = options,
	.run = run,
};
