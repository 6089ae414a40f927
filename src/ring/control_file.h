/* SPDX-License-Identifier: MIT */
/*
 * Where a ring's ledger lives, and who is still there to use it.
 *
 * A named ring's is in a file. Each party holds a lock on one byte of it, which the kernel drops
 * when the party dies. Unlike a pid, that means the same in every namespace and is never reused.
 * A ring without a name has its ledger in private memory, and no one who could die alone.
 */
#pragma once

#include "ring/ring.h"

/* pb_control_file_create() - Make a ledger from @ring's terms. @name may be NULL. */
int pb_control_file_create(struct physbuf_ring *ring, const char *name);

/* pb_control_file_open() - Map the ledger called @name, and take the terms from it. */
int pb_control_file_open(struct physbuf_ring *ring, const char *name);

/* pb_control_file_close() - Undo either, or what a failed one did. The last to leave removes the
 * name. */
void pb_control_file_close(struct physbuf_ring *ring);

/* pb_ring_unlock_writer() - Let another writer have the name. */
void pb_ring_unlock_writer(struct physbuf_ring *ring);

/* pb_ring_alloc_slot() - Reserve a slot for a holding reader. Returns its number. */
int pb_ring_alloc_slot(struct physbuf_ring *ring);
void pb_ring_free_slot(struct physbuf_ring *ring, int slot);

/* pb_ring_check_writer_alive() - If the writer has died, say so in the ledger. */
void pb_ring_check_writer_alive(struct physbuf_ring *ring);

/* pb_ring_reap_readers() - For the writer: vacate the slots of readers that have died. */
void pb_ring_reap_readers(struct physbuf_ring *ring);
