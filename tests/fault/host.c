/* SPDX-License-Identifier: MIT */
/* Each call fails in turn, for every source that needs neither a guest nor a GPU. */
#include <fcntl.h>
#include <sys/mman.h>

#include "scratch.h"
#include "support/pattern.h"
#include "sweep.h"
#include "system/system.h"

#define SMALL (64 * KIB)

static char spec[PATH_MAX + 32];
static char plain[SMALL];
static void *mapping;
static int file;

TestSuite(host, .init = scratch_create, .fini = scratch_remove, .timeout = 300);

static uint64_t address_of(const void *page)
{
	int pagemap = pb_pagemap_open();
	uint64_t address;

	require(pagemap >= 0 && !pb_pagemap_read(pagemap, page, 1, &address));
	pb_close(pagemap);
	return address;
}

static void try_extents(struct physbuf *buf)
{
	struct physbuf_extent extent;

	if (MAY_WORK(physbuf_physical_extent(buf, 5, &extent)))
		UNHARMED(require(extent.address == address_of(physbuf_data(buf)) + 5));
	require(!MAY_WORK(physbuf_bus_extent(buf, "fffe:00:00.0", 0, &extent)));
	WORKS(physbuf_sync_for_cpu(buf, 0, 64, PHYSBUF_FROM_DEVICE));
}

/* Nothing that can fail is needed to copy on the host: workers only help. */
static void try_copies(char *data, size_t size, bool readonly)
{
	size_t part = MIN(size, SMALL), half = part / 2;
	const struct physbuf_copy_op halves[] = { { plain, data, half },
						  { plain + half, data + half, half } };

	if (!readonly) {
		require(!physbuf_fill(data, 0x5a, size) && data[size - 1] == 0x5a);
		pattern_fill(data, part, 1);
	}
	require(!physbuf_copy(plain, data, part) && !memcmp(plain, data, part));
	memset(plain, 1, part);
	require(!physbuf_copy_batch_async(halves, 2, NULL) && !memcmp(plain, data, part));
}

static void use(struct physbuf *buf)
{
	enum physbuf_cache cache = physbuf_cache_type(buf);

	require(cache == PHYSBUF_CACHE_WRITE_BACK ||
		(injected() && cache == PHYSBUF_CACHE_UNKNOWN));
	try_copies(physbuf_data(buf), physbuf_size(buf), physbuf_flags(buf) & PHYSBUF_READONLY);
	try_extents(buf);
	try_explain(NULL, physbuf_data(buf), physbuf_size(buf));
	physbuf_close(buf);
}

static void open_spec(void)
{
	struct physbuf *buf = NULL;

	if (WORKS(physbuf_open(&buf, spec)))
		use(buf);
	else
		require(!buf);
}

static void open_if_allowed(void)
{
	struct physbuf *buf;

	if (MAY_WORK(physbuf_open(&buf, spec)))
		use(buf);
}

static void sweep_spec(void (*scenario)(void), const char *text)
{
	snprintf(spec, sizeof(spec), "%s", text);
	sweep(scenario);
}

/* Enough for workers, and for huge pages with a part left over. */
Test(host, the_best_memory)
{
	sweep_spec(open_spec, "5M");
}

Test(host, readonly_memory)
{
	sweep_spec(open_spec, "anon:64K,readonly");
}

Test(host, contiguous_memory_on_a_node)
{
	binds_memory = true;
	sweep_spec(open_if_allowed, "anon:64K,contiguous,node=0");
}

Test(host, huge_pages_or_their_refusal)
{
	sweep_spec(open_if_allowed, "huge:64K");
}

/* The output is large enough for workers. */
static void convert(void)
{
	static int16_t values[2 * MIB];
	static char packed[sizeof(values) / 16];
	struct physbuf_converter *converter = NULL;

	if (!WORKS(physbuf_converter_open(&converter, "ru1_le", "i16", "levels=-1:1"))) {
		require(!converter);
		return;
	}
	values[0] = values[ARRAY_SIZE(values) - 1] = 0;
	require(physbuf_converted_size(converter, sizeof(packed)) == sizeof(values));
	require(!physbuf_convert(converter, values, packed, sizeof(packed)));
	require(values[0] == -1 && values[ARRAY_SIZE(values) - 1] == -1);
	physbuf_converter_close(converter);
}

Test(host, a_conversion)
{
	sweep(convert);
}

static int count_name(const char *found, size_t size, void *count)
{
	*(int *)count += !strcmp(found, name) && size == SMALL;
	return 0;
}

static int count_used(const struct physbuf_named_info *info, void *count)
{
	return info->in_use ? count_name(info->name, (size_t)info->size, count) : 0;
}

/* A name that was published stays, since another process may have opened it by then. */
static void check_absent_or_whole(void)
{
	struct physbuf *buf;
	int ret = physbuf_openf(&buf, "anon,name=%s", name);

	if (ret == -ENOENT)
		return;
	require(!ret && physbuf_size(buf) == SMALL && !physbuf_unlink(name));
	physbuf_close(buf);
}

static void share_by_name(void)
{
	struct physbuf *first = NULL, *second = NULL;
	int listed = 0, used = 0;

	if (!WORKS(physbuf_openf(&first, "anon:%zu,name=%s", SMALL, name))) {
		UNHARMED(check_absent_or_whole());
		return;
	}
	pattern_fill(physbuf_data(first), SMALL, 2);
	if (WORKS(physbuf_openf(&second, "anon:%zu,name=%s", SMALL, name)))
		require(pattern_check(physbuf_data(second), SMALL, 2) == SMALL);
	if (WORKS(physbuf_list(count_name, &listed)))
		require(listed == 1);
	if (WORKS(physbuf_list_all(count_used, &used)))
		require(used == 1);
	physbuf_close(second);
	use(first);
	if (WORKS(physbuf_unlink(name)))
		UNHARMED(require(physbuf_unlink(name) == -ENOENT));
	else
		UNHARMED(physbuf_unlink(name));
}

Test(host, named_memory)
{
	sweep(share_by_name);
}

static void remove_by_name(void)
{
	struct physbuf *buf;

	UNHARMED(require(!physbuf_openf(&buf, "anon:%zu,name=%s", SMALL, name));
		 require(physbuf_remove(name, false) == -EBUSY); physbuf_close(buf));
	if (WORKS(physbuf_remove(name, false)))
		UNHARMED(require(physbuf_remove(name, false) == -ENOENT));
	else
		UNHARMED(physbuf_unlink(name));
}

Test(host, removing_a_name)
{
	sweep(remove_by_name);
}

Test(host, a_file)
{
	tree_put_bytes("/buffer", plain, SMALL);
	snprintf(spec, sizeof(spec), "file:%s/buffer,offset=4K", tree);
	sweep(open_spec);
}

static void make_memfd(void)
{
	file = memfd_create("buffer", 0);
	cr_assert(file >= 0 && !ftruncate(file, SMALL));
}

static void open_descriptor(void)
{
	struct physbuf *buf;

	if (WORKS(physbuf_open_fd(&buf, file, NULL)))
		use(buf);
	UNHARMED(require(fcntl(file, F_GETFD) >= 0));
}

Test(host, a_descriptor)
{
	make_memfd();
	sweep(open_descriptor);
}

static void wrap_mapping(void)
{
	struct physbuf *buf;

	if (WORKS(physbuf_wrap(&buf, mapping, SMALL, NULL)))
		use(buf);
	memset(mapping, 0, SMALL);
}

/* Half of it is private, and half a file's. */
Test(host, a_wrapped_mapping)
{
	make_memfd();
	mapping = mmap(NULL, SMALL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	cr_assert_eq(
		mmap(mapping, SMALL / 2, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0),
		mapping);
	sweep(wrap_mapping);
}
