/* SPDX-License-Identifier: MIT */
/*
 * Opens the reader of the pump. A ring with frames is read by frames. Any other is read in blocks
 * of one sample or record, many at a time, so that a slow stream is written promptly and a fast one
 * in large requests.
 */
#include "stream/pump_out.h"

static int suggest_ring(const struct physbuf_ring_info *ring, void *context)
{
	const struct pb_pump_out *job = context;

	if (ring->owner != geteuid() && !strcmp(ring->name, job->ring))
		job->output.warn(
			"waiting for your own ring %s; to read another user's, name it %s/%s",
			job->ring, PB_USER(ring->owner), job->ring);
	return 0;
}

static bool is_running(struct pb_tap *tap, const char *name)
{
	return !physbuf_ring_stat(name, &tap->info) && tap->info.state == PHYSBUF_RING_RUNNING;
}

static int attach_first(struct pb_tap *tap, struct pb_pump_out *job)
{
	uint64_t since_ns = pb_now_ns();
	bool running = is_running(tap, job->ring);
	int ret;

	/* Its writer may start as the reader opens, and a seek would then pass a first gap. */
	if (running && job->oldest && !tap->info.position) {
		tap->is_new = true;
		return physbuf_ring_attach_wait(&tap->ring, job->ring, 1, 0);
	}
	if (!job->wait && !job->follow)
		return physbuf_ring_attach(&tap->ring, job->ring);

	tap->is_new = !running;
	if (tap->is_new)
		physbuf_ring_list(suggest_ring, job);
	while ((ret = physbuf_ring_attach_wait(&tap->ring, job->ring, since_ns, PB_POLL_MS)) ==
	       -ETIMEDOUT) {
		if (pb_stop.signal)
			return pb_fail(-EINTR, "interrupted before ring \"%s\" had a writer",
				       job->ring);
		job->progress("waiting for a writer of %s", job->ring);
		tap->is_new = true;
	}
	return ret;
}

void pb_tap_count_missed(struct pb_pump_out *job)
{
	uint64_t count = pb_arrivals_missed(job->arrivals, job->restarts) - job->missed_streams;

	if (count == 1)
		job->output.warn("a stream in %s ended before it could be read", job->ring);
	else if (count)
		job->output.warn("%" PRIu64 " streams in %s ended before they could be read", count,
				 job->ring);
	job->missed_streams += count;
}

static int attach_next(struct pb_tap *tap, struct pb_pump_out *job, uint64_t after_ns)
{
	tap->is_new = true;
	while (!pb_stop.signal && !pb_duration_passed(job, 0)) {
		int ret = pb_arrivals_attach(job->arrivals, &tap->ring, after_ns, PB_POLL_MS);

		job->restarts += !ret;
		pb_tap_count_missed(job);
		if (ret != -ETIMEDOUT)
			return ret;
		job->progress("waiting for the next writer of %s", job->ring);
	}
	return PB_DECLINED;
}

/* A block of more than half the ring could stall its writer, and one that wraps needs a mirror. */
static size_t choose_block(const struct pb_tap *tap)
{
	uint64_t record = tap->record, size = tap->info.size;

	if (tap->info.frame_records)
		return 0;
	if (record > (size - tap->info.lead) / 2 || (size % record && size % pb_page_size()))
		return tap->header->sample_size;
	return (size_t)record;
}

int pb_tap_round(const struct pb_tap *tap, const char *option, uint64_t size, uint64_t *limit)
{
	*limit = size ? pb_round_down(size, tap->record) : UINT64_MAX;
	if (*limit)
		return 0;
	return pb_fail(-EINVAL, "%s is less than one %s of %" PRIu64 " bytes; raise it", option,
		       tap->record == tap->header->sample_size ? "sample" : "record", tap->record);
}

int pb_tap_open(struct pb_tap *tap, struct pb_pump_out *job, uint64_t after_ns)
{
	int ret = after_ns ? attach_next(tap, job, after_ns) : attach_first(tap, job);
	uint64_t unused;

	tap->attached_ns = pb_now_ns();
	ret = ret ?: physbuf_ring_status(tap->ring, &tap->info);
	ret = ret ?: physbuf_header_parse(&tap->header, physbuf_ring_header(tap->ring, NULL));
	if (!ret && job->follow && !after_ns)
		ret = pb_arrivals_open(&job->arrivals, job->ring, tap->ring);
	if (ret)
		return ret;

	/* The check of a pattern needs each gap where it was, even inside a record. */
	tap->record = tap->info.frame_records || job->output.pattern ? tap->header->sample_size :
								       tap->header->record_size;
	tap->block = choose_block(tap);
	tap->is_cached =
		physbuf_gpu(physbuf_ring_buffer(tap->ring)) < 0 &&
		physbuf_cache_type(physbuf_ring_buffer(tap->ring)) == PHYSBUF_CACHE_WRITE_BACK;

	/* A writer that waits for its reader must not start for one that then fails. */
	job->output.ring = &tap->info;
	job->output.header = tap->header;
	job->output.has_frames = tap->info.frame_records;
	ret = job->output.sink->accept ? job->output.sink->accept(&job->output) : 0;
	ret = ret ?: pb_tap_round(tap, "--size", job->limit, &unused);
	ret = ret ?: pb_tap_round(tap, "--rotate", job->rotate, &unused);
	ret = ret   ?:
		      physbuf_reader_open(&tap->reader, tap->ring, tap->block,
					  job->lossy ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS);
	ret = ret ?: physbuf_ring_status(tap->ring, &tap->info);
	if (ret || !job->oldest || tap->is_new)
		return ret;
	return physbuf_reader_seek(tap->reader, 0);
}

void pb_tap_close(struct pb_tap *tap)
{
	physbuf_reader_close(tap->reader);
	physbuf_ring_close(tap->ring);
	physbuf_header_free(tap->header);
}
