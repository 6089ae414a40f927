/* SPDX-License-Identifier: MIT */
/* The grammar of data types, and their groups, as a header gives them. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "base/base.h"
#include "support/check.h"

static int parse(struct physbuf_header **header, const char *datatype)
{
	char text[128];

	snprintf(text, sizeof(text), "datatype=%s", datatype);
	return physbuf_header_parse(header, text);
}

Test(datatype, a_group_is_the_fewest_bytes_with_whole_samples)
{
	static const struct {
		const char *text;
		size_t size, samples, record_size;
		bool is_packed;
	} cases[] = {
		{ "ru8", 1, 1, 1, false },
		{ "cf16_be", 4, 1, 4, false },
		{ "co8", 2, 1, 2, true },
		{ "ru1_le", 1, 8, 1, true },
		{ "co4_be", 1, 1, 1, true },
		{ "ri12_le", 3, 2, 3, true },
		{ "ci12_le", 3, 1, 3, true },
		{ "ri24_be", 3, 1, 3, true },
		{ "ri31_le", 31, 8, 31, true },
		{ "ri8_uhd", 4, 4, 4, true },
		{ "ci12_uhd", 12, 4, 12, true },
		{ "ri14hi16_le", 2, 1, 2, true },
		{ "ri14hi16_uhd", 4, 2, 4, true },
		{ "ri14lo16_uhd", 4, 2, 4, true },
		{ "ci16hi32_le", 4, 1, 4, true },
		{ "ru10lo32_le", 4, 3, 4, true },
		{ "cu10lo32_le", 8, 3, 8, true },
		{ "ru10_gige", 3, 2, 3, true },
		{ "ru10_mipi", 5, 4, 5, true },
		{ "cu14_mipi", 7, 2, 7, true },
		{ "ri12_le\nchannels=2", 3, 1, 3, true },
		{ "ri12_le\nchannels=3", 9, 2, 9, true },
		{ "ru2_le\nchannels=6", 3, 2, 3, true },
		{ "ru10lo32_le\nchannels=3\nshape=5x5", 4, 1, 100, true },
		{ "ru10_mipi\nshape=1080x1920", 5, 4, 2592000, true },
	};
	struct physbuf_header *header;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_ok(parse(&header, cases[i].text));
		cr_expect(header->sample_size == cases[i].size &&
				  header->group_samples == cases[i].samples &&
				  header->record_size == cases[i].record_size &&
				  header->is_packed == cases[i].is_packed,
			  "%s: %zu samples in %zu bytes", cases[i].text, header->group_samples,
			  header->sample_size);
		physbuf_header_free(header);
	}
	assert_fails(parse(&header, "ri12_le\nshape=3x5"), -EINVAL,
		     "15 samples, but the datatype packs them in groups of 2");
}

Test(datatype, a_malformed_one_is_answered_with_the_grammar)
{
	static const char *const malformed[] = {
		"r",	       "ri",	       "i12_le",	"cri8",		 "rx8",
		"ri0_le",      "ri08",	       "ri33_le",	"ri64_le",	 "ri120_le",
		"ri12",	       "ri4",	       "rf8",		"rf12_le",	 "ri12_",
		"ri12le",      "ri12_lee",     "ri8_mipi",	"ri16_mipi",	 "ru14_gige",
		"ri8lo16",     "ri17lo16_le",  "ri4lo8_le",	"ri12hi64_le",	 "ri12hi_le",
		"rf64hi32_le", "ri12lo160_le", "ri12lohi16_le", "ri12lo16_mipi", "ri12_le_be",
	};
	struct physbuf_header *header;

	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_fails(parse(&header, malformed[i]), -EINVAL, "1 to 32 bits");
}
