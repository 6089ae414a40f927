/* SPDX-License-Identifier: MIT */
/* A handle's life, on host memory. */
#include <pthread.h>
#include <sys/mman.h>

#include "buffer/buffer.h"
#include "support/check.h"
#include "support/eventually.h"
#include "support/pattern.h"
#include "support/process.h"
#include "support/stream.h"

#define UNSET ((struct physbuf *)8)

static struct physbuf *buf = UNSET;
static char plain[8192];

TestSuite(handle, .timeout = 300);

Test(handle, says_what_it_is)
{
	assert_ok(physbuf_openf(&buf, "%s:%d", "anon", 5000));
	cr_assert_eq((uintptr_t)physbuf_data(buf) % pb_page_size(), 0);
	cr_assert_eq(physbuf_size(buf), 5000);
	cr_assert_eq(physbuf_held_size(buf), pb_round_up(5000, pb_page_size()));
	cr_assert_eq(physbuf_page_size(buf), pb_page_size());
	cr_assert_str_eq(physbuf_source(buf), "anon");
	cr_assert_eq(physbuf_cache_type(buf), PHYSBUF_CACHE_WRITE_BACK);
	assert_contains(physbuf_cache_evidence(buf), "RAM");
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_UNTRIED);
	cr_assert_eq(physbuf_flags(buf) & (PHYSBUF_READONLY | PHYSBUF_STABLE | PHYSBUF_DIRECT_IO),
		     PHYSBUF_DIRECT_IO);
	physbuf_close(buf);

	assert_ok(physbuf_wrap(&buf, plain + 1, 10, "readonly,cuda=off"));
	cr_assert(physbuf_data(buf) == plain + 1 && physbuf_size(buf) == 10);
	cr_assert_str_eq(physbuf_source(buf), "wrap");
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_STAGED);
	cr_assert(physbuf_flags(buf) & PHYSBUF_READONLY);
	physbuf_close(buf);
}

Test(handle, is_left_alone_by_a_rejected_open)
{
	assert_fails(physbuf_open(&buf, NULL), -EINVAL, "spec");
	assert_fails(physbuf_open(&buf, "anon:4K,colour"), -EINVAL, "colour");
	assert_fails(physbuf_open(NULL, "anon:4K"), -EINVAL, "output pointer");
	assert_fails(physbuf_openf(&buf, "anon:4K%*s", PB_SPEC_MAX, ",readonly"), -EINVAL, "8192");
	assert_fails(physbuf_open_fd(&buf, -1, NULL), -EBADF, "-1");
	assert_fails(physbuf_wrap(&buf, NULL, 1, NULL), -EINVAL, "cannot wrap");
	assert_fails(physbuf_wrap(&buf, MAP_FAILED, 1, NULL), -EINVAL, "mapping that succeeded");
	assert_fails(physbuf_wrap(&buf, plain, 0, NULL), -EINVAL, "0 bytes");
	assert_fails(physbuf_wrap(&buf, plain, SIZE_MAX, NULL), -EINVAL, "cannot wrap");
	assert_fails(physbuf_wrap(&buf, plain, 1, "cache=uc"), -EOPNOTSUPP, "is write-back");
	assert_fails(physbuf_wrap(NULL, plain, 1, NULL), -EINVAL, "output pointer");
	cr_assert_eq(buf, UNSET);
	assert_fails(physbuf_prepare(NULL, 0), -EINVAL, "NULL");
}

Test(handle, may_touch_another_but_not_overlap_it)
{
	struct physbuf *below, *above, *anon;

	assert_ok(physbuf_wrap(&buf, plain + 100, 100, NULL));
	assert_fails(physbuf_wrap(&below, plain, 101, NULL), -EBUSY, "overlap the open wrap");
	assert_fails(physbuf_wrap(&above, plain + 199, 1, NULL), -EBUSY, "close it first");
	assert_fails(physbuf_wrap(&above, plain, 300, NULL), -EBUSY, "overlap");
	assert_ok(physbuf_wrap(&below, plain, 100, NULL));
	assert_ok(physbuf_wrap(&above, plain + 200, 1, NULL));
	assert_fails(physbuf_fill(plain + 99, 0, 2), -ERANGE, "edge");
	physbuf_close(below);
	physbuf_close(above);
	physbuf_close(buf);

	assert_ok(physbuf_open(&anon, "anon:4K"));
	assert_fails(physbuf_wrap(&buf, physbuf_data(anon), 1, NULL), -EBUSY, "open anon");
	assert_fails(physbuf_wrap(&buf, (char *)physbuf_data(anon) - 1, 1, NULL), -EBUSY, "anon");
	physbuf_close(anon);
}

Test(handle, close_unmaps_its_guards_and_keeps_errno_and_the_message)
{
	size_t page = pb_page_size();
	char *data;

	assert_ok(physbuf_open(&buf, "anon:1"));
	data = physbuf_data(buf);
	assert_fails(physbuf_fill(NULL, 0, 1), -EINVAL, "destination is NULL");
	errno = EDOM;
	physbuf_close(buf);
	physbuf_close(NULL);
	cr_assert_eq(errno, EDOM);
	for (char *at = data - page; at <= data + page; at += page)
		cr_assert(msync(at, page, MS_ASYNC) && errno == ENOMEM);
	assert_contains(physbuf_error(), "destination is NULL");
}

static _Atomic pid_t closer_id;

static void *close_it(void *closed)
{
	closer_id = gettid();
	physbuf_close(buf);
	*(atomic_bool *)closed = true;
	return NULL;
}

Test(handle, close_waits_for_a_running_copy)
{
	uintptr_t gap_start, gap_end;
	atomic_bool closed = false;
	pthread_t closer;
	void *data;

	assert_ok(physbuf_open(&buf, "anon:4K"));
	data = physbuf_data(buf);
	cr_assert_eq(pb_registry_hold((uintptr_t)data, 1, &gap_start, &gap_end), buf);
	cr_assert_eq(pthread_create(&closer, NULL, close_it, &closed), 0);
	eventually(closed || is_asleep(closer_id));
	cr_assert(!closed && is_mapped(data));
	pb_registry_release(buf);
	pthread_join(closer, NULL);
	cr_assert_not(is_mapped(data));
}

static void *fail_too(void *unused)
{
	return *physbuf_error() || !physbuf_fill(NULL, 0, 1) ? &buf : unused;
}

Test(handle, each_thread_has_its_own_message)
{
	pthread_t thread;
	void *wrong;

	assert_fails(physbuf_open(&buf, "anon:4K,colour"), -EINVAL, "colour");
	cr_assert_eq(pthread_create(&thread, NULL, fail_too, NULL), 0);
	pthread_join(thread, &wrong);
	cr_assert_null(wrong);
	assert_contains(physbuf_error(), "colour");
}

Test(handle, a_missing_gpu_is_named_and_host_memory_still_works)
{
	const int error = PB_HAVE_CUDA ? -ENODEV : -EOPNOTSUPP;
	const char *words = PB_HAVE_CUDA ? "GPU" : "-Dcuda=enabled";
	void *pointer;
	int fd;

	setenv("CUDA_VISIBLE_DEVICES", "", 1);
	assert_fails(physbuf_open(&buf, "gpu:1M"), error, words);
	assert_fails(physbuf_open(&buf, "anon:4K,cuda=on"), error, words);
	assert_fails(physbuf_wrap(&buf, plain, 1, "cuda=io"), error, words);
	assert_fails(physbuf_warm_up(-1), error, words);
	cr_assert_eq(buf, UNSET);

	assert_ok(physbuf_wrap(&buf, plain, 1, NULL));
	assert_fails(physbuf_prepare(buf, 0), error, words);
	assert_fails(physbuf_gpu_pointer(buf, 0, &pointer), error, words);
	assert_fails(physbuf_gpu_pointer(buf, 0, NULL), -EINVAL, "output pointer");
	assert_fails(physbuf_export_dmabuf(buf, &fd), -EOPNOTSUPP, "only GPU memory");
	assert_ok(physbuf_copy_async(plain, "x", 1, NULL));
	cr_assert_eq(plain[0], 'x');
	physbuf_close(buf);
}

static int use_inherited(void)
{
	struct physbuf_extent extent;
	struct physbuf *own;

	require(physbuf_size(buf) == sizeof(plain));
	require(physbuf_copy(plain, physbuf_data(buf), 1) == -EPERM);
	require(strstr(physbuf_error(), "before a fork"));
	require(physbuf_fill(physbuf_data(buf), 0, 1) == -EPERM);
	require(physbuf_prepare(buf, 0) == -EPERM);
	require(physbuf_physical_extent(buf, 0, &extent) == -EPERM);

	/* It must not land where the inherited one was, to be unmapped with that. */
	require(!physbuf_openf(&own, "anon:%zu", sizeof(plain)));
	physbuf_close(buf);
	require(!physbuf_fill(physbuf_data(own), 7, sizeof(plain)));
	require(!physbuf_copy(plain, physbuf_data(own), sizeof(plain)) && plain[8000] == 7);
	physbuf_close(own);
	return 0;
}

Test(handle, a_child_can_only_query_and_close_it)
{
	assert_ok(physbuf_openf(&buf, "anon:%zu", sizeof(plain)));
	pattern_fill(physbuf_data(buf), sizeof(plain), 1);
	cr_assert_eq(in_child(use_inherited), 0);
	cr_assert_eq(system("true"), 0);

	assert_ok(physbuf_copy(plain, physbuf_data(buf), sizeof(plain)));
	cr_assert_eq(pattern_check(plain, sizeof(plain), 1), sizeof(plain));
	physbuf_close(buf);
}

static int use_inherited_memory(void)
{
	require(pattern_check(physbuf_data(buf), sizeof(plain), 1) == sizeof(plain));
	require(!physbuf_fill(physbuf_data(buf), 0, sizeof(plain)));
	require(physbuf_set_inherit(buf, false, NULL) == -EPERM);
	return 0;
}

Test(handle, a_child_gets_the_memory_only_while_it_is_asked_for)
{
	struct physbuf *wrapped;
	size_t copy_size = 1;

	assert_ok(physbuf_openf(&buf, "anon:%zu", sizeof(plain)));
	pattern_fill(physbuf_data(buf), sizeof(plain), 1);
	assert_ok(physbuf_set_inherit(buf, true, &copy_size));
	cr_assert_eq(copy_size, 0);
	cr_assert_eq(in_child(use_inherited_memory), 0);
	cr_assert_eq(pattern_check(physbuf_data(buf), sizeof(plain), 1), sizeof(plain));
	assert_ok(physbuf_set_inherit(buf, false, NULL));
	cr_assert_eq(in_child(use_inherited), 0);
	physbuf_close(buf);

	assert_fails(physbuf_set_inherit(NULL, true, NULL), -EINVAL, "NULL");
	assert_ok(physbuf_wrap(&wrapped, plain, sizeof(plain), NULL));
	assert_fails(physbuf_set_inherit(wrapped, true, NULL), -EOPNOTSUPP, "open it in the child");
	physbuf_close(wrapped);
}

Test(handle, is_located_until_its_last_reference_is_dropped)
{
	struct physbuf_location where;
	char *data;

	assert_ok(physbuf_open(&buf, "anon:5000"));
	data = physbuf_data(buf);
	cr_assert(physbuf_ref(buf) == buf && !physbuf_ref(NULL));
	physbuf_close(buf);
	assert_ok(physbuf_locate(data + 1000, 4000, &where));
	cr_assert(where.buf == buf && where.gpu == -1 && !where.pinned && physbuf_gpu(buf) == -1);
	assert_fails(physbuf_locate(data + 1000, 4001, &where), -ERANGE, "5000");
	assert_fails(physbuf_locate(data, 1, NULL), -EINVAL, "output pointer");
	physbuf_close(buf);
	assert_ok(physbuf_locate(data, 1, &where));
	cr_assert(!where.buf && where.gpu == -1 && !where.pinned);
}

Test(buffer, the_host_pointer_of_host_memory_is_its_data)
{
	struct physbuf *host;
	void *pointer;

	assert_fails(physbuf_open(&host, "anon:4K,mapped"), -EINVAL, "mapped");
	assert_ok(physbuf_open(&host, "anon:4K"));
	assert_fails(physbuf_host_pointer(NULL, &pointer), -EINVAL, "NULL");
	assert_fails(physbuf_host_pointer(host, NULL), -EINVAL, "address");
	assert_ok(physbuf_host_pointer(host, &pointer));
	cr_assert_eq(pointer, physbuf_data(host));
	physbuf_close(host);
}
