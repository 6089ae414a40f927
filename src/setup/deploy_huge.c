/* SPDX-License-Identifier: MIT */
/* Choosing the page size, and the hugepages= that leaves a run of adjacent pages after boot. */
#include "setup/setup.h"

#define SMALLEST_PAGE (2 * MIB)
#define WASTE_MAX 8 /* a page may be this many times the size, as with the contiguous option */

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
static int check_blocks(const struct pb_deployment *plan, const struct pb_memory_map *map,
			uint64_t existing)
{
	struct pb_memory_map space = *map;
	uint64_t pages = plan->usable / plan->page;
	struct pb_proposal proposal;
	bool fits = true;

	if (!map->firmware.count)
		return 0;
	/* The run may consist of any pages of its own pool. */
	if (plan->page == GIB) {
		fits = existing + pages <= pb_count_gigantic(map, 0, 0);
		space.cmdline.text = NULL;
	}
	if (fits && (pages == 1 || !pb_propose(&space, plan->usable + plan->page, 0, &proposal)))
		return 0;
	return pb_fail(
		-ENOMEM,
		"no block of RAM has space for %s of adjacent %s pages; ask for less, or use "
		"--dax, which can take the top of RAM too",
		PB_SIZE(plan->usable), PB_SIZE(plan->page));
}

/* Whether the pool has the pages, counting those of an earlier set-up. */
static bool has_pages(const struct pb_deployment *plan, const char *root, uint64_t available)
{
	char path[PATH_MAX];
	struct stat file;
	uint64_t ours = 0;

	if (!pb_path(path, root, PB_DEPLOY_HUGE_FILE) && !stat(path, &file) &&
	    (uint64_t)file.st_blksize == plan->page)
		ours = (uint64_t)file.st_size;
	return available * plan->page + ours >= plan->usable;
}

struct remover {
	struct pb_boot *boot;
	const char *words;
};

static void remove_pool_word(void *data, const char *name, const char *value)
{
	struct remover *remover = data;
	const char *word = pb_boot_format(remover->boot, "%s=%s", name, value);

	if (pb_is_listed(name, "hugepagesz hugepages") && !pb_is_listed(word, remover->words))
		remover->words = pb_boot_join(remover->boot, remover->words, word);
}

/* Pools can share a word, and a count depends on the words before it, so all are written anew. */
static void replace_pools(struct pb_deployment *plan, struct pb_boot *boot,
			  const struct pb_boot_entry *entries)
{
	struct remover remover = { boot, "" };

	plan->parameter = pb_boot_join(boot, pb_boot_other_pools(boot, entries, plan->parameter),
				       plan->parameter);
	for (; entries; entries = entries->next)
		pb_cmdline_for_each(entries->cmdline, remove_pool_word, &remover);
	plan->remove = remover.words;
}

/* Add the pages of @plan to the @count that the running kernel has, or to a larger pending pool. */
static int grow_pool(struct pb_deployment *plan, const struct pb_deploy_request *request,
		     uint64_t count)
{
	struct pb_boot *boot = request->boot;
	const struct pb_boot_entry *entries = boot->entries,
				   running = { .cmdline = entries->cmdline };
	uint64_t pages = plan->usable / plan->page;
	char value[PB_HUGE_VALUE_MAX];
	struct pb_boot_pool pool;

	/* Small huge pages come from the page allocator, whose first blocks are scattered. */
	if (plan->page < GIB && pages > 1)
		pages += MAX(pages / 2, 16);

	/* A pending pool with this value is the same proposal, which has been applied. */
	pb_huge_boot_value(value, boot->root, -1, count, pages);
	if (!strcmp(pb_boot_largest_pool(entries, plan->page).value, value))
		entries = &running;
	pool = pb_boot_largest_pool(entries, plan->page);
	if (pool.by_node)
		return pb_fail(-EEXIST,
			       "hugepages=%s places the %s pages by NUMA node; add %" PRIu64
			       " to the card's node, reboot, and run this again",
			       pool.value, PB_SIZE(plan->page), pages);

	count = MAX(count, pool.count);
	plan->size = pb_huge_boot_value(value, boot->root, -1, count, pages) * plan->page;
	plan->parameter = pb_boot_pool_words(boot, plan->page, value);
	plan->pool_pages = strchr(value, ':') ? 0 : count + plan->size / plan->page;
	if (pool.named || *pool.value)
		replace_pools(plan, boot, entries);
	return check_ram(plan, boot->root) ?: check_blocks(plan, request->memory_map, count);
}

static int plan_pages(struct pb_deployment *plan, const struct pb_deploy_request *request,
		      size_t page, bool is_default)
{
	struct pb_boot *boot = request->boot;
	struct pb_boot_pool booted = pb_boot_pool(request->memory_map->cmdline.text, page);
	uint64_t size = pb_round_up(request->size, page), count = booted.count;
	struct pb_huge_pool pool;
	int ret = pb_huge_read_pool(&pool, boot->root, page, -1);

	if (ret)
		return ret;
	*plan = (struct pb_deployment){ .remove = "",
					.page = page,
					.size = size,
					.usable = size,
					.spec = "file:" PB_DEPLOY_HUGE_FILE };

	/* vm.nr_hugepages may set the default pool at each boot. The set-up undoes a decrease. */
	if (is_default && pool.total > count)
		count = pool.total;
	else if (is_default && !booted.by_node)
		pool.available += count - pool.total;
	if (booted.count * page < size || !has_pages(plan, boot->root, pool.available))
		return grow_pool(plan, request, count);

	plan->booted = true;
	plan->pool_pages = booted.by_node ? 0 : booted.count;
	plan->parameter = booted.named ? pb_boot_pool_words(boot, page, booted.value) :
					 pb_boot_format(boot, "hugepages=%s", booted.value);
	return 0;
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
	int ret = pb_boot_check(request->boot) ?: check_dma_bits(request);

	ret = ret ?: pb_huge_read_sizes(&sizes, request->boot->root);
	if (ret)
		return ret;
	ret = pb_fail(-EOPNOTSUPP, "/sys/kernel/mm/hugepages lists no pool of huge pages; use a "
				   "kernel with CONFIG_HUGETLBFS");

	/* The fewer the pages, the likelier they are to be adjacent, so try the largest first. */
	for (size_t i = sizes.count; i-- && (ret == -EOPNOTSUPP || ret == -ENOMEM);) {
		size_t page = sizes.page[i];

		if (page == SMALLEST_PAGE ||
		    (page > SMALLEST_PAGE && page <= GIB && page / WASTE_MAX <= request->size))
			ret = plan_pages(plan, request, page, page == sizes.default_page);
	}
	return pb_boot_check(request->boot) ?: ret;
}
