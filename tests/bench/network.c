/* SPDX-License-Identifier: MIT */
/*
 * network [MIB [ROUNDS [CARD-MB/S]]]
 * Compares "physbuf send" and "physbuf receive" with bare ZeroMQ pairs, over loopback, from MIB of
 * cold memory to as much. It then sends a tracked card's stream to a feed, or without a GPU to a
 * reader. physbuf(1) is taken from PATH. See README.md.
 */
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <zmq.h>

#include "base/base.h"
#include "command.h"
#include "median.h"
#include "must.h"

#define ROUNDS_MAX 99
#define PAIRS 4 /* receive's default */
#define LAPS 4	/* the first is not timed */
#define LONE_FRAME (4 * KIB)
#define LONE_COUNT 1000
#define LONE_PAUSE_US 300
#define CONNECTIONS_MAX 32
#define CARD_SECONDS 3
#define PATIENCE_MS 60000

struct job {
	size_t size;	    /* of a block or a frame */
	unsigned int pairs; /* for a baseline; 0 for the commands */
	bool has_frames, is_encrypted, is_lone;
	double results[ROUNDS_MAX];
};

static struct job one_pair = { MIB, .pairs = 1 }, pairs = { MIB, .pairs = PAIRS },
		  blocks = { .size = MIB }, frames = { 8 * KIB, .has_frames = true },
		  curve_pairs = { MIB, .pairs = PAIRS, .is_encrypted = true },
		  encrypted = { MIB, .is_encrypted = true },
		  lone_pair = { LONE_FRAME, 1, .is_lone = true },
		  lone = { LONE_FRAME, .has_frames = true, .is_lone = true };

static size_t total = GIB;
static unsigned long card_mb_per_second = 10000;
static struct physbuf *near, *far;
static char name[32], host[32], directory[] = "/tmp/physbuf-network.XXXXXX";

static pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, argument))
		errx(1, "cannot start a thread");
	return thread;
}

static size_t count_of(const struct job *job)
{
	return job->is_lone ? LONE_COUNT : LAPS * (total / job->size);
}

/* A lone frame starts with the time at which it was sent. */
static void stamp(void *data)
{
	usleep(LONE_PAUSE_US);
	*(uint64_t *)data = pb_now_ns();
}

static double age_us(const void *data)
{
	return (double)(pb_now_ns() - *(const uint64_t *)data) / 1e3;
}

/* The baselines. Each pair has its own threads, sends without a copy, and copies into place. */

struct pair {
	const struct job *job;
	unsigned int index;
	void *contexts[2], *push, *pull;
	uint64_t start_ns;
	double ages[LONE_COUNT];
};

static void check(int ret)
{
	if (ret < 0)
		errx(1, "ZeroMQ: %s", zmq_strerror(errno));
}

static void connect_pair(struct pair *pair)
{
	char public[41], secret[41], address[64];

	for (size_t i = 0; i < 2; i++)
		pair->contexts[i] = zmq_ctx_new();
	pair->push = zmq_socket(pair->contexts[0], ZMQ_PUSH);
	pair->pull = zmq_socket(pair->contexts[1], ZMQ_PULL);
	check(zmq_setsockopt(pair->push, ZMQ_SNDHWM, &(int){ 16 }, sizeof(int)));
	check(zmq_setsockopt(pair->pull, ZMQ_RCVHWM, &(int){ 16 }, sizeof(int)));
	if (pair->job->is_encrypted) {
		check(zmq_curve_keypair(public, secret));
		check(zmq_setsockopt(pair->push, ZMQ_CURVE_SERVER, &(int){ 1 }, sizeof(int)));
		check(zmq_setsockopt(pair->push, ZMQ_CURVE_SECRETKEY, secret, sizeof(secret)));
		check(zmq_setsockopt(pair->pull, ZMQ_CURVE_SERVERKEY, public, sizeof(public)));
		check(zmq_setsockopt(pair->pull, ZMQ_CURVE_PUBLICKEY, public, sizeof(public)));
		check(zmq_setsockopt(pair->pull, ZMQ_CURVE_SECRETKEY, secret, sizeof(secret)));
	}
	snprintf(address, sizeof(address), "tcp://%s:*", host);
	check(zmq_bind(pair->push, address));
	check(zmq_getsockopt(pair->push, ZMQ_LAST_ENDPOINT, address, &(size_t){ sizeof(address) }));
	check(zmq_connect(pair->pull, address));
}

static void *push_all(void *argument)
{
	struct pair *pair = argument;
	const struct job *job = pair->job;

	for (size_t i = pair->index; i < count_of(job); i += job->pairs) {
		char *data = (char *)physbuf_data(near) + (uint64_t)i * job->size % total;
		zmq_msg_t message;

		if (job->is_lone)
			stamp(data);
		check(zmq_msg_init_data(&message, data, job->size, NULL, NULL));
		check(zmq_msg_send(&message, pair->push, 0));
	}
	return NULL;
}

static void *pull_all(void *argument)
{
	struct pair *pair = argument;
	const struct job *job = pair->job;

	for (size_t i = pair->index; i < count_of(job); i += job->pairs) {
		char *data = (char *)physbuf_data(far) + (uint64_t)i * job->size % total;

		if (!pair->start_ns && i >= count_of(job) / LAPS)
			pair->start_ns = pb_now_ns();
		check(zmq_recv(pair->pull, data, job->size, 0));
		if (job->is_lone)
			pair->ages[i] = age_us(data);
	}
	return NULL;
}

static double run_pairs(const struct job *job)
{
	static struct pair all[PAIRS];
	pthread_t threads[2 * PAIRS];
	double seconds = 0;

	for (unsigned int i = 0; i < job->pairs; i++) {
		all[i] = (struct pair){ job, .index = i };
		connect_pair(&all[i]);
	}
	for (unsigned int i = 0; i < 2 * job->pairs; i++)
		threads[i] = start_thread(i % 2 ? push_all : pull_all, &all[i / 2]);
	for (unsigned int i = 0; i < 2 * job->pairs; i++)
		pthread_join(threads[i], NULL);
	for (unsigned int i = 0; i < job->pairs; i++)
		seconds += pb_seconds_since(all[i].start_ns) / job->pairs;
	for (unsigned int i = 0; i < job->pairs; i++) {
		zmq_close(all[i].push);
		zmq_close(all[i].pull);
		zmq_ctx_term(all[i].contexts[0]);
		zmq_ctx_term(all[i].contexts[1]);
	}
	return job->is_lone ? sort_for_median(all->ages, LONE_COUNT) :
			      (LAPS - 1) * (double)total / seconds / 1e9;
}

/* The commands. The near ring's writer only publishes, and the far ring's reader only releases. */

struct link {
	const struct job *job;
	struct physbuf_ring *near, *far;
	struct physbuf_reader *reader;
	FILE *send, *receive;
};

static void open_link(struct link *link, const char *ring_options, unsigned int connections)
{
	const struct job *job = link->job;
	char text[256], security[64] = "--clear";
	uint64_t since_ns = pb_now_ns();

	if (job->is_encrypted)
		snprintf(security, sizeof(security), "--key %s/key", directory);
	snprintf(text, sizeof(text), "name=%s%s", name, ring_options);
	must(physbuf_ring_create_ex(&link->near, near, text, NULL));
	snprintf(text, sizeof(text), "send %s %s %s tcp://%s:4794", security,
		 job->is_encrypted ? "" : "--allow 127.0.0.0/8", name, host);
	link->send = start_command(text);
	must(physbuf_ring_wait_readers(link->near, 1, PATIENCE_MS));

	snprintf(text, sizeof(text),
		 "receive %s --connections %u --memory anon,name=%s-far tcp://%s:4794 %s-out",
		 security, connections, name, host, name);
	link->receive = start_command(text);
	snprintf(text, sizeof(text), "%s-out", name);
	must(physbuf_ring_attach_wait(&link->far, text, since_ns, PATIENCE_MS));
	must(physbuf_reader_open(&link->reader, link->far, job->has_frames ? 0 : job->size,
				 PHYSBUF_READER_HOLDS));
}

static void close_link(struct link *link, bool has_loss)
{
	char line[200];
	bool has_failed;

	while (fgets(line, sizeof(line), link->send) || fgets(line, sizeof(line), link->receive))
		if (strstr(line, "\"message\":"))
			fputs(line, stderr);
	has_failed = pclose(link->send);
	if ((pclose(link->receive) || has_failed) && !has_loss)
		errx(1, "send or receive failed");
	physbuf_reader_close(link->reader);
	physbuf_ring_close(link->far);
	physbuf_ring_close(link->near);
}

static void *publish_all(void *argument)
{
	const struct link *link = argument;
	const struct job *job = link->job;
	struct physbuf_span span;

	for (size_t i = 0; i < count_of(job); i++) {
		must(physbuf_ring_claim(link->near, &span, job->size, PATIENCE_MS));
		if (job->is_lone)
			stamp(span.data);
		if (job->has_frames)
			must(physbuf_ring_publish_frame(
				link->near,
				&(struct physbuf_frame){ span.position, .size = span.size }));
		else
			must(physbuf_ring_publish(link->near, span.position + span.size));
	}
	must(physbuf_ring_finish(link->near));
	return NULL;
}

static double run_commands(const struct job *job)
{
	static double ages[LONE_COUNT];
	struct link link = { .job = job };
	struct physbuf_span span;
	uint64_t start_ns = 0;
	pthread_t writer;
	double seconds;

	open_link(&link, job->has_frames ? ",frames=65536,max_frame=8K" : "", PAIRS);
	writer = start_thread(publish_all, &link);
	for (size_t i = 0; i < count_of(job); i++) {
		if (i == count_of(job) / LAPS)
			start_ns = pb_now_ns();
		must(physbuf_reader_acquire(link.reader, &span, PATIENCE_MS));
		if (job->is_lone)
			ages[i] = age_us(span.data);
		must(physbuf_reader_release(link.reader, &span));
	}
	seconds = pb_seconds_since(start_ns);
	pthread_join(writer, NULL);
	close_link(&link, false);
	return job->is_lone ? sort_for_median(ages, LONE_COUNT) :
			      (LAPS - 1) * (double)total / seconds / 1e9;
}

/* A card that writes no data, and whose counter follows the clock. */

static _Atomic uint64_t *counter;
static double card_cpu_seconds;

static double cpu_seconds(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static void *run_card(void *ring)
{
	uint64_t start_ns = pb_now_ns(), last_ns = start_ns;
	double bytes = 0;

	while (pb_seconds_since(start_ns) < CARD_SECONDS) {
		uint64_t now_ns = pb_now_ns();

		/* It does not catch up after a delay, which would exceed its rate. */
		bytes += (double)MIN(now_ns - last_ns, 200000) * (double)card_mb_per_second / 1e3;
		last_ns = now_ns;
		*counter = (uint64_t)bytes / (4 * KIB);
	}
	must(physbuf_ring_finish(ring));
	card_cpu_seconds = cpu_seconds(RUSAGE_THREAD);
	return NULL;
}

/* Returns whether anything was lost. */
static bool run_tracked(unsigned int connections)
{
	double commands = cpu_seconds(RUSAGE_CHILDREN), own, seconds;
	struct physbuf_feed *feed = NULL;
	struct link link = { .job = &blocks };
	uint64_t size = 0, lost, start_ns;
	struct physbuf *registers;
	struct physbuf_span span;
	char options[64];
	pthread_t card;
	int ret;

	must(physbuf_open(&registers, "anon:4K,cuda=off"));
	counter = physbuf_data(registers);
	open_link(&link, ",writer=card,lead=4M", connections);
	if (physbuf_feed_open(&feed, link.reader, 0, 64))
		fprintf(stderr, "No feed: %s\n", physbuf_error());
	snprintf(options, sizeof(options), "bits=64,unit=4K,rate=%luM", card_mb_per_second);
	must(physbuf_ring_track(link.near, registers, 0, options));

	own = cpu_seconds(RUSAGE_SELF);
	start_ns = pb_now_ns();
	card = start_thread(run_card, link.near);
	while (!(ret = feed ? physbuf_feed_acquire(feed, &span, PATIENCE_MS) :
			      physbuf_reader_acquire(link.reader, &span, PATIENCE_MS))) {
		size += span.size;
		must(feed ? physbuf_feed_release(feed, &span, NULL) :
			    physbuf_reader_release(link.reader, &span));
	}
	must(ret == -ENODATA ? 0 : ret);
	pthread_join(card, NULL);
	seconds = pb_seconds_since(start_ns);
	own = cpu_seconds(RUSAGE_SELF) - own - card_cpu_seconds;
	lost = physbuf_reader_lost(link.reader);

	physbuf_feed_close(feed);
	close_link(&link, lost);
	physbuf_close(registers);
	commands = cpu_seconds(RUSAGE_CHILDREN) - commands;
	printf("a tracked card to a %s\t%u\t%.2f GB/s\t%.2f GB/s\t%" PRIu64 "\t%.1f\t%.1f\n",
	       feed ? "feed" : "reader", connections, (double)(size + lost) / CARD_SECONDS / 1e9,
	       (double)size / seconds / 1e9, lost, commands / seconds, own / seconds);
	return lost;
}

static void open_memory(struct physbuf **buf, const char *suffix)
{
	must(physbuf_openf(buf, "anon:%zu,name=%s-%s", total, name, suffix));
	must(physbuf_fill(physbuf_data(*buf), 0x5a, total));
}

static void clean_up(void)
{
	static const char *const suffixes[] = { "", "-out", "-near", "-far" };
	char path[64];

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		snprintf(path, sizeof(path), "%s%s", name, suffixes[i]);
		physbuf_ring_remove(path, true);
		physbuf_unlink(path);
	}
	snprintf(path, sizeof(path), "%s/key", directory);
	unlink(path);
	rmdir(directory);
}

static void report(const char *what, struct job *job, struct job *baseline, double target,
		   size_t rounds)
{
	double ours = sort_for_median(job->results, rounds);
	double theirs = sort_for_median(baseline->results, rounds);

	printf(job->is_lone ? "%s\t%.0f us\t%.0f us\t%+.0f us\t%+.0f us\n" :
			      "%s\t%.2f GB/s\t%.2f GB/s\t%.2f\t%.2f\n",
	       what, ours, theirs, job->is_lone ? ours - theirs : ours / theirs, target);
}

static void compare(size_t rounds)
{
	struct job *jobs[] = { &one_pair,    &pairs,	 &blocks,    &frames,
			       &curve_pairs, &encrypted, &lone_pair, &lone };

	for (size_t round = 0; round < rounds; round++)
		for (struct job **job = jobs; job < jobs + ARRAY_SIZE(jobs); job++)
			(*job)->results[round] =
				(*job)->pairs ? run_pairs(*job) : run_commands(*job);
	printf("job\tphysbuf\tbaseline\tresult\ttarget\n");
	report("clear blocks, against one pair", &blocks, &one_pair, 2.5, rounds);
	report("clear blocks, against as many pairs", &blocks, &pairs, 0.8, rounds);
	report("clear frames of 8 KiB, against blocks", &frames, &blocks, 0.7, rounds);
	report("encrypted, against as many CURVE pairs", &encrypted, &curve_pairs, 0.85, rounds);
	report("a lone frame of 4 KiB, against one pair", &lone, &lone_pair, 50, rounds);
}

int main(int argc, char **argv)
{
	size_t rounds = argc > 2 ? strtoul(argv[2], NULL, 10) : 5;

	total = argc > 1 ? strtoul(argv[1], NULL, 10) * MIB : total;
	card_mb_per_second = argc > 3 ? strtoul(argv[3], NULL, 10) : card_mb_per_second;
	if (total < 16 * MIB || rounds > ROUNDS_MAX || !card_mb_per_second)
		errx(2, "usage: network [MIB [ROUNDS [CARD-MB/S]]], with at least 16 MiB");
	if (!mkdtemp(directory))
		err(1, "%s", directory);
	snprintf(name, sizeof(name), "bench-network-%d", getpid());
	snprintf(host, sizeof(host), "127.%d.%d.1", getpid() / 256 % 256, getpid() % 256);
	atexit(clean_up);
#ifdef M_MMAP_MAX
	/* The baselines are spared page faults as the commands are. */
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, GIB);
	mallopt(M_TOP_PAD, 64 * MIB);
#endif
	open_memory(&near, "near");
	open_memory(&far, "far");

	setlinebuf(stdout);
	if (rounds)
		compare(rounds);
	printf("job\tconnections\tcard\tdelivered\tlost bytes\tcores of both commands\tother cores\n");
	for (unsigned int count = PAIRS; count <= CONNECTIONS_MAX && run_tracked(count); count *= 2)
		;
	return 0;
}
