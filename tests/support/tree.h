/* SPDX-License-Identifier: MIT */
/* A tree that stands for "/", written by a test that varies it or lets the library write to it. */
#pragma once

#include <criterion/criterion.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each test is a process of its own. Name tree_make and tree_remove as its init and fini. */
static char tree[] = "/tmp/physbuf-tree-XXXXXX";

static inline void tree_make(void)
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

/* The full path of @name, whose folders now exist. Valid until the next call. */
static inline const char *tree_path(const char *name)
{
	static char path[PATH_MAX];

	(void)snprintf(path, sizeof(path), "%s%s", tree, name);
	for (char *slash = path + strlen(tree); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
	return path;
}

static inline void tree_file(const char *name, const char *text)
{
	FILE *file = fopen(tree_path(name), "we");

	cr_assert(file && fputs(text, file) >= 0 && !fclose(file), "cannot write %s", name);
}

static inline void tree_link(const char *name, const char *target)
{
	unlink(tree_path(name));
	cr_assert_eq(symlink(target, tree_path(name)), 0);
}
