// SPDX-License-Identifier: MIT
/*
 * Build a scatter-gather list for an XDMA-style card: a chain of descriptors in host memory.
 *
 *	scatter_gather DEVICE [SPEC]		such as: scatter_gather 0000:17:00.0 huge:1G
 *
 * The program prints the chain, and never accesses the card. It needs root, and fails if an IOMMU
 * translates for the card.
 */
#include <endian.h>
#include <err.h>
#include <inttypes.h>
#include <physbuf.h>
#include <stdio.h>

/* The 28-bit length cannot hold 256 MiB. Whole pages keep the next segment aligned. */
#define LENGTH_MAX ((1U << 28) - 4096)

#define CONTROL_MAGIC 0xad4b0000U
#define CONTROL_STOP 0x1U
#define CONTROL_COMPLETED 0x2U

#define SHOWN 8

/* A little-endian descriptor for a transfer from the card to the host. */
struct descriptor {
	uint32_t control;
	uint32_t length;
	uint64_t source;
	uint64_t destination;
	uint64_t next;
};

static void check(int ret)
{
	if (ret < 0)
		errx(1, "%s", physbuf_error());
}

/* The longest segment that one descriptor can describe, starting at @offset. */
static struct physbuf_extent piece_at(struct physbuf *buf, const char *device, size_t offset)
{
	struct physbuf_extent piece;

	check(physbuf_bus_extent(buf, device, offset, &piece));
	if (piece.size > LENGTH_MAX)
		piece.size = LENGTH_MAX;
	return piece;
}

static size_t count_pieces(struct physbuf *data, const char *device)
{
	size_t count = 0;

	for (size_t offset = 0; offset < physbuf_size(data); count++)
		offset += piece_at(data, device, offset).size;
	return count;
}

/* The chain is scattered too, so look up each descriptor's bus address separately. */
static void build_chain(struct physbuf *chain, size_t count, struct physbuf *data,
			const char *device)
{
	struct descriptor *table = physbuf_data(chain);
	size_t offset = 0;

	for (size_t i = 0; i < count; i++) {
		struct physbuf_extent piece = piece_at(data, device, offset);

		table[i] = (struct descriptor){
			.control = htole32(CONTROL_MAGIC),
			.length = htole32((uint32_t)piece.size),
			.source = htole64(offset),
			.destination = htole64(piece.address),
		};
		offset += piece.size;
	}
	for (size_t i = 1; i < count; i++)
		table[i - 1].next = htole64(piece_at(chain, device, i * sizeof(*table)).address);
	table[count - 1].control |= htole32(CONTROL_STOP | CONTROL_COMPLETED);
}

int main(int argc, char **argv)
{
	const struct descriptor *table;
	struct physbuf *data, *chain;
	size_t count;

	if (argc < 2 || argc > 3) {
		fprintf(stderr, "usage: %s DEVICE [SPEC]\n", argv[0]);
		return argc < 2 ? 77 : 2;
	}

	/* For a card with fewer than 64 address bits, add dma_bits= to both specs. */
	check(physbuf_open(&data, argc > 2 ? argv[2] : "64M"));
	count = count_pieces(data, argv[1]);
	check(physbuf_openf(&chain, "%zu,near=%s", count * sizeof(*table), argv[1]));
	build_chain(chain, count, data, argv[1]);
	check(physbuf_sync_for_device(chain, 0, physbuf_size(chain), PHYSBUF_TO_DEVICE));
	check(physbuf_sync_for_device(data, 0, physbuf_size(data), PHYSBUF_FROM_DEVICE));

	/*
	 * A real program gives the card this address and starts it. When the DMA has ended, it
	 * calls physbuf_sync_for_cpu() before it reads the data. It stops the card before closing.
	 */
	printf("%zu descriptors, the first at %#" PRIx64 "\n", count,
	       piece_at(chain, argv[1], 0).address);
	table = physbuf_data(chain);
	for (size_t i = 0; i < count && i < SHOWN; i++)
		printf("%" PRIu32 " bytes to %#" PRIx64 "\n", le32toh(table[i].length),
		       le64toh(table[i].destination));

	physbuf_close(chain);
	physbuf_close(data);
	return 0;
}
