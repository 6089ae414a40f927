/* SPDX-License-Identifier: MIT */
/* Specs and sizes on the command line. */
#include "base/size.h"
#include "buffer/buffer.h"
#include "cli/cli.h"

bool pb_cli_spec(struct pb_spec *spec, const char *text)
{
	if (!pb_spec_parse(spec, text))
		return true;
	pb_cli_usage("%s", physbuf_error());
	return false;
}

bool pb_cli_size(const char *option, const char *text, uint64_t *size)
{
	if (pb_parse_size(option, text, size))
		pb_cli_usage("%s", physbuf_error());
	else if (!*size)
		pb_cli_usage("%s is 0; give at least 1", option);
	else
		return true;
	return false;
}

int pb_cli_open(struct physbuf **buf, const struct pb_spec *spec)
{
	struct pb_memory mem;

	return pb_memory_open(&mem, spec) ?: pb_buffer_adopt(buf, &mem, spec);
}

const char *pb_cuda_state_name(enum physbuf_cuda state)
{
	static const char *const names[] = {
		[PHYSBUF_CUDA_UNTRIED] = "untried",
		[PHYSBUF_CUDA_STAGED] = "staged",
		[PHYSBUF_CUDA_REGISTERED] = "registered",
		[PHYSBUF_CUDA_REGISTERED_IO] = "registered-io",
		[PHYSBUF_CUDA_BORROWED] = "borrowed",
		[PHYSBUF_CUDA_DEVICE] = "device",
	};

	return names[state];
}
