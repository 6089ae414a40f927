/* SPDX-License-Identifier: MIT */
/*
 * The cost and the latency of a ring on the CPU. The writer and the reader are threads, pinned to
 * two different CPUs.
 */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "must.h"

#define RING_SIZE (1 << 20)
#define BLOCK 256
#define RUNS 15
#define CALLS 200000
#define BUSY_BLOCKS 20000
#define SLOW_BLOCKS 5000
#define SLOW_PERIOD_NS 200000

struct stream {
	struct physbuf_ring *ring;
	struct physbuf_reader *reader;
	int blocks;
	int parts; /* the number of publishes for each block */
	long period_ns;
};

static struct physbuf *buf;
static int cpus[2];

static long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double percentile(double *values, int count, int percent)
{
	qsort(values, (size_t)count, sizeof(*values), compare);
	return values[count * percent / 100];
}

/* Take the last two CPUs, since the first ones get most of the interrupts. */
static void choose_cpus(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) || CPU_COUNT(&allowed) < 2)
		errx(1, "this benchmark needs two CPUs");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed)) {
			cpus[0] = cpus[1];
			cpus[1] = cpu;
		}
	}
}

static void pin_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot pin a thread to CPU %d", cpu);
}

static void open_stream(struct stream *stream)
{
	must(physbuf_ring_create(&stream->ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	must(physbuf_reader_open(&stream->reader, stream->ring, BLOCK, PHYSBUF_READER_HOLDS));
}

static void close_stream(const struct stream *stream)
{
	physbuf_reader_close(stream->reader);
	physbuf_ring_close(stream->ring);
}

static void pass_block(const struct stream *stream)
{
	struct physbuf_span span;

	must(physbuf_ring_claim(stream->ring, &span, BLOCK, -1));
	must(physbuf_ring_publish(stream->ring, span.position + span.size));
	must(physbuf_reader_acquire(stream->reader, &span, -1));
	must(physbuf_reader_release(stream->reader, &span));
}

static void open_frames(struct stream *stream)
{
	must(physbuf_ring_create_ex(&stream->ring, buf, "frames=4096", "datatype=ci16_le"));
	must(physbuf_reader_open(&stream->reader, stream->ring, 0, PHYSBUF_READER_HOLDS));
}

static void pass_frame(const struct stream *stream)
{
	struct physbuf_span span;

	must(physbuf_ring_claim(stream->ring, &span, BLOCK, -1));
	must(physbuf_ring_publish_frame(stream->ring,
					&(struct physbuf_frame){ span.position, .size = BLOCK }));
	must(physbuf_reader_acquire(stream->reader, &span, -1));
	must(physbuf_reader_release(stream->reader, &span));
}

static void open_radio(struct stream *stream)
{
	must(physbuf_ring_create_ex(&stream->ring, buf, NULL,
				    "datatype=ci16_le\nsample_rate=2.5e9\nfrequency=100e6\ngain=3\n"
				    "start_time=2026-03-01T12:00:00Z\nsite=Parkes"));
	must(physbuf_reader_open(&stream->reader, stream->ring, BLOCK, PHYSBUF_READER_HOLDS));
}

static void retune(const struct stream *stream)
{
	must(physbuf_ring_update(stream->ring, 0, "frequency=433.92e6", -1));
}

static void poll_in_vain(const struct stream *stream)
{
	struct physbuf_span span;

	if (physbuf_reader_acquire(stream->reader, &span, 0) != -ETIMEDOUT)
		errx(1, "an empty poll did not time out");
}

/* Returns the nanoseconds for each @call. */
static double time_calls(void (*open)(struct stream *stream),
			 void (*call)(const struct stream *stream))
{
	struct stream stream;
	long ns;

	open(&stream);
	ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
	for (int i = 0; i < CALLS; i++)
		call(&stream);
	ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - ns;
	close_stream(&stream);
	return (double)ns / CALLS;
}

/* The jobs take turns, so that a change in the CPU's speed affects all of them. */
static void time_one_thread(void)
{
	double block[RUNS], frame[RUNS], ratio[RUNS], poll[RUNS], update[RUNS], blocks[RUNS];

	for (int run = 0; run < RUNS; run++) {
		block[run] = time_calls(open_stream, pass_block);
		frame[run] = time_calls(open_frames, pass_frame);
		ratio[run] = frame[run] / block[run];
		poll[run] = time_calls(open_stream, poll_in_vain);
		update[run] = time_calls(open_radio, retune);
		blocks[run] = update[run] / block[run];
	}
	printf("%-58s %8.1f ns\n", "Claim, publish, acquire and release, on one thread",
	       percentile(block, RUNS, 50));
	printf("%-58s %8.1f ns (%.2f times)\n", "The same, for a frame",
	       percentile(frame, RUNS, 50), percentile(ratio, RUNS, 50));
	printf("%-58s %8.1f ns\n", "An empty poll", percentile(poll, RUNS, 50));
	printf("%-58s %8.1f ns (%.2f blocks)\n", "An update of the frequency",
	       percentile(update, RUNS, 50), percentile(blocks, RUNS, 50));
}

/* Each part of a block holds the time of its publish. */
static void *write_stream(void *argument)
{
	const struct stream *stream = argument;
	struct physbuf_span span;
	long now = 0;

	pin_to(cpus[0]);
	for (int i = 0; i < stream->blocks * stream->parts; i++) {
		long due = now + stream->period_ns / stream->parts;

		must(physbuf_ring_claim(stream->ring, &span, (size_t)(BLOCK / stream->parts), -1));
		do
			now = now_ns(CLOCK_MONOTONIC);
		while (now < due);
		memcpy(span.data, &now, sizeof(now));
		must(physbuf_ring_publish(stream->ring, span.position + span.size));
	}
	return NULL;
}

/* Returns the reader's CPU time for each block, in microseconds. @latency_us may be NULL. */
static double read_stream(struct stream stream, double *latency_us)
{
	struct physbuf_span span;
	pthread_t writer;
	long cpu_ns, sent;

	open_stream(&stream);
	if (pthread_create(&writer, NULL, write_stream, &stream))
		errx(1, "cannot start the writer");
	cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
	for (int i = 0; i < stream.blocks; i++) {
		must(physbuf_reader_acquire(stream.reader, &span, -1));
		memcpy(&sent, span.data, sizeof(sent));
		if (latency_us)
			latency_us[i] = (double)(now_ns(CLOCK_MONOTONIC) - sent) / 1e3;
		must(physbuf_reader_release(stream.reader, &span));
	}
	cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	pthread_join(writer, NULL);
	close_stream(&stream);
	return (double)cpu_ns / 1e3 / stream.blocks;
}

static void time_latency(long period_us)
{
	static double us[BUSY_BLOCKS];

	read_stream((struct stream){ .blocks = BUSY_BLOCKS, .parts = 1, period_us * 1000 }, us);
	printf("Publish to a blocked reader, a block every %2ld us %18.2f us", period_us,
	       percentile(us, BUSY_BLOCKS, 50));
	printf(" (p99 %.2f)\n", percentile(us, BUSY_BLOCKS, 99));
}

static void time_slow_reader(const char *job, int parts)
{
	struct stream stream = { .blocks = SLOW_BLOCKS, .parts = parts, SLOW_PERIOD_NS };

	printf("%-58s %8.2f us a block\n", job, read_stream(stream, NULL));
}

int main(void)
{
	choose_cpus();
	pin_to(cpus[1]);
	must(physbuf_openf(&buf, "anon:%d", RING_SIZE));
	printf("libphysbuf %s, writer on CPU %d, reader on CPU %d; medians\n", physbuf_version(),
	       cpus[0], cpus[1]);

	/* These come first: glibc's mutexes are cheaper until a process has started a thread. */
	time_latency(5);
	time_latency(30);
	time_slow_reader("Reader's CPU at 5,000 blocks a second", 1);
	time_slow_reader("The same, with 8 publishes for each block", 8);

	time_one_thread();
	physbuf_close(buf);
	return 0;
}
