/* SPDX-License-Identifier: MIT */
/* The sources and the sinks. */
#include "stream/live.h"

/* Sources are tried in the order of their table, and the last takes anything. */
static const struct pb_stream_source *const sources[] = {
	&pb_sigmf_source,
	&pb_file_source,
};

static const struct pb_live_source *const live_sources[] = {
	&pb_counter_source,
	&pb_udp_source,
	&pb_v4l2_source,
	&pb_chardev_source,
};

static const struct pb_stream_sink *const sinks[] = {
	&pb_bytes_sink,
	&pb_sigmf_sink,
	&pb_verify_sink,
};

int pb_input_open(struct pb_input *input)
{
	int ret = input->source ? input->source->open(input) : PB_DECLINED;

	for (size_t i = input->raw ? ARRAY_SIZE(sources) - 1 : 0;
	     ret == PB_DECLINED && i < ARRAY_SIZE(sources); i++) {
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

int pb_live_open(struct pb_live *live)
{
	int ret = PB_DECLINED;

	for (size_t i = 0; ret == PB_DECLINED && i < ARRAY_SIZE(live_sources); i++) {
		live->source = live_sources[i];
		ret = live->source->open(live);
	}
	return ret;
}

void pb_live_close(struct pb_live *live)
{
	if (live->source->close)
		live->source->close(live);
	physbuf_header_free(live->header);
}

const struct pb_stream_sink *pb_find_sink(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(sinks); i++)
		if (!strcmp(sinks[i]->name, name))
			return sinks[i];
	return NULL;
}
