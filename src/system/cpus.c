/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#include <stdlib.h>

#define UNLIMITED UINT64_MAX

static uint64_t whole_cpus(uint64_t quota, uint64_t period)
{
	return quota && period ? MAX(quota / period, 1) : UNLIMITED;
}

/* cpu.max holds "QUOTA PERIOD", or "max PERIOD". */
static uint64_t quota_v2(const char *root, const char *directory)
{
	char line[64], *rest;
	uint64_t quota;

	if (pb_read_line(line, sizeof(line), root, "%s/cpu.max", directory))
		return UNLIMITED;
	quota = strtoull(line, &rest, 10);
	return whole_cpus(quota, strtoull(rest, NULL, 10));
}

/* No limit is written "-1", which does not read as a number. */
static uint64_t quota_v1(const char *root, const char *directory)
{
	uint64_t quota, period;

	if (pb_read_u64(&quota, root, "%s/cpu.cfs_quota_us", directory) ||
	    pb_read_u64(&period, root, "%s/cpu.cfs_period_us", directory))
		return UNLIMITED;
	return whole_cpus(quota, period);
}

unsigned int pb_cpu_quota(const char *root)
{
	uint64_t cpus = UNLIMITED;
	char directory[PATH_MAX];
	int version = pb_cgroup_find(root, "cpu", directory);

	for (bool more = version; more; more = pb_cgroup_parent(directory)) {
		uint64_t here =
			version == 2 ? quota_v2(root, directory) : quota_v1(root, directory);

		cpus = MIN(cpus, here);
	}
	return cpus > UINT_MAX ? 0 : (unsigned int)cpus;
}
