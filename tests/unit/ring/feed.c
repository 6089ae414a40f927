/* SPDX-License-Identifier: MIT */
/* The errors that a feed reports before it needs a GPU. */
#include <physbuf.h>

#include "support/ring.h"

Test(feed, bad_input_is_rejected_and_leaves_the_reader_unchanged, .fini = close_ring)
{
	struct physbuf_feed *feed = NULL;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	write_blocks(2, BLOCK);
	assert_fails(physbuf_feed_open(&feed, NULL, 0, 2), -EINVAL, "NULL");
	assert_fails(physbuf_feed_open(NULL, reader, 0, 2), -EINVAL, "address");
	assert_fails(physbuf_feed_open(&feed, reader, 0, 1), -EINVAL, "1 deep");
	assert_fails(physbuf_feed_open(&feed, reader, 0, (1 << 20) + 1), -EINVAL, "2 to 1048576");
	cr_assert_lt(physbuf_feed_open(&feed, reader, 9999, 2), 0);
	assert_contains(physbuf_error(), PB_HAVE_CUDA ? "no GPU" : "CUDA");

	acquire_block(0, 0);
	assert_fails(physbuf_feed_open(&feed, reader, 0, 2), -EBUSY, "release");
	assert_ok(physbuf_reader_release(reader, &span));
	read_block(1, 0);

	cr_assert_null(feed);
	assert_fails(physbuf_feed_acquire(NULL, &span, 0), -EINVAL, "NULL");
	assert_fails(physbuf_feed_release(NULL, &span, NULL), -EINVAL, "NULL");
	physbuf_feed_close(NULL);
}
