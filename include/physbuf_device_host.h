/* SPDX-License-Identifier: MIT */
/* Continuous acquisition into a GPU: feeds and mailboxes. */
#ifndef PHYSBUF_DEVICE_HOST_H
#define PHYSBUF_DEVICE_HOST_H

#include <physbuf_ring.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct physbuf_feed;
struct physbuf_mailbox;

/* Feeds. A feed copies a reader's blocks to a GPU, ahead of the kernels that use them. */

/**
 * physbuf_feed_open() - Bring @reader's blocks into @depth blocks of memory on @gpu.
 *
 * Until the feed is closed, @reader stays open and only the feed acquires from it.
 */
int physbuf_feed_open(struct physbuf_feed **feed, struct physbuf_reader *reader, int gpu,
		      unsigned int depth);

/**
 * physbuf_feed_acquire() - Take the next block. It is whole on the GPU, and was not torn.
 *
 * @span->data is a device pointer, ready for any stream. @timeout_ms does not cut a copy short.
 *
 * Return: as physbuf_reader_acquire().
 */
int physbuf_feed_acquire(struct physbuf_feed *feed, struct physbuf_span *span, int timeout_ms);

/** physbuf_feed_release() - Give @span back once @stream has done all that is queued on it now. */
int physbuf_feed_release(struct physbuf_feed *feed, const struct physbuf_span *span,
			 struct CUstream_st *stream);

/** physbuf_feed_close() - Wait for the whole GPU, then free @feed, if not NULL. */
void physbuf_feed_close(struct physbuf_feed *feed);

/*
 * Mailboxes. One carries 8-byte messages one way, from one sender to one receiver. Either may be
 * the CPU, a resident kernel (physbuf_mailbox.cuh) or a card. physbuf-mailbox(7) has the layout.
 */

/**
 * physbuf_mailbox_create() - Make an empty mailbox of the first 64 + 16 * @slots bytes of @buf.
 *
 * @slots is a power of two: the number of messages that can wait. @buf stays open until close.
 */
int physbuf_mailbox_create(struct physbuf_mailbox **mailbox, struct physbuf *buf,
			   unsigned int slots);

/** physbuf_mailbox_send() - Send @message. Never waits for room: it overwrites the oldest. */
int physbuf_mailbox_send(struct physbuf_mailbox *mailbox, uint64_t message);

/**
 * physbuf_mailbox_receive() - Take the next message. It waits by spinning.
 *
 * Return: 0; -ETIMEDOUT; -ENODATA once the mailbox is stopped and empty.
 */
int physbuf_mailbox_receive(struct physbuf_mailbox *mailbox, uint64_t *message, int timeout_ms);

/** physbuf_mailbox_missed() - The messages that receive has passed over, as overwritten. */
uint64_t physbuf_mailbox_missed(const struct physbuf_mailbox *mailbox);

/** physbuf_mailbox_stop() - Have the receiver end, after the messages that are there now. */
int physbuf_mailbox_stop(struct physbuf_mailbox *mailbox);

/** physbuf_mailbox_close() - physbuf_mailbox_stop(), then free @mailbox, if not NULL. */
void physbuf_mailbox_close(struct physbuf_mailbox *mailbox);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* PHYSBUF_DEVICE_HOST_H */
