/* SPDX-License-Identifier: MIT */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/base.h"
#include "support/check.h"
#include "support/eventually.h"
#include "support/process.h"
#include "support/stream.h"

#define BLOCK ((size_t)1000)
#define COUNT 24

static struct physbuf *buf;
static struct physbuf_pool *pool;
static void *blocks[COUNT];

static void open_pool(void)
{
	require(!physbuf_openf(&buf, "anon:%zu", COUNT * BLOCK + BLOCK - 1));
	require(!physbuf_pool_create(&pool, buf, BLOCK));
}

static void close_pool(void)
{
	physbuf_pool_close(pool);
	physbuf_close(buf);
}

static void take_all(void)
{
	for (size_t i = 0; i < COUNT; i++)
		require(!physbuf_pool_get(pool, &blocks[i], 0));
}

TestSuite(block_pool, .init = open_pool, .fini = close_pool, .timeout = 300);

Test(block_pool, blocks_tile_the_buffer_until_it_runs_out)
{
	void *extra;

	take_all();
	for (size_t i = 0; i < COUNT; i++)
		cr_assert_eq(blocks[i], (char *)physbuf_data(buf) + i * BLOCK);
	assert_fails(physbuf_pool_get(pool, &extra, 0), -ETIMEDOUT, "24 blocks");
	assert_fails(physbuf_pool_get(pool, &extra, 10), -ETIMEDOUT, "10 ms");
	assert_ok(physbuf_pool_put(pool, blocks[5]));
	assert_ok(physbuf_pool_get(pool, &extra, 0));
	cr_assert_eq(extra, blocks[5]);
}

Test(block_pool, only_a_block_in_use_can_be_put_back)
{
	char *data = physbuf_data(buf);
	struct physbuf_pool *other;

	take_all();
	assert_fails(physbuf_pool_put(pool, data + 1), -EINVAL, "not the start");
	assert_fails(physbuf_pool_put(pool, data + COUNT * BLOCK), -EINVAL, "not the start");
	assert_fails(physbuf_pool_put(pool, NULL), -EINVAL, "not the start");
	assert_ok(physbuf_pool_put(pool, data));
	assert_fails(physbuf_pool_put(pool, data), -EINVAL, "only once");
	assert_fails(physbuf_pool_put_async(pool, data, NULL), -EINVAL, "only once");
	assert_fails(physbuf_pool_create(&other, buf, 0), -EINVAL, "0 blocks");
	assert_fails(physbuf_pool_create(&other, buf, MIB), -EINVAL, "0 blocks");
	assert_fails(physbuf_pool_get(NULL, blocks, 0), -EINVAL, "NULL");
}

Test(block_pool, put_async_frees_at_once_if_cuda_is_not_running)
{
	take_all();
	assert_ok(physbuf_pool_put_async(pool, blocks[3], NULL));
	assert_ok(physbuf_pool_get(pool, &blocks[0], 0));
	cr_assert_eq(blocks[0], blocks[3]);
}

Test(block_pool, closing_the_pool_first_leaves_the_buffer_open)
{
	char *data = physbuf_data(buf);

	physbuf_pool_close(pool);
	pool = NULL;
	stream_fill(data, BLOCK, 0);
	cr_assert(stream_matches(data, BLOCK, 0));
	physbuf_close(buf);
	buf = NULL;
	cr_assert_not(is_mapped(data));
}

static int close_last_reference(void)
{
	require(is_mapped(blocks[0]));
	physbuf_pool_close(pool);
	pool = NULL;
	return is_mapped(blocks[0]);
}

Test(block_pool, the_memory_outlives_physbuf_close_until_the_pool_is_closed)
{
	physbuf_close(buf);
	buf = NULL;
	take_all();
	cr_assert_eq(in_child(close_last_reference), 0);
	stream_fill(blocks[COUNT - 1], BLOCK, 0);
	cr_assert(stream_matches(blocks[COUNT - 1], BLOCK, 0));
	cr_assert_eq(close_last_reference(), 0);
}

static void *put_later(void *block)
{
	eventually(is_asleep(getpid()));
	require(!physbuf_pool_put(pool, block));
	return NULL;
}

Test(block_pool, get_waits_for_a_block)
{
	pthread_t thread;

	take_all();
	cr_assert_eq(pthread_create(&thread, NULL, put_later, blocks[7]), 0);
	assert_ok(physbuf_pool_get(pool, &blocks[0], -1));
	cr_assert_eq(blocks[0], blocks[7]);
	pthread_join(thread, NULL);
}

static void take_and_return(void)
{
	take_all();
	for (size_t i = 0; i < COUNT; i++)
		require(!physbuf_pool_put(pool, blocks[i]));
}

Test(block_pool, get_and_put_make_no_system_call)
{
	static const struct sock_filter only_exit[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { ARRAY_SIZE(only_exit), (struct sock_filter *)only_exit };
	int status;

	if (!fork()) {
		require(physbuf_pool_get(pool, blocks, 0) == -EPERM);
		close_pool();
		open_pool();
		require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
		require(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
		take_and_return();
		take_and_return();
		syscall(SYS_exit_group, 0);
	}
	cr_assert_gt(wait(&status), 0);
	cr_assert_eq(status, 0, "status %#x", status);
}
