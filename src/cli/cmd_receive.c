/* SPDX-License-Identifier: MIT */
/* physbuf receive: the pump from a sender on another machine into a new ring. */
#include "cli/cli.h"
#include "stream/network/network.h"

static struct pb_receive job = {
	.pump = { .input = { .source = &pb_network_source, .warn = pb_cli_warn },
		  .to.readers = PB_ANY_READER,
		  .progress = pb_cli_progress },
	.net.warn = pb_cli_warn,
	.connections = 4,
	.part = PB_NET_NO_PART,
};
static const char *group;

static int run(struct pb_out *out, char **operands)
{
	struct pb_pump_in *pump = &job.pump;
	struct physbuf_header *unused = NULL;
	bool writer_died;
	int ret = PB_EXIT_USAGE;

	pump->input.path = job.net.address = operands[0];
	pump->to.name = operands[1];
	if (pb_cli_network(&job.net) &&
	    pb_cli_new_ring(&pump->to, group, &(struct pb_strbuf){ 0 }, &unused))
		ret = pb_pump_in(pump);
	pb_cli_progress_end();
	physbuf_header_free(unused);
	writer_died = ret == -EOWNERDEAD;
	if (ret < 0 && !writer_died && (pump->size || pump->lost))
		pb_append_message(". Until then, %" PRIu64 " bytes were received and %" PRIu64
				  " lost",
				  pump->size, pump->lost);
	if (ret && !writer_died)
		return ret;
	if (writer_died)
		pb_cli_warn("%s", physbuf_error());

	out_throughput(out, "received", pump->size, pump->seconds);
	out_size(out, "lost", pump->lost, NULL);
	out_bool(out, "writer_died", writer_died, NULL);
	if (pump->lost)
		pb_cli_warn("%" PRIu64 " bytes were lost, and the ring counts them", pump->lost);
	if (job.is_cut_off && !writer_died)
		pb_cli_warn("the connection was still broken at the end, so it is not known how "
			    "much was missed");
	return pump->lost || writer_died || job.is_cut_off ? PB_EXIT_FAILED : PB_EXIT_OK;
}

static const struct pb_option options[] = {
	{ "connections", "N", "Use N connections, not 4; each has a thread at both ends",
	  .number = &job.connections, .min = 1, .max = PB_NET_CONNECTIONS_MAX },
	{ "lossy", NULL, "Never delay the sender; lose data instead", .flag = &job.lossy },
	{ "part", "I", "Receive part I of a scattered stream, counting from 0", .number = &job.part,
	  .max = PB_NET_PARTS_MAX - 1 },
	{ "key", "FILE", "Use this key, not ~/.config/physbuf/key", .value = &job.net.key },
	{ "clear", NULL, "Use no key and no encryption", .flag = &job.net.clear },
	{ "readers", "N", "Wait for N holding readers first, not for one of any mode",
	  .number = &job.pump.to.readers, .max = PB_READERS_MAX },
	{ "memory", "SPEC", "Use this memory for the ring, not 64 MiB of /dev/shm",
	  .value = &job.pump.to.memory },
	{ "group", "GROUP", "Let this group's members read the ring, as USER/RING",
	  .value = &group },
	{ 0 },
};

const struct pb_verb pb_verb_receive = {
	.name = "receive",
	.operands = "ADDRESS RING",
	.missing = "ADDRESS and RING are both needed, as in \"receive tcp://10.0.0.1:5555 adc\"",
	.summary = "Put another machine's stream into a new ring",
	.description =
		"Connect to a \"physbuf send\" at ADDRESS, and be the writer of RING, with the same\n"
		"header, updates, frames and gaps. After a broken link it connects again, and\n"
		"what it missed is a gap. It needs a copy of the sender's key.\n",
	.examples = "  physbuf receive tcp://10.0.0.1:5555 adc\n"
		    "  physbuf receive --part 2 tcp://10.0.0.1:5555 adc\n"
		    "  physbuf receive --clear --memory huge:1G tcp://10.0.0.1:5555 adc\n",
	.notes =
		"It waits for a reader first, except with --readers 0. The exit status is 1 if\n"
		"anything was lost, if the far writer died, or if it is stopped while the link is\n"
		"broken. See physbuf-network(7).\n",
	.options = options,
	.run = run,
};
