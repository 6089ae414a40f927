// SPDX-License-Identifier: MIT
#include "cli/ring_list.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ring/ring.h"

static const char *const writer_names[] = { "cpu", "card", "watched" };

static int append(const struct physbuf_ring_info *info, void *context)
{
	struct pb_ring_list *list = context;
	struct physbuf_ring_info *rings =
		reallocarray(list->rings, list->count + 1, sizeof(*rings));

	if (!rings)
		return pb_fail(-ENOMEM, "out of memory for the list of rings");
	rings[list->count++] = *info;
	list->rings = rings;
	return 0;
}

static int compare(const void *left, const void *right)
{
	const struct physbuf_ring_info *a = left, *b = right;

	return (a->owner > b->owner) - (a->owner < b->owner) ?: strcmp(a->name, b->name);
}

int pb_ring_list_read(struct pb_ring_list *list, const char *name)
{
	struct physbuf_ring_info info;
	int ret;

	*list = (struct pb_ring_list){ 0 };
	if (name)
		ret = pb_ring_status_by_name(name, &info) ?: append(&info, list);
	else
		ret = physbuf_ring_list(append, list);
	list->time_ns = pb_now_ns();
	if (list->count)
		qsort(list->rings, list->count, sizeof(info), compare);
	return ret;
}

const char *pb_ring_state_name(const struct physbuf_ring_info *ring)
{
	static const char *const names[] = { "running", "finished", "abandoned", "replaced" };

	return names[ring->state];
}

const char *pb_reader_mode_name(const struct physbuf_reader_info *reader)
{
	return reader->mode == PHYSBUF_READER_HOLDS ? "holding" : "lossy";
}

struct pb_name_text pb_ring_writer_text(const struct physbuf_ring_info *ring)
{
	struct pb_name_text result;

	if (ring->writer_pid)
		snprintf(result.text, sizeof(result.text), "%s, pid %d", writer_names[ring->writer],
			 ring->writer_pid);
	else
		snprintf(result.text, sizeof(result.text), "%s", writer_names[ring->writer]);
	return result;
}

struct pb_name_text pb_owned_name(uid_t owner, const char *name)
{
	struct pb_name_text result;
	bool own = owner == geteuid();

	snprintf(result.text, sizeof(result.text), "%s%s%.*s", own ? "" : PB_USER(owner),
		 own ? "" : "/", PB_NAME_MAX, name);
	return result;
}

struct pb_name_text pb_replay_buffer_name(const char *ring)
{
	struct pb_name_text result;

	snprintf(result.text, sizeof(result.text), "%s.replay", ring);
	return result;
}

void pb_ring_json(struct pb_json *json, const struct physbuf_ring_info *ring)
{
	pb_json_string(json, "name", ring->name);
	pb_json_string(json, "owner", PB_USER(ring->owner));
	pb_json_uint(json, "size", ring->size);
	pb_json_string(json, "state", pb_ring_state_name(ring));
	pb_json_string(json, "writer", writer_names[ring->writer]);
	pb_json_index(json, "pid", ring->writer_pid ?: -1);
	pb_json_uint(json, "position", ring->position);
	pb_json_uint_unless(json, "frames", ring->frame_records ? ring->frames : UINT64_MAX,
			    UINT64_MAX);
	pb_json_uint(json, "missing", ring->missing);

	pb_json_array(json, "readers");
	for (size_t i = 0; i < ring->reader_count; i++) {
		const struct physbuf_reader_info *reader = &ring->readers[i];

		pb_json_object(json, NULL);
		pb_json_index(json, "pid", reader->pid ?: -1);
		pb_json_string(json, "mode", pb_reader_mode_name(reader));
		pb_json_uint(json, "position", reader->position);
		pb_json_uint(json, "lag", reader->lag);
		pb_json_uint_unless(json, "lost", reader->pid ? reader->lost : UINT64_MAX,
				    UINT64_MAX);
		pb_json_end_object(json);
	}
	pb_json_end_array(json);
}
