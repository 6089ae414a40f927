// SPDX-License-Identifier: MIT
/* Allocated buffers: the tests that need no privilege and no special machine. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "source/pages/pages.h"
#include "support/check.h"
#include "support/eventually.h"
#include "support/pattern.h"
#include "support/privilege.h"

/* Asks the kernel to store there, which gives an error in place of a signal. */
static bool is_writable(void *address)
{
	return syscall(SYS_getrandom, address, 1, 0) == 1;
}

/* What the kernel says of the mapping that starts with @buf. */
static uint64_t smaps_bytes(const struct physbuf *buf, const char *key)
{
	char *smaps, start[32];
	const char *entry;
	uint64_t bytes;

	snprintf(start, sizeof(start), "\n%lx-", (unsigned long)physbuf_data(buf));
	assert_ok(pb_read_file(&smaps, NULL, PB_LIVE, "/proc/self/smaps"));
	entry = strstr(smaps, start);
	cr_assert_not_null(entry);
	bytes = pb_parse_counter(entry, key);
	free(smaps);
	return bytes;
}

static void assert_holds_what_it_says(size_t size)
{
	struct physbuf *buf;
	size_t page, held;

	assert_ok(physbuf_openf(&buf, "anon:%zu", size));
	page = physbuf_page_size(buf);
	held = physbuf_held_size(buf);
	cr_assert_eq(held, pb_round_up(size, page));
	cr_assert_eq(smaps_bytes(buf, "Size:"), held);
	cr_assert_eq(smaps_bytes(buf, "Rss:"), held);
	if (page > pb_page_size())
		cr_assert_eq(smaps_bytes(buf, "AnonHugePages:"), held);
	else
		cr_assert_lt(smaps_bytes(buf, "AnonHugePages:"), held);
	physbuf_close(buf);
}

Test(pages, a_buffer_holds_its_size_rounded_to_the_pages_that_it_got)
{
	assert_holds_what_it_says(1);
	assert_holds_what_it_says(MIB + 1);
	assert_holds_what_it_says(135790592);
}

/* sysfs still offers them, so only the outcome can tell. */
Test(pages, a_fallback_from_transparent_huge_pages_is_detected)
{
	struct physbuf *buf;

	cr_assert_eq(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
	assert_holds_what_it_says(5 * MIB + 1);
	cr_assert_lt(physbuf_open(&buf, "anon:4M,page=2M"), 0);

	assert_ok(physbuf_open(&buf, "anon:5M"));
	cr_assert_eq(physbuf_page_size(buf), pb_page_size());
	cr_assert(is_writable((char *)physbuf_data(buf) + 5 * MIB - 1));
	cr_assert_not(is_writable((char *)physbuf_data(buf) + 5 * MIB));
	physbuf_close(buf);
}

Test(pages, the_handle_says_whether_it_is_locked)
{
	struct physbuf *small, *large;

	drop_capabilities();
	cr_assert_eq(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 64 * KIB, 64 * KIB }), 0);
	assert_ok(physbuf_open(&small, "anon:64K"));
	assert_ok(physbuf_open(&large, "anon:20000000"));
	cr_assert(physbuf_flags(small) & PHYSBUF_LOCKED);
	cr_assert_eq(smaps_bytes(small, "Locked:"), 64 * KIB);
	cr_assert_not(physbuf_flags(large) & PHYSBUF_LOCKED);
	physbuf_close(large);
	physbuf_close(small);
}

Test(pages, addresses_need_a_capability_and_are_never_0)
{
	struct physbuf_extent extent = { 1, 2 };
	struct physbuf *buf, *other;

	drop_capabilities();
	assert_ok(physbuf_open(&buf, "64K"));
	assert_fails(physbuf_physical_extent(buf, 0, &extent), -EPERM, "CAP_SYS_ADMIN");
	cr_assert(extent.address == 1 && extent.size == 2);
	cr_assert_not(physbuf_flags(buf) & PHYSBUF_STABLE);
	assert_fails(physbuf_open(&other, "anon:4M,contiguous"), -EPERM, "CAP_SYS_ADMIN");
	physbuf_close(buf);
}

Test(pages, bad_address_arguments_are_rejected)
{
	struct physbuf_extent extent;
	struct physbuf *buf;

	assert_ok(physbuf_open(&buf, "100"));
	assert_fails(physbuf_physical_extent(NULL, 0, &extent), -EINVAL, "NULL");
	assert_fails(physbuf_physical_extent(buf, 0, NULL), -EINVAL, "output pointer");
	assert_fails(physbuf_physical_extent(buf, 100, &extent), -ERANGE, "100 bytes");
	assert_fails(physbuf_bus_extent(buf, NULL, 0, &extent), -EINVAL, "NULL");
	assert_fails(physbuf_bus_extent(buf, "../..", 0, &extent), -EINVAL, "../..");
	assert_fails(physbuf_vfio_map(buf, "17:00.0", -1, 0), -EINVAL, "0x100000");
	assert_fails(physbuf_vfio_map(buf, "17:00.0", -1, MIB + 8), -EINVAL, "0x100008");
	physbuf_close(buf);
}

Test(pages, impossible_requirements_are_rejected)
{
	struct physbuf *buf;

	assert_fails(physbuf_open(&buf, "1M,cache=uc"), -EOPNOTSUPP, "write-back");
	assert_fails(physbuf_open(&buf, "anon:1M,page=1G"), -EINVAL, "huge:1M");
	assert_fails(physbuf_open(&buf, "1M,node=1000"), -EINVAL, "node 1000");
	assert_fails(physbuf_open(&buf, "64T"), -ENOMEM, "available");
}

Test(pages, readonly_pages_are_real_and_cannot_be_written)
{
	struct physbuf *buf;

	assert_ok(physbuf_open(&buf, "anon:1M,readonly"));
	cr_assert_eq(smaps_bytes(buf, "Rss:"), MIB);
	cr_assert_not(is_writable(physbuf_data(buf)));
	physbuf_close(buf);
}

Test(pages, runs_are_found_in_any_order)
{
	struct pb_page_frame frames[] = {
		{ 0xe80000000, 0 }, { 0xe40000000, 1 }, { 0, 2 },
		{ 0xe00000000, 3 }, { 0x40000000, 4 },	{ 0xf00000000, 5 },
	};
	size_t first;

	cr_assert_eq(pb_find_run(frames, ARRAY_SIZE(frames), GIB, 4, &first), 3);
	cr_assert_eq(pb_find_run(frames, ARRAY_SIZE(frames), GIB, 2, &first), 2);
	cr_assert(frames[first].offset == 3 && frames[first + 1].offset == 1);
}

static char name[32], path[96];

static void choose_name(void)
{
	snprintf(name, sizeof(name), "unit-%d", getpid());
	snprintf(path, sizeof(path), "/dev/shm/physbuf.%u.buffer.%s", geteuid(), name);
}

static void remove_name(void)
{
	remove(path);
}

TestSuite(names, .init = choose_name, .fini = remove_name);

static int size_of_ours(const char *listed, size_t size, void *context)
{
	(void)context;
	return strcmp(listed, name) ? 0 : (int)size;
}

Test(names, are_shared_listed_and_removed)
{
	struct physbuf *first, *second;
	struct stat status;

	umask(0777);
	assert_fails(physbuf_openf(&first, "anon,name=%s", name), -ENOENT, "give a size");
	assert_ok(physbuf_openf(&first, "anon:100001,name=%s", name));
	cr_assert(!stat(path, &status) && (status.st_mode & 0777) == 0600);
	pattern_fill(physbuf_data(first), 100001, 1);
	cr_assert_eq(physbuf_list(size_of_ours, NULL), 100001);

	assert_fails(physbuf_openf(&second, "100000,name=%s", name), -EEXIST, "100001 bytes");
	assert_fails(physbuf_openf(&second, "huge,name=%s", name), -EEXIST, "source");
	assert_ok(physbuf_openf(&second, "anon,name=%s", name));
	cr_assert_eq(physbuf_size(second), 100001);
	physbuf_close(first);

	assert_ok(physbuf_unlink(name));
	cr_assert_eq(physbuf_list(size_of_ours, NULL), 0);
	assert_fails(physbuf_unlink(name), -ENOENT, name);
	cr_assert_eq(pattern_check(physbuf_data(second), 100001, 1), 100001);
	physbuf_close(second);
}

/* The file is what release 1.1 left in /dev/shm for "anon:5001,name=...", filled from seq(1). */
Test(names, a_stored_buffer_of_release_1_1_opens_whole)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct physbuf *buf;
	char *stored;
	size_t size;

	assert_ok(pb_read_file(&stored, &size, DATA_DIR, "/buffer/release-1.1"));
	cr_assert(write(fd, stored, size) == (ssize_t)size && !close(fd));
	free(stored);

	cr_assert_eq(physbuf_list(size_of_ours, NULL), 5001);
	assert_ok(physbuf_openf(&buf, "anon,name=%s", name));
	cr_assert_eq(physbuf_size(buf), 5001);
	stored = physbuf_data(buf);
	for (long line = 1; line <= 1221; line++)
		cr_assert_eq(strtol(stored, &stored, 10), line);
	physbuf_close(buf);
}

Test(names, never_follow_links)
{
	char target[] = "/dev/shm/physbuf-target.XXXXXX";
	int fd = mkstemp(target);
	struct physbuf *buf;

	cr_assert(fd >= 0 && !ftruncate(fd, 4096));
	cr_assert_eq(symlink(target, path), 0);
	assert_fails(physbuf_openf(&buf, "anon:4K,name=%s", name), -EACCES, "is a link");
	cr_assert(!unlink(path) && !link(target, path));
	assert_fails(physbuf_openf(&buf, "anon:4K,name=%s", name), -EACCES, "is a link");
	cr_assert(!unlink(path) && !mkfifo(path, 0600));
	assert_fails(physbuf_openf(&buf, "anon:4K,name=%s", name), -EACCES, "regular file");
	cr_assert_eq(physbuf_list(size_of_ours, NULL), 0);

	assert_fails(physbuf_unlink("../x"), -EINVAL, "../x");
	assert_fails(physbuf_unlink(NULL), -EINVAL, "NULL");
	assert_fails(physbuf_list(NULL, NULL), -EINVAL, "NULL");
	unlink(target);
}

Test(names, a_failed_creation_leaves_no_file)
{
	struct rlimit limit;
	struct physbuf *buf;

	assert_fails(physbuf_openf(&buf, "anon:64T,name=%s", name), -ENOMEM, "64 TiB");
	assert_fails(physbuf_openf(&buf, "anon:1M,contiguous,name=%s", name), -EOPNOTSUPP,
		     "huge:1M");
	cr_assert_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
	cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ MIB, limit.rlim_max }), 0);
	assert_fails(physbuf_openf(&buf, "anon:2M,name=%s", name), -EFBIG, "ulimit -f");
	cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
	cr_assert_eq(access(path, F_OK), -1);
}

Test(names, an_open_that_fails_late_leaves_no_new_file_and_keeps_an_old_one)
{
	struct physbuf *buf, *other;

	cr_assert_lt(physbuf_openf(&buf, "anon:1M,name=%s,cuda=on,gpu=63", name), 0);
	cr_assert_eq(access(path, F_OK), -1);

	assert_ok(physbuf_openf(&buf, "anon:1M,name=%s", name));
	cr_assert_lt(physbuf_openf(&other, "anon:1M,name=%s,cuda=on,gpu=63", name), 0);
	cr_assert_eq(access(path, F_OK), 0);
	physbuf_close(buf);
}

static void *create_after_main(void *unused)
{
	struct physbuf *buf;

	(void)unused;
	holds_within(1000, access("/proc/self/fd/2", F_OK));
	_exit(-physbuf_openf(&buf, "anon:4K,name=%s", name));
}

Test(names, can_be_made_after_the_main_thread_has_exited)
{
	pthread_t thread;
	int status;

	if (!fork()) {
		if (!pthread_create(&thread, NULL, create_after_main, NULL))
			syscall(SYS_exit, 0);
		_exit(1);
	}
	cr_assert_gt(wait(&status), 0);
	cr_assert_eq(status, 0);
	cr_assert_eq(access(path, F_OK), 0);
}

Test(names, concurrent_creators_share_one_buffer)
{
	struct physbuf *buf;
	int status;

	for (int i = 0; i < 8; i++) {
		if (fork())
			continue;
		if (physbuf_openf(&buf, "anon:2M,name=%s", name))
			_exit(1);
		((char *)physbuf_data(buf))[i] = 'x';
		_exit(0);
	}
	while (wait(&status) > 0)
		cr_assert_eq(status, 0);
	assert_ok(physbuf_openf(&buf, "anon,name=%s", name));
	cr_assert_str_eq(physbuf_data(buf), "xxxxxxxx");
	physbuf_close(buf);
}
