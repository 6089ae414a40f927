/* SPDX-License-Identifier: MIT */
/* O_DIRECT has no read-ahead, so each read of a few frames would wait for the disk. */
#include "stream/sigmf/sigmf.h"

#define WINDOW (4 * MIB)

/* A read that goes back, as for the next pass, sees the file as it is then. */
int pb_read_ahead(struct pb_read_ahead *ahead, struct pb_input *input, void *data, size_t size,
		  uint64_t offset)
{
	int ret = 0;

	if (size > WINDOW / 4)
		return pb_input_read_file(input, data, &size, offset);
	if (offset < ahead->next || offset + size > ahead->start + ahead->size) {
		ahead->start = pb_round_down(offset, pb_page_size());
		ahead->size = (size_t)MIN(ahead->end - ahead->start, WINDOW);
		if (!ahead->buf)
			ret = physbuf_openf(&ahead->buf, "anon:%zu,cuda=off",
					    (size_t)MIN(ahead->end, WINDOW));
		ret = ret   ?:
			      pb_input_read_file(input, physbuf_data(ahead->buf), &ahead->size,
						 ahead->start);
	}
	ahead->next = offset + size;
	return ret   ?:
		       physbuf_copy(data,
				    (char *)physbuf_data(ahead->buf) + (offset - ahead->start),
				    size);
}
