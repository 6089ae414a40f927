// SPDX-License-Identifier: MIT
/* Each finding about a copy, from facts that provoke it and from facts that do not. */
#include "explain/explain.h"
#include "support/check.h"

#define NOTE PHYSBUF_SEVERITY_NOTE
#define WARNING PHYSBUF_SEVERITY_WARNING
#define PROBLEM PHYSBUF_SEVERITY_PROBLEM

static struct pb_facts facts;
static struct physbuf_report *report;

static struct pb_endpoint_facts gpu_endpoint(int index)
{
	return (struct pb_endpoint_facts){
		.address = 0x7000000000,
		.type = PB_MEMORY_GPU,
		.gpu = { .index = index,
			 .cuda = { .name = "H100", .pci = "0000:17:00.0", .copy_engines = 3 },
			 .link = { 5, 5, 5, 16, 16, 16, false } },
	};
}

/* A healthy copy: 1 GiB of registered huge pages to a GPU on the same node. */
static void start(void)
{
	facts = (struct pb_facts){
		.dst = gpu_endpoint(0),
		.src = { .address = 0x40000000,
			 .size = GIB,
			 .type = PB_MEMORY_PINNED,
			 .gpu.index = -1,
			 .cache = { .type = PHYSBUF_CACHE_WRITE_BACK,
				    .evidence = "test evidence",
				    .o_sync_fd = -1,
				    .mtrr = -1 },
			 .page_size = 2 * MIB,
			 .source = "huge",
			 .allocated = true,
			 .cuda = PHYSBUF_CUDA_REGISTERED },
		.size = GIB,
		.plan = { .route = PB_ROUTE_DIRECT, .threads = 1 },
		.wanted_threads = 1,
		.routine = "avx2",
		.peer_access = true,
		.cpus = { 16, 16, "0-15", 16, .limit = 16, .node = -1 },
		.thp = { 2 * MIB, true, "madvise", "/sys/enabled" },
		.pool = { .total = 20, .available = 12, .path = "/sys/nr_hugepages" },
		.huge_page = 2 * MIB,
		.root = true,
		.pid = 77,
	};
}

static void stop(void)
{
	physbuf_report_free(report);
}

TestSuite(findings, .init = start, .fini = stop);

static const struct physbuf_finding *find(const char *id)
{
	const struct physbuf_finding *finding;

	physbuf_report_free(report);
	assert_ok(pb_explain_facts(&report, &facts, NULL));
	for (size_t i = 0; (finding = physbuf_report_finding(report, i)); i++)
		if (!strcmp(finding->id, id))
			break;
	return finding;
}

/* Asserts that the finding is raised with all its fields, and that the report has @words. */
static const struct physbuf_finding *raised(const char *id, enum physbuf_severity severity,
					    const char *words)
{
	const struct physbuf_finding *finding = find(id);
	const char *text = physbuf_report_text(report);

	cr_assert_not_null(finding, "no %s in: %s", id, text);
	cr_assert_eq(finding->severity, severity, "%s", text);
	cr_assert(*finding->cause && *finding->evidence && *finding->cost && *finding->remedy, "%s",
		  text);
	assert_contains(text, words);
	return finding;
}

static void absent(const char *id)
{
	const struct physbuf_finding *finding = find(id);

	cr_assert_null(finding, "%s", physbuf_report_text(report));
}

static void stage(void)
{
	facts.src.type = PB_MEMORY_PAGEABLE;
	facts.src.cuda = PHYSBUF_CUDA_STAGED;
	strcpy(facts.src.cuda_error, "the driver said no");
	facts.plan = (struct pb_plan){ .route = PB_ROUTE_STAGED, .threads = 12 };
	facts.wanted_threads = 12;
}

/* The source becomes a wrapped, slow mapping of /dev/mem. */
static struct pb_cache_info *slow(enum pb_cache_cause cause)
{
	struct pb_cache_info *cache = &facts.src.cache;

	stage();
	facts.src.source = "wrap";
	facts.src.allocated = false;
	facts.src.streamed = true;
	strcpy(facts.src.path, "/dev/mem");
	cache->type = PHYSBUF_CACHE_UNCACHED;
	cache->cause = cause;
	cache->backing = PB_BACKING_DEVMEM;
	cache->io = true;
	cache->physical = (struct physbuf_extent){ 4 * GIB, GIB };
	return cache;
}

static void swap_endpoints(void)
{
	struct pb_endpoint_facts dst = facts.dst;

	facts.dst = facts.src;
	facts.src = dst;
}

Test(findings, a_healthy_copy_has_none_and_says_so)
{
	for (size_t i = 0; i < PB_FINDING_COUNT; i++)
		absent(pb_catalogue[i].id);
	assert_contains(physbuf_report_text(report), "\nok: nothing was found");
	assert_contains(physbuf_report_json(report), "\"healthy\": true,\n  \"findings\": []\n}\n");
}

Test(findings, each_cause_of_an_uncached_mapping_gives_its_own_id_alone)
{
	static const char *const ids[] = {
		[PB_CAUSE_O_SYNC] = "uncached-o-sync",
		[PB_CAUSE_OVERLAP] = "uncached-overlap",
		[PB_CAUSE_MTRR] = "uncached-mtrr",
		[PB_CAUSE_BAR] = "uncached-bar",
		[PB_CAUSE_DEVICE_MEMORY] = "uncached-device-memory",
		[PB_CAUSE_WC_REQUESTED] = "write-combining-read",
		[PB_CAUSE_DRIVER] = "uncached-driver",
		[PB_CAUSE_TIMED] = "uncached-unexplained",
	};

	for (size_t cause = PB_CAUSE_O_SYNC; cause < ARRAY_SIZE(ids); cause++) {
		slow((enum pb_cache_cause)cause);
		raised(ids[cause], PROBLEM, "(estimate)");
		cr_assert_str_eq(physbuf_report_finding(report, 0)->id, ids[cause]);
		cr_assert_null(strstr(physbuf_report_text(report), "\nok: "));
		for (size_t other = PB_CAUSE_O_SYNC; other < ARRAY_SIZE(ids); other++)
			if (other != cause)
				absent(ids[other]);
	}
}

Test(findings, o_sync_offers_a_spec_only_for_reserved_ram)
{
	struct pb_cache_info *cache = slow(PB_CAUSE_O_SYNC);

	cr_assert_null(strstr(raised("uncached-o-sync", PROBLEM, "coherent")->remedy, "reserved:"));
	facts.src.reserved = true;
	raised("uncached-o-sync", PROBLEM, "reserved:1G@0x100000000,");
	cache->likely = true;
	raised("uncached-o-sync", PROBLEM, "probably because /dev/mem was opened with O_SYNC");
}

Test(findings, a_measured_bandwidth_replaces_the_estimate)
{
	const struct physbuf_finding *finding;

	slow(PB_CAUSE_TIMED);
	cr_assert_not(raised("uncached-unexplained", PROBLEM, "about 9.2 GB/s")->measured);
	facts.src.bandwidth = 3200000000;
	finding = raised("uncached-unexplained", PROBLEM, "ran at 3.2 GB/s");
	cr_assert(finding->measured && finding->bytes_per_second == 3.2e9);
}

enum column {
	LIBRARY = 1,
	BASELINE = 3
};

/* The figure in the first row of physbuf-performance(7) that has this title. */
static double published(const char *row, enum column column)
{
	char *manual, title[64];
	const char *cell;
	double figure;

	assert_ok(pb_read_file(&manual, NULL, DATA_DIR, "/../../man/physbuf-performance.7.scd"));
	snprintf(title, sizeof(title), "|  %s\n", row);
	cell = strstr(manual, title);
	cr_assert_not_null(cell, "the manual has no row \"%s\"", row);
	for (int i = 0; i < (int)column; i++)
		cell = pb_next_line(cell);
	figure = pb_scan_word(&cell, ":") ? strtod(cell, NULL) : 0;
	cr_assert_gt(figure, 0, "\"%s\" has no figure there", row);
	free(manual);
	return figure;
}

/* The finding's estimate is within 15% of @gigabytes a second. */
static void expect_estimate(const char *id, double gigabytes)
{
	const struct physbuf_finding *finding = find(id);

	cr_assert(finding && !finding->measured, "no estimate for %s", id);
	cr_expect_float_eq(finding->bytes_per_second / (gigabytes * 1e9), 1, 0.15,
			   "the manual has %g GB/s, but src/explain/estimate.c gives: %s",
			   gigabytes, finding->cost);
}

static void use_pageable_destination(void)
{
	facts.dst = (struct pb_endpoint_facts){ .type = PB_MEMORY_PAGEABLE,
						.cache.type = PHYSBUF_CACHE_WRITE_BACK };
}

Test(findings, estimates_for_uncached_memory_agree_with_the_manual)
{
	slow(PB_CAUSE_WC_REQUESTED)->type = PHYSBUF_CACHE_WRITE_COMBINING;
	facts.plan.threads = facts.wanted_threads = 16;
	expect_estimate("write-combining-read", published("To GPU", LIBRARY));
	expect_estimate("registration-refused", published("To GPU", LIBRARY));
	facts.src.streamed = false;
	expect_estimate("write-combining-read", published("To GPU", BASELINE));
	use_pageable_destination();
	expect_estimate("write-combining-read", published("To host", BASELINE));
	facts.src.streamed = true;
	expect_estimate("write-combining-read", published("To host", LIBRARY));
	facts.plan.threads = 1;
	expect_estimate("write-combining-read", published("To host, one thread", LIBRARY));
	expect_estimate("few-cpus", published("To host, one thread", LIBRARY));

	facts.src.gpu_bar = true;
	expect_estimate("uncached-bar", published("To host, one thread", LIBRARY));
	swap_endpoints();
	expect_estimate("uncached-bar", published("From host", BASELINE));
	facts.plan.threads = 6;
	expect_estimate("uncached-bar", published("From host", LIBRARY));
}

Test(findings, estimates_for_cached_memory_agree_with_the_manual)
{
	stage();
	expect_estimate("registration-refused", published("Pageable to GPU", LIBRARY));
	facts.dst.gpu.link = (struct pb_link_facts){ 0 };
	expect_estimate("registration-refused", published("Pageable to GPU", LIBRARY));
	swap_endpoints();
	expect_estimate("registration-refused", published("GPU to pageable", LIBRARY));
	swap_endpoints();
	use_pageable_destination();
	facts.plan.threads = 1;
	expect_estimate("few-cpus", published("Host to host", BASELINE));
}

Test(findings, estimates_for_small_copies_agree_with_the_manual)
{
	facts.size = 4096;
	facts.gather_error = "there is none";
	expect_estimate("small-pieces", 4096 / (1e3 * published("Buffer to GPU, queued", LIBRARY)));
	/* The page's text says that a loop of them is 25 times slower than 33.8 GB/s. */
	expect_estimate("no-gather-kernel", 33.8 / 25);
	facts.dst.gpu.link = (struct pb_link_facts){ 0 };
	cr_expect_null(strstr(find("small-pieces")->cost, "large copies"));
}

Test(findings, uncached_writes_get_no_figure_as_none_was_measured)
{
	slow(PB_CAUSE_O_SYNC);
	swap_endpoints();
	cr_assert_eq(raised("uncached-o-sync", WARNING, "each store")->bytes_per_second, 0);
}

Test(findings, a_cache_type_matters_less_when_written_or_left_to_the_gpu)
{
	slow(PB_CAUSE_O_SYNC);
	swap_endpoints();
	raised("uncached-o-sync", WARNING, "the destination is uncached");
	facts.plan.route = PB_ROUTE_DIRECT;
	raised("uncached-o-sync", NOTE, "none for this copy");
}

Test(findings, write_combining_is_fine_to_write)
{
	slow(PB_CAUSE_WC_REQUESTED)->type = PHYSBUF_CACHE_WRITE_COMBINING;
	raised("write-combining-read", PROBLEM, "caches no read");
	swap_endpoints();
	absent("write-combining-read");
}

Test(findings, an_mtrr_is_removed_only_from_over_reserved_ram)
{
	slow(PB_CAUSE_MTRR)->mtrr = 3;
	cr_assert_str_empty(raised("uncached-mtrr", PROBLEM, "MTRR 3")->command);
	facts.src.mtrr_reserved = true;
	cr_assert_str_eq(find("uncached-mtrr")->command, "echo disable=3 > /proc/mtrr");
	facts.root = false;
	cr_assert_str_eq(find("uncached-mtrr")->command, "echo disable=3 | sudo tee /proc/mtrr");
}

Test(findings, another_programs_registers_are_only_a_note)
{
	slow(PB_CAUSE_O_SYNC);
	facts.foreign = true;
	facts.src.size = 4096;
	raised("uncached-o-sync", NOTE, "none if these are registers");
	facts.src.reserved = true;
	raised("uncached-o-sync", PROBLEM, "the 4 KiB mapping of /dev/mem at 0x40000000");
}

Test(findings, an_unknown_type_is_not_called_healthy)
{
	slow(PB_CAUSE_NONE)->type = PHYSBUF_CACHE_UNKNOWN;
	facts.foreign = true;
	facts.root = false;
	cr_assert_str_eq(raised("cache-unknown", WARNING, "as root")->command,
			 "sudo physbuf why --pid 77");
	absent("uncached-unexplained");
}

Test(findings, a_cached_mapping_that_asked_for_uncached)
{
	facts.src.cache.asked = PHYSBUF_CACHE_WRITE_BACK;
	absent("cache-not-granted");
	facts.src.cache.asked = PHYSBUF_CACHE_UNCACHED;
	raised("cache-not-granted", NOTE, "write-back, though uncached was asked for");
}

Test(findings, only_a_slow_mapping_needs_wrapping)
{
	facts.src.source = NULL;
	stage();
	absent("not-wrapped");
	slow(PB_CAUSE_TIMED);
	absent("not-wrapped");
	facts.src.source = NULL;
	raised("not-wrapped", WARNING, "under 1 MiB");
}

Test(findings, a_staged_copy_reports_why_it_is_staged)
{
	stage();
	raised("registration-refused", WARNING, "the driver said no");
	absent("not-registered");

	/* Memory is never advised to become the kind that it is. */
	raised("registration-refused", WARNING, "this kind of memory can be page-locked");
	facts.src.allocated = false;
	facts.src.has_pages = true;
	raised("registration-refused", WARNING, "this kind of memory can be page-locked");
	facts.src.has_pages = false;
	raised("registration-refused", WARNING, "use a huge:");

	facts.src.cache.io = true;
	raised("registration-refused", NOTE, "cuda=io");
	facts.src.cache.backing = PB_BACKING_DEVMEM;
	facts.src.reserved = true;
	assert_contains(
		raised("registration-refused", NOTE, "one CPU busy for about every 6")->command,
		"physbuf reserve 1G --");
	facts.src.cuda_option = PB_CUDA_OFF;
	raised("registration-refused", WARNING, "without cuda=off");

	facts.src.source = NULL;
	raised("not-registered", WARNING, "physbuf_wrap()");
	absent("registration-refused");
	facts.dst = facts.src;
	absent("not-registered");
}

Test(findings, an_unprepared_buffer_is_a_note)
{
	facts.src.was_untried = true;
	raised("not-prepared", NOTE, "physbuf_prepare(buf, 0)");
	raised("not-prepared", NOTE, "up to 45 ms");
	facts.dst = facts.src;
	absent("not-prepared");
}

Test(findings, small_pages)
{
	facts.src.small_pages = true;
	facts.src.page_size = 4096;
	cr_assert_str_eq(raised("small-pages", WARNING, "huge:1G")->command,
			 "echo 520 > /sys/nr_hugepages");
	facts.src.shared = true;
	raised("small-pages", WARNING, "with its name=");
	raised("small-pages", WARNING, "at boot with hugepages=");
	facts.src.shared = false;
	facts.thp.enabled = false;
	cr_assert_str_eq(find("small-pages")->command, "echo madvise > /sys/enabled");
	facts.src.size = MIB;
	absent("small-pages");
}

Test(findings, the_wrong_node_shows_both_and_unknown_is_not_wrong)
{
	facts.src.node = 1;
	raised("wrong-node", WARNING, "node 1, but the GPU is on node 0");
	assert_contains(physbuf_report_text(report), "node=0 or near=0000:17:00.0");
	facts.dst.node = -1;
	absent("wrong-node");
	facts.dst.node = 0;
	facts.src.node = -1;
	absent("wrong-node");
}

Test(findings, few_cpus_names_what_limits_them)
{
	stage();
	absent("few-cpus");
	facts.plan.threads = facts.cpus.limit = 2;
	raised("few-cpus", WARNING, "physbuf_set_thread_limit(0)");
	facts.cpus.quota = 2;
	raised("few-cpus", WARNING, "cpu.max");
	facts.cpus.allowed = 2;
	cr_assert_str_eq(find("few-cpus")->command, "taskset -a -c -p 0-15 77");
	facts.spec = "file:/a b";
	cr_assert_str_eq(find("few-cpus")->command, "taskset -c 0-15 physbuf why 'file:/a b'");
	facts.cpus.usable = 2;
	cr_assert_str_empty(raised("few-cpus", WARNING, "cpuset")->command);
	facts.cpus.online = 2;
	cr_assert_null(strstr(raised("few-cpus", NOTE, "only 2 threads")->cause, "12"));
	raised("few-cpus", NOTE, "no more CPUs online");
	cr_assert_null(strstr(find("few-cpus")->remedy, "more"));
	facts.wanted_threads = 2;
	absent("few-cpus");
}

Test(findings, small_copies_with_and_without_the_gather_kernel)
{
	facts.size = 4096;
	raised("small-pieces", WARNING, "physbuf_copy_batch_async()");
	absent("no-gather-kernel");
	facts.gather_error = "its code is too new";
	raised("no-gather-kernel", WARNING, "too new");
	facts.size = MIB;
	absent("small-pieces");
	absent("no-gather-kernel");
}

Test(findings, a_staged_copy_that_cannot_run_in_the_background)
{
	facts.no_word_waits = true;
	absent("async-blocks");
	stage();
	raised("async-blocks", NOTE, "wait on a word");
}

Test(findings, a_narrow_link)
{
	facts.dst.gpu.link.width = 4;
	raised("link-narrow", WARNING, "about 12.9 GB/s, where the GPU could take 51.7 GB/s");
	facts.dst.gpu.link.slot_width = 4;
	raised("link-narrow", WARNING, "its slot has no more");
	facts.dst.gpu.link = (struct pb_link_facts){ 0 };
	absent("link-narrow");
	absent("link-slow");
}

Test(findings, a_slow_link_is_distinguished_from_an_idle_one)
{
	facts.dst.gpu.link.generation = 1;
	raised("link-slow", NOTE, "PCIe 1, though the GPU has PCIe 5");
	facts.src.bandwidth = 50000000000;
	absent("link-slow");
	facts.dst.gpu.link.max_generation = 3;
	raised("link-slow", WARNING, "PCIe 3, though");
}

Test(findings, copies_between_gpus)
{
	facts.src = gpu_endpoint(0);
	raised("gpu-no-overlap", NOTE, "within one GPU");
	facts.src = gpu_endpoint(1);
	absent("gpu-no-overlap");
	absent("gpu-no-peer-access");
	facts.src.gpu.cuda.copy_engines = 1;
	raised("gpu-no-overlap", WARNING, "GPU 1 cannot overlap");
	facts.peer_access = false;
	raised("gpu-no-peer-access", WARNING, "through host memory");
}
