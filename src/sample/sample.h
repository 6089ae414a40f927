/* SPDX-License-Identifier: MIT */
/* Data types, and a stream's header. See physbuf_header_parse(3). */
#pragma once

#include "base/base.h"
#include "sample/datatype.h"

#define PB_HEADER_MAX (64 * KIB)

/* What follows "use" in a message about a malformed type. */
#define PB_DATATYPE_SYNTAX                                                                         \
	"a data type such as ci16_le, ru12_mipi or ri14hi16_le: r or c; i, u or o with 1 to 32 "   \
	"bits, or f with 16, 32 or 64; lo16, hi16, lo32 or hi32 if they are in such a word; then " \
	"_le, _be or _uhd, or without a word _mipi (10, 12 or 14 bits) or _gige (10 or 12). Only " \
	"a plain 8 bits need no order"

/* pb_parse_datatype() - Describe a type such as "ci16_le". False if @text is malformed. */
bool pb_parse_datatype(struct pb_datatype *type, const char *text);

/* pb_parse_real() - Parse a finite decimal number, with a point in every locale. */
bool pb_parse_real(const char *text, double *value);

/* A number of bytes, and the values that they hold. */
struct pb_group {
	uint64_t size, values;
};

/* pb_group() - The fewest bytes of @type that can stand alone and hold a multiple of @values. */
struct pb_group pb_group(const struct pb_datatype *type, uint64_t values);
