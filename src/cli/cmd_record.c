/* SPDX-License-Identifier: MIT */
/*
 * physbuf record. A ring with frames is read by frames. Any other is read in blocks of one sample,
 * many at a time, so that a slow stream is written promptly and a fast one in large requests.
 */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/ring_list.h"
#include "ring/ring.h"
#include "stream/sigmf/format.h"
#include "stream/sigmf/recorder.h"
#include "stream/stop.h"

#define POLL_MS 50
#define NO_LIMIT UINT64_MAX
#define DONE 1

struct job {
	const char *name, *base;
	bool wait, oldest, lossy, force;
	uint64_t limit, rotate;

	struct physbuf_ring *ring;
	struct physbuf_ring_info info; /* when the reader was opened, and then at a signal */
	struct pb_header header;
	struct physbuf_reader *reader;
	bool in_place; /* large blocks are written with no copy */
	bool stopping;
	bool writer_died;

	struct pb_recorder recorder;
	unsigned int parts;
	uint64_t start_ns;
	uint64_t closed_size; /* of the parts before the open one */
	uint64_t lost;

	/* At the end of the last data that was recorded. */
	uint64_t position, missing_total, reader_lost;
};

static uint64_t recorded(const struct job *job)
{
	return job->closed_size + pb_recorder_size(&job->recorder);
}

static int suggest_ring(const struct physbuf_ring_info *ring, void *context)
{
	const struct job *job = context;

	if (ring->owner != geteuid() && !strcmp(ring->name, job->name))
		pb_cli_warn("waiting for your own ring %s; to record another user's, name it %s",
			    job->name, PB_OWNED_NAME(ring->owner, ring->name));
	return 0;
}

static int wait_for_writer(struct job *job)
{
	for (bool first = true;; first = false) {
		int ret = pb_ring_check_running(job->name, &job->info);

		if (ret != -ENOENT)
			return ret;
		if (first)
			physbuf_ring_list(suggest_ring, job);
		job->oldest = true; /* the stream is new, so all of it is wanted */
		pb_cli_progress("waiting for a writer of %s", job->name);
		if (!pb_stop_sleep_until(pb_now_ns() + POLL_MS * 1000000 / 5))
			return pb_fail(-EINTR, "interrupted before ring \"%s\" had a writer",
				       job->name);
	}
}

static int round_to_samples(const struct job *job, const char *option, uint64_t *size)
{
	if (*size < job->header.sample_size)
		return pb_fail(-EINVAL, "%s is less than one sample of %zu bytes; raise it", option,
			       job->header.sample_size);
	if (*size != NO_LIMIT)
		*size = pb_round_down(*size, job->header.sample_size);
	return 0;
}

/*
 * Only a writer that waits for this reader leaves a block alone while it is written to the disk.
 * Base pages split a request into so many segments that a copy to huge pages is faster.
 */
static bool suits_in_place(const struct job *job)
{
	const struct physbuf *buf = physbuf_ring_buffer(job->ring);

	return !job->lossy && !job->info.frame_records && !job->info.lead &&
	       job->info.writer != PHYSBUF_WRITER_WATCHED_CARD &&
	       physbuf_flags(buf) & PHYSBUF_DIRECT_IO && physbuf_page_size(buf) > pb_page_size();
}

static int open_reader(struct job *job)
{
	int ret = job->wait ? wait_for_writer(job) : 0;

	ret = ret ?: physbuf_ring_attach(&job->ring, job->name);
	ret = ret ?: physbuf_ring_status(job->ring, &job->info);
	ret = ret ?: pb_header_parse(&job->header, physbuf_ring_header(job->ring, NULL));
	ret = ret ?: round_to_samples(job, "--size", &job->limit);
	ret = ret ?: round_to_samples(job, "--rotate", &job->rotate);
	if (ret)
		return ret;
	job->in_place = suits_in_place(job);
	pb_recorder_init(&job->recorder, &job->header, job->info.frame_records);

	ret = physbuf_reader_open(&job->reader, job->ring,
				  job->info.frame_records ? 0 : job->header.sample_size,
				  job->lossy ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS);
	/* At 0 already, a seek would only discard a loss that the writer has just reported. */
	if (ret || !job->oldest || !job->reader->acquired)
		return ret;
	return physbuf_reader_seek(job->reader, 0);
}

static int close_part(struct job *job, int error)
{
	error = pb_recorder_close(&job->recorder, error);
	job->closed_size += job->recorder.final_size;
	return error;
}

static int open_part(struct job *job)
{
	struct pb_strbuf base = { 0 };
	int ret;

	pb_strbuf_addf(&base, "%s", job->base);
	if (job->rotate != NO_LIMIT)
		pb_strbuf_addf(&base, "-%06u", job->parts++);
	ret = pb_strbuf_check(&base) ?: pb_recorder_open(&job->recorder, base.data, job->force);
	pb_strbuf_free(&base);
	return ret;
}

/* The most to take at once. Where it can, that ends on a whole unit of the data file. */
static size_t max_blocks(const struct job *job)
{
	uint64_t part = pb_recorder_size(&job->recorder) % job->rotate;
	uint64_t unit = job->recorder.data.unit;
	uint64_t size = MIN(PB_BATCH_SIZE, (job->info.size - job->info.lead) / 4);

	if (job->info.frame_records)
		return 1;
	if (size >= unit)
		size = pb_round_down(size, unit) - part % unit;
	size = MIN(size, MIN(job->rotate - part, job->limit - recorded(job)));
	return (size_t)MAX(size / job->header.sample_size, 1);
}

/* How much was lost between the last data that was recorded and @frame. */
static uint64_t gap_before(const struct job *job, const struct physbuf_frame *frame)
{
	if (recorded(job))
		return frame->position - job->position + frame->missing_total - job->missing_total;
	/* A running card overwrites the oldest data at once. The oldest that survives is wanted. */
	if (job->oldest && frame->position < job->info.position)
		return frame->missing;
	return physbuf_reader_lost(job->reader);
}

static void advance(struct job *job, const struct physbuf_frame *frame)
{
	job->position = frame->position + frame->size;
	job->missing_total = frame->missing_total;
	job->reader_lost = physbuf_reader_lost(job->reader);
}

static void commit(struct job *job, const struct physbuf_frame *frame, uint64_t gap)
{
	uint64_t missing = MIN(gap, frame->missing_total - job->missing_total);

	pb_recorder_commit(&job->recorder, frame->position + frame->missing_total,
			   (struct pb_stored_frame){ .size = frame->size,
						     .time_ns = frame->time_ns,
						     .missing = missing,
						     .hole = gap - missing,
						     .tag = frame->tag });
	job->lost += gap;
	advance(job, frame);
}

/* The span is copied, and only then checked. Its start may have been overwritten, or all of it. */
static int copy_span(struct job *job, const struct physbuf_span *span)
{
	struct physbuf_frame frame = { .position = span->position, .size = span->size };
	void *copy = NULL;
	size_t stale;
	int ret = 0;

	if (job->info.frame_records)
		ret = physbuf_reader_frame(job->reader, span->position, &frame);
	ret = ret ?: pb_recorder_reserve(&job->recorder, span->size, &copy);
	ret = ret ?: physbuf_copy(copy, span->data, span->size);
	ret = ret ?: physbuf_reader_release_many(job->reader, span, &stale);
	if (ret || stale == span->size)
		return ret;
	if (span->size < job->header.sample_size) {
		job->lost += span->size; /* the stream ended inside a sample */
		return 0;
	}

	frame.position += stale;
	frame.size -= stale;
	if (stale)
		memmove(copy, (char *)copy + stale, span->size - stale);
	commit(job, &frame, gap_before(job, &frame));
	return 0;
}

/* Such a span goes stale only if the ring is replaced, or if its writer ignores its claims. */
static int write_span(struct job *job, const struct physbuf_span *span)
{
	uint64_t size = pb_recorder_size(&job->recorder);
	size_t stale;
	int ret = pb_recorder_write(&job->recorder, span->data, span->size), release_error;

	release_error = physbuf_reader_release_many(job->reader, span, &stale);
	if (!stale) {
		advance(job,
			&(struct physbuf_frame){ .position = span->position, .size = span->size });
		return ret;
	}
	/* The intact part is dropped too, so count it as the reader counts the stale part. */
	job->reader_lost -= span->size - stale;
	job->in_place = false;
	return pb_recorder_undo(&job->recorder, size) ?: ret ?: release_error;
}

static int record_span(struct job *job, const struct physbuf_span *span)
{
	uint64_t part = pb_recorder_size(&job->recorder);
	int ret = 0;

	if (span->size > job->limit - recorded(job))
		return DONE;
	if (part && part + span->size > job->rotate)
		ret = close_part(job, 0) ?: open_part(job);
	if (ret)
		return ret;
	if (job->in_place && span->position == job->position &&
	    pb_recorder_can_write(&job->recorder, span->data, span->size))
		return write_span(job, span);
	return copy_span(job, span);
}

/* A loss with no data after it is marked by an empty frame and an empty segment. */
static int end_of_stream(struct job *job, int reason)
{
	uint64_t gap = physbuf_reader_lost(job->reader) - job->reader_lost;
	uint64_t whole = pb_round_down(gap, job->header.sample_size);

	job->writer_died = reason == -EOWNERDEAD;
	if (job->writer_died)
		pb_cli_warn("%s", physbuf_error());
	job->lost += gap - whole;
	if (whole)
		commit(job,
		       &(struct physbuf_frame){ .position = job->position,
						.missing_total = job->missing_total + whole },
		       whole);
	return DONE;
}

/* After a signal, what had been published by then is still recorded. */
static int record_next(struct job *job)
{
	struct physbuf_span span;
	int ret = 0;

	if (pb_stop.signal && !job->stopping) {
		job->stopping = true;
		ret = physbuf_ring_status(job->ring, &job->info);
	}
	ret = ret   ?:
		      physbuf_reader_acquire_many(job->reader, &span, max_blocks(job),
						  job->stopping ? 0 : POLL_MS);
	if (ret == -ETIMEDOUT && !job->stopping)
		return 0;
	if (ret == -ETIMEDOUT || ret == -ENODATA || ret == -EOWNERDEAD ||
	    (!ret && job->stopping && span.position >= job->info.position))
		return end_of_stream(job, ret);
	return ret ?: record_span(job, &span);
}

static int record_all(struct job *job)
{
	int ret = open_part(job);

	job->start_ns = pb_now_ns();
	while (!ret && recorded(job) < job->limit) {
		if (pb_cli_progress_due())
			pb_cli_progress("%s at %s, %s lost", PB_SIZE(recorded(job)),
					PB_BANDWIDTH((double)recorded(job) /
						     pb_seconds_since(job->start_ns)),
					PB_SIZE(job->lost));
		ret = record_next(job) ?: pb_recorder_flush_old(&job->recorder);
	}
	/* Do not hold the writer back while the files are flushed. */
	physbuf_reader_close(job->reader);
	job->reader = NULL;

	ret = close_part(job, MIN(ret, 0));
	if (ret && job->closed_size)
		pb_set_message("%s. The recording is valid, and has %" PRIu64 " bytes",
			       physbuf_error(), job->closed_size);
	return ret;
}

static int print_result(const struct job *job)
{
	double taken = pb_seconds_since(job->start_ns);
	struct pb_json out = { 0 };

	if (pb_cli.json) {
		pb_json_object(&out, NULL);
		pb_cli_json_throughput(&out, job->closed_size, taken);
		pb_json_uint(&out, "lost", job->lost);
		pb_json_bool(&out, "writer_died", job->writer_died);
		pb_json_end_object(&out);
	} else if (isatty(STDERR_FILENO)) {
		pb_strbuf_addf(&out.text, "recorded %s in %.2f s, at %s\n",
			       PB_SIZE(job->closed_size), taken,
			       PB_BANDWIDTH((double)job->closed_size / taken));
	}
	if (job->lost)
		pb_cli_warn("%" PRIu64
			    " bytes were lost, and the metadata marks each gap; unless the "
			    "device dropped them, use a faster disk or a larger ring",
			    job->lost);
	return pb_cli_print(&out.text, job->lost || job->writer_died ? PB_EXIT_FAILED : PB_EXIT_OK);
}

static bool parse_arguments(struct job *job, int argc, char **argv)
{
	const char *size = NULL, *rotate = NULL;
	const struct pb_option options[] = {
		{ "wait", .flag = &job->wait },
		{ "oldest", .flag = &job->oldest },
		{ "size", .value = &size },
		{ "rotate", .value = &rotate },
		{ "lossy", .flag = &job->lossy },
		{ "force", .flag = &job->force },
		{ 0 },
	};
	int count = pb_cli_parse(argc, argv, options, 2);

	if (count == 0 || count == 1)
		pb_cli_usage("RING and BASE are both needed, as in \"record adc shot\"");
	if (count < 2)
		return false;
	argv[2][pb_base_length(argv[2])] = '\0';
	job->name = argv[1];
	job->base = argv[2];
	if (!*pb_basename(job->base) || !strcmp(job->base, "-")) {
		pb_cli_usage("BASE must end in a name for the files, as in \"data/shot\"");
		return false;
	}
	return pb_cli_owned_name(job->name) &&
	       (!size || pb_cli_size("--size", size, &job->limit)) &&
	       (!rotate || pb_cli_size("--rotate", rotate, &job->rotate));
}

int pb_cli_record(int argc, char **argv)
{
	struct job job = { .limit = NO_LIMIT, .rotate = NO_LIMIT };
	int status, ret;

	if (!parse_arguments(&job, argc, argv))
		return PB_EXIT_USAGE;
	ret = pb_recording_check_place(job.base, job.rotate != NO_LIMIT, job.force);
	ret = ret ?: pb_stop_catch(true) ?: open_reader(&job) ?: record_all(&job);
	pb_cli_progress_end();
	status = ret ? pb_cli_fail(ret) : print_result(&job);

	physbuf_reader_close(job.reader);
	physbuf_ring_close(job.ring);
	pb_recorder_free(&job.recorder);
	pb_header_free(&job.header);
	return status;
}
