/* SPDX-License-Identifier: MIT */
/* The edit and the commands that add a parameter to this machine's kernel command line. */
#pragma once

#include "setup/boot/boot_file.h"

/* The strings belong to the struct pb_boot. Each is NULL where it does not apply. */
struct pb_boot_edit {
	const char *loader; /* "grub", "grub-bls", "systemd-boot" or "extlinux"; NULL if unknown */
	const char *title;  /* the same, for a sentence */
	const char *file;   /* to edit */
	const char *action; /* such as "add this line at the end of", which @file follows */
	const char *text;   /* to add, escaped for @file */
	const char *note;   /* about another file that has a say */
	const char *commands[2]; /* to run next, in this order */
};

/* pb_boot_edit() - Work out how to add @parameters, which are written as the kernel gets them. */
int pb_boot_edit(struct pb_boot *boot, const char *parameters, struct pb_boot_edit *edit);
