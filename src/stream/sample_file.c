/* SPDX-License-Identifier: MIT */
/*
 * The source of samples in one piece: a file, a disk, a pipe or a device. "-" is standard input.
 * They are bare, or follow a header that formats/ knows.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "stream/formats/formats.h"
#include "stream/pump.h"

#define OR_RAW "or add --raw to play its bytes as they are"
#define SIGNATURE_WAIT_NS 1000000000

struct sample_file {
	char wide_type[4];
	uint64_t *converted; /* PB_BATCH_SIZE bytes, if there is a @wide_type */

	/* Of a pipe. */
	char head[PB_SIGNATURE_SIZE + 1];
	size_t head_size;
};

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

static int reject_packed(const struct pb_input *input, const struct pb_format *format)
{
	return pb_fail(-EOPNOTSUPP, "%s is %s, and not bare samples; unpack or convert it, " OR_RAW,
		       input->path, format->name);
}

/* A file whose signature is damaged would play its header as samples. */
static int check_bare_name(const struct pb_input *input)
{
	const char *suffix = strrchr(input->path, '.') ?: "";

	if (strcasecmp(suffix, ".wav") != 0 && strcasecmp(suffix, ".npy") != 0 &&
	    strcasecmp(suffix, ".dada") != 0)
		return 0;
	return pb_fail(-EBADMSG,
		       "%s does not start as a %s file does, so its header is damaged or missing; "
		       "repair it, " OR_RAW,
		       input->path, suffix);
}

/* Plays the whole samples that the file has, of those that its header declares. */
static int take_layout(struct pb_input *input, const struct pb_format *format,
		       const struct pb_layout *layout)
{
	int ret = pb_strbuf_check(&layout->header);
	uint64_t size, surplus;

	if (!ret && layout->start > input->size)
		return pb_fail(-EBADMSG, "%s is %s that ends inside its header; copy it again",
			       input->path, format->name);
	if (!ret)
		ret = pb_header_merge(&input->header, pb_strbuf_string(&layout->header),
				      input->overrides);
	if (ret)
		return pb_fail(ret, "%s is %s, and %s", input->path, format->name, physbuf_error());
	if (layout->warning.length)
		input->warn("%s: %s", input->path, layout->warning.data);
	size = MIN(layout->size, input->size - layout->start);
	surplus = input->size - layout->start - size;
	input->start += layout->start;
	input->size = pb_round_down(size, input->header->sample_size);
	input->cut_short = input->size != (layout->size == PB_TO_THE_END ? size : layout->size);
	if (input->cut_short)
		input->warn("%s is truncated, or its datatype or channels are wrong; playing the "
			    "first %" PRIu64 " bytes of its samples",
			    input->path, input->size);
	if (surplus > layout->trailer) {
		input->cut_short = true;
		input->warn("%s has %" PRIu64
			    " bytes after the end that its header gives, which are "
			    "not played; if they are samples, repair the header",
			    input->path, surplus - layout->trailer);
	}
	return 0;
}

static int prepare_conversion(struct pb_input *input, const struct pb_layout *layout)
{
	struct sample_file *file = input->state;

	if (!*layout->wide_type || input->as_stored)
		return 0;
	memcpy(file->wide_type, layout->wide_type, sizeof(file->wide_type));
	file->converted = aligned_alloc(pb_page_size(), PB_BATCH_SIZE);
	return file->converted ? 0 : pb_fail(-ENOMEM, "out of memory to read %s", input->path);
}

static int describe(struct pb_input *input, int fd)
{
	char *head = calloc(1, PB_HEAD_SIZE + 1);
	struct pb_layout layout = { input->path,
				    head,
				    .fd = fd,
				    .base = input->start,
				    .file_size = input->size,
				    .overrides = input->overrides };
	ssize_t size = head ? pread(fd, head, PB_HEAD_SIZE, (off_t)input->start) : -1;
	const struct pb_format *format = size < 0 ? NULL : pb_format_find(head, (size_t)size);
	int ret = size < 0 ? pb_fail(-errno, "cannot read %s: %m", input->path) : 0;

	layout.head_size = (size_t)size;
	if (format && !format->describe)
		ret = reject_packed(input, format);
	else if (format)
		ret = format->describe(&layout) ?: take_layout(input, format, &layout);
	else if (!ret)
		ret = check_bare_name(input);
	ret = ret ?: prepare_conversion(input, &layout);
	pb_strbuf_free(&layout.warning);
	pb_strbuf_free(&layout.header);
	free(head);
	return ret;
}

static int examine(struct pb_input *input, int fd)
{
	measure(input, fd);
	return input->raw || input->size == PB_SIZE_UNKNOWN ? 0 : describe(input, fd);
}

static int open_stdin(struct pb_input *input)
{
	struct stat status;
	int ret = 0;

	if (!fstat(STDIN_FILENO, &status) && is_seekable(&status))
		ret = examine(input, STDIN_FILENO);
	return ret ?: physbuf_file_open_fd(&input->file, STDIN_FILENO);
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
	ret = examine(input, fd);
	close(fd);
	return ret;
}

static int file_open(struct pb_input *input)
{
	int ret;

	input->size = PB_SIZE_UNKNOWN;
	input->state = calloc(1, sizeof(struct sample_file));
	if (!input->state)
		return pb_fail(-ENOMEM, "out of memory to read %s", input->path);
	ret = strcmp(input->path, "-") ? open_path(input) : open_stdin(input);
	if (!ret && !input->header)
		ret = physbuf_header_parse(&input->header, input->overrides->text);
	if (ret || input->size == PB_SIZE_UNKNOWN || input->size % input->header->sample_size == 0)
		return ret;
	return pb_fail(-EBADMSG,
		       "%s has %" PRIu64 " bytes of data, which is no whole number of samples of "
		       "%zu bytes; it is truncated, or its datatype or channels are wrong",
		       input->path, input->size, input->header->sample_size);
}

static int check_head(struct pb_input *input, const void *data, size_t size)
{
	struct sample_file *file = input->state;
	const struct pb_format *format;
	int ret;

	size = MIN(size, PB_SIGNATURE_SIZE - file->head_size);
	ret = physbuf_copy(file->head + file->head_size, data, size);
	file->head_size += size;
	format = ret ? NULL : pb_format_find(file->head, file->head_size);
	if (!format)
		return ret;
	if (!format->describe)
		return reject_packed(input, format);
	return pb_fail(-ESPIPE,
		       "%s is %s, which cannot be played from a pipe; name the file, " OR_RAW,
		       input->path, format->name);
}

/* A pipe's format shows only after its ring is made. Bytes that may start a signature wait. */
static int read_head(struct pb_input *input, char *data, size_t *size)
{
	struct sample_file *file = input->state;
	size_t space = *size;
	int ret = pb_input_read_file(input, data, size, 0) ?: check_head(input, data, *size);

	for (uint64_t start_ns = pb_now_ns();
	     !ret && *size < space && pb_format_may_start(file->head, file->head_size) &&
	     !pb_stop.signal && pb_now_ns() - start_ns < SIGNATURE_WAIT_NS;) {
		size_t more = space - *size;

		ret = pb_input_read_file(input, data + *size, &more, 0);
		if (ret == -ENODATA)
			return 0;
		more = ret ? 0 : more;
		ret = ret == -ETIMEDOUT ? 0 : ret ?: check_head(input, data + *size, more);
		*size += more;
	}
	return ret;
}

/* The ring's memory may be a GPU's, or slow to read. */
static int read_converted(struct pb_input *input, char *data, size_t size, uint64_t offset)
{
	struct sample_file *file = input->state;
	int ret = 0;

	for (size_t done = 0, part; !ret && done < size; done += part) {
		part = MIN(size - done, PB_BATCH_SIZE);
		ret = pb_input_read_file(input, file->converted, &part, offset + done);
		ret = ret   ?:
			      pb_npy_convert(file->wide_type, file->converted,
					     part / sizeof(*file->converted), input->path);
		ret = ret ?: physbuf_copy(data + done, file->converted, part);
	}
	return ret;
}

static int file_read(struct pb_input *input, void *data, size_t *size, uint64_t offset)
{
	struct sample_file *file = input->state;

	if (file->converted)
		return read_converted(input, data, *size, offset);
	if (input->size == PB_SIZE_UNKNOWN && !input->raw && file->head_size < PB_SIGNATURE_SIZE)
		return read_head(input, data, size);
	return pb_input_read_file(input, data, size, offset);
}

static void file_close(struct pb_input *input)
{
	struct sample_file *file = input->state;

	if (file)
		free(file->converted);
	free(file);
}

const struct pb_stream_source pb_file_source = {
	.open = file_open,
	.read = file_read,
	.close = file_close,
};
