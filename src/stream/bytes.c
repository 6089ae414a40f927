/* SPDX-License-Identifier: MIT */
/*
 * The sink of bare bytes, for a pipe or a device. What is written cannot be taken back, so bytes
 * wait in a queue until the pump has confirmed them. They are converted as they join it.
 */
#include <fcntl.h>
#include <poll.h>

#include "stream/pump.h"

#define CHUNK (512 * KIB) /* stays in the CPU's cache between the copy and the write */
#define PIPE_SIZE MIB	  /* the most that Linux gives any user by default */
#define GAPS_SHOWN 10	  /* one by one. Later ones are summed, a line a second */
#define STOP_WAIT_NS 1000000000

struct space {
	char *data;
	size_t size;
};

struct writer {
	struct physbuf_converter *converter; /* or NULL */
	struct pb_strbuf options;	     /* of that */
	struct space unconverted;
	size_t group_in, group_out; /* the bytes of a sample, before and after */

	struct space queue;
	size_t start, end;
	uint64_t written;
	uint64_t waited_ns; /* for the output, since a signal */

	uint64_t gaps, gaps_shown, lost_unshown, shown_ns;
};

/* What @size bytes of the ring are in the output. */
static uint64_t converted(const struct writer *self, uint64_t size)
{
	return self->converter ? size / self->group_in * self->group_out : size;
}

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
	size_t done, size = (size_t)(converted(self, MIN(output->confirmed, output->size)) -
				     self->written);
	int ret;

	if (!size)
		return 0;
	ret = write_all(output, self->queue.data + self->start, size, &done);
	self->written += done;
	self->start += done;
	if (self->start >= self->end - self->start) {
		memmove(self->queue.data, self->queue.data + self->start, self->end - self->start);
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

/* The header gives the options, and may change them. An integer keeps its value. */
static int open_converter(struct pb_output *output)
{
	static const char *const keys[] = { "levels", "zero", "scale" };
	const struct physbuf_header *header = output->current;
	struct writer *self = output->state;
	struct pb_strbuf options = { 0 };
	int ret;

	for (size_t i = 0; i < (*output->datatype == 'f' ? ARRAY_SIZE(keys) : 1); i++)
		if (*pb_value_of(header, keys[i]))
			pb_strbuf_addf(&options, "%s%s=%s", options.length ? "," : "", keys[i],
				       pb_value_of(header, keys[i]));
	ret = pb_strbuf_check(&options);
	if (!ret && (!self->converter ||
		     strcmp(pb_strbuf_string(&options), pb_strbuf_string(&self->options)) != 0)) {
		if (self->options.length && !options.length)
			output->warn("after the first %" PRIu64
				     " bytes, the header no longer gives %s",
				     converted(self, output->size), self->options.data);
		physbuf_converter_close(self->converter);
		self->converter = NULL;
		ret = physbuf_converter_open(&self->converter,
					     physbuf_header_get(header, "datatype") ?: "ru8",
					     output->datatype, options.data);
	}
	pb_strbuf_free(&self->options);
	self->options = options;
	return ret;
}

static int bytes_open(struct pb_output *output)
{
	struct writer *self = output->state = calloc(1, sizeof(*self));
	int ret;

	if (!self)
		return pb_fail(-ENOMEM, "out of memory");
	signal(SIGPIPE, SIG_IGN);
	pb_stop_interrupt_calls();
	if (fcntl(output->fd, F_GETPIPE_SZ) < (int)PIPE_SIZE)
		fcntl(output->fd, F_SETPIPE_SZ, (int)PIPE_SIZE);
	ret = output->datatype ? open_converter(output) : 0;
	self->group_in = output->header->sample_size;
	self->group_out = physbuf_converted_size(self->converter, self->group_in);
	return ret;
}

/*
 * Makes @space hold @size bytes after the first @keep. Some CPUs copy several times slower to an
 * address that is just off the source's alignment.
 */
static int grow(struct space *space, size_t keep, uint64_t size)
{
	uint64_t capacity = pb_round_up64(keep + MAX(size, MAX(keep / 2, 2 * CHUNK)), 4 * KIB);
	char *larger;

	if (space->data && size <= space->size - keep)
		return 0;
	larger = capacity <= PB_SIZE_MAX ? aligned_alloc(4 * KIB, (size_t)capacity) : NULL;
	if (!larger)
		return pb_fail(-ENOMEM, "out of memory for a copy of %s", PB_SIZE(capacity));
	if (space->data)
		memcpy(larger, space->data, keep);
	free(space->data);
	*space = (struct space){ larger, (size_t)capacity };
	return 0;
}

static int bytes_reserve(struct pb_output *output, size_t size, void **space)
{
	struct writer *self = output->state;
	int ret = grow(&self->queue, self->end, converted(self, size));

	ret = ret ?: self->converter ? grow(&self->unconverted, 0, size) : 0;
	if (!ret)
		*space = self->converter ? self->unconverted.data : self->queue.data + self->end;
	return ret;
}

static int convert(struct pb_output *output, const struct pb_stream_piece *piece)
{
	struct writer *self = output->state;

	return (piece->update ? open_converter(output) : 0) ?:
		       physbuf_convert(self->converter, self->queue.data + self->end,
				       self->unconverted.data, (size_t)piece->size);
}

static void show_gaps(struct pb_output *output, const char *about)
{
	struct writer *self = output->state;
	uint64_t count = self->gaps - self->gaps_shown;

	if (count == 1 && about)
		output->warn("a gap of %s%" PRIu64 " bytes follows the first %" PRIu64, about,
			     self->lost_unshown, converted(self, output->size));
	else if (count)
		output->warn("further gaps within the first %" PRIu64 " bytes: %" PRIu64
			     ", of %" PRIu64 " bytes in all",
			     converted(self, output->size), count, self->lost_unshown);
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
	if (self->converter && piece->size) {
		int ret = convert(output, piece);

		if (ret)
			return ret;
	}
	self->end += (size_t)converted(self, piece->size);
	output->size += piece->size;
	return self->end - self->start >= CHUNK / 2 ? bytes_flush(output) : 0;
}

static int bytes_retract(struct pb_output *output, uint64_t size)
{
	struct writer *self = output->state;
	size_t queued = self->end - self->start;
	uint64_t suspect = converted(self, size);

	if (suspect > queued)
		return pb_fail(-EOVERFLOW,
			       "the writer exceeded its lead, and may have overwritten the last "
			       "%" PRIu64 " bytes of the output; discard them, and %s",
			       suspect - queued, pb_lead_remedy(output->ring));
	self->end -= (size_t)suspect;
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
	physbuf_converter_close(self->converter);
	pb_strbuf_free(&self->options);
	free(self->unconverted.data);
	free(self->queue.data);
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
