/* SPDX-License-Identifier: MIT */
/*
 * A batch's data is sent from where the pump put it. Only what does not lie side by side there is
 * copied again: a part's small frames, and a frame or block that came in several spans.
 */
#include "stream/network/send_batch.h"

#define SMALL (64 * KIB) /* copying this costs less than a message of its own */

static struct pb_send_buffer *resize(struct pb_send_buffer *old, size_t size)
{
	struct pb_send_buffer *buffer = realloc(old, sizeof(*buffer) + size);

	if (!buffer) {
		pb_set_message("out of memory for a batch of %s", PB_SIZE(size));
		return NULL;
	}
	atomic_init(&buffer->references, 1);
	buffer->size = size;
	return buffer;
}

struct pb_send_buffer *pb_send_buffer_new(size_t size)
{
	return resize(NULL, MAX(size, PB_NET_DATA_MAX));
}

struct pb_batch *pb_batch_new(unsigned int part, uint64_t offset, uint64_t estimates,
			      uint64_t inside)
{
	struct pb_batch *batch = malloc(sizeof(*batch));

	if (!batch) {
		pb_set_message("out of memory for a batch");
		return NULL;
	}
	memset(batch, 0, offsetof(struct pb_batch, pieces));
	batch->part = part;
	batch->offset = offset;
	batch->estimates = estimates;
	batch->inside = inside;
	return batch;
}

void pb_batch_free(struct pb_batch *batch)
{
	if (!batch)
		return;
	pb_send_buffer_put(batch->buffer);
	pb_strbuf_free(&batch->text);
	free(batch);
}

static bool is_adjacent(const struct pb_batch *batch, const char *data)
{
	return !batch->size || (!batch->owns_buffer && data == batch->data + batch->size);
}

bool pb_batch_suits(const struct pb_batch *batch, const char *data, size_t size)
{
	if (batch->size + size > PB_NET_DATA_MAX)
		return false;
	return is_adjacent(batch, data) ||
	       (size <= SMALL && (batch->owns_buffer || batch->size <= SMALL));
}

static int own_buffer(struct pb_batch *batch, size_t size)
{
	struct pb_send_buffer *buffer = batch->owns_buffer ?
						resize(batch->buffer, size + size / 2) :
						pb_send_buffer_new(size);

	if (!buffer)
		return -ENOMEM;
	if (!batch->owns_buffer) {
		memcpy(buffer->bytes, batch->data, batch->size);
		pb_send_buffer_put(batch->buffer);
	}
	batch->buffer = buffer;
	batch->data = buffer->bytes;
	batch->owns_buffer = true;
	return 0;
}

int pb_batch_add_data(struct pb_batch *batch, struct pb_send_buffer *buffer, char *data,
		      size_t size)
{
	int ret = 0;

	if (!size)
		return 0;
	if (!batch->size) {
		buffer->references++;
		batch->buffer = buffer;
		batch->data = data;
	} else if (!is_adjacent(batch, data)) {
		if (!batch->owns_buffer || batch->size + size > batch->buffer->size)
			ret = own_buffer(batch, batch->size + size);
		ret = ret ?: physbuf_copy(batch->data + batch->size, data, size);
	}
	batch->size += size;
	return ret;
}

void pb_batch_trim(struct pb_batch *batch)
{
	struct pb_send_buffer *buffer =
		batch->owns_buffer ? resize(batch->buffer, batch->size) : NULL;

	if (buffer) {
		batch->buffer = buffer;
		batch->data = buffer->bytes;
	}
}
