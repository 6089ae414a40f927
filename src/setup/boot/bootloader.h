/* SPDX-License-Identifier: MIT */
/* What a boot loader makes of its configuration. */
#pragma once

#include "setup/boot/boot_file.h"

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
