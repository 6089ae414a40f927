/* SPDX-License-Identifier: MIT */
/* The live source that read() empties: a character device or a FIFO. "-" is standard input. */
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "stream/live.h"

#define DEFAULT_BLOCK MIB

struct chardev {
	int fd;
};

/* Opening a FIFO would wait for its writer. Reads do block, as many DMA drivers need. */
static int open_path(struct chardev *device, const char *path)
{
	int flags = O_RDONLY | O_NOCTTY | O_CLOEXEC;
	struct stat status;

	if (stat(path, &status))
		return pb_fail(-errno,
			       "cannot open %s: %m; name a device, a FIFO, udp://ADDRESS:PORT or "
			       "counter:PATH",
			       path);
	device->fd = open(path, flags | (S_ISFIFO(status.st_mode) ? O_NONBLOCK : 0));
	if (device->fd < 0)
		return pb_fail(-errno, "cannot open %s: %m; check its permissions and its driver",
			       path);
	return 0;
}

static int check_kind(int fd, const char *name)
{
	struct stat status;

	if (fstat(fd, &status))
		return pb_fail(-errno, "cannot read %s: %m; check that it is open", name);
	if (S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 1))
		return pb_fail(
			-EINVAL,
			"%s is physical memory, and no stream; for a card that writes memory, "
			"use counter:PATH",
			name);
	if (!S_ISCHR(status.st_mode) && !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
		return pb_fail(
			-EINVAL,
			"%s is neither a character device nor a FIFO; a file can wait for its "
			"readers, so play it with physbuf replay",
			name);
	return 0;
}

static int chardev_open(struct pb_live *live)
{
	struct chardev *device = live->state = malloc(sizeof(*device));
	const struct physbuf_header *header = live->overrides;
	uint64_t unit = live->read_frames ? header->sample_size : header->record_size;
	uint64_t batch = MAX(pb_round_down(DEFAULT_BLOCK, pb_io_unit(pb_clamp_size(unit))), unit);

	if (!device)
		return pb_fail(-ENOMEM, "out of memory");
	device->fd = strcmp(live->name, "-") ? -1 : STDIN_FILENO;
	if (MAX(live->block, unit) > PB_SIZE_MAX / 4)
		return pb_fail(-EINVAL,
			       "a block or a record can have at most %s; use a smaller one",
			       PB_SIZE(PB_SIZE_MAX / 4));
	live->has_frames = live->read_frames;
	live->unit = (size_t)unit;
	live->batch = (size_t)(live->block ? pb_round_up(live->block, unit) : batch);
	return (device->fd < 0 ? open_path(device, live->name) : 0) ?:
		       check_kind(device->fd, live->name);
}

/* A driver without poll() always seems ready, so only a signal can end its read(). */
static int chardev_start(struct pb_live *live)
{
	(void)live;
	pb_stop_interrupt_calls();
	return 0;
}

static int chardev_receive(struct pb_live *live, void *space, size_t size,
			   struct pb_stream_piece *piece)
{
	const struct chardev *device = live->state;
	ssize_t done;

	if (live->stopping)
		return -ENODATA;
	if (poll(&(struct pollfd){ device->fd, POLLIN, 0 }, 1, PB_POLL_MS) <= 0 || pb_stop.signal)
		return -ETIMEDOUT;
	done = read(device->fd, space, (size_t)MIN(size, live->block ?: size));
	if (done < 0 && (errno == EINTR || errno == EAGAIN || errno == ETIMEDOUT))
		return -ETIMEDOUT;
	if (done < 0)
		return pb_fail(
			errno == ENODATA ? -EIO : -errno,
			"cannot read %s: %m; check the device and dmesg, and that its driver "
			"takes reads of %zu bytes, or give --block",
			live->name, size);
	if (live->has_frames && (size_t)done % live->unit)
		return pb_fail(
			-EBADMSG,
			"%s gave a frame of %zd bytes, which is no whole number of samples of "
			"%zu bytes; check the datatype and channels",
			live->name, done, live->unit);
	piece->size = (uint64_t)done;
	return done ? 0 : -ENODATA;
}

static void chardev_close(struct pb_live *live)
{
	struct chardev *device = live->state;

	if (device && device->fd > STDIN_FILENO)
		close(device->fd);
	free(device);
}

const struct pb_live_source pb_chardev_source = {
	.takes_block = true,
	.open = chardev_open,
	.start = chardev_start,
	.receive = chardev_receive,
	.close = chardev_close,
};
