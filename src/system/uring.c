/* SPDX-License-Identifier: MIT */
#include "system/uring.h"

#include "base/base.h"

int pb_uring_open(struct io_uring *ring, unsigned int entries)
{
	int ret;

	pb_fork_block();
	ret = io_uring_queue_init(entries, ring, 0);
	if (!ret) {
		ret = io_uring_ring_dontfork(ring) ?: pb_set_clofork(ring->ring_fd);
		if (ret)
			io_uring_queue_exit(ring);
	}
	pb_fork_unblock();
	return ret;
}

void pb_uring_close(struct io_uring *ring)
{
	pb_fork_block();
	pb_clear_clofork(ring->ring_fd);
	io_uring_queue_exit(ring);
	pb_fork_unblock();
}
