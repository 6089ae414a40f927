/* SPDX-License-Identifier: MIT */
/* File transfers. Cases that need a real disk with O_DIRECT, or a full disk, run in a guest. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "buffer/buffer.h"
#include "io/io.h"
#include "support/check.h"
#include "support/eventually.h"
#include "support/pattern.h"
#include "support/process.h"
#include "support/stream.h"

#define SIZE (40 * MIB)

static struct physbuf *source, *sink;
static struct physbuf_file *file;
static char *from, *to;
static size_t done;
static int fd;

static void set_up(void)
{
	fd = open("/var/tmp", O_TMPFILE | O_RDWR, 0600);
	if (fd < 0)
		fd = open("/tmp", O_TMPFILE | O_RDWR, 0600);
	assert_ok(physbuf_file_open_fd(&file, fd));
	assert_ok(physbuf_openf(&source, "anon:%zu", SIZE));
	assert_ok(physbuf_openf(&sink, "anon:%zu", SIZE));
	from = physbuf_data(source);
	to = physbuf_data(sink);
	pattern_fill(from, SIZE, 1);
}

static void tear_down(void)
{
	physbuf_file_close(file);
	physbuf_close(source);
	physbuf_close(sink);
}

TestSuite(recording, .init = set_up, .fini = tear_down, .timeout = 300);

static void use(int other)
{
	assert_ok(physbuf_file_close(file));
	assert_ok(physbuf_file_open_fd(&file, other));
}

static off_t file_size(void)
{
	struct stat status;

	cr_assert_eq(fstat(fd, &status), 0);
	return status.st_size;
}

/* A plain pread() checks the write, so that bugs in writing and reading cannot cancel out. */
static void round_trip(size_t size, size_t skew, size_t offset)
{
	cr_assert_eq(ftruncate(fd, 0), 0);
	assert_ok(physbuf_file_seek(file, offset));
	assert_ok(physbuf_file_write(file, from + skew, size, &done));
	cr_assert_eq(done, size);
	cr_assert_eq(file_size(), (off_t)(offset + size));
	cr_assert_eq(pread(fd, to, size, (off_t)offset), (ssize_t)size);
	cr_assert(!memcmp(to, from + skew, size), "wrote %zu from %zu at %zu", size, skew, offset);

	memset(to, 0x55, skew + size + 1);
	assert_ok(physbuf_file_seek(file, offset));
	assert_ok(physbuf_file_read(file, to + skew, size, &done));
	cr_assert(!memcmp(to + skew, from + skew, size), "read %zu to %zu at %zu", size, skew,
		  offset);
	cr_assert(to[skew + size] == 0x55 && (!skew || to[skew - 1] == 0x55));
}

Test(recording, any_size_pointer_and_offset)
{
	static const size_t sizes[] = { 1, 4095, 4096, 4097, 8192, 70001, 140001 };
	static const size_t offsets[] = { 0, 1, 512, 4095 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		for (size_t j = 0; j < ARRAY_SIZE(offsets); j++)
			for (size_t k = 0; k < ARRAY_SIZE(offsets); k++)
				round_trip(sizes[i], offsets[j], offsets[k]);
}

Test(recording, more_chunks_than_are_in_flight)
{
	round_trip(SIZE - 5000, 0, 0);
	round_trip(SIZE - 5000, 3, 77);
}

Test(recording, without_io_uring_it_still_works)
{
	file->queue.uring_error = EPERM;
	round_trip(20 * MIB + 1, 0, 0);
	assert_contains(physbuf_file_route(file),
			file->not_direct ? "buffered" : "without io_uring");
	round_trip(5 * MIB, 1, 0);
}

Test(recording, small_reads_are_buffered_and_see_direct_writes)
{
	const char *direct = file->not_direct ?: "O_DIRECT";

	for (size_t size = 128 * KIB - 1; size <= 128 * KIB; size++) {
		round_trip(size, 0, 0);
		assert_contains(physbuf_file_route(file), size < 128 * KIB ? "buffered" : direct);
	}
	for (size_t at = 0; at < 128 * KIB; at += 64 * KIB) {
		assert_ok(physbuf_file_seek(file, 0));
		assert_ok(physbuf_file_write(file, from + at, 64 * KIB, NULL));
		assert_contains(physbuf_file_route(file), direct);
		assert_ok(physbuf_file_seek(file, 0));
		assert_ok(physbuf_file_read(file, to, 64 * KIB, NULL));
		cr_assert(!memcmp(to, from + at, 64 * KIB));
	}
}

Test(recording, an_unaligned_overwrite_keeps_the_bytes_around_it)
{
	assert_ok(physbuf_file_write(file, from, MIB, NULL));
	assert_ok(physbuf_file_seek(file, 5000));
	assert_ok(physbuf_file_write(file, from + MIB, 70000, NULL));
	memcpy(from + 5000, from + MIB, 70000);
	cr_assert_eq(pread(fd, to, 2 * MIB, 0), (ssize_t)MIB);
	cr_assert(!memcmp(to, from, MIB));
}

Test(recording, uncached_memory_always_uses_the_bounce_buffer)
{
	source->mem.cache = PHYSBUF_CACHE_WRITE_COMBINING;
	assert_ok(physbuf_file_write(file, from, 64 * KIB, NULL));
	assert_contains(physbuf_file_route(file),
			"bounce buffer, because the memory is not cached");

	sink->mem.cache = PHYSBUF_CACHE_UNCACHED;
	for (size_t size = 64 * KIB - 1; size <= 64 * KIB; size++) {
		assert_ok(physbuf_file_seek(file, 0));
		assert_ok(physbuf_file_read(file, to, size, NULL));
		assert_contains(physbuf_file_route(file), "not cached");
		cr_assert(!memcmp(to, from, size));
	}
}

Test(recording, a_short_read_reports_its_byte_count)
{
	assert_ok(physbuf_file_write(file, from, MIB + 3, NULL));
	for (size_t skew = 0; skew < 2; skew++) {
		assert_ok(physbuf_file_seek(file, 0));
		assert_fails(physbuf_file_read(file, to + skew, SIZE - 1, &done), -ENODATA,
			     "ends after 1048579");
		cr_assert(done == MIB + 3 && !memcmp(to + skew, from, done));
	}
	assert_fails(physbuf_file_read(file, to, 1, &done), -ENODATA, "after 0");
}

Test(recording, a_failed_write_reports_the_bytes_safely_written)
{
	struct rlimit limit;

	assert_ok(physbuf_file_write(file, from, 100, NULL));
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = 17 * MIB + 9;
	cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);

	assert_fails(physbuf_file_write(file, from + 100, SIZE - 100, &done), -EFBIG,
		     "17825801 bytes in all are safely written");
	cr_assert_eq(done, limit.rlim_cur - 100);
	cr_assert_eq(pread(fd, to, SIZE, 0), (ssize_t)limit.rlim_cur);
	cr_assert(!memcmp(to, from, limit.rlim_cur));
}

Test(recording, the_callers_descriptor_shares_the_offset_and_keeps_its_flags)
{
	int flags = fcntl(fd, F_GETFL);

	cr_assert_eq(write(fd, from, 7), 7);
	assert_ok(physbuf_file_write(file, from + 7, 20480 - 7, NULL));
	cr_assert_eq(fcntl(fd, F_GETFL), flags);
	cr_assert_eq(write(fd, from + 20480, 5), 5);

	fcntl(fd, F_SETFL, flags | O_APPEND);
	lseek(fd, 0, SEEK_SET);
	use(fd);
	assert_ok(physbuf_file_write(file, from + 20485, 10000, NULL));
	assert_contains(physbuf_file_route(file), "O_APPEND");
	cr_assert_eq(pread(fd, to, SIZE, 0), 30485);
	cr_assert(!memcmp(to, from, 30485));
}

Test(recording, a_filesystem_without_direct_io_is_buffered)
{
	assert_ok(physbuf_file_close(file));
	assert_ok(physbuf_file_open(&file, "/proc/version", O_RDONLY | O_DIRECT));
	cr_assert_eq(physbuf_file_read(file, to, MIB, &done), -ENODATA);
	cr_assert(done > 6 && !memcmp(to, "Linux ", 6));
	assert_contains(physbuf_file_route(file),
			"buffered, because its filesystem has no O_DIRECT");
}

static void *write_to_pipe(void *pipe_file)
{
	require(!physbuf_file_write(pipe_file, from, 3 * MIB + 1, NULL));
	require(!physbuf_file_close(pipe_file));
	return NULL;
}

Test(recording, nonblocking_pipes_work)
{
	struct physbuf_file *writer;
	pthread_t thread;
	int ends[2];

	cr_assert_eq(pipe2(ends, O_NONBLOCK), 0);
	use(ends[0]);
	assert_ok(physbuf_file_open_fd(&writer, ends[1]));
	close(ends[1]);
	cr_assert_eq(pthread_create(&thread, NULL, write_to_pipe, writer), 0);
	assert_fails(physbuf_file_read(file, to, SIZE, &done), -ENODATA, "ends after");
	pthread_join(thread, NULL);
	cr_assert(done == 3 * MIB + 1 && !memcmp(to, from, done));
	assert_fails(physbuf_file_seek(file, 0), -ESPIPE, "seek");
}

Test(recording, read_some_takes_what_has_come)
{
	int ends[2];

	cr_assert_eq(pipe(ends), 0);
	use(ends[0]);
	assert_fails(physbuf_file_read_some(file, to, SIZE, &done, 1), -ETIMEDOUT, "no data");
	cr_assert_eq(done, 0);
	cr_assert_eq(write(ends[1], from, 100), 100);
	assert_ok(physbuf_file_read_some(file, to, 30, &done, 0));
	cr_assert_eq(done, 30);
	assert_ok(physbuf_file_read_some(file, to + 30, SIZE - 30, &done, -1));
	cr_assert(done == 70 && !memcmp(to, from, 100));
	close(ends[1]);
	assert_fails(physbuf_file_read_some(file, to, SIZE, &done, -1), -ENODATA, "ends after 0");
}

Test(recording, read_some_reaches_the_end_of_a_regular_file)
{
	size_t total = 0;
	int ret;

	assert_ok(physbuf_file_write(file, from, 17 * MIB + 5, NULL));
	assert_ok(physbuf_file_seek(file, 3));
	while (!(ret = physbuf_file_read_some(file, to + total, SIZE - total, &done, 0)))
		total += done;
	cr_assert(ret == -ENODATA && !done && total == 17 * MIB + 2);
	cr_assert(!memcmp(to, from + 3, total));
}

Test(recording, a_broken_pipe_gives_epipe_and_no_sigpipe)
{
	int ends[2];

	signal(SIGPIPE, SIG_DFL);
	cr_assert_eq(pipe(ends), 0);
	close(ends[0]);
	use(ends[1]);
	assert_fails(physbuf_file_write(file, from, 10, &done), -EPIPE, "reader stopped");
	cr_assert_eq(done, 0);
}

Test(recording, bad_arguments_write_nothing)
{
	void *hole = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct physbuf_file *other;

	cr_assert_eq(physbuf_file_write(file, from + 1, SIZE, &done), -ERANGE);
	assert_fails(physbuf_file_write(file, hole, 8192, &done), -EFAULT, "check the pointer");
	assert_fails(physbuf_file_write(file, NULL, 1, &done), -EINVAL, "NULL");
	assert_fails(physbuf_file_write(NULL, from, 1, &done), -EINVAL, "NULL");
	cr_assert(done == 0 && file_size() == 0);
	sink->mem.readonly = true;
	cr_assert_eq(physbuf_file_read(file, to, 1, NULL), -EACCES);

	assert_fails(physbuf_file_open(&other, "/", O_RDONLY), -EISDIR, "directory");
	assert_fails(physbuf_file_open(&other, "/no/such", O_RDONLY), -ENOENT, "/no/such");
	assert_fails(physbuf_file_open_fd(&other, -1), -EBADF, "descriptor -1");
	assert_ok(physbuf_file_open(&other, "/dev/full", O_WRONLY));
	assert_fails(physbuf_file_read(other, from, 1, NULL), -EBADF, "not open for reading");
	assert_fails(physbuf_file_write(other, from, 1, NULL), -ENOSPC, "free some space");
	assert_ok(physbuf_file_close(other));
}

#define RECORDS 1000

/* Every word of a record holds the record's number, from 1 up. */
static struct sharer {
	struct physbuf_file *file; /* NULL for write() */
	size_t size;
	uint32_t first;
	unsigned int seen[2 * RECORDS + 1];
} sharers[2];

static void *write_records(void *argument)
{
	const struct sharer *self = argument;
	_Alignas(4096) uint32_t record[1024];

	for (uint32_t number = self->first; number < self->first + RECORDS; number++) {
		for (size_t i = 0; i < ARRAY_SIZE(record); i++)
			record[i] = number;
		require(self->file ? !physbuf_file_write(self->file, record, self->size, NULL) :
				     write(fd, record, self->size) == (ssize_t)self->size);
	}
	return NULL;
}

static void *read_records(void *argument)
{
	struct sharer *self = argument;
	_Alignas(4096) uint32_t record[1024];

	while (!physbuf_file_read(self->file, record, self->size, NULL)) {
		require(record[0] <= 2 * RECORDS && !memcmp(record, record + 1, self->size - 4));
		self->seen[record[0]]++;
	}
	return NULL;
}

static void run_sharers(void *(*body)(void *))
{
	pthread_t thread;

	cr_assert_eq(lseek(fd, 0, SEEK_SET), 0);
	cr_assert_eq(pthread_create(&thread, NULL, body, &sharers[0]), 0);
	body(&sharers[1]);
	pthread_join(thread, NULL);
	cr_assert_eq(lseek(fd, 0, SEEK_CUR), (off_t)(sharers[0].size * 2 * RECORDS));
}

static void check_sharing(size_t size, bool with_write)
{
	struct physbuf_file *other;

	cr_assert_eq(ftruncate(fd, 0), 0);
	assert_ok(physbuf_file_open_fd(&other, fd));
	sharers[0] = (struct sharer){ .file = file, .size = size, .first = 1 };
	sharers[1] = (struct sharer){ with_write ? NULL : other, size, .first = 1 + RECORDS };
	run_sharers(write_records);
	sharers[1].file = other;
	run_sharers(read_records);
	for (size_t number = 1; number <= 2 * RECORDS; number++)
		cr_assert_eq(sharers[0].seen[number] + sharers[1].seen[number], 1, "%zu", number);
	assert_ok(physbuf_file_close(other));
}

Test(recording, threads_that_share_an_offset_lose_no_record)
{
	check_sharing(4096, false);
	check_sharing(4096, true);
	check_sharing(100, false);
}

static void assert_all_sizes_fault(char *bad, bool write)
{
	static const size_t sizes[] = { 1, 4 * KIB, 64 * KIB, MIB, 3 * MIB };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		for (size_t skew = 0; skew < 2; skew++) {
			assert_ok(physbuf_file_seek(file, 0));
			assert_fails(write ? physbuf_file_write(file, bad + skew, sizes[i], &done) :
					     physbuf_file_read(file, bad + skew, sizes[i], &done),
				     -EFAULT, "check the pointer");
			cr_assert(!done && !lseek(fd, 0, SEEK_CUR));
		}
	}
}

/* Only the first page is good, so the fault comes in the middle of the transfer. */
static void assert_faults(char *bad, bool write)
{
	assert_all_sizes_fault(bad, write);
	for (size_t back = 4095; back <= 4096; back++) {
		assert_ok(physbuf_file_seek(file, 0));
		cr_assert_eq(write ? physbuf_file_write(file, bad - back, 3 * MIB, &done) :
				     physbuf_file_read(file, bad - back, 3 * MIB, &done),
			     -EFAULT);
		cr_assert(done <= back && lseek(fd, 0, SEEK_CUR) == (off_t)done);
	}
}

Test(recording, a_bad_pointer_is_efault_at_every_size_and_alignment)
{
	int memfd = memfd_create("bad", 0);
	char *map = mmap(NULL, 8 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
	char *bad = map + 4 * MIB;
	struct physbuf *wrapped;

	assert_ok(physbuf_file_write(file, from, 4 * MIB, NULL));
	cr_assert_eq(ftruncate(memfd, 8 * MIB), 0);
	assert_ok(physbuf_wrap(&wrapped, map, 8 * MIB, NULL));
	cr_assert_eq(ftruncate(memfd, 4 * MIB), 0); /* an access would raise SIGBUS */
	assert_faults(bad, false);
	assert_faults(bad, true);
	physbuf_close(wrapped);

	cr_assert_eq(ftruncate(memfd, 8 * MIB), 0);
	cr_assert_eq(mprotect(bad, 4 * MIB, PROT_READ), 0);
	assert_faults(bad, false);
	cr_assert_eq(mprotect(bad, 4 * MIB, PROT_NONE), 0);
	assert_faults(bad, true);
	cr_assert_eq(munmap(bad, 4 * MIB), 0);
	assert_faults(bad, true);
	assert_faults(bad, false);
}

/* The bytes in all open buffers but the suite's own two. */
static size_t bounce_bytes(void)
{
	uintptr_t at = 0, gap_start, gap_end;
	struct physbuf *buf;
	size_t total = 0;

	while ((buf = pb_registry_hold(at, PTRDIFF_MAX, &gap_start, &gap_end))) {
		total += physbuf_size(buf);
		at = (uintptr_t)buf->mem.map + buf->mem.map_size + buf->mem.guard;
		pb_registry_release(buf);
	}
	return total - 2 * SIZE;
}

static int bounce_in_child(void)
{
	struct physbuf *own;

	require(!physbuf_open(&own, "anon:64K") && !physbuf_file_open_fd(&file, fd));
	own->mem.cache = PHYSBUF_CACHE_UNCACHED;
	return physbuf_file_write(file, physbuf_data(own), 64 * KIB, NULL) != 0;
}

Test(recording, fifty_files_share_one_bounce_buffer)
{
	struct physbuf_file *files[50];

	source->mem.cache = PHYSBUF_CACHE_UNCACHED;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		assert_ok(physbuf_file_open_fd(&files[i], fd));
		assert_ok(physbuf_file_write(files[i], from + 1, 64 * KIB, NULL));
	}
	cr_assert_eq(bounce_bytes(), PB_FILE_BOUNCE_SIZE);
	cr_assert_eq(in_child(bounce_in_child), 0);

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_ok(physbuf_file_close(files[i]));
	assert_ok(physbuf_file_close(file));
	file = NULL;
	cr_assert_eq(bounce_bytes(), 0);
}

static void *read_two_bytes(void *pipe_file)
{
	static atomic_size_t next;

	require(!physbuf_file_read(pipe_file, to + SIZE - 2 * ++next, 2, NULL));
	require(!physbuf_file_close(pipe_file));
	return NULL;
}

Test(recording, blocked_transfers_hold_their_buffer_and_stall_no_other)
{
	pthread_t threads[4];
	int ends[4][2], unread;

	source->mem.cache = sink->mem.cache = PHYSBUF_CACHE_UNCACHED;
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		struct physbuf_file *reader;

		cr_assert(!pipe(ends[i]) && write(ends[i][1], "a", 1) == 1);
		assert_ok(physbuf_file_open_fd(&reader, ends[i][0]));
		cr_assert_eq(pthread_create(&threads[i], NULL, read_two_bytes, reader), 0);
		eventually(!ioctl(ends[i][0], FIONREAD, &unread) && !unread);
	}
	cr_assert_eq(sink->users, ARRAY_SIZE(threads), "a close would not wait for the reads");

	round_trip(5 * MIB + 3, 1, 0);
	assert_contains(physbuf_file_route(file), "the shared ones are in use");
	cr_assert_eq(bounce_bytes(), 4 * PB_FILE_BOUNCE_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		cr_assert_eq(write(ends[i][1], "b", 1), 1);
		pthread_join(threads[i], NULL);
	}
	cr_assert_arr_eq(to + SIZE - 8, "abababab", 8);
}
