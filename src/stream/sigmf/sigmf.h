/* SPDX-License-Identifier: MIT */
/* SigMF recordings: sink.c writes one, and source.c opens one. See physbuf-recording(5). */
#pragma once

#include <pthread.h>
#include <stdio.h>

#include "stream/pump.h"

#define PB_DATA_SUFFIX ".sigmf-data"
#define PB_META_SUFFIX ".sigmf-meta"
#define PB_FRAMES_SUFFIX ".physbuf-frames"

#define PB_EXTENSION_NAME "physbuf"
#define PB_EXTENSION_MAJOR "1."
#define PB_EXTENSION_VERSION PB_EXTENSION_MAJOR "0.0"

#define PB_METADATA_MAX (256 * MIB)

static inline bool pb_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

/* pb_base_length() - The length of @path without the suffix of a recording's file. */
static inline int pb_base_length(const char *path)
{
	bool has_suffix = pb_ends_with(path, PB_DATA_SUFFIX) ||
			  pb_ends_with(path, PB_META_SUFFIX) ||
			  pb_ends_with(path, PB_FRAMES_SUFFIX);

	return (int)(has_suffix ? (size_t)(strrchr(path, '.') - path) : strlen(path));
}

/* pb_fclose() - Close *@stream, if it is open. */
static inline void pb_fclose(FILE **stream)
{
	if (*stream)
		fclose(*stream);
	*stream = NULL;
}

/* archive_index.c */

/* A range of a file's bytes. */
struct pb_byte_range {
	uint64_t start, size;
};

/*
 * pb_archive_find() - Find the one regular file in the archive @path whose name ends in @suffix.
 *
 * Return: 0; -ENOENT if there is none; -ENOTUNIQ if there are several.
 */
int pb_archive_find(const char *path, const char *suffix, struct pb_byte_range *range);

/* frame_file.c */

/* These are like fopen() and fwrite(): the caller checks the stream for errors. */
FILE *pb_frame_file_create(const char *path);
void pb_frame_file_put(FILE *stream, const struct pb_stream_piece *frame);

/* A reader. The caller sets the first group of members, and then rewinds it. */
struct pb_frame_file {
	FILE *stream;
	const char *name;
	struct pb_byte_range range; /* the part of @stream that is the frame file */
	uint64_t sample_size, data_size;

	uint64_t count;	 /* of the records that were returned */
	uint64_t offset; /* where their data ends */
	uint64_t total;	 /* their sizes and gaps */
};

/* pb_frame_file_rewind() - Validate the file's header, and go to the first record. */
int pb_frame_file_rewind(struct pb_frame_file *file);

/*
 * pb_frame_file_next() - Read and validate a record.
 *
 * Return: 1; 0 if no further frame lies wholly within the data; -EBADMSG if the file is damaged.
 */
int pb_frame_file_next(struct pb_frame_file *file, struct pb_stream_piece *frame);

/* meta_reader.c */

/* A capture segment. All sizes and offsets are in bytes. */
struct pb_segment {
	uint64_t offset;      /* among the samples */
	uint64_t header_size; /* what precedes it in the data file, and is not samples */
	uint64_t gap;	      /* what was lost between the previous segment and this one */
	int64_t time_ns;      /* 0 if unknown */
	bool retunes;	      /* its frequency is not the first segment's */
};

struct pb_metadata {
	struct physbuf_header *header;
	char *dataset; /* the data file's name, if it is not the usual one */
	uint64_t trailing_size;
	bool has_frames;
	bool unfinished;   /* physbuf began the recording, and did not end it cleanly */
	bool empty;	   /* it had recorded nothing yet, and the other files may be absent */
	uint64_t recorded; /* the size of the data, if physbuf did end it cleanly; or 0 */

	struct pb_segment *segments; /* at least one, and the first has the offset 0 */
	size_t count;
};

/*
 * pb_metadata_read() - Parse @range of @stream, which messages call @name.
 *
 * The keys of @overrides replace the file's. Free @meta even after a failure.
 */
int pb_metadata_read(struct pb_metadata *meta, FILE *stream, struct pb_byte_range range,
		     const char *name, const struct physbuf_header *overrides);
void pb_metadata_free(struct pb_metadata *meta);

/* meta_writer.c */

/* The caller sets the first group of members, and the others start as 0. */
struct pb_meta_writer {
	const char *path;
	const struct physbuf_header *header;
	bool has_frames;

	uint64_t origin; /* the global index, in bytes, at which a replay starts */
	uint64_t segments;
	struct pb_strbuf pending; /* the segments that are not saved yet */
	FILE *saved;		  /* the current version, whose segments are in this range: */
	off_t saved_start, saved_size;
};

/* pb_meta_add_segment() - Start a segment with @piece, at byte @index of the device's stream. */
void pb_meta_add_segment(struct pb_meta_writer *meta, const struct pb_stream_piece *piece,
			 uint64_t index);

/* pb_meta_save() - Replace the file. @size is that of the finished data, or PB_SIZE_UNKNOWN. */
int pb_meta_save(struct pb_meta_writer *meta, uint64_t size);

/* data_writer.c */

/* The caller sets @unit, and the other members start as 0. It writes any number of files in turn.
 */
struct pb_data_writer {
	size_t unit;
	struct physbuf *filling, *writing; /* the caller closes these */
	size_t filled;			   /* the caller adds to this */
	uint64_t start;			   /* the file offset of @filling, a multiple of @unit */

	const char *path;
	int fd; /* for what cannot use O_DIRECT */
	struct physbuf_file *file;

	/* The thread writes @size bytes of @writing at @offset. */
	struct {
		pthread_t id;
		bool running;
		uint64_t offset;
		size_t size;
		int result;
		struct pb_saved_error error;
	} thread;
};

/* pb_data_writer_open() - Create the file @path, which must not exist. The caller keeps @path. */
int pb_data_writer_open(struct pb_data_writer *writer, const char *path);

/* pb_data_writer_sync() - Wait until all that was submitted is on the disk. */
int pb_data_writer_sync(struct pb_data_writer *writer);

/* pb_data_writer_close() - Close the file. If anything was submitted, sync first. */
void pb_data_writer_close(struct pb_data_writer *writer);

/* pb_data_writer_reserve() - Get space for @size bytes after those that are filled. */
int pb_data_writer_reserve(struct pb_data_writer *writer, size_t size, void **space);

/* pb_data_writer_submit() - Start to write the whole units that are filled, or @all the bytes. */
int pb_data_writer_submit(struct pb_data_writer *writer, bool all);

/* pb_data_writer_truncate() - Cut the file to @size bytes. No write may be under way. */
int pb_data_writer_truncate(struct pb_data_writer *writer, uint64_t size);
