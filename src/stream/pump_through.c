/* SPDX-License-Identifier: MIT */
/* The pump from a source into a sink, with no ring. Adjacent pieces are read in one request. */
#include "stream/pump.h"

#define PIECES_MAX 4096 /* in one batch */
#define DONE 1

struct pump {
	struct pb_pump_out *job;
	struct pb_input *input;
	uint64_t index; /* of the end of the last piece, in all that the device produced */
	uint64_t ticked_ns;

	char *batch;
	size_t size, count;
	struct pb_stream_piece pieces[PIECES_MAX];
};

static int commit(struct pump *pump, const struct pb_stream_piece *piece, const char *data)
{
	struct pb_output *output = &pump->job->output;
	uint64_t gap = piece->missing + piece->hole;
	size_t size = (size_t)piece->size;
	void *space = NULL;
	int ret = 0;

	if (size && (gap || piece->is_estimate || !pb_output_expects(output, data, size)))
		ret = output->sink->reserve(output, size, &space) ?:
								    physbuf_copy(space, data, size);
	pump->job->lost += gap;
	pump->index += gap + size;
	return ret ?: output->sink->commit(output, piece, pump->index - size);
}

static int go_on(struct pump *pump)
{
	const struct pb_pump_out *job = pump->job;

	if (pb_stop.signal || (job->limit && job->output.size == job->limit))
		return DONE;
	return pb_pump_tick(pump->job, &pump->ticked_ns);
}

/* The most that the batch can still take. */
static size_t available(const struct pump *pump)
{
	const struct pb_pump_out *job = pump->job;

	return (size_t)MIN(PB_BATCH_SIZE, (job->limit ?: UINT64_MAX) - job->output.size) -
	       pump->size;
}

static int flush(struct pump *pump)
{
	const char *data = pump->batch;
	int ret = 0;

	if (pump->size)
		ret = pump->input->source->read(pump->input, pump->batch, &pump->size,
						pump->pieces[0].offset);
	for (size_t i = 0; !ret && i < pump->count; data += pump->pieces[i++].size)
		ret = commit(pump, &pump->pieces[i], data);
	pump->size = pump->count = 0;
	return ret ?: go_on(pump);
}

static int add(struct pump *pump, struct pb_stream_piece piece)
{
	int ret = 0;

	if (pump->count && piece.offset != pump->pieces[0].offset + pump->size)
		ret = flush(pump);
	while (!ret) {
		size_t size = (size_t)MIN(piece.size, available(pump));

		pump->pieces[pump->count] = piece;
		pump->pieces[pump->count++].size = size;
		pump->size += size;
		if (pump->count == PIECES_MAX || !available(pump))
			ret = flush(pump);
		if (size == piece.size)
			break;
		piece = (struct pb_stream_piece){ piece.offset + size, .size = piece.size - size };
	}
	return ret;
}

static int read_pieces(struct pump *pump)
{
	struct pb_input *input = pump->input;
	struct pb_stream_piece piece = { input->start, .size = input->size };
	int ret;

	if (!input->source->next)
		return add(pump, piece) ?: flush(pump);
	ret = input->source->rewind(input);
	while (!ret && (ret = input->source->next(input, &piece)) > 0)
		ret = add(pump, piece);
	return ret ?: flush(pump);
}

static int read_stream(struct pump *pump)
{
	int ret = 0;

	while (!ret) {
		size_t size = available(pump);

		ret = pump->input->source->read(pump->input, pump->batch, &size, pump->index);
		if (!ret)
			ret = commit(pump, &(struct pb_stream_piece){ .size = size }, pump->batch);
		if (!ret || ret == -ETIMEDOUT)
			ret = go_on(pump);
	}
	return ret == -ENODATA ? 0 : ret;
}

static int run(struct pump *pump)
{
	struct pb_output *output = &pump->job->output;
	int ret;

	output->header = output->current = pump->input->header;
	output->confirmed = UINT64_MAX;
	ret = output->sink->open(output);
	pump->job->start_ns = pb_now_ns();
	if (!ret)
		ret = pump->input->size == PB_SIZE_UNKNOWN ? read_stream(pump) : read_pieces(pump);
	return output->sink->close(output, MIN(ret, 0));
}

int pb_pump_through(struct pb_pump_out *job, struct pb_input *input)
{
	struct pump *pump = calloc(1, sizeof(*pump));
	char *batch = aligned_alloc(pb_page_size(), PB_BATCH_SIZE);
	int ret = pb_input_open(input) ?: job->output.sink->check(&job->output);

	if (!ret && (!pump || !batch))
		ret = pb_fail(-ENOMEM, "out of memory to read %s", input->path);
	if (!ret) {
		pump->job = job;
		pump->input = input;
		pump->batch = batch;
		ret = pb_stop_catch(true) ?: run(pump);
	}

	PB_KEEP_ERROR();
	pb_input_close(input);
	free(batch);
	free(pump);
	return ret;
}
