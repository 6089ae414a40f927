/* SPDX-License-Identifier: MIT */
/* physbuf ls */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"

#define COLUMNS "%-20s %-10s %10s  %-10s"

static int out_buffer(const struct physbuf_named_info *buffer, void *context)
{
	struct pb_out *out = context;

	if (!out->text.length)
		out_text(out, COLUMNS " %s\n", "BUFFER", "OWNER", "SIZE", "STATE", "PAGES");
	out_object(out, NULL);
	out_string(out, "name", buffer->name, NULL);
	out_text(out, "%-20s", PB_OWNED_NAME(buffer->owner, buffer->name));
	out_string(out, "owner", PB_USER(buffer->owner), " {-10}");
	out_size(out, "size", buffer->size, " {10}");
	out_bool(out, "in_use", buffer->in_use, "  in use    |  idle      ");
	out_size(out, "page_size", buffer->page_size, " {}\n");
	out_end(out);
	return 0;
}

/* The JSON says as much as top's does, and the text is only a summary. */
static void out_rings(struct pb_out *out, const struct pb_ring_list *list)
{
	if (list->count)
		out_text(out, "%s" COLUMNS " %-7s %s\n", out->text.length ? "\n" : "", "RING",
			 "OWNER", "SIZE", "STATE", "READERS", "WRITER");
	for (size_t i = 0; i < list->count; i++) {
		const struct physbuf_ring_info *ring = &list->rings[i];

		if (pb_cli.json)
			out_ring(out, ring, -1);
		else
			out_text(out, COLUMNS " %-7" PRIu64 " %s\n",
				 PB_OWNED_NAME(ring->owner, ring->name), PB_USER(ring->owner),
				 PB_SIZE(ring->size), pb_ring_state_name(ring), ring->reader_count,
				 pb_ring_writer_text(ring).text);
	}
}

static int run(struct pb_out *out, char **operands)
{
	struct pb_ring_list list;
	int ret = pb_ring_list_read(&list, NULL);

	(void)operands;
	out_array(out, "buffers");
	ret = ret ?: physbuf_list_all(out_buffer, out);
	out_end(out);
	out_array(out, "rings");
	out_rings(out, &list);
	out_end(out);
	free(list.rings);
	return ret;
}

const struct pb_verb pb_verb_ls = {
	.name = "ls",
	.summary = "List named buffers and rings",
	.description =
		"List the named buffers and the rings that you can read. Another user's have\n"
		"names of the form USER/NAME.\n",
	.examples = "  physbuf ls\n"
		    "  physbuf ls --json | jq -r '.rings[].name'\n",
	.run = run,
};
