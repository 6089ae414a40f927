/* SPDX-License-Identifier: MIT */
#include "ring/layout.h"

#include <assert.h>

/* Gaps are rare, but one that a block reader misses can cost it good blocks. */
#define GAPS_MIN 8192U
#define GAPS_MAX 65536U
#define BYTES_PER_GAP (16 * KIB)

static_assert(offsetof(struct pb_control, claimed) == 8 && offsetof(struct pb_control, state) == 16,
	      "physbuf_ring.cuh depends on it");
static_assert(sizeof(struct pb_ring_config) == 104 && sizeof(struct pb_control) == 8448,
	      "32-bit and 64-bit processes share a ring");

int pb_ring_damaged(const char *what)
{
	return pb_fail(-EBADMSG,
		       "the ring's files are damaged: %s; find the program that overwrites them, "
		       "and create the ring again",
		       what);
}

int pb_ring_config_check(const struct pb_ring_config *config)
{
	if (config->writer > PHYSBUF_WRITER_WATCHED_CARD)
		return pb_fail(-EINVAL,
			       "%u is not a kind of writer; use one of enum physbuf_writer",
			       config->writer);
	if (config->lead >= config->size || config->size > PB_RANGE_MAX)
		return pb_fail(-EINVAL,
			       "with a lead of %" PRIu64 " bytes, no part of a ring of %" PRIu64
			       " bytes is safe to read; use a larger buffer, or publish more often",
			       config->lead, config->size);
	if (config->writer == PHYSBUF_WRITER_CPU && config->lead)
		return pb_fail(-EINVAL,
			       "a CPU writer claims space before it writes, so its lead cannot be "
			       "%" PRIu64 " bytes; pass 0, or use PHYSBUF_WRITER_CARD",
			       config->lead);
	if (config->max_frame && !config->frames)
		return pb_fail(-EINVAL, "max_frame= needs a ring with frames; add frames=");
	if (config->max_frame > config->size - config->lead)
		return pb_fail(-EINVAL,
			       "a frame of %" PRIu64 " bytes does not fit a ring of %" PRIu64
			       " bytes with a lead of %" PRIu64
			       "; use a smaller max_frame=, or a larger buffer",
			       config->max_frame, config->size, config->lead);
	return 0;
}

static size_t logs_offset(const struct pb_ring_config *config)
{
	return pb_round_up(sizeof(struct pb_description) + config->path_size + 1 +
				   config->header_size + 1,
			   sizeof(struct pb_log_entry));
}

static size_t gaps_kept(const struct pb_ring_config *config)
{
	uint64_t wanted = config->frames ?: config->size / BYTES_PER_GAP;

	return (size_t)MIN(MAX(wanted, GAPS_MIN), GAPS_MAX);
}

size_t pb_description_size(const struct pb_ring_config *config)
{
	return logs_offset(config) + (config->frames + 1 + gaps_kept(config) + 1 + PB_UPDATES + 2) *
					     sizeof(struct pb_log_entry);
}

size_t pb_update_texts_offset(const struct pb_ring_config *config)
{
	return pb_round_up(pb_description_size(config), pb_page_size());
}

size_t pb_description_file_size(const struct pb_ring_config *config)
{
	return pb_update_texts_offset(config) + sizeof(struct pb_update_texts);
}

void pb_description_logs(struct pb_description *description, const struct pb_ring_config *config,
			 struct pb_log *frames, struct pb_log *gaps, struct pb_log *updates)
{
	struct pb_log_entry *entries = (void *)((char *)description + logs_offset(config));

	*frames = (struct pb_log){ &description->frame_count, entries, config->frames };
	*gaps = (struct pb_log){ &description->gap_count, entries + config->frames + 1,
				 gaps_kept(config) };
	*updates = (struct pb_log){ &description->update_count, gaps->entries + gaps->kept + 1,
				    PB_UPDATES + 1 };
}

bool pb_log_search(const struct pb_log *log, size_t word, uint64_t key, uint64_t *count,
		   union pb_record *record)
{
	uint64_t high = *log->count, low = pb_log_oldest(log, high);

	/* Most searches are for the newest record. */
	for (uint64_t middle = high - 1; low < high; middle = low + (high - low) / 2) {
		if (pb_log_read(log, middle, record) && record->words[word] > key)
			high = middle;
		else
			low = middle + 1;
	}
	*count = low;
	*record = (union pb_record){ .words = { 0 } };
	return !low || pb_log_read(log, low - 1, record);
}

int pb_description_check(const struct pb_ring_config *config, uint64_t size)
{
	if (memcmp(config->magic, PB_RING_MAGIC, sizeof(config->magic)) != 0)
		return pb_ring_damaged("its description lacks the magic number");
	if (config->version != PB_RING_VERSION)
		return pb_fail(
			-EPROTONOSUPPORT,
			"the ring has format version %u, and this library has version %d; "
			"restart the writer with this libphysbuf, or update the reader to the "
			"writer's",
			config->version, PB_RING_VERSION);
	if (pb_ring_config_check(config) || config->cache > PHYSBUF_CACHE_UNCACHED ||
	    config->frames > PB_FRAMES_MAX || config->memory.offset > INT64_MAX - config->size)
		return pb_ring_damaged("its writer, size, lead, frames or memory are impossible");
	if (config->path_size >= PATH_MAX || config->header_size > PB_HEADER_MAX ||
	    size != pb_description_file_size(config))
		return pb_ring_damaged("the size of its description does not match the contents");
	return 0;
}

bool pb_description_takes_path(const char *path, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if ((unsigned char)path[i] < ' ' || path[i] == '\x7f')
			return false;
	return !size || *path == '/';
}
