/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#define FIRMWARE_MAP "/sys/firmware/memmap"
#define GROWTH 32

int pb_regions_add(struct pb_regions *regions, uint64_t start, uint64_t end, const char *name)
{
	struct pb_region *region;

	if (regions->count % GROWTH == 0) {
		region = reallocarray(regions->at, regions->count + GROWTH, sizeof(*region));
		if (!region)
			return pb_fail(-ENOMEM, "out of memory while listing physical memory");
		regions->at = region;
	}

	region = &regions->at[regions->count++];
	*region = (struct pb_region){ .start = start, .end = end };
	snprintf(region->name, sizeof(region->name), "%.*s", (int)strcspn(name, "\r\n"), name);
	return 0;
}

void pb_regions_free(struct pb_regions *regions)
{
	free(regions->at);
	*regions = (struct pb_regions){ 0 };
}

const struct pb_region *pb_regions_find(const struct pb_regions *regions, uint64_t address,
					uint64_t *until)
{
	const struct pb_region *found = NULL;

	for (size_t i = 0; i < regions->count; i++)
		if (pb_covers(regions->at[i].start, regions->at[i].end, address, until))
			found = &regions->at[i];
	return found;
}

static uint64_t exclusive_end(uint64_t last)
{
	return last + (last != UINT64_MAX);
}

/* Read an address and the @separator after it. */
static bool read_address(const char **cursor, const char *separator, uint64_t *address)
{
	size_t digits = strspn(*cursor, "0123456789abcdef");

	if (!digits || digits > 16 || strncmp(*cursor + digits, separator, strlen(separator)) != 0)
		return false;
	*address = strtoull(*cursor, NULL, 16);
	*cursor += digits + strlen(separator);
	return true;
}

int pb_iomem_parse(struct pb_regions *regions, const char *text)
{
	for (; *text; text = pb_next_line(text)) {
		size_t indent = strspn(text, " "), length = strcspn(text, "\n");
		const char *p = text + indent;
		uint64_t start, last;
		int ret;

		/* Never skip a malformed line, since it could be a System RAM entry. */
		if (!read_address(&p, "-", &start) || !read_address(&p, " : ", &last))
			return pb_fail(-EINVAL,
				       "/proc/iomem has a line that is not a range: \"%.*s\"",
				       (int)MIN(length, 80), text);

		if (last && last >= start) {
			ret = pb_regions_add(regions, start, exclusive_end(last), p);
			if (ret)
				return ret;
			regions->at[regions->count - 1].depth = (unsigned int)(indent / 2);
		}
	}
	return 0;
}

int pb_iomem_read(struct pb_regions *regions, const char *root)
{
	PB_AUTO_FREE char *text = NULL;
	int ret = pb_read_file(&text, NULL, root, "/proc/iomem");

	return ret == -ENOENT || ret == -EACCES ? 0 : ret ?: pb_iomem_parse(regions, text);
}

static int read_firmware_entry(struct pb_regions *regions, const char *root, const char *entry)
{
	char type[sizeof(regions->at->name)];
	uint64_t start, last;
	int ret;

	ret = pb_read_u64(&start, root, FIRMWARE_MAP "/%s/start", entry);
	ret = ret ?: pb_read_u64(&last, root, FIRMWARE_MAP "/%s/end", entry);
	ret = ret ?: pb_read_line(type, sizeof(type), root, FIRMWARE_MAP "/%s/type", entry);
	return ret ? ret : pb_regions_add(regions, start, exclusive_end(last), type);
}

int pb_firmware_map_read(struct pb_regions *regions, const char *root)
{
	PB_DIR dir = pb_dir_open(root, FIRMWARE_MAP);

	while (pb_dir_next(&dir))
		dir.error = read_firmware_entry(regions, root, dir.name);
	return dir.stream || pb_exists(root, FIRMWARE_MAP) ? dir.error : 0;
}
