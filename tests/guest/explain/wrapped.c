// SPDX-License-Identifier: MIT
/* physbuf_explain() on mappings of /dev/mem that a program created itself. */
#include <sched.h>

#include "guest/files/common.h"

#define BASE 0x120000000UL /* explain.sh reserves 64 MiB here */
#define SIZE (4 * MIB)

static const struct physbuf_finding *find(const void *dst, const void *src, const char *id)
{
	static struct physbuf_report *report;
	const struct physbuf_finding *finding;

	physbuf_report_free(report);
	assert_ok(physbuf_explain(&report, dst, src, SIZE));
	for (size_t i = 0; (finding = physbuf_report_finding(report, i)); i++)
		if (!strcmp(finding->id, id))
			break;
	return finding;
}

Test(explain, a_wrapped_o_sync_mapping_is_named_and_its_remedy_works)
{
	const struct physbuf_finding *finding;
	struct physbuf_report *report;
	struct physbuf *buf;
	char spec[64];
	int fd;
	char *data = map_by_hand("/dev/mem", O_SYNC, BASE, SIZE, &fd);

	assert_ok(physbuf_wrap(&buf, data, SIZE, NULL));
	assert_ok(physbuf_explain(&report, NULL, data, SIZE));
	assert_contains(physbuf_report_text(report), "route     uncached");
	assert_contains(physbuf_report_text(report),
			"is uncached, because /dev/mem was opened with O_SYNC");
	finding = physbuf_report_finding(report, 0);
	cr_assert_str_eq(finding->id, "uncached-o-sync");
	cr_assert_eq(finding->severity, PHYSBUF_SEVERITY_PROBLEM);
	cr_assert_not(finding->measured);
	assert_contains(finding->remedy, "coherent");
	assert_contains(finding->remedy, "reserved:");
	cr_assert_eq(sscanf(strstr(finding->remedy, "reserved:"), "%63[^, ]", spec), 1);
	physbuf_close(buf);
	munmap(data, SIZE);

	assert_ok(physbuf_open(&buf, spec));
	cr_assert_eq(extent_at(buf, 0).address, BASE);
	assert_ok(physbuf_explain(&report, NULL, physbuf_data(buf), SIZE));
	cr_assert_null(physbuf_report_finding(report, 0), "%s", physbuf_report_text(report));
	assert_contains(physbuf_report_text(report), "PAT list says write-back");
}

Test(explain, a_copy_makes_the_cost_measured_and_explaining_writes_nothing)
{
	char *data = map_by_hand("/dev/mem", O_SYNC, BASE, SIZE, NULL);
	const struct physbuf_finding *finding;
	struct physbuf *buf, *to;

	assert_ok(physbuf_wrap(&buf, data, SIZE, NULL));
	assert_ok(physbuf_open(&to, "anon:4M"));
	cr_assert_eq(outside_fill(BASE, SIZE, 5), 0);
	assert_ok(physbuf_copy(physbuf_data(to), data, SIZE));

	finding = find(NULL, data, "uncached-o-sync");
	cr_assert(finding && finding->measured && finding->bytes_per_second > 0);
	assert_contains(finding->cause, "probably because");

	finding = find(data, NULL, "uncached-o-sync");
	cr_assert(finding && !finding->measured && finding->severity == PHYSBUF_SEVERITY_WARNING);
	cr_assert_eq(outside_check(BASE, SIZE, 5), 0);
}

Test(explain, wrapping_fixes_not_wrapped)
{
	char *data = map_by_hand("/dev/mem", O_SYNC, BASE, SIZE, NULL);
	struct physbuf *buf;

	cr_assert_not_null(find(NULL, data, "uncached-o-sync"));
	cr_assert_not_null(find(NULL, data, "not-wrapped"));
	assert_ok(physbuf_wrap(&buf, data, SIZE, NULL));
	cr_assert_null(find(NULL, data, "not-wrapped"));
}

/* Splitting a mapping leaves its PAT entry behind for good, so no other case uses these pages. */
Test(explain, a_range_is_described_by_its_slowest_mapping)
{
	char *data = map_by_hand("/dev/mem", 0, BASE + 48 * MIB, SIZE, NULL);
	int fd = open("/dev/mem", O_RDWR | O_SYNC | O_CLOEXEC);

	cr_assert_null(find(NULL, data, "uncached-o-sync"));
	cr_assert_eq(mmap(data + MIB, MIB, PROT_READ, MAP_SHARED | MAP_FIXED, fd, BASE),
		     data + MIB);
	cr_assert_not_null(find(NULL, data, "uncached-o-sync"));
}

Test(explain, the_printed_taskset_widens_the_affinity_of_a_running_process)
{
	const struct physbuf_finding *finding;
	struct physbuf *buf;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(0, &one);
	assert_ok(physbuf_open(&buf, "anon:4M"));
	cr_assert_eq(sched_setaffinity(0, sizeof(one), &one), 0);
	cr_assert_eq(sched_setaffinity(getpid(), sizeof(one), &one), 0);

	finding = find(NULL, physbuf_data(buf), "few-cpus");
	cr_assert_not_null(finding);
	run("%s >/dev/null", finding->command);
	cr_assert_null(find(NULL, physbuf_data(buf), "few-cpus"));
}
