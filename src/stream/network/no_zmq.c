/* SPDX-License-Identifier: MIT */
/* The sink and the source of a build without ZeroMQ. */
#include "stream/network/network.h"

static int fail(void)
{
	return pb_fail(-EOPNOTSUPP, "this physbuf was built without ZeroMQ; install libzmq3-dev, "
				    "and build it with -Dzmq=enabled");
}

static int check(const struct pb_output *output)
{
	(void)output;
	return fail();
}

static int open_input(struct pb_input *input)
{
	(void)input;
	return fail();
}

const struct pb_stream_sink pb_network_sink = { .name = "network", .check = check };
const struct pb_stream_source pb_network_source = { .open = open_input };
