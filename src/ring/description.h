/* SPDX-License-Identifier: MIT */
/*
 * A ring's description: its configuration, where its memory is, its header and its logs of frames.
 * physbuf-ring(7) documents the layout.
 *
 * Only the ring's owner can write it, so a member of its group cannot mislead other readers with
 * it. The owner may be hostile to a reader too, so everything in it is validated.
 */
#pragma once

#include <limits.h>

#include "ring/control.h"
#include "ring/header.h"
#include "ring/log.h"

#define PB_DESCRIPTION_MAGIC "PBDESC\r\n"
#define PB_DESCRIPTION_VERSION 1
#define PB_FRAMES_MAX (1 << 22)

enum pb_description_flag {
	PB_DESCRIBES_SAMPLES = 1 << 0, /* the writer's process samples its card on request */
	PB_DESCRIBES_O_SYNC = 1 << 1,  /* the writer opened the memory with O_SYNC */
	PB_DESCRIBES_FORCED = 1 << 2,  /* the memory is not known to be RAM */
};

/* The part that never changes. */
struct pb_description_fixed {
	char magic[8];
	uint32_t version;
	uint32_t flags;
	struct pb_ring_config config;
	uint64_t max_frame; /* 0 if it was not given */
	uint32_t frames;    /* the frame records that are kept; 0 for a ring without frames */
	uint32_t gaps;	    /* the gap records that are kept */
	uint32_t pid;	    /* of the writer */
	uint32_t cache;	    /* enum physbuf_cache, of the writer's mapping */
	uint32_t path_size; /* this and the next do not count the NUL */
	uint32_t header_size;
};

struct pb_description_layout {
	struct pb_description_fixed fixed;
	_Alignas(64) _Atomic uint64_t frame_count;
	_Alignas(64) _Atomic uint64_t gap_count;
	_Atomic uint64_t missing_total; /* stored after the records that it covers */
	_Alignas(64) char text[];	/* the path, then the header; the two logs follow */
};

/* A process's view. All of it is 0 for a ring that release 1.0 made. */
struct pb_description {
	struct pb_description_fixed fixed;
	char path[PATH_MAX]; /* of the memory, or "" if it has none */
	struct pb_header header;

	struct pb_description_layout *map;
	struct pb_log frames, gaps;
};

/* pb_description_complete() - Fill in the format's own fields of @description->fixed. */
void pb_description_complete(struct pb_description *description);

/* pb_description_size() - The size of the file that starts with @fixed. */
size_t pb_description_size(const struct pb_description_fixed *fixed);

/* pb_description_write() - Store @description in the zeroed memory at @description->map. */
void pb_description_write(struct pb_description *description);

/* pb_description_check() - Validate @fixed, a private copy from a file of @size bytes. */
int pb_description_check(const struct pb_description_fixed *fixed, uint64_t size);

/* pb_description_read() - Fill in the rest from @description->map, once its fixed part is valid. */
int pb_description_read(struct pb_description *description);

/* pb_description_takes_path() - Whether @path is empty, or absolute and safe to print. */
bool pb_description_takes_path(const char *path, size_t size);

/* pb_description_damaged() - Fail with -EBADMSG, and say that @what is wrong. */
int pb_description_damaged(const char *what);
