/* SPDX-License-Identifier: MIT */
/* The file that holds a recording's frame records. physbuf-recording(5) gives the layout. */
#include <endian.h>
#include <sys/stat.h>

#include "stream/sigmf/sigmf.h"

#define MAGIC "PBFRAM\r\n"
#define VERSION 1
#define REMEDY "; restore the file from a copy, or remove it to play the samples alone"

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t record_size;
};

struct record {
	uint64_t offset, size, time_ns, missing, hole, tag;
};

_Static_assert(sizeof(struct file_header) == 16, "the format is fixed");
_Static_assert(sizeof(struct record) == 48, "the format is fixed");

FILE *pb_frame_file_create(const char *path, char *buffer, size_t size)
{
	const struct file_header header = { MAGIC, htole32(VERSION),
					    htole32(sizeof(struct record)) };
	FILE *stream = fopen(path, "w+xe");

	if (!stream)
		return NULL;
	setvbuf(stream, buffer, _IOFBF, size);
	fwrite(&header, sizeof(header), 1, stream);
	return stream;
}

bool pb_frame_file_put(FILE *stream, const struct pb_stream_piece *frame)
{
	const struct record stored = {
		htole64(frame->offset),	 htole64(frame->size), htole64((uint64_t)frame->time_ns),
		htole64(frame->missing), htole64(frame->hole), htole64(frame->tag),
	};

	return fwrite_unlocked(&stored, sizeof(stored), 1, stream);
}

/* After a failed write, the file may lack records that the stream still holds. */
bool pb_frame_file_find_cut(FILE *stream, struct pb_cut *cut)
{
	const off_t first = sizeof(struct file_header), step = sizeof(struct record);
	struct record record;
	struct stat status;

	if (fstat(fileno(stream), &status))
		return false;
	cut->frames_length = first + MAX(status.st_size - first, 0) / step * step;
	for (; cut->frames_length > first; cut->frames_length -= step) {
		uint64_t end;

		errno = EIO;
		if (pread(fileno(stream), &record, sizeof(record), cut->frames_length - step) !=
		    step)
			return false;
		end = le64toh(record.offset) + le64toh(record.size);
		if (end <= cut->size) {
			cut->size = end;
			return true;
		}
		cut->missing += le64toh(record.missing);
	}
	cut->size = 0;
	return true;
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
		return pb_fail(-ENODATA,
			       "%s is truncated: it has %" PRIu64 " bytes, and its header alone "
			       "takes %zu",
			       file->name, file->range.size, sizeof(header));
	if (fseeko(file->stream, (off_t)file->range.start, SEEK_SET) ||
	    !fread(&header, sizeof(header), 1, file->stream))
		return read_error(file);
	if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0)
		return pb_fail(-EBADMSG, "%s does not start as a frame file does" REMEDY,
			       file->name);
	if (le32toh(header.version) != VERSION ||
	    le32toh(header.record_size) != sizeof(struct record))
		return pb_fail(-EPROTONOSUPPORT,
			       "%s has version %u with records of %u bytes, and this release reads "
			       "version %d with %zu; use a newer physbuf",
			       file->name, le32toh(header.version), le32toh(header.record_size),
			       VERSION, sizeof(struct record));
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
	struct record record;
	int ret;

	if (file->count == (file->range.size - sizeof(struct file_header)) / sizeof(record)) {
		if (file->offset == file->data_size)
			return 0;
		return pb_fail(-ENODATA,
			       "%s is truncated: its %" PRIu64 " frames cover %" PRIu64 " of the "
			       "%" PRIu64 " bytes of data",
			       file->name, file->count, file->offset, file->data_size);
	}
	if (!fread(&record, sizeof(record), 1, file->stream))
		return read_error(file);
	*frame = (struct pb_stream_piece){
		.offset = le64toh(record.offset),
		.size = le64toh(record.size),
		.time_ns = (int64_t)le64toh(record.time_ns),
		.missing = le64toh(record.missing),
		.hole = le64toh(record.hole),
		.tag = le64toh(record.tag),
	};
	ret = check_record(file, frame);
	if (ret || frame->size > file->data_size - file->offset)
		return ret;
	file->offset += frame->size;
	file->count++;
	return 1;
}
