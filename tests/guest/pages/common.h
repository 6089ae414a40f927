/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "outside.h"
#include "support/check.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* As pages.sh sets them up. */
#define POOL "/sys/kernel/mm/hugepages/hugepages-2048kB/"
#define POOL_PAGES 64
#define CARD "0000:00:02.0"
#define NARROW_CARD "0000:00:03.0" /* it has 28 address bits */

long get_number(const char *path);
void put_text(const char *path, const char *text);

/* Fails unless every page of the pool is free and unreserved right now. */
void assert_pool_is_free(void);

struct physbuf *must_open(const char *spec);

/* Fills @buf here and checks it from outside at its extents, then the other way round. */
void assert_extents_are_true(struct physbuf *buf, uint64_t seed);

/* The current physical address of the page at @address, read without the library. */
uint64_t frame_of(const void *address);

/* Runs @body in a child, which stays until it is killed. Returns after @body does. */
pid_t start_holder(void (*body)(void));
void kill_holder(pid_t pid);
