/* SPDX-License-Identifier: MIT */
/* How a shell and GRUB, which both expand '$', change a kernel command line. */
#pragma once

#include "base/util.h"

#define PB_BOOT_LINE_MAX 8192

enum pb_boot_form {
	PB_FORM_KERNEL,	       /* as in /proc/cmdline */
	PB_FORM_GRUB_CFG,      /* a "linux" command */
	PB_FORM_GRUB_DEFAULTS, /* GRUB_CMDLINE_LINUX=..., or all of /etc/default/grub */
};

struct pb_boot_line {
	enum pb_boot_form form;
	char text[PB_BOOT_LINE_MAX]; /* what reaches the kernel */
};

/* pb_boot_line_resolve() - Work out what the kernel gets from @input, without executing it. */
int pb_boot_line_resolve(struct pb_boot_line *line, const char *input);
