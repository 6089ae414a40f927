/* SPDX-License-Identifier: MIT */
/* What archive_index.c and archive_reader.c share: one pass over an archive, with libarchive. */
#pragma once

#include "stream/sigmf/sigmf.h"

#define PB_UNPACK "; unpack it, and name a " PB_META_SUFFIX " file"

static inline int pb_archive_truncated(const char *path)
{
	return pb_fail(-ENODATA, "the archive %s is damaged or truncated; copy it again", path);
}

/* A regular file in an archive. */
struct pb_archive_entry {
	char name[NAME_MAX + 1];    /* without its directory */
	struct pb_byte_range range; /* the start means something only if @is_in_place */
	bool is_in_place;	    /* its bytes are in the archive as they are */
};

/*
 * pb_archive_reader_open() - Start before the first file. Close *@reader even on failure.
 *
 * If every file is unpacked, all checksums are compared before pb_archive_next() returns 0.
 *
 * Each of these calls gives -ENODATA if the archive is truncated, and -EBADMSG if it is damaged.
 */
int pb_archive_reader_open(struct pb_archive_reader **reader, const char *path);

/* pb_archive_next() - Go to the next file. Returns 1, or 0 at the end. */
int pb_archive_next(struct pb_archive_reader *reader, struct pb_archive_entry *entry);

/* pb_archive_skip() - Unpack the rest of this file, and set *@size to all that it gave. */
int pb_archive_skip(struct pb_archive_reader *reader, uint64_t *size);

/* pb_archive_select() - Go to file @number, counted from 0, for pb_archive_read(). */
int pb_archive_select(struct pb_archive_reader *reader, size_t number);
