/* SPDX-License-Identifier: MIT */
/* physbuf verify: the pump from a ring or a file into the check of a test pattern. */
#include <stdio.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "stream/pump.h"

static struct pb_pump_out job = { .output = { .pattern = "counter32", .warn = pb_cli_warn },
				  .progress = pb_cli_progress };
static bool raw;

static bool names_a_file(const char *text)
{
	char meta[PATH_MAX];
	struct stat status;

	snprintf(meta, sizeof(meta), "%s.sigmf-meta", text);
	return !strcmp(text, "-") || (!stat(text, &status) && !S_ISDIR(status.st_mode)) ||
	       !stat(meta, &status);
}

static int verify_file(const char *path, bool *cut_short)
{
	struct pb_input input = {
		.path = path, .raw = raw, .as_stored = true, .warn = pb_cli_warn
	};
	struct physbuf_header *overrides;
	int ret = physbuf_header_parse(&overrides, NULL);

	if (ret)
		return ret;
	input.overrides = overrides;
	ret = pb_pump_through(&job, &input);
	*cut_short = input.cut_short;
	physbuf_header_free(overrides);
	return ret;
}

static int run(struct pb_out *out, char **operands)
{
	const char *name = job.ring = operands[0];
	bool is_ring = job.wait || pb_cli_names_ring(name), cut_short = false;
	int ret;

	job.output.sink = pb_find_sink("verify");
	if (job.output.sink->check(&job.output))
		return pb_cli_usage("%s", physbuf_error());
	if (job.wait && !pb_cli_owned_name(name))
		return PB_EXIT_USAGE;
	if (is_ring && !job.wait && names_a_file(name))
		return pb_cli_usage("%s is both a ring and a file; write %s/%s for the ring, or "
				    "./%s for the file",
				    name, PB_USER(geteuid()), pb_basename(name), name);
	if (!is_ring && !names_a_file(name))
		return pb_fail(-ENOENT,
			       "there is no ring or file \"%s\"; see physbuf ls, or add --wait",
			       name);
	if (!is_ring && (job.oldest || job.lossy))
		return pb_cli_usage("%s is a file, and --oldest and --lossy are for a ring", name);

	ret = is_ring ? pb_pump_out(&job) : verify_file(name, &cut_short);
	pb_cli_progress_end();
	if (ret)
		return ret;
	out_throughput(out, "checked", job.output.size, pb_seconds_since(job.start_ns));
	out_uint(out, "errors", job.output.errors, "errors: {}");
	out_text(out, " in %s", PB_SIZE(job.output.size));
	out_size(out, "lost", job.lost, "; counted as lost: {}\n");
	out_bool(out, "writer_died", job.writer_died, NULL);
	report_tracker(&job);
	if (job.output.errors || !job.output.found_pattern || cut_short)
		return PB_EXIT_FAILED;
	return PB_EXIT_OK;
}

static const struct pb_option options[] = {
	{ "pattern", "PATTERN",
	  "counter8, counter16, counter32 (the default) or counter64;\n"
	  "with _be after it for big-endian words",
	  .value = &job.output.pattern },
	PB_PUMP_OUT_OPTIONS(job),
	{ "raw", NULL, "Check FILE's bytes as they are, whatever its format", .flag = &raw },
	{ 0 },
};

const struct pb_verb pb_verb_verify = {
	.name = "verify",
	.operands = "RING|FILE",
	.missing = "a RING or a FILE is needed, as in \"verify adc --pattern counter32\"",
	.summary = "Check a card's test pattern in a ring or a recording",
	.description =
		"Check that a stream is a counter that rises by 1 with each word, until the\n"
		"stream ends or until Ctrl-C. FILE is anything that replay plays.\n",
	.examples = "  physbuf verify --wait adc --pattern counter32\n"
		    "  physbuf verify shot --pattern counter16_be\n",
	.notes = "The exit status is 1 for wrong bytes, for a jump that the stream has not\n"
		 "counted as lost, or if nothing was checked. A counted loss is no error.\n",
	.options = options,
	.run = run,
};
