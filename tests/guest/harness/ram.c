// SPDX-License-Identifier: MIT
#include "ram.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		errx(2, "%s is not set: run this outside a running guest, from its scenario", name);
	return value;
}

static char *map_whole_file(void)
{
	const char *path = setting("GUEST_RAM");
	int fd = open(path, O_RDWR | O_CLOEXEC);
	struct stat st;
	char *file;

	if (fd < 0 || fstat(fd, &st))
		err(2, "%s", path);
	file = mmap(NULL, st.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (file == MAP_FAILED)
		err(2, "%s", path);
	close(fd);
	return file;
}

/* GUEST_RAM_MAP lists the banks as ADDRESS:SIZE, in the order in which the file holds them. */
void *guest_ram_map(uint64_t address, uint64_t size)
{
	const char *banks = setting("GUEST_RAM_MAP");
	static char *file;
	uint64_t offset = 0;

	if (!file)
		file = map_whole_file();
	while (*banks) {
		char *end;
		uint64_t start = strtoull(banks, &end, 0);
		uint64_t length = strtoull(end + 1, &end, 0);

		if (address >= start && size <= length && address - start <= length - size)
			return file + offset + (address - start);
		offset += length;
		banks = end;
	}
	errx(2, "%" PRIu64 " bytes at %#" PRIx64 " are not all in the guest's RAM", size, address);
}
