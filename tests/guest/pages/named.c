// SPDX-License-Identifier: MIT
/* Named buffers on hugetlbfs, and other users. */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

#define NOBODY 65534

static int add_size(const char *name, size_t size, void *total)
{
	(void)name;
	*(size_t *)total += size;
	return 0;
}

static size_t listed_bytes(void)
{
	size_t total = 0;

	assert_ok(physbuf_list(add_size, &total));
	return total;
}

static void create_and_fill(void)
{
	struct physbuf *buf;

	if (physbuf_open(&buf, "5M,name=adc"))
		_exit(1);
	pattern_fill(physbuf_data(buf), 5 * MIB, 1);
}

Test(named, outlives_its_creator_until_it_is_unlinked)
{
	struct physbuf *buf, *other;
	struct stat status;

	kill_holder(start_holder(create_and_fill));
	cr_assert_eq(stat("/mnt/huge/physbuf.0.buffer.adc", &status), 0);
	cr_assert_eq(status.st_mode & 0777, 0600);
	cr_assert_eq(listed_bytes(), 6 * MIB);

	buf = must_open("huge,name=adc,readonly");
	cr_assert_eq(pattern_check(physbuf_data(buf), 5 * MIB, 1), 5 * MIB);
	assert_extents_are_true(buf, 2);
	assert_fails(physbuf_open(&other, "anon:5M,name=adc"), -EEXIST, "source");
	assert_fails(physbuf_open(&other, "huge:8M,name=adc"), -EEXIST, "size");

	assert_ok(physbuf_unlink("adc"));
	cr_assert_eq(get_number(POOL "free_hugepages"), POOL_PAGES - 3);
	physbuf_close(buf);
	assert_pool_is_free();
}

Test(named, an_attached_reader_gets_the_writer_s_addresses)
{
	static const char *const specs[] = { "huge:4M,name=adc", "anon:64K,name=adc" };

	for (size_t i = 0; i < 2; i++) {
		struct physbuf *buf = must_open(specs[i]), *attached;
		struct physbuf_ring *writer, *reader;
		struct physbuf_extent got, expected;

		assert_ok(physbuf_ring_create(&writer, buf, "adc", PHYSBUF_WRITER_CPU, 0));
		assert_ok(physbuf_ring_attach(&reader, "adc"));
		attached = physbuf_ring_buffer(reader);
		assert_ok(physbuf_bus_extent(attached, CARD, 5000, &got));
		cr_assert(physbuf_flags(attached) & PHYSBUF_READONLY);
		put_text("/proc/sys/vm/compact_memory", "1");
		assert_extents_are_true(attached, 3);
		assert_ok(physbuf_bus_extent(buf, CARD, 5000, &expected));
		cr_assert(got.address == expected.address && got.size == expected.size);

		physbuf_ring_close(reader);
		physbuf_ring_close(writer);
		physbuf_close(buf);
		assert_ok(physbuf_unlink("adc"));
	}
	assert_pool_is_free();
}

/* The pool can hold only one. A second creator would fail, or fall back to other memory. */
Test(named, concurrent_creators_get_the_same_pages)
{
	struct physbuf *buf;
	int status;

	for (int i = 0; i < 4; i++) {
		if (fork())
			continue;
		if (physbuf_open(&buf, "100M,name=race"))
			_exit(1);
		((char *)physbuf_data(buf))[i] = 'x';
		_exit(0);
	}
	while (wait(&status) > 0)
		cr_assert_eq(status, 0);

	buf = must_open("huge,name=race");
	cr_assert_str_eq(physbuf_data(buf), "xxxx");
	cr_assert_eq(listed_bytes(), 100 * MIB);
	physbuf_close(buf);
	assert_ok(physbuf_unlink("race"));
}

Test(named, a_creator_killed_half_way_leaves_nothing)
{
	struct physbuf *buf;
	pid_t pid = fork();

	if (!pid) {
		/* Make it slow, so that the parent kills it while it is allocating. */
		physbuf_set_thread_limit(1);
		_exit(nice(19) < 0 || physbuf_open(&buf, "huge:128M,name=half"));
	}
	while (get_number(POOL "free_hugepages") == POOL_PAGES)
		cr_assert_eq(waitpid(pid, NULL, WNOHANG), 0);
	kill_holder(pid);

	assert_fails(physbuf_open(&buf, "huge,name=half"), -ENOENT, "give a size");
	assert_pool_is_free();
}

Test(named, a_buffer_in_a_later_mount_is_not_created_again)
{
	struct physbuf *buf;

	cr_assert_eq(listed_bytes(), 0); /* the library has now read the mounts */
	cr_assert(!mkdir("/mnt/later", 0755) && !mount("none", "/mnt/later", "hugetlbfs", 0, ""));
	cr_assert_eq(mknod("/mnt/later/physbuf.0.buffer.late", S_IFREG | 0600, 0), 0);
	cr_assert_eq(truncate("/mnt/later/physbuf.0.buffer.late", 2 * MIB), 0);

	assert_fails(physbuf_open(&buf, "2M,name=late"), -EEXIST, "file:/mnt/later/");
	physbuf_close(must_open(strstr(physbuf_error(), "file:")));
	cr_assert_eq(listed_bytes(), 0);
	cr_assert_eq(umount("/mnt/later"), 0);
}

Test(named, a_missing_mount_gives_the_command)
{
	struct physbuf *buf;

	assert_fails(physbuf_open(&buf, "huge:1G,page=1G,name=big"), -EOPNOTSUPP,
		     "mount -t hugetlbfs -o pagesize=1G");
}

Test(named, another_users_file_is_rejected)
{
	static const char path[] = "/dev/shm/physbuf.0.buffer.planted";
	int fd = open(path, O_CREAT | O_RDWR, 0666);
	struct physbuf *buf;

	cr_assert(fd >= 0 && !ftruncate(fd, 4096) && !fchown(fd, NOBODY, NOBODY));
	assert_fails(physbuf_open(&buf, "4K,name=planted"), -EACCES,
		     "not a regular file of user 0");
	cr_assert_eq(listed_bytes(), 0);
	unlink(path);
}

Test(named, names_belong_to_their_user)
{
	struct physbuf *buf;

	physbuf_close(must_open("huge:2M,name=mine"));
	cr_assert_eq(seteuid(NOBODY), 0);
	assert_fails(physbuf_open(&buf, "huge,name=mine"), -ENOENT, "user 65534");
	assert_fails(physbuf_unlink("mine"), -ENOENT, "user 65534");
	cr_assert_eq(listed_bytes(), 0);
	cr_assert_eq(seteuid(0), 0);
	assert_ok(physbuf_unlink("mine"));
}
