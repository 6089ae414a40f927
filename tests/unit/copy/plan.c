/* SPDX-License-Identifier: MIT */
/* The planner, at sizes so far from its thresholds that tuning cannot move the answer. */
#include "copy/copy.h"

#include "copy/cpu/routine.h"
#include "support/check.h"
#include "thread/thread.h"

static const struct pb_endpoint cached = { .type = PB_MEMORY_PAGEABLE },
				uncached = { .type = PB_MEMORY_PAGEABLE, .uncached = true },
				pinned = { .type = PB_MEMORY_PINNED, .end = UINTPTR_MAX },
				pinned_uncached = { .type = PB_MEMORY_PINNED,
						    .end = UINTPTR_MAX,
						    .uncached = true },
				gpu = { .type = PB_MEMORY_GPU },
				mapped = { .type = PB_MEMORY_GPU, .to_host = GIB },
				other_gpu = { .type = PB_MEMORY_GPU, .gpu = 1 };

static struct pb_plan plan_row(const struct pb_endpoint *dst, const struct pb_endpoint *src,
			       size_t size, unsigned int threads)
{
	return pb_plan(&(struct pb_copy){ pb_one_row(NULL, NULL, size), dst, src, .wait = true },
		       threads);
}

Test(plan, takes_the_route_for_each_pair)
{
	static const struct {
		const struct pb_endpoint *dst, *src;
		size_t size;
		const char *route;
		bool parallel;
	} cases[] = {
		{ &cached, &cached, 64, "memcpy", false },
		{ &pinned, &cached, 4 * KIB, "memcpy", false },
		{ &cached, &cached, GIB, "streaming", true },
		{ &cached, &pinned, GIB, "streaming", true },
		{ &cached, &uncached, 1, "uncached", false },
		{ &uncached, &cached, 1, "uncached", false },
		{ &cached, &pinned_uncached, 64 * MIB, "uncached", true },
		{ &uncached, &uncached, 64 * MIB, "uncached", true },
		{ &gpu, &pinned, 1, "direct", false },
		{ &pinned, &gpu, GIB, "direct", false },
		{ &gpu, &pinned_uncached, GIB, "direct", false },
		{ &gpu, &gpu, GIB, "direct", false },
		{ &other_gpu, &gpu, GIB, "direct", false },
		{ &gpu, &cached, 64, "driver", false },
		{ &cached, &gpu, 64, "staged", false },
		{ &gpu, &cached, GIB, "staged", true },
		{ &cached, &gpu, GIB, "staged", true },
		{ &gpu, &uncached, 1, "staged", false },
		{ &uncached, &gpu, 1, "staged", false },
		{ &gpu, &uncached, 64 * MIB, "staged", true },
		{ &mapped, &pinned, 4 * KIB, "mapped", false },
		{ &mapped, &cached, 4 * KIB, "mapped", false },
		{ &cached, &mapped, 64, "mapped", false },
		{ &mapped, &pinned, MIB, "direct", false },
		{ &pinned, &mapped, 64 * KIB, "direct", false },
		{ &mapped, &gpu, 64, "direct", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pb_plan plan = plan_row(cases[i].dst, cases[i].src, cases[i].size, 8);

		cr_expect_str_eq(pb_route_name(plan.route), cases[i].route, "case %zu", i);
		cr_expect_eq(plan.to_gpu, cases[i].dst->type == PB_MEMORY_GPU, "case %zu", i);
		cr_expect_eq(plan.threads > 1, cases[i].parallel, "case %zu", i);
	}
}

static bool is_sound(const struct pb_endpoint *dst, const struct pb_endpoint *src, size_t size,
		     unsigned int threads)
{
	struct pb_plan plan = plan_row(dst, src, size, threads);
	bool has_gpu = dst->type == PB_MEMORY_GPU || src->type == PB_MEMORY_GPU;
	bool uses_gpu = plan.route == PB_ROUTE_DIRECT || plan.route == PB_ROUTE_DRIVER ||
			plan.route == PB_ROUTE_STAGED;

	if (plan.to_gpu != (dst->type == PB_MEMORY_GPU))
		return false;
	if (!plan.threads || plan.threads > threads || !plan.chunk || has_gpu != uses_gpu)
		return false;
	if (plan.route == PB_ROUTE_DIRECT)
		return dst->type != PB_MEMORY_PAGEABLE && src->type != PB_MEMORY_PAGEABLE;

	/* The driver's route falls back on staging, with the same plan. */
	if (uses_gpu && (plan.chunk > PB_CHUNK_MAX || !plan.pieces))
		return false;
	if (plan.bounce && (size > PB_BOUNCE_SIZE || size > plan.chunk))
		return false;
	if (plan.route == PB_ROUTE_DRIVER && (dst->uncached || src->uncached))
		return false;
	return (!src->uncached || plan.streaming & PB_STREAM_SRC) &&
	       (!dst->uncached || plan.streaming & PB_STREAM_DST);
}

Test(plan, keeps_to_its_threads_and_chunk_size_and_always_streams_uncached_memory)
{
	static const struct pb_endpoint *const endpoints[] = { &cached, &uncached, &pinned,
							       &pinned_uncached, &gpu };
	const size_t count = ARRAY_SIZE(endpoints);

	for (size_t pair = 0; pair < count * count; pair++)
		for (size_t size = 1; size < 1024 * GIB; size += size / 3 + 1)
			for (unsigned int threads = 1; threads <= PB_THREADS_MAX; threads++)
				if (!is_sound(endpoints[pair / count], endpoints[pair % count],
					      size, threads))
					cr_assert_fail("endpoint %zu to %zu, %zu bytes, %u threads",
						       pair % count, pair / count, size, threads);
}

Test(plan, wakes_workers_only_for_a_large_copy_or_while_copies_keep_coming)
{
	for (int to_gpu = 0; to_gpu < 2; to_gpu++) {
		struct pb_copy copy = { pb_one_row(NULL, NULL, 512 * KIB), to_gpu ? &gpu : &cached,
					to_gpu ? &cached : &gpu, .wait = true };

		cr_expect_gt(pb_plan(&copy, 8).threads, 1);
		copy.lone = true;
		cr_expect(pb_plan(&copy, 8).threads == 1);
		copy.rows.width = 64 * MIB;
		cr_expect_gt(pb_plan(&copy, 8).threads, 1);
	}
}

Test(plan, a_lone_copy_that_bounces_is_one_chunk)
{
	for (int to_gpu = 0; to_gpu < 2; to_gpu++) {
		struct pb_copy copy = { pb_one_row(NULL, NULL, 1), to_gpu ? &gpu : &cached,
					to_gpu ? &cached : &gpu, .wait = true, .lone = true };

		for (size_t size = 64 * KIB; size < 4 * PB_BOUNCE_SIZE; size += 64 * KIB) {
			struct pb_plan plan;

			copy.rows.width = size;
			plan = pb_plan(&copy, 8);
			cr_expect(plan.bounce ? size <= MIN(plan.chunk, PB_BOUNCE_SIZE) :
						size > 64 * KIB,
				  "%zu bytes", size);
		}
	}
}

Test(plan, evicts_what_many_threads_have_drained)
{
	cr_expect(plan_row(&cached, &gpu, GIB, 16).evicts);
	cr_expect_not(plan_row(&cached, &gpu, GIB, 2).evicts ||
		      plan_row(&gpu, &cached, GIB, 16).evicts);
}

Test(plan, bounces_only_a_small_copy)
{
	cr_expect(plan_row(&cached, &gpu, 4 * KIB, 8).bounce);
	cr_expect_not(plan_row(&cached, &gpu, PB_BOUNCE_SIZE + 1, 8).bounce);
	cr_expect_not(plan_row(&gpu, &uncached, 64, 8).bounce);
	cr_expect_not(plan_row(&pinned, &gpu, 64, 8).bounce);
}

Test(plan, keeps_a_direct_copy_within_one_registration)
{
	static char host[4 * KIB];
	const struct pb_endpoint first_kib = { PB_MEMORY_PINNED, .start = (uintptr_t)host,
					       .end = (uintptr_t)host + KIB };
	struct pb_copy copy = { pb_one_row(NULL, host, sizeof(host)), &gpu, &first_kib,
				.wait = true };
	struct pb_plan plan = pb_plan(&copy, 8);

	cr_expect(plan.route == PB_ROUTE_DIRECT && plan.width == KIB);

	/* Rows cannot be cut at the boundary, and the driver's blocking call has no pitch. */
	copy.rows = (struct pb_rows){ NULL, host, 64, KIB, 64, 4 };
	plan = pb_plan(&copy, 8);
	cr_expect(plan.route == PB_ROUTE_DRIVER && plan.width == 64 && !plan.blocking);
}

static bool gathers(const struct pb_endpoint *dst, const struct pb_endpoint *src, size_t size)
{
	return pb_plan_gather(
		&(struct pb_copy){ pb_one_row(NULL, NULL, size), dst, src, .wait = false }, 0);
}

Test(plan, gives_the_gather_kernel_only_small_pieces_that_it_can_reach)
{
	const struct pb_endpoint own = { PB_MEMORY_GPU, .mapped = true };
	const struct pb_endpoint other = { PB_MEMORY_GPU, .gpu = 1, .mapped = true };
	struct pb_endpoint host = { PB_MEMORY_PINNED, .end = UINTPTR_MAX, .mapped = true };

	cr_expect(gathers(&own, &host, 256 * KIB) && gathers(&cached, &own, 4 * KIB));
	cr_expect_not(gathers(&own, &host, 16 * MIB) || gathers(&cached, &own, 256 * KIB));
	cr_expect_not(gathers(&own, &other, 64) || gathers(&cached, &host, 64));
	host.incoherent = true;
	cr_expect_not(gathers(&own, &host, 64));
	cr_expect(pb_plan_batch(1000) && !pb_plan_batch(1));
}

Test(plan, stores_through_a_gpus_bar_are_read_back)
{
	const struct pb_endpoint bar = { .uncached = true, .gpu_bar = true };

	cr_expect(plan_row(&mapped, &cached, 64, 8).read_back);
	cr_expect(plan_row(&bar, &cached, GIB, 8).read_back);
	cr_expect_not(plan_row(&cached, &bar, 64, 8).read_back);
	cr_expect_not(plan_row(&uncached, &cached, 64, 8).read_back, "it may be a FIFO");
}
