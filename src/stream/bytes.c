/* SPDX-License-Identifier: MIT */
/*
 * The sink of bare bytes, for a pipe or a device. What is written cannot be taken back, so bytes
 * wait in a queue until the pump has confirmed them.
 */
#include <fcntl.h>
#include <poll.h>

#include "stream/pump.h"

#define CHUNK (256 * KIB) /* stays in the CPU's cache between the copy and the write */
#define PIPE_SIZE MIB	  /* the most that Linux gives any user by default */
#define GAPS_SHOWN 10	  /* one by one. Later ones are summed, a line a second */
#define STOP_WAIT_NS 1000000000

struct writer {
	char *queue;
	size_t capacity, start, end;
	uint64_t written;
	uint64_t waited_ns; /* for the output, since a signal */

	uint64_t gaps, gaps_shown, lost_unshown, shown_ns;
};

/* Bytes that arrive after the output has gone are no loss. */
static int output_is_gone(const struct pb_output *output)
{
	return pb_fail(-EPIPE, "nothing reads %s any more", output->path);
}

/* After a signal, a slow or stalled output must not keep the command from ending. */
static ssize_t write_while_stopping(struct pb_output *output, const char *data, size_t size)
{
	struct writer *self = output->state;
	uint64_t start_ns = pb_now_ns();
	int ready;

	errno = EPIPE;
	if (self->waited_ns > STOP_WAIT_NS)
		return -1;
	ready = poll(&(struct pollfd){ output->fd, POLLOUT, 0 }, 1, PB_POLL_MS);
	self->waited_ns += pb_now_ns() - start_ns;
	return ready > 0 ? write(output->fd, data, MIN(size, PIPE_BUF)) : 0;
}

static int write_all(struct pb_output *output, const char *data, size_t size, size_t *done)
{
	for (*done = 0; *done < size;) {
		ssize_t step = pb_stop.signal ?
				       write_while_stopping(output, data + *done, size - *done) :
				       write(output->fd, data + *done, size - *done);

		if (step >= 0)
			*done += (size_t)step;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ output->fd, POLLOUT, 0 }, 1, PB_POLL_MS);
		else if (errno == EPIPE || errno == ECONNRESET)
			return output_is_gone(output);
		else if (errno != EINTR)
			return pb_fail(-errno,
				       "cannot write to %s: %m; check it, and its free space",
				       output->path);
	}
	return 0;
}

static int bytes_flush(struct pb_output *output)
{
	struct writer *self = output->state;
	uint64_t ready = output->confirmed - MIN(output->confirmed, self->written);
	size_t done, size = (size_t)MIN(ready, self->end - self->start);
	int ret;

	if (!size)
		return 0;
	ret = write_all(output, self->queue + self->start, size, &done);
	self->written += done;
	self->start += done;
	if (self->start >= self->end - self->start) {
		memmove(self->queue, self->queue + self->start, self->end - self->start);
		self->end -= self->start;
		self->start = 0;
	}
	return ret;
}

static int bytes_check(const struct pb_output *output)
{
	int flags = fcntl(output->fd, F_GETFL);

	if (flags >= 0 && (flags & O_ACCMODE) != O_RDONLY)
		return 0;
	return pb_fail(-EBADF, "%s is not open for writing; redirect it to a pipe or a file",
		       output->path);
}

static int bytes_open(struct pb_output *output)
{
	output->state = calloc(1, sizeof(struct writer));
	if (!output->state)
		return pb_fail(-ENOMEM, "out of memory");
	signal(SIGPIPE, SIG_IGN);
	pb_stop_interrupt_calls();
	if (fcntl(output->fd, F_GETPIPE_SZ) < (int)PIPE_SIZE)
		fcntl(output->fd, F_SETPIPE_SZ, (int)PIPE_SIZE);
	return 0;
}

/* Some CPUs copy several times slower to an address that is just off the source's alignment. */
static int grow_queue(struct writer *self, size_t size)
{
	size_t capacity = pb_round_up(self->end + MAX(size, MAX(self->end / 2, 2 * CHUNK)), 4 * KIB);
	char *larger = aligned_alloc(4 * KIB, capacity);

	if (!larger)
		return pb_fail(-ENOMEM, "out of memory for a copy of %s", PB_SIZE(capacity));
	if (self->end)
		memcpy(larger, self->queue, self->end);
	free(self->queue);
	self->queue = larger;
	self->capacity = capacity;
	return 0;
}

static int bytes_reserve(struct pb_output *output, size_t size, void **space)
{
	struct writer *self = output->state;
	int ret = self->queue && size <= self->capacity - self->end ? 0 : grow_queue(self, size);

	if (!ret)
		*space = self->queue + self->end;
	return ret;
}

static void show_gaps(struct pb_output *output, const char *about)
{
	struct writer *self = output->state;
	uint64_t count = self->gaps - self->gaps_shown;

	if (count == 1 && about)
		output->warn("a gap of %s%" PRIu64 " bytes follows the first %" PRIu64, about,
			     self->lost_unshown, output->size);
	else if (count)
		output->warn("further gaps within the first %" PRIu64 " bytes: %" PRIu64
			     ", of %" PRIu64 " bytes in all",
			     output->size, count, self->lost_unshown);
	self->gaps_shown = self->gaps;
	self->lost_unshown = 0;
	self->shown_ns = pb_now_ns();
}

static int bytes_commit(struct pb_output *output, const struct pb_stream_piece *piece,
			uint64_t index)
{
	struct writer *self = output->state;

	(void)index;
	if (piece->missing || piece->hole) {
		self->lost_unshown += piece->missing + piece->hole;
		if (++self->gaps <= GAPS_SHOWN)
			show_gaps(output, piece->is_estimate ? "about " : "");
	}
	self->end += (size_t)piece->size;
	output->size += piece->size;
	return self->end - self->start >= CHUNK / 2 ? bytes_flush(output) : 0;
}

static int bytes_retract(struct pb_output *output, uint64_t size)
{
	struct writer *self = output->state;
	size_t queued = self->end - self->start;

	if (size > queued)
		return pb_fail(-EOVERFLOW,
			       "the writer exceeded its lead, and may have overwritten the last "
			       "%" PRIu64 " bytes of the output; discard them, and give the ring a "
			       "longer lead",
			       size - queued);
	self->end -= (size_t)size;
	output->size -= size;
	return 0;
}

/* With no data to write, only a poll shows that the pipe was closed. */
static int bytes_tick(struct pb_output *output)
{
	struct writer *self = output->state;

	if (self->gaps > self->gaps_shown && pb_seconds_since(self->shown_ns) >= 1)
		show_gaps(output, NULL);
	if (poll(&(struct pollfd){ output->fd, 0, 0 }, 1, 0) > 0)
		return output_is_gone(output);
	return bytes_flush(output);
}

static int bytes_close(struct pb_output *output, int error)
{
	struct writer *self = output->state;

	if (!self)
		return error;
	show_gaps(output, NULL);
	error = error ?: bytes_flush(output);
	output->size = self->written;
	free(self->queue);
	free(self);
	return error;
}

const struct pb_stream_sink pb_bytes_sink = {
	.name = "bytes",
	.batch_size = CHUNK,
	.check = bytes_check,
	.open = bytes_open,
	.reserve = bytes_reserve,
	.commit = bytes_commit,
	.retract = bytes_retract,
	.flush = bytes_flush,
	.tick = bytes_tick,
	.close = bytes_close,
};
