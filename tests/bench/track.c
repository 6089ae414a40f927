/* SPDX-License-Identifier: MIT */
/*
 * track [SECONDS] - The loss and the CPU time of a stream of 10 GB/s from a card's counter, as a
 * tab-separated table. See physbuf-performance(7). The baseline is a thread of the application that
 * publishes the same counter as often. Without a GPU, the reader only releases each block.
 */
#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/base.h"
#include "must.h"

#define RING GIB
#define BLOCK MIB
#define DEPTH 64
#define BANDWIDTH 10000000000.0
#define UNIT 4096
#define POLL_US 1000
#define STEP_MAX_NS 100000
#define BASELINE_THREAD "publisher"

static struct physbuf_ring *ring;
static _Atomic uint64_t *counter;
static atomic_bool running, publishing;
static double seconds = 3;

/* It writes no data, so none is in the CPU's cache. After a delay it does not catch up. */
static void *run_card(void *unused)
{
	uint64_t last = pb_now_ns(), ns = 0;

	while (running) {
		uint64_t now = pb_now_ns();

		ns += MIN(now - last, STEP_MAX_NS);
		last = now;
		*counter = (uint64_t)((double)ns * BANDWIDTH / 1e9) / UNIT;
	}
	return unused;
}

static void *publish(void *unused)
{
	pthread_setname_np(pthread_self(), BASELINE_THREAD);
	for (; publishing; usleep(POLL_US))
		if (physbuf_ring_publish(ring, *counter * UNIT) == -EPIPE)
			break;
	return unused;
}

/* The first word of a thread's @attribute, or "" if the thread has exited. */
static const char *read_word(char word[32], const char *thread, const char *attribute)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", thread, attribute);
	file = fopen(path, "re");
	if (!file || fscanf(file, "%31s", word) != 1)
		*word = '\0';
	if (file)
		fclose(file);
	return word;
}

/* The CPU time of the thread that is called @name. */
static double thread_seconds(const char *name)
{
	glob_t threads;
	char word[32];
	double ns = 0;

	if (glob("/proc/self/task/*", 0, NULL, &threads))
		errx(1, "cannot list the threads");
	for (size_t i = 0; i < threads.gl_pathc; i++)
		if (!strcmp(read_word(word, threads.gl_pathv[i], "comm"), name))
			ns = strtod(read_word(word, threads.gl_pathv[i], "schedstat"), NULL);
	globfree(&threads);
	if (!ns)
		errx(1, "/proc gives no CPU time for a thread called %s", name);
	return ns / 1e9;
}

static int take_block(struct physbuf_reader *reader, struct physbuf_feed *feed, uint64_t *bytes)
{
	struct physbuf_span span;
	int ret = feed ? physbuf_feed_acquire(feed, &span, 10000) :
			 physbuf_reader_acquire(reader, &span, 10000);

	if (!ret)
		ret = feed ? physbuf_feed_release(feed, &span, NULL) :
			     physbuf_reader_release(reader, &span);
	*bytes += ret ? 0 : span.size;
	return ret == -ESTALE || ret == -EOVERFLOW ? 0 : ret;
}

static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL))
		errx(1, "cannot start a thread");
	return thread;
}

static void run(const char *job, struct physbuf *buf, bool to_gpu, bool tracked)
{
	struct physbuf_feed *feed = NULL;
	struct physbuf_reader *reader;
	struct physbuf *registers;
	pthread_t card, publisher = 0;
	uint64_t start_ns, bytes = 0;
	double elapsed, cpu;
	int ret;

	must(physbuf_open(&registers, "anon:4K,cuda=off"));
	counter = physbuf_data(registers);

	/* The baseline's lead must also cover what the card writes while its thread is late. */
	must(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD,
				 tracked ? 2 * MIB : RING / 4));
	if (tracked)
		must(physbuf_ring_track(ring, registers, 0, "bits=64,unit=4K,rate=10G"));
	must(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_LOSSY));
	if (to_gpu)
		must(physbuf_feed_open(&feed, reader, 0, DEPTH));

	running = publishing = true;
	if (!tracked)
		publisher = start(publish);
	start_ns = pb_now_ns();
	card = start(run_card);
	while (pb_seconds_since(start_ns) < seconds)
		must(take_block(reader, feed, &bytes));
	running = false;
	pthread_join(card, NULL);
	elapsed = pb_seconds_since(start_ns);
	cpu = thread_seconds(tracked ? "physbuf-track" : BASELINE_THREAD);

	publishing = false;
	if (!tracked)
		pthread_join(publisher, NULL);
	must(physbuf_ring_finish(ring));
	while ((ret = take_block(reader, feed, &bytes)) != -ENODATA)
		must(ret);
	printf("%s\t%s\t%.2f\t%" PRIu64 "\t%.4f\n", job, tracked ? "tracked" : "baseline",
	       (double)bytes / elapsed / 1e9, physbuf_reader_lost(reader), cpu / elapsed);

	physbuf_feed_close(feed);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	physbuf_close(registers);
}

static void run_both(const char *job, const char *options, bool to_gpu)
{
	struct physbuf *buf;

	must(physbuf_openf(&buf, "%zu,%s", RING, options));
	must(physbuf_fill(physbuf_data(buf), 0x5a, RING));
	run(job, buf, to_gpu, false);
	run(job, buf, to_gpu, true);
	physbuf_close(buf);
}

int main(int argc, char **argv)
{
	struct physbuf *on_gpu;

	seconds = argc > 1 ? strtod(argv[1], NULL) : seconds;
	if (argc > 2 || !(seconds > 0))
		errx(2, "usage: track [SECONDS]");
	setlinebuf(stdout);
	puts("job\tway\tGB/s\tlost\tsampling_cores");
	if (physbuf_open(&on_gpu, "gpu:4K")) {
		warnx("%s", physbuf_error());
		run_both("no-gpu", "cuda=off", false);
		return 0;
	}
	physbuf_close(on_gpu);
	run_both("registered", "cuda=on", true);
	run_both("staged", "cuda=off", true);
	return 0;
}
