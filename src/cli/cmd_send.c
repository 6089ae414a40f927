/* SPDX-License-Identifier: MIT */
/* physbuf send: the pump from a ring to receivers on other machines. */
#include "cli/cli.h"
#include "stream/network/network.h"

#define DEFAULT UINT64_MAX

static struct pb_send job = {
	.pump = { .output = { .sink = &pb_network_sink, .warn = pb_cli_warn },
		  .progress = pb_cli_progress },
	.net.warn = pb_cli_warn,
	.receivers = DEFAULT,
};
static struct pb_strbuf allow;

static int check_options(void)
{
	if (!pb_cli_owned_name(job.pump.ring) || !pb_cli_network(&job.net))
		return PB_EXIT_USAGE;
	if (job.net.clear && !allow.length)
		return pb_cli_usage("--clear would let anyone read the stream; add the receivers' "
				    "addresses, as in --allow 10.0.0.0/24");
	if (allow.length && strncmp(job.net.address, "tcp", 3) != 0)
		return pb_cli_usage("--allow is only for a tcp:// address");
	if (job.block && !job.scatter)
		return pb_cli_usage("--block is only for --scatter");
	if (job.block > PB_NET_FRAME_MAX)
		return pb_cli_usage("--block is at most %s", PB_SIZE(PB_NET_FRAME_MAX));
	if (job.receivers == DEFAULT)
		job.receivers = job.scatter ?: 1;
	job.allow = allow.data;
	return pb_strbuf_check(&allow);
}

static int run(struct pb_out *out, char **operands)
{
	struct pb_pump_out *pump = &job.pump;
	int ret;

	pump->ring = operands[0];
	job.net.address = operands[1];
	ret = check_options() ?: pb_pump_out(pump);
	pb_cli_progress_end();
	if (ret)
		return ret;

	out_throughput(out, "sent", job.sent, pb_seconds_since(pump->start_ns));
	out_size(out, "lost", pump->lost, NULL);
	out_size(out, "unsent", job.unsent, NULL);
	out_bool(out, "writer_died", pump->writer_died, NULL);
	if (pump->lost)
		pb_cli_warn("%" PRIu64 " bytes were lost before they could be sent, and receivers "
			    "count them; unless the device dropped them, use a faster link or a "
			    "larger ring",
			    pump->lost);
	report_tracker(pump);
	if (job.unsent)
		pb_cli_warn("%" PRIu64 " bytes went to no receiver, as none was there or could "
			    "take them",
			    job.unsent);
	if (job.is_unconfirmed)
		pb_cli_warn(
			"a receiver did not acknowledge the last bytes that it was sent, so they "
			"may not have arrived; see its own report");
	if (!out_header_faults(out, pump) || pump->lost || job.unsent || job.is_unconfirmed ||
	    pump->writer_died)
		return PB_EXIT_FAILED;
	return PB_EXIT_OK;
}

static const struct pb_option options[] = {
	{ "wait", NULL, "Wait until the ring exists and has a living writer",
	  .flag = &job.pump.wait },
	{ "oldest", NULL, "Start at the oldest data in the ring, not at the newest",
	  .flag = &job.pump.oldest },
	{ "lossy", NULL, "Never delay the writer; lose data instead", .flag = &job.pump.lossy },
	{ "receivers", "N", "Wait for N receivers first, not for one, or one for each part",
	  .number = &job.receivers, .max = PB_NET_RECEIVERS_MAX },
	{ "scatter", "N", "Give block or frame k only to part k mod N", .number = &job.scatter,
	  .min = 1, .max = PB_NET_PARTS_MAX },
	{ "block", "SIZE", "The blocks to scatter, for a ring without frames", .size = &job.block },
	{ "key", "FILE", "Use this key, not ~/.config/physbuf/key", .value = &job.net.key },
	{ "clear", NULL, "Use no key and no encryption; needs --allow", .flag = &job.net.clear },
	{ "allow", "PREFIX", "Admit only these addresses; may be repeated", .lines = &allow },
	{ 0 },
};

const struct pb_verb pb_verb_send = {
	.name = "send",
	.operands = "RING ADDRESS",
	.missing = "RING and ADDRESS are both needed, as in \"send adc tcp://10.0.0.1:5555\"",
	.summary = "Offer a ring's stream to other machines",
	.description =
		"Listen at ADDRESS, and send the ring's stream to each \"physbuf receive\" that\n"
		"connects, until it ends or until Ctrl-C. It is encrypted, and only holders of\n"
		"the key get it. The first send creates the key.\n",
	.examples = "  physbuf send adc tcp://10.0.0.1:5555\n"
		    "  physbuf send --scatter 4 --block 1M adc tcp://10.0.0.1:5555\n"
		    "  physbuf send --clear --allow 10.0.0.0/24 adc tcp://10.0.0.1:5555\n",
	.notes = "The exit status is 1 if anything was lost or may have reached no receiver, or\n"
		 "if the writer died. See physbuf-network(7).\n",
	.options = options,
	.run = run,
};
