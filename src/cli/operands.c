/* SPDX-License-Identifier: MIT */
/* Specs and sizes on the command line. */
#include "base/size.h"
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
