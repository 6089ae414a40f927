/* SPDX-License-Identifier: MIT */
/* The CPU's end of a mailbox. physbuf_mailbox.cuh is a kernel's, and follows the same rules. */
#pragma once

#include <physbuf.h>

#include "buffer/buffer.h"

struct physbuf_mailbox {
	struct physbuf *buf;
	uint32_t slots;
	struct CUstream_st *stream; /* for GPU memory, which the CPU reaches only by copies */

	pthread_mutex_t send_lock;
	uint32_t sent; /* the number of the last message */
	bool stopped;

	pthread_mutex_t receive_lock; /* held for one poll at a time */
	uint32_t next;
	uint32_t left; /* how many more may be received after a stop */
	bool stopping;
	_Atomic uint64_t missed;
};
