// SPDX-License-Identifier: MIT
/*
 * Copies to and from a BAR whose every access QEMU logs. Each call is bracketed by stores to the
 * end of the BAR that say what it is allowed to do; verify.awk holds the log to that.
 */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <physbuf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/pattern.h"

#define BAR_SIZE (1 << 20)
#define LARGEST 16401
#define CAPACITY 16448

/* Shared with verify.awk: the words of the bracket, and what the third may hold. */
enum mark {
	MARK_OFFSET,
	MARK_SIZE,
	MARK_BEGIN,
	MARK_END
};
enum job {
	JOB_WRAP = 1,
	JOB_WRITE,
	JOB_FILL,
	JOB_READ,
	JOB_CONTROL
};

static const size_t sizes[] = { 1, 2, 3, 4, 7, 8, 12, 15, 16, 17, 31, 33, 63, 64, 65, 129, 255 };

static struct physbuf *buf;
static char *bar;
static char host[CAPACITY];
static uint64_t expected[CAPACITY / 8];

static void mark(enum mark which, size_t value)
{
	((volatile uint32_t *)(bar + BAR_SIZE - 16))[which] = (uint32_t)value;
}

static void begin(enum job job, size_t offset, size_t size)
{
	mark(MARK_OFFSET, offset);
	mark(MARK_SIZE, size);
	mark(MARK_BEGIN, job);
}

static void end(int ret)
{
	mark(MARK_END, 0);
	if (ret)
		cr_assert_fail("%s", physbuf_error());
}

static void wrap_bar(void)
{
	const char *path = getenv("TRACED_BAR");
	int fd;

	cr_assert_not_null(path);
	fd = open(path, O_RDWR | O_CLOEXEC);
	cr_assert_geq(fd, 0);
	bar = mmap(NULL, BAR_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	cr_assert_neq(bar, MAP_FAILED);
	close(fd);

	begin(JOB_WRAP, 0, 0);
	end(physbuf_wrap(&buf, bar, BAR_SIZE / 2, NULL));
}

static void close_bar(void)
{
	physbuf_close(buf);
}

TestSuite(device, .init = wrap_bar, .fini = close_bar);

/* Gives the first @size bytes of the BAR, and of expected[], new contents. */
static void prime(size_t size)
{
	static uint64_t seed;

	pattern_fill(expected, size + 8, ++seed);
	for (size_t i = 0; i * 8 < size; i++)
		((volatile uint64_t *)bar)[i] = expected[i];
}

static void compare(size_t size)
{
	for (size_t i = 0; i * 8 < size; i++)
		if (((volatile uint64_t *)bar)[i] != expected[i])
			cr_assert_fail("word %zu of the first %zu bytes is wrong", i, size);
}

static void copy_in(size_t offset, size_t size)
{
	char *from = host + size % 5;

	prime(offset + size);
	pattern_fill_at(from, size, 0, offset);
	memcpy((char *)expected + offset, from, size);
	begin(JOB_WRITE, offset, size);
	end(physbuf_copy(bar + offset, from, size));
	compare(offset + size);
}

static void fill(size_t offset, size_t size)
{
	/* Zero is the value that a C library clears with DC ZVA, which faults on a device. */
	int byte = offset % 3 ? 0 : 0xa5;

	prime(offset + size);
	memset((char *)expected + offset, byte, size);
	begin(JOB_FILL, offset, size);
	end(physbuf_fill(bar + offset, byte, size));
	compare(offset + size);
}

static void copy_out(size_t offset, size_t size)
{
	char *to = host + size % 5;

	prime(offset + size);
	begin(JOB_READ, offset, size);
	end(physbuf_copy(to, bar + offset, size));
	if (memcmp(to, (char *)expected + offset, size))
		cr_assert_fail("%zu bytes from offset %zu are wrong", size, offset);
}

static void each_range(void (*try)(size_t offset, size_t size))
{
	for (size_t offset = 0; offset <= 16; offset++)
		for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++)
			try(offset, sizes[i]);
	for (size_t offset = 0; offset < 8; offset++)
		try(offset, LARGEST);
}

Test(device, copy_in)
{
	each_range(copy_in);
}

Test(device, fill)
{
	each_range(fill);
}

Test(device, copy_out)
{
	each_range(copy_out);
}

/* A write of 8 bytes with every fault that the verifier must notice. */
Test(device, control)
{
	volatile uint16_t *words = (volatile uint16_t *)bar;

	begin(JOB_CONTROL, 0, 8);
	words[0] = 1;
	words[0] = 2;
	words[4] = words[1];
	end(0);
	cr_assert_eq(words[0], 2);
}
