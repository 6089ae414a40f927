/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#define MOUNT "/sys/fs/cgroup"
#define UNLIMITED ((uint64_t)1 << 62) /* old kernels show "no limit" as a number near 2^63 */

static const struct {
	const char *limit, *used, *active_cache, *inactive_cache;
} words[] = {
	[1] = { "limit_in_bytes", "usage_in_bytes", "total_active_file", "total_inactive_file" },
	[2] = { "max", "current", "active_file", "inactive_file" },
};

/* Whether the comma-separated words from @list to the next colon include @word. */
static bool has_word(const char *list, const char *word)
{
	size_t length;

	do {
		length = strcspn(list, ",:");
		if (length == strlen(word) && !memcmp(list, word, length))
			return true;
		list += length;
	} while (*list++ == ',');
	return false;
}

int pb_parse_cgroup(const char *text, const char *controller, char directory[PATH_MAX])
{
	int version = 0;

	for (const char *end; *text && version != 1; text = end + (*end == '\n')) {
		const char *list, *path;
		int length;

		end = strchrnul(text, '\n');
		list = memchr(text, ':', (size_t)(end - text));
		path = list ? memchr(list + 1, ':', (size_t)(end - list - 1)) : NULL;
		if (!path || path[1] != '/' || end - path > PATH_MAX / 2)
			continue;
		list++;
		path++;
		length = (int)(end - path) - (end[-1] == '/');

		if (*list == ':') {
			snprintf(directory, PATH_MAX, MOUNT "%.*s", length, path);
			version = 2;
		} else if (has_word(list, controller)) {
			snprintf(directory, PATH_MAX, MOUNT "/%s%.*s", controller, length, path);
			version = 1;
		}
	}
	return version;
}

static int find_cgroup(const char *root, const char *controller, char directory[PATH_MAX])
{
	PB_AUTO_FREE char *text = NULL;

	if (pb_read_file(&text, NULL, root, "/proc/self/cgroup"))
		return 0;
	return pb_parse_cgroup(text, controller, directory);
}

/* Change @directory to its parent. Returns false above the hierarchy. */
static bool to_parent(char directory[PATH_MAX])
{
	*strrchr(directory, '/') = '\0';
	return strlen(directory) >= strlen(MOUNT);
}

static uint64_t read_cache(const char *root, const char *directory, int version)
{
	PB_AUTO_FREE char *text = NULL;

	if (pb_read_file(&text, NULL, root, "%s/memory.stat", directory))
		return 0;
	return pb_parse_counter(text, words[version].active_cache) +
	       pb_parse_counter(text, words[version].inactive_cache) +
	       pb_parse_counter(text, "slab_reclaimable");
}

static void apply_limit(struct pb_cgroup_limit *tightest, const char *root, const char *directory,
			int version, const char *counter)
{
	uint64_t limit, used;

	if (pb_read_u64(&limit, root, "%s/%s.%s", directory, counter, words[version].limit) ||
	    limit >= UNLIMITED ||
	    pb_read_u64(&used, root, "%s/%s.%s", directory, counter, words[version].used))
		return;
	if (!strcmp(counter, "memory")) {
		uint64_t cache = read_cache(root, directory, version);

		used -= MIN(used, cache);
	}
	if (limit - MIN(limit, used) >= tightest->available ||
	    pb_path(tightest->path, directory, "/%s.%s", counter, words[version].limit))
		return;
	tightest->available = limit - MIN(limit, used);
	tightest->limit = limit;
	tightest->used = used;
}

static void walk_ancestors(struct pb_cgroup_limit *tightest, const char *root,
			   const char *controller, const char *const counters[])
{
	char directory[PATH_MAX];
	int version = find_cgroup(root, controller, directory);

	tightest->available = UINT64_MAX;
	for (bool more = version; more; more = to_parent(directory))
		for (size_t i = 0; counters[i]; i++)
			apply_limit(tightest, root, directory, version, counters[i]);
}

void pb_cgroup_hugetlb_limit(struct pb_cgroup_limit *limit, const char *root, size_t page)
{
	const char *unit = page >= GIB ? "GB" : page >= MIB ? "MB" : "KB";
	size_t count = page / (page >= GIB ? GIB : page >= MIB ? MIB : KIB);
	char faulted[48], reserved[56];

	snprintf(faulted, sizeof(faulted), "hugetlb.%zu%s", count, unit);
	snprintf(reserved, sizeof(reserved), "%s.rsvd", faulted);
	walk_ancestors(limit, root, "hugetlb", (const char *const[]){ faulted, reserved, NULL });
}

void pb_cgroup_memory_limit(struct pb_cgroup_limit *limit, const char *root)
{
	walk_ancestors(limit, root, "memory", (const char *const[]){ "memory", NULL });
}

bool pb_cgroup_counts_hugetlb(const char *root)
{
	PB_AUTO_FREE char *mounts = NULL;

	return !pb_read_file(&mounts, NULL, root, "/proc/self/mounts") &&
	       strstr(mounts, ",memory_hugetlb_accounting");
}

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
	int version = find_cgroup(root, "cpu", directory);

	for (bool more = version; more; more = to_parent(directory)) {
		uint64_t here =
			version == 2 ? quota_v2(root, directory) : quota_v1(root, directory);

		cpus = MIN(cpus, here);
	}
	return cpus > UINT_MAX ? 0 : (unsigned int)cpus;
}
