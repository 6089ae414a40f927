/* SPDX-License-Identifier: MIT */
/* The bounce buffers that all open files share. A transfer has one only while it runs. */
#pragma once

#include <physbuf.h>

#include "base/util.h"

#define PB_FILE_BOUNCE_SIZE (32 * MIB)

/* Starts as { 0 }. */
struct pb_file_bounce {
	struct physbuf *buf;
	struct pb_bounce_slot *slot; /* NULL if @buf is a small one, made for this transfer alone */
};

/*
 * pb_bounce_pool_get() - Take a shared buffer, or allocate a small one if all of them are in use.
 *
 * It never waits, since the transfers that have the shared ones may be blocked on pipes.
 */
int pb_bounce_pool_get(struct pb_file_bounce *bounce);

/* pb_bounce_pool_put() - Give the buffer back, if @bounce has one. */
void pb_bounce_pool_put(struct pb_file_bounce *bounce);

/* Each open file has a reference to the pool. Dropping the last one frees the buffers. */
void pb_bounce_pool_ref(void);
void pb_bounce_pool_unref(void);
