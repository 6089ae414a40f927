/* SPDX-License-Identifier: MIT */
#include "source/reserved/range_check.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/size.h"
#include "source/reserved/devmem.h"
#include "source/reserved/reservation.h"

/* Unlike "%#x", this writes 0 as 0x0. */
#define HEX "0x%" PRIx64

#define add(format, ...) pb_set_message("%s" format, physbuf_error(), ##__VA_ARGS__)

static void add_region(const struct pb_region *region)
{
	add("\"%s\" at " HEX "-" HEX, region->name, region->start, region->end - 1);
}

static void add_padding(const struct pb_region *padding)
{
	add_region(padding);
	add(" is marked busy, to pad the end of RAM to a multiple of 64 MiB");
}

/* A user who strays into RAM should hear of the kernel image, wherever in the range it is. */
static const struct pb_region *first_tenant(const struct pb_memory_map *memory_map,
					    uint64_t address, uint64_t end)
{
	for (size_t i = 0; i < memory_map->iomem.count; i++) {
		const struct pb_region *entry = &memory_map->iomem.at[i];

		if (entry->depth && entry->start < end && entry->end > address)
			return entry;
	}
	return NULL;
}

static void add_system_ram(const struct pb_memory_map *memory_map, const struct pb_spot *spot,
			   uint64_t address, uint64_t end)
{
	const struct pb_region *tenant = spot->inner;

	if (spot->region && (!tenant || tenant == spot->region))
		tenant = first_tenant(memory_map, address, MIN(end, spot->region->end));

	add("System RAM");
	if (spot->region)
		add(" (" HEX "-" HEX ")", spot->region->start, spot->region->end - 1);
	if (tenant && tenant != spot->region) {
		add(", which holds ");
		add_region(tenant);
	}
	if (spot->item)
		add(": the kernel took it back from %s", spot->item->text);
	if (spot->node && spot->node->reusable)
		add(": the node %s is reusable, so other programs' pages are in it",
		    spot->node->name);
}

static void add_doubt(const struct pb_memory_map *memory_map, const struct pb_spot *spot)
{
	if (spot->use == PB_USE_WITHHELD) {
		add("kept by the firmware as ");
		add_region(spot->region);
		add(", and may be its own or no RAM at all");
	} else if (spot->use == PB_USE_OTHER_NODE) {
		add("in the device-tree node %s, which the spec does not name", spot->node->name);
	} else if (spot->use == PB_USE_POOL) {
		add("in the device-tree node %s, a \"%s\" that a driver may be using",
		    spot->node->name, spot->node->compatible);
	} else if (memory_map->tree.present) {
		add("in no device-tree reservation, so nothing shows that it is spare RAM");
	} else {
		add("not shown to be RAM, as /sys/firmware/memmap is missing");
	}
}

static int refuse(const struct pb_memory_map *memory_map, const struct pb_range_request *claim,
		  const struct pb_spot *spot, uint64_t address)
{
	struct pb_spot first;
	int error = -EBUSY;

	pb_set_message("cannot use %s at " HEX ": " HEX " is ", PB_SIZE(claim->size),
		       claim->address, address);
	switch (spot->use) {
	case PB_USE_UNCONFIRMED:
		add("set aside, but /proc/iomem hides its addresses from this process, so the "
		    "kernel may yet be using it; run with CAP_SYS_ADMIN, outside any user "
		    "namespace, or add force to go by the boot settings alone");
		return -EPERM;
	case PB_USE_SYSTEM_RAM:
		add_system_ram(memory_map, spot, address, claim->address + claim->size);
		break;
	case PB_USE_LOW:
		add("in the first megabyte, which is System RAM and ROM that the firmware uses");
		break;
	case PB_USE_FIRMWARE:
		add("kept by the firmware as ");
		add_region(spot->region);
		break;
	case PB_USE_CLAIMED:
		add("taken by a device, a driver or the firmware, as ");
		add_region(spot->region);
		break;
	case PB_USE_HOLE:
		add("a hole, with no RAM behind it");
		if (spot->item)
			add(" in spite of %s", spot->item->text);
		if (spot->region) {
			add(", in the window ");
			add_region(spot->region);
		}
		error = -ENXIO;
		break;
	default:
		add_doubt(memory_map, spot);
		add(" (add force if you know that it is yours)");
		error = -EPERM;
	}

	first = pb_memory_map_lookup(memory_map, claim->address, claim->node);
	if (first.use == PB_USE_PADDING) {
		add(", and ");
		add_padding(first.region);
	}
	return pb_reservation_offer(memory_map, claim->address, claim->size, error);
}

/* Find the first spot of @claim's pages whose use is from @least to @most. */
static bool find_use(const struct pb_memory_map *memory_map, const struct pb_range_request *claim,
		     enum pb_use least, enum pb_use most, struct pb_spot *spot, uint64_t *address)
{
	uint64_t end = pb_round_up(claim->address + claim->size, pb_page_size());

	*address = pb_round_down(claim->address, pb_page_size());
	for (; *address < end; *address = spot->until) {
		*spot = pb_memory_map_lookup(memory_map, *address, claim->node);
		if (spot->use >= least && spot->use <= most)
			return true;
	}
	return false;
}

int pb_range_request_check(const struct pb_memory_map *memory_map,
			   const struct pb_range_request *claim, bool *proven)
{
	struct pb_spot spot;
	uint64_t address;

	if (!claim->size || claim->size > PB_SIZE_MAX || claim->address > INT64_MAX - PB_SIZE_MAX)
		return pb_fail(-EINVAL, "%s at " HEX " is not a range of physical memory",
			       PB_SIZE(claim->size), claim->address);

	/* What is certain comes first, so that force is never offered where it would not help. */
	if (find_use(memory_map, claim, PB_USE_SYSTEM_RAM, PB_USE_HOLE, &spot, &address))
		return refuse(memory_map, claim, &spot, address);
	*proven = !find_use(memory_map, claim, PB_USE_UNCONFIRMED, PB_USE_POOL, &spot, &address);
	return *proven || claim->force ? 0 : refuse(memory_map, claim, &spot, address);
}

int pb_claim_refused(const struct pb_memory_map *memory_map, const struct pb_range_request *claim)
{
	struct pb_spot spot = pb_memory_map_lookup(memory_map, claim->address, claim->node),
		       padding;
	uint64_t address;

	pb_set_message("the kernel will not map %s at " HEX ": ", PB_SIZE(claim->size),
		       claim->address);
	if (find_use(memory_map, claim, PB_USE_PADDING, PB_USE_PADDING, &padding, &address)) {
		add_padding(padding.region);
		return pb_reservation_offer(memory_map, claim->address, claim->size, -EPERM);
	}

	if (spot.node && !spot.node->no_map)
		add("it counts the node %s as its own RAM; add no-map to the node",
		    spot.node->name);
	else if (spot.item && pb_e820_is_busy(spot.item->to))
		add("%s makes it \"%s\", which is marked busy; reserve it as memmap=SIZE$ADDRESS",
		    spot.item->text, pb_e820_name(spot.item->to));
	else
		add("it counts part of that as RAM or as a driver's; look it up in /proc/iomem as "
		    "root, and reserve memory with the line that \"physbuf reserve SIZE\" prints");
	return -EPERM;
}

int pb_range_check(const char *root, uint64_t address, uint64_t size, bool force)
{
	struct pb_range_request claim = { .address = address, .size = size, .force = force };
	struct pb_memory_map memory_map;
	bool proven;
	int ret;

	ret = pb_memory_map_read(&memory_map, root);
	if (ret)
		return ret;
	ret = pb_range_request_check(&memory_map, &claim, &proven);
	pb_memory_map_free(&memory_map);
	return ret;
}
