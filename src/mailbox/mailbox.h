/* SPDX-License-Identifier: MIT */
/* The CPU's end of a mailbox. physbuf_mailbox.cuh implements the same protocol for GPU kernels. */
#pragma once

#include "buffer/buffer.h"

struct physbuf_mailbox {
	struct physbuf *buf; /* the mailbox holds a reference */
	uint32_t slots;
	struct CUstream_st *stream; /* set for GPU memory that the CPU reaches only by copies */

	pthread_mutex_t send_lock;
	uint32_t sent; /* the sequence number of the last message */
	bool stopped;

	pthread_mutex_t receive_lock; /* held for one poll at a time */
	uint32_t next;		      /* the sequence number to receive next */
	uint32_t left;		      /* how many more messages may be received after a stop */
	bool stopping;
	_Atomic uint64_t missed;

	/* In nanoseconds: how long receivers poll between sleeps, and since the last one. */
	_Atomic uint64_t poll_interval, polled;
};
