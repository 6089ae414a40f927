/* SPDX-License-Identifier: MIT */
/* The state of a ring and its readers, for monitoring. Looking at it changes nothing. */
#pragma once

#include <physbuf.h>

/* pb_ring_status_by_name() - physbuf_ring_status() of "NAME" or "USER/NAME", without its memory. */
int pb_ring_status_by_name(const char *name, struct physbuf_ring_info *info);

/* pb_ring_check_running() - The same, but fail with -ENOENT unless the ring has a living writer. */
int pb_ring_check_running(const char *name, struct physbuf_ring_info *info);
