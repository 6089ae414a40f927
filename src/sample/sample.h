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

/*
 * pb_header_parse_now() - Parse a writer's @text, with the time in the place of start_time=now.
 *
 * In an update, any key may have an empty value.
 */
int pb_header_parse_now(struct physbuf_header **header, const char *text, bool is_update);

/*
 * Lines are a header in the form that updates edit: a newline, and then "key=value\n" for each key,
 * with no comment or padding. The NUL is not counted in their size.
 */

/* pb_lines_of() - Store the lines of @header, which need 3 bytes more than its text. */
size_t pb_lines_of(char *lines, const struct physbuf_header *header);

/*
 * pb_lines_update() - Set the keys of @update in the @size bytes of @lines, and return their size.
 *
 * A key keeps its place, and a new one comes last. If @removes, an empty value removes its key.
 * There must be space for both texts, whatever they hold.
 */
size_t pb_lines_update(char *lines, size_t size, const char *update, bool removes);
