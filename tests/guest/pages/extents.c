// SPDX-License-Identifier: MIT
/* A process outside the guest finds every byte where the library says it is. */
#include <linux/capability.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

static const char *const specs[] = {
	"huge:9000001",	  "anon:9000001",     "anon:3000001,page=4K",
	"anon:1M,name=x", "huge:4M,readonly", "anon:4M,readonly",
};

static void fork_and_close(struct physbuf *buf)
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		struct physbuf_extent extent;
		int ret = physbuf_physical_extent(buf, 0, &extent);

		physbuf_close(buf);
		_exit(ret != -EPERM);
	}
	cr_assert_eq(waitpid(pid, &status, 0), pid);
	cr_assert_eq(status, 0);
}

Test(extents, hold_through_compaction_and_fork)
{
	for (size_t i = 0; i < sizeof(specs) / sizeof(*specs); i++) {
		struct physbuf *buf = must_open(specs[i]);

		cr_assert_not(physbuf_flags(buf) & PHYSBUF_STABLE, "locked is not stable");
		assert_extents_are_true(buf, 1);
		cr_assert(physbuf_flags(buf) & PHYSBUF_STABLE);
		fork_and_close(buf);
		put_text("/proc/sys/vm/compact_memory", "1");
		assert_extents_are_true(buf, 2);
		physbuf_close(buf);
	}
	assert_ok(physbuf_unlink("x"));
	assert_pool_is_free();
}

/* Pinned and locked pages alternate with holes, so that compaction tries to move both. */
Test(extents, compaction_moves_locked_pages_but_not_pinned_ones)
{
	enum {
		COUNT = 256
	};
	struct physbuf *pinned[COUNT], *locked[COUNT], *hole[COUNT];
	uint64_t before[COUNT];
	struct physbuf_extent extent[COUNT];
	int moved = 0;

	/* First, so that the machine's other pages do not take all the holes. */
	put_text("/proc/sys/vm/compact_memory", "1");
	for (int i = 0; i < COUNT; i++) {
		pinned[i] = must_open("anon:64K");
		locked[i] = must_open("anon:64K");
		hole[i] = must_open("anon:1M");
		before[i] = frame_of(physbuf_data(locked[i]));
		assert_ok(physbuf_physical_extent(pinned[i], 0, &extent[i]));
	}
	for (int i = 0; i < COUNT; i++)
		physbuf_close(hole[i]);
	fork_and_close(pinned[0]);
	put_text("/proc/sys/vm/compact_memory", "1");

	for (int i = 0; i < COUNT; i++) {
		moved += frame_of(physbuf_data(locked[i])) != before[i];
		cr_assert_eq(frame_of(physbuf_data(pinned[i])), extent[i].address);
	}
	cr_assert_gt(moved, 0, "compaction moved nothing, so this shows nothing");
}

static void assert_is_one_extent(const char *spec)
{
	struct physbuf *buf = must_open(spec);
	struct physbuf_extent extent;

	assert_ok(physbuf_physical_extent(buf, 0, &extent));
	cr_assert_eq(extent.size, physbuf_size(buf));
	assert_extents_are_true(buf, 3);
	physbuf_close(buf);
}

/* Take the whole pool a page at a time, sorted by address. */
static void take_pool(struct physbuf *pages[POOL_PAGES])
{
	for (int i = 0; i < POOL_PAGES; i++) {
		struct physbuf *page = must_open("huge:2M");
		uint64_t frame = frame_of(physbuf_data(page));
		int at = i;

		for (; at && frame_of(physbuf_data(pages[at - 1])) > frame; at--)
			pages[at] = pages[at - 1];
		pages[at] = page;
	}
}

Test(extents, descending_neighbours_are_sorted_and_never_merged)
{
	struct physbuf *pages[POOL_PAGES], *buf;
	struct physbuf_extent extent;

	take_pool(pages);
	for (int i = 0; i < POOL_PAGES; i++)
		physbuf_close(pages[i]);

	buf = must_open("huge:4M");
	cr_assert_gt(frame_of(physbuf_data(buf)), frame_of((char *)physbuf_data(buf) + 2 * MIB));
	assert_ok(physbuf_physical_extent(buf, 0, &extent));
	cr_assert_eq(extent.size, 2 * MIB);
	physbuf_close(buf);

	assert_is_one_extent("huge:15M,contiguous");
	assert_pool_is_free();
}

Test(extents, contiguous_gives_the_longest_run_when_it_fails)
{
	struct physbuf *pages[POOL_PAGES], *buf;

	take_pool(pages);
	for (int i = 0; i < POOL_PAGES; i++)
		if (i % 4)
			physbuf_close(pages[i]);

	assert_fails(physbuf_open(&buf, "huge:8M,page=2M,contiguous"), -ENOMEM,
		     "the longest run among 48 is 3 (6 MiB)");
	cr_assert_eq(get_number(POOL "free_hugepages"), 48);
	cr_assert_eq(get_number(POOL "resv_hugepages"), 0);
	assert_is_one_extent("huge:6M,page=2M,contiguous");
}

Test(extents, contiguous_anon_memory)
{
	assert_is_one_extent("anon:7M,contiguous");
	assert_is_one_extent("anon:100K,contiguous");
	assert_is_one_extent("anon:64K,page=4K,contiguous");
}

Test(extents, a_contiguous_name_is_in_order_for_every_opener)
{
	struct physbuf *buf = must_open("huge:12M,contiguous,name=ordered");

	assert_is_one_extent("huge,name=ordered");
	physbuf_close(buf);
	assert_ok(physbuf_unlink("ordered"));
	assert_pool_is_free();
}

static long pinned_kib(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[128];
	long kib = -1;

	cr_assert_not_null(status);
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "VmPin:", 6))
			kib = strtol(line + 6, NULL, 10);
	fclose(status);
	return kib;
}

Test(extents, a_buffer_past_one_gib_is_pinned_in_chunks)
{
	struct physbuf *buf = must_open("anon:1026M");
	struct physbuf_extent extent;

	for (size_t offset = GIB - 4096; offset <= GIB + MIB; offset += MIB / 2) {
		assert_ok(physbuf_physical_extent(buf, offset, &extent));
		pattern_fill((char *)physbuf_data(buf) + offset, 4096, offset);
		cr_assert_eq(outside_check(extent.address, 4096, offset), 0);
	}
	cr_assert_eq(pinned_kib(), 1026 * 1024);
	physbuf_close(buf);
	cr_assert_eq(pinned_kib(), 0);
}

Test(extents, mlockall_does_not_change_the_page_size_or_the_extents)
{
	struct physbuf *buf;

	cr_assert_eq(mlockall(MCL_FUTURE), 0);
	buf = must_open("anon:8M");
	cr_assert_eq(physbuf_page_size(buf), 2 * MIB);
	assert_extents_are_true(buf, 4);
	physbuf_close(buf);
	assert_is_one_extent("huge:8M,contiguous");
}

Test(extents, a_pin_past_the_lock_limit_gives_the_limit_and_the_need)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct admin[2] = { { 1 << CAP_SYS_ADMIN, 1 << CAP_SYS_ADMIN, 0 } };
	struct physbuf_extent extent;
	struct physbuf *buf;

	cr_assert_eq(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 8 * MIB, GIB }), 0);
	cr_assert_eq(syscall(SYS_capset, &header, admin), 0);
	buf = must_open("anon:200000000");
	cr_assert_not(physbuf_flags(buf) & PHYSBUF_LOCKED);
	assert_fails(physbuf_physical_extent(buf, 0, &extent), -ENOMEM, "RLIMIT_MEMLOCK is 8 MiB");
	assert_contains(physbuf_error(), "192 MiB");
	cr_assert_eq(pinned_kib(), 0);

	cr_assert_eq(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ GIB, GIB }), 0);
	assert_ok(physbuf_physical_extent(buf, 0, &extent));
	physbuf_close(buf);
}

static void *first_address(void *buf)
{
	struct physbuf_extent extent;

	if (physbuf_physical_extent(buf, 0, &extent))
		return NULL;
	return extent.address == frame_of(physbuf_data(buf)) ? buf : NULL;
}

Test(extents, threads_that_ask_at_once_share_one_pin)
{
	struct physbuf *buf = must_open("anon:32M,page=4K");
	pthread_t threads[4];
	void *answer;

	for (int i = 0; i < 4; i++)
		cr_assert_eq(pthread_create(&threads[i], NULL, first_address, buf), 0);
	for (int i = 0; i < 4; i++)
		cr_assert(!pthread_join(threads[i], &answer) && answer == buf);
	cr_assert_eq(pinned_kib(), 32 * KIB);
	physbuf_close(buf);
}
