/* SPDX-License-Identifier: MIT */
/* The kinds of memory on the machine: who may open each, and how it reaches a GPU. */
#include <grp.h>

#include "setup/setup.h"

#define SET(field, ...) snprintf((field), sizeof(field), __VA_ARGS__)

static int add(struct pb_machine *machine, const struct pb_offer *offer)
{
	struct pb_offer *offers =
		reallocarray(machine->offers, machine->offer_count + 1, sizeof(*offers));

	if (!offers)
		return pb_fail(-ENOMEM, "cannot allocate the list of memory; free some memory");
	machine->offers = offers;
	offers[machine->offer_count++] = *offer;
	return 0;
}

/* Whether the mode of a file gives anyone but root the @access, such as S_IROTH. */
static bool is_shared(const struct stat *file, mode_t access)
{
	return (file->st_mode & access) == access ||
	       (file->st_gid && (file->st_mode >> 3 & access) == access) ||
	       (file->st_uid && (file->st_mode >> 6 & access) == access);
}

/* The file is @prefix, and then the name of @offer. */
static void read_access(struct pb_offer *offer, const char *root, const char *prefix, mode_t access)
{
	const struct group *group;
	char path[PATH_MAX];
	struct stat node;

	offer->needs_root = pb_path(path, root, "%s%s", prefix, offer->name) || stat(path, &node) ||
			    !is_shared(&node, access);
	if (offer->needs_root || (node.st_mode & access) == access || !node.st_gid)
		return;
	group = getgrgid(node.st_gid);
	if (group)
		SET(offer->group, "%s", group->gr_name);
	else
		SET(offer->group, "%u", node.st_gid);
}

static int add_pages(struct pb_machine *machine, const char *root)
{
	struct pb_offer offer = { "anon", .spec = "anon:SIZE", .addresses_need_root = PB_YES,
				  .zero_copy = true };
	int ret = add(machine, &offer);

	offer.kind = "huge";
	for (size_t i = 0; !ret && i < machine->pool_count; i++) {
		const struct pb_pool_facts *facts = &machine->pools[i];

		offer.size = MAX(facts->pool.total, facts->pool.available) * facts->page;
		SET(offer.spec, "huge:SIZE,page=%s", PB_SIZE_SPEC(facts->page));
		ret = offer.size ? add(machine, &offer) : 0;
	}
	if (ret || !machine->deployed_size)
		return ret;

	offer.size = machine->deployed_size;
	SET(offer.spec, "file:" PB_DEPLOY_HUGE_FILE);
	read_access(&offer, root, PB_DEPLOY_HUGE_FILE, S_IROTH | S_IWOTH);
	return add(machine, &offer);
}

static int add_reservations(struct pb_machine *machine)
{
	struct pb_offer offer = { "reserved", .needs_root = true, .addresses_need_root = PB_YES };
	int ret = 0;

	for (struct pb_reservation found = { 0 };
	     !ret && pb_reservation_next(&machine->memory_map, &found);) {
		offer.size = found.size;
		SET(offer.spec, "%s", found.spec);
		ret = add(machine, &offer);
	}
	return ret;
}

static void describe_dax(struct pb_offer *offer, const char *root)
{
	char path[PATH_MAX];
	struct stat file;

	SET(offer->spec, "dax:/dev/%.31s", offer->name);
	read_access(offer, root, "/dev/", S_IROTH | S_IWOTH);
	if (!pb_path(path, root, PB_DAX_DEVICES "/%s/mapping0/start", offer->name) &&
	    !stat(path, &file) && is_shared(&file, S_IROTH))
		offer->addresses_need_root = PB_NO;
	offer->zero_copy = true;
}

static int add_pmem(struct pb_machine *machine, const char *root, const struct pb_pmem *pmem)
{
	struct pb_offer offer = { "dax", .size = pmem->size, .needs_root = true,
				  .addresses_need_root = PB_YES };

	SET(offer.name, "%s", pmem->name);
	if (!pmem->dax)
		offer.obstacle = "persistent memory that is a disk, and not yet device DAX";
	else if (!strcmp(pmem->driver, "kmem"))
		offer.obstacle = "which kmem has made System RAM";
	else if (!pmem->driver[0])
		offer.obstacle = "which has no driver";
	else
		describe_dax(&offer, root);

	if (!pmem->dax || pmem->soft)
		offer.kind = pmem->soft ? "soft-reserved" : "pmem";
	return add(machine, &offer);
}

static uint64_t count_unclaimed_soft(const struct pb_machine *machine)
{
	const struct pb_memory_map *map = &machine->memory_map;
	uint64_t size = 0;

	for (size_t i = 0; i < machine->pmem.count; i++)
		if (machine->pmem.at[i].dax && !machine->pmem.at[i].legacy)
			return 0;
	for (size_t i = 0; i < map->firmware.count; i++)
		if (!strcasecmp(map->firmware.at[i].name, "Soft Reserved"))
			size += map->firmware.at[i].end - map->firmware.at[i].start;
	for (size_t i = 0; i < map->cmdline.count && map->firmware.count; i++)
		if (map->cmdline.items[i].to == PB_E820_SOFT_RESERVED)
			size += map->cmdline.items[i].end - map->cmdline.items[i].start;
	return size;
}

/* Add the memory for which no driver has made a device yet. */
static int add_unclaimed(struct pb_machine *machine)
{
	const struct pb_cmdline *cmdline = &machine->memory_map.cmdline;
	struct pb_offer offer = { "pmem", "persistent memory whose driver is not loaded",
				  .needs_root = true, .addresses_need_root = PB_YES };
	int ret = 0;

	for (size_t i = 0; !ret && i < cmdline->count; i++) {
		offer.size = cmdline->items[i].end - cmdline->items[i].start;
		if (pb_is_unclaimed_pmem(machine, &cmdline->items[i]))
			ret = add(machine, &offer);
	}

	offer.kind = "soft-reserved";
	offer.obstacle = "soft-reserved memory whose driver is not loaded";
	offer.size = machine->unclaimed_soft = count_unclaimed_soft(machine);
	return ret || !offer.size ? ret : add(machine, &offer);
}

/* The heaps make PFN mappings, which CUDA does not register as pageable memory. */
static int add_heaps(struct pb_machine *machine, const char *root)
{
	struct pb_dma_heap *heaps;
	size_t count;
	int ret = pb_dma_heap_list(&heaps, &count, root);

	for (size_t i = 0; !ret && i < count; i++) {
		struct pb_offer offer = { .kind = "dmaheap" };
		bool cma = &heaps[i] == pb_dma_heap_find(heaps, count, root, "cma");

		SET(offer.name, "%s", heaps[i].name);
		SET(offer.spec, "dmaheap:%s,size=SIZE", cma ? "cma" : heaps[i].name);
		read_access(&offer, root, PB_DMA_HEAPS "/", S_IROTH);
		ret = add(machine, &offer);
	}
	free(heaps);
	return ret;
}

int pb_machine_read_offers(struct pb_machine *machine, const char *root)
{
	int ret = add_pages(machine, root) ?: add_reservations(machine);

	ret = ret ?: pb_pmem_read(&machine->pmem, root);
	for (size_t i = 0; !ret && i < machine->pmem.count; i++)
		ret = add_pmem(machine, root, &machine->pmem.at[i]);
	return ret ?: add_unclaimed(machine) ?: add_heaps(machine, root);
}
