/* SPDX-License-Identifier: MIT */
#pragma once

#include <criterion/criterion.h>
#include <string.h>
#include <sys/mman.h>

/* @size copies of @byte, between two ranges that fault. @size is a whole number of pages. */
static inline char *guarded(size_t size, int byte)
{
	char *space = mmap(NULL, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	cr_assert_neq(space, MAP_FAILED);
	cr_assert_eq(mprotect(space + size, size, PROT_READ | PROT_WRITE), 0);
	return memset(space + size, byte, size);
}
