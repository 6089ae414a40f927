/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#include <sys/prctl.h>
#include <sys/utsname.h>

#define EFFECTIVE "\nCapEff:"

int pb_check_kernel(void)
{
	struct utsname system = { .release = "?" };
	int error = errno;

	/* The kernel checks the advice before it sees that the range is empty. */
	if (!madvise(NULL, 0, MADV_POPULATE_READ) || errno != EINVAL) {
		errno = error;
		return 0;
	}
	uname(&system);
	return pb_fail(-EOPNOTSUPP,
		       "Linux %s is too old: it lacks MADV_POPULATE_READ and MADV_POPULATE_WRITE; "
		       "use Linux 5.14 or later",
		       system.release);
}

static bool in_user_namespace(const char *root)
{
	char map[64];

	/* The initial namespace maps every id, and a kernel without namespaces has no such file. */
	return !pb_read_line(map, sizeof(map), root, "/proc/self/uid_map") &&
	       !strstr(map, " 4294967295");
}

enum pb_answer pb_capable(const char *root, unsigned int capability)
{
	PB_AUTO_FREE char *status = NULL;
	const char *field;

	if (in_user_namespace(root))
		return PB_NO;
	if (pb_read_file(&status, NULL, root, "/proc/self/status") ||
	    !(field = strstr(status, EFFECTIVE)))
		return PB_UNKNOWN;
	return strtoull(field + strlen(EFFECTIVE), NULL, 16) >> capability & 1 ? PB_YES : PB_NO;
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

int pb_time_namespace_offset(const char *root, int64_t *ns)
{
	char line[80], *next;
	int ret = pb_read_line(line, sizeof(line), root, "/proc/self/timens_offsets");

	*ns = 0;
	if (ret)
		return pb_is_shortage(ret) ? ret : 0;
	/* The first line has the name of CLOCK_MONOTONIC, seconds and nanoseconds. */
	*ns = strtoll(line + strcspn(line, " "), &next, 10) * 1000000000;
	*ns += strtoll(next, NULL, 10);
	return 0;
}
