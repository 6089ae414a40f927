/* SPDX-License-Identifier: MIT */
/* Choosing the memmap=SIZE!ADDRESS that becomes a DAX device. */
#include "setup/setup.h"

#define METADATA (2 * MIB)	/* the info block, padded to the device's alignment */
#define REGION_ALIGN (16 * MIB) /* the default that ndctl holds a region to */
#define STRUCT_PAGE 64		/* with --map=mem, Linux's own RAM holds one for each page */

enum pb_answer pb_dax_is_built(const char *root)
{
	static const char *const drivers[] = { "/nd_e820.ko", "/dax_pmem.ko", "/device_dax.ko" };
	PB_AUTO_FREE char *loadable = NULL;
	PB_AUTO_FREE char *builtin = NULL;
	char release[72];

	if (pb_read_line(release, sizeof(release), root, "/proc/sys/kernel/osrelease") ||
	    pb_read_file(&loadable, NULL, root, "/lib/modules/%s/modules.dep", release) ||
	    pb_read_file(&builtin, NULL, root, "/lib/modules/%s/modules.builtin", release))
		return PB_UNKNOWN;
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (!strstr(loadable, drivers[i]) && !strstr(builtin, drivers[i]))
			return PB_NO;
	return PB_YES;
}

static void set_range(struct pb_deployment *plan, uint64_t address, uint64_t size)
{
	plan->address = address;
	plan->size = size;
	plan->usable = pb_round_down(size, METADATA) - METADATA;
	strcpy(plan->spec, "dax:/dev/" PB_DEPLOY_DAX_LINK);
}

static bool is_mounted(const struct pb_memory_map *map, const struct pb_mem_item *item)
{
	const struct pb_pmem *pmem = pb_pmem_find(&map->pmem, item->start, item->end);

	return pmem && pmem->mounted;
}

/* Whether @item is persistent memory that would do, and that no file system is using. */
static bool is_reusable(const struct pb_deploy_request *request, const struct pb_mem_item *item)
{
	return item->to == PB_E820_PRAM && !(item->start % METADATA) &&
	       item->end - item->start >= pb_round_up(request->size, METADATA) + METADATA &&
	       pb_card_can_address(request, item->end) && !is_mounted(request->memory_map, item);
}

static int place(struct pb_deployment *plan, const struct pb_deploy_request *request)
{
	uint64_t size = pb_round_up(request->size + METADATA, REGION_ALIGN);
	uint64_t struct_pages = size / pb_page_size() * STRUCT_PAGE;
	struct pb_memory_map map = pb_plan_begin(plan, request, size, PB_E820_PRAM);
	uint64_t ram = pb_cmdline_ram(&map), taken = pb_boot_allocations(&map.cmdline, ram).cost;
	struct pb_proposal proposal;
	int ret = pb_propose(&map, size, request->dma_bits, &proposal);

	if (!ret && proposal.address % REGION_ALIGN)
		ret = pb_propose(&map, size + REGION_ALIGN, request->dma_bits, &proposal);
	if (ret)
		return pb_fail(ret, "a DAX device of %s needs up to %s more, and %s",
			       PB_SIZE(request->size), PB_SIZE(METADATA + 2 * REGION_ALIGN),
			       physbuf_error());
	if (size + struct_pages + taken + PB_RAM_TO_LEAVE > ram)
		return pb_fail(-ENOMEM,
			       "a DAX device of %s needs %s of Linux's own RAM to describe its "
			       "pages, which would leave too little",
			       PB_SIZE(request->size), PB_SIZE(struct_pages));

	set_range(plan, pb_round_up(proposal.address, REGION_ALIGN), size);
	pb_plan_add_range(plan, request->boot, &map, '!');
	return 0;
}

/* The largest device below the request, in whole MiB, that place() accepts; or 0. */
static uint64_t largest_device(struct pb_deploy_request request)
{
	uint64_t fits = 0, fails = pb_round_up(request.size, MIB);
	PB_KEEP_ERROR();

	while (fails - fits > MIB) {
		request.size = pb_round_down(fits + (fails - fits) / 2, MIB);
		if (place(&(struct pb_deployment){ 0 }, &request))
			fails = request.size;
		else
			fits = request.size;
	}
	return fits;
}

static int fail_too_large(const struct pb_deploy_request *request)
{
	uint64_t largest = largest_device(*request);
	struct pb_reservation found = { 0 };

	/* Only the user knows whether a card still writes to a reservation. */
	if (pb_reservation_next(request->memory_map, &found) && found.item)
		pb_append_message("; if nothing uses %s, remove it and reboot to make space",
				  found.item->text);
	if (!largest)
		return pb_fail(-ENOMEM, "%s; use huge: memory", physbuf_error());
	return pb_fail(-ENOMEM, "%s; ask for %s or less, or use huge: memory", physbuf_error(),
		       PB_SIZE_SPEC(largest));
}

int pb_deploy_dax(struct pb_deployment *plan, const struct pb_deploy_request *request)
{
	const struct pb_memory_map *map = request->memory_map;
	int ret = pb_check_has_memmap(map);

	if (ret)
		return ret;
	if (pb_dax_is_built(request->boot->root) == PB_NO)
		return pb_fail(-EOPNOTSUPP, "this kernel lacks one of the drivers " PB_DAX_MODULES
					    "; install the "
					    "package with its extra modules, or use --huge");

	for (size_t i = 0; i < map->cmdline.count && !pb_check_cmdline(NULL, map); i++) {
		const struct pb_mem_item *item = &map->cmdline.items[i];

		if (is_reusable(request, item)) {
			*plan = (struct pb_deployment){ item->text, "", .booted = true };
			set_range(plan, item->start, item->end - item->start);
			return 0;
		}
	}
	ret = place(plan, request);
	return pb_boot_check(request->boot) ?: ret == -ENOMEM ? fail_too_large(request) : ret;
}
