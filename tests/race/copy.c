/* SPDX-License-Identifier: MIT */
/* Copies of every kind, while other threads open and close buffers around them. */
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "copy/copy.h"
#include "support/fake_io.h"
#include "support/pattern.h"
#include "support/stream.h"

#define COPIERS 3
#define OPENERS 2
#define ROUNDS 2000
#define SIZE (64 * KIB)

static struct physbuf *shared;
static atomic_int copying = COPIERS;

/* Each check reads what workers wrote, so the sanitizer sees whether the job's end orders that. */
static void copy_one_way(char *dst, const char *src, int way)
{
	const struct pb_plan plan = { .threads = 4, .chunk = 4 * KIB };
	const struct pb_rows rows = pb_one_row(dst, src, SIZE);
	const struct physbuf_copy_op halves[] = { { dst, src, SIZE / 2 },
						  { dst + SIZE / 2, src + SIZE / 2, SIZE / 2 } };

	require(!physbuf_fill(dst, 0, SIZE));
	if (way == 0)
		require(!physbuf_copy(dst, src, SIZE));
	else if (way == 1)
		require(!physbuf_copy_batch_async(halves, 2, NULL));
	else if (way == 2)
		require(!physbuf_copy_2d(dst, KIB, src, KIB, KIB, SIZE / KIB));
	else
		pb_host_copy(&rows, &plan);
	require(!memcmp(dst, src, SIZE));
}

static void *copy(void *unused)
{
	char *src = physbuf_data(shared);
	struct physbuf *own[2];

	require(!physbuf_open(&own[0], "anon:64K"));
	require(!open_as_io(&own[1], "anon:64K", PHYSBUF_CACHE_WRITE_COMBINING));
	for (int round = 0; round < ROUNDS; round++) {
		char *dst = physbuf_data(own[round % 2]);

		copy_one_way(dst, src, round % 5);

		/* A lookup that raced with a change must not let these through. */
		require(physbuf_copy(dst + SIZE - 4, src, 8) == -ERANGE);
		require(strstr(physbuf_error(), "destination"));
		require(physbuf_copy(dst, src - 4, 8) == -ERANGE);
		physbuf_set_thread_limit((unsigned int)round % 3);
	}
	physbuf_close(own[1]);
	physbuf_close(own[0]);
	copying--;
	return unused;
}

static void *open_and_close(void *unused)
{
	struct physbuf *anon, *wrapped;
	char plain[64];

	while (copying) {
		require(!physbuf_open(&anon, "anon:4K"));
		require(!physbuf_wrap(&wrapped, plain, sizeof(plain), NULL));
		require(!physbuf_copy(physbuf_data(anon), physbuf_data(shared), sizeof(plain)));
		require(!physbuf_copy(plain, physbuf_data(anon), sizeof(plain)));
		require(pattern_check(plain, sizeof(plain), 1) == sizeof(plain));
		physbuf_close(anon);
		physbuf_close(wrapped);
	}
	return unused;
}

int main(void)
{
	pthread_t threads[COPIERS + OPENERS];

	require(!physbuf_open(&shared, "anon:64K"));
	pattern_fill(physbuf_data(shared), SIZE, 1);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		require(!pthread_create(&threads[i], NULL, i < COPIERS ? copy : open_and_close,
					NULL));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	physbuf_close(shared);
	return 0;
}
