/* SPDX-License-Identifier: MIT */
/* Which boot loader a machine uses, as far as a user without root can tell. */
#pragma once

#include "setup/boot/boot_file.h"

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
