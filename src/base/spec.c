/* SPDX-License-Identifier: MIT */
#include "base/spec.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"

#define SPACE " \t\r\n\v\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* some editors start a configuration file with one */
#define NO_BREAK_SPACE "\xc2\xa0"
#define NODES_MAX 1024

#define KIND(name) (1U << PB_KIND_##name)
#define ALLOCATED (KIND(BEST) | KIND(HUGE) | KIND(ANON))
#define FILES (KIND(DAX) | KIND(FILE) | KIND(FD))
#define HOST (ALLOCATED | FILES | KIND(RESERVED) | KIND(WRAP))

static const char *const kind_names[] = {
	[PB_KIND_BEST] = "a bare size",
	[PB_KIND_HUGE] = "huge",
	[PB_KIND_ANON] = "anon",
	[PB_KIND_RESERVED] = "reserved",
	[PB_KIND_DAX] = "dax",
	[PB_KIND_FILE] = "file",
	[PB_KIND_GPU] = "gpu",
	[PB_KIND_FD] = "a descriptor",
	[PB_KIND_WRAP] = "wrapped memory",
};

const char *pb_cache_name(enum physbuf_cache cache)
{
	static const char *const names[] = { "unknown", "write-back", "write-combining",
					     "uncached" };

	return names[cache];
}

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

/* End @text at the first @separator, and return what followed it, or NULL. Trims that part. */
static char *cut(char *text, char separator)
{
	char *rest = strchr(text, separator);

	if (!rest)
		return NULL;
	*rest = '\0';
	return trim(rest + 1);
}

/* Cut the next comma-separated item off *@cursor, which becomes NULL after the last. */
static int next_item(char **cursor, char **item)
{
	char *in = *cursor, *out = in, *start = in;

	for (; *in && *in != ','; in++) {
		if (*in == '\\' && *++in != ',' && *in != '\\')
			return pb_fail(-EINVAL, "a backslash in a spec must start \\, or \\\\; "
						"write \\\\ for one that is part of a path");
		*out++ = *in;
	}
	*cursor = *in ? in + 1 : NULL;
	*out = '\0';
	*item = trim(start);
	return 0;
}

static int parse_size(struct pb_spec *spec, const char *text)
{
	int ret = pb_parse_size("the size", text, &spec->size);

	if (ret)
		return ret;
	if (!spec->size || spec->size > PB_SIZE_MAX)
		return pb_fail(-EINVAL, "the size \"%.64s\" is out of range; ask for 1 byte to %s",
			       text, PB_SIZE(PB_SIZE_MAX));
	return 0;
}

static int parse_offset(struct pb_spec *spec, const char *text)
{
	int ret = pb_parse_size("the offset", text, &spec->offset);

	if (!ret && spec->offset > INT64_MAX - PB_SIZE_MAX)
		return pb_fail(-EINVAL, "the offset \"%.64s\" is beyond the end of any file", text);
	return ret;
}

static int parse_page(struct pb_spec *spec, const char *text)
{
	int ret = pb_parse_size("the page size", text, &spec->page);

	if (!ret && (!pb_is_power_of_two(spec->page) || spec->page > PB_SIZE_MAX))
		return pb_fail(-EINVAL, "page=%.64s is not a page size; use one such as 2M or 1G",
			       text);
	return ret;
}

/* Returns the number, or a negative errno. */
static int parse_number(const char *option, const char *text, int min, int max)
{
	size_t length = strspn(text, "0123456789");
	long value = strtol(text, NULL, 10);

	if (text[length] || (text[0] == '0' && length > 1) || value < min || value > max)
		return pb_fail(-EINVAL, "%s=%.64s is not valid; use a decimal number from %d to %d",
			       option, text, min, max);
	return (int)value;
}

static int parse_gpu(struct pb_spec *spec, const char *text)
{
	spec->gpu = parse_number("gpu", text, 0, PB_GPUS_MAX - 1);
	return MIN(spec->gpu, 0);
}

static int parse_node(struct pb_spec *spec, const char *text)
{
	spec->node = parse_number("node", text, 0, NODES_MAX - 1);
	return MIN(spec->node, 0);
}

static int parse_dma_bits(struct pb_spec *spec, const char *text)
{
	int bits = parse_number("dma_bits", text, 12, 64);

	spec->dma_bits = (unsigned int)MAX(bits, 0);
	return MIN(bits, 0);
}

static int parse_cache(struct pb_spec *spec, const char *text)
{
	if (!strcmp(text, "wb"))
		spec->cache = PHYSBUF_CACHE_WRITE_BACK;
	else if (!strcmp(text, "wc"))
		spec->cache = PHYSBUF_CACHE_WRITE_COMBINING;
	else if (!strcmp(text, "uc"))
		spec->cache = PHYSBUF_CACHE_UNCACHED;
	else
		return pb_fail(-EINVAL, "cache=%.64s is not a cache type; use wb, wc or uc", text);
	return 0;
}

static int parse_cuda(struct pb_spec *spec, const char *text)
{
	static const char *const words[] = { "auto", "on", "io", "off" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcmp(text, words[i])) {
			spec->cuda = (enum pb_cuda_option)i;
			return 0;
		}
	}
	return pb_fail(-EINVAL, "cuda=%.64s is not valid; use auto, on, io or off", text);
}

static int parse_near(struct pb_spec *spec, const char *text)
{
	return pb_parse_pci_name(text, spec->near);
}

static int parse_name(struct pb_spec *spec, const char *text)
{
	int ret = pb_check_name(text);

	if (!ret)
		memcpy(spec->name, text, strlen(text) + 1);
	return ret;
}

static const struct spec_option {
	const char *name;
	unsigned int kinds;
	int (*parse)(struct pb_spec *spec, const char *text); /* NULL for a flag */
	size_t flag;
} options[] = {
	{ "size", FILES, parse_size, 0 },
	{ "offset", FILES, parse_offset, 0 },
	{ "cache", HOST, parse_cache, 0 },
	{ "cuda", HOST, parse_cuda, 0 },
	{ "page", ALLOCATED, parse_page, 0 },
	{ "gpu", HOST | KIND(GPU), parse_gpu, 0 },
	{ "node", ALLOCATED, parse_node, 0 },
	{ "near", ALLOCATED, parse_near, 0 },
	{ "dma_bits", HOST, parse_dma_bits, 0 },
	{ "name", ALLOCATED, parse_name, 0 },
	{ "contiguous", HOST, NULL, offsetof(struct pb_spec, contiguous) },
	{ "nonexclusive", FILES | KIND(RESERVED), NULL, offsetof(struct pb_spec, nonexclusive) },
	{ "readonly", HOST, NULL, offsetof(struct pb_spec, readonly) },
	{ "force", HOST & ~ALLOCATED & ~KIND(DAX), NULL, offsetof(struct pb_spec, force) },
};

static int unknown_option(const char *name)
{
	if (!*name)
		return pb_fail(-EINVAL, "the spec has an empty option; remove the extra comma");
	if (*name >= '0' && *name <= '9')
		return pb_fail(-EINVAL,
			       "unknown option \"%.64s\"; a comma starts an option, so "
			       "write numbers like 1.5G or 1_048_576",
			       name);
	return pb_fail(-EINVAL,
		       "unknown option \"%.64s\"; the options are size, offset, cache, "
		       "cuda, page, gpu, node, near, dma_bits, name, contiguous, nonexclusive, "
		       "readonly and force, and a comma in a path is written \\,",
		       name);
}

static int parse_option(struct pb_spec *spec, char *item, bool seen[])
{
	const char *value = cut(item, '='), *name = trim(item);
	const struct spec_option *option = options;

	while (strcmp(option->name, name) != 0)
		if (++option == options + ARRAY_SIZE(options))
			return unknown_option(name);

	if (!(option->kinds & 1U << spec->kind))
		return pb_fail(-EINVAL, "the option \"%s\" does not apply to %s; remove it", name,
			       kind_names[spec->kind]);
	if (seen[option - options])
		return pb_fail(-EINVAL, "the option \"%s\" is repeated; give it once", name);
	seen[option - options] = true;

	if (option->parse && (!value || !*value))
		return pb_fail(-EINVAL, "the option \"%s\" needs a value; write %s=VALUE", name,
			       name);
	if (option->parse)
		return option->parse(spec, value);
	if (value)
		return pb_fail(-EINVAL, "the option \"%s\" takes no value; write it alone", name);
	*((bool *)spec + option->flag) = true;
	return 0;
}

static int parse_options(struct pb_spec *spec, char *cursor)
{
	bool seen[ARRAY_SIZE(options)] = { false };

	while (cursor) {
		char *item;
		int ret = next_item(&cursor, &item);

		if (!ret)
			ret = parse_option(spec, item, seen);
		if (ret)
			return ret;
	}

	if (spec->node >= 0 && spec->near[0])
		return pb_fail(-EINVAL, "node= and near= both choose the NUMA node; give only one");
	return 0;
}

static int parse_path(struct pb_spec *spec, const char *text)
{
	size_t length = strlen(text);

	if (length >= sizeof(spec->path))
		return pb_fail(-EINVAL, "the path has %zu bytes; the limit is %zu", length,
			       sizeof(spec->path) - 1);
	memcpy(spec->path, text, length + 1);
	return 0;
}

static int parse_range(struct pb_spec *spec, char *text)
{
	const char *address = cut(text, '@');
	int ret;

	if (strchr(text, '$'))
		return pb_fail(-EINVAL,
			       "\"%.64s\" has the kernel line's '$'; in a spec, write "
			       "reserved:SIZE@ADDRESS",
			       text);

	ret = parse_size(spec, text);
	if (ret || !address)
		return ret;

	spec->has_address = true;
	ret = pb_parse_size("the address", address, &spec->address);
	if (!ret && spec->address > INT64_MAX - PB_SIZE_MAX)
		return pb_fail(-EINVAL,
			       "the address \"%.64s\" is beyond any physical memory; "
			       "physbuf doctor lists the reserved ranges",
			       address);
	return ret;
}

/* The source that the first @length bytes of @text name, or PB_KIND_BEST for none. */
static enum pb_kind find_kind(const char *text, size_t length)
{
	for (enum pb_kind kind = PB_KIND_HUGE; kind <= PB_KIND_GPU; kind++)
		if (strlen(kind_names[kind]) == length && !memcmp(text, kind_names[kind], length))
			return kind;
	return PB_KIND_BEST;
}

bool pb_spec_names_source(const char *text)
{
	return find_kind(text, strcspn(text, ":,")) != PB_KIND_BEST;
}

static int parse_source(struct pb_spec *spec, char *item)
{
	char *what;

	if (*item >= '0' && *item <= '9')
		return parse_size(spec, item);

	what = cut(item, ':');
	item = trim(item);
	spec->kind = find_kind(item, strlen(item));
	if (spec->kind == PB_KIND_BEST)
		return pb_fail(-EINVAL,
			       "unknown source \"%.64s\"; start the spec with a size, "
			       "or with huge:, anon:, reserved:, dax:, file: or gpu:",
			       item);
	if (!what)
		return 0;
	if (!*what)
		return pb_fail(-EINVAL,
			       "nothing follows \"%s:\"; give a size or a path, as in "
			       "physbuf-spec(7)",
			       item);

	if (spec->kind == PB_KIND_DAX || spec->kind == PB_KIND_FILE)
		return parse_path(spec, what);
	if (spec->kind == PB_KIND_RESERVED)
		return *what == '/' ? parse_path(spec, what) : parse_range(spec, what);
	return parse_size(spec, what);
}

static int check_complete(const struct pb_spec *spec)
{
	const char *source = kind_names[spec->kind];

	if (spec->kind == PB_KIND_DAX || spec->kind == PB_KIND_FILE) {
		if (!spec->path[0])
			return pb_fail(-EINVAL, "%s needs a path; write %s:PATH", source, source);
	} else if (spec->kind != PB_KIND_RESERVED && !spec->size && !spec->name[0]) {
		return pb_fail(-EINVAL, "%s needs a size; write it like %s:1G", source, source);
	}
	return 0;
}

/* Clear @spec, and point *@cursor at a trimmed copy of @text in @copy. */
static int begin(struct pb_spec *spec, const char *text, char copy[PB_SPEC_MAX + 1], char **cursor)
{
	size_t length = strnlen(text, PB_SPEC_MAX + 1);

	if (length > PB_SPEC_MAX)
		return pb_fail(-EINVAL, "the spec is longer than the limit of %d bytes",
			       PB_SPEC_MAX);

	*spec = (struct pb_spec){ .gpu = -1, .node = -1, .fd = -1 };
	memcpy(copy, text, length + 1);
	if (!strncmp(copy, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		copy += strlen(BYTE_ORDER_MARK);
	*cursor = trim(copy);
	return 0;
}

/* What came along when @text was pasted is hard to see in a message that quotes it. */
static int hint_at_pasting(const char *text, int error)
{
	if (strstr(text, NO_BREAK_SPACE))
		return pb_fail(error, "%s; the spec has a no-break space (U+00A0) in it",
			       physbuf_error());
	if (*text && strchr("\"'`", *text))
		return pb_fail(error, "%s; leave out the quotes around the spec", physbuf_error());
	return error;
}

int pb_spec_parse(struct pb_spec *spec, const char *text)
{
	char copy[PB_SPEC_MAX + 1], *cursor, *item;
	int ret;

	if (!text)
		text = "";
	ret = begin(spec, text, copy, &cursor);
	if (ret)
		return ret;
	if (!*cursor)
		return pb_fail(-EINVAL,
			       "the spec is empty; give one such as \"1G\" or \"huge:1G\"");

	ret = next_item(&cursor, &item);
	if (!ret)
		ret = parse_source(spec, item);
	if (!ret)
		ret = parse_options(spec, cursor);
	return ret ? hint_at_pasting(text, ret) : check_complete(spec);
}

int pb_spec_parse_options(struct pb_spec *spec, enum pb_kind kind, const char *text)
{
	char copy[PB_SPEC_MAX + 1], *cursor;
	int ret = begin(spec, text ? text : "", copy, &cursor);

	if (ret)
		return ret;
	spec->kind = kind;
	return parse_options(spec, *cursor ? cursor : NULL);
}
