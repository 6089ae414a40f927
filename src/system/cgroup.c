/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

int pb_cgroup_find(const char *root, const char *controller, char directory[PATH_MAX])
{
	int version;
	char *text;

	if (pb_read_file(&text, NULL, root, "/proc/self/cgroup"))
		return 0;
	version = pb_parse_cgroup(text, controller, directory);
	free(text);
	return version;
}

bool pb_cgroup_parent(char directory[PATH_MAX])
{
	*strrchr(directory, '/') = '\0';
	return strlen(directory) >= strlen(MOUNT);
}

static uint64_t read_cache(const char *root, const char *directory, int version)
{
	uint64_t bytes;
	char *text;

	if (pb_read_file(&text, NULL, root, "%s/memory.stat", directory))
		return 0;
	bytes = pb_parse_counter(text, words[version].active_cache) +
		pb_parse_counter(text, words[version].inactive_cache) +
		pb_parse_counter(text, "slab_reclaimable");
	free(text);
	return bytes;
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
	int version = pb_cgroup_find(root, controller, directory);

	tightest->available = UINT64_MAX;
	for (bool more = version; more; more = pb_cgroup_parent(directory))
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
	char *mounts;
	bool counts;

	if (pb_read_file(&mounts, NULL, root, "/proc/self/mounts"))
		return false;
	counts = strstr(mounts, ",memory_hugetlb_accounting");
	free(mounts);
	return counts;
}
