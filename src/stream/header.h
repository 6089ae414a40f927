/* SPDX-License-Identifier: MIT */
/* A header as the recorder and the player keep it. */
#pragma once

#include <stdio.h>

#include "base/base.h"

#define PB_HEADER_MAX (64 * KIB)
#define pb_header_entry physbuf_header_entry

struct pb_header {
	struct physbuf_header *parsed;
	const char *text;
	const struct physbuf_header_entry *entries;
	size_t count, sample_size;
	uint64_t channels;
	double sample_rate, frequency;
	int64_t start_ns;
};

static inline int pb_header_parse(struct pb_header *header, const char *text)
{
	struct physbuf_header *h;
	int ret = physbuf_header_parse(&h, text);

	*header = (struct pb_header){ 0 };
	if (!ret)
		*header = (struct pb_header){
			h,	     h->text,	     h->entries,   h->count,   h->sample_size,
			h->channels, h->sample_rate, h->frequency, h->start_ns
		};
	return ret;
}

static inline void pb_header_free(struct pb_header *header)
{
	physbuf_header_free(header->parsed);
	*header = (struct pb_header){ 0 };
}

static inline const char *pb_header_get(const struct pb_header *header, const char *key)
{
	return physbuf_header_get(header->parsed, key);
}

static inline int pb_ring_check_running(const char *name, struct physbuf_ring_info *info)
{
	int ret = physbuf_ring_stat(name, info);

	if (ret || info->state == PHYSBUF_RING_RUNNING)
		return ret;
	return pb_fail(-ENOENT, "the stream in ring \"%s\" has ended; start its writer", name);
}
