/* SPDX-License-Identifier: MIT */
#include "sample/sample.h"

static uint64_t gcd(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* Advance *@text past @word, if it starts with that. */
static bool skip(const char **text, const char *word)
{
	bool found = !strncmp(*text, word, strlen(word));

	*text += found ? strlen(word) : 0;
	return found;
}

static bool read_value(struct pb_datatype *type, const char **text)
{
	static const char *const kinds[] = {
		[PHYSBUF_VALUE_UNSIGNED] = "u",
		[PHYSBUF_VALUE_SIGNED] = "i",
		[PHYSBUF_VALUE_FLOAT] = "f",
		[PHYSBUF_VALUE_OFFSET] = "o",
	};

	while (!skip(text, kinds[type->kind]))
		if (++type->kind == ARRAY_SIZE(kinds))
			return false;
	if (**text == '0')
		return false;
	for (; pb_digit(**text) < 10 && type->bits < 10; ++*text)
		type->bits = 10 * type->bits + pb_digit(**text);
	if (type->kind == PHYSBUF_VALUE_FLOAT)
		return type->bits == 16 || type->bits == 32 || type->bits == 64;
	return type->bits >= 1 && type->bits <= 32;
}

/* The top 8 bits of each value have a byte to themselves, and the other bits share the rest. */
static bool read_split_order(struct pb_datatype *type, const char *order)
{
	bool is_gige = !strcmp(order, "_gige");

	if (type->bits != 10 && type->bits != 12 && (type->bits != 14 || is_gige))
		return false;
	if (is_gige) {
		type->word_size = 3;
		type->word_values = 2;
	}
	type->high_step = is_gige ? 2 : 1;
	type->start = is_gige ? 8 : 8 * type->word_values;
	type->step = is_gige ? 4 : type->bits - 8;
	return is_gige || !strcmp(order, "_mipi");
}

static bool read_order(struct pb_datatype *type, const char *order)
{
	type->big_endian = !strcmp(order, "_be");
	type->swap = strcmp(order, "_uhd") ? 0 : 3;
	type->msb_first = type->big_endian || type->swap;
	return type->msb_first || !strcmp(order, "_le");
}

static bool read_container(struct pb_datatype *type, const char *text, bool from_top)
{
	type->word_size = skip(&text, "16") ? 2 : skip(&text, "32") ? 4 : 0;
	type->word_values = 8 * type->word_size / type->bits;
	if (!type->word_values || !read_order(type, text))
		return false;
	if (type->msb_first != from_top)
		type->swap ^= type->word_size - 1;
	type->msb_first = from_top;
	return true;
}

bool pb_parse_datatype(struct pb_datatype *type, const char *text)
{
	*type = (struct pb_datatype){ .is_complex = skip(&text, "c"), .is_packed = true };
	if (!(type->is_complex || skip(&text, "r")) || !read_value(type, &text))
		return false;

	type->step = type->bits;
	if (skip(&text, "lo"))
		return read_container(type, text, false);
	if (skip(&text, "hi"))
		return read_container(type, text, true);

	type->word_values = 8 / (unsigned int)gcd(type->bits, 8);
	type->word_size = type->word_values * type->bits / 8;
	if (*text ? !read_order(type, text) : type->bits != 8)
		return read_split_order(type, text);
	type->is_packed = type->bits < 8 || !pb_is_power_of_two(type->bits) || type->swap ||
			  type->kind == PHYSBUF_VALUE_OFFSET;
	return true;
}

struct pb_group pb_group(const struct pb_datatype *type, uint64_t values)
{
	uint64_t swapped = type->swap > 1 ? 4 : type->swap + 1;
	uint64_t words = swapped / gcd(swapped, type->word_size);

	words *= values / gcd(values, words * type->word_values);
	return (struct pb_group){ words * type->word_size, words * type->word_values };
}
