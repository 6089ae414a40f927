/* SPDX-License-Identifier: MIT */
/* An io_uring of which a forked child inherits neither the descriptor nor the mappings. */
#pragma once

#include <liburing.h>

/* pb_uring_open() - Returns 0 or a negative errno, and sets no message. */
int pb_uring_open(struct io_uring *ring, unsigned int entries);

/* pb_uring_close() - Only for the process that opened @ring. */
void pb_uring_close(struct io_uring *ring);
