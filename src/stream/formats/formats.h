/* SPDX-License-Identifier: MIT */
/* Files that are known by their content. Those that play are a header, and then bare samples. */
#pragma once

#include "base/base.h"

#define PB_HEAD_SIZE (64 * KIB)
#define PB_SIGNATURE_SIZE (4 * KIB) /* enough to know a format, unless its header is unusual */
#define PB_TO_THE_END UINT64_MAX

struct pb_layout {
	/* The caller sets these. Offsets count from @base in @fd. */
	const char *path;
	const char *head; /* the first @head_size bytes, and then a NUL */
	size_t head_size;
	int fd;
	uint64_t base, file_size;
	const struct physbuf_header *overrides;

	/* describe() sets these. The caller frees @header and @warning. */
	uint64_t start, size; /* of the samples, as the file declares them; or PB_TO_THE_END */
	uint64_t trailer;     /* the bytes after them that the format accounts for */
	struct pb_strbuf header, warning;
	char wide_type[4]; /* "<i8" or the like if pb_npy_convert() is needed, or else "" */
};

struct pb_format {
	const char *name; /* after "is" */

	/* NULL if the format does not play, as for compressed files. */
	int (*describe)(struct pb_layout *layout);
};

/* pb_format_find() - The format that starts with @head, which a NUL follows, or NULL. */
const struct pb_format *pb_format_find(const char *head, size_t size);

/* pb_format_may_start() - Whether more bytes after these few could complete a signature. */
bool pb_format_may_start(const char *head, size_t size);

bool pb_is_dada(const char *head);
int pb_dada_describe(struct pb_layout *layout);
int pb_npy_describe(struct pb_layout *layout);
int pb_wav_describe(struct pb_layout *layout);

/* pb_npy_convert() - Turn integers of 64 bits into doubles. Fails if one would change. */
int pb_npy_convert(const char *wide_type, uint64_t *values, size_t count, const char *path);

/* The caller sets @sample_rate, and the others start as 0, which means unknown. */
struct pb_wav_facts {
	unsigned int sample_rate;
	unsigned int block_size, bits; /* as the fmt chunk has them */
	double frequency;
	int64_t start_ns, local_ns;
	bool local_is_utc;
};

/* pb_wav_read_chunks() - Add to the header what the chunks around @layout's samples say. */
void pb_wav_read_chunks(struct pb_layout *layout, struct pb_wav_facts *facts);

/* Whether the user has given @key, so that the file's value does not matter. */
static inline bool pb_layout_overridden(const struct pb_layout *layout, const char *key)
{
	return physbuf_header_get(layout->overrides, key);
}

static inline void pb_layout_leave_out_time(struct pb_layout *layout, const char *field,
					    const char *time, const char *cause)
{
	if (!pb_layout_overridden(layout, "start_time") && !layout->warning.length)
		pb_strbuf_addf(&layout->warning,
			       "its %s time, %s, %s, so the stream has no start time; give one, as "
			       "in --header start_time=2026-03-01T12:00:00Z",
			       field, time, cause);
}

/* pb_layout_add_datatype() - @kind is 'i', 'u' or 'f'. */
static inline void pb_layout_add_datatype(struct pb_layout *layout, bool is_complex, char kind,
					  unsigned int bits, bool big_endian)
{
	const char *order = big_endian ? "_be" : "_le";

	pb_strbuf_addf(&layout->header, "datatype=%c%c%u%s\n", is_complex ? 'c' : 'r', kind, bits,
		       bits == 8 ? "" : order);
}
