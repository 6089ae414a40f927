/* SPDX-License-Identifier: MIT */
/* GRUB's variables, and how the arguments of its "linux" command reach the kernel. */
#pragma once

#include "setup/boot/script.h"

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
