/* SPDX-License-Identifier: MIT */
/*
 * record [SPEC]
 * Records a ring buffer to a file, then reads the file back and checks it. A thread simulates a
 * card that accepts back-pressure from the disk, so nothing is lost.
 *
 * For a card that writes by DMA, create the ring with PHYSBUF_WRITER_CARD, so that it makes the
 * sync calls. The card needs the bus addresses of each claim; acquire.c shows how to get them.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <physbuf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BLOCK_SIZE ((size_t)4 << 20)
#define BLOCK_WORDS (BLOCK_SIZE / sizeof(uint64_t))
#define BLOCKS 16

static uint64_t samples[BLOCK_WORDS];

static void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", physbuf_error());
}

static void *card(void *ring)
{
	struct physbuf_span span;

	for (size_t block = 0; block < BLOCKS; block++) {
		for (size_t i = 0; i < BLOCK_WORDS; i++)
			samples[i] = block * BLOCK_WORDS + i;
		must(physbuf_ring_claim(ring, &span, BLOCK_SIZE, -1));
		must(physbuf_copy(span.data, samples, span.size));
		must(physbuf_ring_publish(ring, span.position + span.size));
	}
	must(physbuf_ring_finish(ring));
	return NULL;
}

static void record(struct physbuf_reader *reader, struct physbuf_file *file)
{
	struct physbuf_span span;
	int ret;

	while ((ret = physbuf_reader_acquire(reader, &span, -1)) == 0) {
		must(physbuf_file_write(file, span.data, span.size, NULL));
		must(physbuf_reader_release(reader, &span));
	}
	if (ret != -ENODATA)
		must(ret);
	if (physbuf_reader_lost(reader))
		errx(1, "the recording has gaps");
	must(physbuf_file_sync(file));
	printf("recorded %d blocks: %s\n", BLOCKS, physbuf_file_route(file));
}

static void play_back(struct physbuf_file *file)
{
	must(physbuf_file_seek(file, 0));
	for (size_t block = 0; block < BLOCKS; block++) {
		must(physbuf_file_read(file, samples, BLOCK_SIZE, NULL));
		for (size_t i = 0; i < BLOCK_WORDS; i++)
			if (samples[i] != block * BLOCK_WORDS + i)
				errx(1, "sample %zu of block %zu is wrong", i, block);
	}
	puts("read them back: every sample is correct");
}

int main(int argc, char **argv)
{
	const char *directory = getenv("TMPDIR");
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	struct physbuf_file *file;
	struct physbuf *buf;
	pthread_t thread;
	char path[4096];

	snprintf(path, sizeof(path), "%s/recording-%d", directory ? directory : "/var/tmp",
		 getpid());
	must(physbuf_file_open(&file, path, O_RDWR | O_CREAT | O_EXCL));
	unlink(path);

	must(physbuf_open(&buf, argc > 1 ? argv[1] : "16M"));
	must(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	must(physbuf_reader_open(&reader, ring, BLOCK_SIZE, PHYSBUF_READER_HOLDS));
	if (pthread_create(&thread, NULL, card, ring))
		errx(1, "cannot start the card");

	record(reader, file);
	pthread_join(thread, NULL);
	play_back(file);

	must(physbuf_file_close(file));
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	physbuf_close(buf);
	return 0;
}
