/* SPDX-License-Identifier: MIT */
#include "source/pages/capacity.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/size.h"
#include "system/cgroup.h"
#include "system/hugepages.h"
#include "system/meminfo.h"

#define SUFFIX_SIZE 24

static const char *on_node(char text[SUFFIX_SIZE], int node)
{
	snprintf(text, SUFFIX_SIZE, " on node %d", node);
	return node < 0 ? "" : text;
}

static int over_limit(const struct pb_cgroup_limit *cgroup, const char *what, size_t size,
		      size_t margin)
{
	return pb_fail(-ENOMEM,
		       "needs %s of %s, but the cgroup's limit is %s, with %s in use; raise the "
		       "container's limit, or: echo %" PRIu64 " > %s",
		       PB_SIZE(size), what, PB_SIZE(cgroup->limit), PB_SIZE(cgroup->used),
		       cgroup->used + size + margin, cgroup->path);
}

static int over_memory_limit(const struct pb_cgroup_limit *cgroup, size_t size)
{
	/* Suggest a limit that also covers the page tables and the rest of the program. */
	return over_limit(cgroup, "memory", size, size / 256 + 64 * MIB);
}

int pb_check_pool_capacity(const char *root, size_t size, size_t page, int node)
{
	uint64_t pages = size / page;
	struct pb_cgroup_limit cgroup;
	struct pb_huge_pool pool;
	char suffix[SUFFIX_SIZE];
	int ret = pb_huge_read_pool(&pool, root, page, node);

	if (ret)
		return ret;
	if (pool.available < pages)
		return pb_fail(-ENOMEM,
			       "needs %" PRIu64 " free %s page%s%s, has %" PRIu64 "; echo %" PRIu64
			       " > %s",
			       pages, PB_SIZE(page), pages == 1 ? "" : "s", on_node(suffix, node),
			       pool.available, pool.total + pages - pool.available, pool.path);

	pb_cgroup_hugetlb_limit(&cgroup, root, page);
	if (cgroup.available < size)
		return over_limit(&cgroup, "huge pages", size, 0);
	pb_cgroup_memory_limit(&cgroup, root);
	if (cgroup.available < size && pb_cgroup_counts_hugetlb(root))
		return over_memory_limit(&cgroup, size);
	return 0;
}

int pb_check_memory_capacity(const char *root, size_t size, int node)
{
	struct pb_cgroup_limit cgroup;
	char suffix[SUFFIX_SIZE];
	uint64_t available;

	if (!pb_read_available(&available, root, node) && available < size)
		return pb_fail(-ENOMEM,
			       "needs %s of memory%s, and only %s is available; ask for less, or "
			       "free some",
			       PB_SIZE(size), on_node(suffix, node), PB_SIZE(available));

	pb_cgroup_memory_limit(&cgroup, root);
	return cgroup.available < size ? over_memory_limit(&cgroup, size) : 0;
}

int pb_check_mount_capacity(const char *directory, size_t size)
{
	uint64_t block, available, used;
	struct statfs status;

	/* A mount without a limit has 0 blocks, or -1. */
	if (statfs(directory, &status) || (int64_t)status.f_blocks <= 0)
		return 0;
	block = (uint64_t)status.f_bsize;
	available = status.f_bavail * block;
	used = status.f_blocks * block - available;
	if (available >= size)
		return 0;
	return pb_fail(-ENOMEM,
		       "needs %s in %s, which has %s free; mount it with size=%s or more (for a "
		       "container's /dev/shm, --shm-size)",
		       PB_SIZE(size), directory, PB_SIZE(available),
		       PB_SIZE_SPEC(pb_round_up(used + size, MAX(block, MIB))));
}
