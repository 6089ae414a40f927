/* SPDX-License-Identifier: MIT */
/* Error handling for the benchmarks, in C and CUDA C++. */
#pragma once

#include <err.h>
#include <physbuf.h>

/* Exits with the library's message if @ret is a failure. */
static inline void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", physbuf_error());
}
