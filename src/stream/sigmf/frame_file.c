/* SPDX-License-Identifier: MIT */
/* The file that holds a recording's frame records. physbuf-recording(5) gives the layout. */
#include <endian.h>

#include "stream/sigmf/sigmf.h"

#define MAGIC "PBFRAM\r\n"
#define VERSION 1
#define REMEDY "; restore the file from a copy"

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t record_size;
};

_Static_assert(sizeof(struct file_header) == 16, "the format is fixed");
_Static_assert(sizeof(struct pb_stream_piece) == 48, "the format is fixed");

/* Converts to little-endian, or back. */
static struct pb_stream_piece swap(const struct pb_stream_piece *frame)
{
	return (struct pb_stream_piece){
		htole64(frame->offset),
		htole64(frame->size),
		(int64_t)htole64((uint64_t)frame->time_ns),
		htole64(frame->missing),
		htole64(frame->hole),
		htole64(frame->tag),
	};
}

FILE *pb_frame_file_create(const char *path)
{
	const struct file_header header = { MAGIC, htole32(VERSION),
					    htole32(sizeof(struct pb_stream_piece)) };
	FILE *stream = fopen(path, "w+xe");

	if (stream)
		fwrite(&header, sizeof(header), 1, stream);
	return stream;
}

void pb_frame_file_put(FILE *stream, const struct pb_stream_piece *frame)
{
	const struct pb_stream_piece stored = swap(frame);

	fwrite(&stored, sizeof(stored), 1, stream);
}

static int read_error(const struct pb_frame_file *file)
{
	if (feof(file->stream))
		return pb_fail(-EBADMSG, "%s was truncated while it was read" REMEDY, file->name);
	return pb_fail(-errno, "cannot read %s: %m; check the disk", file->name);
}

int pb_frame_file_rewind(struct pb_frame_file *file)
{
	struct file_header header;

	file->count = file->offset = file->total = 0;
	if (file->range.size < sizeof(header))
		return pb_fail(-EBADMSG,
			       "%s is truncated: it has %" PRIu64 " bytes, and its header alone "
			       "takes %zu" REMEDY,
			       file->name, file->range.size, sizeof(header));
	if (fseeko(file->stream, (off_t)file->range.start, SEEK_SET) ||
	    !fread(&header, sizeof(header), 1, file->stream))
		return read_error(file);
	if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0)
		return pb_fail(-EBADMSG, "%s does not start as a frame file does" REMEDY,
			       file->name);
	if (le32toh(header.version) != VERSION ||
	    le32toh(header.record_size) != sizeof(struct pb_stream_piece))
		return pb_fail(-EPROTONOSUPPORT,
			       "%s has version %u with records of %u bytes, and this release reads "
			       "version %d with %zu; use a newer physbuf",
			       file->name, le32toh(header.version), le32toh(header.record_size),
			       VERSION, sizeof(struct pb_stream_piece));
	return 0;
}

static int check_record(struct pb_frame_file *file, const struct pb_stream_piece *frame)
{
	const uint64_t sizes[] = { frame->size, frame->missing, frame->hole };

	if (frame->offset != file->offset)
		return pb_fail(-EBADMSG,
			       "frame %" PRIu64 " of %s %s: it starts at byte %" PRIu64 " of the "
			       "data, and the frames before it end at %" PRIu64 REMEDY,
			       file->count, file->name,
			       frame->offset < file->offset ? "goes backwards" : "skips data",
			       frame->offset, file->offset);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		if (sizes[i] % file->sample_size || sizes[i] > INT64_MAX - file->total)
			return pb_fail(-EBADMSG,
				       "frame %" PRIu64 " of %s has a size or a gap of %" PRIu64
				       " bytes, which is no whole number of samples of %" PRIu64
				       " bytes, or is too large" REMEDY,
				       file->count, file->name, sizes[i], file->sample_size);
		file->total += sizes[i];
	}
	return 0;
}

int pb_frame_file_next(struct pb_frame_file *file, struct pb_stream_piece *frame)
{
	int ret;

	if (file->count == (file->range.size - sizeof(struct file_header)) / sizeof(*frame)) {
		if (file->offset == file->data_size)
			return 0;
		return pb_fail(-EBADMSG,
			       "%s is truncated: its %" PRIu64 " frames cover %" PRIu64 " of the "
			       "%" PRIu64 " bytes of data" REMEDY,
			       file->name, file->count, file->offset, file->data_size);
	}
	if (!fread(frame, sizeof(*frame), 1, file->stream))
		return read_error(file);
	*frame = swap(frame);
	ret = check_record(file, frame);
	if (ret || frame->size > file->data_size - file->offset)
		return ret;
	file->offset += frame->size;
	file->count++;
	return 1;
}
