/* SPDX-License-Identifier: MIT */
#include <physbuf.h>

const char *physbuf_version(void)
{
	return PB_VERSION;
}
