/* SPDX-License-Identifier: MIT */
/* Looking mappings up with PROCMAP_QUERY, on a kernel that has it. */
#include "common.h"

static uint64_t bytes_read(void)
{
	uint64_t bytes = 0;
	char *text;

	assert_ok(pb_read_file(&text, NULL, PB_LIVE, "/proc/self/io"));
	bytes = strtoull(text + strlen("rchar:"), NULL, 10);
	free(text);
	return bytes;
}

Test(lookup, a_wrap_does_not_read_the_list_of_mappings)
{
	size_t page = pb_page_size(), count = 2000;
	char *low = mmap(NULL, count * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct physbuf *buf;
	uint64_t before;

	for (size_t i = 0; i < count; i += 2)
		cr_assert_eq(mprotect(low + i * page, page, PROT_READ | PROT_WRITE), 0);
	before = bytes_read();
	assert_ok(physbuf_wrap(&buf, low + (count - 3) * page, 3 * page, NULL));
	cr_assert_lt(bytes_read() - before, count, "the text has 40 bytes for each mapping");
	cr_assert(physbuf_flags(buf) & PHYSBUF_READONLY);
	physbuf_close(buf);
}

static int compare_with_query(const struct pb_vma *text, void *count)
{
	struct pb_vma vma;

	assert_ok(pb_maps_find(&vma, PB_LIVE, 0, PB_MAPS, text->start));
	cr_assert(vma.start == text->start && vma.offset == text->offset, "%s", text->path);
	cr_assert(vma.filesystem == text->filesystem && vma.inode == text->inode);
	cr_assert(vma.readable == text->readable && vma.writable == text->writable);
	cr_assert(vma.shared == text->shared && vma.deleted == text->deleted);
	cr_assert_str_eq(vma.path, text->path);
	cr_assert_geq(vma.page_size, pb_page_size(), "it was not a query");
	++*(int *)count;
	return !strcmp(text->path, "[stack]");
}

Test(lookup, a_query_gives_what_the_text_does)
{
	int count = 0;

	cr_assert_neq(mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("a b", 0), 8 * KIB),
		      MAP_FAILED);
	assert_ok(pb_maps_walk(PB_LIVE, 0, PB_MAPS, 0, compare_with_query, &count));
	cr_assert_gt(count, 10);
}
