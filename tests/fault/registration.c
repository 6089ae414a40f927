/* SPDX-License-Identifier: MIT */
/* Registration, under drivers that reject it or do it oddly. */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "buffer/buffer.h"
#include "machine.h"
#include "support/close_order.h"
#include "support/fake_io.h"

#define SIZE (2 * MIB)

static struct physbuf *device, *buf;
static char *on_gpu;
static void *pointer;

static void set_up(void)
{
	load_driver();
	on_gpu = open_data(&device, "gpu:8M");
}

static void tear_down(void)
{
	physbuf_close(buf);
	physbuf_close(device);
}

TestSuite(registration, .init = set_up, .fini = tear_down, .timeout = 300);

/* As drivers from 550.54 on do with /dev/mem, or a mapping made by remap_pfn_range(). */
static char *open_rejected(const char *spec, enum physbuf_cache cache)
{
	driver->rejects_plain = true;
	driver->snoops_io = cache != PHYSBUF_CACHE_WRITE_BACK;
	assert_ok(open_as_io(&buf, spec, cache));
	return physbuf_data(buf);
}

Test(registration, a_rejected_cached_mapping_is_staged_and_says_why)
{
	char *data = open_rejected("anon:4M", PHYSBUF_CACHE_WRITE_BACK);
	unsigned int tries;

	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_STAGED);
	cr_assert_eq(driver->plain_tries, 1);
	assert_fails(physbuf_gpu_pointer(buf, 0, &pointer), -EOPNOTSUPP,
		     "CUDA_ERROR_INVALID_VALUE");
	assert_contains(physbuf_error(), "PFN mapping");
	assert_contains(physbuf_error(), "NVIDIA driver (");
	assert_contains(physbuf_error(), "cuda=io");
	assert_explained(on_gpu, data, SIZE, "cuda=io");

	assert_ok(physbuf_prepare(buf, 0));
	tries = driver->plain_tries;
	check_copies(0, on_gpu, data, SIZE);
	cr_assert_eq(driver->plain_tries, tries, "a copy registered something after prepare");
	cr_assert_eq(driver->io_tries, 0);
}

Test(registration, a_requirement_fails_where_auto_would_stage)
{
	driver->rejects_plain = true;
	assert_fails(physbuf_open(&buf, "anon:4M,cuda=on"), -EOPNOTSUPP, "pageable memory");
	assert_contains(physbuf_error(), "the kernel's log");
	assert_fails(physbuf_open(&buf, "anon:4M,cuda=on,readonly"), -EOPNOTSUPP,
		     "read-only pages");
	assert_fails(open_as_io(&buf, "anon:4M,cuda=on", PHYSBUF_CACHE_WRITE_BACK), -EOPNOTSUPP,
		     "cuda=io");
	driver->rejects_io = true;
	assert_fails(open_as_io(&buf, "anon:4M,cuda=io", PHYSBUF_CACHE_WRITE_BACK), -EOPNOTSUPP,
		     "CAP_SYS_ADMIN");
	cr_assert_eq(driver->holds.registrations, 0);
}

Test(registration, cached_io_memory_is_flushed_around_each_copy)
{
	char *data = open_rejected("anon:4M,cuda=io", PHYSBUF_CACHE_WRITE_BACK);

	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_REGISTERED_IO);
	check_copies(0, on_gpu, data, SIZE);

	/* The lines at the ends are shared with bytes that the CPU has just written. */
	memset(data, 0x77, 8 * KIB);
	check_copies(0, on_gpu + 3, data + 61, 4000);
	cr_assert(data[60] == 0x77 && data[4061] == 0x77);
	cr_assert_eq(driver->launches, 0, "a kernel would bypass the flushes");

	physbuf_close(buf);
	buf = NULL;
	cr_assert_eq(driver->holds.registrations, PB_HAVE_GATHER,
		     "only the descriptor buffers may be left");
}

static void forbid_flush(const void *start, size_t size)
{
	cr_assert_fail("%zu uncached bytes at %p were flushed", size, start);
}

Test(registration, uncached_memory_takes_the_io_mode_unasked_and_needs_no_flush)
{
	char *data = open_rejected("anon:4M", PHYSBUF_CACHE_WRITE_COMBINING);

	flush_hook = forbid_flush;
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_REGISTERED_IO);
	check_copies(0, on_gpu, data, SIZE);
	assert_explained(on_gpu, data, SIZE, "\"direct\"");
}

Test(registration, uncached_memory_is_staged_when_both_modes_fail)
{
	char *data;

	driver->rejects_io = true;
	data = open_rejected("anon:4M", PHYSBUF_CACHE_UNCACHED);
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_STAGED);
	check_copies(0, on_gpu, data, SIZE);
	check_copies(0, on_gpu + 1, data + 7, 4000);
	assert_explained(on_gpu, data, SIZE, "PeerMappingOverride");
}

/* Discarding the pages leaves the mapping as a driver that fills it on demand does. */
static int open_unpopulated_io(bool ram)
{
	struct pb_memory mem;
	struct pb_spec spec;

	assert_ok(pb_spec_parse(&spec, "anon:64K,cuda=on"));
	assert_ok(pb_memory_open(&mem, &spec));
	cr_assert(!syscall(SYS_munlock, mem.map, mem.map_size) &&
		  !madvise(mem.map, mem.map_size, MADV_DONTNEED));
	mem.io = true;
	mem.ram = ram;
	mem.cache = PHYSBUF_CACHE_UNCACHED;
	return pb_buffer_adopt(&buf, &mem, &spec);
}

Test(registration, a_lazy_pfn_mapping_is_touched_first_only_if_it_is_ram)
{
	driver->rejects_plain = driver->needs_present = true;
	assert_fails(open_unpopulated_io(false), -EOPNOTSUPP, "as I/O memory");
	assert_ok(open_unpopulated_io(true));
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_REGISTERED_IO);
}

Test(registration, a_gpu_without_it_stages_through_the_drivers_memory)
{
	char *data;
	long held;

	driver->cannot_register = true;
	data = open_data(&buf, "anon:4M");
	for (int resets = 0; resets < 2; resets++) {
		assert_ok(physbuf_prepare(buf, 0));
		check_copies(0, on_gpu, data, SIZE);
		check_copies(0, on_gpu, data, 4 * KIB);
		assert_explained(on_gpu, data, SIZE, "cannot register any memory");

		held = driver->holds.registrations;
		check_close_order("cuda=auto", is_on_gpu, 0);
		cr_assert_eq(driver->holds.registrations, held, "a feed's memory was not freed");
		driver->reset(0);
		physbuf_close(device);
		on_gpu = open_data(&device, "gpu:8M");
	}
}

Test(registration, pins_nothing_where_the_gpu_uses_the_hosts_page_tables)
{
	open_data(&buf, "anon:64K");
	cr_assert_eq(pb_registration_pins(buf), 1);
	driver->host_page_tables = true;
	cr_assert_eq(pb_registration_pins(buf), 0);
	cr_assert_eq(pb_registration_pins(device), -1);
}

static char *map(size_t size)
{
	char *data = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	cr_assert_neq(data, MAP_FAILED);
	return data;
}

static void register_as_application(char *data, size_t size)
{
	struct pb_cuda_scope scope;
	uintptr_t address;

	assert_ok(pb_cuda_enter(&scope, 0));
	assert_ok(pb_cuda_register(data, size, 0, &address));
	pb_cuda_leave(&scope);
}

/* Bit 0 of @halves is the first, bit 1 the second. Their addresses for kernels are far apart. */
static void check_halves(unsigned int halves)
{
	char *data = map(2 * SIZE), *join = data + SIZE;
	long held;

	driver->own_addresses = true;
	for (unsigned int i = 0; i < 2; i++)
		if (halves >> i & 1)
			register_as_application(data + i * SIZE, SIZE);

	for (int wrapped = 0; wrapped < 2; wrapped++) {
		if (wrapped)
			assert_ok(physbuf_wrap(&buf, data, 2 * SIZE, NULL));
		check_copies(0, on_gpu, data + 16, 2 * SIZE - 32);
		check_copies(0, on_gpu, join - 1001, 4000);
	}
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_BORROWED);
	assert_fails(physbuf_gpu_pointer(buf, 0, &pointer), -EOPNOTSUPP, "no one registration");

	/* Nothing of the application's is undone, and nothing of the library's is left queued. */
	held = driver->holds.registrations;
	assert_ok(copy_async(on_gpu, halves & 1 ? data : join, SIZE));
	physbuf_close(buf);
	buf = NULL;
	cr_assert(driver->holds.registrations == held && !driver->holds.queued);
}

Test(registration, copies_cross_from_one_registration_to_the_next)
{
	check_halves(3);
}

Test(registration, copies_run_out_of_a_registration)
{
	check_halves(1);
}

Test(registration, copies_run_into_a_registration)
{
	check_halves(2);
}

Test(registration, the_drivers_limit_on_one_registration_is_named)
{
	size_t size = 549900000000;
	char *data = map(size);

	assert_fails(physbuf_wrap(&buf, data, size, "cuda=on"), -EOPNOTSUPP, "less than 512 GiB");
	assert_ok(physbuf_wrap(&buf, data, size, NULL));
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_STAGED);
	check_copies(0, on_gpu, data + size - SIZE, SIZE);
}

/* The stand-in aborts if memory is unmapped while it is registered. */
Test(registration, a_thousand_buffers_at_one_address_each_register_anew)
{
	struct holdings before = holdings();
	unsigned int reused = 0;
	char *last = NULL;

	for (int round = 0; round < 1000; round++) {
		char *data = open_data(&buf, "anon:4K");

		reused += data == last;
		last = data;
		cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_REGISTERED);
		memcpy(data, &round, sizeof(round));
		assert_ok(copy_async(on_gpu, data, 4 * KIB));
		physbuf_close(buf);
		cr_assert_arr_eq(driver->peek(on_gpu), &round, sizeof(round));
	}
	buf = NULL;
	cr_assert_gt(reused, 500);
	cr_assert_eq(driver->holds.registrations, 0);
	cr_assert(holdings().blocks == before.blocks && holdings().mapped == before.mapped);
}
