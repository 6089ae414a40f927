/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "support/check.h"

/* The library takes its version from meson.build. */
Test(version, the_header_and_the_library_agree)
{
	char header[32];

	snprintf(header, sizeof(header), "%d.%d.%d", PHYSBUF_VERSION_MAJOR, PHYSBUF_VERSION_MINOR,
		 PHYSBUF_VERSION_PATCH);
	cr_assert_str_eq(physbuf_version(), header);
}
