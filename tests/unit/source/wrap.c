/* SPDX-License-Identifier: MIT */
/* Wrapping pageable memory, and the sync calls on it. */
#include <sys/mman.h>

#include "base/base.h"
#include "support/check.h"
#include "support/pattern.h"

static char *map(size_t size, int flags, int fd)
{
	char *data = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	cr_assert_neq(data, MAP_FAILED);
	return data;
}

Test(wrap, an_unaligned_range_over_several_mappings_is_taken_as_it_is)
{
	size_t page = pb_page_size();
	char *data = map(4 * page, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	struct physbuf *buf;

	pattern_fill(data, 4 * page, 1);
	cr_assert_eq(mprotect(data + 2 * page, page, PROT_READ), 0);

	assert_ok(physbuf_wrap(&buf, data + 1, 2 * page - 1, "cache=wb"));
	cr_assert(physbuf_data(buf) == data + 1 && physbuf_held_size(buf) == 2 * page);
	cr_assert_eq(physbuf_flags(buf) & ~PHYSBUF_NEEDS_SYNC, PHYSBUF_DIRECT_IO);
	cr_assert_str_eq(physbuf_source(buf), "wrap");
	physbuf_close(buf);

	assert_ok(physbuf_wrap(&buf, data + 1, 3 * page, NULL));
	cr_assert(physbuf_flags(buf) & PHYSBUF_READONLY);
	physbuf_close(buf);
	assert_fails(physbuf_wrap(&buf, data, page, "cache=uc"), -EOPNOTSUPP, "pageable memory");
	cr_assert_eq(pattern_check(data, 4 * page, 1), 4 * page);
}

Test(wrap, the_heap_the_stack_and_the_program_are_write_back)
{
	static const char constant[100] = "text";
	char local[100], *heap = malloc(100);
	void *pointers[] = { local, heap, (void *)constant,
			     map(MIB, MAP_SHARED | MAP_ANONYMOUS, -1) };
	struct physbuf *buf;

	for (size_t i = 0; i < ARRAY_SIZE(pointers); i++) {
		assert_ok(physbuf_wrap(&buf, pointers[i], 100, "cache=wb"));
		cr_assert_eq(physbuf_page_size(buf), pb_page_size());
		physbuf_close(buf);
	}
	free(heap);
}

Test(wrap, a_hole_or_an_inaccessible_page_is_rejected)
{
	char *data = map(3 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	struct physbuf *buf;

	cr_assert_eq(mprotect(data + 2 * MIB, MIB, PROT_NONE), 0);
	assert_fails(physbuf_wrap(&buf, data, 2 * MIB + 1, NULL), -EFAULT, "first 2097152");
	cr_assert_eq(munmap(data + MIB, pb_page_size()), 0);
	assert_fails(physbuf_wrap(&buf, data + 6, 2 * MIB - 6, NULL), -EFAULT, "first 1048570");
	assert_fails(physbuf_wrap(&buf, (void *)16, 1, NULL), -EFAULT, "first 0");
}

Test(wrap, pages_past_the_end_of_a_file_are_rejected)
{
	char path[] = "/tmp/physbuf-wrap-XXXXXX", *data;
	int fd = mkstemp(path), ret;
	struct physbuf *buf;

	cr_assert_eq(ftruncate(fd, MIB - 5), 0);
	data = map(2 * MIB, MAP_SHARED, fd);
	ret = physbuf_wrap(&buf, data, MIB + 1, NULL);
	unlink(path);
	assert_fails(ret, -EFAULT, "past the end");
	assert_ok(physbuf_wrap(&buf, data, MIB, NULL));
	physbuf_close(buf);
}

Test(wrap, no_page_is_faulted_in)
{
	char *data = map(MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
	unsigned char resident[MIB / (4 * KIB)];
	struct physbuf *buf;

	assert_ok(physbuf_wrap(&buf, data, MIB, NULL));
	cr_assert_eq(mincore(data, MIB, resident), 0);
	for (size_t i = 0; i < MIB / pb_page_size(); i++)
		cr_assert_eq(resident[i] & 1, 0);
	physbuf_close(buf);
}

Test(sync, checks_its_arguments_and_changes_no_byte)
{
	char *data = map(MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	struct physbuf *buf;

	pattern_fill(data, MIB, 2);
	assert_ok(physbuf_wrap(&buf, data, MIB, NULL));
	assert_ok(physbuf_sync_for_device(buf, 3, MIB - 3, PHYSBUF_TO_DEVICE));
	assert_ok(physbuf_sync_for_cpu(buf, 0, MIB, PHYSBUF_FROM_DEVICE));
	assert_ok(physbuf_sync_for_cpu(buf, MIB, 0, PHYSBUF_BIDIRECTIONAL));
	cr_assert_eq(pattern_check(data, MIB, 2), MIB);

	cr_assert_eq(physbuf_sync_for_cpu(buf, 1, MIB, PHYSBUF_FROM_DEVICE), -ERANGE);
	cr_assert_eq(physbuf_sync_for_device(buf, 2, SIZE_MAX, PHYSBUF_TO_DEVICE), -ERANGE);
	cr_assert_eq(physbuf_sync_for_cpu(NULL, 0, 1, PHYSBUF_FROM_DEVICE), -EINVAL);
	assert_fails(physbuf_sync_for_cpu(buf, 0, 1, 3), -EINVAL, "not a direction");
	physbuf_close(buf);
}
