/* SPDX-License-Identifier: MIT */
/* physbuf copy. Every check that can be made comes before the destination is opened for writing. */
#include <fcntl.h>

#include "buffer/buffer.h"
#include "cli/cli.h"
#include "io/io.h"
#include "ring/ring.h"
#include "stream/stop.h"

#define CHUNK (64 * MIB) /* enough to saturate a disk, and small enough to show progress */
#define UNKNOWN UINT64_MAX

static const char *size_option;
static bool allow_short;

/* A buffer or a file. */
struct operand {
	const char *name;
	int fd; /* the standard stream that it is, or -1 */
	bool is_spec;
	struct pb_spec spec;

	struct physbuf *buf;
	struct physbuf_file *file;
	struct stat status; /* of the file, or of the buffer's backing file, or all zeros */
	uint64_t size;	    /* of its data, or its capacity as a destination */
};

struct job {
	struct operand from, to;
	uint64_t limit;	 /* from --size */
	uint64_t wanted; /* UNKNOWN for a copy from a stream to a file */
	uint64_t done;
	char *bounce;		       /* between two files */
	struct physbuf_ring *occupant; /* keeps rings out of the destination */
	uint64_t start_ns;
};

static bool is_stream(const struct operand *operand)
{
	return operand->file && !operand->file->seekable;
}

/* What was read from a stream cannot be read again, so it is written out before a signal acts. */
static int read_input(const struct operand *from, char *data, size_t *size)
{
	size_t wanted = *size, step;
	int ret = 0;

	if (!is_stream(from))
		return physbuf_file_read(from->file, data, wanted, size);
	for (*size = 0; *size < wanted && (!ret || ret == -ETIMEDOUT); *size += step) {
		if (pb_stop.signal)
			return -EINTR;
		ret = physbuf_file_read_some(from->file, data + *size, wanted - *size, &step,
					     PB_POLL_MS);
	}
	return ret;
}

static bool parse_operand(struct operand *operand, const char *text, int fd)
{
	bool standard = !strcmp(text, "-");
	const char *stream = fd == STDIN_FILENO ? "standard input" : "standard output";

	operand->name = standard ? stream : text;
	operand->fd = standard ? fd : -1;
	operand->size = UNKNOWN;
	operand->is_spec = pb_spec_names_source(text);
	return !operand->is_spec || pb_cli_spec(&operand->spec, text);
}

static int open_buffer(struct operand *operand)
{
	int ret;

	operand->spec.inspect = true;
	ret = pb_buffer_open(&operand->buf, &operand->spec);
	if (ret)
		return ret;
	operand->size = physbuf_size(operand->buf);
	if (operand->buf->mem.fd >= 0 && fstat(operand->buf->mem.fd, &operand->status))
		return pb_fail(-errno, "cannot examine %s: %m", operand->name);
	return 0;
}

static uint64_t disk_size(const struct operand *operand)
{
	int fd = operand->fd < 0 ? open(operand->name, O_RDONLY | O_CLOEXEC) : -1;
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);

	if (fd >= 0)
		close(fd);
	return size < 0 ? UNKNOWN : (uint64_t)size;
}

/* A missing file is left to open(), which creates it or reports the error. */
static int examine_file(struct operand *operand, bool input)
{
	struct stat *status = &operand->status;

	if (operand->fd < 0)
		pb_cli_hint_at_path(operand->name);
	if (operand->fd < 0 ? stat(operand->name, status) : fstat(operand->fd, status))
		memset(status, 0, sizeof(*status));
	if (pb_is_devmem(status) || !strcmp(operand->name, "/dev/mem"))
		return pb_fail(-EINVAL,
			       "%s is all of physical memory, and no safety check would apply; "
			       "name the range as reserved:SIZE@ADDRESS",
			       operand->name);

	if (S_ISBLK(status->st_mode))
		operand->size = disk_size(operand);
	/* Files in /proc report a size of 0. */
	if (input && S_ISREG(status->st_mode) && status->st_size) {
		off_t at = operand->fd < 0 ? 0 : lseek(operand->fd, 0, SEEK_CUR);

		operand->size = (uint64_t)(status->st_size - MIN(MAX(at, 0), status->st_size));
	}
	return 0;
}

static int open_file(struct operand *operand, int flags)
{
	return operand->fd < 0 ? physbuf_file_open(&operand->file, operand->name, flags) :
				 physbuf_file_open_fd(&operand->file, operand->fd);
}

static int open_source(struct operand *from)
{
	if (!from->is_spec)
		return examine_file(from, true) ?: open_file(from, O_RDONLY);
	if (!pb_spec_allocates(&from->spec))
		from->spec.readonly = true;
	return open_buffer(from);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino && a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

static bool ends_before(const struct physbuf *first, uint64_t size, const struct physbuf *second)
{
	return pb_memory_file_offset(&first->mem) + size <= pb_memory_file_offset(&second->mem);
}

static int check_overlap(const struct job *job)
{
	const struct operand *from = &job->from, *to = &job->to;
	mode_t mode = from->status.st_mode;
	bool linear = S_ISREG(mode) || S_ISBLK(mode) || (from->buf && from->buf->mem.fixed);

	/* A socket is two streams, and a driver's offsets may only select one of its mappings. */
	if (!same_file(&from->status, &to->status) || !linear)
		return 0;
	if (from->buf && to->buf &&
	    (ends_before(from->buf, job->wanted, to->buf) ||
	     ends_before(to->buf, job->wanted, from->buf)))
		return 0;
	return pb_fail(-EINVAL,
		       "%s and %s overlap, so the copy would destroy its input; copy through "
		       "another file",
		       from->name, to->name);
}

static int check_sizes(struct job *job)
{
	const struct operand *from = &job->from, *to = &job->to;
	uint64_t input_size = job->limit != UNKNOWN ? job->limit : from->size;

	if (input_size != UNKNOWN && input_size > to->size)
		return pb_fail(-EFBIG,
			       "%" PRIu64 " bytes of %s do not fit in the %" PRIu64 " of %s, and "
			       "nothing was written; --size %s copies what fits",
			       input_size, from->name, to->size, to->name, PB_SIZE_SPEC(to->size));

	job->wanted = job->limit == UNKNOWN && to->buf ? to->size : input_size;
	if (from->size >= job->wanted)
		return 0;
	if (!allow_short)
		return pb_fail(-ENODATA,
			       "%s has %" PRIu64 " bytes where %" PRIu64 " are needed, and nothing "
			       "was written; --short copies what there is",
			       from->name, from->size, job->wanted);
	job->wanted = from->size;
	return 0;
}

/* No device can know of new memory that has no name. */
static bool needs_sync(const struct operand *operand)
{
	return operand->buf && physbuf_flags(operand->buf) & PHYSBUF_NEEDS_SYNC &&
	       !pb_spec_allocates(&operand->spec);
}

static int sync_for_cpu(const struct operand *operand, uint64_t size,
			enum physbuf_direction direction)
{
	return needs_sync(operand) ?
		       physbuf_sync_for_cpu(operand->buf, 0, (size_t)size, direction) :
		       0;
}

/* Opens a regular file or a u-dma-buf. Opening another device once more may have side effects. */
static int open_to_map(const struct operand *to)
{
	int fd = -1, handle = open(to->fd < 0 ? to->name : PB_FD_PATH(to->fd), O_PATH | O_CLOEXEC);
	struct pb_backing backing;
	struct stat status;

	if (handle < 0)
		return -1;
	if (!pb_backing_of_fd(&backing, &status, PB_LIVE, handle) &&
	    backing.kind == (S_ISREG(status.st_mode) ? PB_BACKING_PAGEABLE : PB_BACKING_UDMABUF))
		fd = open(PB_FD_PATH(handle), O_RDWR | O_CLOEXEC);
	close(handle);
	return fd;
}

/* A path can name a ring's memory too, but only if the file can be mapped. */
static int occupy_file(struct job *job)
{
	struct physbuf *buf = NULL;
	int ret = 0, fd = open_to_map(&job->to);

	if (fd < 0)
		return 0;
	if (!physbuf_open_fd(&buf, fd, "readonly,nonexclusive"))
		ret = pb_ring_occupy(&job->occupant, buf);
	physbuf_close(buf);
	close(fd);
	return ret;
}

static int open_destination(struct job *job)
{
	struct operand *to = &job->to;
	int ret = to->is_spec ? open_buffer(to) : examine_file(to, false);

	ret = ret ?: check_sizes(job) ?: check_overlap(job);
	ret = ret ?: sync_for_cpu(&job->from, job->wanted, PHYSBUF_FROM_DEVICE);
	if (ret)
		return ret;
	if (to->buf && physbuf_flags(to->buf) & PHYSBUF_READONLY)
		return pb_fail(-EACCES, "%s cannot be written; remove the readonly option",
			       to->name);
	if (to->buf)
		return sync_for_cpu(to, job->wanted, PHYSBUF_TO_DEVICE) ?:
			       pb_ring_occupy(&job->occupant, to->buf);

	if (!job->from.buf) {
		job->bounce = aligned_alloc(pb_page_size(), CHUNK);
		if (!job->bounce)
			return pb_fail(-ENOMEM,
				       "cannot allocate a bounce buffer; free some memory");
	}
	return occupy_file(job) ?: open_file(to, O_WRONLY | O_CREAT | O_TRUNC);
}

static char *cursor(const struct job *job, const struct operand *operand)
{
	return (char *)physbuf_data(operand->buf) + job->done;
}

/* Copies up to @size bytes. What was read before an error is written. -ENODATA is the end. */
static int copy_chunk(struct job *job, size_t size)
{
	const struct operand *from = &job->from, *to = &job->to;
	char *data = from->buf ? cursor(job, from) : to->buf ? cursor(job, to) : job->bounce;
	int ended = 0, ret = 0;

	if (from->file)
		ended = read_input(from, data, &size);
	if (to->file)
		ret = physbuf_file_write(to->file, data, size, NULL);
	else if (from->buf)
		ret = physbuf_copy(cursor(job, to), data, size);
	if (!ret)
		job->done += size;
	return ret ?: ended;
}

static void show_progress(const struct job *job)
{
	double bandwidth = (double)job->done / pb_seconds_since(job->start_ns);

	if (job->wanted == UNKNOWN)
		pb_cli_progress("%s at %s", PB_SIZE(job->done), PB_BANDWIDTH(bandwidth));
	else
		pb_cli_progress("%3.0f%%  %s of %s at %s",
				100.0 * (double)job->done / (double)job->wanted, PB_SIZE(job->done),
				PB_SIZE(job->wanted), PB_BANDWIDTH(bandwidth));
}

/* The length of a stream is known only at its end, so it is checked after the copy. */
static int check_stream_length(const struct job *job, int ret)
{
	char extra;

	if (ret == -ENODATA && (allow_short || job->wanted == UNKNOWN))
		return 0;
	if (ret == -ENODATA)
		return pb_fail(ret,
			       "%s ended after %" PRIu64 " of %" PRIu64 " bytes, which were "
			       "written; --short accepts that",
			       job->from.name, job->done, job->wanted);
	if (ret || job->limit != UNKNOWN || !job->from.file || !job->to.buf)
		return ret;

	ret = read_input(&job->from, &extra, &(size_t){ 1 });
	if (ret)
		return ret == -ENODATA ? 0 : ret;
	return pb_fail(-EFBIG,
		       "%s does not fit in %s: its first %" PRIu64 " bytes were written, and more "
		       "follows; --size %s accepts that",
		       job->from.name, job->to.name, job->done, PB_SIZE_SPEC(job->done));
}

/* A store to a mapped file cannot fail, so only this shows whether the data reached the disk. */
static int flush_mapping(const struct operand *to)
{
	uintptr_t data = (uintptr_t)physbuf_data(to->buf);
	uintptr_t start = pb_round_down(data, pb_page_size());

	if (to->buf->mem.fixed || !(S_ISREG(to->status.st_mode) || S_ISBLK(to->status.st_mode)) ||
	    !msync((void *)start, data - start + (size_t)to->size, MS_SYNC))
		return 0;
	return pb_fail(-errno, "cannot flush %s: %m; check the disk, and copy again", to->name);
}

static int copy_all(struct job *job)
{
	int ret = 0;

	job->start_ns = pb_now_ns();
	while (!ret && job->done < job->wanted) {
		show_progress(job);
		ret = copy_chunk(job, (size_t)MIN(CHUNK, job->wanted - job->done));
	}
	ret = check_stream_length(job, ret);
	if (ret == -EINTR && pb_stop.signal)
		ret = 0;
	if (!ret && needs_sync(&job->to))
		ret = physbuf_sync_for_device(job->to.buf, 0, (size_t)job->done, PHYSBUF_TO_DEVICE);
	if (!ret)
		ret = job->to.file ? physbuf_file_sync(job->to.file) : flush_mapping(&job->to);
	pb_cli_progress_end();
	return ret;
}

static void close_operand(const struct operand *operand)
{
	PB_KEEP_ERROR();

	physbuf_file_close(operand->file); /* it was synced, or a failure has been reported */
	physbuf_close(operand->buf);
}

static bool is_standard_output(const struct operand *to)
{
	struct stat named, standard;

	return to->fd >= 0 || (!to->is_spec && !stat(to->name, &named) &&
			       !fstat(STDOUT_FILENO, &standard) && same_file(&named, &standard));
}

static int run(struct pb_out *out, char **operands)
{
	struct job job = { .limit = UNKNOWN };
	int ret;

	/* TO decides where an error's JSON goes, so everything else is checked after it. */
	if (!parse_operand(&job.to, operands[1], STDOUT_FILENO))
		return PB_EXIT_USAGE;
	pb_cli.data = is_standard_output(&job.to);
	if (!parse_operand(&job.from, operands[0], STDIN_FILENO) ||
	    (size_option && !pb_cli_size("--size", size_option, &job.limit)))
		return PB_EXIT_USAGE;
	if (pb_cli.data && isatty(STDOUT_FILENO))
		return pb_cli_usage("raw bytes would garble the terminal; redirect them, or pipe "
				    "them to \"hexdump -C\"");

	ret = open_source(&job.from) ?: open_destination(&job);
	if (!ret && is_stream(&job.from))
		ret = pb_stop_catch(false);
	ret = ret ?: copy_all(&job);
	out_throughput(out, "copied", job.done, pb_seconds_since(job.start_ns));
	physbuf_ring_close(job.occupant);
	close_operand(&job.to);
	close_operand(&job.from);
	free(job.bounce);
	if (pb_stop.signal) {
		if (ret || out_flush(out))
			pb_cli_fail(ret ?: -ENOMEM);
		fflush(stdout);
		pb_end_by_signal(pb_stop.signal);
	}
	return ret;
}

static const struct pb_option options[] = {
	{ "size", "SIZE", "Copy only the first SIZE bytes", .value = &size_option },
	{ "short", NULL, "Accept input that ends early; leave the rest as it is",
	  .flag = &allow_short },
	{ 0 },
};

const struct pb_verb pb_verb_copy = {
	.name = "copy",
	.operands = "FROM TO",
	.missing = "FROM and TO are both needed, as in \"copy reserved shot.raw\"",
	.summary = "Copy between buffers and files",
	.description =
		"Copy all of FROM to the start of TO.\n"
		"\n"
		"An operand is a spec if it starts with huge, anon, reserved, dax, file, dmaheap\n"
		"or gpu and then ':', ',' or nothing. Anything else is a path, such as\n"
		"./reserved. '-' is standard input or output.\n"
		"\n"
		"Input must fill a buffer exactly. Input that is too long or too short is\n"
		"rejected, before anything is written if its size can be known.\n",
	.examples = "  sudo physbuf copy reserved shot.raw\n"
		    "  sudo physbuf copy --short waveform.raw reserved:1G@0x100000000\n"
		    "  sudo physbuf copy --size 4K reserved - | hexdump -C\n",
	.options = options,
	.run = run,
};
