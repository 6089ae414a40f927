/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#define POOLS "/sys/kernel/mm/hugepages"
#define THP "/sys/kernel/mm/transparent_hugepage"

static void add_size(struct pb_huge_sizes *sizes, const char *directory)
{
	static const char prefix[] = "hugepages-";
	size_t at = sizes->count, page;

	if (strncmp(directory, prefix, strlen(prefix)) != 0 || at == PB_HUGE_SIZES_MAX)
		return;
	page = pb_clamp_size(strtoull(directory + strlen(prefix), NULL, 10) * KIB);
	if (!pb_is_power_of_two(page))
		return;

	for (; at && sizes->page[at - 1] > page; at--)
		sizes->page[at] = sizes->page[at - 1];
	sizes->page[at] = page;
	sizes->count++;
}

int pb_huge_read_sizes(struct pb_huge_sizes *sizes, const char *root)
{
	PB_DIR dir = pb_dir_open(root, POOLS);
	PB_AUTO_FREE char *meminfo = NULL;

	*sizes = (struct pb_huge_sizes){ 0 };
	while (pb_dir_next(&dir))
		add_size(sizes, dir.name);
	if (!dir.error && !pb_read_file(&meminfo, NULL, root, "/proc/meminfo"))
		sizes->default_page = pb_clamp_size(pb_parse_counter(meminfo, "Hugepagesize:"));
	return pb_optional(dir.error);
}

static int read_counts(struct pb_huge_pool *pool, uint64_t *surplus, const char *root,
		       const char *directory)
{
	int ret = pb_read_u64(&pool->total, root, "%s/nr_hugepages", directory);

	ret = ret ?: pb_read_u64(&pool->free, root, "%s/free_hugepages", directory);
	ret = ret ?: pb_read_u64(surplus, root, "%s/surplus_hugepages", directory);
	if (ret)
		return ret;
	pool->total -= MIN(pool->total, *surplus);
	snprintf(pool->path, sizeof(pool->path), "%s/nr_hugepages", directory);
	return 0;
}

int pb_huge_read_pool(struct pb_huge_pool *pool, const char *root, size_t page, int node)
{
	uint64_t surplus, reserved, overcommit, growth, unreserved;
	char directory[112];
	int ret;

	snprintf(directory, sizeof(directory), POOLS "/hugepages-%zukB", page / KIB);
	ret = read_counts(pool, &surplus, root, directory);
	ret = ret ?: pb_read_u64(&reserved, root, "%s/resv_hugepages", directory);
	ret = ret ?: pb_read_u64(&overcommit, root, "%s/nr_overcommit_hugepages", directory);
	if (ret)
		return ret;
	growth = MIN(overcommit - MIN(overcommit, surplus), UINT64_MAX / 2);
	unreserved = pool->free - MIN(pool->free, reserved);

	/* Free pages are counted for each node, but reservations only for the whole machine. */
	if (node >= 0) {
		snprintf(directory, sizeof(directory), PB_NODES "/node%d/hugepages/hugepages-%zukB",
			 node, page / KIB);
		ret = read_counts(pool, &surplus, root, directory);
	}
	pool->available = MIN(pool->free, unreserved) + growth;
	return ret;
}

struct pool_parser {
	struct pb_boot_pool pool;
	uint64_t page;
	uint64_t default_page; /* from default_hugepagesz=, or 0 */
	uint64_t selected;     /* the page size that a count is for */
	bool named;	       /* a page size has been given */
	bool invalid;	       /* the kernel rejected the last page size, and ignores its count */
};

static void select_page(struct pool_parser *parser, const char *value, bool as_default)
{
	const char *cursor = value;
	uint64_t page = pb_cmdline_size(&cursor);

	parser->invalid = !pb_is_power_of_two(page) || (as_default && parser->default_page);
	if (parser->invalid)
		return;
	parser->selected = page;
	parser->named = true;
	if (as_default)
		parser->default_page = page;
	else if (page == parser->page)
		snprintf(parser->pool.size_word, sizeof(parser->pool.size_word), "hugepagesz=%s",
			 value);
}

static void add_count(struct pb_boot_pool *pool, const char *value, bool implicit)
{
	char *word = *pool->count_word ? pool->repeat_word : pool->count_word;

	snprintf(word, sizeof(pool->count_word), "hugepages=%s", value);
	if (word == pool->repeat_word)
		return;
	pool->implicit = implicit;
	pool->by_node = strchr(value, ':');
	for (uint64_t number; pb_scan_number(&value, 10, &number); pb_scan_word(&value, ","))
		if (!pb_scan_word(&value, ":"))
			pool->count += MIN(number, UINT32_MAX);
}

static void find_default(void *parser, const char *name, const char *value)
{
	if (!strcmp(name, "default_hugepagesz"))
		select_page(parser, value, true);
}

static void parse_pool_parameter(void *data, const char *name, const char *value)
{
	struct pool_parser *parser = data;

	if (!strcmp(name, "hugepagesz") || !strcmp(name, "default_hugepagesz")) {
		select_page(parser, value, *name == 'd');
	} else if (!strcmp(name, "hugepages")) {
		if (!parser->invalid && parser->selected == parser->page)
			add_count(&parser->pool, value, !parser->named);
		parser->invalid = false;
	}
}

struct pb_boot_pool pb_boot_pool(const struct pb_cmdline *line, uint64_t page,
				 uint64_t default_page)
{
	struct pool_parser parser = { .page = page };

	/* A count before any page size is for the default size, which may be given later. */
	pb_cmdline_for_each(line, find_default, &parser);
	parser = (struct pool_parser){ .page = page,
				       .selected = parser.default_page ?: default_page };
	pb_cmdline_for_each(line, parse_pool_parameter, &parser);
	return parser.pool;
}

bool pb_parse_choice(const char *line, char *word, size_t size)
{
	const char *start = strchr(line, '['), *end = start ? strchr(start, ']') : NULL;

	if (!end || (size_t)(end - start) > size)
		return false;
	*(char *)mempcpy(word, start + 1, (size_t)(end - start - 1)) = '\0';
	return true;
}

static bool read_mode(struct pb_thp *thp, const char *root)
{
	char line[128];

	return !pb_read_line(line, sizeof(line), root, "%s", thp->path) &&
	       pb_parse_choice(line, thp->mode, sizeof(thp->mode)) &&
	       strcmp(thp->mode, "inherit") != 0;
}

void pb_thp_read(struct pb_thp *thp, const char *root)
{
	uint64_t page;

	*thp = (struct pb_thp){ .mode = "never", .path = THP "/enabled" };
	if (pb_read_u64(&page, root, THP "/hpage_pmd_size") || !pb_is_power_of_two(page))
		return;
	thp->page = (size_t)page;

	snprintf(thp->path, sizeof(thp->path), THP "/hugepages-%zukB/enabled", thp->page / KIB);
	if (!read_mode(thp, root)) {
		strcpy(thp->path, THP "/enabled");
		if (!read_mode(thp, root))
			strcpy(thp->mode, "never");
	}
	thp->enabled = strcmp(thp->mode, "never") != 0;
}
