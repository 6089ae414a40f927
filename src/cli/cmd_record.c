/* SPDX-License-Identifier: MIT */
/* physbuf record: the pump from a ring into a SigMF recording. */
#include <sys/stat.h>

#include "cli/cli.h"
#include "stream/sigmf/sigmf.h"

static struct pb_pump_out job = { .output.warn = pb_cli_warn, .progress = pb_cli_progress };

static bool names_a_stream(const char *path)
{
	struct stat file;

	return pb_cli_names_stdout(path) ||
	       (!stat(path, &file) && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

static int run(struct pb_out *out, char **operands)
{
	int ret;

	if (names_a_stream(operands[1]))
		return pb_cli_usage("%s is a device, a pipe or standard output, but a recording is "
				    "several files; give their base name, as in \"data/shot\", or "
				    "use \"physbuf cat\" for the bare bytes",
				    operands[1]);
	if (!pb_base_length(pb_basename(operands[1])))
		return pb_cli_usage("BASE must end in a name for the files, as in \"data/shot\"");
	if (!pb_cli_owned_name(operands[0]))
		return PB_EXIT_USAGE;
	job.ring = operands[0];
	job.output.path = operands[1];
	job.output.sink = pb_find_sink("sigmf");
	ret = pb_pump_out(&job);
	pb_cli_progress_end();
	if (ret && job.output.size)
		pb_append_message(". The recording is valid, and has %" PRIu64 " bytes",
				  job.output.size);
	if (ret)
		return ret;

	out_throughput(out, "recorded", job.output.size, pb_seconds_since(job.start_ns));
	out_size(out, "lost", job.lost, NULL);
	out_bool(out, "writer_died", job.writer_died, NULL);
	if (job.lost)
		pb_cli_warn("%" PRIu64 " bytes were lost, and the metadata marks each gap; unless "
			    "the device dropped them, use a faster disk or a larger ring",
			    job.lost);
	return job.lost || job.writer_died ? PB_EXIT_FAILED : PB_EXIT_OK;
}

static const struct pb_option options[] = {
	PB_PUMP_OUT_OPTIONS(job),
	{ "rotate", "SIZE", "Write whole recordings of SIZE: BASE-000000, and so on",
	  .size = &job.rotate },
	{ "force", NULL, "Replace files that exist", .flag = &job.output.replace },
	{ 0 },
};

const struct pb_verb pb_verb_record = {
	.name = "record",
	.operands = "RING BASE",
	.missing = "RING and BASE are both needed, as in \"record adc shot\"",
	.summary = "Write a ring's stream to a SigMF recording",
	.description =
		"Write a ring's stream to BASE.sigmf-data and BASE.sigmf-meta, until it ends or\n"
		"until Ctrl-C. Every gap is marked. The files stay valid even after kill -9.\n",
	.examples = "  physbuf record adc shot\n"
		    "  physbuf record --wait --rotate 4G root/adc /data/night\n",
	.notes = "The exit status is 1 if anything was lost, or if the writer died. See\n"
		 "physbuf-recording(5).\n",
	.options = options,
	.run = run,
};
