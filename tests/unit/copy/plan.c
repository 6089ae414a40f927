/* SPDX-License-Identifier: MIT */
/* The planner, at sizes so far from its thresholds that tuning cannot move the answer. */
#include "copy/plan.h"

#include "copy/cpu/routine.h"
#include "copy/staging/double_buffer.h"
#include "support/check.h"
#include "thread/workers.h"

static const struct pb_endpoint cached = { .type = PB_MEMORY_PAGEABLE },
				uncached = { .type = PB_MEMORY_PAGEABLE, .uncached = true },
				pinned = { .type = PB_MEMORY_PINNED },
				pinned_uncached = { .type = PB_MEMORY_PINNED, .uncached = true },
				gpu = { .type = PB_MEMORY_GPU },
				other_gpu = { .type = PB_MEMORY_GPU, .gpu = 1 };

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
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pb_plan plan = pb_plan(cases[i].dst, cases[i].src, cases[i].size, 8);

		cr_expect_str_eq(pb_route_name(plan.route), cases[i].route, "case %zu", i);
		cr_expect_eq(plan.threads > 1, cases[i].parallel, "case %zu", i);
	}
}

static bool is_sound(const struct pb_endpoint *dst, const struct pb_endpoint *src, size_t size,
		     unsigned int threads)
{
	struct pb_plan plan = pb_plan(dst, src, size, threads);
	bool has_gpu = dst->type == PB_MEMORY_GPU || src->type == PB_MEMORY_GPU;
	bool uses_gpu = plan.route == PB_ROUTE_DIRECT || plan.route == PB_ROUTE_DRIVER ||
			plan.route == PB_ROUTE_STAGED;

	if (!plan.threads || plan.threads > threads || !plan.chunk || has_gpu != uses_gpu)
		return false;
	if (plan.route == PB_ROUTE_DIRECT)
		return dst->type != PB_MEMORY_PAGEABLE && src->type != PB_MEMORY_PAGEABLE;

	/* The driver's route falls back on staging, with the same plan. */
	if (uses_gpu && plan.chunk > PB_SLOT_SIZE)
		return false;
	if (plan.route == PB_ROUTE_DRIVER && (dst->uncached || src->uncached))
		return false;
	return (!src->uncached || plan.streaming & PB_STREAM_SRC) &&
	       (!dst->uncached || plan.streaming & PB_STREAM_DST);
}

Test(plan, keeps_to_its_threads_and_slots_and_always_streams_uncached_memory)
{
	static const struct pb_endpoint *const sides[] = { &cached, &uncached, &pinned,
							   &pinned_uncached, &gpu };
	const size_t count = ARRAY_SIZE(sides);

	for (size_t pair = 0; pair < count * count; pair++)
		for (size_t size = 1; size < 1024 * GIB; size += size / 3 + 1)
			for (unsigned int threads = 1; threads <= PB_THREADS_MAX; threads++)
				if (!is_sound(sides[pair / count], sides[pair % count], size,
					      threads))
					cr_assert_fail("side %zu to %zu, %zu bytes, %u threads",
						       pair % count, pair / count, size, threads);
}
