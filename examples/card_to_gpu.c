/* SPDX-License-Identifier: MIT */
/*
 * A card streams into a ring by DMA, and a kernel on the GPU reads every block. What it could not
 * read in time is reported as lost. The memory of SPEC is overwritten.
 *
 *	card_to_gpu [-d PCI [-r REGISTERS]] [-b GB/s] [-t SECONDS] [SPEC]
 *	such as: card_to_gpu -d 0000:17:00.0 reserved:1G@0x1fc000000
 *
 * Without -d, a thread simulates the card. Without a GPU, the CPU reads the blocks. The registers
 * are in BAR 0, or else in the memory that the spec REGISTERS names. To adapt this, replace the two
 * parts that are marked "Yours".
 *
 *	nvcc -x cu card_to_gpu.c $(pkg-config --cflags --libs physbuf)
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <physbuf.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define BLOCK ((size_t)4 << 20)

static struct physbuf *buf;
static double bandwidth = 10e9; /* the most bytes a second that the card writes */

static void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", physbuf_error());
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Yours: the card. This one writes its list of extents over and over, a block at a time. */

#define CARD_ID 0x44524143
#define COUNTER_UNIT 64	 /* bytes for each count */
#define LEAD (2 * BLOCK) /* the most that can be in memory before the counter shows it */
#define EXTENTS_MAX 255

static volatile struct registers {
	uint32_t id;
	uint32_t run; /* we write RUN and STOP, and the card answers STOP with IDLE */
	uint32_t counter;
	uint32_t extent_count;
	struct physbuf_extent extents[EXTENTS_MAX];
} * card;

enum {
	IDLE,
	RUN,
	STOP
};

static void give_addresses(const char *pci)
{
	struct physbuf_extent extent;
	uint32_t count = 0;

	for (size_t at = 0; at < physbuf_size(buf); at += (size_t)extent.size, count++) {
		if (count == EXTENTS_MAX)
			errx(1, "the card takes %d extents; use reserved memory or huge pages",
			     EXTENTS_MAX);
		must(physbuf_bus_extent(buf, pci, at, &extent));
		card->extents[count].address = extent.address;
		card->extents[count].size = extent.size;
	}
	card->extent_count = count;
}

static void stop_card(void)
{
	double deadline = now() + 10;

	card->run = STOP;
	while (card->run != IDLE && now() < deadline)
		usleep(1000);
	if (card->run != IDLE)
		errx(1, "the card does not stop");
}

/* An earlier program may have left it running. */
static void reset_card(const char *pci)
{
	if (card->id != CARD_ID)
		errx(1, "%s is not this example's card; adapt struct registers to yours", pci);
	stop_card();
	card->counter = 0;
}

/* Its samples: every byte of a block has this value. */
static uint8_t sample_at(uint64_t position)
{
	return (uint8_t)(position / BLOCK % 251);
}

static void *simulate_card(void *unused)
{
	double due = now();

	for (uint64_t at = 0; card->run == RUN; at += BLOCK) {
		double wait;

		must(physbuf_fill((char *)physbuf_data(buf) + at % physbuf_size(buf), sample_at(at),
				  BLOCK));
		__atomic_store_n(&card->counter, (uint32_t)((at + BLOCK) / COUNTER_UNIT),
				 __ATOMIC_RELEASE);
		due += BLOCK / bandwidth;
		wait = due - now();
		if (wait > 0)
			usleep((useconds_t)(wait * 1e6));
		else
			due -= wait; /* to catch up, it would have to exceed its bandwidth */
	}
	card->run = IDLE;
	return unused;
}

/* Yours: the work on a block. This only looks for a wrong sample. */

static int wrong;

static int process_on_cpu(struct physbuf_reader *reader, struct physbuf_span *span)
{
	int ret = physbuf_reader_acquire(reader, span, 100);
	uint8_t expected, differs = 0;

	if (ret)
		return ret;
	expected = sample_at(span->position);
	for (size_t i = 0; i < span->size; i++)
		differs |= ((const uint8_t *)span->data)[i] ^ expected;

	/* The card may have overwritten the block meanwhile, and only the release tells. */
	ret = physbuf_reader_release(reader, span);
	wrong |= !ret && differs;
	return ret;
}

#ifdef __CUDACC__
static __device__ int wrong_on_gpu;

static __global__ void check(const uint32_t *words, size_t count, uint32_t expected)
{
	for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
	     i += gridDim.x * blockDim.x)
		if (words[i] != expected)
			wrong_on_gpu = 1;
}

static void must(cudaError_t error)
{
	if (error != cudaSuccess)
		errx(1, "%s", cudaGetErrorString(error));
}

/* Returns NULL if there is no GPU. The kernel is loaded now, as that takes milliseconds. */
static struct physbuf_feed *open_feed(struct physbuf_reader *reader)
{
	struct physbuf_feed *feed;
	cudaFuncAttributes unused;
	int gpus;

	if (cudaGetDeviceCount(&gpus) != cudaSuccess || !gpus)
		return NULL;
	must(cudaFuncGetAttributes(&unused, check));
	must(physbuf_feed_open(&feed, reader, 0, 16));
	return feed;
}

/* A feed hands out only intact blocks. */
static int process_on_gpu(struct physbuf_feed *feed, struct physbuf_span *span)
{
	int ret = physbuf_feed_acquire(feed, span, 100);

	if (ret == -ENODATA)
		must(cudaMemcpyFromSymbol(&wrong, wrong_on_gpu, sizeof(wrong)));
	if (ret)
		return ret;
	check<<<256, 256>>>((const uint32_t *)span->data, span->size / sizeof(uint32_t),
			    sample_at(span->position) * 0x01010101U);
	must(cudaGetLastError());
	return physbuf_feed_release(feed, span, NULL);
}
#else
#define open_feed(reader) NULL
#define process_on_gpu(feed, span) (-EOPNOTSUPP)
#endif

/* The rest is the same for every card. */

static struct physbuf *open_registers(struct physbuf_device *device, const char *spec)
{
	struct physbuf *registers;

	if (device && !spec)
		must(physbuf_device_bar(device, 0, &registers));
	else
		must(physbuf_open(&registers, spec ? spec : "anon:4K"));
	if (physbuf_size(registers) < sizeof(*card))
		errx(1, "the registers must have %zu bytes", sizeof(*card));
	card = (struct registers *)physbuf_data(registers);
	return registers;
}

static struct physbuf_ring *track_card(struct physbuf *registers)
{
	struct physbuf_ring *ring;
	char options[64];

	/* With a name, and memory that is not private, "physbuf record" could attach to it too. */
	must(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, LEAD));
	snprintf(options, sizeof(options), "bits=32,unit=%d,rate=%.0f", COUNTER_UNIT, bandwidth);
	must(physbuf_ring_track(ring, registers, offsetof(struct registers, counter), options));
	return ring;
}

/* Returns the bytes that were processed. The card is stopped after @seconds. */
static uint64_t process(struct physbuf_ring *ring, struct physbuf_reader *reader,
			struct physbuf_feed *feed, double seconds)
{
	double end = now() + seconds;
	struct physbuf_span span;
	uint64_t processed = 0;
	int ret;

	do {
		if (end && now() >= end) {
			stop_card();
			must(physbuf_ring_finish(ring));
			end = 0;
		}
		ret = feed ? process_on_gpu(feed, &span) : process_on_cpu(reader, &span);
		processed += ret ? 0 : span.size;
	} while (!ret || ret == -ETIMEDOUT || ret == -ESTALE);
	if (ret != -ENODATA) {
		card->run = STOP;
		must(ret);
	}
	return processed;
}

int main(int argc, char **argv)
{
	const char *pci = NULL, *registers_spec = NULL;
	struct physbuf_device *device = NULL;
	struct physbuf_reader *reader;
	struct physbuf *registers;
	struct physbuf_ring *ring;
	struct physbuf_feed *feed;
	uint64_t processed, lost;
	double seconds = 2;
	pthread_t thread;
	int option;

	while ((option = getopt(argc, argv, "d:r:b:t:")) != -1 && option != '?') {
		if (option == 'd')
			pci = optarg;
		else if (option == 'r')
			registers_spec = optarg;
		else if (option == 'b')
			bandwidth = strtod(optarg, NULL) * 1e9;
		else
			seconds = strtod(optarg, NULL);
	}
	if (option == '?' || argc > optind + 1 || (registers_spec && !pci) || !(bandwidth >= 1e6) ||
	    !(seconds > 0))
		errx(2, "usage: card_to_gpu [-d PCI [-r REGISTERS]] [-b GB/s] [-t SECONDS] [SPEC]");

	must(physbuf_open(&buf, argc > optind ? argv[optind] : "1G"));
	if (physbuf_size(buf) % BLOCK)
		errx(1, "the memory's size must be a multiple of %zu MiB", BLOCK >> 20);
	if (pci)
		must(physbuf_device_open(&device, pci));
	registers = open_registers(device, registers_spec);
	if (pci) {
		reset_card(pci);
		must(physbuf_device_map(device, buf));
		give_addresses(pci);
	}
	ring = track_card(registers);
	must(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_LOSSY));
	feed = open_feed(reader);

	card->run = RUN;
	if (!pci && pthread_create(&thread, NULL, simulate_card, NULL))
		errx(1, "cannot start the card");
	processed = process(ring, reader, feed, seconds);
	if (!pci)
		pthread_join(thread, NULL);

	lost = physbuf_reader_lost(reader);
	printf("the card wrote %.2f GB/s; the %s read %" PRIu64 " bytes, %s, and %" PRIu64
	       " were lost\n",
	       (double)(processed + lost) / seconds / 1e9, feed ? "GPU" : "CPU", processed,
	       wrong ? "some of them wrong" : "all right", lost);

	physbuf_feed_close(feed);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	physbuf_close(registers);
	physbuf_device_close(device); /* turns the card's DMA off before the memory is freed */
	physbuf_close(buf);
	return wrong || !processed;
}
