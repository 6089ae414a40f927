/* SPDX-License-Identifier: MIT */
/* Finding out whether encryption is what holds a stream back. */
#pragma once

#include "stream/network/protocol.h"

/* How busy ZeroMQ's threads are, which do the encryption. It starts as { 0 }. */
struct pb_load {
	uint64_t percent;   /* of the last period, for which the busiest ran or waited for a CPU */
	uint64_t period_ns; /* 0 until one has ended */

	uint64_t sampled_ns;
	uint64_t busy_ns[PB_NET_CONNECTIONS_MAX + 1]; /* one more thread closes the sockets */
};

/* pb_load_sample() - End the period, and return true, if it has lasted for a second. */
bool pb_load_sample(struct pb_load *load);

/* What a sender knows of one receiver. It starts as { 0 }. */
struct pb_strain {
	uint64_t waited_ns; /* for its window, in this period */
	bool has_skipped;   /* or else it is lossy, and had no window */
	uint64_t percent;   /* its own load, as it last reported */
};

/* A slow link or a slow reader fills the window too, but leaves the threads of both ends idle. */
static inline bool pb_blames_encryption(const struct pb_load *load, const struct pb_strain *strain)
{
	return (strain->has_skipped || strain->waited_ns > load->period_ns / 4) &&
	       MAX(load->percent, strain->percent) >= 85;
}
