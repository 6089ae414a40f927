/* SPDX-License-Identifier: MIT */
#include "system/system.h"

/* A node whose children are being read. */
struct parent {
	const char *root;
	const char *path; /* with a slash at each end */
	struct pb_dt_cells cells;
};

uint64_t pb_dt_read_cells(const unsigned char **cursor, uint32_t cells)
{
	uint64_t value = 0;

	for (size_t i = 0; i < cells * PB_DT_CELL; i++)
		value = value << 8 | *(*cursor)++;
	return value;
}

int pb_dt_read_count(uint32_t *count, const char *node, const char *property)
{
	const unsigned char *p;
	size_t size;
	PB_AUTO_FREE char *data = NULL;
	int ret = pb_read_file(&data, &size, node, "/%s", property);

	if (ret)
		return ret;
	p = (const unsigned char *)data;
	*count = size == PB_DT_CELL ? (uint32_t)pb_dt_read_cells(&p, 1) : 0;
	return 0;
}

int pb_dt_parse_reg(struct pb_regions *regions, const char *name, const void *reg, size_t size,
		    struct pb_dt_cells cells)
{
	const unsigned char *p = reg, *end = p + size;
	int ret = 0;

	if (!cells.address || cells.address > 2 || !cells.size || cells.size > 2 ||
	    size % ((cells.address + cells.size) * PB_DT_CELL))
		return pb_fail(
			-EINVAL,
			"the device-tree node %s has %zu bytes in reg, which are not pairs of "
			"%u address and %u size cells; correct the device tree",
			name, size, cells.address, cells.size);

	while (!ret && p < end) {
		uint64_t start = pb_dt_read_cells(&p, cells.address),
			 length = pb_dt_read_cells(&p, cells.size);

		if (length)
			ret = pb_regions_add(regions, start, start + MIN(length, ~start), name);
	}
	return ret;
}

static bool has(const struct parent *parent, const char *node, const char *property)
{
	return pb_exists(parent->root, PB_DT_BASE "%s%s/%s", parent->path, node, property);
}

/* A failed lookup must not count as an absent property, which could make a node look safe. */
static bool may_have(const struct parent *parent, const char *node, const char *property)
{
	return has(parent, node, property) || errno != ENOENT;
}

/* Leaves *@count alone if the property is absent. */
static int read_cell_count(const struct parent *parent, const char *property, uint32_t *count)
{
	char node[PATH_MAX];

	if (!may_have(parent, ".", property))
		return 0;
	return pb_path(node, parent->root, PB_DT_BASE "%s.", parent->path) ?:
		       pb_dt_read_count(count, node, property);
}

static int read_string(const struct parent *parent, const char *node, const char *property,
		       char *text, size_t size)
{
	*text = '\0';
	if (!may_have(parent, node, property))
		return 0;
	return pb_read_line(text, size, parent->root, PB_DT_BASE "%s%s/%s", parent->path, node,
			    property);
}

static int read_reg(const struct parent *parent, const char *node, struct pb_regions *regions,
		    size_t *size)
{
	PB_AUTO_FREE char *reg = NULL;

	if (!may_have(parent, node, "reg"))
		return 0;
	return pb_read_file(&reg, size, parent->root, PB_DT_BASE "%s%s/reg", parent->path, node) ?:
		       pb_dt_parse_reg(regions, node, reg, *size, parent->cells);
}

static int read_size(const struct parent *parent, struct pb_dt_node *node)
{
	const unsigned char *cursor;
	size_t size;
	PB_AUTO_FREE char *data = NULL;
	int ret;

	if (!may_have(parent, node->name, "size"))
		return 0;
	ret = pb_read_file(&data, &size, parent->root, PB_DT_BASE "%s%s/size", parent->path,
			   node->name);
	if (ret)
		return ret;
	cursor = (const unsigned char *)data;
	node->size = pb_dt_read_cells(&cursor, (uint32_t)(size / PB_DT_CELL));
	return 0;
}

static int read_memory(struct pb_devicetree *tree, const struct parent *parent, const char *name)
{
	char type[16];
	size_t size;
	int ret = read_string(parent, name, "device_type", type, sizeof(type));

	return ret || strcmp(type, "memory") != 0 ? ret : read_reg(parent, name, &tree->ram, &size);
}

static int read_reserved(struct pb_devicetree *tree, const struct parent *parent, const char *name)
{
	struct pb_dt_node *node = reallocarray(tree->nodes, tree->count + 1, sizeof(*node));
	char status[16];
	int ret;

	if (!node)
		return pb_fail(-ENOMEM, "out of memory while reading the device tree");
	tree->nodes = node;
	node += tree->count++;
	*node = (struct pb_dt_node){
		.no_map = has(parent, name, "no-map"),
		.reusable = may_have(parent, name, "reusable"),
		.default_pool = may_have(parent, name, "linux,dma-default"),
		.default_cma = has(parent, name, "linux,cma-default"),
		.referable = may_have(parent, name, "phandle"),
	};
	snprintf(node->name, sizeof(node->name), "%s", name);

	ret = read_string(parent, name, "status", status, sizeof(status));
	if (ret)
		return ret;
	node->disabled = *status && strcmp(status, "okay") != 0 && strcmp(status, "ok") != 0;

	ret = read_string(parent, name, "compatible", node->compatible, sizeof(node->compatible));
	ret = ret ?: read_size(parent, node) ?: read_reg(parent, name, &node->reg, &node->reg_size);

	/* The kernel skips a node with a malformed reg, and goes on to the next. */
	node->honoured = !ret && !node->disabled && !tree->ignored.cause[0];
	return ret == -EINVAL ? 0 : ret;
}

bool pb_dt_driver_may_use(const struct pb_dt_node *node)
{
	return node->default_pool || !strcmp(node->compatible, "ramoops") ||
	       (node->compatible[0] && node->referable);
}

static int read_children(struct pb_devicetree *tree, struct parent *parent,
			 int (*read_child)(struct pb_devicetree *tree, const struct parent *parent,
					   const char *name))
{
	PB_DIR dir = pb_dir_open(parent->root, PB_DT_BASE "%s", parent->path);

	dir.error = dir.error ?: read_cell_count(parent, "#address-cells", &parent->cells.address);
	dir.error = dir.error ?: read_cell_count(parent, "#size-cells", &parent->cells.size);
	while (pb_dir_next(&dir))
		if (has(parent, dir.name, "."))
			dir.error = read_child(tree, parent, dir.name);
	return dir.error;
}

static int check_cell_count(struct pb_devicetree *tree, const struct parent *parent,
			    const char *property, uint32_t wanted)
{
	char *cause = tree->ignored.cause;
	uint32_t count = UINT32_MAX;
	int ret = read_cell_count(parent, property, &count);

	if (ret || count == wanted)
		return ret;
	if (count == UINT32_MAX)
		snprintf(cause, sizeof(tree->ignored.cause), "/reserved-memory has no %s",
			 property);
	else
		snprintf(cause, sizeof(tree->ignored.cause),
			 "/reserved-memory has %s = <%u>, and the root has <%u>", property, count,
			 wanted);
	snprintf(tree->ignored.remedy, sizeof(tree->ignored.remedy),
		 "give it \"%s = <%u>;\", and write each reg to match", property, wanted);
	return 0;
}

/* The kernel ignores /reserved-memory unless it has ranges and repeats the root's cell counts. */
static int check_format(struct pb_devicetree *tree, const struct parent *parent)
{
	if (!has(parent, ".", "ranges")) {
		strcpy(tree->ignored.cause, "/reserved-memory has no ranges property");
		strcpy(tree->ignored.remedy, "add \"ranges;\" to it");
		return 0;
	}
	return check_cell_count(tree, parent, "#size-cells", tree->cells.size) ?:
		       check_cell_count(tree, parent, "#address-cells", tree->cells.address);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct pb_dt_node *)a)->name, ((const struct pb_dt_node *)b)->name);
}

int pb_devicetree_read(struct pb_devicetree *tree, const char *root)
{
	struct parent parent = { root, "/", { 1, 1 } };
	int ret;

	*tree = (struct pb_devicetree){ .present = pb_exists(root, PB_DT_BASE) };
	if (!tree->present)
		return 0;

	ret = read_children(tree, &parent, read_memory);
	if (ret || !pb_exists(root, PB_DT_BASE PB_DT_RESERVED))
		return ret;
	tree->cells = parent.cells;
	parent.path = PB_DT_RESERVED;
	ret = check_format(tree, &parent) ?: read_children(tree, &parent, read_reserved);
	if (tree->count)
		qsort(tree->nodes, tree->count, sizeof(*tree->nodes), by_name);
	return ret;
}

void pb_devicetree_free(struct pb_devicetree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		pb_regions_free(&tree->nodes[i].reg);
	free(tree->nodes);
	pb_regions_free(&tree->ram);
	*tree = (struct pb_devicetree){ 0 };
}
