/* SPDX-License-Identifier: MIT */
/* Recording to a real block device: from PFN mappings, without io_uring, and with I/O errors. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "card.h"
#include "outside.h"
#include "support/check.h"
#include "support/stream.h"

#define SIZE (20 * MIB + 123)

static struct physbuf_file *file;
static struct physbuf *buf;
static char *data;
static size_t done;

static void open_both(const char *path, const char *options)
{
	if (options)
		assert_ok(physbuf_openf(&buf, "reserved:48M@%#llx%s", SPARE_MEMORY, options));
	else
		assert_ok(physbuf_open(&buf, "anon:48M"));
	data = physbuf_data(buf);
	assert_ok(physbuf_file_open(&file, path, O_RDWR | O_CREAT | O_TRUNC));
}

/* Check with plain reads from the disk that the file holds exactly @size bytes of the pattern. */
static void check_file(const char *path, size_t size, uint64_t seed)
{
	int fd = open(path, O_RDONLY);
	char *copy = malloc(size + 1);

	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	cr_assert_eq(read(fd, copy, size + 1), (ssize_t)size);
	cr_assert_eq(pattern_check(copy, size, seed), size);
	free(copy);
	close(fd);
}

static void record_reserved(const char *options, const char *reason, uint64_t seed)
{
	open_both("recording", options);
	cr_assert_eq(outside_fill(SPARE_MEMORY, SIZE, seed), 0);
	assert_ok(physbuf_file_write(file, data, SIZE, NULL));
	assert_contains(physbuf_file_route(file),
			"O_DIRECT with io_uring; through a bounce buffer");
	assert_contains(physbuf_file_route(file), reason);
	check_file("recording", SIZE, seed);

	assert_ok(physbuf_file_seek(file, 0));
	assert_ok(physbuf_file_read(file, data + 24 * MIB + 1, SIZE, NULL));
	cr_assert_eq(outside_check(SPARE_MEMORY + 24 * MIB + 1, SIZE, seed), 0);
	assert_ok(physbuf_file_close(file));
}

Test(disk, reserved_memory_is_recorded_though_the_kernel_cannot_pin_it)
{
	int fd = open("plain", O_WRONLY | O_CREAT | O_DIRECT, 0600);

	record_reserved("", "cannot pin", 1);
	cr_assert_not(physbuf_flags(buf) & PHYSBUF_DIRECT_IO);
	cr_assert(write(fd, data, 4096) < 0 && errno == EFAULT);
}

Test(disk, uncached_memory_uses_the_bounce_buffer)
{
	record_reserved(",cache=uc", "not cached", 2);
}

Test(disk, a_pfn_mapping_without_a_handle_is_detected)
{
	int memory = open("/dev/mem", O_RDWR);

	data = mmap(NULL, 64 * KIB, PROT_READ, MAP_SHARED, memory, SPARE_MEMORY);
	cr_assert_eq(outside_fill(SPARE_MEMORY, 64 * KIB, 3), 0);
	assert_ok(physbuf_file_open(&file, "raw", O_WRONLY | O_CREAT));
	assert_ok(physbuf_file_write(file, data, 64 * KIB, NULL));
	assert_contains(physbuf_file_route(file), "bounce buffer");
	check_file("raw", 64 * KIB, 3);
	assert_fails(physbuf_file_open_fd(&file, memory), -EINVAL, "reserved:SIZE@ADDRESS");
}

static void record_anonymous(const char *path, const char *route)
{
	open_both(path, NULL);
	pattern_fill(data, SIZE, 4);
	assert_ok(physbuf_file_write(file, data, SIZE, NULL));
	cr_assert_str_eq(physbuf_file_route(file), route);
	assert_ok(physbuf_file_close(file));
	check_file(path, SIZE, 4);
}

Test(disk, anonymous_memory_needs_no_bounce_buffer)
{
	record_anonymous("ordinary", "O_DIRECT with io_uring");
}

Test(disk, ramfs_is_buffered)
{
	record_anonymous("ramfs/file", "buffered, because its filesystem has no O_DIRECT");
}

Test(disk, o_direct_is_still_used_where_io_uring_is_denied)
{
	struct sock_filter deny[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	cr_assert_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, deny }),
		     0);
	record_anonymous("denied", "O_DIRECT, one request at a time, without io_uring "
				   "(Operation not permitted)");
}

static void fill_the_disk(const char *options)
{
	char words[64];

	open_both("small/file", options);
	pattern_fill(data, 48 * MIB, 5);
	assert_ok(physbuf_file_write(file, data, 1000, NULL));
	assert_fails(physbuf_file_write(file, data + 1000, 48 * MIB - 1000, &done), -ENOSPC,
		     "free some space");
	snprintf(words, sizeof(words), " %zu bytes in all are safely written", 1000 + done);
	assert_contains(physbuf_error(), words);
	cr_assert_gt(done, 8 * MIB);
	assert_ok(physbuf_file_close(file));
	check_file("small/file", 1000 + done, 5);
	unlink("small/file");
}

Test(disk, a_full_disk_reports_the_bytes_safely_written)
{
	fill_the_disk(NULL);
}

Test(disk, a_full_disk_is_reported_through_the_bounce_buffer_too)
{
	fill_the_disk("");
}

/* The device has one bad range, at 17 MiB, so the chunks after it succeed. */
Test(disk, an_io_error_counts_only_what_comes_before_it)
{
	open_both("/dev/mapper/faulty", "");
	pattern_fill(data, 40 * MIB, 6);
	assert_fails(physbuf_file_write(file, data, 40 * MIB, &done), -EIO, "safely written");
	cr_assert_eq(done, 16 * MIB);

	assert_ok(physbuf_file_seek(file, 0));
	memset(data, 0, 16 * MIB);
	assert_fails(physbuf_file_read(file, data, 40 * MIB, &done), -EIO, "kernel's log");
	cr_assert_eq(pattern_check(data, 16 * MIB, 6), done);
}

/* O_APPEND makes it buffered, so the error comes only with the flush. */
Test(disk, a_failed_flush_is_reported_again_at_close)
{
	static char page[4096];

	assert_ok(physbuf_file_open(&file, "/dev/mapper/faulty", O_WRONLY | O_APPEND));
	assert_ok(physbuf_file_seek(file, 17 * MIB - sizeof(page)));
	assert_ok(physbuf_file_write(file, page, sizeof(page), NULL));
	assert_ok(physbuf_file_sync(file));
	assert_ok(physbuf_file_write(file, page, sizeof(page), NULL));
	assert_fails(physbuf_file_sync(file), -EIO, "only the first 4096 of 8192");
	assert_fails(physbuf_file_close(file), -EIO, "only the first 4096 of 8192");
}
