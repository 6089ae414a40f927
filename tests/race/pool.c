/* SPDX-License-Identifier: MIT */
/* More threads than blocks. Non-atomic writes let ThreadSanitizer check each change of owner. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>

#include "support/pattern.h"
#include "support/stream.h"

#define THREADS 6
#define BLOCKS 4
#define ROUNDS 20000

static struct physbuf_pool *pool;

static void *churn(void *seed)
{
	for (int round = 0; round < ROUNDS; round++) {
		void *block;

		require(!physbuf_pool_get(pool, &block, 60000));
		++*(uint64_t *)block;
		if (!random_below(seed, 64))
			sched_yield();
		require(!(round & 1 ? physbuf_pool_put(pool, block) :
				      physbuf_pool_put_async(pool, block, NULL)));
	}
	return NULL;
}

int main(void)
{
	uint64_t seeds[THREADS], uses = 0;
	pthread_t threads[THREADS];
	struct physbuf *buf;
	void *block;

	require(!physbuf_openf(&buf, "anon:%d", BLOCKS * 64));
	require(!physbuf_pool_create(&pool, buf, 64));
	for (size_t i = 0; i < THREADS; i++) {
		seeds[i] = (uint64_t)i << 32;
		require(!pthread_create(&threads[i], NULL, churn, &seeds[i]));
	}
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);

	for (size_t i = 0; i < BLOCKS; i++) {
		require(!physbuf_pool_get(pool, &block, 0));
		uses += *(uint64_t *)block;
	}
	require(physbuf_pool_get(pool, &block, 0) == -ETIMEDOUT);
	require(uses == (uint64_t)THREADS * ROUNDS);
	physbuf_pool_close(pool);
	physbuf_close(buf);
	return 0;
}
