/* SPDX-License-Identifier: MIT */
/* What the verbs for streams share: a snapshot of the rings, and the words that describe one. */
#pragma once

#include <physbuf.h>

#include "base/base.h"

struct pb_ring_list {
	struct physbuf_ring_info *rings; /* the caller frees this; sorted by owner, then by name */
	size_t count;
	uint64_t time_ns;
};

/* pb_ring_list_read() - Fill in @list with the ring @name, or with all rings if that is NULL. */
int pb_ring_list_read(struct pb_ring_list *list, const char *name);

/* pb_ring_json() - Add the members that describe @ring and its readers to the open object. */
void pb_ring_json(struct pb_json *json, const struct physbuf_ring_info *ring);

const char *pb_ring_state_name(const struct physbuf_ring_info *ring);
const char *pb_reader_mode_name(const struct physbuf_reader_info *reader);

struct pb_name_text {
	char text[2 * PB_NAME_MAX + 2];
};

struct pb_name_text pb_ring_writer_text(const struct physbuf_ring_info *ring);
struct pb_name_text pb_owned_name(uid_t owner, const char *name);
struct pb_name_text pb_replay_buffer_name(const char *ring);

/* For "%s", valid to the end of the statement: "NAME" for this user, or else "USER/NAME". */
#define PB_OWNED_NAME(owner, name) (pb_owned_name(owner, name).text)

/* The same for the named buffer that "physbuf replay" creates for @ring, which may have a user. */
#define PB_REPLAY_BUFFER(ring) (pb_replay_buffer_name(ring).text)
