/* SPDX-License-Identifier: MIT */
/* Criterion assertions on the library's results. */
#pragma once

#include <criterion/criterion.h>
#include <errno.h>
#include <physbuf.h>
#include <string.h>

#define assert_ok(call)                                                                  \
	do {                                                                             \
		int result_ = (call);                                                    \
                                                                                         \
		cr_assert_eq(result_, 0, "%s: %d: %s", #call, result_, physbuf_error()); \
	} while (0)

#define assert_contains(text, words) \
	cr_assert_not_null(strstr((text), (words)), "no \"%s\" in: %s", (words), (text))

/* @call fails with @error, and its message has @words. */
#define assert_fails(call, error, words)                                                       \
	do {                                                                                   \
		int result_ = (call);                                                          \
                                                                                               \
		cr_assert_eq(result_, (error), "%s: %d: %s", #call, result_, physbuf_error()); \
		assert_contains(physbuf_error(), (words));                                     \
	} while (0)
