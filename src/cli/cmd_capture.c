/* SPDX-License-Identifier: MIT */
/* physbuf capture: the pump from a live source into a new ring. */

#include "cli/cli.h"
#include "stream/live.h"

static struct pb_pump_live job = { .live.warn = pb_cli_warn, .progress = pb_cli_progress };
static struct pb_strbuf header;
static const char *group;

static int run(struct pb_out *out, char **operands)
{
	struct physbuf_header *overrides = NULL;
	int ret;

	job.live.name = operands[0];
	job.to.name = operands[1];
	ret = pb_cli_new_ring(&job.to, group, &header, &overrides) ? 0 : PB_EXIT_USAGE;
	job.live.overrides = overrides;
	ret = ret ?: pb_pump_live(&job);
	pb_cli_progress_end();
	physbuf_header_free(overrides);
	if (ret < 0 && (job.size || job.lost))
		pb_append_message(". Until then, %" PRIu64 " bytes were captured and %" PRIu64
				  " lost",
				  job.size, job.lost);
	if (ret)
		return ret;

	out_throughput(out, "captured", job.size, job.seconds);
	out_size(out, "lost", job.lost, NULL);
	if (job.lost)
		pb_cli_warn("%" PRIu64 " bytes were lost, and the ring counts them; unless the "
			    "source dropped them, use %s or a larger ring",
			    job.lost, job.live.lead ? "a lower rate=" : "faster readers");
	return job.lost ? PB_EXIT_FAILED : PB_EXIT_OK;
}

static const struct pb_option options[] = {
	{ "block", "SIZE", "Read a device or a FIFO at most SIZE at a time, not 1 MiB",
	  .size = &job.live.block },
	{ "frames", NULL, "Make each read of a device or a FIFO a frame",
	  .flag = &job.live.read_frames },
	{ "readers", "N", "Wait for N holding readers first", .number = &job.to.readers,
	  .max = PB_READERS_MAX },
	{ "memory", "SPEC", "Use this memory for the ring, not 64 MiB of /dev/shm",
	  .value = &job.to.memory },
	{ "group", "GROUP", "Let this group's members read the ring, as USER/RING",
	  .value = &group },
	{ "header", "K=V", "Add or replace a key of the header; may be repeated",
	  .lines = &header },
	{ 0 },
};

const struct pb_verb pb_verb_capture = {
	.name = "capture",
	.operands = "SOURCE RING",
	.missing = "SOURCE and RING are both needed, as in \"capture /dev/xdma0_c2h_0 adc\"",
	.summary = "Put a device's or a socket's stream into a new ring",
	.description =
		"Create RING and be its writer for a live SOURCE, until that ends or until\n"
		"Ctrl-C. What finds no space in the ring is counted as dropped. SOURCE is a\n"
		"character device, a FIFO, a V4L2 camera, udp://ADDRESS:PORT,... or\n"
		"counter:PATH,... for the position register of a card that writes --memory.\n",
	.examples = "  physbuf capture --header datatype=ci16_le /dev/xdma0_c2h_0 adc\n"
		    "  physbuf capture /dev/video0 cam\n"
		    "  physbuf capture udp://10.0.0.1:4000,payload=8K,header=8,seq=0:64:be adc\n"
		    "  physbuf capture --memory reserved \\\n"
		    "    counter:resource0,offset=0x84,lead=64K,rate=4G adc\n",
	.notes = "The exit status is 1 if anything was lost. See physbuf-capture(7).\n",
	.options = options,
	.run = run,
};
