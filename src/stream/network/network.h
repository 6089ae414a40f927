/* SPDX-License-Identifier: MIT */
/* The sink of "physbuf send" and the source of "physbuf receive". See physbuf-network(7). */
#pragma once

#include "stream/network/protocol.h"

#define PB_NET_RECEIVERS_MAX 64

struct pb_net_options {
	const char *address;
	const char *key; /* the path of its file, or NULL for the default */
	bool clear;	 /* no key, and no encryption */
	void (*warn)(const char *format, ...) PB_PRINTF(1, 2);
};

/* The caller sets the first group of members, and reads the second. */
struct pb_send {
	struct pb_pump_out pump;
	struct pb_net_options net;
	const char *allow;  /* lines with a prefix each, or NULL for any address */
	uint64_t receivers; /* to wait for */
	uint64_t scatter;   /* the number of parts, or 0 */
	uint64_t block;	    /* to scatter a ring without frames */

	uint64_t sent, unsent; /* the data that went to some receiver, and to none */
	bool is_unconfirmed;   /* some of what was sent was acknowledged by no receiver */
};

struct pb_receive {
	struct pb_pump_in pump;
	struct pb_net_options net;
	uint64_t connections;
	uint64_t part; /* or PB_NET_NO_PART */
	bool lossy;

	bool is_cut_off; /* it had a stream, and has lost its sender */
};

/* Each is only for the pump inside one of those structs. */
extern const struct pb_stream_sink pb_network_sink;
extern const struct pb_stream_source pb_network_source;
