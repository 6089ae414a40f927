/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* Gaps are rare, but one that a block reader misses can cost it good blocks. */
#define GAPS_MIN 1024U
#define GAPS_MAX 65536U

static_assert(sizeof(struct pb_description_fixed) == 112, "the format is fixed");
static_assert(offsetof(struct pb_description_layout, frame_count) == 128, "the format is fixed");
static_assert(offsetof(struct pb_description_layout, text) == 256, "the format is fixed");
static_assert(sizeof(struct pb_log_entry) == 64, "the format is fixed");
static_assert(sizeof(union pb_record) == 8 * PB_RECORD_WORDS, "the format is fixed");

int pb_description_damaged(const char *what)
{
	return pb_fail(-EBADMSG,
		       "the ring's description is damaged: %s; find the program that overwrites "
		       "its file, and create the ring again",
		       what);
}

static size_t logs_offset(const struct pb_description_fixed *fixed)
{
	return pb_round_up(sizeof(struct pb_description_layout) + fixed->path_size + 1 +
				   fixed->header_size + 1,
			   sizeof(struct pb_log_entry));
}

size_t pb_description_size(const struct pb_description_fixed *fixed)
{
	size_t entries = fixed->frames ? (size_t)fixed->frames + 1 + fixed->gaps + 1 : 0;

	return logs_offset(fixed) + entries * sizeof(struct pb_log_entry);
}

static void find_logs(struct pb_description *description)
{
	const struct pb_description_fixed *fixed = &description->fixed;
	struct pb_description_layout *map = description->map;
	struct pb_log_entry *entries = (void *)((char *)map + logs_offset(fixed));

	if (!fixed->frames)
		return;
	description->frames = (struct pb_log){ &map->frame_count, entries, fixed->frames };
	description->gaps =
		(struct pb_log){ &map->gap_count, entries + fixed->frames + 1, fixed->gaps };
}

void pb_description_complete(struct pb_description *description)
{
	struct pb_description_fixed *fixed = &description->fixed;

	memcpy(fixed->magic, PB_DESCRIPTION_MAGIC, sizeof(fixed->magic));
	fixed->version = PB_DESCRIPTION_VERSION;
	fixed->gaps = fixed->frames ? MIN(MAX(fixed->frames, GAPS_MIN), GAPS_MAX) : 0;
	fixed->path_size = (uint32_t)strlen(description->path);
	fixed->header_size = (uint32_t)strlen(description->header.text);
}

void pb_description_write(struct pb_description *description)
{
	const struct pb_description_fixed *fixed = &description->fixed;
	struct pb_description_layout *map = description->map;

	map->fixed = *fixed;
	memcpy(map->text, description->path, fixed->path_size);
	memcpy(map->text + fixed->path_size + 1, description->header.text, fixed->header_size);
	find_logs(description);
}

int pb_description_check(const struct pb_description_fixed *fixed, uint64_t size)
{
	if (size < sizeof(*fixed) ||
	    memcmp(fixed->magic, PB_DESCRIPTION_MAGIC, sizeof(fixed->magic)) != 0)
		return pb_description_damaged("it lacks the magic number");
	if (fixed->version != PB_DESCRIPTION_VERSION)
		return pb_fail(-EPROTONOSUPPORT,
			       "the ring's description has version %u, and this library reads "
			       "version %d; use the writer's libphysbuf",
			       fixed->version, PB_DESCRIPTION_VERSION);
	if (pb_ring_config_check(&fixed->config) || fixed->cache > PHYSBUF_CACHE_UNCACHED ||
	    fixed->config.memory.offset > INT64_MAX - fixed->config.size)
		return pb_description_damaged("its writer, size, lead or memory is impossible");
	if (fixed->frames > PB_FRAMES_MAX || fixed->gaps > GAPS_MAX ||
	    !fixed->frames != !fixed->gaps || fixed->max_frame > fixed->config.size ||
	    fixed->config.version !=
		    (fixed->frames ? PB_CONTROL_VERSION_FRAMES : PB_CONTROL_VERSION))
		return pb_description_damaged("its limits on frames are impossible");
	if (fixed->path_size >= PATH_MAX || fixed->header_size > PB_HEADER_MAX ||
	    size != pb_description_size(fixed))
		return pb_description_damaged("its size does not match its contents");
	return 0;
}

bool pb_description_takes_path(const char *path, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if ((unsigned char)path[i] < ' ' || path[i] == '\x7f')
			return false;
	return !size || *path == '/';
}

int pb_description_read(struct pb_description *description)
{
	const struct pb_description_fixed *fixed = &description->fixed;
	const char *text = description->map->text;
	char *header;
	int ret;

	memcpy(description->path, text, fixed->path_size);
	description->path[fixed->path_size] = '\0';
	if (!pb_description_takes_path(description->path, fixed->path_size))
		return pb_description_damaged("the path of its memory is malformed");
	find_logs(description);

	header = calloc(1, (size_t)fixed->header_size + 1);
	if (!header)
		return pb_fail(-ENOMEM, "out of memory for a ring's header");
	ret = pb_header_parse(&description->header,
			      memcpy(header, text + fixed->path_size + 1, fixed->header_size));
	free(header);
	return ret == -EINVAL ? pb_description_damaged(physbuf_error()) : ret;
}
