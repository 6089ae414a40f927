/* SPDX-License-Identifier: MIT */
#include "measure.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/base.h"

#define SAMPLE_NS 200e3 /* quick runs are repeated until a sample takes this long */
#define BUDGET_NS 30e6	/* for each way at each size */
#define SAMPLES_MIN 5
#define SAMPLES_SLOW 3 /* where one takes over a second */
#define SAMPLES_MAX 31

struct samples {
	double ns[SAMPLES_MAX], cpu;
	size_t count, wanted, repeats;
};

static char **filter;
static int filters;

void set_filter(char **prefixes, int count)
{
	filter = prefixes;
	filters = count;
}

bool wanted(const char *name)
{
	for (int i = 0; i < filters; i++)
		if (!strncmp(name, filter[i], strlen(filter[i])))
			return true;
	return !filters;
}

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_runs(const struct way *way, size_t size, size_t repeats)
{
	uint64_t start = pb_now_ns();

	for (size_t i = 0; i < repeats; i++)
		way->run(size);
	return (double)(pb_now_ns() - start) / (double)repeats;
}

/* Check the way's result, and find how often to run it. */
static void calibrate(const struct job *job, const struct way *way, size_t size, struct samples *s)
{
	double ns, cpu;

	if (job->spoil && way == job->ways)
		job->spoil(size);
	cpu = cpu_ns();
	ns = time_runs(way, size, 1);
	cpu = cpu_ns() - cpu;
	if (job->check && way == job->ways && !job->check(size))
		errx(1, "%s: %s gave wrong bytes at size %zu", job->name, way->name, size);

	*s = (struct samples){ .repeats = 1, .wanted = ns > 1e9 ? SAMPLES_SLOW : SAMPLES_MIN };
	if (job->undo) {
		s->wanted = job->close_race ? SAMPLES_MAX : s->wanted;
		job->undo();
		return;
	}
	if (ns > 1e9) { /* this slow a run needs no warm-up, so keep it as a sample */
		s->ns[s->count++] = ns;
		s->cpu = cpu;
		return;
	}
	ns = time_runs(way, size, 1); /* the first may have set something up */
	while (ns * (double)s->repeats < SAMPLE_NS || (s->repeats == 1 && ns < 25 * SAMPLE_NS)) {
		s->repeats *= 2;
		ns = time_runs(way, size, s->repeats);
	}
	s->wanted =
		MIN(MAX((size_t)(BUDGET_NS / ns / (double)s->repeats), SAMPLES_MIN), SAMPLES_MAX);
	if (job->close_race)
		s->wanted = SAMPLES_MAX;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static struct timing summarise(struct samples *s)
{
	qsort(s->ns, s->count, sizeof(s->ns[0]), compare);
	return (struct timing){
		.median = s->ns[s->count / 2],
		.low = s->ns[s->count / 4],
		.high = s->ns[s->count - 1 - s->count / 4],
		.cpu = s->cpu / (double)s->count,
	};
}

static void take_sample(const struct job *job, const struct way *way, size_t size,
			struct samples *s)
{
	double cpu;

	/* Leave the caches as this way leaves them, not as the one before it did. */
	if (s->repeats > 1)
		time_runs(way, size, s->repeats);
	cpu = cpu_ns();
	s->ns[s->count++] = time_runs(way, size, s->repeats);
	s->cpu += (cpu_ns() - cpu) / (double)s->repeats;
	if (job->undo)
		job->undo();
}

/* The ways alternate, so that a change in the machine's load affects them all equally. */
static void measure(const struct job *job, size_t size)
{
	struct samples samples[WAYS_MAX];
	double ours = 0;
	size_t ways;

	for (ways = 0; job->ways[ways].name; ways++)
		calibrate(job, &job->ways[ways], size, &samples[ways]);
	for (size_t round = 0; round < SAMPLES_MAX; round++)
		for (size_t i = 0; i < ways; i++)
			if (samples[i].count < samples[i].wanted)
				take_sample(job, &job->ways[i], size, &samples[i]);

	for (size_t i = 0; i < ways; i++) {
		struct timing t = summarise(&samples[i]);

		ours = i ? ours : t.median;
		printf("%s\t%zu\t%s\t%.3f\t%.1f\t%.3f\t%.4f\t%.3f\n", job->name, size,
		       job->ways[i].name, t.median / 1e3, 100 * (t.high - t.low) / t.median,
		       t.cpu / 1e3, (double)size / t.median, t.median / ours);
	}
	fflush(stdout);
}

void sweep(const struct job *job)
{
	if (!wanted(job->name))
		return;
	if (job->only)
		measure(job, job->only);
	for (size_t size = job->smallest ?: 64; size <= job->largest; size *= 4)
		measure(job, size);
}
