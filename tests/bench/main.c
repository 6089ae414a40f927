/* SPDX-License-Identifier: MIT */
/*
 * copy [JOB...] - Times every route and its baselines, as a tab-separated table. See
 * physbuf-performance(7).
 *
 * A JOB is the start of a job's name, such as "host" or "uncached".
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "jobs.h"
#include "support/pattern.h"

char *dst, *src, *reference;

char *new_plain(void)
{
	char *data = malloc(LARGEST);

	if (!data)
		err(1, "cannot allocate 1 GiB");
	pattern_fill(data, LARGEST, 1);
	return data;
}

int main(int argc, char **argv)
{
	set_filter(argv + 1, argc - 1);
	reference = new_plain();

	puts("job\tbytes\tway\tmedian_us\tspread_percent\tcpu_us\tGB/s\ttime_ratio");
	host_jobs(""); /* first, while CUDA is not running */
#if WITH_GPU
	gpu_jobs();
#endif
	return 0;
}
