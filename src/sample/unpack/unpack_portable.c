/* SPDX-License-Identifier: MIT */
/* The routine for any CPU. It is the definition of a conversion, applied to one value at a time. */
#include "sample/unpack/unpack.h"

static void run(const struct pb_unpacker *unpacker, char *dst, const char *src, size_t periods)
{
	const struct pb_conversion how = unpacker->how;
	size_t size = periods * (size_t)unpacker->period.size;

	for (size_t word = 0; word < size; word += how.from.word_size) {
		for (unsigned int i = 0; i < how.from.word_values; i++) {
			uint64_t code = pb_load_code(&how.from, (const uint8_t *)src, word, i);

			pb_store_result(how.output, dst, pb_decode(&how, code));
			dst += pb_output_size(how.output);
		}
	}
}

static bool usable(void)
{
	return true;
}

const struct pb_unpack_routine pb_unpack_portable = { "portable", usable, 1, 0, run };
