/* SPDX-License-Identifier: MIT */
/*
 * dma-device NAME SIZE
 * Serves /dev/NAME through CUSE. Like a DMA driver, the kernel pins the memory of each read(), and
 * the device has no poll(). After each open it gives SIZE bytes of the pattern in short reads, and
 * then a read waits for a signal. The device goes away with this process.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <sys/uio.h>

#include "base/base.h"
#include "support/pattern.h"

#define READ_MAX (64 * KIB)

static int cuse;

static void reply(uint64_t unique, int error, void *data, size_t size)
{
	struct fuse_out_header header = { (uint32_t)(sizeof(header) + size), -error, unique };
	const struct iovec parts[] = { { &header, sizeof(header) }, { data, size } };

	if (writev(cuse, parts, ARRAY_SIZE(parts)) < 0)
		err(1, "cannot reply");
}

static void reply_to_init(uint64_t unique, const char *name)
{
	struct {
		struct cuse_init_out init;
		char text[64];
	} out = { .init = { FUSE_KERNEL_VERSION, FUSE_KERNEL_MINOR_VERSION, .max_read = READ_MAX,
			    .max_write = 4096 } };
	int length = snprintf(out.text, sizeof(out.text), "DEVNAME=%s", name);

	reply(unique, 0, &out, sizeof(out.init) + (size_t)length + 1);
}

int main(int argc, char **argv)
{
	static union {
		struct {
			struct fuse_in_header header;
			union {
				struct fuse_read_in read;
				struct fuse_interrupt_in interrupt;
			};
		};
		char bytes[2 * FUSE_MIN_READ_BUFFER];
	} in;
	static char data[READ_MAX];
	uint64_t position = 0, seed = 1, total, waiting = 0;

	if (argc != 3)
		errx(2, "usage: dma-device NAME SIZE");
	total = strtoull(argv[2], NULL, 10);
	cuse = open("/dev/cuse", O_RDWR | O_CLOEXEC);
	while (read(cuse, &in, sizeof(in)) > 0) {
		uint64_t unique = in.header.unique;

		if (in.header.opcode == CUSE_INIT) {
			reply_to_init(unique, argv[1]);
		} else if (in.header.opcode == FUSE_OPEN) {
			position = 0;
			reply(unique, 0, &(struct fuse_open_out){ 0 },
			      sizeof(struct fuse_open_out));
		} else if (in.header.opcode == FUSE_READ && position < total) {
			size_t size = 1 + random_below(&seed, MIN(in.read.size, total - position));

			pattern_fill_at(data, size, 1, position);
			position += size;
			reply(unique, 0, data, size);
		} else if (in.header.opcode == FUSE_READ) {
			waiting = unique;
			puts("waiting");
			fflush(stdout);
		} else if (in.header.opcode != FUSE_INTERRUPT) {
			reply(unique, ENOSYS, NULL, 0);
		} else if (in.interrupt.unique == waiting) {
			reply(waiting, EINTR, NULL, 0);
		}
	}
	err(1, "cannot read /dev/cuse");
}
