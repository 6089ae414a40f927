// SPDX-License-Identifier: MIT
#include "outside.h"

#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

static const char *from_harness(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		errx(2, "%s is not set: this program runs only inside a guest", name);
	return value;
}

static FILE *must_open(const char *path, const char *mode)
{
	FILE *file = fopen(path, mode);

	if (!file)
		err(2, "%s", path);
	return file;
}

static void show_reply(void)
{
	char text[PATH_MAX];
	FILE *reply;

	snprintf(text, sizeof(text), "%s/reply", from_harness("GUEST_JOB"));
	reply = must_open(text, "re");
	while (fgets(text, sizeof(text), reply))
		fputs(text, stderr);
	fclose(reply);
}

int outside_run(const char *format, ...)
{
	FILE *lock = must_open("/run/lock/outside", "re");
	char status[16];
	va_list args;
	FILE *port;

	if (flock(fileno(lock), LOCK_EX))
		err(2, "flock");
	port = must_open(from_harness("GUEST_PORT"), "r+e");
	va_start(args, format);
	vfprintf(port, format, args);
	va_end(args);
	if (fputc('\n', port) == EOF || fflush(port) || !fgets(status, sizeof(status), port))
		err(2, "no answer from outside the guest");
	fclose(port);
	show_reply();
	fclose(lock);
	return (int)strtol(status, NULL, 10);
}

/* A list can be too long for a command line, so it is passed in a file. */
static int on_extents(const char *verb, const struct physbuf_extent *extents, size_t count,
		      uint64_t seed)
{
	char path[PATH_MAX];
	FILE *list;
	int status;

	snprintf(path, sizeof(path), "%s/extents.%d", from_harness("GUEST_JOB"), gettid());
	list = must_open(path, "we");
	for (size_t i = 0; i < count; i++)
		fprintf(list, "%#" PRIx64 ":%" PRIu64 "\n", extents[i].address, extents[i].size);
	if (fclose(list))
		err(2, "%s", path);
	status = outside_run("guest-ram %s %" PRIu64 " '@%s'", verb, seed, path);
	unlink(path);
	return status;
}

int outside_fill_extents(const struct physbuf_extent *extents, size_t count, uint64_t seed)
{
	return on_extents("fill", extents, count, seed);
}

int outside_check_extents(const struct physbuf_extent *extents, size_t count, uint64_t seed)
{
	return on_extents("check", extents, count, seed);
}

int outside_fill(uint64_t address, uint64_t size, uint64_t seed)
{
	return outside_fill_extents(&(struct physbuf_extent){ address, size }, 1, seed);
}

int outside_check(uint64_t address, uint64_t size, uint64_t seed)
{
	return outside_check_extents(&(struct physbuf_extent){ address, size }, 1, seed);
}
