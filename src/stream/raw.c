/* SPDX-License-Identifier: MIT */
/* The source of bare bytes: a file, a disk, a pipe or a device. "-" is standard input. */
#include <fcntl.h>
#include <sys/stat.h>

#include "stream/pump.h"

int pb_input_read_file(struct pb_input *input, void *data, size_t *size, uint64_t offset)
{
	int ret;

	if (input->size == PB_SIZE_UNKNOWN)
		return physbuf_file_read_some(input->file, data, *size, size, PB_POLL_MS);
	ret = physbuf_file_seek(input->file, offset);
	ret = ret ?: physbuf_file_read(input->file, data, *size, NULL);
	if (ret == -ENODATA)
		return pb_fail(-EBADMSG, "%s was truncated while it was played; play a copy",
			       input->path);
	return ret;
}

static bool is_seekable(const struct stat *status)
{
	return S_ISREG(status->st_mode) || S_ISBLK(status->st_mode);
}

/* A disk has no size in its status. A file in /proc has no end to seek to, or data after it. */
static void measure(struct pb_input *input, int fd)
{
	off_t start = lseek(fd, 0, SEEK_CUR), end = lseek(fd, 0, SEEK_END);
	char byte;

	lseek(fd, start, SEEK_SET);
	if (start < 0 || end < 0 || (!end && pread(fd, &byte, 1, 0) > 0))
		return;
	input->start = (uint64_t)start;
	input->size = (uint64_t)(MAX(end, start) - start);
}

static int open_stdin(struct pb_input *input)
{
	struct stat status;

	if (!fstat(STDIN_FILENO, &status) && is_seekable(&status))
		measure(input, STDIN_FILENO);
	return physbuf_file_open_fd(&input->file, STDIN_FILENO);
}

static int open_path(struct pb_input *input)
{
	int fd, ret = physbuf_file_open(&input->file, input->path, O_RDONLY);
	struct stat status;

	if (ret || stat(input->path, &status) || !is_seekable(&status))
		return ret;
	fd = open(input->path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return pb_fail(-errno, "cannot open %s: %m; check ulimit -n", input->path);
	measure(input, fd);
	close(fd);
	return 0;
}

static int raw_open(struct pb_input *input)
{
	int ret = physbuf_header_parse(&input->header, input->overrides->text);

	input->size = PB_SIZE_UNKNOWN;
	ret = ret ?: strcmp(input->path, "-") ? open_path(input) : open_stdin(input);
	if (ret || input->size == PB_SIZE_UNKNOWN || input->size % input->header->sample_size == 0)
		return ret;
	return pb_fail(-EBADMSG,
		       "%s has %" PRIu64 " bytes of data, which is no whole number of samples of "
		       "%zu bytes; it is truncated, or its datatype or channels are wrong",
		       input->path, input->size, input->header->sample_size);
}

const struct pb_stream_source pb_raw_source = { .open = raw_open, .read = pb_input_read_file };
