/* SPDX-License-Identifier: MIT */
/* The worker pool, and the limits on its threads. */
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

#include "support/check.h"
#include "support/process.h"
#include "support/scratch_tree.h"
#include "support/stream.h"
#include "system/system.h"
#include "thread/thread.h"

static void forget_limit(void)
{
	unsetenv("PHYSBUF_THREADS");
}

TestSuite(workers, .init = forget_limit, .timeout = 300);

static unsigned int machine_limit(void)
{
	unsigned int quota = pb_cpu_quota(PB_LIVE) ?: PB_THREADS_MAX;
	cpu_set_t cpus;

	cr_assert_eq(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
	return MIN(MIN(quota, PB_THREADS_MAX), (unsigned int)CPU_COUNT(&cpus));
}

Test(workers, a_call_limits_them_and_outranks_the_environment)
{
	setenv("PHYSBUF_THREADS", "1", 1);
	cr_assert_eq(pb_thread_limit(), 1);
	physbuf_set_thread_limit(2);
	cr_assert_eq(pb_thread_limit(), MIN(2, machine_limit()));
	physbuf_set_thread_limit(UINT_MAX);
	cr_assert_eq(pb_thread_limit(), machine_limit());
	physbuf_set_thread_limit(0);
	cr_assert_eq(pb_thread_limit(), 1);
}

static int report_limit(void)
{
	return (int)pb_thread_limit();
}

Test(workers, a_variable_that_is_no_count_is_ignored)
{
	static const char *const values[] = { "", "0", "-1", "1x", "one", "4294967297" };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		setenv("PHYSBUF_THREADS", values[i], 1);
		cr_expect_eq(in_child(report_limit), (int)machine_limit(), "\"%s\"", values[i]);
	}
}

/* A job that ends only when all its threads are in it at once. */
struct meeting {
	unsigned int threads;
	atomic_uint arrived;
	int (*then)(void);
};

static int meet(struct pb_worker *worker, void *context)
{
	struct meeting *meeting = context;
	size_t item;

	if (!pb_next_item(worker, &item))
		return 0;
	meeting->arrived++;
	eventually(meeting->arrived >= meeting->threads);
	return meeting->then ? meeting->then() : 0;
}

static _Thread_local bool is_caller;

static int run_together(unsigned int threads, int (*then)(void))
{
	struct meeting meeting = { .threads = threads, .then = then };

	is_caller = true;
	return pb_run(&(struct pb_job){ meet, &meeting, threads, threads });
}

static int check_one_cpu(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) != 1 ? -EDOM : 0;
}

/* In a child, where the test's thread is the main one. */
static int narrow_affinity(void)
{
	cpu_set_t one;

	require(!run_together(3, NULL));
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	require(!sched_setaffinity(0, sizeof(one), &one));
	require(pb_thread_limit() == 1);
	require(!run_together(3, check_one_cpu));
	return 0;
}

Test(workers, follow_the_affinity_mask_as_it_changes)
{
	cr_assert_eq(in_child(narrow_affinity), 0);
}

Test(workers, start_only_when_a_copy_needs_them)
{
	struct physbuf *buf;
	char *data, small[4096];

	assert_ok(physbuf_open(&buf, "anon:4K"));
	assert_ok(physbuf_copy(small, physbuf_data(buf), sizeof(small)));
	assert_ok(physbuf_fill(small, 1, sizeof(small)));
	physbuf_close(buf);
	cr_assert_eq(each_worker(NULL), 0);

	physbuf_set_thread_limit(1);
	assert_ok(physbuf_open(&buf, "anon:64M"));
	data = physbuf_data(buf);
	assert_ok(physbuf_copy(data, data + 32 * MIB, 32 * MIB));
	cr_assert_eq(each_worker(NULL), 0);

	physbuf_set_thread_limit(2);
	assert_ok(physbuf_copy(data, data + 32 * MIB, 32 * MIB));
	cr_assert_eq(each_worker(NULL), MIN(2, machine_limit()) - 1);
	physbuf_close(buf);
}

static uint64_t cpu_ns;

static void add_cpu_time(pid_t thread)
{
	/* The kernel's encoding of a thread's clock, as pthread_getcpuclockid() makes it. */
	clockid_t clock = (clockid_t)(~(unsigned int)thread << 3 | 6);
	struct timespec used;

	cr_assert_eq(clock_gettime(clock, &used), 0);
	cpu_ns += (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

Test(workers, use_no_cpu_when_idle_and_wake_again)
{
	uint64_t before;
	int tries = 0;

	assert_ok(run_together(4, NULL));
	do {
		cr_assert_lt(tries++, 50, "the workers never came to rest");
		usleep(100000);
		before = cpu_ns;
		cpu_ns = 0;
		cr_assert_eq(each_worker(add_cpu_time), 3);
	} while (cpu_ns != before);

	assert_ok(run_together(4, NULL));
	cr_assert_eq(each_worker(NULL), 3);
}

static atomic_size_t items_done;

static void count_item(void *context, size_t item)
{
	(void)context, (void)item;
	items_done++;
}

static struct pb_async_job *job;
static size_t items_added;

/* Call a worker to one item, which is all that is expected. */
static void run_one_item(void)
{
	if (!job)
		assert_ok(pb_async_create(&job, count_item, NULL));
	pb_async_expect(job, ++items_added);
	pb_async_add_items(job, 1);
	if (!pb_async_set_workers(job, 1))
		cr_skip_test("there is only one CPU");
	while (items_done < items_added)
		sched_yield();
}

static void destroy_job(void)
{
	pb_async_destroy(job);
}

static void pause_briefly(void)
{
	for (uint64_t until = pb_now_ns() + PB_SPIN_NS / 4; pb_now_ns() < until;)
		sched_yield();
}

/* Whether a worker takes many items, one by one, to which nobody calls it. */
static bool worker_stays(void)
{
	for (int i = 0; i < 100; i++) {
		items_added++;
		pb_async_add_items(job, 1);
		pause_briefly();
		if (items_done < items_added)
			return false;
	}
	return true;
}

Test(workers, end_beside_a_job_that_is_paused, .fini = destroy_job)
{
	run_one_item();
	cr_assert_eq(pb_async_pause(job), 1);
	eventually(!each_worker(NULL));
}

Test(workers, do_not_stay_in_a_job_that_no_longer_wants_them, .fini = destroy_job)
{
	for (int i = 0; i < 100; i++) {
		run_one_item();
		pb_async_set_workers(job, 0);
		cr_assert_not(worker_stays());
	}
}

Test(workers, do_not_stay_in_a_job_at_a_low_priority, .fini = destroy_job)
{
	cr_assert_eq(setpriority(PRIO_PROCESS, 0, 19), 0);
	for (int i = 0; i < 100; i++) {
		run_one_item();
		cr_assert_not(worker_stays());
	}
}

static int check_signals(void)
{
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	return sigismember(&blocked, SIGUSR1) == !is_caller ? 0 : -EDOM;
}

Test(workers, take_no_signals_and_leave_the_callers_mask)
{
	assert_ok(run_together(PB_THREADS_MAX, check_signals));
}

static int fail_on_worker(void)
{
	return is_caller ? 0 : pb_fail(-ENOSPC, "a worker failed");
}

Test(workers, a_failure_reaches_the_caller_with_its_message)
{
	assert_fails(run_together(3, fail_on_worker), -ENOSPC, "a worker failed");
	assert_ok(run_together(3, NULL));
}

static int fail_at_item_5(struct pb_worker *worker, void *unused)
{
	size_t item;

	(void)unused;
	while (pb_next_item(worker, &item))
		if (item == 5)
			return pb_fail(-EDOM, "item 5");
	return 0;
}

Test(workers, a_failure_ends_the_job)
{
	assert_fails(pb_run(&(struct pb_job){ fail_at_item_5, NULL, SIZE_MAX / 2, 4 }), -EDOM,
		     "item 5");
}

static int count_items(struct pb_worker *worker, void *context)
{
	atomic_uchar *counts = context;
	size_t item;

	while (pb_next_item(worker, &item))
		counts[item]++;
	return 0;
}

Test(workers, do_each_item_once)
{
	for (unsigned int round = 0; round < 200; round++) {
		atomic_uchar counts[1000] = { 0 };
		size_t items = round * round % ARRAY_SIZE(counts);

		assert_ok(pb_run(&(struct pb_job){ count_items, counts, items, round % 20 }));
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
			if (counts[i] != (i < items))
				cr_assert_fail("item %zu of %zu: %d times", i, items, counts[i]);
	}
	cr_assert_eq(each_worker(NULL), PB_THREADS_MAX - 1);
}

TestSuite(quota, .init = tree_create, .fini = tree_remove);

Test(quota, is_the_tightest_among_a_groups_ancestors)
{
	cr_assert_eq(pb_cpu_quota(tree), 0);
	tree_put("/proc/self/cgroup", "0::/lab.slice/daq:0\n");
	tree_put("/sys/fs/cgroup/lab.slice/daq:0/cpu.max", "max 100000\n");
	cr_assert_eq(pb_cpu_quota(tree), 0);
	tree_put("/sys/fs/cgroup/lab.slice/daq:0/cpu.max", "800000 100000\n");
	cr_assert_eq(pb_cpu_quota(tree), 8);
	tree_put("/sys/fs/cgroup/lab.slice/cpu.max", "350000 100000\n");
	cr_assert_eq(pb_cpu_quota(tree), 3);

	/* A container's own group is the root of what it sees. */
	tree_put("/sys/fs/cgroup/cpu.max", "5000 100000\n");
	cr_assert_eq(pb_cpu_quota(tree), 1);
}

Test(quota, is_read_from_version_1_too)
{
	tree_put("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/daq\n0::/\n");
	tree_put("/sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
	tree_put("/sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
	tree_put("/sys/fs/cgroup/cpu/daq/cpu.cfs_quota_us", "-1\n");
	tree_put("/sys/fs/cgroup/cpu/daq/cpu.cfs_period_us", "50000\n");
	cr_assert_eq(pb_cpu_quota(tree), 0);
	tree_put("/sys/fs/cgroup/cpu/daq/cpu.cfs_quota_us", "200000\n");
	cr_assert_eq(pb_cpu_quota(tree), 4);
}
