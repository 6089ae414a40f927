// SPDX-License-Identifier: MIT
/* Reads, writes and checks the guest's physical memory from outside. See tests/README.md. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ram.h"
#include "support/pattern.h"

static uint64_t seed;
static uint64_t position; /* in the stream, which continues from one extent to the next */

static void do_fill(uint64_t address, uint64_t size)
{
	pattern_fill_at(guest_ram_map(address, size), size, seed, position);
}

static void do_check(uint64_t address, uint64_t size)
{
	size_t good = pattern_check_at(guest_ram_map(address, size), size, seed, position);

	if (good != size)
		errx(1, "byte %" PRIu64 " of pattern %" PRIu64 " is not at %#" PRIx64,
		     position + good, seed, address + good);
}

static void do_read(uint64_t address, uint64_t size)
{
	if (fwrite(guest_ram_map(address, size), 1, size, stdout) != size)
		err(2, "standard output");
}

static void do_write(uint64_t address, uint64_t size)
{
	if (fread(guest_ram_map(address, size), 1, size, stdin) != size)
		errx(2, "standard input is shorter than the extents");
}

static void print_pattern(uint64_t size)
{
	static char block[1 << 16];

	while (position < size) {
		size_t n = size - position < sizeof(block) ? size - position : sizeof(block);

		pattern_fill_at(block, n, seed, position);
		if (fwrite(block, 1, n, stdout) != n)
			err(2, "standard output");
		position += n;
	}
}

/* Parses a number, with an optional K, M or G, that ends at the character @stop. */
static uint64_t number(const char *text, char stop)
{
	static const char units[] = "KMG";
	char *end;
	uint64_t value = strtoull(text, &end, 0);
	const char *unit = *end ? strchr(units, *end) : NULL;

	if (end == text || end[unit ? 1 : 0] != stop)
		errx(2, "cannot read \"%s\": an extent is ADDRESS:SIZE", text);
	return unit ? value << (10 * (unit - units + 1)) : value;
}

static void visit(const char *extent, void (*action)(uint64_t, uint64_t))
{
	uint64_t address = number(extent, ':');
	uint64_t size = number(strchr(extent, ':') + 1, '\0');

	action(address, size);
	position += size;
}

static void visit_file(const char *path, void (*action)(uint64_t, uint64_t))
{
	FILE *file = fopen(path, "re");
	char extent[64];

	if (!file)
		err(2, "%s", path);
	while (fscanf(file, "%63s", extent) == 1)
		visit(extent, action);
	fclose(file);
}

static void visit_all(char **extents, void (*action)(uint64_t, uint64_t))
{
	for (; *extents; extents++) {
		if (**extents == '@')
			visit_file(*extents + 1, action);
		else
			visit(*extents, action);
	}
	if (!position)
		errx(2, "the extents hold no bytes");
}

int main(int argc, char **argv)
{
	const char *verb = argc > 2 ? argv[1] : "";

	if (!strcmp(verb, "read") || !strcmp(verb, "write")) {
		visit_all(argv + 2, verb[0] == 'r' ? do_read : do_write);
	} else if (!strcmp(verb, "fill") || !strcmp(verb, "check")) {
		seed = number(argv[2], '\0');
		visit_all(argv + 3, verb[0] == 'f' ? do_fill : do_check);
	} else if (!strcmp(verb, "pattern") && argc == 4) {
		seed = number(argv[2], '\0');
		print_pattern(number(argv[3], '\0'));
	} else {
		errx(2,
		     "usage: fill|check SEED EXTENT..., read|write EXTENT..., pattern SEED SIZE");
	}
	if (fflush(stdout))
		err(2, "standard output");
	return 0;
}
