/* SPDX-License-Identifier: MIT */
/*
 * What the readers of boot loaders' files share: the files, the command lines found, and errors.
 *
 * The first error is kept, and every later step then does nothing, so one check at the end is
 * enough. All strings belong to the struct pb_boot.
 */
#pragma once

#include <regex.h>

#include "base/util.h"

#define PB_BOOT_LINE_MAX 8192
#define PB_BOOT_FILE_MAX MIB
#define PB_BOOT_ENTRIES_MAX 1024
#define PB_BOOT_DEPTH_MAX 8 /* of nested blocks and included files */

#define PB_BLANK " \t"
#define PB_DIGITS "0123456789"
#define PB_NAME PB_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
#define PB_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The remedy wherever no way of escaping a '$' is reliable. */
#define PB_AVOID_DOLLAR "write memmap=SIZE%ADDRESS-1+2, which needs no '$'"

/* One command line that the kernel can be booted with. */
struct pb_boot_entry {
	const char *title; /* or NULL */
	const char *cmdline;
	struct pb_boot_entry *next;
};

/* A memory parameter that never reaches the kernel, because its variable is set again. */
struct pb_boot_override {
	const char *parameter, *variable;
	const char *where, *winner; /* the two assignments, as "FILE, line N" */
};

/* Starts as { .root = ROOT }, and ends with pb_boot_free(). */
struct pb_boot {
	const char *root;
	const char *format;		  /* what the input was read as */
	const char *dollar;		  /* how to write a memmap= in that format, or NULL */
	struct pb_boot_entry *entries;	  /* in the order of the menu */
	struct pb_boot_override override; /* all NULL if there is none */

	int error;
	const char *message;
	struct pb_boot_allocation *allocations;
	size_t allocated, entry_count;
};

/* A position in a file or in pasted text. */
struct pb_boot_file {
	struct pb_boot *boot;
	const char *path; /* NULL for pasted text */
	const char *at;
	const char *mark; /* the start of the current line or command */
	unsigned int line;
};

void pb_boot_free(struct pb_boot *boot);

/* pb_boot_check() - Fail with the first error, if there was one. */
int pb_boot_check(const struct pb_boot *boot);

/* pb_boot_alloc() - Return zeroed memory that belongs to @boot, or NULL after an error. */
void *pb_boot_alloc(struct pb_boot *boot, size_t size);

/* pb_boot_format() - Return a string that belongs to @boot, or "" after an error. */
const char *pb_boot_format(struct pb_boot *boot, const char *format, ...) PB_PRINTF(2, 3);

void pb_boot_fail(struct pb_boot *boot, int error, const char *format, ...) PB_PRINTF(3, 4);

/* pb_boot_reject() - Fail with -EINVAL and a message about the current line of @file. */
#define pb_boot_reject(file, format, ...) \
	pb_boot_fail((file)->boot, -EINVAL, "%s: " format, pb_boot_where(file), ##__VA_ARGS__)

/* pb_boot_where() - Return "PATH, line N" for the mark of @file. */
const char *pb_boot_where(const struct pb_boot_file *file);

/* pb_boot_excerpt() - Return the start of the line at @text, short enough for a message. */
const char *pb_boot_excerpt(struct pb_boot *boot, const char *text);

/* pb_boot_text() - Start reading @text, which is the content of @path unless that is NULL. */
struct pb_boot_file pb_boot_text(struct pb_boot *boot, const char *path, const char *text);

/* pb_boot_open() - Start reading the file at @path. After an error, the file is empty. */
struct pb_boot_file pb_boot_open(struct pb_boot *boot, const char *path);

/* pb_boot_path() - Return @path below the root. */
const char *pb_boot_path(struct pb_boot *boot, const char *path);

/* pb_boot_find() - Return the first of the NULL-terminated @paths that exists below the root. */
const char *pb_boot_find(struct pb_boot *boot, const char *const *paths);

/* pb_boot_list() - Return the sorted, NULL-terminated paths in @directory that end in @suffix. */
const char *const *pb_boot_list(struct pb_boot *boot, const char *directory, const char *suffix);

/* pb_boot_mark() - Make the current position the one that messages name. */
void pb_boot_mark(struct pb_boot_file *file);

/* pb_boot_next_line() - Return the next trimmed line that is not blank or a comment, or NULL. */
const char *pb_boot_next_line(struct pb_boot_file *file);

/* pb_boot_add_entry() - Add a command line that the kernel can get. */
void pb_boot_add_entry(struct pb_boot *boot, const char *title, const char *cmdline);

/* pb_boot_join() - Return @first and @second, with a space between them if neither is empty. */
const char *pb_boot_join(struct pb_boot *boot, const char *first, const char *second);

/* pb_boot_unquote() - Return @value without a pair of double quotes around all of it. */
const char *pb_boot_unquote(struct pb_boot *boot, const char *value);

/* pb_boot_memory_parameter() - Find the first mem=, memmap= or hugepages= in @text, or NULL. */
const char *pb_boot_memory_parameter(const char *text);

/* pb_boot_ignore() - Pass over @text, which sets no command line, unless it was meant to. */
void pb_boot_ignore(struct pb_boot_file *file, const char *text);

/* pb_matches() - Whether the extended regular expression @pattern matches in a line of @text. */
bool pb_matches(const char *text, const char *pattern, int flags);

bool pb_ends_with(const char *text, const char *suffix);

/* pb_is_listed() - Whether @word is one of the space-separated words in @list. */
bool pb_is_listed(const char *word, const char *list);
