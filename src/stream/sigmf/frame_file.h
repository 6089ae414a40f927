/* SPDX-License-Identifier: MIT */
/* The file that holds a recording's frame records. physbuf-recording(5) gives the layout. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#define PB_FRAME_FILE_HEADER_SIZE 16

struct pb_stored_frame {
	uint64_t offset; /* of its first byte in the data file */
	uint64_t size;
	int64_t time_ns;
	uint64_t missing; /* bytes before it that never entered the ring */
	uint64_t hole;	  /* bytes before it that have positions in the ring, but no data */
	uint64_t tag;
};

/* The caller checks @stream for errors. */
void pb_frame_file_put_header(FILE *stream);
void pb_frame_file_put(FILE *stream, const struct pb_stored_frame *record);

/* A reader. The caller sets the first group of members, and then rewinds it. */
struct pb_frame_file {
	FILE *stream;
	const char *name;
	uint64_t start, size; /* the part of @stream that is the frame file */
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
int pb_frame_file_next(struct pb_frame_file *file, struct pb_stored_frame *record);
