/* SPDX-License-Identifier: MIT */
/* Threads flood a small mailbox. Each message is received intact and once, or counted as missed. */
#include <errno.h>
#include <physbuf.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "buffer/buffer.h"
#include "support/pattern.h"
#include "support/stream.h"

#define THREADS 2
#define EACH 100000

static struct physbuf_mailbox *box;
static atomic_uint next_sender, received;

/* Not atomic, so that ThreadSanitizer reports a message that arrives twice or before its data. */
static bool announced[THREADS * EACH];

static uint64_t message_for(uint32_t number)
{
	return pattern_word(1, number) << 32 | number;
}

static void *send_all(void *unused)
{
	uint32_t first = next_sender++ * EACH;
	uint64_t state = first;

	for (uint32_t n = first; n < first + EACH; n++) {
		announced[n] = true;
		require(!physbuf_mailbox_send(box, message_for(n)));
		if (!random_below(&state, 1000))
			sched_yield();
	}
	return unused;
}

static void *receive_all(void *unused)
{
	uint32_t least[THREADS] = { 0 };
	uint64_t message;
	int ret;

	while (!(ret = physbuf_mailbox_receive(box, &message, -1))) {
		uint32_t n = (uint32_t)message;

		require(message == message_for(n) && n >= least[n / EACH] && announced[n]);
		announced[n] = false;
		least[n / EACH] = n + 1;
		received++;
	}
	require(ret == -ENODATA);
	return unused;
}

int main(void)
{
	pthread_t senders[THREADS], receivers[THREADS];
	struct physbuf *buf;

	require(!physbuf_open(&buf, "4K"));
	buf->mem.needs_sync = false; /* the CPU is at both ends */
	require(!physbuf_mailbox_create(&box, buf, 4));
	for (int i = 0; i < THREADS; i++) {
		require(!pthread_create(&receivers[i], NULL, receive_all, NULL));
		require(!pthread_create(&senders[i], NULL, send_all, NULL));
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(senders[i], NULL);
	require(!physbuf_mailbox_stop(box));
	for (int i = 0; i < THREADS; i++)
		pthread_join(receivers[i], NULL);

	require(received && received + physbuf_mailbox_missed(box) == (uint64_t)THREADS * EACH);
	physbuf_mailbox_close(box);
	physbuf_close(buf);
	return 0;
}
