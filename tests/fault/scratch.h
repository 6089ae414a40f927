/* SPDX-License-Identifier: MIT */
/* A directory and a buffer's name that last through all the tries of one test. */
#pragma once

#include <physbuf.h>

#include "ring/ring.h"
#include "support/scratch_tree.h"

static char name[32];

static inline void scratch_create(void)
{
	tree_create();
	snprintf(name, sizeof(name), "fault-%d", getpid());
}

static inline void scratch_remove(void)
{
	tree_remove();
	physbuf_unlink(name);
	physbuf_ring_remove(name, true);
}
