/* SPDX-License-Identifier: MIT */
/* A sender's batches: building one (send_batch.c), and giving it to the receivers (dispatch.c). */
#pragma once

#include <sys/queue.h>

#include "stream/network/transport.h"

/* Each rises with a change, so that a receiver which missed one can be told. None is 0. */
struct pb_serials {
	uint64_t header, time;
};

/* Pieces of one part, which a receiver gets all or none of. */
struct pb_batch {
	STAILQ_ENTRY(pb_batch) link;
	unsigned int part;
	uint64_t offset, estimates, inside; /* as in its head */
	uint64_t taken;			    /* by the sink in all, up to its end */
	bool is_open; /* it is one frame, block or record, of which more is to come */
	bool is_torn; /* it is a record that an overrun has cut, so nobody gets it */

	struct pb_send_buffer *buffer;
	bool owns_buffer; /* and is at its start */
	char *data;
	size_t size;

	/* The first piece always has its header here, with any start_time last. */
	struct pb_strbuf text;
	size_t keys_size; /* of that header without its start_time */
	struct pb_serials first, last;

	size_t count;
	struct pb_net_piece pieces[PB_NET_PIECES_MAX];
};

/* pb_send_buffer_new() - Returns NULL, with a message, if there is no memory. */
struct pb_send_buffer *pb_send_buffer_new(size_t size);

/* pb_batch_new() - The same for an empty batch. */
struct pb_batch *pb_batch_new(unsigned int part, uint64_t offset, uint64_t estimates,
			      uint64_t inside);
void pb_batch_free(struct pb_batch *batch);

/* pb_batch_suits() - Whether @size bytes at @data should join @batch, and not start another. */
bool pb_batch_suits(const struct pb_batch *batch, const char *data, size_t size);

/* pb_batch_add_data() - They are in @buffer, and are copied only if they are not adjacent. */
int pb_batch_add_data(struct pb_batch *batch, struct pb_send_buffer *buffer, char *data,
		      size_t size);

/* pb_batch_trim() - Give back unused memory, now that nothing more is added. */
void pb_batch_trim(struct pb_batch *batch);

struct pb_dispatcher {
	struct pb_send *job;
	struct pb_peers peers;
	struct pb_net_head welcome; /* what all welcomes have in common */
	bool has_receivers;	    /* as many as --receivers asks for have been there */
	uint64_t dealt;		    /* the index up to which an earlier sender dealt the frames */
	uint64_t stop_ns;	    /* when a wait was first interrupted by a signal */

	struct pb_load load;
	bool blamed_encryption;
};

/* Where the receivers of a part would start, if they joined now. */
struct pb_join_point {
	unsigned int part;
	uint64_t offset, index;
	const char *header;
	size_t header_size;
	struct pb_serials serials; /* of @header, or 0 if the first batch has to repeat it */
};

/* pb_dispatch_open() - Listen. Close @dispatcher->peers, which starts zeroed, even on failure. */
int pb_dispatch_open(struct pb_dispatcher *dispatcher, struct pb_send *job);

/*
 * pb_dispatch_count() - Update and return @dispatcher->has_receivers.
 *
 * With @must_be_ready, only those count whose ring exists and has its readers.
 */
bool pb_dispatch_count(struct pb_dispatcher *dispatcher, bool must_be_ready);

/* pb_dispatch_has_newcomer() - Whether any receiver waits for its welcome. */
bool pb_dispatch_has_newcomer(struct pb_dispatcher *dispatcher);
int pb_dispatch_welcome(struct pb_dispatcher *dispatcher, const struct pb_join_point *at);

/* pb_dispatch_batch() - It waits for each receiver that is not lossy. */
int pb_dispatch_batch(struct pb_dispatcher *dispatcher, struct pb_batch *batch);

/* pb_dispatch_end() - Send @head to the receivers of @part that have not had it. */
int pb_dispatch_end(struct pb_dispatcher *dispatcher, unsigned int part,
		    const struct pb_net_head *head);

/* pb_dispatch_await_end() - Wait a little for acknowledgements. Returns false once none is owed. */
bool pb_dispatch_await_end(struct pb_dispatcher *dispatcher, uint64_t ended_ns);

void pb_dispatch_tick(struct pb_dispatcher *dispatcher);
