/* SPDX-License-Identifier: MIT */
/* A SigMF archive is an uncompressed tar file, so its members can be read in place. */
#pragma once

#include <stdint.h>

/* A range of a file's bytes. */
struct pb_byte_range {
	uint64_t start, size;
};

/*
 * pb_archive_find() - Find the one regular file in the archive @path whose name ends in @suffix.
 *
 * Return: 0; -ENOENT if there is none; -ENOTUNIQ if there are several.
 */
int pb_archive_find(const char *path, const char *suffix, struct pb_byte_range *range);
