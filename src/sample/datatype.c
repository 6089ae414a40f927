/* SPDX-License-Identifier: MIT */
#include "sample/sample.h"

/* What follows r or c in a data type. One of more than 8 bits also needs _le or _be. */
static const struct value_type {
	const char *name;
	enum physbuf_value_kind kind;
	unsigned int bits;
} value_types[] = {
	{ "i8", PHYSBUF_VALUE_SIGNED, 8 },   { "u8", PHYSBUF_VALUE_UNSIGNED, 8 },
	{ "i16", PHYSBUF_VALUE_SIGNED, 16 }, { "u16", PHYSBUF_VALUE_UNSIGNED, 16 },
	{ "i32", PHYSBUF_VALUE_SIGNED, 32 }, { "u32", PHYSBUF_VALUE_UNSIGNED, 32 },
	{ "f32", PHYSBUF_VALUE_FLOAT, 32 },  { "f64", PHYSBUF_VALUE_FLOAT, 64 },
};

bool pb_parse_datatype(struct physbuf_header *header, const char *text)
{
	if (*text != 'r' && *text != 'c')
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(value_types); i++) {
		const struct value_type *type = &value_types[i];
		const char *order;

		if (strncmp(text + 1, type->name, strlen(type->name)) != 0)
			continue;
		order = text + 1 + strlen(type->name);
		header->kind = type->kind;
		header->bits = type->bits;
		header->is_complex = *text == 'c';
		header->big_endian = !strcmp(order, "_be");
		return *order ? header->big_endian || !strcmp(order, "_le") : type->bits == 8;
	}
	return false;
}
