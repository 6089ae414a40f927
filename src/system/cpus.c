/* SPDX-License-Identifier: MIT */
#include "system/cpus.h"

#include <stdlib.h>
#include <string.h>

#include "system/read.h"

#define UNLIMITED UINT64_MAX

static uint64_t whole_cpus(uint64_t quota, uint64_t period)
{
	return quota && period ? MAX(quota / period, 1) : UNLIMITED;
}

/* cpu.max holds "QUOTA PERIOD", or "max PERIOD". */
static uint64_t quota_v2(const char *root, const char *group)
{
	char line[64], *rest;
	uint64_t quota;

	if (pb_read_line(line, sizeof(line), root, "/sys/fs/cgroup%s/cpu.max", group))
		return UNLIMITED;
	quota = strtoull(line, &rest, 10);
	return whole_cpus(quota, strtoull(rest, NULL, 10));
}

/* No limit is written "-1", which does not read as a number. */
static uint64_t quota_v1(const char *root, const char *group)
{
	uint64_t quota, period;

	if (pb_read_u64(&quota, root, "/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", group) ||
	    pb_read_u64(&period, root, "/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", group))
		return UNLIMITED;
	return whole_cpus(quota, period);
}

static bool has_cpu_controller(char *controllers)
{
	while (controllers)
		if (!strcmp(strsep(&controllers, ","), "cpu"))
			return true;
	return false;
}

/* @line is "ID:CONTROLLERS:GROUP". Every ancestor's quota counts too. */
static uint64_t quota_of_line(const char *root, char *line)
{
	char *controllers, *slash;
	uint64_t cpus = UNLIMITED;
	bool v2;

	strsep(&line, ":");
	controllers = strsep(&line, ":");
	if (!line)
		return UNLIMITED;
	v2 = !*controllers;
	if (!v2 && !has_cpu_controller(controllers))
		return UNLIMITED;

	do {
		uint64_t here = v2 ? quota_v2(root, line) : quota_v1(root, line);

		cpus = MIN(cpus, here);
		slash = strrchr(line, '/');
		if (slash)
			*slash = '\0';
	} while (slash);
	return cpus;
}

unsigned int pb_cpu_quota(const char *root)
{
	uint64_t cpus = UNLIMITED;
	char *text;

	if (pb_read_file(&text, NULL, root, "/proc/self/cgroup"))
		return 0;
	for (char *cursor = text; cursor;) {
		uint64_t here = quota_of_line(root, strsep(&cursor, "\n"));

		cpus = MIN(cpus, here);
	}
	free(text);
	return cpus > UINT_MAX ? 0 : (unsigned int)cpus;
}
