/* SPDX-License-Identifier: MIT */
/*
 * The storage of a ring's control block, and the liveness checks on its writer and readers.
 *
 * A named ring keeps its control block in a file. The writer and each holding reader lock one byte
 * of that file, and the kernel drops the lock when the process dies. Unlike a pid, a lock means the
 * same in every namespace and is never reused. An unnamed ring keeps its control block in private
 * memory, and needs no liveness checks because all of its users are in one process.
 */
#pragma once

#include "ring/ring.h"

/* pb_control_file_create() - Create a control block from @ring->config. @name may be NULL. */
int pb_control_file_create(struct physbuf_ring *ring, const char *name);

/* pb_control_file_open() - Map the control block of ring @name, and fill in @ring->config. */
int pb_control_file_open(struct physbuf_ring *ring, const char *name);

/* pb_control_file_close() - Undo either call, even a failed one. The last user unlinks the file. */
void pb_control_file_close(struct physbuf_ring *ring);

/* pb_ring_unlock_writer() - Release the writer lock, so that a new ring can reuse the name. */
void pb_ring_unlock_writer(struct physbuf_ring *ring);

/* pb_ring_alloc_slot() - Reserve a slot for a holding reader. Returns its index, or an error. */
int pb_ring_alloc_slot(struct physbuf_ring *ring);
void pb_ring_free_slot(struct physbuf_ring *ring, int slot);

/* pb_ring_check_writer_alive() - Mark the ring as abandoned if its writer has died. */
void pb_ring_check_writer_alive(struct physbuf_ring *ring);

/* pb_ring_reap_readers() - In the writer's handle, free the slots of readers that have died. */
void pb_ring_reap_readers(struct physbuf_ring *ring);
