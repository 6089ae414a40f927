// SPDX-License-Identifier: MIT
/*
 * sandboxed [--resources] PROGRAM [ARGUMENT...]
 *
 * Runs a program as systemd runs a service with SystemCallFilter=@system-service and, without the
 * option, SystemCallFilter=~@resources. The filter applies to the constructors of its libraries.
 */
#include <string.h>
#include <unistd.h>

#include "sandbox.h"
#include "support/stream.h"

int main(int argc, char **argv)
{
	bool resources = argc > 1 && !strcmp(argv[1], "--resources");
	char **command = argv + 1 + resources;

	require(*command && !seccomp_load(sandbox_filter(resources, SCMP_ACT_KILL_PROCESS)));
	execvp(*command, command);
	perror(*command);
	return 127;
}
