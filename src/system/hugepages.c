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
	bool repeated;	       /* @page was named twice, which is an error too */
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
	if (as_default) {
		parser->default_page = page;
	} else if (page == parser->page) {
		parser->repeated = parser->pool.named && page != parser->default_page;
		parser->pool.named = true;
	}
}

static void add_count(struct pb_boot_pool *pool, const char *value, bool repeated)
{
	if (repeated || *pool->value) {
		if (strcmp(value, pool->value) != 0)
			snprintf(pool->ignored, sizeof(pool->ignored), "%s", value);
		return;
	}
	snprintf(pool->value, sizeof(pool->value), "%s", value);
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
			add_count(&parser->pool, value, parser->repeated);
		parser->invalid = false;
	}
}

struct pb_boot_pool pb_boot_pool(const char *cmdline, uint64_t page)
{
	/* Without default_hugepagesz=, the default is what one page of page table entries maps. */
	uint64_t pmd_size = (uint64_t)pb_page_size() * pb_page_size() / sizeof(uint64_t);
	struct pool_parser parser = { .page = page };

	/* A count before any page size is for the default size, which may be given later. */
	pb_cmdline_for_each(cmdline, find_default, &parser);
	parser = (struct pool_parser){ .page = page, .selected = parser.default_page ?: pmd_size };
	pb_cmdline_for_each(cmdline, parse_pool_parameter, &parser);
	return parser.pool;
}

static uint64_t count_nodes(const char *root, int *first)
{
	char nodes[256] = "0";
	uint64_t count = 0;

	(void)pb_read_memory_nodes(nodes, sizeof(nodes), root);
	for (int node = 0; node < PB_NODES_MAX; node++)
		if (pb_list_has(nodes, node) && !count++)
			*first = node;
	return count;
}

/* The kernel spreads a plain count over the nodes. It has known NODE:COUNT since Linux 5.16. */
uint64_t pb_huge_boot_value(char value[PB_HUGE_VALUE_MAX], const char *root, int node,
			    uint64_t count, uint64_t more)
{
	char release[72] = "";
	int first = 0;
	uint64_t nodes = count_nodes(root, &first);

	(void)pb_read_line(release, sizeof(release), root, "/proc/sys/kernel/osrelease");
	if (nodes > 1 && !count && strverscmp(release, "5.16") >= 0) {
		snprintf(value, PB_HUGE_VALUE_MAX, "%d:%" PRIu64, node < 0 ? first : node, more);
		return more;
	}
	if (nodes > 1 && (more > 1 || node >= 0))
		more *= nodes;
	snprintf(value, PB_HUGE_VALUE_MAX, "%" PRIu64, count + more);
	return more;
}

/* The kernel ignores a second count for a pool, and a bare count that follows another pool's. */
const char *pb_huge_boot_advice(char text[PB_HUGE_ADVICE_MAX], const char *root, size_t page,
				int node, uint64_t pages)
{
	static const char start[] = "; if that gives too few,";
	char cmdline[PB_CMDLINE_MAX + 1] = "", value[PB_HUGE_VALUE_MAX], size[48] = "";
	struct pb_boot_pool pool;
	int first;

	(void)pb_read_line(cmdline, sizeof(cmdline), root, "/proc/cmdline");
	pool = pb_boot_pool(cmdline, page);
	if (node >= 0 && count_nodes(root, &first) > 1)
		pb_huge_boot_value(value, root, node, pool.count, pages);
	else if (pages > pool.count)
		snprintf(value, sizeof(value), "%" PRIu64, pages);
	else
		return "";
	if (pool.named || !*pool.value)
		snprintf(size, sizeof(size), "hugepagesz=%.24s ", PB_SIZE_SPEC(page));

	if (pool.by_node)
		snprintf(text, PB_HUGE_ADVICE_MAX,
			 "%s raise the counts of %shugepages=%s and reboot", start, size,
			 pool.value);
	else if (pool.named || *pool.value)
		snprintf(text, PB_HUGE_ADVICE_MAX,
			 "%s boot with %shugepages=%.32s in place of %s%s%.32s", start, size, value,
			 size, *pool.value ? "hugepages=" : "alone", pool.value);
	else
		snprintf(text, PB_HUGE_ADVICE_MAX,
			 "%s boot with %shugepages=%.32s at the end of the kernel command line",
			 start, size, value);
	return text;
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
