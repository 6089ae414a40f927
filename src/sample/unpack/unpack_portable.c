/* SPDX-License-Identifier: MIT */
/* The routine for any CPU. It is the definition of a conversion, applied to one value at a time. */
#include "sample/unpack/unpack.h"

static void run(const struct pb_unpacker *unpacker, char *dst, const char *src, size_t periods)
{
	const struct pb_conversion how = unpacker->how; /* which no store to @dst can change */

	pb_unpack_values(&how, dst, src, periods * (size_t)unpacker->period.size);
}

static bool usable(void)
{
	return true;
}

const struct pb_unpack_routine pb_unpack_portable = { "portable", usable, 1, 0, 0, run };
