/* SPDX-License-Identifier: MIT */
/* The result that the verbs which copy a ring share. */

#include "cli/cli.h"
#include "stream/pump.h"

void report_tracker(const struct pb_pump_out *job)
{
	if (job->lost && job->may_be_tracked)
		pb_cli_warn("if the writer tracks a counter, a wrong wrap= or too high a rate= "
			    "also causes loss; see physbuf_ring_track(3)");
}

bool out_pump(struct pb_out *out, const struct pb_pump_out *job, const char *done,
	      const char *remedy)
{
	out_throughput(out, done, job->output.size, pb_seconds_since(job->start_ns));
	out_size(out, "lost", job->lost, NULL);
	out_bool(out, "writer_died", job->writer_died, NULL);
	if (job->follow)
		out_uint(out, "missed_streams", job->missed_streams, NULL);
	if (job->lost)
		pb_cli_warn("%" PRIu64 " bytes were lost; unless the device dropped them, %s",
			    job->lost, remedy);
	report_tracker(job);
	return !job->lost && !job->writer_died && !job->shortfall && !job->missed_streams;
}

bool out_header_faults(struct pb_out *out, const struct pb_pump_out *job)
{
	out_size(out, "unknown_header", job->unknown_header, NULL);
	out_size(out, "outdated_header", job->wrong_header, NULL);
	if (job->unknown_header)
		pb_cli_warn("the header of %" PRIu64 " bytes is unknown, so they have no key that "
			    "can change; an update came late or timed out, or the ring no longer "
			    "had it. Have the writer update before it publishes, and read without "
			    "--lossy or from a later position",
			    job->unknown_header);
	if (job->wrong_header)
		pb_cli_warn("up to %" PRIu64 " bytes were taken under an outdated header; have the "
			    "writer update before it publishes",
			    job->wrong_header);
	return !job->unknown_header && !job->wrong_header;
}
