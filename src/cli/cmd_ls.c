/* SPDX-License-Identifier: MIT */
/* physbuf ls */

#include "cli/cli.h"

#define HEADINGS "%-20s %-10s %10s  %-10s %s\n"

/* In the text, another user's name is "USER/NAME". */
static void out_first_columns(struct pb_out *out, const char *name, uid_t owner, uint64_t size)
{
	size_t start = out->text.length;

	out_string(out, "owner", PB_USER(owner), owner == geteuid() ? NULL : "{}/");
	out_string(out, "name", name, "{}");
	out_text(out, "%*s %-10s", 20 - (int)MIN(out->text.length - start, 20), "", PB_USER(owner));
	out_size(out, "size", size, " {10}");
}

static int out_buffer(const struct physbuf_named_info *buffer, void *context)
{
	struct pb_out *out = context;

	if (!out->text.length)
		out_text(out, HEADINGS, "BUFFER", "OWNER", "SIZE", "STATE", "PAGES");
	out_object(out, NULL);
	out_first_columns(out, buffer->name, buffer->owner, buffer->size);
	out_bool(out, "in_use", buffer->in_use, "  in use    |  idle      ");
	out_size(out, "page_size", buffer->page_size, " {}\n");
	out_end(out);
	return 0;
}

static void out_summary(struct pb_out *out, const struct physbuf_ring_info *ring)
{
	struct physbuf_ring_details details;

	out_first_columns(out, ring->name, ring->owner, ring->size);
	out_text(out, "  %-10s %-7d %s, pid %d", pb_state_names[ring->state],
		 (int)ring->reader_count, pb_writer_names[ring->writer], ring->writer_pid);
	out_text(out, "%s%s\n", ring->lead_exceeded ? "; lead exceeded" : "",
		 ring->estimated ? "; estimated loss" : "");
	physbuf_ring_describe(ring, &details);
	out_header(out, details.header);
	physbuf_header_free(details.header);
	for (size_t i = 0; i < ring->reader_count; i++) {
		if (!i)
			out_label(out, "readers");
		out_text(out, "%s%s (pid %d)", i ? ", " : "", details.commands[i],
			 ring->readers[i].pid);
	}
	out_label_end(out);
}

/* The JSON says as much as top's does, and the text is only a summary. */
static void out_rings(struct pb_out *out, const struct pb_ring_list *list)
{
	if (list->count)
		out_text(out, "%s" HEADINGS, out->text.length ? "\n" : "", "RING", "OWNER", "SIZE",
			 "STATE", "READERS WRITER");
	for (size_t i = 0; i < list->count; i++) {
		if (pb_cli.json)
			out_ring(out, &list->rings[i], -1);
		else
			out_summary(out, &list->rings[i]);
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
