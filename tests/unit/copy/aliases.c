/* SPDX-License-Identifier: MIT */
/* Copies between two mappings of the same bytes, which used to succeed with the wrong ones. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "base/base.h"
#include "support/check.h"
#include "support/pattern.h"

#define SIZE (4 * MIB)

static struct physbuf *bufs[2];

static void close_both(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(bufs); i++) {
		physbuf_close(bufs[i]);
		bufs[i] = NULL;
	}
}

TestSuite(aliases, .fini = close_both, .timeout = 300);

static void rejects(void *dst, const void *src, size_t size)
{
	const struct physbuf_copy_op op = { dst, src, size };

	assert_fails(physbuf_copy(dst, src, size), -EINVAL, "the same memory");
	assert_fails(physbuf_copy_async(dst, src, size, NULL), -EINVAL, "the same memory");
	assert_fails(physbuf_copy_2d(dst, size, src, size, size, 1), -EINVAL, "the same memory");
	assert_fails(physbuf_copy_batch_async(&op, 1, NULL), -EINVAL, "the same memory");
}

/* The second buffer shows the bytes of the first from @offset on. */
static void check_aliases(size_t offset)
{
	char *a = (char *)physbuf_data(bufs[0]) + offset, *b = physbuf_data(bufs[1]);

	for (size_t size = 1; size <= MIB; size *= 32) {
		pattern_fill(a, 2 * size, size);
		rejects(a, b, size);
		rejects(b + size - 1, a, size);
		rejects(b, a + size - 1, size);
		cr_assert_eq(pattern_check(a, 2 * size, size), 2 * size);
		assert_ok(physbuf_copy(b + size, a, size));
		cr_assert_eq(pattern_check(a + size, size, size), size);
		assert_ok(physbuf_copy(b, a + size, size));
	}

	/* The left half of each row goes to the right half. */
	assert_ok(physbuf_copy_2d(b + 50, 100, a, 100, 50, 1000));
	assert_fails(physbuf_copy_2d(b + 51, 100, a, 100, 50, 1000), -EINVAL, "the same memory");
	close_both();
}

static void check_distinct(void)
{
	for (size_t size = 1; size <= MIB; size *= 32) {
		pattern_fill(physbuf_data(bufs[0]), size, size);
		assert_ok(physbuf_copy(physbuf_data(bufs[1]), physbuf_data(bufs[0]), size));
		cr_assert_eq(pattern_check(physbuf_data(bufs[1]), size, size), size);
	}
	close_both();
}

static int sized(int fd)
{
	cr_assert_eq(ftruncate(fd, SIZE), 0);
	return fd;
}

static int new_memfd(void)
{
	return sized(memfd_create("aliases", MFD_CLOEXEC));
}

static void wrap_file(struct physbuf **buf, int fd, int flags)
{
	char *map = mmap(NULL, SIZE - MIB, PROT_READ | PROT_WRITE, flags, fd, MIB);

	/* This splits the mapping in two. */
	cr_assert_eq(madvise(map, MIB, MADV_DONTDUMP), 0);
	assert_ok(physbuf_wrap(buf, map + 8, SIZE - MIB - 8, NULL));
}

Test(aliases, two_handles_of_a_named_buffer)
{
	char name[32];

	snprintf(name, sizeof(name), "aliases-%d", getpid());
	for (size_t i = 0; i < ARRAY_SIZE(bufs); i++)
		assert_ok(physbuf_openf(&bufs[i], "anon:%zu,name=%s", SIZE, name));
	assert_ok(physbuf_unlink(name));
	check_aliases(0);
}

Test(aliases, a_file_that_is_opened_twice_or_wrapped)
{
	const int files[] = { new_memfd(),
			      sized(open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)) };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		assert_ok(physbuf_open_fd(&bufs[0], files[i], NULL));
		assert_ok(physbuf_open_fd(&bufs[1], files[i], "offset=70000"));
		check_aliases(70000);
		wrap_file(&bufs[0], files[i], MAP_SHARED);
		wrap_file(&bufs[1], files[i], MAP_SHARED);
		check_aliases(0);
	}
	assert_ok(physbuf_open_fd(&bufs[0], files[0], NULL));
	wrap_file(&bufs[1], files[0], MAP_SHARED);
	check_aliases(MIB + 8);
}

Test(aliases, a_system_v_segment_that_is_attached_twice)
{
	int id = shmget(IPC_PRIVATE, SIZE, 0600);
	void *maps[] = { shmat(id, NULL, 0), shmat(id, NULL, 0) };

	cr_assert_eq(shmctl(id, IPC_RMID, NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(bufs); i++)
		assert_ok(physbuf_wrap(&bufs[i], maps[i], SIZE, NULL));
	check_aliases(0);
}

Test(aliases, another_file_and_a_private_mapping_are_none)
{
	int fd = new_memfd();

	assert_ok(physbuf_open_fd(&bufs[0], fd, NULL));
	assert_ok(physbuf_open_fd(&bufs[1], new_memfd(), NULL));
	check_distinct();
	wrap_file(&bufs[0], fd, MAP_SHARED);
	wrap_file(&bufs[1], fd, MAP_PRIVATE);
	check_distinct();
}

Test(aliases, a_span_that_wraps_around_its_ring)
{
	struct physbuf_ring *ring;
	struct physbuf_span span;
	int fd = new_memfd();

	for (size_t i = 0; i < ARRAY_SIZE(bufs); i++)
		assert_ok(physbuf_open_fd(&bufs[i], fd, NULL));
	assert_ok(physbuf_ring_create(&ring, bufs[0], NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_ring_claim(ring, &span, SIZE - 8, 0));
	assert_ok(physbuf_ring_publish(ring, SIZE - 8));
	assert_ok(physbuf_ring_claim(ring, &span, 100, 0));
	for (size_t i = 0; i < ARRAY_SIZE(bufs); i++) {
		char *data = physbuf_data(bufs[i]);

		rejects(span.data, data + 91, 100);
		rejects(data + SIZE - 107, span.data, 100);
		assert_ok(physbuf_copy(span.data, data + 92, 100));
		assert_ok(physbuf_copy(data + SIZE - 108, span.data, 100));
	}
	physbuf_ring_close(ring);
}
