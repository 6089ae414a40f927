// SPDX-License-Identifier: MIT
#include "stream/sigmf/frame_file.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "base/base.h"

#define MAGIC "PBFRAM\r\n"
#define VERSION 1
#define REMEDY "; restore the file from a copy"

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t record_size;
};

_Static_assert(sizeof(struct file_header) == PB_FRAME_FILE_HEADER_SIZE, "the format is fixed");
_Static_assert(sizeof(struct pb_stored_frame) == 48, "the format is fixed");

/* Converts to little-endian, or back. */
static struct pb_stored_frame swap(const struct pb_stored_frame *record)
{
	return (struct pb_stored_frame){
		htole64(record->offset),
		htole64(record->size),
		(int64_t)htole64((uint64_t)record->time_ns),
		htole64(record->missing),
		htole64(record->hole),
		htole64(record->tag),
	};
}

void pb_frame_file_put_header(FILE *stream)
{
	const struct file_header header = { MAGIC, htole32(VERSION),
					    htole32(sizeof(struct pb_stored_frame)) };

	fwrite(&header, sizeof(header), 1, stream);
}

void pb_frame_file_put(FILE *stream, const struct pb_stored_frame *record)
{
	const struct pb_stored_frame stored = swap(record);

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
	if (file->size < sizeof(header))
		return pb_fail(-EBADMSG,
			       "%s is truncated: it has %" PRIu64 " bytes, and its header alone "
			       "takes %zu" REMEDY,
			       file->name, file->size, sizeof(header));
	if (fseeko(file->stream, (off_t)file->start, SEEK_SET) ||
	    !fread(&header, sizeof(header), 1, file->stream))
		return read_error(file);
	if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0)
		return pb_fail(-EBADMSG, "%s does not start as a frame file does" REMEDY,
			       file->name);
	if (le32toh(header.version) != VERSION ||
	    le32toh(header.record_size) != sizeof(struct pb_stored_frame))
		return pb_fail(-EPROTONOSUPPORT,
			       "%s has version %u with records of %u bytes, and this release reads "
			       "version %d with %zu; use a newer physbuf",
			       file->name, le32toh(header.version), le32toh(header.record_size),
			       VERSION, sizeof(struct pb_stored_frame));
	return 0;
}

static int check_record(struct pb_frame_file *file, const struct pb_stored_frame *record)
{
	const uint64_t sizes[] = { record->size, record->missing, record->hole };

	if (record->offset != file->offset)
		return pb_fail(-EBADMSG,
			       "frame %" PRIu64 " of %s %s: it starts at byte %" PRIu64 " of the "
			       "data, and the frames before it end at %" PRIu64 REMEDY,
			       file->count, file->name,
			       record->offset < file->offset ? "goes backwards" : "skips data",
			       record->offset, file->offset);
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

int pb_frame_file_next(struct pb_frame_file *file, struct pb_stored_frame *record)
{
	int ret;

	if (file->count == (file->size - sizeof(struct file_header)) / sizeof(*record)) {
		if (file->offset == file->data_size)
			return 0;
		return pb_fail(-EBADMSG,
			       "%s is truncated: its %" PRIu64 " frames cover %" PRIu64 " of the "
			       "%" PRIu64 " bytes of data" REMEDY,
			       file->name, file->count, file->offset, file->data_size);
	}
	if (!fread(record, sizeof(*record), 1, file->stream))
		return read_error(file);
	*record = swap(record);
	ret = check_record(file, record);
	if (ret || record->size > file->data_size - file->offset)
		return ret;
	file->offset += record->size;
	file->count++;
	return 1;
}
