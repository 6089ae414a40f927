/* SPDX-License-Identifier: MIT */
/* Mappings of /dev/mem that a program made by hand: their types, the causes, and their extents. */
#include <sched.h>
#include <sys/mount.h>

#include "common.h"

#define BASE 0x120000000UL /* files.sh reserves 64 MiB here */
#define SIZE (4 * MIB)
#define NO_MAP 0x70000000UL /* the arm64 guest's device tree reserves this */

static struct physbuf *wrap(void *data, size_t size, enum physbuf_cache type, const char *words)
{
	struct physbuf *buf;

	assert_ok(physbuf_wrap(&buf, data, size, NULL));
	cr_assert_eq(physbuf_cache_type(buf), type, "%s", physbuf_cache_evidence(buf));
	assert_contains(physbuf_cache_evidence(buf), words);
	return buf;
}

/* Another process that holds a mapping, at the returned address, until it is killed. */
static char *hold(pid_t *child, int flags, uint64_t address, bool keep_open)
{
	int channel[2], fd;
	char *data;

	cr_assert_eq(pipe(channel), 0);
	*child = fork();
	if (!*child) {
		data = map_by_hand("/dev/mem", flags, address, SIZE, keep_open ? &fd : NULL);
		if (write(channel[1], &data, sizeof(data)) > 0)
			sleep(60);
		_exit(1);
	}
	cr_assert_eq(read(channel[0], &data, sizeof(data)), sizeof(data));
	return data;
}

Test(devmem, a_plain_mapping_is_write_back_and_has_its_address)
{
	char *data = map_by_hand("/dev/mem", 0, BASE, SIZE, NULL);
	struct physbuf *buf =
		wrap(data + 4099, MIB, PHYSBUF_CACHE_WRITE_BACK, "PAT list says write-back");

	cr_assert_eq(extent_at(buf, 5).address, BASE + 4104);
	cr_assert_eq(assert_seen_outside(buf, 1), 1);
	cr_assert_eq(physbuf_flags(buf), PHYSBUF_LOCKED | PHYSBUF_STABLE);
	physbuf_close(buf);
}

Test(devmem, o_sync_is_a_fact_while_the_descriptor_is_open_and_then_likely)
{
	struct physbuf *buf;
	int fd;
	char *data = map_by_hand("/dev/mem", O_SYNC, BASE, SIZE, &fd);

	physbuf_close(wrap(data, SIZE, PHYSBUF_CACHE_UNCACHED,
			   "uncached-minus, because the file was opened with O_SYNC"));
	cr_assert_eq(cache_of(0, data).o_sync_fd, fd);
	assert_fails(physbuf_wrap(&buf, data, SIZE, "cache=wb"), -EOPNOTSUPP, "O_SYNC");

	close(fd);
	physbuf_close(wrap(data, SIZE, PHYSBUF_CACHE_UNCACHED, "probably because the file was"));
}

Test(devmem, another_process_is_read_from_outside)
{
	pid_t sync, plain;
	char *slow = hold(&sync, O_DSYNC, BASE, true), *fast = hold(&plain, 0, BASE + SIZE, true);
	struct pb_cache_info uncached = cache_of(sync, slow), cached = cache_of(plain, fast);

	end(sync);
	end(plain);
	cr_assert(uncached.cause == PB_CAUSE_O_SYNC && !uncached.likely, "%s", uncached.evidence);
	cr_assert_eq(uncached.overlap_count, 0);
	cr_assert_eq(cached.type, PHYSBUF_CACHE_WRITE_BACK);
	cr_assert_eq(cached.cause, PB_CAUSE_NONE);
}

Test(devmem, one_page_shared_with_an_uncached_mapping_is_reported_as_the_cause)
{
	struct pb_cache_info during, after;
	pid_t child;
	char *data;
	int fd;

	hold(&child, O_SYNC, BASE, true);
	data = map_by_hand("/dev/mem", 0, BASE + SIZE - 4096, SIZE, &fd);
	during = cache_of(0, data);
	end(child);
	after = cache_of(0, data);

	cr_assert_eq(during.asked, PHYSBUF_CACHE_WRITE_BACK);
	cr_assert_eq(during.type, PHYSBUF_CACHE_UNCACHED);
	cr_assert(during.cause == PB_CAUSE_OVERLAP && !during.likely, "%s", during.evidence);
	cr_assert(during.overlap_count == 1 && !during.hidden_overlap);
	cr_assert(during.overlaps[0].pid == child && during.overlaps[0].o_sync);
	cr_assert(after.cause == PB_CAUSE_OVERLAP && after.likely, "%s", after.evidence);
}

Test(devmem, overlaps_are_listed_when_no_descriptor_tells_which_came_first)
{
	struct pb_cache_info info;
	pid_t child;

	hold(&child, O_SYNC, BASE, false);
	info = cache_of(0, map_by_hand("/dev/mem", 0, BASE, SIZE, NULL));
	end(child);
	cr_assert(info.likely, "%s", info.evidence);
	cr_assert(info.overlap_count == 1 && info.overlaps[0].pid == child);
}

static void remove_mtrr(void)
{
	run("echo disable=$(sed -n 's/^reg0\\(.\\): base=0x122000000.*/\\1/p' /proc/mtrr) "
	    ">/proc/mtrr");
}

Test(devmem, an_mtrr_is_named_whether_it_came_before_or_after, .fini = remove_mtrr)
{
	char *early = map_by_hand("/dev/mem", 0, BASE + 32 * MIB, MIB, NULL), *late;

	run("echo 'base=0x122000000 size=0x1000000 type=uncachable' >/proc/mtrr");
	late = map_by_hand("/dev/mem", 0, BASE + 40 * MIB, MIB, NULL);

	physbuf_close(wrap(early, MIB, PHYSBUF_CACHE_UNCACHED, "/proc/mtrr lists the range"));
	physbuf_close(wrap(late, MIB, PHYSBUF_CACHE_UNCACHED, "uncached-minus, because MTRR"));
	cr_assert_eq(cache_of(0, late).mtrr_range.size, 16 * MIB);
}

Test(devmem, without_debugfs_the_flags_or_a_timed_read_decide)
{
	int fd;
	char *plain = map_by_hand("/dev/mem", 0, BASE, SIZE, NULL);
	char *hole = map_by_hand("/dev/mem", 0, 0x900000000, SIZE, NULL);

	/* A namespace of this thread's own. */
	cr_assert_eq(unshare(CLONE_NEWNS), 0);
	cr_assert_eq(mount(NULL, "/sys", NULL, MS_REC | MS_PRIVATE, NULL), 0);
	cr_assert_eq(umount("/sys/kernel/debug"), 0);

	physbuf_close(wrap(plain, SIZE, PHYSBUF_CACHE_WRITE_BACK, "timed re-read"));
	physbuf_close(wrap(hole, SIZE, PHYSBUF_CACHE_UNKNOWN, "not read to find out"));
	physbuf_close(wrap(map_by_hand("/dev/mem", O_SYNC, BASE + SIZE, SIZE, &fd), SIZE,
			   PHYSBUF_CACHE_UNCACHED, "/dev/mem, because the file was opened"));
}

/* As for a program that gives up root once it has mapped /dev/mem. */
Test(devmem, without_root_a_read_is_timed_only_in_reserved_ram)
{
	char *plain = map_by_hand("/dev/mem", 0, BASE, SIZE, NULL);
	char *hole = map_by_hand("/dev/mem", 0, 0x900000000, SIZE, NULL);
	struct physbuf_extent extent;
	struct physbuf *buf;

	cr_assert_eq(setuid(65534), 0);
	buf = wrap(plain, SIZE, PHYSBUF_CACHE_WRITE_BACK, "timed re-read");
	cr_assert_eq(physbuf_physical_extent(buf, 0, &extent), -EPERM);
	physbuf_close(buf);
	physbuf_close(wrap(hole, SIZE, PHYSBUF_CACHE_UNKNOWN, "not read to find out"));
}

Test(devmem, a_range_that_fails_the_check_is_wrapped_without_addresses)
{
	char *hole = map_by_hand("/dev/mem", 0, 0x900000000, SIZE, NULL);
	struct physbuf_extent extent;
	struct physbuf *buf;

	assert_ok(physbuf_wrap(&buf, hole, SIZE, NULL));
	assert_fails(physbuf_physical_extent(buf, 0, &extent), -ENXIO, "is a hole");
	cr_assert_eq(physbuf_flags(buf) & PHYSBUF_STABLE, 0);
	physbuf_close(buf);
}

Test(devmem, a_private_mapping_has_no_addresses)
{
	int fd = open("/dev/mem", O_RDWR | O_CLOEXEC);
	void *data = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, BASE);
	struct physbuf_extent extent;
	struct physbuf *buf;

	assert_ok(physbuf_wrap(&buf, data, SIZE, NULL));
	assert_fails(physbuf_physical_extent(buf, 0, &extent), -EOPNOTSUPP, "MAP_SHARED");
	physbuf_close(buf);
}

Test(devmem, two_mappings_side_by_side_give_two_extents_and_the_slower_type)
{
	char *data = map_by_hand("/dev/mem", 0, BASE + 4 * SIZE, SIZE, NULL);
	int fd = open("/dev/mem", O_RDWR | O_SYNC | O_CLOEXEC);
	struct physbuf *buf;

	cr_assert_eq(
		mmap(data + MIB, MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, BASE),
		data + MIB);
	assert_fails(physbuf_wrap(&buf, data, 2 * MIB, "cache=uc"), -EOPNOTSUPP, "has both");
	buf = wrap(data + 1, 2 * MIB - 2, PHYSBUF_CACHE_UNCACHED, "O_SYNC");
	cr_assert_eq(assert_seen_outside(buf, 3), 2);
	physbuf_close(buf);
}

Test(devmem, under_another_name_it_is_still_checked_and_known)
{
	struct physbuf *buf;
	int fd;

	run("mknod /dev/other c 1 1");
	physbuf_close(wrap(map_by_hand("/dev/other", O_SYNC, BASE, SIZE, &fd), SIZE,
			   PHYSBUF_CACHE_UNCACHED, "because the file was opened with O_SYNC"));
	assert_fails(physbuf_open(&buf, "file:/dev/other,offset=4G,size=1M"), -EBUSY, "System RAM");
	assert_fails(physbuf_open_fd(&buf, fd, "offset=4G,size=1M"), -EBUSY, "System RAM");
}

Test(arm64, reserved_memory_is_device_memory_and_needs_no_sync)
{
	struct physbuf *buf = wrap(map_by_hand("/dev/mem", 0, NO_MAP, SIZE, NULL), SIZE,
				   PHYSBUF_CACHE_UNCACHED, "Device memory");

	cr_assert_eq(cache_of(0, physbuf_data(buf)).cause, PB_CAUSE_DEVICE_MEMORY);
	cr_assert_eq(physbuf_flags(buf) & PHYSBUF_NEEDS_SYNC, 0);
	physbuf_close(buf);
}

/* The lines at both ends are the mapping's last: one line too many would fault. */
Test(arm64, cached_memory_needs_sync_which_stays_inside_the_range)
{
	char *space = mmap(NULL, 3 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct physbuf *buf;

	cr_assert_eq(mprotect(space + MIB, MIB, PROT_READ | PROT_WRITE), 0);
	buf = wrap(space + MIB + 1, MIB - 1, PHYSBUF_CACHE_WRITE_BACK, "pageable");
	cr_assert(physbuf_flags(buf) & PHYSBUF_NEEDS_SYNC);

	pattern_fill(physbuf_data(buf), MIB - 1, 1);
	for (enum physbuf_direction way = 0; way <= PHYSBUF_FROM_DEVICE; way++) {
		assert_ok(physbuf_sync_for_device(buf, 0, MIB - 1, way));
		assert_ok(physbuf_sync_for_cpu(buf, 0, MIB - 1, way));
	}
	cr_assert_eq(pattern_check(physbuf_data(buf), MIB - 1, 1), MIB - 1);
	physbuf_close(buf);
}
