/* SPDX-License-Identifier: MIT */
/* The assignments of a shell script, as grub-mkconfig would source it. */
#pragma once

#include "setup/boot/script.h"

/* pb_shell_scope() - Return the variables that grub-mkconfig has before it sources anything. */
struct pb_scope pb_shell_scope(struct pb_boot *boot);

/* pb_shell_source() - Add the assignments of @file to @scope. */
void pb_shell_source(struct pb_scope *scope, struct pb_boot_file file);

/* pb_shell_value() - Return the value of @name, or "" if it is not set. Fails if it is unknown. */
const char *pb_shell_value(const struct pb_scope *scope, struct pb_boot *boot, const char *name);
