/* SPDX-License-Identifier: MIT */
/*
 * The generic grammar of physbuf-spec(7): items separated by commas, of which an option is NAME or
 * NAME=VALUE. The caller supplies a table of options. The parser reads nothing but the text.
 */
#pragma once

#include <limits.h>

#include "base/name.h"
#include "base/util.h"

#define PB_SPEC_MAX 8192 /* bytes of text */
#define PB_GPUS_MAX 64

/* The limit of a physical range: above any machine, and far from overflow when rounded. */
#define PB_RANGE_MAX ((uint64_t)1 << 52)

/* The limit of a buffer. Its mirror mapping, with guards and alignment, must fit in a size_t. */
#if SIZE_MAX > UINT32_MAX
#define PB_SIZE_MAX ((size_t)PB_RANGE_MAX)
#else
#define PB_SIZE_MAX GIB
#endif

/* A cursor over the items of a spec. */
struct pb_items {
	char *next; /* NULL when no item is left */
	char text[PB_SPEC_MAX + 1];
};

/* pb_items_begin() - Point @items at a trimmed copy of @text, which may be NULL or empty. */
int pb_items_begin(struct pb_items *items, const char *text);

/* pb_items_next() - Return the next item in *@item, trimmed and unescaped. One must be left. */
int pb_items_next(struct pb_items *items, char **item);

/* pb_item_split() - End @item at @separator and trim both parts. Returns the second, or NULL. */
char *pb_item_split(char *item, char separator);

/* One row of a table of options. A table has at most 64 rows, and ends with { 0 }. */
struct pb_spec_option {
	const char *name;
	size_t field; /* the offset of the member that receives the value */

	/* Store the non-empty @value in @field. If NULL, the option is a flag and sets a bool. */
	int (*parse)(void *field, const char *value, const struct pb_spec_option *option);
	int min, max;
	const char *words; /* separated by spaces */
};

/* pb_option_number() - Parse a decimal int from @option->min to @option->max. */
int pb_option_number(void *field, const char *value, const struct pb_spec_option *option);

/* pb_option_word() - Parse one of @option->words as an enum. The first stands for @option->min. */
int pb_option_word(void *field, const char *value, const struct pb_spec_option *option);

/* pb_option_size() - Parse a size_t from 1 to PB_SIZE_MAX. @option may be NULL. */
int pb_option_size(void *field, const char *value, const struct pb_spec_option *option);

/* pb_option_name() - Copy a value that passes pb_check_name() to a char[PB_NAME_MAX + 1]. */
int pb_option_name(void *field, const char *value, const struct pb_spec_option *option);

/*
 * pb_options_parse() - Parse the remaining @items as @options, into the struct at @target.
 *
 * @allowed names the options that apply, separated by spaces; NULL allows the whole table.
 * @subject says in messages what they apply to, such as "a ring".
 *
 * Return: 0; -EINVAL for an option that is unknown, not allowed, repeated or malformed.
 */
int pb_options_parse(void *target, struct pb_items *items, const struct pb_spec_option *options,
		     const char *allowed, const char *subject);

/* pb_add_paste_hint() - If @text has quotes or a no-break space, say so in the stored message. */
void pb_add_paste_hint(const char *text);
