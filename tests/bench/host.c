/* SPDX-License-Identifier: MIT */
/* Host-to-host copies: small ones must be as fast as memcpy(), and large ones faster. */
#include <libpmem.h>
#include <physbuf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jobs.h"

#define MANY 1000

void by_physbuf(size_t size)
{
	must(physbuf_copy(dst, src, size));
}

void by_memcpy(size_t size)
{
	memcpy(dst, src, size);
}

/* At its fastest: non-temporal stores, and no flush. */
static void by_pmem(size_t size)
{
	pmem_memcpy(dst, src, size, PMEM_F_MEM_NONTEMPORAL);
}

static void spoil(size_t size)
{
	memset(dst, 0, size);
}

static bool check(size_t size)
{
	return !memcmp(dst, reference, size);
}

static void run(const char *name, const char *suffix, char *to, char *from)
{
	char full[64];

	snprintf(full, sizeof(full), "%s%s", name, suffix);
	dst = to;
	src = from;
	sweep(&(struct job){
		.name = full,
		.largest = LARGEST,
		.ways = { { "physbuf", by_physbuf },
			  { "memcpy", by_memcpy },
			  { "pmem_memcpy", by_pmem } },
		.spoil = spoil,
		.check = check,
	});
}

void host_jobs(const char *suffix)
{
	static struct physbuf *others[MANY - 2];
	struct physbuf *to, *from;
	char *plain;

	if (!wanted("host"))
		return;
	plain = new_plain();
	must(physbuf_openf(&from, "%zu", LARGEST));
	memcpy(physbuf_data(from), reference, LARGEST);
	run("host-plain-1", suffix, plain, reference);

	must(physbuf_openf(&to, "%zu", LARGEST));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		must(physbuf_open(&others[i], "4K,cuda=off"));
	run("host-plain-1000", suffix, plain, reference);
	run("host-buffers-1000", suffix, physbuf_data(to), physbuf_data(from));

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		physbuf_close(others[i]);
	physbuf_close(to);
	physbuf_close(from);
	free(plain);
}
