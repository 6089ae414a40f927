/* SPDX-License-Identifier: MIT */
/* physbuf top. It opens no reader, so it holds nothing back. */
#include <stdlib.h>

#include "cli/cli.h"
#include "stream/stop.h"

#define FIRST_INTERVAL_NS 250000000
#define INTERVAL_NS 1000000000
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

static int print_sample(struct pb_out *out, const struct sample *sample, bool live)
{
	const char *terminal = getenv("TERM");

	if (live)
		out_text(out, "%s",
			 terminal && strcmp(terminal, "dumb") != 0 ? CLEAR_SCREEN : "\n");
	out_array(out, "rings");
	for (size_t i = 0; i < sample->now.count; i++) {
		out_text(out, "%s", i ? "\n" : "");
		out_ring(out, &sample->now.rings[i], throughput(sample, &sample->now.rings[i]));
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
