/* SPDX-License-Identifier: MIT */
/* What the writer and the reader of a recording share. See physbuf-recording(5). */
#pragma once

#include <string.h>

#include "base/base.h"

#define PB_DATA_SUFFIX ".sigmf-data"
#define PB_META_SUFFIX ".sigmf-meta"
#define PB_FRAMES_SUFFIX ".physbuf-frames"

#define PB_EXTENSION_NAME "physbuf"
#define PB_EXTENSION_MAJOR "1."
#define PB_EXTENSION_VERSION PB_EXTENSION_MAJOR "0.0"

#define PB_METADATA_MAX (256 * MIB)
#define PB_SIZE_UNKNOWN UINT64_MAX
#define PB_BATCH_SIZE (16 * MIB) /* of one transfer; enough for a disk's full bandwidth */

/* pb_io_unit() - The least size that is whole samples and, if a batch can hold that, whole pages.
 */
static inline size_t pb_io_unit(size_t sample_size)
{
	size_t unit = sample_size;

	while (unit % pb_page_size())
		unit *= 2;
	return unit <= PB_BATCH_SIZE ? unit : sample_size;
}

static inline bool pb_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

/* pb_base_length() - The length of @path without the suffix of a recording's file, if it has one.
 */
static inline int pb_base_length(const char *path)
{
	bool has_suffix = pb_ends_with(path, PB_DATA_SUFFIX) ||
			  pb_ends_with(path, PB_META_SUFFIX) ||
			  pb_ends_with(path, PB_FRAMES_SUFFIX);

	return (int)(has_suffix ? (size_t)(strrchr(path, '.') - path) : strlen(path));
}
