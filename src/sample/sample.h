/* SPDX-License-Identifier: MIT */
/* A ring's header: "key=value" lines that describe the stream. See physbuf_ring_header(3). */
#pragma once

#include "base/base.h"

#define PB_HEADER_MAX (64 * KIB)

struct pb_header_entry {
	const char *key, *value;
};

struct pb_header {
	char *text;			 /* as it was given; NULL until it is parsed */
	struct pb_header_entry *entries; /* sorted by key */
	size_t count;

	/* The standard keys. An absent one leaves its default, or 0. */
	size_t sample_size; /* of the data type, times the channels */
	uint64_t channels;
	double sample_rate;
	double frequency;
	int64_t start_ns;
};

/* pb_header_parse() - Parse a copy of @text, which may be NULL. An error leaves nothing to free. */
int pb_header_parse(struct pb_header *header, const char *text);
void pb_header_free(struct pb_header *header);

/* pb_header_get() - Return the value of @key, or NULL. */
const char *pb_header_get(const struct pb_header *header, const char *key);

/* pb_datatype_size() - The bytes in one value of a SigMF type such as "ci16_le", or 0 if invalid.
 */
size_t pb_datatype_size(const char *datatype);
