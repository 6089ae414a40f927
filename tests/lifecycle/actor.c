/* SPDX-License-Identifier: MIT */
/*
 * A process that writes and reads rings through the C interface, one call at a time. Requests come
 * on standard input, and each gets a reply on standard output. actor.py describes them, and serves
 * the same ones through Python.
 */
#include <err.h>
#include <errno.h>
#include <grp.h>
#include <physbuf.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SLOTS 1024
#define HELD_MAX 4
#define DATA_MAX (8 << 20)
#define MANY 5

struct message {
	char verb[16];
	int64_t id; /* the slot, or in a reply the result */
	int64_t a, b, c, d;
	uint64_t size; /* of the data that follows */
};

static struct slot {
	struct physbuf *buf;
	struct physbuf_ring *ring;
	struct physbuf_reader *reader;
	struct physbuf_feed *feed;
	size_t max_blocks;
	struct physbuf_span held[HELD_MAX];
	unsigned int acquired, released;
	_Atomic uint64_t counter;
} slots[SLOTS];

static struct message request, reply;
static char data[DATA_MAX + 1];

static int become(uid_t user)
{
	if (user != geteuid() && (setgroups(0, NULL) || setgid(user) || setuid(user)))
		err(1, "cannot become user %u", user);
	return 0;
}

static int open_memory(struct slot *slot, size_t size)
{
	int fd, ret;

	if (!strcmp(data, "wrap"))
		return physbuf_wrap(&slot->buf,
				    mmap(NULL, size, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
				    size, NULL);
	if (strcmp(data, "memfd") != 0)
		return physbuf_open(&slot->buf, data);
	fd = memfd_create("ring", MFD_CLOEXEC);
	if (fd < 0 || ftruncate(fd, (off_t)size))
		err(1, "cannot make a memfd");
	ret = physbuf_open_fd(&slot->buf, fd, NULL);
	close(fd);
	return ret;
}

static uint64_t read_counter(void *slot)
{
	return ((struct slot *)slot)->counter;
}

static int count(struct slot *slot, uint64_t position)
{
	slot->counter = position;
	return 0;
}

static int claim(struct slot *slot)
{
	struct physbuf_span span = { 0 };
	int ret = physbuf_ring_claim(slot->ring, &span, request.size, 0);

	reply.a = (int64_t)span.position;
	return ret ?: physbuf_copy(span.data, data, span.size);
}

static int open_reader(struct slot *slot)
{
	int ret = physbuf_reader_open(&slot->reader, slots[request.a].ring, request.b,
				      request.c ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS);

	slot->max_blocks = strstr(data, "many") ? MANY : 0;
	if (!ret && request.d)
		ret = physbuf_reader_seek(slot->reader, 0);
	if (!ret && strstr(data, "feed"))
		ret = physbuf_feed_open(&slot->feed, slot->reader, 0, 2 * MANY);
	return ret;
}

static int acquire(struct slot *slot)
{
	struct physbuf_span span = { 0 };
	int ret;

	if (slot->feed && slot->max_blocks)
		ret = physbuf_feed_acquire_many(slot->feed, &span, slot->max_blocks, 0);
	else if (slot->feed)
		ret = physbuf_feed_acquire(slot->feed, &span, 0);
	else if (slot->max_blocks)
		ret = physbuf_reader_acquire_many(slot->reader, &span, slot->max_blocks, 0);
	else
		ret = physbuf_reader_acquire(slot->reader, &span, 0);
	if (!ret)
		slot->held[slot->acquired++ % HELD_MAX] = span;
	reply.a = (int64_t)span.position;
	reply.b = (int64_t)span.size;
	reply.c = (int64_t)span.skipped;
	return ret;
}

/* The bytes are read at the last moment, so that all that happened to the span shows in them. */
static int release(struct slot *slot)
{
	const struct physbuf_span *span = &slot->held[slot->released++ % HELD_MAX];
	size_t stale = 0;
	int ret = physbuf_copy(data, span->data, span->size);

	if (!ret && slot->feed)
		ret = physbuf_feed_release(slot->feed, span, NULL);
	else if (!ret && slot->max_blocks)
		ret = physbuf_reader_release_many(slot->reader, span, &stale);
	else if (!ret)
		ret = physbuf_reader_release(slot->reader, span);
	reply.a = (int64_t)stale;
	reply.size = span->size;
	return ret;
}

static int lost(const struct slot *slot)
{
	reply.a = (int64_t)physbuf_reader_lost(slot->reader);
	return 0;
}

static int close_slot(struct slot *slot)
{
	physbuf_feed_close(slot->feed);
	physbuf_reader_close(slot->reader);
	physbuf_ring_close(slot->ring);
	physbuf_close(slot->buf);
	return 0;
}

static bool is(const char *verb)
{
	return !strcmp(request.verb, verb);
}

static int serve(struct slot *slot)
{
	int64_t a = request.a, b = request.b, c = request.c;

	if (is("become"))
		return become((uid_t)a);
	if (is("open"))
		return open_memory(slot, (size_t)a);
	if (is("store"))
		return physbuf_copy((char *)physbuf_data(slot->buf) + a, data, request.size);
	if (is("create"))
		return physbuf_ring_create_ex(&slot->ring, slots[a].buf, data, NULL);
	if (is("watch"))
		return physbuf_ring_watch(slot->ring, read_counter, slot);
	if (is("count"))
		return count(slot, a);
	if (is("claim"))
		return claim(slot);
	if (is("publish"))
		return physbuf_ring_publish(slot->ring, a);
	if (is("frame"))
		return physbuf_ring_publish_frame(slot->ring,
						  &(struct physbuf_frame){ a, b, .missing = c });
	if (is("drop"))
		return physbuf_ring_drop(slot->ring, a, b);
	if (is("finish"))
		return physbuf_ring_finish(slot->ring);
	if (is("attach"))
		return physbuf_ring_attach(&slot->ring, data);
	if (is("wait"))
		return physbuf_ring_attach_wait(&slot->ring, data, 0, -1);
	if (is("join"))
		return physbuf_ring_open(&slot->ring, slots[a].buf, data);
	if (is("reader"))
		return open_reader(slot);
	if (is("acquire"))
		return acquire(slot);
	if (is("release"))
		return release(slot);
	if (is("lost"))
		return lost(slot);
	if (is("close"))
		return close_slot(slot);
	errx(1, "there is no request \"%s\"", request.verb);
}

int main(void)
{
	while (fread(&request, sizeof(request), 1, stdin)) {
		if (request.id >= SLOTS || request.size > DATA_MAX ||
		    fread(data, 1, request.size, stdin) != request.size)
			errx(1, "a request is too large, or cut short");
		data[request.size] = '\0';
		reply = (struct message){ 0 };
		reply.id = serve(&slots[request.id]);
		if (reply.id)
			reply.size = snprintf(data, sizeof(data), "%s", physbuf_error());
		fwrite(&reply, sizeof(reply), 1, stdout);
		fwrite(data, 1, reply.size, stdout);
		fflush(stdout);
	}
	return 0;
}
