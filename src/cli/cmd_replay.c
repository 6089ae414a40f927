/* SPDX-License-Identifier: MIT */
/* physbuf replay: the pump from a file into a new ring. */
#include "cli/cli.h"
#include "stream/pump.h"

static struct pb_pump_in job = { .input.warn = pb_cli_warn,
				 .to.readers = PB_ANY_READER,
				 .progress = pb_cli_progress };
static struct pb_strbuf header;
static const char *rate, *group;

static bool parse_options(struct physbuf_header **overrides)
{
	if (job.loop && job.to.readers == PB_ANY_READER)
		job.to.readers = 0;
	job.real_rate = rate && !strcmp(rate, "real");
	return (!rate || job.real_rate || pb_cli_size("--rate", rate, &job.rate)) &&
	       pb_cli_new_ring(&job.to, group, &header, overrides);
}

static int run(struct pb_out *out, char **operands)
{
	struct physbuf_header *overrides = NULL;
	int ret;

	job.input.path = operands[0];
	job.to.name = operands[1];
	ret = parse_options(&overrides) ? 0 : PB_EXIT_USAGE;
	job.input.overrides = overrides;
	ret = ret ?: pb_pump_in(&job);
	pb_cli_progress_end();
	physbuf_header_free(overrides);
	if (ret)
		return ret;
	out_throughput(out, "played", job.size, pb_seconds_since(job.start_ns));
	return job.input.cut_short ? PB_EXIT_FAILED : PB_EXIT_OK;
}

static const struct pb_option options[] = {
	{ "readers", "N", "Wait for N holding readers first, not for one of any mode",
	  .number = &job.to.readers, .max = PB_READERS_MAX },
	{ "rate", "RATE", "Bytes a second, such as 100M; or 'real', as it was recorded",
	  .value = &rate },
	{ "loop", NULL, "Start again at the end, until Ctrl-C", .flag = &job.loop },
	{ "raw", NULL, "Play FILE's bytes as they are, whatever its format",
	  .flag = &job.input.raw },
	{ "memory", "SPEC", "Use this memory for the ring, not 64 MiB of /dev/shm",
	  .value = &job.to.memory },
	{ "group", "GROUP", "Let this group's members read the ring, as USER/RING",
	  .value = &group },
	{ "header", "K=V", "Add or replace a key of the header; may be repeated",
	  .lines = &header },
	{ 0 },
};

const struct pb_verb pb_verb_replay = {
	.name = "replay",
	.operands = "FILE RING",
	.missing = "FILE and RING are both needed, as in \"replay shot adc\"",
	.summary = "Play a recording into a new ring",
	.description =
		"Create RING and play a recording into it, with its header, frames and gaps, as\n"
		"fast as its readers allow. FILE is a SigMF recording's base name, one of its\n"
		"files, or an archive of it in any compression; or a WAV, DADA or .npy file. Any\n"
		"other compressed file is an error. The rest, and '-', are played as raw bytes.\n",
	.examples = "  physbuf replay shot adc\n"
		    "  physbuf replay --loop --rate real shot.sigmf adc\n"
		    "  physbuf replay --header datatype=ci16_le --rate 1G samples.raw adc\n",
	.notes = "It waits for a reader first, except with --readers 0, or with --loop alone.\n",
	.options = options,
	.run = run,
};
