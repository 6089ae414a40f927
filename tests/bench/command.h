/* SPDX-License-Identifier: MIT */
/* Timing physbuf(1), which is taken from PATH. */
#pragma once

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline FILE *start_command(const char *arguments)
{
	char command[300];

	snprintf(command, sizeof(command), "physbuf --json %s", arguments);
	return popen(command, "re"); /* NOLINT(cert-env33-c) */
}

/* Returns the GB/s that the command reports, which leaves out its start-up. */
static inline double end_command(FILE *output)
{
	double throughput = 0;
	char line[200];

	while (output && fgets(line, sizeof(line), output))
		if (strstr(line, "\"bytes_per_second\":"))
			throughput = strtod(strchr(line, ':') + 1, NULL);
	if (!output || pclose(output) || !throughput)
		errx(1, "physbuf failed, or is not in PATH");
	return throughput / 1e9;
}
