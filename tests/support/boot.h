/* SPDX-License-Identifier: MIT */
/* Reading a boot loader's files, on a machine that a test builds in a scratch tree. */
#pragma once

#include "setup/boot/boot.h"
#include "support/check.h"
#include "support/scratch_tree.h"

static struct pb_boot boot = { .root = tree };
static struct pb_strbuf boot_lines; /* of the last resolve(), with '|' between the entries */

/* A suite's .fini. Its .init is tree_create(). */
static inline void boot_end(void)
{
	pb_strbuf_free(&boot_lines);
	pb_boot_free(&boot);
	tree_remove();
}

/* @input is text, or a path inside the tree. */
static inline int resolve(const char *input)
{
	char path[PATH_MAX];
	int ret;

	snprintf(path, sizeof(path), "%s%s", tree, input);
	pb_boot_free(&boot);
	pb_strbuf_free(&boot_lines);
	ret = pb_boot_resolve(&boot, *input == '/' && !strchr(input, '=') ? path : input);
	for (const struct pb_boot_entry *entry = boot.entries; entry; entry = entry->next)
		pb_strbuf_addf(&boot_lines, "%s%s", entry->cmdline, entry->next ? "|" : "");
	return ret;
}

static inline void expect_lines(const char *input, const char *wanted)
{
	int ret = resolve(input);
	const char *got = ret ? physbuf_error() : pb_strbuf_string(&boot_lines);

	cr_expect_str_eq(got, wanted, "%s\ngot    %s\nwanted %s", input, got, wanted);
}

static inline void expect_rejected(const char *input, const char *words)
{
	int ret = resolve(input);

	cr_expect(ret == -EINVAL && strstr(physbuf_error(), words), "%s\ngot %d: %s\nwanted %s",
		  input, ret, ret ? physbuf_error() : pb_strbuf_string(&boot_lines), words);
}

/* Set a variable of the Boot Loader Interface. */
static inline void tree_put_loader_variable(const char *name, const char *value)
{
	char path[128], data[128] = { 6 };
	size_t size = 4;

	for (; *value; size += 2)
		data[size] = *value++;
	snprintf(path, sizeof(path),
		 "/sys/firmware/efi/efivars/%s-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f", name);
	tree_put_bytes(path, data, size + 2);
}
