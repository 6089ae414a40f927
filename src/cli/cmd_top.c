/* SPDX-License-Identifier: MIT */
/* physbuf top. It opens no reader, so it holds nothing back. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/ring_list.h"
#include "stream/stop.h"

#define FIRST_INTERVAL_NS 250000000
#define INTERVAL_NS 1000000000
#define BAR_WIDTH 30
#define CLEAR_SCREEN "\033[H\033[J"

struct sample {
	struct pb_ring_list before, now;
};

/* Bytes a second; 0 for a ring that is new since the last sample. */
static double throughput(const struct sample *sample, const struct physbuf_ring_info *ring)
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

static void add_json(struct pb_json *out, const struct sample *sample)
{
	pb_json_object(out, NULL);
	pb_json_array(out, "rings");
	for (size_t i = 0; i < sample->now.count; i++) {
		double rate = throughput(sample, &sample->now.rings[i]);

		pb_json_object(out, NULL);
		pb_ring_json(out, &sample->now.rings[i]);
		pb_json_uint(out, "bytes_per_second", (uint64_t)MIN(rate, (double)INT64_MAX));
		pb_json_end_object(out);
	}
	pb_json_end_array(out);
	pb_json_end_object(out);
}

/* A full bar means that the writer has to wait, or that it overwrites what is unread. */
static void add_reader(struct pb_strbuf *out, const struct physbuf_reader_info *reader,
		       uint64_t usable)
{
	double share = (double)MIN(reader->lag, usable) / (double)usable;
	int filled = (int)(share * BAR_WIDTH + 0.5);
	char bar[BAR_WIDTH + 1] = "", pid[16] = "unknown";

	memset(bar, '#', (size_t)filled);
	if (reader->pid)
		snprintf(pid, sizeof(pid), "%d", reader->pid);
	pb_strbuf_addf(out, "  %-8s %-8s [%-*s] %3.0f%% %10s %10s\n", pid,
		       pb_reader_mode_name(reader), BAR_WIDTH, bar, 100 * share,
		       PB_SIZE(reader->lag), reader->pid ? PB_SIZE(reader->lost) : "unknown");
}

static void add_ring(struct pb_strbuf *out, const struct physbuf_ring_info *ring, double rate)
{
	pb_strbuf_addf(out, "%s: %s, %s, in a ring of %s; writer: %s\n",
		       PB_OWNED_NAME(ring->owner, ring->name), pb_ring_state_name(ring),
		       PB_BANDWIDTH(rate), PB_SIZE(ring->size), pb_ring_writer_text(ring).text);
	pb_strbuf_addf(out, "  %s published", PB_SIZE(ring->position));
	if (ring->frame_records)
		pb_strbuf_addf(out, " in %" PRIu64 " frames; %s dropped by the device",
			       ring->frames, PB_SIZE(ring->missing));
	if (!ring->reader_count) {
		pb_strbuf_addf(out, "\n  no readers\n");
		return;
	}
	pb_strbuf_addf(out, "\n  %-8s %-8s %-*s %10s %10s\n", "PID", "READER", BAR_WIDTH + 7,
		       "UNREAD PART OF THE RING", "LAG", "LOST");
	for (size_t i = 0; i < ring->reader_count; i++)
		add_reader(out, &ring->readers[i], MAX(ring->size - ring->lead, 1));
}

static int print_sample(const struct sample *sample, bool live)
{
	const char *terminal = getenv("TERM");
	struct pb_json out = { 0 };

	if (pb_cli.json) {
		add_json(&out, sample);
		return pb_cli_print(&out.text, PB_EXIT_OK);
	}
	if (live)
		pb_strbuf_addf(&out.text, "%s",
			       terminal && strcmp(terminal, "dumb") != 0 ? CLEAR_SCREEN : "\n");
	for (size_t i = 0; i < sample->now.count; i++) {
		pb_strbuf_addf(&out.text, "%s", i ? "\n" : "");
		add_ring(&out.text, &sample->now.rings[i],
			 throughput(sample, &sample->now.rings[i]));
	}
	if (!sample->now.count)
		pb_strbuf_addf(&out.text, "no rings\n");
	return pb_cli_print(&out.text, PB_EXIT_OK);
}

/* A ring that goes away is shown again when its writer is restarted. */
static int watch(struct sample *sample, const char *name, bool live)
{
	int status = PB_EXIT_OK, ret = pb_ring_list_read(&sample->now, name);

	for (uint64_t interval = FIRST_INTERVAL_NS; !ret; interval = INTERVAL_NS) {
		if (!pb_stop_sleep_until(sample->now.time_ns + interval))
			break;
		free(sample->before.rings);
		sample->before = sample->now;
		ret = pb_ring_list_read(&sample->now, name);
		if (ret == -ENOENT && live)
			ret = 0;
		if (!ret)
			status = print_sample(sample, live);
		if (status || !live || fflush(stdout))
			break;
	}
	return ret ? pb_cli_fail(ret) : status;
}

int pb_cli_top(int argc, char **argv)
{
	bool live = !pb_cli.json && isatty(STDOUT_FILENO);
	struct sample sample = { 0 };
	int status, ret = pb_cli_parse(argc, argv, (const struct pb_option[]){ { 0 } }, 1);

	if (ret < 0 || (argv[1] && !pb_cli_owned_name(argv[1])))
		return PB_EXIT_USAGE;
	ret = live ? pb_stop_catch(true) : 0;
	status = ret ? pb_cli_fail(ret) : watch(&sample, argv[1], live);
	free(sample.before.rings);
	free(sample.now.rings);
	return status;
}
