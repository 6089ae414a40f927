/* SPDX-License-Identifier: MIT */
/* Threads allocate from one growing heap, and trim it. Two that shared a byte would race on it. */
#include <pthread.h>
#include <string.h>

#include "base/base.h"
#include "support/pattern.h"
#include "support/stream.h"

#define THREADS 4

static struct physbuf_heap *heap;

static void *churn(void *number)
{
	struct {
		unsigned char *data;
		size_t size;
	} live[32] = { 0 };
	unsigned char mark = (unsigned char)(uintptr_t)number;
	uint64_t seed = mark;

	for (int step = 0; step < 20000; step++) {
		typeof(&live[0]) entry = &live[random_below(&seed, ARRAY_SIZE(live))];

		if (entry->data) {
			require(entry->data[0] == mark && entry->data[entry->size - 1] == mark);
			require(!physbuf_heap_free(heap, entry->data));
		}
		entry->size = 1 + random_below(&seed, step % 1000 ? 8 * KIB : 300 * KIB);
		require(!physbuf_heap_alloc(heap, (void **)&entry->data, entry->size, 0));
		memset(entry->data, mark, entry->size);
		if (step % 512 == 0)
			require(!physbuf_heap_trim(heap));
	}
	for (size_t i = 0; i < ARRAY_SIZE(live); i++)
		require(!physbuf_heap_free_async(heap, live[i].data, NULL));
	return NULL;
}

int main(void)
{
	struct physbuf_heap_stats stats;
	pthread_t threads[THREADS];

	require(!physbuf_heap_open(&heap, "anon:256K"));
	for (uintptr_t i = 0; i < THREADS; i++)
		require(!pthread_create(&threads[i], NULL, churn, (void *)(i + 1)));
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	require(!physbuf_heap_trim(heap) && !physbuf_heap_get_stats(heap, &stats));
	require(!stats.used && !stats.buffers);
	physbuf_heap_close(heap);
	return 0;
}
