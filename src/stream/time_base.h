/* SPDX-License-Identifier: MIT */
/* The times of a stream's bytes. An index counts all the bytes that the device produced. */
#pragma once

#include "base/base.h"

#define PB_ROUNDING_NS 2 /* by which two ways to count one time can differ */

/* A byte whose time is known. Later times follow from the rate. */
struct pb_time_base {
	bool is_known;
	int64_t time_ns;
	uint64_t index;
};

struct pb_spelled_time {
	char text[64];
};

/* pb_spell_time() - PB_TIME(), or else as @header spells its start time. */
struct pb_spelled_time pb_spell_time(const struct physbuf_header *header, int64_t time_ns);

/* pb_advance_time() - Add the duration of @size bytes to *@time_ns. False if that is unknown. */
bool pb_advance_time(int64_t *time_ns, const struct physbuf_header *header, uint64_t size);

/* pb_byte_rate() - The bytes in a second, or 0 without a sample rate. */
static inline double pb_byte_rate(const struct physbuf_header *header)
{
	return header->sample_rate * (double)header->sample_size / (double)header->group_samples;
}

/* pb_start_time() - The base that a stream's first @header gives. */
static inline struct pb_time_base pb_start_time(const struct physbuf_header *header)
{
	return (struct pb_time_base){ physbuf_header_get(header, "start_time") != NULL,
				      header->start_ns, 0 };
}

/* pb_time_at() - The time of byte @index. False if that is unknown. */
static inline bool pb_time_at(const struct pb_time_base *base, const struct physbuf_header *header,
			      uint64_t index, int64_t *time_ns)
{
	*time_ns = base->time_ns;
	return base->is_known && index >= base->index &&
	       pb_advance_time(time_ns, header, index - base->index);
}

/* pb_time_follow() - If @update has a start_time, make it the base at @index, and return true. */
bool pb_time_follow(struct pb_time_base *base, const char *update, uint64_t index);

/* pb_time_between() - @to minus @from, which no integer may hold. */
static inline double pb_time_between(int64_t from, int64_t to)
{
	return to >= from ? (double)((uint64_t)to - (uint64_t)from) :
			    -(double)((uint64_t)from - (uint64_t)to);
}
