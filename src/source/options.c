/* SPDX-License-Identifier: MIT */
#include "source/source.h"

static int parse_offset(void *field, const char *value, const struct pb_spec_option *option)
{
	uint64_t *offset = field;
	int ret = pb_parse_size("the offset", value, offset);

	(void)option;
	if (!ret && *offset > INT64_MAX - PB_RANGE_MAX)
		return pb_fail(-EINVAL, "the offset \"%.64s\" is beyond the end of any file",
			       value);
	return ret;
}

static int parse_page(void *field, const char *value, const struct pb_spec_option *option)
{
	uint64_t page;
	int ret = pb_parse_size("the page size", value, &page);

	(void)option;
	if (ret)
		return ret;
	if (!pb_is_power_of_two(page) || page > PB_SIZE_MAX)
		return pb_fail(-EINVAL, "page=%.64s is not a page size; use one such as 2M or 1G",
			       value);
	*(size_t *)field = (size_t)page;
	return 0;
}

static int parse_device(void *field, const char *value, const struct pb_spec_option *option)
{
	(void)option;
	return pb_parse_pci_name(value, field);
}

/* An option has the name of its member. The rows in source.c say which sources allow it. */
#define OPTION(member) #member, .field = offsetof(struct pb_spec, member)

static const struct pb_spec_option options[] = {
	{ OPTION(size), pb_option_size },
	{ OPTION(offset), parse_offset },
	{ OPTION(cache), pb_option_word, .words = "wb wc uc", .min = PHYSBUF_CACHE_WRITE_BACK },
	{ OPTION(cuda), pb_option_word, .words = "auto on io off", .min = PB_CUDA_AUTO },
	{ OPTION(page), parse_page },
	{ OPTION(gpu), pb_option_number, .max = PB_GPUS_MAX - 1 },
	{ OPTION(node), pb_option_number, .max = PB_NODES_MAX - 1 },
	{ OPTION(near), parse_device },
	{ OPTION(dma_bits), pb_option_number, .min = 12, .max = 64 },
	{ OPTION(name), pb_option_name },
	{ OPTION(group), pb_option_name },
	{ OPTION(contiguous) },
	{ OPTION(nonexclusive) },
	{ OPTION(readonly) },
	{ OPTION(force) },
	{ OPTION(mapped) },
	{ 0 },
};

int pb_spec_read_options(struct pb_spec *spec, struct pb_items *items, const char *allowed,
			 const char *subject)
{
	int ret = pb_options_parse(spec, items, options, allowed, subject);

	if (!ret && spec->node >= 0 && spec->near[0])
		return pb_fail(-EINVAL, "node= and near= both choose the NUMA node; give only one");
	if (!ret && spec->group[0] && !spec->name[0])
		return pb_fail(-EINVAL, "group= shares a named buffer; add name=");
	return ret;
}
