/* SPDX-License-Identifier: MIT */
/*
 * Where a ring's ledger lives, and who is still there to use it.
 *
 * A named ring's is in a file. Each party holds a lock on one byte of it, which the kernel drops
 * when the party dies. Unlike a pid, that means the same in every namespace and is never reused.
 * A ring without a name has its ledger in private memory, and no one who could die alone.
 */
#pragma once

#include "stream/ring.h"

/* pb_share_create() - Make a ledger from @ring's terms. @name may be NULL. */
int pb_share_create(struct physbuf_ring *ring, const char *name);

/* pb_share_open() - Map the ledger called @name, and take the terms from it. */
int pb_share_open(struct physbuf_ring *ring, const char *name);

/* pb_share_close() - Undo either, or what a failed one did. The last to leave removes the name. */
void pb_share_close(struct physbuf_ring *ring);

/* pb_share_resign() - Let another writer have the name. */
void pb_share_resign(struct physbuf_ring *ring);

/* pb_share_take_slot() - Reserve a slot for a holding reader. Returns its number. */
int pb_share_take_slot(struct physbuf_ring *ring);
void pb_share_free_slot(struct physbuf_ring *ring, int slot);

/* pb_share_check_writer() - If the writer has died, say so in the ledger. */
void pb_share_check_writer(struct physbuf_ring *ring);

/* pb_share_check_holders() - For the writer: vacate the slots of readers that have died. */
void pb_share_check_holders(struct physbuf_ring *ring);
