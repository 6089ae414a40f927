/* SPDX-License-Identifier: MIT */
/* physbuf record: the pump from a ring into a SigMF recording. */
#include <sys/stat.h>

#include "cli/cli.h"
#include "stream/sigmf/sigmf.h"

static struct pb_pump_out job = { .output.warn = pb_cli_warn, .progress = pb_cli_progress };
static const char *last;

static bool names_a_stream(const char *path)
{
	struct stat file;

	return pb_cli_names_stdout(path) ||
	       (!stat(path, &file) && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

/* A size can end in "m" too, but in a time that is what people write for minutes. */
static bool parse_last(void)
{
	bool is_ambiguous = last[strcspn(last, "m")] && !strchr(last, 'm')[1];

	if (!pb_parse_duration("--last", last, &job.last_ns))
		return pb_cli_duration("--last", last, &job.last_ns);
	if (!is_ambiguous && !pb_parse_size("--last", last, &job.last_size))
		return pb_cli_size("--last", last, &job.last_size);
	pb_cli_usage("--last takes a time such as 250ms, 2s or 10min, or a size such as 512M, not "
		     "\"%s\"",
		     last);
	return false;
}

static bool check_options(void)
{
	const char *key = job.split;

	if (key && (!*key || strpbrk(key, "=\r\n")))
		pb_cli_usage("--split takes a key of the header, such as frequency, not \"%s\"",
			     key);
	else if (last && (job.oldest || job.wait || job.follow))
		pb_cli_usage("--last saves what a ring has now, so leave out --%s",
			     job.follow ? "follow" :
			     job.wait	? "wait" :
					  "oldest");
	else
		return !last || parse_last();
	return false;
}

static void report_shortfall(struct pb_out *out)
{
	if (job.last_size)
		out_size(out, "missing", job.shortfall, NULL);
	if (job.last_ns)
		out_double(out, "missing_seconds", (double)job.shortfall / 1e9, NULL);
	if (job.shortfall && job.last_ns)
		pb_cli_warn("the first %.9g s of the last %.9g s are missing, as the ring did not "
			    "have them; ask sooner, or use a larger ring",
			    (double)job.shortfall / 1e9, (double)job.last_ns / 1e9);
	else if (job.shortfall)
		pb_cli_warn("the first %" PRIu64 " of the last %" PRIu64
			    " bytes are missing, as the "
			    "ring did not have them; ask sooner, or use a larger ring",
			    job.shortfall, job.last_size);
}

static int run(struct pb_out *out, char **operands)
{
	bool is_whole;
	int ret;

	if (names_a_stream(operands[1]))
		return pb_cli_usage("%s is a device, a pipe or standard output, but a recording is "
				    "several files; give their base name, as in \"data/shot\", or "
				    "use \"physbuf cat\" for the bare bytes",
				    operands[1]);
	if (!pb_base_length(pb_basename(operands[1])))
		return pb_cli_usage("BASE must end in a name for the files, as in \"data/shot\"");
	if (!pb_cli_owned_name(operands[0]) || !check_options())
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

	is_whole = out_pump(out, &job, "recorded",
			    "use a faster disk or a larger ring. The metadata marks each gap");
	report_shortfall(out);
	is_whole &= out_header_faults(out, &job);
	return is_whole ? PB_EXIT_OK : PB_EXIT_FAILED;
}

static const struct pb_option options[] = {
	PB_PUMP_OUT_OPTIONS(job),
	{ "duration", "TIME", "Stop after TIME of the stream, such as 2s or 8h",
	  .duration = &job.duration_ns },
	{ "last", "TIME|SIZE",
	  "Save that much from before now, and stop; with --duration,\n"
	  "that long after now",
	  .value = &last },
	{ "rotate", "SIZE", "Write parts of SIZE: BASE-000000, and so on", .size = &job.rotate },
	{ "split", "KEY", "Start a part at each change of the header's KEY", .value = &job.split },
	{ "follow", NULL, "Wait, and start a part for each new writer", .flag = &job.follow },
	{ "force", NULL, "Replace files that exist. Parts are never replaced",
	  .flag = &job.output.replace },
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
		    "  physbuf record --last 2s --duration 500ms adc trigger\n"
		    "  physbuf record --follow --rotate 4G root/adc /data/night\n",
	.notes =
		"The exit status is 1 if data or an update was missed, or if a writer died. Parts\n"
		"are numbered after the highest that exists. See physbuf-recording(5).\n",
	.options = options,
	.run = run,
};
