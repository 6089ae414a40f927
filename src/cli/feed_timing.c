/* SPDX-License-Identifier: MIT */
/* Timing one run of a feed, with a thread as the ring's writer. */
#include <pthread.h>
#include <stdatomic.h>

#include "cli/cli.h"

#define WINDOW (64 * MIB) /* the feed's depth in bytes */
#define RUN_NS 200000000
#define PACED_RUN_NS 500000000
#define WAIT_MS 10000

struct writer {
	const struct pb_feed_run *run;
	struct physbuf_ring *ring;
	uint64_t start_ns, end_ns;
	pthread_t thread;
	_Atomic double cpu_seconds; /* set as it ends */
	atomic_bool stop;
};

static double cpu_seconds(clockid_t clock)
{
	struct timespec time;

	return clock_gettime(clock, &time) ? 0 : (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int wait_to_publish(const struct writer *writer, uint64_t end)
{
	struct physbuf_span claim;

	if (!writer->run->paced)
		return physbuf_ring_claim(writer->ring, &claim, writer->run->step, WAIT_MS);
	while (pb_now_ns() < writer->start_ns + (uint64_t)((double)end * 1e9 / PB_FEED_PACE))
		pb_relax();
	return 0;
}

/* After a failure the stream ends early, and the timing covers what was delivered. */
static void *write_stream(void *argument)
{
	struct writer *writer = argument;
	uint64_t end = writer->run->step;

	while (!writer->stop && pb_now_ns() < writer->end_ns && !wait_to_publish(writer, end) &&
	       !physbuf_ring_publish(writer->ring, end))
		end += writer->run->step;
	physbuf_ring_finish(writer->ring);
	writer->cpu_seconds = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
	return NULL;
}

/* The writer's thread has a clock only while it runs. */
static double writer_cpu_seconds(const struct writer *writer)
{
	clockid_t clock;
	double running = pthread_getcpuclockid(writer->thread, &clock) ? 0 : cpu_seconds(clock);

	return MAX(running, writer->cpu_seconds);
}

/* A paced run reads to the end, so that all of its loss is counted. Another stops on time. */
static int consume(struct physbuf_feed *feed, const struct writer *writer, uint64_t *bytes)
{
	const struct pb_feed_run *run = writer->run;
	size_t max_blocks = MAX(PB_FEED_BURST / run->block_size, 1);
	struct physbuf_span span;
	int ret = 0;

	while (!ret && (run->paced || pb_now_ns() < writer->end_ns)) {
		ret = run->many ? physbuf_feed_acquire_many(feed, &span, max_blocks, WAIT_MS) :
				  physbuf_feed_acquire(feed, &span, WAIT_MS);
		if (!ret) {
			*bytes += span.size;
			ret = physbuf_feed_release(feed, &span, run->stream);
		}
	}
	return ret == -ENODATA ? 0 : ret;
}

static int time_stream(struct pb_feed_timing *timing, struct physbuf_feed *feed,
		       struct writer *writer)
{
	double cpu = cpu_seconds(CLOCK_PROCESS_CPUTIME_ID), seconds;
	uint64_t bytes = 0;
	int ret;

	writer->start_ns = pb_now_ns();
	writer->end_ns = writer->start_ns + (writer->run->paced ? PACED_RUN_NS : RUN_NS);
	ret = -pthread_create(&writer->thread, NULL, write_stream, writer);
	if (ret) {
		writer->stop = true;
		return ret;
	}
	ret = consume(feed, writer, &bytes);
	seconds = pb_seconds_since(writer->start_ns);
	cpu = cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu - writer_cpu_seconds(writer);
	timing->bandwidth = (double)bytes / seconds;
	timing->cores = MAX(cpu, 0) / seconds;
	return ret;
}

int pb_time_feed(struct pb_feed_timing *timing, const struct pb_feed_run *run)
{
	size_t depth = MAX(WINDOW / run->block_size, 4);
	struct writer writer = { .run = run };
	struct physbuf_reader *reader = NULL;
	struct physbuf_feed *feed = NULL;
	bool started;
	int ret = physbuf_ring_create(&writer.ring, run->buf, NULL, PHYSBUF_WRITER_CARD,
				      run->paced ? run->step : 0);

	if (!ret)
		ret = physbuf_reader_open(&reader, writer.ring, run->block_size,
					  run->paced ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS);
	if (!ret)
		ret = physbuf_feed_open(&feed, reader, run->gpu,
					(unsigned int)(run->many ? depth : MIN(depth, 256)));
	writer.stop = ret;
	if (!ret)
		ret = time_stream(timing, feed, &writer);
	timing->lost = physbuf_reader_lost(reader);

	/* Closing the reader ends the writer's wait for space. */
	started = !atomic_exchange(&writer.stop, true);
	physbuf_feed_close(feed);
	physbuf_reader_close(reader);
	if (started)
		pthread_join(writer.thread, NULL);
	physbuf_ring_close(writer.ring);
	return ret;
}
