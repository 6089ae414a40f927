/* SPDX-License-Identifier: MIT */
/* What a copy rejects, by each of its calls, and that no byte has moved by then. */
#include "buffer/buffer.h"
#include "support/check.h"
#include "support/pattern.h"

#define SIZE (MIB + 100) /* past the short cut for small copies, and no whole number of pages */

static struct physbuf *buf;
static char *data, plain[2 * SIZE];

static void set_up(void)
{
	assert_ok(physbuf_openf(&buf, "anon:%zu", SIZE));
	data = physbuf_data(buf);
	pattern_fill(data, SIZE, 1);
	pattern_fill(plain, sizeof(plain), 2);
}

/* The last step of each test. Criterion does not count what fails in a suite's .fini. */
static void check_nothing_moved(void)
{
	cr_assert_eq(pattern_check(data, SIZE, 1), SIZE);
	cr_assert_eq(pattern_check(plain, sizeof(plain), 2), sizeof(plain));
	cr_assert_eq(buf->users, 0, "an error kept its hold, so close would hang");
	physbuf_close(buf);
}

TestSuite(bad_arguments, .init = set_up, .timeout = 300);

static void rejects(void *dst, const void *src, size_t size, int error, const char *words)
{
	const struct physbuf_copy_op ops[] = { { data, plain, 8 }, { dst, src, size } };

	assert_fails(physbuf_copy(dst, src, size), error, words);
	assert_fails(physbuf_copy_async(dst, src, size, NULL), error, words);
	assert_fails(physbuf_copy_2d(dst, size, src, size, size, 1), error, words);
	assert_fails(physbuf_copy_2d_async(dst, size, src, size, size, 1, NULL), error, words);
	assert_fails(physbuf_copy_batch_async(ops, 2, NULL), error, words);
	assert_contains(physbuf_error(), "copy 1 of the batch");
}

static void rejects_range(char *start, size_t size, int error, const char *words)
{
	rejects(start, plain, size, error, words);
	assert_contains(physbuf_error(), "destination");
	rejects(plain, start, size, error, words);
	assert_contains(physbuf_error(), "source");
	assert_fails(physbuf_fill(start, 0, size), error, words);
}

Test(bad_arguments, a_range_that_crosses_an_edge_or_touches_a_guard)
{
	char *end = data + physbuf_held_size(buf);
	size_t page = pb_page_size();

	rejects_range(data, SIZE + 1, -ERANGE, "crosses the edge");
	rejects_range(data + SIZE - 1, 2, -ERANGE, "physbuf_size()");
	rejects_range(data + SIZE, 1, -ERANGE, "crosses the edge");
	rejects_range(data - 1, 2, -ERANGE, "offset -1");
	rejects_range(data - 1, SIZE + 2, -ERANGE, "crosses the edge");
	rejects_range(data - page, 1, -ERANGE, "crosses the edge");
	rejects_range(data - page - 1, 2, -ERANGE, "crosses the edge");
	rejects_range(end, 1, -ERANGE, "crosses the edge");
	rejects_range(end + page - 1, 1, -ERANGE, "crosses the edge");
	check_nothing_moved();
}

Test(bad_arguments, at_a_wrapped_buffer_is_exact_to_the_byte)
{
	char *start = plain + SIZE + 3, copy[101];
	struct physbuf *wrapped;

	assert_ok(physbuf_wrap(&wrapped, start, 100, NULL));
	rejects_range(start, 101, -ERANGE, "wrap buffer of 100 bytes");
	rejects_range(start - 1, 2, -ERANGE, "crosses the edge");
	rejects_range(start - 10, 200, -ERANGE, "crosses the edge");
	assert_ok(physbuf_copy(copy, start - 10, 10));
	assert_ok(physbuf_copy(copy, start, 100));
	assert_ok(physbuf_copy(copy, start + 100, 10));
	physbuf_close(wrapped);
	assert_ok(physbuf_copy(copy, start, 101));
	check_nothing_moved();
}

Test(bad_arguments, rows_that_pass_the_end)
{
	assert_fails(physbuf_copy_2d(data, SIZE - 9, plain, 10, 10, 2), -ERANGE, "destination");
	assert_fails(physbuf_copy_2d(plain, 10, data, SIZE - 9, 10, 2), -ERANGE, "source");
	assert_fails(physbuf_copy_2d(data, 9, plain, 10, 10, 2), -EINVAL, "pitch of 9");
	assert_fails(physbuf_copy_2d(data, 10, plain, 0, 10, 2), -EINVAL, "pitch of 0");
	check_nothing_moved();
}

Test(bad_arguments, sizes_that_wrap_around)
{
	rejects(data, plain, SIZE_MAX, -ERANGE, "negative size");
	rejects(data, plain, SIZE_MAX / 2 + 1, -ERANGE, "negative size");
	rejects_range((char *)UINTPTR_MAX - 3, 8, -ERANGE, "end of the address space");
	assert_fails(physbuf_fill(data, 0, SIZE_MAX), -ERANGE, "negative size");
	assert_fails(physbuf_copy_2d(data, 1UL << 32, plain, 1UL << 32, 1UL << 32, 1UL << 32),
		     -ERANGE, "address space");
	assert_fails(physbuf_copy_2d(data + 64, (size_t)-16, plain, 16, 16, 2), -ERANGE,
		     "address space");
	check_nothing_moved();
}

Test(bad_arguments, null_and_of_overlap)
{
	rejects_range(NULL, 1, -EINVAL, "is NULL");
	rejects(plain, plain, 1, -EINVAL, "overlap");
	rejects(plain + 99, plain, 100, -EINVAL, "overlap");
	rejects(data, data + 99, 100, -EINVAL, "overlap");
	rejects(plain, plain + SIZE - 1, SIZE, -EINVAL, "second buffer");
	assert_fails(physbuf_copy_2d(data, 20, data + 11, 20, 10, 2), -EINVAL, "overlap");
	check_nothing_moved();
}

Test(bad_arguments, a_readonly_destination)
{
	struct physbuf *readonly[2];
	char byte;

	assert_ok(physbuf_openf(&readonly[0], "anon:%zu,readonly", SIZE));
	assert_ok(physbuf_wrap(&readonly[1], plain + SIZE, SIZE, "readonly"));
	for (size_t i = 0; i < ARRAY_SIZE(readonly); i++) {
		char *start = physbuf_data(readonly[i]);

		rejects(start, plain, 1, -EACCES, "readonly");
		rejects(start, data, SIZE, -EACCES, "write access");
		assert_fails(physbuf_fill(start, 0, 1), -EACCES, "readonly");
		assert_ok(physbuf_copy(&byte, start, 1));
		cr_assert_eq(byte, *start);
		physbuf_close(readonly[i]);
	}
	check_nothing_moved();
}

Test(bad_arguments, a_batch_that_is_missing_or_too_long)
{
	const struct physbuf_copy_op op = { data, plain, 8 };

	assert_fails(physbuf_copy_batch_async(NULL, 1, NULL), -EINVAL, "NULL");
	assert_fails(physbuf_copy_batch_async(&op, (1 << 24) + 1, NULL), -E2BIG, "16777216");
	assert_fails(physbuf_copy_batch_async(&op, SIZE_MAX, NULL), -E2BIG, "split it");
	check_nothing_moved();
}

/* A batch remembers the regions that it has seen, which must not vouch for what lies past them. */
Test(bad_arguments, a_batch_whose_last_piece_is_bad)
{
	struct physbuf_copy_op ops[50];

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		ops[i] = (struct physbuf_copy_op){ data + 8 * i, plain + 64 * i, 8 };
	ops[49].dst = data + SIZE - 7;
	assert_fails(physbuf_copy_batch_async(ops, 50, NULL), -ERANGE, "copy 49 of the batch");
	check_nothing_moved();
}

static bool share_a_byte(const void *a, size_t a_size, const void *b, size_t b_size)
{
	return a_size && b_size && (uintptr_t)a < (uintptr_t)b + b_size &&
	       (uintptr_t)b < (uintptr_t)a + a_size;
}

static bool depends_on_order(const struct physbuf_copy_op *ops, size_t count)
{
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < count; j++)
			if (share_a_byte(ops[i].dst, ops[i].size, ops[j].src, ops[j].size) ||
			    (i != j &&
			     share_a_byte(ops[i].dst, ops[i].size, ops[j].dst, ops[j].size)))
				return true;
	return false;
}

Test(bad_arguments, a_batch_is_rejected_exactly_if_its_result_depends_on_the_order)
{
	static char area[256 * KIB];
	size_t rejected = 0;
	uint64_t seed = 1;

	for (int round = 0; round < 3000; round++) {
		size_t count = 2 + random_below(&seed, 80), space = count * count * 32, at = 0;
		struct physbuf_copy_op ops[82];

		for (size_t i = 0; i < count; i++) {
			at = round % 2 ? at + 1 + random_below(&seed, 32 * count) :
					 random_below(&seed, space);
			ops[i] = (struct physbuf_copy_op){ area + at,
							   (round % 3 ? area : plain) +
								   random_below(&seed, space),
							   random_below(&seed, 17) };
		}
		if (depends_on_order(ops, count)) {
			assert_fails(physbuf_copy_batch_async(ops, count, NULL), -EINVAL,
				     "overlap");
			rejected++;
		} else {
			assert_ok(physbuf_copy_batch_async(ops, count, NULL));
		}
	}
	cr_assert(rejected > 500 && rejected < 2500, "%zu were rejected", rejected);
	check_nothing_moved();
}

Test(bad_arguments, a_batch_whose_copy_reads_what_another_writes)
{
	const struct physbuf_copy_op ops[] = { { data, plain, 8 }, { plain + 8, data + 7, 8 } };

	assert_fails(physbuf_copy_batch_async(ops, 2, NULL), -EINVAL,
		     "copy 0 of the batch overlaps the source of copy 1");
	check_nothing_moved();
}

Test(bad_arguments, do_not_matter_for_no_bytes)
{
	const struct physbuf_copy_op nothing = { 0 };

	assert_ok(physbuf_copy(NULL, NULL, 0));
	assert_ok(physbuf_copy(data + SIZE, data + SIZE, 0));
	assert_ok(physbuf_copy_async(data - 1, NULL, 0, NULL));
	assert_ok(physbuf_copy_2d(NULL, 0, NULL, 0, 0, 5));
	assert_ok(physbuf_copy_2d(data, 0, NULL, 0, 5, 0));
	assert_ok(physbuf_fill(NULL, 0, 0));
	assert_ok(physbuf_copy_batch_async(NULL, 0, NULL));
	assert_ok(physbuf_copy_batch_async(&nothing, 1, NULL));
	check_nothing_moved();
}
