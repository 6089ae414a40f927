/* SPDX-License-Identifier: MIT */
/* physbuf ls */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/ring_list.h"
#include "source/pages/pages.h"

#define COLUMNS "%-20s %-10s %10s  %-10s"

static int add_buffer(const struct pb_named_info *buffer, void *context)
{
	struct pb_json *out = context;

	if (pb_cli.json) {
		pb_json_object(out, NULL);
		pb_json_string(out, "name", buffer->name);
		pb_json_string(out, "owner", PB_USER(buffer->owner));
		pb_json_uint(out, "size", buffer->size);
		pb_json_uint(out, "page_size", buffer->page_size);
		pb_json_bool(out, "in_use", buffer->in_use);
		pb_json_end_object(out);
		return 0;
	}
	if (!out->text.length)
		pb_strbuf_addf(&out->text, COLUMNS " %s\n", "BUFFER", "OWNER", "SIZE", "STATE",
			       "PAGES");
	pb_strbuf_addf(&out->text, COLUMNS " %s\n", PB_OWNED_NAME(buffer->owner, buffer->name),
		       PB_USER(buffer->owner), PB_SIZE(buffer->size),
		       buffer->in_use ? "in use" : "idle", PB_SIZE(buffer->page_size));
	return 0;
}

static int add_json(struct pb_json *out, const struct pb_ring_list *list)
{
	int ret;

	pb_json_object(out, NULL);
	pb_json_array(out, "buffers");
	ret = pb_named_list(add_buffer, out);
	pb_json_end_array(out);
	pb_json_array(out, "rings");
	for (size_t i = 0; i < list->count; i++) {
		pb_json_object(out, NULL);
		pb_ring_json(out, &list->rings[i]);
		pb_json_end_object(out);
	}
	pb_json_end_array(out);
	pb_json_end_object(out);
	return ret;
}

static int add_tables(struct pb_json *out, const struct pb_ring_list *list)
{
	int ret = pb_named_list(add_buffer, out);

	if (list->count)
		pb_strbuf_addf(&out->text, "%s" COLUMNS " %-7s %s\n", out->text.length ? "\n" : "",
			       "RING", "OWNER", "SIZE", "STATE", "READERS", "WRITER");
	for (size_t i = 0; i < list->count; i++) {
		const struct physbuf_ring_info *ring = &list->rings[i];

		pb_strbuf_addf(&out->text, COLUMNS " %-7" PRIu64 " %s\n",
			       PB_OWNED_NAME(ring->owner, ring->name), PB_USER(ring->owner),
			       PB_SIZE(ring->size), pb_ring_state_name(ring), ring->reader_count,
			       pb_ring_writer_text(ring).text);
	}
	return ret;
}

int pb_cli_ls(int argc, char **argv)
{
	struct pb_ring_list list;
	struct pb_json out = { 0 };
	int ret;

	if (pb_cli_parse(argc, argv, (const struct pb_option[]){ { 0 } }, 0) < 0)
		return PB_EXIT_USAGE;
	ret = pb_ring_list_read(&list, NULL);
	if (!ret)
		ret = pb_cli.json ? add_json(&out, &list) : add_tables(&out, &list);
	free(list.rings);
	if (!ret)
		return pb_cli_print(&out.text, PB_EXIT_OK);
	pb_strbuf_free(&out.text);
	return pb_cli_fail(ret);
}
