/* SPDX-License-Identifier: MIT */
#include "stream/time_base.h"

#include <stdio.h>

/* The sum is an integer's, since a long double may be no wider than a double. */
bool pb_advance_time(int64_t *time_ns, const struct physbuf_header *header, uint64_t size)
{
	uint64_t groups = size / header->sample_size;
	long double duration;

	if (!groups || header->sample_rate == 0)
		return !groups;
	duration = (long double)groups * header->group_samples * PB_NS_PER_SECOND /
			   header->sample_rate +
		   0.5L;
	return duration < 0x1p63L && !__builtin_add_overflow(*time_ns, (int64_t)duration, time_ns);
}

struct pb_spelled_time pb_spell_time(const struct physbuf_header *header, int64_t time_ns)
{
	const char *start =
		time_ns == header->start_ns ? physbuf_header_get(header, "start_time") : NULL;
	struct pb_spelled_time time;
	bool is_utc = start && strlen(start) < sizeof(time) && strchr(start, 'T') &&
		      start[strlen(start) - 1] == 'Z';

	snprintf(time.text, sizeof(time), "%s", is_utc ? start : PB_TIME(time_ns));
	return time;
}

bool pb_time_follow(struct pb_time_base *base, const char *update, uint64_t index)
{
	static const char key[] = "start_time=";
	struct pb_spelled_time time;

	while (strncmp(update, key, strlen(key)) != 0) {
		update = strchr(update, '\n');
		if (!update)
			return false;
		update++;
	}
	update += strlen(key);
	snprintf(time.text, sizeof(time.text), "%.*s", (int)strcspn(update, "\n"), update);
	base->is_known = pb_parse_time(time.text, &base->time_ns);
	base->index = index;
	return true;
}
