// SPDX-License-Identifier: MIT
#include "sandbox.h"

#include <string.h>

#include "support/stream.h"

#define CALLS_MAX 1024

/* Each set's name is followed by its members and comments, which are indented. */
static const char *read_sets(void)
{
	static char text[1 << 16] = "\n";
	/* NOLINTNEXTLINE(cert-env33-c) */
	FILE *output = popen("systemd-analyze --no-pager syscall-filter 2>/dev/null", "r");

	require(output && fread(text + 1, 1, sizeof(text) - 2, output) && !pclose(output));
	return text;
}

static void mark_set(bool allowed[CALLS_MAX], const char *sets, const char *name, bool allow)
{
	char heading[80], member[64];
	const char *line;

	snprintf(heading, sizeof(heading), "\n%s\n", name);
	line = strstr(sets, heading);
	require(line);
	while ((line = strchr(line + 1, '\n')) && line[1] == ' ') {
		int number;

		require(sscanf(line, "%63s", member) == 1);
		number = seccomp_syscall_resolve_name(member);
		if (member[0] == '@')
			mark_set(allowed, sets, member, allow);
		else if (number >= 0 && number < CALLS_MAX)
			allowed[number] = allow;
	}
}

scmp_filter_ctx sandbox_filter(bool resources, uint32_t action)
{
	scmp_filter_ctx filter = seccomp_init(action);
	bool allowed[CALLS_MAX] = { false };
	const char *sets = read_sets();

	mark_set(allowed, sets, "@system-service", true);
	mark_set(allowed, sets, "@resources", resources);
	require(filter && allowed[SCMP_SYS(mmap)] && allowed[SCMP_SYS(mbind)] == resources);
	for (int number = 0; number < CALLS_MAX; number++)
		require(!allowed[number] || !seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 0));
	return filter;
}
