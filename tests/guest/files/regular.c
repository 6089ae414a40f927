/* SPDX-License-Identifier: MIT */
/* Pageable memory behind a file or a wrapped range. The pool has 8 huge pages, and tmpfs 1 MiB. */
#include "common.h"

#define PROT (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

Test(regular, a_hugetlbfs_file_is_pinned_where_its_extents_say)
{
	struct physbuf *buf;

	run("truncate -s 8M /mnt/huge/part");
	assert_ok(physbuf_open(&buf, "file:/mnt/huge/part,offset=3000001,size=3M"));
	run("rm /mnt/huge/part");
	cr_assert_eq(physbuf_page_size(buf), 2 * MIB);
	cr_assert_eq(physbuf_held_size(buf), 4 * MIB);
	assert_seen_outside(buf, 1);
	physbuf_close(buf);
}

Test(regular, a_short_pool_or_a_full_file_system_is_an_error_at_open)
{
	struct physbuf *buf;

	run("truncate -s 64M /mnt/huge/large && truncate -s 2M /mnt/small/sparse");
	assert_fails(physbuf_open(&buf, "file:/mnt/huge/large"), -ENOMEM, "32 free 2 MiB pages");
	assert_contains(physbuf_error(), "hugepages=32");
	assert_fails(physbuf_open(&buf, "file:/mnt/small/sparse"), -ENOSPC, "only 1 MiB free");

	/* Here the file's blocks could all be in the part that is asked for, and are not. */
	run("fallocate -l 1M /mnt/small/sparse");
	assert_fails(physbuf_open(&buf, "file:/mnt/small/sparse,offset=1M"), -ENOMEM, "has space");
}

Test(regular, wrapped_huge_pages_are_known_and_pinned)
{
	char *huge = mmap(NULL, 4 * MIB, PROT, ANONYMOUS | MAP_HUGETLB, -1, 0);
	struct physbuf_extent extent;
	struct physbuf *buf;

	assert_ok(physbuf_wrap(&buf, huge + 4097, 3 * MIB, NULL));
	cr_assert_eq(physbuf_page_size(buf), 2 * MIB);
	assert_seen_outside(buf, 3);
	physbuf_close(buf);

	/* Linux 6.1 pins one file at a time. */
	cr_assert_neq(mmap(huge + 2 * MIB, 2 * MIB, PROT, ANONYMOUS | MAP_FIXED, -1, 0),
		      MAP_FAILED);
	assert_ok(physbuf_wrap(&buf, huge + 4097, 3 * MIB, NULL));
	cr_assert_eq(physbuf_page_size(buf), 4096);
	assert_fails(physbuf_physical_extent(buf, 0, &extent), -EOPNOTSUPP, "each mapping");
	physbuf_close(buf);
}

Test(regular, wrapped_small_pages_of_two_mappings_keep_their_addresses_through_compaction_and_fork)
{
	char *data = mmap(NULL, 2 * MIB, PROT, ANONYMOUS, -1, 0);
	struct physbuf *buf;
	pid_t child;

	cr_assert_eq(madvise(data, MIB, MADV_DONTDUMP), 0);
	assert_ok(physbuf_wrap(&buf, data + 4097, MIB + 5, NULL));
	assert_seen_outside(buf, 5);

	run("echo 1 >/proc/sys/vm/compact_memory");
	child = fork();
	if (!child)
		_exit(pause());
	assert_seen_outside(buf, 7);
	end(child);
	physbuf_close(buf);
}

Test(regular, memory_that_may_only_be_read_says_so_instead_of_giving_addresses)
{
	int fd = memfd_create("sealed", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct physbuf_extent extent;
	struct physbuf *buf;

	cr_assert(!ftruncate(fd, MIB) && !fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE));
	assert_ok(physbuf_open_fd(&buf, fd, "readonly"));
	assert_fails(physbuf_physical_extent(buf, 0, &extent), -EPERM, "cannot write this file");
	physbuf_close(buf);

	assert_ok(physbuf_wrap(&buf, mmap(NULL, MIB, PROT_READ, MAP_SHARED, fd, 0), MIB, NULL));
	assert_fails(physbuf_physical_extent(buf, 0, &extent), -EOPNOTSUPP, "only writable");
	physbuf_close(buf);
}
