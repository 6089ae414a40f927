/* SPDX-License-Identifier: MIT */
#include "sweep.h"
#include "conduct.h"
#include "support/eventually.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <poll.h>
#include <sys/mman.h>

#include "copy/staging/staging.h"
#include "support/process.h"

/* Neighbouring calls mostly end in the same clean-up, which is what a lasting failure tries. */
#define LASTING_EVERY 5

struct driver *driver;
bool binds_memory;
const char *last_step = "the scenario";

struct resources {
	struct holdings process;
	struct driver_holdings driver;
	long descriptors;
	long threads; /* other than workers */
	long workers;
};

/* Shared between the test and its tries. */
static struct {
	struct resources usual;
	const char *failed; /* the call, or NULL if the scenario ended before its turn */
	unsigned int failures;
} * shared;

static void (*swept)(void);
static long skip;
static bool lasting, second_run;
static bool driver_failed, driver_kept; /* it failed where it was to take something back */

void load_driver(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_NOW);

	cr_assert_not_null(library, "%s", dlerror());
	driver = dlsym(library, "driver_controls");
	cr_assert_not_null(driver, "the real driver was found before the stand-in");
	flush_hook = driver->flush;
}

/* The driver promises nothing, but these only read what the process already knows. */
static bool is_query(const char *call)
{
	return strstr(call, "Get") || strstr(call, "Current");
}

static bool should_fail_in_driver(const char *call)
{
	bool fails = should_fail(call);

	if (!is_query(call))
		poll(NULL, 0, 0); /* a cancellation point */
	driver_failed |= fails;
	driver_kept |= fails && lasting;
	return fails;
}

void begin_step(const char *call)
{
	last_step = call;
	pb_set_message("%s", "");
}

bool check_step(const char *call, int result, bool may_be_rejected)
{
	bool has_cause = may_be_rejected || (injected() && !second_run);

	if (result > 0 || result < -4095 || (result && (!has_cause || !*physbuf_error()))) {
		fprintf(stderr, "%s gave %d: \"%s\"\n", call, result, physbuf_error());
		_Exit(1);
	}
	shared->failures += result != 0;
	return !result;
}

void close_buffer(struct physbuf *buf)
{
	driver_failed = false;
	physbuf_close(buf);
	driver_kept |= driver_failed;
}

void try_explain(const void *dst, const void *src, size_t size)
{
	struct physbuf_report *report = NULL;

	if (WORKS(physbuf_explain(&report, dst, src, size))) {
		require(strstr(physbuf_report_text(report), "route"));
		require(!strcmp(strrchr(physbuf_report_json(report), '}'), "}\n"));
	}
	physbuf_report_free(report);
}

static long count_entries(const char *pattern)
{
	glob_t names;
	long count;

	require(!glob(pattern, 0, NULL, &names));
	count = (long)names.gl_pathc;
	globfree(&names);
	return count;
}

/* The library keeps these for good, and a failure can change whether a scenario needs them. */
static void make_staging(void)
{
	struct pb_cuda_scope scope;

	require(!pb_cuda_enter(&scope, 0) && pb_background_setup(0) >= 0 &&
		!pb_staged_setup(0, true));
	require(pb_gather_setup(&scope, true) >= 0);
	pb_cuda_leave(&scope);
}

static struct resources count_resources(void)
{
	struct resources held = { .workers = each_worker(NULL) };

	/* A lane's thread, like a worker, stays for a while. */
	held.threads = count_entries("/proc/self/task/*") - held.workers -
		       MIN(each_thread("physbuf-lane", NULL), 1);
	held.descriptors = count_entries("/proc/self/fd/*");
	held.process = holdings();
	if (driver)
		held.driver = driver->holds;
	return held;
}

static void check_resources(const struct resources *now, const struct resources *usual)
{
	require(now->process.blocks <= usual->process.blocks);
	require(now->process.mapped <= usual->process.mapped);
	require(now->process.strays == 0);
	require(now->process.locks == usual->process.locks);
	require(now->descriptors <= usual->descriptors + (driver_kept ? now->driver.imports : 0));
	require(now->threads <= 2 && now->workers <= 1); /* a worker may have missed its name */
	require(now->threads + now->workers <= 2);
	require(now->driver.streams <= usual->driver.streams);
	require(now->driver.events <= usual->driver.events);
	require(driver_kept || now->driver.registrations <= usual->driver.registrations);
	require(driver_kept || now->driver.allocations <= usual->driver.allocations);
	require(driver_kept || now->driver.imports <= usual->driver.imports);
	require(now->driver.vulkan <= usual->driver.vulkan);
}

static int try(void)
{
	struct resources held;

	physbuf_set_thread_limit(2);
	if (driver)
		driver->should_fail = should_fail_in_driver;
	inject(skip, lasting, &shared->failed);
	run_cancelled(swept);
	inject_pause(true);

	/* A registration that outlives its pages would spoil the next buffer at their address. */
	second_run = true;
	if (!driver_kept)
		swept();
	if (driver) {
		require(driver->context_depth() == 0 && !driver->is_relaxed());
		make_staging();
	}

	/* A detached thread that has reported its end may not have exited yet. */
	holds_within(10000, (held = count_resources(), held.threads + held.workers <= 2));
	if (skip == LONG_MAX)
		shared->usual = held;
	check_resources(&held, &shared->usual);
	return 0;
}

static int try_among_forks(void)
{
	if (driver)
		driver->should_fail = should_fail;
	run_among_forks(swept);
	return 0;
}

static int try_sandboxed(void)
{
	run_sandboxed(swept, binds_memory);
	return 0;
}

static void try_in_child(bool lasts)
{
	int status;

	lasting = lasts;
	shared->failed = NULL;
	status = in_child(try);
	cr_expect_eq(status, 0, "status %d after call %ld, %s, failed%s", status, skip,
		     shared->failed ?: "none", lasting ? " for good" : "");
}

void sweep(void (*scenario)(void))
{
	swept = scenario;
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	cr_assert_neq(shared, MAP_FAILED);
	/* This loads the unwinder, which pthread_cancel() would otherwise do in every try. */
	backtrace(&(void *){ NULL }, 1);

	skip = LONG_MAX;
	cr_assert_eq(in_child(try), 0, "the scenario fails by itself");
	cr_expect_eq(in_child(try_among_forks), 0, "the scenario fails among forks");
	cr_expect_eq(in_child(try_sandboxed), 0, "the scenario fails in a sandbox");

	skip = 0;
	do {
		try_in_child(false);
		if (skip % LASTING_EVERY == 0)
			try_in_child(true);
		cr_assert_lt(++skip, 5000, "the scenario does not end");
	} while (shared->failed);

	cr_assert(skip > 1 && shared->failures, "nothing was made to fail");
	munmap(shared, sizeof(*shared));
}
