/* SPDX-License-Identifier: MIT */
/* Specs: the table of options, the table of sources, and opening what a spec names. */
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

/* An option has the name of its member. The rows of kinds[] say which sources allow it. */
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

static int parse_size(struct pb_spec *spec, char *text)
{
	return pb_option_size(&spec->size, text, NULL);
}

static int parse_path(struct pb_spec *spec, char *text)
{
	if (!memccpy(spec->path, text, '\0', sizeof(spec->path)))
		return pb_fail(-EINVAL, "the path has %zu bytes; the limit is %zu", strlen(text),
			       sizeof(spec->path) - 1);
	return 0;
}

static int parse_reservation(struct pb_spec *spec, char *text)
{
	return *text == '/' ? parse_path(spec, text) : pb_reserved_parse_range(spec, text);
}

/* The syntax of what follows "NAME:" in a spec. */
struct argument {
	int (*parse)(struct pb_spec *spec, char *text);
	const char *noun, *example; /* for the message if it is missing; NULL if it is optional */
};

static const struct argument size_argument = { parse_size, "a size", "1G" };
static const struct argument path_argument = { parse_path, "a path", "PATH" };
static const struct argument heap_argument = { parse_path, "a heap", "cma,size=64M" };
static const struct argument reservation_argument = { .parse = parse_reservation };

#define HOST "cache cuda gpu dma_bits contiguous readonly "
#define PAGES HOST "page node near name group "
#define FILES HOST "size offset nonexclusive "

/* Every kind of memory. To add one, write its open() in a new file and append a row. */
static const struct kind {
	const char *name;
	const struct argument *argument; /* NULL if @name is a description, and not spec syntax */
	const char *options;		 /* the rows of options[] that it allows */
	int (*open)(struct pb_memory *mem, const struct pb_spec *spec);
	bool allocates; /* it makes new memory, unless name= finds an existing buffer */
} kinds[] = {
	[PB_KIND_BEST] = { "a bare size", NULL, PAGES, pb_pages_open, true },
	[PB_KIND_HUGE] = { "huge", &size_argument, PAGES, pb_pages_open, true },
	[PB_KIND_ANON] = { "anon", &size_argument, PAGES, pb_pages_open, true },
	[PB_KIND_RESERVED] = { "reserved", &reservation_argument, HOST "nonexclusive force",
			       pb_reserved_open, false },
	[PB_KIND_DAX] = { "dax", &path_argument, FILES, pb_file_open, false },
	[PB_KIND_FD] = { "a descriptor", NULL, FILES "force", pb_file_open, false },
	[PB_KIND_WRAP] = { "wrapped memory", NULL, HOST "force", pb_wrap_open, false },
	[PB_KIND_DMAHEAP] = { "dmaheap", &heap_argument, "cache cuda gpu contiguous readonly size",
			      pb_dmaheap_open, true },
	{ "file", &path_argument, FILES "force", pb_file_open, false },
	{ "gpu", &size_argument, "gpu mapped", pb_gpu_open, true },
};

/* Return the source that the first @length bytes of @text name, or PB_KIND_BEST for none. */
static enum pb_kind find_kind(const char *text, size_t length)
{
	for (enum pb_kind i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].argument && strlen(kinds[i].name) == length &&
		    !memcmp(text, kinds[i].name, length))
			return i;
	return PB_KIND_BEST;
}

bool pb_spec_names_source(const char *text)
{
	return find_kind(text, strcspn(text, ":,")) != PB_KIND_BEST;
}

bool pb_spec_allocates(const struct pb_spec *spec)
{
	return kinds[spec->kind].allocates && !spec->name[0];
}

static int unknown_source(const char *name)
{
	pb_set_message("unknown source \"%.64s\"; start the spec with a size, or with one of",
		       name);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].argument)
			pb_append_message(" %s:", kinds[i].name);
	return -EINVAL;
}

/* Parse the first item of a spec. Returns 1 if it names a source and gives no argument. */
static int parse_source(struct pb_spec *spec, char *item)
{
	char *argument;

	if (*item >= '0' && *item <= '9')
		return parse_size(spec, item);

	argument = pb_item_split(item, ':');
	spec->kind = find_kind(item, strlen(item));
	if (spec->kind == PB_KIND_BEST)
		return unknown_source(item);
	if (argument && !*argument)
		return pb_fail(-EINVAL,
			       "nothing follows \"%s:\"; give a size or a path, as in "
			       "physbuf-spec(7)",
			       item);
	return argument ? kinds[spec->kind].argument->parse(spec, argument) : 1;
}

static int parse_options(struct pb_spec *spec, struct pb_items *items)
{
	const struct kind *kind = &kinds[spec->kind];
	int ret = pb_options_parse(spec, items, options, kind->options, kind->name);

	if (!ret && spec->node >= 0 && spec->near[0])
		return pb_fail(-EINVAL, "node= and near= both choose the NUMA node; give only one");
	if (!ret && spec->group[0] && !spec->name[0])
		return pb_fail(-EINVAL, "group= shares a named buffer; add name=");
	return ret;
}

static int parse_items(struct pb_spec *spec, struct pb_items *items)
{
	const struct kind *kind;
	char *first;
	int ret, bare = pb_items_next(items, &first) ?: parse_source(spec, first);

	if (bare < 0)
		return bare;
	kind = &kinds[spec->kind];
	ret = parse_options(spec, items);

	/* An existing named buffer supplies its own size. */
	if (!ret && bare && kind->argument->noun && !spec->name[0])
		return pb_fail(-EINVAL, "%s needs %s; write it like %s:%s", kind->name,
			       kind->argument->noun, kind->name, kind->argument->example);
	return ret;
}

static int begin_spec(struct pb_spec *spec, enum pb_kind kind, struct pb_items *items,
		      const char *text)
{
	*spec = (struct pb_spec){ .kind = kind, .gpu = -1, .node = -1, .fd = -1 };
	return pb_items_begin(items, text);
}

int pb_spec_parse(struct pb_spec *spec, const char *text)
{
	struct pb_items items;
	int ret = begin_spec(spec, PB_KIND_BEST, &items, text);

	if (ret)
		return ret;
	if (!items.next)
		return pb_fail(-EINVAL,
			       "the spec is empty; give one such as \"1G\" or \"huge:1G\"");
	ret = parse_items(spec, &items);
	if (ret)
		pb_add_paste_hint(text);
	return ret;
}

int pb_spec_parse_options(struct pb_spec *spec, enum pb_kind kind, const char *text)
{
	struct pb_items items;

	return begin_spec(spec, kind, &items, text) ?: parse_options(spec, &items);
}

static int check_cache(const struct pb_memory *mem, enum physbuf_cache wanted)
{
	if (wanted == PHYSBUF_CACHE_UNKNOWN || wanted == mem->cache)
		return 0;
	return pb_fail(-EOPNOTSUPP,
		       "cache= requires %s, but this %s memory is %s (%s); "
		       "leave cache= out to accept that type",
		       pb_cache_name(wanted), mem->source->name, pb_cache_name(mem->cache),
		       mem->cache_evidence);
}

static int check_contiguous(struct pb_memory *mem)
{
	struct physbuf_extent first;
	int ret;

	if (!mem->source->extent)
		return pb_fail(-EOPNOTSUPP,
			       "this %s memory has no physical addresses, so it "
			       "cannot be shown to be contiguous; use reserved, dax or huge memory",
			       mem->source->name);

	ret = mem->source->extent(mem, 0, &first);
	if (ret)
		return pb_fail(ret, "cannot show that the memory is contiguous: %s",
			       physbuf_error());
	if (first.size < mem->size)
		return pb_fail(-ENOMEM,
			       "only the first %" PRIu64 " of %zu bytes are physically "
			       "contiguous; use reserved memory, or a scatter-gather list",
			       first.size, mem->size);
	return 0;
}

int pb_memory_open(struct pb_memory *mem, const struct pb_spec *spec)
{
	int ret;

	*mem = (struct pb_memory){
		.fd = -1,
		.node = -1,
		.gpu = -1,
		.page_size = pb_page_size(),
		.readonly = spec->readonly,
	};
	ret = kinds[spec->kind].open(mem, spec);
	if (ret)
		return ret;

	ret = check_cache(mem, spec->cache);
	if (!ret && spec->contiguous && !mem->contiguous)
		ret = check_contiguous(mem);
	if (ret)
		pb_memory_close(mem, false);
	return ret;
}

void pb_memory_close(struct pb_memory *mem, bool inherited)
{
	PB_KEEP_ERROR();
	if (mem->source->close)
		mem->source->close(mem, inherited);
}
