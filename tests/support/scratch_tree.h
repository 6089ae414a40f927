/* SPDX-License-Identifier: MIT */
/* A temporary /proc and /sys, for tests that must change values or create symbolic links. */
#pragma once

#include <criterion/criterion.h>
#include <endian.h>
#include <ftw.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char tree[] = "/tmp/physbuf-tree.XXXXXX";

/* A suite's .init and .fini. */
static inline void tree_create(void)
{
	cr_assert_not_null(mkdtemp(tree));
}

static inline int tree_remove_one(const char *path, const struct stat *status, int type,
				  struct FTW *walk)
{
	(void)status;
	(void)type;
	(void)walk;
	return remove(path);
}

static inline void tree_remove(void)
{
	nftw(tree, tree_remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

/* Return the full path of @name, after creating its directories and removing any old file. */
static inline const char *tree_prepare(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", tree, name);
	for (char *slash = path + strlen(tree); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	unlink(path);
	return path;
}

static inline void tree_put_bytes(const char *name, const void *data, size_t size)
{
	FILE *file = fopen(tree_prepare(name), "w");

	cr_assert_not_null(file, "%s", name);
	cr_assert_eq(fwrite(data, 1, size, file), size);
	cr_assert_eq(fclose(file), 0);
}

static inline void tree_put(const char *name, const char *text)
{
	tree_put_bytes(name, text, strlen(text));
}

/* A device-tree property: 32-bit words, big-endian. */
#define tree_put_cells(name, ...)                                                \
	do {                                                                     \
		uint32_t cells_[] = { __VA_ARGS__ };                             \
                                                                                 \
		for (size_t i_ = 0; i_ < sizeof(cells_) / sizeof(*cells_); i_++) \
			cells_[i_] = htobe32(cells_[i_]);                        \
		tree_put_bytes(name, cells_, sizeof(cells_));                    \
	} while (0)

/* @target is a path inside the tree. */
static inline void tree_link(const char *name, const char *target)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", tree, target);
	cr_assert_eq(symlink(path, tree_prepare(name)), 0, "%s", name);
}
