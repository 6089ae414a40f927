/* SPDX-License-Identifier: MIT */
#include "source/reserved/reserved.h"

/* Unlike "%#x", this writes 0 as 0x0. */
#define HEX "0x%" PRIx64

static void add_region(const struct pb_region *entry)
{
	pb_append_message("\"%s\" at " HEX "-" HEX, entry->name, entry->start, entry->end - 1);
}

static void add_padding(const struct pb_region *padding)
{
	add_region(padding);
	pb_append_message(" is marked busy, to pad the end of RAM to a multiple of 64 MiB");
}

/* Find the first nested /proc/iomem entry in a range, so that a message names the kernel image. */
static const struct pb_region *first_nested(const struct pb_memory_map *map, uint64_t address,
					    uint64_t end)
{
	for (size_t i = 0; i < map->iomem.count; i++) {
		const struct pb_region *entry = &map->iomem.at[i];

		if (entry->depth && entry->start < end && entry->end > address)
			return entry;
	}
	return NULL;
}

static void add_system_ram(const struct pb_memory_map *map, const struct pb_region_info *region,
			   uint64_t address, uint64_t end)
{
	const struct pb_region *nested = region->inner;

	if (region->entry && (!nested || nested == region->entry))
		nested = first_nested(map, address, MIN(end, region->entry->end));

	pb_append_message("System RAM");
	if (region->entry)
		pb_append_message(" (" HEX "-" HEX ")", region->entry->start,
				  region->entry->end - 1);
	if (nested && nested != region->entry) {
		pb_append_message(", which holds ");
		add_region(nested);
	}
	if (region->item)
		pb_append_message(": the kernel took it back from %s", region->item->text);
}

static void add_uncertainty(const struct pb_memory_map *map, const struct pb_region_info *region)
{
	if (region->state == PB_REGION_FIRMWARE_RESERVED) {
		pb_append_message("kept by the firmware as ");
		add_region(region->entry);
		pb_append_message(", and may be its own or no RAM at all");
	} else if (region->state == PB_REGION_OTHER_NODE) {
		pb_append_message("in the device-tree node %s, which the spec does not name",
				  region->node->name);
	} else if (region->state == PB_REGION_DRIVER_POOL) {
		pb_append_message("in a pool of the device tree");
	} else if (region->node) {
		pb_append_message("in the device-tree node %s, but no map shows that the kernel "
				  "has reserved it",
				  region->node->name);
	} else if (map->tree.present) {
		pb_append_message(
			"in no device-tree reservation, so nothing shows that it is unused RAM");
	} else {
		pb_append_message("not shown to be RAM, as /sys/firmware/memmap is missing");
	}
}

static int reject(const struct pb_memory_map *map, const struct pb_range_request *request,
		  const struct pb_region_info *region, uint64_t address)
{
	struct pb_region_info first;
	int error = -EBUSY;

	pb_set_message("cannot use %s at " HEX ": " HEX " is ", PB_SIZE(request->size),
		       request->address, address);
	switch (region->state) {
	case PB_REGION_UNCONFIRMED:
		if (map->iomem.count)
			return pb_fail(
				-EPERM,
				"%sreserved at boot, but ramoops keeps the kernel's crash log "
				"in a range that only root can see; run as root, or add force "
				"if this is not that range",
				physbuf_error());
		pb_append_message(
			"reserved at boot, but /proc/iomem hides its addresses from this "
			"process, so the kernel may be using it; run with CAP_SYS_ADMIN, outside "
			"any user namespace, or add force to rely on the boot settings alone");
		return -EPERM;
	case PB_REGION_SYSTEM_RAM:
		add_system_ram(map, region, address, request->address + request->size);
		break;
	case PB_REGION_LOW_MEMORY:
		pb_append_message("in the first megabyte, which is System RAM and "
				  "ROM that the firmware uses");
		break;
	case PB_REGION_FIRMWARE:
		pb_append_message("kept by the firmware as ");
		add_region(region->entry);
		break;
	case PB_REGION_BUSY:
		pb_append_message("taken by a device, a driver or the firmware, as ");
		add_region(region->entry);
		break;
	case PB_REGION_HOLE:
		pb_append_message("a hole, with no RAM behind it");
		if (region->item)
			pb_append_message(" in spite of %s", region->item->text);
		if (region->entry) {
			pb_append_message(", in the window ");
			add_region(region->entry);
		}
		error = -ENXIO;
		break;
	default:
		add_uncertainty(map, region);
		pb_append_message(" (add force if you know that it is yours)");
		error = -EPERM;
	}

	first = pb_memory_map_lookup(map, request->address, request->node);
	if (first.state == PB_REGION_PADDING) {
		pb_append_message(", and ");
		add_padding(first.entry);
	}
	if (address != pb_round_down(request->address, pb_page_size()))
		pb_nodes_add_faults(map, &address);
	return pb_reservation_suggest(map, request->address, request->size, error);
}

/* Find the first region in the pages of @request whose state is from @least to @most. */
static bool find_state(const struct pb_memory_map *map, const struct pb_range_request *request,
		       enum pb_region_state least, enum pb_region_state most,
		       struct pb_region_info *region, uint64_t *address)
{
	uint64_t end = pb_round_up(request->address + request->size, pb_page_size());

	*address = pb_round_down(request->address, pb_page_size());
	for (; *address < end; *address = region->until) {
		*region = pb_memory_map_lookup(map, *address, request->node);
		if (region->state >= least && region->state <= most)
			return true;
	}
	return false;
}

int pb_range_request_check(const struct pb_memory_map *map, const struct pb_range_request *request)
{
	struct pb_region_info region;
	uint64_t address;

	if (!request->size || request->size > PB_RANGE_MAX ||
	    request->address > INT64_MAX - PB_RANGE_MAX)
		return pb_fail(-EINVAL, "%s at " HEX " is not a range of physical memory",
			       PB_SIZE(request->size), request->address);

	/* Report definite conflicts first, so that force is suggested only where it helps. */
	if (find_state(map, request, PB_REGION_SYSTEM_RAM, PB_REGION_HOLE, &region, &address))
		return reject(map, request, &region, address);
	if (!find_state(map, request, PB_REGION_UNCONFIRMED, PB_REGION_DRIVER_POOL, &region,
			&address))
		return 0;
	return request->force ? 1 : reject(map, request, &region, address);
}

int pb_range_mmap_error(const struct pb_memory_map *map, const struct pb_range_request *request)
{
	struct pb_region_info region = pb_memory_map_lookup(map, request->address, request->node),
			      padding;
	uint64_t address;

	pb_set_message("the kernel will not map %s at " HEX ": ", PB_SIZE(request->size),
		       request->address);
	if (find_state(map, request, PB_REGION_PADDING, PB_REGION_PADDING, &padding, &address)) {
		add_padding(padding.entry);
		return pb_reservation_suggest(map, request->address, request->size, -EPERM);
	}

	if (region.node && !region.node->no_map)
		pb_append_message("it counts the node %s as its own RAM; add no-map to the node",
				  region.node->name);
	else if (region.item && pb_e820_is_busy(region.item->to))
		pb_append_message("%s makes it \"%s\", which is marked busy; reserve it "
				  "as memmap=SIZE$ADDRESS",
				  region.item->text, pb_e820_name(region.item->to));
	else
		pb_append_message("it counts part of that as RAM or as a driver's; look it "
				  "up in /proc/iomem as root, and reserve memory with the "
				  "parameter that \"physbuf reserve SIZE\" prints");
	return -EPERM;
}

int pb_range_check(const char *root, uint64_t address, uint64_t size, bool force)
{
	struct pb_range_request request = { .address = address, .size = size, .force = force };
	struct pb_memory_map map;
	int ret = pb_memory_map_read(&map, root);

	if (ret)
		return ret;
	ret = pb_range_request_check(&map, &request);
	pb_memory_map_free(&map);
	return ret;
}
