/* SPDX-License-Identifier: MIT */
/* $DAX has one range, from memmap=256M!0x140000000. $SPLIT_DAX has two, the higher one first. */
#include "common.h"

#define START 0x140200000UL /* the namespace's label takes 2 MiB */
#define SIZE (254 * MIB)

static struct physbuf *open_dax(const char *variable, const char *options)
{
	struct physbuf *buf;

	assert_ok(physbuf_openf(&buf, "dax:%s%s", getenv(variable), options));
	return buf;
}

Test(dax, the_whole_device_is_one_cached_extent)
{
	struct physbuf *buf = open_dax("DAX", ",contiguous,cache=wb");

	cr_assert_str_eq(physbuf_source(buf), "dax");
	cr_assert_eq(physbuf_size(buf), SIZE);
	cr_assert_eq(physbuf_page_size(buf), 2 * MIB);
	cr_assert_eq(physbuf_flags(buf), PHYSBUF_LOCKED | PHYSBUF_STABLE | PHYSBUF_DIRECT_IO);
	cr_assert_eq(extent_at(buf, 0).address, START);
	assert_seen_outside(buf, 1);
	physbuf_close(buf);
}

Test(dax, an_unaligned_part_keeps_its_size_and_its_address_through_compaction_and_fork)
{
	struct physbuf *buf = open_dax("DAX", ",offset=3145731,size=5000001");
	pid_t child;

	cr_assert_eq(physbuf_size(buf), 5000001);
	cr_assert_eq(physbuf_held_size(buf), 6 * MIB);
	cr_assert_eq(extent_at(buf, 0).address, START + 3145731);

	run("echo 1 >/proc/sys/vm/compact_memory");
	child = fork();
	if (!child)
		_exit(pause());
	assert_seen_outside(buf, 3);

	/* The child still has the descriptor. */
	physbuf_close(buf);
	physbuf_close(open_dax("DAX", ""));
	end(child);
}

Test(dax, nothing_past_the_end_is_mapped)
{
	struct physbuf *buf;

	assert_fails(physbuf_openf(&buf, "dax:%s,size=256M", getenv("DAX")), -ERANGE, "size=254M");
	assert_fails(physbuf_openf(&buf, "dax:%s,offset=254M", getenv("DAX")), -ERANGE, "the end");
	assert_fails(physbuf_wrap(&buf, map_by_hand(getenv("DAX"), 0, 0, 256 * MIB, NULL),
				  256 * MIB, NULL),
		     -EFAULT, "past the end");
}

Test(dax, a_range_has_one_owner_however_it_is_opened)
{
	struct physbuf *first = open_dax("DAX", ",size=3M,readonly"), *buf;
	int fd = open(getenv("DAX"), O_RDWR | O_CLOEXEC);

	assert_fails(physbuf_openf(&buf, "file:%s", getenv("DAX")), -EBUSY, "nonexclusive");
	assert_fails(physbuf_open_fd(&buf, fd, "nonexclusive"), -EBUSY, "is held");
	physbuf_close(open_dax("DAX", ",offset=3M"));
	physbuf_close(first);

	assert_ok(physbuf_open_fd(&first, fd, NULL));
	assert_fails(physbuf_open_fd(&buf, fd, NULL), -EBUSY, "is held");
	physbuf_close(first);

	first = open_dax("DAX", ",nonexclusive");
	physbuf_close(open_dax("DAX", ",nonexclusive"));
	assert_fails(physbuf_open_fd(&buf, fd, "size=1"), -EBUSY, "is held");
	physbuf_close(first);
}

Test(dax, a_killed_owner_leaves_no_lock)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(open_dax("DAX", "") && raise(SIGKILL));
	cr_assert_eq(waitpid(child, &status, 0), child);
	cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	physbuf_close(open_dax("DAX", ""));
}

Test(dax, several_ranges_give_several_extents_opened_or_wrapped)
{
	struct physbuf *buf = open_dax("SPLIT_DAX", ",offset=1");
	char *data;

	cr_assert_eq(assert_seen_outside(buf, 5), 2);
	cr_assert_gt(extent_at(buf, 0).address, extent_at(buf, 4 * MIB).address);
	physbuf_close(buf);
	assert_fails(physbuf_openf(&buf, "dax:%s,contiguous", getenv("SPLIT_DAX")), -ENOMEM,
		     "first 4194304");

	data = map_by_hand(getenv("SPLIT_DAX"), 0, 2 * MIB, 6 * MIB, NULL);
	assert_ok(physbuf_wrap(&buf, data + 7, 5 * MIB, "cache=wb"));
	cr_assert_eq(assert_seen_outside(buf, 7), 2);
	physbuf_close(buf);
}

Test(dax, an_ordinary_user_gets_the_memory_but_not_its_addresses)
{
	struct physbuf_extent extent;
	struct physbuf *buf;

	cr_assert_eq(seteuid(65534), 0);
	assert_fails(physbuf_openf(&buf, "dax:%s", getenv("DAX")), -EACCES, "run as root");
	cr_assert_eq(seteuid(0), 0);
	run("chmod 666 $DAX");
	cr_assert_eq(seteuid(65534), 0);

	buf = open_dax("DAX", ",size=2M");
	assert_fails(physbuf_physical_extent(buf, 0, &extent), -EPERM, "only root");
	physbuf_close(buf);
}

Test(dax, other_files_are_not_taken_for_it)
{
	struct physbuf *buf;

	assert_fails(physbuf_open(&buf, "dax:/dev/mem,size=4K"), -ENODEV, "not a DAX");
	assert_fails(physbuf_open(&buf, "dax:/dev/dax9.9"), -ENOENT, "physbuf reserve SIZE --dax");
}

Test(dax_mode, system_ram_is_named_and_the_remedy_works)
{
	struct physbuf *buf;

	run("echo offline >/sys/devices/system/memory/auto_online_blocks && "
	    "daxctl reconfigure-device --mode=system-ram --no-online ${DAX#/dev/} >/dev/null");
	assert_fails(physbuf_openf(&buf, "dax:%s", getenv("DAX")), -EBUSY, "system-ram mode");
	run("%s >/dev/null", strstr(physbuf_error(), "daxctl"));
	physbuf_close(open_dax("DAX", ""));
}
