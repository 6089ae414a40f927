/* SPDX-License-Identifier: MIT */
/* Reports on real routes, and on really uncached memory. */
#include "memory.h"

#define SIZE (32 * MIB)

TestSuite(explain, .timeout = 60);

static double best_bandwidth(void *dst, const void *src)
{
	uint64_t best = UINT64_MAX;

	for (int i = 0; i < 5; i++) {
		uint64_t start = pb_now_ns(), took;

		assert_ok(physbuf_copy(dst, src, SIZE));
		took = pb_now_ns() - start;
		best = MIN(best, took);
	}
	return SIZE * 1e9 / (double)best;
}

Test(explain, the_measured_cost_of_one_copy_agrees_with_repeated_ones)
{
	const struct physbuf_finding *finding;
	struct physbuf_report *report;
	struct memory bar, gpu;
	double bandwidth;

	memory_open(&bar, WRAPPED_BAR, SIZE);
	memory_open(&gpu, GPU_BUFFER, SIZE);
	assert_ok(physbuf_fill(bar.data, 1, SIZE)); /* a hypervisor maps a BAR at the first touch */
	assert_ok(physbuf_copy(gpu.data, bar.data, SIZE));
	assert_ok(physbuf_explain(&report, gpu.data, bar.data, SIZE));
	bandwidth = best_bandwidth(gpu.data, bar.data);

	finding = physbuf_report_finding(report, 0);
	cr_assert(finding && finding->measured, "%s", physbuf_report_text(report));
	cr_expect(finding->bytes_per_second > bandwidth / 2 &&
			  finding->bytes_per_second < bandwidth * 2,
		  "%.0f bytes a second, but: %s", bandwidth, physbuf_report_text(report));
	/* A driver's mapping could be registers, so only the caller's own copy may read it. */
	cr_assert_str_eq(finding->id, "cache-unknown");
	assert_contains(physbuf_report_json(report), "\"staged\"");
	physbuf_report_free(report);
}

Test(explain, an_uncached_source_that_was_never_wrapped_is_found)
{
	struct physbuf_report *report;
	struct memory bar;

	memory_open(&bar, BAR, SIZE);
	assert_ok(physbuf_explain(&report, NULL, bar.data, SIZE));
	assert_contains(physbuf_report_json(report), "\"route\": \"uncached\"");
	physbuf_report_free(report);
}

Test(explain, a_registered_buffer_goes_direct_with_no_problem)
{
	const struct physbuf_finding *finding;
	struct physbuf_report *report;
	struct memory host, gpu;

	memory_open(&host, BUFFER, SIZE);
	memory_open(&gpu, GPU_BUFFER, SIZE);
	assert_ok(physbuf_explain(&report, gpu.data, host.data, SIZE));
	assert_contains(physbuf_report_json(report), "\"direct\"");
	finding = physbuf_report_finding(report, 0);
	cr_expect(!finding || finding->severity < PHYSBUF_SEVERITY_PROBLEM, "%s",
		  physbuf_report_text(report));
	physbuf_report_free(report);
}
