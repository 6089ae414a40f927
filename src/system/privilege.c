/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define EFFECTIVE "\nCapEff:"

static bool in_user_namespace(const char *root)
{
	char map[64];

	/* The initial namespace maps every id, and a kernel without namespaces has no such file. */
	return !pb_read_line(map, sizeof(map), root, "/proc/self/uid_map") &&
	       !strstr(map, " 4294967295");
}

enum pb_answer pb_capable(const char *root, unsigned int capability)
{
	enum pb_answer answer = PB_UNKNOWN;
	const char *field;
	char *status;

	if (in_user_namespace(root))
		return PB_NO;
	if (pb_read_file(&status, NULL, root, "/proc/self/status"))
		return PB_UNKNOWN;

	field = strstr(status, EFFECTIVE);
	if (field)
		answer = strtoull(field + strlen(EFFECTIVE), NULL, 16) >> capability & 1 ? PB_YES :
											   PB_NO;
	free(status);
	return answer;
}

enum pb_answer pb_locked_down(const char *root)
{
	struct pb_cmdline line;
	char levels[64];
	bool asked;

	if (!pb_read_line(levels, sizeof(levels), root, "/sys/kernel/security/lockdown"))
		return strstr(levels, "[none]") ? PB_NO : PB_YES;

	asked = !pb_cmdline_read(&line, root) && line.lockdown;
	pb_cmdline_free(&line);
	return asked ? PB_YES : PB_UNKNOWN;
}

bool pb_has_seccomp(void)
{
	return prctl(PR_GET_SECCOMP) > 0;
}
