/* SPDX-License-Identifier: MIT */
/* A recording's frame file and metadata. */
#include "stream/sigmf/sigmf.h"
#include "target.h"

#define SAMPLE 6
#define DATA_SIZE 60

static void read_frames(const void *data, size_t size)
{
	struct pb_frame_file file = { fmemopen((void *)data, MAX(size, 1), "r"), "frames",
				      .range.size = size, .sample_size = SAMPLE,
				      .data_size = DATA_SIZE };
	struct pb_stream_piece frame;
	uint64_t end = 0, total = 0;
	int ret = -1;

	holds(file.stream);
	if (ACCEPTS(pb_frame_file_rewind(&file))) {
		while ((ret = pb_frame_file_next(&file, &frame)) > 0) {
			holds(frame.offset == end && frame.size <= DATA_SIZE - end);
			holds(!(frame.size % SAMPLE || frame.missing % SAMPLE ||
				frame.hole % SAMPLE));
			holds(!__builtin_add_overflow(total, frame.missing, &total) &&
			      !__builtin_add_overflow(total, frame.hole, &total) &&
			      total <= INT64_MAX);
			end += frame.size;
		}
		accepts(ret);
	}
	fclose(file.stream);
}

#define HEAD "PBFRAM\r\n\1\0\0\0\60\0\0\0"
#define WORD(byte) byte "\0\0\0\0\0\0\0"
#define FRAME(offset, size, missing, hole) \
	WORD(offset) WORD(size) "time...." WORD(missing) WORD(hole) "tag....."

const struct target frame_file_target = {
	"frame_file",
	.bytes = read_frames,
	.seeds = (const struct seed[]){ SEED(HEAD FRAME("\0", "\74", "\0", "\0")),
					SEED(HEAD FRAME("\0", "\6", "\14", "\0")
						     FRAME("\6", "\66", "\0", "\22")
							     FRAME("\74", "\0", "\6", "\0")),
					{ 0 } },
};

static void check_metadata(const struct pb_metadata *meta)
{
	holds(meta->count && !meta->segments[0].offset);
	for (size_t i = 1; i < meta->count; i++) {
		const struct pb_segment *segment = &meta->segments[i];

		holds(segment->offset >= segment[-1].offset && segment->gap <= INT64_MAX);
		holds(!(segment->offset % meta->sample_size || segment->gap % meta->sample_size));
	}
	for (size_t i = 0; i < meta->updates.count; i++) {
		const struct pb_update *update = &meta->updates.list[i];

		holds(!i || update->offset > update[-1].offset);
		holds(update->offset % meta->sample_size == 0);
		holds(update->lines < meta->updates.lines.length);
		holds(!strstr(meta->updates.lines.data + update->lines, "\ndatatype="));
	}
}

static void read_metadata(const void *data, size_t size)
{
	FILE *stream = tmpfile();
	const struct pb_stored_file file = { stream, .range.size = size };
	struct pb_metadata meta = { 0 };
	struct physbuf_header *none = NULL;
	char *dataset = NULL;

	holds(stream && fwrite(data, 1, size, stream) == size && !fflush(stream) &&
	      !physbuf_header_parse(&none, NULL));
	if (ACCEPTS(pb_metadata_read(&meta, &file, none)))
		check_metadata(&meta);
	if (!pb_metadata_dataset(&dataset, &file))
		holds(!dataset || !strchr(dataset, '/'));
	free(dataset);
	pb_metadata_free(&meta);
	physbuf_header_free(none);
	fclose(stream);
}

static const struct seed metadata_seeds[] = {
	SEED("{\"global\":{\"core:datatype\":\"ci16_le\",\"core:num_channels\":3,"
	     "\"core:sample_rate\":2.4e6,\"core:offset\":5,\"core:dataset\":\"a.wav\","
	     "\"core:trailing_bytes\":1},\"captures\":[{\"core:sample_start\":5,"
	     "\"core:frequency\":1e9,\"core:datetime\":\"2026-03-01T12:00:00.25Z\"},"
	     "{\"core:sample_start\":9,\"core:global_index\":20,\"core:header_bytes\":4}]}"),
	SEED("{\"global\":{\"core:datatype\":\"ru8\",\"core:extensions\":[{\"name\":"
	     "\"physbuf\",\"version\":\"1.0.0\"}],\"physbuf:header\":{\"a\":\"b\",\"c\":1},"
	     "\"physbuf:frames\":true,\"physbuf:samples\":7,\"physbuf:start_time\":null}}"),
	SEED("{\"annotations\":[{\"core:sample_start\":1,\"core:sample_count\":2}],/**/"
	     "\"captures\":[{\"core:sample_start\":0,\"core:global_index\":9,\"a:b\":{\"fs\":1}},"
	     "{\"core:sample_start\":4,\"core:global_index\":0,\"core:datetime\":"
	     "\"2026-03-01T12:00:00+0100\"},],\"global\":{\"core:datatype\":\"ci16\","
	     "\"core:hw\":\"a\\nb\",\"physbuf:lost_at_start\":3,"
	     "\"physbuf:header_text\":\"#%E9\\ndatatype=ci16_le\"}}"),
	SEED("{\"global\":{\"core:datatype\":\"ru8\",\"core:sample_rate\":3},\"captures\":["
	     "{\"core:sample_start\":0,\"core:frequency\":1,\"core:datetime\":\"2026-03-01T12:00:00Z\"},"
	     "{\"core:sample_start\":4,\"core:frequency\":2,\"physbuf:update\":\"a=%C\"},"
	     "{\"core:sample_start\":4,\"core:global_index\":7,\"physbuf:update\":"
	     "\"3\\nfrequency=\\nstart_time=2027-03-01T12:00:00Z\\n\"},"
	     "{\"core:sample_start\":9,\"core:geolocation\":{\"a\":1}}]}"),
	{ 0 },
};

const struct target metadata_target = { "metadata", .bytes = read_metadata,
					.seeds = metadata_seeds };
