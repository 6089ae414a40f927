/* SPDX-License-Identifier: MIT */
/* Turns a SigMF metadata file into a ring's header and a list of capture segments. */
#pragma once

#include "stream/header.h"
#include "stream/sigmf/archive_index.h"

/* All sizes and offsets are in bytes. */
struct pb_segment {
	uint64_t offset;      /* among the samples */
	uint64_t header_size; /* what precedes it in the data file, and is not samples */
	uint64_t gap;	      /* what was lost between the previous segment and this one */
	int64_t time_ns;      /* 0 if unknown */
	bool retunes;	      /* its frequency is not the first segment's */
};

struct pb_metadata {
	struct pb_header header;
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
 * pb_metadata_read() - Parse @range of @fd, which messages call @name.
 *
 * The keys of @overrides replace the file's. Free @meta even after a failure.
 */
int pb_metadata_read(struct pb_metadata *meta, int fd, struct pb_byte_range range, const char *name,
		     const struct pb_header *overrides);

void pb_metadata_free(struct pb_metadata *meta);
