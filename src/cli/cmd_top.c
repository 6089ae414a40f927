/* SPDX-License-Identifier: MIT */
/* physbuf top. It opens no reader, so it holds nothing back. */

#include "cli/cli.h"
#include "stream/pump.h"
#include "stream/stop.h"

#define FIRST_INTERVAL_NS 250000000
#define INTERVAL_NS 1000000000
#define CLEAR_SCREEN "\033[H\033[J"
#define BAR_WIDTH 20
#define KEYS_SHOWN 16
#define TEXT_SHOWN 40

const char *const pb_state_names[] = { "running", "finished", "abandoned", "replaced" };
const char *const pb_writer_names[] = { "cpu", "card", "watched" };

struct sample {
	struct pb_ring_list before, now;
};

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

/* A full bar means that the writer has to wait, or that it overwrites what is unread. */
static void out_reader(struct pb_out *out, const struct physbuf_reader_info *reader,
		       const char *command, uint64_t usable)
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
	out_size(out, "lost", reader->lost, " {10}");
	out_string(out, "command", *command ? command : NULL, "  {}\n|\n");
	out_end(out);
}

/* The text has one line that wraps, without the long values, which would fill the screen. */
void out_header(struct pb_out *out, const struct physbuf_header *header)
{
	if (!header) {
		out_string(out, "header", NULL, NULL);
		return;
	}
	out_object(out, "header");
	for (size_t i = 0; i < header->count; i++) {
		const struct physbuf_header_entry *entry = &header->entries[i];

		out_string(out, entry->key, entry->value, NULL);
		if (!i)
			out_label(out, "header");
		if (i < KEYS_SHOWN)
			out_text(out, "%s%.*s=%.*s%s", i ? " " : "", TEXT_SHOWN, entry->key,
				 TEXT_SHOWN, entry->value,
				 strlen(entry->value) > TEXT_SHOWN ? "..." : "");
		else if (i == KEYS_SHOWN)
			out_text(out, " and %zu more", header->count - i);
	}
	out_end(out);
	out_label_end(out);
}

void out_ring(struct pb_out *out, const struct physbuf_ring_info *ring, double throughput)
{
	struct physbuf_ring_details details;

	/* If the ring has just gone, they are empty. */
	physbuf_ring_describe(ring, &details);
	out_object(out, NULL);
	out_string(out, "owner", PB_USER(ring->owner), ring->owner == geteuid() ? NULL : "{}/");
	out_string(out, "name", ring->name, "{}");
	out_string(out, "state", pb_state_names[ring->state], ": {}");
	if (throughput >= 0)
		out_bandwidth(out, "bytes_per_second", throughput, ", {}");
	out_size(out, "size", ring->size, ", in a ring of {}");
	out_string(out, "writer", pb_writer_names[ring->writer], "; writer: {}");
	out_index(out, "pid", ring->writer_pid, ", pid {}\n");
	out_header(out, details.header);
	physbuf_header_free(details.header);
	out_size(out, "position", ring->position, "  {} published");
	out_uint(out, "frames", ring->frame_records ? ring->frames : OUT_NULL, " in {} frames");
	out_size(out, "missing", ring->missing,
		 ring->frame_records || ring->missing ? "; {} dropped by the device" : NULL);
	out_size(out, "estimated", ring->estimated, ring->estimated ? " ({} estimated)" : NULL);
	out_uint(out, "lead_exceeded", ring->lead_exceeded,
		 ring->lead_exceeded ? "\n  lead exceeded in {} of the publishes" : NULL);
	if (ring->lead_exceeded)
		out_text(out, ": data was lost; declare more than %s", PB_SIZE(ring->lead));
	if (ring->lead_exceeded && pb_may_be_tracked(ring))
		out_text(out,
			 "\n  if the writer tracks a counter, check its wrap= and rate= first");
	else if (ring->estimated && pb_may_be_tracked(ring))
		out_text(out, "\n  if the writer tracks a counter, its rate= may be too high for "
			      "this ring");

	if (ring->reader_count)
		out_text(out, "\n  %-8s %-8s %-*s %10s %10s  %s\n", "PID", "READER", BAR_WIDTH + 7,
			 "UNREAD PART OF THE RING", "LAG", "LOST", "COMMAND");
	else
		out_text(out, "\n  no readers\n");
	out_array(out, "readers");
	for (size_t i = 0; i < ring->reader_count; i++)
		out_reader(out, &ring->readers[i], details.commands[i],
			   MAX(ring->size - ring->lead, 1));
	out_end(out);
	out_end(out);
}

/* Bytes a second; 0 for a ring that is new since the last sample. */
static double measure(const struct sample *sample, const struct physbuf_ring_info *ring)
{
	for (size_t i = 0; i < sample->before.count; i++) {
		const struct physbuf_ring_info *old = &sample->before.rings[i];

		if (old->owner == ring->owner && !strcmp(old->name, ring->name) &&
		    old->writer_pid == ring->writer_pid && old->position <= ring->position)
			return (double)(ring->position - old->position) * 1e9 /
			       (double)(sample->now.time_ns - sample->before.time_ns);
	}
	return 0;
}

static int print_sample(struct pb_out *out, const struct sample *sample, bool live)
{
	const char *terminal = getenv("TERM");

	if (live)
		out_text(out, "%s",
			 terminal && strcmp(terminal, "dumb") != 0 ? CLEAR_SCREEN : "\n");
	out_array(out, "rings");
	for (size_t i = 0; i < sample->now.count; i++) {
		out_text(out, "%s", i ? "\n" : "");
		out_ring(out, &sample->now.rings[i], measure(sample, &sample->now.rings[i]));
	}
	out_end(out);
	if (!sample->now.count)
		out_text(out, "no rings\n");
	return out_flush(out);
}

/* A ring that goes away is shown again when its writer is restarted. */
static int watch(struct pb_out *out, struct sample *sample, const char *name, bool live)
{
	int ret = pb_ring_list_read(&sample->now, name);

	for (uint64_t interval = FIRST_INTERVAL_NS; !ret; interval = INTERVAL_NS) {
		if (!pb_stop_sleep_until(sample->now.time_ns + interval))
			break;
		free(sample->before.rings);
		sample->before = sample->now;
		ret = pb_ring_list_read(&sample->now, name);
		if (!ret || (ret == -ENOENT && live))
			ret = print_sample(out, sample, live);
		if (!live || fflush(stdout))
			break;
	}
	return ret;
}

static int run(struct pb_out *out, char **operands)
{
	bool live = !pb_cli.json && isatty(STDOUT_FILENO);
	struct sample sample = { 0 };
	int ret;

	if (operands[0] && !pb_cli_owned_name(operands[0]))
		return PB_EXIT_USAGE;
	ret = live ? pb_stop_catch(true) : 0;
	ret = ret ?: watch(out, &sample, operands[0], live);
	free(sample.before.rings);
	free(sample.now.rings);
	return ret;
}

const struct pb_verb pb_verb_top = {
	.name = "top",
	.operands = "[RING]",
	.summary = "Watch a ring's throughput, and its readers' lag and loss",
	.description =
		"Show the throughput of RING, or of every ring, and each reader's lag and loss.\n"
		"It never delays a writer. It runs until interrupted on a terminal, and otherwise\n"
		"prints one sample.\n",
	.examples = "  physbuf top\n"
		    "  physbuf top root/adc --json\n",
	.run = run,
};
