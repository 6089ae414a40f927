/* SPDX-License-Identifier: MIT */
/*
 * The storage of a ring's control block and its description. A named ring keeps each in a file, and
 * an unnamed ring in anonymous memory.
 *
 * The owner's processes change a name only while they hold its lock. Other users cannot take that
 * lock, so the description is published first and removed last, and both carry the instance id.
 */
#pragma once

#include "ring/liveness.h"
#include "source/shm.h"

#define PB_CONTROL_KIND "ring"
#define PB_CONTROL_FILE(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, PB_CONTROL_KIND, (name) })
#define PB_DESCRIPTION_FILE(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, "ring-info", (name) })
#define PB_RING_NAME_LOCK(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, "ring-gate", (name) })

/* pb_control_file_init() - Make @ring an empty handle, for one of the three calls below. */
void pb_control_file_init(struct physbuf_ring *ring);

/* pb_control_file_create() - Store @ring's config and description. @group may be "". */
int pb_control_file_create(struct physbuf_ring *ring, const char *group);

/* pb_control_file_open() - Map the ring "NAME" or "USER/NAME", and read its description. */
int pb_control_file_open(struct physbuf_ring *ring, const char *name);

/* pb_control_file_inspect() - The same, but without becoming a user or waiting for any lock. */
int pb_control_file_inspect(struct physbuf_ring *ring, uid_t owner, const char *name);

/* pb_control_file_unmap() - Undo any of them, even a failed one, and leave the files alone. */
void pb_control_file_unmap(struct physbuf_ring *ring);

/* pb_control_file_close() - The same, but the owner's last user removes the files. */
void pb_control_file_close(struct physbuf_ring *ring);

/* pb_control_file_mark_replaced() - Make the readers of the control block in @fd give it up. */
int pb_control_file_mark_replaced(int fd, const char *name);
