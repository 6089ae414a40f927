/* SPDX-License-Identifier: MIT */
/* What ls and top share: a snapshot of the rings, and the description of one. */
#include <stdlib.h>

#include "cli/cli.h"
#include "ring/ring.h"

#define BAR_WIDTH 30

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
		ret = physbuf_ring_stat(name, &info) ?: append(&info, list);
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

struct pb_name_text pb_ring_writer_text(const struct physbuf_ring_info *ring)
{
	struct pb_name_text result;

	snprintf(result.text, sizeof(result.text), "%s, pid %d", writer_names[ring->writer],
		 ring->writer_pid);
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

/* A full bar means that the writer has to wait, or that it overwrites what is unread. */
static void out_reader(struct pb_out *out, const struct physbuf_reader_info *reader,
		       uint64_t usable)
{
	double share = (double)MIN(reader->lag, usable) / (double)usable;
	char bar[BAR_WIDTH + 1] = "";

	memset(bar, '#', (size_t)(share * BAR_WIDTH + 0.5));
	out_object(out, NULL);
	out_index(out, "pid", reader->pid, "  {-8}");
	out_string(out, "mode", reader->mode == PHYSBUF_READER_HOLDS ? "holding" : "lossy",
		   " {-8}");
	out_text(out, " [%-*s] %3.0f%%", BAR_WIDTH, bar, 100 * share);
	out_uint(out, "position", reader->position, NULL);
	out_size(out, "lag", reader->lag, " {10}");
	out_size(out, "lost", reader->lost, " {10}\n");
	out_end(out);
}

void out_ring(struct pb_out *out, const struct physbuf_ring_info *ring, double rate)
{
	out_object(out, NULL);
	out_string(out, "owner", PB_USER(ring->owner), ring->owner == geteuid() ? NULL : "{}/");
	out_string(out, "name", ring->name, "{}");
	out_string(out, "state", pb_ring_state_name(ring), ": {}");
	if (rate >= 0)
		out_bandwidth(out, "bytes_per_second", rate, ", {}");
	out_size(out, "size", ring->size, ", in a ring of {}");
	out_string(out, "writer", writer_names[ring->writer], "; writer: {}");
	out_index(out, "pid", ring->writer_pid, ", pid {}\n");
	out_size(out, "position", ring->position, "  {} published");
	out_uint(out, "frames", ring->frame_records ? ring->frames : OUT_NULL, " in {} frames");
	out_size(out, "missing", ring->missing,
		 ring->frame_records ? "; {} dropped by the device" : NULL);

	if (ring->reader_count)
		out_text(out, "\n  %-8s %-8s %-*s %10s %10s\n", "PID", "READER", BAR_WIDTH + 7,
			 "UNREAD PART OF THE RING", "LAG", "LOST");
	else
		out_text(out, "\n  no readers\n");
	out_array(out, "readers");
	for (size_t i = 0; i < ring->reader_count; i++)
		out_reader(out, &ring->readers[i], MAX(ring->size - ring->lead, 1));
	out_end(out);
	out_end(out);
}
