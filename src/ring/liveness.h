/* SPDX-License-Identifier: MIT */
/*
 * Who is using a ring buffer, and whether they are alive.
 *
 * The writer and each reader lock bytes of the control block's file, and the kernel drops the locks
 * when the process dies. Unlike a pid, a lock means the same in every namespace and is never
 * reused. An unnamed ring has no file, and needs none because all of its users are in one process.
 */
#pragma once

#include "ring/ring.h"

/* pb_ring_lock_presence() - Count this handle as a user of the file, until it is closed. */
int pb_ring_lock_presence(struct physbuf_ring *ring);

/* pb_ring_leave() - Undo that, and return whether the file has no user left. */
bool pb_ring_leave(struct physbuf_ring *ring);

int pb_ring_lock_writer(struct physbuf_ring *ring);

/* pb_ring_unlock_writer() - Release the writer lock, so that a new ring can reuse the name. */
void pb_ring_unlock_writer(struct physbuf_ring *ring);

/* Whether another handle writes, or has open, the control block in @fd. After an error, yes. */
bool pb_control_has_writer(int fd);
bool pb_control_has_user(int fd);

/* pb_ring_alloc_slot() - Reserve a slot for a holding reader. Returns its index, or an error. */
int pb_ring_alloc_slot(struct physbuf_ring *ring);
void pb_ring_free_slot(struct physbuf_ring *ring, int slot);

/* pb_ring_alloc_report() - Reserve the report of @slot, or of a lossy reader for -1. May be -1. */
int pb_ring_alloc_report(struct physbuf_ring *ring, int slot);
void pb_ring_free_report(struct physbuf_ring *ring, int report);

/* Whether a living reader, in any process, has that slot or report. */
bool pb_ring_slot_in_use(struct physbuf_ring *ring, int slot);
bool pb_ring_report_in_use(struct physbuf_ring *ring, int report);

/* pb_ring_check_writer_alive() - Mark the ring as abandoned if its writer has died. */
void pb_ring_check_writer_alive(struct physbuf_ring *ring);

/* pb_ring_reap_readers() - In the writer's handle, free the slots of readers that have died. */
void pb_ring_reap_readers(struct physbuf_ring *ring);
