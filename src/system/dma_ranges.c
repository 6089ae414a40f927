/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#define TREE "/devicetree/base"

/* Add the part of @inner that @outer also translates. */
static int add_overlap(struct pb_windows *windows, const struct pb_window *inner,
		       const struct pb_window *outer)
{
	uint64_t start = MAX(inner->physical, outer->bus);
	uint64_t end = MIN(inner->physical + inner->size, outer->bus + outer->size);

	if (start >= end)
		return 0;
	if (windows->count == PB_WINDOWS_MAX)
		return pb_fail(-E2BIG, "dma-ranges make more than %d windows", PB_WINDOWS_MAX);
	windows->window[windows->count++] = (struct pb_window){
		.bus = inner->bus + (start - inner->physical),
		.physical = outer->physical + (start - outer->bus),
		.size = end - start,
	};
	return 0;
}

int pb_windows_apply(struct pb_windows *windows, const void *ranges, size_t size,
		     struct pb_range_cells cells)
{
	const unsigned char *cursor = ranges, *end = cursor + size;
	struct pb_windows result = { 0 };
	int ret = 0;

	if (!size) /* an empty property passes addresses through */
		return 0;
	if (!cells.child || cells.child > 3 || !cells.parent || cells.parent > 3 || !cells.size ||
	    cells.size > 2 || size % ((cells.child + cells.parent + cells.size) * PB_DT_CELL))
		return pb_fail(
			-EINVAL,
			"dma-ranges has %zu bytes, which are not entries of %u, %u and %u cells",
			size, cells.child, cells.parent, cells.size);

	while (cursor < end && !ret) {
		struct pb_window outer;

		/* The first of a PCI address's three cells holds flags, and is discarded. */
		outer.bus = pb_dt_read_cells(&cursor, cells.child);
		outer.physical = pb_dt_read_cells(&cursor, cells.parent);
		outer.size = pb_dt_read_cells(&cursor, cells.size);
		outer.size = MIN(outer.size, ~MAX(outer.bus, outer.physical));
		for (size_t i = 0; i < windows->count && !ret; i++)
			ret = add_overlap(&result, &windows->window[i], &outer);
	}
	if (!ret)
		*windows = result;
	return ret;
}

static int apply_node(struct pb_windows *windows, const char *node)
{
	struct pb_range_cells cells = { 0 };
	PB_AUTO_FREE char *ranges = NULL;
	size_t size;
	int ret = pb_read_file(&ranges, &size, node, "/dma-ranges");

	if (ret || !size)
		return pb_optional(ret);
	ret = pb_dt_read_count(&cells.child, node, "#address-cells");
	ret = ret ?: pb_dt_read_count(&cells.parent, node, "../#address-cells");
	ret = ret ?: pb_dt_read_count(&cells.size, node, "#size-cells");
	return ret ?: pb_windows_apply(windows, ranges, size, cells);
}

/* Cut a device's path in sysfs off at its root bus, such as "/pci0000:00". */
static bool cut_at_root_bus(char *path)
{
	for (char *part = path; (part = strstr(part, "/pci")); part++) {
		size_t digits = strspn(part + 4, "0123456789abcdef");

		if (digits >= 4 && part[4 + digits] == ':') {
			*part = '\0';
			return true;
		}
	}
	return false;
}

/* Find the device-tree node of @device's host bridge, or "" if it has none. */
static int find_bridge(char node[PATH_MAX], const char *root, const char *device)
{
	char path[PATH_MAX], host[PATH_MAX];
	int ret = pb_path(path, root, PB_PCI_DEVICES "/%s", device);

	*node = '\0';
	if (ret)
		return ret;
	if (!realpath(path, host))
		return pb_fail(-errno, "cannot follow %s: %m", path);
	if (!cut_at_root_bus(host))
		return 0;

	ret = pb_path(path, host, "/of_node");
	if (ret || realpath(path, node))
		return ret;
	*node = '\0';
	return errno == ENOENT ? 0 : pb_fail(-errno, "cannot follow %s: %m", path);
}

int pb_windows_read(struct pb_windows *windows, const char *root, const char *device)
{
	char node[PATH_MAX];
	int ret = find_bridge(node, root, device);

	windows->count = 1;
	windows->window[0] = (struct pb_window){ .size = UINT64_MAX };
	if (ret)
		return ret;

	for (; strstr(node, TREE "/"); *strrchr(node, '/') = '\0') {
		ret = apply_node(windows, node);
		if (ret)
			return pb_fail(ret,
				       "cannot tell how %s translates addresses: %s; check the "
				       "device tree",
				       node, physbuf_error());
	}
	return 0;
}
