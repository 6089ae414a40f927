/* SPDX-License-Identifier: MIT */
#include "source/pages/pages.h"

#include <stdio.h>
#include <sys/vfs.h>

#define SUFFIX_SIZE 24

/* Faster than all other threads together can allocate, in bytes a nanosecond (GB/s). */
#define ALLOCATION_BANDWIDTH_MAX 128

static const char *on_node(char text[SUFFIX_SIZE], int node)
{
	snprintf(text, SUFFIX_SIZE, " on node %d", node);
	return node < 0 ? "" : text;
}

static int over_limit(const struct pb_cgroup_limit *cgroup, const char *what, uint64_t size,
		      uint64_t margin)
{
	return pb_fail(-ENOMEM,
		       "needs %s of %s, but the cgroup's limit is %s, with %s in use; raise the "
		       "container's limit, or: echo %" PRIu64 " > %s",
		       PB_SIZE(size), what, PB_SIZE(cgroup->limit), PB_SIZE(cgroup->used),
		       cgroup->used + size + margin, cgroup->path);
}

static int over_memory_limit(const struct pb_cgroup_limit *cgroup, uint64_t size)
{
	/* Suggest a limit that also covers the page tables and the rest of the program. */
	return over_limit(cgroup, "memory and some headroom", size, size / 256 + 64 * MIB);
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
	if (pool.available < pages) {
		uint64_t total = pool.total + pages - pool.available;
		char advice[PB_HUGE_ADVICE_MAX];

		return pb_fail(-ENOMEM,
			       "needs %" PRIu64 " free %s page%s%s, has %" PRIu64 "; echo %" PRIu64
			       " > %s%s",
			       pages, PB_SIZE(page), pages == 1 ? "" : "s", on_node(suffix, node),
			       pool.available, total, pool.path,
			       pb_huge_boot_advice(advice, root, page, node, total));
	}

	pb_cgroup_hugetlb_limit(&cgroup, root, page);
	if (cgroup.available < size)
		return over_limit(&cgroup, "huge pages", size, 0);
	pb_cgroup_memory_limit(&cgroup, root);
	if (cgroup.available < size && pb_cgroup_counts_hugetlb(root))
		return over_memory_limit(&cgroup, size);
	return 0;
}

/*
 * A cgroup is also charged for the page tables, and for what the program does next. Other
 * processes may pass this check at the same moment, and each fault in a few MiB before their next.
 */
static uint64_t overhead(uint64_t size)
{
	return size / 256 + MIN(MIB + size, 8 * MIB);
}

/* Sets *@spare to what would still be available afterwards. */
static int check_memory(const char *root, uint64_t size, int node, uint64_t *spare)
{
	struct pb_cgroup_limit cgroup;
	char suffix[SUFFIX_SIZE];
	uint64_t available;

	if (pb_read_available(&available, root, node))
		available = UINT64_MAX;
	if (available < size)
		return pb_fail(-ENOMEM,
			       "needs %s of memory%s, and only %s is available; ask for less, or "
			       "free some",
			       PB_SIZE(size), on_node(suffix, node), PB_SIZE(available));

	pb_cgroup_memory_limit(&cgroup, root);
	if (cgroup.available < size + overhead(size))
		return over_memory_limit(&cgroup, size);
	*spare = MIN(available, cgroup.available - overhead(size)) - size;
	return 0;
}

int pb_check_memory_capacity(const char *root, uint64_t size, int node)
{
	uint64_t spare;

	return check_memory(root, size, node, &spare);
}

int pb_recheck_memory_capacity(const char *root, size_t left, _Atomic uint64_t *due_ns)
{
	uint64_t now = pb_now_ns(), spare;
	int ret;

	if (now < *due_ns)
		return 0;
	ret = check_memory(root, left, -1, &spare);
	if (ret)
		return pb_fail(ret, "memory ran short while the buffer was allocated: it still %s",
			       physbuf_error());
	*due_ns = now + spare / ALLOCATION_BANDWIDTH_MAX;
	return 0;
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
