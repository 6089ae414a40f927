/* SPDX-License-Identifier: MIT */
#include "base/base.h"

#define SPACE " \t\r\n\v\f"
#define NO_BREAK_SPACE "\xc2\xa0"

static char *trim(char *text)
{
	size_t length;

	text += strspn(text, SPACE);
	length = strlen(text);
	while (length && strchr(SPACE, text[length - 1]))
		length--;
	text[length] = '\0';
	return text;
}

int pb_items_begin(struct pb_items *items, const char *text)
{
	char *start = items->text;

	if (!memccpy(start, text ?: "", '\0', sizeof(items->text)))
		return pb_fail(-EINVAL, "the spec is longer than the limit of %d bytes",
			       PB_SPEC_MAX);
	start = trim(start + pb_bom_size(start));
	items->next = *start ? start : NULL;
	return 0;
}

int pb_items_next(struct pb_items *items, char **item)
{
	char *in = items->next, *out = in, *start = in;

	for (; *in && *in != ','; in++) {
		if (*in == '\\' && *++in != ',' && *in != '\\')
			return pb_fail(-EINVAL, "a backslash in a spec must start \\, or \\\\; "
						"write \\\\ for one that is part of a path");
		*out++ = *in;
	}
	items->next = *in ? in + 1 : NULL;
	*out = '\0';
	*item = trim(start);
	return 0;
}

void pb_strbuf_add_item(struct pb_strbuf *text, const char *raw)
{
	for (; *raw; raw++)
		pb_strbuf_addf(text, "%s%c", *raw == ',' || *raw == '\\' ? "\\" : "", *raw);
}

char *pb_item_split(char *item, char separator)
{
	char *rest = strchr(item, separator);

	if (!rest)
		return NULL;
	*rest = '\0';
	trim(item);
	return trim(rest + 1);
}

/* Return the position of @word in the space-separated @list, or -1. */
static int find_word(const char *list, const char *word)
{
	for (int index = 0; *list; index++) {
		size_t length = strcspn(list, " ");

		if (length == strlen(word) && !memcmp(list, word, length))
			return index;
		list += length + strspn(list + length, " ");
	}
	return -1;
}

int pb_option_number(void *field, const char *value, const struct pb_spec_option *option)
{
	size_t length = strspn(value, "0123456789");
	long number = strtol(value, NULL, 10);

	if (value[length] || (value[0] == '0' && length > 1) || number < option->min ||
	    number > option->max)
		return pb_fail(-EINVAL, "%s=%.64s is not valid; use a decimal number from %d to %d",
			       option->name, value, option->min, option->max);
	*(int *)field = (int)number;
	return 0;
}

int pb_option_word(void *field, const char *value, const struct pb_spec_option *option)
{
	int index = find_word(option->words, value);
	const char *word = option->words;

	if (index >= 0) {
		*(int *)field = option->min + index;
		return 0;
	}
	pb_set_message("%s=%.64s is not valid; use ", option->name, value);
	for (const char *end; (end = strchr(word, ' ')); word = end + 1)
		pb_append_message("%.*s%s", (int)(end - word), word,
				  strchr(end + 1, ' ') ? ", " : " or ");
	pb_append_message("%s", word);
	return -EINVAL;
}

int pb_option_size(void *field, const char *value, const struct pb_spec_option *option)
{
	uint64_t size;
	int ret = pb_parse_size("the size", value, &size);

	(void)option;
	if (ret)
		return ret;
	if (!size || size > PB_SIZE_MAX)
		return pb_fail(-EINVAL, "the size \"%.64s\" is out of range; ask for 1 byte to %s",
			       value, PB_SIZE(PB_SIZE_MAX));
	*(size_t *)field = (size_t)size;
	return 0;
}

int pb_option_size64(void *field, const char *value, const struct pb_spec_option *option)
{
	char what[64];

	snprintf(what, sizeof(what), "the %s", option->name);
	return pb_parse_size(what, value, field);
}

int pb_option_duration(void *field, const char *value, const struct pb_spec_option *option)
{
	return pb_parse_duration(option->name, value, field);
}

int pb_option_name(void *field, const char *value, const struct pb_spec_option *option)
{
	int ret = pb_check_name(value);

	(void)option;
	if (!ret)
		memcpy(field, value, strlen(value) + 1);
	return ret;
}

static int unknown_option(const char *name, const struct pb_spec_option *options)
{
	if (!*name)
		return pb_fail(-EINVAL, "the spec has an empty option; remove the extra comma");
	if (*name >= '0' && *name <= '9')
		return pb_fail(-EINVAL,
			       "unknown option \"%.64s\"; a comma starts an option, so "
			       "write numbers like 1.5G or 1_048_576",
			       name);
	pb_set_message("unknown option \"%.64s\"; the options are ", name);
	for (; options->name; options++)
		pb_append_message("%s, ", options->name);
	pb_append_message("and a comma in a value is written \\,");
	return -EINVAL;
}

static int store_option(void *target, const struct pb_spec_option *option, const char *value)
{
	void *field = (char *)target + option->field;

	if (option->parse && (!value || !*value))
		return pb_fail(-EINVAL, "the option \"%s\" needs a value; write %s=VALUE",
			       option->name, option->name);
	if (option->parse)
		return option->parse(field, value, option);
	if (value)
		return pb_fail(-EINVAL, "the option \"%s\" takes no value; write it alone",
			       option->name);
	*(bool *)field = true;
	return 0;
}

int pb_options_parse(void *target, struct pb_items *items, const struct pb_spec_option *options,
		     const char *allowed, const char *subject)
{
	uint64_t seen = 0;
	char *name;
	int ret = 0;

	while (!ret && items->next && !(ret = pb_items_next(items, &name))) {
		const char *value = pb_item_split(name, '=');
		size_t row = 0;

		while (options[row].name && strcmp(options[row].name, name) != 0)
			row++;
		if (!options[row].name)
			return unknown_option(name, options);
		if (allowed && find_word(allowed, name) < 0)
			return pb_fail(-EINVAL, "the option \"%s\" does not apply to %s; remove it",
				       name, subject);
		if (seen >> row & 1)
			return pb_fail(-EINVAL, "the option \"%s\" is repeated; give it once",
				       name);
		seen |= 1ULL << row;
		ret = store_option(target, &options[row], value);
	}
	return ret;
}

void pb_add_paste_hint(const char *text)
{
	/* These characters are hard to see in a message that quotes the text. */
	if (strstr(text, NO_BREAK_SPACE))
		pb_append_message("; the spec has a no-break space (U+00A0) in it");
	else if (*text && strchr("\"'`", *text))
		pb_append_message("; leave out the quotes around the spec");
}
