/* SPDX-License-Identifier: MIT */
/* The source of a recording. It validates all of it, and then lists its pieces in order. */
#include "stream/sigmf/playback.h"

#include "stream/formats/formats.h"

#define ATTEMPTS 5   /* to open files that a recorder changes meanwhile */
#define FEW_PIECES 8 /* need no read-ahead */

/* Drops the segments that are past the end of the data, and counts only samples in the size. */
static int fit_segments(struct pb_playback *recording)
{
	struct pb_metadata *meta = &recording->meta;
	uint64_t *size = &recording->data.size;

	if (meta->trailing_size > *size)
		return pb_fail(-EBADMSG,
			       "%s is truncated: it ends within the %" PRIu64 " bytes of "
			       "core:trailing_bytes; correct the metadata, or restore the file",
			       recording->data_name, meta->trailing_size);
	*size -= meta->trailing_size;

	for (size_t i = 1; i < meta->count; i++) {
		const struct pb_segment *segment = &meta->segments[i];

		if (segment->offset > *size ||
		    (segment->offset == *size && recording->is_growing)) {
			meta->count = i;
		} else if (segment->header_size > *size - segment->offset) {
			meta->described = MAX(meta->described, segment->offset + meta->sample_size);
			meta->count = i;
			*size = segment->offset;
		} else {
			*size -= segment->header_size;
		}
	}
	return 0;
}

/* The recording counts in its own samples, and an override can make the ring's larger. */
static int check_whole(const struct pb_playback *recording, uint64_t size, const char *what)
{
	size_t sample_size = recording->meta.header->sample_size;

	if (size % sample_size == 0)
		return 0;
	return pb_fail(-EBADMSG,
		       "%s has %s of %" PRIu64 " bytes, which is no whole number of samples of %zu "
		       "bytes; give --header a datatype and channels that fit",
		       recording->data_name, what, size, sample_size);
}

/* The frame file's reader has checked it against the recording's own samples. */
static int check_frame(const struct pb_playback *recording, const struct pb_stream_piece *frame)
{
	int ret;

	if (recording->meta.header->sample_size == recording->meta.sample_size)
		return 0;
	ret = check_whole(recording, frame->size, "a frame");
	ret = ret ?: check_whole(recording, frame->missing, "a gap");
	return ret ?: check_whole(recording, frame->hole, "a gap");
}

/* Reads every record once, so that a damaged file is rejected before anything is played. */
static int scan_frames(struct pb_playback *recording)
{
	struct pb_input *input = recording->input;
	uint64_t intervals = 0, largest = recording->meta.header->sample_size;
	int64_t first_ns = 0, last_ns = 0;
	struct pb_stream_piece frame;
	int ret = pb_frame_file_rewind(&recording->frames);

	recording->frames.data_size = recording->data.size;
	while (!ret && (ret = pb_frame_file_next(&recording->frames, &frame)) > 0) {
		ret = check_frame(recording, &frame);
		largest = MAX(largest, frame.size);
		if (frame.time_ns <= 0)
			continue;
		intervals += first_ns != 0;
		first_ns = first_ns ?: frame.time_ns;
		last_ns = frame.time_ns;
	}
	if (ret)
		return ret;
	if (intervals && last_ns > first_ns)
		input->period_ns =
			(uint64_t)(last_ns - first_ns) + (uint64_t)(last_ns - first_ns) / intervals;
	input->largest_frame = largest;
	recording->data.size = recording->frames.offset;
	return 0;
}

/* An estimate can be as large as the ring needs it to be. */
static int scan_segments(struct pb_playback *recording)
{
	struct pb_metadata *meta = &recording->meta;
	int ret = check_whole(recording, recording->data.size, "data");

	for (size_t i = 0; !ret && i < meta->count; i++) {
		struct pb_segment *segment = &meta->segments[i];

		if (segment->is_estimate)
			segment->gap = pb_round_up64(segment->gap, meta->header->sample_size);
		ret = check_whole(recording, segment->offset, "a segment after data");
		ret = ret ?: check_whole(recording, segment->gap, "a gap");
	}
	return ret;
}

/* A recorder may have described an update, and not yet the gap before it. */
static int scan_updates(struct pb_playback *recording)
{
	struct pb_updates *updates = &recording->meta.updates;
	uint64_t end =
		recording->data.size + !(recording->is_growing || recording->meta.unfinished);
	int ret = 0;

	while (updates->count && updates->list[updates->count - 1].offset >= end)
		updates->count--;
	for (size_t i = 0; !ret && i < updates->count; i++)
		ret = check_whole(recording, updates->list[i].offset, "an update after data");
	return ret;
}

static int scan_pieces(struct pb_playback *recording)
{
	const struct pb_metadata *meta = &recording->meta;
	struct pb_input *input = recording->input;

	if (recording->frames.stream) {
		int ret = scan_frames(recording);

		if (ret != -ENODATA)
			return ret;
		input->warn("%s; the samples play with the gaps and times of the metadata",
			    physbuf_error());
		input->cut_short = true;
		pb_fclose(&recording->frames.stream);
	} else if (meta->has_frame_file && !meta->empty) {
		input->warn("%s is missing, so the frames' sizes and tags are lost; the samples "
			    "play with the gaps and times of the metadata",
			    recording->frames_name);
	}
	return scan_segments(recording);
}

/* A recorder that runs or was killed has described more than it wrote, maybe half a sample. */
static void check_length(struct pb_playback *recording, uint64_t size)
{
	const struct pb_metadata *meta = &recording->meta;
	struct pb_input *input = recording->input;

	if (recording->is_growing || (meta->unfinished && size % PB_WRITE_ATOM == 0))
		return;
	if (!meta->unfinished && input->size < meta->described)
		input->warn("%s is truncated: the metadata describes %" PRIu64
			    " bytes, and only the first %" PRIu64 " can be played",
			    recording->data_name, meta->described, input->size);
	else if (size % meta->header->sample_size)
		input->warn("%s is truncated, or its datatype or channels are wrong: %" PRIu64
			    " bytes are no whole number of samples of %" PRIu64
			    ", so only the first %" PRIu64 " are played",
			    recording->data_name, size, meta->sample_size, input->size);
	else
		return;
	input->cut_short = true;
}

/* People compress a data file in place, or make it with numpy.save(). Ours may hold anything. */
static int check_bare(const struct pb_playback *recording)
{
	const struct pb_metadata *meta = &recording->meta;
	struct pb_input *input = recording->input;
	uint64_t skipped = 0;
	char head[PB_SIGNATURE_SIZE + 1] = "";
	const struct pb_format *format;
	size_t size;
	int ret;

	if (!recording->data.size || meta->unfinished ||
	    (meta->finished && recording->data.size == meta->described))
		return 0;
	for (size_t i = 0; i < meta->count && !meta->segments[i].offset; i++)
		skipped += meta->segments[i].header_size;
	size = (size_t)MIN(recording->data.size, PB_SIGNATURE_SIZE);
	ret = input->source->read(input, head, &size, recording->data.start + skipped);
	format = ret ? NULL : pb_format_find(head, size);
	if (!format)
		return ret;
	return pb_fail(-EBADMSG, "%s is %s, and not bare samples; %s", recording->data_name,
		       format->name,
		       format->describe ? "give its header's size as core:header_bytes, or play it "
					  "under a name that has no metadata" :
					  "unpack it");
}

static int validate(struct pb_playback *recording)
{
	struct pb_input *input = recording->input;
	struct pb_metadata *meta = &recording->meta;
	char *lines = meta->warnings.data;
	uint64_t end = recording->data.start + recording->data.size;
	int ret = fit_segments(recording) ?: check_bare(recording);
	uint64_t size = recording->data.size;

	/* If the data fits an override, that may be there to correct the metadata. */
	if (size % meta->header->sample_size)
		recording->data.size = pb_round_down(size, meta->sample_size);
	ret = ret ?: scan_pieces(recording) ?: scan_updates(recording);
	if (ret)
		return ret;
	input->size = recording->data.size;
	input->has_frames = meta->needs_frames;
	if (recording->frames.count + meta->count > FEW_PIECES)
		recording->ahead.end = end;
	for (const char *line; (line = strsep(&lines, "\n")) && *line;)
		input->warn("%s: %s", recording->meta_name, line);
	check_length(recording, size);
	if (PB_HAVE_ARCHIVE && recording->archive && pb_archive_is_truncated(recording->archive)) {
		input->warn(
			"the archive %s is damaged or truncated; playing what it has, unverified",
			recording->archive_name);
		input->cut_short = true;
	}
	input->header = meta->header;
	meta->header = NULL;
	return 0;
}

static void sigmf_close(struct pb_input *input)
{
	struct pb_playback *recording = input->state;

	if (!recording)
		return;
	pb_strbuf_free(&recording->player.text);
	physbuf_close(recording->ahead.buf);
	pb_playback_close_files(recording);
	free(recording);
	input->state = NULL;
}

static int sigmf_open(struct pb_input *input)
{
	for (int attempt = 1;; attempt++) {
		struct pb_playback *recording = input->state = calloc(1, sizeof(*recording));
		int ret;

		if (!recording)
			return pb_fail(-ENOMEM, "out of memory");
		recording->input = input;
		ret = pb_playback_open_files(recording);
		if (ret != PB_DECLINED && !(recording->may_retry && attempt < ATTEMPTS))
			return ret ?: validate(recording);
		sigmf_close(input);
		if (ret == PB_DECLINED)
			return ret;
	}
}

/* Segments that start at the same sample make one piece. */
static int next_segment(struct pb_playback *recording, struct pb_stream_piece *piece)
{
	const struct pb_metadata *meta = &recording->meta;

	*piece = (struct pb_stream_piece){ 0 };
	while (!piece->size && recording->segment < meta->count) {
		const struct pb_segment *segment = &meta->segments[recording->segment++];
		uint64_t end =
			recording->segment < meta->count ? segment[1].offset : recording->data.size;

		recording->header_total += segment->header_size;
		piece->offset = segment->offset + recording->header_total;
		piece->size = end - segment->offset;
		piece->time_ns = segment->time_ns;
		piece->missing += segment->gap;
		piece->is_estimate |= segment->is_estimate;
	}
	return piece->size || piece->missing;
}

/* A frame's record cannot say that its gap is an estimate, but the segment there does. */
static int next_frame(struct pb_playback *recording, struct pb_stream_piece *piece)
{
	const struct pb_metadata *meta = &recording->meta;
	int ret = pb_frame_file_next(&recording->frames, piece);

	while (ret > 0 && recording->segment < meta->count &&
	       meta->segments[recording->segment].offset <= piece->offset)
		piece->is_estimate |= meta->segments[recording->segment++].is_estimate;
	return ret;
}

static int next_whole(struct pb_input *input, struct pb_stream_piece *piece)
{
	struct pb_playback *recording = input->state;
	int ret = recording->frames.stream ? next_frame(recording, piece) :
					     next_segment(recording, piece);

	if (ret > 0)
		piece->offset += recording->data.start;
	return ret;
}

static int sigmf_rewind(struct pb_input *input)
{
	struct pb_playback *recording = input->state;

	recording->segment = 0;
	recording->header_total = 0;
	recording->player.updates = &recording->meta.updates;
	recording->player.input = input;
	recording->player.next_whole = next_whole;
	pb_update_player_rewind(&recording->player);
	return recording->frames.stream ? pb_frame_file_rewind(&recording->frames) : 0;
}

static int sigmf_next(struct pb_input *input, struct pb_stream_piece *piece)
{
	struct pb_playback *recording = input->state;

	return recording->meta.updates.count ? pb_update_player_next(&recording->player, piece) :
					       next_whole(input, piece);
}

static int sigmf_read(struct pb_input *input, void *data, size_t *size, uint64_t offset)
{
	struct pb_playback *recording = input->state;

	if (PB_HAVE_ARCHIVE && recording->unpacker)
		return pb_archive_read(recording->unpacker, data, *size, offset);
	if (recording->ahead.end)
		return pb_read_ahead(&recording->ahead, input, data, *size, offset);
	return pb_input_read_file(input, data, size, offset);
}

const struct pb_stream_source pb_sigmf_source = {
	.open = sigmf_open,
	.rewind = sigmf_rewind,
	.next = sigmf_next,
	.read = sigmf_read,
	.close = sigmf_close,
};
