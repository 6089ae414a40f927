/* SPDX-License-Identifier: MIT */
/*
 * Words and variables, in the two languages that quote alike: the shell's and GRUB's.
 *
 * Nothing is executed, so some values are unknown. Such a value carries an error message, which
 * passes to every word that uses it, and is reported only if it reaches the kernel command line.
 */
#pragma once

#include "setup/boot/boot_file.h"

/* One assignment. */
struct pb_variable {
	const char *name, *value;
	const char *unknown;		    /* why @value cannot be trusted, or NULL */
	const char *path;		    /* of the file, or NULL */
	const char *where;		    /* as from pb_boot_where() */
	bool appends;			    /* the value is made from the previous one */
	const struct pb_variable *previous; /* the assignment before, to any name */
};

/* A copy of a scope is a nested one: what is set in it does not change the original. */
struct pb_scope {
	bool shell; /* otherwise GRUB */
	const struct pb_variable *last;
	const struct pb_variable *inherited; /* from here back, a GRUB submenu needs "export" */
	unsigned int count;
	const char *unreadable; /* a file that may set more variables, or NULL */
};

/* GRUB splits an unquoted variable at blanks, so @text is a list of NUL-terminated fields. */
struct pb_word {
	char text[PB_BOOT_LINE_MAX];
	size_t length;
	const char *unknown;
};

/* pb_scope_set() - Record an assignment at the mark of @file. Returns NULL after an error. */
struct pb_variable *pb_scope_set(struct pb_scope *scope, struct pb_boot_file *file,
				 const char *name, const char *value, const char *unknown);

/* pb_variable_find() - Return the latest assignment to @name, from @last back, or NULL. */
const struct pb_variable *pb_variable_find(const struct pb_variable *last, const char *name);

/* pb_scope_get() - Return the value of @name. If it is not known, *@unknown gets a message. */
const char *pb_scope_get(const struct pb_scope *scope, struct pb_boot_file *file, const char *name,
			 const char **unknown);

/* pb_script_next_command() - Skip blanks, comments and separators. Returns false at the end. */
bool pb_script_next_command(struct pb_boot_file *file);

/* pb_script_has_word() - Skip blanks. Returns false at an operator or the end of the command. */
bool pb_script_has_word(const struct pb_scope *scope, struct pb_boot_file *file);

/* pb_script_keyword() - If the next word is one of the space-separated @keywords, skip it. */
bool pb_script_keyword(struct pb_boot_file *file, const char *keywords);

/* pb_script_read_word() - Expand and unquote the next word, and append it to @word. */
void pb_script_read_word(const struct pb_scope *scope, struct pb_boot_file *file,
			 struct pb_word *word);

/* pb_script_reject() - Fail because the construct at the current position is not understood. */
void pb_script_reject(const struct pb_scope *scope, struct pb_boot_file *file);

/* pb_word_append() - Append one byte. A NUL ends a field. */
void pb_word_append(struct pb_word *word, struct pb_boot_file *file, char byte);

static inline void pb_word_clear(struct pb_word *word)
{
	word->text[0] = '\0';
	word->length = 0;
	word->unknown = NULL;
}
