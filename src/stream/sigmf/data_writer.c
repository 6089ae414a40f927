/* SPDX-License-Identifier: MIT */
/*
 * Appends samples to a data file through a double buffer: a thread writes one half while the caller
 * fills the other.
 *
 * The process may be killed between any two system calls. So only one request is in flight, and
 * each ends on a whole sample. O_DIRECT needs whole pages too, so the file is written in units that
 * are both. The rest stays in the buffer, and is written again with the data that follows it.
 */
#include "stream/sigmf/sigmf.h"

int pb_data_writer_open(struct pb_data_writer *writer, const char *path)
{
	int ret = physbuf_file_open(&writer->file, path, O_WRONLY | O_CREAT | O_EXCL);

	if (ret)
		return ret;
	writer->path = path;
	writer->fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (writer->fd < 0)
		return pb_fail(-errno, "cannot open %s: %m; check ulimit -n and the umask", path);
	pb_lock_recording(writer->fd);
	return 0;
}

void pb_data_writer_close(struct pb_data_writer *writer)
{
	PB_KEEP_ERROR();

	if (writer->file && writer->fd >= 0)
		close(writer->fd);
	physbuf_file_close(writer->file);
	writer->file = NULL;
	writer->start = writer->filled = 0;
}

/* physbuf_file_write() would split a part of a unit at a page boundary, maybe inside a sample. */
static int write_buffered(const struct pb_data_writer *writer, const char *data, size_t size,
			  uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t step = pwrite(writer->fd, data + done, size - done, (off_t)(offset + done));

		if (step < 0)
			return pb_fail(-errno, "cannot write %s: %m; check the disk and its space",
				       writer->path);
		done += (size_t)step;
	}
	return 0;
}

/*
 * The library would split more than a batch into concurrent requests, and a kill could leave a
 * hole. With O_DIRECT, a request that does not fit writes nothing. The page cache takes what fits.
 */
static int write_units(const struct pb_data_writer *writer, const char *data, size_t size,
		       uint64_t offset)
{
	size_t step = pb_round_down(PB_BATCH_SIZE, writer->unit) ?: PB_BATCH_SIZE;
	int ret = physbuf_file_seek(writer->file, offset);

	for (size_t done = 0; !ret && done < size; done += step)
		ret = physbuf_file_write(writer->file, data + done, MIN(step, size - done), NULL);
	return ret == -ENOSPC || ret == -EDQUOT ? write_buffered(writer, data, size, offset) : ret;
}

static void *write_batch(void *context)
{
	struct pb_data_writer *writer = context;
	const char *data = physbuf_data(writer->writing);
	size_t size = writer->thread.size, whole = pb_round_down(size, writer->unit);
	uint64_t offset = writer->thread.offset;

	writer->thread.result =
		write_units(writer, data, whole, offset) ?:
			write_buffered(writer, data + whole, size - whole, offset + whole);
	pb_error_save(&writer->thread.error);
	return NULL;
}

/* An error is returned again by every later call, so that nothing is written after a hole. */
static int wait_for_thread(struct pb_data_writer *writer)
{
	if (writer->thread.running)
		pthread_join(writer->thread.id, NULL);
	writer->thread.running = false;
	if (writer->thread.result)
		pb_error_restore(&writer->thread.error);
	return writer->thread.result;
}

int pb_data_writer_sync(struct pb_data_writer *writer)
{
	int ret = wait_for_thread(writer);

	if (!ret && fdatasync(writer->fd))
		return pb_fail(-errno, "cannot flush %s: %m; check the disk", writer->path);
	return ret;
}

/* Makes *@buf hold at least @size bytes, and keeps its first @keep. */
static int grow(const struct pb_data_writer *writer, struct physbuf **buf, size_t size, size_t keep)
{
	size_t usual = PB_BATCH_SIZE + writer->unit;
	struct physbuf *larger;
	int ret;

	if (*buf && size <= physbuf_size(*buf))
		return 0;
	/* Frames that keep growing must not cause an allocation each. */
	size = size > usual ? size + size / 4 : usual;
	ret = physbuf_openf(&larger, "anon:%zu,cuda=off", size);
	if (ret)
		return ret;
	if (keep)
		memcpy(physbuf_data(larger), physbuf_data(*buf), keep);
	physbuf_close(*buf);
	*buf = larger;
	return 0;
}

int pb_data_writer_reserve(struct pb_data_writer *writer, size_t size, void **space)
{
	int ret = grow(writer, &writer->filling, writer->filled + size, writer->filled);

	if (!ret)
		*space = (char *)physbuf_data(writer->filling) + writer->filled;
	return ret;
}

int pb_data_writer_submit(struct pb_data_writer *writer, bool all)
{
	size_t rest = writer->filled % writer->unit, whole = writer->filled - rest;
	struct physbuf *full = writer->filling;
	int ret = wait_for_thread(writer);

	if (ret || !writer->filled)
		return ret;
	ret = grow(writer, &writer->writing, rest, 0);
	if (ret)
		return ret;
	memcpy(physbuf_data(writer->writing), (char *)physbuf_data(full) + whole, rest);
	writer->filling = writer->writing;
	writer->writing = full;

	writer->thread.offset = writer->start;
	writer->thread.size = all ? writer->filled : whole;
	writer->start += whole;
	writer->filled = rest;
	writer->thread.running = !pthread_create(&writer->thread.id, NULL, write_batch, writer);
	if (!writer->thread.running)
		write_batch(writer);
	return 0;
}

int pb_data_writer_resume(struct pb_data_writer *writer, uint64_t size)
{
	writer->filled = (size_t)(size % writer->unit);
	writer->start = size - writer->filled;
	errno = EIO;
	if (writer->filled && pread(writer->fd, physbuf_data(writer->filling), writer->filled,
				    (off_t)writer->start) != (ssize_t)writer->filled)
		return pb_fail(-errno, "cannot read %s: %m; check the disk", writer->path);
	return 0;
}
