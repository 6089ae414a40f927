/* SPDX-License-Identifier: MIT */
/* The reader of each format. Each adds the command lines of @file to its struct pb_boot. */
#pragma once

#include "setup/boot/script.h"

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
