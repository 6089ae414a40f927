/* SPDX-License-Identifier: MIT */
/* The rings that take a name after a first one, for --follow and for Python's follow=. */
#pragma once

#include "base/base.h"

struct pb_arrivals;

/* pb_arrivals_open() - Watch @ring, the name of @first. Close *@result even on failure. */
int pb_arrivals_open(struct pb_arrivals **result, const char *ring, struct physbuf_ring *first);
void pb_arrivals_close(struct pb_arrivals *arrivals /* or NULL */);

/* pb_arrivals_poll() - Empty the kernel's queue of events, which is finite. */
void pb_arrivals_poll(struct pb_arrivals *arrivals /* or NULL */);

/*
 * pb_arrivals_attach() - As physbuf_ring_attach_wait(), but a ring that has taken its memory with
 * it is passed over, with -ETIMEDOUT.
 */
int pb_arrivals_attach(struct pb_arrivals *arrivals, struct physbuf_ring **ring, uint64_t after_ns,
		       int timeout_ms);

/* pb_arrivals_missed() - How many have come and gone so far, besides the @read that were read. */
uint64_t pb_arrivals_missed(struct pb_arrivals *arrivals, uint64_t read);
