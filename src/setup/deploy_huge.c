/* SPDX-License-Identifier: MIT */
/* Choosing the page size, and the hugepages= that leaves a run of adjacent pages after boot. */
#include "setup/setup.h"

#define SMALLEST_PAGE (2 * MIB)
#define WASTE_MAX 8 /* a page may be this many times the size, as with the contiguous option */

static bool has_node_syntax(const char *root)
{
	char release[72];

	return !pb_read_line(release, sizeof(release), root, "/proc/sys/kernel/osrelease") &&
	       strverscmp(release, "5.16") >= 0;
}

/* The kernel spreads a plain count over the NUMA nodes, and a run cannot cross from one. */
static uint64_t write_parameter(struct pb_deployment *plan, const char *root,
				const struct pb_boot_pool *existing, uint64_t pages)
{
	char nodes[256] = "0", node[16] = "";
	uint64_t count = 0;

	(void)pb_read_memory_nodes(nodes, sizeof(nodes), root);
	for (int i = PB_NODES_MAX - 1; i >= 0; i--) {
		if (pb_list_has(nodes, i)) {
			snprintf(node, sizeof(node), "%d:", i);
			count++;
		}
	}
	if (count > 1 && pages > 1 && (existing->count || !has_node_syntax(root)))
		pages *= count;
	if (count < 2 || existing->count || !has_node_syntax(root))
		node[0] = '\0';

	snprintf(plan->parameter, sizeof(plan->parameter), "hugepagesz=%.16s hugepages=%s%" PRIu64,
		 PB_SIZE_SPEC(plan->page), node, existing->count + pages);
	return pages;
}

static int check_ram(const struct pb_deployment *plan, const char *root)
{
	uint64_t ram;
	PB_AUTO_FREE char *text = NULL;
	int ret = pb_read_file(&text, NULL, root, "/proc/meminfo");

	if (ret)
		return ret;
	ram = pb_parse_counter(text, "MemTotal:");
	ram -= MIN(ram, pb_parse_counter(text, "Hugetlb:"));
	if (plan->size + PB_RAM_TO_LEAVE <= ram)
		return 0;
	return pb_fail(
		-ENOMEM,
		"%s of %s pages does not fit: Linux has %s of RAM besides its huge pages, and "
		"needs %s of that; ask for less",
		PB_SIZE(plan->size), PB_SIZE(plan->page), PB_SIZE(ram), PB_SIZE(PB_RAM_TO_LEAVE));
}

/* The kernel's own early allocations take the top of RAM, and so spoil one more page. */
static int check_one_piece(const struct pb_deployment *plan, const struct pb_memory_map *map)
{
	struct pb_proposal proposal;

	if (plan->usable == plan->page || !map->firmware.count ||
	    !pb_propose(map, plan->usable + plan->page, 0, &proposal))
		return 0;
	return pb_fail(
		-ENOMEM,
		"no block of RAM has space for %s of adjacent %s pages; ask for less, or use "
		"--dax, which can take the top of RAM too",
		PB_SIZE(plan->usable), PB_SIZE(plan->page));
}

/* Whether the pool that was filled at boot has the pages, counting those of an earlier set-up. */
static bool is_booted(const struct pb_deployment *plan, const char *root,
		      const struct pb_boot_pool *existing)
{
	struct pb_huge_pool pool;
	char path[PATH_MAX];
	struct stat file;
	uint64_t ours = 0;

	if (!pb_path(path, root, PB_DEPLOY_HUGE_FILE) && !stat(path, &file) &&
	    (uint64_t)file.st_blksize == plan->page)
		ours = (uint64_t)file.st_size;
	return existing->count * plan->page >= plan->usable &&
	       !pb_huge_read_pool(&pool, root, (size_t)plan->page, -1) &&
	       pool.available * plan->page + ours >= plan->usable;
}

static int plan_pages(struct pb_deployment *plan, const struct pb_deploy_request *request,
		      size_t page, size_t default_page)
{
	uint64_t pages = pb_div_up(request->size, page);
	struct pb_boot_pool existing =
		pb_boot_pool(&request->memory_map->cmdline, page, default_page);

	*plan = (struct pb_deployment){ .page = page,
					.size = pages * page,
					.usable = pages * page,
					.spec = "file:" PB_DEPLOY_HUGE_FILE };
	plan->booted = is_booted(plan, request->root, &existing);
	if (plan->booted) {
		snprintf(plan->parameter, sizeof(plan->parameter), "%.24s%s%.64s",
			 existing.size_word, existing.size_word[0] ? " " : "", existing.count_word);
		return 0;
	}
	if (existing.by_node)
		return pb_fail(-EEXIST,
			       "%s places the %s pages by NUMA node; add %" PRIu64 " to the card's "
			       "node, reboot, and run this again",
			       existing.count_word, PB_SIZE(page), pages);

	/* Small huge pages come from the page allocator, whose first blocks are scattered. */
	if (page < GIB && pages > 1)
		pages += MAX(pages / 2, 16);
	plan->size = write_parameter(plan, request->root, &existing, pages) * page;
	if (existing.size_word[0])
		pb_deployment_remove(plan, existing.size_word);
	if (existing.count_word[0])
		pb_deployment_remove(plan, existing.count_word);
	return check_ram(plan, request->root) ?: check_one_piece(plan, request->memory_map);
}

static int check_dma_bits(const struct pb_deploy_request *request)
{
	const struct pb_memory_map *map = request->memory_map;
	const struct pb_regions *ram = map->firmware.count ? &map->firmware : &map->tree.ram;

	for (size_t i = 0; i < ram->count; i++)
		if (!pb_card_can_address(request, ram->at[i].end) &&
		    (ram == &map->tree.ram || !strcmp(ram->at[i].name, "System RAM")))
			return pb_fail(-ERANGE,
				       "the kernel may put huge pages beyond a %u-bit address; use "
				       "--dax, or leave --dma-bits out and map them with VFIO",
				       request->dma_bits);
	return 0;
}

int pb_deploy_huge(struct pb_deployment *plan, const struct pb_deploy_request *request)
{
	struct pb_huge_sizes sizes;
	int ret = check_dma_bits(request) ?: pb_huge_read_sizes(&sizes, request->root);

	if (ret)
		return ret;
	ret = pb_fail(-EOPNOTSUPP, "/sys/kernel/mm/hugepages lists no pool of huge pages; use a "
				   "kernel with CONFIG_HUGETLBFS");

	/* The fewer the pages, the likelier they are to be adjacent, so try the largest first. */
	for (size_t i = sizes.count; i-- && (ret == -EOPNOTSUPP || ret == -ENOMEM);) {
		size_t page = sizes.page[i];

		if (page == SMALLEST_PAGE ||
		    (page > SMALLEST_PAGE && page <= GIB && page / WASTE_MAX <= request->size))
			ret = plan_pages(plan, request, page, sizes.default_page);
	}
	return ret;
}
