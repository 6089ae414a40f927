// SPDX-License-Identifier: MIT
#include "common.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

long get_number(const char *path)
{
	int fd = open(path, O_RDONLY);
	char text[32] = "";

	cr_assert_gt(read(fd, text, sizeof(text) - 1), 0, "%s", path);
	close(fd);
	return strtol(text, NULL, 0);
}

void put_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	cr_assert_eq(write(fd, text, strlen(text)), (ssize_t)strlen(text), "%s: %s", path,
		     strerror(errno));
	close(fd);
}

void assert_pool_is_free(void)
{
	cr_assert_eq(get_number(POOL "free_hugepages"), POOL_PAGES);
	cr_assert_eq(get_number(POOL "resv_hugepages"), 0);
}

struct physbuf *must_open(const char *spec)
{
	struct physbuf *buf;

	cr_assert_eq(physbuf_open(&buf, spec), 0, "%s: %s", spec, physbuf_error());
	return buf;
}

void assert_extents_are_true(struct physbuf *buf, uint64_t seed)
{
	size_t size = physbuf_size(buf), count = 0, offset = 0;
	struct physbuf_extent *extents = calloc(size / 4096 + 1, sizeof(*extents));

	cr_assert_not_null(extents);
	while (offset < size) {
		assert_ok(physbuf_physical_extent(buf, offset, &extents[count]));
		offset += extents[count++].size;
	}
	cr_assert_eq(offset, size);

	if (!(physbuf_flags(buf) & PHYSBUF_READONLY)) {
		pattern_fill(physbuf_data(buf), size, seed);
		cr_assert_eq(outside_check_extents(extents, count, seed), 0);
	}
	cr_assert_eq(outside_fill_extents(extents, count, ~seed), 0);
	cr_assert_eq(pattern_check(physbuf_data(buf), size, ~seed), size);
	free(extents);
}

uint64_t frame_of(const void *address)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry = 0;

	cr_assert_eq(pread(fd, &entry, 8, (off_t)((uintptr_t)address / 4096 * 8)), 8);
	close(fd);
	return (entry & ((1ULL << 55) - 1)) * 4096;
}

pid_t start_holder(void (*body)(void))
{
	char byte = 0;
	int ready[2];
	pid_t pid;

	cr_assert_eq(pipe(ready), 0);
	pid = fork();
	cr_assert_geq(pid, 0);
	if (!pid) {
		body();
		if (write(ready[1], &byte, 1) == 1)
			pause();
		_exit(1);
	}
	close(ready[1]);
	cr_assert_eq(read(ready[0], &byte, 1), 1, "the child failed");
	close(ready[0]);
	return pid;
}

void kill_holder(pid_t pid)
{
	cr_assert_eq(kill(pid, SIGKILL), 0);
	cr_assert_eq(waitpid(pid, NULL, 0), pid);
}
