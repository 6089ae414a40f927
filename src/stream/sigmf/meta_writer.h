/* SPDX-License-Identifier: MIT */
/*
 * Writes a recording's metadata file. Each version replaces the last atomically. The capture
 * segments are copied from one version to the next, so memory does not grow with their number.
 */
#pragma once

#include <stdio.h>

#include "stream/header.h"

/* The caller sets the first group of members, and the others start as 0. */
struct pb_meta_writer {
	const char *path;
	const struct pb_header *header;
	bool has_frames;

	uint64_t origin; /* the global index, in bytes, at which a replay starts */
	uint64_t segments;
	struct pb_strbuf pending; /* the segments that are not saved yet */
	FILE *saved;		  /* the current version, whose segments are in this range: */
	off_t saved_start, saved_size;
};

/*
 * pb_meta_add_segment() - Start a capture segment at @offset in the data file.
 *
 * Its first byte is byte @index of all that the device produced, and follows @gap lost ones.
 * @time_ns is 0 unless a frame gave the time.
 */
void pb_meta_add_segment(struct pb_meta_writer *meta, uint64_t offset, uint64_t index, uint64_t gap,
			 int64_t time_ns);

/* pb_meta_save() - Replace the file. @size is that of the finished data, or PB_SIZE_UNKNOWN. */
int pb_meta_save(struct pb_meta_writer *meta, uint64_t size);

void pb_meta_writer_free(struct pb_meta_writer *meta);

/* pb_format_time() - Append @time_ns in RFC 3339, in UTC and with no more digits than it needs. */
void pb_format_time(struct pb_strbuf *out, int64_t time_ns);
