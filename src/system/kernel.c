/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#include <sys/utsname.h>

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
