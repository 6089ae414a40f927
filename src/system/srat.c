/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#define SRAT "/sys/firmware/acpi/tables/SRAT"
#define SRAT_HEADER 48
#define SRAT_MEMORY 1
#define SRAT_ENABLED 1

struct srat_memory {
	uint8_t type, length;
	uint32_t domain;
	uint16_t reserved1;
	uint64_t address, size;
	uint32_t reserved2, flags;
	uint64_t reserved3;
} __attribute__((packed));

int pb_srat_parse(struct pb_regions *regions, const void *table, size_t size)
{
	struct srat_memory entry;
	char domain[16];
	int ret = 0;

	for (size_t at = SRAT_HEADER; !ret && at + sizeof(entry) <= size; at += entry.length) {
		memcpy(&entry, (const char *)table + at, sizeof(entry));
		if (!entry.length)
			break;
		if (entry.type != SRAT_MEMORY || !(entry.flags & SRAT_ENABLED))
			continue;
		snprintf(domain, sizeof(domain), "%" PRIu32, entry.domain);
		ret = pb_regions_add(regions, entry.address,
				     entry.address + MIN(entry.size, ~entry.address), domain);
	}
	return ret;
}

/* The domain that holds all of [@address, @end), or NULL. */
static const char *domain_of(const struct pb_regions *srat, uint64_t address, uint64_t end)
{
	const char *domain = NULL;

	while (address < end) {
		uint64_t until = end;
		const struct pb_region *entry = pb_regions_find(srat, address, &until);

		if (!entry || (domain && strcmp(domain, entry->name) != 0))
			return NULL;
		domain = entry->name;
		address = until;
	}
	return domain;
}

static int node_of_block(const char *root, uint64_t block)
{
	PB_DIR dir = pb_dir_open(root, "/sys/devices/system/memory/memory%" PRIu64, block);

	while (pb_dir_next(&dir))
		if (pb_scan_word(&dir.name, "node"))
			return (int)strtol(dir.name, NULL, 10);
	return -1;
}

/* Node numbers need not match proximity domains, so look up a memory block in this domain. */
static int node_of_domain(const char *root, const struct pb_regions *srat, const char *domain)
{
	uint64_t size;
	char text[32];
	int node = -1;

	if (pb_read_line(text, sizeof(text), root, "/sys/devices/system/memory/block_size_bytes"))
		return -1;
	size = strtoull(text, NULL, 16);

	for (size_t i = 0; size && i < srat->count; i++) {
		const struct pb_region *entry = &srat->at[i];

		if (strcmp(entry->name, domain) != 0)
			continue;
		for (uint64_t block = pb_div_up(entry->start, size);
		     node < 0 && block < entry->end / size; block++)
			node = node_of_block(root, block);
	}
	return node;
}

int pb_node_of_range(const char *root, uint64_t address, uint64_t size)
{
	struct pb_regions srat = { 0 };
	const char *domain = NULL;
	char nodes[8], *table;
	size_t length;
	int node;

	if (!pb_exists(root, SRAT)) {
		if (pb_read_line(nodes, sizeof(nodes), root, PB_NODES "/possible"))
			return -1;
		return strcmp(nodes, "0") != 0 ? -1 : 0;
	}

	if (pb_read_file(&table, &length, root, SRAT))
		return -1;
	if (!pb_srat_parse(&srat, table, length))
		domain = domain_of(&srat, address, address + size);
	node = domain ? node_of_domain(root, &srat, domain) : -1;
	pb_regions_free(&srat);
	free(table);
	return node;
}
