/* SPDX-License-Identifier: MIT */
/* Reading boot loaders' files, and the edit that adds a kernel parameter to them. */
#pragma once

#include <regex.h>

#include "system/system.h"

/*
 * What the readers of boot loaders' files share: the files, the command lines found, and errors.
 *
 * The first error is kept, and every later step then does nothing, so one check at the end is
 * enough. All strings belong to the struct pb_boot.
 */

#define PB_BOOT_LINE_MAX 8192
#define PB_BOOT_ENTRIES_MAX 1024
#define PB_BOOT_DEPTH_MAX 8 /* of nested blocks and included files */

#define PB_BLANK " \t"
#define PB_DIGITS "0123456789"
#define PB_NAME PB_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"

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
	const char *bls_root; /* if the input is GRUB's defaults, but BLS entries below this boot */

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

/* pb_boot_copy() - The same for the first @length bytes of @text. */
#define pb_boot_copy(boot, text, length) pb_boot_format(boot, "%.*s", (int)(length), text)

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

/* pb_boot_next_word() - Return a copy of the next word at *@cursor and move past it, or NULL. */
const char *pb_boot_next_word(struct pb_boot *boot, const char **cursor);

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

/*
 * Words and variables, in the two languages that quote alike: the shell's and GRUB's.
 *
 * Nothing is executed, so some values are unknown. Such a value carries an error message, which
 * passes to every word that uses it, and is reported only if it reaches the kernel command line.
 */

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

/* The assignments of a shell script, as grub-mkconfig would source it. */

/* pb_shell_scope() - Return the variables that grub-mkconfig has before it sources anything. */
struct pb_scope pb_shell_scope(struct pb_boot *boot);

/* pb_shell_source() - Add the assignments of @file to @scope. */
void pb_shell_source(struct pb_scope *scope, struct pb_boot_file file);

/* pb_shell_value() - Return the value of @name, or "" if it is not set. Fails if it is unknown. */
const char *pb_shell_value(const struct pb_scope *scope, struct pb_boot *boot, const char *name);

/* GRUB's variables, and how the arguments of its "linux" command reach the kernel. */

/* pb_grub_scope() - Return the variables that this machine's grubenv and TuneD give to GRUB. */
struct pb_scope pb_grub_scope(struct pb_boot *boot);

/* pb_grub_load_env() - Add the variables of this machine's grubenv to @scope. */
void pb_grub_load_env(struct pb_scope *scope, struct pb_boot *boot);

/* pb_grub_read_env() - Add the variables of @file, which is in the format of grubenv. */
void pb_grub_read_env(struct pb_scope *scope, struct pb_boot_file file);

/* pb_grub_set_tuned() - Do what set tuned_params="@text" does, on behalf of the file @origin. */
void pb_grub_set_tuned(struct pb_scope *scope, struct pb_boot *boot, const char *origin,
		       const char *text);

/* pb_grub_load_tuned() - The same for the value in @file, TuneD's bootcmdline shell script. */
void pb_grub_load_tuned(struct pb_scope *scope, struct pb_boot_file file);

/* pb_grub_read_arguments() - Append the fields of the rest of the command to @word. */
void pb_grub_read_arguments(const struct pb_scope *scope, struct pb_boot_file *file,
			    struct pb_word *word);

/* pb_grub_cmdline() - Return what the kernel gets for the fields of @arguments. */
const char *pb_grub_cmdline(struct pb_boot *boot, const struct pb_word *arguments);

/* pb_grub_evaluate() - Return what the kernel gets for @text, which @origin puts in grub.cfg. */
const char *pb_grub_evaluate(const struct pb_scope *scope, struct pb_boot *boot, const char *origin,
			     const char *text);

/* pb_grub_evaluate_bls() - The same for the options of a Boot Loader Specification entry. */
const char *pb_grub_evaluate_bls(const struct pb_scope *scope, struct pb_boot *boot,
				 const char *origin, const char *text);

/* Which boot loader a machine uses, as far as a user without root can tell. */

enum pb_loader {
	PB_LOADER_UNKNOWN,
	PB_LOADER_GRUB,	    /* with the entries in grub.cfg */
	PB_LOADER_GRUB_BLS, /* with Boot Loader Specification entries, as on Fedora and RHEL */
	PB_LOADER_SYSTEMD_BOOT,
	PB_LOADER_EXTLINUX,
};

enum pb_loader pb_loader_detect(struct pb_boot *boot);

/* pb_loader_extlinux_file() - Return the path of extlinux's configuration, or NULL. */
const char *pb_loader_extlinux_file(struct pb_boot *boot);

/* pb_loader_variable() - Return a text EFI variable of the Boot Loader Interface, or "". */
const char *pb_loader_variable(struct pb_boot *boot, const char *name);

/* The reader of each format. Each adds the command lines of @file to its struct pb_boot. */

void pb_read_grub_defaults(struct pb_boot_file file); /* grub_defaults.c */
void pb_read_grub_cfg(struct pb_boot_file file);      /* grub_cfg.c */
void pb_read_bls_entry(struct pb_boot_file file);     /* bls.c */
void pb_read_grubenv(struct pb_boot_file file);
void pb_read_extlinux(struct pb_boot_file file);      /* extlinux.c */
void pb_read_tuned_profile(struct pb_boot_file file); /* tuned.c */
void pb_read_tuned_bootcmdline(struct pb_boot_file file);

/* pb_read_grub_bls_entries() - Add this machine's BLS entries, as GRUB's blscfg command does. */
void pb_read_grub_bls_entries(struct pb_boot *boot);

/* pb_grub_defaults() - Return the shell's variables after this machine's defaults and drop-ins. */
struct pb_scope pb_grub_defaults(struct pb_boot *boot);

/* pb_grub_defaults_cmdline() - Return what the kernel gets from those, with GRUB's variables. */
const char *pb_grub_defaults_cmdline(struct pb_boot *boot, const struct pb_scope *defaults,
				     const struct pb_scope *grub);

/* What a boot loader makes of its configuration. */

/*
 * pb_boot_resolve() - Work out the kernel's command lines from @input, without executing it.
 *
 * @input is a path, or text from a file, or a command line itself. On success @boot has at least
 * one entry. The caller frees @boot in either case.
 *
 * Return: 0; -EINVAL, with a message that names the construct, if the result cannot be known.
 */
int pb_boot_resolve(struct pb_boot *boot, const char *input);

/* pb_boot_resolve_text() - The same for @text, which is never taken as a path. */
int pb_boot_resolve_text(struct pb_boot *boot, const char *text);

/* The reservations and huge page pools of command lines. Words are separated by spaces. */

#define PB_HUGE_PAGE_MIN (64 * KIB) /* on any architecture */
#define PB_HUGE_PAGE_MAX (16ULL * GIB)

static inline bool pb_is_reservation(const struct pb_mem_item *item)
{
	return item->to > PB_E820_RAM && item->action != PB_MEM_IGNORED;
}

/* pb_boot_parse() - Return @text parsed, in memory that belongs to @boot. */
struct pb_cmdline pb_boot_parse(struct pb_boot *boot, const char *text);

/* pb_boot_respell() - Return @parameters with @sign for each '$', and @suffix after its address. */
const char *pb_boot_respell(struct pb_boot *boot, const char *parameters, const char *sign,
			    const char *suffix);

/*
 * pb_boot_needs_dollar() - Whether KASLR, which reads SIZE%ADDRESS as a limit, could use a range.
 */
bool pb_boot_needs_dollar(struct pb_boot *boot, const char *parameters);

/*
 * pb_boot_other_ranges() - Return the mem= and memmap= of @entries that @cmdline lacks.
 *
 * Those in @remove are left out. Entries after the first contribute only undamaged reservations.
 */
const char *pb_boot_other_ranges(struct pb_boot *boot, const struct pb_boot_entry *entries,
				 const char *cmdline, const char *remove);

/* pb_boot_other_pools() - The same for pools, each as large as any of @entries has it. */
const char *pb_boot_other_pools(struct pb_boot *boot, const struct pb_boot_entry *entries,
				const char *cmdline);

/* pb_boot_largest_pool() - Return the largest pool of @page bytes. It is named if any is. */
struct pb_boot_pool pb_boot_largest_pool(const struct pb_boot_entry *entries, uint64_t page);

/* pb_boot_pool_words() - Return the hugepagesz= and the hugepages= of a pool. */
const char *pb_boot_pool_words(struct pb_boot *boot, uint64_t page, const char *value);

struct pb_boot_loss {
	const char *words; /* "" if nothing is lost */
	bool cancelled;	   /* a lost pool's count is still there, but the kernel ignores it */
};

/* pb_boot_loss() - Return the reservations and pools of @before that @after lacks or shrinks. */
struct pb_boot_loss pb_boot_loss(struct pb_boot *boot, const char *before, const char *after);

/* The edit and the commands that add a parameter to this machine's kernel command line. */

/*
 * pb_boot_read_machine() - Give @boot the command lines whose memory an edit must keep.
 *
 * The first entry is @running. The others are those that the boot loader's files hold for the next
 * boot, as far as they can be read and understood.
 */
void pb_boot_read_machine(struct pb_boot *boot, const char *running);

/* The strings belong to the struct pb_boot. Each is NULL where it does not apply. */
struct pb_boot_edit {
	const char *loader; /* "grub", "grub-bls", "systemd-boot" or "extlinux"; NULL if unknown */
	const char *title;  /* the same, for a sentence */
	const char *file;   /* to edit */
	const char *action; /* "run", or like "add this line at the end of", before @file */
	const char *text;   /* to add, escaped for @file */
	const char *note;   /* about another file that has a say */
	const char *commands[2]; /* to run next, in this order */
};

/*
 * pb_boot_edit() - Work out how to add the words @add, once those in @remove are gone.
 *
 * Both are written as the kernel gets them. @boot is from pb_boot_read_machine().
 */
int pb_boot_edit(struct pb_boot *boot, const char *add, const char *remove,
		 struct pb_boot_edit *edit);

/* What GRUB's defaults set aside, but a BLS entry does not. The strings belong to the pb_boot. */
struct pb_boot_unapplied {
	const char *words; /* NULL if there is nothing */
	struct pb_boot_entry
		entry;	     /* if none can be read, the running command line with no title */
	const char *command; /* that puts the words in every entry */
};

/* pb_boot_unapplied() - Compare what pb_boot_resolve() has read with the BLS entries, if any. */
struct pb_boot_unapplied pb_boot_unapplied(struct pb_boot *boot, const char *running);
