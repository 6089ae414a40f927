/* SPDX-License-Identifier: MIT */
/* physbuf copy. Every refusal that can be known comes before the destination is opened to write. */
#include <fcntl.h>
#include <inttypes.h>
#include <physbuf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/size.h"
#include "buffer/buffer.h"
#include "cli/cli.h"
#include "system/backing.h"

#define STEP (64 * MIB) /* enough for a disk's full rate, and little enough to show progress */
#define UNKNOWN UINT64_MAX

/* A buffer or a file. */
struct end {
	const char *name;
	int fd; /* the standard stream that it is, or -1 */
	bool is_spec;
	struct pb_spec spec;

	struct physbuf *buf;
	struct physbuf_file *file;
	struct stat status; /* of the file, or of that behind the buffer; zeros if there is none */
	uint64_t size;	    /* what it holds, or has room for */
};

struct job {
	struct end from, to;
	uint64_t limit; /* from --size */
	bool allow_short;

	uint64_t wanted; /* unknown from a stream to a file */
	uint64_t done;
	char *bounce; /* between two files */
	uint64_t start_ns;
};

static bool parse_end(struct end *end, const char *operand, int fd)
{
	bool standard = !strcmp(operand, "-");

	end->name = !standard ? operand : fd == STDIN_FILENO ? "standard input" : "standard output";
	end->fd = standard ? fd : -1;
	end->size = UNKNOWN;
	end->is_spec = pb_spec_names_source(operand);
	if (!end->is_spec && !pb_cli.json && strchr(operand, ',') &&
	    !pb_spec_parse(&(struct pb_spec){ 0 }, operand))
		fputs("physbuf: an operand that starts with a size is taken as a path; for a "
		      "buffer, put anon: or huge: before it\n",
		      stderr);
	return !end->is_spec || pb_cli_spec(&end->spec, operand);
}

static int open_buffer(struct end *end)
{
	int ret = pb_buffer_open(&end->buf, &end->spec);

	if (ret)
		return ret;
	end->size = physbuf_size(end->buf);
	if (end->buf->mem.fd >= 0 && fstat(end->buf->mem.fd, &end->status))
		return pb_fail(-errno, "cannot examine %s: %m", end->name);
	return 0;
}

static uint64_t disk_size(const struct end *end)
{
	int fd = end->fd < 0 ? open(end->name, O_RDONLY | O_CLOEXEC) : -1;
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);

	if (fd >= 0)
		close(fd);
	return size < 0 ? UNKNOWN : (uint64_t)size;
}

/* A file that is missing is left to open(), which makes it or says why not. */
static int examine_file(struct end *end, bool input)
{
	struct stat *status = &end->status;

	if (end->fd < 0 ? stat(end->name, status) : fstat(end->fd, status))
		memset(status, 0, sizeof(*status));
	if (pb_is_devmem(status) || !strcmp(end->name, "/dev/mem"))
		return pb_fail(-EINVAL,
			       "%s is all of physical memory, where nothing would be checked; name "
			       "the range as reserved:SIZE@ADDRESS",
			       end->name);

	if (S_ISBLK(status->st_mode))
		end->size = disk_size(end);
	/* The files of /proc claim to be empty. */
	if (input && S_ISREG(status->st_mode) && status->st_size) {
		off_t at = end->fd < 0 ? 0 : lseek(end->fd, 0, SEEK_CUR);

		end->size = (uint64_t)(status->st_size - MIN(MAX(at, 0), status->st_size));
	}
	return 0;
}

static int open_file(struct end *end, int flags)
{
	return end->fd < 0 ? physbuf_file_open(&end->file, end->name, flags) :
			     physbuf_file_open_fd(&end->file, end->fd);
}

static int open_source(struct end *from)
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

static int check_apart(const struct job *job)
{
	const struct end *from = &job->from, *to = &job->to;
	mode_t mode = from->status.st_mode;
	bool linear = S_ISREG(mode) || S_ISBLK(mode) || (from->buf && from->buf->mem.fixed);

	/* A socket is two streams, and a driver's offsets may only choose among its maps. */
	if (!same_file(&from->status, &to->status) || !linear)
		return 0;
	if (from->buf && to->buf &&
	    (ends_before(from->buf, job->wanted, to->buf) ||
	     ends_before(to->buf, job->wanted, from->buf)))
		return 0;
	return pb_fail(-EINVAL,
		       "%s and %s overlap, so the copy would destroy what it reads; go by way of "
		       "another file",
		       from->name, to->name);
}

static int check_sizes(struct job *job)
{
	const struct end *from = &job->from, *to = &job->to;
	uint64_t offered = job->limit != UNKNOWN ? job->limit : from->size;

	if (offered != UNKNOWN && offered > to->size)
		return pb_fail(-EFBIG,
			       "%" PRIu64 " bytes of %s do not fit in the %" PRIu64 " of %s, and "
			       "nothing was written; --size %s copies what fits",
			       offered, from->name, to->size, to->name, PB_SIZE_SPEC(to->size));

	job->wanted = job->limit == UNKNOWN && to->buf ? to->size : offered;
	if (from->size >= job->wanted)
		return 0;
	if (!job->allow_short)
		return pb_fail(-ENODATA,
			       "%s has %" PRIu64 " bytes where %" PRIu64 " are needed, and nothing "
			       "was written; --short copies what there is",
			       from->name, from->size, job->wanted);
	job->wanted = from->size;
	return 0;
}

static int open_destination(struct job *job)
{
	struct end *to = &job->to;
	int ret = to->is_spec ? open_buffer(to) : examine_file(to, false);

	ret = ret ?: check_sizes(job) ?: check_apart(job);
	if (ret)
		return ret;
	if (to->buf && physbuf_flags(to->buf) & PHYSBUF_READONLY)
		return pb_fail(-EACCES, "%s cannot be written; leave readonly out", to->name);
	if (to->buf)
		return 0;

	if (!job->from.buf) {
		job->bounce = aligned_alloc(pb_page_size(), STEP);
		if (!job->bounce)
			return pb_fail(-ENOMEM, "no memory is left to copy through; free some");
	}
	return open_file(to, O_WRONLY | O_CREAT | O_TRUNC);
}

static char *cursor(const struct job *job, const struct end *end)
{
	return (char *)physbuf_data(end->buf) + job->done;
}

/* Moves up to @size bytes. -ENODATA is the end of the input. */
static int step(struct job *job, size_t size)
{
	const struct end *from = &job->from, *to = &job->to;
	char *data = from->buf ? cursor(job, from) : to->buf ? cursor(job, to) : job->bounce;
	int ended = 0, ret = 0;

	if (from->file)
		ended = physbuf_file_read(from->file, data, size, &size);
	if (ended && ended != -ENODATA)
		return ended;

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
	double rate = (double)job->done / pb_seconds_since(job->start_ns);

	if (job->wanted == UNKNOWN)
		pb_cli_progress("%s at %s", PB_SIZE(job->done), PB_RATE(rate));
	else
		pb_cli_progress("%3.0f%%  %s of %s at %s",
				100.0 * (double)job->done / (double)job->wanted, PB_SIZE(job->done),
				PB_SIZE(job->wanted), PB_RATE(rate));
}

/* What a stream holds shows only at its end. */
static int check_end(const struct job *job, int ret)
{
	char extra;

	if (ret == -ENODATA && (job->allow_short || job->wanted == UNKNOWN))
		return 0;
	if (ret == -ENODATA)
		return pb_fail(ret,
			       "%s ended after %" PRIu64 " of %" PRIu64 " bytes, which were "
			       "written; --short accepts that",
			       job->from.name, job->done, job->wanted);
	if (ret || job->limit != UNKNOWN || !job->from.file || !job->to.buf)
		return ret;

	ret = physbuf_file_read(job->from.file, &extra, 1, NULL);
	if (ret)
		return ret == -ENODATA ? 0 : ret;
	return pb_fail(-EFBIG,
		       "%s does not fit in %s: its first %" PRIu64 " bytes were written, and more "
		       "follows; --size %s accepts that",
		       job->from.name, job->to.name, job->done, PB_SIZE_SPEC(job->done));
}

static bool needs_sync(const struct end *end)
{
	return end->buf && physbuf_flags(end->buf) & PHYSBUF_NEEDS_SYNC;
}

/* A store to a mapped file cannot fail, so only this shows whether its disk took the bytes. */
static int flush_mapping(const struct end *to)
{
	const struct pb_memory *mem = &to->buf->mem;

	if (mem->fixed || !(S_ISREG(to->status.st_mode) || S_ISBLK(to->status.st_mode)) ||
	    !msync(mem->map, mem->map_size, MS_SYNC))
		return 0;
	return pb_fail(-errno, "cannot flush %s: %m; check the disk, and copy again", to->name);
}

static int move_all(struct job *job)
{
	int ret = 0;

	job->start_ns = pb_now_ns();
	if (needs_sync(&job->from))
		ret = physbuf_sync_for_cpu(job->from.buf, 0, job->wanted, PHYSBUF_FROM_DEVICE);
	while (!ret && job->done < job->wanted) {
		show_progress(job);
		ret = step(job, MIN(STEP, job->wanted - job->done));
	}
	ret = check_end(job, ret);
	if (!ret && needs_sync(&job->to))
		ret = physbuf_sync_for_device(job->to.buf, 0, job->done, PHYSBUF_TO_DEVICE);
	if (!ret)
		ret = job->to.file ? physbuf_file_sync(job->to.file) : flush_mapping(&job->to);
	pb_cli_progress_end();
	return ret;
}

static int report(const struct job *job)
{
	double taken = pb_seconds_since(job->start_ns), rate = (double)job->done / taken;
	struct pb_json out = { 0 };

	if (pb_cli.json) {
		pb_json_object(&out, NULL);
		pb_json_uint(&out, "size", job->done);
		pb_json_double(&out, "seconds", taken);
		pb_json_uint(&out, "bytes_per_second", (uint64_t)rate);
		pb_json_end_object(&out);
	} else if (isatty(STDERR_FILENO) && !pb_cli.data) {
		pb_strbuf_addf(&out.text, "copied %s in %.2f s, at %s\n", PB_SIZE(job->done), taken,
			       PB_RATE(rate));
	}
	return pb_cli_print(&out.text, PB_EXIT_FINE);
}

static void close_end(const struct end *end)
{
	physbuf_file_close(end->file); /* it was synced, or a failure has been reported */
	physbuf_close(end->buf);
}

static bool is_standard_output(const struct end *to)
{
	struct stat named, standard;

	return to->fd >= 0 || (!to->is_spec && !stat(to->name, &named) &&
			       !fstat(STDOUT_FILENO, &standard) && same_file(&named, &standard));
}

int pb_cli_copy(int argc, char **argv)
{
	struct job job = { .limit = UNKNOWN };
	const char *size = NULL;
	const struct pb_option options[] = {
		{ "size", .value = &size },
		{ "short", .flag = &job.allow_short },
		{ 0 },
	};
	int status, ret = pb_cli_parse(argc, argv, options, 2);

	if (ret == 0 || ret == 1)
		return pb_cli_usage(
			"FROM and TO are both needed, as in \"copy reserved shot.raw\"");
	if (ret < 0 || !parse_end(&job.to, argv[2], STDOUT_FILENO))
		return PB_EXIT_USAGE;
	pb_cli.data = is_standard_output(&job.to);
	if (!parse_end(&job.from, argv[1], STDIN_FILENO) ||
	    (size && !pb_cli_size("--size", size, &job.limit)))
		return PB_EXIT_USAGE;
	if (pb_cli.data && isatty(STDOUT_FILENO))
		return pb_cli_usage("raw bytes would garble the terminal; redirect them, or pipe "
				    "them to \"hexdump -C\"");

	ret = open_source(&job.from) ?: open_destination(&job) ?: move_all(&job);
	status = ret ? pb_cli_fail(ret) : report(&job);
	close_end(&job.to);
	close_end(&job.from);
	free(job.bounce);
	return status;
}
