// SPDX-License-Identifier: MIT
/* Which pages a spec gets, which specs fail, and that no page leaks. */
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"
#include "support/eventually.h"

#define GROUP "/sys/fs/cgroup/limited"
#define THP_ENABLED "/sys/kernel/mm/transparent_hugepage/enabled"

static void assert_gets(const char *spec, const char *source, size_t page, size_t held)
{
	struct physbuf *buf = must_open(spec);

	cr_assert_str_eq(physbuf_source(buf), source, "%s", spec);
	cr_assert_eq(physbuf_page_size(buf), page, "%s: %zu", spec, physbuf_page_size(buf));
	cr_assert_eq(physbuf_held_size(buf), held, "%s: %zu", spec, physbuf_held_size(buf));
	cr_assert(physbuf_flags(buf) & PHYSBUF_LOCKED);
	physbuf_close(buf);
}

Test(huge, sizes_choose_their_pages)
{
	assert_gets("100K", "anon", 4 * KIB, 100 * KIB);
	assert_gets("5M", "huge", 2 * MIB, 6 * MIB);
	assert_gets("5M,page=4K", "anon", 4 * KIB, 5 * MIB);
	assert_gets("huge:1", "huge", 2 * MIB, 2 * MIB);
	assert_gets("anon:5M", "anon", 2 * MIB, 6 * MIB);
	/* Too much for the pool of 2 MiB pages, and too little for the free page of 1 GiB. */
	assert_gets("129.5M", "anon", 2 * MIB, 130 * MIB);
	assert_pool_is_free();
}

Test(huge, small_pages_are_not_called_huge)
{
	struct physbuf *buf;

	put_text(THP_ENABLED, "never");
	assert_gets("anon:5M", "anon", 4 * KIB, 5 * MIB);
	assert_fails(physbuf_open(&buf, "anon:4M,page=2M"), -EOPNOTSUPP, "madvise > " THP_ENABLED);
	put_text(THP_ENABLED, "madvise");
}

Test(huge, pages_are_allocated_at_open_and_freed_at_close)
{
	struct physbuf *buf = must_open("huge:20M");
	struct physbuf_extent extent;

	cr_assert_eq(get_number(POOL "free_hugepages"), POOL_PAGES - 10);
	assert_ok(physbuf_physical_extent(buf, 0, &extent));
	physbuf_close(buf);
	assert_pool_is_free();
}

Test(huge, a_short_pool_gives_the_command_and_the_command_works)
{
	struct physbuf *held = must_open("huge:100M"), *buf;

	assert_fails(physbuf_open(&buf, "huge:40M"), -ENOMEM,
		     "needs 20 free 2 MiB pages, has 14; echo 70 > " POOL "nr_hugepages");
	put_text(POOL "nr_hugepages", "70");
	physbuf_close(must_open("huge:40M"));
	physbuf_close(held);
	put_text(POOL "nr_hugepages", "64");
	assert_fails(physbuf_open(&buf, "huge:4M,page=4M"), -EINVAL, "page=2M or page=1G");
	assert_pool_is_free();
}

Test(huge, only_a_bare_size_falls_back)
{
	struct physbuf *held = must_open("huge:96M"), *small[16], *buf;

	for (int i = 0; i < 16; i++)
		small[i] = must_open("huge:64K");
	assert_fails(physbuf_open(&buf, "huge:64K"), -ENOMEM, "needs 1 free 2 MiB page, has 0");
	assert_gets("4M", "anon", 2 * MIB, 4 * MIB);
	for (int i = 0; i < 16; i++)
		physbuf_close(small[i]);
	physbuf_close(held);
}

static void join_group(void)
{
	cr_assert_eq(mkdir(GROUP, 0755), 0);
	put_text(GROUP "/cgroup.procs", "0");
}

static void leave_group(void)
{
	put_text("/sys/fs/cgroup/cgroup.procs", "0");
	rmdir(GROUP);
}

/* mmap() succeeds under this limit, and a store would raise SIGBUS. */
Test(huge, a_cgroup_limit_is_named, .init = join_group, .fini = leave_group)
{
	struct physbuf *buf;

	put_text(GROUP "/hugetlb.2MB.max", "0");
	assert_fails(physbuf_open(&buf, "huge:3891200"), -ENOMEM,
		     "echo 4194304 > " GROUP "/hugetlb.2MB.max");
	assert_gets("3891200", "anon", 2 * MIB, 4 * MIB);

	put_text(GROUP "/hugetlb.2MB.max", "4194304");
	assert_gets("huge:3891200", "huge", 2 * MIB, 4 * MIB);
	put_text(GROUP "/hugetlb.2MB.rsvd.max", "2097152");
	assert_fails(physbuf_open(&buf, "huge:4M"), -ENOMEM, GROUP "/hugetlb.2MB.rsvd.max");

	put_text(GROUP "/memory.max", "64M");
	assert_fails(physbuf_open(&buf, "anon:128M"), -ENOMEM, GROUP "/memory.max");
	assert_pool_is_free();
}

/* Both children open their specs at once, and stay until both have their answer. */
static void race_for(const char *first, const char *second)
{
	int start[2], answered[2], status;
	char byte;

	cr_assert(!pipe(start) && !pipe(answered));
	for (int i = 0; i < 2; i++) {
		if (!fork()) {
			struct physbuf *buf;
			int ret;

			close(start[1]);
			ret = (int)read(start[0], &byte, 1) ?:
							      physbuf_open(&buf, i ? second : first);
			close(answered[1]);
			_exit(read(answered[0], &byte, 1) || (ret && ret != -ENOMEM));
		}
	}
	close(answered[1]);
	close(start[1]);
	for (int i = 0; i < 2; i++)
		cr_assert(wait(&status) > 0 && !status, "%s: status %#x", first, status);
}

Test(huge, racing_for_a_memory_limit_wakes_no_oom_killer, .init = join_group, .fini = leave_group)
{
	put_text(GROUP "/memory.max", "256M");
	race_for("anon:200M", "anon:200M");
	race_for("anon:200M,page=4K", "anon:200M");
	race_for("anon:200M,name=race0", "anon:200M,name=race1");
	physbuf_unlink("race0");
	physbuf_unlink("race1");
}

Test(huge, the_largest_buffer_under_a_memory_limit_opens, .init = join_group, .fini = leave_group)
{
	size_t size = 256 * MIB;
	struct physbuf *buf;
	int ret;

	put_text(GROUP "/memory.max", "256M");
	while ((ret = physbuf_openf(&buf, "anon:%zu,page=4K", size)) == -ENOMEM)
		size -= 256 * KIB;
	assert_ok(ret);
	cr_assert_geq(size, 240 * MIB);
	physbuf_close(buf);
}

/* As in a container that cannot see its own cgroup. */
Test(huge, a_hidden_limit_is_an_error_and_no_signal, .init = join_group, .fini = leave_group)
{
	struct physbuf *buf;
	int ret;

	put_text(GROUP "/hugetlb.2MB.max", "4194304");
	cr_assert_eq(mount("none", GROUP, "tmpfs", 0, NULL), 0);
	ret = physbuf_open(&buf, "huge:16M");
	cr_assert_eq(umount(GROUP), 0);
	assert_fails(ret, -ENOMEM, "a container's limit");
	assert_pool_is_free();
}

static struct physbuf *pinned;

static void open_and_pin(void)
{
	struct physbuf_extent extent;

	if (physbuf_open(&pinned, "huge:32M") || physbuf_physical_extent(pinned, 0, &extent))
		_exit(1);
}

/* When a process dies, io_uring unpins its pages later, from a work queue. */
static void assert_pool_comes_free(void)
{
	eventually(get_number(POOL "free_hugepages") >= POOL_PAGES);
	assert_pool_is_free();
}

Test(huge, a_killed_process_holds_nothing)
{
	pid_t pid = start_holder(open_and_pin);

	cr_assert_eq(get_number(POOL "free_hugepages"), POOL_PAGES - 16);
	kill_holder(pid);
	assert_pool_comes_free();
}

static void do_nothing(void)
{
}

Test(huge, a_child_holds_nothing_after_the_parent_closes)
{
	pid_t pid;

	open_and_pin();
	pid = start_holder(do_nothing);
	physbuf_close(pinned);
	cr_expect_eq(get_number(POOL "free_hugepages"), POOL_PAGES);
	kill_holder(pid);
}

static void open_pin_and_fork(void)
{
	setpgid(0, 0);
	open_and_pin();
	if (!fork()) {
		sleep(30);
		_exit(0);
	}
}

Test(huge, an_orphan_holds_nothing_after_the_parent_is_killed)
{
	pid_t pid = start_holder(open_pin_and_fork);

	kill_holder(pid);
	assert_pool_comes_free();
	cr_assert_eq(kill(-pid, SIGKILL), 0, "the orphan was gone too early");
}
