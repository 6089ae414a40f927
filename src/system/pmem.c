/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#define ND_DEVICES "/sys/bus/nd/devices"

/* The name of a partition ends in "pN". */
static bool is_mounted(const char *root, const char *disk)
{
	PB_AUTO_FREE char *mounts = NULL;

	if (pb_read_file(&mounts, NULL, root, "/proc/self/mounts"))
		return true;
	for (const char *line = mounts; *line; line = pb_next_line(line))
		if (pb_scan_word(&line, disk) && !isdigit((unsigned char)*line))
			return true;
	return false;
}

/* Returns 1 if the namespace has no disk, because it is a DAX device. */
static int read_disk(struct pb_pmem *pmem, const char *root, const char *link)
{
	const char *number = pmem->name + strlen("namespace");
	char mode[16];
	int ret = pb_read_line(mode, sizeof(mode), link, "/mode");

	if (ret)
		return ret;
	/* The disk of namespace1.0 is pmem1, and that of namespace1.2 is pmem1.2. */
	snprintf(pmem->disk, sizeof(pmem->disk), "/dev/pmem%.*s%s",
		 (int)(strstr(number, ".0") ? strcspn(number, ".") : strlen(number)), number,
		 strcmp(mode, "safe") ? "" : "s");
	pmem->mounted = is_mounted(root, pmem->disk);
	return !strcmp(mode, "dax");
}

/* The path of a device is like /sys/devices/platform/e820_pmem/ndbus0/region0/dax0.0/dax0.0. */
static void read_region(struct pb_pmem *pmem, char *path)
{
	char *region = strstr(path, "/region");

	pmem->legacy = strstr(path, "/e820_pmem/");
	pmem->soft = strstr(path, "/hmem.");
	if (!region)
		return;
	*strchrnul(region + 1, '/') = '\0';
	(void)pb_read_u64(&pmem->region_size, path, "/size");
	(void)pb_read_u64(&pmem->region_address, path, "/resource");
}

/* Returns 1 for an empty device, and for a namespace that is listed as its DAX device instead. */
static int read_device(struct pb_pmem *pmem, const char *root, const char *bus)
{
	char link[PATH_MAX], path[PATH_MAX];
	int ret = pb_path(link, root, "%s/%s", bus, pmem->name);

	ret = ret ?: pb_read_u64(&pmem->size, link, "/size");
	if (ret || !pmem->size)
		return ret ?: 1;
	if (!realpath(link, path))
		return pb_fail(-errno, "cannot resolve %s: %m", link);
	read_region(pmem, path);

	if (pmem->dax)
		return pb_optional(
			pb_read_link(pmem->driver, sizeof(pmem->driver), link, "/driver"));
	return read_disk(pmem, root, link);
}

static int add_device(struct pb_pmem_list *list, const char *root, const char *bus,
		      const char *name, bool dax)
{
	struct pb_pmem *pmem = reallocarray(list->at, list->count + 1, sizeof(*pmem));
	int ret;

	if (!pmem)
		return pb_fail(-ENOMEM, "out of memory while reading %s", bus);
	list->at = pmem;
	pmem += list->count;
	*pmem = (struct pb_pmem){ .dax = dax };
	snprintf(pmem->name, sizeof(pmem->name), "%.31s", name);

	ret = read_device(pmem, root, bus);
	list->count += !ret;
	return MIN(ret, 0);
}

static int add_bus(struct pb_pmem_list *list, const char *root, bool dax)
{
	const char *bus = dax ? PB_DAX_DEVICES : ND_DEVICES, *prefix = dax ? "dax" : "namespace";
	PB_DIR dir = pb_dir_open(root, "%s", bus);

	while (pb_dir_next(&dir))
		if (!strncmp(dir.name, prefix, strlen(prefix)))
			dir.error = add_device(list, root, bus, dir.name, dax);
	return dir.stream ? dir.error : pb_optional(dir.error);
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct pb_pmem *)a)->name, ((const struct pb_pmem *)b)->name);
}

int pb_pmem_read(struct pb_pmem_list *list, const char *root)
{
	int ret;

	*list = (struct pb_pmem_list){ 0 };
	ret = add_bus(list, root, true) ?: add_bus(list, root, false);
	if (list->count)
		qsort(list->at, list->count, sizeof(*list->at), by_name);
	return ret;
}

void pb_pmem_free(struct pb_pmem_list *list)
{
	free(list->at);
	*list = (struct pb_pmem_list){ 0 };
}

const struct pb_pmem *pb_pmem_find(const struct pb_pmem_list *list, uint64_t start, uint64_t end)
{
	const struct pb_pmem *found = NULL;

	for (size_t i = 0; i < list->count; i++) {
		const struct pb_pmem *pmem = &list->at[i];

		if (!pmem->legacy)
			continue;
		if (start - pmem->region_address < pmem->region_size && pmem->region_address)
			return pmem;
		if (pmem->region_address || pmem->region_size != end - start)
			continue;

		/* Without addresses, two regions of one size cannot be told apart. */
		if (found)
			return NULL;
		found = pmem;
	}
	return found;
}
