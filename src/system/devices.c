/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#define SYNC_MODE_TYPE 3
#define SYNC_MODE_ALWAYS 4

#ifdef __x86_64__
#define ALWAYS_COHERENT true
#else
#define ALWAYS_COHERENT false
#endif

int pb_dax_read(struct pb_dax *dax, const char *root, const char *sysfs)
{
	uint64_t node;
	int ret;

	ret = pb_read_u64(&dax->size, root, "%s/size", sysfs);
	ret = ret ?: pb_read_u64(&dax->align, root, "%s/align", sysfs);
	if (ret)
		return ret;
	if (!pb_is_power_of_two(dax->align))
		return pb_fail(-EINVAL, "%s/align holds %" PRIu64 ", which is not a power of two",
			       sysfs, dax->align);

	dax->node = -1;
	if (!pb_read_u64(&node, root, "%s/numa_node", sysfs) && node <= INT_MAX)
		dax->node = (int)node;

	dax->driver[0] = '\0';
	return pb_optional(
		pb_read_link(dax->driver, sizeof(dax->driver), root, "%s/driver", sysfs));
}

static int read_dax_range(struct pb_file_range *range, const char *root, const char *sysfs,
			  const char *name)
{
	uint64_t start, end, page;
	int ret;

	ret = pb_read_u64(&start, root, "%s/%s/start", sysfs, name);
	ret = ret ?: pb_read_u64(&end, root, "%s/%s/end", sysfs, name);
	ret = ret ?: pb_read_u64(&page, root, "%s/%s/page_offset", sysfs, name);
	if (ret)
		return ret;
	if (!start || end < start)
		return pb_fail(-EINVAL, "%s/%s is not a range of addresses", sysfs, name);

	*range = (struct pb_file_range){ page * pb_page_size(), { start, end - start + 1 } };
	return 0;
}

/* The numbers in "mappingN" have gaps once a device has been resized. */
static int read_dax_mappings(struct pb_file_range **ranges, size_t *count, const char *root,
			     const char *sysfs)
{
	PB_DIR dir = pb_dir_open(root, "%s", sysfs);

	while (pb_dir_next(&dir)) {
		const char *name = dir.name;
		struct pb_file_range *grown;

		if (!pb_scan_word(&name, "mapping") || !isdigit((unsigned char)*name))
			continue;
		grown = reallocarray(*ranges, *count + 1, sizeof(*grown));
		if (!grown)
			return pb_fail(-ENOMEM, "out of memory while reading %s", sysfs);
		*ranges = grown;
		dir.error = read_dax_range(&grown[(*count)++], root, sysfs, dir.name);
	}
	return dir.error || *count ? dir.error : pb_fail(-ENODATA, "%s lists no ranges", sysfs);
}

int pb_dax_read_ranges(struct pb_file_range **ranges, size_t *count, const char *root,
		       const char *sysfs)
{
	int ret;

	*ranges = NULL;
	*count = 0;
	ret = read_dax_mappings(ranges, count, root, sysfs);
	if (ret) {
		free(*ranges);
		*ranges = NULL;
		*count = 0;
	}
	return ret;
}

int pb_uio_read_map(struct pb_uio_map *map, const char *root, const char *sysfs, uint64_t index)
{
	char directory[PATH_MAX];
	int ret = pb_path(directory, sysfs, "/maps/map%" PRIu64, index);

	ret = ret ?: pb_read_u64(&map->address, root, "%s/addr", directory);
	ret = ret ?: pb_read_u64(&map->size, root, "%s/size", directory);
	ret = ret ?: pb_read_u64(&map->offset, root, "%s/offset", directory);
	if (!ret && map->offset >= map->size)
		return pb_fail(-EINVAL, "%s is empty; check its driver", directory);
	return ret;
}

/* Whether a bus above the device-tree node at @path shifts DMA addresses. Truncates @path. */
static bool has_dma_ranges(char *path)
{
	for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
		PB_AUTO_FREE char *ranges = NULL;
		size_t size = 0;

		if (pb_optional(pb_read_file(&ranges, &size, path, "/dma-ranges")) || size)
			return true;
	}
	return false;
}

/* The device or one above it, such as a PCI host bridge, may have a device-tree node. */
static bool is_behind_offset(char *device)
{
	char link[PATH_MAX], node[PATH_MAX], *slash;

	while ((slash = strrchr(device, '/'))) {
		if (pb_path(link, device, "/of_node"))
			return true;
		if (realpath(link, node))
			return has_dma_ranges(node);
		if (errno != ENOENT)
			return true;
		*slash = '\0';
	}
	return false;
}

/* Find the buffer's device. If something cannot be read, assume that addresses are translated. */
static void read_dma_device(struct pb_udmabuf *buffer, const char *root, const char *sysfs)
{
	char link[PATH_MAX], device[PATH_MAX], type[16];
	int ret;

	if (pb_path(link, root, "%s/device", sysfs))
		return;
	if (!realpath(link, device)) {
		buffer->untranslated = errno == ENOENT;
		return;
	}
	if (pb_parse_pci_name(pb_basename(device), buffer->pci))
		buffer->pci[0] = '\0';

	ret = pb_read_line(type, sizeof(type), device, "/iommu_group/type");
	if (ret ? ret == -ENOENT : !strcmp(type, "identity"))
		buffer->untranslated = !is_behind_offset(device);
}

int pb_udmabuf_read(struct pb_udmabuf *buffer, const char *root, const char *sysfs)
{
	static const enum physbuf_cache types[] = { PHYSBUF_CACHE_WRITE_BACK,
						    PHYSBUF_CACHE_UNCACHED,
						    PHYSBUF_CACHE_WRITE_COMBINING,
						    PHYSBUF_CACHE_WRITE_COMBINING };
	uint64_t mode, coherent = ALWAYS_COHERENT;
	int ret;

	*buffer = (struct pb_udmabuf){ 0 };
	ret = pb_read_u64(&buffer->size, root, "%s/size", sysfs);
	ret = ret ?: pb_read_u64(&buffer->dma_address, root, "%s/phys_addr", sysfs);
	ret = ret ?: pb_read_u64(&mode, root, "%s/sync_mode", sysfs);
	ret = ret ?: pb_optional(pb_read_u64(&coherent, root, "%s/dma_coherent", sysfs));
	if (ret)
		return ret;

	buffer->coherent = coherent;
	buffer->sync_type = types[mode & SYNC_MODE_TYPE];
	buffer->sync_always = mode & SYNC_MODE_ALWAYS;
	read_dma_device(buffer, root, sysfs);
	return 0;
}
