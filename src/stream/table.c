/* SPDX-License-Identifier: MIT */
/* The sources and the sinks. */
#include "stream/pump.h"

/* They are tried in this order, and the last takes anything. */
static const struct pb_stream_source *const sources[] = {
	&pb_sigmf_source,
	&pb_raw_source,
};

static const struct pb_stream_sink *const sinks[] = {
	&pb_sigmf_sink,
};

int pb_input_open(struct pb_input *input)
{
	int ret = PB_DECLINED;

	for (size_t i = 0; ret == PB_DECLINED && i < ARRAY_SIZE(sources); i++) {
		input->source = sources[i];
		ret = input->source->open(input);
	}
	return ret;
}

void pb_input_close(struct pb_input *input)
{
	if (input->source->close)
		input->source->close(input);
	physbuf_file_close(input->file);
	physbuf_header_free(input->header);
}

const struct pb_stream_sink *pb_find_sink(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(sinks); i++)
		if (!strcmp(sinks[i]->name, name))
			return sinks[i];
	return NULL;
}
