/* SPDX-License-Identifier: MIT */
/* The options that the verbs which create a ring share. */

#include "cli/cli.h"
#include "stream/pump.h"

bool pb_cli_new_ring(struct pb_stream_ring *ring, const char *group, const struct pb_strbuf *header,
		     struct physbuf_header **overrides)
{
	gid_t id = 0;

	if (pb_check_name(ring->name) || (group && pb_parse_group(&id, group)) ||
	    pb_strbuf_check(header) || physbuf_header_parse(overrides, header->data)) {
		pb_cli_usage("%s", physbuf_error());
		return false;
	}
	if (group)
		snprintf(ring->group, sizeof(ring->group), ",group=%u", id);
	return !ring->memory ||
	       pb_cli_memory(ring->memory, &ring->is_new_memory, &ring->has_own_group);
}
