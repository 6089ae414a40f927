// SPDX-License-Identifier: MIT
/* physbuf why: what slows copies from a buffer, or from the mappings of a running program. */
#include <stdio.h>

#include "buffer/buffer.h"
#include "cli/cli.h"
#include "explain/explain.h"

/* Large enough to take the route of any larger copy, and still quick from uncached memory. */
#define SAMPLE_SIZE (64 * MIB)

static uint64_t pid;

/* Only RAM is safe to read, and reading a regular file would fetch its pages or fill its holes. */
static bool may_measure(const struct physbuf *buf)
{
	return physbuf_size(buf) >= PB_LARGE_COPY && physbuf_gpu(buf) < 0 && buf->mem.ram &&
	       (buf->mem.allocated || buf->mem.io || buf->mem.fixed);
}

/* Records a bandwidth in the handle. The first copy starts the threads, so the second counts. */
static int measure(struct physbuf *buf, struct physbuf *gpu, size_t size)
{
	struct physbuf *host = NULL;
	int ret = 0;

	/* Without memory to copy to, the cost is estimated. */
	if (!gpu && physbuf_openf(&host, "anon:%zu,cuda=off", size))
		return 0;
	for (int round = 0; round < 2 && !ret; round++)
		ret = physbuf_copy(physbuf_data(gpu ?: host), physbuf_data(buf), size);
	physbuf_close(host);
	return ret;
}

/* Returns NULL if there is no GPU to copy to. */
static struct physbuf *open_gpu(struct physbuf *buf, size_t size)
{
	int index = physbuf_gpu(buf) >= 0 ? physbuf_gpu(buf) : buf->cuda.gpu;
	struct physbuf *gpu;

	if (pb_cuda_start() < 0)
		return NULL;
	if (!physbuf_prepare(buf, index) && !physbuf_openf(&gpu, "gpu:%zu,gpu=%d", size, index))
		return gpu;
	fprintf(stderr, "physbuf why: not using the GPU: %s\n", physbuf_error());
	return NULL;
}

static int explain_spec(struct physbuf_report **report, const char *text,
			const struct pb_style *style)
{
	struct physbuf *buf, *gpu;
	struct pb_facts facts;
	struct pb_spec spec;
	size_t size;
	int ret = pb_spec_parse(&spec, text);

	spec.inspect = true;
	ret = ret ?: pb_buffer_open(&buf, &spec);
	if (ret)
		return ret;
	size = MIN(physbuf_size(buf), SAMPLE_SIZE);
	gpu = open_gpu(buf, size);

	ret = may_measure(buf) ? measure(buf, gpu, size) : 0;
	if (!ret)
		ret = pb_facts_of_copy(&facts, gpu ? physbuf_data(gpu) : NULL, physbuf_data(buf),
				       size);
	if (!ret) {
		facts.spec = text;
		facts.dst.bandwidth = 0; /* it is the same copy, and the report is on the source */
		ret = pb_explain_facts(report, &facts, style);
	}
	physbuf_close(gpu);
	physbuf_close(buf);
	return ret;
}

/* The report has its own text and JSON, as for any caller of the library. */
static int run(struct pb_out *out, char **operands)
{
	struct pb_style style = pb_cli_style();
	struct physbuf_report *report;
	int ret;

	(void)out;
	if (!operands[0] == !pid)
		return pb_cli_usage("give either a spec, such as huge:1G, or --pid PID");
	if (!pid && !pb_cli_spec(NULL, operands[0]))
		return PB_EXIT_USAGE;
	ret = pid ? pb_explain_process(&report, (pid_t)pid, &style) :
		    explain_spec(&report, operands[0], &style);
	if (ret)
		return ret;
	fputs(pb_cli.json ? physbuf_report_json(report) : physbuf_report_text(report), stdout);
	ret = pb_report_has(report, PHYSBUF_SEVERITY_PROBLEM) ? PB_EXIT_FAILED : PB_EXIT_OK;
	physbuf_report_free(report);
	return ret;
}

static const struct pb_option options[] = {
	{ "pid", "PID", "Inspect this process", .number = &pid, .min = 1, .max = INT_MAX },
	{ 0 },
};

const struct pb_verb pb_verb_why = {
	.name = "why",
	.operands = "SPEC",
	.instead = "--pid PID",
	.summary = "Explain slow copies from it, or use --pid for a program",
	.description =
		"Explain why copies from a buffer, or from the mappings of a running program, are\n"
		"slow, and how to fix that. The program is not stopped, nor its memory accessed.\n",
	.examples = "  sudo physbuf why reserved\n"
		    "  sudo physbuf why --pid \"$(pidof capture)\"\n",
	.notes = "The exit status is 1 if there is a problem. See physbuf-findings(7).\n",
	.options = options,
	.run = run,
};
