/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#include <stdio.h>

#define DEVICES "/sys/bus/pci/devices"
#define BARS 6

#define IORESOURCE_MEM 0x200
#define IORESOURCE_PREFETCH 0x2000
#define IORESOURCE_UNSET 0x20000000

int pb_bar_parse(struct pb_bar *bar, const char *text, unsigned int index)
{
	uint64_t start, end, flags;

	for (unsigned int i = 0; i < index; i++)
		text = pb_next_line(text);
	if (!pb_scan_number(&text, 16, &start) || !pb_scan_number(&text, 16, &end) ||
	    !pb_scan_number(&text, 16, &flags) || end < start)
		return pb_fail(-EINVAL, "the device's resource file has no line for BAR %u", index);

	bar->index = index;
	bar->range.address = start;
	bar->range.size = start && !(flags & IORESOURCE_UNSET) ? end - start + 1 : 0;
	bar->memory = flags & IORESOURCE_MEM;
	bar->prefetchable = flags & IORESOURCE_PREFETCH;
	return 0;
}

static int read_table(char **text, struct pb_bar *bar, const char *root, const char *pci)
{
	(void)snprintf(bar->pci, sizeof(bar->pci), "%.*s", PB_PCI_NAME_SIZE - 1, pci);
	return pb_read_file(text, NULL, root, DEVICES "/%s/resource", pci);
}

int pb_bar_read(struct pb_bar *bar, const char *root, const char *pci, unsigned int index)
{
	char *text;
	int ret = read_table(&text, bar, root, pci);

	if (ret)
		return ret;
	ret = pb_bar_parse(bar, text, index);
	free(text);
	return ret;
}

bool pb_bar_find(struct pb_bar *bar, const char *root, struct physbuf_extent range)
{
	const struct dirent *entry;
	bool found = false;
	char *text;
	DIR *dir;

	if (pb_open_dir(&dir, root, DEVICES))
		return false;
	while (!found && (entry = readdir(dir))) {
		if (entry->d_name[0] == '.' || read_table(&text, bar, root, entry->d_name))
			continue;
		for (unsigned int i = 0; i < BARS && !found; i++)
			found = !pb_bar_parse(bar, text, i) && bar->memory &&
				pb_extents_overlap(bar->range, range);
		free(text);
	}
	pb_close_dir(dir);
	return found;
}
