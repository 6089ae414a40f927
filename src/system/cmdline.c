/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#define SPACE " \t\n\v\f\r\xa0" /* the kernel's isspace() includes the Latin-1 no-break space */

/* Not strtoull(): the kernel takes no sign and no space, and wraps where libc saturates. */
static uint64_t read_number(const char **cursor, struct pb_mem_item *item)
{
	const char *p = *cursor;
	unsigned int base = 10;
	uint64_t value = 0;

	if (p[0] == '0' && (p[1] | 0x20) == 'x' && pb_digit(p[2]) < 16) {
		base = 16;
		p += 2;
	} else if (p[0] == '0') {
		base = 8;
		item->octal |= pb_digit(p[1]) < 10;
	}
	while (pb_digit(*p) < base)
		value = value * base + pb_digit(*p++);
	*cursor = p;
	return value;
}

/* A unit needs no digits before it: "G" is 0. */
static uint64_t read_size(const char **cursor, struct pb_mem_item *item)
{
	static const char units[] = "kmgtpe";
	uint64_t value = read_number(cursor, item);
	const char *unit = strchr(units, **cursor | 0x20);

	if (!unit)
		return value;
	++*cursor;
	return value << 10 * (unit - units + 1);
}

uint64_t pb_cmdline_size(const char **cursor)
{
	return read_size(cursor, &(struct pb_mem_item){ 0 });
}

static void set_ceiling(struct pb_mem_item *item, uint64_t address)
{
	item->action = PB_MEM_CEILING;
	item->start = address;
	item->end = UINT64_MAX;
}

static void parse_mem(struct pb_mem_item *item, const char *p)
{
	uint64_t ceiling = read_size(&p, item);

	if (ceiling)
		set_ceiling(item, ceiling);
	item->junk = *p;
}

/* Parse the "-OLD+NEW" of the % form, the only form that the kernel ignores if it is malformed. */
static void parse_types(struct pb_mem_item *item, const char *p)
{
	if (*p == '-') {
		p++;
		item->from = (uint32_t)read_number(&p, item);
	}
	if (*p == '+') {
		p++;
		item->to = (uint32_t)read_number(&p, item);
	}

	item->junk = *p;
	if (item->junk)
		item->action = PB_MEM_IGNORED;
	else if (!item->to)
		item->action = PB_MEM_REMOVE;
	else
		item->action = item->from ? PB_MEM_CHANGE : PB_MEM_ADD;
}

static void parse_memmap(struct pb_mem_item *item, const char *text)
{
	static const char signs[] = "@$#!%";
	static const uint32_t types[] = { PB_E820_RAM, PB_E820_RESERVED, PB_E820_ACPI, PB_E820_PRAM,
					  PB_E820_NONE };
	const char *p = text, *sign;
	uint64_t size;

	if (!strncmp(text, "exactmap", strlen("exactmap"))) {
		item->action = PB_MEM_EXACTMAP;
		item->end = UINT64_MAX;
		return;
	}

	size = read_size(&p, item);
	item->junk = *p;
	if (p == text)
		return;
	sign = *p ? strchr(signs, *p) : NULL;
	if (!sign) {
		set_ceiling(item, size);
		return;
	}

	item->sign = *p++;
	item->start = read_size(&p, item);
	item->end = item->start + MIN(size, UINT64_MAX - item->start);
	item->action = PB_MEM_ADD;
	item->to = types[sign - signs];
	item->junk = *p;
	if (item->sign == '%')
		parse_types(item, p);
}

static struct pb_mem_item *new_item(struct pb_cmdline *line, const char *name, const char *value)
{
	struct pb_mem_item *item = &line->items[line->count++];

	item->memmap = strcmp(name, "mem") != 0;
	snprintf(item->text, sizeof(item->text), "%s=%s", name, value);
	return item;
}

static void set_range(struct pb_region *region, uint64_t start, uint64_t size)
{
	region->start = start;
	region->end = start + MIN(size, UINT64_MAX - start);
}

void pb_cmdline_add_owner(struct pb_cmdline *line, const char *name, uint64_t start, uint64_t size)
{
	struct pb_region *owner = &line->owners[MIN(line->owner_count, PB_OWNERS_MAX - 1)];

	if (line->owner_count < PB_OWNERS_MAX) {
		line->owner_count++;
		snprintf(owner->name, sizeof(owner->name), "%s", name);
		set_range(owner, start, size);
		return;
	}
	/* The last entry grows to cover the rest, so that no range is ever taken to be free. */
	owner->end = MAX(owner->end, start + MIN(size, UINT64_MAX - start));
	owner->start = MIN(owner->start, start);
}

static struct pb_region *ramoops_owner(struct pb_cmdline *line)
{
	for (size_t i = 0; i < line->owner_count; i++)
		if (!strcmp(line->owners[i].name, "ramoops"))
			return &line->owners[i];
	pb_cmdline_add_owner(line, "ramoops", 0, 0);
	return &line->owners[line->owner_count - 1];
}

static uint64_t size_at(const char *text)
{
	return pb_cmdline_size(&text);
}

/* Add the range in a @value whose address follows @first, and whose size then follows @second. */
static void parse_owner_range(struct pb_cmdline *line, const char *name, const char *value,
			      char first, char second)
{
	const char *start = strchr(value, first), *size = start ? strchr(start + 1, second) : NULL;

	if (size)
		pb_cmdline_add_owner(line, name, size_at(start + 1), size_at(size + 1));
}

static void parse_owner(void *data, const char *name, const char *value)
{
	struct pb_cmdline *line = data;
	struct pb_region *ramoops;

	if (!strcmp(name, "ramoops.mem_address")) {
		ramoops = ramoops_owner(line);
		set_range(ramoops, size_at(value), ramoops->end - ramoops->start);
	} else if (!strcmp(name, "ramoops.mem_size")) {
		ramoops = ramoops_owner(line);
		set_range(ramoops, ramoops->start, size_at(value));
	} else if (!strcmp(name, "trace_instance")) {
		parse_owner_range(line, "trace_instance", value, '@', ':');
	} else if (!strcmp(name, "phram.phram")) {
		parse_owner_range(line, "phram", value, ',', ',');
	}
}

static void parse_word(struct pb_cmdline *line, const char *name, char *value, bool for_init)
{
	bool mem = !strcmp(name, "mem"), memmap = !strcmp(name, "memmap");

	if (mem && !for_init) {
		parse_mem(new_item(line, name, value), value);
	} else if (memmap && !for_init) {
		for (char *entry; (entry = strsep(&value, ","));)
			parse_memmap(new_item(line, name, entry), entry);
	} else if (!strcmp(name, "lockdown") && !for_init) {
		line->lockdown |= !strcmp(value, "integrity") || !strcmp(value, "confidentiality");
	} else if (mem || strcasestr(value, "memmap=") ||
		   (strlen(name) >= 6 && !strcasecmp(name + strlen(name) - 6, "memmap"))) {
		new_item(line, name, value)->action = PB_MEM_UNSEEN;
	}
}

/*
 * Cut the next word off *@cursor. Spaces separate words only outside double quotes. A quote is
 * removed only if it opens the word or the value, or closes one that did.
 */
static char *next_word(char **cursor, char **value)
{
	char *word = *cursor, *end = word, *equals;
	bool inside = false, quoted;

	for (; *end && (inside || !strchr(SPACE, *end)); end++)
		inside ^= *end == '"';
	*cursor = end + strspn(end, SPACE);
	*end = '\0';

	quoted = *word == '"';
	word += quoted;
	equals = *word ? strchr(word + 1, '=') : NULL;
	*value = NULL;
	if (equals) {
		*equals = '\0';
		*value = equals + 1 + (equals[1] == '"');
		quoted |= equals[1] == '"';
	}
	if (quoted && end[-1] == '"')
		end[-1] = '\0';
	return word;
}

int pb_cmdline_parse(struct pb_cmdline *line, const char *text)
{
	char copy[PB_CMDLINE_MAX + 1], *cursor;
	bool for_init = false;
	size_t capacity = 1;

	*line = (struct pb_cmdline){ .truncated = strlen(text) > PB_CMDLINE_MAX };
	snprintf(copy, sizeof(copy), "%s", text);
	for (const char *p = copy; *p; p++)
		capacity += *p == '=' || *p == ',';
	line->items = calloc(capacity, sizeof(*line->items));
	line->text = strdup(copy);
	if (!line->items || !line->text)
		return pb_fail(-ENOMEM, "out of memory while reading the kernel command line");

	for (cursor = copy + strspn(copy, SPACE); *cursor;) {
		char *value, *name = next_word(&cursor, &value);

		if (value)
			parse_word(line, name, value, for_init);
		else if (!strcmp(name, "--"))
			for_init = true;
		else if (!strcmp(name, "nokaslr"))
			line->nokaslr = true;
	}
	pb_cmdline_for_each(line->text, parse_owner, line);
	return 0;
}

/* modprobe may have given ramoops a range that is not on the command line. */
static int read_ramoops(struct pb_cmdline *line, const char *root)
{
	uint64_t address, size;
	int ret = pb_read_u64(&address, root, "/sys/module/ramoops/parameters/mem_address");

	ret = ret ?: pb_read_u64(&size, root, "/sys/module/ramoops/parameters/mem_size");
	if (!ret && size)
		pb_cmdline_add_owner(line, "ramoops", address, size);
	if (ret == -EACCES)
		line->hidden_owner = pb_exists(root, "/sys/bus/platform/drivers/ramoops/ramoops") &&
				     !ramoops_owner(line)->end;
	return ret == -ENOENT || ret == -EACCES ? 0 : ret;
}

int pb_cmdline_read(struct pb_cmdline *line, const char *root)
{
	char text[PB_CMDLINE_MAX + 1];
	int ret = pb_read_line(text, sizeof(text), root, "/proc/cmdline");

	*line = (struct pb_cmdline){ 0 };
	return ret ?: pb_cmdline_parse(line, text) ?: read_ramoops(line, root);
}

void pb_cmdline_for_each(const char *text,
			 void (*visit)(void *data, const char *name, const char *value), void *data)
{
	char copy[PB_CMDLINE_MAX + 1];

	snprintf(copy, sizeof(copy), "%s", text ?: "");
	for (char *cursor = copy + strspn(copy, SPACE); *cursor;) {
		char *value, *name = next_word(&cursor, &value);

		if (!value && !strcmp(name, "--"))
			return;
		for (char *dash = name; (dash = strchr(dash, '-'));)
			*dash = '_';
		if (value)
			visit(data, name, value);
	}
}

void pb_cmdline_free(struct pb_cmdline *line)
{
	free(line->text);
	free(line->items);
	*line = (struct pb_cmdline){ 0 };
}

const struct pb_mem_item *pb_cmdline_mem_limit(const struct pb_cmdline *line)
{
	for (size_t i = line->count; i--;)
		if (!line->items[i].memmap && line->items[i].action == PB_MEM_CEILING)
			return &line->items[i];
	return NULL;
}
